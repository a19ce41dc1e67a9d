"""Spreads the error seen at a few known points over a whole depth map.

The log error is a Gaussian process: an overall scale, a tilt, a stretch with depth, and a local
part that pixels share when they are close in the image and in depth. So a point on a rock corrects
the rock, and leaves the background behind it alone.

It is evaluated on a coarse grid over column, row and log depth, and each pixel reads the grid at
its own depth. The regression then costs the same for any map, and edges stay sharp.
"""

import dataclasses
import functools
import math

import cv2
import numpy as np

MAX_POINTS = 64
# Standard deviations of the log error, chosen on training frames and rendered dives.
SCALE, LOCAL, _TILT, _STRETCH = 0.8, 0.22, 0.4, 0.2
_NOISE = 0.04  # No point says more than this about the pixels beside it.
_WHOLE = 0.27  # The same for a network with no anchor, but for its scale.
# How far the local part reaches: in image widths, and in log depth.
_REACH, _DEPTH_REACH = 0.4, 0.8
# A point counts half at this many standard deviations from what the others predict. The bar
# rises with the log of their number, since among many some are far out by chance.
_OUTLIER, _OUTLIER_GROWTH = 1.9, 0.35
_ROUNDS = 3
_SHIFT_GRID, _ERROR_GRID = (21, 16), (9, 7)  # Columns and rows.
_LEVEL_STEP, _MAX_LEVELS, _MAX_SPAN = 0.25, 12, 3.0  # In log depth, about the points' median.
_PRIOR_POINTS = 6  # The fitted constants count as this many points in judging the error's size.
_MEDIAN_OF_NORMAL = 0.6745


@dataclasses.dataclass(frozen=True, eq=False)
class Samples:
    """Measured points that land on a surface of a map."""

    pixels: np.ndarray  # N x (u, v).
    seen: np.ndarray  # The map's log depth there.
    errors: np.ndarray  # The measured log depth, less `seen`.
    sigmas: np.ndarray

    def __len__(self) -> int:
        return len(self.errors)


@dataclasses.dataclass(frozen=True, eq=False)
class Grid:
    """Values at evenly spaced levels of log depth, rows and columns."""

    values: np.ndarray  # Levels x rows x columns.
    lowest: float
    step: float

    def read(self, log_depth: np.ndarray) -> np.ndarray:
        """Each pixel's value, interpolated in all three directions."""
        levels, rows, columns = self.values.shape
        across, down = _places(log_depth.shape, rows, columns)
        level = (log_depth - np.float32(self.lowest)) * np.float32(1 / self.step)
        level = np.fmin(np.fmax(level, 0), np.float32(levels - 1.001))
        below = np.floor(level)
        # The levels are stacked as one tall image, with the step to the next as a second channel.
        stack = np.stack([self.values[:-1], np.diff(self.values, axis=0)], axis=-1)
        both = cv2.remap(
            stack.reshape(-1, columns, 2),
            across,
            down + below * np.float32(rows),
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return both[..., 0] + (level - below) * both[..., 1]


@dataclasses.dataclass(frozen=True, eq=False)
class Correction:
    """A fitted field. It holds for the map that it was fitted to, and for others of that view."""

    shift: Grid  # What to add to log depth.
    remaining: Grid  # The error that is left, as a share of the network's own.


def sample(log_depth: np.ndarray, points: np.ndarray, count: int = MAX_POINTS) -> Samples:
    """Of N x (u, v, depth, sigma), up to `count` that are well spread, the surest first."""
    height, width = log_depth.shape
    u, v, depth, sigma = points.T
    inside = (np.abs(2 * u + 1 - width) <= width) & (np.abs(2 * v + 1 - height) <= height)
    points = points[inside & (depth > 0) & (depth < np.inf) & (sigma < np.inf)]
    points = _thin(points[np.argsort(points[:, 3], kind="stable")], width, 16 * count)
    seen = np.empty(0)
    if len(points):
        places = points[None, :, :2].astype(np.float32)
        seen = cv2.remap(log_depth, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)[0]
    kept = _thin(np.column_stack([points, seen])[np.isfinite(seen)], width, count)
    return Samples(kept[:, :2], kept[:, 4], np.log(kept[:, 2]) - kept[:, 4], kept[:, 3])


def correct(
    log_depth: np.ndarray,
    sources: list[tuple[Samples, float]],
    log_scale: float,
    scale_sigma: float = SCALE,
) -> Correction:
    """Fit to each source's samples, given with the sigma that they share.

    `log_scale` and `scale_sigma` are what was known of the overall error without them.
    """
    pixels, seen, errors, sigmas = (
        np.concatenate([getattr(samples, name) for samples, _ in sources])
        for name in ("pixels", "seen", "errors", "sigmas")
    )
    height, width = log_depth.shape
    middle = median(seen)
    origin = np.array([(width - 1) / 2, (height - 1) / 2, middle])
    units = np.array([width * _REACH, width * _REACH, _DEPTH_REACH])
    known = ((np.column_stack([pixels, seen]) - origin) / units).astype(np.float32)
    broad = np.array([_TILT * _REACH, _STRETCH * _DEPTH_REACH, scale_sigma], np.float32) ** 2

    covariance = _covariance(known, known, broad).astype(np.float64)
    first = 0
    for samples, shared in sources:
        block = slice(first, first := first + len(samples))
        covariance[block, block] += shared**2
    errors = errors - log_scale
    inverse, misfit = _robust_inverse(covariance, np.maximum(sigmas, _NOISE) ** 2, errors)

    lowest = max(float(np.nanmin(log_depth)), float(seen.min()) - _MAX_SPAN)
    span = max(min(float(np.nanmax(log_depth)), float(seen.max()) + _MAX_SPAN) - lowest, 0.01)
    levels = min(math.ceil(span / _LEVEL_STEP) + 1, _MAX_LEVELS)

    def nodes(columns: int, rows: int) -> np.ndarray:
        grid = np.empty((levels, rows, columns, 3), np.float32)
        grid[..., 0] = np.linspace(-1, 1, columns) * (origin[0] / units[0])
        grid[..., 1] = np.linspace(-1, 1, rows)[:, None] * (origin[1] / units[1])
        grid[..., 2] = (np.linspace(lowest, lowest + span, levels)[:, None, None] - middle) / units[
            2
        ]
        return grid

    fine, coarse = nodes(*_SHIFT_GRID), nodes(*_ERROR_GRID)
    weights = (inverse @ errors).astype(np.float32)
    shift = weights @ _covariance(known, fine.reshape(-1, 3), broad) + np.float32(log_scale)
    cross = _covariance(known, coarse.reshape(-1, 3), broad).astype(np.float64)
    explained = np.einsum("ij,ij->j", inverse @ cross, cross).reshape(coarse.shape[:3])
    prior = coarse[..., 1:] ** 2 @ broad[:2] + broad[2] + LOCAL**2
    remaining = np.sqrt(np.maximum(prior - explained, 0) + _NOISE**2) * (misfit / _WHOLE)
    step = span / (levels - 1)
    return Correction(
        Grid(shift.reshape(fine.shape[:3]), lowest, step),
        Grid(remaining.astype(np.float32), lowest, step),
    )


def align_inverse(log_depth: np.ndarray, samples: Samples) -> np.ndarray:
    """Give relative inverse depth its scale and offset (Theil-Sen), if the points can tell both."""
    given, true = np.exp(-samples.seen), np.exp(-samples.seen - samples.errors)
    run, rise = given[:, None] - given, true[:, None] - true
    apart = run > 0.1 * median(given)
    slope = median(rise[apart] / run[apart]) if apart.any() else 0.0
    if slope <= 0:
        return log_depth
    offset = median(true - slope * given)
    return -np.log(np.maximum(slope * np.exp(-log_depth) + offset, 1e-4))


def median(values: np.ndarray) -> float:
    """Of a short list that is not empty. NumPy's own spends most of its time on checks."""
    ordered = np.sort(values, axis=None)
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def _covariance(a: np.ndarray, b: np.ndarray, broad: np.ndarray) -> np.ndarray:
    """Between the rows of two N x 3 arrays. Matrix products and in-place steps keep it cheap.

    `broad` holds the variances of the tilt, the stretch and the scale.
    """
    left = np.column_stack([-2 * a, np.einsum("ij,ij->i", a, a), np.ones(len(a), np.float32)])
    right = np.vstack([b.T, np.ones(len(b), np.float32), np.einsum("ij,ij->i", b, b)])
    result = left @ right  # Squared distances.
    np.sqrt(np.abs(result, out=result), out=result)
    np.exp(np.subtract(np.float32(2 * np.log(LOCAL)), result, out=result), out=result)
    result += (np.column_stack([a[:, 1:], left[:, 4]]) * broad) @ right[1:4]
    return result


def _robust_inverse(
    covariance: np.ndarray, noise: np.ndarray, errors: np.ndarray
) -> tuple[np.ndarray, float]:
    """Invert it with noise added to each point: the more the others contradict it, the more.

    Also returns how many times worse than expected the points predict each other.
    """
    count = len(errors)
    doubt, bar = np.zeros(count), _OUTLIER + _OUTLIER_GROWTH * np.log(count)
    for _ in range(_ROUNDS):
        inverse = np.linalg.inv(covariance + np.diag(noise + doubt))
        # What each point would be predicted to be, were it left out.
        miss, variance = inverse @ errors / inverse.diagonal(), 1 / inverse.diagonal() - doubt
        doubt = np.minimum(variance * (miss**2 / (variance * bar**2)) ** 3, 1e3)
    observed = median(miss**2 / variance) / _MEDIAN_OF_NORMAL**2
    return inverse, math.sqrt(max((count * observed + _PRIOR_POINTS) / (count + _PRIOR_POINTS), 1))


def _thin(points: np.ndarray, width: int, count: int) -> np.ndarray:
    """At most `count` points, taken from each cell of a grid in turn so that they stay spread."""
    if len(points) <= count:
        return points
    cells = ((points[:, :2] + 0.5) * (8 / width)).astype(int) @ [1, 9]
    order = np.argsort(cells, kind="stable")
    _, first, sizes = np.unique(cells[order], return_index=True, return_counts=True)
    rank = np.arange(len(points)) - np.repeat(first, sizes)
    return points[order[np.argsort(rank, kind="stable")[:count]]]


@functools.lru_cache(maxsize=4)
def _places(shape: tuple[int, int], rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """The column and row in a grid of each pixel of a map."""
    across, down = np.meshgrid(
        np.linspace(0, columns - 1, shape[1], dtype=np.float32),
        np.linspace(0, rows - 1, shape[0], dtype=np.float32),
    )
    return across, down

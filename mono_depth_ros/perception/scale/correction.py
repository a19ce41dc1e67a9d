"""Spreads the error seen at a few known points over a whole depth map.

The log error is a Gaussian process: an overall scale, a tilt, a stretch with depth, and a local
part that pixels share when they are close in the image and in depth. So a point on a rock corrects
the rock, and leaves the background behind it alone.
"""

import dataclasses
import math

import cv2
import numpy as np

from mono_depth_ros.perception.scale.grid import DepthGrid

MAX_POINTS = 64
# Standard deviations of the log error, chosen on training frames and rendered dives.
SCALE, LOCAL, _TILT, _STRETCH = 0.8, 0.22, 0.4, 0.2
_NOISE = 0.04  # No point says more than this about the pixels beside it.
_WHOLE = 0.27  # The same for a network with no anchor, but for its scale.
# How far the local part reaches: in image widths, and in log depth.
_REACH, _DEPTH_REACH = 0.4, 0.8
# A point counts half at this many standard deviations from what the others predict. The bar
# rises with the log of their number, since among many some are far out by chance.
_OUTLIER, _OUTLIER_GROWTH = 1.8, 0.35
# Triangulated points are many, and were checked in several views, so the field follows them more
# freely: at MAX_POINTS it tilts to the side, and its stretch and local part grow by this much.
_SIDE_TILT, _MORE_STRETCH, _MORE_LOCAL = 0.5, 0.4, 0.1
_ROUNDS = 3
_MAX_BEYOND = 3.0  # In log depth. Further than this from every point, the field stays level.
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


class Correction:
    """The field that fits some samples. It holds for their map, and for others of that view."""

    def __init__(
        self,
        shape: tuple[int, ...],
        sources: list[tuple[Samples, float]],
        log_scale: float,
        scale_sigma: float = SCALE,
        triangulated: bool = False,
    ) -> None:
        """Each source is its samples of a map of `shape`, and the sigma that they share.

        `log_scale` and `scale_sigma` are what was known of the overall error without them.
        """
        pixels, seen, errors, sigmas = (
            np.concatenate([getattr(samples, name) for samples, _ in sources])
            for name in ("pixels", "seen", "errors", "sigmas")
        )
        height, width = shape
        self._log_scale = np.float32(log_scale)
        self._origin = np.array([(width - 1) / 2, (height - 1) / 2, median(seen)])
        self._units = np.array([width * _REACH, width * _REACH, _DEPTH_REACH])
        many = triangulated * min(len(seen) / MAX_POINTS, 1)
        self._local = LOCAL + _MORE_LOCAL * many
        slopes = (
            _SIDE_TILT * many * _REACH,
            _TILT * _REACH,
            (_STRETCH + _MORE_STRETCH * many) * _DEPTH_REACH,
        )
        self._broad = np.array([*slopes, scale_sigma], np.float32) ** 2
        self._known = self._scaled(np.column_stack([pixels, seen]))
        self._span = float(seen.min()) - _MAX_BEYOND, float(seen.max()) + _MAX_BEYOND

        covariance = _covariance(self._known, self._known, self._broad, self._local).astype(
            np.float64
        )
        first = 0
        for samples, shared in sources:
            last = first + len(samples)
            covariance[first:last, first:last] += shared**2
            first = last
        errors = errors - log_scale
        inverse, self._misfit = _robust_inverse(covariance, np.maximum(sigmas, _NOISE) ** 2, errors)
        self._inverse = inverse.astype(np.float32)
        self._weights = (inverse @ errors).astype(np.float32)

    def over(self, log_depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What to add to a map, and the error that is left, as a share of the network's own."""
        grid = DepthGrid(log_depth, *self._span)
        nodes = self._scaled(grid.nodes)
        cross = _covariance(self._known, nodes, self._broad, self._local)
        explained = np.einsum("ij,ij->j", self._inverse @ cross, cross)
        prior = nodes**2 @ self._broad[:3] + self._broad[3] + self._local**2
        remaining = np.sqrt(np.maximum(prior - explained, 0) + _NOISE**2) * (self._misfit / _WHOLE)
        return grid.spread(self._weights @ cross + self._log_scale), grid.spread(remaining)

    def _scaled(self, places: np.ndarray) -> np.ndarray:
        return ((places - self._origin) / self._units).astype(np.float32)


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


def _covariance(a: np.ndarray, b: np.ndarray, broad: np.ndarray, local: float) -> np.ndarray:
    """Between the rows of two N x 3 arrays. Matrix products and in-place steps keep it cheap.

    `broad` holds the variances of the two tilts, the stretch and the scale.
    """
    left = np.column_stack([-2 * a, np.einsum("ij,ij->i", a, a), np.ones(len(a), np.float32)])
    right = np.vstack([b.T, np.ones(len(b), np.float32), np.einsum("ij,ij->i", b, b)])
    result = left @ right  # Squared distances.
    np.sqrt(np.abs(result, out=result), out=result)
    np.exp(np.subtract(np.float32(2 * np.log(local)), result, out=result), out=result)
    result += (np.column_stack([a, left[:, 4]]) * broad) @ right[:4]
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

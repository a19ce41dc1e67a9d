"""Spreads the error seen at a few known points over a whole depth map.

The log error is a Gaussian process: an overall scale, a tilt, a stretch with depth, and a local
part that pixels share when they are close in the image and in depth. So a point on a rock corrects
the rock, and leaves the background behind it alone.
"""

import dataclasses
import statistics
from collections.abc import Callable

import cv2
import numpy as np

MAX_POINTS = 64
# Standard deviations of the log error, chosen on training frames and rendered dives.
_SCALE, _TILT, _STRETCH, _LOCAL, _NOISE = 0.8, 0.4, 0.2, 0.22, 0.04
_WHOLE = 0.27  # The same for a network with no anchor.
# How far the local part reaches: in image widths, and in log depth.
_REACH, _DEPTH_REACH = 0.4, 0.8
_BROAD = np.array([_TILT * _REACH, _STRETCH * _DEPTH_REACH, _SCALE], np.float32) ** 2
# A point counts half at this many standard deviations from what the others predict. The bar
# rises with the log of their number, since among many some are far out by chance.
_WILD, _WILD_GROWTH = 1.9, 0.35
_ROUNDS = 3


@dataclasses.dataclass(frozen=True)
class Correction:
    """What to add to a map of log depth."""

    shift: np.ndarray | float
    log_scale: float  # The overall part of it.
    remaining: Callable[[], np.ndarray | float]  # The share of the network's error that is left.


def sample(log_depth: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of N x (u, v, depth), up to MAX_POINTS that land on a surface, and the log depth there."""
    height, width = log_depth.shape
    u, v, depth = points.T
    inside = (np.abs(2 * u + 1 - width) <= width) & (np.abs(2 * v + 1 - height) <= height)
    points = _thin(points[inside & (depth > 0) & (depth < np.inf)], width, 16 * MAX_POINTS)
    if not len(points):
        return points, np.empty(0)
    places = points[None, :, :2].astype(np.float32)
    seen = cv2.remap(log_depth, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
    both = _thin(np.column_stack([points, seen])[np.isfinite(seen)], width, MAX_POINTS)
    return both[:, :3], both[:, 3]


def correct(
    log_depth: np.ndarray, points: np.ndarray, seen: np.ndarray, other: float | None = None
) -> Correction:
    """Fit to what `sample` gave. `other` is another sensor's log scale, which gets one vote."""
    height, width = log_depth.shape
    errors = np.log(points[:, 2]) - seen
    log_scale = statistics.median(errors.tolist() + ([] if other is None else [other]))
    errors -= log_scale

    weights = np.array([1 / (width * _REACH), 1 / (width * _REACH), 1 / _DEPTH_REACH], np.float32)
    origin = np.array([width / 2, height / 2, statistics.median(seen.tolist())], np.float32)
    known = (np.column_stack([points[:, :2], seen]) - origin).astype(np.float32) * weights
    pixels = np.empty((height, width, 3), np.float32)
    pixels[..., 0] = (np.arange(width) - origin[0]) * weights[0]
    pixels[..., 1] = (np.arange(height)[:, None] - origin[1]) * weights[1]
    pixels[..., 2] = (log_depth - origin[2]) * weights[2]

    inverse = _robust_inverse(_covariance(known, known).astype(np.float64), errors)
    cross = _covariance(known, pixels.reshape(-1, 3))

    def remaining() -> np.ndarray:
        explained = np.einsum("ij,ij->j", inverse @ cross, cross).reshape(height, width)
        prior = pixels[..., 1:] ** 2 @ _BROAD[:2] + _BROAD[2] + _LOCAL**2
        return np.sqrt(np.clip(prior - explained + _NOISE**2, _NOISE**2, _WHOLE**2)) / _WHOLE

    shift = (inverse @ errors).astype(np.float32) @ cross + np.float32(log_scale)
    return Correction(shift.reshape(height, width), log_scale, remaining)


def align_inverse(log_depth: np.ndarray, points: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Give relative inverse depth its scale and offset (Theil-Sen), if the points can tell both."""
    given, true = np.exp(-seen), 1 / points[:, 2]
    run, rise = given[:, None] - given, true[:, None] - true
    apart = run > 0.1 * np.median(given)
    slope = float(np.median(rise[apart] / run[apart])) if apart.any() else 0.0
    if slope <= 0:
        return log_depth
    offset = float(np.median(true - slope * given))
    return -np.log(np.maximum(slope * np.exp(-log_depth) + offset, 1e-4))


def _covariance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Between the rows of two N x 3 arrays. Matrix products and in-place steps keep it cheap."""
    left = np.column_stack([-2 * a, np.einsum("ij,ij->i", a, a), np.ones(len(a), np.float32)])
    right = np.vstack([b.T, np.ones(len(b), np.float32), np.einsum("ij,ij->i", b, b)])
    result = left @ right  # Squared distances.
    np.sqrt(np.abs(result, out=result), out=result)
    np.exp(np.subtract(np.float32(2 * np.log(_LOCAL)), result, out=result), out=result)
    result += (np.column_stack([a[:, 1:], left[:, 4]]) * _BROAD) @ right[1:4]
    return result


def _robust_inverse(covariance: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Invert it with noise added to each point: the more the others contradict it, the more."""
    doubt, bar = np.zeros(len(errors)), _WILD + _WILD_GROWTH * np.log(len(errors))
    for _ in range(_ROUNDS):
        inverse = np.linalg.inv(covariance + np.diag(_NOISE**2 + doubt))
        # What each point would be predicted to be, were it left out.
        miss, variance = inverse @ errors / inverse.diagonal(), 1 / inverse.diagonal() - doubt
        doubt = np.minimum(variance * (miss**2 / (variance * bar**2)) ** 3, 1e3)
    return inverse


def _thin(points: np.ndarray, width: int, count: int) -> np.ndarray:
    """At most `count` points, taken from each cell of a grid in turn so that they stay spread."""
    if len(points) <= count:
        return points
    cells = ((points[:, :2] + 0.5) * (8 / width)).astype(int) @ [1, 9]
    order = np.argsort(cells, kind="stable")
    _, first, sizes = np.unique(cells[order], return_index=True, return_counts=True)
    rank = np.arange(len(points)) - np.repeat(first, sizes)
    return points[order[np.argsort(rank, kind="stable")[:count]]]

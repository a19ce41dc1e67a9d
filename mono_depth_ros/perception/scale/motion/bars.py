"""The depth of bars: pairs of upright edges, as a pole or a leg shows in each band of rows.

A bar has no corners to track, and straight ahead it has no parallax. But its two edges can be
placed to a fraction of a pixel, and they move apart as the camera comes nearer.
"""

import dataclasses
from collections.abc import Sequence

import cv2
import numpy as np

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.scale.motion.features import BAND, Texture
from mono_depth_ros.perception.scale.motion.rays import MIN_DEPTH_RATIO, sample, to_pixels, to_rays
from mono_depth_ros.perception.scale.motion.window import Keyframe

# Lengths are in pixels of the tracked image.
_MAX_WIDTH = 15
_MIN_EDGE = 6.0  # Normalised grey levels from one pixel to the next.
_BARS_PER_BAND = 3
MIN_BARS = 3  # Of one upright,
_MAX_GAP, _MAX_LEAN = 6, 0.12  # this many bands apart at most, and this near to a vertical line.
_DEPTHS = np.linspace(0, 1, 40, dtype=np.float32)  # Tried for each bar, evenly in log depth.
_NEAREST = 0.8  # Metres. The search reaches this near,
_MIN_SPAN, _MAX_SPAN = 4.0, 30.0  # and its furthest depth is this many times its nearest.
_MAX_VIEWS = 4
_FADED = 0.3  # Of an edge's strength. Another background may leave so little of it.
_FLAT = 0.1  # Keeps the place of a very soft edge finite.
_SHIFT_NOISE, _WIDTH_NOISE = 0.4, 0.3
_MAX_STRIDE = 2.0  # A view in which the next depth moves a bar further can miss it.
_MISMATCH, _UNSEEN = 8.0, 4.0  # The cost of a view, in variances.
_MIN_MATCHES = 2
_MAX_SIGMA, _MIN_NEARER = 0.2, 0.15  # In log depth.


@dataclasses.dataclass(frozen=True)
class Bars:
    centres: np.ndarray  # N x (u, v).
    widths: np.ndarray
    nearness: np.ndarray  # The log of inverse depth.
    sigma: np.ndarray


def measure_bars(
    texture: Texture, keyframes: Sequence[Keyframe], camera: Camera, log_depth: np.ndarray
) -> Bars | None:
    """Those that are nearer than `log_depth`, a map of `camera`, says."""
    edges, rows, strengths = _find_bars(texture.edges)
    centres = np.column_stack([edges.mean(axis=0), rows])
    bright = strengths[0] > 0
    long = (in_line(centres) & (bright == bright[:, None])).sum(axis=1) >= MIN_BARS
    if not long.any() or len(keyframes) < _MIN_MATCHES:
        return None
    edges, rows, strengths, centres = edges[:, long], rows[long], strengths[:, long], centres[long]
    behind = -sample(log_depth, to_pixels(camera, to_rays(texture.camera, centres)))
    nearest = np.maximum(behind + np.log(_MIN_SPAN), -np.log(_NEAREST))
    furthest = np.maximum(behind - _MIN_NEARER, nearest - np.log(_MAX_SPAN))
    tried = (furthest[:, None] + (nearest - furthest)[:, None] * _DEPTHS).astype(np.float32)

    costs = np.stack(
        [_costs(key, edges, rows, strengths, np.exp(tried)) for key in keyframes[-_MAX_VIEWS:]]
    )
    total = costs.sum(axis=0)
    chance = np.exp((total.min(axis=1, keepdims=True) - total) / 2)
    chance /= chance.sum(axis=1, keepdims=True)
    mean = (chance * tried).sum(axis=1)
    sigma = np.sqrt((chance * (tried - mean[:, None]) ** 2).sum(axis=1))
    best = costs[:, np.arange(len(rows)), total.argmin(axis=1)]
    matches, mismatches = (best < _UNSEEN).sum(axis=0), (best >= _MISMATCH).sum(axis=0)
    good = (matches >= _MIN_MATCHES) & (mismatches < matches)
    # What is left when the map's own depth could not be checked may be a chance match.
    good &= (costs[..., 0] != _UNSEEN).sum(axis=0) >= _MIN_MATCHES
    good &= (sigma < _MAX_SIGMA) & (mean - behind > _MIN_NEARER + sigma)
    widths = edges[1] - edges[0]
    return Bars(centres[good], widths[good], mean[good], sigma[good])


def in_line(centres: np.ndarray) -> np.ndarray:
    """N x N: whether two bars could be parts of one upright."""
    across, down = np.abs(centres.T[:, None] - centres.T[..., None])
    return (down <= _MAX_GAP * BAND) & (across <= _MAX_LEAN * down)


def _find_bars(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The clearest bars of each band: 2 x N columns of their edges, N rows, 2 x N strengths."""
    bands = edges[BAND // 2 :: BAND]
    size = np.abs(bands)
    peaks = (size[:, 1:-1] >= size[:, :-2]) & (size[:, 1:-1] > size[:, 2:])
    band, column = np.nonzero(peaks & (size[:, 1:-1] > _MIN_EDGE))
    column = column + 1
    strength = bands[band, column]
    # An edge lies where the steps one pixel to either side of it are equal.
    around = np.clip(column + np.arange(-2, 3)[:, None], 0, bands.shape[1] - 1)
    far_left, left, _, right, far_right = np.maximum(bands[band, around] / strength, 0)
    slope = 1 + np.abs(right - left) - np.where(right > left, far_right, far_left)
    place = column + np.clip((right - left) / np.maximum(slope, _FLAT), -0.5, 0.5)

    # A bar's edges are neighbours in the list, or have one weak edge between them.
    first = np.concatenate([np.arange(len(band) - 1), np.arange(len(band) - 2)])
    second = np.concatenate([np.arange(1, len(band)), np.arange(2, len(band))])
    pairs = np.stack([first, second])
    pairs = pairs[:, (band[first] == band[second]) & (place[second] - place[first] <= _MAX_WIDTH)]
    pairs = pairs[:, strength[pairs].prod(axis=0) < 0]
    pairs = pairs[:, np.lexsort((-np.abs(strength[pairs]).min(axis=0), band[pairs[0]]))]
    band = band[pairs[0]]
    kept = np.arange(len(band)) - np.searchsorted(band, band) < _BARS_PER_BAND
    pairs = pairs[:, kept]
    return place[pairs] + 0.5, BAND // 2 + BAND * band[kept], strength[pairs]


def _costs(
    keyframe: Keyframe,
    edges: np.ndarray,
    rows: np.ndarray,
    strengths: np.ndarray,
    inverse_depth: np.ndarray,
) -> np.ndarray:
    """Bars x depths: how far the keyframe's edges are from where that depth puts them."""
    camera, view = keyframe.texture.camera, keyframe.view
    matrix = np.reshape(camera.k, (3, 3)) @ view.rotation.T
    rays = np.ones((3, *edges.shape))
    rays[0], rays[1] = (edges - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy
    turned = (matrix @ rays.reshape(3, -1)).reshape(*rays.shape, 1).astype(np.float32)
    shift = (matrix @ view.translation).astype(np.float32)
    x, y, z = turned - shift[:, None, None, None] * inverse_depth
    z = np.maximum(z, MIN_DEPTH_RATIO)
    u, v = x / z - 0.5, y / z

    columns = u + np.arange(-1, 2, dtype=np.float32)[:, None, None, None]
    found = (
        cv2.remap(
            keyframe.texture.edges,
            columns.reshape(-1, len(_DEPTHS)),
            np.tile(v.reshape(-1, len(_DEPTHS)), (3, 1)),
            cv2.INTER_LINEAR,
        ).reshape(columns.shape)
        / strengths[..., None]
    )
    before, at, after = np.maximum(found, 0)
    left, right = (after - before) / np.maximum(1.5 * at, _FLAT)
    stride = np.abs(np.diff(u[0], axis=1, append=u[0, :, -2:-1]))
    cost = ((left + right) / 2) ** 2 / (_SHIFT_NOISE**2 + stride**2 / 8)
    cost += ((left - right) / _WIDTH_NOISE) ** 2
    cost[at.min(axis=0) < _FADED] = _MISMATCH
    unseen = (u[0] < 1) | (u[1] > camera.width - 2) | (v[0] < 0) | (v[0] > camera.height - 1)
    return np.where(unseen | (stride > _MAX_STRIDE), _UNSEEN, np.minimum(cost, _MISMATCH))

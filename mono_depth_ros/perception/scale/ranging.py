"""The scale that one range implies: where its beam lands in the image, or through the ground.

`log_depth` is NaN where there is no surface. Vectors are in the optical frame, and `hit` is where
the beam's axis ends. A scale is returned as its log, or as None if the image cannot tell.
"""

import math

import numpy as np

from mono_depth_ros.perception.camera import Camera

_NEAREST_PERCENT = 20  # An echo comes from the near part of what the beam covers.
MAX_BEAM_TILT = math.radians(35)  # From the vertical, for a beam to measure altitude.
_BELOW_HORIZON = 0.12  # Ground nearer to the horizon than this slope is too far off to trust.
_THICKNESS = 0.12  # Of the ground, in log height either side.
_MIN_OF_LOWER_VIEW, _MIN_OF_IMAGE = 0.35, 0.06
_MAX_SLOPE = math.radians(20)
_GRID_WIDTH = 64  # Larger maps are sampled down to this, so that the cost does not grow with them.


def in_view(camera: Camera, hit: np.ndarray) -> bool:
    if hit[2] <= 0:
        return False
    u, v = camera.project(hit[0] / hit[2], hit[1] / hit[2])
    return bool(-0.5 <= u <= camera.width - 0.5 and -0.5 <= v <= camera.height - 0.5)


def beam_scale(
    log_depth: np.ndarray, camera: Camera, hit: np.ndarray, radius: float
) -> float | None:
    """For a beam that lands in the image, with a footprint of `radius` metres."""
    distance = float(np.linalg.norm(hit))
    logs, rays, step = _coarse(log_depth, camera)
    lengths = np.sqrt(np.einsum("ij,ij->i", rays, rays))
    half_angle = max(math.atan2(radius, distance), step / min(camera.fx, camera.fy))
    covered = rays @ (hit / distance).astype(np.float32) >= lengths * math.cos(half_angle)
    ranges = logs[covered] + np.log(lengths[covered])
    surfaces = np.sort(ranges[np.isfinite(ranges)])
    if len(surfaces) <= len(ranges) / 4:
        return None
    return math.log(distance) - float(surfaces[len(surfaces) * _NEAREST_PERCENT // 100])


def ground_scale(
    log_depth: np.ndarray, camera: Camera, altitude: float, up: np.ndarray
) -> float | None:
    """For a camera that is `altitude` metres above the ground in view."""
    drop = log_ground_drop(log_depth, camera, up) if altitude > 0 else None
    return None if drop is None else math.log(altitude) - drop


def log_ground_drop(log_depth: np.ndarray, camera: Camera, up: np.ndarray) -> float | None:
    """The log of how far below the camera level ground lies, if enough of it is in view."""
    logs, rays, _ = _coarse(log_depth, camera)
    drops = rays @ -up.astype(np.float32)
    lower = drops > _BELOW_HORIZON
    usable = np.flatnonzero(lower & np.isfinite(logs))
    needed = max(_MIN_OF_LOWER_VIEW * np.count_nonzero(lower), _MIN_OF_IMAGE * len(rays))
    if len(usable) < needed:
        return None

    # The ground is the height that most pixels share.
    logs = logs[usable]
    heights = logs + np.log(drops[usable])
    ordered = np.sort(heights)
    counts = np.searchsorted(ordered, ordered + 2 * _THICKNESS) - np.arange(len(ordered))
    first = int(counts.argmax())
    height = float(ordered[first + counts[first] // 2])
    if counts[first] < needed:
        return None

    # A wall also has a band of pixels at one height, but the plane through them is not level.
    ground = np.abs(heights - height) < _THICKNESS
    points = rays[usable[ground]] * np.exp(logs[ground] - height)[:, None].astype(np.float64)
    plane = np.linalg.lstsq(points.T @ points, points.sum(axis=0), rcond=None)[0]
    if -plane @ up < math.cos(_MAX_SLOPE) * np.linalg.norm(plane):
        return None
    return height


def _coarse(log_depth: np.ndarray, camera: Camera) -> tuple[np.ndarray, np.ndarray, int]:
    """Every `step`th pixel's log depth and ray, as flat lists, and that step."""
    step = -(-camera.width // _GRID_WIDTH)
    grid = np.s_[::step, ::step]
    return log_depth[grid].ravel(), camera.rays[grid].reshape(-1, 3), step

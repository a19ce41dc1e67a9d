"""Brings another sensor's measurements into the camera's rectified view.

Every result is a float32 map over the whole of that view, with zero where nothing was measured.
"""

import math
from functools import lru_cache

import cv2
import numpy as np

from mono_depth_ros.perception.camera import Camera, Size
from mono_depth_ros.perception.geometry.pose import Pose

_DEPTH_WIDTH = 160  # A depth image from another place is thinned to this, and so is its cost.
_POINTS_WIDTH = 320
_COMPARED = (64, 48)
_MAX_POINTS = 100_000
_HIDDEN = 1.5  # A point this many times further than one right beside it lies behind that surface.


def register_depth(depth: np.ndarray, lens: Camera, pose: Pose, view: Camera) -> np.ndarray:
    """Register a depth image. `lens` took it, and `pose` takes its points to the view's frame."""
    size = depth.shape[1], depth.shape[0]
    if np.abs(pose.matrix - np.eye(4)).max() < 1e-6:
        return _resample(depth, lens, view, size)
    shrink = math.ceil(size[0] / _DEPTH_WIDTH)
    thin = lens.pinhole.resized((size[0] // shrink, max(size[1] // shrink, 1)))
    z = _resample(depth, lens, thin, thin.size).ravel()
    z = np.where(z < np.inf, z, np.float32(0))
    rays = _turned_rays(thin, pose.rotation.tobytes())
    points = rays * z + pose.translation[:, None].astype(np.float32)
    points[2, z <= 0] = 0
    # Pixels larger than the source's, so that a near surface hides a far one without gaps.
    zoom = min(0.75 * thin.fx / view.fx, _POINTS_WIDTH / view.width)
    return _nearest_points(points, _zoomed(view, zoom))


def is_same_view(one: Camera, other: Camera) -> bool:
    """Whether two lenses put each ray on the same part of their images, whatever their sizes."""
    return _pixels(one, _COMPARED, other.pinhole, _COMPARED) is None


def register_points(xyz: np.ndarray, pose: Pose, view: Camera) -> np.ndarray:
    """Register N x 3 points, leaving out those that the camera's own place hides from it."""
    xyz = xyz[:: len(xyz) // _MAX_POINTS + 1]
    xyz = xyz[np.isfinite(xyz).all(axis=1) & xyz.any(axis=1)]
    points = pose.apply(xyz).T
    depth = _nearest_points(points, _zoomed(view, min(_POINTS_WIDTH / view.width, 1)))
    if pose.translation.any():
        front = cv2.erode(np.where(depth > 0, depth, np.float32(1e9)), np.ones((5, 5), np.uint8))
        depth[depth > _HIDDEN * front] = 0
    return depth


def _zoomed(view: Camera, zoom: float) -> Camera:
    return view.resized((max(round(view.width * zoom), 1), max(round(view.height * zoom), 1)))


@lru_cache(maxsize=2)
def _turned_rays(camera: Camera, rotation: bytes) -> np.ndarray:
    turn = np.frombuffer(rotation).reshape(3, 3)
    return (turn @ camera.rays.reshape(-1, 3).T).astype(np.float32)


def _nearest_points(points: np.ndarray, view: Camera) -> np.ndarray:
    """Keep, in each pixel, the nearest of 3 x N points in the view's frame."""
    x, y, z = points
    with np.errstate(all="ignore"):
        u, v = (np.rint(pixel) for pixel in view.project(x / z, y / z))
    seen = (z > 0) & (u >= 0) & (u < view.width) & (v >= 0) & (v < view.height)
    depth = np.full(view.height * view.width, np.inf, np.float32)
    np.minimum.at(depth, (v[seen] * view.width + u[seen]).astype(int), z[seen].astype(np.float32))
    depth[depth == np.inf] = 0
    return depth.reshape(view.height, view.width)


def _resample(depth: np.ndarray, lens: Camera, view: Camera, size: Size) -> np.ndarray:
    """Look through another lens from the same place, without mixing depths."""
    pixels = _pixels(lens, (depth.shape[1], depth.shape[0]), view, size)
    return depth if pixels is None else cv2.remap(depth, pixels, None, cv2.INTER_NEAREST)


@lru_cache(maxsize=4)
def _pixels(lens: Camera, source: Size, view: Camera, size: Size) -> np.ndarray | None:
    """Return the source pixel behind each of the view's, or None if they are the same."""
    rays = view.resized(size).rays
    pixels = np.dstack(lens.resized(source).project(rays[..., 0], rays[..., 1]))
    # Drivers that shrink a calibration often leave out the half-pixel term.
    if source == size and np.abs(pixels - np.indices(size).T).max() <= 0.51:
        return None
    return np.clip(np.rint(pixels), -1, 2**15 - 1).astype(np.int16)

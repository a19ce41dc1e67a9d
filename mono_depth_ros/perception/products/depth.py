"""Rules for depth maps: REP 117's special values, REP 118's millimetres, resizing and colour."""

import functools

import cv2
import numpy as np

from mono_depth_ros.perception.camera import Size

NAN = np.float32("nan")
_EDGE = 1.25  # Neighbours further apart than this ratio are different surfaces.


def apply_limits(depth: np.ndarray, near: float, far: float) -> np.ndarray:
    """Too near is -Inf and too far is +Inf (REP 117); nothing is clamped."""
    depth = depth.copy()
    depth[depth < near] = -np.inf
    depth[depth > far] = np.inf
    return depth


def to_millimetres(depth: np.ndarray) -> np.ndarray:
    """uint16 millimetres, with 0 for whatever that cannot hold (REP 118)."""
    fits = (depth > 0) & (depth < 65.5345)  # Data sets use 65535 for sky.
    return np.rint(np.where(fits, depth, 0) * 1000).astype(np.uint16)


def nearest(image: np.ndarray, size: Size) -> np.ndarray:
    """Resize without mixing values."""
    if image.shape[1::-1] == size:
        return image
    if image.shape[:2] == (1, 1):  # OpenCV 4.5.4 cannot resize one pixel of several channels.
        return image.repeat(size[1], 0).repeat(size[0], 1)
    source = image.view(np.uint8) if image.dtype == bool else image
    return cv2.resize(source, size, interpolation=cv2.INTER_NEAREST_EXACT).view(image.dtype)


def resize_depth(depth: np.ndarray, size: Size) -> np.ndarray:
    """Interpolate within surfaces, but not across edges, holes or sky."""
    if depth.shape[::-1] == size:
        return depth
    finite = np.where(np.isfinite(depth), depth, np.float32(0))
    kernel = np.ones((3, 3), np.uint8)
    edge = cv2.dilate(finite, kernel) >= _EDGE * cv2.erode(finite, kernel)
    resized = cv2.resize(finite, size)
    np.copyto(resized, nearest(depth, size), where=nearest(edge, size))
    return resized


def colourise(depth: np.ndarray, near: float, far: float) -> np.ndarray:
    """RGB on a fixed log scale from red (near) to blue. -Inf is white, +Inf navy and NaN grey."""
    near = max(near, far / 1000)
    level = np.log(np.clip(depth, near, far) / near) * (252 / np.log(far / near)) + 1.5
    level[depth == np.inf] = 254
    level[depth == -np.inf] = 0
    level[np.isnan(depth)] = 255
    return np.take(_palette(), level.astype(np.uint8), axis=0)


@functools.cache
def _palette() -> np.ndarray:
    ramp = np.linspace(245, 15, 256).astype(np.uint8)
    palette = cv2.applyColorMap(ramp, cv2.COLORMAP_TURBO).reshape(256, 3)[:, ::-1].copy()
    palette[[0, 254, 255]] = (255, 255, 255), (10, 10, 50), (128, 128, 128)
    return palette

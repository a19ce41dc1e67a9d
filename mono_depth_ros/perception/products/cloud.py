"""The organised point cloud, and the flying points that it leaves out."""

import cv2
import numpy as np

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.products.scan import TOO_NEAR, Scan, beam_of

_REACH = 3  # A network blurs an edge over about this many pixels each way.


def flying_points(depth: np.ndarray, jump: float) -> np.ndarray:
    """Mark the pixels that hang between a near and a far surface.

    Such a pixel is a step away from both neighbours, in the same direction; a thin object is not.
    On a plane inverse depth changes evenly, so a slanted floor's steps go on, and an edge's do not.
    """
    with np.errstate(divide="ignore"):
        inverse = 1 / depth
    return _flying_rows(inverse, jump) | _flying_rows(inverse.T.copy(), jump).T


def _flying_rows(inverse: np.ndarray, jump: float) -> np.ndarray:
    count = len(inverse)
    if count < 3:
        return np.zeros(inverse.shape, bool)
    margin = _REACH + 1
    steps = cv2.copyMakeBorder(
        inverse[1:] - inverse[:-1], margin, margin, 0, 0, cv2.BORDER_REPLICATE
    )
    before, after = steps[_REACH : _REACH + count], steps[_REACH + 1 : _REACH + 1 + count]
    sign = np.sign(before)
    slope = np.fmax(sign * steps[:count], sign * steps[-count:])
    return np.minimum(sign * before, sign * after) > np.fmax(jump * inverse, 2 * slope)


def within_scan(
    depth: np.ndarray, camera: Camera, axes: np.ndarray | None, scan: Scan, far: float
) -> np.ndarray:
    """Depth that clears no more of a costmap than the scan does. `axes` are the level frame's.

    A costmap clears up to each point, whatever its height. So no point may lie past the obstacle
    on its bearing, or on a bearing that is unknown. +Inf, which would clear nothing, becomes `far`.
    """
    if axes is None:
        return np.full_like(depth, np.nan)
    rays = camera.rays @ axes[:2].T.astype(np.float32)
    reach = np.maximum(np.hypot(rays[..., 0], rays[..., 1]), 1e-6)
    return np.minimum(np.clip(depth, TOO_NEAR / reach, far), scan.ranges[beam_of(rays)] / reach)


def back_project(depth: np.ndarray, rgb: np.ndarray, camera: Camera) -> np.ndarray:
    """Rows x columns x (x, y, z, rgb) as float32, with rgb packed as PCL and RViz read it."""
    x, y = depth * camera.rays[0, :, 0].copy(), depth * camera.rays[:, :1, 1]
    packed = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGRA).view("<u4")[..., 0]
    # Alpha 0 keeps the float finite: readers that skip NaN would drop reddish points otherwise.
    packed &= 0xFFFFFF
    return cv2.merge([x, y, depth, packed.view(np.float32)])

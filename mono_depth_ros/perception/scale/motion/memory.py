"""The last depth map, carried into the next view."""

import dataclasses

import cv2
import numpy as np

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.scale.motion.projection import Projection

_CHANGED = 0.15  # A pixel whose brightness differs by this share counts half.
_DARK = 20.0  # Grey levels, added to the brightness that a change is compared with.
_SUPPORT_WEIGHT = 2.0  # What a pixel that parallax measured counts for, beyond one that it did not.
_NEW_SURFACE = 0.2  # In log depth. A past this far from the present counts half.
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclasses.dataclass(frozen=True)
class DepthMap:
    """float32 maps of one size."""

    log_depth: np.ndarray
    support: np.ndarray  # From 0 to 1, how far the pixel's own parallax has measured it lately.
    grey: np.ndarray


def carry(
    past: DepthMap, camera: Camera, step: Pose, grey: np.ndarray
) -> tuple[DepthMap, np.ndarray]:
    """`past` as seen one `step` on, and the trust in it: up to 1 where `grey` looks the same."""
    width, height = camera.size
    inverse_depth = np.exp(-past.log_depth)
    forward = Projection(camera, inverse_depth, camera, step)
    # Each pixel is thrown forward, the nearest winning, to tell where to look the maps up.
    kept = forward.in_view()
    columns, rows = forward.u[kept] + 0.5, forward.v[kept] + 0.5
    index = np.minimum(rows.astype(int) * width + columns.astype(int), width * height - 1)
    thrown = (inverse_depth / forward.ratio)[kept]
    ahead: np.ndarray = np.zeros(width * height, np.float32)
    ahead[index] = thrown
    nearer = thrown > ahead[index]
    ahead[index[nearer]] = thrown[nearer]
    ahead = ahead.reshape(height, width)
    ahead = np.where(ahead > 0, ahead, cv2.dilate(ahead, _NEIGHBOURS))

    back = Projection(camera, ahead, camera, step.inverse())
    moved = past.log_depth + np.log(forward.ratio)
    maps = cv2.merge([moved, past.support, past.grey])
    maps = cv2.remap(maps, back.u, back.v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    carried = DepthMap(*cv2.split(maps))
    change = cv2.blur(cv2.absdiff(carried.grey, grey), (3, 3))
    change /= _CHANGED * (cv2.blur(grey, (3, 3)) + _DARK)
    return carried, (back.in_view() & (ahead > 0)) / (1 + (change * change) ** 2)


def blend(
    log_depth: np.ndarray, past: DepthMap, trust: np.ndarray, inertia: float
) -> tuple[np.ndarray, np.ndarray]:
    """Mix in the past, at about `inertia` times the present. Returns the map and its support."""
    gap = past.log_depth - log_depth
    surprise = (1 - past.support) * (gap / _NEW_SURFACE) ** 2
    weight = inertia * (1 + _SUPPORT_WEIGHT * past.support) / (1 + surprise)
    share = trust * weight / (1 + weight)
    return log_depth + share * gap, share * past.support

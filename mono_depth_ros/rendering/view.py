"""The virtual camera, and the picture that it takes."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.geometry.pose import Pose


@dataclass(frozen=True)
class Shot:
    """A picture from a pinhole camera with square pixels and a central principal point."""

    rgb: np.ndarray  # uint8, height x width x 3
    depth: np.ndarray  # float32 metres along camera Z; +Inf for sky and open water
    fx: float  # pixels
    altitude: float  # metres above the ground straight below the camera
    pitch: float  # degrees below the horizon; 90 looks straight down
    roll: float  # degrees, right side down


def camera_pose(position: ArrayLike, yaw: float = 0, pitch: float = 0, roll: float = 0) -> Pose:
    """A camera's pose, from degrees: `yaw` left of +X, `pitch` down, `roll` right side down."""
    if not np.isfinite([*np.ravel(position), yaw, pitch, roll]).all():
        raise InputError("Cannot place the camera: give finite angles and distances.")
    y, p, r = np.radians([yaw, pitch, roll])
    ahead = np.array([np.cos(y) * np.cos(p), np.sin(y) * np.cos(p), -np.sin(p)])
    level = np.array([np.sin(y), -np.cos(y), 0])
    right = level * np.cos(r) + np.cross(ahead, level) * np.sin(r)
    return Pose(np.stack([right, np.cross(ahead, right), ahead], 1), np.array(position, float))


def focal_length(size: tuple[int, ...], fov: float) -> float:
    """In pixels, for a picture of `size` (width, height) that is `fov` degrees wide."""
    if min(size) < 8 or max(size) > 2048:
        raise InputError(f"Cannot render {size[0]}x{size[1]}: give sides of 8 to 2048 pixels.")
    if not 0 < fov < 170:
        raise InputError(f"Cannot render a field of view of {fov}: give 0 to 170 degrees.")
    return size[0] / 2 / math.tan(math.radians(fov) / 2)


def pixel_rays(pose: Pose, size: tuple[int, int], fov: float) -> np.ndarray:
    """The world direction through each pixel's centre (3 x height x width), of unit camera Z."""
    focal = focal_length(size, fov)
    x, y = ((np.arange(side, dtype=np.float32) - (side - 1) / 2) / focal for side in size)
    right, down, ahead = (planes(axis) for axis in pose.rotation.T)
    return right * x + (down * y[:, None] + ahead)


def to_rgb(light: np.ndarray) -> np.ndarray:
    """Linear light (3 x height x width, white at 1) as 8 bits with a gamma of 2."""
    return cv2.merge([cv2.convertScaleAbs(p, alpha=255) for p in np.sqrt(np.maximum(light, 0))])


def from_rgb(rgb: np.ndarray) -> np.ndarray:
    """The inverse of `to_rgb`."""
    return np.square(np.stack(cv2.split(rgb)) * np.float32(1 / 255))


def planes(colour: ArrayLike) -> np.ndarray:
    """Three numbers, shaped to multiply a 3 x height x width picture."""
    return np.asarray(colour, np.float32).reshape(3, 1, 1)

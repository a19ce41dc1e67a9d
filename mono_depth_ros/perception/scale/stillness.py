"""Whether the camera still sees what it saw when the scale was last measured."""

import dataclasses
import functools
import math

import cv2
import numpy as np

from mono_depth_ros.perception.geometry.pose import Pose

_MAX_TURN = math.radians(3)
_MAX_TRAVEL = 0.03  # As a share of the scene's depth.
_THUMBNAIL = (32, 24)
_MIN_CORRELATION = 0.85


@dataclasses.dataclass(frozen=True, eq=False)
class Viewpoint:
    """An image, and the camera's pose in the odometry's frame if that is known."""

    rgb: np.ndarray
    pose: Pose | None

    def matches(self, other: "Viewpoint", scene_depth: float) -> bool:
        """Odometry may freeze, and so may a camera, so both must say that nothing moved."""
        if self.pose is None or other.pose is None:
            return False
        step = self.pose.inverse() @ other.pose
        if math.hypot(*step.translation) > _MAX_TRAVEL * scene_depth or step.angle > _MAX_TURN:
            return False
        return float(self._pattern @ other._pattern) > _MIN_CORRELATION

    @functools.cached_property
    def _pattern(self) -> np.ndarray:
        """A unit vector that stays the same when the exposure changes."""
        grey = cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)
        small = cv2.resize(grey, _THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)
        detail = (small - cv2.blur(small, (9, 9))).ravel()  # A lamp's glow travels with the camera.
        return detail / max(float(np.linalg.norm(detail)), 1e-6)

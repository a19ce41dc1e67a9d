"""A camera or a video link that keeps sending its last image."""

import dataclasses
import math
import time

import cv2
import numpy as np

from mono_depth_ros.perception.geometry.pose import Pose

_MAX_CHANGED = 0.02  # The share of a frozen image that may change, as an overlaid clock does.
_CODEC_NOISE = 2  # Grey levels by which a frozen image changes when it is encoded again.
# Metres and radians. Less than the first pair is standing still; more than the second must show.
_STILL = 0.05, math.radians(2)
_PLAIN_MOVE = 0.5, math.radians(10)


@dataclasses.dataclass(frozen=True)
class _Sample:
    pixels: np.ndarray
    seconds: float
    pose: Pose | None
    located: float  # The stamp of `pose`, which is later if odometry began after the image.

    def looks_like(self, other: "_Sample", tolerance: int) -> bool:
        changed = cv2.absdiff(self.pixels, other.pixels) > tolerance
        return np.count_nonzero(changed) <= _MAX_CHANGED * changed.size

    def moved(self, other: "_Sample", metres: float, radians: float) -> bool | None:
        """None without odometry."""
        if self.pose is None or other.pose is None:
            return None
        step = other.pose.inverse() @ self.pose
        return math.hypot(*step.translation) > metres or step.angle > radians


class FreezeWatch:
    """Compares each image with the first of those that look the same."""

    def __init__(self) -> None:
        self._same: _Sample | None = None
        self._similar: _Sample | None = None
        self._stamp, self._stamp_arrived = math.nan, 0.0
        self._epoch = 0

    def stamp_is_stuck(self, timeout: float) -> bool:
        """Whether the last image's stamp first came over `timeout` seconds ago."""
        return time.monotonic() - self._stamp_arrived > timeout

    def frozen_reason(
        self, rgb: np.ndarray, stamp: float, pose: Pose | None, timeout: float, epoch: int = 0
    ) -> str:
        """Why this image may be old, or an empty string.

        `pose` is the camera's, by odometry. Poses of two epochs cannot be compared.
        """
        if stamp != self._stamp:
            self._stamp, self._stamp_arrived = stamp, time.monotonic()
        if epoch != self._epoch:
            self._epoch, self._similar = epoch, None
            self._same = self._same and dataclasses.replace(self._same, pose=None)
        now = _Sample(rgb[::2, ::2, 1].copy(), stamp, pose, stamp)
        same = self._same = _first_alike(self._same, now, 0)
        similar = self._similar = _first_alike(self._similar, now, _CODEC_NOISE)

        # Odometry cannot vouch for a repeated stamp: it has the same pose each time.
        if same is not now and self.stamp_is_stuck(timeout):
            return "the camera is frozen: it repeats one image with one stamp"
        if stamp - same.seconds > timeout:
            moved = now.moved(same, *_STILL)
            if moved:
                return "the camera is frozen: its image repeats while the vehicle moves"
            if moved is None or stamp - same.located <= timeout:
                return "the camera may be frozen: its image repeats, and no odometry shows a stop"
        if stamp - similar.seconds > timeout:
            if now.moved(similar, *_PLAIN_MOVE):
                return "the camera is frozen: its image hardly changes while the vehicle moves"
            self._similar = now  # Otherwise the drift of a parked vehicle would add up to a move.
        return ""


def _first_alike(first: _Sample | None, now: _Sample, tolerance: int) -> _Sample:
    if first is None or now.seconds < first.seconds or not now.looks_like(first, tolerance):
        return now
    if first.pose is None and now.pose is not None:  # Odometry began after the camera.
        return dataclasses.replace(first, pose=now.pose, located=now.seconds)
    return first

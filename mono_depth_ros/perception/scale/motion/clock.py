"""Finds how late the camera's stamps are, from the motion that its images show."""

import collections
import math

import numpy as np

from mono_depth_ros.perception.geometry.pose import IDENTITY, Pose
from mono_depth_ros.perception.scale.motion.odometry import rotation_sigma, translation_sigma

_OFFSETS = 0.01 * np.arange(-20, 46)  # Seconds by which the camera may be late.
_SPAN = 0.25  # Seconds. Over a shorter step, the motion changes too little to tell offsets apart.
_MAX_ROWS = 64
_SHARPNESS = 4.0  # Lets differences well inside the odometry's usual error count too.
_MEMORY = 0.95  # The weight of the evidence so far, at each step.
# Another offset takes over when its cost is lower by this much, and by this share. Once the
# stamps are known to be off, a quarter of the share will do.
_MIN_GAIN, _MIN_SHARE = 3.0, 0.15


class ClockOffset:
    """Scores every offset by how well the image's path then matches the odometry's steps.

    It is the image's path that is shifted and interpolated. Interpolating the odometry would
    average its jitter away, and so favour offsets that fall between two of its messages.
    """

    def __init__(self) -> None:
        self._best = int(np.abs(_OFFSETS).argmin())
        self._costs = np.zeros(len(_OFFSETS))
        self._pose = IDENTITY
        self._path: collections.deque[list[float]] = collections.deque(maxlen=_MAX_ROWS)
        self._reported: collections.deque[tuple[float, Pose]] = collections.deque()

    @property
    def seconds(self) -> float:
        """What to subtract from an image's stamp to get the odometry's time."""
        return float(_OFFSETS[self._best])

    def add(self, stamp: float, step: Pose | None, reported: Pose | None) -> None:
        """Take an image's `step` from the one before, if known, and the odometry at its stamp."""
        if step is None:
            self._path.clear()
            self._reported.clear()
        self._pose = IDENTITY if step is None else self._pose @ step
        self._path.append([stamp, *self._pose.rotation.flat, *self._pose.translation])
        waiting = self._reported
        due = waiting[-1][0] + _SPAN if waiting else self._path[0][0] - _OFFSETS[0]
        if reported and stamp >= due:
            waiting.append((stamp, reported))
        while len(waiting) > 1 and waiting[1][0] + _OFFSETS[-1] <= stamp:
            (start, before), (end, after) = waiting.popleft(), waiting[0]
            self._score(start, end, before.inverse() @ after)

    def _score(self, start: float, end: float, reported: Pose) -> None:
        path = np.array(self._path)
        before, after = _interpolate(path, start + _OFFSETS), _interpolate(path, end + _OFFSETS)
        back = before[:, :9].reshape(-1, 3, 3).transpose(0, 2, 1)
        error = reported.rotation.T @ back @ after[:, :9].reshape(-1, 3, 3)
        turns = ((error - error.transpose(0, 2, 1)) ** 2).sum(axis=(1, 2)) / 8
        moved = (back @ (after - before)[:, 9:, None])[..., 0]
        shifts = ((moved - reported.translation) ** 2).sum(axis=1)
        angle, length = reported.angle, math.hypot(*reported.translation)
        costs = np.log1p(_SHARPNESS * turns / rotation_sigma(angle) ** 2)
        costs += np.log1p(shifts / translation_sigma(length, angle) ** 2)
        self._costs = _MEMORY * self._costs + costs
        best, cost = int(self._costs.argmin()), self._costs[self._best]
        share = _MIN_SHARE if self.seconds == 0 else _MIN_SHARE / 4
        if cost - self._costs[best] > max(_MIN_GAIN, share * cost):
            self._best = best


def _interpolate(path: np.ndarray, stamps: np.ndarray) -> np.ndarray:
    """From rows of stamp, rotation matrix and position, the last two at `stamps`."""
    place = np.interp(stamps, path[:, 0], np.arange(len(path)))
    index = np.minimum(place.astype(int), len(path) - 2)
    share = (place - index)[:, None]
    return (1 - share) * path[index, 1:] + share * path[index + 1, 1:]

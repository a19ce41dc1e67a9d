"""Averages the odometry's scale over more steps than one window holds."""

import math

import numpy as np

from mono_depth_ros.perception.scale.correction import median
from mono_depth_ros.perception.scale.motion.adjustment import MIN_TRACKS, Points

# Standard deviations of the log scale that points carry on: for a keyframe, and for a radian.
_DRIFT, _TURN_DRIFT = 0.01, 0.1
_REUSE = 3.0  # Successive windows share most of their steps, which must not count anew each time.
_SURPRISE = 2.0  # Standard deviations. A larger change shows that the past was wrong.
_YOUNG = 4  # The first windows are short, and are not remembered.


class RunningScale:
    """A Kalman filter between the scale that the points had, and the odometry's in each window."""

    def __init__(self) -> None:
        self.variance = math.inf  # Of the log scale, apart from the odometry's bias.
        self._windows = 0

    def update(self, before: Points, after: Points, variance: float, turn: float) -> float:
        """The factor for a window's lengths, given its points before and after the adjustment."""
        known = before.known & after.known
        self._windows = self._windows + 1 if np.count_nonzero(known) >= MIN_TRACKS else 0
        if self._windows < _YOUNG:
            self.variance = variance
            return 1.0
        ratios = np.log(after.inverse_depth[known] / before.inverse_depth[known])
        change = median(ratios)
        past = self.variance + _DRIFT**2 + (_TURN_DRIFT * turn) ** 2
        past += median(np.abs(ratios - change)) ** 2
        past += max(change**2 - _SURPRISE**2 * (past + variance), 0)
        gain = past / (past + _REUSE * variance)
        self.variance = min((1 - gain) * past, variance)
        return math.exp((1 - gain) * change)

"""How much depth jumps from frame to frame."""

import math

import numpy as np

from mono_depth_ros.evaluation.metrics import median
from mono_depth_ros.perception.products.depth import nearest
from mono_depth_ros.series import Mean
from mono_depth_ros.sources.source import Frame

_SIZE = (32, 24)
_MAX_STEP = 1.001  # Seconds. Frames further apart are not neighbours.


class Flicker:
    """Two relative measures that a steadily moving camera does not raise.

    `pixel` is the median pixel's departure from the line between the frames before and after it.
    `scale` is the change between two frames in the median ratio to the truth.
    """

    def __init__(self) -> None:
        self.pixel, self.scale = Mean(), Mean()
        self._recent: list[tuple[float, np.ndarray, float]] = []
        self._scene = ""

    def add(self, frame: Frame, depth: np.ndarray, scale: float = math.nan) -> float:
        """Take the next frame, and return the `pixel` measure that it completes, or NaN."""
        if frame.stamp is None:
            return math.nan
        step = frame.stamp - self._recent[-1][0] if self._recent else 0
        if frame.scene != self._scene or not 0 < step <= _MAX_STEP:
            self._recent, self._scene = [], frame.scene
        small = nearest(depth, _SIZE).ravel()
        logs = np.log(np.where((small > 0) & (small < np.inf), small, np.float32("nan")))
        if self._recent:
            self.scale.add(abs(math.log(scale / self._recent[-1][2])))
        self._recent = [*self._recent[-2:], (frame.stamp, logs, scale)]
        if len(self._recent) < 3:
            return math.nan
        (start, before, _), (middle, between, _), (end, after, _) = self._recent
        departure = np.abs(before + (after - before) * ((middle - start) / (end - start)) - between)
        departure = departure[departure >= 0]
        value = median(departure) if len(departure) else math.nan
        self.pixel.add(value)
        return value

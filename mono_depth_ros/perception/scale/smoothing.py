"""Steadier depth over video, without ever delaying a nearer reading."""

import numpy as np

_MAX_GAP = 1.0  # Seconds; after a longer pause the last frame shows another place.
_MAX_STEP = 0.3  # In log depth. A larger step is a new surface, and blending would invent one.


class Smoother:
    """An exponential average of log depth that applies only where a pixel reads further."""

    def __init__(self) -> None:
        self._last: tuple[float, np.ndarray] | None = None

    def apply(self, log_depth: np.ndarray, stamp: float, weight: float) -> np.ndarray:
        if self._last and 0 <= stamp - self._last[0] <= _MAX_GAP:
            step = log_depth - self._last[1]
            log_depth = np.where(
                (step > 0) & (step < _MAX_STEP), log_depth - weight * step, log_depth
            )
        self._last = stamp, log_depth
        return log_depth

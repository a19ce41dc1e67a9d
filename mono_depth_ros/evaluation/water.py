"""Whether a source was filmed under water, where a land model must not be advised."""

from contextlib import suppress

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.series import Mean
from mono_depth_ros.sources.source import Frame

_SIZE = (16, 12)
_EVERY_FRAME_UP_TO, _THEN_EVERY = 20, 25
_RED_LOST = 0.8  # Red, as a share of the stronger of green and blue.


class WaterCast:
    """Water takes the red out of most of an image. Sky covers a part, and grass lacks blue."""

    def __init__(self) -> None:
        self._cast, self._frames = Mean(), 0

    def add(self, frame: Frame) -> None:
        self._frames += 1
        if self._frames <= _EVERY_FRAME_UP_TO or self._frames % _THEN_EVERY == 0:
            with suppress(InputError):
                red, green, blue = frame.picture.rgb(_SIZE).T
                lost = (red < _RED_LOST * np.maximum(green, blue)) & (red <= blue)
                self._cast.add(float(lost.mean()))

    @property
    def is_water(self) -> bool:
        return self._cast.value > 0.5

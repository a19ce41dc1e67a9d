"""A labelled picture as training holds it, and the split into training and validation scenes."""

import zlib
from dataclasses import dataclass

import numpy as np

# Networks learn depth as NYU's camera would see it: focal lengths here are in picture widths and
# heights, and the pipeline scales the output by (the camera's focal / this one) ** FOCAL_EXPONENT.
# The exponent is under 1 because a network partly infers zoom from the picture itself.
REFERENCE_FOCAL = (207.5 / 256 * 207.5 / 192) ** 0.5
FOCAL_EXPONENT = 0.7


@dataclass
class Sample:
    """`depth` covers the field of view of `rgb`, in metres: NaN is unknown and +Inf no surface."""

    rgb: np.ndarray
    depth: np.ndarray
    fx: float
    scale_weight: float = 0.6  # how much an error of the whole map's scale counts in the loss
    hint: np.ndarray | None = None  # the teacher's features; only model-labelled samples have them

    @property
    def gain(self) -> float:
        """The lens gain of the whole picture."""
        return lens_gain(self.fx / self.rgb.shape[1], self.fx / self.rgb.shape[0])


def lens_gain(fx: float, fy: float) -> float:
    """Return true depth over the network's depth, for focal lengths in widths and heights."""
    return float(((fx * fy) ** 0.5 / REFERENCE_FOCAL) ** FOCAL_EXPONENT)


def is_validation(scene: str) -> bool:
    """Hold out about one training scene in twelve, the same in every run. Photos have none."""
    return bool(scene) and zlib.crc32(scene.encode()) % 12 == 0

"""A labelled image as training holds it, and the split into training and validation scenes."""

import zlib
from dataclasses import dataclass

import numpy as np

# Networks learn depth as NYU's camera would see it: focal lengths here are in image widths and
# heights, and the pipeline scales the output by (the camera's focal / this one) ** FOCAL_EXPONENT.
# The exponent is under 1 because a network partly infers zoom from the image itself.
REFERENCE_FOCAL = (207.5 / 256 * 207.5 / 192) ** 0.5
FOCAL_EXPONENT = 0.7

# How much depth's gradients count in the loss, by how well the depth's edges fit the image's.
EXACT_EDGES, MODEL_EDGES, MEASURED_EDGES = 1.5, 1.0, 0.6

Shape = tuple[int, int]  # rows, columns


@dataclass
class Sample:
    """`depth` covers the field of view of `rgb`, in metres: NaN is unknown and +Inf no surface."""

    rgb: np.ndarray
    depth: np.ndarray
    fx: float
    scale_weight: float = 0.6  # how much an error of the whole map's scale counts in the loss
    edge_weight: float = MEASURED_EDGES
    underwater: bool = False
    hint: np.ndarray | None = None  # the teacher's features; only model-labelled samples have them
    rendered: bool = False

    @property
    def gain(self) -> float:
        """The lens gain of the whole image."""
        return lens_gain(self.fx / self.rgb.shape[1], self.fx / self.rgb.shape[0])


def lens_gain(fx: float, fy: float) -> float:
    """Return true depth over the network's depth, for focal lengths in widths and heights."""
    return float(((fx * fy) ** 0.5 / REFERENCE_FOCAL) ** FOCAL_EXPONENT)


def is_validation(scene: str) -> bool:
    """Hold out about one training scene in twelve, the same in every run. Photos have none."""
    return bool(scene) and zlib.crc32(scene.encode()) % 12 == 0

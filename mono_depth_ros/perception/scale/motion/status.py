"""What motion measured in one frame, for its users."""

import dataclasses
import math

import numpy as np

SOURCE = "motion"  # Its name as a source of metres.


@dataclasses.dataclass(frozen=True, eq=False)
class MotionStatus:
    # N x (u, v, depth, sigma of log depth), in pixels of the frame's `camera`. They come from the
    # images and the odometry alone, so they can check the network or teach it.
    points: np.ndarray = dataclasses.field(default_factory=lambda: np.empty((0, 4)))
    scale_sigma: float = math.inf  # The error of log depth that all the points share.
    clock_offset: float = 0.0  # Seconds by which the camera's stamps are later than the odometry's.
    note: str = ""  # Why there are no points, or what is wrong with the odometry.

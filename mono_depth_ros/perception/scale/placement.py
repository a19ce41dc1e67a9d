"""Where the camera was for one image, and what the other sensors saw from there."""

import dataclasses

import numpy as np

from mono_depth_ros.perception.geometry.pose import OPTICAL, Pose


@dataclasses.dataclass(frozen=True, eq=False)
class Beam:
    """A range reading, in the optical frame."""

    origin: np.ndarray
    direction: np.ndarray  # A unit vector.
    metres: float
    width: float  # Radians.
    stamp: float
    too_near: bool = False  # Something is nearer than `metres`, the least that it can measure.
    frame_id: str = ""

    @property
    def hit(self) -> np.ndarray:
        """Where the beam's axis ends."""
        return self.origin + self.metres * self.direction


@dataclasses.dataclass(frozen=True, eq=False)
class Placement:
    """None always means unknown."""

    mount: Pose | None = OPTICAL  # The optical frame in the vehicle's frame.
    up: np.ndarray | None = None  # A unit vector in the optical frame.
    pose: Pose | None = None  # The optical frame in the odometry's frame.
    epoch: int = 0  # Stamps and poses of different epochs cannot be compared.
    beams: tuple[Beam, ...] = ()  # One for each range sensor with a fresh reading.
    points: np.ndarray | None = None  # Fresh anchor points, N x 3 in the optical frame.
    points_stamp: float = 0.0
    sources: dict[str, str] = dataclasses.field(default_factory=dict)  # What placed each part.
    problems: tuple[str, ...] = ()  # What is wrong with the poses.
    doubt: str = ""  # The problem, if any, that makes the camera's direction unsure.
    unused: tuple[str, ...] = ()  # Why a range or a cloud is missing here.


@dataclasses.dataclass
class Report:
    """What there is to say while a Placement is being worked out."""

    sources: dict[str, str] = dataclasses.field(default_factory=dict)
    problems: list[str] = dataclasses.field(default_factory=list)
    doubts: list[str] = dataclasses.field(default_factory=list)
    unused: list[str] = dataclasses.field(default_factory=list)

    def doubt(self, problem: str) -> None:
        self.problems.append(problem)
        self.doubts.append(problem)

"""Recent readings of the vehicle's sensors, each with its stamp and frame."""

import dataclasses
import math
import threading
from collections.abc import Collection, Iterable, Sequence
from typing import TypeVar

import numpy as np

from mono_depth_ros.perception.geometry.history import History
from mono_depth_ros.perception.geometry.transforms import Trajectory, TransformTree, to_sample
from mono_depth_ros.perception.scale.attitude import ImuReading

T = TypeVar("T")
MAX_RANGE = 1000.0  # Metres.
_LEAST_RANGE = 0.1  # Of a sensor that gives its own as 0.
_MAX_COORDINATE = 1e8  # Landmarks in a map may lie far from its origin.
_MAX_POINTS, _MAX_CLOUDS = 2000, 128
_MAX_RANGE_SENSORS = 8


@dataclasses.dataclass(frozen=True)
class Echo:
    """One valid range."""

    metres: float
    width: float  # Of the beam, in radians.
    too_near: bool = False  # Something is nearer than `metres`, the least that it can measure.


@dataclasses.dataclass(frozen=True)
class Cloud:
    """Anchor points."""

    xyz: np.ndarray
    frame_id: str


class Sensors:
    """Any thread may add. Each `add_` says whether the reading was usable.

    Stamps are seconds on the camera's clock. Hold `lock` to read the histories.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.transforms = TransformTree()
        self.expected: Collection[str] = ()  # The kinds of reading that have a publisher.
        self.clear()

    def clear(self) -> None:
        """Forget all but the static transforms, which are published once."""
        with self.lock:
            self.ranges: dict[str, History[Echo]] = {}  # By frame.
            self.clouds: History[Cloud] = History(_MAX_CLOUDS)
            self.imu: History[ImuReading] = History()
            self.odometry = Trajectory()
            self.odometry_frames = "", ""  # Its fixed frame, and its child.
            self.heard: set[str] = {"tf_static"} if self.transforms.has_static else set()
            self.rejected = 0
            self.transforms.forget_timed()

    def add_range(
        self,
        stamp: float,
        metres: float,
        field_of_view: float = 0.0,
        min_range: float = 0.0,
        max_range: float = 0.0,
        frame_id: str = "",
    ) -> bool:
        """A sensor_msgs/Range. Sensors report a lost echo as zero or as one of their limits."""
        limit = max_range if max_range > 0 else MAX_RANGE
        width = float(field_of_view) if 0 < field_of_view < math.pi else 0.0
        if metres == -math.inf and 0 <= min_range <= limit:  # REP 117.
            echo = Echo(float(min_range) or _LEAST_RANGE, width, too_near=True)
        elif metres > 0 and min_range < metres < limit:
            echo = Echo(float(metres), width)
        else:
            return self._count("range", False)
        frame_id = frame_id.lstrip("/")
        with self.lock:
            if frame_id not in self.ranges and len(self.ranges) == _MAX_RANGE_SENSORS:
                del self.ranges[next(iter(self.ranges))]
            stored = self._store("range", self.ranges.setdefault(frame_id, History()), stamp, echo)
        # An echo that is too near is kept as an obstacle, but it measures nothing.
        return stored and self._count("range", not echo.too_near)

    def add_points(self, stamp: float, xyz: np.ndarray, frame_id: str = "") -> bool:
        """N x 3 anchor points. Without a `frame_id` they are in the camera's optical frame."""
        xyz = np.asarray(xyz).reshape(-1, 3)
        xyz = xyz[(np.abs(xyz) < _MAX_COORDINATE).all(axis=1) & (xyz != 0).any(axis=1)]
        if not len(xyz):
            return self._count("points", False)
        keep = np.linspace(0, len(xyz) - 1, min(len(xyz), _MAX_POINTS)).astype(int)
        cloud = Cloud(xyz[keep].astype(np.float64), frame_id.lstrip("/"))
        return self._store("points", self.clouds, stamp, cloud)

    def add_imu(
        self,
        stamp: float,
        orientation: Iterable[float],
        acceleration: Iterable[float] = (0, 0, 0),
        frame_id: str = "",
    ) -> bool:
        """An attitude as x, y, z, w; with all zeros there, gravity gives the tilt."""
        reading = ImuReading.from_message(orientation, acceleration, frame_id.lstrip("/"))
        if reading is None:
            return self._count("imu", False)
        return self._store("imu", self.imu, stamp, reading)

    def add_odometry(
        self,
        stamp: float,
        position: Iterable[float],
        orientation: Iterable[float],
        frame_id: str = "odom",
        child_frame_id: str = "",
    ) -> bool:
        """The pose of `child_frame_id`, or of the vehicle if that is empty, in a fixed frame."""
        if (sample := to_sample(position, orientation)) is None:
            return self._count("odom", False)
        frames = frame_id.lstrip("/"), child_frame_id.lstrip("/")
        with self.lock:
            if frames != self.odometry_frames:
                self.odometry_frames = frames
                self.odometry.clear()
            return self._store("odom", self.odometry, stamp, sample)

    def add_transform(
        self,
        stamp: float | None,
        parent: str,
        child: str,
        translation: Sequence[float],
        rotation: Sequence[float],
    ) -> bool:
        """One transform of /tf, or of /tf_static if `stamp` is None."""
        usable = self.transforms.add(parent, child, translation, rotation, stamp)
        return self._count("tf_static" if stamp is None else "tf", usable)

    def _store(self, kind: str, history: History[T], stamp: float, value: T) -> bool:
        with self.lock:
            if usable := math.isfinite(stamp):
                history.add(stamp, value)
            return self._count(kind, usable)

    def _count(self, kind: str, usable: bool) -> bool:
        with self.lock:
            self.heard.add(kind)
            self.rejected += not usable
        return usable

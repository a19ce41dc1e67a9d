"""Recent readings of the vehicle's range sensor, anchor points and IMU, looked up by stamp."""

import collections
import dataclasses
import math
from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np

from mono_depth_ros.perception.settings import Settings

T = TypeVar("T")
_LEVEL_TO_OPTICAL = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]])
_MAX_POINTS = 2000
_MAX_RANGE = 1000.0


class Readings(Generic[T]):
    """A short history, because frames arrive later than the readings made with them."""

    def __init__(self, length: int) -> None:
        self._items: collections.deque[tuple[float, T]] = collections.deque(maxlen=length)

    def add(self, stamp: float, value: T) -> None:
        if self._items and stamp < self._items[-1][0] - 5:  # The clock was set back.
            self._items.clear()
        self._items.append((stamp, value))

    def nearest(self, stamp: float) -> tuple[float, T] | None:
        """The stamp and value of the reading closest in time; the latest to arrive wins a tie."""
        return min(reversed(self._items), key=lambda item: abs(item[0] - stamp), default=None)


@dataclasses.dataclass(frozen=True)
class Echo:
    """One valid range."""

    metres: float
    beam: float  # Full width in radians.


class Sensors:
    """Stamps are seconds on the camera's clock. Each `add_` says whether the reading was usable."""

    def __init__(self) -> None:
        self.ranges: Readings[Echo] = Readings(128)
        self.points: Readings[tuple[np.ndarray, bool]] = Readings(32)
        self.ups: Readings[tuple[float, float, float]] = Readings(256)
        self.rejected = 0

    def add_range(
        self,
        stamp: float,
        metres: float,
        field_of_view: float = 0.0,
        min_range: float = 0.0,
        max_range: float = 0.0,
    ) -> bool:
        """A sensor_msgs/Range. Sensors report a lost echo as zero or as one of their limits."""
        limit = max_range if max_range > 0 else _MAX_RANGE
        if not (metres > 0 and min_range < metres < limit):
            return self._reject()
        beam = field_of_view if 0 < field_of_view < math.pi else 0.0
        self.ranges.add(stamp, Echo(float(metres), float(beam)))
        return True

    def add_points(self, stamp: float, xyz: np.ndarray, optical: bool = True) -> bool:
        """N x 3 points in the camera's optical frame, or else in `anchor_frame`."""
        xyz = np.asarray(xyz).reshape(-1, 3)
        xyz = xyz[(np.abs(xyz) < _MAX_RANGE).all(axis=1) & (xyz != 0).any(axis=1)]
        if not len(xyz):
            return self._reject()
        keep = np.linspace(0, len(xyz) - 1, min(len(xyz), _MAX_POINTS)).astype(int)
        self.points.add(stamp, (xyz[keep].astype(np.float64), optical))
        return True

    def add_imu(
        self, stamp: float, orientation: Sequence[float], acceleration: Sequence[float] = (0, 0, 0)
    ) -> bool:
        """The vehicle's attitude as x, y, z, w; with all zeros there, gravity gives the tilt."""
        x, y, z, w = orientation
        if 0.5 < x * x + y * y + z * z + w * w < 2:
            up = 2 * (x * z - w * y), 2 * (y * z + w * x), w * w - x * x - y * y + z * z
        elif 8.8 < math.hypot(*acceleration) < 10.8:
            up = acceleration[0], acceleration[1], acceleration[2]
        else:
            return self._reject()
        self.ups.add(stamp, up)
        return True

    def up(self, stamp: float | None, settings: Settings) -> np.ndarray | None:
        """Straight up, in the optical frame. Level without an IMU; None if the IMU went silent."""
        reading = None
        if stamp is not None:
            reading = self.ups.nearest(stamp)
            if reading and abs(reading[0] - stamp) > settings.anchor_tolerance:
                return None
        up = np.array(reading[1] if reading else (0.0, 0.0, 1.0))
        return body_to_optical(settings) @ up / np.linalg.norm(up)

    def _reject(self) -> bool:
        self.rejected += 1
        return False


def rotation(roll_deg: float, pitch_deg: float, yaw_deg: float) -> np.ndarray:
    """The matrix of fixed-axis roll, pitch and yaw (REP 103)."""
    angles = [math.radians(angle) for angle in (roll_deg, pitch_deg, yaw_deg)]
    (cr, cp, cy), (sr, sp, sy) = map(math.cos, angles), map(math.sin, angles)
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
            [-sp, cp * sr, cp * cr],
        ]
    )


def body_to_optical(settings: Settings) -> np.ndarray:
    """Turns vectors in the vehicle's axes (forward, left, up) into the camera's optical axes."""
    mount = settings.camera_roll_deg, settings.camera_pitch_deg, settings.camera_yaw_deg
    return _LEVEL_TO_OPTICAL @ rotation(*mount).T

"""Which way is up, by an IMU's orientation or by gravity, and whether to believe it."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mono_depth_ros.perception.geometry.history import History

Vector = tuple[float, float, float]
GRAVITY = 9.81
_GRAVITY_WINDOW = 0.1  # Seconds either side over which vibration is averaged out.
_MAX_AVERAGED = 32
# How far from GRAVITY an acceleration may be, to give the tilt and to check an orientation.
_USABLE, _STEADY = 1.0, 0.5
# Speeding up or turning that stays within _STEADY leans the acceleration by 18 degrees at most.
_CONTRADICTION = math.radians(20)
_NOT_LEVEL = math.radians(3)
_LEVEL = (0.0, 0.0, 1.0)


class AttitudeError(Exception):
    """The IMU's attitude cannot be used. The text says why."""


class ImuReading(NamedTuple):
    """In the IMU's own axes."""

    up: Vector | None  # By its orientation, if it has one.
    acceleration: Vector
    unset: bool  # The orientation is exactly the message's default.
    frame_id: str

    @classmethod
    def from_message(
        cls, orientation: Iterable[float], acceleration: Iterable[float], frame_id: str
    ) -> ImuReading | None:
        """None if it has neither an orientation nor an acceleration that could be gravity."""
        (x, y, z, w), (ax, ay, az) = orientation, acceleration
        force = math.hypot(ax, ay, az)
        measured = (ax, ay, az) if math.isfinite(force) else (0.0, 0.0, 0.0)
        if 0.5 < x * x + y * y + z * z + w * w < 2:
            up = 2 * (x * z - w * y), 2 * (y * z + w * x), w * w - x * x - y * y + z * z
            return cls(up, measured, x == y == z == 0, frame_id)
        return cls(None, measured, False, frame_id) if abs(force - GRAVITY) < _USABLE else None


def imu_up(history: History[ImuReading], stamp: float) -> tuple[np.ndarray, str]:
    """Straight up in the IMU's axes at `stamp`, and any warning. Raises AttitudeError."""
    index = history.index_nearest(stamp)
    then, reading = history.stamps[index], history.values[index]
    around = history.between(then - _GRAVITY_WINDOW, then + _GRAVITY_WINDOW)
    around = around[:: -(-len(around) // _MAX_AVERAGED)]
    axes = zip(*(each.acceleration for each in around), strict=True)
    gravity = [sum(axis) / len(around) for axis in axes]
    if reading.up is None:
        return np.array(_unit(gravity if any(gravity) else reading.acceleration)), ""

    up = _interpolated(history, index, stamp)
    off_gravity, lean = abs(math.hypot(*gravity) - GRAVITY), angle_between(up, gravity)
    if reading.unset and off_gravity < _USABLE and lean > _NOT_LEVEL:
        return np.array(_unit(gravity)), (
            "the IMU's orientation is the default and contradicts gravity, so gravity gives the "
            "tilt; have its driver set orientation_covariance[0] to -1"
        )
    if off_gravity < _STEADY and lean > _CONTRADICTION:
        raise AttitudeError(
            f"the IMU's orientation contradicts gravity by {math.degrees(lean):.0f} degrees; "
            "check its axes against REP 145"
        )
    return np.array(up), ""


def angle_between(a: Iterable[float], b: Iterable[float]) -> float:
    """In radians; 0 if either has no length. Plain floats are faster than NumPy for one vector."""
    (ax, ay, az), (bx, by, bz) = a, b
    cross = math.hypot(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)
    dot = ax * bx + ay * by + az * bz
    return math.atan2(cross, dot) if cross or dot else 0.0


def _interpolated(history: History[ImuReading], nearest: int, stamp: float) -> Vector:
    then, up = history.stamps[nearest], _unit(history.values[nearest].up or _LEVEL)
    other = nearest + (1 if stamp > then else -1)
    beyond = history.values[other].up if 0 <= other < len(history) else None
    if beyond is None or angle_between(up, beyond) > math.pi / 2:
        return up
    share = (stamp - then) / (history.stamps[other] - then)
    return _unit(a + share * (b - a) for a, b in zip(up, _unit(beyond), strict=True))


def _unit(vector: Iterable[float]) -> Vector:
    x, y, z = vector
    length = math.hypot(x, y, z)
    return x / length, y / length, z / length

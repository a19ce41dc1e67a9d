"""Rigid transforms, in ROS's conventions (REP 103)."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

_ORIGIN = (0.0, 0.0, 0.0)


@dataclasses.dataclass(frozen=True, eq=False)
class Pose:
    """A child frame in its parent: a point `p` of the child is at `rotation @ p + translation`."""

    rotation: np.ndarray  # 3 x 3.
    translation: np.ndarray  # Metres.

    @classmethod
    def from_quaternion(cls, xyzw: Iterable[float], translation: Iterable[float] = _ORIGIN) -> Pose:
        """The quaternion may have any length but zero."""
        x, y, z, w = map(float, xyzw)
        k = 2 / (x * x + y * y + z * z + w * w)
        rotation = [
            [1 - k * (y * y + z * z), k * (x * y - z * w), k * (x * z + y * w)],
            [k * (x * y + z * w), 1 - k * (x * x + z * z), k * (y * z - x * w)],
            [k * (x * z - y * w), k * (y * z + x * w), 1 - k * (x * x + y * y)],
        ]
        return cls(np.array(rotation), _vector(translation))

    @classmethod
    def from_degrees(
        cls, roll: float, pitch: float, yaw: float, translation: Iterable[float] = _ORIGIN
    ) -> Pose:
        """From fixed-axis roll, pitch and yaw. A positive pitch looks down."""
        angles = [math.radians(angle) for angle in (roll, pitch, yaw)]
        (cr, cp, cy), (sr, sp, sy) = map(math.cos, angles), map(math.sin, angles)
        rotation = [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
            [-sp, cp * sr, cp * cr],
        ]
        return cls(np.array(rotation), _vector(translation))

    @classmethod
    def from_rotation_vector(
        cls, vector: Iterable[float], translation: Iterable[float] = _ORIGIN
    ) -> Pose:
        """From the axis of the rotation, times its angle in radians."""
        return cls(cv2.Rodrigues(_vector(vector))[0], _vector(translation))

    @classmethod
    def from_matrix(cls, matrix: np.ndarray) -> Pose:
        """From a 4 x 4 or 3 x 4 matrix."""
        matrix = np.array(matrix, np.float64)
        return cls(matrix[:3, :3], matrix[:3, 3])

    def __matmul__(self, child: Pose) -> Pose:
        """(b in a) @ (c in b) is c in a."""
        translation = self.rotation @ child.translation + self.translation
        return Pose(self.rotation @ child.rotation, translation)

    def inverse(self) -> Pose:
        """The parent in the child."""
        return Pose(self.rotation.T, -(self.translation @ self.rotation))

    def apply(self, points: np.ndarray) -> np.ndarray:
        """Points of the child (... x 3), in the parent."""
        return points @ self.rotation.T + self.translation

    def interpolate(self, other: Pose, share: float) -> Pose:
        """This pose at a `share` of 0 and `other` at 1, by the shortest turn at an even rate."""
        return Pose.from_quaternion(
            slerp(self.quaternion, other.quaternion, share)[0],
            self.translation + share * (other.translation - self.translation),
        )

    @property
    def quaternion(self) -> tuple[float, float, float, float]:
        """x, y, z, w, with w not negative."""
        (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = self.rotation.tolist()
        # Each row is a multiple of the quaternion. The largest multiple is the most exact.
        rows = [
            (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
            (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
            (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
            (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
        ]
        x, y, z, w = rows[max(range(4), key=lambda index: rows[index][index])]
        length = math.copysign(math.hypot(x, y, z, w), w)
        return x / length, y / length, z / length, w / length

    @property
    def rotation_vector(self) -> np.ndarray:
        """The axis of the rotation, times its angle in radians."""
        *axis, w = self.quaternion
        sine = math.hypot(*axis)
        return np.array(axis) * (2 * math.atan2(sine, w) / sine if sine else 0.0)

    @property
    def angle(self) -> float:
        """Of the rotation, in radians."""
        *axis, w = self.quaternion
        return 2 * math.atan2(math.hypot(*axis), w)

    @property
    def matrix(self) -> np.ndarray:
        """4 x 4."""
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = self.rotation, self.translation
        return matrix


def slerp(start: Sequence[float], end: Sequence[float], share: float) -> tuple[list[float], float]:
    """The quaternion a `share` of the way between two, and the whole turn in radians."""
    start_length, end_length = math.hypot(*start), math.hypot(*end)
    cosine = sum(a * b for a, b in zip(start, end, strict=True)) / (start_length * end_length)
    half = math.acos(min(abs(cosine), 1))
    first, second = 1 - share, share
    if half > 1e-6:
        first, second = math.sin(first * half), math.sin(second * half)
    first, second = first / start_length, second / math.copysign(end_length, cosine)
    return [first * a + second * b for a, b in zip(start, end, strict=True)], 2 * half


def _vector(values: Iterable[float]) -> np.ndarray:
    return np.array(tuple(values), np.float64)


IDENTITY = Pose(np.eye(3), np.zeros(3))
# A camera's optical frame (right, down, forward) in its link frame (forward, left, up).
OPTICAL = Pose(np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]]), np.zeros(3))

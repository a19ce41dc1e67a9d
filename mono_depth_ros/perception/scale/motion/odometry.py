"""How far odometry is trusted, and what replaces a step of it that the image contradicts."""

import dataclasses
import math
from typing import TypeVar

import numpy as np

from mono_depth_ros.perception.geometry.pose import Pose

_Number = TypeVar("_Number", float, np.ndarray)

# Standard deviations of a step, along or about each axis.
_JITTER = 0.003  # Metres, however short the step.
_STEP_ERROR = 0.08  # Of its length.
_LEVER = 0.03  # Metres for each radian turned: the camera is never quite where it is said to be.
_ATTITUDE_JITTER = math.radians(0.5)
_TURN_ERROR = 0.02  # Of the angle turned.
BIAS = 0.04  # Of the scale, however far the vehicle goes: a wheel's radius, the speed of sound.
# A turn warps the image in ways that pass for parallax: by a rolling shutter, and a lens's error.
_READOUT = 0.01  # Seconds.
_LENS_ERROR = 0.005  # Of the angle turned.
_CONTRADICTION = 4.0  # Standard deviations.
_MAX_STRETCH = 1.4  # A step may be this many times longer or shorter than the image shows.


def translation_sigma(length: _Number, angle: _Number) -> _Number:
    return (_JITTER**2 + (_STEP_ERROR * length) ** 2 + (_LEVER * angle) ** 2) ** 0.5


def rotation_sigma(angle: _Number) -> _Number:
    return (_ATTITUDE_JITTER**2 + (_TURN_ERROR * angle) ** 2) ** 0.5


@dataclasses.dataclass(frozen=True)
class CheckedStep:
    """A step of the odometry, with each part that the image contradicts taken from the image."""

    pose: Pose
    wrong_length: str = ""  # What is wrong with the length, for people.
    askew: float = 0.0  # The angle between the two directions, if the step is long enough to tell.
    turn_misfit: float = 0.0  # The squared error of its turn, in variances.


def check_step(reported: Pose, seen: Pose, length_known: bool) -> CheckedStep:
    """Compare the odometry's step with the image's, whose length needs points of known depth."""
    misfit = ((seen.inverse() @ reported).angle / rotation_sigma(seen.angle)) ** 2
    rotation = seen.rotation if misfit > _CONTRADICTION**2 else reported.rotation
    length, seen_length = math.hypot(*reported.translation), math.hypot(*seen.translation)
    slack = _CONTRADICTION * translation_sigma(0.0, seen.angle)
    longer, shorter = max(length, seen_length), min(length, seen_length)
    if length_known and longer > _MAX_STRETCH * shorter + slack:
        problem = f"odometry moved {length:.2f} m where the image shows {seen_length:.2f} m"
        return CheckedStep(Pose(rotation, seen.translation), problem, 0.0, misfit)

    translation, angle = reported.translation, 0.0
    rescaled = seen.translation * (length / max(seen_length, 1e-9))
    miss = math.dist(rescaled, translation)
    if shorter > slack:
        angle = 2 * math.asin(min(miss / (2 * length), 1))
        if miss > _CONTRADICTION * translation_sigma(length, seen.angle):
            translation = rescaled
    return CheckedStep(Pose(rotation, translation), "", angle, misfit)


def follows_on(step: Pose, before: Pose) -> bool:
    """Whether a step is no sudden jump, after one that took at least as long."""
    length = _MAX_STRETCH * math.hypot(*before.translation) + _CONTRADICTION * _JITTER
    angle = _MAX_STRETCH * before.angle + _CONTRADICTION * _ATTITUDE_JITTER
    return math.hypot(*step.translation) <= length and step.angle <= angle


def scale_variance(
    views: list[Pose], odometry: list[Pose], inverse_depth: np.ndarray, turn_rate: float
) -> float:
    """Of the log scale that the odometry gives to these adjusted views, apart from its bias."""
    origin = np.zeros((1, 3))
    seen = np.diff([view.translation for view in views], axis=0, prepend=origin)
    reported = np.diff([pose.translation for pose in odometry], axis=0, prepend=origin)
    angles = np.diff([view.angle for view in views], prepend=0)
    lengths = np.linalg.norm(reported, axis=1)
    variance = translation_sigma(lengths, angles) ** 2
    # Odometry that fits the image worse than expected is trusted that much less.
    misfit = (((seen - reported) ** 2).sum(axis=1) / variance).mean() / 2
    information = (np.minimum(lengths**2, (seen**2).sum(axis=1)) / variance).sum()
    baseline = max(math.hypot(*view.translation) for view in views)
    parallax = max(baseline * float(inverse_depth.mean()), 1e-9)
    warp = _READOUT * turn_rate + _LENS_ERROR * max(view.angle for view in views)
    return float(max(misfit, 1) / (information + 1e-9) + (warp / parallax) ** 2)

"""Depth at every textured pixel, by trying depths around the expected one against a keyframe."""

import dataclasses
import math
from collections.abc import Sequence

import cv2
import numpy as np

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.scale.motion.features import Texture
from mono_depth_ros.perception.scale.motion.projection import Projection
from mono_depth_ros.perception.scale.motion.window import Keyframe

# The depths tried, in steps of inverse depth from the expected one. Most are nearer, to find what
# the network missed.
_STEPS = np.arange(-4, 8, dtype=np.float32)
_STEP_PIXELS = 1.0  # How far a step moves a pixel of the half-size image.
_MAX_STEP = 0.35  # Of the expected inverse depth, where there is little parallax.
_MIN_PARALLAX = math.radians(0.4)
_FORWARD = 0.4  # The parallax of a step forward, against one sideways, for a typical pixel.
_PATCH = 5
_MAX_DIFFERENCE = 63  # Between two pixels, so that an occluded one does not decide its patch.
_FRACTIONS = 4  # Costs are mean differences, kept in bytes as this many parts of a grey level.
_COST_FLOOR, _SHARPNESS = 3.0, 10.0  # A depth's likelihood is (cost + floor) ** -sharpness.
_POOR_COST = 16.0  # A best match this costly counts half.
_CLEAR = 0.2  # Noise alone puts the best cost this share below the mean. Twice that counts in full.
_PRIOR_WIDTH = 2.0  # Steps. A depth beyond must match clearly better, as patterns repeat.
_MATCH_NOISE = 0.25  # Steps.
_VAGUE = 1.1  # Steps. A pixel whose depth is spread wider than this has measured nothing.
_MIN_RATIO = 0.5  # Of inverse depths. What seems further yet is taken to move with the vehicle.


@dataclasses.dataclass(frozen=True)
class Swept:
    """float32 maps of one size."""

    log_depth: np.ndarray
    weight: np.ndarray  # One over the variance; 0 where nothing was measured.
    moving: np.ndarray  # Up to 1 where no depth explains the pixel as a thing that stands still.

    def resized(self, camera: Camera) -> "Swept":
        maps = cv2.merge([self.log_depth * self.weight, self.weight, self.moving])
        total, weight, moving = cv2.split(cv2.resize(maps, camera.size))
        return Swept(total / (weight + 1e-9), weight, moving)


def choose_keyframe(
    keyframes: Sequence[Keyframe], inverse_depth: float, wanted: float
) -> Keyframe | None:
    """The one whose parallax, at this inverse depth, is nearest to the angle `wanted`."""
    misses = {}
    for index, keyframe in enumerate(keyframes):
        x, y, z = keyframe.view.translation
        if (parallax := inverse_depth * math.hypot(x, y, _FORWARD * z)) > _MIN_PARALLAX:
            misses[index] = abs(math.log(parallax / wanted))
    return keyframes[min(misses, key=misses.__getitem__)] if misses else None


def sweep(texture: Texture, keyframe: Keyframe, grid: Camera, log_depth: np.ndarray) -> Swept:
    """Measure each pixel of `grid`, whose expected `log_depth` is given."""
    inverse_depth = np.exp(-log_depth)
    half = texture.camera.resized(texture.half.shape[::-1])
    there = Projection(grid, inverse_depth, half, keyframe.view)
    du, dv = there.slopes()
    step = _STEP_PIXELS / np.maximum(
        cv2.magnitude(du, dv), _STEP_PIXELS / _MAX_STEP / inverse_depth
    )

    # The depths are stacked as one tall image, so that each operation is one call.
    columns, rows = _along(there.u, du * step), _along(there.v, dv * step)
    warped = cv2.remap(
        keyframe.texture.half, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    image = np.tile(cv2.resize(texture.half, grid.size), (len(_STEPS), 1))
    _, difference = cv2.threshold(cv2.absdiff(warped, image), _MAX_DIFFERENCE, 0, cv2.THRESH_TRUNC)
    cost = cv2.blur(difference * np.uint8(_FRACTIONS), (_PATCH, _PATCH)).reshape(len(_STEPS), -1)

    levels = np.arange(256, dtype=np.float32) / _FRACTIONS
    likelihood = cv2.LUT(cost, ((levels + _COST_FLOOR) / _POOR_COST) ** -_SHARPNESS)
    prior = 1 / (1 + (_STEPS / _PRIOR_WIDTH) ** 4)
    moments = np.stack([prior, prior * _STEPS, prior * _STEPS**2]) @ likelihood
    mean, square = (moments[1:] / moments[0]).reshape(2, *step.shape)
    best = cost.min(axis=0).reshape(step.shape)
    usual = cv2.reduce(cost, 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F).reshape(step.shape)
    clarity = np.clip((usual - best) / (usual + _COST_FLOOR) / _CLEAR - 1, 0, 1)
    fit = cv2.LUT(best, 1 / (1 + (levels / _POOR_COST) ** 4))

    relative_step = step / inverse_depth
    ratio = 1 + mean * relative_step
    fit *= ratio > _MIN_RATIO
    seen = cv2.erode(
        there.in_view().view(np.uint8), np.ones((_PATCH, _PATCH), np.uint8), borderValue=(0,)
    )
    weight = np.maximum(1 / (np.abs(square - mean**2) + _MATCH_NOISE**2) - _VAGUE**-2, 0)
    weight *= fit * clarity * seen * (ratio / relative_step) ** 2
    return Swept(log_depth - np.log(np.maximum(ratio, _MIN_RATIO)), weight, (1 - fit) * seen)


def _along(start: np.ndarray, step: np.ndarray) -> np.ndarray:
    """`start` plus each multiple of `step`, one above the other."""
    factors = np.column_stack([np.ones_like(_STEPS), _STEPS])
    return (factors @ np.stack([start.ravel(), step.ravel()])).reshape(-1, start.shape[1])

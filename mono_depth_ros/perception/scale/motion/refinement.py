"""The dense half of motion: steadies a depth map with the last one, and sharpens it by parallax."""

import dataclasses
import itertools
import math
from collections.abc import Sequence

import cv2
import numpy as np

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.scale.correction import median
from mono_depth_ros.perception.scale.motion import memory
from mono_depth_ros.perception.scale.motion.features import Texture
from mono_depth_ros.perception.scale.motion.memory import DepthMap
from mono_depth_ros.perception.scale.motion.spreading import spread
from mono_depth_ros.perception.scale.motion.sweep import choose_keyframe, sweep
from mono_depth_ros.perception.scale.motion.window import Keyframe

_MAX_PIXELS = 128 * 96
_SWEEP_PIXELS = 104 * 78
# Frames take turns at a long baseline, which is exact, and a short one, which is seldom fooled.
_PARALLAXES = (math.radians(2.5), math.radians(1.3))
_INERTIA = 2.0  # The weight of the past against an equally sure present.
_MAX_RESCALE = 0.15  # When the whole map moves by more, the scale was corrected: follow at once.
_MIN_TRUST = 0.5
_MAX_FURTHER = math.log(1.4)  # Or a thing that moves could be pushed away, sweep after sweep.
# The error of a refined pixel: a floor, a share of the change that refining made, a share of the
# step to its nearest neighbour, and the network's error where nothing nearby was measured.
_FLOOR, _CHANGE_SHARE, _STEP_SHARE, _UNMEASURED = 0.075, 0.9, 0.6, 0.28
_NEARER_SHARE = 0.2  # What moved nearer was mostly found. What moved further may itself be moving.
_NEARBY = 0.2  # Of the map's side.


class Refiner:
    """Works on a grid of at most 128x96 pixels, whatever the size of the map."""

    def __init__(self, camera: Camera) -> None:
        small = camera.width * camera.height <= _MAX_PIXELS
        self.camera = camera if small else _with_pixels(camera, _MAX_PIXELS)
        self._grid = _with_pixels(camera, _SWEEP_PIXELS)
        self._parallaxes = itertools.cycle(_PARALLAXES)
        self._last: DepthMap | None = None
        self._past: tuple[DepthMap, np.ndarray] | None = None
        self._grey = np.empty(0, np.float32)

    def look(self, grey: np.ndarray, step: Pose | None) -> None:
        """Start on an image that is `step` from the last remembered one, if that is known."""
        self._grey = cv2.blur(cv2.resize(grey, self.camera.size), (3, 3)).astype(np.float32)
        self._past = None
        if self._last and step:
            self._past = memory.carry(self._last, self.camera, step, self._grey)

    def forget(self) -> None:
        self._last = self._past = None

    def remembered_scale(self, log_depth: np.ndarray) -> tuple[float, float]:
        """The log scale that takes a map to the past, and the share of the view that shows it."""
        if self._past is None:
            return 0.0, 0.0
        past, trust = self._past
        gaps = (past.log_depth - cv2.resize(log_depth, self.camera.size))[::4, ::4]
        shared = (trust[::4, ::4] > _MIN_TRUST) & np.isfinite(gaps)
        return (median(gaps[shared]), float(shared.mean())) if shared.any() else (0.0, 0.0)

    def steady(self, log_depth: np.ndarray, inertia: float) -> DepthMap:
        """Blend a map of the refiner's size with the past, at `inertia` times its usual weight."""
        if self._past is None:
            return DepthMap(log_depth, np.zeros_like(log_depth), self._grey)
        past, trust = self._past
        gap, _ = self.remembered_scale(log_depth)
        rescale = -gap * min(abs(gap) / _MAX_RESCALE, 1) ** 2
        past = dataclasses.replace(past, log_depth=past.log_depth + np.float32(rescale))
        return DepthMap(*memory.blend(log_depth, past, trust, inertia * _INERTIA), self._grey)

    def sharpen(
        self, now: DepthMap, before: np.ndarray, texture: Texture, keyframes: Sequence[Keyframe]
    ) -> DepthMap:
        """Sweep against a keyframe. `before` is the filter's map, from which `now` came."""
        typical = math.exp(-median(now.log_depth[::4, ::4]))
        keyframe = choose_keyframe(keyframes, typical, next(self._parallaxes))
        if keyframe is None:
            return now
        expected = cv2.resize(now.log_depth, self._grid.size)
        swept = sweep(texture, keyframe, self._grid, expected).resized(self.camera)
        log_depth, gain = spread(now.log_depth, swept)
        log_depth = np.minimum(log_depth, before + _MAX_FURTHER)
        return DepthMap(log_depth, now.support + (1 - now.support) * gain / 2, now.grey)

    def remember(self, now: DepthMap) -> None:
        self._last = now


def shape_variance(before: np.ndarray, now: DepthMap) -> np.ndarray:
    """Of log depth in a map that was refined from `before`, apart from the overall scale's."""
    change = now.log_depth - before
    change = np.maximum(change, -_NEARER_SHARE * change)
    step = now.log_depth - cv2.erode(now.log_depth, np.ones((3, 3), np.uint8))
    side = max(round(_NEARBY * math.sqrt(before.size)), 1)
    unmeasured = (1 - now.support) * (1 - cv2.blur(now.support, (side, side)))
    terms = _CHANGE_SHARE * change, _STEP_SHARE * step, _UNMEASURED * unmeasured
    return sum((term * term for term in terms), np.full_like(before, _FLOOR**2))


def _with_pixels(camera: Camera, count: int) -> Camera:
    """The same view on about `count` square pixels."""
    across, down = camera.width / camera.fx, camera.height / camera.fy
    zoom = math.sqrt(count / (across * down))
    return camera.resized((max(round(across * zoom), 1), max(round(down * zoom), 1)))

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

_SWEEP_PIXELS = _MAX_PIXELS = 128 * 96
# Frames take turns at a long baseline, which is exact, and a short one, which is seldom fooled.
_PARALLAXES = (math.radians(3.5), math.radians(1.8))
_INERTIA = 1.5  # The weight of the past against an equally sure present.
_MAX_RESCALE = 0.15  # When the whole map moves by more, the scale was corrected: follow at once.
_MIN_TRUST = 0.5
_MIN_OVERLAP = 0.1
_SAMPLES = 8  # Across the map, when it stands in for triangulated points.


class Refiner:
    """Works on a grid of at most 128x96 pixels, whatever the size of the map."""

    def __init__(self, camera: Camera) -> None:
        small = camera.width * camera.height <= _MAX_PIXELS
        self.camera = camera if small else _with_pixels(camera, _MAX_PIXELS)
        self._full, self._grid = camera, _with_pixels(camera, _SWEEP_PIXELS)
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

    def remembered_points(self) -> tuple[np.ndarray, float]:
        """N x (u, v, depth, sigma) from the past, and the share of the view that they cover."""
        if self._past is None:
            return np.empty((0, 4)), 0.0
        past, trust = self._past
        stride = max(self.camera.width // _SAMPLES, 1)
        v, u = np.mgrid[stride // 2 : len(trust) : stride, stride // 2 : trust.shape[1] : stride]
        good = trust[v, u] > _MIN_TRUST
        u, v = u[good], v[good]
        pixels = (np.column_stack([u, v]) + 0.5) * np.divide(
            self._full.size, self.camera.size
        ) - 0.5
        depth, sigma = np.exp(past.log_depth[v, u]), np.sqrt(past.variance[v, u])
        return np.column_stack([pixels, depth, sigma]), float(good.mean())

    def steady(self, log_depth: np.ndarray, variance: np.ndarray, inertia: float) -> DepthMap:
        """Blend maps of the refiner's size with the past, at `inertia` times its usual weight."""
        now = DepthMap(log_depth, variance, np.zeros_like(variance), self._grey)
        if self._past is None:
            return now
        past, trust = self._past
        gaps = (log_depth - past.log_depth)[::4, ::4][trust[::4, ::4] > _MIN_TRUST]
        if 16 * len(gaps) < _MIN_OVERLAP * trust.size:
            return now
        gap = median(gaps)
        rescale = gap * min(abs(gap) / _MAX_RESCALE, 1) ** 2
        past = dataclasses.replace(past, log_depth=past.log_depth + np.float32(rescale))
        return memory.blend(now, past, trust * np.float32(inertia * _INERTIA))

    def sharpen(self, now: DepthMap, texture: Texture, keyframes: Sequence[Keyframe]) -> DepthMap:
        typical = math.exp(-median(now.log_depth[::4, ::4]))
        keyframe = choose_keyframe(keyframes, typical, next(self._parallaxes))
        if keyframe is None:
            return now
        expected = cv2.resize(now.log_depth, self._grid.size)
        swept = sweep(texture, keyframe, self._grid, expected).resized(self.camera)
        log_depth, variance, gain = spread(now.log_depth, now.variance, swept)
        return DepthMap(log_depth, variance, now.support + (1 - now.support) * gain / 2, now.grey)

    def remember(self, now: DepthMap) -> None:
        self._last = now


def _with_pixels(camera: Camera, count: int) -> Camera:
    """The same view on about `count` square pixels."""
    across, down = camera.width / camera.fx, camera.height / camera.fy
    zoom = math.sqrt(count / (across * down))
    return camera.resized((max(round(across * zoom), 1), max(round(down * zoom), 1)))

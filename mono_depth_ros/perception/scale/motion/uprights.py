"""Poles, legs and trunks: thin upright things, which a network misses and a patch drowns."""

import collections
import dataclasses

import cv2
import numpy as np

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.scale.motion.bars import MIN_BARS, Bars, in_line
from mono_depth_ros.perception.scale.motion.features import BAND
from mono_depth_ros.perception.scale.motion.rays import to_pixels, to_rays, transfer

_SAME_DEPTH = 0.25  # In log depth, for two bars of one upright.
_IMAGES, _MIN_SIGHTINGS = 5, 2  # An upright counts once two of the last five images show it.
_SIGMA = 0.1  # Of log depth.


@dataclasses.dataclass(frozen=True)
class _Pieces:
    """N pieces of upright that one image showed."""

    rays: np.ndarray  # N x (top, bottom) x (x, y).
    width: np.ndarray  # In the rays' units.
    inverse_depth: np.ndarray

    def moved(self, step: Pose) -> "_Pieces":
        rays, ratio = transfer(self.rays.reshape(-1, 2), np.repeat(self.inverse_depth, 2), step)
        zoom = 1 / ratio[::2]
        return _Pieces(rays.reshape(-1, 2, 2), self.width * zoom, self.inverse_depth * zoom)

    def drawn(self, camera: Camera) -> np.ndarray:
        """A map of inverse depth at every pixel that a piece touches, and 0 elsewhere."""
        image = np.zeros(camera.size[::-1], np.float32)
        top, bottom = self.rays.swapaxes(0, 1)
        half = np.outer(self.width / 2, (1, 0))
        corners = np.stack([top - half, top + half, bottom + half, bottom - half], axis=1)
        pixels = np.rint(to_pixels(camera, corners))
        near_view = np.abs(pixels).max(axis=(1, 2)) < 2 * max(camera.size)
        for index in np.argsort(self.inverse_depth):
            if near_view[index]:
                value = float(self.inverse_depth[index])
                cv2.fillConvexPoly(image, pixels[index].astype(np.int32), (value,))
        return image


class Uprights:
    """What the last few tracked images showed, as the newest of them sees it."""

    def __init__(self) -> None:
        self._seen: collections.deque[_Pieces | None] = collections.deque(maxlen=_IMAGES)

    def add(self, step: Pose | None, camera: Camera, bars: Bars | None) -> None:
        """Take the bars of an image that is `step` from the last, if that is known."""
        moved = [pieces and pieces.moved(step) for pieces in self._seen] if step else []
        self._seen = collections.deque([*moved, _join(camera, bars) if bars else None], _IMAGES)

    def draw(
        self, step: Pose | None, camera: Camera, log_depth: np.ndarray, variance: np.ndarray
    ) -> np.ndarray | bool:
        """Put them in front of what the maps hold, a `step` on, and return where."""
        seen = [pieces for pieces in self._seen if pieces]
        if len(seen) < _MIN_SIGHTINGS:
            return False
        maps = np.stack([(each.moved(step) if step else each).drawn(camera) for each in seen])
        sightings = np.count_nonzero(maps, axis=0)
        touched = sightings >= _MIN_SIGHTINGS
        found = np.log(sightings[touched] / maps[:, touched].sum(axis=0))
        variance[touched] = _SIGMA**2
        log_depth[touched] = np.minimum(log_depth[touched], found)
        return touched


def _join(camera: Camera, bars: Bars) -> _Pieces | None:
    """Join each bar to the next one below it."""
    centres, nearness = bars.centres, bars.nearness
    same = in_line(centres) & (np.abs(nearness - nearness[:, None]) < _SAME_DEPTH)
    below = same & (centres[:, 1] > centres[:, 1:]) & (same.sum(axis=1) >= MIN_BARS)[:, None]
    top = np.flatnonzero(below.any(axis=1))
    if not len(top):
        return None
    bottom = below[top].argmax(axis=1)
    ends = np.stack([centres[top] - (0, BAND / 2), centres[bottom] + (0, BAND / 2)], axis=1)
    width = np.maximum(bars.widths[top], bars.widths[bottom]) / camera.fx
    mean = (same @ nearness / same.sum(axis=1))[top]
    return _Pieces(to_rays(camera, ends), width, np.exp(mean))

"""Underwater colour restoration, estimated on a small copy and applied at any size."""

import dataclasses
import functools
import math

import cv2
import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Size
from mono_depth_ros.perception.imaging import restoration_maps as maps
from mono_depth_ros.perception.imaging.pixels import Picture

WORKING_SIZE = 128
_SETTLE_SECONDS = 1.0
_CUT = 0.07  # A new scene: the mean change, 0 to 1, in any one channel of a 4x3 thumbnail.
_STRIP = 1 << 16  # Values recovered at once, few enough to stay in the cache.


@dataclasses.dataclass(frozen=True)
class Correction:
    """What undoes one frame's water: scene = light + (picture - light) * gain."""

    light: np.ndarray  # The background light, RGB in 0..1.
    gain: np.ndarray  # 1 / transmission, float32 rows x columns x 3, at the working size.

    def apply(self, rgb: np.ndarray) -> np.ndarray:
        """Restore uint8 RGB of any size that shows the same view as the frame estimated from."""
        picture = Picture.from_rgb(rgb)
        rows = picture.rgb().reshape(picture.height, -1)
        # The gain is widened once and heightened strip by strip, so no frame-sized floats exist.
        wide = cv2.resize(self.gain, (picture.width, len(self.gain))).reshape(len(self.gain), -1)
        step = min(max(_STRIP // rows.shape[1], 1), len(rows))
        light = np.tile((255 * self.light).astype(np.float32), (1, picture.width)).repeat(step, 0)
        restored = np.empty(rows.shape, np.uint8)
        for strip, source, weights in _strips(len(wide), len(rows), step):
            scene = rows[strip].astype(np.float32)
            scene -= light[: len(scene)]
            scene *= weights @ wide[source]
            cv2.add(scene, light[: len(scene)], restored[strip], dtype=cv2.CV_8U)
        return restored.reshape(picture.height, picture.width, 3)


@functools.lru_cache(maxsize=4)
def _strips(count: int, height: int, step: int) -> list[tuple[slice, slice, np.ndarray]]:
    """For each strip of `step` rows: the rows of a `count`-row map that it blends, and how."""
    places = ((np.arange(height) + 0.5) * count / height - 0.5).clip(0, count - 1)
    strips = []
    for top in range(0, height, step):
        here = places[top : top + step]
        first, last = int(here[0]), math.ceil(here[-1]) + 1
        weights = np.maximum(1 - np.abs(here[:, None] - np.arange(first, last)), 0)
        strips.append((slice(top, top + step), slice(first, last), weights.astype(np.float32)))
    return strips


@dataclasses.dataclass(frozen=True)
class _Memory:
    stamp: float
    thumbnail: np.ndarray
    light: np.ndarray
    nearest: float


class Restorer:
    """Restores single pictures, or the frames of one video.

    `size` is the longer side of the copy that the water is estimated on; 0 is the full size.
    Frames that come with stamps, in seconds, share a background light until there is a cut.
    """

    def __init__(self, size: int = WORKING_SIZE) -> None:
        if size and size < 32:
            raise InputError(f"the working size is {size}; give 32 or more, or 0 for the full size")
        self.size = size
        self.reset()

    def reset(self) -> None:
        """Forget earlier frames."""
        self._last: _Memory | None = None

    def restore(self, picture: Picture | np.ndarray, stamp: float | None = None) -> np.ndarray:
        """The picture in restored colour: uint8 RGB of the same size."""
        picture = picture if isinstance(picture, Picture) else Picture.from_rgb(picture)
        return self.estimate(picture, stamp).apply(picture.rgb())

    def estimate(self, picture: Picture | np.ndarray, stamp: float | None = None) -> Correction:
        """Look at a frame once; the result restores it at as many sizes as are needed."""
        picture = picture if isinstance(picture, Picture) else Picture.from_rgb(picture)
        small = picture.rgb(self._working_size(picture.size))
        rgb = small.astype(np.float32) * (1 / 255)
        image, grey = np.array(cv2.split(rgb)), cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        refine, sharp = maps.refiner(grey), maps.sharpness(grey)
        light = maps.background_light(image, grey, refine(sharp))
        thumbnail = cv2.resize(rgb, (4, 3), interpolation=cv2.INTER_AREA)
        last, kept = self._last, self._share_kept(thumbnail, stamp)
        if last:
            light += kept * (last.light - light)
        # One bright speck moves the nearest distance, and with it the whole picture's contrast.
        nearest = maps.nearest_distance(image, light)
        if last:
            nearest += kept * (last.nearest - nearest)
        self._last = None if stamp is None else _Memory(stamp, thumbnail, light, nearest)
        distance = 1 + nearest - refine(maps.nearness(image, sharp, light))
        gain = maps.gain(distance, light)
        if (image == image[0]).all():  # A grey camera has one wavelength, and must not be tinted.
            gain[:] = gain[..., 1:2]
        return Correction(light, maps.restrained(gain, image, light))

    def _working_size(self, size: Size) -> Size:
        scale = min(self.size / max(size), 1) or 1
        return max(round(size[0] * scale), 8), max(round(size[1] * scale), 8)

    def _share_kept(self, thumbnail: np.ndarray, stamp: float | None) -> float:
        """How much of the last estimate stands: none after a cut, a long gap or a jump back."""
        last = self._last
        if last is None or stamp is None or not stamp >= last.stamp:
            return 0.0
        if np.abs(thumbnail - last.thumbnail).mean((0, 1)).max() > _CUT:
            return 0.0
        # A camera that repeats one stamp must not freeze the estimate.
        return math.exp(-(stamp - last.stamp or 1 / 30) / _SETTLE_SECONDS)

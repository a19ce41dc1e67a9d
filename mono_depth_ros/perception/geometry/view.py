"""One camera's geometry, worked out once: rectification, output size and the mask."""

import dataclasses
from pathlib import Path

import cv2
import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera, Size
from mono_depth_ros.perception.geometry.settings import ViewSettings
from mono_depth_ros.perception.imaging.pixels import Picture, decode_image


class RectifiedView:
    """`work` is the pinhole camera that depth is worked out in, and `output` the published one."""

    def __init__(
        self, camera: Camera, settings: ViewSettings, model_size: Size, mask: np.ndarray | None
    ) -> None:
        self.lens = dataclasses.replace(camera, flat_port=True) if settings.flat_port else camera
        self.output = self.lens.pinhole.resized(settings.size_for(model_size, camera.size))
        resized = settings.output_size != "model"
        self.work = self.lens.pinhole.resized(model_size) if resized else self.output
        self._mask = mask
        self._blocked: dict[Size, np.ndarray | None] = {}

    def rgb(self, image: Picture, size: Size) -> np.ndarray:
        """The rectified image at `size`."""
        if self.lens.is_pinhole:
            return image.rgb(size)
        source = min(2 * size[0], image.width), min(2 * size[1], image.height)
        return self.lens.rectify(image.rgb(source), size)

    def to_work(self, anchors: np.ndarray) -> np.ndarray:
        """N x (u, v, depth), moved from the image's pixels to those of `work`."""
        points = np.array(anchors, np.float64).reshape(-1, 3)
        stretch = np.divide(self.work.size, self.lens.size)
        points[:, :2] = (points[:, :2] + 0.5) * stretch - 0.5
        if not self.lens.is_pinhole:  # Find the rectified pixel that shows each one.
            rays = self.work.rays.reshape(-1, 3)
            u, v = self.lens.resized(self.work.size).project(rays[:, 0], rays[:, 1])
            for point in points:
                gaps = np.hypot(u - point[0], v - point[1])
                row, column = divmod(int(gaps.argmin()), self.work.width)
                point[:2] = (column, row) if gaps.min() < 1.5 else np.nan
        return points

    def blocked(self, size: Size) -> np.ndarray | None:
        """The pixels that touch the mask or that the lens did not see; None if there are none."""
        if size not in self._blocked:
            share = np.zeros(size[::-1], np.float32)
            if self._mask is not None:
                share = cv2.resize(self._mask, size, interpolation=cv2.INTER_AREA)
            if not self.lens.is_pinhole:
                share = self.lens.rectify(share, size, outside=1)
            self._blocked[size] = share > 1e-3 if share.max() > 1e-3 else None
        return self._blocked[size]


def read_mask(path: str) -> np.ndarray | None:
    """1.0 where the mask image is black, else 0.0. Transparent pixels count as white."""
    if not path:
        return None
    try:
        image = decode_image(Path(path).expanduser().read_bytes())
    except (OSError, InputError) as error:
        raise InputError(f"mask {path}: {error}. Give the path of a PNG") from None
    image = np.atleast_3d(image)
    brightness = image[..., :3].max(axis=2)
    black = brightness <= brightness.max() // 2
    if image.shape[2] == 4:
        black &= image[..., 3] > np.iinfo(image.dtype).max // 2
    if black.all():
        raise InputError(f"mask {path} is all black, hiding everything; paint the free view white")
    return black.astype(np.float32)

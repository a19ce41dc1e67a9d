"""The settings of the rectified view."""

import dataclasses
import re

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Size
from mono_depth_ros.perception.declared import Declared, setting

MAX_SIDE = 8192


@dataclasses.dataclass(frozen=True)
class ViewSettings(Declared):
    horizontal_fov_deg: float = setting(
        70.0, "Horizontal field of view, used while there is no valid CameraInfo", limits=(5, 170)
    )
    rectified: bool = setting(False, "The images are already rectified: use P, and ignore K and D")
    flat_port: bool = setting(
        False, "The calibration or field of view is for air, and the camera is under a flat port"
    )
    mask: str = setting("", "An image that is black where the view is blocked; depth is NaN there")
    output_size: str = setting(
        "model", "model (its width, at the camera's aspect ratio), camera, or WIDTHxHEIGHT"
    )

    def __post_init__(self) -> None:
        if isinstance(self.output_size, list | tuple):
            object.__setattr__(self, "output_size", "x".join(map(str, self.output_size)))
        super().__post_init__()
        self.size_for((1, 1), (1, 1))

    def size_for(self, model: Size, camera: Size) -> Size:
        """The outputs' width and height, given those of the model's output and of the camera."""
        if self.output_size == "model":
            height = round(model[0] * camera[1] / camera[0])
            return model[0], min(max(height, 1), 4 * model[0])
        if self.output_size == "camera":
            return camera
        match = re.fullmatch(r"([1-9]\d{0,3}) *[xX] *([1-9]\d{0,3})", self.output_size)
        if not match or max(int(match[1]), int(match[2])) > MAX_SIDE:
            raise InputError(
                f"output_size is {self.output_size!r}; set it to model, camera, or a size such as "
                f"320x240, up to {MAX_SIDE} a side"
            )
        return int(match[1]), int(match[2])

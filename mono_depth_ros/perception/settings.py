"""The pipeline's settings: each stage's group, joined into one flat list of names."""

import dataclasses

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.declared import Declared, setting
from mono_depth_ros.perception.geometry.settings import ViewSettings
from mono_depth_ros.perception.imaging.settings import HealthSettings
from mono_depth_ros.perception.products.settings import ObstacleSettings
from mono_depth_ros.perception.scale.settings import PlacementSettings, ScaleSettings


@dataclasses.dataclass(frozen=True)
class ModelSettings(Declared):
    """Which network runs, and where. A pipeline keeps these for life."""

    model: str = setting(
        "terrestrial", "A shipped model's name, or a .tflite or .onnx path", live=False
    )
    device: str = setting(
        "auto",
        "Where the model runs; auto takes an Edge TPU, or a GPU for .onnx, if one works",
        choices=("auto", "cpu", "edgetpu"),
        live=False,
    )
    threads: int = setting(1, "CPU threads for the model and OpenCV", limits=(1, 64), live=False)


@dataclasses.dataclass(frozen=True)
class DepthSettings(Declared):
    """What happens to an image before the network, and to its depth after the scale filter."""

    underwater: str = setting(
        "auto",
        "The camera is under water; auto follows the model, restoration and flat_port",
        choices=("auto", "true", "false"),
    )
    restoration: bool = setting(False, "Restore underwater colour before the network sees it")
    min_depth: float = setting(
        0.0, "Nearer than this reads -Inf, in metres; 0 takes the model's limit", limits=(0, 1000)
    )
    max_depth: float = setting(
        0.0, "Further than this reads +Inf, in metres; 0 takes the model's limit", limits=(0, 1000)
    )
    smoothing: float = setting(
        0.0, "Weight of the previous frame; a nearer reading is never delayed", limits=(0, 0.95)
    )
    motion: bool = setting(True, "Triangulate metres from the camera's motion, given odometry")

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.max_depth <= self.min_depth:
            raise InputError(
                f"max_depth {self.max_depth:g} is not above min_depth {self.min_depth:g}; raise it"
            )


@dataclasses.dataclass(frozen=True)
class Settings(
    ObstacleSettings,
    ScaleSettings,
    PlacementSettings,
    HealthSettings,
    DepthSettings,
    ViewSettings,
    ModelSettings,
):
    """Every group. The last base's fields come first, so `model` is the first argument."""

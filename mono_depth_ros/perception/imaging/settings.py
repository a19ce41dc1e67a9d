"""The settings of camera health."""

import dataclasses

from mono_depth_ros.perception.declared import Declared, setting


@dataclasses.dataclass(frozen=True)
class HealthSettings(Declared):
    """When the camera is taken to have failed."""

    reject_blank: bool = setting(True, "Frames that show no scene give NaN")
    camera_timeout: float = setting(
        2.0,
        "Seconds without a new image after which the camera is silent or frozen",
        limits=(0.1, 3600),
    )

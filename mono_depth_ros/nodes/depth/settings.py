"""The parameters of depth_node: the pipeline's settings, and those that concern ROS."""

import dataclasses

from mono_depth_ros.perception.declared import Declared, setting
from mono_depth_ros.perception.settings import Settings


@dataclasses.dataclass(frozen=True)
class RosSettings(Declared):
    autostart: bool = setting(True, "Configure and activate at start-up", live=False)
    transport: str = setting(
        "raw", "Read image, or image/compressed", choices=("raw", "compressed")
    )
    max_rate: float = setting(
        0.0, "Frames a second to process at most; 0 is every frame", limits=(0, 1000)
    )
    frame_id: str = setting("", "The outputs' optical frame; empty takes the image's")
    scan_frame: str = setting(
        "", "The frame of `scan` and `nearest`, with the vehicle's axes; empty is base_frame"
    )
    parent_frame: str = setting(
        "", "Publish the camera's pose parameters as TF under this frame, the vehicle's own"
    )
    prefer_tf: bool = setting(
        False, "Publish that only if TF does not already link the image's frame to parent_frame"
    )


@dataclasses.dataclass(frozen=True)
class NodeSettings(RosSettings, Settings):
    """Every parameter of depth_node."""

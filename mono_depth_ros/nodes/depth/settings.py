"""The parameters of depth_node: the pipeline's settings, and those that concern ROS."""

import dataclasses

from mono_depth_ros.perception.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class NodeSettings(Settings):
    autostart: bool = setting(True, "Configure and activate at start-up", live=False)
    transport: str = setting(
        "raw", "Read image, or image/compressed", choices=("raw", "compressed")
    )
    max_rate: float = setting(
        0.0, "Frames a second to process at most; 0 is every frame", limits=(0, 1000)
    )
    frame_id: str = setting("", "The outputs' optical frame; empty takes the image's")
    scan_frame: str = setting(
        "base_link", "The frame of `scan` and `nearest`: the vehicle's axes, at or near the camera"
    )
    camera_timeout: float = setting(
        2.0, "Seconds without a frame after which the camera is silent", limits=(0.1, 3600)
    )

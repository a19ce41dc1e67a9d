"""The settings that place the vehicle's sensors, and those of the scale filter."""

import dataclasses

from mono_depth_ros.perception.declared import Declared, setting
from mono_depth_ros.perception.geometry.pose import OPTICAL, Pose


@dataclasses.dataclass(frozen=True)
class PlacementSettings(Declared):
    """TF places each sensor whose frame it knows. These place the others."""

    base_frame: str = setting("base_link", "The vehicle's frame in TF: forward, left, up")
    odom_frame: str = setting("odom", "TF's fixed frame, used while nothing comes on `odom`")
    camera_position: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0),
        "The camera's place in base_frame: metres forward, left, up; all 0 takes it from TF",
        limits=(-100, 100),
    )
    camera_pitch_deg: float = setting(
        0.0, "How far the camera looks down from the vehicle's forward axis", limits=(-90, 90)
    )
    camera_yaw_deg: float = setting(0.0, "How far the camera looks to the left", limits=(-180, 180))
    camera_roll_deg: float = setting(
        0.0, "How far the camera's right side is rolled down", limits=(-180, 180)
    )
    range_position: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0),
        "The range sensor's place from the camera: metres forward, left, up on the vehicle",
        limits=(-10, 10),
    )
    range_pitch_deg: float = setting(
        90.0, "How far the range sensor looks down: 0 is forward, 90 is down", limits=(-90, 90)
    )
    range_yaw_deg: float = setting(
        0.0, "How far the range sensor looks to the left", limits=(-180, 180)
    )
    range_beam_deg: float = setting(
        0.0, "Full width of the range sensor's beam; 0 takes it from the message", limits=(0, 90)
    )
    anchor_frame: str = setting(
        "", "frame_id of anchor points that are not in the camera's optical frame, such as a DVL's"
    )
    anchor_position: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0),
        "Origin of anchor_frame from the camera: metres forward, left, up on the vehicle",
        limits=(-10, 10),
    )
    anchor_rpy_deg: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0), "Roll, pitch and yaw of anchor_frame on the vehicle", limits=(-360, 360)
    )
    anchor_tolerance: float = setting(
        0.3, "A reading counts for frames stamped within this many seconds", limits=(0, 10)
    )

    @property
    def mount(self) -> Pose:
        """The camera's optical frame in `base_frame`, by these settings alone."""
        angles = self.camera_roll_deg, self.camera_pitch_deg, self.camera_yaw_deg
        return Pose.from_degrees(*angles, self.camera_position) @ OPTICAL


@dataclasses.dataclass(frozen=True)
class ScaleSettings(Declared):
    anchor_timeout: float = setting(
        3.0, "Seconds for which the last scale is held when readings stop", limits=(0, 600)
    )
    camera_height: float = setting(
        0.0, "Metres from a ground robot's camera down to the floor; 0 is unknown", limits=(0, 100)
    )

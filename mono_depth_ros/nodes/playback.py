"""A stored frame as the messages that a camera and the vehicle's sensors would send."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Quaternion, Vector3
from sensor_msgs.msg import CameraInfo, Image, Imu, PointCloud2, Range
from std_msgs.msg import Header

from mono_depth_ros.nodes.support import messages
from mono_depth_ros.perception.scale.readings import Sensors
from mono_depth_ros.sources.source import Frame

TOPICS = {
    "range": Range,
    "imu": Imu,
    "anchor_points": PointCloud2,
    "truth/camera_info": CameraInfo,
    "truth/image": Image,
    "camera_info": CameraInfo,
    "image": Image,
}


def frame_messages(
    frame: Frame, stamp: float, frame_id: str, anchor_frame: str = ""
) -> list[tuple[str, Any]]:
    """Topics and messages, moved in time to `stamp`. The image is last: it sets work going."""
    readings = _Readings(stamp - (frame.stamp or 0.0), frame_id, anchor_frame)
    for reading in frame.readings:
        reading.add_to(readings)
    made, header = readings.made, Header(stamp=messages.to_stamp(stamp), frame_id=frame_id)
    if frame.truth is not None:
        camera = frame.camera.pinhole.resized((frame.truth.shape[1], frame.truth.shape[0]))
        truth = np.where(frame.truth == 0, np.nan, frame.truth).astype(np.float32)
        made.append(("truth/camera_info", messages.camera_info(header, camera)))
        made.append(("truth/image", messages.image(header, truth)))
    made.append(("camera_info", messages.camera_info(header, frame.camera)))
    made.append(("image", messages.image(header, frame.picture.rgb())))
    return made


class _Readings(Sensors):
    """Takes readings as the pipeline would, and turns them back into messages."""

    def __init__(self, shift: float, optical_frame: str, anchor_frame: str):
        super().__init__()
        self.made: list[tuple[str, Any]] = []
        self._shift, self._optical_frame, self._anchor_frame = shift, optical_frame, anchor_frame

    def add_range(
        self,
        stamp: float,
        metres: float,
        field_of_view: float = 0.0,
        min_range: float = 0.0,
        max_range: float = 0.0,
    ) -> bool:
        message = Range(range=float(metres), field_of_view=float(field_of_view))
        message.min_range, message.max_range = float(min_range), float(max_range)
        return self._add("range", message, stamp, "range")

    def add_imu(
        self, stamp: float, orientation: Sequence[float], acceleration: Sequence[float] = (0, 0, 0)
    ) -> bool:
        message = Imu(
            orientation=Quaternion(**dict(zip("xyzw", map(float, orientation), strict=True))),
            linear_acceleration=Vector3(**dict(zip("xyz", map(float, acceleration), strict=True))),
        )
        message.orientation_covariance[0] = 0 if any(orientation) else -1
        return self._add("imu", message, stamp, "imu")

    def add_points(self, stamp: float, xyz: np.ndarray, optical: bool = True) -> bool:
        if not len(xyz):
            return False
        cloud = messages.cloud(Header(), np.pad(xyz, ((0, 0), (0, 1))).astype(np.float32)[None])
        frame_id = self._optical_frame if optical else self._anchor_frame
        return self._add("anchor_points", cloud, stamp, frame_id)

    def _add(self, topic: str, message: Any, stamp: float, frame_id: str) -> bool:
        message.header = Header(stamp=messages.to_stamp(stamp + self._shift), frame_id=frame_id)
        self.made.append((topic, message))
        return True

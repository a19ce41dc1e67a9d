"""A stored frame as the messages that a camera and the vehicle's sensors would send."""

from array import array
from collections.abc import Callable
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, Image, PointField
from std_msgs.msg import Header

from mono_depth_ros.nodes.depth import sensor_input
from mono_depth_ros.nodes.support import messages, tf
from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.sources.readings import Reading
from mono_depth_ros.sources.source import Frame

TOPICS = {topic: message_type for message_type, topic in sensor_input.TOPICS.values()} | {
    "truth/camera_info": CameraInfo,
    "truth/image": Image,
    "camera_info": CameraInfo,
    "image": Image,
}
_LIST_ITEMS = {"fields": PointField, "transforms": TransformStamped}


def frame_messages(
    frame: Frame,
    retime: Callable[[float], float] = lambda stamp: stamp,
    frame_id: str = "",
    calibrated: bool = True,
) -> list[tuple[str, Any]]:
    """Topics and messages. The image is last, because it sets work going.

    `retime` turns a stamp of the source into that of a message. `frame_id` renames the image's
    frame. Unless `calibrated`, the CameraInfo holds only the image's size.
    """
    own_names = [name for name in frame.frame_names or [frame.frame_id] if name]
    names = [frame_id] if frame_id else own_names or [messages.DEFAULT_FRAME]
    renamed = dict.fromkeys(own_names, frame_id) if frame_id else {}
    made = [
        (sensor_input.TOPICS[reading.kind][1], _reading_message(reading, retime, renamed))
        for reading in frame.readings
        if reading.kind in sensor_input.TOPICS
    ]
    header = Header(stamp=messages.to_stamp(retime(frame.stamp or 0.0)), frame_id=names[0])
    if frame.pose is not None and frame.stamp is not None:
        made.append(("odom", odometry(header.stamp, header.frame_id, frame.pose)))
    if frame.truth is not None:
        camera = frame.camera.pinhole.resized((frame.truth.shape[1], frame.truth.shape[0]))
        truth = np.where(frame.truth == 0, np.nan, frame.truth).astype(np.float32)
        made.append(("truth/camera_info", messages.camera_info(header, camera)))
        made.append(("truth/image", messages.image(header, truth)))
    info_header = Header(stamp=header.stamp, frame_id=names[-1])
    info = messages.camera_info(info_header, frame.camera if calibrated else frame.picture.size)
    return [*made, ("camera_info", info), ("image", messages.image(header, frame.picture.rgb()))]


def odometry(stamp: Time, frame_id: str, pose: Pose) -> Odometry:
    """The pose of the image's own frame, which needs no TF."""
    placed = tf.transform(Settings.odom_frame, frame_id, pose)
    message = Odometry(header=placed.header, child_frame_id=frame_id)
    message.header.stamp = stamp
    _copy(placed.transform.translation, message.pose.pose.position)
    message.pose.pose.orientation = placed.transform.rotation
    return message


def _reading_message(
    reading: Reading, retime: Callable[[float], float], renamed: dict[str, str]
) -> Any:
    message = _copy(reading.message, sensor_input.TOPICS[reading.kind][0]())
    for stamped in getattr(message, "transforms", [message]):
        stamp = messages.seconds(stamped.header.stamp) or reading.stamp
        if reading.kind != "tf_static":
            stamped.header.stamp = messages.to_stamp(retime(stamp))
    if reading.kind == "points":
        message.header.frame_id = renamed.get(message.header.frame_id, message.header.frame_id)
    if reading.kind == "odom":
        message.child_frame_id = renamed.get(message.child_frame_id, message.child_frame_id)
    return message


def _copy(source: Any, target: Any) -> Any:
    """Fill an rclpy message from any object with its fields. Other ROS versions lack some."""
    for name in target.get_fields_and_field_types():
        if (value := getattr(source, name, None)) is None:
            continue
        default = getattr(target, name)
        if name in _LIST_ITEMS:
            setattr(target, name, [_copy(item, _LIST_ITEMS[name]()) for item in value])
        elif hasattr(default, "get_fields_and_field_types"):
            _copy(value, default)
        elif isinstance(default, array):
            setattr(target, name, array(default.typecode, bytes(value)))
        elif isinstance(default, np.ndarray):
            default[:] = value
        else:
            setattr(target, name, type(default)(value))
    return target

"""What the pipeline takes from ROS messages, whether they came from rclpy or out of a bag."""

from typing import Any

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.scale.readings import Sensors

KINDS = "range", "imu", "points", "odom", "tf", "tf_static"
_FLOAT_FIELDS = {7: "f4", 8: "f8"}  # PointField.FLOAT32 and FLOAT64.


def is_rectified(image_topic: str) -> bool:
    """Whether a topic is named as image_proc names rectified images."""
    return "rect" in image_topic.removesuffix("/compressed").rpartition("/")[2].split("_")


def camera_from_info(info: Any, rectified: bool) -> Camera:
    """The camera that a CameraInfo describes. Raises InputError if it is uncalibrated."""
    k, d, p = (getattr(info, name if hasattr(info, name) else name.upper()) for name in "kdp")
    roi = info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height
    binning = info.binning_x, info.binning_y
    return Camera.from_info(
        info.width, info.height, k, d, p, info.distortion_model, binning, roi, rectified
    )


def cloud_points(cloud: Any) -> np.ndarray:
    """The N x 3 points of a PointCloud2."""
    order = ">" if cloud.is_bigendian else "<"
    fields = {field.name: field for field in cloud.fields}
    shape = cloud.height, cloud.width
    if 0 in shape:
        return np.empty((0, 3), np.float32)
    if cloud.height * cloud.width * max(cloud.point_step, 12) > len(cloud.data):
        raise InputError(
            f"a cloud of {cloud.width}x{cloud.height} points of {cloud.point_step} bytes came "
            f"with {len(cloud.data)} bytes; check its publisher"
        )
    strides = max(cloud.row_step, cloud.width * cloud.point_step), cloud.point_step
    try:
        columns: list[np.ndarray] = [
            np.ndarray(
                shape, order + _FLOAT_FIELDS[field.datatype], cloud.data, field.offset, strides
            )
            for field in (fields[axis] for axis in "xyz")
        ]
    except (KeyError, TypeError, ValueError):
        raise InputError(
            f"a cloud came with the fields {', '.join(fields)}; expected floating-point x, y and z "
            "that lie within its data. Check its publisher"
        ) from None
    return np.stack(columns, axis=-1).reshape(-1, 3)


def add_message(
    sensors: Sensors, kind: str, message: Any, default_stamp: float = 0.0, shift: float = 0.0
) -> None:
    """Hand over a Range, Imu, PointCloud2, Odometry or TFMessage, as `kind` says.

    `shift` is added to its stamp, and `default_stamp` stands in for a stamp of zero. Raises
    InputError for a malformed cloud.
    """
    if kind in ("tf", "tf_static"):
        for link in message.transforms:
            when = _seconds(link.header, default_stamp, shift) if kind == "tf" else None
            pose = _xyz(link.transform.translation), _xyzw(link.transform.rotation)
            sensors.add_transform(when, link.header.frame_id, link.child_frame_id, *pose)
        return
    stamp, frame = _seconds(message.header, default_stamp, shift), message.header.frame_id
    if kind == "range":
        limits = message.min_range, message.max_range
        sensors.add_range(stamp, message.range, message.field_of_view, *limits, frame)
    elif kind == "imu":
        absent = message.orientation_covariance[0] == -1  # The message's sign for no orientation.
        orientation = (0, 0, 0, 0) if absent else _xyzw(message.orientation)
        sensors.add_imu(stamp, orientation, _xyz(message.linear_acceleration), frame)
    elif kind == "points":
        sensors.add_points(stamp, cloud_points(message), frame_id=frame)
    elif kind == "odom":
        pose = _xyz(message.pose.pose.position), _xyzw(message.pose.pose.orientation)
        sensors.add_odometry(stamp, *pose, frame, message.child_frame_id)
    else:
        raise ValueError(f"kind is {kind!r}; expected one of {', '.join(KINDS)}")


def _seconds(header: Any, default: float, shift: float) -> float:
    stamp = header.stamp.sec + header.stamp.nanosec * 1e-9
    return stamp + shift if stamp else default


def _xyz(vector: Any) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z


def _xyzw(quaternion: Any) -> tuple[float, float, float, float]:
    return quaternion.x, quaternion.y, quaternion.z, quaternion.w

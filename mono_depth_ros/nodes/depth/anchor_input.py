"""The vehicle's range sensor, anchor points and IMU, as the depth node hears them."""

from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import Imu, PointCloud2, Range

from mono_depth_ros import sensor_messages
from mono_depth_ros.errors import InputError
from mono_depth_ros.nodes.support.diagnostics import OK, WARN, Status
from mono_depth_ros.nodes.support.messages import seconds
from mono_depth_ros.nodes.support.subscriptions import MatchedSubscription
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.scale.anchoring import AnchorStatus


class Anchors:
    """Readings queue up in DDS, and go to the pipeline when a frame needs them."""

    def __init__(self, node: Node):
        self._range = MatchedSubscription(node, Range, node.resolve_topic_name("range"), 32)
        self._imu = MatchedSubscription(node, Imu, node.resolve_topic_name("imu"), 128)
        points = node.resolve_topic_name("anchor_points")
        self._points = MatchedSubscription(node, PointCloud2, points, 8)
        self.subscriptions = self._range, self._imu, self._points
        self._problem = ""
        self._refused = 0

    def feed(self, pipeline: Pipeline, frame_stamp: float, camera_frames: set[str]) -> None:
        """Hand over what has come. An unstamped reading counts as made with the frame."""

        def stamp(message: Any) -> float:
            return seconds(message.header.stamp) or frame_stamp

        sensors, mounted = pipeline.sensors, pipeline.settings.anchor_frame
        for message in self._range.take():
            sensor_messages.add_range(sensors, stamp(message), message)
        for message in self._imu.take():
            sensor_messages.add_imu(sensors, stamp(message), message)
        for message in self._points.take():
            try:
                sensor_messages.add_points(sensors, stamp(message), message, camera_frames, mounted)
                self._problem = ""
            except InputError as error:
                self._problem = str(error)
                self._refused += 1

    def status(self, pipeline: Pipeline, anchor: AnchorStatus) -> Status:
        values: dict[str, object] = {
            "anchored": str(anchor.anchored).lower(),
            "source": anchor.source or "none",
            "anchor age (s)": f"{anchor.age:.2f}",
            "scale": f"{anchor.scale:.3f}",
            "readings rejected": pipeline.sensors.rejected + self._refused,
        }
        reason = self._problem or anchor.note
        if anchor.anchored:
            message = f"anchored by {anchor.source}" + (f"; {reason}" if reason else "")
            return Status("scale", WARN if self._problem else OK, message, values)
        if reason or self._range.publishers or self._points.publishers:
            return Status("scale", WARN, f"not anchored: {reason or 'no usable reading'}", values)
        return Status("scale", OK, "not anchored: the metres are the network's own", values)

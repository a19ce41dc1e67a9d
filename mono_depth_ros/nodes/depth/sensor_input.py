"""The vehicle's sensors, odometry and TF, as the depth node hears them."""

import math
import time

from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import Imu, PointCloud2, Range

from mono_depth_ros.errors import InputError
from mono_depth_ros.nodes.support import keys, tf
from mono_depth_ros.nodes.support.diagnostics import OK, WARN, Rate, Status
from mono_depth_ros.nodes.support.subscriptions import MatchedSubscription
from mono_depth_ros.perception.scale.anchoring import AnchorStatus
from mono_depth_ros.perception.scale.placement import Placement
from mono_depth_ros.perception.scale.readings import Sensors
from mono_depth_ros.sensor_messages import add_message

# Messages that DDS stores between two visits of the worker. Fast DDS warns of more than 400.
QUEUE_DEPTH = 400
CLOUD_QUEUE_DEPTH = 8
SENSOR_KINDS = "odom", "imu", "range", "points"
# These may come at 1 kHz, so they are collected between frames too.
POSE_KINDS = "tf_static", "tf", "odom", "imu"
# A publisher of /tf_static that has sent nothing after so many seconds has nothing to send.
STATIC_WAIT = 1.0
TOPICS: dict[str, tuple[type, str]] = {
    "odom": (Odometry, "odom"),
    "imu": (Imu, "imu"),
    "range": (Range, "range"),
    "points": (PointCloud2, "anchor_points"),
}
if tf.AVAILABLE:
    TOPICS = {"tf_static": (tf.TFMessage, "/tf_static"), "tf": (tf.TFMessage, "/tf")} | TOPICS


class SensorInput:
    """Messages queue up in DDS, and go to the pipeline's `sensors` when the worker asks."""

    def __init__(self, node: Node):
        self._subscriptions = {
            kind: MatchedSubscription(
                node,
                message_type,
                node.resolve_topic_name(topic),
                CLOUD_QUEUE_DEPTH if kind == "points" else QUEUE_DEPTH,
                latched=kind == "tf_static",
            )
            for kind, (message_type, topic) in TOPICS.items()
        }
        self._rates = {kind: Rate() for kind in TOPICS}
        self._static_publishers = self._static_heard = 0
        self._static_due = -math.inf
        self._stamp = 0.0  # The last frame's, or 0 before the first.
        self._problem = ""
        self._refused = 0

    def open(self, sensors: Sensors) -> None:
        """Follow the publishers, and collect the fast topics before their queues overflow."""
        for subscription in self._subscriptions.values():
            subscription.open()
        static = self._subscriptions.get("tf_static")
        publishers = static.publishers if static else 0
        if publishers > self._static_publishers:
            self._static_due = time.monotonic() + STATIC_WAIT
        self._static_publishers = publishers
        for kind in POSE_KINDS:
            self._collect(sensors, kind)

    def close(self) -> None:
        for subscription in self._subscriptions.values():
            subscription.close()
        self._static_publishers = self._static_heard = 0
        self._stamp, self._problem = 0.0, ""

    def feed(self, sensors: Sensors, frame_stamp: float) -> None:
        """Hand over all that has come. An unstamped reading counts as made with the frame."""
        first, self._stamp = not self._stamp, frame_stamp
        for kind in self._subscriptions:
            self._collect(sensors, kind)
        # Without the static transforms, the first frame's bearings would be a guess.
        while first and (left := self._static_wait()):
            self._subscriptions["tf_static"].wait(left)
            self._collect(sensors, "tf_static")
        expected = {kind for kind in SENSOR_KINDS if self._subscriptions[kind].publishers}
        sensors.expected = expected | {"tf_static"} if self._static_wait() else expected

    def pose_status(self, placement: Placement | None) -> Status:
        sources = placement.sources if placement else {}
        values: dict[str, object] = {
            key: sources.get(name, "none") for name, key in keys.POSE_SOURCES.items()
        }
        for kind, (_, topic) in TOPICS.items():
            if kind != "tf_static":
                values[f"{topic} rate (Hz)"] = f"{self._rates[kind].read():.1f}"
        if placement is None:
            return Status("pose", OK, "no frame yet", values)
        if placement.problems:
            return Status("pose", WARN, "; ".join(placement.problems), values)
        message = f"camera pose from {sources.get('camera', 'nowhere')}"
        return Status("pose", OK, message if tf.AVAILABLE else f"{message}; {tf.MISSING}", values)

    def scale_status(self, sensors: Sensors, anchor: AnchorStatus, has_frame: bool) -> Status:
        values: dict[str, object] = {
            keys.ANCHORED: str(anchor.anchored).lower(),
            keys.SCALE_MEASURED: str(anchor.measured).lower(),
            keys.SCALE_SOURCE: anchor.source or "none",
            "anchor age (s)": f"{anchor.age:.2f}",
            "scale": f"{anchor.scale:.3f}",
            "sigma of log scale": f"{anchor.sigma:.3f}",
            "readings rejected": sensors.rejected + self._refused,
        }
        problem = self._problem
        reason = problem or anchor.note
        if anchor.anchored:
            message = f"anchored by {anchor.source}" + (f"; {reason}" if reason else "")
            return Status("scale", WARN if problem else OK, message, values)
        if not (has_frame or reason):
            return Status("scale", OK, "no frame yet", values)
        if reason or any(self._subscriptions[kind].publishers for kind in ("range", "points")):
            return Status("scale", WARN, f"not anchored: {reason or 'no usable reading'}", values)
        return Status("scale", OK, "not anchored: the metres are the network's own", values)

    def _static_wait(self) -> float:
        """Seconds for which a publisher of /tf_static that has not been heard may yet be."""
        unheard = self._static_heard < self._static_publishers
        return max(self._static_due - time.monotonic(), 0.0) if unheard else 0.0

    def _collect(self, sensors: Sensors, kind: str) -> None:
        subscription = self._subscriptions.get(kind)
        for message in subscription.take() if subscription else ():
            self._rates[kind].count += 1
            self._static_heard += kind == "tf_static"
            try:
                add_message(sensors, kind, message, self._stamp)
            except InputError as error:
                self._problem = str(error)
                self._refused += 1
            else:
                if kind == "points":
                    self._problem = ""

"""The demo's stand-in for `ros2 bag record`, which the ROS wheels lack."""

import math
import posixpath
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.serialization import serialize_message
from sensor_msgs.msg import PointCloud2

from mono_depth_ros.nodes import playback
from mono_depth_ros.nodes.depth import outputs
from mono_depth_ros.nodes.support import keys, messages, tf
from mono_depth_ros.sources.bags.writer import BagWriter
from mono_depth_ros.sources.source import Frame

OUTPUTS = "recording/image/compressed", "recording/camera_info", "depth/image", "depth/camera_info"
INPUTS = [topic for topic in playback.TOPICS if topic not in ("image", "camera_info")]
QUEUE_DEPTH = 100
# ROS arguments that keep the demo's TF apart from that of a robot on the same computer.
OWN_TF = "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"


def write_frames(bag: BagWriter, frames: Iterable[Frame]) -> None:
    """Store frames as a camera's own recording of them."""
    for frame in frames:
        arrival = round((frame.stamp or 0.0) * 1e9)
        for topic, message in playback.frame_messages(frame):
            data = serialize_message(message)
            bag.write(posixpath.join("/", topic), _name(type(message)), arrival, data)


class Recorder:
    """Writes a namespace's topics to a bag, and keeps the last cloud and the node's latencies."""

    def __init__(self, node: Node, bag: BagWriter):
        self.points = np.empty((0, 4), np.float32)
        self.milliseconds: list[float] = []
        self.odometry_since = math.inf  # The stamp of the first odometry.
        self.connected = self.anchored = False
        self._node, self._bag = node, bag
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        kinds = {topic: outputs.TOPICS[topic][0] for topic in OUTPUTS}
        for topic, kind in (kinds | {topic: playback.TOPICS[topic] for topic in INPUTS}).items():
            qos = tf.LATCHED if topic == "/tf_static" else QUEUE_DEPTH
            node.create_subscription(kind, topic, partial(self._write, topic, kind), qos, raw=True)
        node.create_subscription(PointCloud2, "depth/points", self._on_cloud, 1)
        node.create_subscription(Odometry, "odom", self._on_odometry, QUEUE_DEPTH)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def spin_until(self, done: Callable[[], bool], timeout: float = math.inf) -> None:
        deadline = time.monotonic() + timeout
        while not done() and time.monotonic() < deadline:
            self._executor.spin_once(timeout_sec=0.05)

    def _write(self, topic: str, kind: type, data: bytes) -> None:
        self._bag.write(posixpath.join("/", topic), _name(kind), time.time_ns(), data)

    def _on_cloud(self, cloud: PointCloud2) -> None:
        self.points = np.frombuffer(cloud.data, np.float32).reshape(-1, 4)

    def _on_odometry(self, odometry: Odometry) -> None:
        self.odometry_since = min(self.odometry_since, messages.seconds(odometry.header.stamp))

    def _on_diagnostics(self, report: DiagnosticArray) -> None:
        ours = self._node.get_namespace().lstrip("/") + "/"
        if statuses := [status for status in report.status if status.name.startswith(ours)]:
            self._write("diagnostics", DiagnosticArray, serialize_message(report))
            facts = {pair.key: pair.value for status in statuses for pair in status.values}
            self.connected = set(facts.get(keys.TOPICS_READ, "").split(", ")) > set(OUTPUTS)
            self.anchored = facts.get(keys.ANCHORED) == "true"
            if latency := facts.get(keys.latency("total")):
                self.milliseconds.append(float(latency))


@contextmanager
def recording(namespace: str, bag: BagWriter) -> Iterator[Recorder]:
    context = rclpy.Context()
    rclpy.init(args=["--ros-args", *OWN_TF], context=context)
    node = Node("recorder", namespace=namespace, context=context)
    try:
        yield Recorder(node, bag)
    finally:
        node.destroy_node()
        context.try_shutdown()


def _name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"

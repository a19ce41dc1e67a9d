"""What the node's benchmarks share: a real depth_node, a camera for it, and its cost in /proc."""

import contextlib
import io
import os
import re
import struct
import sys
import time
from pathlib import Path

import cv2
import numpy as np

from mono_depth_ros.memory import keep_large_blocks
from mono_depth_ros.rendering import render_flight

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test/nodes"))
import ros_rig
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CameraInfo, Image, PointCloud2

del os.environ["ROS_PYTHON_CHECK_FIELDS"]  # The tests' setting, which users do not pay for.
keep_large_blocks()
LARGE_FRAMES = str(ros_rig.ROOT / "config/fastdds_large_frames.xml")
STAMP = struct.Struct("<4xiI")  # At the start of a serialised message with a header.


class Rig(ros_rig.Rig):
    """Shows the nodes' logs only after a failure."""

    def __exit__(self, *error):
        with contextlib.redirect_stdout(sys.stderr if error[0] else io.StringIO()):
            super().__exit__(*error)


class Stream:
    """A bgr8 camera, and readers of depth and cloud that time each answer."""

    def __init__(self, rig, size=(640, 480), qos=10, read=True):
        self.rig, self.qos = rig, qos
        self.sent, self.latencies = 0, []
        self.clock_offset = 0.0
        self._waiting = {}
        self._infos = rig.node.create_publisher(CameraInfo, "camera_info", 10)
        self.resize(size)
        self.plug()
        if read:
            self.read()

    def read(self):
        node = self.rig.node
        node.create_subscription(Image, "depth/image", lambda _: None, 10, raw=True)
        node.create_subscription(PointCloud2, "depth/points", self._on_cloud, 10, raw=True)

    def resize(self, size):
        picture = cv2.resize(render_flight(1, (160, 120)).rgb[..., ::-1], size)
        self._image = serialize_message(ros_rig.image_message(picture, "bgr8"))
        self._info = serialize_message(ros_rig.info_message(*size, 0.7 * size[0]))

    def plug(self):
        self.images = self.rig.node.create_publisher(Image, "image", self.qos)

    def unplug(self):
        self.rig.node.destroy_publisher(self.images)

    def send(self, seconds=None):
        stamp = divmod(round((seconds or time.time() + self.clock_offset) * 1e9), 10**9)
        head = self._image[:4] + STAMP.pack(*stamp)[4:]
        image = head + memoryview(self._image)[STAMP.size :]
        self._infos.publish(head + self._info[STAMP.size :])
        self._waiting[stamp] = time.monotonic()
        self.images.publish(image)
        self.sent += 1

    def play(self, seconds, rate=30):
        """Send frames at the camera's pace, whether or not they are answered."""
        due = time.monotonic()
        for _ in range(round(seconds * rate)):
            self.send()
            due = max(due + 1 / rate, time.monotonic() + 0.5 / rate)
            while (left := due - time.monotonic()) > 0:
                self.rig.spin(left)

    def settle(self):
        """Send until a new frame is answered, and start counting afresh. Return the wait."""
        start = time.monotonic()
        self.forget()
        self.rig.until(lambda: self.latencies, self.send, period=0.05)
        self.forget()
        return time.monotonic() - start

    def forget(self):
        self.sent, self.latencies = 0, []
        self._waiting.clear()

    def _on_cloud(self, message):
        if sent := self._waiting.pop(STAMP.unpack_from(message), None):
            self.latencies.append(time.monotonic() - sent)


def milliseconds(latencies, percentile):
    return f"{1000 * np.percentile(latencies, percentile):.1f}" if len(latencies) else "-"


def cpu_seconds(process):
    """Of all its threads, those of DDS included."""
    files = Path(f"/proc/{process.popen.pid}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[0]) for file in files) / 1e9


def resident_mb(process):
    """Without shared memory, where the camera's frames lie."""
    status = Path(f"/proc/{process.popen.pid}/status").read_text()
    return sum(map(int, re.findall(r"Rss(?:Anon|File):\s*(\d+)", status))) / 1024

"""A camera that sways in a rendered warehouse, with its odometry or TF at their own rates."""

import functools
import math
import time

import cv2
import numpy as np
from stream import Stream

# isort: split
import ros_rig
from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message

from mono_depth_ros.nodes import playback
from mono_depth_ros.nodes.support import keys, messages, tf
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.geometry.pose import OPTICAL, Pose
from mono_depth_ros.rendering import Scene

RATE, ODOMETRY_RATE, TF_RATE = 30, 50, 100
LAP_FRAMES, SWAY_METRES, FOV = 48, 0.25, 70.0
RENDERED_WIDTH = 320
START = 1_700_000_000  # The stamps go on by 1 / RATE a frame, however long the answers take.
# What diagnostics must say for a run to have measured what it claims.
PROOFS = {
    "odom": ("mono_depth: motion", lambda status: int(status.facts.get(keys.MOTION_POINTS, 0))),
    "tf": ("mono_depth: pose", lambda status: status.facts[keys.POSE_SOURCES["camera"]] == "TF"),
}


@functools.cache
def _scene():
    scene = Scene("warehouse", 1, models=False)
    return scene, scene.draw_camera(np.random.default_rng(1))[0]


def _pose(seconds):
    sway = SWAY_METRES * math.sin(math.tau * seconds * RATE / LAP_FRAMES)
    return _scene()[1] @ Pose.from_degrees(0, 0, 0, (sway, 0, 0))


@functools.cache
def _lap(size):
    small = RENDERED_WIDTH, round(RENDERED_WIDTH * size[1] / size[0])
    shots = (_scene()[0].render(_pose(n / RATE), small, FOV) for n in range(LAP_FRAMES))
    return [shot.rgb[..., ::-1] for shot in shots]


class Drive(Stream):
    """`sensor` is "odom", "tf" (a camera on a pan servo), or nothing."""

    def __init__(self, rig, sensor=""):
        self._frame = self._reading = 0
        self._sensor, self._sensor_rate = sensor, TF_RATE if sensor == "tf" else ODOMETRY_RATE
        if sensor:
            kind = tf.TFMessage if sensor == "tf" else Odometry
            self._readings = rig.node.create_publisher(kind, sensor, 100)
        super().__init__(rig)

    def resize(self, size):
        self._size, self._lap = size, _lap(size)
        self._info = serialize_message(ros_rig.info_message(*size, Camera.from_fov(*size, FOV).fx))

    def step(self):
        """Spend one frame's period on the readings that lead up to it, and then send it."""
        self._frame += 1
        image = cv2.resize(self._lap[self._frame % LAP_FRAMES], self._size)
        self._image = serialize_message(ros_rig.image_message(image, "bgr8"))
        now = self._frame / RATE
        due = time.monotonic() + 1 / RATE
        while self._sensor and (seconds := self._reading / self._sensor_rate) <= now:
            self._spin_until(due - (now - seconds))
            self._readings.publish(self._reading_at(seconds))
            self._reading += 1
        self._spin_until(due)
        self.send(START + now)

    def play(self, seconds):
        for _ in range(round(seconds * RATE)):
            self.step()

    def _spin_until(self, due):
        while (left := due - time.monotonic()) > 0:
            self.rig.spin(left)

    def _reading_at(self, seconds):
        stamp = messages.to_stamp(START + seconds)
        if self._sensor == "odom":
            return playback.odometry(stamp, "lens", _pose(seconds))
        pan = Pose.from_degrees(0, 0, 10 * math.sin(seconds)) @ OPTICAL
        transform = tf.transform("base_link", "lens", pan)
        transform.header.stamp = stamp
        return tf.TFMessage(transforms=[transform])

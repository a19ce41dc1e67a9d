"""TF and odometry in the node. The model sees a wall at 2 m in every image."""

import itertools
import math

import numpy as np
import pytest
from nav_msgs.msg import Odometry
from ros_rig import OK, WARN, Camera, Rig, image_message, pixels_of
from sensor_msgs.msg import Image, Imu, LaserScan, PointCloud2
from std_msgs.msg import Header

from mono_depth_ros.nodes.support import keys, messages, tf
from mono_depth_ros.perception.geometry.pose import OPTICAL, Pose

TFMessage = pytest.importorskip("tf2_msgs.msg").TFMessage
CAMERA_POSE = keys.POSE_SOURCES["camera"]


def turned(yaw=0, pitch=0, position=(0, 0, 0)):
    return Pose.from_degrees(0, pitch, yaw, position) @ OPTICAL


def bearing(scan):
    """The mean direction of the obstacles, in degrees to the left; None if there are none."""
    ranges = np.array(scan.ranges)
    angles = (scan.angle_min + scan.angle_increment * np.arange(len(ranges)))[np.isfinite(ranges)]
    return math.degrees(np.angle(np.exp(1j * angles).sum())) if len(angles) else None


def points_at(scan, degrees):
    found = bearing(scan)
    return found is not None and abs(math.remainder(found - degrees, 360)) < 3


class Robot:
    """Publishes TF and frames, a tenth of a second apart by their stamps."""

    def __init__(self, rig, picture):
        self.rig, self._frame = rig, image_message(picture)
        self.set_clock(1_600_000_000)
        self.scans, self.depths = rig.listen("scan", LaserScan), rig.listen("depth/image", Image)
        self.tf = Camera(rig, "tf", TFMessage, 100).connect().publisher
        self._camera = Camera(rig).connect().publisher

    def set_clock(self, start):
        self._stamps = (start + step / 10 for step in itertools.count())

    def fix(self, parent, child, pose):
        publisher = self.rig.node.create_publisher(TFMessage, "tf_static", tf.LATCHED)
        publisher.publish(TFMessage(transforms=[tf.transform(parent, child, pose)]))

    def move(self, parent, child, pose, stamp):
        transform = tf.transform(parent, child, pose)
        transform.header.stamp = messages.to_stamp(stamp)
        self.tf.publish(TFMessage(transforms=[transform]))

    def look(self, frame_id, before=lambda stamp: None):
        """A function that sends one frame, after calling `before` with its stamp."""

        def send():
            stamp = next(self._stamps)
            before(stamp)
            self._frame.header = Header(stamp=messages.to_stamp(stamp), frame_id=frame_id)
            self._camera.publish(self._frame)

        return send

    def sees(self, condition, send):
        self.scans.clear()
        return self.rig.until(lambda: next(filter(condition, self.scans), None), send)

    def pose_status(self, condition, send):
        return self.rig.status("mono_depth: pose", condition, each=send)


@pytest.fixture(scope="module")
def robot(tiny_model, make_picture):
    with Rig() as rig:
        rig.start("depth", model=tiny_model, obstacle_memory=0, camera_timeout=600)
        yield Robot(rig, make_picture(64, 48))


def test_a_camera_that_faces_backward_has_its_obstacles_behind(robot):
    robot.fix("base_link", "rear_optical", turned(180))
    send = robot.look("rear_optical")
    robot.sees(lambda scan: points_at(scan, 180), send)
    assert robot.pose_status(lambda s: s.facts[CAMERA_POSE] == "TF", send).level == OK

    assert not robot.rig.set(camera_yaw_deg=90)
    robot.sees(lambda scan: points_at(scan, 90), send)
    status = robot.pose_status(lambda s: s.facts[CAMERA_POSE] == "parameters", send)
    assert status.level == WARN and "TF" in status.message
    assert not robot.rig.set(camera_yaw_deg=0)


def test_a_servo_is_interpolated_at_the_images_stamp_and_missed_when_it_stops(robot):
    def swing(stamp):
        robot.move("base_link", "servo_optical", turned(40), stamp - 0.01)
        robot.move("base_link", "servo_optical", turned(80), stamp + 0.03)

    robot.sees(lambda scan: points_at(scan, 50), robot.look("servo_optical", swing))
    send = robot.look("servo_optical")
    assert robot.pose_status(lambda s: "older than" in s.message, send).level == WARN
    robot.sees(lambda scan: np.isnan(scan.ranges).all(), send)


def test_a_sensor_with_a_publisher_and_no_messages_is_named(robot):
    imu = robot.rig.node.create_publisher(Imu, "imu", 1)
    send = robot.look("lens")
    status = robot.pose_status(lambda s: "`imu` has a publisher but no" in s.message, send)
    assert (status.level, status.facts["imu rate (Hz)"]) == (WARN, "0.0")
    robot.rig.node.destroy_publisher(imu)
    robot.pose_status(lambda s: s.facts[keys.POSE_SOURCES["tilt"]] == "assumed level", send)


def test_landmarks_in_odom_set_the_scale_also_after_a_loop(rig, tiny_model, make_picture):
    rig.start("depth", model=tiny_model, motion=False)
    robot = Robot(rig, make_picture(64, 48))
    odometry = Camera(rig, "odom", Odometry).connect().publisher
    landmarks = Camera(rig, "anchor_points", PointCloud2).connect().publisher
    wall = np.array([[[13, y, z, 0] for y in (-1, 0, 1) for z in (-1, 0, 1)]], np.float32)

    def report(stamp):
        header = Header(stamp=messages.to_stamp(stamp), frame_id="odom")
        message = Odometry(header=header, child_frame_id="base_link")
        message.pose.pose.position.x = 10.0
        odometry.publish(message)
        landmarks.publish(messages.cloud(header, wall))

    send = robot.look("lens", report)
    rig.status("mono_depth: scale", lambda s: s.facts[keys.SCALE_MEASURED] == "true", send)
    status = robot.pose_status(lambda s: float(s.facts["odom rate (Hz)"]), send)
    assert [status.facts[keys.POSE_SOURCES[name]] for name in ("odometry", "points")] == 2 * [
        "odom"
    ]
    assert np.median(pixels_of(robot.depths[-1])) == pytest.approx(3, rel=0.03)

    robot.set_clock(1_500_000_000)  # As when a bag loops.
    status = robot.pose_status(lambda s: "a bag loops" in s.message, send)
    assert (status.level, status.facts[keys.POSE_SOURCES["odometry"]]) == (WARN, "odom")
    assert np.median(pixels_of(robot.depths[-1])) == pytest.approx(3, rel=0.03)


def published(inbox, child):
    """The pose of a frame of the node's own, in its parent."""
    for each in (each for message in inbox[-1:] for each in message.transforms):
        if each.child_frame_id.endswith(child):
            t, q = each.transform.translation, each.transform.rotation
            return Pose.from_quaternion((q.x, q.y, q.z, q.w), (t.x, t.y, t.z))


def test_the_published_transform_follows_the_parameters(rig, tiny_model, make_picture):
    place = {"parent_frame": "hull", "camera_position": [0.2, 0.0, 0.1], "camera_pitch_deg": 30}
    rig.start("depth", model=tiny_model, obstacle_memory=0, **place)
    static = rig.listen("tf_static", TFMessage, tf.LATCHED)
    robot = Robot(rig, make_picture(64, 48))
    for pitch, yaw in ((30, 0), (5, 90), (0, 0)):
        assert not rig.set(camera_pitch_deg=pitch, camera_yaw_deg=yaw)
        expected = turned(yaw, pitch, (0.2, 0, 0.1)).matrix

        def agrees(expected=expected):
            link, optical = (published(static, name) for name in ("link", "optical_frame"))
            return link and np.allclose((link @ optical).matrix, expected)

        rig.until(agrees)
        if pitch < 30:
            scan = robot.sees(lambda scan, yaw=yaw: points_at(scan, yaw), robot.look("lens"))
    link, optical, level = static[-1].transforms
    assert link.header.frame_id == level.header.frame_id == "hull"
    assert scan.header.frame_id == level.child_frame_id
    assert rig.until(lambda: robot.depths)[-1].header.frame_id == optical.child_frame_id
    assert robot.pose_status(lambda s: True, robot.look("lens")).level == OK


def test_prefer_tf_places_only_a_camera_that_tf_does_not(rig, tiny_model, make_picture):
    rig.start("depth", model=tiny_model, parent_frame="base_link", prefer_tf=True)
    robot = Robot(rig, make_picture(64, 48))
    robot.fix("base_link", "rear_optical", turned(180))
    scan = robot.sees(lambda scan: points_at(scan, 180), robot.look("rear_optical"))
    assert scan.header.frame_id == "base_link"
    robot.sees(lambda scan: scan.header.frame_id.endswith("scan_frame"), robot.look("lens"))

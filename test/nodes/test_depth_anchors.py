"""True scale from range, imu and anchor_points. The model sees a wall at 2 m in every picture."""

import math

import numpy as np
import pytest
from geometry_msgs.msg import Quaternion
from rclpy.qos import qos_profile_sensor_data
from ros_rig import OK, WARN, Camera, Rig, image_message, pixels_of
from sensor_msgs.msg import Image, Imu, PointCloud2, Range
from std_msgs.msg import Header

from mono_depth_ros.nodes.support import messages

POINTS = np.array([[[-1, -1, 5, 0], [1, -1, 5, 0], [-1, 1, 5, 0], [1, 1, 5, 0]]], np.float32)


class Vehicle:
    """Each flight is an hour after the last, so that no earlier reading counts."""

    def __init__(self, rig, picture):
        self.rig, self._frame, self._second = rig, image_message(picture), 1_600_000_000
        self._depth, self._error = (
            rig.listen(f"depth/{t}", Image) for t in ("image", "uncertainty")
        )
        self._sensors = {
            kind: Camera(rig, topic, kind, qos_profile_sensor_data).connect().publisher
            for topic, kind in (("range", Range), ("imu", Imu), ("anchor_points", PointCloud2))
        }
        self._camera = Camera(rig).connect().publisher

    def fly(self, condition, *readings, age=0):
        """Send readings and frames until the scale's status fits. Return it, depth and error."""
        self._second += 3600

        def send():
            for reading in readings:
                reading.header.stamp.sec = self._second - age
                self._sensors[type(reading)].publish(reading)
            self.rig.pause(0.03)
            self._frame.header.stamp.sec = self._second
            self._camera.publish(self._frame)

        status = self.rig.status("mono_depth: scale", condition, each=send)
        header = self._frame.header
        self.rig.until(lambda: self._depth.stamped(header) and self._error.stamped(header), send)
        return status, *(np.median(pixels_of(inbox[-1])) for inbox in (self._depth, self._error))


@pytest.fixture(scope="module")
def vehicle(tiny_model, make_picture):
    with Rig() as rig:
        rig.start("depth", model=tiny_model, anchor_frame="dvl", anchor_position=[1, 0, 0])
        yield Vehicle(rig, make_picture(64, 48))


def scaled(source, scale):
    return lambda s: s.facts["source"] == source and abs(float(s.facts["scale"]) - scale) < 0.05


def test_a_range_into_the_image_sets_the_scale_until_it_is_stale(vehicle):
    assert not vehicle.rig.set(range_pitch_deg=0)
    echo = Range(range=3.0, max_range=100.0)
    status, depth, anchored_error = vehicle.fly(scaled("range", 1.5), echo)
    assert (status.level, status.facts["anchor age (s)"]) == (OK, "0.00")
    assert depth == pytest.approx(3, rel=0.02)

    status, depth, error = vehicle.fly(lambda s: "older than" in s.message, echo, age=60)
    assert (status.level, status.facts["anchored"]) == (WARN, "false")
    assert depth == pytest.approx(2, rel=0.01) and error > anchored_error

    _, depth, _ = vehicle.fly(lambda s: s.facts["readings rejected"] != "0", Range(range=0.0))
    assert depth == pytest.approx(2, rel=0.01)


def test_a_range_out_of_view_needs_the_imu_to_show_that_the_wall_is_the_ground(vehicle):
    assert not vehicle.rig.set(range_pitch_deg=0, range_position=[0, 8, 0])
    nose_down = Imu(orientation=Quaternion(y=math.sqrt(0.5), w=math.sqrt(0.5)))
    _, depth, _ = vehicle.fly(scaled("ground", 2), nose_down, Range(range=4.0))
    assert depth == pytest.approx(4, rel=0.03)
    assert not vehicle.rig.set(range_position=[0, 0, 0])


def test_anchor_points_in_the_cameras_frame_a_dvls_and_an_unknown_one(vehicle):
    cloud = messages.cloud(Header(frame_id="lens"), POINTS)
    assert vehicle.fly(scaled("points", 2.5), cloud)[1] == pytest.approx(5, rel=0.03)
    cloud = messages.cloud(Header(frame_id="dvl"), POINTS[..., [2, 0, 1, 3]])
    assert vehicle.fly(scaled("points", 3), cloud)[1] == pytest.approx(6, rel=0.03)
    cloud.header.frame_id = "map"
    status, depth, _ = vehicle.fly(lambda s: "'map'" in s.message, cloud)
    assert status.level == WARN and depth == pytest.approx(2, rel=0.01)

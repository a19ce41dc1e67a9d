"""Where the camera and the other sensors are, by TF, odometry, the IMU and the settings."""

import math
import threading

import numpy as np
import pytest

from mono_depth_ros import Pipeline, Settings
from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.geometry.pose import IDENTITY, OPTICAL, Pose
from mono_depth_ros.perception.scale.locator import Locator
from mono_depth_ros.perception.scale.readings import Sensors

LENS = "camera_optical_frame"
LEVEL, NO_ORIENTATION = (0, 0, 0, 1), (0, 0, 0, 0)
UP = pytest.approx([0, -1, 0], abs=1e-6)  # Of a level camera.
angles = Pose.from_degrees


class Robot:
    def __init__(self, camera=None, sensors=None, **settings):
        self.sensors = sensors or Sensors()
        self.locator = Locator(self.sensors, Settings(**settings))
        if camera:
            self.link("base_link", "camera_link", camera).link("camera_link", LENS, OPTICAL)

    def link(self, parent, child, pose, stamp=None):
        assert self.sensors.add_transform(stamp, parent, child, pose.translation, pose.quaternion)
        return self

    def drive(self, stamp, pose, child="base_link"):
        assert self.sensors.add_odometry(stamp, pose.translation, pose.quaternion, "odom", child)

    def at(self, stamp=0.0, frame=LENS):
        return self.locator.place(stamp, frame)


def same(a, b):
    return np.allclose(a.matrix, b.matrix, atol=1e-6)


def problems(placement):
    return " ".join(placement.problems)


@pytest.mark.parametrize(
    "camera", [angles(0, 0, 180, (-1, 0, 2)), angles(0, 90, 0), angles(180, 5, 0)]
)
def test_tf_places_the_camera(camera):
    placement = Robot(camera).at()
    assert same(placement.mount, camera @ OPTICAL) and not placement.problems
    assert placement.mount.rotation @ placement.up == pytest.approx([0, 0, 1])
    assert placement.sources == {"camera": "TF", "odometry": "none", "tilt": "assumed level"}


def test_a_camera_that_faces_backward_has_its_obstacles_behind(tiny_model, make_picture):
    pipeline = Pipeline(Settings(model=tiny_model))
    Robot(angles(0, 0, 180), pipeline.sensors)
    ranges = pipeline.process(make_picture(), stamp=0, frame_id=LENS).scan.ranges
    assert np.isfinite(ranges[[0, 10, -10]]).all() and np.isnan(ranges[90:270]).all()


def test_settings_place_what_tf_does_not_know():
    placement = Robot(camera_pitch_deg=30, camera_position=[1, 0, 2]).at()
    assert same(placement.mount, angles(0, 30, 0, (1, 0, 2)) @ OPTICAL)
    assert placement.sources["camera"] == "parameters" and not placement.problems
    driver_alone = Robot().link("camera_link", LENS, OPTICAL).at()
    assert same(driver_alone.mount, OPTICAL) and not driver_alone.problems


@pytest.mark.parametrize(("pitch", "warned"), [(10.5, False), (30, True)])
def test_angles_that_are_not_zero_win_with_a_warning_if_tf_disagrees(pitch, warned):
    placement = Robot(angles(0, 10, 0, (1, 0, 0)), camera_pitch_deg=pitch).at()
    assert same(placement.mount, angles(0, pitch, 0, (1, 0, 0)) @ OPTICAL)
    assert ("20 degrees from TF" in problems(placement)) == warned and not placement.doubt


def test_a_servo_is_followed_at_the_images_stamp_and_is_unknown_when_late():
    robot = Robot().link("camera_link", LENS, OPTICAL)
    for stamp, pitch in ((0, 0), (0.2, 20), (0.4, 40)):
        robot.link("base_link", "camera_link", angles(0, pitch, 0), stamp)
    assert same(robot.at(0.1).mount, angles(0, 10, 0) @ OPTICAL)
    late = robot.at(2)
    assert late.mount is None and late.up is None and "1.6 s older" in late.doubt


@pytest.mark.parametrize("camera", [IDENTITY, angles(0, 30, 180)])
def test_an_image_frame_that_is_not_optical_is_named(camera):
    placement = Robot(camera).at(frame="camera_link")
    assert same(placement.mount, camera @ OPTICAL) and "not optical" in placement.doubt


def test_a_frame_that_could_be_either_gives_no_bearing():
    placement = Robot(angles(0, 90, 0)).at(frame="camera_link")
    assert placement.mount is None and "not optical" in placement.doubt
    assert "straight up" in Robot().link("base_link", LENS, IDENTITY).at().doubt
    assert not Robot().link("base_link", "cam0", angles(0, 90, 0) @ OPTICAL).at(0, "cam0").problems


@pytest.mark.parametrize("roll", [90, -90, 180])
def test_a_link_that_is_rolled_over_does_not_pass_for_optical(roll):
    placement = Robot(angles(roll, 0, 0)).at(frame="camera_link")
    assert placement.mount is None and "not optical" in placement.doubt
    assert not Robot().link("base_link", "camera_link", OPTICAL).at(0, "camera_link").problems


def test_a_tilted_link_that_is_only_named_optical_is_in_doubt():
    assert "not optical" in Robot().link("base_link", LENS, angles(0, 20, 0)).at().doubt


@pytest.mark.parametrize("frame", ["default_cam", "base_link"])
def test_a_turned_camera_that_tf_has_under_another_name_is_in_doubt(frame):
    backward = angles(0, 0, 180)
    assert "set frame_id" in Robot(backward).at(frame=frame).doubt
    assert not Robot(IDENTITY).at(frame=frame).doubt
    assert not Robot(backward, camera_position=[0.1, 0, 0]).at(frame=frame).doubt


@pytest.mark.parametrize("stamp", [None, 0])
@pytest.mark.parametrize("quaternion", [NO_ORIENTATION, (math.nan,) * 4])
def test_an_invalid_transform_is_named_and_gives_no_bearing_until_it_is_valid(quaternion, stamp):
    robot = Robot().link("camera_link", LENS, OPTICAL)
    assert not robot.sensors.add_transform(
        stamp, "/base_link", "camera_link", (0, 0, 0), quaternion
    )
    assert robot.at().mount is None and "'camera_link' is invalid" in robot.at().doubt
    assert same(robot.link("base_link", "camera_link", IDENTITY, stamp).at().mount, OPTICAL)


def test_a_tree_that_misses_the_vehicle_is_named():
    apart = Robot().link("camera_link", LENS, OPTICAL).link("base_link", "wheel", IDENTITY)
    assert "separate trees" in apart.at().doubt
    assert "set base_frame" in Robot().link("r1/base_link", LENS, OPTICAL).at().doubt
    assert not Robot(base_frame="r1/base_link").link("r1/base_link", LENS, OPTICAL).at().problems


def test_a_bag_that_loops_is_named_and_starts_a_new_epoch():
    robot = Robot(IDENTITY)
    epochs = []
    for stamp in (100, 120, 100, 101):
        robot.link("odom", "base_link", angles(0, 0, 0, (stamp, 0, 0)), stamp)
        placement = robot.at(stamp)
        epochs.append(placement.epoch)
        assert placement.pose.translation[0] == pytest.approx(stamp)
    assert epochs == [0, 0, 1, 1] and "loops" in problems(placement)


def test_an_imu_in_optical_axes_needs_its_frame():
    for frame in ("camera_imu_optical_frame", "imu"):
        robot = Robot(IDENTITY)
        robot.sensors.add_imu(0, NO_ORIENTATION, (0, -9.81, 0), frame)
        assert robot.at().up is None and frame in robot.at().doubt
        assert robot.link("camera_link", frame, OPTICAL).at().up == UP
        assert not robot.at().problems and robot.at().sources["tilt"] == "imu"


def test_an_imu_on_the_camera_stays_with_it_when_angles_overrule_tf():
    robot = Robot(IDENTITY, camera_pitch_deg=30).link("camera_link", "imu", IDENTITY)
    robot.sensors.add_imu(0, LEVEL, frame_id="imu")
    assert robot.at().up == UP


@pytest.mark.parametrize(
    ("orientation", "gravity", "words"),
    [
        (NO_ORIENTATION, (0, 0, -9.81), "upside down"),
        (LEVEL, (0, 0, -9.81), "upside down"),
        (angles(180, 0, 0).quaternion, (0, 0, 0), "upside down"),
        (angles(0, 30, 0).quaternion, (0, 0, 9.81), "contradicts gravity by 30"),
        (NO_ORIENTATION, (0, 0, 1), "no usable attitude"),
    ],
)
def test_an_implausible_attitude_is_not_used(orientation, gravity, words):
    robot = Robot()
    robot.sensors.add_imu(0, orientation, gravity)
    assert robot.at().up is None and words in robot.at().doubt


def test_a_default_orientation_gives_way_to_a_tilted_gravity():
    robot, tilted = Robot(), angles(0, 20, 0)
    robot.sensors.add_imu(0, LEVEL, 9.81 * tilted.rotation[2])
    assert robot.at().up == pytest.approx((tilted @ OPTICAL).rotation[2])
    assert "contradicts gravity" in problems(robot.at())


def test_a_drone_that_leans_to_speed_up_keeps_its_attitude():
    robot, tilted = Robot(), angles(0, 30, 0)
    robot.sensors.add_imu(0, tilted.quaternion, (0, 0, 9.81 / math.cos(math.radians(30))))
    assert robot.at().up == pytest.approx((tilted @ OPTICAL).rotation[2])


def test_a_late_frame_finds_its_reading_of_a_fast_imu():
    robot = Robot()
    for tick in range(2000):
        robot.sensors.add_imu(tick / 1000, angles(0, tick / 100, 0).quaternion)
    assert robot.at(0.5).up == pytest.approx((angles(0, 5, 0) @ OPTICAL).rotation[2])


def test_a_publisher_without_messages_is_reported():
    robot = Robot()
    robot.sensors.expected = {"range"}
    assert "`range` has a publisher" in problems(robot.at()) and not robot.at().doubt
    robot.sensors.expected = {"imu"}
    assert robot.at().up is None and "`imu` has a publisher" in robot.at().doubt
    robot.sensors.expected = {"tf_static"}
    assert robot.at().mount is None and robot.link("a", "b", IDENTITY).at().mount


@pytest.mark.parametrize("pitch", [90, 45])
def test_tf_places_a_range_sensor_whatever_the_settings_say(pitch):
    robot = Robot(angles(0, 0, 0, (1, 0, 0)), range_pitch_deg=pitch)
    robot.link("base_link", "sonar", angles(0, 0, 0, (0, 0.5, 0)))
    robot.sensors.add_range(0, 4, frame_id="sonar")
    assert robot.at().beams[0].hit == pytest.approx([-0.5, 0, 3])
    assert robot.at().sources["range"] == "TF" and bool(robot.at().problems) == (pitch != 90)


@pytest.mark.parametrize("frame", ["", "base_link", "unknown"])
def test_a_range_without_a_frame_of_its_own_looks_down(frame):
    robot = Robot(IDENTITY)
    robot.sensors.add_range(0, 4, frame_id=frame)
    assert robot.at().beams[0].hit == pytest.approx([0, 4, 0])


def test_each_range_sensor_gives_a_beam_and_odometry_allows_for_its_age():
    robot = Robot(IDENTITY).link("base_link", "ahead", IDENTITY)
    robot.link("base_link", "lidar", angles(0, 270, 0))
    for stamp in (0, 1):
        robot.drive(stamp, angles(0, 0, 0, (2 * stamp, 0, 0)))
    robot.sensors.add_range(0.3, 4, frame_id="ahead")
    robot.sensors.add_range(0.5, 1, frame_id="lidar")
    placement = robot.at(0.5)
    assert np.allclose([beam.hit for beam in placement.beams], [(0, 0, 3.6), (0, -1, 0)])
    assert "'lidar' looking straight up" in problems(placement)


@pytest.mark.parametrize("way", ["TF", "vehicle", "footprint", "camera"])
def test_every_form_of_odometry_gives_the_cameras_pose(way):
    camera, lift = angles(0, 20, 90, (0.5, 0, 1)), angles(0, 0, 0, (0, 0, 0.1))
    robot = Robot(None if way == "camera" else camera).link("footprint", "base_link", lift)

    def vehicle(stamp):
        return angles(0, 5, 10 * stamp, (stamp, 0, 0))

    for stamp in (0, 1):
        if way == "TF":
            robot.link("odom", "footprint", vehicle(stamp) @ lift.inverse(), stamp)
        else:
            child, pose = {
                "vehicle": ("base_link", IDENTITY),
                "footprint": ("footprint", lift.inverse()),
                "camera": (LENS, camera @ OPTICAL),
            }[way]
            robot.drive(stamp, vehicle(stamp) @ pose, child)
    placement = robot.at(1)
    assert same(placement.pose, vehicle(1) @ camera @ OPTICAL) and not placement.problems
    assert placement.up == pytest.approx(placement.pose.rotation[2])
    earlier = robot.locator.pose_at(0.7)
    assert np.allclose(earlier.matrix, (vehicle(0.7) @ camera @ OPTICAL).matrix, atol=0.01)
    assert robot.locator.pose_at(9) is None
    stopped = robot.at(9)
    assert stopped.pose is None and "8.0 s older" in problems(stopped) and stopped.doubt


def test_a_cameras_own_world_need_not_have_z_up():
    robot = Robot()
    robot.drive(0, IDENTITY, LENS)
    assert robot.at().up == UP and robot.at().sources["tilt"] == "assumed level"


def test_odometry_of_an_unknown_frame_is_named_and_changes_nothing_else():
    robot = Robot()
    robot.drive(0, IDENTITY, "tracker")
    assert robot.at().pose is None and "'tracker'" in problems(robot.at()) and not robot.at().doubt


@pytest.mark.parametrize("by_tf", [True, False])
@pytest.mark.parametrize("frame", ["odom", "map"])
def test_landmarks_stay_where_they_are_while_the_vehicle_moves(frame, by_tf):
    robot = Robot(IDENTITY).link("map", "odom", angles(0, 0, 0, (5000, 0, 0)))
    for stamp in (0, 1):
        pose = angles(0, 0, 0, (4 * stamp, 0, 0))
        robot.link("odom", "base_link", pose, stamp) if by_tf else robot.drive(stamp, pose)
    robot.sensors.add_points(0.25, [(10 + 5000 * (frame == "map"), 1, 0)], frame_id=frame)
    assert robot.at(0.5).points == pytest.approx(np.array([[-1, 0, 8]]))


def test_a_pose_may_come_with_its_image(tiny_model, make_picture):
    pipeline, pose = Pipeline(Settings(model=tiny_model)), angles(0, 10, 0, (1, 2, 3)) @ OPTICAL
    assert same(pipeline.process(make_picture(), stamp=0, pose=pose).placement.pose, pose)
    with pytest.raises(InputError, match="stamp"):
        pipeline.process(make_picture(), pose=pose)


def test_readings_may_come_from_another_thread():
    robot = Robot(IDENTITY)

    def feed():
        for tick in range(3000):
            robot.link("odom", "base_link", IDENTITY, tick % 500 / 100)
            robot.sensors.add_imu(tick % 500 / 100, LEVEL)
            robot.sensors.add_range(tick % 500 / 100, 2, frame_id=f"sonar{tick % 20}")

    (thread := threading.Thread(target=feed)).start()
    while thread.is_alive():
        assert same(robot.at(1).mount, OPTICAL)
    assert robot.at(4.9).up == UP and len(robot.at(4.9).beams) == 8


@pytest.mark.parametrize("seed", range(6))
def test_no_mix_of_readings_stops_a_frame_or_gives_a_pose_that_is_not_finite(
    tiny_model, make_picture, seed
):
    rng, pipeline = np.random.default_rng(seed), Pipeline(Settings(tiny_model, camera_height=0.5))
    sensors, rgb = pipeline.sensors, make_picture(128, 96)
    frames = ["", LENS, "base_link", "odom", "map", "sonar", "camera_link"]

    def name():
        return str(rng.choice(frames))

    def numbers(count, size=1.0):
        values = rng.normal(0, size, count)
        values[rng.random(count) < 0.03] = rng.choice([0, math.nan, math.inf, 1e200])
        return values.tolist()

    for tick in range(60):
        now = tick / 10 + rng.choice([0, 0, 0, 0, -0.2, -3])
        sensors.add_transform(rng.choice([None, now]), name(), name(), numbers(3), numbers(4, 0.5))
        sensors.add_odometry(now, numbers(3), numbers(4, 0.5), "odom", frames[tick // 9])
        sensors.add_imu(now, numbers(4, 0.5), numbers(3, 6), name())
        sensors.add_range(now, *numbers(2, 3), frame_id=name())
        sensors.add_points(now, numbers(12, 3), frame_id=name())
        frame = pipeline.process(rgb, stamp=now, frame_id=name())
        placement = frame.placement
        poses = [pose.matrix for pose in (placement.mount, placement.pose) if pose]
        assert np.isfinite(poses).all() and np.isfinite([frame.metres, frame.error]).all()
        assert placement.up is not None or (
            placement.doubt and not np.isinf(frame.scan.ranges).any()
        )

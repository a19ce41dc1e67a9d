"""A bag's transforms, odometry and sensors reach the pipeline as they reach the node."""

import numpy as np
import pytest
from bag_builder import BODY_TO_OPTICAL, OPTICAL

from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.sources.feeding import Feeder
from mono_depth_ros.sources.opening import open_frames


def placements(path, model, **settings):
    feeder = Feeder(Pipeline(Settings(model=str(model), **settings)))
    with open_frames(path, sensors=True) as source:
        assert source.has_odometry()
        return [feeder.process(frame).placement for frame in source.frames()]


@pytest.mark.parametrize("carrier", ["odom", "tf"])
def test_poses_are_interpolated_at_each_images_stamp(flight, tiny_model, tmp_path, carrier):
    bag = flight(5, truth=False)
    bag.transform("base_link", OPTICAL, (0.2, 0, 0), BODY_TO_OPTICAL, delay=0.35)
    for time in np.arange(-0.03, 0.7, 0.25):  # Slower than the camera, late, and speeding up.
        if carrier == "odom":
            bag.odometry(time, (time**2, 0, 0), delay=0.02)
        else:
            bag.transform("odom", "base_link", (time**2, 0, 0), time=time, delay=0.02)
    found = [p.pose.translation[0] for p in placements(bag.write(tmp_path / "bag"), tiny_model)]
    times = np.arange(-0.03, 0.7, 0.25)
    assert found == pytest.approx(0.2 + np.interp(np.arange(5) / 10, times, times**2), abs=1e-4)


def test_tf_places_a_range_sensor_whatever_the_parameters_say(flight, tiny_model, tmp_path):
    bag = flight(1, truth=False)
    bag.transform("base_link", OPTICAL, quaternion=BODY_TO_OPTICAL)
    bag.transform("base_link", "sonar", (0.5, 0, 0))
    bag.odometry(0, (0, 0, 0))
    bag.add("/range", "Range", 0, "sonar", range=2.0)
    (placement,) = placements(bag.write(tmp_path / "bag"), tiny_model, range_pitch_deg=45)
    assert placement.beams[0].hit == pytest.approx([0, 0, 2.5])


def test_a_static_transform_that_changes_does_so_in_its_time(flight, tiny_model, tmp_path):
    bag = flight(4, truth=False)
    bag.odometry(0, (0, 0, 0))
    bag.transform("base_link", OPTICAL, (1, 0, 0), BODY_TO_OPTICAL)
    bag.transform("base_link", OPTICAL, (2, 0, 0), BODY_TO_OPTICAL, delay=0.15)
    found = placements(bag.write(tmp_path / "bag"), tiny_model)
    assert [placement.mount.translation[0] for placement in found] == [1, 1, 2, 2]


def test_a_fast_imu_is_whole_and_a_second_lap_waits_its_turn(flight, make_picture, tmp_path):
    bag = flight(0)
    for lap in (0, 4):
        for time in (0.5, 2.0):
            bag.image("/image", time, make_picture(8, 6), delay=lap)
        for tick in range(601):
            bag.add("/imu", "Imu", tick / 300, "imu", delay=lap)
    with open_frames(bag.write(tmp_path / "bag"), sensors=True) as source:
        counts = [len(frame.readings) for frame in source.frames()]
    assert counts == [181, 420, 181, 420]


def test_the_vehicles_own_topics_are_chosen(flight, tmp_path):
    bag = flight(1)
    for topic in ("/odom", "/truth/odom", "/wheels"):
        bag.odometry(0, (0, 0, 0), topic=topic)
    for topic in ("/tf_static", "/other_robot/tf_static"):
        bag.transform("base_link", OPTICAL, topic=topic)
    for topic in ("/imu_a", "/imu_b"):
        bag.add(topic, "Imu", 0)
    with open_frames(bag.write(tmp_path / "bag"), odometry=True) as source:
        expected = {"image": "/camera/image_raw", "odom": "/odom", "tf_static": "/tf_static"}
        assert source.parts == expected and "--imu-topic" in " ".join(source.notes)
        (frame,) = source.frames()
    assert (frame.frame_id, frame.truth) == (OPTICAL, None)
    assert [reading.kind for reading in frame.readings] == ["tf_static", "odom"]

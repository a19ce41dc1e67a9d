"""replay_node as a camera."""

import time

import cv2
import numpy as np
import pytest
from nav_msgs.msg import Odometry
from ros_rig import pixels_of
from sensor_msgs.msg import CameraInfo, Image

from mono_depth_ros.nodes import playback
from mono_depth_ros.nodes.support import tf
from mono_depth_ros.nodes.support.messages import seconds
from mono_depth_ros.sensor_messages import cloud_points


def test_a_folder_loops_in_order_past_a_corrupt_file(rig, tmp_path, make_picture):
    for number in (2, 10):
        cv2.imwrite(str(tmp_path / f"{number}.png"), make_picture(32, 24, number)[..., ::-1])
    (tmp_path / "5.png").write_bytes((tmp_path / "2.png").read_bytes()[:40])
    node = rig.start("replay", source=str(tmp_path), loop=True, rate=10, horizontal_fov_deg=90)
    infos, images = rig.listen("camera_info", CameraInfo), rig.listen("image", Image)
    rig.until(lambda: len(images) > 2 and infos.stamped(images[2].header))
    for image, seed in zip(images, (2, 10, 2), strict=False):
        assert (pixels_of(image) == make_picture(32, 24, seed)).all()
    assert infos[0].k[0] == pytest.approx(16)
    assert "Unreadable" in node.log


@pytest.mark.parametrize("rate", [0, 20])
def test_a_bag_keeps_its_calibration_truth_and_sensors_at_any_rate(rig, tmp_path, rate):
    pytest.importorskip("tf2_msgs")
    bag = pytest.importorskip("sensor_bag")
    node = rig.start("replay", source=str(bag.write_sensor_bag(tmp_path / "bag")), rate=rate)
    heard = {
        topic: rig.listen(topic.lstrip("/"), kind, tf.LATCHED if "static" in topic else 100)
        for topic, kind in playback.TOPICS.items()
    }
    rig.until(lambda: node.popen.poll() is not None and all(heard.values()))
    assert node.wait() == 0
    stamps = [seconds(image.header.stamp) for image in heard["image"]]
    period = 1 / rate if rate else bag.PERIOD
    assert len(stamps) == bag.FRAMES and abs(stamps[-1] - time.time()) < 600
    assert np.median(np.diff(stamps)) == pytest.approx(period, abs=1e-5)
    assert heard["image"][-1].header.frame_id == bag.FRAME
    assert heard["camera_info"][-1].k[0] == bag.CAMERA.fx
    assert pixels_of(heard["truth/image"][-1]) == pytest.approx(bag.WALL)

    echo = heard["range"][-1]
    assert (echo.range, echo.header.frame_id) == (bag.WALL, "sonar")
    assert stamps[-1] - seconds(echo.header.stamp) == pytest.approx(period / 10, abs=1e-5)
    assert heard["imu"][-1].linear_acceleration.z == 9.8
    assert cloud_points(heard["anchor_points"][-1])[0].tolist() == [-1, -1, bag.WALL]
    placed = {each.child_frame_id for each in heard["/tf_static"][-1].transforms}
    assert placed == {"mast", "sonar", bag.FRAME}
    assert heard["/tf"][-1].transforms[0].header.stamp == heard["odom"][-1].header.stamp
    track = [(seconds(m.header.stamp), m.pose.pose.position.x) for m in heard["odom"]]
    travelled = np.diff(np.interp(stamps, *np.transpose(track)))
    assert np.median(travelled) == pytest.approx(bag.SPEED * bag.PERIOD, abs=1e-4)


def test_a_sequences_poses_become_odometry_and_its_guessed_camera_stays_a_guess(
    rig, tmp_path, make_picture
):
    (tmp_path / "images").mkdir()
    for index in range(2):
        cv2.imwrite(str(tmp_path / f"images/{index}.png"), make_picture(32, 24, index))
    (tmp_path / "poses.txt").write_text("5.0 0 0 0 0 0 0 1\n5.1 0.5 0 0 0 0.6 0 0.8\n")
    source = {"source": str(tmp_path / "images"), "poses": str(tmp_path / "poses.txt")}
    rig.start("replay", **source, loop=True, publish_guess=False)
    poses, infos = rig.listen("odom", Odometry), rig.listen("camera_info", CameraInfo)
    images = rig.listen("image", Image)
    rig.until(lambda: len(images) > 2 and poses.stamped(images[1].header) and infos)
    second = poses.stamped(images[1].header)
    assert second.child_frame_id == images[1].header.frame_id
    assert (second.pose.pose.position.x, second.pose.pose.orientation.y) == pytest.approx(
        (0.5, 0.6)
    )
    assert seconds(images[2].header.stamp) > seconds(images[1].header.stamp)
    assert infos[0].width == 32 and not any(infos[0].k)


@pytest.mark.parametrize(
    ("parameters", "explanation"),
    [
        ({}, "source is not set"),
        ({"source": "/no/such"}, "/no/such does not exist"),
        ({"loop": 3}, "true or false"),
    ],
)
def test_a_bad_start_exits_non_zero(rig, parameters, explanation):
    node = rig.start("replay", **parameters)
    assert node.wait() == 1 and explanation in node.log

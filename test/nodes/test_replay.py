"""replay_node as a camera."""

import cv2
import numpy as np
import pytest
from ros_rig import pixels_of
from sensor_msgs.msg import CameraInfo, Image, Imu, PointCloud2, Range

from mono_depth_ros.nodes.support.messages import seconds
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.imaging.pixels import Picture
from mono_depth_ros.sensor_messages import cloud_points
from mono_depth_ros.sources.source import Frame, Reading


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


def test_a_bag_keeps_its_pace_calibration_truth_and_sensors(rig, tmp_path, make_picture):
    pytest.importorskip("rosbags")
    from mono_depth_ros.nodes.recorder import write_frames
    from mono_depth_ros.sources.bags.writer import BagWriter

    def frame(stamp):
        def add(sensors):
            sensors.add_range(stamp - 0.01, 2.5, 0.4, 0.2, 100)
            sensors.add_imu(stamp, (0, 0.6, 0, 0.8))
            sensors.add_points(stamp, np.array([[1.0, 2, 3]]))

        picture, truth = Picture.from_rgb(make_picture(32, 24)), np.full((24, 32), 3, np.float32)
        camera = Camera.from_focal(32, 24, 40.0)
        return Frame("", stamp, picture, camera, truth, readings=[Reading("range", None, add)])

    with BagWriter(tmp_path / "bag") as bag:
        write_frames(bag, map(frame, (100.0, 100.5, 101.0)))
    node = rig.start("replay", source=str(tmp_path / "bag"))
    kinds = {"range": Range, "imu": Imu, "anchor_points": PointCloud2, "truth/image": Image}
    kinds |= {"camera_info": CameraInfo, "image": Image}
    heard = {topic: rig.listen(topic, kind) for topic, kind in kinds.items()}
    rig.until(lambda: node.popen.poll() is not None and all(heard.values()))
    assert node.wait() == 0
    stamps = [seconds(image.header.stamp) for image in heard["image"]]
    assert len(stamps) == 3 and stamps[2] - stamps[0] > 0.7
    echo = heard["range"][-1]
    assert (echo.range, stamps[2] - seconds(echo.header.stamp)) == pytest.approx(
        (2.5, 0.01), abs=1e-5
    )
    assert heard["imu"][-1].orientation.y == 0.6
    assert cloud_points(heard["anchor_points"][-1]).tolist() == [[1, 2, 3]]
    assert heard["camera_info"][-1].k[0] == 40
    assert pixels_of(heard["truth/image"][-1]) == pytest.approx(3)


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

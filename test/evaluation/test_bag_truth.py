"""Topics, stamps and geometry, on scenes whose depth is known in closed form."""

import dataclasses
import struct

import numpy as np
import pytest
from bag_builder import BODY_TO_OPTICAL, OPTICAL, axes, rvl_bytes
from rosbags.typesys import Stores

from mono_depth_ros.errors import InputError
from mono_depth_ros.evaluation.opening import open_source
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.settings import Settings

CAMERA = Camera.from_fov(64, 48, 60)
PLANE = np.array([0.3, -0.2, 1.0]) / 3  # Points p of a slanted wall have PLANE . p = 1.


def wall(camera, turn=None, place=(0, 0, 0)):
    """The wall's depth image, from a camera posed in the optical frame."""
    rays = camera.rays if turn is None else camera.rays @ turn.T
    return ((1 - PLANE @ place) / (rays @ PLANE)).astype(np.float32)


def assert_is_wall(truth, share, tolerance=0.01):
    seen = truth > 0
    assert seen.mean() > share
    expected = wall(CAMERA.resized(truth.shape[::-1]))
    np.testing.assert_allclose(truth[seen], expected[seen], rtol=tolerance)


def read(bag, tmp_path, **choices):
    tmp_path.mkdir(exist_ok=True)
    path = tmp_path / ("flight.bag" if bag.ros1 else "flight")
    with open_source(path if path.exists() else bag.write(path), **choices) as source:
        return list(source.frames()), source.parts, " ".join(source.notes)


@pytest.mark.parametrize(
    "form", ["mm", "big-endian", "padded", "png", "inverse png", "rvl", "inverse rvl"]
)
def test_depth_encodings_at_another_size(flight, tmp_path, form):
    bag, depth = flight(1, truth=False), wall(CAMERA.resized((32, 24)))
    depth[0, 0] = np.nan
    mm = np.rint(np.nan_to_num(depth) * 1000).astype(np.uint16)
    inverse = np.nan_to_num(10100 / depth - 1009).astype(np.uint16)
    head = struct.pack("<iff", 0, 10100, -1009)
    if form == "padded":
        bag.image("/kinect", 0, np.hstack([depth, depth]), width=32)
    elif form == "png":
        bag.compressed("/kinect", 0, mm, ".png", bytes(12), "16UC1; compressedDepth png")
    elif form.endswith("rvl"):
        encoding, values = ("16UC1", mm) if form == "rvl" else ("32FC1", inverse)
        data = np.frombuffer(head + rvl_bytes(values), np.uint8)
        bag.add(
            "/kinect", "CompressedImage", 0, format=f"{encoding}; compressedDepth rvl", data=data
        )
    elif form == "inverse png":
        bag.compressed("/kinect", 0, inverse, ".png", head, "32FC1; compressedDepth png")
    else:
        bag.image("/kinect", 0, mm if form == "mm" else mm.byteswap(), is_bigendian=form != "mm")
    truth = read(bag, tmp_path)[0][0].truth
    assert_is_wall(truth, 0.99, 0.001)
    assert not truth[0, 0] > 0


@pytest.mark.parametrize("store", [Stores.ROS2_JAZZY, Stores.ROS1_NOETIC])
def test_another_camera_is_registered_through_a_chain_of_transforms(flight, tmp_path, store):
    bag, other = flight(1, truth=False, store=store), Camera.from_fov(100, 90, 85)
    half = np.radians(8) / 2
    bag.transform("base", OPTICAL, (1, 0, 0), BODY_TO_OPTICAL)
    bag.transform("base", "mount", (0.8, -0.3, 0.1), BODY_TO_OPTICAL)
    bag.transform("/mount", "tof", quaternion=(0, np.sin(half), 0, np.cos(half)))
    depth = wall(other, Pose.from_degrees(0, 8, 0).rotation, (0.3, -0.1, -0.2))
    bag.image("/tof/image", 0.004, depth, frame="tof")
    bag.info("/tof/camera_info", 0, other, frame="tof")
    assert_is_wall(read(bag, tmp_path)[0][0].truth, 0.9)


def test_a_wider_lens_in_the_same_place(flight, tmp_path):
    bag, other = flight(1, truth=False), Camera.from_fov(120, 60, 100)
    bag.image("/tof/image", 0, wall(other))
    bag.info("/tof/camera_info", 0, other)
    assert_is_wall(read(bag, tmp_path)[0][0].truth, 0.99)


def test_truth_of_a_distorted_picture_is_rectified_with_it(flight, make_picture, tmp_path):
    import cv2

    bag, lens = flight(0), dataclasses.replace(CAMERA, distortion=(-0.3, 0.1, *[0.0] * 6))
    pixels = np.indices((64, 48), np.float32).T.reshape(-1, 1, 2)
    rays = cv2.undistortPoints(pixels, np.reshape(lens.k, (3, 3)), np.array(lens.distortion))
    depth = 1 / (rays.reshape(48, 64, 2) @ PLANE[:2] + PLANE[2])
    bag.image("/image", 0, make_picture(64, 48))
    bag.info("/camera_info", 0, lens)
    bag.image("/aligned/depth", 0, depth.astype(np.float32))
    assert_is_wall(read(bag, tmp_path)[0][0].truth, 0.99, 0.008)


def test_a_lidar_cloud_loses_what_is_behind_or_hidden(flight, tmp_path):
    bag, coarse = flight(1, truth=False), CAMERA.resized((16, 12))
    bag.transform("lidar", OPTICAL, (0.2, 0, -0.3), BODY_TO_OPTICAL)
    seen = (coarse.rays * wall(coarse)[..., None]).reshape(-1, 3)
    points = np.vstack([seen, -seen, seen * (3.1, 3.1, 3), np.full((1, 3), np.nan)])
    bag.cloud("/points", 0, points[:, [2, 0, 1]] * (1, -1, -1) + (0.2, 0, -0.3), frame="lidar")
    truth = read(bag, tmp_path)[0][0].truth
    assert_is_wall(truth, 0.06)


def test_a_range_is_truth_at_the_centre_of_its_beam(flight, tmp_path):
    bag = flight(3, truth=False)
    bag.transform("sonar", OPTICAL, (-0.5, 0, 0), BODY_TO_OPTICAL)
    for index, metres in enumerate((2.0, 0.0, 30.0)):
        bag.add("/ping", "Range", index / 10, "sonar", range=metres, max_range=30)
    frames = read(bag, tmp_path)[0]
    assert frames[0].truth[23:25, 31:33].sum() == frames[0].truth.sum() == 2.5
    assert not frames[1].truth.any() and not frames[2].truth.any()


def test_a_range_that_looks_down_is_no_truth(flight, tmp_path):
    bag = flight(1, truth=False)
    bag.add("/ping", "Range", 0, "/rangefinder", range=2.0)
    frames, _, notes = read(bag, tmp_path)
    assert not frames[0].truth.any() and "nothing in the camera's view" in notes


def test_truth_from_an_unknown_place_is_not_guessed(flight, tmp_path):
    bag = flight(1, truth=False)
    bag.image("/tof/image", 0, wall(CAMERA), frame="tof")
    frames, _, notes = read(bag, tmp_path)
    assert frames[0].truth is None and "--truth-pose" in notes
    with pytest.raises(InputError, match="no transform leads"):
        read(bag, tmp_path, truth_topic="/tof/image")
    assert_is_wall(read(bag, tmp_path, truth_pose=[0] * 6)[0][0].truth, 0.99)


def test_truth_is_matched_by_stamp_however_late_it_came(flight, tmp_path):
    bag = flight(8, truth=False)
    for index in (0, 1, 2, 4, 5, 6, 7):
        wild = 900 if index == 5 else 0
        depth = np.full((3, 4), index + 1, np.float32)
        bag.image("/tof", index / 10 + 0.02 + wild, depth, delay=0.05 - wild)
    found = [f.truth is not None and f.truth[0, 0] for f in read(bag, tmp_path)[0]]
    assert found[:5] == [1, 2, 3, False, 5] and found[5:] == [False, 7, 8]


def test_truth_on_another_clock_is_reported(flight, tmp_path):
    bag = flight(2, truth=False)
    bag.image("/tof", 500, wall(CAMERA))
    assert "share a clock" in read(bag, tmp_path)[2]
    assert read(bag, tmp_path, max_gap=501)[0][0].truth is not None


def test_several_candidates_are_listed(flight, make_picture, tmp_path):
    bag = flight(1)
    bag.compressed("/camera/image_raw/compressed", 0, make_picture(64, 48))
    bag.image("/rear/image", 0, make_picture(64, 48))
    bag.image("/tof", 0, wall(CAMERA))
    with pytest.raises(InputError, match=r"--image-topic:\n  /camera/image_raw .*\n  /rear/image "):
        read(bag, tmp_path)
    with pytest.raises(InputError, match=r"--truth-topic:\n  /tof .*\n  /truth/image "):
        read(bag, tmp_path, image_topic="rear/image")
    with pytest.raises(InputError, match=r"(?s)no such topic.*/rear/image"):
        read(bag, tmp_path, image_topic="/typo")
    frames, parts, notes = read(bag, tmp_path, image_topic="/rear/image", truth_topic="none")
    assert parts == {"image": "/rear/image"} and "--fov" in notes


@pytest.mark.parametrize("space", ["", "/front"])
def test_the_nodes_own_outputs_are_never_truth(flight, make_picture, tmp_path, space):
    bag, picture = flight(1, truth=False), make_picture(64, 48)
    for name in ("image", "image_raw", "uncertainty"):
        bag.image(f"{space}/depth/{name}", 0, wall(CAMERA))
    bag.image(f"{space}/depth/rgb", 0, picture)
    bag.cloud(f"{space}/depth/points", 0, np.ones((4, 3)))
    bag.add(f"{space}/nearest", "Range", 0, range=1.0)
    bag.compressed(f"{space}/restored/image/compressed", 0, picture)
    bag.compressed(f"{space}/recording/image/compressed", 0, picture)
    expected = {"image": f"{space}/recording/image/compressed", "depth": f"{space}/depth/image"}
    assert read(bag, tmp_path)[1] == expected


@pytest.mark.parametrize(("space", "frame"), [("/camera", OPTICAL), ("", "depth_camera_link")])
def test_a_depth_camera_with_the_nodes_topic_name_is_truth(flight, tmp_path, space, frame):
    bag = flight(1, truth=False)
    bag.transform(OPTICAL, "depth_camera_link")
    bag.image(f"{space}/depth/image_raw", 0, wall(CAMERA), frame=frame)
    assert read(bag, tmp_path)[1]["truth"] == f"{space}/depth/image_raw"


@pytest.mark.parametrize(
    "label", ["16UC1; jpeg compressed ", "32FC1; jpeg compressed mono8", "jpeg"]
)
def test_depth_in_8_bits_is_neither_truth_nor_image(flight, tmp_path, label):
    bag, mm = flight(1, truth=False), np.rint(wall(CAMERA) * 1000).astype(np.uint16)
    bag.compressed("/tof/image/compressed", 0, (mm >> 8).astype(np.uint8), format=label)
    if label != "jpeg":
        _, parts, notes = read(bag, tmp_path / "alone")
        assert "truth" not in parts and "8 bits" in notes
    packed = ".png", bytes(12), "16UC1; compressedDepth png"
    bag.compressed("/tof/image/compressedDepth", 0, mm, *packed)
    frames, parts, notes = read(bag, tmp_path)
    assert (parts["truth"], notes) == ("/tof/image/compressedDepth", "")
    assert_is_wall(frames[0].truth, 0.99)


@pytest.mark.parametrize("extra", [b"", struct.pack("<f", 0.0005)])
def test_a_bag_of_the_realsense_recorder(flight, make_picture, tmp_path, extra):
    bag, wide = flight(0, store=Stores.ROS1_NOETIC), Camera.from_fov(64, 48, 85)
    depth, colour = "/device_0/sensor_0/Depth_0", "/device_0/sensor_1/Color_0"
    place = Pose.from_degrees(0, 5, 0, (0.2, 0, 0))  # Takes depth's points to the colour camera.
    steps = np.rint(wall(wide, place.rotation, place.translation) * 2000).astype(np.uint16)
    bag.image(f"{depth}/image/data", 0, steps, frame="0", encoding="mono16")
    bag.image(f"{colour}/image/data", 0, make_picture(64, 48), frame="0")
    bag.add("/device_0/sensor_0/option/Depth Units/value", "std_msgs/msg/Float32", 0, data=0.0005)
    for stream, camera, pose in (
        (depth, wide, Pose.from_degrees(0, 0, 0)),
        (colour, CAMERA, place),
    ):
        bag.info(f"{stream}/info/camera_info", 0, camera, frame="")
        parts = {"translation": axes(pose.translation), "rotation": axes(pose.quaternion)}
        bag.add(f"{stream}/tf/0", "geometry_msgs/msg/Transform", 0, **parts)
    bag.after_images = extra
    (frame,), _, notes = read(bag, tmp_path)
    assert (frame.camera, notes) == (CAMERA, "")
    assert_is_wall(frame.truth, 0.9)


def test_a_sensor_on_a_servo_is_registered_by_tf_at_each_stamp(flight, tmp_path):
    bag, other = flight(3, truth=False), Camera.from_fov(100, 90, 95)
    for index in range(3):
        pose = Pose.from_degrees(0, 6 * index, 0, (0.1, 0, 0))
        bag.transform(OPTICAL, "tof", pose.translation, pose.quaternion, time=index / 10)
        bag.image(
            "/tof/image", index / 10, wall(other, pose.rotation, pose.translation), frame="tof"
        )
    bag.info("/tof/camera_info", 0, other, frame="tof")
    for frame in read(bag, tmp_path)[0]:
        assert_is_wall(frame.truth, 0.9, 0.015)


@pytest.mark.parametrize("sensor", ["depth camera", "lidar"])
def test_truth_is_not_registered_to_a_guessed_camera(flight, make_picture, tmp_path, sensor):
    bag, other = flight(0), Camera.from_fov(64, 48, 90)
    bag.image("/camera/image", 0, make_picture(64, 48))
    if sensor == "lidar":
        bag.cloud("/points", 0, (CAMERA.rays * wall(CAMERA)[..., None]).reshape(-1, 3))
    else:
        bag.image("/tof/image", 0, wall(other))
        bag.info("/tof/camera_info", 0, other)
    (frame,), _, notes = read(bag, tmp_path)
    assert frame.truth is None and "no calibration" in notes
    (frame,), _, _ = read(bag, tmp_path, settings=Settings(horizontal_fov_deg=60))
    assert_is_wall(frame.truth, 0.99)


def test_depth_whose_calibration_is_in_doubt_is_not_taken_as_aligned(flight, tmp_path):
    bag = flight(1, truth=False)
    bag.image("/tof/image", 0, wall(CAMERA))
    for name in ("near", "far"):
        bag.info(f"/tof/{name}/info", 0, Camera.from_fov(64, 48, 90))
    with pytest.raises(InputError, match="could be any of /tof/far/info, /tof/near/info"):
        read(bag, tmp_path, truth_topic="/tof/image")


@pytest.mark.parametrize("scale", [0.001, 1000])
def test_truth_in_another_unit_is_refused_until_it_is_scaled(flight, tmp_path, scale):
    bag = flight(2, truth=False)
    bag.image("/tof", 0.1, (wall(CAMERA) / scale).astype(np.float32))
    with pytest.raises(InputError, match=f"/tof reads about .* --truth-scale {scale};"):
        read(bag, tmp_path)
    assert_is_wall(read(bag, tmp_path, truth_scale=scale)[0][1].truth, 0.99)


@pytest.mark.parametrize("release", ["this", "earlier"])
def test_a_recorded_guess_is_no_calibration(flight, make_picture, tmp_path, release):
    bag, guess = flight(0), Camera.from_fov(64, 48, 80)
    bag.compressed("/rov/recording/image/compressed", 0, make_picture(64, 48))
    bag.image("/rov/depth/image", 0, wall(CAMERA))
    bag.info("/rov/depth/camera_info", 0, guess)
    if release == "this":
        bag.add("/rov/recording/camera_info", "CameraInfo", 0, width=64, height=48)
    else:
        bag.info("/rov/recording/camera_info", 0, guess)
        bag.status(0, "rov/mono_depth: calibration", {"source": "horizontal_fov_deg"})
    (frame,), _, notes = read(bag, tmp_path)
    assert frame.camera.fx == pytest.approx(guess.fx) and notes.startswith("Pictures without a cal")
    (frame,), _, _ = read(bag, tmp_path, fov_given=True)
    assert frame.camera == Camera.from_fov(64, 48, 70) and not frame.calibrated
    np.testing.assert_array_equal(frame.recorded, wall(CAMERA))

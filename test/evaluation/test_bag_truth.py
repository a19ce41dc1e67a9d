"""Topics, stamps and geometry, on scenes whose depth is known in closed form."""

import dataclasses
import struct

import numpy as np
import pytest
from bag_builder import BODY_TO_OPTICAL, OPTICAL
from rosbags.typesys import Stores

from mono_depth_ros.errors import InputError
from mono_depth_ros.evaluation.opening import open_source
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.scale.readings import rotation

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
    path = tmp_path / ("flight.bag" if bag.ros1 else "flight")
    with open_source(path if path.exists() else bag.write(path), **choices) as source:
        return list(source.frames()), source.parts, " ".join(source.notes)


@pytest.mark.parametrize("form", ["mm", "big-endian", "padded", "png", "inverse png"])
def test_depth_encodings_at_another_size(flight, tmp_path, form):
    bag, depth = flight(1, truth=False), wall(CAMERA.resized((32, 24)))
    depth[0, 0] = np.nan
    mm = np.rint(np.nan_to_num(depth) * 1000).astype(np.uint16)
    if form == "padded":
        bag.image("/kinect", 0, np.hstack([depth, depth]), width=32)
    elif form == "png":
        bag.compressed("/kinect", 0, mm, ".png", bytes(12), "16UC1; compressedDepth png")
    elif form == "inverse png":
        inverse = np.nan_to_num(10100 / depth - 1009).astype(np.uint16)
        head = struct.pack("<iff", 0, 10100, -1009)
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
    depth = wall(other, rotation(0, 8, 0), (0.3, -0.1, -0.2))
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
    with pytest.raises(InputError, match="no static transform"):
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

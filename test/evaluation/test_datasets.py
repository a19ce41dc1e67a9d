"""Each publisher's layout in miniature."""

import cv2
import h5py
import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from mono_depth_ros.errors import InputError
from mono_depth_ros.evaluation.metrics import score
from mono_depth_ros.evaluation.opening import open_source
from mono_depth_ros.sources.datasets.plain import read_index

DEPTH = np.linspace(1, 4, 48 * 64, dtype=np.float32).reshape(48, 64)
MM = np.rint(DEPTH * 1000).astype(np.uint16)


@pytest.fixture
def rgb(make_picture):
    return make_picture(64, 48)


def save(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    assert cv2.imwrite(str(path), array[..., ::-1] if array.ndim == 3 else array)


def read(path, **choices):
    with open_source(path, **choices) as source:
        return list(source.frames())


@pytest.fixture
def plain(tmp_path, rgb):
    rows = ["001,test,hall,50,kinect", "002,test,yard,,lidar", "003,train,lab,50,kinect"]
    for row, factor in zip(rows, (1, 2, 3), strict=True):
        save(tmp_path / f"set/rgb/{row[:3]}.jpg", rgb)
        save(tmp_path / f"set/depth/{row[:3]}.png", MM * factor)
    (tmp_path / "set/index.csv").write_text("\n".join(["id,split,scene,fx,origin", *rows]))
    return tmp_path / "set"


def test_plain_layout(plain):
    save(plain / "depth/002.png", np.array([[0, 1234, 65535]], np.uint16))
    hall, yard = read(plain)
    assert (hall.scene, hall.camera.fx, hall.stamp) == ("hall", 50, None)
    assert yard.camera.horizontal_fov_deg == pytest.approx(70)
    assert yard.truth.tolist() == [[0, pytest.approx(1.234), np.inf]]
    assert [f.name for f in read(plain, split="all", origins=["kin*"])] == ["001", "003"]
    with pytest.raises(InputError, match="scenes are: hall, yard"):
        read(plain, scenes=["lab"])


def test_an_index_that_a_spreadsheet_saved(plain):
    (plain / "index.csv").write_text("Frames\r\nID;Split;FX\r\n1;Test;50,5\r\n\r\n3;Train;\r\n")
    (entry,) = read_index(plain)
    assert (entry.id, entry.fx, entry.load()[2][0, 0]) == ("001", 50.5, 1)


def test_an_id_with_a_zero_byte_is_named(plain):
    (plain / "index.csv").write_text("id\n00\x001\n")
    with pytest.raises(InputError, match="index.csv"):
        read(plain)


def test_stamps_make_a_video(plain):
    (plain / "timestamps.csv").write_text("id,rgb_stamp\n001,10.5\n002,10.6\n")
    assert [frame.stamp for frame in read(plain)] == [10.5, 10.6]


def test_a_bad_file_is_named_and_the_rest_scored(plain, run, tiny_model):
    save(plain / "depth/002.png", np.zeros((4, 4), np.uint8))
    numbers = run(plain, "--model", tiny_model)
    assert numbers["results"][0]["frames"] == 1
    assert "002.png is uint8" in numbers["warnings"][0]


def test_the_constant_map(plain, run, tiny_model):
    def baseline(*options):
        return run(plain, "--model", tiny_model, *options)["baseline"]["unscaled"]["per_image"]

    assert baseline()["rel"] == pytest.approx((2 + 0.5) / 2, rel=0.001)
    assert baseline("--constant", plain) == baseline()
    index = plain / "index.csv"
    index.write_text(index.read_text().rpartition("\n")[0])
    truths = [MM / 1000, MM / 500]
    mean = np.exp(np.mean(np.log(truths)))
    expected = score((np.full((1, 1), mean), truth) for truth in truths)
    assert baseline() == pytest.approx(expected, rel=1e-4)
    assert baseline("--constant", mean) == pytest.approx(expected, rel=1e-4)


def test_grey_input(plain, run, make_model):
    save(plain / "rgb/001.jpg", np.dstack([MM % 199, MM * 0, MM * 0]).astype(np.uint8))
    options = "--model", make_model(gain=0.5), "--grey", "--set", "reject_blank=false"
    numbers = run(plain, "--scene", "hall", *options)
    colour, grey = (result["ratio_to_truth"] for result in numbers["results"])
    assert grey / colour == pytest.approx(np.exp(0.5 * 99 * (0.299 - 1) / 64), rel=0.15)


def labelled(path, rgb, count):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("images", (count, 3, 64, 48), np.uint8)[:3] = rgb.T
        file.create_dataset("depths", (count, 64, 48), np.float32)[:3] = DEPTH.T
        name = file.create_dataset("#refs#/a", data=[[ord(c)] for c in "den_01"], dtype="u2")
        file.create_dataset("scenes", data=[[name.ref] * count], dtype=h5py.ref_dtype)


def test_nyu_labelled_file(tmp_path, rgb):
    labelled(path := tmp_path / "nyu_depth_v2_labeled.mat", rgb, 1449)
    with pytest.raises(InputError, match="splits.mat"):
        read(path)
    savemat(tmp_path / "splits.mat", {"trainNdxs": [[2]], "testNdxs": [[1], [3]]})
    for frames in (read(path), read(tmp_path)):
        assert [(f.name, f.scene) for f in frames] == [("00000", "den_01"), ("00002", "den_01")]
        assert (frames[1].picture.rgb() == rgb).all() and (frames[1].truth == DEPTH).all()
        assert frames[1].camera.fx == pytest.approx(51.8858)


@pytest.mark.parametrize(
    ("image", "depth", "split"),
    [
        ("data/nyu2_test/00008_colors.png", "00008_depth.png", "test"),
        ("data/nyu2_train/den_0001_out/7.jpg", "7.png", "train"),
        ("official_splits/test/den/rgb_00008.jpg", "sync_depth_00008.png", "test"),
    ],
)
def test_nyu_picture_folders(tmp_path, rgb, image, depth, split):
    save(tmp_path / image, rgb)
    stored = np.rint(DEPTH * 25.5).astype(np.uint8) if split == "train" else MM
    save((tmp_path / image).with_name(depth), stored)
    (frame,) = read(tmp_path, split=split)
    np.testing.assert_allclose(frame.truth, DEPTH, atol=0.02)


def test_squid_by_the_protocol_of_table_5(tmp_path, rgb, run, tiny_model):
    first, second = (tmp_path / "squid" / s for s in ("Katzaa/image_set_01", "Satil/image_set_02"))
    distance = np.full((183, 274), 4.0)
    distance[:, :137] = np.nan
    save(first / "LFT_3008resizedUndistort.tif", rgb.astype(np.uint16) * 257)
    savemat(first / "distanceFromCamera.mat", {"dist_map_l": distance, "dist_map_r": distance * 2})
    second.mkdir(parents=True)
    points = {"xyzPointsLeft": distance[..., None] * (0.6, 0, 0.8), "imgLeftUndistorted": rgb / 255}
    savemat(second / "xyzPoints.mat", points)
    for frame in read(tmp_path / "squid"):
        assert np.abs(frame.picture.rgb() - rgb.astype(int)).max() <= 1
    plain, restored = run(tmp_path / "squid", "--model", tiny_model)["results"]
    assert restored["restoration"] and not plain["restoration"]
    (band,) = restored["unscaled"]["bands"]
    assert (band["pixels"], band["rel"]) == (2 * 48 * 32, pytest.approx(0.5))


def test_flsea(tmp_path, rgb):
    for dive in ("canyons/flatiron/flatiron", "red_sea/pier_path/pier_path"):
        save(tmp_path / dive / "imgs/16233051861828957.tiff", rgb)
        save(tmp_path / dive / "seaErra/16233051861828957_SeaErra.tiff", rgb // 2)
        save(tmp_path / dive / "depth/16233051861828957_SeaErra_abs_depth.tif", DEPTH)
    canyon, reef = read(tmp_path)
    assert (canyon.scene, canyon.stamp) == ("flatiron", 1623305186.1828957)
    assert [round(f.camera.horizontal_fov_deg) for f in (canyon, reef)] == [45, 41]
    assert (reef.picture.rgb() == rgb).all() and (reef.truth == DEPTH).all()


def test_a_folder_of_pictures_has_no_truth(plain, run, tiny_model):
    numbers = run(plain / "rgb", "--model", tiny_model, "--fov", 80)
    assert (numbers["source"]["frames"], numbers["baseline"]) == (3, None)


CAMERA_YAML = """image_width: 128
image_height: 96
camera_matrix: {rows: 3, cols: 3, data: [100, 0, 60, 0, 102, 50, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [%s, 0, 0, 0, 0]}
"""


def poses(*rows):
    return "".join(f"{time} {x} 0 0 0 0 0 1\n" for time, x in rows)


def test_a_sequence_has_a_camera_poses_and_depth_for_some_frames(plain, tmp_path):
    (plain / "camera.yaml").write_text(CAMERA_YAML % 0)
    (plain / "poses.txt").write_text(poses((5, 0), (5.5, 1), (6, 2)))
    (plain / "depth/002.png").unlink()
    with open_source(plain) as source:
        first, second = source.frames()
        assert not list(source.notes) and source.parts["poses"] == "poses.txt"
    assert (first.camera.fx, first.camera.fy, first.camera.cx) == (50, 51, 29.75)
    assert first.truth is not None and second.truth is None
    assert (second.stamp, second.pose.translation[0]) == (5.5, 1)

    (plain / "odometry.txt").write_text(poses((5, 0), (5.5, 1.1), (6, 2.2)))
    second = read(plain)[1]
    assert (second.pose.translation[0], second.true_pose.translation[0]) == (1.1, 1)
    assert read(plain, poses="none")[1].pose is None
    (tmp_path / "fast.txt").write_text(poses((5, 0), (5.4, 4), (5.6, 6), (5.7, 7)))
    assert read(plain, poses=str(tmp_path / "fast.txt"))[1].pose.translation[0] == pytest.approx(5)


def test_ground_truth_is_rectified_with_the_image(plain):
    (plain / "camera.yaml").write_text(CAMERA_YAML % -0.3)
    frame = read(plain)[0]
    u, v = frame.camera.project(*frame.camera.rays[3, 4, :2])
    assert round(v) != 3 and frame.truth[3, 4] == pytest.approx(MM[round(v), round(u)] / 1000)


def test_an_image_is_turned_as_its_exif_says(plain, rgb):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(rgb)).save(plain / "rgb/001.jpg", exif=exif, quality=98, subsampling=0)
    assert cv2.PSNR(read(plain)[0].picture.rgb(), rgb) > 35
    save(plain / "depth/001.png", np.rot90(MM))
    with open_source(plain) as source:
        assert [frame.name for frame in source.frames()] == ["002"]
        assert "same way up" in " ".join(source.notes)


def test_tum_rgbd(tmp_path, rgb):
    root = tmp_path / "renamed"
    header = "# color images\n# file: 'rgbd_dataset_freiburg2_xyz.bag'\n# timestamp filename\n"
    times = {"rgb": ["1311867170.46", "1311867170.56"], "depth": ["1311867170.45"]}
    for kind, array in (("rgb", rgb), ("depth", MM * 5)):
        for time in times[kind]:
            save(root / kind / f"{time}.png", array)
        rows = "".join(f"{time} {kind}/{time}.png\n" for time in times[kind])
        (root / f"{kind}.txt").write_text(header + rows)
    rows = poses((1311867170.4, 0), (1311867170.5, 1), (1311867170.5, 1), (1311867171.5, 2))
    (root / "groundtruth.txt").write_text("# timestamp tx ty tz qx qy qz qw\n" + rows)
    for path in (root, tmp_path):
        first, second = read(path)
        np.testing.assert_allclose(first.truth, DEPTH, atol=1e-3)
        assert first.camera.fx == pytest.approx(52.09) and first.stamp == 1311867170.46
        assert first.pose.translation[0] == pytest.approx(0.6, abs=1e-3)
        assert second.truth is None and second.pose is None


def test_kitti_selection(tmp_path, rgb):
    root = tmp_path / "depth_selection/val_selection_cropped"
    name = "2011_09_26_drive_0002_sync_{}_0000000005_image_02"
    save(root / "image" / f"{name.format('image')}.png", rgb)
    for kind, steps in (("groundtruth_depth", 256), ("velodyne_raw", 100)):
        save(root / kind / f"{name.format(kind)}.png", np.rint(DEPTH * steps).astype(np.uint16))
    (root / "intrinsics").mkdir()
    (root / "intrinsics" / f"{name.format('image')}.txt").write_text("72 0 30 0 72 20 0 0 1 \n")
    (frame,) = read(tmp_path)
    np.testing.assert_allclose(frame.truth, DEPTH, atol=0.002)
    assert (frame.camera.fx, frame.camera.cy, frame.stamp) == (72, 20, None)
    (root / "intrinsics").rename(root / "other")
    assert read(root)[0].camera.horizontal_fov_deg == pytest.approx(81.4)


def test_kitti_drives(tmp_path, rgb):
    drive = "2011_09_26_drive_0002_sync"
    depth = tmp_path / "val" / drive / "proj_depth/groundtruth/image_02/0000000001.png"
    save(depth, np.rint(DEPTH * 256).astype(np.uint16))
    with pytest.raises(InputError, match="images are in the raw data"):
        read(tmp_path)
    day = tmp_path / "raw/2011_09_26"
    for number in (0, 1):
        save(day / drive / f"image_02/data/{number:010}.png", rgb)
    (day / drive / "image_02/timestamps.txt").write_text(
        "2011-09-26 13:02:25.964389698\n2011-09-26 13:02:26.068550587\n"
    )
    (day / "calib_cam_to_cam.txt").write_text(
        "calib_time: 09-Jan-2012 13:57:47\nP_rect_02: 7.2e+01 0 30 44 0 72 20 0.2 0 0 1 0.003\n"
    )
    for path in (tmp_path, tmp_path / "val"):
        first, second = read(path)
        assert first.truth is None and second.camera.fx == 72
        assert second.stamp - first.stamp == pytest.approx(0.104161, abs=1e-6)
        np.testing.assert_allclose(second.truth, DEPTH, atol=0.002)
    assert [frame.truth for frame in read(day / drive)] == [None, None]

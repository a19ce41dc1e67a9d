"""Image files, calibrations and trajectories, as other programs write them."""

import cv2
import numpy as np
import pytest
import yaml

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.sources.calibration import read_camera
from mono_depth_ros.sources.images import read_image, read_photo
from mono_depth_ros.sources.media import list_files
from mono_depth_ros.sources.trajectory import read_trajectory

Image = pytest.importorskip("PIL.Image")
Rational = pytest.importorskip("PIL.TiffImagePlugin").IFDRational
RGB = cv2.resize(np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8), (64, 48))


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.jfif", "RGB", {"progressive": True}),
        ("a.JPG", "CMYK", {}),
        ("a.jpg", "RGB", {"format": "PNG"}),
        ("frame0001", "RGB", {"format": "JPEG"}),
        ("a.png", "P", {}),
        ("a.png", "RGBA", {}),
        ("a.tif", "RGB", {}),
        ("a.tiff", "RGBA", {"compression": "tiff_lzw"}),
        ("a.ppm", "RGB", {}),
        ("a.pgm", "L", {}),
        ("a.webp", "RGB", {"lossless": True}),
        ("a.bmp", "RGB", {}),
    ],
)
def test_each_format_is_listed_and_read(tmp_path, name, mode, options):
    image = Image.fromarray(RGB).convert(mode)
    image.save(tmp_path / name, **options)
    (path,) = list_files([tmp_path])
    assert cv2.PSNR(read_image(path).rgb(), np.array(image.convert("RGB"))) > 30


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 1), (8, 3)])
def test_a_photo_is_turned_upright(tmp_path, suffix, orientation, turns):
    if suffix == ".png" and cv2.__version__.startswith("4.5."):
        pytest.skip("this OpenCV reads no EXIF data in a PNG")
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.rot90(RGB, turns)).save(tmp_path / f"a{suffix}", exif=exif)
    assert cv2.PSNR(read_image(tmp_path / f"a{suffix}").rgb(), RGB) > 30


@pytest.mark.parametrize(
    ("tags", "focal"),
    [
        ({0xA405: 26}, 26 / 43.267 * 80),
        ({0x920A: Rational(4), 0xA20E: Rational(500), 0xA210: 4, 0xA002: 4000, 0xA003: 3000}, 32),
        ({0xA405: 26, 0xA002: 4000, 0xA003: 2000}, None),  # Cropped since.
        ({0xA405: 0, 0x920A: 4.0}, None),
        ({}, None),
    ],
)
def test_the_focal_length_in_exif(tmp_path, tags, focal):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update(tags)
    Image.fromarray(RGB).save(tmp_path / "a.jpg", exif=exif)
    assert read_photo(tmp_path / "a.jpg")[1] == (focal and pytest.approx(focal, rel=1e-4))


def test_no_file_in_a_folder_is_passed_over_in_silence(tmp_path):
    for name in ("a.HEIC", "b.dng", "notes.txt"):
        (tmp_path / name).write_bytes(b"II*\0")
    (tmp_path / "c.jpg").symlink_to("gone.jpg")
    cv2.imwrite(str(tmp_path / "d.tif"), RGB[..., 0].astype(np.float32))
    warnings = []
    files = list_files([tmp_path], warnings.append)
    assert "notes.txt" in warnings[0]
    for path, cause in zip(files, ["HEIC", "DNG", "No such file", "float32|corrupt"], strict=True):
        with pytest.raises(InputError, match=f"{path.name}: .*({cause})"):
            read_image(path).rgb()


K, D = [500.0, 0, 310, 0, 490, 250, 0, 0, 1], [-0.3, 0.1, 0, 0, 1e-05]
CALIBRATION = {
    "image_width": 640,
    "image_height": 480,
    "camera_matrix": {"rows": 3, "cols": 3, "data": K},
    "distortion_coefficients": {"rows": 1, "cols": 5, "data": D},
}


def test_calibrations_of_ros_opencv_and_topic_echo(tmp_path):
    path = tmp_path / "camera.yaml"
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for name, value in CALIBRATION.items():
        storage.write(name, np.array([value["data"]]) if isinstance(value, dict) else value)
    storage.release()
    echo = {"height": 480, "width": 640, "d": D, "k": K, "p": [0] * 12, "roi": {"width": 0}}
    for text in (
        path.read_text(),
        "\N{BYTE ORDER MARK}" + yaml.dump(CALIBRATION).replace("1.0e-05", "1e-05"),
        yaml.dump(echo) + "---\n",
    ):
        path.write_text(text)
        assert read_camera(path) == Camera.from_info(640, 480, K, D)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no named fields"),
        ("cam0: {intrinsics: [1, 2, 3, 4]}", "no image_width"),
        (yaml.dump(CALIBRATION | {"camera_matrix": {"data": [0] * 9}}), "no usable focal length"),
        (yaml.dump(CALIBRATION | {"image_width": "wide"}), "wide"),
    ],
)
def test_a_bad_calibration_is_explained(tmp_path, text, message):
    (tmp_path / "camera.yaml").write_text(text)
    with pytest.raises(InputError, match=f"camera.yaml.*{message}"):
        read_camera(tmp_path / "camera.yaml")


@pytest.mark.parametrize(
    "text",
    [
        "# time tx ty tz qx qy qz qw\n1.5 2.5 0 0 0 0 0 1\n\n2 nan nan nan nan nan nan nan\n",
        "Flight 7\r\nt,x,y,z,qx,qy,qz,qw\r\n1.5, 2.5, 0, 0, 0, 0, 0, 1\r\n2,NaN,0,0,0,0,0,1",
        "qw,qx,qy,qz,X,Y,Z,time,note\n1,0,0,0,2.5,0,0,1.5,ok\n1,0,0,0,nan,0,0,2,lost",
        "1,5;2,5;0;0;0;0;0;1\n2;nan;0;0;0;0;0;1",
        "1.5e0\t2.5\t0\t0\t0\t0\t0\t-1 # start\n2\tnan\t0\t0\t0\t0\t0\t1",
    ],
)
def test_trajectories(tmp_path, text):
    (tmp_path / "poses.txt").write_text(text)
    (stamp, pose), lost = read_trajectory(tmp_path / "poses.txt").paired([None, None])
    assert (stamp, pose.translation[0], pose.angle, lost) == (1.5, 2.5, 0, (2, None))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 0 0 0 0 1 0 0 0 0 1 0", "12 numbers"),
        ("when x y z qw qx qy qz\n1 0 0 0 1 0 0 0", "w comes first"),
        ("n/a 0 0 0 0 0 0 1\n2 0 0 0 0 0 0 1", "line 1"),
        ("1403636584763555584 0 0 0 0 0 0 1", "give seconds"),
        ("2 0 0 0 0 0 0 1\n1 0 0 0 0 0 0 1", "line 2: the time goes back"),
        ("1 0 0 0 0 0 0 0", "length is 0"),
        ("1 0 0 0 0 0 0 1", "1 poses for 2 images"),
    ],
)
def test_a_bad_trajectory_is_explained(tmp_path, text, message):
    (tmp_path / "poses.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_trajectory(tmp_path / "poses.txt").paired([None, None])

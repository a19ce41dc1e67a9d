"""Videos as cameras and editors write them."""

import sys
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from mono_depth_ros.cli.main import main
from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.sources.media import read_file
from mono_depth_ros.sources.video import VideoWriter, count_frames

SCENE = cv2.resize(np.random.default_rng(0).integers(0, 256, (24, 64, 3), np.uint8), (320, 96))


def view(number):
    return np.ascontiguousarray(SCENE[:, 2 * number : 2 * number + 128])


def record(path, stamps, codec="libx264", container=None, aspect=None, rotation=0):
    with av.open(str(path), "w", container) as file:
        stream = file.add_stream(codec, 25, options={"g": "10", "threads": "1", "qmax": "3"})
        stream.codec_context.width, stream.codec_context.height = 128, 96
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        if rotation:
            stream.set_display_rotation(rotation)
        for number, stamp in enumerate(stamps):
            frame = av.VideoFrame.from_ndarray(view(number), "rgb24")
            frame.pts, frame.time_base = round(stamp * 25), Fraction(1, 25)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def read(path):
    warnings = []
    return list(read_file(path, warnings.append)), warnings


@pytest.mark.parametrize(
    ("name", "codec", "container"),
    [
        ("a.mp4", "libx264", None),
        ("a.MTS", "libx264", "mpegts"),
        ("a.mkv", "libx264", None),
        ("a.avi", "libx264", None),
        ("a.avi", "mjpeg", None),
        ("a.mpg", "mpeg2video", None),
        ("a.h264", "libx264", None),
        ("a: 5%d é.mov", "mpeg4", None),
    ],
)
def test_a_sound_video_gives_every_frame_and_no_warning(tmp_path, name, codec, container):
    path = record(tmp_path / name, np.arange(12) / 25, codec, container)
    stills, warnings = read(path)
    assert [still.number for still in stills] == list(range(count_frames(path))) and not warnings
    assert [still.stamp for still in stills] == pytest.approx(np.arange(12) / 25, abs=1e-3)
    assert cv2.PSNR(stills[7].picture.rgb(), view(7)) > 22


def test_a_tag_that_is_not_utf8_is_no_fault(tmp_path):
    path = record(tmp_path / "a.avi", np.arange(3) / 25, "mjpeg")
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", "café".encode("latin-1")))
    frames, warnings = read(path)
    assert len(frames) == 3 and warnings == []


def test_a_variable_rate_keeps_its_times_through_restore(tmp_path):
    stamps = [0, 0.04, 0.08, 0.6, 0.64, 1.0]
    path = record(tmp_path / "phone.mp4", stamps)
    assert main(["restore", str(path), "--out", str(tmp_path / "out")]) == 0
    for video in (path, tmp_path / "out/phone.mp4"):
        stills, warnings = read(video)
        assert [still.stamp for still in stills] == pytest.approx(stamps) and not warnings


def test_stamps_go_on_rising_where_two_recordings_were_joined(tmp_path):
    part = record(tmp_path / "part.ts", np.arange(40) / 25).read_bytes()
    (tmp_path / "both.ts").write_bytes(part * 2)
    stamps = [still.stamp for still in read(tmp_path / "both.ts")[0]]
    assert stamps == pytest.approx(np.arange(80) / 25)


def test_anamorphic_pixels_are_made_square(tmp_path):
    (still,), _ = read(record(tmp_path / "wide.mp4", [0], aspect=Fraction(3, 2)))
    assert still.picture.size == (192, 96) and still.picture.rgb().shape == (96, 192, 3)
    camera = still.calibrated(Camera(128, 96, 100, 150, 63.5, 47.5))
    assert camera == Camera.from_focal(192, 96, 150)


@pytest.mark.skipif(not hasattr(av.VideoStream, "set_display_rotation"), reason="an older PyAV")
@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_a_phones_video_is_turned_as_players_turn_it(tmp_path, degrees):
    path = record(tmp_path / "portrait.mp4", [0], rotation=degrees)
    (still,), _ = read(path)
    player = cv2.VideoCapture(str(path))
    player.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # OpenCV 4.11 has it off by default.
    shown = player.read()[1][..., ::-1]
    assert cv2.PSNR(still.picture.rgb(), shown) > 30 > cv2.PSNR(shown.reshape(96, 128, 3), view(0))


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".avi"])
def test_all_that_decodes_after_damage_is_read_with_a_warning(tmp_path, suffix):
    path = record(tmp_path / f"dive{suffix}", np.arange(90) / 25, "mpeg4")
    data = bytearray(path.read_bytes())
    data[len(data) // 3 : len(data) // 3 + 8000] = bytes(8000)
    path.write_bytes(data)
    stills, (warning,) = read(path)
    assert len(stills) > 60 and f"dive{suffix} is damaged" in warning
    assert cv2.PSNR(stills[-1].picture.rgb(), view(89)) > 22
    if suffix == ".mp4":  # Its index lists the frames that are lost.
        assert stills[-1].name == "dive_000089"


@pytest.mark.parametrize("suffix", [".mkv", ".avi"])
def test_a_video_that_was_cut_off_says_so(tmp_path, suffix):
    path = record(tmp_path / f"dive{suffix}", np.arange(90) / 25, "mpeg4")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    stills, (warning,) = read(path)
    assert 10 < len(stills) < 60 and "damaged" in warning


@pytest.mark.parametrize("size", [(128, 96), (127, 95)])
def test_a_written_video_keeps_its_size_and_detail(tmp_path, size):
    images = [view(number)[: size[1], : size[0]] // 4 + 100 for number in range(5)]
    with VideoWriter(tmp_path / "out.mp4") as video:
        for number, image in enumerate(images):
            video.write(image, number / 30, 1 / 30)
    for still, image in zip(read(tmp_path / "out.mp4")[0], images, strict=True):
        assert cv2.PSNR(still.picture.rgb(), image) > 35


def test_without_pyav_the_remedy_is_named(tmp_path, monkeypatch):
    path = record(tmp_path / "dive.mp4", [0])
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(InputError, match="pip install av"):
        read(path)

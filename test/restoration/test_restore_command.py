import cv2
import numpy as np
import pytest

from mono_depth_ros.cli.main import main
from mono_depth_ros.perception.restoration import Restorer
from mono_depth_ros.rendering import render_dive
from mono_depth_ros.sources.media import read_file


@pytest.fixture(scope="module")
def rgb():
    return render_dive(3, (160, 120), water="II").rgb


@pytest.fixture
def folder(tmp_path, rgb):
    """An image and a video of 6 frames at 12 a second."""
    folder, bgr = tmp_path / "in", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    folder.mkdir()
    cv2.imwrite(str(folder / "reef.png"), bgr)
    video = cv2.VideoWriter(
        str(folder / "dive.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 12, (160, 120)
    )
    for _ in range(6):
        video.write(bgr)
    video.release()
    return folder


def restore(*arguments):
    return main(["restore", *map(str, arguments)])


@pytest.mark.parametrize("size", [128, 0])
def test_an_image_gives_an_image(folder, tmp_path, rgb, size):
    assert restore(folder / "reef.png", "--out", tmp_path / "out", "--working-size", size) == 0
    written = cv2.imread(str(tmp_path / "out/reef.png"))[..., ::-1]
    np.testing.assert_array_equal(written, Restorer(size).restore(rgb))


def test_a_video_gives_a_video_of_the_same_length_and_rate(folder, tmp_path):
    assert restore(folder, "--out", tmp_path / "out") == 0
    stills, source = (
        list(read_file(tmp_path / "out/dive.mp4")),
        next(read_file(folder / "dive.mp4")),
    )
    assert [still.stamp for still in stills] == pytest.approx(np.arange(6) / 12)
    written = stills[0].picture.rgb()
    restored = Restorer().restore(source.picture)
    assert cv2.PSNR(written, restored) > cv2.PSNR(written, source.picture.rgb()) + 5


def test_inputs_are_never_overwritten(folder, capsys):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert restore(folder, "--out", folder) == 1
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    assert "--out" in capsys.readouterr().err


def test_bad_files_are_named_and_the_rest_is_restored(folder, tmp_path, capsys):
    for name in ("a.jpg", "b.mp4"):
        (folder / name).write_bytes(b"not a picture")
    assert restore(folder, "--out", tmp_path / "out") == 1
    assert {path.name for path in (tmp_path / "out").glob("[!.]*")} == {"dive.mp4", "reef.png"}
    errors = capsys.readouterr().err
    assert "a.jpg" in errors and "b.mp4" in errors

import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

from mono_depth_ros.cli.main import main
from mono_depth_ros.perception.inference import catalog
from mono_depth_ros.sources.media import read_stills
from mono_depth_ros.sources.media_source import MediaSource
from mono_depth_ros.sources.source import Selection


@pytest.fixture
def photos(tmp_path, make_picture):
    (folder := tmp_path / "photos é").mkdir()
    for name in ("a10.JPG", "a2.png"):
        (folder / name).write_bytes(cv2.imencode(name.lower(), make_picture(320, 180))[1])
    (folder / "notes.txt").write_text("not a picture")
    (folder / "._a2.png").write_text("nor this")
    return folder


@pytest.fixture
def predict(tmp_path, tiny_model):
    def run(*arguments, out=tmp_path / "out"):
        return main(["predict", "--model", tiny_model, "--out", str(out), *map(str, arguments)])

    return run


def millimetres(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def test_a_folder_gives_millimetres_and_previews(predict, photos, tmp_path):
    assert [still.name for still in read_stills([photos, photos / "a2.png"])] == ["a2", "a10"]
    assert predict(photos) == 0 and predict(photos) == 0
    for stem in ("a2", "a10"):
        depth = millimetres(tmp_path / "out" / f"{stem}.png")
        assert depth.dtype == np.uint16 and depth.shape == (36, 64) and (depth == 2000).all()
        assert (tmp_path / "out" / "preview" / f"{stem}.jpg").is_file()


def test_a_video_gives_a_map_for_each_frame(predict, tmp_path, make_picture):
    path = tmp_path / "dive.avi"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 10, (160, 120))
    for seed in range(3):
        video.write(make_picture(160, 120, seed))
    video.release()
    assert [still.stamp for still in read_stills([path])] == pytest.approx([0, 0.1, 0.2])
    assert predict(path, "--output-size", "camera", "--restore") == 0
    assert millimetres(tmp_path / "out" / "dive_000002.png").shape == (120, 160)
    previews = list(read_stills([tmp_path / "out/preview/dive.mp4"]))
    assert [still.stamp for still in previews] == pytest.approx([0, 0.1, 0.2])
    left = previews[1].picture.rgb((320, 120))[:, :160]
    assert cv2.PSNR(left, make_picture(160, 120, 1)[..., ::-1]) > 20


def cloud(path):
    header, _, body = path.read_bytes().partition(b"end_header\n")
    vertices = np.frombuffer(body, [("xyz", "<f4", 3), ("rgb", "u1", 3)])
    assert f"element vertex {len(vertices)}\n".encode() in header
    return vertices


def test_the_cloud_follows_a_calibration_then_the_fov_then_exif(predict, tmp_path, make_picture):
    image = pytest.importorskip("PIL.Image")
    exif = image.Exif()
    exif.get_ifd(0x8769)[0xA405] = 43  # As long as the diagonal: 400 pixels here.
    image.fromarray(make_picture(320, 240)).save(tmp_path / "a.jpg", exif=exif)
    (tmp_path / "lens.yaml").write_text(
        "image_width: 640\nimage_height: 480\n"
        "camera_matrix: {data: [400, 0, 319.5, 0, 400, 239.5, 0, 0, 1]}"
    )
    for options, focal in [
        ((), 400),
        (("--fov", 70), 228.5),
        (("--camera-info", tmp_path / "lens.yaml"), 200),
    ]:
        assert predict(tmp_path / "a.jpg", "--cloud", *options) == 0
        vertices = cloud(tmp_path / "out/a.ply")
        assert vertices["xyz"][-1] == pytest.approx((315 / focal, 235 / focal, 2), rel=0.01)
        np.testing.assert_allclose(vertices["rgb"][0], make_picture()[0, 0], atol=8)


def test_poses_make_the_images_one_sequence(predict, photos, tmp_path, capsys):
    (poses := tmp_path / "poses.txt").write_text("7 0 0 0 0 0 0 1\n7.1 0.1 0 0 0 0 0 1\n")
    first, second = MediaSource([photos], Selection(poses=str(poses))).frames()
    assert (first.scene, first.stamp, second.pose.translation[0]) == (second.scene, 7, 0.1)
    assert predict(photos, "--poses", poses) == 0
    assert "measured in 0 of 2 frames" in capsys.readouterr().out
    assert predict(photos / "a2.png", "--poses", poses) == 1
    assert "2 poses for 1 images" in capsys.readouterr().err


def test_a_bad_file_is_named_and_the_rest_are_done(predict, photos, tmp_path, capsys):
    (photos / "a1.jpg").write_text("empty")
    (photos / "a3.mp4").write_text("empty")
    assert predict(photos) == 1
    errors = capsys.readouterr().err
    assert "a1.jpg" in errors and "a3.mp4" in errors and (tmp_path / "out" / "a10.png").exists()


def test_an_input_is_never_overwritten(predict, photos, tmp_path):
    before = (photos / "a2.png").read_bytes()
    (tmp_path / "link").symlink_to(photos)
    assert predict(photos / "a2.png", out=tmp_path / "link") == 1
    assert (photos / "a2.png").read_bytes() == before


def test_inputs_of_one_name_are_refused(predict, photos, tmp_path, capsys):
    shutil.copy(photos / "a10.JPG", photos / "a2.jpg")
    assert predict(photos) == 1
    assert "same name" in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_anchors_set_the_scale(predict, photos, tmp_path, capsys):
    rows = "".join(f"{u};{v};5,0\n" for u in (0, 160, 320) for v in (0, 179))
    (tmp_path / "a2.CSV").write_text(f"Dive 7\n\nU;V;Depth (m)\n{rows}50;50;0\n60;60;\n")
    assert predict(photos, "--anchors", tmp_path) == 0
    np.testing.assert_allclose(millimetres(tmp_path / "out" / "a2.png"), 5000, rtol=0.02)
    assert "a10: the scale is the model's own" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("u,v,depth\n900,700,2\n", "outside the 320x180"),
        ("u,v,depth\n9,7,two\n", "line 2"),
        ("u,v,depth\n9,7,2400\n", "are they in metres"),
    ],
)
def test_bad_anchors_are_explained(predict, photos, tmp_path, capsys, text, message):
    (tmp_path / "a2.csv").write_text(text)
    predict(photos / "a2.png", "--anchors", tmp_path)
    assert message in capsys.readouterr().err


def test_relative_depth_is_not_written_as_metres(predict, photos, make_model, capsys):
    assert predict(photos, "--model", make_model(output="relative_depth")) == 1
    assert "--anchors" in capsys.readouterr().err


@pytest.fixture
def shipped(tmp_path, make_model, monkeypatch):
    shutil.copy(make_model(description="the paper's"), tmp_path / "s75.tflite")
    monkeypatch.setattr(catalog, "MODELS", tmp_path)


def test_models_lists_what_is_shipped(shipped, tmp_path, capsys):
    shutil.copy(tmp_path / "s75.tflite", tmp_path / "s75_edgetpu.tflite")
    assert main(["models"]) == 0
    (row,) = [line for line in capsys.readouterr().out.splitlines() if line.startswith("| s75")]
    assert all(part in row for part in ("128x96", "0.2-60 m", "the paper's", "Edge TPU build"))


def test_benchmark_reports_models_and_stages(tiny_model, capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(catalog, "MODELS", tmp_path)
    assert main(["benchmark", "--model", tiny_model, "--seconds", "0", "--size", "321x241"]) == 0
    lines = capsys.readouterr().out.splitlines()
    row = next(line for line in lines if line.startswith("| tiny")).split("|")[:-1]
    assert float(row[-1]) > 10 and float(row[-3]) > 0
    assert any(line.startswith("| anchor to 50 points") for line in lines)


def test_errors_have_no_traceback_and_only_the_command_is_imported(tmp_path):
    code = (
        "import sys; from mono_depth_ros.cli.main import main; status = main(sys.argv[1:]); "
        "assert not {'rclpy', 'torch', 'matplotlib', 'scipy'} & set(sys.modules); sys.exit(status)"
    )
    command = [sys.executable, "-c", code, "predict", "nothing.jpg", "--out", str(tmp_path)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("mono_depth predict: nothing.jpg does not exist")


def test_a_missing_extra_gives_the_pip_command(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "mono_depth_ros.cli.evaluate", None)
    assert main(["evaluate"]) == 1
    assert "pip install '.[evaluate]'" in capsys.readouterr().err

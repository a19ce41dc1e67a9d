"""The whole demo, with and without ROS."""

import json
import re
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

pytest.importorskip("skimage")
pytest.importorskip("matplotlib")


def demo(out, *arguments):
    command = [sys.executable, "-m", "mono_depth_ros.demo", "--out", out, *arguments]
    root = Path(__file__).parents[2]
    return subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=900)


def test_the_shipped_models_end_in_a_picture_bags_and_reports(tmp_path):
    pytest.importorskip("rclpy")
    pytest.importorskip("rosbags")
    result = demo(tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    errors = [float(rel) for rel in re.findall(r"error: .*REL ([\d.]+)", result.stdout)]
    photo, by_large, _, dive = errors  # The drive is meant to start out wrong.
    assert max(photo, by_large, dive) < 1
    before, after = map(
        int, re.search(r"(\d+)% off before.*?(\d+)% off with", result.stdout).groups()
    )
    assert after < before
    assert "rendered dive" in result.stdout and re.search(r"speed: +\d", result.stdout)
    [folder] = tmp_path.iterdir()
    assert cv2.imread(str(folder / "demo.png")).std() > 20
    assert (folder / "demo.gif").read_bytes().startswith(b"GIF89a")
    for scene in ("photo", "photo_large", "drive", "dive"):
        assert "<h1>" in (folder / scene / "report.html").read_text()
        assert json.loads((folder / scene / "metrics.json").read_text())
        assert list((folder / scene / "bag").glob("*.mcap"))


def test_without_ros_it_runs_the_users_photo_and_says_so(tmp_path, tiny_model, make_picture):
    cv2.imwrite(str(tmp_path / "my photo.JPG"), make_picture())
    result = demo(tmp_path / "out", "--no-ros", "--model", tiny_model, tmp_path / "my photo.JPG")
    assert result.returncode == 0, result.stderr
    assert "without nodes" in result.stdout and "no true depth" in result.stdout
    assert list((tmp_path / "out").glob("*/demo.png"))


def test_a_missing_input_is_named_and_leaves_nothing(tmp_path):
    result = demo(tmp_path / "out", "/no/such")
    assert result.returncode == 1 and "/no/such does not exist" in result.stderr
    assert not (tmp_path / "out").exists()

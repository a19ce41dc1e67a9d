import resource
import signal
import subprocess
import sys

import cv2
import pytest

from mono_depth_ros.cli.main import main
from mono_depth_ros.profiling import pattern


@pytest.fixture
def data_set(tmp_path):
    for folder in ("rgb", "depth"):
        (tmp_path / folder).mkdir()
    for name in "ab":
        cv2.imwrite(str(tmp_path / f"rgb/{name}.jpg"), pattern((160, 120)))
    return tmp_path


@pytest.mark.parametrize("command", ["predict", "restore"])
def test_a_users_file_is_refused_and_kept(data_set, command, capsys):
    measured = data_set / "depth/b.png"
    measured.write_bytes(b"measured")
    assert main([command, str(data_set / "rgb"), "--out", str(data_set / "depth")]) == 1
    assert measured.read_bytes() == b"measured"
    assert "b.png was not written by" in capsys.readouterr().err


def test_a_rerun_replaces_its_own_results_until_somebody_edits_one(data_set):
    command = ["predict", str(data_set / "rgb"), "--out", str(data_set / "depth")]
    assert main(command) == main(command) == 0
    (data_set / "depth/a.png").write_bytes(b"edited")
    assert main(command) == 1
    assert (data_set / "depth/a.png").read_bytes() == b"edited"


def test_a_video_that_does_not_fit_on_the_disk_leaves_the_earlier_result(tmp_path):
    video = cv2.VideoWriter(
        str(tmp_path / "dive.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (320, 240)
    )
    for _ in range(10):
        video.write(pattern((320, 240)))
    video.release()
    command = ["restore", str(tmp_path / "dive.avi"), "--out", str(tmp_path / "out")]
    assert main(command) == 0
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    program = [sys.executable, "-B", "-m", "mono_depth_ros.cli.main", *command]
    result = subprocess.run(program, preexec_fn=small_disk, capture_output=True, text=True)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before

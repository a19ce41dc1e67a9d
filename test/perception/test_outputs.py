import errno
import os
import resource
import signal
import subprocess
import sys

import cv2
import pytest

from mono_depth_ros import reporting
from mono_depth_ros.cli.main import main
from mono_depth_ros.errors import InputError
from mono_depth_ros.outputs import OutputFolder
from mono_depth_ros.profiling import pattern


@pytest.fixture
def run(tmp_path, tiny_model):
    def command(name, *inputs):
        model = ["--model", tiny_model] if name == "predict" else []
        return main([name, *map(str, inputs), *model, "--out", str(tmp_path / "out")])

    return command


@pytest.fixture
def images(tmp_path):
    for folder in ("rgb", "out/preview"):
        (tmp_path / folder).mkdir(parents=True)
    for name in "ab":
        cv2.imwrite(str(tmp_path / f"rgb/{name}.jpg"), pattern((160, 120)))
    return tmp_path / "rgb"


def record(path, frames):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (160, 120))
    for _ in range(frames):
        video.write(pattern((160, 120)))
    video.release()
    return path


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("predict", "b.png"),
        ("predict", "preview/b.jpg"),
        ("predict", "c_000001.png"),
        ("predict", "preview/c.mp4"),
        ("restore", "b.png"),
        ("restore", "c.mp4"),
    ],
)
def test_a_users_file_is_refused_before_any_work(run, images, tmp_path, command, name, capsys):
    record(images / "c.avi", 2)
    (tmp_path / "out" / name).write_bytes(b"measured")
    assert run(command, images) == 1
    assert contents(tmp_path / "out") == {name: b"measured"}
    assert f"{name} was not written by" in capsys.readouterr().err


def test_a_rerun_replaces_its_own_results_until_somebody_edits_one(run, images, tmp_path):
    assert run("predict", images) == run("predict", images) == 0
    assert run("restore", images) == 1
    (tmp_path / "out/a.png").write_bytes(b"edited")
    assert run("predict", images) == 1
    assert (tmp_path / "out/a.png").read_bytes() == b"edited"


def test_a_result_that_serves_as_the_mask_is_kept(run, images, tmp_path, capsys):
    assert run("predict", images) == 0
    assert run("predict", images, "--mask", tmp_path / "out/a.png") == 1
    assert "a.png is an input" in capsys.readouterr().err


def test_a_shorter_rerun_leaves_no_stale_frames_and_other_inputs_results(run, images, tmp_path):
    assert run("predict", images, record(tmp_path / "dive.avi", 3), "--cloud") == 0
    assert run("predict", record(tmp_path / "dive.avi", 1)) == 0
    names = {path.name for path in (tmp_path / "out").rglob("*") if "dive" in path.name}
    assert names == {"dive_000000.png", "dive_000000.jpg", "dive.mp4"}
    assert (tmp_path / "out/a.ply").exists()


def test_an_image_named_like_a_videos_frame_is_refused(run, images, capsys):
    record(images / "c.avi", 1)
    (images / "a.jpg").rename(images / "c_000000.jpg")
    assert run("predict", images) == 1 and "same name" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["restore", "predict"])
def test_a_full_disk_stops_the_run_and_leaves_the_earlier_results(run, tmp_path, command):
    videos = [record(tmp_path / f"{name}.avi", 5) for name in "ab"]
    assert run(command, *videos) == 0
    before = contents(tmp_path / "out")

    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    program = [sys.executable, "-Bm", "mono_depth_ros.cli.main", command, *videos]
    program += ["--out", tmp_path / "out"]
    result = subprocess.run(program, preexec_fn=small_disk, capture_output=True, text=True)
    assert result.returncode == 1 and result.stderr.count("the disk is full") == 1
    assert "Traceback" not in result.stderr and contents(tmp_path / "out") == before


def test_a_killed_rerun_leaves_the_earlier_set_and_is_swept_up(tmp_path):
    def write(text, after_first=""):
        code = f"""if True:
            import os, pathlib
            from mono_depth_ros.outputs import OutputFolder
            with OutputFolder(pathlib.Path({str(tmp_path)!r}), "x") as out, out.together("set"):
                out.write("one", {text!r})
                {after_first}
                out.write("two", {text!r})"""
        subprocess.run([sys.executable, "-c", code], check=False)
        return {name: data for name, data in contents(tmp_path).items() if "jsonl" not in name}

    assert write(b"old") == {"one": b"old", "two": b"old"}
    killed = write(b"new", "os.kill(os.getpid(), 9)")
    assert (killed["one"], killed["two"]) == (b"old", b"old")
    assert write(b"new") == {"one": b"new", "two": b"new"}


def test_a_second_run_is_kept_out(tmp_path):
    second = OutputFolder(tmp_path / "a/b", "x")
    with OutputFolder(tmp_path / "a/b", "x"), pytest.raises(InputError, match="another"), second:
        pass
    assert not list(tmp_path.iterdir())


def test_a_link_is_neither_followed_nor_replaced(tmp_path):
    (tmp_path / "a").symlink_to("elsewhere")
    with OutputFolder(tmp_path, "x") as out, pytest.raises(InputError, match="not written"):
        out.write("a", b"")
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


def test_the_first_ledger_format_still_reads(tmp_path):
    (tmp_path / "a").write_bytes(b"abc")
    (tmp_path / ".mono_depth_x.jsonl").write_text('\n["a", "3:352441c2", ""]\n["b", "3:')
    with OutputFolder(tmp_path, "x") as out:
        assert out.owns("a")


def test_a_report_without_a_ledger_is_known_by_its_content(tmp_path):
    def report(kind):
        with reporting.open_output(tmp_path, kind) as out:
            reporting.write_report(out, "Title", [], kind, {})
        for ledger in tmp_path.glob(".*"):
            ledger.unlink()

    report("evaluation")
    report("evaluation")
    with pytest.raises(InputError, match="metrics.json was not written"):
        report("energy")
    (tmp_path / "report.html").write_text("My own notes")
    with pytest.raises(InputError, match="report.html was not written"):
        report("evaluation")


@pytest.mark.parametrize("background", [False, True])
def test_a_disk_that_fails_only_on_syncing_is_reported_too(tmp_path, monkeypatch, background):
    def write(data):
        with OutputFolder(tmp_path, "x", background=background) as out:
            out.write("a", data)

    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write(b"old")
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", fail)
        write(b"new")
    assert (tmp_path / "a").read_bytes() == b"old"
    write(b"new")

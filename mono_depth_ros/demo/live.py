"""The demo on ROS: replay_node plays into depth_node, and a recorder keeps what comes out."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mono_depth_ros.demo.outcome import Outcome
from mono_depth_ros.demo.scenes import MAX_FRAMES, RATE, Scene
from mono_depth_ros.errors import InputError
from mono_depth_ros.nodes.recorder import OWN_TF, recording, write_frames
from mono_depth_ros.sources.bags.bag_source import BagSource
from mono_depth_ros.sources.bags.writer import BagWriter
from mono_depth_ros.sources.source import Selection

LARGE_FRAMES = Path(__file__).parents[2] / "config/fastdds_large_frames.xml"


def play(scene: Scene, bag: Path) -> Outcome:
    """Run the scene, leaving its recording in `bag`."""
    namespace, outcome = f"/demo_{os.getpid()}", Outcome(scene.title, scene.animated)
    with tempfile.TemporaryDirectory() as scratch:
        source = scene.path or Path(scratch, "camera")
        if scene.path is None:
            with BagWriter(source) as writer:
                write_frames(writer, scene.frames())
        played = {"source": str(source), "rate": RATE, "max_frames": MAX_FRAMES}
        played |= {"publish_guess": False}
        played |= {k: v for k, v in scene.settings.items() if k == "horizontal_fov_deg"}
        with (
            BagWriter(bag) as writer,
            recording(namespace, writer) as recorder,
            _node("depth", namespace, {**scene.settings, "camera_timeout": 60}) as depth,
        ):
            recorder.spin_until(lambda: recorder.connected or depth.poll() is not None)
            with _node("replay", namespace, played) as replay:
                recorder.spin_until(lambda: (depth.poll(), replay.poll()) != (None, None))
            recorder.spin_until(lambda: bool(recorder.milliseconds), timeout=3)
    outcome.points, outcome.milliseconds = recorder.points, recorder.milliseconds
    outcome.anchored = recorder.anchored
    with BagSource(bag, Selection(truth=True)) as recorded:
        for frame in recorded.recorded_frames():
            if frame.recorded is not None:
                with_odometry = (frame.stamp or 0.0) > recorder.odometry_since - 0.5 / RATE
                outcome.add(frame, frame.recorded, with_odometry)
    return outcome


@contextmanager
def _node(name: str, namespace: str, parameters: dict) -> Iterator[subprocess.Popen]:
    """Run one of our executables. If it fails, having said why, so does the demo."""
    command = [sys.executable, "-m", f"mono_depth_ros.nodes.{name}_main", "--ros-args"]
    command += ["--log-level", "warn", "-r", f"__ns:={namespace}", *OWN_TF]
    for key, value in parameters.items():
        command += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]
    roomy = name == "replay" and LARGE_FRAMES.is_file()
    profile = {"FASTRTPS_DEFAULT_PROFILES_FILE": str(LARGE_FRAMES)} if roomy else {}
    with subprocess.Popen(command, env={**profile, **os.environ}) as process:
        try:
            yield process
        finally:
            failed = process.poll()
            process.terminate()
    if failed:
        raise InputError(f"{name}_node stopped, for the reason above.")

"""Speed and memory of `mono_depth evaluate` on a 640x480, 30 Hz bag, and on one ten times as long.

    python benchmarks/evaluation.py [--model M] [--seconds 60]

Each figure is of the whole command in a new process, with its start-up and its report. The bags
hold raw rgb8 pictures, 16UC1 truth and 64x48 recorded depth, and take 47 MB a second of TMPDIR.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.reporting import text_table
from mono_depth_ros.sources.bags.writer import BagWriter

sys.path.insert(0, str(Path(__file__).parents[1] / "test/evaluation"))
from bag_builder import Builder

RATE = 30


def write_bag(path: Path, seconds: float, storage: str) -> None:
    random, builder = np.random.default_rng(0), Builder()
    scene = cv2.resize(random.integers(0, 256, (48, 128, 3), dtype=np.uint8), (1280, 480))
    depth = cv2.resize(random.uniform(800, 9000, (6, 16)), (1280, 480)).astype(np.uint16)
    with BagWriter(path, storage) as bag:
        for index in range(round(seconds * RATE)):
            stamp, view = index / RATE, np.s_[:, index % 640 : index % 640 + 640]
            builder.image("/image", stamp, scene[view])
            builder.info("/camera_info", stamp, Camera.from_fov(640, 480, 70))
            builder.image("/truth/image", stamp, depth[view])
            builder.image("/depth/image_raw", stamp, depth[view][::10, ::10])
            builder.info("/depth/camera_info", stamp, Camera.from_fov(64, 48, 70))
            for arrival, topic, kind, message in builder.rows:
                bag.write(topic, kind, arrival, builder.store.serialize_cdr(message, kind))
            builder.rows.clear()


def measure(bag: Path, options: list[str]) -> tuple[float, float, float]:
    """Return wall seconds, CPU seconds and peak megabytes."""
    command = [sys.executable, "-m", "mono_depth_ros.cli.main", "evaluate", str(bag), *options]
    start = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen([*command, "--out", f"{bag}_report"], stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read().decode())
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="terrestrial")
    parser.add_argument("--seconds", type=float, default=60, help="length of the long bag")
    parser.add_argument("--storage", choices=["mcap", "sqlite3"], default="mcap")
    args = parser.parse_args()
    cases = {"recorded depth": [], "a model": ["--model", args.model, "--depth-topic", "none"]}
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        short, long = Path(folder, "short"), Path(folder, "long")
        write_bag(short, args.seconds / 10, args.storage)
        write_bag(long, args.seconds, args.storage)
        for name, options in cases.items():
            small, (wall, cpu, large) = measure(short, options)[2], measure(long, options)
            speeds = (f"{args.seconds / spent:.1f}" for spent in (wall, cpu))
            rows.append([name, *speeds, round(small), round(large), f"{large / small:.2f}"])
    header = ["Scoring", "x real time", "by CPU time", "MB, short", "MB, 10x as long", "Ratio"]
    print(text_table(header, rows))


if __name__ == "__main__":
    main()

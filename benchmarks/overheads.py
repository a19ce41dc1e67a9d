"""Start-up, the CPU of a node with nothing to do, and `predict` on one image and on a thousand.

Needs ROS. Run it with .ci/loopback-only.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
from stream import Rig, Stream, cpu_seconds, resident_mb

from mono_depth_ros.profiling import pattern
from mono_depth_ros.reporting import text_table

PREDICT = "from mono_depth_ros.cli.main import main; raise SystemExit(main())"


def node_rows(model, seconds):
    with Rig() as rig:
        start = time.monotonic()
        node = rig.start("depth", model=model)
        rig.until(lambda: "Active" in node.log)
        yield "depth_node: from start to active", f"{time.monotonic() - start:.2f} s"
        stream = Stream(rig, read=False)

        def load():
            stream.play(0.5)
            before, start = cpu_seconds(node), time.monotonic()
            stream.play(seconds)
            share = (cpu_seconds(node) - before) / (time.monotonic() - start)
            return f"{share:.2%} of a core, {resident_mb(node):.0f} MB"

        yield "640x480 at 30 Hz, no output read", load()
        stream.read()
        stream.settle()
        yield "depth and cloud read", load()
        rig.set(max_rate=1)
        yield "max_rate 1", load()
        rig.transition(label="deactivate")
        yield "inactive", load()


def predict_rows(model, count):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "in")
        folder.mkdir()
        cv2.imwrite(str(first := folder / "0.jpg"), pattern((640, 480)))
        for index in range(1, count):
            os.link(first, folder / f"{index}.jpg")
        for images, source in ((1, first), (count, folder)):
            command = sys.executable, "-c", PREDICT, "predict", source, "--model", model
            start = time.monotonic()
            subprocess.run([*command, "--out", f"{name}/out"], check=True, capture_output=True)
            yield f"predict: {images} JPEG of 640x480", f"{time.monotonic() - start:.2f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="terrestrial")
    parser.add_argument("--seconds", type=float, default=4, help="for each of four loads")
    parser.add_argument("--images", type=int, default=1000)
    args = parser.parse_args()
    rows = [*node_rows(args.model, args.seconds), *predict_rows(args.model, args.images)]
    print(text_table(("case", "cost"), rows))


if __name__ == "__main__":
    main()

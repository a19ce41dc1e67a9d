"""CPU time a frame of depth_node against the baselines in usual_node.py, with depth and cloud read.

Each process is charged for all its threads, those of DDS included. All have the shipped profile for
large frames: without it the baselines would also pay for sending their clouds again and again.
transport.py gives the node's cost with no profile. Needs ROS. Run it with .ci/loopback-only.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from drive import ODOMETRY_RATE, PROOFS, TF_RATE, Drive
from stream import LARGE_FRAMES, Rig, cpu_seconds, resident_mb

from mono_depth_ros.reporting import text_table

SIZES = (640, 480), (1920, 1080)
WARM_UP = 20  # Frames. Motion needs a baseline before it does all its work.
USUAL = Path(__file__).with_name("usual_node.py")


def measure(start, args, sensor="", answers=True):
    """Milliseconds a frame for each size, and the resident MB at the end."""
    with Rig() as rig:
        process, drive, costs = start(rig), Drive(rig, sensor), []
        rig.until(drive.images.get_subscription_count)
        if answers:
            rig.until(lambda: drive.latencies, drive.step)
        for size in SIZES[: args.sizes]:
            drive.resize(size)
            for index in range(WARM_UP + args.frames):
                if index == WARM_UP:
                    before = cpu_seconds(process)
                drive.forget()
                drive.step()
                rig.until(lambda: drive.latencies or not answers)
            costs.append((cpu_seconds(process) - before) / args.frames * 1000)
            if sensor:
                rig.status(*PROOFS[sensor], each=drive.step)
        return *costs, resident_mb(process)


def cases(args, earlier):
    """Each row's name, and the arguments of `measure`."""

    def baseline(kind):
        def start(rig):
            namespace = "--ros-args", "-r", f"__ns:={rig.namespace}"
            return rig.run(sys.executable, USUAL, kind, args.baseline_model, *namespace)

        return {"start": start, "answers": kind != "listen"}

    def ours(sensor="", model=args.model, **more):
        return {"start": lambda rig: rig.start("depth", model=model, **more), "sensor": sensor}

    yield "usual Python node", baseline("usual")
    if not args.brief:
        yield "the same, tuned", baseline("tuned")
        yield "subscriber that does nothing", baseline("listen")
    if args.against:
        model = str(earlier / "models/terrestrial.tflite")
        prelude = f"import sys; sys.path.insert(0, {str(earlier)!r})"
        yield f"depth_node at {args.against}", ours(model=model, prelude=prelude)
        yield f"depth_node, the model of {args.against}", ours(model=model)
    yield "depth_node", ours()
    yield f"depth_node, TF at {TF_RATE} Hz", ours("tf")
    yield f"depth_node, motion, odometry at {ODOMETRY_RATE} Hz", ours("odom")
    if not args.brief:
        yield "depth_node, output_size camera", ours(output_size="camera")
        yield "the same, with motion", ours("odom", output_size="camera")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="terrestrial")
    parser.add_argument("--baseline-model", default="s75")
    parser.add_argument("--frames", type=int, default=96, help="for each size and round")
    parser.add_argument("--rounds", type=int, default=1, help="figures are their medians")
    parser.add_argument("--sizes", type=int, default=2, choices=(1, 2), help="1 skips 1080p")
    parser.add_argument("--against", metavar="REVISION", help="also run the node of a git revision")
    parser.add_argument("--brief", action="store_true", help="skip four rows")
    args = parser.parse_args()
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = LARGE_FRAMES

    rounds = {}
    with tempfile.TemporaryDirectory() as earlier:
        if args.against:
            export = "git", "archive", args.against, "mono_depth_ros", "models"
            archive = subprocess.check_output(export, cwd=USUAL.parents[1])
            subprocess.run(["tar", "x", "-C", earlier], input=archive, check=True)
        for _ in range(args.rounds):
            for name, case in cases(args, Path(earlier)):
                rounds.setdefault(name, []).append(measure(args=args, **case))
    results = {name: np.median(figures, axis=0) for name, figures in rounds.items()}

    references = {"usual": results["usual Python node"]}
    if args.against:
        references[args.against] = results[f"depth_node at {args.against}"]
    header, rows = [""], []
    for width, height in SIZES[: args.sizes]:
        header += [f"{width}x{height}: ms", *(f"/ {name}" for name in references)]
    for name, (*costs, megabytes) in results.items():
        figures = [
            f"{cost / divisor:.2f}"
            for index, cost in enumerate(costs)
            for divisor in (1, *(reference[index] for reference in references.values()))
        ]
        rows.append((name, *figures, f"{megabytes:.0f}"))
    print(text_table([*header, "resident MB"], rows))


if __name__ == "__main__":
    main()

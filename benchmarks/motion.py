"""REL on sequences with poses: the network alone, and with motion.

FOLDER holds one sequence in each subfolder. Those named uw_* take the underwater model. Odometry is
a sequence's odometry.txt, or else its poses.txt made faulty. With --live, the frames go through a
real depth_node; that needs ROS, so run it with .ci/loopback-only.
"""

import argparse
import dataclasses
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from motion_odometry import FAULTS, faulty

from mono_depth_ros import Pipeline, Settings
from mono_depth_ros.evaluation.flicker import Flicker
from mono_depth_ros.evaluation.metrics import Measured
from mono_depth_ros.memory import keep_large_blocks
from mono_depth_ros.reporting import text_table
from mono_depth_ros.sources.opening import open_frames
from mono_depth_ros.sources.source import Frame

START = 1_700_000_000  # ROS takes a stamp of zero for none.


@dataclasses.dataclass
class Answer:
    depth: np.ndarray
    uncertainty: np.ndarray
    measured: bool | None = None  # None where it cannot be told.
    clock_offset: float = math.nan
    timings: dict[str, float] = dataclasses.field(default_factory=dict)


def read(folder: Path, args: argparse.Namespace) -> list[Frame]:
    """The frames, with the stamps and the odometry that the pipeline is to get."""
    with open_frames(folder) as source:
        frames = list(source.frames())
    poses = [frame.pose for frame in frames]
    if not (folder / "odometry.txt").exists():
        poses = faulty(poses, args.seed)
    if args.fault:
        poses = FAULTS[args.fault](poses)
    return [
        dataclasses.replace(frame, stamp=START + frame.stamp - frames[0].stamp, pose=pose)
        for frame, pose in zip(frames, poses, strict=True)
    ]


def offline(frames: list[Frame], late: float, **settings: object) -> Iterator[Answer]:
    pipeline, waiting = Pipeline(Settings(**settings)), frames[::-1]
    for frame in frames:
        while waiting and waiting[-1].stamp <= frame.stamp + late + 1e-6:
            due = waiting.pop()
            position, rotation = due.pose.translation.tolist(), due.pose.quaternion
            pipeline.sensors.add_odometry(due.stamp, position, rotation, "odom", "lens")
        result = pipeline.process(
            frame.picture, frame.camera, frame.stamp + late, frame_id="lens", scan=False
        )
        offset = result.motion.clock_offset if result.motion else math.nan
        yield Answer(
            result.depth, result.uncertainty, result.anchor.measured, offset, result.timings
        )


def live(frames: list[Frame], late: float, **settings: object) -> Iterator[Answer]:
    from motion_live import through_node  # Only this needs ROS.

    return (Answer(*maps) for maps in through_node(frames, late, **settings))


def score(frames: list[Frame], answers: list[Answer]) -> tuple[float, float, float]:
    """REL, the share of pixels within twice their uncertainty, and the flicker of a pixel.

    The share is over the frames with a measured scale, or over all if none has one.
    """
    errors, shares, flicker = [], [], Flicker()
    for frame, answer in zip(frames, answers, strict=True):
        flicker.add(frame, answer.depth)
        if frame.truth is None or not len(truth := Measured(frame.truth)):
            continue
        depth = truth.sample(answer.depth)
        error = np.abs(depth / truth.depth - 1)
        errors.append(error.mean())
        if depth.any():
            within = (error <= 2 * truth.sample(answer.uncertainty))[depth > 0]
            shares.append((answer.measured, within.mean()))
    measured = [share for measured, share in shares if measured]
    return np.mean(errors), np.mean(measured or [share for _, share in shares]), flicker.pixel.value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the sequences' names")
    parser.add_argument("--model", default="terrestrial")
    parser.add_argument("--underwater-model", default="underwater")
    parser.add_argument("--seed", type=int, default=0, help="of the faulty odometry")
    parser.add_argument("--fault", choices=FAULTS, help="one more fault of the odometry")
    parser.add_argument("--late", type=float, default=0.0, help="seconds added to images' stamps")
    parser.add_argument("--live", action="store_true", help="run motion in depth_node")
    args = parser.parse_args()
    keep_large_blocks()

    rows, seconds = [], np.zeros((2, 2))
    for poses in sorted(args.folder.glob("*/poses.txt")):
        name = poses.parent.name
        if not any(part in name for part in args.only):
            continue
        frames = read(poses.parent, args)
        model = args.underwater_model if name.startswith("uw_") else args.model
        alone = list(offline(frames, args.late, model=model, motion=False))
        moving = list((live if args.live else offline)(frames, args.late, model=model))
        for run, answers in enumerate((alone, moving)):
            for timings in (answer.timings for answer in answers):
                seconds[run] += sum(timings.values()), timings.get("model", 0)
        before, after = score(frames, alone), score(frames, moving)
        measured = math.nan if args.live else np.mean([answer.measured for answer in moving])
        figures = [*np.ravel([before, after], "F"), measured, moving[-1].clock_offset]
        rows.append((name, *(f"{figure:.3f}" for figure in figures)))
    pairs = [f"{what}{how}" for what in ("REL", "within", "flicker") for how in (" alone", "")]
    print(text_table(["", *pairs, "measured", "clock offset"], rows))
    if not args.live:
        (total_alone, network), (total, _) = seconds
        print(f"Motion adds {(total - total_alone) / network:.1f} times the network's own time.")


if __name__ == "__main__":
    main()

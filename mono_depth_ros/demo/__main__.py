"""Play a real photo, a rendered drive and a dive, or your own input, and show the depth."""

import argparse
import io
import sys
import time
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path

from mono_depth_ros.cli.main import main as mono_depth
from mono_depth_ros.demo import direct, scenes
from mono_depth_ros.demo.animation import animate
from mono_depth_ros.demo.outcome import Outcome, draw
from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.settings import Settings


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="make demo", description=__doc__)
    parser.add_argument("input", nargs="?", type=Path, help="a photo, folder, video or bag")
    parser.add_argument("--out", type=Path, default=Path("demo_output"), help="gets a new folder")
    parser.add_argument("--model", help="a shipped model or a .tflite path")
    parser.add_argument("--fov", type=float, default=Settings.horizontal_fov_deg, help="degrees")
    parser.add_argument("--no-ros", action="store_true", help="run without nodes")
    try:
        return run(parser.parse_args(argv))
    except (InputError, OSError) as error:
        print(f"demo: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def run(args: argparse.Namespace) -> int:
    with_ros = not args.no_ros and find_spec("rclpy") is not None
    if not with_ros:
        print("There is no ROS here: the same pipeline runs without nodes, and records no bag.")
    if args.input:
        chosen = [scenes.users(args.input.expanduser(), args.fov)]
        print(f"Up to {scenes.MAX_FRAMES} frames; uncalibrated ones count as FOV={args.fov:g}.")
        next(chosen[0].frames(), None)  # A wrong path fails before anything is made.
    else:
        models = [args.model] if args.model else ["terrestrial", "large"]
        chosen = [scenes.motorcycle(model) for model in models]
        try:
            chosen += [scenes.drive(), scenes.dive()]
        except InputError as error:  # On ARM, the ray caster is not installed with the demo.
            print(f"The rendered scenes are left out. {error}")
    folder = args.out / time.strftime("%Y-%m-%d_%H-%M-%S")
    folder.mkdir(parents=True)
    outcomes: list[Outcome] = []
    for scene in chosen:
        if args.model:
            scene.settings["model"] = args.model
        print(scene.title, flush=True)
        if with_ros:
            from mono_depth_ros.demo import live

            outcomes.append(live.play(scene, folder / scene.name / "bag"))
        else:
            outcomes.append(direct.play(scene))
        print(outcomes[-1].summary(), flush=True)
    draw(outcomes, folder / "demo.png")
    left = [f"Picture: {folder / 'demo.png'}"]
    for outcome in (outcome for outcome in outcomes if outcome.steps):
        animate(outcome, folder / "demo.gif")
        left.append(f"Moving:  {folder / 'demo.gif'}")
    for place in (folder / scene.name for scene in chosen if with_ros):
        with redirect_stdout(io.StringIO()):  # The report says it all.
            if failure := mono_depth(["evaluate", str(place / "bag"), "--out", str(place)]):
                return failure
        left += [f"Bag:     {place / 'bag'}", f"Report:  {place / 'report.html'}"]
    print("", *left, sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())

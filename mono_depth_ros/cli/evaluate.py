"""Scores depth on a bag or a data set, and writes DIR/report.html and DIR/metrics.json.

With no --model it scores the depth that a bag recorded, or else the default model.
"""

import argparse
import dataclasses
import sys
from collections.abc import Callable
from pathlib import Path

from mono_depth_ros import reporting
from mono_depth_ros.evaluation import report
from mono_depth_ros.evaluation.candidates import SENSORS, Plan
from mono_depth_ros.evaluation.evaluate import BAG_PIXELS, evaluate
from mono_depth_ros.evaluation.opening import open_source
from mono_depth_ros.evaluation.parameters import read_parameters
from mono_depth_ros.evaluation.verdict import overview, verdict
from mono_depth_ros.memory import keep_large_blocks
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.sources.source import Selection

_TOPICS = {
    "image": "the camera",
    "depth": "the depth that the node published",
    "truth": "a depth image, PointCloud2 or Range to score against",
    "range": "the Range to anchor with",
    "points": "the PointCloud2 to anchor with",
    "imu": "the vehicle's attitude",
    "power": "a BatteryState",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="SOURCE", help="a bag, data set or video")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="results go here")

    add = parser.add_argument_group("what to score").add_argument
    add("--model", action="append", dest="models", metavar="M", help="name or path; repeatable")
    add("--restore", action="store_true", help="also with colour restoration")
    add("--grey", action="store_true", help="also with grey input")
    add(
        "--anchors",
        action="append",
        nargs="?",
        const=SENSORS,
        type=_anchors,
        metavar="N",
        help="also anchored: by the bag's sensors, or by N points of the truth; repeatable",
    )
    add("--anchor-noise", type=_number(0, 0.2), metavar="SHARE", help="of those N (default: 0.02)")
    add("--anchor-outliers", type=_number(0, 1), metavar="SHARE", help="wild ones (default: 0)")
    add("--seed", type=_number(0, 2**32, int), help="for drawing them (default: 0)")
    add(
        "--constant",
        type=_constant,
        metavar="METRES|SET",
        help="the baseline, or a data set to average",
    )
    add("--fov", type=float, metavar="DEG", help="field of view of uncalibrated pictures")
    add("--params", type=Path, metavar="YAML", help="the node's parameter file")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="one node parameter")

    add = parser.add_argument_group("data sets").add_argument
    add("--split", help="test (default), train or all")
    for name in ("scene", "origin"):
        add(
            f"--{name}", action="append", dest=f"{name}s", metavar="NAME", help="* matches any text"
        )

    add = parser.add_argument_group("bags (topics are found; none leaves one out)").add_argument
    for role, text in _TOPICS.items():
        add(f"--{role}-topic", metavar="TOPIC", help=text)
    add(
        "--truth-pose",
        nargs=6,
        type=_number(-360, 360),
        metavar=("X", "Y", "Z", "ROLL", "PITCH", "YAW"),
        help="the truth sensor in the camera's optical frame, in metres and degrees",
    )
    add("--max-gap", type=_number(0, 10), metavar="S", help="between a frame and its truth")
    add("--all-pixels", action="store_true", help=f"score all, not {BAG_PIXELS} a frame")


def run(args: argparse.Namespace) -> None:
    keep_large_blocks()
    values = read_parameters(args.params, args.set)
    if args.fov is not None:
        values["horizontal_fov_deg"] = args.fov
    plan = Plan(**_given(args, Plan))
    choices = _given(args, Selection) | {"settings": Settings(**values)}
    with open_source(args.source, sensors=SENSORS in plan.anchors, **choices) as source:
        reporting.prepare_output(args.out, filter(None, [args.source, args.params]))
        evaluation = evaluate(source, plan)
        page = report.write(evaluation, args.out)
    numbers = evaluation.numbers
    for warning in numbers["warnings"]:
        print(f"warning: {warning}", file=sys.stderr)
    parts = [f"{role} {choice}" for role, choice in source.parts.items()]
    print(f"{args.source}: " + "; ".join([source.kind, *parts]), end="\n\n")
    print(reporting.text_table(*overview(numbers)), end="\n\n")
    print(*verdict(numbers), f"Report: {page}", sep="\n")


def _given(args: argparse.Namespace, options: type) -> dict:
    values = {field.name: getattr(args, field.name, None) for field in dataclasses.fields(options)}
    return {name: value for name, value in values.items() if value is not None}


def _number(low: float, high: float, kind: type = float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"{text} is outside {low:g} to {high:g}")
        return value

    return number


def _constant(text: str) -> float | str:
    try:
        return _number(0.001, 65)(text)
    except ValueError:
        return text


def _anchors(text: str) -> int | str:
    if text == SENSORS:
        return text
    if not text.isdecimal() or not 0 < int(text) <= 2000:
        raise argparse.ArgumentTypeError(f"{text!r}: expected {SENSORS}, or 1 to 2000 points")
    return int(text)

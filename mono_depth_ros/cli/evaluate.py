"""Scores depth on a bag or a data set, and writes DIR/report.html and DIR/metrics.json.

With no --model it scores the depth that a bag recorded, or else the default model.
Where there is odometry, each model runs with and without motion.
"""

import argparse
import dataclasses
import sys
from collections.abc import Callable
from pathlib import Path

from mono_depth_ros import reporting
from mono_depth_ros.evaluation import report
from mono_depth_ros.evaluation.evaluate import BAG_PIXELS, evaluate
from mono_depth_ros.evaluation.opening import open_source
from mono_depth_ros.evaluation.parameters import read_parameters
from mono_depth_ros.evaluation.results import SENSORS, Plan
from mono_depth_ros.evaluation.tables import overview
from mono_depth_ros.evaluation.verdict import verdict
from mono_depth_ros.memory import keep_large_blocks
from mono_depth_ros.nodes.depth.settings import NodeSettings
from mono_depth_ros.sources.calibration import read_camera
from mono_depth_ros.sources.source import Selection

_TOPICS = {
    "image": "the camera",
    "depth": "the depth that the node published",
    "truth": "a depth image, PointCloud2 or Range to score against",
    "range": "the Range to anchor with",
    "points": "the PointCloud2 to anchor with",
    "imu": "the vehicle's attitude",
    "odom": "the Odometry that motion measures by",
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
    add("--anchor-outliers", type=_number(0, 1), metavar="SHARE", help="outliers (default: 0)")
    add("--seed", type=_number(0, 2**32, int), help="for drawing them (default: 0)")
    add(
        "--constant",
        type=_constant,
        metavar="METRES|SET",
        help="the baseline, or a data set to average",
    )
    add("--fov", type=float, metavar="DEG", help="field of view of uncalibrated pictures")
    add("--camera-info", type=Path, metavar="YAML", help="or else their calibration")
    add("--near", type=_number(0.1, 30), metavar="METRES", help="what is near (default: 2)")
    add("--truth-scale", type=_number(1e-6, 1e6), metavar="FACTOR", help="makes the truth metres")
    add("--params", metavar="YAML", help="the node's parameter file, or drone, ground or rov")
    add("--node", default="", metavar="NAME", help="its full name there (default: /mono_depth)")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="one node parameter")

    add = parser.add_argument_group("data sets").add_argument
    add("--split", help="test (default), train or all")
    add("--poses", metavar="FILE", help="the camera's, in TUM's format; or none")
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
    add("--all-pixels", action="store_true", help=f"all, not {BAG_PIXELS} a frame; all sectors too")


def run(args: argparse.Namespace) -> None:
    keep_large_blocks()
    parameters = read_parameters(args.params, args.set, args.node, NodeSettings.specs())
    plan = Plan(**_given(args, Plan))
    choices = _given(args, Selection) | {
        **parameters.source_choices(args.fov),
        "sensors": SENSORS in plan.anchors,
        "odometry": True,
        "camera": args.camera_info and read_camera(args.camera_info),
    }
    inputs = [path for path in (args.source, parameters.path, args.camera_info) if path]
    with (
        reporting.open_output(args.out, report.KIND, inputs) as out,
        open_source(args.source, **choices) as source,
    ):
        for warning in parameters.warnings:
            source.notes.add(warning)
        evaluation = evaluate(source, plan)
        page = report.write(evaluation, out)
    findings = evaluation.findings
    for warning in findings.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    parts = [f"{role} {choice}" for role, choice in source.parts.items()]
    print(f"{args.source}: " + "; ".join([source.kind, *parts]), end="\n\n")
    table = overview(findings)
    print(reporting.text_table(table.header, table.rows), end="\n\n")
    print(*verdict(findings), f"Report: {page}", sep="\n")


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

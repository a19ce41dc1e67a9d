"""Runs the candidates over a source, in one pass."""

import dataclasses
import math
import sys
from typing import Any

import numpy as np
from tqdm import tqdm

from mono_depth_ros.errors import InputError
from mono_depth_ros.evaluation.baseline import baseline_for
from mono_depth_ros.evaluation.candidates import SENSORS, Plan, Recorded, Rerun, reruns
from mono_depth_ros.evaluation.metrics import Measured
from mono_depth_ros.evaluation.scoreboard import Scoreboard
from mono_depth_ros.sources.source import Frame, Source

BAG_PIXELS = 80 * 60  # Of a bag's dense truth, so many pixels a frame are scored.


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """`numbers` is the content of metrics.json; `boards` also hold the frames to show."""

    numbers: dict[str, Any]
    boards: list[Scoreboard]


def evaluate(source: Source, plan: Plan) -> Evaluation:
    """Score the recorded depth if there is some, and models if asked or if there is none."""
    boards = [Scoreboard(candidate) for candidate in _candidates(source, plan)]
    only_recorded = all(isinstance(board.candidate, Recorded) for board in boards)
    frames = source.recorded_frames() if only_recorded else source.frames()
    thinned = source.kind == "bag" and not plan.all_pixels
    baseline, count, with_truth, origin = baseline_for(source, plan.constant), 0, 0, None
    pause = 0.1 if sys.stderr.isatty() else 10  # A log gets a line now and then.
    for index, frame in enumerate(
        tqdm(frames, total=source.count, unit=" frames", mininterval=pause)
    ):
        measured = _measured(frame, index, thinned)
        try:
            answers = [board.candidate.answer(frame, measured) for board in boards]
        except InputError as error:
            source.notes.count("Frames that could not be run were left out", error)
            continue
        position = float(index)
        if source.kind == "bag" and frame.stamp is not None:
            origin = frame.stamp if origin is None else origin
            position = frame.stamp - origin
        for board, answer in zip(boards, answers, strict=True):
            if answer:
                board.add(frame, position, measured, answer)
        count += 1
        if measured:
            baseline.add(measured)
            with_truth += 1
    if not count:
        raise InputError(f"{source.path} has no frame that can be read. " + " ".join(source.notes))
    results = [board.summary() for board in boards]
    _note_caveats(source, results)
    numbers = {
        "source": {
            "path": str(source.path),
            "kind": source.kind,
            "parts": source.parts,
            "frames": count,
            "frames_with_truth": with_truth,
            "pixels_per_frame": BAG_PIXELS if thinned else None,
        },
        "plan": dataclasses.asdict(plan),
        "results": results,
        "baseline": baseline.summary() if with_truth else None,
        **source.health(),
        "warnings": list(source.notes),
    }
    return Evaluation(numbers, boards)


def _candidates(source: Source, plan: Plan) -> list[Recorded | Rerun]:
    parts = source.parts
    if SENSORS in plan.anchors:
        if "range" not in parts and "points" not in parts:
            raise InputError(
                f"--anchors {SENSORS}: {source.path} has no range or anchor_points topic. Name one "
                "with --range-topic or --points-topic, or give a number to draw from the truth."
            )
        if parts.get("truth") in {parts[kind] for kind in ("range", "points") if kind in parts}:
            raise InputError(
                f"{parts['truth']} would be both anchor and truth, which proves nothing. Name "
                "another --truth-topic, or none."
            )
    found: list[Recorded | Rerun] = [Recorded()] if "depth" in parts else []
    if plan.asks_for_models or not found:
        plan = dataclasses.replace(plan, restore=plan.restore or source.restores)
        found += reruns(plan, source.settings, source.notes)
    return found


def _measured(frame: Frame, index: int, thinned: bool) -> Measured | None:
    if frame.truth is None:
        return None
    stride = math.ceil(math.sqrt(np.count_nonzero(frame.truth > 0) / BAG_PIXELS)) if thinned else 1
    stride = min(max(stride, 1), *frame.truth.shape)
    # A large prime spreads the grid's shifts evenly, even over a few frames.
    return Measured(frame.truth, stride, phase=index * 7919) or None


def _note_caveats(source: Source, results: list[dict[str, Any]]) -> None:
    for result in results:
        name = result["name"]
        if blank := result.get("blank_frames"):
            source.notes.add(
                f"{result['model']} gave no depth for black, blown-out or featureless frames "
                f"({blank}). Where they have truth, they count as misses."
            )
        if result["anchors"] and result["anchored_share"] < 0.5:
            share = result["anchored_share"]
            why = result["anchor_note"] or "no reading came near a frame's stamp"
            source.notes.add(f"{name} was anchored in only {share:.0%} of its frames: {why}.")
        if result["answers"] < 0.9 * results[-1]["answers"]:
            source.notes.add(
                f"Only {result['answers']} of {results[-1]['answers']} pictures have {name} depth, "
                "so its row is of other frames than the models' rows."
            )

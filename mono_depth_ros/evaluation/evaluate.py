"""Runs the candidates over a source, in one pass."""

import dataclasses
import math
import sys
from collections.abc import Iterator

import numpy as np
from tqdm import tqdm

from mono_depth_ros.errors import InputError
from mono_depth_ros.evaluation.baseline import baseline_for
from mono_depth_ros.evaluation.candidates import ANCHOR_KINDS, Answer, Rerun, reruns
from mono_depth_ros.evaluation.examples import Examples
from mono_depth_ros.evaluation.metrics import Measured
from mono_depth_ros.evaluation.opening import first_depths
from mono_depth_ros.evaluation.recorded import Recorded
from mono_depth_ros.evaluation.results import SENSORS, Findings, Plan, Result, SourceFacts
from mono_depth_ros.evaluation.scoreboard import Scoreboard
from mono_depth_ros.evaluation.water import WaterCast
from mono_depth_ros.perception.products.sector_score import FREE_TO
from mono_depth_ros.sources.source import Frame, Source

BAG_PIXELS = 80 * 60  # Of a bag's dense truth, so many pixels a frame are scored.
_SECTOR_PERIOD = 0.19  # Seconds. A bag's sectors are scored at 5 Hz: they cost more than pixels.
_POINTS_WIDTH = 320  # Of the map that triangulated points are put on.
_MIN_POINTS = 10


@dataclasses.dataclass(frozen=True)
class Evaluation:
    findings: Findings
    examples: list[Examples]
    """The frames to show, for each result."""


def evaluate(source: Source, plan: Plan) -> Evaluation:
    """Score the recorded depth if there is some, and models if asked or if there is none."""
    band = source.settings.obstacle_band
    boards = [Scoreboard(candidate, plan.near, band) for candidate in _candidates(source, plan)]
    only_recorded = all(isinstance(board.candidate, Recorded) for board in boards)
    frames = source.recorded_frames() if only_recorded else source.frames()
    thinned = source.kind == "bag" and not plan.all_pixels
    baseline, cast = baseline_for(source, plan.constant), WaterCast()
    unaided = [_is_network_alone(board.candidate) for board in boards]
    count, with_truth, sectors_at = 0, 0, -math.inf
    for index, (position, frame) in enumerate(_in_progress(frames, source)):
        measured = _measured(frame, index, thinned)
        obstacles = bool(measured) and not (thinned and 0 <= position - sectors_at < _SECTOR_PERIOD)
        sectors_at = position if obstacles else sectors_at
        try:
            answers = [board.candidate.answer(frame, measured, obstacles) for board in boards]
        except InputError as error:
            source.notes.count("Frames that could not be run were left out", error)
            continue
        points = _triangulated(answers)
        for board, answer, alone in zip(boards, answers, unaided, strict=True):
            if answer:
                board.add(frame, position, answer, measured, points if alone else None)
        cast.add(frame)
        count += 1
        if measured:
            baseline.add(measured)
            with_truth += 1
    if not count:
        raise InputError(f"{source.path} has no frame that can be read. " + " ".join(source.notes))

    results, health = [board.result() for board in boards], source.health()
    _note_caveats(source, results)
    facts = SourceFacts(
        path=str(source.path),
        kind=source.kind,
        parts=source.parts,
        frames=count,
        frames_with_truth=with_truth,
        pixels_per_frame=BAG_PIXELS if thinned else None,
        under_water=_is_under_water(source, cast),
    )
    constant = baseline.result() if with_truth else None
    findings = Findings(facts, plan, results, constant, health, list(source.notes))
    return Evaluation(findings, [board.examples for board in boards])


def _candidates(source: Source, plan: Plan) -> list[Recorded | Rerun]:
    parts = source.parts
    if SENSORS in plan.anchors:
        anchors = [parts[kind] for kind in ANCHOR_KINDS if kind in parts]
        if not anchors:
            raise InputError(
                f"--anchors {SENSORS}: {source.path} has no range or anchor_points topic. Name one "
                "with --range-topic or --points-topic, or give a number to draw from the truth."
            )
        if parts.get("truth") in anchors:
            raise InputError(
                f"{parts['truth']} would be both anchor and truth, which proves nothing. Name "
                "another --truth-topic, or none."
            )
    reach = max(source.settings.obstacle_range, FREE_TO * plan.near)
    settings = dataclasses.replace(source.settings, obstacle_range=reach)
    found: list[Recorded | Rerun] = [Recorded(settings)] if "depth" in parts else []
    motion = settings.motion and source.has_odometry()
    if plan.asks_for_models or not found or (motion and _lacks_truth(source)):
        found += reruns(plan, source, settings, motion)
    return found


def _lacks_truth(source: Source) -> bool:
    """Whether a bag's images have no ground truth, or no more than a range sensor gives."""
    return "image" in source.parts and all(len(d) < _MIN_POINTS for d in first_depths(source))


def _is_network_alone(candidate: Recorded | Rerun) -> bool:
    run = candidate.run()
    return bool(run.model) and not run.motion and not run.anchors


def _in_progress(frames: Iterator[Frame], source: Source) -> Iterator[tuple[float, Frame]]:
    """Yield each frame with its seconds into a bag, or else its number, and show a progress bar."""
    pause = 0.1 if sys.stderr.isatty() else 10  # A log gets a line now and then.
    origin = None
    for index, frame in enumerate(
        tqdm(frames, total=source.count, unit=" frames", mininterval=pause)
    ):
        if source.kind == "bag" and frame.stamp is not None:
            origin = frame.stamp if origin is None else origin
            yield frame.stamp - origin, frame
        else:
            yield float(index), frame


def _measured(frame: Frame, index: int, thinned: bool) -> Measured | None:
    if frame.truth is None:
        return None
    stride = math.ceil(math.sqrt(np.count_nonzero(frame.truth > 0) / BAG_PIXELS)) if thinned else 1
    stride = min(max(stride, 1), *frame.truth.shape)
    # A large prime spreads the grid's shifts evenly, even over a few frames.
    return Measured(frame.truth, stride, phase=index * 7919) or None


def _triangulated(answers: list[Answer | None]) -> np.ndarray | None:
    """The points of the first row that runs motion, as a sparse depth map. All rows share them."""
    for outputs in (answer.outputs for answer in answers if answer):
        if outputs and outputs.motion and len(outputs.motion.points) >= _MIN_POINTS:
            u, v, depth, _ = outputs.motion.points.T
            zoom = _POINTS_WIDTH / outputs.camera.width
            sparse = np.zeros((math.ceil(outputs.camera.height * zoom), _POINTS_WIDTH), np.float32)
            rows = np.clip((v + 0.5) * zoom, 0, len(sparse) - 1).astype(int)
            columns = np.clip((u + 0.5) * zoom, 0, _POINTS_WIDTH - 1).astype(int)
            sparse[rows, columns] = depth
            return sparse
    return None


def _is_under_water(source: Source, cast: WaterCast) -> bool:
    settings = source.settings
    if settings.underwater != "auto":
        return settings.underwater == "true"
    return settings.flat_port or settings.restoration or source.restores or cast.is_water


def _note_caveats(source: Source, results: list[Result]) -> None:
    for result in results:
        run = result.run
        if run.blank_frames:
            source.notes.add(
                f"{run.model} gave no depth for {run.blank_frames} frames, the first because "
                f"{run.blank_note}. Where they have truth, they count as misses."
            )
        if (run.anchors or run.motion) and run.anchored_share < 0.5:
            why = run.anchor_note or "no reading came near a frame's stamp"
            source.notes.add(
                f"{run.name} had a measured scale in only {run.anchored_share:.0%} of its frames: "
                f"{why}."
            )
        if result.answers < 0.9 * results[-1].answers:
            source.notes.add(
                f"Only {result.answers} of {results[-1].answers} images have {run.name} depth, "
                "so its row is of other frames than the models' rows."
            )

"""Samples from the user's bags and data sets: by their ground truth, or else by their motion."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from mono_depth_ros.errors import InputError
from mono_depth_ros.evaluation.opening import open_source
from mono_depth_ros.perception.frame import DepthFrame
from mono_depth_ros.perception.geometry.view import RectifiedView
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.products.depth import nearest
from mono_depth_ros.sources.feeding import Feeder
from mono_depth_ros.sources.source import Frame, Source
from mono_depth_ros.training.data.samples import Sample
from mono_depth_ros.training.hardware import rank

MIN_FRAMES, MAX_FRAMES = 10, 4000  # a source; longer ones are thinned evenly
HELD_OUT, GAP = 0.2, 0.05
IMAGE_ROWS = 192
DENSE_SIZE, SPARSE_SIZE = (128, 96), (64, 48)
# A frame is learnt from if motion gave it this many points, and knows these sigmas of log depth.
MIN_POINTS, MAX_POINT_SIGMA, MAX_SCALE_SIGMA = 15, 0.1, 0.12


class Labelled(NamedTuple):
    """One image, with the depth to learn from and with the depth to be scored against."""

    to_learn: Sample
    to_score: Sample


def read_and_split(
    paths: Sequence[Path], choices: dict[str, Any]
) -> tuple[list[Sample], list[Sample]]:
    """Hold out each source's last stretch, and drop the look-alike frames just before it."""
    own, held_out = [], []
    for path in paths:
        frames = _read(path, choices)
        start = round(len(frames) * (1 - HELD_OUT))
        own += [frame.to_learn for frame in frames[: start - round(len(frames) * GAP)]]
        held_out += [frame.to_score for frame in frames[start:]]
    return own, held_out


def shrunk_truth(truth: np.ndarray) -> np.ndarray:
    """Return a small map with NaN for unknown. Sparse points are averaged, so that none is lost."""
    known = truth > 0
    if known.mean() > 0.5:
        return nearest(np.where(known, truth, np.float32("nan")), DENSE_SIZE)
    inverse = np.divide(1, truth, out=np.zeros_like(truth), where=known)
    total, count = (
        cv2.resize(values, SPARSE_SIZE, interpolation=cv2.INTER_AREA)
        for values in (inverse, known.astype(np.float32))
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        return count / total


def _read(path: Path, choices: dict[str, Any]) -> list[Labelled]:
    frames, named_truth = [], choices.get("truth_topic", "")
    if named_truth != "none":
        with _open(path, choices) as source:
            frames = _thinned(_by_truth(source), source)
    if len(frames) < MIN_FRAMES and named_truth in ("", "none"):
        with _open(path, {**choices, "odometry": True}) as source:
            frames = max(frames, moved := _thinned(_by_motion(source), source), key=len)
        if len(moved) >= MIN_FRAMES:
            print(f"{path}: learning from, and scored against, points triangulated by odometry")
    if len(frames) < MIN_FRAMES:
        raise InputError(
            f"{path} has {len(frames)} frames with measured depth; fine-tuning needs {MIN_FRAMES}. "
            "Record odometry while the camera moves, or record a depth camera, lidar or range "
            "sensor and name it with --truth-topic"
        )
    return frames


def _open(path: Path, choices: dict[str, Any]) -> Source:
    """Open the chosen split; by default the training split, or all of a set that has none."""
    try:
        return open_source(path, **{**choices, "split": choices["split"] or "train"})
    except InputError:
        return open_source(path, **{**choices, "split": choices["split"] or "all"})


def _thinned(frames: Iterator[Labelled], source: Source) -> list[Labelled]:
    kept, every = [], 1
    for number, frame in enumerate(frames):
        if number % every == 0:
            kept.append(frame)
        if len(kept) > MAX_FRAMES:
            kept, every = kept[::2], every * 2
    for note in source.notes:
        print(note)
    return kept


def _frames(source: Source) -> Iterator[Frame]:
    return iter(tqdm(source.frames(), source.path.name, source.count, disable=rank() > 0))


def _by_truth(source: Source) -> Iterator[Labelled]:
    pipeline = Pipeline(source.settings)
    for frame in _frames(source):
        if frame.truth is not None and (frame.truth > 0).any():
            try:
                view = pipeline.view_of(frame.picture, frame.camera)
                sample = _sample(frame, shrunk_truth(frame.truth), view)
            except InputError as error:
                source.notes.count("Unreadable images were left out", error)
            else:
                yield Labelled(sample, sample)


def _by_motion(source: Source) -> Iterator[Labelled]:
    """The network learns the whole map that the points correct, and is scored on them alone."""
    feeder = Feeder(Pipeline(source.settings), source.notes)
    for frame in _frames(source):
        try:
            result = feeder.process(frame, scan=False)
        except InputError as error:
            source.notes.count("Unreadable images were left out", error)
            continue
        if result.metres is not None and (points := _sure_points(result)) is not None:
            sample = _sample(frame, result.metres.copy(), result.view)
            yield Labelled(sample, dataclasses.replace(sample, depth=points))


def _sure_points(result: DepthFrame) -> np.ndarray | None:
    """Return the well-measured points as a map, or None if the frame has too few."""
    if not result.motion or not result.anchor.measured:
        return None
    u, v, depth, _ = result.motion.points[result.motion.points[:, 3] < MAX_POINT_SIGMA].T
    if len(depth) < MIN_POINTS or result.motion.scale_sigma > MAX_SCALE_SIGMA:
        return None
    width, height = result.camera.size
    points = np.full((height, width), np.nan, np.float32)
    rows, columns = np.rint(v).clip(0, height - 1), np.rint(u).clip(0, width - 1)
    points[rows.astype(int), columns.astype(int)] = depth
    return points


def _sample(frame: Frame, depth: np.ndarray, view: RectifiedView) -> Sample:
    """Rectify a frame and shrink it, with square pixels."""
    camera = view.lens.pinhole
    rows = min(IMAGE_ROWS, camera.height)
    columns = round(camera.width * camera.fy / camera.fx * rows / camera.height)
    if (blocked := view.blocked((depth.shape[1], depth.shape[0]))) is not None:
        depth[blocked] = np.nan
    rgb = np.array(view.rgb(frame.picture, (columns, rows)))
    return Sample(rgb, depth, camera.fx * columns / camera.width, scale_weight=1.0)

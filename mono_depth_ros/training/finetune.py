"""Fine-tuning on the user's own bags or data sets."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from mono_depth_ros.errors import InputError
from mono_depth_ros.evaluation.metrics import score
from mono_depth_ros.evaluation.opening import open_source
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.geometry.view import RectifiedView
from mono_depth_ros.perception.inference.catalog import shipped_models
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.products.depth import nearest
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.sources.source import Frame, Source
from mono_depth_ros.training.data.samples import Sample
from mono_depth_ros.training.export.files import export_float, export_run
from mono_depth_ros.training.hardware import rank
from mono_depth_ros.training.networks.weights import load_weights
from mono_depth_ros.training.recipe import Recipe
from mono_depth_ros.training.validation import describe

MIN_FRAMES, MAX_FRAMES = 10, 4000  # a source; longer ones are thinned evenly
HELD_OUT, GAP = 0.2, 0.05
STEPS = 1500


def shrunk_truth(truth: np.ndarray) -> np.ndarray:
    """Return a small map with NaN for unknown. Sparse points are averaged, so that none is lost."""
    known = truth > 0
    if known.mean() > 0.5:
        return nearest(np.where(known, truth, np.float32("nan")), (128, 96))
    inverse = np.divide(1, truth, out=np.zeros_like(truth), where=known)
    total, count = (
        cv2.resize(values, (64, 48), interpolation=cv2.INTER_AREA)
        for values in (inverse, known.astype(np.float32))
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        return count / total


def to_sample(frame: Frame, truth: np.ndarray, view: RectifiedView) -> Sample:
    """Rectify a frame and shrink it, with square pixels."""
    camera = view.lens.pinhole
    rows = min(192, camera.height)
    columns = round(camera.width * camera.fy / camera.fx * rows / camera.height)
    depth = shrunk_truth(truth)
    if (blocked := view.blocked((depth.shape[1], depth.shape[0]))) is not None:
        depth[blocked] = np.nan
    rgb = np.array(view.rgb(frame.picture, (columns, rows)))
    return Sample(rgb, depth, camera.fx * columns / camera.width, scale_weight=1.0)


def _open(path: Path, choices: dict[str, Any]) -> Source:
    """Open the chosen split; by default the training split, or all of a set that has none."""
    try:
        return open_source(path, **{**choices, "split": choices["split"] or "train"})
    except InputError:
        return open_source(path, **{**choices, "split": choices["split"] or "all"})


def read_samples(path: Path, choices: dict[str, Any]) -> list[Sample]:
    """Return a source's frames that have truth, in time order."""
    samples: list[Sample] = []
    every = 1
    with _open(path, choices) as source:
        frames = tqdm(source.frames(), path.name, source.count, disable=rank() > 0)
        measured = ((f, f.truth) for f in frames if f.truth is not None and (f.truth > 0).any())
        pipeline = Pipeline(source.settings)
        for number, (frame, truth) in enumerate(measured):
            if number % every == 0:
                view = pipeline.view_of(frame.picture, frame.camera)
                try:
                    samples.append(to_sample(frame, truth, view))
                except InputError as error:
                    source.notes.count("Unreadable pictures were left out", error)
                if len(samples) > MAX_FRAMES:
                    samples, every = samples[::2], every * 2
        for note in source.notes:
            print(note)
    if len(samples) < MIN_FRAMES:
        raise InputError(
            f"{path} has {len(samples)} frames with true depth; fine-tuning needs {MIN_FRAMES}. "
            "Record a depth camera, lidar or range sensor, and name it with --truth-topic"
        )
    return samples


def read_and_split(
    paths: Sequence[Path], choices: dict[str, Any]
) -> tuple[list[Sample], list[Sample]]:
    """Hold out each source's last stretch, and drop the look-alike frames just before it."""
    own, held_out = [], []
    for path in paths:
        samples = read_samples(path, choices)
        start = round(len(samples) * (1 - HELD_OUT))
        own += samples[: start - round(len(samples) * GAP)]
        held_out += samples[start:]
    return own, held_out


def file_scores(model: Path, samples: list[Sample]) -> dict[str, float]:
    """Score a .tflite file through the node's pipeline."""
    pipeline = Pipeline(Settings(model=str(model), device="cpu"))
    cameras = [Camera.from_focal(s.rgb.shape[1], s.rgb.shape[0], s.fx) for s in samples]
    return score(
        (pipeline.process(sample.rgb, camera).depth, sample.depth)
        for sample, camera in zip(samples, cameras, strict=True)
    )


def tuning_recipe(start: str) -> Recipe:
    """Return the recipe that goes on from a trained model with the user's frames."""
    base = load_weights(start)[1]
    return dataclasses.replace(
        base,
        batch={"own": 32},
        steps=STEPS,
        learning_rate=3e-4,
        start=start,
        keep_statistics=True,  # those of a few scenes undo what was learnt, and spoil int8
        spliced_share=0.0,  # the aim is to know one scene through one lens
        widened_share=0.0,
        exports={f"{name}_tuned": precision for name, precision in base.exports.items()},
        facts={**base.facts, "description": f"{next(iter(base.exports))}, fine-tuned"},
    )


def export_and_compare(start: str, folder: Path, held_out: list[Sample]) -> None:
    """Export a finished run, and print the held-out scores of the files before and after."""
    tuned, base = export_run(folder, folder)[0], shipped_models().get(start)
    if base is None:
        export_float(*load_weights(start), base := folder / "before.tflite")
    before, after = file_scores(base, held_out), file_scores(tuned, held_out)
    print(f"On {len(held_out)} held-out frames:")
    print(f"  before  {describe(before)}\n  after   {describe(after)}")
    if after["rel"] < before["rel"]:
        print(f"REL fell by {1 - after['rel'] / before['rel']:.0%}. Use model:={tuned.resolve()}")
    else:
        print(f"It did not help: keep {start}, or record longer and check the truth's pose.")

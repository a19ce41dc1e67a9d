"""The networks' own accuracy on a data set: error, outlines, uncertainty, poles and steadiness."""

import argparse
import itertools
import math

import cv2
import numpy as np

from mono_depth_ros.evaluation.metrics import Measured, certain_rel, score
from mono_depth_ros.evaluation.opening import open_source
from mono_depth_ros.evaluation.outlines import steps_found
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.products.depth import nearest
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.reporting import text_table
from mono_depth_ros.training.data.pasting import paste_pole

POLE_ANGLE = math.radians(2.9)  # 5 cm at 1 m
POLE_SEEN = 4.0  # metres
JPEG_QUALITY = 90


def accuracy(pipeline, frames):
    results = [pipeline.process(frame.picture, frame.camera) for frame in frames]
    pairs = [(result.depth, frame.truth) for result, frame in zip(results, frames, strict=True)]
    plain, scaled = score(pairs), score(pairs, scaled=True)
    rels = []
    for result, frame in zip(results, frames, strict=True):
        truth = Measured(frame.truth)
        depth, uncertainty = truth.sample(result.depth), truth.sample(result.uncertainty)
        rels += filter(None, [certain_rel(depth, truth.depth, uncertainty)])
    whole, certain = np.mean(rels, 0)
    return {
        "RMSE m": f"{plain['rmse']:.3f}",
        "REL": f"{plain['rel']:.3f}",
        "d1": f"{plain['d1']:.3f}",
        "scaled REL": f"{scaled['rel']:.3f}",
        "steps found": f"{np.nanmean([steps_found(*pair) for pair in pairs]):.2f}",
        "REL cut by uncertainty": f"{1 - certain / whole:.1%}",
    }


def poles(pipeline, frames):
    """An upright of a random grey is pasted into each image, from its top to its bottom."""
    rng, seen = np.random.default_rng(0), []
    for frame in frames:
        rgb = frame.picture.rgb().astype(np.float32)
        pole = np.full(rgb.shape[:2], np.inf, np.float32)
        column, width = rng.uniform(0.2, 0.8) * rgb.shape[1], frame.camera.fx * POLE_ANGLE
        paste_pole(rgb, pole, 1.0, column, width, np.full(3, rng.uniform(20, 220)), rng)
        depth = pipeline.process(rgb.clip(0, 255).astype(np.uint8), frame.camera).depth
        seen.append(np.median(nearest(depth, frame.picture.size)[pole == 1]) < POLE_SEEN)
    return {"poles seen": f"{np.mean(seen):.0%}"}


def steadiness(pipeline, frames):
    """How far the scale moves when the image is shifted by a pixel, or saved as a JPEG."""
    changes = []
    for frame in frames:
        rgb = frame.picture.rgb()
        jpeg = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
        images = rgb, np.hstack([rgb[:, :1], rgb[:, :-1]]), cv2.imdecode(jpeg, 1)[..., ::-1].copy()
        first, *others = (pipeline.process(image, frame.camera).depth for image in images)
        with np.errstate(invalid="ignore"):
            changes += [abs(np.nanmedian(depth / first) - 1) for depth in others]
    return {"shift or JPEG: mean, worst": f"{np.nanmean(changes):.1%}, {np.nanmax(changes):.1%}"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a data set")
    parser.add_argument("--model", action="append", required=True)
    parser.add_argument("--origin", action="append", default=[])
    parser.add_argument("--every", type=int, default=1, help="score every Nth frame")
    parser.add_argument("--poles", action="store_true", help="for outdoor scenes")
    parser.add_argument("--steadiness", action="store_true")
    args = parser.parse_args()
    with open_source(args.source, origins=args.origin) as source:
        measured = (frame for frame in source.frames() if frame.truth is not None)
        frames = list(itertools.islice(measured, 0, None, args.every))
    parts = [accuracy, *[poles] * args.poles, *[steadiness] * args.steadiness]
    rows = []
    for model in args.model:
        pipeline = Pipeline(Settings(model=model))
        rows.append({f"{len(frames)} frames": pipeline.model.name})
        for part in parts:
            rows[-1] |= part(pipeline, frames)
    print(text_table(list(rows[0]), [list(row.values()) for row in rows]))


if __name__ == "__main__":
    main()

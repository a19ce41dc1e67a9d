"""REL of a model with measured points, or with a down-looking range on rendered dives.

Points are random measured pixels with 2 % noise. An outlier is 2 to 4 times too near or too far.
Each row also gives the share of pixels that lie within twice `depth/uncertainty`.
"""

import argparse
import math

import numpy as np

from mono_depth_ros.evaluation.metrics import Measured, score
from mono_depth_ros.evaluation.opening import open_source
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.rendering import render_dive

CASES = [(0, 0), (1, 0), (4, 0), (5, 0), (5, 1), (50, 0), (50, 10)]  # Points, and outliers.
NOISE = 0.02
DIVES = range(9_000_000, 9_000_200)


def draw_points(frame, measured: Measured, count: int, outliers: int, rng) -> np.ndarray:
    chosen = rng.integers(len(measured), size=count)
    stretch = np.divide(frame.picture.size, measured.shape[::-1])
    pixels = (np.column_stack(measured.pixels())[chosen] + 0.5) * stretch - 0.5
    depth = measured.depth[chosen] * rng.normal(1, NOISE, count)
    depth[:outliers] *= rng.uniform(2, 4, outliers) ** rng.choice([-1, 1], outliers)
    return np.column_stack([pixels, depth])


def log_errors(result, measured: Measured) -> tuple[np.ndarray, np.ndarray]:
    """At each pixel with depth and ground truth: the log of their ratio, and the uncertainty."""
    depth, uncertainty = measured.sample(result.depth), measured.sample(result.uncertainty)
    covered = depth > 0
    return np.log(depth[covered] / measured.depth[covered]), uncertainty[covered]


def with_points(model: str, folder: str, split: str, budget: int) -> float:
    """Print the table. Return the mean square of the network's own error of log scale."""
    with open_source(folder, split=split) as source:
        frames = [frame for frame in source.frames() if frame.truth is not None]
    frames = frames[:: -(-len(frames) // budget)]
    frames = [(frame, measured) for frame in frames if len(measured := Measured(frame.truth))]
    pipeline, draws = Pipeline(Settings(model=model)), max(budget // len(frames), 1)
    print(f"{pipeline.model.name} on {folder}: {len(frames)} frames, {draws} draws each")
    print("points  outliers    REL     d1  within  anchor ms  anchor / model")
    for count, outliers in CASES:
        pairs, laps, errors = [], [], []
        for seed, (frame, measured) in enumerate(frames * (draws if count else 1)):
            points = draw_points(frame, measured, count, outliers, np.random.default_rng(seed))
            result = pipeline.process(frame.picture, frame.camera, anchors=points, scan=False)
            errors.append(log_errors(result, measured))
            pairs.append((result.depth, frame.truth))
            laps.append((result.timings.get("anchor", 0), result.timings.get("model", 0)))
        scores, (anchor, network) = score(pairs), np.median(laps, axis=0)
        error, uncertainty = np.concatenate(errors, axis=1)
        within = np.mean(np.abs(error) <= 2 * uncertainty)
        if not count:
            square = np.mean([np.median(each) ** 2 for each, _ in errors if len(each)])
        print(
            f"{count:6d} {outliers:9d} {scores['rel']:6.3f} {scores['d1']:6.3f} {within:7.3f} "
            f"{anchor * 1e3:10.2f} {anchor / network:15.2f}"
        )
    return square


def with_altitude(model: str) -> None:
    pipeline, rng = Pipeline(Settings(model=model)), np.random.default_rng(0)
    before, after = [], []
    for seed in DIVES:
        shot = render_dive(seed, pitch=rng.uniform(0, 40), roll=0, fov=80)
        camera = Camera.from_focal(*shot.rgb.shape[1::-1], shot.fx)
        pipeline.update(Settings(model=model, camera_pitch_deg=shot.pitch))
        pipeline.reset()
        pipeline.sensors.add_range(0, shot.altitude * rng.normal(1, NOISE), math.radians(25))
        result = pipeline.process(shot.rgb, camera, stamp=0)
        if result.anchor.anchored:
            before.append((pipeline.process(shot.rgb, camera).depth, shot.depth))
            after.append((result.depth, shot.depth))
    print(f"Rendered dives, camera 0 to 40 degrees down: ground found in {len(after)}/{len(DIVES)}")
    print(
        f"REL there: {score(before)['rel']:.3f} alone, {score(after)['rel']:.3f} with altitude, "
        f"{score(before, scaled=True)['rel']:.3f} with the true median scale"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", help="data sets; without one, the dives are run")
    parser.add_argument("--model", default="underwater")
    parser.add_argument("--split", default="test")
    parser.add_argument("--frames", type=int, default=160, help="frames times draws, for each row")
    args = parser.parse_args()
    squares = [with_points(args.model, each, args.split, args.frames) for each in args.folders]
    if squares:
        print(f"Error of the network's own log scale, RMS: {math.sqrt(np.mean(squares)):.2f}")
    else:
        with_altitude(args.model)


if __name__ == "__main__":
    main()

"""How often a model misses a sector with something inside 2 m, and how often it invents one.

The true sectors come from the true depth by the node's own rule, with no caution, for a level
camera. Sectors that the truth leaves unknown are not scored, nor those of sparse truth with no hit.
"""

import argparse
import dataclasses
from collections import Counter

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.evaluation.opening import open_source
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.products.scan import level_scan
from mono_depth_ros.perception.scale.readings import Sensors
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.reporting import text_table

CAUTIONS = 0.0, 1.0, 2.0


def true_sectors(frame, settings):
    metres = np.where(frame.truth > 0, frame.truth, np.float32("nan"))
    camera, up = frame.camera.pinhole.resized(metres.shape[::-1]), Sensors().up(None, settings)
    exact = dataclasses.replace(settings, obstacle_caution=0)
    return level_scan(metres, None, camera, up, exact, settings.obstacle_range).sectors


def tally(true, given, limit):
    near, free = true < limit, true >= limit
    cases = {
        "near": near,
        "missed": near & (given >= limit),
        "missed by half": near & (given >= 1.5 * limit),
        "called empty": near & np.isinf(given),
        "unknown": near & np.isnan(given),
        "free": free,
        "invented": free & (given < limit),
    }
    return {name: int(case.sum()) for name, case in cases.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="a data set")
    parser.add_argument("--model", default="terrestrial")
    parser.add_argument("--split", default="test")
    parser.add_argument("--within", type=float, default=2.0, help="metres")
    args = parser.parse_args()
    settings = Settings(model=args.model)
    pipelines = [Pipeline(dataclasses.replace(settings, obstacle_caution=c)) for c in CAUTIONS]
    counts, frames = [Counter() for _ in CAUTIONS], 0
    with open_source(args.folder, split=args.split) as source:
        for frame in (frame for frame in source.frames() if frame.truth is not None):
            true, frames = true_sectors(frame, settings), frames + 1
            for pipeline, count in zip(pipelines, counts, strict=True):
                given = pipeline.process(frame.picture, frame.camera).scan.sectors
                count.update(tally(true, given, args.within))

    def share(count, part, whole):
        return f"{count[part] / count[whole]:.1%}" if count[whole] else "-"

    print(
        f"{pipelines[0].model.name}, unanchored, on {frames} frames: {counts[0]['near']} sectors "
        f"with something inside {args.within:g} m, {counts[0]['free']} without"
    )
    header = (
        "obstacle_caution",
        f"false clear: reported past {args.within:g} m",
        f"past {1.5 * args.within:g} m",
        "as empty",
        "near but unknown",
        "false blocked",
    )
    near = "missed", "missed by half", "called empty", "unknown"
    rows = [
        (f"{caution:g}", *(share(c, part, "near") for part in near), share(c, "invented", "free"))
        for caution, c in zip(CAUTIONS, counts, strict=True)
    ]
    print(text_table(header, rows))


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        raise SystemExit(str(error)) from None

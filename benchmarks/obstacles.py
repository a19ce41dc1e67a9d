"""How often the sectors miss a near obstacle or block a free way, with odometry and without.

Each folder is a data set with ground truth; the columns with odometry need its poses.
"""

import argparse
import dataclasses
from pathlib import Path

from mono_depth_ros import Pipeline, Settings
from mono_depth_ros.errors import InputError
from mono_depth_ros.evaluation.opening import open_source
from mono_depth_ros.perception.products.sector_score import FREE_TO, SectorTally
from mono_depth_ros.reporting import text_table
from mono_depth_ros.sources.feeding import Feeder


def score(folder, settings, near):
    """A tally with odometry, and one without."""
    tallies = SectorTally(near), SectorTally(near)
    feeders = [Feeder(Pipeline(settings)) for _ in tallies]
    with open_source(folder) as source:
        for frame in source.frames():
            frames = frame, dataclasses.replace(frame, pose=None)
            for tally, feeder, given in zip(tallies, feeders, frames, strict=True):
                result = feeder.process(given)
                if frame.truth is not None:
                    tally.add(result, frame.truth)
    return tallies


def total(tallies):
    counts = [field.name for field in dataclasses.fields(SectorTally) if "sectors" in field.name]
    return SectorTally(**{name: sum(getattr(each, name) for each in tallies) for name in counts})


def row(name, tracked, alone):
    shares = tracked.missed, tracked.blocked, alone.missed, alone.blocked
    counts = tracked.near_sectors, tracked.free_sectors
    return name, *map(str, counts), *("-" if share is None else f"{share:.1%}" for share in shares)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--model", default="terrestrial")
    parser.add_argument("--within", type=float, default=2.0, help="metres that count as near")
    parser.add_argument("--caution", type=float, default=Settings.obstacle_caution)
    args = parser.parse_args()
    reach = max(Settings.obstacle_range, FREE_TO * args.within)
    settings = Settings(model=args.model, obstacle_range=reach, obstacle_caution=args.caution)
    scores = {folder.name: score(folder, settings, args.within) for folder in args.folders}
    scores["all"] = [total(column) for column in zip(*scores.values(), strict=True)]
    header = "near sectors", "free sectors", "missed", "blocked", "missed, alone", "blocked, alone"
    print(text_table((args.model, *header), [row(name, *pair) for name, pair in scores.items()]))


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        raise SystemExit(str(error)) from None

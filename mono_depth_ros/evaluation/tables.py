"""An evaluation's tables, for the page and for the terminal."""

import dataclasses
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mono_depth_ros.evaluation.metrics import METRICS, Summary
from mono_depth_ros.evaluation.results import Baseline, Findings, Result
from mono_depth_ros.evaluation.verdict import percent

_COLUMNS = ["RMSE m", "REL", "d1", "d2", "d3", "log10", "SILog", "Coverage"]
_SCALINGS = {
    "unscaled": "Unscaled: metres as predicted",
    "median_scaled": "Median-scaled: each frame is multiplied by its median ratio to the truth",
}
_AVERAGES = {"per_image": "mean over images", "pooled": "all pixels pooled"}


class Table(NamedTuple):
    header: list[str]
    rows: list[list[object]]
    caption: str = ""


def overview(findings: Findings) -> Table:
    rows = [_scores(result) | _extras(result) for result in findings.results]
    rows += [_scores(findings.baseline)] if findings.baseline else []
    return _filled(rows, "Means over images, unscaled unless a column says otherwise")


def accuracy(findings: Findings, baseline: Baseline) -> Iterator[Table]:
    for scaling, meaning in _SCALINGS.items():
        for average, words in _AVERAGES.items() if getattr(baseline, scaling).bands else ():
            rows = [
                [row.name, *dataclasses.astuple(getattr(getattr(row, scaling), average))]
                for row in _scored(findings, baseline)
            ]
            yield Table(["Depth", *_COLUMNS], rows, f"{meaning}; {words}")


def by_distance(findings: Findings, baseline: Baseline) -> Iterator[Table]:
    pixels = {band.name: band.pixels for band in baseline.unscaled.bands}
    header = ["Depth", *(f"{band} m" for band in pixels)]
    for metric, title in zip(METRICS[:3], _COLUMNS, strict=False):
        rows: list[list[object]] = [
            [row.name, *in_bands(row.unscaled, metric, pixels)]
            for row in _scored(findings, baseline)
        ]
        rows += [["pixels of truth", *pixels.values()]] if metric == "d1" else []
        yield Table(header, rows, f"{title}; unscaled, pooled")


def in_bands(summary: Summary, metric: str, names: Iterable[str]) -> list[float]:
    """Return a metric in each of the named distance bands."""
    found = {band.name: getattr(band, metric) for band in summary.bands}
    return [found.get(name, math.nan) for name in names]


def steadiness(findings: Findings) -> Table:
    return _filled(
        [
            {
                "Depth": result.name,
                "Flicker": percent(result.flicker.pixel),
                "Scale flicker": percent(result.flicker.scale),
                "Ratio to truth": result.ratio_to_truth,
                "REL cut": percent(result.uncertainty.rel_cut),
                "Within twice the uncertainty": percent(result.uncertainty.within_twice),
                "Scale measured": percent(result.run.anchored_share),
                "CPU ms a frame": result.run.cpu_ms_per_frame,
            }
            for result in findings.results
        ]
    )


def streams(findings: Findings) -> Iterator[Table]:
    health = findings.health
    topics = {findings.source.parts[role]: stream for role, stream in health.streams.items()}
    rows: list[list[object]] = [
        [topic, s.messages, f"{s.rate_hz:.1f}", s.missed, f"{s.longest_gap_ms:g}"]
        for topic, s in topics.items()
    ]
    lost = health.pictures_without_depth
    header = ["Topic", "Messages", "Rate Hz", "Missed in gaps", "Longest gap ms"]
    yield Table(header, rows, "" if lost is None else f"Images that got no depth: {lost}")
    for node, counts in health.nodes.items():
        rows = [[name, rise] for name, rise in counts.items()]
        yield Table(["Counter", "Rise"], rows, f"Diagnostics of {node}")
    delays = {f"Capture to {topic}": stream.latency_ms for topic, stream in topics.items()}
    delays["Image to depth"] = health.picture_to_depth_ms
    rows = [
        [name, *(f"{ms:g}" for ms in dataclasses.astuple(delay))]
        for name, delay in delays.items()
        if delay
    ]
    caption = "Latency in ms, as the recorder saw it"
    if not rows:
        caption = "Latency is unknown: the stamps and the recorder have different clocks"
    yield Table(["Delay", "Median", "95 %", "99 %", "Longest"], rows, caption)


def choices(findings: Findings) -> Table:
    source = findings.source
    pixels = source.pixels_per_frame
    said = {
        "source": f"{source.path} ({source.kind})",
        **source.parts,
        "frames": f"{source.frames}, {source.frames_with_truth} with truth",
        "pixels": f"up to about {pixels} a frame, on a shifting grid" if pixels else "all",
    }
    return Table(["Part", "Choice"], [[part, choice] for part, choice in said.items()])


def _scored(findings: Findings, baseline: Baseline) -> list[Result | Baseline]:
    return [*(result for result in findings.results if result.frames), baseline]


def _scores(row: Result | Baseline) -> dict[str, object]:
    plain, scaled = row.unscaled.per_image, row.median_scaled.per_image
    return {
        "Depth": row.name,
        "Frames": row.frames,
        "RMSE m": plain.rmse,
        "REL": plain.rel,
        "d1": plain.d1,
        "Coverage": percent(plain.coverage),
        "Pooled RMSE m": row.unscaled.pooled.rmse,
        "Scaled REL": scaled.rel,
        "Scaled d1": scaled.d1,
    }


def _extras(result: Result) -> dict[str, object]:
    sectors, points = result.sectors, None if result.median_scaled.bands else result.triangulated
    return {
        "Frames": result.frames or result.answers,
        "Near REL": result.near and result.near.rel,
        "Missed": sectors and percent(sectors.missed),
        "Unknown": sectors and percent(sectors.unknown),
        "Blocked": sectors and percent(sectors.blocked),
        "REL to points": points and points.rel,
        "d1 to points": points and points.d1,
        "REL cut": percent(result.uncertainty.rel_cut),
        "Flicker": percent(result.flicker.pixel),
    }


def _filled(rows: list[dict[str, object]], caption: str = "") -> Table:
    """Leave out the columns in which no row has a value."""

    def has_value(cell: object) -> bool:
        return cell is not None and not (isinstance(cell, float) and math.isnan(cell))

    header = [name for name in rows[0] if any(has_value(row.get(name)) for row in rows)]
    return Table(header, [[row.get(name) for name in header] for row in rows], caption)

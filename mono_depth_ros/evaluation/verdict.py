"""The result in words."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from mono_depth_ros.evaluation.results import Baseline, Findings, Result

# To win, a REL has to be lower by this share of the other's, and by this much outright.
_MARGIN, _LEAST_MARGIN = 0.1, 0.005
_STRETCHES = 10  # Neighbouring frames err alike, so a run counts as this many trials at most.
_SUSPECT_RATIO = 2.0  # A scale that is off by more than this may be the ground truth's fault.
_UNIT_MATCH = 1.4
# What depth would seem to read, as a ratio to ground truth in this unit taken for millimetres.
_UNITS = {1000 / 256: "1/256 m, as in KITTI", 0.2: "1/5000 m, as in TUM RGB-D"}
_UNITS |= {10.0: "centimetres", 0.1: "tenths of a millimetre"}


def verdict(findings: Findings) -> list[str]:
    """Return a few short paragraphs, the most important first."""
    shown = leader(findings)
    if findings.baseline and shown.frames:
        sentences = [
            *_units(shown),
            _together(_accuracy(shown, findings.baseline), _choice(shown, findings)),
            _together(_near_range(shown, findings)),
            *_remedies(shown, findings),
            *_against_points(findings),
        ]
    else:
        sentences = [*_no_truth(findings)]
    return list(
        filter(None, [*sentences, *_water(shown, findings), _together(_running(shown, findings))])
    )


def leader(findings: Findings) -> Result:
    """The result to speak of: the first that no rival clearly beats."""
    if rivals := _rivals(findings):
        best = min(rivals, key=lambda result: result.rel)
        return next(result for result in rivals if not clearly_beats(best, result))
    checked = [result for result in _fit(findings) if result.triangulated]
    return (checked or findings.results)[0]


def clearly_beats(one: Result, other: Result) -> bool:
    """Whether a lower REL is more than a hair, and more than the luck of these frames."""
    if other.rel - one.rel <= max(_MARGIN * other.rel, _LEAST_MARGIN):
        return False
    if len(one.curve) != len(other.curve) or len(one.curve) < 2:
        return True
    gains = np.array(other.curve)[:, 1] - np.array(one.curve)[:, 1]
    trials = np.array([part.mean() for part in np.array_split(gains, min(len(gains), _STRETCHES))])
    return bool(trials.mean() > 2 * trials.std(ddof=1) / math.sqrt(len(trials)))


def percent(share: float) -> str | None:
    return None if math.isnan(share) else f"{100 * round(share, 3) + 0:.1f} %"


def _fit(findings: Findings) -> list[Result]:
    """The results that could be advised: under water no land model's, unless there is no other."""
    fair = [result for result in findings.results if not result.run.saw_truth]
    if findings.source.under_water:
        return [result for result in fair if result.run.for_water is not False] or fair
    return fair


def _rivals(findings: Findings) -> list[Result]:
    return [result for result in _fit(findings) if result.frames]


def _together(*sentences: Iterator[str]) -> str:
    return " ".join(itertools.chain(*sentences))


def _name(result: Result) -> str:
    return result.name if result.run.model else "The recorded depth"


def _units(shown: Result) -> Iterator[str]:
    ratio = shown.ratio_to_truth
    if not abs(math.log(ratio)) > math.log(_SUSPECT_RATIO):
        return
    factor = min(_UNITS, key=lambda factor: abs(math.log(ratio / factor)))
    remedy = "If it is another, give --truth-scale."
    if abs(math.log(ratio / factor)) < math.log(_UNIT_MATCH):
        remedy = f"If it counts in {_UNITS[factor]}, give --truth-scale {factor:g}."
    yield (
        f"Check the ground truth's unit first: depth reads {ratio:.2f} times the truth overall. "
        f"Whole numbers are expected to be millimetres, and floats metres. {remedy}"
    )


def _accuracy(shown: Result, baseline: Baseline) -> Iterator[str]:
    scores, guess = shown.unscaled.per_image, baseline.unscaled.per_image
    yield (
        f"{_name(shown)} is off by {percent(scores.rel)} on average (REL), with an RMSE of "
        f"{scores.rmse:.2f} m and {percent(scores.d1)} of pixels within 25 % of the truth, "
        f"over {shown.frames} frame{'s' * (shown.frames != 1)}."
    )
    judgement = "not clearly better"
    if scores.rel >= guess.rel and scores.d1 <= guess.d1:
        judgement = "no better"
    elif scores.rel < (1 - _MARGIN) * guess.rel and scores.d1 >= guess.d1 and scores.d1 > 0:
        judgement = "better"
    yield (
        f"That is {judgement} than always guessing {baseline.meaning}, "
        f"which is off by {percent(guess.rel)} with {percent(guess.d1)} within 25 %."
    )
    if scores.coverage < 0.95:
        missing = percent(1 - scores.coverage)
        yield f"It has no depth for {missing} of the truth, which counts as wrong."


def _near_range(shown: Result, findings: Findings) -> Iterator[str]:
    metres = findings.plan.near
    if near := shown.near:
        yield (
            f"Within {metres:g} m it is off by {percent(near.rel)}, and reads "
            f"{percent(near.too_far)} of the pixels more than 25 % too far."
        )
    else:
        band = shown.unscaled.bands[0]
        yield (
            f"The truth has nothing within {metres:g} m (--near). At its nearest, {band.from_m:g} "
            f"to {band.to_m:g} m, depth is off by {percent(band.rel)}."
        )
    if sectors := shown.sectors:
        if sectors.near:
            yield (
                f"Of {sectors.near} sectors with an obstacle inside {metres:g} m, "
                f"{percent(sectors.missed)} were missed and {percent(sectors.unknown)} unknown."
            )
        if sectors.free:
            blocked = percent(sectors.blocked)
            yield f"Of {sectors.free} free sectors, {blocked} were falsely blocked."


def _choice(shown: Result, findings: Findings) -> Iterator[str]:
    others = [result for result in _rivals(findings) if result is not shown]
    if tied := [result for result in others if not clearly_beats(shown, result)]:
        listed = ", ".join(f"{result.name} ({percent(result.rel)})" for result in tied[:3])
        yield f"These frames cannot tell it apart from {listed}."
    elif others:
        second = min(others, key=lambda result: result.rel)
        yield (
            f"It is the best of {len(others) + 1}. The next is {second.name}, "
            f"at {percent(second.rel)}."
        )


def _remedies(shown: Result, findings: Findings) -> Iterator[str]:
    scaled = shown.median_scaled.per_image.rel
    if not (shown.rel > 0.05 and scaled < 0.7 * shown.rel):
        return
    if shown.run.motion or shown.run.anchors:
        remedy = "Check the calibration, and the unit and pose of what measures the scale."
    else:
        remedy = "Check the calibration, and measure the scale with odometry or a range sensor."
    yield (
        f"Much of the error is scale: it reads {shown.ratio_to_truth:.2f} times the true depth "
        f"overall, and with each frame scaled to the truth it is off by {percent(scaled)}. {remedy}"
    )


def _water(shown: Result, findings: Findings) -> Iterator[str]:
    danger = "a land model takes open water for a surface or for sky"
    land = [result for result in findings.results if result.run.for_water is False]
    if not findings.source.under_water:
        if shown in land and any(result.run.for_water for result in findings.results):
            yield f"Use {shown.run.model} on land only: {danger}."
    elif shown in land:
        yield (
            f"This looks to be under water, where {shown.run.model} should not be used: {danger}. "
            "Score a model that is made for water. On land, give --set underwater=false."
        )
    elif lower := [
        result for result in land if result.rel < shown.rel and not result.run.saw_truth
    ]:
        yield f"{lower[0].name} scores lower, but is not advised under water: {danger}."


def _against_points(findings: Findings) -> Iterator[str]:
    """Of the first model that was checked. Its points are no match for dense ground truth."""
    for result in _fit(findings):
        if (check := result.triangulated) and not result.median_scaled.bands:
            lack = "little" if result.frames else "no"
            yield (
                f"There is {lack} ground truth, so {result.name} was checked against points "
                f"triangulated from the camera's motion and the odometry: {check.points} points, "
                f"in {check.frames} of the {findings.source.frames} frames. Without motion it is "
                f"off from them by {percent(check.rel)} on average (REL), with {percent(check.d1)} "
                f"within 25 %. It reads {check.ratio:.2f} times their depth."
            )
            yield (
                "Those points lie on texture and share the odometry's scale error. Depth with "
                "motion is built on them, so they cannot tell how good that is."
            )
            return


def _no_truth(findings: Findings) -> Iterator[str]:
    frames, parts = findings.source.frames, findings.source.parts
    counted = f"{frames} frames" if frames != 1 else "one frame"
    unknown = f"There is no truth for the {counted}, so accuracy is unknown."
    yield from list(_against_points(findings)) or [unknown]
    if "depth" in parts and "truth" not in parts:
        yield (
            f"{parts['depth']} was read as the node's output. If it is a depth camera's, name it "
            "with --truth-topic."
        )


def _running(shown: Result, findings: Findings) -> Iterator[str]:
    health = findings.health
    role = "depth" if "depth" in health.streams else "image"
    if (stream := health.streams.get(role)) and stream.seconds:
        text = f"{'Depth' if role == 'depth' else 'Images'} came at {stream.rate_hz:.1f} Hz"
        if stream.latency_ms:
            text += f", {stream.latency_ms.median:g} ms after capture"
        yield f"{text}, with {max(stream.missed, health.pictures_without_depth or 0)} dropped."
    if flicker := percent(shown.flicker.pixel):
        yield f"From frame to frame, depth flickers by {flicker} ({shown.name})."
    if energy := health.energy:
        joules = energy.joules_per_frame
        each = "" if math.isnan(joules) else f", or {joules:.3f} J a frame"
        yield f"The mean power was {energy.mean_watts:.2f} W{each}."

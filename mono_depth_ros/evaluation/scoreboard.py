"""Everything that is measured of one candidate as the frames go by."""

import math
from typing import Any, NamedTuple

import numpy as np

from mono_depth_ros.evaluation import metrics
from mono_depth_ros.evaluation.candidates import Answer, Recorded, Rerun
from mono_depth_ros.evaluation.flicker import Flicker
from mono_depth_ros.evaluation.metrics import Measured, Tally
from mono_depth_ros.series import Curve, Mean
from mono_depth_ros.sources.source import Frame

_SHOWN = 3
_ALIKE = 1.0  # Frames within so many seconds show the same thing.
_REL = metrics.METRICS.index("rel")


class Example(NamedTuple):
    """A frame kept for the report."""

    score: float
    position: float
    frame: Frame
    depth: np.ndarray


class Extremes:
    """The few frames with the lowest scores, or with `sign` -1 the highest."""

    def __init__(self, sign: int) -> None:
        self.examples: list[Example] = []
        self._sign = sign

    def offer(self, new: Example) -> None:
        def rank(example: Example) -> float:
            return self._sign * example.score

        if len(self.examples) == _SHOWN and rank(new) >= rank(self.examples[-1]):
            return
        kept: list[Example] = []
        for example in sorted([*self.examples, new], key=rank):
            if not any(_alike(example.frame, other.frame) for other in kept):
                kept.append(example)
        self.examples = kept[:_SHOWN]


def _alike(one: Frame, other: Frame) -> bool:
    if one.stamp is None or other.stamp is None or one.scene != other.scene:
        return False
    return abs(one.stamp - other.stamp) < _ALIKE


class Scoreboard:
    """Frames are ranked by REL, or by flicker until one has had truth."""

    def __init__(self, candidate: Recorded | Rerun) -> None:
        self.candidate = candidate
        self._start_ranking()
        self._unscaled, self._scaled, self._flicker = Tally(), Tally(), Flicker()
        self._scale, self._covered_rel, self._certain_rel = Mean(), Mean(), Mean()
        self._answers = 0

    def _start_ranking(self) -> None:
        self._best, self._worst, self._usual = Extremes(1), Extremes(-1), Mean()
        self._curve = Curve()

    def examples(self) -> dict[str, list[Example]]:
        """Return the best frames that are no worse than the mean, and the worst that are."""
        usual = self._usual.value
        best = [e for e in self._best.examples if e.score <= usual] or self._best.examples[:1]
        worst = [e for e in self._worst.examples if e.score > usual] or self._worst.examples[:1]
        return {"best": best, "worst": worst}

    def add(self, frame: Frame, position: float, measured: Measured | None, answer: Answer) -> None:
        """Take the candidate's answer to a frame. `position` is its place on the time axis."""
        depth, score, scale = answer[0], math.nan, math.nan
        self._answers += 1
        if measured:
            if not self._unscaled.images:
                self._start_ranking()
            score, scale = self._score(measured, answer)
        flicker = self._flicker.add(frame, depth, scale)
        if not self._unscaled.images:
            score = flicker
        if not math.isnan(score):
            self._curve.add(position, score)
            self._usual.add(score)
            for extremes in (self._best, self._worst):
                extremes.offer(Example(score, position, frame, depth))

    def _score(self, measured: Measured, answer: Answer) -> tuple[float, float]:
        """Return the frame's REL, and its median ratio of truth to prediction."""
        depth, uncertainty = answer
        predicted = measured.sample(depth)
        rel = float(self._unscaled.add(predicted, measured)[_REL])
        scale = metrics.median_scale(predicted, measured.depth)
        if len(measured) >= metrics.MIN_PIXELS_TO_SCALE:
            self._scaled.add(predicted * scale, measured)
        if uncertainty is not None and (
            pair := metrics.certain_rel(predicted, measured.depth, measured.sample(uncertainty))
        ):
            self._covered_rel.add(pair[0])
            self._certain_rel.add(pair[1])
        scale = scale if predicted.any() else math.nan
        self._scale.add(math.log(scale))
        return rel, scale

    def summary(self) -> dict[str, Any]:
        """Return the candidate's entry in metrics.json."""
        covered, certain = self._covered_rel.value, self._certain_rel.value
        return {
            **self.candidate.facts(),
            "answers": self._answers,
            "frames": self._unscaled.images,
            "unscaled": self._unscaled.summary(),
            "median_scaled": self._scaled.summary(),
            "ratio_to_truth": math.exp(-self._scale.value),
            "uncertainty": {
                "rel_covered": covered,
                "rel_certain": certain,
                "rel_cut": 1 - certain / covered if covered else math.nan,
            },
            "flicker": {"pixel": self._flicker.pixel.value, "scale": self._flicker.scale.value},
            **{
                f"{word}_frames": [{"frame": e.frame.name, "score": e.score} for e in examples]
                for word, examples in self.examples().items()
            },
            "curve": self._curve.points(),
        }

"""Everything that is measured of one candidate as the frames go by."""

import math
from typing import get_args

import numpy as np

from mono_depth_ros.evaluation import metrics, results
from mono_depth_ros.evaluation.candidates import Answer, Rerun
from mono_depth_ros.evaluation.examples import Example, Examples
from mono_depth_ros.evaluation.flicker import Flicker
from mono_depth_ros.evaluation.metrics import Measured, Tally
from mono_depth_ros.evaluation.recorded import Recorded
from mono_depth_ros.evaluation.results import RankedFrame, Ranking, Result
from mono_depth_ros.perception.products.sector_score import SectorTally
from mono_depth_ros.series import Mean
from mono_depth_ros.sources.source import Frame

_REL = metrics.METRICS.index("rel")
_RANKINGS = get_args(Ranking)


class Scoreboard:
    """Frames are ranked by the strongest evidence that any of them has had."""

    def __init__(self, candidate: Recorded | Rerun, near: float, band: tuple[float, ...]) -> None:
        self.candidate, self.examples = candidate, Examples()
        self._ranked_by: Ranking = "flicker"
        self._answers, self._flicker, self._sectors = 0, Flicker(), SectorTally(near, band)
        self._truth, self._triangulated = _Accuracy(), _Accuracy()
        self._scaled, self._near, self._doubt = Tally(), _Near(near), _Doubt()

    def add(
        self,
        frame: Frame,
        position: float,
        answer: Answer,
        measured: Measured | None,
        triangulated: np.ndarray | None,
    ) -> None:
        """Take the answer to a frame, whose place on the time axis is `position`.

        `triangulated` is a sparse map of depths that the answer did not draw on.
        """
        self._answers += 1
        depth, scale = answer.depth, math.nan
        if measured and frame.truth is not None:
            rel, scale = self._score(measured, frame.truth, answer)
            self._rank("truth", Example(rel, position, frame, depth, frame.truth))
        has_scale = answer.outputs and not answer.outputs.warning  # A relative model has none.
        if triangulated is not None and has_scale and (points := Measured(triangulated)):
            rel = self._triangulated.add(points.sample(depth), points)[0]
            self._rank("triangulated", Example(rel, position, frame, depth, triangulated))
        flicker = self._flicker.add(frame, depth, scale)
        self._rank("flicker", Example(flicker, position, frame, depth, None))

    def result(self) -> Result:
        examples = self.examples
        return Result(
            run=self.candidate.run(),
            answers=self._answers,
            frames=self._truth.tally.images,
            unscaled=self._truth.tally.summary(),
            median_scaled=self._scaled.summary(),
            ratio_to_truth=self._truth.ratio,
            near=self._near.result(),
            sectors=self._sector_shares(),
            triangulated=self._against_points(),
            uncertainty=self._doubt.result(),
            flicker=results.Flicker(self._flicker.pixel.value, self._flicker.scale.value),
            ranked_by=self._ranked_by,
            best_frames=[RankedFrame(e.frame.name, e.score) for e in examples.best],
            worst_frames=[RankedFrame(e.frame.name, e.score) for e in examples.worst],
            curve=examples.curve.points(),
        )

    def _score(self, measured: Measured, truth: np.ndarray, answer: Answer) -> tuple[float, float]:
        predicted = measured.sample(answer.depth)
        rel, scale = self._truth.add(predicted, measured)
        if len(measured) >= metrics.MIN_PIXELS_TO_SCALE:
            self._scaled.add(predicted * (1.0 if math.isnan(scale) else scale), measured)
        self._near.add(predicted, measured.depth)
        if answer.surroundings:
            self._sectors.add_scan(*answer.surroundings, truth)
        if outputs := answer.outputs:
            self._doubt.add(predicted, measured.depth, measured.sample(outputs.uncertainty))
        return rel, scale

    def _rank(self, ranking: Ranking, example: Example) -> None:
        if _RANKINGS.index(ranking) > _RANKINGS.index(self._ranked_by):
            self._ranked_by, self.examples = ranking, Examples()
        if ranking == self._ranked_by and not math.isnan(example.score):
            self.examples.add(example)

    def _sector_shares(self) -> results.Sectors | None:
        tally = self._sectors
        near, free = tally.near_sectors, tally.free_sectors
        if not (near or free):
            return None
        return results.Sectors(
            near=near,
            missed=tally.missed_sectors / (near or math.nan),
            unknown=tally.unknown_sectors / (near or math.nan),
            free=free,
            blocked=tally.blocked_sectors / (free or math.nan),
        )

    def _against_points(self) -> results.Triangulated | None:
        tally = self._triangulated.tally
        if not tally.images:
            return None
        summary = tally.summary()
        points = sum(band.pixels for band in summary.bands)
        rel, d1 = summary.per_image.rel, summary.per_image.d1
        return results.Triangulated(tally.images, points, rel, d1, self._triangulated.ratio)


class _Accuracy:
    def __init__(self) -> None:
        self.tally, self._log_scale = Tally(), Mean()

    def add(self, predicted: np.ndarray, measured: Measured) -> tuple[float, float]:
        """Return the frame's REL, and its median ratio of truth to prediction."""
        rel = float(self.tally.add(predicted, measured)[_REL])
        scale = metrics.median_scale(predicted, measured.depth) if predicted.any() else math.nan
        self._log_scale.add(math.log(scale))
        return rel, scale

    @property
    def ratio(self) -> float:
        """Of prediction to truth, overall."""
        return math.exp(-self._log_scale.value)


class _Near:
    def __init__(self, metres: float) -> None:
        self._metres, self._pixels, self._error, self._too_far = metres, 0, 0.0, 0

    def add(self, predicted: np.ndarray, truth: np.ndarray) -> None:
        near = truth < self._metres
        ratio = predicted[near] / truth[near]
        self._pixels += len(ratio)
        self._error += float(np.abs(ratio - 1).sum())
        self._too_far += int(np.count_nonzero(ratio >= metrics.D1_FACTOR))

    def result(self) -> results.NearError | None:
        if not (pixels := self._pixels):
            return None
        return results.NearError(pixels, self._error / pixels, self._too_far / pixels)


class _Doubt:
    """How well the stated uncertainty foretells the error."""

    def __init__(self) -> None:
        self._covered, self._certain, self._within = Mean(), Mean(), Mean()

    def add(self, predicted: np.ndarray, truth: np.ndarray, uncertainty: np.ndarray) -> None:
        if uncertainty.any() and (pair := metrics.certain_rel(predicted, truth, uncertainty)):
            self._covered.add(pair[0])
            self._certain.add(pair[1])
            covered = predicted > 0
            error = np.abs(np.log(predicted[covered] / truth[covered]))
            self._within.add(float(np.mean(error <= 2 * uncertainty[covered])))

    def result(self) -> results.Uncertainty:
        covered, certain = self._covered.value, self._certain.value
        cut = 1 - certain / covered if covered else math.nan
        return results.Uncertainty(covered, certain, cut, self._within.value)

"""The constant map: the same answer to every picture, which a model has to beat."""

from array import array
from collections.abc import Iterable

import cv2
import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.evaluation import metrics
from mono_depth_ros.evaluation.metrics import Measured, Tally
from mono_depth_ros.evaluation.opening import open_source
from mono_depth_ros.evaluation.results import Baseline
from mono_depth_ros.sources.source import Source

_MAP_SIZE = (32, 24)
_MILLIMETRES = round(metrics.MAX_DEPTH * 1000) + 1


def mean_map(truths: Iterable[np.ndarray]) -> np.ndarray | None:
    """Return the geometric mean of the measured depth at each place in the picture."""
    logs, weights = sums = np.zeros((2, *_MAP_SIZE[::-1]))
    for truth in truths:
        measured = (truth > 0) & (truth < metrics.MAX_DEPTH)
        for total, values in zip(
            sums, (np.log(np.where(measured, truth, 1)), measured), strict=True
        ):
            total += cv2.resize(values.astype(np.float32), _MAP_SIZE, interpolation=cv2.INTER_AREA)
    if not weights.any():
        return None
    overall = np.full_like(logs, logs.sum() / weights.sum())
    return np.exp(np.divide(logs, weights, out=overall, where=weights > 0)).astype(np.float32)


class KnownMap:
    """A map that is fixed before the first frame."""

    def __init__(self, depth: np.ndarray, name: str, meaning: str) -> None:
        self._depth, self._words = depth, (name, meaning)
        self._unscaled, self._scaled = Tally(), Tally()

    def add(self, measured: Measured) -> None:
        predicted = measured.sample(self._depth)
        self._unscaled.add(predicted, measured)
        if len(measured) >= metrics.MIN_PIXELS_TO_SCALE:
            self._scaled.add(predicted * metrics.median_scale(predicted, measured.depth), measured)

    def result(self) -> Baseline:
        scores = self._unscaled.summary(), self._scaled.summary()
        return Baseline(*self._words, self._unscaled.images, *scores)


class OwnMean:
    """One depth, the geometric mean of the source's own truth.

    That is known only after the last frame, so it is scored on a histogram of the truth.
    """

    def __init__(self) -> None:
        self._pixels, self._shares = np.zeros((2, _MILLIMETRES))
        self._moments = array("d")  # Each image's mean and variance give its RMSE to any constant.
        self._scaled = Tally()

    def add(self, measured: Measured) -> None:
        depth = measured.depth
        bins = np.maximum(np.rint(depth * 1000).astype(np.intp), 1)
        np.add.at(self._pixels, bins, 1.0)
        np.add.at(self._shares, bins, 1 / len(depth))
        self._moments.extend((depth.mean(), depth.var()))
        if len(depth) >= metrics.MIN_PIXELS_TO_SCALE:
            self._scaled.add(np.full_like(depth, metrics.median(depth)), measured)

    def result(self) -> Baseline:
        bins = np.flatnonzero(self._pixels)
        depth, shares = (bins / 1000).astype(np.float32), self._shares[bins]
        metres = float(np.exp(np.average(np.log(depth), weights=shares)))
        terms = metrics.error_terms(np.full_like(depth, metres), depth)
        per_image = metrics.named(metrics.metrics_of(terms @ shares))
        means, variances = np.reshape(self._moments, (-1, 2)).T
        per_image["rmse"] = float(np.sqrt((means - metres) ** 2 + variances).mean())
        per_image["silog"] = self._scaled.per_image()["silog"]
        band = np.digitize(depth, metrics.BAND_EDGES[1:-1])
        pixels = (band == np.arange(len(metrics.BAND_EDGES) - 1)[:, None]) * self._pixels[bins]
        unscaled = metrics.summarise(per_image, pixels @ terms.T)
        return Baseline(*_flat_words(metres), len(means), unscaled, self._scaled.summary())


def baseline_for(source: Source, constant: float | str | None) -> KnownMap | OwnMean:
    """Take the map from what the user gave, else from the source's training split if it has one."""
    if isinstance(constant, str):
        with open_source(constant, split="all") as other:
            depth = mean_map(other.truths("train"))
            depth = mean_map(other.truths("all")) if depth is None else depth
        if depth is None or other.kind == "bag":
            raise InputError(f"--constant {constant} is no data set. Give one, or metres.")
        return KnownMap(depth, "constant map", f"the mean depth map of {other.path.name}")
    if constant:
        return KnownMap(np.full((1, 1), constant), *_flat_words(constant))
    if (depth := mean_map(source.truths("train"))) is not None:
        return KnownMap(depth, "constant map", "the mean depth map of the training split")
    return OwnMean()


def _flat_words(metres: float) -> tuple[str, str]:
    return f"constant {metres:.2f} m", f"{metres:.2f} m everywhere"

"""The scorer: RMSE, REL and d1 (Papa et al. 2023, equations 1 to 3), d2, d3, log10 and SILog.

A pixel with truth and no prediction is scored as a prediction of zero: a miss in d1 to d3, 100 % in
REL and its whole depth in RMSE. Masking therefore cannot improve those. log10 and SILog have no
value there, and are taken over the covered pixels.
"""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import cv2
import numpy as np

MAX_DEPTH = 65.0
MIN_PIXELS_TO_SCALE = 10  # Scaled to a lone range, any prediction would be perfect.
BAND_EDGES = (0.0, 1.0, 2.0, 3.0, 5.0, 10.0, 20.0, MAX_DEPTH)
D1_FACTOR = 1.25
_TERMS = 10
_MIN_DEPTH = 0.0005  # Less is zero, in millimetres.


@dataclass(frozen=True)
class Scores:
    rmse: float
    rel: float
    d1: float
    d2: float
    d3: float
    log10: float
    silog: float
    coverage: float


METRICS = tuple(field.name for field in fields(Scores))


@dataclass(frozen=True)
class Band(Scores):
    """The scores of the pixels whose true depth lies in one range."""

    from_m: float
    to_m: float
    pixels: int

    @property
    def name(self) -> str:
        return f"{self.from_m:g}\N{EN DASH}{self.to_m:g}"


@dataclass(frozen=True)
class Summary:
    per_image: Scores
    pooled: Scores
    bands: list[Band]


class Measured:
    """The pixels of one truth map that are scored, ordered by distance band.

    `truth` is in metres; zero, NaN and Inf are no measurement. A `stride` above one keeps a regular
    grid of pixels, which `phase` shifts so that successive frames cover the others.
    """

    def __init__(self, truth: np.ndarray, stride: int = 1, phase: int = 0) -> None:
        self.shape = truth.shape
        top, left = divmod(phase % stride**2, stride)
        grid = np.ascontiguousarray(truth[top::stride, left::stride], np.float32)
        index = np.flatnonzero((grid > _MIN_DEPTH) & (grid < MAX_DEPTH))
        depth = grid.take(index)
        band = np.zeros(len(depth), np.uint8)
        for edge in BAND_EDGES[1:-1]:
            band += depth >= edge
        order = np.argsort(band, kind="stable")
        self.depth = depth.take(order)
        self.band_starts = np.searchsorted(band.take(order), np.arange(len(BAND_EDGES)))
        self._index = index.take(order)
        self._grid = (top, left, stride, grid.shape)

    def __len__(self) -> int:
        return len(self.depth)

    def pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the column and the row of each scored pixel in the truth map."""
        top, left, stride, (_, width) = self._grid
        rows, columns = np.divmod(self._index, width)
        return left + columns * stride, top + rows * stride

    def sample(self, image: np.ndarray) -> np.ndarray:
        """Resize a map of the truth's field of view, and return it at the scored pixels.

        The result is zero where the nearest pixel is not finite and positive.
        """
        image = np.asarray(image, np.float32)
        valid = (image > 0) & (image < np.inf)
        if valid.all():
            return self._resize(image)
        weight = self._resize(valid.astype(np.float32))
        values = self._resize(np.where(valid, image, np.float32(0)))
        return np.divide(values, weight, out=np.zeros_like(values), where=weight >= 0.5)

    def _resize(self, image: np.ndarray) -> np.ndarray:
        top, left, stride, (rows, columns) = self._grid
        if image.shape == self.shape:
            return image[top::stride, left::stride].take(self._index)
        if stride == 1:
            return cv2.resize(image, (columns, rows)).take(self._index)
        down, across = np.divide(image.shape, self.shape)
        to_image = [
            [stride * across, 0, (left + 0.5) * across - 0.5],
            [0, stride * down, (top + 0.5) * down - 0.5],
        ]
        return cv2.warpAffine(
            image,
            np.array(to_image),
            (columns, rows),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        ).take(self._index)


def error_terms(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return each pixel's share of the metrics, one row a term. Zero is no prediction."""
    terms = np.empty((_TERMS, len(truth)), np.float32)
    pixels, covered, square, rel, d1, d2, d3, log_abs, log, log_square = terms
    pixels[:] = 1
    covered[:] = predicted > 0
    np.square(predicted - truth, out=square)
    ratio = predicted / truth
    np.abs(ratio - 1, out=rel)
    np.log(ratio + (1 - covered), out=log)
    np.abs(log, out=log_abs)
    np.square(log, out=log_square)
    for power, within in enumerate((d1, d2, d3), start=1):
        within[:] = (ratio < D1_FACTOR**power) & (ratio > D1_FACTOR**-power)
    return terms


def metrics_of(sums: np.ndarray) -> np.ndarray:
    """Turn sums of `error_terms` into the values of METRICS; NaN where there is none."""
    pixels, covered, square, rel, d1, d2, d3, log_abs, log, log_square = map(float, sums)
    pixels, some = pixels or np.nan, covered or np.nan
    silog = 100 * max(log_square / some - (log / some) ** 2, 0.0) ** 0.5
    shares = [value / pixels for value in (rel, d1, d2, d3)]
    log10 = log_abs / some / np.log(10)
    return np.array([(square / pixels) ** 0.5, *shares, log10, silog, covered / pixels])


def named(values: np.ndarray) -> dict[str, float]:
    """Label an array of METRICS."""
    return dict(zip(METRICS, map(float, values), strict=True))


def median(values: np.ndarray) -> float:
    """Return the median of a flat array of numbers, in a fifth of np.median's time."""
    middle = len(values) // 2
    parted = np.partition(values, middle)
    return float(parted[middle] + parted[: len(values) - middle].max()) / 2


def median_scale(predicted: np.ndarray, truth: np.ndarray) -> float:
    """Return the median of truth over prediction, or 1 where nothing is predicted."""
    covered = predicted > 0
    return median(truth[covered] / predicted[covered]) if covered.any() else 1.0


def certain_rel(
    predicted: np.ndarray, truth: np.ndarray, uncertainty: np.ndarray
) -> tuple[float, float] | None:
    """Return REL of the covered pixels, and of those without their least certain fifth."""
    covered = predicted > 0
    error = np.abs(predicted[covered] / truth[covered] - 1)
    if len(error) < 5:
        return None
    doubt = uncertainty[covered]
    keep = len(error) * 4 // 5
    limit = np.partition(doubt, keep)[keep]
    # Pixels that tie at the limit count by their mean, so that their order cannot matter.
    below = error[doubt < limit]
    kept = below.sum() + (keep - len(below)) * error[doubt == limit].mean()
    return float(error.mean()), float(kept / keep)


class Tally:
    """Running totals over images, in constant memory."""

    def __init__(self) -> None:
        self.images = 0
        self._bands = np.zeros((len(BAND_EDGES) - 1, _TERMS))
        self._total = np.zeros(len(METRICS))
        self._count = np.zeros(len(METRICS))

    def add(self, predicted: np.ndarray, measured: Measured) -> np.ndarray:
        """Count one image, given at its scored pixels, and return its METRICS."""
        starts = measured.band_starts
        used = np.flatnonzero(np.diff(starts))
        sums = np.add.reduceat(error_terms(predicted, measured.depth), starts[used], axis=1).T
        self._bands[used] += sums
        values = metrics_of(sums.sum(axis=0, dtype=np.float64))
        known = np.isfinite(values)
        self._total[known] += values[known]
        self._count += known
        self.images += 1
        return values

    def per_image(self) -> dict[str, float]:
        """Return the mean of the images' own scores."""
        return named(self._total / np.where(self._count > 0, self._count, np.nan))

    def summary(self) -> Summary:
        """Return the scores per image, pooled over all pixels, and pooled by distance band."""
        return summarise(self.per_image(), self._bands)


def summarise(per_image: dict[str, float], bands: np.ndarray) -> Summary:
    """Lay out a summary, given the sums of `error_terms` in each distance band."""
    return Summary(
        per_image=Scores(**per_image),
        pooled=Scores(**named(metrics_of(bands.sum(axis=0)))),
        bands=[
            Band(**named(metrics_of(sums)), from_m=near, to_m=far, pixels=int(sums[0]))
            for near, far, sums in zip(BAND_EDGES, BAND_EDGES[1:], bands, strict=False)
            if sums[0]
        ],
    )


def score(pairs: Iterable[tuple[np.ndarray, np.ndarray]], scaled: bool = False) -> dict[str, float]:
    """Score (prediction, truth) maps in metres, of any two sizes, and average over images.

    With `scaled`, each prediction is first multiplied by its median ratio to the truth.
    """
    tally = Tally()
    for prediction, truth in pairs:
        measured = Measured(truth)
        if len(measured):
            predicted = measured.sample(prediction)
            scale = median_scale(predicted, measured.depth) if scaled else 1.0
            tally.add(predicted * scale, measured)
    return tally.per_image()

"""Statistics of a stream of any length, in bounded memory."""

import math
from collections import Counter

_MAX_POINTS = 600


class Mean:
    """A running mean that ignores NaN."""

    def __init__(self) -> None:
        self.count, self._total = 0, 0.0

    def add(self, value: float) -> None:
        if not math.isnan(value):
            self.count += 1
            self._total += value

    @property
    def value(self) -> float:
        return self._total / self.count if self.count else math.nan


class Histogram:
    """Counts of values, kept to three significant digits."""

    def __init__(self) -> None:
        self.counts: Counter[float] = Counter()

    def add(self, value: float) -> None:
        self.counts[float(f"{value:.3g}")] += 1

    def quantile(self, share: float) -> float:
        remaining = share * self.counts.total()
        for value, count in sorted(self.counts.items()):
            remaining -= count
            if remaining <= 0:
                return value
        return math.nan


class Curve:
    """Points for a plot. Neighbours are averaged in pairs whenever there are too many."""

    def __init__(self) -> None:
        self._sums: list[list[float]] = []
        self._width = 1

    def add(self, x: float, y: float) -> None:
        if not self._sums or self._sums[-1][2] >= self._width:
            if len(self._sums) == _MAX_POINTS:
                pairs = zip(self._sums[::2], self._sums[1::2], strict=True)
                self._sums = [[a + b for a, b in zip(*pair, strict=True)] for pair in pairs]
                self._width *= 2
            self._sums.append([0.0, 0.0, 0])
        last = self._sums[-1]
        last[:] = last[0] + x, last[1] + y, last[2] + 1

    def points(self) -> list[tuple[float, float]]:
        return [(round(x / count, 4), round(y / count, 5)) for x, y, count in self._sums]

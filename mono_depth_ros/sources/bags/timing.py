"""Rate, drops and latency of the camera and of the recorded depth."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain

from mono_depth_ros.series import Histogram
from mono_depth_ros.sources.bags.reader import Bag, Stamped
from mono_depth_ros.sources.health import Latency, StreamHealth

_MAX_LATENCY_MS = 60_000  # More than this, or less than nothing, means two clocks.
_CLOCK_JUMP = 10**9


class Timing:
    """Watches one topic's messages go by."""

    def __init__(self) -> None:
        self.count, self.first_arrival, self.last_arrival = 0, 0, 0
        self._steps, self._ages, self._nanoseconds = Histogram(), Histogram(), 0

    def watch(self, messages: Iterator[Stamped]) -> Iterator[Stamped]:
        """Pass the messages on, and time them."""
        last_stamp = 0
        for item in messages:
            if self.count:
                self._add_step(item.stamp - last_stamp, item.arrival - self.last_arrival)
            else:
                self.first_arrival = item.arrival
            self._ages.add((item.arrival - item.stamp) / 1e6)
            self.count += 1
            last_stamp, self.last_arrival = item.stamp, item.arrival
            yield item

    def summary(self) -> StreamHealth:
        usual, steps = self._steps.quantile(0.5), self._steps.counts
        return StreamHealth(
            messages=self.count,
            seconds=self._nanoseconds / 1e9,
            rate_hz=steps.total() / self._nanoseconds * 1e9 if steps else math.nan,
            missed=sum(n * max(round(step / usual) - 1, 0) for step, n in steps.items()),
            longest_gap_ms=self._steps.quantile(1),
            latency_ms=latency(self._ages),
        )

    def _add_step(self, by_stamp: int, by_arrival: int) -> None:
        """Count the time between two messages: by their stamps, unless that clock was set."""
        clock_was_set = not 0 < by_stamp < by_arrival + _CLOCK_JUMP
        step = by_arrival if clock_was_set and by_arrival else by_stamp
        if step > 0:
            self._steps.add(step / 1e6)
            self._nanoseconds += step


def latency(milliseconds: Histogram) -> Latency | None:
    """Return the quantiles of a delay, or None if it was measured between two clocks."""
    if not 0 <= milliseconds.quantile(0.5) < _MAX_LATENCY_MS:
        return None
    return Latency(*map(milliseconds.quantile, (0.5, 0.95, 0.99, 1)))


def node_counts(bag: Bag, topics: list[str]) -> dict[str, dict[str, int]]:
    """Return by how much each depth node's frame counters rose in its diagnostics."""
    last: dict[tuple[str, str], int] = {}
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for item in chain.from_iterable(map(bag.read, topics)):
        for status in item.message.status:
            node, _, part = status.name.partition(": ")
            for pair in status.values if part in ("camera", "output") else ():
                if pair.key.startswith("frames ") and pair.value.isdecimal():
                    value, key = int(pair.value), (node, pair.key)
                    rise = value - last.get(key, value)
                    counts[node][pair.key] += rise if rise >= 0 else value  # A restart.
                    last[key] = value
    return {node: dict(counted) for node, counted in counts.items()}

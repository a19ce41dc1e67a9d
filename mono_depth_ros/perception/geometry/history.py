"""The last seconds of one stream of stamped values."""

import bisect
from typing import Generic, TypeVar

T = TypeVar("T")
SECONDS = 10.0
_MAX_LENGTH = 20_000  # Bounds the memory of a stream whose stamps barely advance.
CLOCK_JUMP = 1.0  # A stamp this many seconds before the newest means that the clock was set back.


class History(Generic[T]):
    """Values in the order of their stamps, kept because an image arrives after its readings.

    Not thread-safe: its owner holds a lock.
    """

    def __init__(self, max_length: int = _MAX_LENGTH) -> None:
        self.stamps: list[float] = []
        self.values: list[T] = []
        self.restarts = 0  # How often the clock was set back.
        self._max_length = max_length

    def __len__(self) -> int:
        return len(self.stamps)

    def add(self, stamp: float, value: T) -> None:
        """A value with the stamp of an earlier one replaces it."""
        stamps = self.stamps
        if stamps and stamp < stamps[-1] - CLOCK_JUMP:
            self.clear()
            self.restarts += 1
        index = len(stamps)
        if stamps and stamp <= stamps[-1]:
            index = bisect.bisect_left(stamps, stamp)
            if stamps[index] == stamp:
                self.values[index] = value
                return
        stamps.insert(index, stamp)
        self.values.insert(index, value)
        # Old values go a second's worth at a time, which keeps the usual call cheap.
        if stamp - stamps[0] > SECONDS + 1 or len(stamps) > self._max_length:
            old = max(bisect.bisect_left(stamps, stamp - SECONDS), len(stamps) - self._max_length)
            del stamps[:old], self.values[:old]

    def clear(self) -> None:
        self.stamps.clear()
        self.values.clear()

    def index_nearest(self, stamp: float) -> int:
        """The history must not be empty. The later value wins a tie."""
        after = min(bisect.bisect_left(self.stamps, stamp), len(self) - 1)
        before = max(after - 1, 0)
        return before if stamp - self.stamps[before] < self.stamps[after] - stamp else after

    def nearest(self, stamp: float) -> tuple[float, T] | None:
        """The stamp and value closest in time."""
        if not self.stamps:
            return None
        index = self.index_nearest(stamp)
        return self.stamps[index], self.values[index]

    def between(self, start: float, end: float) -> list[T]:
        """The values stamped from `start` to `end`."""
        first, last = bisect.bisect_left(self.stamps, start), bisect.bisect_right(self.stamps, end)
        return self.values[first:last]


def lateness(then: float, now: float) -> str:
    """How a reading's stamp stands to an image's, for diagnostics."""
    return f"{abs(now - then):.1f} s {'older' if then < now else 'newer'} than the frame"

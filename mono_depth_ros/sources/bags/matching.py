"""Follows one topic alongside another, by stamp, holding two messages at most."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera, Size
from mono_depth_ros.sensor_messages import camera_from_info
from mono_depth_ros.sources.bags.reader import Bag, Stamped
from mono_depth_ros.sources.source import Notes


class Follower:
    """Ask it with frames in the order in which they were recorded."""

    def __init__(self, messages: Iterator[Stamped]) -> None:
        self._rest = messages
        self._last: Stamped | None = None
        self._next = next(self._rest, None)

    def nearest(self, frame: Stamped, max_gap: float = np.inf) -> Stamped | None:
        """Return the message stamped closest to a frame, if within `max_gap` seconds."""
        while self._next and (not self._last or _moves_on(self._last, self._next, frame)):
            self._last, self._next = self._next, next(self._rest, None)
        close = self._last and abs(self._last.stamp - frame.stamp) <= max_gap * 1e9
        return self._last if close else None


def _moves_on(last: Stamped, following: Stamped, frame: Stamped) -> bool:
    if abs(following.stamp - frame.stamp) <= abs(last.stamp - frame.stamp):
        return True
    # One stray stamp, or a clock that was set, must not hold up all that comes after it.
    jump = (following.stamp - last.stamp) - (following.arrival - last.arrival)
    return abs(jump) > 10**9 and following.arrival < frame.arrival and last.stamp != frame.stamp


class Calibration:
    """The camera of an image topic at each moment."""

    def __init__(self, bag: Bag, topic: str | None, rectified: bool, notes: Notes) -> None:
        self._infos, self._topic = Follower(bag.read(topic)), topic
        self._rectified, self._notes = rectified, notes

    def at(self, frame: Stamped, size: Size | None) -> Camera | None:
        """Return the camera for an image of this size, or None if there is no valid one."""
        if info := self._infos.nearest(frame):
            try:
                camera = camera_from_info(info.message, self._rectified)
                return camera.fitted(size) if size else camera
            except InputError as error:
                self._notes.add(f"{self._topic} was not used: {error}.")
        return None


def period(bag: Bag, topic: str) -> float:
    """Return the usual seconds between a topic's first messages; Inf if it has only one."""
    steps = np.diff([item.stamp for item in islice(bag.read(topic), 8)])
    return float(np.median(steps[steps > 0])) / 1e9 if (steps > 0).any() else np.inf

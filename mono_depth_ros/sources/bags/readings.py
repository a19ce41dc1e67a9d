"""A bag's sensors and transforms, released frame by frame as a node would have heard them."""

import heapq
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from mono_depth_ros.sources.bags import realsense
from mono_depth_ros.sources.bags.reader import Bag, Stamped
from mono_depth_ros.sources.readings import Reading

# In nanoseconds:
_SECOND = 10**9
_REMEMBERED = 10 * _SECOND  # The pipeline keeps no older readings.
_LOOKAHEAD = _SECOND // 10  # Poses run so far past a frame, so that they can be interpolated.
_SLOWEST_POSE = 2 * _SECOND  # A slow publisher's next pose is fetched from so far ahead.

_POSES = ("tf", "odom", "imu")
_ORDER = ("tf_static", *_POSES, "range", "points")
_MAX_CLOUDS = 32  # For one frame.
_TF_SEARCHED = 10_000  # Messages.


class ReadingStream:
    """One pass over the topics of each kind of reading. Ask it with frames in recorded order."""

    def __init__(self, bag: Bag, topics: Mapping[str, Sequence[str]]) -> None:
        static = topics.get("tf_static", ())
        self._first = static_readings(bag, static) if "tf_static" in topics else []
        messages = {kind: _merged(bag, topics.get(kind, ())) for kind in _ORDER}
        messages["tf_static"] = _static(bag, static, first=False)
        self._queues = {kind: _Queue(kind, messages[kind]) for kind in _ORDER if topics.get(kind)}

    def until(self, frame: Stamped) -> list[Reading]:
        """Return what came since the last frame, transforms first."""
        readings, self._first = self._first, []
        for kind, queue in self._queues.items():
            items = deque(queue.until(frame), _MAX_CLOUDS if kind == "points" else None)
            readings += [Reading(kind, item.stamp / 1e9, item.message) for item in items]
        return readings


def static_readings(bag: Bag, topics: Sequence[str]) -> list[Reading]:
    """Return the first static transform of each frame, however late the recorder heard it."""
    extrinsics = (
        realsense.as_tf(topic, bag.first(topic))
        for topic, kind in bag.types.items()
        if kind == "geometry_msgs/msg/Transform"
    )
    readings = [Reading("tf_static", 0.0, message) for message in extrinsics if message]
    for item in _static(bag, topics, first=True):
        readings.append(Reading("tf_static", item.stamp / 1e9, item.message))
    return readings


def first_transforms(bag: Bag, topics: Sequence[str]) -> Iterator[Reading]:
    """Yield enough of `tf` to see which frames it joins."""
    for item in islice(_merged(bag, topics), _TF_SEARCHED):
        yield Reading("tf", item.stamp / 1e9, item.message)


def has_frame(bag: Bag, topics: Sequence[str], frame: str) -> bool:
    """Whether anything moves in this frame, by the `tf` topics."""
    return any(
        link.header.frame_id.lstrip("/") == frame.lstrip("/")
        for reading in first_transforms(bag, topics)
        for link in reading.message.transforms
    )


def _merged(bag: Bag, topics: Sequence[str]) -> Iterator[Stamped]:
    return heapq.merge(*map(bag.read, topics), key=lambda item: item.arrival)


def _static(bag: Bag, topics: Sequence[str], first: bool) -> Iterator[Stamped]:
    """Yield the messages that place a frame for the first time, or else the others."""
    placed: set[str] = set()
    for item in _merged(bag, topics):
        children = {link.child_frame_id for link in item.message.transforms}
        if bool(children - placed) == first:
            yield item
        placed |= children


class _Queue:
    def __init__(self, kind: str, messages: Iterator[Stamped]) -> None:
        self._kind, self._rest = kind, messages
        self._next, self._last_stamp = next(messages, None), 0

    def until(self, frame: Stamped) -> Iterator[Stamped]:
        """Yield what had arrived by the time of a frame, or is stamped as belonging to it."""
        while (item := self._next) and (item.arrival <= frame.arrival or self._is_due(item, frame)):
            self._next, self._last_stamp = next(self._rest, None), item.stamp
            long_ago = (
                min(frame.arrival - item.arrival, abs(frame.stamp - item.stamp)) > _REMEMBERED
            )
            if self._kind == "tf_static" or not long_ago:
                yield item

    def _is_due(self, item: Stamped, frame: Stamped) -> bool:
        clock_went_back = item.stamp < self._last_stamp - _SECOND
        if self._kind == "tf_static" or clock_went_back:
            return False
        ahead = 0
        if self._kind in _POSES:
            ahead = _LOOKAHEAD if self._last_stamp >= frame.stamp else _SLOWEST_POSE
        return -_REMEMBERED < item.stamp - frame.stamp <= ahead

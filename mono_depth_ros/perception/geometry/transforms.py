"""The transform tree: where any frame was at a given time. It follows tf2, without ROS."""

import bisect
import dataclasses
import math
import threading
from collections.abc import Iterable

from mono_depth_ros.perception.geometry.history import History, lateness
from mono_depth_ros.perception.geometry.pose import IDENTITY, Pose, slerp

TOLERANCE = 0.3  # Seconds.
MAX_FRAMES = 2000
_MAX_METRES = 1e8
_SAME_STAMP = 1e-4  # Seconds. A stamp since 1970 loses about a microsecond as a float.
_MAX_GAP = 2.5  # Seconds between the transforms of a slow publisher.
_MAX_GUESSED_TURN = math.radians(10)  # A larger turn that nobody reported may have gone otherwise.
_QUARREL = 2.0  # Two changes of parent within these seconds mean two publishers.

# x, y, z and a quaternion. Most are never looked up, so they become a Pose only on demand.
Sample = tuple[float, ...]


class TransformError(Exception):
    """A lookup failed. The text says why."""


class NotConnected(TransformError):
    """No chain of transforms joins the two frames."""


def to_sample(translation: Iterable[float], quaternion: Iterable[float]) -> Sample | None:
    """None if the numbers are no pose: NaN, infinite, or a quaternion far from unit length."""
    sample = x, y, z, qx, qy, qz, qw = (*translation, *quaternion)
    usable = abs(x) + abs(y) + abs(z) < _MAX_METRES and 0.7 < math.hypot(qx, qy, qz, qw) < 1.4
    return sample if usable else None


class Trajectory(History[Sample]):
    """One frame's poses in another over time."""

    def at(self, stamp: float | None, tolerance: float) -> Pose:
        """The pose at `stamp`, or the newest for None. Raises TransformError.

        Between two samples it is interpolated. Up to `tolerance` seconds past either end, the
        motion there is continued.
        """
        stamp = self.stamps[-1] if stamp is None else stamp
        nearest = self.index_nearest(stamp)
        then = self.stamps[nearest]
        gap = abs(stamp - then)
        if gap < _SAME_STAMP or (len(self) == 1 and gap <= tolerance):
            return _pose(self.values[nearest])

        other = self._partner(nearest, stamp)
        start, end = self.values[nearest], self.values[other]
        interval = self.stamps[other] - then
        share = (stamp - then) / interval if interval else 0.0
        quaternion, whole_turn = slerp(start[3:], end[3:], share)
        turn = abs(share) * whole_turn
        if share > 0:  # Between the two.
            known = gap <= tolerance or (interval <= _MAX_GAP and turn <= _MAX_GUESSED_TURN)
        else:
            known = (gap <= tolerance and turn <= _MAX_GUESSED_TURN) or self._rests(nearest, gap)
        if not known:
            raise TransformError(lateness(then, stamp))
        position = (a + share * (b - a) for a, b in zip(start[:3], end[:3], strict=True))
        return Pose.from_quaternion(quaternion, position)

    def _partner(self, nearest: int, stamp: float) -> int:
        """The sample on the other side of `stamp`, or past an end, one to extrapolate from."""
        then, last = self.stamps[nearest], len(self) - 1
        if self.stamps[0] < stamp < self.stamps[-1]:
            return nearest + (1 if stamp > then else -1)
        # Looking as far back as the answer lies ahead keeps jitter from being magnified.
        mirrored = 2 * then - stamp
        if stamp > then:
            return max(bisect.bisect_right(self.stamps, mirrored) - 1, 0)
        return min(bisect.bisect_left(self.stamps, mirrored), last)

    def _rests(self, index: int, gap: float) -> bool:
        """Whether this is a slow publisher of a pose that stays, whose next one is not overdue."""
        if index < 1 or self.values[index] != self.values[index - 1]:
            return False
        return gap <= min(1.5 * (self.stamps[index] - self.stamps[index - 1]), _MAX_GAP)


@dataclasses.dataclass
class _Link:
    """A frame's place in its parent."""

    parent: str
    motion: Pose | Trajectory | None  # None while every transform of it has been invalid.
    adopted: float = -math.inf  # When the frame changed to this parent.
    rival: str = ""  # Another parent that claimed it just before.


class TransformTree:
    """Static and timed transforms. Any thread may add and look up."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self._parents: set[str] = set()
        self._lock = threading.Lock()

    def add(
        self,
        parent: str,
        child: str,
        translation: Iterable[float],
        quaternion: Iterable[float],
        stamp: float | None = None,
    ) -> bool:
        """Store the pose of `child` in `parent`; static without a stamp. False if it is invalid."""
        parent, child = parent.lstrip("/"), child.lstrip("/")
        sample = to_sample(translation, quaternion)
        named = parent and child and parent != child
        if not named or not math.isfinite(stamp or 0):
            return False
        with self._lock:
            link = self._links.get(child)
            if link is None and len(self._links) >= MAX_FRAMES:
                return False
            if sample is None:
                if link is None:  # Otherwise the frame would pass for one that TF never mentions.
                    self._replace(child, _Link(parent, None))
                return False
            if stamp is None:
                self._replace(child, _Link(parent, _pose(sample)))
            elif link and link.parent == parent and isinstance(link.motion, Trajectory):
                link.motion.add(stamp, sample)
            else:
                trajectory = Trajectory()
                trajectory.add(stamp, sample)
                new = _Link(parent, trajectory)
                if link and link.parent != parent:
                    new.adopted = stamp
                    new.rival = link.parent if abs(stamp - link.adopted) < _QUARREL else ""
                self._replace(child, new)
        return True

    def forget_timed(self) -> None:
        """Keep only the static transforms, which are published once."""
        with self._lock:
            self._links = {
                child: link for child, link in self._links.items() if isinstance(link.motion, Pose)
            }
            self._parents = {link.parent for link in self._links.values()}

    @property
    def has_static(self) -> bool:
        with self._lock:
            return any(isinstance(link.motion, Pose) for link in self._links.values())

    @property
    def frames(self) -> list[str]:
        """Those that have a parent."""
        with self._lock:
            return list(self._links)

    def knows(self, frame: str) -> bool:
        frame = frame.lstrip("/")
        return frame in self._links or frame in self._parents

    def ancestry(self, frame: str) -> list[str]:
        """The frame, its parent, and so on to the root. Raises TransformError on a loop."""
        with self._lock:
            return self._ancestry(frame.lstrip("/"))

    def lookup(
        self, target: str, source: str, stamp: float | None = None, tolerance: float = TOLERANCE
    ) -> Pose:
        """The pose of `source` in `target` at `stamp`, or the newest. Raises TransformError."""
        target, source = target.lstrip("/"), source.lstrip("/")
        with self._lock:
            above_target, above_source = self._ancestry(target), self._ancestry(source)
            if above_target[-1] != above_source[-1]:
                unknown = [name for name in (source, target) if not self.knows(name)]
                if unknown:
                    raise NotConnected(f"TF has no frame '{unknown[0]}'")
                raise NotConnected(f"TF has '{source}' and '{target}' in separate trees")
            shared = set(above_target) & set(above_source)
            target_pose, source_pose = (
                self._chain([name for name in names if name not in shared], stamp, tolerance)
                for names in (above_target, above_source)
            )
        return source_pose if target_pose is IDENTITY else target_pose.inverse() @ source_pose

    def _replace(self, child: str, link: _Link) -> None:
        old, self._links[child] = self._links.get(child), link
        self._parents.add(link.parent)
        if old and old.parent != link.parent:
            self._parents = {each.parent for each in self._links.values()}

    def _ancestry(self, frame: str) -> list[str]:
        names = [frame]
        while link := self._links.get(names[-1]):
            if link.parent in names:
                raise TransformError(f"TF has a loop through '{link.parent}'")
            names.append(link.parent)
        return names

    def _chain(self, children: list[str], stamp: float | None, tolerance: float) -> Pose:
        """The pose of the first frame in the parent of the last."""
        pose = IDENTITY
        for child in children:
            step = self._step(child, stamp, tolerance)
            pose = step if pose is IDENTITY else step @ pose
        return pose

    def _step(self, child: str, stamp: float | None, tolerance: float) -> Pose:
        link = self._links[child]
        if isinstance(link.motion, Pose):
            return link.motion
        if link.motion is None:
            raise TransformError(
                f"TF's '{link.parent}' to '{child}' is invalid; it needs finite numbers and a "
                "quaternion of length 1"
            )
        if link.rival and link.motion.stamps[-1] - link.adopted < _QUARREL:
            first, second = sorted((link.parent, link.rival))
            raise TransformError(f"TF gives '{child}' two parents, '{first}' and '{second}'")
        try:
            return link.motion.at(stamp, tolerance)
        except TransformError as error:
            raise TransformError(f"TF's '{link.parent}' to '{child}' is {error}") from None


def _pose(sample: Sample) -> Pose:
    return Pose.from_quaternion(sample[3:], sample[:3])

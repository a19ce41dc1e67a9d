"""Obstacles that were seen a moment ago, kept in the level frame as the vehicle moves."""

import enum
import math

import numpy as np

from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.products.level_view import LevelView
from mono_depth_ros.perception.products.scan import BEAMS, HALF_BEAM, TOO_NEAR, beam_of, sweep

MAX_MARKS = 2048
_RANGE_STEP = 0.05  # On one beam, marks this near in log range are one mark: the newest.
_BAND_MARGIN = 0.05  # Metres, for the odometry's error in height and tilt.
_FADED_REACH = 1.5  # Metres. Further off, the image shows the whole band, so needs no reminder.
# Without odometry the vehicle is taken to approach everything at this speed, until it is this
# near. An old range would otherwise promise room that has been used up.
_ASSUMED_SPEED, _ASSUMED_STOP = 1.0, 2.0
_MAX_SECONDS_WITHOUT_ODOMETRY = 5.0


class Evidence(enum.IntEnum):
    GUESSED = 0  # An image whose scale is the network's guess.
    MEASURED = 1  # An image whose scale was measured.
    POINT = 2  # An anchor point.
    ECHO = 3  # A range sensor.


# Seconds for which images must show free space at a mark before it goes, by its Evidence.
# One bad frame then loses nothing, and glass outlasts a gap between two echoes.
_PATIENCE = np.array([0.3, 0.3, 1.0, 2.0])
# The columns of a mark.
_XYZ, _RADIUS, _AGE, _SEEN_THROUGH, _EVIDENCE = slice(0, 3), 3, 4, 5, 6


class ObstacleMemory:
    """At most `MAX_MARKS` small discs, oldest first."""

    def __init__(self) -> None:
        self._marks = np.empty((0, 7))
        self._step, self._tracked = 0.0, False

    def __len__(self) -> int:
        return len(self._marks)

    def advance(self, seconds: float, motion: Pose | None) -> None:
        """`motion` is the last level frame in the present one; None without odometry."""
        marks, self._step, self._tracked = self._marks, seconds, motion is not None
        marks[:, _AGE] += seconds
        if motion is not None:
            marks[:, _XYZ] = motion.apply(marks[:, _XYZ])
            return
        distances = _distances(marks)
        nearer = np.maximum(distances - _ASSUMED_SPEED * seconds, _ASSUMED_STOP)
        marks[:, :2] *= np.minimum(nearer / distances, 1)[:, None]

    def look(self, view: LevelView) -> None:
        """Forget what the image shows to be gone. A guessed scale only undoes other guesses."""
        marks = self._marks
        ratio, evidence = view.depth_ratio(marks[:, _XYZ]), marks[:, _EVIDENCE].astype(np.intp)
        if view.doubt:
            ratio[evidence != Evidence.GUESSED] = 0
        else:  # Guesses were placed far nearer than they looked, and would wall the vehicle in.
            marks[evidence == Evidence.GUESSED, _AGE] = math.inf
        marks[ratio > 1, _SEEN_THROUGH] += self._step
        gone = marks[:, _SEEN_THROUGH] > _PATIENCE[evidence]
        if not self._tracked:  # Old images cannot be lined up with this one, so it replaces them.
            gone |= (ratio > 0) & (evidence <= Evidence.MEASURED)
        self._marks = marks.compress(~gone, axis=0)

    def forget_echoes(self, origin: np.ndarray, direction: np.ndarray, width: float) -> None:
        """A new echo replaces the earlier ones that lie in its beam."""
        offsets = self._marks[:, _XYZ] - origin
        cone = np.linalg.norm(offsets, axis=1) * math.cos(width / 2 + 2 * HALF_BEAM)
        replaced = (self._marks[:, _EVIDENCE] == Evidence.ECHO) & (offsets @ direction >= cone)
        self._marks = self._marks[~replaced]

    def add(self, points: np.ndarray, radii: np.ndarray, evidence: Evidence) -> None:
        marks = np.zeros((len(points), 7))
        marks[:, _XYZ], marks[:, _RADIUS], marks[:, _EVIDENCE] = points, radii, evidence
        self._marks = np.concatenate([self._marks, marks])

    def recall(
        self, band: tuple[float, ...], range_max: float, seconds: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each beam's least remembered range or +Inf, and whether it holds a faded mark.

        A mark fades after `seconds`. It is then no obstacle, but nothing has shown it to be gone.
        """
        if not self._tracked:
            seconds = min(seconds, _MAX_SECONDS_WITHOUT_ODOMETRY)
        marks = self._marks
        reach = np.where(marks[:, _AGE] > seconds, _FADED_REACH, range_max)
        marks = self._marks = _merged(marks.compress(_distances(marks) < reach, axis=0))[
            -MAX_MARKS:
        ]

        heights, faded = marks[:, 2], marks[:, _AGE] > seconds
        in_band = (heights > -band[0] - _BAND_MARGIN) & (heights < band[1] + _BAND_MARGIN)
        fresh, old = (marks.compress(in_band & kind, axis=0) for kind in (~faded, faded))
        unsure = np.isfinite(sweep(old, old[:, _RADIUS])[0]) if len(old) else np.zeros(BEAMS, bool)
        return sweep(fresh, fresh[:, _RADIUS])[0], unsure


def _distances(marks: np.ndarray) -> np.ndarray:
    return np.maximum(np.sqrt(marks[:, 0] ** 2 + marks[:, 1] ** 2), TOO_NEAR)


def _merged(marks: np.ndarray) -> np.ndarray:
    """The newest mark of each kind at each place, in their order."""
    steps = (np.log(_distances(marks) / TOO_NEAR) / _RANGE_STEP).astype(np.intp)
    places = (steps * BEAMS + beam_of(marks)) * len(Evidence) + marks[:, _EVIDENCE].astype(np.intp)
    newest = len(marks) - 1 - np.unique(places[::-1], return_index=True)[1]
    return marks.take(np.sort(newest), axis=0)

"""True metres from the vehicle's own sensors: which readings count, and for how long."""

import collections
import dataclasses
import math

import numpy as np

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.facts import ModelFacts
from mono_depth_ros.perception.scale import ranging
from mono_depth_ros.perception.scale.correction import Correction, align_inverse, correct, sample
from mono_depth_ros.perception.scale.readings import Sensors, body_to_optical, rotation
from mono_depth_ros.perception.settings import Settings

_MAX_LOG_SCALE = math.log(20)  # No metric model is further off; the reading is.
_JUMP = 0.2  # A scale this far from the recent ones, in log, waits for others to confirm it.
_SCALED_ERROR = 0.9  # The share of a network's error that is taken to remain after scaling.


@dataclasses.dataclass(frozen=True)
class AnchorStatus:
    """Where a frame's scale came from."""

    source: str = ""  # points, range or ground; empty when the scale is the network's own.
    age: float = math.inf  # Seconds between the frame and the reading.
    scale: float = 1.0  # What the network's depth was multiplied by.
    note: str = ""  # Why a reading was not used.

    @property
    def anchored(self) -> bool:
        return bool(self.source)


@dataclasses.dataclass(frozen=True)
class _Fix:
    source: str
    stamp: float
    correction: Correction

    @classmethod
    def uniform(cls, source: str, stamp: float, log_scale: float) -> "_Fix":
        return cls(source, stamp, Correction(log_scale, log_scale, lambda: _SCALED_ERROR))


class Anchor:
    """Corrects each frame with the readings nearest in time, and holds the scale over gaps."""

    def __init__(self, facts: ModelFacts, sensors: Sensors) -> None:
        self._facts, self._sensors = facts, sensors
        self._held: _Fix | None = None
        self._recent: collections.deque[tuple[float, float]] = collections.deque(maxlen=5)

    def apply(
        self,
        log_depth: np.ndarray,
        camera: Camera,
        settings: Settings,
        stamp: float | None,
        points: np.ndarray | None,
    ) -> tuple[np.ndarray, AnchorStatus, Correction | None]:
        """`points` are this frame's own N x (u, v, depth). Without a stamp, only they count."""
        now, notes = stamp or 0.0, list[str]()
        fix, points_stamp = None, now
        if stamp is not None:
            fix = self._from_range(log_depth, camera, settings, stamp, notes)
            if points is None:
                points_stamp, points = self._sensor_points(camera, settings, stamp, notes)
        if points is not None:
            log_depth, fitted = self._from_points(log_depth, points, fix, points_stamp, notes)
            fix = fitted or fix
        # A relative model picks a new scale for each frame, so an old one says nothing.
        if stamp is not None and self._facts.metric:
            if fix:
                self._held = _Fix.uniform(fix.source, fix.stamp, fix.correction.log_scale)
            elif self._held and abs(now - self._held.stamp) <= settings.anchor_timeout:
                fix = self._held
        note = "; ".join(notes)
        if fix is None:
            return log_depth, AnchorStatus(note=note), None
        scale = math.exp(fix.correction.log_scale)
        status = AnchorStatus(fix.source, abs(now - fix.stamp), scale, note)
        return log_depth + fix.correction.shift, status, fix.correction

    def _from_range(
        self,
        log_depth: np.ndarray,
        camera: Camera,
        settings: Settings,
        stamp: float,
        notes: list[str],
    ) -> _Fix | None:
        reading = self._sensors.ranges.nearest(stamp)
        if not reading or not _fresh("range", reading[0], stamp, settings, notes):
            return None
        echo, to_optical = reading[1], body_to_optical(settings)
        direction = to_optical @ rotation(0, settings.range_pitch_deg, settings.range_yaw_deg)[:, 0]
        hit = to_optical @ settings.range_position + echo.metres * direction
        if ranging.in_view(camera, hit):
            radius = echo.metres * math.tan(
                (math.radians(settings.range_beam_deg) or echo.beam) / 2
            )
            source, scale = "range", ranging.beam_scale(log_depth, camera, hit, radius)
            problem = "the image shows no surface in the range sensor's beam"
        elif (up := self._sensors.up(stamp, settings)) is None:
            scale, problem = None, "the IMU is silent, so the tilt is unknown"
        elif -direction @ up < math.cos(ranging.MAX_BEAM_TILT):
            scale, problem = None, "the range sensor points neither into the image nor down"
        else:
            source, scale = "ground", ranging.ground_scale(log_depth, camera, hit, up)
            problem = "no level ground is in view; if it is, check camera_pitch_deg"
        if scale is None:
            notes.append(problem)
            return None
        if self._facts.metric:
            if abs(scale) > _MAX_LOG_SCALE:
                notes.append(f"the range of {echo.metres:.3g} m is far from what the image shows")
                return None
            scale = self._steady(reading[0], scale, settings)
        return _Fix.uniform(source, reading[0], scale)

    def _steady(self, stamp: float, scale: float, settings: Settings) -> float:
        """Replace a wild scale, as from a fish in the beam, by the usual one of recent readings."""
        others = [
            (then, value)
            for then, value in self._recent
            if 0 < stamp - then <= max(settings.anchor_timeout, 1)
        ]
        self._recent = collections.deque([*others, (stamp, scale)], self._recent.maxlen)
        values = [value for _, value in self._recent]
        usual = min(values, key=lambda value: round(sum(abs(value - v) for v in values), 9))
        return scale if abs(scale - usual) < _JUMP else usual

    def _sensor_points(
        self, camera: Camera, settings: Settings, stamp: float, notes: list[str]
    ) -> tuple[float, np.ndarray | None]:
        reading = self._sensors.points.nearest(stamp)
        if not reading or not _fresh("anchor cloud", reading[0], stamp, settings, notes):
            return stamp, None
        xyz, optical = reading[1]
        if not optical:
            on_vehicle = xyz @ rotation(*settings.anchor_rpy_deg).T + settings.anchor_position
            xyz = on_vehicle @ body_to_optical(settings).T
        x, y, z = xyz[xyz[:, 2] > 1e-3].T
        return reading[0], np.column_stack([*camera.project(x / z, y / z), z])

    def _from_points(
        self,
        log_depth: np.ndarray,
        points: np.ndarray,
        ranged: _Fix | None,
        stamp: float,
        notes: list[str],
    ) -> tuple[np.ndarray, _Fix | None]:
        usable, seen = sample(log_depth, points)
        if self._facts.output == "relative_inverse_depth" and len(usable) > 1:
            log_depth = align_inverse(log_depth, usable, seen)
            usable, seen = sample(log_depth, usable)
        if not len(usable):
            notes.append("no anchor point lands on a surface in the image")
            return log_depth, None
        other = ranged.correction.log_scale if ranged and self._facts.metric else None
        correction = correct(log_depth, usable, seen, other)
        if self._facts.metric and abs(correction.log_scale) > _MAX_LOG_SCALE:
            notes.append("the anchor points are far from what the image shows; are they in metres?")
            return log_depth, None
        return log_depth, _Fix("points", stamp, correction)


def expected_error(
    error: np.ndarray, scale_error: float, correction: Correction | None, staleness: float
) -> np.ndarray:
    """The network's own estimate, lowered by an anchor until its `staleness` reaches 1."""
    loose = np.hypot(error, np.float32(scale_error))
    if correction is None:
        return loose
    tight = error * correction.remaining()
    return (tight + min(staleness, 1) * (loose - tight)).astype(np.float32, copy=False)


def _fresh(what: str, then: float, now: float, settings: Settings, notes: list[str]) -> bool:
    if abs(now - then) <= settings.anchor_tolerance:
        return True
    side = "older" if then < now else "newer"
    notes.append(f"the nearest valid {what} is {abs(now - then):.1f} s {side} than the frame")
    return False

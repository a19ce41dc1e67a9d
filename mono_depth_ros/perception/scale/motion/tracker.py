"""Follows a camera from image to image, and triangulates what it sees."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np

from mono_depth_ros.perception.geometry.pose import IDENTITY, Pose
from mono_depth_ros.perception.scale.correction import median
from mono_depth_ros.perception.scale.motion import features, odometry
from mono_depth_ros.perception.scale.motion.adjustment import MIN_TRACKS, NO_POINTS, Points
from mono_depth_ros.perception.scale.motion.clock import ClockOffset
from mono_depth_ros.perception.scale.motion.features import Texture
from mono_depth_ros.perception.scale.motion.rays import sample, to_pixels, to_rays
from mono_depth_ros.perception.scale.motion.window import Keyframe, Match, Window

PoseAt = Callable[[float], Pose | None]

# Each keyframe that confirms the scale earns one credit, and one that the image alone must carry
# costs three. With none left, it is the scale that was wrong, and it is measured anew.
_MAX_CREDIT, _FAULT_COST = 60, 3
_CLOCK_JUMP = 0.045  # Seconds. After a larger change of the offset, the window's poses are wrong.
# Odometry whose turns fit the image worse than usual is trusted that much less for lengths too.
_USUAL_MISFIT, _MAX_MISFIT = 4.0, 100.0
_RECENT = 0.3  # The weight of the newest step, in running means.
# Between the odometry's direction and the image's: worth a note, and a reason for distrust.
_ASKEW, _FAR_ASKEW = math.radians(18), math.radians(25)
_FURTHER = 1.35  # A point this many times further than the map says must prove itself
_PROVEN = 4  # in this many views.
_TURNING = 2.5  # The camera mostly turns when its turn is this many times its parallax.
_BARE = "the image has too little texture to track"
_LOST = "the features were lost: too little texture, blur, or not the motion that odometry reports"


@dataclasses.dataclass(frozen=True)
class Tracked:
    """What one image gave."""

    points: Points = NO_POINTS  # In this image.
    step: Pose | None = None  # This camera in the one before.
    scale_variance: float = math.inf
    keyframes: tuple[Keyframe, ...] = ()  # Earlier views, with their poses in this one.
    problem: str = ""

    @property
    def scale_sigma(self) -> float:
        """The error of log depth that all the points share."""
        return math.sqrt(self.scale_variance + odometry.BIAS**2)


class Tracker:
    """Call `track` for each image, and then `add_features` with its best depth map."""

    def __init__(self) -> None:
        self.clock = ClockOffset()
        self._window: Window | None = None
        self._key_stamp = self._stamp = 0.0
        self._key_pose = self._pose = IDENTITY  # Of the keyframe and the last image, by odometry.
        self._view = self._step = IDENTITY  # The last image, in the keyframe and in the one before.
        self._credit = 0
        self._doubted = False  # Whether the last image contradicted the odometry.
        self._turn_rate = 0.0
        self._turning = 0.0  # Positive while the camera mostly turns.
        self._misfit = 0.0  # Of the odometry's recent turns, in variances.
        self._askew = 0.0  # The recent angle between its direction and the image's.
        self._wants_features = False

    @property
    def mostly_turning(self) -> bool:
        return self._turning > 0

    @property
    def disagrees(self) -> bool:
        """Whether the odometry's turns or directions have lately differed from the image's."""
        return self._misfit > _USUAL_MISFIT or self._askew > _FAR_ASKEW

    def bridge(self, stamp: float, pose_at: PoseAt, period: float) -> Pose | None:
        """The step to an image within `period` of the last one tracked, if it is sound."""
        if not (self._window and 0 <= stamp - self._stamp < period):
            return None
        pose = pose_at(stamp - self.clock.seconds)
        if pose is None or self._doubted:
            return None
        step = self._pose.inverse() @ pose
        return step if odometry.follows_on(step, self._step) else None

    def track(self, texture: Texture, stamp: float, pose_at: PoseAt) -> Tracked:
        offset = self.clock.seconds
        pose = pose_at(stamp - offset) or pose_at(stamp) or self._pose
        window, last_stamp, last_pose = self._window, self._stamp, self._pose
        self._stamp, self._pose = stamp, pose
        reported = last_pose.inverse() @ pose
        match = window.locate(texture, self._view, reported, self._step) if window else None
        if window is None or match is None:
            self.clock.add(stamp, None, None)
            if window is None:
                return self._restart(texture, "waiting for a second image")
            return self._restart(
                texture, _LOST if len(window.points) >= MIN_TRACKS else _BARE, reported
            )

        self._step, self._view = self._view.inverse() @ match.view, match.view
        self.clock.add(stamp, self._step, pose_at(stamp))
        if self.clock.seconds != offset:
            self._pose = pose_at(stamp - self.clock.seconds) or pose
            self._key_pose = pose_at(self._key_stamp - self.clock.seconds) or self._key_pose
        if abs(self.clock.seconds - offset) > _CLOCK_JUMP:
            return self._restart(texture, "the camera's clock offset has changed", self._step)
        self._turn_rate = self._step.angle / max(stamp - last_stamp, 1e-3)
        parallax = math.hypot(*self._step.translation) * match.points.inverse_depth.mean()
        self._turning += _RECENT * (self._step.angle - _TURNING * parallax - self._turning)
        return self._triangulate(window, match)

    def add_features(self, log_depth: np.ndarray) -> None:
        """If the last image became a keyframe, start tracks where it has none."""
        if not (self._window and self._wants_features):
            return
        self._wants_features = False
        texture, points = self._window.keyframes[0].texture, self._window.points
        camera = texture.camera
        taken = to_pixels(camera, points.rays)
        rays = to_rays(camera, features.find_corners(texture, taken, np.isfinite(log_depth)))
        grid = camera.resized(log_depth.shape[::-1])
        guess = np.exp(-sample(log_depth, to_pixels(grid, rays)).astype(float))
        # The map may have no scale yet. The tracks that go on have the window's.
        ratios = points.inverse_depth * np.exp(sample(log_depth, to_pixels(grid, points.rays)))
        if len(ratios := ratios[ratios > 0]) >= MIN_TRACKS:
            guess *= median(ratios)
        self._window.add_points(rays[guess > 0], guess[guess > 0])

    def _triangulate(self, window: Window, match: Match) -> Tracked:
        reported = self._key_pose.inverse() @ self._pose
        checked = odometry.check_step(reported, match.view, match.length_known)
        problem = checked.wrong_length
        self._doubted = bool(problem)
        self._misfit += _RECENT * (min(checked.turn_misfit, _MAX_MISFIT) - self._misfit)
        askew = max(self._askew, checked.askew)
        distrust = max(self._misfit / _USUAL_MISFIT, (askew / _FAR_ASKEW) ** 4, 1)
        if not window.needs_keyframe(match):
            points, variance = match.points_in_view(), window.scale.variance
            if not match.length_known:
                variance = distrust * odometry.scale_variance(
                    [match.view], [reported], points.inverse_depth, self._turn_rate
                )
            back = match.view.inverse()
            older = tuple(dataclasses.replace(k, view=back @ k.view) for k in window.keyframes)
            points = _vetted(points, window.sightings[match.tracks] + 1)
            return Tracked(points, self._step, variance, older, problem or self._mounting())

        self._credit = min(self._credit + (-_FAULT_COST if problem else 1), _MAX_CREDIT)
        if self._credit < 0:
            return self._restart(match.texture, problem, self._step)
        window.add_keyframe(match, checked.pose, self._turn_rate, distrust)
        self._begin_keyframe()
        self._askew += _RECENT * (checked.askew - self._askew)
        points, older = _vetted(window.points, window.sightings), tuple(window.keyframes[1:])
        return Tracked(
            points, self._step, window.scale.variance, older, problem or self._mounting()
        )

    def _mounting(self) -> str:
        if self._askew < _ASKEW:
            return ""
        return (
            f"the image moves {math.degrees(self._askew):.0f} degrees away from the odometry's "
            "direction; check the camera's mounting angles"
        )

    def _restart(self, texture: Texture, problem: str, step: Pose | None = None) -> Tracked:
        self._window, self._credit = Window(texture), 0
        self._begin_keyframe()
        return Tracked(step=step, problem=problem)

    def _begin_keyframe(self) -> None:
        self._key_stamp, self._key_pose, self._view = self._stamp, self._pose, IDENTITY
        self._wants_features = True


def _vetted(points: Points, sightings: np.ndarray) -> Points:
    """For a view or two, a thing that moves along with the camera passes for one far away."""
    if not len(points):
        return points
    ratios = points.inverse_depth / points.guess
    return points[(sightings >= _PROVEN) | (ratios * _FURTHER > median(ratios))]

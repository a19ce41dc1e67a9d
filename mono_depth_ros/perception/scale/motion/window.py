"""The last few keyframes, and the points that have been tracked through them."""

import dataclasses
import math

import numpy as np

from mono_depth_ros.perception.geometry.pose import IDENTITY, Pose
from mono_depth_ros.perception.scale.correction import median
from mono_depth_ros.perception.scale.motion import features, odometry
from mono_depth_ros.perception.scale.motion.adjustment import MIN_TRACKS, NO_POINTS, Points, adjust
from mono_depth_ros.perception.scale.motion.features import Texture
from mono_depth_ros.perception.scale.motion.rays import (
    fit_plane,
    homography,
    to_pixels,
    to_rays,
    transfer,
)
from mono_depth_ros.perception.scale.motion.running_scale import RunningScale

_MAX_KEYFRAMES = 6
_TRACK_NOISE = 0.4  # Pixels of the tracked image, along each axis.
_OUTLIER = 3.0  # Standard deviations.
# A view becomes a keyframe past this median parallax, this turn, or with fewer of its tracks left.
_KEY_PARALLAX, _KEY_TURN, _KEY_SHARE = math.radians(1.2), math.radians(10), 0.7
_FIRST_PARALLAX = math.radians(0.6)  # The same until the scale has settled.
_SETTLED = 0.1  # Its standard deviation, in log.
_GOOD_SHARE = 0.5  # Of the features in view. With fewer found, other starts are tried.
_MIN_SHARE = 0.25
_STRETCHES = 2.0 ** np.arange(-3, 3.5, 0.5)  # Of the odometry's step, against the expected depth.


@dataclasses.dataclass
class Keyframe:
    texture: Texture
    view: Pose  # In the newest keyframe, by the adjustment.
    odometry: Pose  # The same by the odometry, with its faults replaced.


@dataclasses.dataclass(frozen=True)
class Match:
    """An image located against the newest keyframe."""

    texture: Texture
    view: Pose  # In the keyframe.
    tracks: np.ndarray  # Which of the window's points it shows.
    rays: np.ndarray  # Where it shows them.
    points: Points  # Those points in the keyframe, with this view's evidence added.
    share: float  # Of the points that should have been in view.
    length_known: bool  # Whether measured depths gave the step its length.

    @property
    def parallax(self) -> float:
        """The median angle by which the step, less its turn, moved the points."""
        turned, _ = transfer(self.points.rays, np.zeros(len(self.rays)), self.view)
        return median(np.hypot(*(self.rays - turned).T))

    def points_in_view(self) -> Points:
        points = self.points
        _, ratio = transfer(points.rays, points.inverse_depth, self.view)
        return Points(
            self.rays, points.inverse_depth / ratio, points.sigma / ratio**2, points.guess / ratio
        )


class Window:
    """Keyframes, the newest first. Each point is anchored in the newest, which sees them all."""

    def __init__(self, texture: Texture) -> None:
        self.keyframes = [Keyframe(texture, IDENTITY, IDENTITY)]
        self.points = NO_POINTS
        self.scale = RunningScale()
        self._seen = np.empty((0, 0, 2))  # Older keyframes x points x (x, y), or NaN.
        self._camera = texture.camera
        self._noise = _TRACK_NOISE / math.sqrt(self._camera.fx * self._camera.fy)

    def add_points(self, rays: np.ndarray, guess: np.ndarray) -> None:
        """Start tracks in the newest keyframe, at guessed inverse depths."""
        self.points = self.points.joined(Points(rays, guess, np.full(len(rays), np.inf), guess))
        unseen = np.full((len(self._seen), len(rays), 2), np.nan)
        self._seen = np.concatenate([self._seen, unseen], axis=1)

    @property
    def sightings(self) -> np.ndarray:
        """How many keyframes saw each point."""
        return 1 + np.isfinite(self._seen[..., 0]).sum(axis=0)

    def locate(self, texture: Texture, last: Pose, step: Pose, repeat: Pose) -> Match | None:
        """Find an image that the odometry puts one `step` on from the view `last`.

        Where that is wrong, the step may be another length, none, or the one before, `repeat`.
        """
        if len(self.points) < MIN_TRACKS:
            return None
        plane = fit_plane(self.points.rays, self.points.inverse_depth)

        def likeness(view: Pose) -> float:
            warp = homography(self._camera, plane, view)
            return features.likeness(self.keyframes[0].texture, texture, warp)

        expected = last @ step
        if not self.points.enough_known:
            views = [Pose(expected.rotation, s * expected.translation) for s in _STRETCHES]
            stretch = _STRETCHES[np.argmax([likeness(view) for view in views])]
            points = self.points.stretched(1 / stretch)
            match = self._match(texture, points, stretch * plane, expected, expected)
        else:
            match = self._match(texture, self.points, plane, expected, expected)
        if match and match.share >= _GOOD_SHARE:
            return match
        others = [last, last @ repeat]
        others += [last @ Pose(step.rotation, s * step.translation) for s in (0, 0.5, 0.7, 1.4, 2)]
        second = self._match(texture, self.points, plane, max(others, key=likeness), expected)
        return max(filter(None, (match, second)), key=lambda m: len(m.rays), default=None)

    def needs_keyframe(self, match: Match) -> bool:
        settled = match.length_known and self.scale.variance < _SETTLED**2
        return (
            match.parallax > (_KEY_PARALLAX if settled else _FIRST_PARALLAX)
            or match.view.angle > _KEY_TURN
            or len(match.rays) < _KEY_SHARE * len(self.points)
        )

    def add_keyframe(self, match: Match, step: Pose, turn_rate: float, distrust: float) -> None:
        """Anchor the points in `match`, an odometry `step` on, and adjust the whole window.

        `distrust` multiplies the variance of the scale that the odometry gives.
        """
        seen = np.concatenate([match.points.rays[None], self._seen[:, match.tracks]])
        kept = self._choose(seen)
        older, seen = [self.keyframes[index] for index in kept], seen[kept]
        to_view, to_odometry = match.view.inverse(), step.inverse()
        reported = [to_odometry @ keyframe.odometry for keyframe in older]
        views = [to_view @ keyframe.view for keyframe in older]
        before = match.points_in_view()
        result = adjust(before, seen, views, reported, self._noise, 2, False)

        points = result.points
        good = result.residuals.max(axis=0) < _OUTLIER
        good &= points.inverse_depth > -_OUTLIER * points.sigma
        good = np.flatnonzero(good)
        good = good[features.uncrowded(to_pixels(self._camera, points.rays[good]))]
        variance = odometry.scale_variance(result.views, reported, points.inverse_depth, turn_rate)
        stretch = self.scale.update(
            before[good], points[good], distrust * variance, match.view.angle
        )

        self.points, self._seen = points[good].stretched(stretch), seen[:, good]
        self.keyframes = [Keyframe(match.texture, IDENTITY, IDENTITY)] + [
            Keyframe(keyframe.texture, Pose(view.rotation, stretch * view.translation), pose)
            for keyframe, view, pose in zip(older, result.views, reported, strict=True)
        ]

    def _choose(self, seen: np.ndarray) -> list[int]:
        """Which keyframes stay: those that share points, spread over the longest baseline."""
        shared = np.isfinite(seen[..., 0]).sum(axis=1)
        kept = np.flatnonzero(shared >= MIN_TRACKS).tolist()
        if len(kept) >= _MAX_KEYFRAMES:
            # Dropping a keyframe costs the tracks that began in it their longest baseline.
            began = -np.diff(shared[kept], append=0)
            places = np.array([self.keyframes[index].view.translation for index in kept])
            gaps = np.linalg.norm(np.diff(places, axis=0), axis=1)
            reach = np.cumsum(gaps) + gaps[0] + 1e-9
            del kept[1 + int(np.argmin((began[1:] + MIN_TRACKS) * gaps / reach))]
        return kept

    def _match(
        self, texture: Texture, points: Points, plane: np.ndarray, start: Pose, reported: Pose
    ) -> Match | None:
        camera = self._camera
        guess, _ = transfer(points.rays, np.maximum(points.inverse_depth, 0), start)
        pixels, found, tried = features.follow(
            self.keyframes[0].texture,
            texture,
            homography(camera, plane, start),
            to_pixels(camera, points.rays),
            to_pixels(camera, guess),
        )
        tracks = np.flatnonzero(found)
        if len(tracks) < MIN_TRACKS:
            return None
        points, rays = points[tracks], to_rays(camera, pixels[tracks])
        keep = points.enough_known
        view = start if keep else Pose(start.rotation, reported.translation)
        iterations = 2 if keep else 5
        result = adjust(points, rays[None], [view], [reported], self._noise, iterations, keep)
        good = result.residuals[0] < _OUTLIER
        good &= result.points.inverse_depth > -_OUTLIER * result.points.sigma
        share = np.count_nonzero(good) / np.count_nonzero(tried)
        if np.count_nonzero(good) < MIN_TRACKS or share < _MIN_SHARE:
            return None
        length_known = points[good].enough_known
        return Match(
            texture,
            result.views[0],
            tracks[good],
            rays[good],
            result.points[good],
            share,
            length_known,
        )

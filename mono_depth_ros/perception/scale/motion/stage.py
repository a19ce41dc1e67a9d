"""Motion as a stage of the pipeline: `measure` before the filter, and `refine` after it."""

import dataclasses
import math

import cv2
import numpy as np

from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.geometry.view import RectifiedView
from mono_depth_ros.perception.imaging.pixels import Picture
from mono_depth_ros.perception.scale.correction import median
from mono_depth_ros.perception.scale.fusion import Estimate
from mono_depth_ros.perception.scale.measurement import Measurement
from mono_depth_ros.perception.scale.motion.adjustment import MIN_TRACKS
from mono_depth_ros.perception.scale.motion.bars import measure_bars
from mono_depth_ros.perception.scale.motion.features import Texture, tracking_size
from mono_depth_ros.perception.scale.motion.rays import sample, to_pixels, transfer
from mono_depth_ros.perception.scale.motion.refinement import Refiner, shape_variance
from mono_depth_ros.perception.scale.motion.status import SOURCE, MotionStatus
from mono_depth_ros.perception.scale.motion.tracker import PoseAt, Tracked, Tracker
from mono_depth_ros.perception.scale.motion.uprights import Uprights

_PERIOD = 0.085  # Seconds. A faster camera's images are not all tracked; odometry bridges them.
_BRIDGED_INERTIA = 20.0  # A bridged image adds nothing but the network's guess to the last map.
# Standard deviations of log depth.
_MAX_POINT_SIGMA = 0.2
_SURE_SCALE = 0.12  # A scale this sure is always used,
_MAX_SCALE_SIGMA = 0.35  # and one up to this only where it contradicts the network
_CONTRADICTION = 3.0  # by this many standard deviations.
_PLAINLY_WRONG = 0.9  # Only a network this far off is worse than odometry that the image disputes.
_NEW_VIEW_SIGMA = 0.2  # What a carried scale loses while the view is replaced once.
_PULL = 2.0  # Toward the last triangulated scale, for each share of the view that is new.
_MANY_POINTS = 80
_MIN_OVERLAP = 0.2
_MAX_CARRY = 3.0  # Seconds for which the last map stands in for a measurement.
_SUPPORTED = 0.6  # With this support, a pixel is a surface though the network saw none.
_MAX_ERROR = 0.6  # Beside the sky, the step to a neighbour has no limit.
_FILTER_SHARE = 0.03  # Of the filter's variance, which knows nothing of the refinement.


@dataclasses.dataclass(frozen=True)
class _Scale:
    stamp: float  # When it was last triangulated.
    sigma: float
    log_scale: float  # Of the network, at that time.


class Motion:
    """One serves one camera's video. Call `measure` and then `refine` for each image."""

    def __init__(self, view: RectifiedView, metric: bool) -> None:
        self.view, self._metric = view, metric
        self._camera = view.lens.pinhole.resized(tracking_size(view.lens.size))
        self._tracker, self._refiner = Tracker(), Refiner(view.work)
        self._tracked = Tracked()
        self._texture: Texture | None = None  # Of this image, unless it is bridged.
        self._scale: _Scale | None = None
        self._triangulated = False
        self._uprights = Uprights()
        self._bridge: Pose | None = None  # From the last tracked image, if this one is not.

    def measure(
        self,
        image: Picture,
        small: np.ndarray,
        log_depth: np.ndarray,
        stamp: float,
        pose_at: PoseAt,
    ) -> tuple[list[Measurement], MotionStatus]:
        """`small` is the rectified image at any size, and `log_depth` the network's map of it."""
        self._bridge = step = self._tracker.bridge(stamp, pose_at, _PERIOD)
        self._texture = None
        if step is None:
            grey = cv2.cvtColor(self.view.rgb(image, self._camera.size), cv2.COLOR_RGB2GRAY)
            self._texture = Texture(grey, self._camera)
            self._tracked = self._tracker.track(self._texture, stamp, pose_at)
        self._refiner.look(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), step or self._tracked.step)

        rays, depth, sigma = self._points(step)
        pixels = to_pixels(self.view.work, rays)
        errors = np.log(depth) - sample(log_depth, pixels)
        unmasked = np.isfinite(errors)
        refusal = self._refusal(errors[unmasked])
        self._triangulated = not refusal
        note = self._tracked.problem or refusal
        offset = self._tracker.clock.seconds
        if refusal:
            return self._carried(log_depth, stamp), MotionStatus(clock_offset=offset, note=note)
        if self._scale is None:
            self._refiner.forget()  # Its map has no measured scale.
        shared = self._tracked.scale_sigma
        log_scale = median(errors[unmasked])
        if self._scale:  # The last points of a turn lie at one side, and say less of the whole.
            doubt = 1 - min(len(errors) / _MANY_POINTS, 1) ** 2
            log_scale += doubt * (self._scale.log_scale - log_scale)
        self._scale = _Scale(stamp, shared, log_scale)
        points = np.column_stack([pixels, depth, sigma])[unmasked]
        published = np.column_stack([to_pixels(self.view.output, rays), depth, sigma])[unmasked]
        measurement = Measurement(SOURCE, stamp, points, sigma=shared, redundant=True)
        if step and self._metric:  # The last map already holds all that these points can tell.
            log_scale, overlap = self._refiner.remembered_scale(log_depth)
            if overlap > _MIN_OVERLAP:
                measurement = Measurement(SOURCE, stamp, None, log_scale, shared, redundant=True)
        return [measurement], MotionStatus(published, shared, offset, note)

    def refine(self, estimate: Estimate, void: np.ndarray) -> Estimate:
        """Improve the filter's map. It is NaN in the `void`, unless parallax shows a surface."""
        refiner, known = self._refiner, np.isfinite(estimate.log_depth)
        if not known.any():
            refiner.forget()
            return estimate
        size, full = refiner.camera.size, self.view.work.size
        fill = np.float32(median(estimate.log_depth[known][::7]))
        before = cv2.resize(np.where(known, estimate.log_depth, fill), size)

        now = refiner.steady(before, 1 if self._texture else _BRIDGED_INERTIA)
        if self._texture:
            bars = None
            if self._triangulated and estimate.status.measured:
                keyframes = self._tracked.keyframes
                bars = measure_bars(self._texture, keyframes, refiner.camera, before)
                now = refiner.sharpen(now, before, self._texture, keyframes)
            refiner.remember(now)
            self._uprights.add(self._tracked.step, self._camera, bars)
        log_depth = estimate.log_depth + cv2.resize(now.log_depth - before, full)
        if self._texture:
            self._tracker.add_features(log_depth)
        variance = estimate.error**2
        if self._scale and estimate.status.measured:
            shape = cv2.resize(shape_variance(before, now), full)
            variance = shape + _FILTER_SHARE * variance + np.float32(self._scale.sigma**2)
            variance = np.minimum(variance, _MAX_ERROR**2)
        surface = cv2.resize(now.support, full) > _SUPPORTED
        surface |= self._uprights.draw(self._bridge, self.view.work, log_depth, variance)
        log_depth[void & ~surface] = np.nan
        error = np.sqrt(variance)
        return dataclasses.replace(estimate, log_depth=log_depth, error=error)

    def _points(self, step: Pose | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rays, depths and sigmas of the well measured points, a `step` after their image."""
        points = self._tracked.points
        points = points[points.relative_sigma < _MAX_POINT_SIGMA]
        rays, depth = points.rays, 1 / points.inverse_depth
        if step:
            rays, ratio = transfer(rays, points.inverse_depth, step)
            depth *= ratio
        return rays, depth, points.relative_sigma

    def _refusal(self, errors: np.ndarray) -> str:
        """Why not to use points that differ from the network by these `errors`, if so."""
        sigma = self._tracked.scale_sigma
        if len(errors) < MIN_TRACKS:
            return "too little parallax: the camera must move, and not only turn"
        # A doubtful scale is still better than none, or than a network that is plainly wrong.
        contradicts = abs(median(errors)) > _CONTRADICTION * sigma
        needed = not self._metric or (contradicts and not self._tracker.mostly_turning)
        if sigma >= (_MAX_SCALE_SIGMA if needed else _SURE_SCALE):
            return "the camera has moved too little, against its turning and the odometry's error"
        plain = not self._metric or abs(median(errors)) > _PLAINLY_WRONG
        if self._tracker.disagrees and not (plain or self._scale):
            return "the image does not move as odometry says; check the camera's mounting and clock"
        return ""

    def _carried(self, log_depth: np.ndarray, stamp: float) -> list[Measurement]:
        """The last measured map as a measurement of this view, for as long as it is worth one."""
        scale, self._scale = self._scale, None
        if scale is None or stamp - scale.stamp > _MAX_CARRY:
            return []
        log_scale, overlap = self._refiner.remembered_scale(log_depth)
        sigma = math.sqrt(scale.sigma**2 + (1 - overlap) * _NEW_VIEW_SIGMA**2)
        if overlap < _MIN_OVERLAP or sigma > _MAX_SCALE_SIGMA:
            return []
        self._scale = dataclasses.replace(scale, sigma=sigma) if self._texture else scale
        if self._metric:  # Passing the scale from view to view adds up the network's errors.
            log_scale += min(_PULL * (1 - overlap), 1) * (scale.log_scale - log_scale)
        return [Measurement(SOURCE, scale.stamp, None, log_scale, sigma, redundant=True)]

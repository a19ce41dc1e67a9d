"""The one path from an image to metres, for the node and for every command."""

import dataclasses
import time
from collections.abc import Sequence

import cv2
import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.facts import ModelFacts
from mono_depth_ros.perception.frame import DepthFrame
from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.geometry.settings import ViewSettings
from mono_depth_ros.perception.geometry.view import RectifiedView, read_mask
from mono_depth_ros.perception.imaging import health
from mono_depth_ros.perception.imaging.freeze import FreezeWatch
from mono_depth_ros.perception.imaging.pixels import Picture
from mono_depth_ros.perception.inference.model import Model, Prediction
from mono_depth_ros.perception.products.level_view import DepthImage
from mono_depth_ros.perception.products.obstacles import Obstacles, with_pixels
from mono_depth_ros.perception.products.preview import SteadySpan
from mono_depth_ros.perception.restoration import Restorer
from mono_depth_ros.perception.scale.anchoring import Anchors
from mono_depth_ros.perception.scale.fusion import Estimate, ScaleFilter
from mono_depth_ros.perception.scale.locator import Locator
from mono_depth_ros.perception.scale.measurement import Measurement
from mono_depth_ros.perception.scale.motion.stage import Motion
from mono_depth_ros.perception.scale.odometry import CAMERA_ITSELF
from mono_depth_ros.perception.scale.placement import Placement
from mono_depth_ros.perception.scale.readings import Sensors
from mono_depth_ros.perception.scale.settings import PlacementSettings
from mono_depth_ros.perception.scale.smoothing import Smoother
from mono_depth_ros.perception.scale.stillness import Viewpoint
from mono_depth_ros.perception.settings import ModelSettings, Settings

_UNANCHORED = "the model gives relative depth, and no measurement sets its scale"
_GUESSED = "the scale is a guess: no odometry, range, anchor point or camera_height measures it"


@dataclasses.dataclass(frozen=True, eq=False)
class _Setup:
    """What follows from the settings. It is replaced whole, so no frame sees half a change."""

    settings: Settings
    view: ViewSettings
    placement: PlacementSettings
    limits: tuple[float, float]
    mask: np.ndarray | None
    underwater: bool


class _Video:
    """The stages that remember earlier frames."""

    def __init__(self, facts: ModelFacts, epoch: int) -> None:
        self.epoch = epoch
        self.restorer = Restorer()
        self.anchors = Anchors()
        self.filter = ScaleFilter(facts)
        self.motion: Motion | None = None
        self.smoother = Smoother()
        self.freeze = FreezeWatch()
        self.span = SteadySpan()


class Pipeline:
    """Frames with a stamp form a video: they use the readings in `sensors`, and the frames before
    them. Frames without one stand alone.

    One thread processes. Any thread may add to `sensors`, or call `update`.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        settings = settings or Settings()
        cv2.setNumThreads(settings.threads)
        self.model = Model(settings.model, settings.device, settings.threads)
        self.sensors = Sensors()
        self._setup = self._set_up(settings, read_mask(settings.mask))
        self._locator = Locator(self.sensors, self._setup.placement)
        self._view: tuple[Camera, ViewSettings, RectifiedView] | None = None
        self._video: _Video | None = None
        self._pilot_restorer = Restorer()
        self._obstacles = Obstacles()

    def process(
        self,
        picture: Picture | np.ndarray,
        camera: Camera | None = None,
        stamp: float | None = None,
        anchors: np.ndarray | None = None,
        frame_id: str | Sequence[str] = "",
        pose: Pose | None = None,
        scan: bool = True,
    ) -> DepthFrame:
        """Depth for an image, which may be an RGB array.

        Without a `camera`, `horizontal_fov_deg` describes it. `stamp` is in seconds. `anchors` are
        N x (u, v, depth): pixels of the image, and their true metres along Z. `frame_id` is the
        image's optical frame, or several names for it. `pose` is that frame in any fixed one, and
        stands in for odometry. With `scan` false, no time goes into obstacles.
        """
        setup, image, watch = self._setup, _as_picture(picture), _Stopwatch()
        settings, view = setup.settings, self._view_of(image, camera, setup)
        rgb = view.rgb(image, self.model.input_size)
        blank = settings.reject_blank and health.blank_reason(rgb, view.blocked(health.SIZE))
        watch.lap("decode")

        placement = self._place(stamp, frame_id, pose, setup)
        video = self._video_of(stamp, placement)
        frame = DepthFrame(
            stamp, setup.limits, watch.laps, placement, setup.underwater, view, settings, image, rgb
        )
        watch.lap("place")
        if blank:
            frame = dataclasses.replace(frame, warning=blank)
        else:
            frame = self._with_depth(video, frame, anchors, setup, watch)
        if scan:
            frame = self._with_obstacles(video, frame, anchors, settings)
            watch.lap("obstacles")
        return frame

    def _with_depth(
        self,
        video: _Video,
        frame: DepthFrame,
        anchors: np.ndarray | None,
        setup: _Setup,
        watch: "_Stopwatch",
    ) -> DepthFrame:
        settings, view, rgb, stamp = setup.settings, frame.view, frame.network_rgb, frame.stamp
        if settings.restoration:
            rgb = video.restorer.restore(rgb, stamp)
            watch.lap("restore")
        prediction, unhidden = self._predict(rgb, view, setup)
        watch.lap("model")

        measurements, notes = self._measure(video, frame, prediction, anchors, settings)
        if motion := self._motion_of(video, frame, settings):
            measured, status = motion.measure(
                frame.image, frame.network_rgb, unhidden, stamp or 0.0, self._locator.pose_at
            )
            frame, measurements = dataclasses.replace(frame, motion=status), measurements + measured
            watch.lap("track")
        network = unhidden if motion else prediction.log_depth
        estimate = self._fuse(
            video, frame, network, prediction.error, measurements, notes, settings
        )
        frame = dataclasses.replace(frame, anchor=estimate.status, measurements=tuple(measurements))
        watch.lap("anchor")
        if motion:
            estimate = motion.refine(estimate, np.isnan(prediction.log_depth))
            watch.lap("refine")
        if not (self.model.facts.metric or estimate.status.anchored):
            return dataclasses.replace(frame, warning=_UNANCHORED)

        metres = self._metres(video, estimate, prediction, stamp, settings)
        assumed = prediction.error is None and not estimate.status.anchored
        span = video.span.follow(metres, stamp)
        watch.lap("clean")
        return dataclasses.replace(
            frame, metres=metres, error=estimate.error, error_is_assumed=assumed, span=span
        )

    def _with_obstacles(
        self, video: _Video, frame: DepthFrame, anchors: np.ndarray | None, settings: Settings
    ) -> DepthFrame:
        placement, stamp = frame.placement, frame.stamp
        image, frozen = None, ""
        if frame.metres is not None:
            guessed = (frame.underwater or settings.require_anchor) and not frame.anchor.measured
            doubt = _GUESSED if guessed else ""
            image = DepthImage(frame.metres, frame.error, frame.work_camera, doubt)
            if stamp is not None:
                rgb, timeout = frame.network_rgb, settings.camera_timeout
                frozen = video.freeze.frozen_reason(rgb, stamp, placement.pose, timeout)
        if anchors is not None:
            placement = with_pixels(placement, frame.view.to_work(anchors), frame.work_camera)
        range_max, blind = settings.scan_range(frame.limits), frame.warning or frozen
        scan = self._obstacles.update(
            image, placement, stamp, settings, range_max, blind, settings.camera_height
        )
        return dataclasses.replace(frame, frozen=frozen, scan=scan)

    @property
    def settings(self) -> Settings:
        return self._setup.settings

    @property
    def limits(self) -> tuple[float, float]:
        """The depth range in force, in metres."""
        return self._setup.limits

    @property
    def underwater(self) -> bool:
        return self._setup.underwater

    def update(self, settings: Settings) -> None:
        """Apply the settings from the next frame on. After an InputError nothing has changed."""
        old = self._setup
        for spec in ModelSettings.specs():
            if getattr(settings, spec.name) != getattr(old.settings, spec.name):
                raise InputError(f"{spec.name} cannot change in a pipeline; make a new Pipeline")
        mask = old.mask if settings.mask == old.settings.mask else read_mask(settings.mask)
        self._setup = self._set_up(settings, mask)

    def reset(self) -> None:
        """Forget earlier frames and readings, as between two videos. Static transforms stay."""
        self.sensors.clear()
        self._locator.reset()
        self._pilot_restorer = Restorer()
        self._obstacles = Obstacles()

    def prepare(self, picture: Picture | np.ndarray, camera: Camera | None = None) -> np.ndarray:
        """What the network sees of an image that stands alone: uint8 RGB at its input size."""
        image = _as_picture(picture)
        rgb = self.view_of(image, camera).rgb(image, self.model.input_size)
        return Restorer().restore(rgb) if self.settings.restoration else rgb

    def restore(self, picture: Picture, stamp: float | None = None) -> np.ndarray:
        """The image in restored colour at the camera's size, for the pilot. Runs no network."""
        return self._pilot_restorer.restore(picture, stamp)

    def view_of(self, picture: Picture, camera: Camera | None = None) -> RectifiedView:
        """The geometry for this image, worked out again only when it changes."""
        return self._view_of(picture, camera, self._setup)

    def _set_up(self, settings: Settings, mask: np.ndarray | None) -> _Setup:
        facts = self.model.facts
        near, far = settings.min_depth or facts.min_depth, settings.max_depth or facts.max_depth
        if near >= far:
            raise InputError(
                f"the depth range would be {near:g} to {far:g} m; set min_depth below max_depth"
            )
        implied = facts.void == "unknown" or settings.restoration or settings.flat_port
        underwater = implied if settings.underwater == "auto" else settings.underwater == "true"
        groups = settings.group(ViewSettings), settings.group(PlacementSettings)
        return _Setup(settings, *groups, (near, far), mask, underwater)

    def _view_of(self, image: Picture, camera: Camera | None, setup: _Setup) -> RectifiedView:
        camera = camera or Camera.from_fov(*image.size, setup.view.horizontal_fov_deg)
        camera = camera.fitted(image.size)
        if self._view is None or self._view[:2] != (camera, setup.view):
            view = RectifiedView(camera, setup.view, self.model.output_size, setup.mask)
            if self._view and self._view[2].work != view.work:
                self._video = None  # Its maps and its scale were for another lens.
            self._view = camera, setup.view, view
        return self._view[2]

    def _place(
        self, stamp: float | None, frame_id: str | Sequence[str], pose: Pose | None, setup: _Setup
    ) -> Placement:
        if pose is not None:
            if stamp is None:
                raise InputError("a pose came without a stamp; give stamp= too, in seconds")
            self.sensors.add_odometry(
                stamp, pose.translation.tolist(), pose.quaternion, "odom", CAMERA_ITSELF
            )
        self._locator.configure(setup.placement)
        return self._locator.place(stamp, frame_id)

    def _video_of(self, stamp: float | None, placement: Placement) -> _Video:
        if stamp is None:
            return _Video(self.model.facts, placement.epoch)
        if self._video is None or self._video.epoch != placement.epoch:
            self._video = _Video(self.model.facts, placement.epoch)
        return self._video

    def _motion_of(self, video: _Video, frame: DepthFrame, settings: Settings) -> Motion | None:
        if not settings.motion:
            video.motion = None
        if not settings.motion or frame.placement.pose is None:
            return None
        if video.motion is None or video.motion.view is not frame.view:
            video.motion = Motion(frame.view, self.model.facts.metric)
        return video.motion

    def _predict(
        self, rgb: np.ndarray, view: RectifiedView, setup: _Setup
    ) -> tuple[Prediction, np.ndarray]:
        """Decides where depth is valid: `log_depth` is NaN elsewhere, and `void` is only sky.

        Also returns the log depth with the void left in, where parallax may yet find a surface.
        """
        prediction = self.model.predict(rgb, view.work)
        void, blocked, unhidden = (
            prediction.void,
            view.blocked(view.work.size),
            prediction.log_depth,
        )
        if blocked is not None:
            unhidden[blocked] = np.nan
        if void is not None:
            prediction.log_depth = np.where(void, np.float32("nan"), unhidden)
        if self.model.facts.void != "far" or setup.underwater:
            prediction.void = None
        elif void is not None and blocked is not None:
            prediction.void = void & ~blocked
        return prediction, unhidden

    def _measure(
        self,
        video: _Video,
        frame: DepthFrame,
        prediction: Prediction,
        anchors: np.ndarray | None,
        settings: Settings,
    ) -> tuple[list[Measurement], list[str]]:
        """What each source of metres says, and why others say nothing."""
        pixels = None if anchors is None else frame.view.to_work(anchors)
        return video.anchors.measure(
            prediction.log_depth,
            frame.work_camera,
            frame.placement,
            frame.stamp or 0.0,
            settings.camera_height,
            pixels,
        )

    def _fuse(
        self,
        video: _Video,
        frame: DepthFrame,
        log_depth: np.ndarray,
        error: np.ndarray | None,
        measurements: list[Measurement],
        notes: list[str],
        settings: Settings,
    ) -> Estimate:
        viewpoint = Viewpoint(frame.network_rgb, frame.placement.pose)
        video.filter.configure(settings, frame.underwater)
        return video.filter.fuse(log_depth, error, measurements, frame.stamp, viewpoint, notes)

    def _metres(
        self,
        video: _Video,
        estimate: Estimate,
        prediction: Prediction,
        stamp: float | None,
        settings: Settings,
    ) -> np.ndarray:
        log_depth = estimate.log_depth
        if settings.smoothing and stamp is not None:
            log_depth = video.smoother.apply(log_depth, stamp, settings.smoothing)
        metres = np.exp(log_depth)
        if prediction.void is not None:
            metres[prediction.void & np.isnan(metres)] = np.inf
        return metres


def _as_picture(picture: Picture | np.ndarray) -> Picture:
    return picture if isinstance(picture, Picture) else Picture.from_rgb(picture)


class _Stopwatch:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        now = time.perf_counter()
        self.laps[stage], self._last = now - self._last, now

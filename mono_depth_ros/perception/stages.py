"""The stages that `Pipeline.process` calls, and what they remember from frame to frame."""

import dataclasses
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from mono_depth_ros.perception.frame import DepthFrame
from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.imaging.freeze import FreezeWatch
from mono_depth_ros.perception.inference.model import Model
from mono_depth_ros.perception.products.level_view import DepthImage
from mono_depth_ros.perception.products.obstacles import Obstacles, with_pixels
from mono_depth_ros.perception.products.preview import SteadySpan
from mono_depth_ros.perception.restoration import Restorer
from mono_depth_ros.perception.scale.anchoring import Anchors
from mono_depth_ros.perception.scale.fusion import Estimate, ScaleFilter
from mono_depth_ros.perception.scale.motion.stage import Motion
from mono_depth_ros.perception.scale.smoothing import Smoother
from mono_depth_ros.perception.scale.stillness import Viewpoint
from mono_depth_ros.perception.settings import Settings

_UNANCHORED = "the model gives relative depth, and no measurement sets its scale"
_GUESSED = "the scale is a guess: no odometry, range, anchor point or camera_height measures it"
_STUCK_STAMP = "the camera's stamp does not advance, so the readings at that stamp are old"


@dataclasses.dataclass(frozen=True, eq=False)
class Guess:
    """The network's answer, at the working size."""

    log_depth: np.ndarray  # NaN wherever depth is not valid. This is the one validity map.
    with_void: np.ndarray  # The same with sky and open water left in: parallax may find a surface.
    error: np.ndarray | None
    sky: np.ndarray | None  # Where no surface means far, and not unknown.


class Stages:
    """One video's stages. An image that stands alone gets its own."""

    def __init__(
        self, model: Model, settings: Settings, pose_at: Callable[[float], Pose | None], epoch: int
    ) -> None:
        self.settings, self.epoch = settings, epoch
        self._model, self._pose_at = model, pose_at
        self._restorer = Restorer()
        self._anchors = Anchors()
        self._motion: Motion | None = None
        self._filter = ScaleFilter(model.facts)
        self._smoother = Smoother()
        self._span = SteadySpan()

    def restore(self, frame: DepthFrame) -> np.ndarray:
        """What the network is to see."""
        if not self.settings.restoration:
            return frame.network_rgb
        with timed(frame.timings, "restore"):
            return self._restorer.restore(frame.network_rgb, frame.stamp)

    def predict(self, frame: DepthFrame, rgb: np.ndarray) -> Guess:
        """Run the network, and decide where its depth is valid."""
        with timed(frame.timings, "model"):
            prediction = self._model.predict(rgb, frame.work_camera)
            with_void, void = prediction.log_depth, prediction.void
            if (blocked := frame.view.blocked(frame.work_camera.size)) is not None:
                with_void[blocked] = np.nan
                void = None if void is None else void & ~blocked
            log_depth = with_void if void is None else np.where(void, np.float32("nan"), with_void)
            has_sky = self._model.facts.void == "far" and not frame.underwater
            return Guess(log_depth, with_void, prediction.error, void if has_sky else None)

    def measure(
        self, frame: DepthFrame, guess: Guess, anchors: np.ndarray | None
    ) -> tuple[DepthFrame, list[str]]:
        """Add what the vehicle's sensors measure. Also says why other readings were of no use."""
        with timed(frame.timings, "anchor"):
            measurements, notes = self._anchors.measure(
                guess.log_depth,
                frame.work_camera,
                frame.placement,
                frame.stamp or 0.0,
                self.settings.camera_height,
                None if anchors is None else frame.view.to_work(anchors),
            )
            return dataclasses.replace(frame, measurements=tuple(measurements)), notes

    def triangulate(self, frame: DepthFrame, guess: Guess) -> DepthFrame:
        """Add what the camera's motion measures, if there is odometry."""
        if not self.settings.motion:
            self._motion = None
        if not self.settings.motion or frame.stamp is None or frame.placement.pose is None:
            return frame
        with timed(frame.timings, "track"):
            if self._motion is None or self._motion.view is not frame.view:
                self._motion = Motion(frame.view, self._model.facts.metric)
            measured, status = self._motion.measure(
                frame.image, frame.network_rgb, guess.with_void, frame.stamp, self._pose_at
            )
            measurements = (*frame.measurements, *measured)
            return dataclasses.replace(frame, motion=status, measurements=measurements)

    def fuse(self, frame: DepthFrame, guess: Guess, notes: list[str]) -> Estimate:
        """Weigh all the measurements, and correct the network's depth."""
        with timed(frame.timings, "anchor"):
            log_depth = guess.with_void if frame.motion else guess.log_depth
            viewpoint = Viewpoint(frame.network_rgb, frame.placement.pose)
            self._filter.configure(self.settings, frame.underwater)
            return self._filter.fuse(
                log_depth, guess.error, frame.measurements, frame.stamp, viewpoint, notes
            )

    def refine(self, frame: DepthFrame, guess: Guess, estimate: Estimate) -> Estimate:
        """Sharpen depth where there is texture and parallax."""
        if not (self._motion and frame.motion):
            return estimate
        with timed(frame.timings, "refine"):
            return self._motion.refine(estimate, np.isnan(guess.log_depth))

    def clean(self, frame: DepthFrame, guess: Guess, estimate: Estimate) -> DepthFrame:
        """Add the depth in metres: smoothed on request, and with the sky at infinity."""
        log_depth, status = estimate.log_depth, estimate.status
        if not (self._model.facts.metric or status.anchored):
            return dataclasses.replace(frame, anchor=status, warning=_UNANCHORED)
        with timed(frame.timings, "clean"):
            if self.settings.smoothing and frame.stamp is not None:
                log_depth = self._smoother.apply(log_depth, frame.stamp, self.settings.smoothing)
            metres = np.exp(log_depth)
            if guess.sky is not None:
                metres[guess.sky & np.isnan(metres)] = np.inf
            return dataclasses.replace(
                frame,
                anchor=status,
                metres=metres,
                error=estimate.error,
                error_is_assumed=guess.error is None and not status.anchored,
                span=self._span.follow(metres, frame.stamp),
            )

    def scan(
        self,
        frame: DepthFrame,
        obstacles: Obstacles,
        freeze: FreezeWatch,
        anchors: np.ndarray | None,
    ) -> DepthFrame:
        """Add the obstacles. `obstacles` and `freeze` outlast a change of lens or of odometry."""
        settings, placement, stamp = self.settings, frame.placement, frame.stamp
        with timed(frame.timings, "obstacles"):
            image, frozen = None, ""
            if frame.metres is not None:
                needs_anchor = frame.underwater or settings.require_anchor
                doubt = _GUESSED if needs_anchor and not frame.anchor.measured else ""
                if stamp is not None:
                    rgb, timeout = frame.network_rgb, settings.camera_timeout
                    pose, epoch = placement.pose, placement.epoch
                    frozen = freeze.frozen_reason(rgb, stamp, pose, timeout, epoch)
                    doubt = _STUCK_STAMP if freeze.stamp_is_stuck(timeout) else doubt
                water = _open_water(frame)
                image = DepthImage(frame.metres, frame.error, frame.work_camera, doubt, water)
            if anchors is not None:
                placement = with_pixels(placement, frame.view.to_work(anchors), frame.work_camera)
            range_max, blind = settings.scan_range(frame.limits), frame.warning or frozen
            scan = obstacles.update(
                image, placement, stamp, settings, range_max, blind, settings.camera_height
            )
            return dataclasses.replace(frame, frozen=frozen, scan=scan)


def _open_water(frame: DepthFrame) -> np.ndarray | None:
    """Under water, the pixels that have no depth and that the mask does not cover."""
    if frame.metres is None or not frame.underwater:
        return None
    blocked, unknown = frame.view.blocked(frame.work_camera.size), np.isnan(frame.metres)
    return unknown if blocked is None else unknown & ~blocked


@contextmanager
def timed(timings: dict[str, float], stage: str) -> Iterator[None]:
    """Add the block's seconds to those of `stage`."""
    start = time.perf_counter()
    yield
    timings[stage] = timings.get(stage, 0.0) + time.perf_counter() - start

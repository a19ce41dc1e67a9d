"""The one path from a picture to metres, for the node and for every command."""

import functools
import time

import cv2
import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.frame import DepthFrame
from mono_depth_ros.perception.geometry.view import View, read_mask
from mono_depth_ros.perception.imaging import health
from mono_depth_ros.perception.imaging.pixels import Picture, resize
from mono_depth_ros.perception.inference.model import Model
from mono_depth_ros.perception.restoration import Restorer
from mono_depth_ros.perception.scale.anchoring import Anchor, AnchorStatus, expected_error
from mono_depth_ros.perception.scale.readings import Sensors
from mono_depth_ros.perception.scale.smoothing import Smoother
from mono_depth_ros.perception.settings import Settings

_UNANCHORED = "the model gives relative depth, and no range or anchor point sets its scale"
_STALE = "no fresh range or anchor point sets the scale"


class Pipeline:
    """decode and shrink -> restore -> model -> anchor -> smooth -> DepthFrame.

    Frames with a stamp form a video: they use the readings in `sensors`, and the frames before
    them. Frames without one stand alone.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        settings = settings or Settings()
        cv2.setNumThreads(settings.threads)
        self.model = Model(settings.model, settings.device, settings.threads)
        self.update(settings)
        self.reset()

    def update(self, settings: Settings) -> None:
        """Apply the live settings. After an InputError nothing has changed."""
        near = settings.min_depth or self.model.facts.min_depth
        far = settings.max_depth or self.model.facts.max_depth
        if near >= far:
            raise InputError(
                f"the depth range would be {near:g} to {far:g} m; set min_depth below max_depth"
            )
        self._mask = read_mask(settings.mask)
        self.settings, self.limits = settings, (near, far)
        self._view: tuple[Camera, View] | None = None

    def reset(self) -> None:
        """Forget earlier frames and sensor readings, as between two videos."""
        self.sensors = Sensors()
        self._anchor = Anchor(self.model.facts, self.sensors)
        self._smoother = Smoother()
        self._network_restorer, self._pilot_restorer = Restorer(), Restorer()

    def prepare(self, picture: Picture | np.ndarray, camera: Camera | None = None) -> np.ndarray:
        """What the network sees of a picture that stands alone: uint8 RGB at its input size."""
        picture = _as_picture(picture)
        rgb = self.view_of(picture, camera).rgb(picture, self.model.input_size)
        return Restorer().restore(rgb) if self.settings.restoration else rgb

    def restore(self, picture: Picture, stamp: float | None = None) -> np.ndarray:
        """The picture in restored colour at the camera's size, for the pilot. Runs no network."""
        return self._pilot_restorer.restore(picture, stamp)

    def process(
        self,
        picture: Picture | np.ndarray,
        camera: Camera | None = None,
        stamp: float | None = None,
        anchors: np.ndarray | None = None,
    ) -> DepthFrame:
        """Depth for a picture or an RGB array.

        Without a `camera`, `horizontal_fov_deg` describes it. `stamp` is in seconds. `anchors` are
        N x (u, v, depth): pixels of the picture, and their true metres along Z.
        """
        settings, facts, watch = self.settings, self.model.facts, _Stopwatch()
        picture = _as_picture(picture)
        view = self.view_of(picture, camera)
        seen = rgb = view.rgb(picture, self.model.input_size)
        warning = (
            health.blank_reason(rgb, view.blocked(health.SIZE)) if settings.reject_blank else ""
        )
        watch.lap("decode")
        result = functools.partial(
            DepthFrame,
            stamp=stamp,
            limits=self.limits,
            timings=watch.laps,
            _view=view,
            _rgb=functools.partial(_registered, view, picture, rgb),
            _settings=settings,
            _up=functools.partial(self.sensors.up, stamp, settings),
        )
        if warning:
            return result(anchor=AnchorStatus(), warning=warning)

        if settings.restoration:
            seen = self._network_restorer.restore(rgb, stamp)
            watch.lap("restore")
        prediction = self.model.predict(seen, view.work)
        log_depth = prediction.log_depth
        for hidden in (prediction.void, view.blocked(view.work.size)):
            if hidden is not None:
                log_depth[hidden] = np.nan
        watch.lap("model")

        points = None if anchors is None else view.to_work(anchors)
        log_depth, anchor, correction = self._anchor.apply(
            log_depth, view.work, settings, stamp, points
        )
        watch.lap("anchor")
        if not (facts.metric or anchor.anchored):
            return result(anchor=anchor, warning=_UNANCHORED)

        if settings.smoothing and stamp is not None:
            log_depth = self._smoother.apply(log_depth, stamp, settings.smoothing)
        metres = np.exp(log_depth)
        if prediction.void is not None and facts.void == "far":
            metres[prediction.void] = np.inf
        error = None
        if prediction.error is not None:
            staleness = anchor.age / max(settings.anchor_timeout, settings.anchor_tolerance, 1e-3)
            error = functools.partial(
                expected_error, prediction.error, facts.scale_error, correction, staleness
            )
        watch.lap("clean")
        under_water = facts.void == "unknown" or settings.restoration or settings.flat_port
        unsure = (under_water or settings.require_anchor) and anchor.age > settings.anchor_tolerance
        return result(
            anchor=anchor, _metres=metres, _error=error, _scale_doubt=_STALE if unsure else ""
        )

    def view_of(self, picture: Picture, camera: Camera | None = None) -> View:
        """The geometry for this picture; it is worked out again only when the camera changes."""
        if camera is None:
            camera = Camera.from_fov(*picture.size, self.settings.horizontal_fov_deg)
        camera = camera.fitted(picture.size)
        if self._view is None or self._view[0] != camera:
            self._view = camera, View(camera, self.settings, self.model.output_size, self._mask)
            self._smoother = Smoother()
        return self._view[1]


def _as_picture(picture: Picture | np.ndarray) -> Picture:
    return picture if isinstance(picture, Picture) else Picture.from_rgb(picture)


def _registered(view: View, picture: Picture, small: np.ndarray) -> np.ndarray:
    """The picture at the output size, from the network's input where that is large enough."""
    width, height = size = view.output.size
    if width <= small.shape[1] and height <= 1.25 * small.shape[0]:
        return resize(small, size)
    return view.rgb(picture, size)


class _Stopwatch:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        now = time.perf_counter()
        self.laps[stage], self._last = now - self._last, now

"""The one path from an image to metres, for the node and for every command."""

import dataclasses
from collections.abc import Sequence

import cv2
import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.frame import DepthFrame
from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.geometry.settings import ViewSettings
from mono_depth_ros.perception.geometry.view import RectifiedView, read_mask
from mono_depth_ros.perception.imaging import health
from mono_depth_ros.perception.imaging.freeze import FreezeWatch
from mono_depth_ros.perception.imaging.pixels import Picture
from mono_depth_ros.perception.inference.model import Model
from mono_depth_ros.perception.products.obstacles import Obstacles
from mono_depth_ros.perception.restoration import Restorer
from mono_depth_ros.perception.scale.locator import Locator
from mono_depth_ros.perception.scale.odometry import CAMERA_ITSELF
from mono_depth_ros.perception.scale.placement import Placement
from mono_depth_ros.perception.scale.readings import Sensors
from mono_depth_ros.perception.scale.settings import PlacementSettings
from mono_depth_ros.perception.settings import ModelSettings, Settings
from mono_depth_ros.perception.stages import Stages, timed


@dataclasses.dataclass(frozen=True, eq=False)
class _Setup:
    """What follows from the settings. It is replaced whole, so no frame sees half a change."""

    settings: Settings
    view: ViewSettings
    placement: PlacementSettings
    limits: tuple[float, float]
    mask: np.ndarray | None
    underwater: bool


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
        self._video: Stages | None = None
        self._pilot_restorer = Restorer()
        self._obstacles, self._freeze = Obstacles(), FreezeWatch()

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
        setup = self._setup
        frame = self._begin(_as_picture(picture), camera, stamp, frame_id, pose, setup)
        stages = self._stages_for(frame, setup)
        if not frame.warning:
            rgb = stages.restore(frame)
            guess = stages.predict(frame, rgb)
            frame, notes = stages.measure(frame, guess, anchors)
            frame = stages.triangulate(frame, guess)
            estimate = stages.fuse(frame, guess, notes)
            estimate = stages.refine(frame, guess, estimate)
            frame = stages.clean(frame, guess, estimate)
        return stages.scan(frame, self._obstacles, self._freeze, anchors) if scan else frame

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
        self._obstacles, self._freeze = Obstacles(), FreezeWatch()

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

    def _begin(
        self,
        image: Picture,
        camera: Camera | None,
        stamp: float | None,
        frame_id: str | Sequence[str],
        pose: Pose | None,
        setup: _Setup,
    ) -> DepthFrame:
        """A frame with no depth yet: the image is decoded and checked, and the camera placed."""
        settings, timings, blank = setup.settings, dict[str, float](), ""
        with timed(timings, "decode"):
            view = self._view_of(image, camera, setup)
            rgb = view.rgb(image, self.model.input_size)
            if settings.reject_blank:
                blank = health.blank_reason(rgb, view.blocked(health.SIZE))
        with timed(timings, "place"):
            placement = self._place(stamp, frame_id, pose, setup)
        limits, underwater = setup.limits, setup.underwater
        return DepthFrame(
            stamp, limits, timings, placement, underwater, view, settings, image, rgb, warning=blank
        )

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

    def _stages_for(self, frame: DepthFrame, setup: _Setup) -> Stages:
        """Those of the video, which starts afresh when the clock or the odometry does."""
        epoch, stages = frame.placement.epoch, self._video
        if frame.stamp is None or stages is None or stages.epoch != epoch:
            stages = Stages(self.model, setup.settings, self._locator.pose_at, epoch)
        if frame.stamp is not None:
            self._video = stages
        stages.settings = setup.settings
        return stages


def _as_picture(picture: Picture | np.ndarray) -> Picture:
    return picture if isinstance(picture, Picture) else Picture.from_rgb(picture)

"""One frame's results. Each output is computed when it is first read, and never otherwise."""

import dataclasses
from functools import cached_property

import cv2
import numpy as np

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.geometry.view import RectifiedView
from mono_depth_ros.perception.imaging.pixels import Picture, resize
from mono_depth_ros.perception.products import depth as rules
from mono_depth_ros.perception.products.cloud import back_project, flying_points, within_scan
from mono_depth_ros.perception.products.level_view import level_axes
from mono_depth_ros.perception.products.preview import NO_DEPTH, Span, draw_preview
from mono_depth_ros.perception.products.scan import Scan
from mono_depth_ros.perception.products.settings import ObstacleSettings
from mono_depth_ros.perception.scale.anchoring import AnchorStatus
from mono_depth_ros.perception.scale.measurement import Measurement
from mono_depth_ros.perception.scale.motion.status import MotionStatus
from mono_depth_ros.perception.scale.placement import Placement

_NOT_SCANNED = Scan.unknown(1.0, "the frame was processed with scan=False")


@dataclasses.dataclass(frozen=True, eq=False)
class DepthFrame:
    """Plain values, fixed when the frame is made. Do not write to its maps.

    The outputs are rectified, and have the size of `camera`.
    """

    stamp: float | None
    limits: tuple[float, float]  # The depth range in force, in metres.
    timings: dict[str, float]  # Seconds by stage.
    placement: Placement
    underwater: bool
    view: RectifiedView
    settings: ObstacleSettings
    image: Picture  # As the camera gave it.
    network_rgb: np.ndarray  # The same, rectified and at the network's size.
    warning: str = ""  # Why the whole frame is NaN.
    anchor: AnchorStatus = dataclasses.field(default_factory=AnchorStatus)
    measurements: tuple[Measurement, ...] = ()  # All that the filter was given, used or not.
    motion: MotionStatus | None = None  # None without odometry, or with `motion` off.
    # These two have the size of `work_camera`, and are None with a warning.
    metres: np.ndarray | None = None  # Before the limits. NaN is unknown, and +Inf is sky.
    error: np.ndarray | None = None  # The expected error of log depth, the scale's included.
    error_is_assumed: bool = False  # Neither the model nor a measurement says how large it is.
    frozen: str = ""  # Why the image may be an old one. It has depth, but none of it is in `scan`.
    scan: Scan = _NOT_SCANNED  # The obstacles at the vehicle's own height, remembered ones too.
    span: Span = NO_DEPTH  # The metres at the two ends of the preview's colours.

    @property
    def work_camera(self) -> Camera:
        """The pinhole camera that depth was worked out in."""
        return self.view.work

    @property
    def camera(self) -> Camera:
        """The pinhole camera of the outputs."""
        return self.view.output

    @cached_property
    def depth(self) -> np.ndarray:
        """float32 metres along Z. -Inf is too near, +Inf too far or sky, NaN unknown."""
        size = self.camera.size
        if self.metres is None:
            return np.full(size[::-1], rules.NAN)
        depth = rules.apply_limits(rules.resize_depth(self.metres, size), *self.limits)
        if (blocked := self.view.blocked(size)) is not None:
            depth[blocked] = rules.NAN
        return depth

    @cached_property
    def millimetres(self) -> np.ndarray:
        """uint16, with 0 where there is no depth."""
        return rules.to_millimetres(self.depth)

    @cached_property
    def uncertainty(self) -> np.ndarray:
        """float32 expected relative error; NaN without a finite depth, or if the model has none."""
        if self.error is None or self.error_is_assumed:
            return np.full_like(self.depth, rules.NAN)
        error = rules.resize_depth(self.error, self.camera.size)
        return np.where(np.isfinite(self.depth), error, rules.NAN)

    @cached_property
    def rgb(self) -> np.ndarray:
        """The camera's image, registered to the depth."""
        width, height = size = self.camera.size
        small = self.network_rgb
        if width <= small.shape[1] and height <= 1.25 * small.shape[0]:
            return resize(small, size)
        return self.view.rgb(self.image, size)

    @cached_property
    def points(self) -> np.ndarray:
        """Rows x columns x (x, y, z, packed rgb), float32; NaN for flying points and no depth."""
        depth, jump = self.depth.copy(), self.settings.edge_jump
        if self.settings.finite_far:
            axes = level_axes(self.placement.mount, self.placement.up)
            depth = within_scan(depth, self.camera, axes, self.scan, self.limits[1])
        drop = np.isinf(depth)
        if jump and self.metres is not None:
            drop |= rules.nearest(flying_points(self.metres, jump), self.camera.size)
        depth[drop] = rules.NAN
        return back_project(depth, self.rgb, self.camera)

    @cached_property
    def preview(self) -> np.ndarray:
        """The depth in colour with a legend, as RGB, enlarged to at least 320 pixels across."""
        return draw_preview(self.depth, self.span, self.scan.nearest, self.anchor.measured)

    @cached_property
    def preview_jpeg(self) -> bytes:
        return cv2.imencode(".jpg", cv2.cvtColor(self.preview, cv2.COLOR_RGB2BGR))[1].tobytes()

"""One frame's results. Each output is computed when it is first read, and never otherwise."""

import dataclasses
from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.geometry.view import View
from mono_depth_ros.perception.products import depth as rules
from mono_depth_ros.perception.products.cloud import back_project, flying_points
from mono_depth_ros.perception.products.scan import Scan, level_scan
from mono_depth_ros.perception.scale.anchoring import AnchorStatus
from mono_depth_ros.perception.settings import Settings

_PREVIEW_WIDTH = 320


@dataclasses.dataclass
class DepthFrame:
    """All maps are rectified and have the size of `camera`. Do not write to them."""

    stamp: float | None
    limits: tuple[float, float]  # The depth range in force, in metres.
    anchor: AnchorStatus
    timings: dict[str, float]  # Seconds by stage.
    _view: View
    _rgb: Callable[[], np.ndarray]
    _settings: Settings
    _up: Callable[[], np.ndarray | None]
    _scale_doubt: str = ""  # Why nothing may be called clear.
    warning: str = ""  # Why the whole frame is NaN.
    _metres: np.ndarray | None = None  # At the working size, before limits.
    _error: Callable[[], np.ndarray] | None = None

    @property
    def camera(self) -> Camera:
        """The pinhole camera of the outputs."""
        return self._view.output

    @cached_property
    def depth(self) -> np.ndarray:
        """float32 metres along Z. -Inf is too near, +Inf too far or sky, NaN unknown."""
        size = self.camera.size
        if self._metres is None:
            return np.full(size[::-1], rules.NAN)
        depth = rules.apply_limits(rules.resize_depth(self._metres, size), *self.limits)
        if (blocked := self._view.blocked(size)) is not None:
            depth[blocked] = rules.NAN
        return depth

    @cached_property
    def millimetres(self) -> np.ndarray:
        """uint16, with 0 where there is no depth."""
        return rules.to_millimetres(self.depth)

    @cached_property
    def uncertainty(self) -> np.ndarray:
        """float32 expected relative error; NaN without a finite depth, or if the model has none."""
        if self._error is None:
            return np.full_like(self.depth, rules.NAN)
        error = rules.resize_depth(self._error(), self.camera.size)
        return np.where(np.isfinite(self.depth), error, rules.NAN)

    @cached_property
    def rgb(self) -> np.ndarray:
        """The camera's picture, registered to the depth."""
        return self._rgb()

    @cached_property
    def points(self) -> np.ndarray:
        """Rows x columns x (x, y, z, packed rgb), float32; NaN for flying points and no depth."""
        depth, jump = self.depth.copy(), self._settings.edge_jump
        if self._settings.finite_far:
            depth[depth == np.inf] = self.limits[1]
        drop = np.isinf(depth)
        if jump and self._metres is not None:
            drop |= rules.nearest(flying_points(self._metres, jump), self.camera.size)
        depth[drop] = rules.NAN
        return back_project(depth, self.rgb, self.camera)

    @cached_property
    def scan(self) -> Scan:
        """The obstacles at the vehicle's own height."""
        range_max = self._settings.scan_range(self.limits)
        if self._metres is None:
            return Scan.unknown(range_max, self.warning)
        if (up := self._up()) is None:
            return Scan.unknown(range_max, "the IMU is silent, so the tilt is unknown")
        error = self._error() if self._error else None
        return level_scan(
            self._metres, error, self._view.work, up, self._settings, range_max, self._scale_doubt
        )

    @cached_property
    def preview(self) -> np.ndarray:
        """The depth in colour, as RGB, enlarged to at least 320 pixels across."""
        zoom = -(-_PREVIEW_WIDTH // max(self.camera.size))
        size = self.camera.width * zoom, self.camera.height * zoom
        return rules.nearest(rules.colourise(self.depth, *self.limits), size)

    @cached_property
    def preview_jpeg(self) -> bytes:
        return cv2.imencode(".jpg", cv2.cvtColor(self.preview, cv2.COLOR_RGB2BGR))[1].tobytes()

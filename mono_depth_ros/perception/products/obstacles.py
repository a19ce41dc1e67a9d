"""The obstacle stage: the image, the range sensors and memory, joined into one scan.

Clear needs evidence, and near evidence from any source wins over far evidence from another.
"""

import dataclasses
import math

import numpy as np

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.products.level_view import (
    DepthImage,
    LevelView,
    level_axes,
    lowest_height,
)
from mono_depth_ros.perception.products.obstacle_memory import Evidence, ObstacleMemory
from mono_depth_ros.perception.products.scan import BEAMS, Scan, sweep
from mono_depth_ros.perception.products.settings import ObstacleSettings
from mono_depth_ros.perception.scale.placement import Beam, Placement
from mono_depth_ros.perception.scale.ranging import MAX_BEAM_TILT

_POINT_RADIUS = 0.03  # Metres. What a point or a thin beam hits is at least this wide.
_MAX_SPEED = 50.0  # Metres a second. A faster step is the odometry starting again.
_MAX_HALF_BEAM = math.radians(45)


class Obstacles:
    """Frames with a stamp share a memory. A frame without one stands alone."""

    def __init__(self) -> None:
        self._memory = ObstacleMemory()
        self._stamp, self._epoch = -math.inf, 0
        self._located: tuple[float, Pose] | None = None  # The last level frame that odometry gave.

    def update(
        self,
        image: DepthImage | None,
        placement: Placement,
        stamp: float | None,
        settings: ObstacleSettings,
        range_max: float,
        blind: str = "",
        camera_height: float = 0.0,
    ) -> Scan:
        """`blind` is why there is no image, or why it must not be used. 0 is an unknown height."""
        mount = placement.mount
        if mount is None:
            return Scan.unknown(range_max, placement.doubt or "the camera's pose is unknown")
        up = placement.up
        if up is None:  # The image cannot be levelled. Echoes and memory still count.
            up, blind = mount.rotation[2], blind or placement.doubt or "the tilt is unknown"
        if (axes := level_axes(mount, up)) is None:
            return Scan.unknown(range_max, "the vehicle points straight up or down")
        memory = ObstacleMemory() if stamp is None else self._follow(placement, axes, stamp)

        drop = camera_height or _altitude(placement.beams, up)
        ranges, in_view = np.full(BEAMS, np.inf, np.float32), np.zeros(BEAMS, bool)
        may_clear, note = in_view, blind
        if image is not None and not blind:
            view = LevelView(image, axes, settings, range_max, None if image.doubt else drop)
            memory.look(view)
            memory.add(view.points, view.radii, Evidence(not image.doubt))
            ranges, in_view, drop = view.ranges, view.in_view, drop or view.drop
            note = placement.doubt or image.doubt
            note = note or ("" if in_view.any() else "the horizon is out of the camera's view")
            may_clear = view.known & (not note)

        band = lowest_height(settings, drop), settings.obstacle_band[1]
        for beam in placement.beams:
            memory.forget_echoes(axes @ beam.origin, axes @ beam.direction, beam.width)
        for beam in placement.beams:
            memory.add(*_echo(beam, axes, band), Evidence.ECHO)
        if placement.points is not None:
            memory.add(*_nearest_points(placement.points @ axes.T, band), Evidence.POINT)

        remembered, faded = memory.recall(
            settings.obstacle_band, range_max, settings.obstacle_memory
        )
        ranges = np.minimum(ranges, remembered)
        ranges[np.isinf(ranges) & (faded | ~may_clear)] = np.nan
        forward, left, _ = mount.translation.tolist()
        return Scan(ranges, range_max, in_view, note, image is None or bool(blind), (forward, left))

    def _follow(self, placement: Placement, axes: np.ndarray, stamp: float) -> ObstacleMemory:
        """The memory, moved to this frame."""
        if placement.epoch != self._epoch:
            self._located, self._epoch = None, placement.epoch
            if stamp < self._stamp:  # The clock went back.
                self._memory, self._stamp = ObstacleMemory(), stamp
        motion = None
        if placement.pose is not None:
            level = placement.pose @ Pose(axes.T, np.zeros(3))
            if self._located is not None:
                then, before = self._located
                motion = level.inverse() @ before
                if math.hypot(*motion.translation) > _MAX_SPEED * abs(stamp - then):
                    motion = None
            self._located = stamp, level
        self._memory.advance(max(stamp - self._stamp, 0) if len(self._memory) else 0, motion)
        self._stamp = stamp
        return self._memory


def with_pixels(placement: Placement, pixels: np.ndarray, camera: Camera) -> Placement:
    """The placement, with N x (u, v, depth) of the pinhole `camera` among its anchor points."""
    u, v, z = pixels[np.isfinite(pixels).all(axis=1) & (pixels[:, 2] > 0)].T[:3]
    points = np.column_stack([(u - camera.cx) / camera.fx * z, (v - camera.cy) / camera.fy * z, z])
    if placement.points is not None:
        points = np.concatenate([placement.points, points])
    return dataclasses.replace(placement, points=points)


def _is_vertical(beam: Beam, up: np.ndarray) -> bool:
    return bool(abs(beam.direction @ up) > math.cos(MAX_BEAM_TILT))


def _altitude(beams: tuple[Beam, ...], up: np.ndarray) -> float | None:
    """How far below the camera a range sensor finds the ground."""
    drops = [-float(beam.hit @ up) for beam in beams if _is_vertical(beam, up)]
    return max((drop for drop in drops if drop > 0), default=None)


def _echo(beam: Beam, axes: np.ndarray, band: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """One disc as wide as the beam, since the echo may come from any part of it; or none."""
    hit = axes @ beam.hit
    radius = max(beam.metres * math.tan(min(beam.width / 2, _MAX_HALF_BEAM)), _POINT_RADIUS)
    if _is_vertical(beam, axes[2]) or hit[2] + radius < band[0] or hit[2] - radius > band[1]:
        return np.empty((0, 3)), np.empty(0)
    hit[2] = min(max(hit[2], band[0]), band[1])
    return hit[None], np.array([radius])


def _nearest_points(points: np.ndarray, band: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    points = points[(points[:, 2] > band[0]) & (points[:, 2] < band[1])]
    radii = np.full(len(points), _POINT_RADIUS)
    nearest = sweep(points, radii)[1]
    return points[nearest], radii[nearest]

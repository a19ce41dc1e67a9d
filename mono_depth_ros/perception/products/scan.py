"""Depth as a level ring of ranges around the vehicle, for costmaps and autopilots."""

import dataclasses
import math

import cv2
import numpy as np

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.scale.ranging import log_ground_drop
from mono_depth_ros.perception.scale.readings import body_to_optical
from mono_depth_ros.perception.settings import Settings

BEAMS, SECTORS = 360, 72
BEARINGS = np.radians(np.arange(BEAMS) - 180.0)  # Anticlockwise from the vehicle's heading.
RANGE_MIN = 0.05
TOO_NEAR = 0.1  # Nav2 and autopilots drop -Inf and all below RANGE_MIN, so nothing reads less.
_ASSUMED_ERROR, _MAX_ERROR = 0.2, 1.5
_ABOVE_GROUND = 0.6  # An obstacle is less than this share of the ground's drop below the camera.
_PIXEL_RADIUS = math.sqrt(0.5)
_MAX_HALF_WIDTH = 5.0  # Degrees. A pixel straight above or below has every bearing.


@dataclasses.dataclass(frozen=True)
class Scan:
    """One range for each of `BEARINGS`: finite is an obstacle, +Inf clear and NaN unknown."""

    ranges: np.ndarray
    range_max: float
    in_view: np.ndarray  # The beams whose horizon is in the picture.
    note: str = ""  # Why no beam can be clear.

    @classmethod
    def unknown(cls, range_max: float, note: str) -> "Scan":
        return cls(np.full(BEAMS, np.nan, np.float32), range_max, np.zeros(BEAMS, bool), note)

    @property
    def sectors(self) -> np.ndarray:
        """72 sectors, centred on every fifth degree clockwise from -180, valued as `ranges` are."""
        width = BEAMS // SECTORS
        return _least(np.roll(self.ranges[::-1], 1 + width // 2).reshape(SECTORS, width))

    @property
    def nearest(self) -> float:
        """The nearest obstacle; +Inf only if all that is in view is clear."""
        ranges = self.ranges[self.in_view | np.isfinite(self.ranges)]
        return float(_least(ranges)) if len(ranges) else math.nan

    @property
    def field_of_view(self) -> float:
        """Radians of the narrowest fan about the vehicle's heading that holds all that was seen."""
        return 2 * float(np.abs(BEARINGS[self.in_view | ~np.isnan(self.ranges)]).max(initial=0))

    @property
    def beyond(self) -> float:
        """MAVLink's "clear", range_max + 1 cm, also after MAVROS has cut both to centimetres."""
        return (int(float(np.float32(self.range_max)) * 100) + 1.01) / 100


def level_scan(
    metres: np.ndarray,
    error: np.ndarray | None,
    camera: Camera,
    up: np.ndarray,
    settings: Settings,
    range_max: float,
    doubt: str = "",
) -> Scan:
    """The nearest surface on each bearing within `obstacle_band`.

    `error` is the expected relative error of `metres`, and `up` a unit vector in the optical
    frame. `doubt` is a reason not to trust the scale, which turns clear into unknown.
    """
    heading = body_to_optical(settings)[:, 0]
    ahead = heading - (heading @ up) * up
    if (length := np.linalg.norm(ahead)) < 0.05:
        return Scan.unknown(range_max, "the vehicle points straight up or down")
    ahead /= length
    axes = np.array([ahead, np.cross(up, ahead), up], np.float32)
    forward, left, rise = axes @ camera.rays.reshape(-1, 3).T
    reach, pixel = np.hypot(forward, left), 1 / min(camera.fx, camera.fy)

    depth = metres.ravel()
    margin = _ASSUMED_ERROR if error is None else np.fmin(error.ravel(), _MAX_ERROR)
    with np.errstate(divide="ignore", invalid="ignore"):
        wary = depth * np.exp(-settings.obstacle_caution * margin)
        below, above = settings.obstacle_band
        in_band = (wary * rise > -below) & (wary * rise < above)
        if (drop := log_ground_drop(np.log(metres), camera, up)) is not None:
            in_band &= depth * rise > -_ABOVE_GROUND * math.exp(drop)
        # Far off, the band is thinner than a pixel: the row above the horizon always counts.
        in_band |= (rise >= 0) & (rise <= 2 * _PIXEL_RADIUS * pixel)
        hits = np.flatnonzero(in_band & (wary * reach < range_max))
        ranges = _sweep(
            np.degrees(np.arctan2(left[hits], forward[hits])),
            np.minimum(math.degrees(pixel / 2) / reach[hits], _MAX_HALF_WIDTH),
            np.maximum(wary[hits] * reach[hits], TOO_NEAR),
        )

    in_view, known = _horizon(metres, camera, axes, _PIXEL_RADIUS * pixel)
    note = doubt or ("" if in_view.any() else "the horizon is out of the camera's view")
    ranges[np.isinf(ranges) & ~(known & (not note))] = np.nan
    return Scan(ranges, range_max, in_view, note)


def _sweep(degrees: np.ndarray, half_widths: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """The least distance in each beam that a pixel touches."""
    first, last = (np.rint(degrees + 180 + side * half_widths).astype(int) for side in (-1, 1))
    ranges, distances = np.full(BEAMS, np.inf, np.float32), distances.astype(np.float32)
    for step in range((last - first).max(initial=-1) + 1):
        np.minimum.at(ranges, np.minimum(first + step, last) % BEAMS, distances)
    return ranges


def _horizon(
    metres: np.ndarray, camera: Camera, axes: np.ndarray, lift: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each beam, whether its horizon is in the picture, and whether depth is known there."""
    x, y, z = axes.T @ [np.cos(BEARINGS), np.sin(BEARINGS), np.zeros(BEAMS)]
    x, y, z = np.array([x, y, z]) + np.outer(axes[2], lift * z)
    u, v = np.rint(camera.project(x / np.maximum(z, 1e-6), y / np.maximum(z, 1e-6))).astype(int)
    in_view = (z > 0) & (u >= 0) & (u < camera.width) & (v >= 0) & (v < camera.height)
    near_hole = cv2.dilate(np.isnan(metres).view(np.uint8), np.ones((3, 3), np.uint8))
    return in_view, in_view & (near_hole[v * in_view, u * in_view] == 0)


def _least(ranges: np.ndarray) -> np.ndarray:
    """Along the last axis: an obstacle beats unknown, and unknown beats clear."""
    obstacle = np.fmin.reduce(ranges, axis=-1)
    return np.where(np.isfinite(obstacle), obstacle, ranges.min(axis=-1))

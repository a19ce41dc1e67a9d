"""What one depth image shows at the vehicle's own height.

The level frame is at the camera: x along the vehicle's heading, y to its left and z straight up.
"""

import dataclasses
import functools
import math

import cv2
import numpy as np

from mono_depth_ros.perception.camera import Camera, Size
from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.products.scan import BEAMS, DIRECTIONS, sweep
from mono_depth_ros.perception.products.settings import ObstacleSettings
from mono_depth_ros.perception.scale.ranging import log_ground_drop

GRID_WIDTH = 64  # Larger images are reduced to this, each cell keeping its nearest pixel.
_ASSUMED_ERROR, _MAX_ERROR = 0.2, 1.5
# A guessed scale is wrong in the same way in every pixel and frame, so nothing makes up for it.
_GUESS_CAUTION = 1.5
_ABOVE_GROUND = 0.6  # An obstacle is less than this share of the ground's drop below the camera.
_PIXEL_RADIUS = math.sqrt(0.5)
_MAX_HALF_WIDTH = math.radians(5)  # A pixel straight above or below has every bearing.
# A speck has at most this many cells as near as itself, within this ratio, in the 7x7 around it.
_SPECK_REACH, _SPECK_CELLS, _SAME_SURFACE = 3, 6, 1.15
_HORIZON = np.column_stack([DIRECTIONS, np.zeros(BEAMS)])
_HOLE_REACH = 1.0  # Metres. An unknown pixel matters if its ray is still in the band this far out.
_MAX_SIGHT = 0.99  # Of range_max, so that open water never reads as clear.


@dataclasses.dataclass(frozen=True, eq=False)
class DepthImage:
    metres: np.ndarray  # Along Z. NaN is unknown, and +Inf sky.
    error: np.ndarray | None  # The expected error of log depth, with that of the scale.
    camera: Camera
    doubt: str = ""  # Why its scale is not good enough to call anything clear.
    open_water: np.ndarray | None = None  # The unknown pixels that show only water.


def level_axes(mount: Pose | None, up: np.ndarray | None) -> np.ndarray | None:
    """The level frame's axes, as rows in the optical frame. None if there is no heading."""
    if mount is None or up is None:
        return None
    heading = mount.rotation[0]
    ahead = heading - (heading @ up) * up
    if (length := math.hypot(*ahead)) < 0.05:
        return None
    (x, y, z), (u, v, w) = (ahead / length).tolist(), up.tolist()
    return np.array([[x, y, z], [v * z - w * y, w * x - u * z, u * y - v * x], [u, v, w]])


def lowest_height(settings: ObstacleSettings, drop: float | None) -> float:
    """The bottom of the band, from the camera, over ground that lies `drop` metres down."""
    below = settings.obstacle_band[0]
    return -below if drop is None else -min(below, _ABOVE_GROUND * drop)


class LevelView:
    """`drop` is how far down the ground was measured to lie; without it, the image says."""

    def __init__(
        self,
        image: DepthImage,
        axes: np.ndarray,
        settings: ObstacleSettings,
        range_max: float,
        drop: float | None = None,
    ) -> None:
        self.doubt, self._axes = image.doubt, axes
        self._camera = camera = _reduced(image.camera)
        depth, holes = _pooled(image.metres, camera.size)
        error: np.ndarray | float = _ASSUMED_ERROR
        if image.error is not None:
            error = cv2.resize(np.fmin(image.error, np.float32(_MAX_ERROR)), camera.size).ravel()
        caution = settings.obstacle_caution * (_GUESS_CAUTION if image.doubt else 1)
        wary = depth * np.exp(-caution * error)
        self.drop = drop or _ground_drop(image, axes[2])

        rays = axes.astype(np.float32) @ camera.rays.reshape(-1, 3).T
        reach, rise = np.sqrt(rays[0] ** 2 + rays[1] ** 2), rays[2]
        sight = _sight(image, camera.size, wary, rise)
        self._free_to = np.where(holes, np.minimum(sight, wary), wary)
        pixel = 1 / min(camera.fx, camera.fy)
        below, above = settings.obstacle_band
        # Far off, the band is thinner than a pixel: the row above the horizon always counts.
        horizon = (rise >= 0) & (rise <= 2 * _PIXEL_RADIUS * pixel)
        with np.errstate(invalid="ignore"):
            heights = wary * rise
            in_band = (heights > -below) & (heights < above)
            if self.drop is not None:
                in_band &= depth * rise > -_ABOVE_GROUND * self.drop
            hits = np.flatnonzero((in_band | horizon) & (wary * reach < range_max))
        half_pixel = np.minimum(pixel / 2, _MAX_HALF_WIDTH * reach)
        wary = wary[hits]
        points, radii = (rays.take(hits, axis=1) * wary).T, wary * half_pixel[hits]
        self.ranges, nearest = sweep(points, radii)
        nearest = nearest[_is_surface(depth.reshape(camera.height, -1), hits[nearest])]
        # What is worth remembering. With a measured scale it goes where it most likely is: seen
        # from any other place, a point brought nearer would lie on a bearing where nothing is.
        likely = np.ones(len(nearest)) if image.doubt else depth[hits[nearest]] / wary[nearest]
        self.points, self.radii = points[nearest], radii[nearest] * likely
        self.points[:, :2] *= likely[:, None]  # Not the height, which must stay in the band.

        on_horizon = _HORIZON.copy()  # Lifted into the row of pixels that always counts.
        on_horizon[:, 2] = _PIXEL_RADIUS * pixel * (on_horizon @ axes[:, 2])
        self.in_view = self._look_at(on_horizon)[0]
        self.known = self.in_view  # The beams with no unknown pixel that could hide an obstacle.
        if holes.any():
            height, lowest = rise * _HOLE_REACH, lowest_height(settings, self.drop)
            in_band = (height > lowest * reach) & (height < above * reach)
            hiding = np.flatnonzero(holes & (in_band | (np.abs(rise) <= 2 * pixel)))
            self._hide(rays[:, hiding].T, 3 * half_pixel[hiding], sight[hiding], range_max)

    def _hide(
        self, rays: np.ndarray, radii: np.ndarray, sight: np.ndarray, range_max: float
    ) -> None:
        """Beams through unknown pixels are not known, and those through water end at its sight."""
        self.known = self.in_view & np.isinf(sweep(rays, radii)[0])
        if (water := sight > 0).any():
            rays, radii = rays[water], radii[water]
            reach = np.hypot(rays[:, 0], rays[:, 1]) + 1e-6
            metres = np.minimum(sight[water], _MAX_SIGHT * range_max / reach)
            self.ranges = np.minimum(self.ranges, sweep(rays * metres[:, None], radii * metres)[0])

    def depth_ratio(self, points: np.ndarray) -> np.ndarray:
        """How far the view is free towards each point, over its distance; 0 where it is unseen."""
        inside, cells, depths = self._look_at(points)
        return np.where(inside, self._free_to[cells] / depths, 0)

    def _look_at(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whether each point of the level frame is in the image, its cell and its depth."""
        camera = self._camera
        x, y, z = (points @ self._axes).T
        z = np.maximum(z, 1e-6)
        u, v = np.rint(camera.project(x / z, y / z))
        inside = (z > 1e-6) & (u >= 0) & (u < camera.width) & (v >= 0) & (v < camera.height)
        return inside, ((v * camera.width + u) * inside).astype(np.intp), z


@functools.lru_cache(maxsize=8)
def _reduced(camera: Camera) -> Camera:
    """Cached, so that the rays of the smaller camera are too."""
    if camera.width <= GRID_WIDTH:
        return camera
    return camera.resized((GRID_WIDTH, max(round(camera.height * GRID_WIDTH / camera.width), 1)))


def _pooled(metres: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
    """For each cell, the nearest known depth (else +Inf), and whether any pixel is unknown."""
    holes = np.isnan(metres)
    depth = np.where(holes, np.float32("inf"), metres)
    if metres.shape[::-1] != size:
        block = np.ones((-(-metres.shape[0] // size[1]), -(-metres.shape[1] // size[0])), np.uint8)
        depth = cv2.erode(depth, block, anchor=(0, 0), borderType=cv2.BORDER_REPLICATE)
        depth = cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST)
        holes = cv2.dilate(holes.view(np.uint8), block, anchor=(0, 0))
        holes = cv2.resize(holes, size, interpolation=cv2.INTER_NEAREST).view(bool)
    return depth.ravel(), holes.ravel()


def _sight(image: DepthImage, size: Size, depth: np.ndarray, rise: np.ndarray) -> np.ndarray:
    """For each cell, how far its open water is known to be empty; 0 where nothing says.

    Water through which the seabed shows at some distance would show a nearer obstacle too.
    """
    if image.open_water is None or image.doubt:
        return np.zeros_like(depth)
    seabed = np.where(np.isfinite(depth) & (rise < 0), depth, np.float32(0)).reshape(size[::-1])
    masked = _pooled(np.where(image.open_water, np.float32(1), image.metres), size)[1]
    return np.where(masked, np.float32(0), np.tile(seabed.max(axis=0), size[1]))


def _is_surface(depth: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """A wire is a surface. A speck is not: it is mostly noise, which memory would pile up."""
    padded = cv2.copyMakeBorder(depth, *[_SPECK_REACH] * 4, cv2.BORDER_CONSTANT, value=math.inf)
    side = np.arange(2 * _SPECK_REACH + 1)
    corners = cells + cells // depth.shape[1] * 2 * _SPECK_REACH
    around = padded.take(corners[:, None] + (side[:, None] * padded.shape[1] + side).ravel())
    return (around < _SAME_SURFACE * depth.take(cells)[:, None]).sum(axis=1) > _SPECK_CELLS


def _ground_drop(image: DepthImage, up: np.ndarray) -> float | None:
    with np.errstate(divide="ignore", invalid="ignore"):
        log_drop = log_ground_drop(np.log(image.metres), image.camera, up)
    return None if log_drop is None else math.exp(log_drop)

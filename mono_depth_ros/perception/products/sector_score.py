"""How often the sectors miss a near obstacle, and how often they block a free way."""

import dataclasses

import numpy as np

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.frame import DepthFrame
from mono_depth_ros.perception.products.level_view import DepthImage, LevelView, level_axes
from mono_depth_ros.perception.products.scan import Scan
from mono_depth_ros.perception.products.settings import ObstacleSettings
from mono_depth_ros.perception.scale.placement import Placement

MISSED_PAST = 1.5  # Times the true range.
FREE_TO = 2.0  # Times `near`.


@dataclasses.dataclass
class SectorTally:
    """Counts over frames. A sector is near if ground truth has something inside `near` metres.

    It is free if ground truth has its nearest surface, or sky, at twice that distance or more.
    """

    near: float = 2.0
    band: tuple[float, ...] = ObstacleSettings.obstacle_band
    near_sectors: int = 0
    missed_sectors: int = 0  # Near, but reported past 1.5 times the truth or as clear.
    unknown_sectors: int = 0  # Near, but reported as unknown.
    free_sectors: int = 0
    blocked_sectors: int = 0  # Free, but reported inside `near`.

    def add(self, frame: DepthFrame, truth: np.ndarray) -> None:
        """`truth` is metres along Z over the frame's view, at any size; 0 and NaN are unknown."""
        self.add_scan(frame.scan, frame.placement, frame.camera, truth)

    def add_scan(self, scan: Scan, placement: Placement, camera: Camera, truth: np.ndarray) -> None:
        """The same for a scan from elsewhere. `camera` is any pinhole camera of the view."""
        true, reported = self._true_sectors(placement, camera, truth), scan.sectors
        near, free = true < self.near, true >= FREE_TO * self.near
        self.near_sectors += int(near.sum())
        self.missed_sectors += int((near & (reported > MISSED_PAST * true)).sum())
        self.unknown_sectors += int((near & np.isnan(reported)).sum())
        self.free_sectors += int(free.sum())
        self.blocked_sectors += int((free & (reported < self.near)).sum())

    @property
    def missed(self) -> float | None:
        return self.missed_sectors / self.near_sectors if self.near_sectors else None

    @property
    def blocked(self) -> float | None:
        return self.blocked_sectors / self.free_sectors if self.free_sectors else None

    def _true_sectors(self, placement: Placement, camera: Camera, truth: np.ndarray) -> np.ndarray:
        """By the node's own rule, with no caution. Sectors that are partly out of view are NaN."""
        if (axes := level_axes(placement.mount, placement.up)) is None:
            return Scan.unknown(0, "").sectors
        metres = np.where(truth > 0, truth, np.nan).astype(np.float32)
        image = DepthImage(metres, None, camera.resized(metres.shape[::-1]))
        exact = ObstacleSettings(obstacle_band=self.band, obstacle_caution=0.0)
        view = LevelView(image, axes, exact, np.inf)
        ranges = np.where(np.isinf(view.ranges) & ~view.known, np.nan, view.ranges)
        whole = Scan(np.where(view.in_view, np.inf, np.nan), np.inf, view.in_view).sectors
        return np.where(np.isinf(whole), Scan(ranges, np.inf, view.in_view).sectors, np.nan)

"""The settings of the cloud and of the obstacle outputs."""

import dataclasses

from mono_depth_ros.perception.declared import Declared, setting


@dataclasses.dataclass(frozen=True)
class ObstacleSettings(Declared):
    edge_jump: float = setting(
        0.04,
        "A point this fraction away from both its neighbours leaves the cloud; 0 keeps all",
        limits=(0, 1),
    )
    obstacle_range: float = setting(
        8.0, "Metres out to which obstacles are reported, within max_depth", limits=(0.5, 100)
    )
    obstacle_band: tuple[float, ...] = setting(
        (0.3, 0.3), "Metres below and above the camera that must be free", limits=(0.01, 100)
    )
    obstacle_caution: float = setting(
        1.0, "Obstacles are brought nearer by this many expected errors", limits=(0, 5)
    )
    require_anchor: bool = setting(
        True, "Call nothing clear while the scale is a guess; under water this always holds"
    )
    obstacle_memory: float = setting(
        20.0,
        "Seconds for which an obstacle out of sight is kept; at most 5 without odometry",
        limits=(0, 600),
    )
    finite_far: bool = setting(
        False, "Make `depth/points` safe for a costmap, and keep `nearest` finite for MAVROS"
    )

    def scan_range(self, depth_limits: tuple[float, float]) -> float:
        """The scan's range_max. It is fixed: a costmap would mark a clear beam that got shorter."""
        return min(self.obstacle_range, depth_limits[1])

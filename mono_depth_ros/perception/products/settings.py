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
        False, "Call nothing clear without a fresh anchor; under water this always holds"
    )
    finite_far: bool = setting(
        False, "Put too-far points of the cloud at max_depth, and keep `nearest` finite"
    )

    def scan_range(self, depth_limits: tuple[float, float]) -> float:
        """The obstacle outputs' range_max. No frame changes it: that would make phantoms."""
        return min(self.obstacle_range, depth_limits[1])

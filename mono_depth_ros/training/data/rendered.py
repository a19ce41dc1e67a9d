"""Rendered samples. A scene is rendered when it is first drawn, and then read from the cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mono_depth_ros import rendering
from mono_depth_ros.training.data.cache import Arrays, cached
from mono_depth_ros.training.data.samples import EXACT_EDGES, Sample, Shape

VIEWS_PER_SCENE = 6
HELD_OUT_SEEDS = tuple(range(1_000_000, 1_000_008))  # far past those that training draws
# Each source's kind of scene, and the weight of scale in its loss. Unknown water hides scale.
KINDS = {
    "rooms": ("rooms", 0.6),
    "flights": ("outdoors", 0.5),
    "dives": ("dives", 0.3),
}


@dataclass(frozen=True)
class Rendered(Sequence[Sample]):
    """Every view of the scenes with these seeds."""

    source: str
    seeds: tuple[int, ...]
    shape: Shape
    cache: Path

    @property
    def key(self) -> str:
        """Names all that decides a scene's pixels, but for its seed."""
        rows, columns = self.shape
        return f"{self.source}_{VIEWS_PER_SCENE}_{columns}x{rows}_{rendering.fingerprint()}"

    def __len__(self) -> int:
        return len(self.seeds) * VIEWS_PER_SCENE

    def __getitem__(self, index: Any) -> Any:
        scene, view = divmod(index, VIEWS_PER_SCENE)
        seed, (kind, scale_weight) = self.seeds[scene], KINDS[self.source]

        def render() -> Arrays:
            shots = rendering.render_views(kind, seed, VIEWS_PER_SCENE, self.shape[::-1])
            fields = ("rgb", "depth", "fx")
            return {key: np.stack([getattr(shot, key) for shot in shots]) for key in fields}

        made = cached(self.cache / self.key, str(seed), render)
        rgb, depth, fx = made["rgb"][view], made["depth"][view], float(made["fx"][view])
        return Sample(rgb, depth, fx, scale_weight, EXACT_EDGES, underwater=kind == "dives")

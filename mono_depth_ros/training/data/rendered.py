"""Rendered samples. A scene is rendered when it is first drawn, and then read from the cache."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from mono_depth_ros import rendering
from mono_depth_ros.training.data.cache import Arrays, cached
from mono_depth_ros.training.data.samples import EXACT_EDGES, Sample, Shape

VIEWS_PER_SCENE = 6
FIELDS = ("rgb", "depth", "fx")  # of a shot
HELD_OUT_SEEDS = tuple(range(1_000_000, 1_000_008))  # far past those that training draws
CUTOUTS = "cutouts"  # the source of the shapes that are pasted into real images
# What renders each source, and the weight of scale in its loss. Unknown water hides scale.
KINDS: dict[str, tuple[Callable[[int, int, tuple[int, int]], list[rendering.Shot]], float]] = {
    "rooms": (partial(rendering.render_views, "rooms"), 0.6),
    "flights": (partial(rendering.render_views, "outdoors"), 0.5),
    "dives": (partial(rendering.render_views, "dives"), 0.3),
    CUTOUTS: (rendering.render_cutouts, 0.0),
}


@dataclass(frozen=True)
class Rendered(Sequence[Sample]):
    """Every view of the scenes with these seeds."""

    source: str
    seeds: tuple[int, ...]
    shape: Shape
    cache: Path

    @cached_property
    def key(self) -> str:
        """Names all that decides a scene's pixels, but for its seed."""
        rows, columns = self.shape
        return f"{self.source}_{VIEWS_PER_SCENE}views_{columns}x{rows}_{rendering.fingerprint()}"

    def __len__(self) -> int:
        return len(self.seeds) * VIEWS_PER_SCENE

    def __getitem__(self, index: Any) -> Any:
        scene, view = divmod(index, VIEWS_PER_SCENE)
        seed, (views, scale_weight) = self.seeds[scene], KINDS[self.source]

        def render() -> Arrays:
            shots = views(seed, VIEWS_PER_SCENE, self.shape[::-1])
            return {
                f"{field}{number}": getattr(shot, field)
                for number, shot in enumerate(shots)
                for field in FIELDS
            }

        wanted = [f"{field}{view}" for field in FIELDS]
        rgb, depth, fx = cached(self.cache / self.key, str(seed), render, wanted).values()
        underwater = self.source == "dives"
        return Sample(rgb, depth, float(fx), scale_weight, EXACT_EDGES, underwater, rendered=True)

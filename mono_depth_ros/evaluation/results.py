"""What an evaluation found. The fields are the keys of metrics.json; NaN is written as null."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from mono_depth_ros.evaluation.metrics import Summary
from mono_depth_ros.sources.health import Health

SENSORS = "sensors"
# What frames are ranked by, from the weakest evidence to the strongest.
Ranking = Literal["flicker", "triangulated", "truth"]


@dataclass(frozen=True)
class Plan:
    """What to score. `restore`, `grey` and each of `anchors` add rows beside the plain ones."""

    models: Sequence[str] = ()
    restore: bool = False
    grey: bool = False
    anchors: Sequence[int | str] = ()
    """`sensors` for the bag's own, or a number of points to draw from the ground truth."""
    anchor_noise: float = 0.02
    anchor_outliers: float = 0.0
    seed: int = 0
    constant: float | str | None = None
    """The baseline's depth, or the path of a data set to take its map from."""
    all_pixels: bool = False
    near: float = 2.0
    """Metres within which errors and obstacles count as near."""

    @property
    def asks_for_models(self) -> bool:
        return bool(self.models or self.restore or self.grey or self.anchors)


@dataclass(frozen=True)
class Run:
    """How one row's depth was made. The recorded depth has a name and nothing else."""

    name: str
    model: str | None = None
    for_water: bool | None = None
    """Whether the model knows open water when it sees it."""
    restoration: bool | None = None
    grey: bool = False
    anchors: int | str | None = None
    motion: bool = False
    anchored_share: float = math.nan
    anchor_note: str = ""
    blank_frames: int = 0
    blank_note: str = ""
    """Why the first of those got no depth."""
    cpu_ms_per_frame: float = math.nan

    @property
    def saw_truth(self) -> bool:
        return isinstance(self.anchors, int)


@dataclass(frozen=True)
class Uncertainty:
    rel_covered: float
    rel_certain: float
    """Without each frame's least certain fifth."""
    rel_cut: float
    within_twice: float
    """The share of covered pixels whose error is at most twice their uncertainty."""


@dataclass(frozen=True)
class Flicker:
    pixel: float
    scale: float


@dataclass(frozen=True)
class NearError:
    """Pooled over the pixels whose true depth is under `Plan.near`."""

    pixels: int
    rel: float
    too_far: float
    """The share that reads over 1.25 times the truth."""


@dataclass(frozen=True)
class Sectors:
    """The obstacle sectors against the ground truth's."""

    near: int
    """Sectors with something inside `Plan.near`."""
    missed: float
    """The share of those reported past 1.5 times the truth, or as clear."""
    unknown: float
    """The share of those reported as unknown."""
    free: int
    """Sectors that are free to twice that distance."""
    blocked: float
    """The share of those with an obstacle reported inside it."""


@dataclass(frozen=True)
class Triangulated:
    """The network alone, against the points that motion triangulated."""

    frames: int
    points: int
    rel: float
    d1: float
    ratio: float


@dataclass(frozen=True)
class RankedFrame:
    frame: str
    score: float


@dataclass(frozen=True)
class Result:
    run: Run
    answers: int
    frames: int
    """With ground truth."""
    unscaled: Summary
    median_scaled: Summary
    ratio_to_truth: float
    near: NearError | None
    sectors: Sectors | None
    triangulated: Triangulated | None
    uncertainty: Uncertainty
    flicker: Flicker
    ranked_by: Ranking
    """Whether the scores of frames and of the curve are flicker, or REL and against what."""
    best_frames: list[RankedFrame]
    worst_frames: list[RankedFrame]
    curve: list[tuple[float, float]]

    @property
    def name(self) -> str:
        return self.run.name

    @property
    def rel(self) -> float:
        return self.unscaled.per_image.rel


@dataclass(frozen=True)
class Baseline:
    name: str
    meaning: str
    frames: int
    unscaled: Summary
    median_scaled: Summary


@dataclass(frozen=True)
class SourceFacts:
    path: str
    kind: str
    parts: dict[str, str]
    frames: int
    frames_with_truth: int
    pixels_per_frame: int | None
    under_water: bool


@dataclass(frozen=True)
class Findings:
    source: SourceFacts
    plan: Plan
    results: list[Result]
    baseline: Baseline | None
    """None without ground truth."""
    health: Health
    warnings: list[str]

    def as_json(self) -> dict[str, Any]:
        """In the file, `run` and `health` have no level of their own."""
        numbers = dataclasses.asdict(self)
        numbers["results"] = [result.pop("run") | result for result in numbers["results"]]
        health = numbers.pop("health")
        if self.health.streams:
            numbers |= {key: value for key, value in health.items() if value is not None}
        if self.health.pictures_without_depth is not None:
            numbers.setdefault("picture_to_depth_ms", None)  # Format 1 has both keys or neither.
        return numbers

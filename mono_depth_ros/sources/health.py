"""How a recording ran: rates, latency, drops and energy. The fields are keys of metrics.json."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Latency:
    """Milliseconds."""

    median: float
    p95: float
    p99: float
    max: float


@dataclass(frozen=True)
class StreamHealth:
    messages: int
    seconds: float
    rate_hz: float
    missed: int
    """How many more messages the gaps would have held at the usual rate."""
    longest_gap_ms: float
    latency_ms: Latency | None
    """From the stamp to the recorder; None if they had different clocks."""


@dataclass(frozen=True)
class EnergyUse:
    topic: str
    joules: float
    seconds: float
    mean_watts: float
    peak_watts: float
    joules_per_frame: float
    curve: list[tuple[float, float]]
    """Seconds from the first frame, and watts."""


@dataclass(frozen=True)
class Health:
    """A source that is no bag has none of these."""

    streams: dict[str, StreamHealth] = field(default_factory=dict)
    """By role: `image` and `depth`."""
    nodes: dict[str, dict[str, int]] = field(default_factory=dict)
    """By how much each depth node's frame counters rose."""
    pictures_without_depth: int | None = None
    picture_to_depth_ms: Latency | None = None
    energy: EnergyUse | None = None

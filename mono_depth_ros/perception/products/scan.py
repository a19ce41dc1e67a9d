"""A level ring of ranges around the vehicle, for costmaps and autopilots."""

import dataclasses
import math

import numpy as np

BEAMS, SECTORS = 360, 72
BEARINGS = np.radians(np.arange(BEAMS) - 180.0)  # Anticlockwise from the vehicle's heading.
DIRECTIONS = np.column_stack([np.cos(BEARINGS), np.sin(BEARINGS)])
HALF_BEAM = math.pi / BEAMS
RANGE_MIN = 0.05
TOO_NEAR = 0.1  # Nav2 and autopilots drop -Inf and all below RANGE_MIN, so nothing reads less.
_MAX_HALF_WIDTH = math.radians(45)
_NOTHING = np.array([np.inf], np.float32)
# Up to v1.15, PX4 reads every second sector and no other. Each therefore reaches to the centres
# of its neighbours, so that nothing lies between two that are read.
_STEP = BEAMS // SECTORS
_SECTOR_BEAMS = (np.arange(-_STEP, _STEP + 1) - _STEP * np.arange(SECTORS)[:, None]) % BEAMS


@dataclasses.dataclass(frozen=True, eq=False)
class Scan:
    """One range for each of `BEARINGS`: finite is an obstacle, +Inf clear and NaN unknown."""

    ranges: np.ndarray
    range_max: float
    in_view: np.ndarray  # The beams whose horizon is in the image.
    note: str = ""  # Why no beam can be clear.
    blind: bool = False  # No image went into it: the camera, or its pose, has failed.
    origin: tuple[float, float] = (0.0, 0.0)  # Where ranges start: forward and left in base_frame.

    @classmethod
    def unknown(cls, range_max: float, note: str) -> "Scan":
        return cls(np.full(BEAMS, np.nan, np.float32), range_max, np.zeros(BEAMS, bool), note, True)

    @property
    def sectors(self) -> np.ndarray:
        """The least range within 5 degrees of every fifth degree, clockwise from -180."""
        return _least(self.ranges[_SECTOR_BEAMS])

    @property
    def autopilot_sectors(self) -> np.ndarray:
        """`sectors` with `beyond` for clear, since MAVROS would send +Inf as unknown."""
        sectors = self.sectors
        return np.where(np.isinf(sectors), np.float32(self.beyond), sectors)

    @property
    def nearest(self) -> float:
        """The nearest obstacle; +Inf only if all that is in view is clear."""
        ranges = self.ranges[self.in_view | np.isfinite(self.ranges)]
        return float(_least(ranges)) if len(ranges) else math.nan

    @property
    def field_of_view(self) -> float:
        """Radians of the narrowest fan about the vehicle's heading that holds all that is known."""
        return 2 * float(np.abs(BEARINGS[self.in_view | ~np.isnan(self.ranges)]).max(initial=0))

    @property
    def beyond(self) -> float:
        """MAVLink's "clear", range_max + 1 cm, also after MAVROS has cut both to centimetres."""
        return (int(float(np.float32(self.range_max)) * 100) + 1.01) / 100

    @property
    def ends(self) -> np.ndarray:
        """Forward and left of `origin`, where each beam ends: at range_max if clear, else NaN."""
        return DIRECTIONS * np.minimum(self.ranges, self.range_max)[:, None]

    def from_base(self) -> "Scan":
        """The same obstacles, with ranges and bearings from the origin of base_frame."""
        if self.origin == (0, 0):
            return self
        ends = self.ends + self.origin
        ranges = np.full(BEAMS, np.nan, np.float32)
        ranges[beam_of(ends[np.isinf(self.ranges)])] = np.inf
        hit = np.isfinite(self.ranges)
        # A little under half a beam wide, so that a small offset does not widen each obstacle.
        near = sweep(ends[hit], 0.99 * HALF_BEAM * self.ranges[hit])[0]
        # range_max must keep its meaning: consumers drop a range that is not below it.
        near[np.isfinite(near)] = np.minimum(near[np.isfinite(near)], 0.999 * self.range_max)
        in_view = np.zeros(BEAMS, bool)
        in_view[beam_of(self.range_max * DIRECTIONS[self.in_view] + self.origin)] = True
        ranges = np.where(np.isfinite(near), near, ranges)
        return Scan(ranges, self.range_max, in_view, self.note, self.blind)


def beam_of(points: np.ndarray) -> np.ndarray:
    """The beam that holds each point (forward, left, ...)."""
    return _beam_at(np.arctan2(points[..., 1], points[..., 0])) % BEAMS


def sweep(points: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For discs at (forward, left, ...): each beam's least range or +Inf, and the discs seen."""
    x, y = points[:, 0].astype(np.float32), points[:, 1].astype(np.float32)
    distances = np.sqrt(x * x + y * y)
    order = distances.argsort()[::-1]
    bearings = np.arctan2(y, x)[order]
    half_widths = np.minimum(np.arctan2(radii.astype(np.float32), distances), _MAX_HALF_WIDTH)[
        order
    ]
    first = _beam_at(bearings - half_widths)
    counts = _beam_at(bearings + half_widths) - first + 1
    beams = (first + counts - counts.cumsum()).repeat(counts)
    beams += np.arange(len(beams))
    # Where an index repeats, NumPy keeps the last value, which here is the nearest disc.
    nearest = np.full(BEAMS, len(order))
    nearest.put(beams, order.repeat(counts), mode="wrap")
    ranges = np.maximum(np.concatenate([distances, _NOTHING])[nearest], TOO_NEAR)
    return ranges, np.bincount(nearest, minlength=len(order))[: len(order)].nonzero()[0]


def _beam_at(bearings: np.ndarray) -> np.ndarray:
    return np.rint(bearings * (BEAMS / math.tau) + BEAMS / 2).astype(np.intp)


def _least(ranges: np.ndarray) -> np.ndarray:
    """Along the last axis: an obstacle beats unknown, and unknown beats clear."""
    obstacle = np.fmin.reduce(ranges, axis=-1)
    return np.where(np.isfinite(obstacle), obstacle, ranges.min(axis=-1))

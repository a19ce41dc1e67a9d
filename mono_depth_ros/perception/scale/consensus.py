"""Which measurements to believe: each is checked against the others, the past and the network."""

import dataclasses
import math

from mono_depth_ros.perception.scale.correction import Samples
from mono_depth_ros.perception.scale.measurement import Measurement
from mono_depth_ros.perception.scale.motion.status import SOURCE as MOTION

# All in log depth.
CONTRADICTION = 1.1  # Three times. One sensor alone cannot show that the network is further off.
_ABSURD = math.log(20)  # No metric model is further off; the reading is.
_ABSURD_MOTION = math.log(80)  # But close to a bare surface, or high above the ground, it can be.
_JUMP = 0.2  # A change of scale that needs no confirmation, between exact, simultaneous readings.
_AGREEMENT = 0.35  # The same between sensors, which see different parts of the network's error.
DRIFT = 0.3  # How far the network's scale wanders in a second, as the view changes.
REPEATS = 3  # Readings in a row that make a change lasting. A redundant source needs one fewer.
_MANY_POINTS = 8
_VOICE = 1.5  # Seconds for which a sensor's last reading supports or opposes another's.


@dataclasses.dataclass(frozen=True, eq=False)
class Claim:
    """What one measurement says of the overall scale."""

    measurement: Measurement
    log_scale: float
    scatter: float  # Its standard deviation from one reading to the next.
    log_depth: float  # The scene's typical log depth at that scale.
    samples: Samples | None = None
    repeats: int = 1  # How many of its sensor's readings in a row said the same.

    @property
    def sensor(self) -> str:
        return self.measurement.sensor or self.measurement.source

    @property
    def lasting(self) -> bool:
        return self.repeats + self.measurement.redundant >= REPEATS


@dataclasses.dataclass(frozen=True)
class Belief:
    """The scale that the filter last settled on."""

    stamp: float
    log_scale: float
    log_depth: float


@dataclasses.dataclass
class Verdict:
    accepted: list[Claim] = dataclasses.field(default_factory=list)
    restart: bool = False  # They overturn the belief, which then counts for nothing.
    doubt: float = 0.0  # How far off, in log depth, the scale is if the other side is right.
    notes: list[str] = dataclasses.field(default_factory=list)


class Consensus:
    """`metric` is false for a network whose scale means nothing from one frame to the next."""

    def __init__(self, metric: bool) -> None:
        self._metric = metric
        self._latest: dict[str, Claim] = {}  # By sensor.

    def judge(
        self, claims: list[Claim], belief: Belief | None, now: float, memory: float
    ) -> Verdict:
        """Readings up to `memory` seconds apart count as in a row. With 0, there is no future."""
        verdict = Verdict()
        self._latest = {
            sensor: claim
            for sensor, claim in self._latest.items()
            if abs(now - claim.measurement.stamp) <= memory
        }
        current = [self._count(claim) for claim in claims if self._is_sane(claim, verdict)]
        voices = [
            claim
            for claim in self._latest.values()
            if claim in current or abs(now - claim.measurement.stamp) <= _VOICE
        ]
        ranks = {claim: self._rank(claim, voices, belief) for claim in voices}
        if not current:
            return verdict
        leader = max(voices, key=lambda claim: ranks[claim])
        settled, credible, votes, _ = ranks[leader]

        for claim in voices:
            if self._agree(claim, leader):
                continue
            if claim in current:
                verdict.notes.append(f"{_name(claim)} contradicts {_name(leader)}, and is not used")
            nearer_by = self._difference(leader, claim)
            if claim.lasting and ranks[claim][2] >= votes and nearer_by > 0:
                verdict.doubt = max(verdict.doubt, nearer_by)

        if not settled:
            verdict.notes.append(f"{_name(leader)} jumped, and waits for readings that confirm it")
            return verdict
        if not credible:
            verdict.notes.append(
                f"{_name(leader)} is {math.exp(abs(leader.log_scale)):.1f} times "
                f"{'further' if leader.log_scale > 0 else 'nearer'} than the image shows, "
                "and no second source confirms it"
            )
            if memory and not _worth_following(leader):
                return verdict
            verdict.doubt = max(verdict.doubt, abs(leader.log_scale))
        verdict.accepted = [claim for claim in current if self._agree(claim, leader)]
        verdict.restart = belief is not None and self._jumps(leader, belief)
        return verdict

    def _is_sane(self, claim: Claim, verdict: Verdict) -> bool:
        absurd = self._metric and abs(claim.log_scale) > (
            _ABSURD_MOTION if claim.measurement.source == MOTION else _ABSURD
        )
        if absurd:
            verdict.notes.append(
                f"the readings of {_name(claim)} are far from what the image shows; "
                "are they in metres?"
            )
        return not absurd

    def _count(self, claim: Claim) -> Claim:
        if last := self._latest.get(claim.sensor):
            then = last.measurement.stamp
            if not self._jumps(claim, Belief(then, last.log_scale, last.log_depth)):
                repeats = last.repeats + (claim.measurement.stamp != then)
                claim = dataclasses.replace(claim, repeats=repeats)
        self._latest[claim.sensor] = claim
        return claim

    def _rank(
        self, claim: Claim, voices: list[Claim], belief: Belief | None
    ) -> tuple[bool, bool, int, float]:
        """Whether it fits the past, whether it fits the network, its votes, and a tie-breaker."""
        votes = sum(1 + each.measurement.redundant for each in voices if self._agree(claim, each))
        confirmed = votes > 1 + claim.measurement.redundant
        settled = belief is None or confirmed or claim.lasting or not self._jumps(claim, belief)
        credible = votes > 1 or not self._metric or abs(claim.log_scale) <= CONTRADICTION
        expected = belief.log_scale if belief else 0.0
        surprise = abs(claim.log_scale - expected) if self._metric else claim.log_depth
        return settled, credible, votes, -surprise

    def _jumps(self, claim: Claim, past: Belief) -> bool:
        """If the depth stays the same while the scale changes, it is the network that jumped."""
        change = abs(claim.log_depth - past.log_depth)
        if self._metric:
            change = min(change, abs(claim.log_scale - past.log_scale))
        drift = DRIFT * math.sqrt(min(abs(claim.measurement.stamp - past.stamp), 1))
        allowed = math.hypot(_JUMP, 2 * claim.scatter, drift)
        return change > allowed * (1 + claim.measurement.redundant)

    def _agree(self, a: Claim, b: Claim) -> bool:
        return abs(self._difference(a, b)) <= math.hypot(_AGREEMENT, 2 * a.scatter, 2 * b.scatter)

    def _difference(self, a: Claim, b: Claim) -> float:
        return a.log_scale - b.log_scale if self._metric else a.log_depth - b.log_depth


def _worth_following(claim: Claim) -> bool:
    """Whether depth follows a lone sensor against the network. It is not called measured."""
    nearer = claim.log_scale < 0  # The safer mistake.
    if claim.samples is None:
        return nearer
    return len(claim.samples) >= _MANY_POINTS or (nearer and claim.lasting)


def _name(claim: Claim) -> str:
    names = {"points": "the anchor cloud", "ground": "the altitude", "height": "camera_height"}
    return names.get(claim.measurement.source, f"the {claim.measurement.source}")

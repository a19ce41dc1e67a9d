"""The one filter: it weighs all measurements against each other, the past and the network.

The expected error that it gives each pixel depends on the scale:

- Not measured: the network's own estimate, combined with the model's `scale_error`.
- From a range or a height: the network's estimate, combined with one spot's error, which reaches
  every pixel, and with the scale's recent scatter.
- From points: what the regression leaves, least near each point.
- Held: it rises linearly to the unmeasured value by `anchor_timeout`.
- Disputed: twice its value reaches the other side's depth.
"""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from mono_depth_ros.perception.facts import ModelFacts
from mono_depth_ros.perception.scale import correction
from mono_depth_ros.perception.scale.anchoring import AnchorStatus
from mono_depth_ros.perception.scale.consensus import DRIFT, Belief, Claim, Consensus, Verdict
from mono_depth_ros.perception.scale.correction import Correction, median
from mono_depth_ros.perception.scale.measurement import Measurement
from mono_depth_ros.perception.scale.motion.status import SOURCE as MOTION
from mono_depth_ros.perception.scale.settings import ScaleSettings
from mono_depth_ros.perception.scale.stillness import Viewpoint

# Standard deviations of log depth.
ASSUMED_ERROR = 0.2  # Of a model that does not estimate its own.
# Of a small network's scale in places that it never saw; benchmarks/anchors.py measures them.
LAND_SCALE_ERROR, WATER_SCALE_ERROR = 0.7, 1.1
_NETWORK_SCALE = 1.0  # Against a measurement. Wide, since a model's own figure may not hold.
_FLICKER = 0.05  # Of the network's scale between any two frames.
_POINTS_GAIN = 1.25  # Errors have longer tails than the regression assumes.
_MAX_SHARE = 0.9  # Of the unmeasured error, that can be left with a measured scale.
_MAX_STILL_CHANGE = 0.15  # A still view's depth changes no more than this by flicker alone.
_BRIEF_GAP = 0.3  # Seconds without a usable reading for which the scale still counts as current.
_AVERAGING = 3.0  # Seconds over which the scale of a place is averaged.
_FORGETTING = 60.0  # Seconds in which a triangulated scale fades, past anchor_timeout.
_SPARSE = 16  # Samples across a map, for its typical values.
_DEFAULTS = ScaleSettings()

Field = np.ndarray | np.float32  # A value for each pixel, or one for all.


@dataclasses.dataclass(frozen=True, eq=False)
class Estimate:
    """The filter's answer for one frame."""

    log_depth: np.ndarray
    error: np.ndarray  # The expected error of `log_depth`, that of the scale included.
    status: AnchorStatus


@dataclasses.dataclass(frozen=True, eq=False)
class _Fix:
    """The outcome of the last frame that had a measurement."""

    lead: Claim
    belief: Belief
    usual: float  # The log scale, averaged over the last seconds.
    wobble: float  # Its variance over those seconds.
    sigma: float  # The sensors' own part of the scale's error.
    doubt: float
    field: Correction | None
    network: np.ndarray  # The log depth that it corrects.
    viewpoint: Viewpoint | None

    @property
    def scale_sigma(self) -> float:
        """A scale from one spot changes as that spot moves, which shows how far off it is."""
        return self.sigma if self.field else math.hypot(self.sigma, math.sqrt(self.wobble))


class ScaleFilter:
    """One filter serves one video, or one image that stands alone."""

    def __init__(self, facts: ModelFacts) -> None:
        self._facts = facts
        self._consensus = Consensus(facts.metric)
        self._fix: _Fix | None = None
        self._still_until = -math.inf  # The last stamp at which the view matched that of the fix.
        self.configure(_DEFAULTS, underwater=False)

    def configure(self, settings: ScaleSettings, underwater: bool) -> None:
        self._timeout = settings.anchor_timeout
        self._scale_error = self._facts.scale_error or LAND_SCALE_ERROR
        if underwater:
            self._scale_error = max(self._scale_error, WATER_SCALE_ERROR)

    def fuse(
        self,
        log_depth: np.ndarray,
        error: np.ndarray | None,
        measurements: Sequence[Measurement],
        stamp: float | None,
        viewpoint: Viewpoint | None = None,
        notes: Sequence[str] = (),
    ) -> Estimate:
        """Correct the network's `log_depth`, whose own estimate of its error is `error`."""
        now, notes = stamp or 0.0, list(notes)
        error = np.full_like(log_depth, ASSUMED_ERROR) if error is None else error
        log_depth, claims = self._claims(log_depth, measurements, notes)
        held = self._fix
        if held and now - max(held.belief.stamp, self._still_until) > self._timeout:
            held = None
        memory = 0.0 if stamp is None else max(self._timeout, 1.0)
        verdict = self._consensus.judge(claims, held.belief if held else None, now, memory)
        note = "; ".join(dict.fromkeys(filter(None, [*notes, *verdict.notes])))

        if verdict.accepted:
            past = None if verdict.restart else held
            self._fix, shift, share = self._update(log_depth, verdict, past, now, viewpoint)
            return self._estimate(self._fix, log_depth + shift, error, share, now, note)
        if self._fix and (steady := self._as_before(self._fix, log_depth, viewpoint)) is not None:
            self._fix = dataclasses.replace(self._fix, doubt=max(self._fix.doubt, verdict.doubt))
            self._still_until = now
            shift, share = _corrections(steady, self._fix.field, self._fix.belief.log_scale)
            return self._estimate(self._fix, steady + shift, error, share, now, note)
        return self._coast(log_depth, error, now, note, viewpoint, verdict.doubt)

    def _claims(
        self, log_depth: np.ndarray, measurements: Sequence[Measurement], notes: list[str]
    ) -> tuple[np.ndarray, list[Claim]]:
        """Also returns the map, which relative inverse depth needs to have aligned first."""
        clouds = [each.points for each in measurements if each.points is not None]
        if clouds and self._facts.output == "relative_inverse_depth":
            samples = correction.sample(log_depth, np.concatenate(clouds))
            aligned = correction.align_inverse(log_depth, samples) if len(samples) else log_depth
            if aligned is not log_depth:  # A scale that was found before the offset is void.
                measurements = [each for each in measurements if each.points is not None]
                log_depth = aligned
        claims, typical = [], _typical(log_depth) if measurements else 0.0
        for each in measurements:
            if each.points is not None:
                samples = correction.sample(log_depth, each.points)
                if not len(samples):
                    notes.append("no anchor point lands on a surface in the image")
                    continue
                log_scale = median(samples.errors)
                noise = math.hypot(correction.LOCAL, median(samples.sigmas))
                scatter = noise / math.sqrt(len(samples))
                claims.append(Claim(each, log_scale, scatter, typical + log_scale, samples))
            elif each.log_scale is not None:
                claims.append(Claim(each, each.log_scale, each.sigma, typical + each.log_scale))
        return log_depth, claims

    def _update(
        self,
        log_depth: np.ndarray,
        verdict: Verdict,
        past: _Fix | None,
        now: float,
        viewpoint: Viewpoint | None,
    ) -> tuple[_Fix, Field, np.ndarray | None]:
        """One step of a Kalman filter on the log scale, and what `_corrections` gives."""
        overall = [claim for claim in verdict.accepted if claim.samples is None]
        clouds = [claim for claim in verdict.accepted if claim.samples is not None]
        lead = min(clouds or overall, key=lambda claim: claim.scatter)

        opinions = [(claim.log_scale, claim.scatter) for claim in overall]
        if past and self._facts.metric:
            drift = DRIFT * math.sqrt(abs(now - past.belief.stamp))
            # Whatever changed the network's depth may have changed its scale as much.
            change = lead.log_depth - lead.log_scale - past.belief.log_depth + past.belief.log_scale
            sigma = math.hypot(past.sigma, _FLICKER, drift, change)
            opinions.append((past.belief.log_scale, sigma))
        elif self._facts.metric and not clouds:
            opinions.append((0.0, _NETWORK_SCALE))
        log_scale, sigma = _weigh(opinions) if opinions else (lead.log_scale, correction.SCALE)

        field = None
        if clouds:
            sources = [
                (claim.samples, claim.measurement.sigma) for claim in clouds if claim.samples
            ]
            # What is known of the scale at one spot, or one moment, holds only loosely elsewhere.
            sigma = math.hypot(sigma, correction.LOCAL) if opinions else sigma
            triangulated = lead.measurement.source == MOTION
            field = Correction(log_depth.shape, sources, log_scale, sigma, triangulated)
        shift, share = _corrections(log_depth, field, log_scale)
        if field:
            log_scale = _typical(np.where(np.isnan(log_depth), np.nan, shift))

        usual, wobble = log_scale, 0.0
        if past and self._facts.metric:
            kept = math.exp(-abs(now - past.belief.stamp) / _AVERAGING)
            usual += kept * (past.usual - log_scale)
            wobble = kept * (past.wobble + (1 - kept) * (past.usual - log_scale) ** 2)
        belief = Belief(now, log_scale, lead.log_depth - lead.log_scale + log_scale)
        # A sensor's own error is the same from one frame to the next, and never averages out.
        sigma = min(claim.measurement.sigma for claim in verdict.accepted)
        fix = _Fix(lead, belief, usual, wobble, sigma, verdict.doubt, field, log_depth, viewpoint)
        return fix, shift, share

    def _as_before(
        self, fix: _Fix, log_depth: np.ndarray, viewpoint: Viewpoint | None
    ) -> np.ndarray | None:
        """If the vehicle and the view stand still, the map without the network's flicker."""
        if not (viewpoint and fix.viewpoint and fix.lead.lasting):
            return None
        if not viewpoint.matches(fix.viewpoint, math.exp(fix.belief.log_depth)):
            return None
        if self._facts.output == "relative_inverse_depth":
            samples = correction.sample(log_depth, _grid_points(fix.network))
            log_depth = correction.align_inverse(log_depth, samples) if len(samples) else log_depth
        change = _typical(log_depth - fix.network)
        if self._facts.metric and abs(change) > _MAX_STILL_CHANGE:
            return None
        return log_depth - np.float32(change)

    def _estimate(
        self,
        fix: _Fix,
        fused: np.ndarray,
        error: np.ndarray,
        share: np.ndarray | None,
        now: float,
        note: str,
    ) -> Estimate:
        """For a scale that is current. A disputed one keeps the error of a guess."""
        left = self._unmeasured(error, fix.doubt)
        if not fix.doubt:
            left = self._measured(error, share, left, fix.scale_sigma)
        status = self._status(fix, fix.belief.log_scale, now, note, float(fix.doubt > 0))
        return Estimate(fused, left, dataclasses.replace(status, measured=not fix.doubt))

    def _coast(
        self,
        log_depth: np.ndarray,
        error: np.ndarray,
        now: float,
        note: str,
        viewpoint: Viewpoint | None,
        doubt: float,
    ) -> Estimate:
        """Without a measurement: hold the scale, with an error that grows to the network's own."""
        fix, timeout = self._fix, self._timeout
        age = abs(now - max(fix.lead.measurement.stamp, self._still_until)) if fix else math.inf
        # Triangulation pauses whenever the vehicle only turns, and the place stays the same.
        triangulated = fix is not None and fix.lead.measurement.source == MOTION
        longest = timeout + 3 * _FORGETTING * triangulated
        if not (fix and self._facts.metric and age <= longest):
            status = AnchorStatus(note=note, sigma=max(self._scale_error, doubt / 2))
            return Estimate(log_depth, self._unmeasured(error, doubt), status)

        log_scale = fix.usual + (fix.belief.log_scale - fix.usual) * math.exp(-age / _AVERAGING)
        log_scale *= math.exp(-max(age - timeout, 0) / _FORGETTING)
        doubt = max(doubt, fix.doubt)
        staleness = 1.0 if doubt else min(age / max(timeout, 1e-3), 1.0)
        unmeasured = self._unmeasured(error, doubt)
        measured = self._measured(error, None, unmeasured, fix.scale_sigma)
        # A sensor that goes quiet may have failed. Triangulation only waits for parallax.
        tracked = triangulated and fix.lead.lasting and viewpoint and viewpoint.pose
        current = not doubt and age <= (timeout if tracked else min(_BRIEF_GAP, timeout))
        return Estimate(
            log_depth + np.float32(log_scale),
            measured + np.float32(staleness) * np.maximum(unmeasured - measured, 0),
            dataclasses.replace(
                self._status(fix, log_scale, now, note, staleness), measured=current
            ),
        )

    def _unmeasured(self, error: np.ndarray, doubt: float) -> np.ndarray:
        """Twice this error reaches the other side of a dispute."""
        return _combined(error, max(self._scale_error, doubt / 2))

    def _measured(
        self, error: np.ndarray, share: np.ndarray | None, unmeasured: np.ndarray, sigma: float
    ) -> np.ndarray:
        # One range measures one spot, so it hands that spot's error on to every other pixel.
        left = _combined(error, correction.LOCAL) if share is None else error * share
        return _combined(
            np.minimum(left, _MAX_SHARE * unmeasured) if self._facts.metric else left, sigma
        )

    def _status(
        self, fix: _Fix, log_scale: float, now: float, note: str, staleness: float
    ) -> AnchorStatus:
        sigma = math.hypot(fix.scale_sigma, fix.lead.scatter if fix.field else correction.LOCAL)
        sigma += staleness * max(max(self._scale_error, fix.doubt / 2) - sigma, 0)
        source, stamp = fix.lead.measurement.source, fix.lead.measurement.stamp
        return AnchorStatus(source, abs(now - stamp), math.exp(log_scale), note, sigma)


def _corrections(
    log_depth: np.ndarray, field: Correction | None, log_scale: float
) -> tuple[Field, np.ndarray | None]:
    """What to add to a map and, with a `field`, what to multiply the network's error by."""
    if field is None:
        return np.float32(log_scale), None
    shift, remaining = field.over(log_depth)
    return shift, remaining * np.float32(_POINTS_GAIN)


def _weigh(opinions: list[tuple[float, float]]) -> tuple[float, float]:
    """The mean of (value, sigma) pairs by inverse variance, and its sigma."""
    weights = [max(sigma, 1e-3) ** -2 for _, sigma in opinions]
    total = sum(weight * value for weight, (value, _) in zip(weights, opinions, strict=True))
    return total / sum(weights), sum(weights) ** -0.5


def _combined(error: np.ndarray, sigma: float) -> np.ndarray:
    return np.sqrt(error * error + np.float32(sigma * sigma))


def _typical(values: np.ndarray) -> float:
    """The median of a map, from a sparse grid of it; 0 if it is empty."""
    step = max(values.shape[1] // _SPARSE, 1)
    for grid in (values[::step, ::step], values):
        if len(finite := grid[np.isfinite(grid)]):
            return median(finite)
    return 0.0


def _grid_points(log_depth: np.ndarray) -> np.ndarray:
    """A sparse grid of a map's pixels, as N x (u, v, depth, sigma)."""
    step = max(2 * log_depth.shape[1] // _SPARSE, 1)
    v, u = np.mgrid[: log_depth.shape[0] : step, : log_depth.shape[1] : step].reshape(2, -1)
    return np.column_stack([u, v, np.exp(log_depth[v, u]), np.zeros(len(u))])

"""The training loss, for teachers and students alike."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

# A network's maps. With three, open water shares VOID with the sky.
LOG_DEPTH, LOG_ERROR, VOID, OPEN_WATER = range(4)

SQUARED_WEIGHT = ABSOLUTE_WEIGHT = 0.5
EDGE_WEIGHTS = {1: 0.5, 2: 0.3, 4: 0.25, 8: 0.15}  # by the distance between two pixels
OUTLINE_STEP = 0.2  # of log depth between two pixels
ERROR_WEIGHT = 0.12
VOID_WEIGHT = 0.5
VOID_DEPTH_WEIGHT = 0.05
HINT_WEIGHT = 0.25

# A void map is trained as a quarter of a logit, so that it shares an int8 range with log depth.
VOID_GAIN = 4.0
LABEL_SMOOTHING = 0.001
FARTHEST = 120.0  # metres; well past any model's range
MAX_RELATIVE_ERROR, MIN_LOG_ERROR = 2.0, -5.0


@dataclass
class Targets:
    """`depth` is (N, H, W), with NaN for unknown and +Inf for no surface. The rest are (N,)."""

    depth: Tensor
    scale_weight: Tensor
    edge_weight: Tensor
    underwater: Tensor


def depth_loss(maps: Tensor, targets: Targets, outline_weight: float = 1.0) -> Tensor:
    """Score (N, 1, 3 or 4, H, W) maps. Gradients across an outline count `outline_weight` times."""
    known = targets.depth.isfinite()
    truth = torch.where(known, targets.depth, 1.0).clamp(max=FARTHEST).log()
    error = maps[:, LOG_DEPTH] - truth
    # Forgive part of each image's common error, which is its scale.
    forgiven = error - ((1 - targets.scale_weight.sqrt()) * _mean(error, known))[:, None, None]
    loss = SQUARED_WEIGHT * (_mean(forgiven.square(), known) + 1e-6).sqrt()
    loss = loss + ABSOLUTE_WEIGHT * _mean(forgiven.abs(), known)
    for step, weight in EDGE_WEIGHTS.items():
        edges = _edge_loss(error, truth, known, step, outline_weight)
        loss = loss + weight * targets.edge_weight * edges
    if maps.shape[1] > VOID:
        loss = loss + ERROR_WEIGHT * error_loss(maps[:, LOG_ERROR], error.detach(), known)
        loss = loss + VOID_WEIGHT * _void_loss(maps[:, VOID:], targets)
        # Left free, depth in the void drifts near, and shows wherever the void is missed.
        too_near = (truth.amax((1, 2), keepdim=True) - maps[:, LOG_DEPTH]).relu()
        loss = loss + VOID_DEPTH_WEIGHT * _mean(too_near, targets.depth.isposinf())
    return loss.mean()


def error_loss(log_expected: Tensor, log_error: Tensor, known: Tensor) -> Tensor:
    """A Laplace law's likelihood, which is best where the expected relative error is the mean."""
    relative = log_error.expm1().abs().clamp(max=MAX_RELATIVE_ERROR)
    log_expected = log_expected.clamp(min=MIN_LOG_ERROR)
    return _mean(relative * (-log_expected).exp() + log_expected + 2, known)


def hint_loss(guess: Tensor, hints: Tensor) -> Tensor:
    """Compare a student's features with the teacher's, where those are not zero."""
    hinted = hints.any(1)
    return ((1 - F.cosine_similarity(guess, hints)) * hinted).sum() / hinted.sum().clamp(min=1)


def _mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum((1, 2)) / mask.sum((1, 2)).clamp(min=1)


def _edge_loss(
    error: Tensor, truth: Tensor, known: Tensor, step: int, outline_weight: float
) -> Tensor:
    """Outlines are so few that, at equal weight, a network in doubt does best to leave them out."""

    def downward(error: Tensor, truth: Tensor, known: Tensor) -> Tensor:
        outline = (truth[:, step:] - truth[:, :-step]).abs() > OUTLINE_STEP
        wrong = (error[:, step:] - error[:, :-step]).abs() * torch.where(outline, outline_weight, 1)
        return _mean(wrong, known[:, step:] & known[:, :-step])

    return downward(error, truth, known) + downward(error.mT, truth.mT, known.mT)


def _void_loss(scores: Tensor, targets: Targets) -> Tensor:
    void = targets.depth.isposinf()[:, None]
    if scores.shape[1] > 1:
        underwater = targets.underwater[:, None, None, None]
        void = torch.cat([void & ~underwater, void & underwater], 1)
    labels = void * (1 - 2 * LABEL_SMOOTHING) + LABEL_SMOOTHING
    wrong = F.binary_cross_entropy_with_logits(VOID_GAIN * scores, labels, reduction="none")
    return _mean(wrong.sum(1), ~targets.depth.isnan())

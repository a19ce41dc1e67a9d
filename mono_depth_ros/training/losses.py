"""The training loss, for teachers and students alike."""

import torch
from torch import Tensor
from torch.nn import functional as F

# The void map is trained as a quarter of a logit, so that it shares an int8 range with log depth.
VOID_GAIN = 4.0
FARTHEST = 120.0  # metres; well past any model's range


def _mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum((1, 2)) / mask.sum((1, 2)).clamp(min=1)


def _edge_loss(error: Tensor, known: Tensor, step: int) -> Tensor:
    down = _mean((error[:, step:] - error[:, :-step]).abs(), known[:, step:] & known[:, :-step])
    across = (error[..., step:] - error[..., :-step]).abs()
    return down + _mean(across, known[..., step:] & known[..., :-step])


def depth_loss(maps: Tensor, depth: Tensor, scale_weight: Tensor) -> Tensor:
    """Score (N, 1 or 3, H, W) maps against depth, in which NaN is unknown and +Inf no surface."""
    known = depth.isfinite()
    truth = torch.where(known, depth, 1.0).clamp(max=FARTHEST).log()
    error = maps[:, 0] - truth
    # Forgive part of each picture's common error, which is its scale.
    forgiven = error - ((1 - scale_weight.sqrt()) * _mean(error, known))[:, None, None]
    loss = 0.5 * (_mean(forgiven.square(), known) + 1e-6).sqrt()
    loss = loss + 0.5 * _mean(forgiven.abs(), known)
    loss = loss + 0.4 * _edge_loss(error, known, 1) + 0.15 * _edge_loss(error, known, 4)
    if maps.shape[1] == 3:
        # The likelihood of a Laplace law is highest where exp(map 1) is the mean relative error.
        relative = error.detach().expm1().abs().clamp(max=2)
        spread = maps[:, 1].clamp(min=-5)
        loss = loss + 0.12 * _mean(relative * (-spread).exp() + spread + 2, known)
        void = F.binary_cross_entropy_with_logits(
            VOID_GAIN * maps[:, 2], depth.isposinf() * 0.998 + 0.001, reduction="none"
        )
        loss = loss + 0.5 * _mean(void, ~depth.isnan())
        # Left free, depth in the void drifts near, and shows wherever the void is missed.
        too_near = (truth.amax((1, 2), keepdim=True) - maps[:, 0]).relu()
        loss = loss + 0.05 * _mean(too_near, depth.isposinf())
    return loss.mean()


def hint_loss(guess: Tensor, hints: Tensor) -> Tensor:
    """Compare a student's features with the teacher's, where those are not zero."""
    hinted = hints.any(1)
    return ((1 - F.cosine_similarity(guess, hints)) * hinted).sum() / hinted.sum().clamp(min=1)

"""Refits a trained network's expected error on scenes that it has never learnt from.

Its errors on training images are too small, and lie in other places, than those on new ones.
Only the error's row of each output layer moves, so depth stays exactly as it was.
"""

import dataclasses
import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mono_depth_ros.training.data.batches import Batches, Sources
from mono_depth_ros.training.losses import FARTHEST, LOG_DEPTH, LOG_ERROR, error_loss
from mono_depth_ros.training.networks.network import DepthNetwork, normalised
from mono_depth_ros.training.recipe import Recipe

EXAMPLES = 256
STEPS, STEP_SIZE, LEARNING_RATE = 300, 16, 3e-3


def refit_uncertainty(network: DepthNetwork, recipe: Recipe, held_out: Sources) -> None:
    """Fit in place, on augmented views of the held-out samples in the recipe's proportions."""
    heads = [layer for name, layer in network.decoder.named_children() if name.endswith("head")]
    features, log_error = _collect(network, heads, recipe, held_out)
    known = log_error.isfinite()
    log_error = torch.where(known, log_error, 0.0)
    weights = [weight for head in heads for weight in head.parameters()]
    optimiser = torch.optim.Adam(weights, LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, STEPS)
    order = torch.Generator().manual_seed(recipe.seed)
    for _ in range(STEPS):
        chosen = torch.randint(len(known), (STEP_SIZE,), generator=order)
        parts = [head(x[chosen])[:, [LOG_ERROR]] for head, x in zip(heads, features, strict=True)]
        enlarged = [F.interpolate(part, known.shape[1:], mode="bilinear") for part in parts]
        optimiser.zero_grad()
        error_loss(
            torch.cat(enlarged, 1).sum(1), log_error[chosen], known[chosen]
        ).mean().backward()
        optimiser.step()
        schedule.step()


@torch.no_grad()
def _collect(
    network: DepthNetwork, heads: list[nn.Module], recipe: Recipe, held_out: Sources
) -> tuple[list[Tensor], Tensor]:
    """Return each head's inputs, and the error of log depth, which is not finite where unknown."""
    counts = {name: max(recipe.batch[name], 2) for name in held_out}
    batches = Batches(dataclasses.replace(recipe, batch=counts, spliced_share=0.0), held_out)
    wanted = min(EXAMPLES, 4 * sum(map(len, held_out.values())))
    device, errors = network.eval().hint.weight.device, []
    inputs: dict[nn.Module, list[Tensor]] = {head: [] for head in heads}
    hooks = [h.register_forward_pre_hook(lambda h, x: inputs[h].append(x[0])) for h in heads]
    for step in range(math.ceil(wanted / sum(counts.values()))):
        batch = batches[step]
        depth = batch.targets(device).depth
        maps = network(normalised(batch.rgb, device))[0]
        errors.append(maps[:, LOG_DEPTH] - depth.where(depth < FARTHEST, torch.nan).log())
    for hook in hooks:
        hook.remove()
    return [torch.cat(inputs[head]) for head in heads], torch.cat(errors)

"""Training batches. Each depends on the seed, the step and the process alone, so a run resumes."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from mono_depth_ros.training.data.augment import Size, View, random_view
from mono_depth_ros.training.data.samples import Sample
from mono_depth_ros.training.hardware import rank
from mono_depth_ros.training.networks.network import HINT_CHANNELS, HINT_STRIDE, normalised
from mono_depth_ros.training.recipe import Recipe

Sources = dict[str, list[Sample]]


@dataclass
class Batch:
    """`hints` are the teacher's features in each view, and zero where there are none."""

    rgb: np.ndarray
    pictures: Tensor
    depth: Tensor
    scale_weight: Tensor
    hints: Tensor


def _hints(samples: list[Sample], views: list[View], cells: Size) -> np.ndarray:
    """Return (N, rows, columns, HINT_CHANNELS) features, moved into each sample's view."""
    hints = np.zeros((len(samples), *cells, HINT_CHANNELS), np.float32)
    if hinted := [index for index, sample in enumerate(samples) if sample.hint is not None]:
        grid = F.affine_grid(torch.eye(2, 3)[None], [1, 1, *cells], align_corners=False)[0]
        to_source = torch.from_numpy(np.stack([views[i].to_source for i in hinted])).float()
        moved = torch.einsum("nij,hwj->nhwi", to_source, F.pad(grid, (0, 1), value=1))
        whole = torch.from_numpy(np.array([samples[i].hint for i in hinted])).float()
        seen = F.grid_sample(
            whole, moved[..., :2] / moved[..., 2:], padding_mode="reflection", align_corners=False
        )
        hints[hinted] = seen.permute(0, 2, 3, 1).numpy()
    return hints


def splice(stacks: list[np.ndarray], share: float, cells: int, rng: np.random.Generator) -> None:
    """Swap a side between some pairs of views, alike in each (N, rows, columns, ...) stack.

    Every row stays at its height, which is a cue to depth, but no scene can be known as a whole.
    """
    pairs = int(share * len(stacks[0]) / 2)
    for pair in rng.permutation(len(stacks[0]))[: 2 * pairs].reshape(pairs, 2):
        cut = round(rng.uniform(0.2, 0.8) * cells)
        for stack in stacks:
            side = slice(cut * stack.shape[2] // cells)
            stack[pair, :, side] = stack[pair[::-1], :, side]


def draw_batch(recipe: Recipe, sources: Sources, step: int, device: torch.device) -> Batch:
    """Return the augmented views of one step."""
    rng = np.random.default_rng([recipe.seed, step, rank()])
    drawn = [
        (name, sources[name][index])
        for name, count in recipe.batch.items()
        for index in rng.choice(len(sources[name]), count)
    ]
    shape, samples = recipe.network, [sample for _, sample in drawn]
    widened = rng.choice(len(drawn), round(recipe.widened_share * len(drawn)), replace=False)
    views = [
        random_view(*pair, rng, shape.input, shape.output, recipe.restored_share, index in widened)
        for index, pair in enumerate(drawn)
    ]
    cells = (shape.input[0] // HINT_STRIDE, shape.input[1] // HINT_STRIDE)
    rgb, depth = np.stack([view.rgb for view in views]), np.stack([view.depth for view in views])
    hints = _hints(samples, views, cells)
    splice([rgb, depth, hints], recipe.spliced_share, cells[1], rng)
    return Batch(
        rgb,
        normalised(rgb, device),
        torch.from_numpy(depth).to(device),
        torch.tensor([sample.scale_weight for sample in samples], device=device),
        torch.from_numpy(hints).to(device).permute(0, 3, 1, 2),
    )

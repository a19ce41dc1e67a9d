"""Training batches. Each depends on the seed, the step and the process alone, so a run resumes."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils.data import DataLoader, Dataset

from mono_depth_ros.training.data.augment import Example, random_example
from mono_depth_ros.training.data.rendered import CUTOUTS
from mono_depth_ros.training.data.samples import Sample, Shape
from mono_depth_ros.training.hardware import loader_workers, rank
from mono_depth_ros.training.losses import Targets
from mono_depth_ros.training.networks.network import HINT_CHANNELS, HINT_STRIDE
from mono_depth_ros.training.recipe import Recipe

Sources = Mapping[str, Sequence[Sample]]
MAX_COVERED = 0.25  # of a cell; with more of it hidden, the teacher saw another thing


@dataclass
class Batch:
    """`hints` are the teacher's features in each example, and zero where there are none."""

    rgb: np.ndarray
    depth: np.ndarray
    hints: np.ndarray  # (N, rows, columns, HINT_CHANNELS)
    scale_weight: list[float]
    edge_weight: list[float]
    underwater: list[bool]

    def targets(self, device: torch.device) -> Targets:
        fields = self.depth, self.scale_weight, self.edge_weight, self.underwater
        return Targets(*(torch.as_tensor(values, device=device) for values in fields))

    def hint_maps(self, device: torch.device) -> Tensor:
        return torch.from_numpy(self.hints).to(device).permute(0, 3, 1, 2)


def _hints(samples: list[Sample], examples: list[Example], cells: Shape) -> np.ndarray:
    """Return each sample's features, moved as its image was."""
    hints = np.zeros((len(samples), *cells, HINT_CHANNELS), np.float32)
    if hinted := [index for index, sample in enumerate(samples) if sample.hint is not None]:
        grid = F.affine_grid(torch.eye(2, 3)[None], [1, 1, *cells], align_corners=False)[0]
        to_source = torch.from_numpy(np.stack([examples[i].to_source for i in hinted])).float()
        moved = torch.einsum("nij,hwj->nhwi", to_source, F.pad(grid, (0, 1), value=1))
        whole = torch.from_numpy(np.array([samples[i].hint for i in hinted])).float()
        seen = F.grid_sample(
            whole, moved[..., :2] / moved[..., 2:], padding_mode="reflection", align_corners=False
        )
        hints[hinted] = seen.permute(0, 2, 3, 1).numpy()
    for hint, example in zip(hints, examples, strict=True):
        if example.covered is not None:
            covered = example.covered.reshape(cells[0], HINT_STRIDE, cells[1], HINT_STRIDE)
            hint[covered.mean((1, 3)) > MAX_COVERED] = 0
    return hints


def splice(stacks: list[np.ndarray], share: float, cells: int, rng: np.random.Generator) -> None:
    """Swap a side between some pairs of examples, alike in each (N, rows, columns, ...) stack.

    Every row stays at its height, which is a cue to depth, but no scene can be known as a whole.
    """
    pairs = int(share * len(stacks[0]) / 2)
    for pair in rng.permutation(len(stacks[0]))[: 2 * pairs].reshape(pairs, 2):
        cut = round(rng.uniform(0.2, 0.8) * cells)
        for stack in stacks:
            side = slice(cut * stack.shape[2] // cells)
            stack[pair, :, side] = stack[pair[::-1], :, side]


class Batches(Dataset[Batch]):
    """A recipe's batches, indexed by step."""

    def __init__(self, recipe: Recipe, sources: Sources) -> None:
        self._recipe, self._sources, self._rank = recipe, sources, rank()

    def __getitem__(self, step: int) -> Batch:
        recipe = self._recipe
        rng = np.random.default_rng([recipe.seed, step, self._rank])
        drawn = [
            (name, self._draw(name, step * count + place))
            for name, count in recipe.batch.items()
            for place in range(count)
        ]
        samples = [sample for _, sample in drawn]
        widened = rng.choice(len(drawn), round(recipe.widened_share * len(drawn)), replace=False)
        cutouts = self._sources.get(CUTOUTS, ())
        examples = [
            random_example(name, sample, rng, recipe, index in widened, cutouts)
            for index, (name, sample) in enumerate(drawn)
        ]
        rows, columns = recipe.network.input
        cells = (rows // HINT_STRIDE, columns // HINT_STRIDE)
        rgb = np.stack([example.rgb for example in examples])
        depth = np.stack([example.depth for example in examples])
        hints = _hints(samples, examples, cells)
        splice([rgb, depth, hints], recipe.spliced_share, cells[1], rng)
        return Batch(
            rgb,
            depth,
            hints,
            [sample.scale_weight for sample in samples],
            [sample.edge_weight for sample in samples],
            [example.underwater for example in examples],
        )

    def load(self, steps: range, device: torch.device) -> Iterable[Batch]:
        """Yield the batches of these steps. Beside a GPU, worker processes make them ahead."""
        return DataLoader(
            self,
            batch_size=None,
            sampler=steps,
            num_workers=loader_workers(device),
            worker_init_fn=_one_thread,
            generator=torch.Generator(),  # or it would draw from the network's random numbers
        )

    def _draw(self, name: str, number: int) -> Sample:
        """Return a source's `number`th sample. Each comes up once before any comes up again."""
        samples = self._sources[name]
        epoch, place = divmod(number, len(samples))
        return samples[_shuffled(len(samples), self._recipe.seed, epoch, self._rank)[place]]


@functools.lru_cache(maxsize=32)
def _shuffled(count: int, *seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(count)


def _one_thread(_worker: int) -> None:
    cv2.setNumThreads(0)

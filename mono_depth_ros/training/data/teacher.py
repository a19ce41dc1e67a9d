"""A teacher: a small depth head on frozen DINOv2 tokens. It labels photos that have no depth."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from mono_depth_ros.training.data.features import GRID, WIDTH
from mono_depth_ros.training.hardware import fast_type, half_precision
from mono_depth_ros.training.losses import depth_loss
from mono_depth_ros.training.networks.network import HINT_CHANNELS, normalised
from mono_depth_ros.training.networks.transformer import TokenDecoder
from mono_depth_ros.training.optimiser import Optimiser

LABEL_SIZE = (48, 64)
BATCH = 16


class Teacher(TokenDecoder):
    """Learns and answers from cached tokens."""

    def __init__(self) -> None:
        super().__init__(WIDTH, GRID)

    def maps(self, tokens: Sequence[np.ndarray], pictures: Sequence[np.ndarray]) -> Tensor:
        """Run on a batch of cached tokens and their RGB pictures."""
        device = self.position.device
        small = [
            cv2.resize(rgb, LABEL_SIZE[::-1], interpolation=cv2.INTER_AREA) for rgb in pictures
        ]
        pixels = normalised(np.stack(small), device)
        stack = torch.from_numpy(np.stack(tokens)).to(device, fast_type(device))
        with half_precision(device):
            return self((stack, pixels))[0].float()

    def learn(
        self,
        tokens: Sequence[np.ndarray],
        pictures: Sequence[np.ndarray],
        depths: Sequence[np.ndarray],
        steps: int,
    ) -> None:
        """Fit the head to pictures with depth at LABEL_SIZE."""
        rng = np.random.default_rng(0)
        optimiser = Optimiser(self.train(), 2e-3, steps, weight_decay=0.2)
        for step in tqdm(range(steps), desc="teacher"):
            chosen = rng.choice(len(tokens), BATCH)
            maps = self.maps([tokens[i] for i in chosen], [pictures[i] for i in chosen])
            depth = torch.from_numpy(np.stack([depths[i] for i in chosen])).to(maps.device)
            optimiser.step(depth_loss(maps, depth, maps.new_full((BATCH,), 0.6)), step)

    @torch.inference_mode()
    def answer(self, tokens: Sequence[np.ndarray], pictures: Sequence[np.ndarray]) -> np.ndarray:
        """Return the maps of any number of pictures."""
        self.eval()
        batches = [slice(start, start + BATCH) for start in range(0, len(tokens), BATCH)]
        maps = [self.maps(tokens[part], pictures[part]).cpu() for part in tqdm(batches, "labels")]
        return torch.cat(maps).numpy()


def hints(tokens: Sequence[np.ndarray]) -> np.ndarray:
    """Return (N, HINT_CHANNELS, *GRID) principal components of the last layer's patches."""

    def patches(picture: np.ndarray) -> Tensor:
        return torch.tensor(picture[1:, -768:]).float()

    pool = torch.cat([patches(picture) for picture in tokens[:: 1 + len(tokens) // 300]])
    centre = pool.mean(0)
    variance, axes = torch.linalg.eigh(pool.T.cov())
    basis = axes[:, -HINT_CHANNELS:] / variance[-HINT_CHANNELS:] ** 0.25
    reduced = [((patches(picture) - centre) @ basis).T.half() for picture in tokens]
    return torch.stack(reduced).unflatten(2, GRID).numpy()

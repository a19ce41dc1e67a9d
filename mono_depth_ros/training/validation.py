"""Scores of a network on held-out samples, while it is still in PyTorch."""

import numpy as np
import torch

from mono_depth_ros.evaluation.metrics import Measured, score
from mono_depth_ros.perception.imaging.pixels import resize
from mono_depth_ros.training.data.augment import Size
from mono_depth_ros.training.data.samples import Sample
from mono_depth_ros.training.networks.network import DepthNetwork, normalised

Answer = tuple[np.ndarray, np.ndarray | None]  # metres, and expected relative error


@torch.inference_mode()
def network_maps(network: DepthNetwork, rgb: np.ndarray) -> np.ndarray:
    """Run on a stack of pictures at the input's size, in float32."""
    device = network.eval().hint.weight.device
    chunks = np.split(rgb, range(32, len(rgb), 32))
    return torch.cat([network(normalised(chunk, device))[0] for chunk in chunks]).cpu().numpy()


def answers(network: DepthNetwork, size: Size, samples: list[Sample]) -> list[Answer]:
    """Return the network's answer for each whole sample."""
    stack = network_maps(network, np.stack([resize(s.rgb, size[::-1]) for s in samples]))
    found: list[Answer] = []
    for maps, sample in zip(stack, samples, strict=True):
        depth = np.exp(maps[0]) * sample.gain
        if len(maps) == 1:
            found.append((depth, None))
        else:
            found.append((np.where(maps[2] > 0, np.inf, depth), np.exp(maps[1])))
    return found


def scores(found: list[Answer], samples: list[Sample]) -> dict[str, float]:
    """Return RMSE, REL and d1."""
    every = score((depth, sample.depth) for (depth, _), sample in zip(found, samples, strict=True))
    return {name: every[name] for name in ("rmse", "rel", "d1")}


def describe(values: dict[str, float]) -> str:
    """Put `scores` on one line."""
    return "RMSE {rmse:.3f} m, REL {rel:.3f}, d1 {d1:.3f}".format(**values)


def overconfidence(found: list[Answer], samples: list[Sample]) -> float:
    """Return the real relative error over the expected one, each averaged over images."""
    real = expected = 0.0
    for (depth, error), sample in zip(found, samples, strict=True):
        truth = Measured(sample.depth)
        if error is not None and len(truth) and (covered := truth.sample(depth) > 0).any():
            real += float(np.abs(truth.sample(depth) / truth.depth - 1)[covered].mean())
            expected += float(truth.sample(error)[covered].mean())
    return real / expected if expected else 1.0

"""Scores of a network on held-out samples, while it is still in PyTorch."""

import math

import numpy as np
import torch

from mono_depth_ros.evaluation.metrics import score
from mono_depth_ros.evaluation.outlines import steps_found
from mono_depth_ros.perception.imaging.pixels import resize
from mono_depth_ros.training.data.samples import Sample, Shape
from mono_depth_ros.training.losses import LOG_DEPTH, LOG_ERROR, VOID
from mono_depth_ros.training.networks.network import DepthNetwork, normalised

Answer = tuple[np.ndarray, np.ndarray | None]  # metres, and expected relative error


@torch.inference_mode()
def network_maps(network: DepthNetwork, rgb: np.ndarray) -> np.ndarray:
    """Run on a stack of images at the input's size, in float32."""
    device = network.eval().hint.weight.device
    chunks = np.split(rgb, range(32, len(rgb), 32))
    return torch.cat([network(normalised(chunk, device))[0] for chunk in chunks]).cpu().numpy()


def answers(network: DepthNetwork, shape: Shape, samples: list[Sample]) -> list[Answer]:
    """Return the network's answer for each whole sample."""
    stack = network_maps(network, np.stack([resize(s.rgb, shape[::-1]) for s in samples]))
    found: list[Answer] = []
    for maps, sample in zip(stack, samples, strict=True):
        depth = np.exp(maps[LOG_DEPTH]) * sample.gain
        if len(maps) == 1:
            found.append((depth, None))
        else:
            found.append((np.where(maps[VOID:].max(0) > 0, np.inf, depth), np.exp(maps[LOG_ERROR])))
    return found


def scores(found: list[Answer], samples: list[Sample]) -> dict[str, float]:
    """Return RMSE, REL, d1, scaled REL and the share of steps found."""
    pairs = [(depth, sample.depth) for (depth, _), sample in zip(found, samples, strict=True)]
    every = score(pairs)
    steps = [share for pair in pairs if not math.isnan(share := steps_found(*pair))]
    return {
        **{name: every[name] for name in ("rmse", "rel", "d1")},
        "scaled_rel": score(pairs, scaled=True)["rel"],
        "steps_found": sum(steps) / max(len(steps), 1),
    }


def describe(values: dict[str, float]) -> str:
    """Put the main `scores` on one line."""
    return "RMSE {rmse:.3f} m, REL {rel:.3f}, d1 {d1:.3f}".format(**values)

"""Frozen DINOv2 tokens, computed once for each picture and kept on disk."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from tqdm import tqdm

from mono_depth_ros.files import replacing
from mono_depth_ros.training.hardware import fast_type
from mono_depth_ros.training.networks.transformer import PATCH, TAPS, tapped

BACKBONE = "vit_base_patch14_dinov2.lvd142m"
GRID = (10, 13)
SIZE = (PATCH * GRID[0], PATCH * GRID[1])
WIDTH = 768 * len(TAPS)
SHARD = 256


@cache
def backbone(device: torch.device) -> torch.nn.Module:
    """Return the pretrained transformer."""
    network = timm.create_model(BACKBONE, pretrained=True, img_size=SIZE)
    return network.eval().to(device, fast_type(device))


@torch.inference_mode()
def encode(pictures: Sequence[np.ndarray], device: torch.device) -> np.ndarray:
    """Return (picture, class token + patches, WIDTH) tokens for RGB pictures of any size."""
    resized = [
        cv2.resize(
            rgb,
            SIZE[::-1],
            interpolation=cv2.INTER_AREA if rgb.shape[0] > SIZE[0] else cv2.INTER_CUBIC,
        )
        for rgb in pictures
    ]
    pixels = (np.stack(resized) - [123.7, 116.3, 103.5]) / [58.4, 57.1, 57.4]
    tokens = []
    for batch in torch.from_numpy(pixels).permute(0, 3, 1, 2).split(8):
        tokens.append(tapped(backbone(device), batch.to(device, fast_type(device))))
    return torch.cat(tokens).half().cpu().numpy()


def cached_tokens(
    pictures: Sequence[np.ndarray], folder: Path, device: torch.device
) -> list[np.ndarray]:
    """Return each picture's tokens, mapped from disk. An interrupted run keeps its shards."""
    tokens: list[np.ndarray] = []
    for start in tqdm(range(0, len(pictures), SHARD), desc=f"features of {folder.name}"):
        shard = folder / f"{start:06d}.npy"
        if not shard.exists():
            with replacing(shard) as file:
                np.save(file, encode(pictures[start : start + SHARD], device))
        tokens.extend(np.load(shard, mmap_mode="r"))
    return tokens

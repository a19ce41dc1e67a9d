"""Distillation targets for photos that have no depth: a teacher's maps, and its features."""

import functools
from pathlib import Path

import cv2
import numpy as np
import torch
from tqdm import tqdm

from mono_depth_ros.errors import InputError
from mono_depth_ros.training.data.cache import Arrays, cached, checksum
from mono_depth_ros.training.data.samples import MODEL_EDGES, REFERENCE_FOCAL, Sample
from mono_depth_ros.training.hardware import avoid_slow_kernels, half_precision
from mono_depth_ros.training.losses import LOG_DEPTH, VOID
from mono_depth_ros.training.networks.network import HINT_CHANNELS, normalised
from mono_depth_ros.training.networks.weights import load_weights, weights_checksum

# Each kind of photo, and the weight of its labels' scale in the student's loss.
PHOTOS = {"photos_indoor": 0.6, "photos_outdoor": 0.4, "photos_underwater": 0.2}
UNSURE = 0.25  # a void score this near zero gives no label
SHARD = 256  # photos in a cache file, so that an interrupted labelling keeps its work
CHUNK = 16  # photos that go through the teacher at once
BASIS_PHOTOS = 96  # of each kind, to find the principal components of the features
DIVER_DISTANCE = 1.5  # metres; the median depth that every underwater photo is given
MIN_CONTRAST = 0.8  # grey levels; with less around it, a pixel may show mud or only water


def to_depth(maps: np.ndarray) -> np.ndarray:
    """Turn (N, maps, rows, columns) into depth: +Inf for no surface, and NaN where unsure."""
    void = maps[:, VOID:].max(1)
    depth = np.where(void > 0, np.inf, np.exp(maps[:, LOG_DEPTH]))
    return np.where(np.abs(void) < UNSURE, np.nan, depth)


def trusted_under_water(rgb: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Keep the shape of an underwater photo's label, wherever the photo shows something.

    A teacher's scale there is a guess, often much too far, and it reads plain murk as a wall.
    """
    plain = cv2.medianBlur(cv2.resize(rgb, (128, 96), interpolation=cv2.INTER_AREA), 5)
    fine, coarse = (cv2.GaussianBlur(plain.astype(np.float32), (0, 0), sigma) for sigma in (1, 3))
    textured = (np.abs(fine - coarse).max(2) > MIN_CONTRAST).astype(np.float32)
    shows = cv2.resize(cv2.blur(textured, (31, 31)), depth.shape[::-1]) > 0.5
    depth = np.where(shows | np.isinf(depth), depth, np.nan)
    solid = depth[np.isfinite(depth)]
    return depth * (DIVER_DISTANCE / np.median(solid)) if solid.size else depth


class Teacher:
    """A trained network with the pyramid decoder. Its labels are cached by its weights."""

    def __init__(self, name: str, cache: Path, device: torch.device) -> None:
        network, recipe = load_weights(name)
        if recipe.network.decoder != "pyramid":
            raise InputError(f"The teacher {name} has no pyramid decoder. Set `teacher` to large")
        self._network, self._shape = network.to(device), recipe.network.input
        avoid_slow_kernels(network, device)
        self._cache, self._device = cache / f"labels_{weights_checksum(name)}", device

    def label(
        self, source: str, photos: list[np.ndarray], typical: list[np.ndarray]
    ) -> list[Sample]:
        """Return a sample for each photo. `typical` photos decide which features are kept."""
        basis = cached(self._cache, f"basis_{checksum(*typical)}", lambda: self._basis(typical))
        folder, samples = self._cache / checksum(*typical), []
        for start in tqdm(range(0, len(photos), SHARD), f"labels for {source}"):
            shard = photos[start : start + SHARD]
            made = cached(folder, checksum(*shard), functools.partial(self._targets, shard, basis))
            for rgb, depth, hint in zip(shard, made["depth"], made["hints"], strict=True):
                # The teacher answers in the network's units: metres at the reference focal length.
                fx = REFERENCE_FOCAL * rgb[..., 0].size ** 0.5
                if underwater := source == "photos_underwater":
                    depth = trusted_under_water(rgb, depth)
                samples.append(
                    Sample(rgb, depth, fx, PHOTOS[source], MODEL_EDGES, underwater, hint)
                )
        return samples

    def _targets(self, photos: list[np.ndarray], basis: Arrays) -> Arrays:
        maps, tokens = self._run(photos)
        hints = (tokens - basis["centre"]) @ basis["axes"]
        hints = hints.transpose(0, 2, 1).reshape(len(photos), -1, *self._network.encoder.grid)
        return {"depth": to_depth(maps).astype(np.float16), "hints": hints.astype(np.float16)}

    def _basis(self, photos: list[np.ndarray]) -> Arrays:
        """Return the principal components, half whitened so that the small ones count too."""
        tokens = np.concatenate(self._run(photos)[1])
        variance, axes = np.linalg.eigh(np.cov(tokens.T))
        axes = axes[:, -HINT_CHANNELS:] / np.maximum(variance[-HINT_CHANNELS:], 1e-6) ** 0.25
        return {"centre": tokens.mean(0), "axes": axes.astype(np.float32)}

    @torch.inference_mode()
    def _run(self, photos: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Return the maps, and the last block's patch tokens."""
        maps, tokens = [], []
        for start in range(0, len(photos), CHUNK):
            rgb = np.stack([self._resized(photo) for photo in photos[start : start + CHUNK]])
            with half_precision(self._device):
                encoded = self._network.encoder(normalised(rgb, self._device))
                maps.append(self._network.decoder(encoded)[0].float().cpu())
            tokens.append(encoded[0][-1][:, 1:].float().cpu())
        return torch.cat(maps).numpy(), torch.cat(tokens).numpy()

    def _resized(self, photo: np.ndarray) -> np.ndarray:
        kind = cv2.INTER_AREA if len(photo) > self._shape[0] else cv2.INTER_CUBIC
        return cv2.resize(photo, self._shape[::-1], interpolation=kind)

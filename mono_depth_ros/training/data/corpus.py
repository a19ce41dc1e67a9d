"""The named sources of a recipe's batch: measured frames, rendered frames and labelled photos."""

from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import torch
from tqdm import tqdm

from mono_depth_ros import rendering
from mono_depth_ros.errors import InputError
from mono_depth_ros.sources.datasets.dataset import read_array, read_millimetres
from mono_depth_ros.sources.datasets.plain import read_index
from mono_depth_ros.training.data.augment import WATER
from mono_depth_ros.training.data.batches import Sources
from mono_depth_ros.training.data.cache import Arrays, cached
from mono_depth_ros.training.data.labels import TEACHINGS, Labeller
from mono_depth_ros.training.data.samples import REFERENCE_FOCAL, Sample, is_validation
from mono_depth_ros.training.hardware import first_process_first

MEASURED = {"nyu": "nyu", "nyu_video": "nyu", "outdoor": "outdoor"}
# Each renderer, its number of frames, and the weight of scale, which unknown water hides.
RENDERED = {
    "flights": (rendering.render_flight, 3000, 0.6),
    "dives": (rendering.render_dive, 6000, 0.2),
}
SOURCES = (*MEASURED, *RENDERED, *TEACHINGS)


def _read_rgb(path: Path) -> np.ndarray:
    return cv2.cvtColor(read_array(path, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)


class Corpus:
    """Loads sources from the data folder, and keeps what is slow to make in the cache folder."""

    def __init__(self, data: Path, cache: Path, device: torch.device) -> None:
        self._data, self._cache = data, cache
        self._labeller = Labeller(self._split, cache, device)
        self._loaded: dict[str, tuple[list[Sample], list[Sample]]] = {}

    def load(self, names: list[str]) -> tuple[Sources, Sources]:
        """Return the sources to learn from, and the held-out samples of those that have some."""
        with first_process_first():
            sources = {name: self.training(name) for name in names}
        return sources, {name: self.validation(name) for name in names if self.validation(name)}

    def training(self, source: str) -> list[Sample]:
        """Return the samples to learn from. No test split is ever read."""
        return self._split(source)[0]

    def validation(self, source: str) -> list[Sample]:
        """Return the held-out samples."""
        return [] if source.endswith(WATER) else self._split(source)[1]

    def _split(self, source: str) -> tuple[list[Sample], list[Sample]]:
        name = source.removesuffix(WATER)
        if name not in SOURCES:
            raise InputError(f"Unknown source {source!r}. Use {', '.join(SOURCES)} or NAME{WATER}")
        if name not in self._loaded:
            load = self._measured if name in MEASURED else self._rendered
            scenes = self._photos(name) if name in TEACHINGS else load(name)
            self._loaded[name] = (
                [sample for scene, sample in scenes if not is_validation(scene)],
                [sample for scene, sample in scenes if is_validation(scene)],
            )
            if not self._loaded[name][0]:
                raise InputError(f"{self._data} has no training frames for {name}. Check --data.")
        return self._loaded[name]

    def _measured(self, name: str) -> list[tuple[str, Sample]]:
        entries = [
            (entry, entry.fx)
            for entry in read_index(self._data / MEASURED[name], "train")
            if entry.fx and (entry.origin == "nyu_video") == (name == "nyu_video")
        ]
        counts = Counter(entry.origin for entry, _ in entries)
        scenes = []
        for entry, fx in entries:
            depth = read_millimetres(entry.depth)
            depth[depth == 0] = np.nan
            sample = Sample(_read_rgb(entry.image), depth, fx)
            # Rare cameras and places come up more often, or roads would be all that is learnt.
            repeats = min(4, round((max(counts.values()) / counts[entry.origin]) ** 0.5))
            scenes += [(entry.scene, sample)] * (1 if is_validation(entry.scene) else repeats)
        return scenes

    def _rendered(self, name: str) -> list[tuple[str, Sample]]:
        renderer, count, weight = RENDERED[name]

        def render() -> Arrays:
            shots = [renderer(seed) for seed in tqdm(range(count), desc=name)]
            fields = ("rgb", "depth", "fx")
            return {key: np.stack([getattr(shot, key) for shot in shots]) for key in fields}

        made = cached(self._cache, name, render)
        frames = zip(made["rgb"], made["depth"], made["fx"], strict=True)
        return [
            (str(seed), Sample(rgb, depth, fx, weight))
            for seed, (rgb, depth, fx) in enumerate(frames)
        ]

    def _photos(self, name: str) -> list[tuple[str, Sample]]:
        folder = self._data / name.replace("_", "/")
        photos = [_read_rgb(path) for path in sorted(folder.iterdir())]
        made = cached(self._cache, f"labels_of_{name}", lambda: self._labeller.label(name, photos))
        if len(made["depth"]) != len(photos):
            raise InputError(f"{folder} changed after it was labelled. Remove {self._cache}.")
        # The teacher answers in the network's units, which are metres at the reference focal.
        labels = made["depth"].astype(np.float32), made["trust"].tolist(), made["hints"]
        return [
            ("", Sample(rgb, depth, REFERENCE_FOCAL * rgb[..., 0].size ** 0.5, trust, hint))
            for rgb, depth, trust, hint in zip(photos, *labels, strict=True)
        ]

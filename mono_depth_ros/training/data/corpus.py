"""The named sources of a recipe's batch: measured frames, rendered frames and labelled photos."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from mono_depth_ros.errors import InputError
from mono_depth_ros.sources.datasets.dataset import read_millimetres
from mono_depth_ros.sources.datasets.plain import read_index
from mono_depth_ros.sources.images import read_image
from mono_depth_ros.training.data.augment import WATER
from mono_depth_ros.training.data.batches import Sources
from mono_depth_ros.training.data.cache import checksum
from mono_depth_ros.training.data.labels import BASIS_PHOTOS, PHOTOS, Teacher
from mono_depth_ros.training.data.rendered import CUTOUTS, HELD_OUT_SEEDS, KINDS, Rendered
from mono_depth_ros.training.data.samples import Sample, is_validation
from mono_depth_ros.training.hardware import first_process_first
from mono_depth_ros.training.recipe import Recipe

MEASURED = {"nyu": "nyu", "nyu_video": "nyu", "outdoor": "outdoor"}
SOURCES = (*MEASURED, *KINDS, *PHOTOS)
SCENES = 1000  # of a rendered source, unless the recipe says otherwise
MAX_REPEATS = 4

Split = tuple[Sequence[Sample], Sequence[Sample]]  # to learn from, and held out


def fingerprint(samples: Sequence[Sample]) -> str:
    """Return a name that changes with any image, depth or focal length among the samples."""
    if isinstance(samples, Rendered):
        return f"{samples.key}_{len(samples)}"
    return checksum(*(checksum(sample.rgb, sample.depth, sample.fx) for sample in samples))


def _path(photos: str) -> str:
    return photos.replace("_", "/")


class Corpus:
    """Loads sources from the data folder, and keeps what is slow to make in the cache folder."""

    def __init__(self, data: Path | None, cache: Path, device: torch.device) -> None:
        self._data, self._cache, self._device = data, cache, device

    def load(self, recipe: Recipe) -> tuple[Sources, Sources]:
        """Return the sources to learn from, and the held-out samples of those that have some.

        No test split is ever read.
        """
        names = dict.fromkeys(source.removesuffix(WATER) for source in recipe.batch)
        if unknown := [name for name in [*names, *recipe.scenes] if name not in SOURCES]:
            raise InputError(
                f"Unknown source {unknown[0]!r}. Use {', '.join(SOURCES)} or NAME{WATER}"
            )
        splits = {name: self._measured(name) for name in names if name in MEASURED}
        splits |= {name: self._rendered(name, recipe) for name in names if name in KINDS}
        with first_process_first():
            splits |= self._photos([name for name in names if name in PHOTOS], recipe)
        if empty := [name for name in names if not splits[name][0]]:
            raise InputError(f"{self._data} has no training frames for {empty[0]}. Check --data")
        sources = {source: splits[source.removesuffix(WATER)][0] for source in recipe.batch}
        if CUTOUTS in recipe.scenes:
            sources[CUTOUTS] = self._rendered(CUTOUTS, recipe)[0]
        held_out = {name: splits[name][1] for name in names if name in recipe.batch}
        return sources, {name: samples for name, samples in held_out.items() if samples}

    def _folder(self, name: str) -> Path:
        if self._data is None or not (self._data / name).is_dir():
            raise InputError(f"Give --data a folder that holds {name}/; see docs/training.md")
        return self._data / name

    def _measured(self, name: str) -> Split:
        entries = [
            (entry, entry.fx)
            for entry in read_index(self._folder(MEASURED[name]), "train")
            if entry.fx and (entry.origin == "nyu_video") == (name == "nyu_video")
        ]
        counts = Counter(entry.origin for entry, _ in entries)
        training, held_out = [], []
        for entry, fx in entries:
            depth = read_millimetres(entry.depth)
            depth[depth == 0] = np.nan
            sample = Sample(read_image(entry.image).rgb(), depth, fx)
            if is_validation(entry.scene):
                held_out.append(sample)
            else:  # Rare cameras and places come up more often, or only roads would be learnt.
                rarity = (max(counts.values()) / counts[entry.origin]) ** 0.5
                training += [sample] * min(MAX_REPEATS, round(rarity))
        return training, held_out

    def _rendered(self, name: str, recipe: Recipe) -> Split:
        seeds = tuple(range(recipe.scenes.get(name, SCENES)))
        # Twice the output's size keeps the edges of depth exact in a zoomed view.
        rows, columns = recipe.network.output
        shape = max(recipe.network.input, (2 * rows, 2 * columns))
        return (
            Rendered(name, seeds, shape, self._cache),
            Rendered(name, HELD_OUT_SEEDS, shape, self._cache),
        )

    def _photos(self, names: list[str], recipe: Recipe) -> dict[str, Split]:
        if not names:
            return {}
        # Kinds that this recipe does not use count as typical too, so that recipes share labels.
        present = [name for name in PHOTOS if self._data and (self._data / _path(name)).is_dir()]
        files = {
            name: sorted(self._folder(_path(name)).iterdir())
            for name in dict.fromkeys([*present, *names])
        }
        typical = [
            read_image(path).rgb()
            for kind in files.values()
            for path in kind[:: 1 + len(kind) // BASIS_PHOTOS]
        ]
        photos = {name: [read_image(path).rgb() for path in files[name]] for name in names}
        teacher = Teacher(recipe.teacher, self._cache, self._device)
        return {name: (teacher.label(name, photos[name], typical), []) for name in names}

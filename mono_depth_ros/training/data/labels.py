"""Depth for photos that have none: the mean answer of teachers that err in different ways."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from tqdm import tqdm

from mono_depth_ros.training.data import features
from mono_depth_ros.training.data.augment import WATER, random_view
from mono_depth_ros.training.data.cache import Arrays, cached
from mono_depth_ros.training.data.samples import Sample
from mono_depth_ros.training.data.teacher import LABEL_SIZE, Teacher, hints
from mono_depth_ros.training.hardware import half_precision
from mono_depth_ros.training.networks.weights import RUN_WEIGHTS, load_weights
from mono_depth_ros.training.recipe import load_recipe
from mono_depth_ros.training.trainer import Run
from mono_depth_ros.training.validation import Answer, describe, network_maps, scores

UNSURE = 0.25  # a void score this near zero gives no label
DISPUTE = 0.25  # a gap between the teachers' log scales that halves the trust in a label's
ROOM = 2.5  # metres; the geometric mean of NYU's depths
VIEWS = {"nyu": 2200}  # how many to cache, where teachers differ in how many they take


@dataclass(frozen=True)
class Teaching:
    """How one kind of photo is labelled."""

    views: dict[str, int]  # what the teacher on frozen features learns from, by source
    steps: int
    trust: float  # the weight of the labels' scale in the student's loss, where teachers agree
    tuned: str = ""  # the recipe of a second teacher, whose transformer learns too
    stretch: float = 1.0  # see `stretched`


TEACHINGS = {
    "photos_indoor": Teaching({"nyu": 2200, "nyu_video": 200}, 2400, 0.6, "teacher", 1.15),
    "photos_outdoor": Teaching({"outdoor": 600, "flights": 600, "nyu": 150}, 1200, 0.6, "teacher"),
    "photos_underwater": Teaching(
        {"dives": 1000, "nyu+water": 300, "outdoor+water": 200}, 1200, 0.15
    ),
}


def to_depth(maps: np.ndarray) -> np.ndarray:
    """Turn (N, 3, rows, columns) maps into depth: +Inf for no surface, and NaN where unsure."""
    depth = np.where(maps[:, 2] > 0, np.inf, np.exp(maps[:, 0]))
    return np.where(np.abs(maps[:, 2]) < UNSURE, np.nan, depth)


def stretched(log_depth: np.ndarray, factor: float) -> np.ndarray:
    """Move each picture's scale `factor` times as far from a usual room's, and keep its shape.

    On held-out scenes, teachers and students alike make small rooms too large and halls too small.
    """
    return log_depth + (factor - 1) * (log_depth.mean((1, 2), keepdims=True) - np.log(ROOM))


class Labeller:
    """Trains the teachers and asks them. `split` gives a source's training and held-out samples."""

    def __init__(
        self,
        split: Callable[[str], tuple[list[Sample], list[Sample]]],
        cache: Path,
        device: torch.device,
    ) -> None:
        self._split, self._cache, self._device = split, cache, device

    def label(self, name: str, photos: list[np.ndarray]) -> Arrays:
        """Return `depth` in the network's units, `trust` in each one's scale, and `hints`."""
        source = next(iter(TEACHINGS[name].views))
        if held := self._split(source)[1][:64]:
            maps, _ = self._maps(name, f"validation_{source}", [sample.rgb for sample in held])
            found = zip(np.exp(maps[:, 0]), held, strict=True)
            answers: list[Answer] = [(depth * sample.gain, None) for depth, sample in found]
            print(f"teachers on held-out {source}: {describe(scores(answers, held))}")
        maps, gap = self._maps(name, name, photos)
        return {
            "depth": to_depth(maps).astype(np.float16),
            "trust": TEACHINGS[name].trust / (1 + (gap / DISPUTE) ** 2),
            "hints": hints(self._tokens(name, photos)),
        }

    def _maps(
        self, name: str, key: str, pictures: list[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the teachers' mean maps, and the gap between their log scales."""
        teaching = TEACHINGS[name]
        first = self._frozen(name).answer(self._tokens(key, pictures), pictures)
        second = self._tuned_maps(teaching.tuned, key, pictures) if teaching.tuned else first
        maps = (first + second) / 2
        maps[:, 0] = stretched(maps[:, 0], teaching.stretch)
        return maps, np.median(first[:, 0] - second[:, 0], (1, 2))

    def _tokens(self, key: str, pictures: list[np.ndarray]) -> list[np.ndarray]:
        return features.cached_tokens(pictures, self._cache / "tokens" / key, self._device)

    def _lesson(self, source: str, count: int) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Return the tokens, picture and depth of `count` views that a teacher learns from."""

        def draw() -> Arrays:
            rng, samples = np.random.default_rng(0), self._split(source.removesuffix(WATER))[0]
            views = [
                random_view(source, samples[i], rng, features.SIZE, LABEL_SIZE)
                for i in np.resize(rng.permutation(len(samples)), VIEWS.get(source, count))
            ]
            return {key: np.stack([getattr(v, key) for v in views]) for key in ("rgb", "depth")}

        views = cached(self._cache, f"views_{source}", draw)
        tokens = self._tokens(f"views_{source}", list(views["rgb"]))
        return list(zip(tokens, views["rgb"], views["depth"], strict=True))[:count]

    def _frozen(self, name: str) -> Teacher:
        torch.manual_seed(0)
        teaching, teacher = TEACHINGS[name], Teacher().to(self._device)

        def learn() -> Arrays:
            lessons = [view for item in teaching.views.items() for view in self._lesson(*item)]
            tokens, pictures, depths = zip(*lessons, strict=True)
            teacher.learn(tokens, pictures, depths, teaching.steps)
            return {key: value.cpu().numpy() for key, value in teacher.state_dict().items()}

        weights = cached(self._cache, f"head_of_{name}", learn)
        teacher.load_state_dict({key: torch.from_numpy(value) for key, value in weights.items()})
        return teacher

    def _tuned_maps(self, name: str, key: str, pictures: list[np.ndarray]) -> np.ndarray:
        recipe = load_recipe(name)
        folder = self._cache / Path(name).stem
        if not (folder / RUN_WEIGHTS).exists():
            splits = {source: self._split(source) for source in recipe.batch}
            sources = {source: split[0] for source, split in splits.items()}
            held_out = {source: split[1] for source, split in splits.items() if split[1]}
            Run(recipe, folder, self._device).train(sources, held_out)
        network, size = load_weights(folder)[0].to(self._device), recipe.network.input[::-1]

        def answer(part: list[np.ndarray]) -> Arrays:
            # It sees the mirror image, so that the two teachers share fewer mistakes.
            rgb = [cv2.resize(each[:, ::-1], size, interpolation=cv2.INTER_CUBIC) for each in part]
            with half_precision(self._device):
                return {"maps": network_maps(network, np.stack(rgb))[..., ::-1].astype(np.float16)}

        shards = []
        for start in tqdm(range(0, len(pictures), features.SHARD), f"answers for {key}"):
            ask = partial(answer, pictures[start : start + features.SHARD])
            shards.append(cached(folder / key, f"{start:06d}", ask)["maps"])
        return np.concatenate(shards)

"""The training loop. A run's folder holds its checkpoint, curves, samples and final weights."""

import dataclasses
import json
import math
import pickle
import time
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np
import torch
from torch import distributed
from torch.nn.parallel import DistributedDataParallel
from tqdm import tqdm

from mono_depth_ros.errors import InputError
from mono_depth_ros.outputs import OutputFolder
from mono_depth_ros.training import progress, validation
from mono_depth_ros.training.data.batches import Batches, Sources
from mono_depth_ros.training.data.corpus import fingerprint
from mono_depth_ros.training.hardware import avoid_slow_kernels, half_precision, rank, together
from mono_depth_ros.training.losses import HINT_WEIGHT, depth_loss, hint_loss
from mono_depth_ros.training.networks.network import normalised
from mono_depth_ros.training.networks.weights import (
    RUN_WEIGHTS,
    first_network,
    load_own_state,
    own_state,
    weights_bytes,
    weights_checksum,
    weights_path,
)
from mono_depth_ros.training.optimiser import FALLING_SHARE, Optimiser
from mono_depth_ros.training.recipe import Recipe, parse_recipe
from mono_depth_ros.training.uncertainty import refit_uncertainty

COMMAND = "train"  # `export` keeps the same ledger, since fine-tuning exports too
CHECKPOINT = "checkpoint.pt"
CALIBRATION = "calibration.npy"
HISTORY, CURVES, SAMPLES = "history.json", "curves.png", "samples.png"
RUN_FILES = (CHECKPOINT, RUN_WEIGHTS, CALIBRATION, HISTORY, CURVES, SAMPLES)
CALIBRATION_IMAGES = 256
SAVE_SECONDS = 180
REVIEW_EVERY = 5  # saves
REVIEWED = 64  # held-out samples of a source, at most, in a review


class Run:
    """One recipe's training in one folder. It goes on from the folder's checkpoint."""

    def __init__(self, recipe: Recipe, folder: Path, device: torch.device) -> None:
        self.recipe, self.folder, self.device = recipe, folder, device
        if recipe.start and weights_path(recipe.start).resolve().parent == folder.resolve():
            raise InputError(f"{folder} holds the weights to start from. Choose another --out")
        torch.manual_seed(recipe.seed)
        self.network = first_network(recipe)
        self.network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        avoid_slow_kernels(self.network, device)
        self._training_mode()
        self._optimiser = Optimiser(self.network, recipe.learning_rate, recipe.steps, 0.05)
        self.step = 0
        self.history: list[dict] = []
        self._inputs: dict[str, str] = {}
        with self._output() as out:
            if out:
                out.check(RUN_FILES)
        if (folder / CHECKPOINT).exists():
            self._resume(folder / CHECKPOINT)

    def train(self, sources: Sources, held_out: Sources, until: float = math.inf) -> bool:
        """Learn up to the last step, or pause at `until`. Return whether weights were written."""
        self._check_same_inputs(sources)
        batches, last = Batches(self.recipe, sources), int(min(self.recipe.steps, until))
        saved, saves, losses = time.monotonic(), 0, []
        with self._output() as out:
            for loss in self._steps(batches, last):
                losses.append(loss)
                if out and (time.monotonic() - saved > SAVE_SECONDS or self.step == last):
                    if saves % REVIEW_EVERY == 0 or self.step == last:
                        self._review(float(np.mean(losses)), held_out, out)
                        losses = []
                    self._save(out)
                    saved, saves = time.monotonic(), saves + 1
            if not out or self.step < self.recipe.steps:
                return False
            self._finish(batches, held_out, out)
        return True

    def _output(self) -> AbstractContextManager[OutputFolder | None]:
        """Of several processes, the first alone writes."""
        return OutputFolder(self.folder, COMMAND) if rank() == 0 else nullcontext()

    def _steps(self, batches: Batches, last: int) -> Iterator[float]:
        """Take each step up to `last`, and yield its depth loss."""
        model: torch.nn.Module = self.network
        if together():
            self._check_same_step()
            model = DistributedDataParallel(model, find_unused_parameters=True)
        loader = batches.load(range(self.step, last), self.device)
        recent: deque[float] = deque(maxlen=50)
        for batch in (bar := tqdm(loader, "training", last, initial=self.step, disable=rank() > 0)):
            with half_precision(self.device):
                maps, guess = model(normalised(batch.rgb, self.device))
            # The layout is learnt first, and outlines count more once the learning rate falls.
            settling = self.step >= (1 - FALLING_SHARE) * self.recipe.steps
            outline_weight = self.recipe.outline_weight if settling else 1.0
            loss = depth_loss(maps, batch.targets(self.device), outline_weight)
            recent.append(loss.item())
            if not math.isfinite(recent[-1]):
                raise InputError(f"The loss diverged at step {self.step}. Lower `learning_rate`")
            loss = loss + HINT_WEIGHT * hint_loss(guess, batch.hint_maps(self.device))
            self._optimiser.step(loss, self.step)
            bar.set_postfix_str(f"loss {np.mean(recent):.3f}", refresh=False)
            self.step += 1
            yield recent[-1]

    def _training_mode(self) -> None:
        self.network.train()
        if self.recipe.network.pretrained:
            self.network.encoder.freeze_costly()
        if self.recipe.keep_statistics:
            for module in self.network.modules():
                if isinstance(module, torch.nn.BatchNorm2d):
                    module.eval()

    def _check_same_inputs(self, sources: Sources) -> None:
        inputs = {f"the source {name}": fingerprint(samples) for name, samples in sources.items()}
        if self.recipe.start:
            inputs[f"the start {self.recipe.start}"] = weights_checksum(self.recipe.start)
        if changed := [name for name in self._inputs if self._inputs[name] != inputs.get(name)]:
            raise InputError(
                f"{self.folder} holds a run on other data: {changed[0]} has changed. "
                "Choose another --out"
            )
        self._inputs = inputs

    def _check_same_step(self) -> None:
        steps = [self.step] * distributed.get_world_size()
        distributed.all_gather_object(steps, self.step)
        if len(set(steps)) > 1:
            raise InputError(f"The machines are at steps {steps}. Copy {self.folder} to each")

    def _review(self, loss: float, held_out: Sources, out: OutputFolder) -> None:
        scores, strips = {}, []
        for name, every in held_out.items():
            samples = [every[i] for i in range(0, len(every), math.ceil(len(every) / REVIEWED))]
            found = validation.answers(self.network, self.recipe.network.input, samples)
            scores[name] = validation.scores(found, samples)
            strips.append(progress.sample_strip(found, samples))
            tqdm.write(f"step {self.step}, held-out {name}: {validation.describe(scores[name])}")
        self._training_mode()
        self.history.append({"step": self.step, "loss": loss, "validation": scores})
        out.write(HISTORY, json.dumps(self.history, indent=1).encode())
        out.write(CURVES, progress.curves_png(self.history))
        if strips:
            out.write(SAMPLES, progress.samples_png(strips))

    def _save(self, out: OutputFolder) -> None:
        state = {
            "recipe": self.recipe.to_yaml(),
            "inputs": self._inputs,
            "step": self.step,
            "history": self.history,
            "network": own_state(self.network, self.recipe),
            "optimiser": [part.state_dict() for part in self._optimiser.parts],
        }
        with out.open(CHECKPOINT) as file:
            torch.save(state, file)

    def _resume(self, path: Path) -> None:
        try:
            state = torch.load(path, self.device, weights_only=True)
            earlier, self._inputs = parse_recipe(state["recipe"], path), state["inputs"]
        except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, TypeError):
            raise InputError(
                f"{path} is no checkpoint of this version, and is kept. Choose another --out"
            ) from None
        free = {key: getattr(self.recipe, key) for key in ("steps", "exports", "facts")}
        if dataclasses.replace(earlier, **free) != self.recipe:
            raise InputError(f"{self.folder} holds a run of another recipe. Choose another --out")
        self.step, self.history = state["step"], state["history"]
        load_own_state(self.network, self.recipe, state["network"])
        for part, saved in zip(self._optimiser.parts, state["optimiser"], strict=True):
            part.load_state_dict(saved)

    def _finish(self, batches: Batches, held_out: Sources, out: OutputFolder) -> None:
        if self.recipe.network.maps > 1 and held_out:
            refit_uncertainty(self.network, self.recipe, held_out)
        out.write(RUN_WEIGHTS, weights_bytes(self.network, self.recipe))
        count = math.ceil(CALIBRATION_IMAGES / sum(self.recipe.batch.values()))
        with out.open(CALIBRATION) as file:
            np.save(file, np.concatenate([batches[step].rgb for step in range(count)]))

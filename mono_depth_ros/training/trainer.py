"""The training loop. A run's folder holds its checkpoint, curves, samples and final weights."""

import dataclasses
import json
import math
import time
import zlib
from pathlib import Path

import numpy as np
import torch
from torch import distributed
from torch.nn.parallel import DistributedDataParallel
from tqdm import tqdm

from mono_depth_ros.errors import InputError
from mono_depth_ros.files import replacing
from mono_depth_ros.training import progress, validation
from mono_depth_ros.training.data.batches import Sources, draw_batch
from mono_depth_ros.training.hardware import avoid_slow_kernels, half_precision, rank, together
from mono_depth_ros.training.losses import depth_loss, hint_loss
from mono_depth_ros.training.networks.network import DepthNetwork
from mono_depth_ros.training.networks.weights import RUN_WEIGHTS, load_weights, save_weights
from mono_depth_ros.training.optimiser import Optimiser
from mono_depth_ros.training.recipe import Recipe, parse_recipe

CHECKPOINT = "checkpoint.pt"
CALIBRATION = "calibration.npy"
CALIBRATION_PICTURES = 256
SAVE_SECONDS = 180
REVIEWED = 64  # held-out samples of a source, at most, at each save
HINT_WEIGHT = 0.25


class Run:
    """One recipe's training in one folder. It goes on from the folder's checkpoint."""

    def __init__(self, recipe: Recipe, folder: Path, device: torch.device) -> None:
        self.recipe, self.folder, self.device = recipe, folder, device
        torch.manual_seed(recipe.seed)
        if recipe.start:
            self.network, started = load_weights(recipe.start)
            if started.network != recipe.network:
                raise InputError(f"{recipe.start} is {started.network}. Set `network` to that")
        else:
            self.network = DepthNetwork(recipe.network)
        self.network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        avoid_slow_kernels(self.network)
        self._training_mode()
        self._optimiser = Optimiser(self.network, recipe.learning_rate, recipe.steps, 0.05)
        self.step = 0
        self.history: list[dict] = []
        self._data: dict[str, list[int]] = {}
        if (folder / CHECKPOINT).exists():
            self._resume(torch.load(folder / CHECKPOINT, device))
        folder.mkdir(parents=True, exist_ok=True)

    def train(self, sources: Sources, held_out: Sources, until: float = math.inf) -> bool:
        """Learn up to the last step, or pause at `until`. Return whether weights were written."""
        self._check_same_data(sources)
        model: torch.nn.Module = self.network
        if together():
            self._check_same_step()
            model = DistributedDataParallel(model, find_unused_parameters=True)
        last, saved, losses = int(min(self.recipe.steps, until)), time.monotonic(), []
        steps = range(self.step, last)
        for step in (bar := tqdm(steps, "training", last, initial=self.step, disable=rank() > 0)):
            batch = draw_batch(self.recipe, sources, step, self.device)
            with half_precision(self.device):
                maps, guess = model(batch.pictures)
            loss = depth_loss(maps, batch.depth, batch.scale_weight)
            losses.append(loss.item())
            if not math.isfinite(losses[-1]):
                raise InputError(f"The loss diverged at step {step}. Lower `learning_rate`")
            self._optimiser.step(loss + HINT_WEIGHT * hint_loss(guess, batch.hints), step)
            bar.set_postfix_str(f"loss {np.mean(losses[-50:]):.3f}", refresh=False)
            self.step = step + 1
            due = time.monotonic() - saved > SAVE_SECONDS or self.step in (last, last // 10)
            if due and rank() == 0:
                self._review(float(np.mean(losses)), held_out)
                self._save()
                saved, losses = time.monotonic(), []
        if finished := self.step >= self.recipe.steps and rank() == 0:
            self._finish(sources, held_out)
        return finished

    def _training_mode(self) -> None:
        self.network.train()
        if self.recipe.network.pretrained:
            self.network.encoder.freeze_costly()
        if self.recipe.keep_statistics:
            for module in self.network.modules():
                if isinstance(module, torch.nn.BatchNorm2d):
                    module.eval()

    def _check_same_data(self, sources: Sources) -> None:
        data = {
            name: [len(them), zlib.crc32(them[0].rgb.tobytes())] for name, them in sources.items()
        }
        if self._data and self._data != data:
            raise InputError(f"{self.folder} holds a run on other data. Choose another --out")
        self._data = data

    def _check_same_step(self) -> None:
        steps = [self.step] * distributed.get_world_size()
        distributed.all_gather_object(steps, self.step)
        if len(set(steps)) > 1:
            raise InputError(f"The machines are at steps {steps}. Copy {CHECKPOINT} to each")

    def _review(self, loss: float, held_out: Sources) -> None:
        scores, strips = {}, []
        for name, every in held_out.items():
            samples = every[:: math.ceil(len(every) / REVIEWED)]
            found = validation.answers(self.network, self.recipe.network.input, samples)
            scores[name] = validation.scores(found, samples)
            strips.append(progress.sample_strip(found, samples))
            tqdm.write(f"step {self.step}, held-out {name}: {validation.describe(scores[name])}")
        self._training_mode()
        self.history.append({"step": self.step, "loss": loss, "validation": scores})
        (self.folder / "history.json").write_text(json.dumps(self.history, indent=1))
        progress.draw_curves(self.history, self.folder / "curves.png")
        if strips:
            progress.draw_samples(strips, self.folder / "samples.png")

    def _save(self) -> None:
        state = {
            "recipe": self.recipe.to_yaml(),
            "data": self._data,
            "step": self.step,
            "history": self.history,
            "network": self.network.state_dict(),
            "optimiser": [part.state_dict() for part in self._optimiser.parts],
        }
        with replacing(self.folder / CHECKPOINT) as file:
            torch.save(state, file)

    def _resume(self, state: dict) -> None:
        earlier = parse_recipe(state["recipe"], self.folder / CHECKPOINT)
        free = {key: getattr(self.recipe, key) for key in ("steps", "exports", "facts")}
        if dataclasses.replace(earlier, **free) != self.recipe:
            raise InputError(f"{self.folder} holds a run of another recipe. Choose another --out")
        self.step, self.history, self._data = state["step"], state["history"], state["data"]
        self.network.load_state_dict(state["network"])
        for part, saved in zip(self._optimiser.parts, state["optimiser"], strict=True):
            part.load_state_dict(saved)

    def _finish(self, sources: Sources, held_out: Sources) -> None:
        if self.recipe.network.maps == 3 and held_out:
            # Errors on pictures that were learnt are too small a guide to new ones.
            samples = next(iter(held_out.values()))
            found = validation.answers(self.network, self.recipe.network.input, samples)
            bias = self.network.get_parameter("decoder.head.bias")
            bias.data[1] += math.log(validation.overconfidence(found, samples))
        save_weights(self.network, self.recipe, self.folder / RUN_WEIGHTS)
        count = math.ceil(CALIBRATION_PICTURES / sum(self.recipe.batch.values()))
        batches = [draw_batch(self.recipe, sources, step, self.device) for step in range(count)]
        np.save(self.folder / CALIBRATION, np.concatenate([batch.rgb for batch in batches]))

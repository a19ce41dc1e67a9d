"""From trained weights to checked .tflite files, through Google's converter."""

import copy
import dataclasses
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from mono_depth_ros.errors import InputError
from mono_depth_ros.outputs import OutputFolder
from mono_depth_ros.perception.facts import embed_facts
from mono_depth_ros.perception.inference.model import Model
from mono_depth_ros.training.export.quantise import calibrated, quantised, with_int8_weights
from mono_depth_ros.training.export.transposed import without_crops
from mono_depth_ros.training.losses import LOG_DEPTH, VOID
from mono_depth_ros.training.networks.adapted import AdaptedEncoder
from mono_depth_ros.training.networks.network import DepthNetwork, normalised
from mono_depth_ros.training.networks.weights import load_weights
from mono_depth_ros.training.recipe import Recipe
from mono_depth_ros.training.trainer import CALIBRATION, COMMAND
from mono_depth_ros.training.validation import network_maps

# The largest mean relative difference from the source network's depth.
TOLERANCE = {"float32": 1e-3, "int8": 0.06, "int8_float_head": 0.06, "int8_weights": 0.03}
CHECKED_IMAGES = 64


class _ChannelsLast(nn.Module):
    def __init__(self, network: DepthNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        return self.network(images.permute(0, 3, 1, 2))[0].permute(0, 2, 3, 1)


def convert(network: DepthNetwork, size: tuple[int, int]) -> bytes:
    """Return the network as a float32 TFLite file with static NHWC tensors."""
    import litert_torch  # takes seconds, which training need not wait for

    if isinstance(network.encoder, AdaptedEncoder):
        network = copy.deepcopy(network)
        network.encoder.merge()
    litert_torch.config.show_progress = False
    converted = litert_torch.convert(_ChannelsLast(network).eval(), (torch.zeros(1, *size, 3),))
    return without_crops(bytes(converted.model_content()))


def difference(path: Path, network: DepthNetwork, rgb: np.ndarray) -> float:
    """Return the mean relative difference in depth between a file and its source network.

    Sky and open water do not count, since their depth is never used.
    """
    model, maps = Model(path, "cpu"), network_maps(network, rgb)
    found = np.stack([model.invoke(image)[LOG_DEPTH] for image in rgb])
    surface = (maps[:, VOID:] <= 0).all(1)
    return float(np.abs(found - maps[:, LOG_DEPTH]).mean(where=surface))


def write_models(
    network: DepthNetwork, recipe: Recipe, rgb: np.ndarray, folder: Path
) -> dict[Path, float]:
    """Write each of the recipe's exports, and return how far each is from the network.

    `rgb` holds typical images at the input's size. A file that fails its check is not written.
    """
    written = {}
    with OutputFolder(folder, COMMAND) as out:
        out.check(f"{name}.tflite" for name in recipe.exports)
        as_float = convert(network, recipe.network.input)
        models = _in_precisions(as_float, set(recipe.exports.values()), rgb)
        for name, precision in recipe.exports.items():
            with out.path(f"{name}.tflite") as trial:
                trial.write_bytes(models[precision])
                embed_facts(trial, recipe.model_facts())
                gap = difference(trial, network, rgb[:: 1 + len(rgb) // CHECKED_IMAGES])
                if not gap <= TOLERANCE[precision]:
                    raise InputError(
                        f"{name} in {precision} is {gap:.1%} from its network; the limit is "
                        f"{TOLERANCE[precision]:.1%}. Export float32, or use an encoder without "
                        "hard-swish and squeeze-excite"
                    )
            written[folder / f"{name}.tflite"] = gap
    return written


def _in_precisions(as_float: bytes, wanted: set[str], rgb: np.ndarray) -> dict[str, bytes]:
    """Return the model in each precision. Int8 twins share the slow calibration."""
    models = {"float32": as_float}
    if "int8_weights" in wanted:
        models["int8_weights"] = with_int8_weights(as_float)
    if twins := wanted & {"int8", "int8_float_head"}:
        inputs = normalised(rgb, torch.device("cpu")).permute(0, 2, 3, 1).numpy()
        ready, ranges = calibrated(as_float, inputs)
        models |= {each: quantised(ready, ranges, each == "int8_float_head") for each in twins}
    return models


def finished_runs(folder: Path) -> list[Path]:
    """Return the folder itself if it is a finished run, or else the finished runs in it."""
    files = [*folder.glob(CALIBRATION)] or sorted(folder.glob(f"*/{CALIBRATION}"))
    if not files:
        raise InputError(f"{folder} holds no finished run. Let `mono_depth train` finish it first")
    return [file.parent for file in files]


def export_run(run: Path, folder: Path) -> list[Path]:
    """Export a finished run, print each file's check, and return the files."""
    network, recipe = load_weights(run)
    written = write_models(network, recipe, np.load(run / CALIBRATION), folder)
    for path, gap in written.items():
        print(f"{path}: {path.stat().st_size / 1e6:.1f} MB, {gap:.3%} from the trained network")
    return list(written)


def export_float(network: DepthNetwork, recipe: Recipe, path: Path) -> None:
    """Write a checked float32 file, which needs no calibration images."""
    noise = np.random.default_rng(0).integers(0, 256, (1, *recipe.network.input, 3), np.uint8)
    recipe = dataclasses.replace(recipe, exports={path.stem: "float32"})
    write_models(network, recipe, noise, path.parent)

"""Trained weights with their recipe in one safetensors file: what export and fine-tuning read."""

import dataclasses
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.inference.catalog import MODELS
from mono_depth_ros.training.networks.network import DepthNetwork
from mono_depth_ros.training.recipe import Recipe, parse_recipe

RUN_WEIGHTS = "weights.safetensors"


def save_weights(network: DepthNetwork, recipe: Recipe, path: Path) -> None:
    """Store kernels as float16, and normalisation statistics whole."""
    tensors = {
        name: (value.half() if value.ndim > 1 else value).cpu().contiguous()
        for name, value in network.state_dict().items()
    }
    path.write_bytes(save(tensors, {"recipe": recipe.to_yaml()}))


def load_weights(name: str | Path) -> tuple[DepthNetwork, Recipe]:
    """Load a shipped model's weights, a finished run's, or a .safetensors file."""
    shipped = {path.stem: path for path in sorted(MODELS.glob("*.safetensors"))}
    path = shipped.get(str(name), Path(name))
    path = path / RUN_WEIGHTS if path.is_dir() else path
    try:
        with safe_open(path, "pt") as file:
            recipe = parse_recipe((file.metadata() or {})["recipe"], path)
    except (OSError, SafetensorError, KeyError):
        raise InputError(
            f"{path} holds no trained weights. Give a finished run's folder, its {RUN_WEIGHTS}, "
            f"or one of: {', '.join(shipped)}"
        ) from None
    network = DepthNetwork(dataclasses.replace(recipe.network, pretrained=False))
    network.load_state_dict(load_file(path))
    return network.eval(), recipe

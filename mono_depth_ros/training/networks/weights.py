"""Trained weights with their recipe in one safetensors file: what export and fine-tuning read."""

import dataclasses
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.inference.catalog import MODELS
from mono_depth_ros.training.data.cache import checksum
from mono_depth_ros.training.networks.network import LIGHT_DECODERS, DepthNetwork
from mono_depth_ros.training.recipe import Recipe, parse_recipe

RUN_WEIGHTS = "weights.safetensors"


def own_state(network: DepthNetwork, recipe: Recipe) -> dict[str, Tensor]:
    """Return the network's tensors, without those of a published backbone."""
    state = network.state_dict()
    if not recipe.network.borrows_backbone:
        return state
    return {k: v for k, v in state.items() if "adapter" in k or not k.startswith("encoder.")}


def load_own_state(network: DepthNetwork, recipe: Recipe, state: dict[str, Tensor]) -> None:
    """Load what `own_state` gave."""
    if state.keys() != own_state(network, recipe).keys():
        raise InputError("The stored tensors do not fit their recipe's network. Copy them again")
    network.load_state_dict(state, strict=False)


def weights_bytes(network: DepthNetwork, recipe: Recipe) -> bytes:
    """Return a weights file: kernels as float16, and normalisation statistics whole."""
    tensors = {
        name: (value.half() if value.ndim > 1 else value).cpu().contiguous()
        for name, value in own_state(network, recipe).items()
    }
    return save(tensors, {"recipe": recipe.to_yaml()})


def weights_path(name: str | Path) -> Path:
    """Return the file of a shipped model's weights, of a finished run's, or `name` itself."""
    path = _shipped().get(str(name), Path(name))
    return path / RUN_WEIGHTS if path.is_dir() else path


def weights_checksum(name: str | Path) -> str:
    """Return a short name for the tensors of a weights file."""
    tensors = load_file(weights_path(name))
    return checksum(*(tensors[key].numpy() for key in sorted(tensors)))


def load_weights(name: str | Path) -> tuple[DepthNetwork, Recipe]:
    """Load a shipped model's weights, a finished run's, or a .safetensors file."""
    path = weights_path(name)
    try:
        with safe_open(path, "pt") as file:
            recipe = parse_recipe((file.metadata() or {})["recipe"], path)
    except (OSError, SafetensorError, KeyError):
        raise InputError(
            f"{path} holds no trained weights. Give a finished run's folder, its {RUN_WEIGHTS}, "
            f"or one of: {', '.join(_shipped())}"
        ) from None
    shape = recipe.network
    network = DepthNetwork(dataclasses.replace(shape, pretrained=shape.borrows_backbone))
    load_own_state(network, recipe, load_file(path))
    return network.eval(), recipe


def first_network(recipe: Recipe) -> DepthNetwork:
    """Return the network that a run begins with: a new one, or that of the recipe's `start`.

    The two light decoders can start from each other at any size, and keep the layers they share.
    """
    if not recipe.start:
        return DepthNetwork(recipe.network)
    start, started = load_weights(recipe.start)
    old, new = started.network, recipe.network
    if old == new:
        return start
    both_light = old.decoder in LIGHT_DECODERS and new.decoder in LIGHT_DECODERS
    resized = dataclasses.replace(old, decoder=new.decoder, input=new.input, output=new.output)
    if not both_light or resized != new:
        raise InputError(f"{recipe.start} is {old}. Set `network` to that")
    network = DepthNetwork(dataclasses.replace(new, pretrained=False))
    start.decoder.context.resize(old.deepest, new.deepest)
    shared = start.state_dict()
    if old.decoder != new.decoder:
        shared = {k: v for k, v in shared.items() if not k.startswith("decoder.head.")}
    network.load_state_dict(shared, strict=False)
    return network


def _shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(MODELS.glob("*.safetensors"))}

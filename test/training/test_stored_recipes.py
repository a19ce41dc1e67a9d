"""Recipes and weights of format 1 open in every release."""

import dataclasses
import zlib
from pathlib import Path

import pytest

from mono_depth_ros.training.data.augment import WATER
from mono_depth_ros.training.data.corpus import SOURCES
from mono_depth_ros.training.networks.network import Architecture, DepthNetwork
from mono_depth_ros.training.recipe import load_recipe

RECIPES = sorted((Path(__file__).parents[1] / "stored/format1/recipes").glob("*.yaml"))
# A checksum of the names and shapes of the tensors that version 0.2.0 stored for each network.
STORED_TENSORS = {
    Architecture("v4", "light"): 965095446,
    Architecture("s75", "TDSConv2D"): 2935121896,
    Architecture("dinov2", "tokens", (192, 256), (48, 64)): 2539938372,
}


@pytest.mark.parametrize("path", RECIPES, ids=lambda path: path.stem)
def test_a_stored_recipe_names_a_known_network_and_known_sources(path):
    recipe = load_recipe(str(path))
    assert recipe.network in STORED_TENSORS
    assert {source.removesuffix(WATER) for source in recipe.batch} <= set(SOURCES)


@pytest.mark.parametrize("shape", STORED_TENSORS, ids=lambda shape: shape.decoder)
def test_stored_weights_still_fit_their_network(shape):
    state = DepthNetwork(dataclasses.replace(shape, pretrained=False)).state_dict()
    layout = repr(sorted((name, tuple(tensor.shape)) for name, tensor in state.items()))
    assert zlib.crc32(layout.encode()) == STORED_TENSORS[shape]

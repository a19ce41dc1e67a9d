"""Each shipped file against true depth that it never learnt from, with bounds near its figures."""

import numpy as np
import pytest

from mono_depth_ros import Camera, Pipeline, Settings
from mono_depth_ros.demo.scenes import motorcycle
from mono_depth_ros.evaluation.metrics import score
from mono_depth_ros.evaluation.outlines import steps_found
from mono_depth_ros.perception.imaging.pixels import resize
from mono_depth_ros.perception.inference.catalog import shipped_models
from mono_depth_ros.perception.inference.edgetpu_compile import unmapped_ops
from mono_depth_ros.perception.inference.model import Model
from mono_depth_ros.rendering import render_views

UNSEEN_SEED = 2_000_000
# REL and scaled REL on the Middlebury photo, where the best constant has 0.21.
ON_THE_PHOTO = {
    "terrestrial": (0.67, 0.165),
    "terrestrial_tpu": (0.67, 0.165),
    "terrestrial_tiny": (0.5, 0.135),
    "s75": (0.4, 0.135),
    "lmin": (0.35, 0.16),
}
# Scaled REL on rendered dives, as a share of a constant's.
ON_DIVES = {"underwater": 0.8, "underwater_tpu": 0.8, "large": 0.85, "large_permissive": 0.85}
# Scaled REL at most, and steps found at least, in rendered rooms.
IN_ROOMS = {"terrestrial": (0.25, 0.38), "large": (0.2, 0.55), "large_permissive": (0.2, 0.55)}


def views(kind):
    return [shot for n in range(4) for shot in render_views(kind, UNSEEN_SEED + n, 3, (256, 192))]


def depth_and_truth(name, shots):
    pipeline = Pipeline(Settings(model=name))
    cameras = [Camera.from_focal(256, 192, shot.fx) for shot in shots]
    return [
        (pipeline.process(s.rgb, c).depth, s.depth) for s, c in zip(shots, cameras, strict=True)
    ]


@pytest.fixture(scope="module")
def dives():
    return views("dives")


@pytest.fixture(scope="module")
def rooms():
    return views("rooms")


def test_every_shipped_model_has_a_bound():
    assert {*ON_THE_PHOTO, *ON_DIVES} == set(shipped_models())


@pytest.mark.parametrize("name", ON_THE_PHOTO)
def test_error_on_a_real_photo(name):
    frame = next(motorcycle().frames())
    pair = Pipeline(Settings(model=name)).process(frame.picture, frame.camera).depth, frame.truth
    rel, scaled_rel = ON_THE_PHOTO[name]
    assert score([pair])["rel"] < rel and score([pair], scaled=True)["rel"] < scaled_rel


@pytest.mark.parametrize("name", ON_DIVES)
def test_error_on_rendered_dives(name, dives):
    pairs = depth_and_truth(name, dives)
    constant = score([(np.ones((2, 2)), shot.depth) for shot in dives], scaled=True)["rel"]
    assert score(pairs, scaled=True)["rel"] < ON_DIVES[name] * constant


@pytest.mark.parametrize("name", IN_ROOMS)
def test_error_and_outlines_in_rendered_rooms(name, rooms):
    pairs, (scaled_rel, steps) = depth_and_truth(name, rooms), IN_ROOMS[name]
    assert score(pairs, scaled=True)["rel"] < scaled_rel
    assert np.nanmean([steps_found(*pair) for pair in pairs]) > steps


@pytest.mark.parametrize("name", ["terrestrial", "underwater"])
def test_an_edge_tpu_file_maps_and_stays_near_its_cpu_twin(name, dives):
    cpu, tpu = Model(name), Model(f"{name}_tpu")
    assert unmapped_ops(tpu.path) == []
    images = [resize(shot.rgb, cpu.input_size) for shot in dives]
    gaps = [np.abs(cpu.invoke(rgb)[0] - tpu.invoke(rgb)[0]).mean() for rgb in images]
    assert np.mean(gaps) < 0.03

import numpy as np
import pytest
import torch

from mono_depth_ros.errors import InputError
from mono_depth_ros.training.data import labels
from mono_depth_ros.training.data.corpus import Corpus
from mono_depth_ros.training.networks.network import Architecture, DepthNetwork
from mono_depth_ros.training.networks.weights import load_weights, weights_bytes
from mono_depth_ros.training.recipe import Recipe
from mono_depth_ros.training.validation import answers

CPU = torch.device("cpu")
SMALL_TEACHER = Architecture("dinov2", "pyramid", (32, 64), (16, 32), pretrained=False)


def write_teacher(path, metres):
    torch.manual_seed(0)
    network = DepthNetwork(SMALL_TEACHER)
    network.decoder.head.bias.data[0] = np.log(metres)
    path.write_bytes(weights_bytes(network, Recipe(SMALL_TEACHER)))
    return str(path)


def labelled(data, cache, teacher):
    recipe = Recipe(batch={"photos_indoor": 2}, teacher=teacher)
    return Corpus(data, cache, CPU).load(recipe)[0]["photos_indoor"][0]


def test_a_photo_is_labelled_once_for_each_teacher(data, tmp_path, monkeypatch):
    teacher = write_teacher(tmp_path / "teacher.safetensors", 2)
    photo = labelled(data, tmp_path, teacher)
    assert photo.gain == pytest.approx(1) and photo.hint.shape == (64, 2, 4)
    [(expected, _)] = answers(load_weights(teacher)[0], SMALL_TEACHER.input, [photo])
    np.testing.assert_allclose(photo.depth, expected, rtol=0.02)
    with monkeypatch.context() as patch:
        patch.setattr(labels.Teacher, "_run", None)
        np.testing.assert_array_equal(labelled(data, tmp_path, teacher).depth, photo.depth)
    write_teacher(tmp_path / "teacher.safetensors", 6)
    np.testing.assert_allclose(labelled(data, tmp_path, teacher).depth, 3 * photo.depth, rtol=0.01)


def test_a_network_without_tokens_cannot_teach(data, tmp_path):
    with pytest.raises(InputError, match="Set `teacher`"):
        labelled(data, tmp_path, "underwater")


def test_an_unsure_void_gives_no_label():
    maps = np.array([[0, 0, 0, 0], [0, 0, 0, 0], [-1, 0.1, 1, -1], [-1, -1, -1, 1]])
    depth = labels.to_depth(maps.reshape(1, 4, 1, 4))
    np.testing.assert_array_equal(depth.ravel(), [1, np.nan, np.inf, np.inf])


def test_an_underwater_label_keeps_its_shape_but_not_its_scale_or_the_murk():
    rgb = np.full((96, 128, 3), 120, np.uint8)
    rgb[48:] = np.random.default_rng(0).integers(0, 256, (6, 16, 3)).repeat(8, 0).repeat(8, 1)
    depth = np.linspace(4, 12, 128).repeat(96).reshape(128, 96).T.copy()
    depth[:4] = np.inf
    kept = labels.trusted_under_water(rgb, depth)
    assert np.isposinf(kept[:4]).all() and np.isnan(kept[4:36]).all()
    np.testing.assert_allclose(kept[60:], depth[60:] * labels.DIVER_DISTANCE / 8, rtol=0.02)


def test_the_test_split_is_never_read(data, tmp_path):
    sources, held_out = Corpus(data, tmp_path, CPU).load(Recipe())
    assert len(sources["nyu"]) + len(held_out["nyu"]) == 28


def test_renders_need_no_data_and_are_cached_by_their_size(tmp_path):
    for rows, columns in ((32, 64), (64, 64)):
        shape = Architecture(input=(rows, columns), output=(rows, columns))
        recipe = Recipe(shape, {"dives": 2}, scenes={"dives": 2})
        sources, held_out = Corpus(None, tmp_path, CPU).load(recipe)
        sample = sources["dives"][7]
        assert sample.rgb.shape == (2 * rows, 2 * columns, 3) and sample.underwater
        assert not set(sources["dives"].seeds) & set(held_out["dives"].seeds)
    assert len(list(tmp_path.glob("*/*.npz"))) == 2

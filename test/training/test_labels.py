import cv2
import numpy as np
import pytest
import torch

from mono_depth_ros.training.data import features, labels
from mono_depth_ros.training.data.corpus import Corpus

CPU = torch.device("cpu")


def encode(pictures, device):
    """Stands in for the 350 MB backbone: each patch's token repeats its colour."""
    colours = np.stack([cv2.resize(p, features.GRID[::-1]).reshape(-1, 3) for p in pictures])
    tokens = np.concatenate([colours.mean(1, keepdims=True), colours], 1) / 64 - 2
    return np.tile(tokens, features.WIDTH // 3).astype(np.float16)


@pytest.fixture
def small_teachers(write_recipe, monkeypatch):
    tuned = write_recipe("encoder: dinov2, decoder: tokens, input: [192, 256], output: [48, 64]", 1)
    monkeypatch.setattr(features, "encode", encode)
    monkeypatch.setitem(labels.VIEWS, "nyu", 32)
    teaching = labels.Teaching({"nyu": 32}, 30, 0.6, tuned)
    monkeypatch.setitem(labels.TEACHINGS, "photos_indoor", teaching)


def test_teachers_label_photos_once(small_teachers, data, tmp_path, monkeypatch):
    photo = Corpus(data, tmp_path, CPU).training("photos_indoor")[0]
    assert photo.gain == pytest.approx(1) and photo.hint.shape == (64, *features.GRID)
    assert 0.3 < np.nanmedian(photo.depth[-8:]) < 16
    monkeypatch.setattr(labels.Labeller, "label", None)
    again = Corpus(data, tmp_path, CPU).training("photos_indoor")[0]
    np.testing.assert_array_equal(again.depth, photo.depth)


def test_a_label_is_the_mean_of_both_teachers_the_right_way_round(
    small_teachers, data, tmp_path, monkeypatch
):
    def red_as_log_depth(pictures):
        red = np.stack([cv2.resize(rgb, (64, 48))[..., 0] / 255 for rgb in pictures])
        return np.stack([red, red, red - 3], 1).astype(np.float32)

    monkeypatch.setattr(labels.Teacher, "answer", lambda _, __, rgb: red_as_log_depth(rgb) + 1)
    monkeypatch.setattr(labels, "network_maps", lambda _, rgb: red_as_log_depth(rgb))
    photo = Corpus(data, tmp_path, CPU).training("photos_indoor")[0]
    expected = red_as_log_depth([photo.rgb])[0, 0] + 0.5
    assert np.abs(np.log(photo.depth) - expected).mean() < 0.03
    assert np.abs(expected - expected[:, ::-1]).mean() > 0.08
    # The teachers' scales are a factor of e apart, which is four times the gap that halves trust.
    assert photo.scale_weight == pytest.approx(0.6 / 17, rel=0.05)


def test_an_unsure_void_gives_no_label():
    maps = np.array([[0, 0, 0], [0, 0, 0], [-1, 0.1, 1]]).reshape(1, 3, 1, 3)
    np.testing.assert_array_equal(labels.to_depth(maps).ravel(), [1, np.nan, np.inf])


def test_the_test_split_is_never_read(data, tmp_path):
    corpus = Corpus(data, tmp_path, CPU)
    assert len(corpus.training("nyu")) + len(corpus.validation("nyu")) == 28


def test_stretching_moves_scale_away_from_a_usual_room_and_keeps_shape():
    shape = np.array([[0.5, 2.0]])
    rooms = labels.ROOM * np.array([0.5, 1, 2])[:, None, None] * shape
    expected = labels.ROOM * np.array([0.25, 1, 4])[:, None, None] * shape
    np.testing.assert_allclose(np.exp(labels.stretched(np.log(rooms), 2)), expected)

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mono_depth_ros.evaluation import metrics
from mono_depth_ros.evaluation.metrics import Measured, Tally, score


def test_equations_on_four_pixels():
    truth = np.array([[1.0, 2.0, 4.0, 8.0]])
    found = score([(np.array([[1.0, 3.0, 2.0, 9.0]]), truth)])
    logs = np.log([1, 1.5, 0.5, 1.125])
    assert found == pytest.approx(
        {
            "rmse": 1.5**0.5,
            "rel": 1.125 / 4,
            "d1": 0.5,
            "d2": 0.75,
            "d3": 0.75,
            "log10": np.abs(logs).mean() / np.log(10),
            "silog": 100 * logs.std(),
            "coverage": 1,
        },
        rel=1e-5,
    )


@pytest.mark.parametrize("missing", [np.nan, np.inf, -np.inf, 0])
def test_a_missing_prediction_is_a_miss(missing):
    found = score([(np.array([[2.0, missing]]), np.full((1, 2), 2.0))])
    assert (found["rel"], found["d1"], found["coverage"], found["log10"]) == (0.5, 0.5, 0.5, 0)
    assert found["rmse"] == pytest.approx(2**0.5)


def test_unmeasured_truth_is_not_scored():
    truth = np.array([[2.0, 0, np.nan, np.inf, 65.0, -1]])
    assert score([(np.full((3, 3), 2.0), truth), (np.ones((2, 2)), np.zeros((2, 2)))])["rel"] == 0


def test_per_image_pooled_and_bands_differ_as_they_should():
    tally = Tally()
    for truth, guess in ((np.full((1, 1), 1.5), 3.0), (np.full((1, 3), 4.0), 4.0)):
        tally.add(np.full(truth.size, guess, np.float32), Measured(truth))
    found = tally.summary()
    assert (found.per_image.rel, found.pooled.rel) == (0.5, 0.25)
    bands = [(band.from_m, band.pixels, band.rel) for band in found.bands]
    assert bands == [(1, 1, 1), (3, 3, 0)]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.floats(0.1, 10))
def test_median_scaling_removes_any_scale(seed, factor):
    guess, truth = np.random.default_rng(seed).uniform(0.5, 30, (2, 5, 3 + seed % 2))
    expected = score([(guess * np.median(truth / guess), truth)])
    assert score([(guess * factor, truth)], scaled=True) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("stride", [1, 2, 3])
def test_shifted_grids_cover_the_resized_prediction(stride):
    guess = np.random.default_rng(0).uniform(2, 3, (6, 8)).astype(np.float32)
    whole = np.zeros((25, 31))
    for phase in range(stride**2):
        measured = Measured(np.ones(whole.shape), stride, phase)
        columns, rows = measured.pixels()
        whole[rows, columns] += measured.sample(guess)
    np.testing.assert_allclose(whole, cv2.resize(guess, (31, 25)), atol=0.03)


def test_a_hole_does_not_grow_or_bleed_when_resized():
    found = score([(np.array([[2.0, np.nan]]), np.full((4, 8), 2.0))])
    assert (found["coverage"], found["rel"]) == (0.5, pytest.approx(0.5))


def test_leaving_out_the_least_certain_fifth():
    guess, truth = np.array([1.1, 1.1, 1.1, 1.1, 1.6, 0]), np.ones(6)
    assert metrics.certain_rel(guess, truth, guess) == pytest.approx((0.2, 0.1))
    assert metrics.certain_rel(guess, truth, truth) == pytest.approx((0.2, 0.2))

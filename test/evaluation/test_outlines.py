import math

import cv2
import numpy as np
import pytest

from mono_depth_ros.evaluation.outlines import steps_found


def doorway():
    truth = np.full((96, 128), 2, np.float32)
    truth[:, 40:80] = 3
    return truth


def test_every_step_is_found_at_any_scale_and_size():
    assert steps_found(3 * doorway(), doorway()) == 1
    assert steps_found(doorway(), doorway().repeat(3, 0).repeat(3, 1)) == 1


def test_a_blurred_reversed_or_unknown_step_is_not_found():
    for predicted in (cv2.blur(doorway(), (31, 1)), 5 - doorway(), doorway() * np.nan):
        assert steps_found(predicted, doorway()) == 0


def test_one_of_two_edges_is_half():
    predicted = doorway()
    predicted[:, 80:] = 3
    assert steps_found(predicted, doorway()) == pytest.approx(0.5)


def test_holes_and_sky_in_the_ground_truth_are_no_steps():
    truth = np.full((96, 128), 2, np.float32)
    truth[:20], truth[50:60] = np.inf, 0
    assert math.isnan(steps_found(doorway(), truth))

"""The adjustment of views and points, on exact sightings."""

import numpy as np
import pytest

from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.scale.motion.adjustment import Points, adjust


@pytest.mark.parametrize("start", [0.3, 1e-6, 1e-200])
def test_parallax_brings_points_back_from_any_guess(start):
    rng = np.random.default_rng(0)
    rays, truth = rng.uniform(-0.6, 0.6, (60, 2)), 1 / rng.uniform(1, 6, 60)
    views = [Pose(np.eye(3), np.array([0.1 * number, 0, 0])) for number in (1, 2, 3)]
    seen = np.array([rays - np.outer(truth, view.translation[:2]) for view in views])
    guess = np.full(60, start)
    points = Points(rays, guess, np.full(60, np.inf), guess)
    found = adjust(points, seen, views, views, 0.002, 10, False).points
    np.testing.assert_allclose(found.inverse_depth, truth, rtol=0.1)

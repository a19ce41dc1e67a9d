import cv2
import numpy as np
import pytest

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.products.cloud import back_project, flying_points
from mono_depth_ros.perception.products.depth import (
    apply_limits,
    colourise,
    resize_depth,
    to_millimetres,
)

INF, NAN = np.inf, np.nan


def row(*values):
    return np.array([values], np.float32)


def test_a_point_between_two_surfaces_flies():
    depth = row(1, 1, 2.5, 4, 4)
    assert flying_points(depth, 0.04).tolist() == [[False, False, True, False, False]]
    assert flying_points(depth.T, 0.04).ravel().tolist() == [False, False, True, False, False]


@pytest.mark.parametrize("values", [(4, 4, 1, 4, 4), (1, 1, 4, 4), (1, 1, INF, INF), (1, NAN, 4)])
def test_thin_objects_and_clean_edges_stay(values):
    assert not flying_points(row(*values), 0.04).any()


def test_a_blurred_edge_leaves_no_trail():
    depth = np.exp(cv2.GaussianBlur(np.log(row(*[1] * 10, *[4] * 10)), (0, 0), 1))
    kept = depth[~flying_points(depth, 0.04)]
    assert ((kept < 1.15) | (kept > 3.5)).all() and len(kept) >= 16


def test_floors_stay_at_any_slant_up_to_the_horizon():
    rays, rng = Camera.from_fov(64, 48, 80).rays, np.random.default_rng(0)
    for normal in rng.uniform((-0.4, 0.5, -0.2), (0.4, 1, 0.5), (30, 3)).astype(np.float32):
        inverse = rays @ normal
        depth = np.where(inverse > 0, 1 / inverse, np.float32(INF))
        assert flying_points(depth, 0.04)[depth < 60].mean() < 0.002


def test_a_plane_back_projects_to_a_plane_in_colour():
    camera, normal = Camera(8, 6, 9, 10, 3.2, 2.9), np.array([0.1, 0.2, 0.5], np.float32)
    rgb = np.full((6, 8, 3), (200, 100, 50), np.uint8)
    cloud = back_project(1 / (camera.rays @ normal), rgb, camera)
    np.testing.assert_allclose(cloud[..., :3] @ normal, 1, rtol=1e-5)
    assert cloud[5, 7, 0] / cloud[5, 7, 2] == pytest.approx((7 - 3.2) / 9)
    assert cloud[0, 0, 3].tobytes() == bytes([50, 100, 200, 0])


def test_millimetres_never_wrap():
    depth = row(1.234, 70, NAN, INF, -INF, 65.5, 65.536)
    assert to_millimetres(depth).tolist() == [[1234, 0, 0, 0, 0, 65500, 0]]


def test_limits_give_infinities_and_do_not_clamp():
    result = apply_limits(row(0.1, 1, 20, NAN, INF), 0.5, 10)
    np.testing.assert_array_equal(result, row(-INF, 1, INF, NAN, INF))


def test_resizing_smooths_surfaces_and_invents_none():
    large = resize_depth(row(1, 1, 4, 4, INF, INF, NAN, 2), (80, 3))
    assert set(large[~np.isnan(large)].tolist()) == {1, 4, INF, 2}
    assert np.isnan(large).mean() == 1 / 8
    assert len(np.unique(resize_depth(row(1, 1.05, 1.1, 1.15), (40, 1)))) > 25


def test_the_preview_tells_every_kind_of_value_apart():
    colours = colourise(row(-INF, 0.2, 2, 60, INF, NAN), 0.2, 60)[0].tolist()
    assert len(set(map(tuple, colours))) == 6
    assert np.argmax(colours[1]) == 0 and np.argmax(colours[3]) == 2

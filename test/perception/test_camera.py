import math

import cv2
import numpy as np
import pytest

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.settings import Settings

K = [500, 0, 310, 0, 490, 250, 0, 0, 1]
P = [420, 0, 315, 0, 0, 440, 245, 0, 0, 0, 1, 0]
LENSES = {
    "plumb_bob": [-0.3, 0.1, 0.002, -0.003, -0.01],
    "rational_polynomial": [0.5, 0.1, 0.002, 0.001, 0.01, 0.9, 0.15, 0.02],
    "equidistant": [-0.05, 0.01, 0.002, -0.001],
}


def opencv_pixels(points, model):
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    arguments = np.zeros(3), np.zeros(3), np.reshape(K, (3, 3)) * 1.0, np.array(LENSES[model])
    return project(np.array(points, float).reshape(-1, 1, 3), *arguments)[0].reshape(-1, 2)


@pytest.mark.parametrize("k", [[0] * 9, [1, 0, 0, 0, 1, 0, 0, 0, 1], [math.nan] * 9, []])
def test_placeholder_calibrations_are_refused(k):
    with pytest.raises(InputError, match="horizontal_fov_deg"):
        Camera.from_info(640, 480, k, [], [0] * 12)


def test_either_matrix_serves_and_both_are_published():
    from_k = Camera.from_info(640, 480, K, [], [0] * 12)
    from_p = Camera.from_info(640, 480, [0] * 9, [], P)
    assert from_k.k == K and from_k.p == [500, 0, 310, 0, 0, 490, 250, 0, 0, 0, 1, 0]
    assert from_p.p == P and from_p.k[0] == 420
    assert all(type(value) is float for value in from_k.k + from_k.p)


def test_rectified_images_use_p_alone():
    camera = Camera.from_info(640, 480, K, LENSES["plumb_bob"], P, rectified=True)
    assert camera.is_pinhole and camera.p == P


def test_binning_and_roi():
    camera = Camera.from_info(640, 480, K, binning=(2, 2), roi=(100, 50, 400, 300))
    assert camera == Camera(200, 150, 250, 245, 104.75, 99.75)
    with pytest.raises(InputError, match="ROI"):
        Camera.from_info(640, 480, K, roi=(300, 0, 400, 300))


def test_a_calibration_fits_images_of_its_own_shape_only():
    camera = Camera.from_fov(640, 480, 90)
    small = camera.fitted((64, 48))
    assert (small.fx, small.cx, small.cy) == pytest.approx((32, 31.5, 23.5))
    with pytest.raises(InputError, match="640x480.*1920x1080"):
        camera.fitted((1920, 1080))


def test_an_unknown_lens_model_is_refused():
    with pytest.raises(InputError, match="double_sphere"):
        Camera.from_info(640, 480, K, [0.1, 0.5], P, "double_sphere")


@pytest.mark.parametrize("model", LENSES)
def test_distortion_agrees_with_opencv(model):
    x, y = np.random.default_rng(0).uniform(-0.7, 0.7, (2, 50))
    pixels = Camera.from_info(640, 480, K, LENSES[model], P, model).project(x, y)
    expected = opencv_pixels(np.column_stack([x, y, np.ones(50)]), model)
    np.testing.assert_allclose(np.column_stack(pixels), expected, atol=1e-6)


def spot_in_cloud(pipeline, camera, pixel):
    """Where a white spot at `pixel` ends up in the cloud."""
    rgb = cv2.circle(
        np.zeros((480, 640, 3), np.uint8), np.rint(pixel).astype(int), 14, [255] * 3, -1
    )
    frame = pipeline.process(rgb, camera)
    weights = frame.rgb[..., :1] / frame.rgb[..., 0].sum()
    return np.nansum(frame.points[..., :3] * weights, axis=(0, 1))


@pytest.mark.parametrize("size", ["model", "camera"])
@pytest.mark.parametrize("model", LENSES)
def test_the_cloud_is_right_for_a_distorted_lens(tiny_model, model, size):
    pipeline = Pipeline(Settings(model=tiny_model, reject_blank=False, output_size=size))
    camera, point = Camera.from_info(640, 480, K, LENSES[model], P, model), (1.2, -0.8, 2)
    found = spot_in_cloud(pipeline, camera, opencv_pixels([point], model)[0])
    np.testing.assert_allclose(found, point, atol=0.015)


def test_a_flat_port_bends_rays_by_snells_law(tiny_model, make_picture):
    pipeline = Pipeline(Settings(model=tiny_model, reject_blank=False, flat_port=True))
    camera = Camera.from_fov(640, 480, 80)
    in_air = math.asin(1.333 * math.sin(math.atan(0.9 / 2)))
    found = spot_in_cloud(pipeline, camera, (camera.cx + camera.fx * math.tan(in_air), camera.cy))
    np.testing.assert_allclose(found, (0.9, 0, 2), atol=0.01)
    frame = pipeline.process(make_picture(), camera)
    assert 52 < frame.camera.horizontal_fov_deg < 57.7 and np.isfinite(frame.depth).all()


def test_what_the_lens_did_not_see_is_unknown(tiny_model, make_picture):
    camera = Camera.from_info(640, 480, K, [0.4, 0, 0, 0, 0])
    depth = Pipeline(Settings(model=tiny_model)).process(make_picture(), camera).depth
    assert np.isnan(depth[0, 0]) and np.isfinite(depth[8:-8, 8:-8]).all()


@pytest.mark.parametrize(
    ("size", "shape"), [((640, 480), (48, 64)), ((1920, 1080), (36, 64)), ((360, 640), (114, 64))]
)
def test_any_aspect_ratio_keeps_its_field_of_view(tiny_model, make_picture, size, shape):
    frame = Pipeline(Settings(model=tiny_model, horizontal_fov_deg=90)).process(make_picture(*size))
    assert frame.depth.shape == frame.rgb.shape[:2] == frame.camera.size[::-1] == shape
    assert frame.camera.horizontal_fov_deg == pytest.approx(90)
    assert frame.camera.fy == pytest.approx(frame.camera.fx, rel=0.01)


@pytest.mark.parametrize(
    "extra", [[0, 0, 0, 0, 2e-4, -5e-4], [0.01, -0.004, 0.006, 0.002, 0.05, -0.03]]
)
def test_a_thin_prism_and_a_tilted_sensor_agree_with_opencv(extra):
    d = LENSES["rational_polynomial"] + extra
    points = np.random.default_rng(0).uniform((-0.7, -0.7, 1), (0.7, 0.7, 1), (50, 3))
    camera = Camera.from_info(640, 480, K, d, P, "rational_polynomial")
    matrix = np.reshape(K, (3, 3)) * 1.0
    expected = cv2.projectPoints(points, np.zeros(3), np.zeros(3), matrix, np.array(d))[0][:, 0]
    np.testing.assert_allclose(np.column_stack(camera.project(*points.T[:2])), expected, atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "d", [[-5, 0, 0, 0, 0], [50, 0, 0, 0, 0], [0, 0, 3, 0, 0], [1e30] * 5, [0.0] * 12 + [1.4, 0]]
)
def test_a_distortion_that_wrecks_the_image_is_refused(d):
    with pytest.raises(InputError, match="no real lens"):
        Camera.from_info(640, 480, K, d, P)


def test_corners_where_the_polynomial_turns_back_are_unknown():
    camera = Camera.from_info(640, 480, K, [0.1, 0, 0, 0, -1.5])
    seen = camera.rectify(np.ones((48, 64), np.float32), (64, 48), outside=0)
    assert not seen[0, -1] and seen[8:-8, 8:-8].all()


def test_a_p_that_shows_next_to_nothing_gives_way_to_k():
    p = [30, 0, 315, 0, 0, 30, 245, 0, 0, 0, 1, 0]
    assert Camera.from_info(640, 480, K, [0.05, 0, 0, 0, 0], p).pinhole.k == K


def test_a_fisheye_says_how_much_of_its_view_is_left_out():
    focal = 320 / (math.pi / 2)
    k = [focal, 0, 319.5, 0, focal, 239.5, 0, 0, 1]
    note = Camera.from_info(640, 480, k, [0] * 4, (), "equidistant").crop_note
    assert "180 degrees" in note and "middle 115" in note
    assert not Camera.from_info(640, 480, K, LENSES["plumb_bob"], P).crop_note


@pytest.mark.parametrize("size", [(1, 1), (2, 1), (1, 2), (2, 2), (2, 300), (300, 1)])
@pytest.mark.parametrize("options", [{}, {"restoration": True, "flat_port": True}])
@pytest.mark.parametrize("output_size", ["model", "camera"])
def test_an_image_of_a_pixel_or_two_gives_every_product(tiny_model, size, options, output_size):
    settings = Settings(model=tiny_model, reject_blank=False, output_size=output_size, **options)
    frame = Pipeline(settings).process(np.full((*size[::-1], 3), 90, np.uint8), stamp=0)
    assert frame.points.shape[:2] == frame.depth.shape == frame.uncertainty.shape
    assert frame.preview_jpeg and frame.scan

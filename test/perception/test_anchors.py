import math

import cv2
import numpy as np
import pytest

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.facts import ModelFacts
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.scale.anchoring import Anchors
from mono_depth_ros.perception.scale.fusion import ScaleFilter
from mono_depth_ros.perception.scale.locator import Locator
from mono_depth_ros.perception.scale.measurement import Measurement
from mono_depth_ros.perception.scale.readings import Sensors
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.rendering import render_dive

CAMERA = Camera.from_fov(64, 48, 80)
FACTS = ModelFacts("depth", 0, 1)


def scene(seed):
    """True log depth, a prediction that is off in scale and shape, and noisy measured points."""
    rng = np.random.default_rng(seed)
    truth, error = (cv2.resize(rng.normal(0, s, (3, 4)).astype("f4"), (64, 48)) for s in (0.5, 0.2))
    u, v = rng.integers((64, 48), size=(3000, 2)).T
    points = np.column_stack([u, v, np.exp(truth[v, u]) * rng.normal(1, 0.02, 3000)])
    return truth, truth + error - 0.6, points


def corrected(log_depth, points, sigma=0.04):
    measured = Measurement(
        "points", 0, np.column_stack([points, np.broadcast_to(sigma, len(points))])
    )
    return ScaleFilter(FACTS).fuse(log_depth, None, [measured], None).log_depth


def status_of(log_depth, camera, sensors, settings):
    placement = Locator(sensors, settings).place(0)
    measurements, notes = Anchors().measure(log_depth, camera, placement, 0)
    return ScaleFilter(FACTS).fuse(log_depth, None, measurements, 0, notes=notes).status


def rel_after(count, outlier_every=None):
    errors = []
    for seed in range(20):
        truth, predicted, points = scene(seed)
        if outlier_every:
            points[::outlier_every, 2] *= 3 if seed % 2 else 0.3
        errors.append(np.abs(np.exp(corrected(predicted, points[:count]) - truth) - 1).mean())
    return np.mean(errors)


def test_more_points_correct_more_of_the_shape():
    assert rel_after(4) < 0.15 and rel_after(50) < 0.04 and rel_after(3000) < 0.035


@pytest.mark.parametrize("count", [5, 50])
def test_one_outlier_in_five_barely_matters(count):
    assert rel_after(count, 5) < rel_after(count) + 0.025


def test_a_point_on_a_near_object_leaves_the_background_alone():
    predicted = np.full((48, 64), math.log(8), np.float32)
    predicted[20:28, 28:36] = 0
    wall = [(u, v, 8) for u in (5, 32, 58) for v in (5, 42)]
    points = np.array([*wall, (30, 22, 1.4), (33, 25, 1.4)])
    depth = np.exp(corrected(predicted, points))
    assert depth[24, 32] == pytest.approx(1.4, rel=0.04)
    assert depth[24, 38] == pytest.approx(8, rel=0.04)


@pytest.fixture
def look(make_model, make_picture):
    """A pipeline whose network sees a wall at 2 m; pipeline.at(stamp) gives a frame."""

    def make(model=None, **settings):
        pipeline = Pipeline(Settings(model=model or make_model(scale_error=0.3), **settings))
        pipeline.at = lambda stamp: pipeline.process(make_picture(128, 96), stamp=stamp)
        return pipeline

    return make


def test_a_forward_range_sets_the_scale_from_where_it_is_mounted(look):
    pipeline = look(range_pitch_deg=0, range_position=[0.5, 0, -0.2])
    pipeline.sensors.add_range(10.0, 4.5, math.radians(25))
    frame = pipeline.at(10.1)
    np.testing.assert_allclose(frame.depth, 5, rtol=0.01)
    assert frame.anchor.source == "range" and frame.anchor.age == pytest.approx(0.1)


def test_the_beam_width_decides_what_the_echo_came_from():
    log_depth = np.full((48, 64), math.log(4), np.float32)
    log_depth[:, 34:] = 0  # Beside the axis, within a wide beam.
    for beam, scale in ((1, 0.5), (30, 2)):
        (sensors := Sensors()).add_range(0, 2.0, math.radians(beam))
        status = status_of(log_depth, CAMERA, sensors, Settings(range_pitch_deg=0))
        assert status.scale == pytest.approx(scale, rel=0.03)


def test_a_down_looking_range_is_not_applied_to_a_wall(look):
    pipeline = look()
    pipeline.sensors.add_range(0, 1.0)
    frame = pipeline.at(0)
    assert not frame.anchor.anchored and "ground" in frame.anchor.note
    np.testing.assert_allclose(frame.depth, 2, rtol=1e-5)


def ground_status(shot, settings, metres, attitude=None, imu_stamp=0):
    """Anchor a rendered dive whose depth was predicted at half its true size."""
    sensors = Sensors()
    sensors.add_range(0, metres, math.radians(25))
    if attitude:
        sensors.add_imu(imu_stamp, *attitude)
    log_depth = np.log(np.where(np.isfinite(shot.depth), shot.depth / 2, np.float32("nan")))
    return status_of(log_depth, Camera.from_focal(64, 48, shot.fx), sensors, settings)


@pytest.mark.parametrize("pitch", [0, 20, 45, 90])
def test_altitude_sets_the_scale_through_the_ground(pitch):
    shot = render_dive(1, (64, 48), altitude=1.2, pitch=pitch, roll=0, fov=80, flat=True, water="I")
    settings = Settings(camera_pitch_deg=pitch, range_position=[-0.2, 0, -0.15])
    status = ground_status(shot, settings, 1.05)
    assert status.source == ("range" if pitch == 90 else "ground")
    assert status.scale == pytest.approx(2, rel=0.02)


def test_the_imu_gives_the_tilt_by_attitude_or_by_gravity():
    shot = render_dive(1, (64, 48), altitude=1.2, pitch=25, roll=12, fov=80, flat=True, water="I")
    pitch, roll = math.radians(25), math.radians(12)
    cp, sp, cr, sr = (f(angle / 2) for angle in (pitch, roll) for f in (math.cos, math.sin))
    up = np.array(
        [-math.sin(pitch), math.cos(pitch) * math.sin(roll), math.cos(pitch) * math.cos(roll)]
    )
    attitude = (sr * cp, cr * sp, -sr * sp, cr * cp)
    for reading in ([attitude], [(0, 0, 0, 0), 9.81 * up]):
        status = ground_status(shot, Settings(), 1.2 / up[2], reading)
        assert status.scale == pytest.approx(2, rel=0.01)
    assert not ground_status(shot, Settings(), 1.2).anchored  # It is not level, as is assumed.
    assert "IMU" in ground_status(shot, Settings(), 1.2, [attitude], imu_stamp=-9).note


def test_rough_seabeds_give_the_scale_or_none():
    errors = []
    for seed in range(48):
        shot = render_dive(seed, (64, 48), altitude=1.5, pitch=20, roll=0, fov=80, water="I")
        status = ground_status(shot, Settings(camera_pitch_deg=20), shot.altitude)
        errors += [abs(status.scale / 2 - 1)] * status.anchored
    assert len(errors) >= 24 and np.median(errors) < 0.1


@pytest.mark.parametrize("metres", [0, -1, 0.2, 100, math.inf, -math.inf, math.nan])
def test_lost_echoes_are_not_ranges(look, metres):
    pipeline = look(range_pitch_deg=0)
    assert not pipeline.sensors.add_range(0, metres, 0.4, 0.2, 100)
    assert not pipeline.at(0).anchor.anchored and pipeline.sensors.rejected == 1


def test_a_late_frame_uses_the_reading_made_with_it(look):
    pipeline = look(range_pitch_deg=0)
    for tenth in range(20):
        pipeline.sensors.add_range(tenth / 10, 3 + tenth / 10)
    assert pipeline.at(0.5).depth[24, 32] == pytest.approx(3.5, rel=0.01)


def test_the_scale_is_held_while_uncertainty_grows_and_then_dropped(look):
    pipeline = look(range_pitch_deg=0)
    pipeline.sensors.add_range(100, 4.0)
    frames = [pipeline.at(stamp) for stamp in (100, 101, 102.5, 104, 7)]
    assert [frame.depth[0, 0] for frame in frames] == pytest.approx([4, 4, 4, 2, 2], rel=0.01)
    assert [frame.anchor.age for frame in frames] == [0, 1, 2.5, math.inf, math.inf]
    doubts = [float(frame.uncertainty[0, 0]) for frame in frames[:4]]
    assert doubts == sorted(set(doubts)) and doubts[3] == pytest.approx(math.hypot(0.1, 0.3))
    assert "4.0 s older" in frames[3].anchor.note and "newer" in frames[4].anchor.note


def test_a_fish_in_the_beam_is_ignored_and_a_lasting_change_is_followed(look):
    pipeline, depths = look(range_pitch_deg=0), []
    for index, metres in enumerate([4, 1, 4, 4, 4, 4, 12, 4, 4, 4, 4, 6, 6, 6]):
        pipeline.sensors.add_range(index / 10, metres)
        depths += [pipeline.at(index / 10 + delay).depth[24, 32] for delay in (0, 0.02, 0.04)]
    assert depths == pytest.approx([4] * 39 + [6] * 3, rel=0.01)


def test_points_come_in_the_optical_frame_or_the_sensors_own(look):
    optical = np.array([[1, 0.5, 5], [-1, 0.5, 5], [0, -1, 5], [0, 0, -5], [np.nan, 0, 1]])
    # A sensor 1 m ahead whose axes are forward, right, down.
    mounted = look(anchor_frame="dvl", anchor_position=[1, 0, 0], anchor_rpy_deg=[180, 0, 0])
    mounted.sensors.add_points(0, optical[:, [2, 0, 1]] - (1, 0, 0), frame_id="dvl")
    (direct := look()).sensors.add_points(0, optical)
    frame = direct.at(0)
    np.testing.assert_allclose(frame.depth, 5, rtol=0.08)
    np.testing.assert_allclose(mounted.at(0).depth, frame.depth, rtol=1e-4)
    assert frame.anchor.source == "points" and frame.uncertainty.dtype == np.float32
    assert frame.uncertainty[28, 41] < frame.uncertainty[0, 0] < math.hypot(0.1, 0.3) / 2


def test_anchors_follow_the_lens(look, make_model, make_picture):
    rgb = make_picture()
    rgb[..., 0], rgb[200:280, 540:600, 0] = 128, 200
    camera = Camera.from_info(640, 480, [500, 0, 320, 0, 500, 240, 0, 0, 1], [-0.4, 0.1, 0, 0])
    pipeline = look(make_model(gain=1))
    expected = pipeline.process(rgb, camera).depth
    frame = pipeline.process(rgb, camera, anchors=[[560, 240, expected.max()]])
    np.testing.assert_allclose(frame.depth, expected, rtol=0.01)


def test_relative_depth_needs_an_anchor_in_every_frame(look, make_model):
    pipeline = look(make_model(math.e**50, output="relative_depth"), range_pitch_deg=0)
    assert np.isnan(pipeline.at(0).depth).all() and "relative" in pipeline.at(0).warning
    pipeline.sensors.add_range(0, 3.0)
    np.testing.assert_allclose(pipeline.at(0).depth, 3, rtol=0.01)
    assert np.isnan(pipeline.at(1).depth).all()


def test_points_give_relative_inverse_depth_its_scale_and_offset(look, make_model, make_picture):
    rgb = make_picture(128, 96)
    depth = 1 / (0.02 * (20 + 10 * (rgb[..., 0] - 127.5) / 64) + 0.15)
    points = [(u, v, depth[v, u]) for u, v in ((4, 4), (60, 20), (100, 84), (28, 68), (84, 44))]
    pipeline = look(make_model(math.e**20, gain=10, output="relative_inverse_depth"))
    frame = pipeline.process(rgb, anchors=np.array(points))
    np.testing.assert_allclose(frame.depth, depth[::2, ::2], rtol=0.01)


def test_an_absurd_point_among_good_ones_is_ignored(look, make_picture):
    points = np.array([(10, 10, 5), (110, 10, 5), (64, 48, 5000), (10, 80, 5), (110, 80, 5)])
    frame = look().process(make_picture(128, 96), anchors=points)
    np.testing.assert_allclose(frame.depth, 5, rtol=0.02)

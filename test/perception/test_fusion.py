"""The filter that weighs measurements. Unless a test says otherwise, the network sees 2 m."""

import dataclasses
import math

import cv2
import numpy as np
import pytest

from mono_depth_ros import Camera, Pipeline, Settings
from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.facts import ModelFacts
from mono_depth_ros.perception.geometry.pose import IDENTITY, OPTICAL, Pose
from mono_depth_ros.perception.scale.anchoring import Anchors
from mono_depth_ros.perception.scale.fusion import ScaleFilter
from mono_depth_ros.perception.scale.grid import DepthGrid
from mono_depth_ros.perception.scale.measurement import Measurement
from mono_depth_ros.perception.scale.placement import Placement
from mono_depth_ros.perception.scale.stillness import Viewpoint

WALL = np.full((48, 64), math.log(2), np.float32)
UNMEASURED = pytest.approx(math.hypot(0.1, 0.5))
SPOTS = np.array([(u, v) for u in range(4, 64, 11) for v in range(4, 48, 10)], float)


def echo(metres, source="range"):
    return lambda stamp: Measurement(source, stamp, log_scale=math.log(metres / 2), sigma=0.03)


def cloud(metres, count=30, source="points", sigma=0.04, **more):
    points = np.column_stack(np.broadcast_arrays(*SPOTS.T, metres, sigma))[:count]
    return lambda stamp: Measurement(source, stamp, points, **more)


def motion(metres):
    return lambda stamp: dataclasses.replace(
        cloud(metres, source="motion", redundant=True)(stamp), sigma=0.05
    )


class Video:
    """Ten frames a second."""

    def __init__(self, output="log_depth"):
        self._filter, self._frames = ScaleFilter(ModelFacts(output, 0, 1, scale_error=0.5)), 0

    def show(self, *sources, frames=1, network=WALL, viewpoint=None):
        for _ in range(frames):
            stamp, self._frames = self._frames / 10, self._frames + 1
            measurements = [source(stamp) for source in sources]
            error = np.full_like(network, 0.1)
            self.estimate = self._filter.fuse(network, error, measurements, stamp, viewpoint)
        self.status, self.error = self.estimate.status, float(np.median(self.estimate.error))
        return pytest.approx(math.exp(np.median(self.estimate.log_depth)), rel=0.03)


@pytest.mark.parametrize("source", [echo(15), cloud(15, 1), cloud(15, 4)])
def test_one_sensor_cannot_push_the_scene_several_times_further(source):
    video = Video()
    assert video.show(source, frames=50) == 2
    assert not video.status.measured and video.error == UNMEASURED
    assert "7.5 times further" in video.status.note


@pytest.mark.parametrize(("source", "metres"), [(echo(0.4), 0.4), (cloud(10), 10)])
def test_a_lone_contradiction_that_is_followed_is_not_called_measured(source, metres):
    video = Video()
    assert video.show(source, frames=5) == metres
    assert not video.status.measured and video.error > math.log(5) / 2


@pytest.mark.parametrize("second", [cloud(14, 4), echo(16, "height"), motion(15)])
def test_a_second_source_confirms_a_contradiction(second):
    video = Video()
    video.show(echo(15), frames=5)
    video.show(echo(15), second)
    assert video.status.scale == pytest.approx(7.5, rel=0.07)
    assert video.status.measured and video.error < 0.25


@pytest.mark.parametrize(("own", "expected"), [(0.05, 0.228), (0.16, 0.274), (0.45, 0.502)])
def test_one_range_adds_its_spots_error_and_does_not_multiply_the_networks(own, expected):
    scale = ScaleFilter(ModelFacts("log_depth", 0, 1, scale_error=0.5))
    estimate = scale.fuse(WALL, np.full_like(WALL, own), [echo(2.2)(0.0)], 0.0)
    assert estimate.status.measured and estimate.error == pytest.approx(expected, abs=0.002)


def test_one_sensor_does_not_confirm_itself():
    def of_the_sonar(source):
        return lambda stamp: dataclasses.replace(echo(15, source)(stamp), sensor="sonar")

    video = Video()
    for source in ("range", "ground") * 5:
        assert video.show(of_the_sonar(source)) == 2


@pytest.mark.parametrize("metres", [0.4, 10])
def test_triangulation_alone_corrects_a_network_that_is_five_times_off(metres):
    video = Video()
    assert video.show(motion(metres)) == metres and video.status.measured


@pytest.mark.parametrize("bad", [cloud(15, 1), cloud(0.6, 1), cloud(6, 30), echo(6), motion(15)])
@pytest.mark.parametrize("good", [echo(3), cloud(3, 1), motion(3)])
def test_one_bad_reading_of_any_source_changes_nothing(good, bad):
    video = Video()
    video.show(good, frames=10)
    if bad(0).source == good(0).source == "points" and len(bad(0).points) > 1:
        bad = cloud(9, 30)  # A single point is too rough to rule out a factor of two.
    assert video.show(bad) == 3 and video.status.note
    assert video.show(good) == 3 and video.status.measured


@pytest.mark.parametrize("metres", [0.4, 10])
def test_a_bad_first_cloud_is_not_held(metres):
    video = Video()
    assert video.show(cloud(metres, 1)) == 2 and video.show(frames=3) == 2
    assert not video.status.anchored


def test_a_network_that_jumps_is_corrected_at_once():
    video = Video()
    video.show(echo(3), frames=5)
    steady = Measurement("range", 0.5, log_scale=math.log(3 / 4), sigma=0.03)
    assert video.show(lambda stamp: steady, network=WALL + math.log(2)) == 3


def test_sources_are_weighed_by_their_sigmas():
    def rough(stamp):
        return dataclasses.replace(echo(3.9, "ground")(stamp), sigma=0.3)

    assert Video().show(echo(3), rough, frames=3) == 3
    assert Video().show(echo(3), echo(3.6, "height"), frames=3) == math.sqrt(3 * 3.6)


def test_the_majority_wins_and_a_tie_with_a_nearer_source_is_not_measured():
    video = Video()
    assert video.show(echo(5), motion(1.5), frames=5) == 1.5
    assert video.status.measured and "the range contradicts the motion" in video.status.note
    video = Video()
    video.show(echo(2.5), echo(1, "height"), frames=5)
    assert not video.status.measured and video.error > 0.5


def test_a_point_counts_by_its_own_sigma():
    sure = np.arange(len(SPOTS)) % 3 == 0
    assert Video().show(cloud(np.where(sure, 3, 4), sigma=np.where(sure, 0.02, 0.6))) == 3


def test_an_error_that_all_points_share_does_not_average_out():
    video = Video()
    video.show(lambda stamp: dataclasses.replace(cloud(3)(stamp), sigma=0.2), frames=20)
    assert 0.2 < video.error < 0.3 and video.status.sigma >= 0.2


@pytest.mark.parametrize("seed", range(4))
def test_nine_pixels_in_ten_lie_within_twice_the_error(seed):
    rng, within = np.random.default_rng(seed), []
    for count in (1, 4, 30) * 10:
        truth, error = (
            cv2.resize(rng.normal(0, sigma, (5, 7)).astype("f4"), (64, 48)) for sigma in (0.5, 0.15)
        )
        u, v = rng.integers((64, 48), size=(count, 2)).T
        points = np.column_stack([u, v, np.exp(truth[v, u]), np.full(count, 0.02)])
        video = Video()
        video.show(lambda _, p=points: Measurement("points", 0, p), network=truth + error - 0.4)
        within.append(np.abs(video.estimate.log_depth - truth) < 2 * video.estimate.error)
    assert 0.9 < np.mean(within) < 0.999


@pytest.mark.parametrize("output", ["log_depth", "relative_depth", "relative_inverse_depth"])
def test_a_stopped_vehicle_keeps_its_scale_without_the_networks_flicker(make_picture, output):
    slope = WALL + np.linspace(-0.4, 0.4, 64, dtype=np.float32)
    video, here = Video(output), Viewpoint(make_picture(), IDENTITY)
    metres = 1.5 * np.exp(slope[0, SPOTS[:, 0].astype(int)])
    video.show(motion(metres), frames=3, network=slope, viewpoint=here)
    assert video.show(frames=60, network=slope + 0.1, viewpoint=here) == 3
    assert video.status.measured and video.error < 0.15


@pytest.mark.parametrize("change", ["view", "pose", "no odometry", "depth"])
def test_a_scale_expires_unless_both_odometry_and_the_view_stand_still(make_picture, change):
    video, here = Video(), Viewpoint(make_picture(), IDENTITY)
    video.show(echo(3), frames=3, viewpoint=here)
    there = {
        "view": Viewpoint(make_picture(seed=1), IDENTITY),
        "pose": Viewpoint(here.rgb, Pose.from_degrees(0, 0, 0, (0.5, 0, 0))),
        "no odometry": Viewpoint(here.rgb, None),
    }.get(change, here)
    video.show(frames=35, network=WALL - 0.3 * (change == "depth"), viewpoint=there)
    assert not video.status.anchored and video.error == UNMEASURED


def test_a_triangulated_scale_outlasts_a_pause_but_is_no_longer_measured():
    video = Video()
    video.show(motion(0.4), frames=5)
    video.show(frames=50)
    assert video.status.scale < 0.22 and not video.status.measured and video.error == UNMEASURED


@pytest.mark.parametrize("width", [64, 128, 512])
def test_the_grid_keeps_a_thin_pole_and_does_not_grow_with_the_map(width):
    log_depth = np.full((width * 3 // 4, width), 2, np.float32)
    log_depth[:, width // 3], log_depth[:5] = 0, np.nan
    grid = DepthGrid(log_depth, -5, 5)
    spread = grid.spread(grid.nodes[:, 2] + grid.nodes[:, 0] / width)
    expected = log_depth + np.arange(width) / width
    assert np.nanmax(np.abs(spread - expected)) < 0.01 and len(grid.nodes) < 1100


@pytest.mark.parametrize("width", [64, 200])
def test_camera_height_measures_the_scale_only_with_floor_in_view(width):
    camera, up = Camera.from_fov(width, width * 3 // 4, 80), OPTICAL.rotation[2]
    floor = np.log(np.minimum(0.8 / np.maximum(camera.rays[..., 1], 1e-3), 9))
    (measured,), _ = Anchors().measure(floor, camera, Placement(up=up), 0, camera_height=0.4)
    assert measured.source == "height" and math.exp(measured.log_scale) == pytest.approx(0.5, 0.01)
    nothing, (note,) = Anchors().measure(0 * floor, camera, Placement(up=up), 0, camera_height=0.4)
    assert not nothing and "floor" in note


def test_a_stuck_range_clears_nothing(make_model, make_picture):
    pipeline = Pipeline(Settings(model=make_model(void="unknown"), range_pitch_deg=0))
    for tenth in range(8):
        pipeline.sensors.add_range(tenth / 10, 15)
        frame = pipeline.process(make_picture(seed=tenth), stamp=tenth / 10)
    assert np.allclose(frame.depth, 2) and not np.isinf(frame.scan.ranges).any()


def test_a_range_that_stays_the_same_while_the_vehicle_closes_in_is_stuck(tiny_model, make_picture):
    pipeline = Pipeline(Settings(model=tiny_model, range_pitch_deg=0, motion=False))
    for tenth in range(12):
        pipeline.sensors.add_range(tenth / 10, 3)
        pose = Pose.from_degrees(0, 0, 0, (tenth / 10, 0, 0)) @ OPTICAL
        frame = pipeline.process(make_picture(seed=tenth), stamp=tenth / 10, pose=pose)
    assert "stuck" in frame.anchor.note and not frame.measurements and not frame.anchor.measured


def test_a_frame_is_a_value(tiny_model, make_picture):
    frames = []
    for later_readings in (False, True):
        pipeline = Pipeline(Settings(model=tiny_model))
        pipeline.sensors.add_imu(0.9, (0, 0, 0, 1))
        frames.append(pipeline.process(make_picture(), stamp=1))
        if later_readings:
            pipeline.sensors.add_imu(1, Pose.from_degrees(0, 60, 0).quaternion)
            pipeline.update(Settings(model=tiny_model, max_depth=1, obstacle_range=1))
            pipeline.process(make_picture(seed=1), stamp=1.1)
    for name in ("depth", "uncertainty", "points", "preview"):
        np.testing.assert_array_equal(*(getattr(frame, name) for frame in frames))
    np.testing.assert_array_equal(*(frame.scan.ranges for frame in frames))
    with pytest.raises(dataclasses.FrozenInstanceError):
        frames[0].stamp = 2


def test_a_change_of_settings_rebuilds_only_its_stage(make_model, make_picture, tmp_path):
    cv2.imwrite(str(mask := tmp_path / "mask.png"), np.tri(48, 64, 30, np.uint8))
    settings = Settings(make_model(gain=0.3), mask=str(mask), smoothing=0.9)
    pipeline, near, far = Pipeline(settings), make_picture(), make_picture()
    near[..., 0], far[..., 0] = 120, 150
    first = pipeline.process(near, stamp=0)
    mask.unlink()
    pipeline.update(dataclasses.replace(settings, obstacle_range=5, camera_pitch_deg=10))
    second = pipeline.process(far, stamp=0.1)
    assert second.view is first.view and second.depth[40, 5] < 1.02 * first.depth[40, 5]
    for change in ({"model": make_model()}, {"threads": 2}, {"device": "cpu"}):
        with pytest.raises(InputError, match=f"{next(iter(change))} cannot change"):
            pipeline.update(dataclasses.replace(settings, **change))


def test_a_model_that_states_no_scale_error_is_not_taken_as_exact(make_model, make_picture):
    frame = Pipeline(Settings(make_model(scale_error=0))).process(make_picture())
    assert np.allclose(frame.uncertainty, math.hypot(0.1, 0.7))


def test_a_land_model_under_water_sees_no_sky_and_is_less_sure(make_model, make_picture):
    rgb, model = make_picture(), make_model(void_channel=2)
    rgb[:120, :, 2] = 255
    dry, wet = (Pipeline(Settings(model, underwater=on)).process(rgb) for on in ("auto", True))
    assert dry.depth[0, 0] == np.inf and np.isnan(wet.depth[0, 0]) and wet.uncertainty[40, 0] > 1
    assert Pipeline(Settings(make_model(void="unknown"))).underwater

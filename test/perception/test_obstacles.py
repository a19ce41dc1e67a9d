"""The level scan, on rendered depth and through the pipeline."""

import math

import numpy as np
import pytest

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.products.scan import level_scan
from mono_depth_ros.perception.scale.readings import Sensors
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.rendering import render_dive
from mono_depth_ros.rendering.scene import Scene, Surface
from mono_depth_ros.rendering.solids import box, rod
from mono_depth_ros.rendering.view import View

SIZE, FOV = (64, 48), 80
CAMERA = Camera.from_fov(*SIZE, FOV)


def post(left_deg, metres=3.0, radius=0.08):
    x, y = (f(math.radians(-left_deg)) * (metres + radius) for f in (math.sin, math.cos))
    return rod((x, y, 0), (x, y, 9), radius, 0)


def render(*solids, height=1.0, pitch=0.0, roll=0.0, yaw=0.0):
    scene = Scene(lambda x, y, blur: np.zeros_like(x), solids=list(solids))
    view = View(SIZE, FOV, (0, 0, height), pitch, roll, -yaw)
    return Surface(scene, view, 500).depth[1::2, 1::2].copy()


def scan_of(depth, error=0.0, sensors=None, camera=CAMERA, **values):
    settings = Settings(**values)
    up = (sensors or Sensors()).up(0, settings)
    return level_scan(depth, np.broadcast_to(error, depth.shape), camera, up, settings, 8.0)


def blocked(ranges):
    """The angles of the finite ranges, in the ring's own direction."""
    return np.flatnonzero(np.isfinite(ranges)) * 360 / len(ranges) - 180


def test_a_post_to_the_left_is_at_plus_20_for_nav2_and_minus_20_for_an_autopilot():
    scan = scan_of(render(post(20)))
    assert blocked(scan.ranges) == pytest.approx(20, abs=2) and 20 in blocked(scan.ranges)
    assert list(blocked(scan.sectors)) == [-20]
    assert scan.nearest == pytest.approx(3, abs=0.03)


@pytest.mark.parametrize("seed", range(25))
def test_any_mount_finds_the_post_and_not_the_floor(seed):
    rng = np.random.default_rng(seed)
    pitch, roll, yaw = rng.uniform((-8, -12, -180), (18, 12, 180)).tolist()
    roll = math.remainder(roll + 180 * (seed % 5 == 0), 360)
    bearing, metres, height = yaw + rng.uniform(-28, 28), rng.uniform(1, 4), rng.uniform(0.15, 3)
    depth = render(post(bearing, metres), height=height, pitch=pitch, roll=roll, yaw=yaw)
    scan = scan_of(depth, camera_pitch_deg=pitch, camera_roll_deg=roll, camera_yaw_deg=yaw)
    assert scan.nearest == pytest.approx(metres, abs=0.08)
    assert (blocked(scan.ranges) - bearing + 180) % 360 == pytest.approx(180, abs=6)
    assert (blocked(scan.sectors) + bearing + 180) % 360 == pytest.approx(180, abs=9)
    assert np.isinf(scan.ranges).sum() > 55


def test_the_imu_levels_the_scan():
    depth, sensors = render(pitch=15), Sensors()
    assert scan_of(depth).nearest < 4  # Taken to be level, the floor rises ahead.
    half = math.radians(15) / 2
    sensors.add_imu(0, (0, math.sin(half), 0, math.cos(half)))
    assert scan_of(depth, sensors=sensors).nearest == math.inf


def test_a_rendered_seabed_is_no_obstacle():
    shot = render_dive(3, SIZE, altitude=0.5, pitch=15, roll=0, fov=FOV, flat=True)
    assert not len(blocked(scan_of(shot.depth, 0.3, camera_pitch_deg=15).ranges))


def test_the_band_decides_between_a_bridge_and_a_beam():
    overhead = render(box((0, 3, 2), (5, 0.1, 0.2), 0, 0))
    assert scan_of(overhead).nearest == math.inf
    assert scan_of(overhead, obstacle_band=[0.3, 1.0]).nearest == pytest.approx(2.9, abs=0.02)


@pytest.mark.parametrize("fov", [20, 80, 140])
def test_a_wall_has_no_gap_and_what_is_out_of_view_is_unknown(fov):
    camera = Camera.from_fov(*SIZE, fov)
    wall = scan_of(np.full(SIZE[::-1], 1.5, np.float32), camera=camera)
    assert set(np.diff(blocked(wall.ranges))) == {1} and not np.isinf(wall.ranges).any()
    sky = scan_of(np.full(SIZE[::-1], np.inf, np.float32), camera=camera)
    assert np.abs(np.flatnonzero(np.isinf(sky.ranges)) - 180).max() == pytest.approx(fov / 2, abs=1)
    assert np.abs(np.flatnonzero(np.isinf(sky.sectors)) * 5 - 180).max() <= fov / 2 - 2


def test_uncertain_pixels_come_nearer():
    depth = render(post(0))
    assert scan_of(depth, 0.4).nearest == pytest.approx(3 * math.exp(-0.4), abs=0.03)
    assert scan_of(depth, 0.4, obstacle_caution=0).nearest == pytest.approx(3, abs=0.03)
    assert scan_of(depth, math.nan).nearest < 1


def test_holes_and_an_unseen_horizon_are_unknown():
    depth = render()
    depth[:, :16] = np.nan
    scan = scan_of(depth)
    assert np.isnan(scan.ranges[180 + 23 :]).all() and np.isinf(scan.ranges[150:195]).all()
    assert math.isnan(scan.nearest)
    for pitch in (45, 90):
        down = scan_of(render(pitch=pitch), camera_pitch_deg=pitch)
        assert np.isnan(down.ranges).all() and "horizon" in down.note


def test_too_near_is_an_obstacle(make_model, make_picture):
    frame = Pipeline(Settings(model=make_model(depth=0.01))).process(make_picture())
    assert (frame.depth == -np.inf).all()
    assert frame.scan.sectors[30:43] == pytest.approx(0.1)


def test_a_blank_frame_and_a_silent_imu_are_unknown(make_model, make_picture):
    pipeline = Pipeline(Settings(model=make_model(depth=30)))
    assert np.isnan(pipeline.process(np.zeros((48, 64, 3), np.uint8)).scan.ranges).all()
    pipeline.sensors.add_imu(0, (0, 0, 0, 1))
    assert pipeline.process(make_picture(), stamp=0).scan.nearest == math.inf
    scan = pipeline.process(make_picture(), stamp=1).scan
    assert np.isnan(scan.ranges).all() and "IMU" in scan.note


@pytest.mark.parametrize(
    ("void", "values"),
    [
        ("unknown", {}),
        *(("far", {k: True}) for k in ("restoration", "flat_port", "require_anchor")),
    ],
)
def test_under_water_only_a_fresh_anchor_clears(make_model, make_picture, void, values):
    model = make_model(depth=20, void=void)
    pipeline = Pipeline(Settings(model=model, range_pitch_deg=0, **values))

    def clear(stamp):
        return np.isinf(pipeline.process(make_picture(), stamp=stamp).scan.sectors).any()

    assert not clear(0)
    pipeline.sensors.add_range(1, 15)
    assert clear(1) and not clear(2)  # The scale is still held then, but is no longer fresh.


def test_finite_far_puts_far_points_at_the_limit(make_model, make_picture):
    for finite_far, z in ((False, math.nan), (True, 10)):
        settings = Settings(model=make_model(depth=30), max_depth=10, finite_far=finite_far)
        frame = Pipeline(settings).process(make_picture())
        assert frame.points[..., 2] == pytest.approx(z, nan_ok=True)
        assert (frame.depth == np.inf).all()

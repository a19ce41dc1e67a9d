"""The obstacle stage, on exact depth: a floor, round posts and boxes."""

import dataclasses
import math

import numpy as np
import pytest

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.geometry.pose import OPTICAL, Pose
from mono_depth_ros.perception.products.cloud import within_scan
from mono_depth_ros.perception.products.level_view import DepthImage, level_axes
from mono_depth_ros.perception.products.obstacle_memory import MAX_MARKS
from mono_depth_ros.perception.products.obstacles import Obstacles
from mono_depth_ros.perception.products.settings import ObstacleSettings
from mono_depth_ros.perception.scale.placement import Beam, Placement

CAMERA = Camera.from_fov(64, 48, 80)
AHEAD = 180  # The beam on the vehicle's heading.
BLIND = "the frame is featureless"


def post(left_deg, metres=3.0, radius=0.08):
    angle, centre = math.radians(left_deg), metres + radius

    def hit(origin, rays):
        offset = centre * np.array([math.cos(angle), math.sin(angle)]) - origin[:2]
        square, along = (rays[..., :2] ** 2).sum(-1), rays[..., :2] @ offset
        return (along - np.sqrt(along**2 - square * (offset @ offset - radius**2))) / square

    return hit


def box(low, high):
    def hit(origin, rays):
        ends = np.sort([(np.array(low) - origin) / rays, (np.array(high) - origin) / rays], axis=0)
        enter, leave = ends[0].max(-1), ends[1].min(-1)
        return np.where(enter < leave, enter, np.nan)

    return hit


def wall(metres):
    return box((metres, -50, 0), (metres + 1, 50, 50))


def render(*solids, pose=None, camera=CAMERA):
    pose = pose or Pose(OPTICAL.rotation, np.array([0, 0, 1.0]))
    origin, rays = pose.translation, camera.rays @ pose.rotation.T
    with np.errstate(all="ignore"):
        hits = np.array([-origin[2] / rays[..., 2], *(hit(origin, rays) for hit in solids)])
        return np.where(hits > 0, hits, np.inf).min(axis=0).astype(np.float32)


def scan_of(depth, error=0.0, mount=OPTICAL, camera=CAMERA, doubt="", sensors=(), **values):
    image = DepthImage(depth, np.full(depth.shape, error, np.float32), camera, doubt)
    placement = Placement(mount, mount.rotation[2], **dict(sensors))
    return Obstacles().update(image, placement, None, ObstacleSettings(**values), 8.0)


class Drive:
    """A vehicle whose level camera, 1 m up, takes ten images a second."""

    def __init__(self, odometry=True, **values):
        self.stage, self.stamp, self.odometry = Obstacles(), 0.0, odometry
        self.settings = ObstacleSettings(**values)

    def see(self, *solids, x=0.0, z=1.0, yaw=0.0, blind="", doubt="", seconds=0.1, **sensors):
        pose = Pose.from_degrees(0, 0, yaw, (x, 0, z)) @ OPTICAL
        depth = render(*solids, pose=pose)
        image = DepthImage(depth, np.zeros_like(depth), CAMERA, doubt)
        known = pose if self.odometry else None
        placement = Placement(OPTICAL, OPTICAL.rotation[2], known, **sensors)
        self.stamp += seconds
        return self.stage.update(image, placement, self.stamp, self.settings, 8.0, blind)

    def watch(self, frames, *solids, **options):
        return [self.see(*solids, **options) for _ in range(frames)][-1]


def echo(metres, pitch=0.0, yaw=0.0, width=25.0):
    direction = OPTICAL.rotation.T @ Pose.from_degrees(0, pitch, yaw).rotation[:, 0]
    return {"beams": (Beam(np.zeros(3), direction, metres, math.radians(width), 0.0),)}


def blocked(ranges):
    """The angles of the finite ranges, in the ring's own direction."""
    return np.flatnonzero(np.isfinite(ranges)) * 360 / len(ranges) - 180


def test_a_post_to_the_left_is_at_plus_20_for_nav2_and_minus_20_for_an_autopilot():
    scan = scan_of(render(post(20)))
    assert blocked(scan.ranges) == pytest.approx(20, abs=2) and 20 in blocked(scan.ranges)
    assert list(blocked(scan.sectors)) == [-25, -20, -15]
    assert scan.nearest == pytest.approx(3, abs=0.03)


def test_px4_finds_a_thin_post_at_every_bearing():
    """Up to v1.15 it copies one sector into each 10-degree bin, chosen in single precision."""
    single = np.float32
    increment = single(math.degrees(single(math.tau / 72)))
    offset = single(math.degrees(single(-math.pi)))
    angles = (np.arange(0, 360, 10, dtype=single) - offset) % 360
    read = np.ceil(angles * (single(1) / increment)).astype(int)
    for bearing in np.arange(-36, 36.1, 0.7):
        bins = scan_of(render(post(bearing, 2, radius=0.045))).sectors[read]
        assert bins[round(-bearing / 10)] == pytest.approx(2, abs=0.06)


@pytest.mark.parametrize("seed", range(25))
def test_any_mount_finds_the_post_and_not_the_floor(seed):
    rng = np.random.default_rng(seed)
    pitch, roll, yaw = rng.uniform((-8, -12, -180), (18, 12, 180)).tolist()
    roll = math.remainder(roll + 180 * (seed % 5 == 0), 360)
    bearing, metres, height = yaw + rng.uniform(-28, 28), rng.uniform(1, 4), rng.uniform(0.15, 3)
    mount = Pose.from_degrees(roll, pitch, yaw, (0, 0, height)) @ OPTICAL
    scan = scan_of(render(post(bearing, metres), pose=mount), mount=mount)
    assert scan.nearest == pytest.approx(metres, abs=0.08)
    assert (blocked(scan.ranges) - bearing + 180) % 360 == pytest.approx(180, abs=6)
    assert (blocked(scan.sectors) + bearing + 180) % 360 == pytest.approx(180, abs=11)
    assert np.isinf(scan.ranges).sum() > 55


@pytest.mark.parametrize("size", [(128, 96), (200, 113), (640, 480)])
def test_one_near_pixel_survives_the_coarse_grid(size):
    camera, (width, height) = Camera.from_fov(*size, 80), size
    for column in np.random.default_rng(0).integers(0, width, 10).tolist() + [0, width - 1]:
        depth = np.full((height, width), np.inf, np.float32)
        depth[height // 2, column] = 1
        x = camera.rays[0, column, 0]
        scan = scan_of(depth, camera=camera)
        assert scan.nearest == pytest.approx(math.hypot(1, x), abs=0.02)
        assert blocked(scan.ranges) == pytest.approx(-math.degrees(math.atan(x)), abs=2.5)


def test_the_band_decides_between_a_bridge_and_a_beam():
    overhead = render(box((2.9, -5, 1.8), (3.1, 5, 2.2)))
    assert scan_of(overhead).nearest == math.inf
    assert scan_of(overhead, obstacle_band=[0.3, 1.0]).nearest == pytest.approx(2.9, abs=0.02)


@pytest.mark.parametrize("fov", [20, 80, 140])
def test_a_wall_has_no_gap_and_what_is_out_of_view_is_unknown(fov):
    camera = Camera.from_fov(64, 48, fov)
    near = scan_of(np.full((48, 64), 1.5, np.float32), camera=camera)
    assert set(np.diff(blocked(near.ranges))) == {1} and not np.isinf(near.ranges).any()
    sky = scan_of(np.full((48, 64), np.inf, np.float32), camera=camera)
    assert np.abs(np.flatnonzero(np.isinf(sky.ranges)) - 180).max() == pytest.approx(fov / 2, abs=1)
    assert np.abs(np.flatnonzero(np.isinf(sky.sectors)) * 5 - 180).max() <= fov / 2 - 5


def test_uncertain_pixels_come_nearer():
    depth = render(post(0))
    assert scan_of(depth, 0.4).nearest == pytest.approx(3 * math.exp(-0.4), abs=0.03)
    assert scan_of(depth, 0.4, obstacle_caution=0).nearest == pytest.approx(3, abs=0.03)
    assert scan_of(depth, 0.4, doubt="a guess").nearest == pytest.approx(3 * math.exp(-0.6), 0.02)
    assert scan_of(depth, math.nan).nearest < 1


@pytest.mark.parametrize("seed", range(20))
def test_an_unknown_pixel_in_the_band_is_never_clear(seed):
    rng = np.random.default_rng(seed)
    camera = Camera.from_fov(*[(64, 48), (128, 96), (160, 90)][seed % 3], rng.uniform(40, 110))
    mount = Pose.from_degrees(*rng.uniform(-12, 12, 3), (0, 0, 2)) @ OPTICAL
    depth = render(pose=mount, camera=camera)
    holes = rng.random(depth.shape) < 6 / depth.size
    depth[holes] = np.nan
    ranges = scan_of(depth, mount=mount, camera=camera).ranges
    x, y, z = (camera.rays[holes] @ mount.rotation.T).T
    beams = np.rint(np.degrees(np.arctan2(y, x))).astype(int) + AHEAD
    assert np.isnan(ranges[beams[np.abs(z) < 0.28 * np.hypot(x, y)]]).all()
    assert np.isinf(ranges).any()


def test_an_unseen_horizon_and_a_guessed_scale_clear_nothing():
    for pitch in (45, 90):
        mount = Pose.from_degrees(0, pitch, 0, (0, 0, 1)) @ OPTICAL
        down = scan_of(render(pose=mount), mount=mount)
        assert np.isnan(down.ranges).all() and "horizon" in down.note
    for reason in ({"doubt": "a guess"}, {"sensors": {"doubt": "a guess"}}):
        scan = scan_of(render(post(0)), **reason)
        assert not np.isinf(scan.ranges).any() and scan.nearest < 3.1 and scan.note == "a guess"


def test_an_echo_or_a_point_in_the_band_is_an_obstacle_whatever_the_image_shows():
    glass = scan_of(render(), sensors=echo(0.4))
    assert glass.ranges[AHEAD - 12 : AHEAD + 13] == pytest.approx(0.4)
    assert np.isinf(glass.ranges[AHEAD + 15])
    assert scan_of(render(), sensors=echo(1, yaw=180)).ranges[0] == pytest.approx(1)
    assert Drive().see(blind=BLIND, **echo(0.4)).nearest == pytest.approx(0.4)
    points = np.array([[0, 0.1, 2], [0.5, 1, 1], [-1, 0, 0]])  # Ahead, on the floor, to the left.
    scan = scan_of(render(), sensors={"points": points})
    assert scan.ranges[[AHEAD, AHEAD + 90]] == pytest.approx([2, 1]) and scan.nearest == 1


def test_an_echo_from_the_floor_is_no_obstacle():
    low = Pose(OPTICAL.rotation, np.array([0, 0, 0.2]))
    for sensors in (echo(0.2, pitch=90), echo(0.4, pitch=30, width=2)):
        assert scan_of(render(pose=low), sensors=sensors).nearest == math.inf


def test_glass_outlasts_a_lost_echo_and_goes_with_a_longer_one():
    drive = Drive()
    drive.see(**echo(0.4))
    assert drive.watch(10).nearest == pytest.approx(0.4)
    assert drive.see(**echo(20)).nearest == math.inf
    drive.see(**echo(0.4))
    assert drive.watch(25).nearest == math.inf


def test_a_post_moves_round_to_the_side_and_behind():
    drive, beside = Drive(), post(math.degrees(math.atan2(1, 3)), math.hypot(3, 1) - 0.08)
    for x in np.linspace(0, 3, 31):
        scan = drive.see(beside, x=x)
    assert scan.ranges[AHEAD + 90] == pytest.approx(0.95, abs=0.06)
    assert blocked(scan.ranges) == pytest.approx(90, abs=9) and np.isinf(scan.ranges[AHEAD])
    assert drive.see(beside, x=3, yaw=-90).ranges[0] == pytest.approx(0.95, abs=0.06)


@pytest.mark.parametrize("odometry", [True, False])
def test_a_wall_that_fills_the_view_stays_and_then_fades_to_unknown(odometry):
    drive = Drive(odometry)
    drive.see(wall(1.5))
    scan = drive.see(x=0.8, blind=BLIND)
    assert scan.ranges[AHEAD - 35 : AHEAD + 35].max() < 2 and scan.blind and scan.note == BLIND
    assert scan.nearest == pytest.approx(0.7 if odometry else 1.5, abs=0.02)
    assert drive.watch(20, x=0.8, doubt="a guess").nearest == pytest.approx(scan.nearest)
    assert np.isnan(drive.see(x=0.8, blind=BLIND, seconds=20).ranges).all()


def test_without_odometry_an_old_range_promises_less_and_less_room():
    drive = Drive(odometry=False)
    drive.see(wall(6))
    assert drive.see(blind=BLIND, seconds=2).nearest == pytest.approx(4, abs=0.02)
    assert drive.see(blind=BLIND, seconds=2.5).nearest == pytest.approx(2)
    assert math.isnan(drive.see(blind=BLIND, seconds=1).nearest)


def test_what_sinks_below_the_image_is_an_obstacle_then_unknown_and_never_clear():
    drive, bar = Drive(), box((2, -0.3, 0.66), (2.02, 0.3, 0.74))
    for x in np.linspace(0, 1.75, 30):
        scan = drive.see(bar, x=x)
    assert scan.ranges[AHEAD] == pytest.approx(0.25, abs=0.03)
    assert math.isnan(drive.see(bar, x=1.75, seconds=30).ranges[AHEAD])
    assert drive.see(bar, x=1.75, z=2).nearest == math.inf  # Above it, the way is free.


def test_an_obstacle_goes_when_it_is_seen_to_be_gone():
    drive = Drive()
    drive.see(post(0))
    assert drive.see().nearest == pytest.approx(3, abs=0.03)  # One image may be wrong.
    assert drive.watch(4).nearest == math.inf
    drive = Drive(odometry=False)
    drive.see(post(0))
    assert drive.see().nearest == math.inf


def test_a_wire_is_remembered_and_a_speck_is_not():
    for size, remembered in (((0.04, 0.04), False), ((2, 0.02), True)):
        drive, (width, height) = Drive(), size
        thing = box((1, -width, 1), (1.01, 0, 1 + height))
        assert drive.see(thing).nearest == pytest.approx(1, abs=0.01)
        assert math.isfinite(drive.see(blind=BLIND).nearest) == remembered


def test_a_guess_is_remembered_until_the_scale_is_measured():
    drive = Drive()
    drive.see(post(0, 1), doubt="a guess")
    assert drive.see(yaw=90, doubt="a guess").nearest == pytest.approx(1, abs=0.02)
    assert math.isnan(drive.see(yaw=90).ranges[AHEAD - 90])


def test_a_jump_of_the_odometry_does_not_carry_an_obstacle_away():
    drive = Drive()
    drive.see(wall(1))
    assert drive.see(x=-100, blind=BLIND).nearest == pytest.approx(1, abs=0.02)


def test_memory_is_bounded_and_a_scan_never_changes():
    drive, rng = Drive(obstacle_memory=600), np.random.default_rng(0)
    first = drive.see(post(0))
    ranges = first.ranges.copy()
    for _ in range(30):
        drive.see(blind=BLIND, points=rng.uniform(-5, 5, (300, 3)) * (1, 0, 1))
    assert len(drive.stage._memory) == MAX_MARKS
    np.testing.assert_array_equal(first.ranges, ranges)


def test_the_scan_from_the_vehicles_origin():
    scan = dataclasses.replace(scan_of(render(post(0, 1))), origin=(0.5, -1.5)).from_base()
    assert scan.nearest == pytest.approx(1.5 * math.sqrt(2), abs=0.05)
    assert blocked(scan.ranges) == pytest.approx(-45, abs=3) and np.isinf(scan.ranges[AHEAD])


@pytest.mark.parametrize("doubt", ["", "a guess"])
def test_the_costmaps_cloud_clears_no_more_than_the_scan(doubt):
    depth = render(box((2, 0.5, 0), (2.2, 1, 0.9)))
    depth[20:26, 50:54] = np.nan
    scan = scan_of(depth, 0.2, doubt=doubt, sensors=echo(0.4, width=10))
    axes = level_axes(OPTICAL, OPTICAL.rotation[2])
    x, y, _ = ((CAMERA.rays * within_scan(depth, CAMERA, axes, scan, 30)[..., None]) @ axes.T).T
    x, y = x[~np.isnan(x)], y[~np.isnan(x)]
    ranges = scan.ranges[np.rint(np.degrees(np.arctan2(y, x))).astype(int) + AHEAD]
    assert (np.hypot(x, y) <= ranges + 1e-4).all()
    assert np.hypot(x, y).min() == pytest.approx(0.4) and (x.max() == 30) == (not doubt)


def in_water(visibility, doubt="", masked=np.s_[:0]):
    """A scan of a bare seabed that fades into open water at `visibility` metres."""
    depth = render()
    water = depth > visibility
    depth[water], water[masked] = np.nan, False
    image = DepthImage(depth, np.zeros_like(depth), CAMERA, doubt, water)
    return Obstacles().update(
        image, Placement(OPTICAL, OPTICAL.rotation[2]), None, ObstacleSettings(), 8.0
    )


@pytest.mark.parametrize("visibility", [3, 5, 30])
def test_open_water_is_free_as_far_as_the_seabed_shows_and_never_clear(visibility):
    scan = in_water(visibility)
    assert 0.8 * min(visibility, 8) < scan.ranges[AHEAD] < min(visibility, 8)
    assert (scan.ranges[scan.in_view] < 8).all()


def test_open_water_is_unknown_with_no_seabed_no_measured_scale_or_behind_the_mask():
    for scan in (in_water(0.5), in_water(5, doubt="a guess"), in_water(5, masked=np.s_[:, 24:40])):
        assert np.isnan(scan.ranges[AHEAD])


def test_caution_brings_a_post_nearer_but_memory_keeps_its_place():
    stage, depth = Obstacles(), render(post(0))
    image = DepthImage(depth, np.full_like(depth, 0.5), CAMERA)
    place = Placement(OPTICAL, OPTICAL.rotation[2], Pose(OPTICAL.rotation, np.array([0, 0, 1.0])))
    seen = stage.update(image, place, 0.0, ObstacleSettings(), 8.0).ranges[AHEAD]
    remembered = stage.update(None, place, 0.1, ObstacleSettings(), 8.0).ranges[AHEAD]
    assert (seen, remembered) == pytest.approx((3 * math.exp(-0.5), 3), rel=0.03)

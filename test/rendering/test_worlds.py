"""Geometry and light of worlds built from primitives, against what can be worked out by hand."""

import math
import sys

import numpy as np
import pytest

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.rendering import (
    Lamp,
    Light,
    Material,
    Water,
    World,
    ball,
    box,
    camera_pose,
    floor,
    pattern,
    raycast,
    rod,
)
from mono_depth_ros.rendering.meshes import lump
from mono_depth_ros.rendering.places.ground import Ground

PLAIN = Material((150, 150, 150), grain=0, stains=0)
OVERCAST = Light(above=(1, 1, 1), below=(1, 1, 1), sun=(0, 0, 0), to_sun=(0, 0, 1))
FROM_ABOVE = camera_pose((0, 0, 10), yaw=90, pitch=90)  # X to the right and Y up the picture


def test_solids_have_their_depth_and_size():
    world = World([floor(), box((11, 0, 2), (2, 16, 4)), rod((5, 2, 0), (5, 2, 4), 0.3, sides=64)])
    pose = camera_pose((0, 0, 1))
    depth = world.depth(pose, (201, 101), 2 * math.degrees(math.atan(1.005)))  # fx = 100
    row = depth[50]
    assert row[100] == pytest.approx(10) and row[179] == pytest.approx(10) and np.isinf(row[181])
    assert row[60] == pytest.approx(5 * (1 - 0.3 / math.hypot(2, 5)), rel=1e-4)
    assert depth[100, 100] == pytest.approx(2)


def test_a_pictures_depth_is_the_centre_rays_while_its_outlines_are_blended():
    black, white = Material((0, 0, 0)), Material((255, 255, 255), grain=0, stains=0)
    world = World(
        [box((5, 0, 0), (0.1, 40, 40), white), ball((2, 0, 0), [0.5] * 3, black)], OVERCAST
    )
    pose = camera_pose((0, 0, 0), roll=10)
    shot = world.render(pose, (63, 47), 60)
    assert np.array_equal(shot.depth, world.depth(pose, (63, 47), 60))
    assert not ((shot.depth > 2.1) & (shot.depth < 4.9)).any()
    assert ((shot.rgb[..., 0] > 60) & (shot.rgb[..., 0] < 230)).sum() > 30


def test_two_views_agree_on_where_a_surface_is_and_how_it_looks():
    brick = Material((150, 100, 80), pattern("art"), period=4)
    world, size = World([floor(brick), box((5, 0, 1), (1, 3, 2), brick)]), (96, 72)
    poses = camera_pose((0, 0, 1.2), 0, 10, 3), camera_pose((0.4, 0.5, 1), -8, 5, -4)
    first, second = (world.render(pose, size, 70) for pose in poses)
    camera = Camera.from_fov(*size, 70)
    v, u = np.nonzero(first.depth < 8)
    rays = np.stack([(u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, np.ones(len(u))], 1)
    points = rays * first.depth[v, u, None] @ poses[0].rotation.T + poses[0].translation
    x, y, z = ((points - poses[1].translation) @ poses[1].rotation).T
    there = np.rint([camera.cy + camera.fy * y / z, camera.cx + camera.fx * x / z]).astype(int)
    seen = (there >= 0).all(0) & (there[0] < size[1]) & (there[1] < size[0])
    there = tuple(there[:, seen])
    assert seen.sum() > 2000
    assert np.median(abs(second.depth[there] / z[seen] - 1)) < 0.01
    assert np.median(abs(second.rgb[there].astype(int) - first.rgb[v, u][seen])) < 5


def test_a_shot_tells_its_camera():
    shot = World([floor()]).render(camera_pose((1, 2, 1.5), 40, 25, -7), (32, 24), 90)
    assert (shot.fx, shot.altitude, shot.pitch, shot.roll) == pytest.approx((16, 1.5, 25, -7))


def test_ranges_and_clearance_find_a_thin_pole():
    world = World([floor(), rod((3, 0, 0), (3, 0, 3), 0.025)])
    ranges = world.ranges((0, 0, 1), [(5, 0, 0), (0, 0, -1), (0, 0, 1)])
    assert ranges == pytest.approx([2.975, 1, math.inf], abs=1e-3)
    assert world.clearance((2.5, 0, 1)) == pytest.approx(0.475, abs=0.01)


def test_every_primitive_knows_its_inside():
    rock = lump(np.random.default_rng(0), PLAIN, 0.1)
    for mesh in (box((0, 0, 0), (1, 1, 1)), ball((0, 0, 0), (1, 2, 1)), rock):
        assert World([mesh]).encloses((0, 0, 0)) and not World([mesh]).encloses((0, 0, 2.5))
    for end in np.random.default_rng(0).normal(size=(6, 3)):
        assert World([rod(-end, end, 0.3)]).encloses((0, 0, 0))


def test_the_grounds_height_is_where_rays_meet_it():
    rng, ground = np.random.default_rng(0), Ground(100, 0.5, 41)
    ground.z += ground.waves(rng, 30)
    spots = ground.spots(rng, 200, 60)
    ranges = World([ground.mesh(PLAIN)]).ranges(spots + [0, 0, 9], (0, 0, -1))
    np.testing.assert_allclose(ranges, 9, atol=1e-3)


def test_a_shadow_falls_away_from_the_sun():
    light = Light(above=[0.2] * 3, below=[0.2] * 3, sun=[1] * 3, to_sun=(0.8, 0, 0.6))
    world = World([floor(PLAIN), box((0, 0, 2), (2, 2, 4), PLAIN)], light)
    row = world.radiance(FROM_ABOVE, (80, 80), 90)[0][0, 40] / (150 / 255) ** 2
    assert row[24] < 0.25 and row[56] == pytest.approx(0.2 + 0.6, abs=0.05)


def test_a_lamp_fades_with_distance_and_is_blocked():
    lamps = [Lamp((0, 0, 2), (1, 1, 1), radius=0.05)]
    light = Light(above=[0] * 3, below=[0] * 3, sun=[0] * 3, lamps=lamps)
    world = World([floor(PLAIN), box((-2, 0, 1.5), (0.1, 8, 3), PLAIN)], light)
    row = world.radiance(FROM_ABOVE, (80, 80), 90)[0][0, 40]
    assert row[40] > 2 * row[52] > 4 * row[64] > 0 and row[16] < 0.05 * row[64]


def test_a_corner_is_shaded_smoothly():
    world = World([floor(PLAIN), box((0, 0, 2), (0.2, 40, 4), PLAIN)], OVERCAST)
    light = world.radiance(camera_pose((1.5, 0, 3), 90, 90), (96, 96), 60)[0][0, 8:-8]
    assert light[:, 12].mean() < 0.85 * light[:, 90].mean()
    assert (light[:, 12:].std(0) / light[:, 12:].mean(0)).max() < 0.02


def test_texture_fades_where_it_is_too_fine_to_see():
    world = World(
        [floor(Material((150, 150, 150), pattern("bricks"), grain=0, stains=0))], OVERCAST
    )
    near, far = (world.render(camera_pose((0, 0, z), 20, 90), (48, 36), 60).rgb for z in (0.5, 60))
    assert near.std() > 10 and far.std() < near.std() / 4


def test_water_hides_what_true_depth_still_holds():
    water = Water(attenuation=(0.8, 0.8, 0.8), veil=(0.1, 0.2, 0.3))
    world, pose = (
        World([floor(), box((20, 0, 0), (1, 99, 99))], water=water),
        camera_pose((0, 0, 1)),
    )
    shot = world.render(pose, (32, 24), 70)
    assert np.isposinf(shot.depth[:12]).all() and np.isfinite(shot.depth[-1]).all()
    assert np.isfinite(world.depth(pose, (32, 24), 70)).all()


def test_both_ray_casters_draw_the_same_picture(monkeypatch):
    pytest.importorskip("embreex")
    pytest.importorskip("open3d")
    meshes = [floor(), ball((3, 0, 1), (1, 1, 1)), rod((2, 1, 0), (2, 1, 3), 0.05)]
    light, pose = Light(lamps=[Lamp((0, 2, 3), (1, 1, 1))]), camera_pose((0, 0, 1), 5, 10)
    first = World(meshes, light).render(pose, (64, 48), 70)
    monkeypatch.setattr(raycast, "find_spec", lambda name: None)
    second = World(meshes, light).render(pose, (64, 48), 70)
    np.testing.assert_allclose(second.depth, first.depth, rtol=1e-4)
    assert abs(second.rgb.astype(int) - first.rgb).mean() < 0.1


def test_a_missing_ray_caster_is_named_with_its_remedy(monkeypatch):
    monkeypatch.setattr(raycast, "find_spec", lambda name: None)
    monkeypatch.setitem(sys.modules, "open3d", None)
    with pytest.raises(InputError, match="pip install embreex"):
        World([floor()])


def test_an_empty_world_is_refused():
    with pytest.raises(InputError, match="at least one mesh"):
        World([])

"""Seeded scenes and the views that training draws from them, with and without installed models."""

import math
import zipfile

import cv2
import numpy as np
import pytest

from mono_depth_ros.errors import InputError
from mono_depth_ros.rendering import KINDS, Scene, assets, fingerprint, render_cutouts, render_views
from mono_depth_ros.rendering.things.props import Props
from mono_depth_ros.rendering.view import camera_pose
from mono_depth_ros.rendering.world import World

SMALL = (40, 30)
# A textured panel in the library's own axes, Y up and its front toward +Z, with a back foot.
PANEL = """mtllib panel.mtl
v 0 0 1\nv 1 0 1\nv 1 1 1\nv 0 1 1\nv 0 0 0
vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1
usemtl face
f 1/1 2/2 3/3 4/4
f 1/1 2/2 5/3
"""
CATALOGUE = """name#1=Panel
category#1=Office
model#1=/things/panel/panel.obj
width#1=120
depth#1=40
height#1=180
"""


@pytest.fixture(autouse=True)
def furniture_folder(tmp_path, monkeypatch):
    """No models are installed, whatever this machine has."""
    monkeypatch.setenv(assets.FOLDER_VARIABLE, str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path


def install(folder, name="Scopia"):
    red_over_blue = np.repeat([[(0, 0, 255)] * 8, [(255, 0, 0)] * 8], 4, 0).astype(np.uint8)
    with zipfile.ZipFile(folder / f"{name}.sh3f", "w") as library:
        library.writestr("PluginFurnitureCatalog.properties", CATALOGUE)
        library.writestr("things/panel/panel.obj", PANEL)
        library.writestr("things/panel/panel.mtl", "newmtl face\nKd 1 1 1\nmap_Kd face.png\n")
        library.writestr("things/panel/face.png", cv2.imencode(".png", red_over_blue)[1].tobytes())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [name for names in KINDS.values() for name in names])
def test_every_kind_gives_usable_views(kind):
    for shot in render_views(kind, len(kind), 4, SMALL):
        assert shot.rgb.dtype == np.uint8 and shot.rgb.shape == (30, 40, 3)
        assert shot.depth.dtype == np.float32 and shot.depth.shape == (30, 40)
        assert shot.depth.min() > 0.05 and 20 < shot.rgb.mean() < 220
        assert 40 <= math.degrees(2 * math.atan(20 / shot.fx)) <= 120
        if kind in KINDS["rooms"]:
            assert shot.depth.max() < 50  # no ray leaks out of a room


def test_a_view_depends_on_its_seed_and_number_alone():
    one, two, other = (render_views("rooms", *args, SMALL) for args in ((1, 1), (1, 2), (2, 1)))
    assert np.array_equal(one[0].rgb, two[0].rgb) and np.array_equal(one[0].depth, two[0].depth)
    assert not np.array_equal(two[0].rgb, two[1].rgb)
    assert not np.array_equal(one[0].rgb, other[0].rgb)


def test_cameras_in_a_room_are_in_the_open_and_about_half_are_hand_held():
    scene, rng = Scene("living room", 0), np.random.default_rng(0)
    cameras = [scene.draw_camera(rng) for _ in range(80)]
    heights, fovs = np.array([(pose.translation[2], fov) for pose, fov in cameras]).T
    assert 0.38 < np.mean((abs(heights - 1.42) < 0.4) & (abs(fovs - 63) < 11)) < 0.7
    assert heights.min() < 0.2 and fovs.max() > 95
    assert not any(scene.encloses(pose.translation) for pose, _ in cameras)


def test_some_dives_show_nothing_but_water():
    shots = render_views("sand", 0, 60, (16, 12))
    blind = [shot for shot in shots if np.isposinf(shot.depth).all()]
    assert 1 <= len(blind) <= 15


def test_a_scene_is_steady_from_frame_to_frame():
    scene = Scene("harbour", 0)
    pose, fov = scene.draw_camera(np.random.default_rng(0))
    first, second = (scene.render(pose, (64, 48), fov, frame).rgb.astype(int) for frame in (0, 1))
    assert np.median(abs(first - second)) <= 2


def test_an_unknown_kind_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match="rooms, bedroom.*harbour"):
        render_views("caves", 0)


def test_only_libraries_with_known_terms_count(furniture_folder):
    bare = fingerprint()
    install(furniture_folder, "Trees")
    assert fingerprint() == bare and not assets.installed()
    install(furniture_folder)
    assert fingerprint() != bare


def test_a_model_has_its_true_size_its_front_and_its_texture(furniture_folder):
    pytest.importorskip("trimesh")
    install(furniture_folder)
    assert Props(np.random.default_rng(0), 100, models=False).model("panel") is None
    panel = Props(np.random.default_rng(0), 100).model("office/panel")
    np.testing.assert_allclose(panel.bounds(), [[-0.6, -0.2, 0], [0.6, 0.2, 1.8]], atol=1e-6)
    shot = World([panel]).render(camera_pose((0, -2.2, 0.9), yaw=90), (33, 33), 50)
    assert shot.depth[16, 16] == pytest.approx(2)
    assert shot.rgb[8, 16].argmax() == 0 and shot.rgb[24, 16].argmax() == 2


def test_a_model_is_parsed_once(furniture_folder, monkeypatch):
    pytest.importorskip("trimesh")
    install(furniture_folder)
    (entry,) = assets.matching(assets.installed(), "panel")
    first = assets.load(entry)
    assets.load.cache_clear()
    monkeypatch.delattr(assets, "_parse")
    assert np.array_equal(assets.load(entry).corners, first.corners)


def test_a_cutout_is_one_whole_thing_against_nothing():
    for shot in render_cutouts(0, 4, (64, 48)):
        solid = np.isfinite(shot.depth)
        assert solid.any() and solid.sum() == solid[1:-1, 1:-1].sum()
        assert np.ptp(shot.depth[solid]) < 0.5 * shot.depth.min()

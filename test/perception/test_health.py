"""Images that show no scene, and a camera that has frozen."""

import cv2
import numpy as np
import pytest

from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.imaging import freeze
from mono_depth_ros.perception.imaging.freeze import FreezeWatch
from mono_depth_ros.perception.imaging.health import SIZE, blank_reason

SHAPE = 240, 320, 3
WHITE = 255, 255, 255


def image(values):
    return np.ascontiguousarray(np.broadcast_to(values, SHAPE).clip(0, 255).astype(np.uint8))


def with_overlay(rgb, rows=(15, 30, 215, 230)):
    for row in rows:
        cv2.putText(rgb, "ALT 12.5m BAT 15.1V 00:31", (8, row), 0, 0.45, WHITE, 1)
    return rgb


def water():
    y, x = np.mgrid[-1:1:240j, -1:1:320j]
    return np.multiply.outer(1 - 0.2 * x * x - 0.15 * y, (90, 170, 160))


@pytest.mark.parametrize("seed", range(8))
def test_static_is_no_scene(seed):
    rng = np.random.default_rng(seed)
    grains = rng.uniform(0, 180, (240, 320 >> seed % 3, 1 + 2 * (seed % 2)))
    rgb = image(np.atleast_3d(cv2.resize(grains, (320, 240))) + rng.normal(30, 15, (240, 1, 1)))
    assert "static" in blank_reason(with_overlay(rgb, [20]) if seed > 3 else rgb)


@pytest.mark.parametrize("blotch", [1, 2, 4, 8, 12, 20])
@pytest.mark.parametrize("level", [20, 45, 65])
def test_night_noise_is_no_scene(blotch, level):
    rng = np.random.default_rng([blotch, level])
    blotches = cv2.GaussianBlur(rng.normal(size=SHAPE), (0, 0), blotch)
    reason = blank_reason(image(rng.normal(level + 7 * blotches / blotches.std(), 3)))
    assert reason and (level > 20 or "black" in reason)


@pytest.mark.parametrize("blotch", [2, 4, 6])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("black", "gain"), [(-8, 20), (0, 12)])
def test_nor_is_noise_with_a_clipped_black(blotch, channels, black, gain):
    rng = np.random.default_rng(blotch)
    blotches = cv2.GaussianBlur(rng.normal(size=(240, 320, channels)), (0, 0), blotch)
    assert blank_reason(image(black + gain * np.atleast_3d(blotches) / blotches.std()))


@pytest.mark.parametrize("lamp", [(1, 1, 1), (1, 0.1, 0), (0, 0.7, 1)])
def test_a_dim_scene_is_one_under_any_lamp(lamp):
    scene = np.full((240, 320), 25.0)
    scene[150:], scene[40:200, 30:90], scene[60:170, 200:230] = 12, 55, 4
    noise = np.random.default_rng(0).normal(0, 4, SHAPE)
    assert not blank_reason(image(np.multiply.outer(scene, lamp) + noise))


@pytest.mark.parametrize("colour", [(0, 0, 0), (16, 16, 16), (0, 0, 255), (10, 20, 180)])
@pytest.mark.parametrize("noise", [0, 2])
def test_a_screen_with_text_is_no_scene(colour, noise):
    screen = image(np.random.default_rng(0).normal(colour, noise, SHAPE))
    assert blank_reason(with_overlay(screen.copy()))
    assert blank_reason(cv2.putText(screen, "NO SIGNAL", (60, 130), 0, 1.1, WHITE, 3))


def test_open_water_with_an_overlay_is_no_scene_but_a_faint_rope_in_it_is():
    assert blank_reason(with_overlay(image(water())))
    roped = water()
    roped[:, 100:108] *= 0.75
    assert not blank_reason(with_overlay(image(roped)))


def test_a_bare_horizon_and_a_lit_corner_are_scenes(make_picture):
    horizon = np.full(SHAPE, 200)
    horizon[130:] = 110
    corner = np.zeros(SHAPE)
    corner[120:, :100] = make_picture(100, 120)
    assert not blank_reason(image(horizon)) and not blank_reason(image(corner))


def test_what_the_mask_hides_is_no_scene(make_picture):
    rgb, blocked = image(water()), np.zeros(SIZE[::-1], bool)
    rgb[160:], blocked[16:] = make_picture(320, 80), True
    assert not blank_reason(rgb) and blank_reason(rgb, blocked)


def frozen(images, speed=None, turn=0.0):
    """Whether each image is called frozen, at two a second and with a timeout of 2 s."""
    watch = FreezeWatch()
    return [
        bool(watch.frozen_reason(rgb, n / 2, pose, 2.0))
        for n, rgb in enumerate(images)
        for pose in [
            None if speed is None else Pose.from_degrees(0, turn * n, 0, (0, 0, speed * n))
        ]
    ]


def test_a_repeated_image_is_frozen_unless_the_vehicle_stands_still(make_picture):
    video = [make_picture(128, 96)] * 7 + [make_picture(128, 96, seed=1)]
    after_the_timeout = [False] * 5 + [True, True, False]
    assert frozen(video) == frozen(video, 0.1) == frozen(video, 0, turn=1) == after_the_timeout
    assert not any(frozen(video, 0))


def test_a_ticking_clock_and_a_codec_do_not_hide_a_freeze(make_picture):
    rng, scene = np.random.default_rng(0), make_picture(128, 96)
    assert frozen([cv2.putText(scene.copy(), f"{n}", (4, 12), 0, 0.4, WHITE) for n in range(7)])[-1]
    noisy = [scene + rng.integers(0, 2, scene.shape, np.uint8) for _ in range(60)]
    assert frozen(noisy, 0.3)[-1]
    assert not any(frozen(noisy)) and not any(frozen(noisy, 0.02))  # A live camera, parked.


def test_odometry_that_keeps_starting_again_does_not_hide_a_freeze(make_picture):
    watch, still = FreezeWatch(), Pose.from_degrees(0, 0, 0)
    epochs = [0, 1, 2, 3, 4, 4, 4, 4]
    reasons = [watch.frozen_reason(make_picture(), t, still, 2.0, n) for t, n in enumerate(epochs)]
    assert [bool(reason) for reason in reasons] == [False] * 3 + [True] * 4 + [False]


def test_a_repeated_stamp_is_timed_by_the_clock(make_picture, monkeypatch):
    watch, reasons = FreezeWatch(), []
    for seconds in (0, 1, 3):
        monkeypatch.setattr(freeze.time, "monotonic", lambda seconds=seconds: seconds)
        reasons.append(watch.frozen_reason(make_picture(), 5.0, Pose.from_degrees(0, 0, 0), 2.0))
    assert reasons[:2] == ["", ""] and "one stamp" in reasons[2]

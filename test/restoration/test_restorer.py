import functools

import cv2
import numpy as np
import pytest

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.imaging import restoration_maps as maps
from mono_depth_ros.perception.restoration import Correction, Restorer
from mono_depth_ros.rendering import Water, render_dive

# Attenuation in 1/m, and background light.
WATERS = {
    "blue": ((0.35, 0.12, 0.09), (0.08, 0.45, 0.62)),
    "green": ((0.4, 0.18, 0.28), (0.12, 0.55, 0.4)),
    "murky": ((0.45, 0.35, 0.4), (0.4, 0.52, 0.45)),
}


@functools.cache
def dry(seed, size=(128, 96), pitch=15, travel=None):
    air = Water(attenuation=(0, 0, 0), veil=(0, 0, 0), exposure=0.2)
    return render_dive(seed, size, altitude=1.2, pitch=pitch, fov=70, water=air, travel=travel)


def wet(shot, water):
    attenuation, light = map(np.array, WATERS[water])
    t = np.exp(-attenuation * shot.depth[..., None])
    return np.rint(shot.rgb * t + 255 * light * (1 - t)).astype(np.uint8)


def error(rgb, shot):
    """RMS difference from the dry scene within 6 m."""
    return np.sqrt(np.mean(np.square(rgb.astype(float) - shot.rgb)[shot.depth < 6]))


@pytest.mark.parametrize("water", WATERS)
def test_known_water_is_found_and_mostly_removed(water):
    ratios, misses = [], []
    for shot in map(dry, range(16)):
        rgb = wet(shot, water)
        correction = Restorer().estimate(rgb)
        ratios.append(error(correction.apply(rgb), shot) / error(rgb, shot))
        misses.append(np.abs(correction.light - WATERS[water][1]).max())
    assert np.median(ratios) < 0.8 and np.mean(np.less(ratios, 1)) >= 0.8
    assert np.mean(np.less(misses, 0.02)) >= 0.8


def test_the_small_copy_agrees_with_the_full_size():
    pictures = [wet(dry(seed, (320, 240)), "blue") for seed in range(3)]
    assert (
        np.median([cv2.PSNR(Restorer().restore(p), Restorer(0).restore(p)) for p in pictures]) > 28
    )


def test_one_estimate_serves_every_size():
    large = wet(dry(0, (320, 240)), "green")
    correction = Restorer().estimate(large)
    shrink = functools.partial(cv2.resize, dsize=(96, 96), interpolation=cv2.INTER_AREA)
    assert correction.gain.shape == (96, 128, 3)
    assert cv2.PSNR(correction.apply(shrink(large)), shrink(correction.apply(large))) > 35


def test_recovery_is_the_inverse_of_the_model_and_saturates(make_picture):
    rgb, light, gain = make_picture(301, 203), np.array([0.1, 0.5, 0.6]), np.float32([4, 2, 1.5])
    restored = Correction(light, np.tile(gain, (8, 8, 1))).apply(rgb)
    expected = np.clip(255 * light + (rgb - 255 * light) * gain, 0, 255)
    np.testing.assert_allclose(restored, expected, atol=0.501)


def test_transmission_follows_the_published_ratios_and_floors():
    gain = maps.gain(np.float32([[0.5, 9]]), np.array([0.05, 0.4, 0.5]))
    beta = np.array([1, 1.01497 / 0.92457 * 0.1 / 0.4, 1.11667 / 0.92457 * 0.1 / 0.5]) / 7
    np.testing.assert_allclose(gain[0], [np.exp(4 * beta), [10, 10, 10]], rtol=1e-5)


def test_the_nearest_distance_comes_from_the_pixel_least_like_the_water():
    image = np.float32([[[0.1, 0.3]], [[0.6, 0.15]], [[0.7, 0.5]]])
    assert maps.nearest_distance(image, np.array([0.1, 0.6, 0.7])) == pytest.approx(1 - 0.45 / 0.6)


@pytest.mark.parametrize(
    ("red", "light", "cue"), [(0, 0.9, "sharp"), (0.5, 0.1, "red"), (0.5, 0.9, "difference")]
)
def test_the_water_selects_the_cue(red, light, cue):
    across = np.tile(np.linspace(0, 1, 64, dtype=np.float32), (64, 1))
    image = np.stack([red + 0.02 * across, across, 0 * across])
    cues = {"sharp": across.T, "red": across, "difference": 1 - across}
    np.testing.assert_allclose(
        maps.nearness(image, across.T, np.full(3, light)), cues[cue], atol=0.08
    )


def test_holes_fill_to_their_rim_and_drain_through_corners():
    plane = np.zeros((7, 7), np.uint8)
    plane[1:6, 1:6], plane[2:5, 2:5], plane[1, 3] = 9, 1, 5
    assert (maps.fill_holes(plane)[2:5, 2:5] == 5).all()
    plane[5, 5] = 0
    np.testing.assert_array_equal(maps.fill_holes(plane), plane)


def test_hole_filling_matches_reconstruction_by_erosion():
    rng = np.random.default_rng(0)
    for _ in range(20):
        plane = rng.integers(0, 256, rng.integers(8, 30, 2), np.uint8)
        expected = plane.copy()
        expected[1:-1, 1:-1] = 255
        for _ in range(plane.size):
            expected = np.maximum(cv2.erode(expected, None), plane)
        np.testing.assert_array_equal(maps.fill_holes(plane), expected)


def test_the_background_light_is_steady_over_video():
    frames = [wet(dry(2, (64, 48), 60, 0.02 * i), "green") for i in range(20)]

    def flicker(stamps):
        restorer = Restorer()
        lights = [restorer.estimate(f, s).light for f, s in zip(frames, stamps, strict=True)]
        return np.abs(np.diff(lights, axis=0)).mean()

    assert flicker(np.arange(20) / 30) < flicker([None] * 20) / 5


@pytest.mark.parametrize("stamps", [np.arange(150) / 30, np.zeros(150)])
def test_a_slow_change_of_water_is_followed(stamps):
    restorer = Restorer()
    restorer.estimate(np.full((24, 32, 3), 100, np.uint8), 0.0)
    lights = [restorer.estimate(np.full((24, 32, 3), 110, np.uint8), s).light[0] for s in stamps]
    assert lights[0] < 101 / 255 and lights[-1] > 109.8 / 255


@pytest.mark.parametrize("event", ["cut", "gap", "jump back", "still", "nan", "reset"])
def test_the_past_is_forgotten(event):
    first = wet(dry(0), "blue")
    second = wet(dry(1), "green") if event == "cut" else cv2.add(first, np.full_like(first, 8))
    stamp = {"gap": 60, "jump back": 1, "still": None, "nan": np.nan}.get(event, 5.03)
    restorer = Restorer()
    restorer.restore(first, 5.0)
    if event == "reset":
        restorer.reset()
    np.testing.assert_array_equal(restorer.restore(second, stamp), Restorer().restore(second))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (97, 131)])
@pytest.mark.parametrize(
    "colour", [(0, 0, 0), (255, 255, 255), (90, 90, 90), (0, 0, 255), (255, 0, 0)]
)
def test_flat_frames_come_back_unchanged(colour, shape):
    rgb = np.full((*shape, 3), colour, np.uint8)
    np.testing.assert_array_equal(Restorer().restore(rgb), rgb)


@pytest.mark.filterwarnings("error")
def test_any_frame_gives_a_bounded_correction():
    rng, restorer = np.random.default_rng(0), Restorer()
    for i in range(60):
        rgb = rng.integers(0, rng.integers(1, 257), (*rng.integers(1, 200, 2), 3), np.uint8)
        rgb *= rng.integers(0, 2, 3, np.uint8)
        correction = restorer.estimate(rgb, i / 30)
        assert ((correction.gain >= 1) & (correction.gain <= 10)).all()
        assert ((correction.light >= 0) & (correction.light <= 1)).all()
        assert correction.apply(rgb[:, ::-1]).shape == rgb.shape


def test_a_grey_camera_stays_grey():
    restored = Restorer().restore(wet(dry(0), "murky")[..., 1])
    assert (
        not np.ptp(restored, axis=2).any() and restored.std() > wet(dry(0), "murky")[..., 1].std()
    )


def test_bad_input_is_named():
    with pytest.raises(InputError, match="32 or more"):
        Restorer(-1)
    with pytest.raises(InputError, match="uint8"):
        Restorer().restore(np.zeros((9, 9, 3)))


@pytest.mark.parametrize("water", WATERS)
def test_highlights_keep_their_detail_and_shadows_do_not_turn_blue(water):
    rgb = wet(dry(0), water)
    rgb[60:80, 10:50] = np.linspace(190, 240, 40)[:, None]
    rgb[60:80, 70:110] = 45
    restored = Restorer().restore(rgb).astype(int)
    highlight, (red, green, blue) = restored[70, 14:46], restored[64:76, 74:106].mean((0, 1))
    assert highlight.max() < 255 and (highlight[-1] > highlight[0]).all()
    assert blue - (red + green) / 2 < 8 and min(red, green, blue) > 4

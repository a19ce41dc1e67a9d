import math

import numpy as np
import pytest

from mono_depth_ros.errors import InputError
from mono_depth_ros.rendering import Water, render_dive, render_flight

CLEAR = Water(attenuation=(0, 0, 0), veil=(0, 0, 0))
SMALL = (48, 36)


@pytest.mark.parametrize("render", [render_flight, render_dive])
def test_the_seed_alone_decides_the_picture(render):
    first, other, again = render(1, SMALL), render(2, SMALL), render(1, SMALL)
    assert np.array_equal(first.rgb, again.rgb) and np.array_equal(first.depth, again.depth)
    assert not np.array_equal(first.rgb, other.rgb)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("render", [render_flight, render_dive])
def test_any_seed_and_size_gives_a_usable_pair(render):
    for seed in range(8):
        size = np.random.default_rng(seed).integers(24, 64, 2).tolist()
        shot = render(seed, tuple(size))
        assert shot.rgb.dtype == np.uint8 and shot.rgb.shape == (size[1], size[0], 3)
        assert shot.depth.dtype == np.float32 and shot.depth.shape == shot.rgb.shape[:2]
        assert (shot.depth > 0).all() and np.isfinite(shot.depth).any()
        assert 40 <= math.degrees(2 * math.atan(size[0] / 2 / shot.fx)) <= 120


@pytest.mark.parametrize("size", [(64, 48), (33, 21)])
@pytest.mark.parametrize(("pitch", "roll"), [(0, 0), (25, 10), (60, -20), (90, 0)])
def test_a_flat_seabed_has_the_depth_of_a_plane(pitch, roll, size):
    shot = render_dive(
        0, size, altitude=1.5, pitch=pitch, roll=roll, fov=80, water=CLEAR, flat=True
    )
    assert shot.fx == pytest.approx(size[0] / 2 / math.tan(math.radians(40)))
    assert (shot.altitude, shot.pitch, shot.roll) == (1.5, pitch, roll)
    x, y = np.meshgrid(*[(np.arange(n) - (n - 1) / 2) / shot.fx for n in size])
    p, r = math.radians(pitch), math.radians(roll)
    down = math.sin(p) + math.cos(p) * (y * math.cos(r) + x * math.sin(r))
    np.testing.assert_allclose(shot.depth[down > 0.03], 1.5 / down[down > 0.03], rtol=1e-3)
    assert np.isposinf(shot.depth[down <= 0]).all()


def test_flights_have_sky_above_and_ground_below():
    for seed in range(3):
        assert np.isposinf(render_flight(seed, SMALL, altitude=60, pitch=-30).depth[0]).all()
        down = render_flight(seed, (33, 25), altitude=60, pitch=90, fov=40).depth
        assert np.isfinite(down).all() and np.median(down) == pytest.approx(60, abs=15)


@pytest.mark.parametrize("seed", range(2))
def test_a_dive_is_continuous_along_its_path(seed):
    def at(travel):
        return render_dive(seed, SMALL, altitude=1.5, pitch=30, water=CLEAR, travel=travel)

    start, here, next_frame = at(0), at(7), at(7.01)

    def change(a, b):
        return np.median(np.abs(a.rgb.astype(int) - b.rgb))

    assert start.altitude == pytest.approx(1.5) and 0.29 < here.altitude < 4
    assert change(here, next_frame) < change(here, start) / 2


@pytest.mark.parametrize("seam", [8, 24, 1000])
def test_a_long_dive_has_no_seam_and_no_end(seam):
    before, after = (
        render_dive(0, SMALL, altitude=1.5, pitch=60, fov=60, water=CLEAR, travel=seam + step)
        for step in (-1e-3, 1e-3)
    )
    assert np.isfinite(before.depth).all()
    assert np.mean(abs(after.depth / before.depth - 1) < 0.02) > 0.97
    assert after.altitude == pytest.approx(before.altitude, abs=0.01)


def test_a_dives_altitude_is_the_range_to_the_seabed():
    for travel in (None, 3, 13):
        shot = render_dive(0, (33, 33), altitude=2, pitch=90, fov=20, water=CLEAR, travel=travel)
        assert shot.altitude - 0.2 < shot.depth[16, 16] < shot.altitude + 1e-3  # pebbles aside


@pytest.mark.parametrize("travel", [math.nan, math.inf, 1e9])
def test_a_path_past_all_reason_is_refused(travel):
    with pytest.raises(InputError, match="give at most"):
        render_dive(0, travel=travel)


@pytest.mark.parametrize("render", [render_flight, render_dive])
@pytest.mark.parametrize(
    "wrong",
    [
        {"size": (0, 9)},
        {"size": (9000, 96)},
        {"fov": 180},
        {"altitude": -1},
        {"pitch": math.nan},
        {"seed": -1},
    ],
)
def test_impossible_requests_are_refused(render, wrong):
    with pytest.raises(InputError, match="give"):
        render(**{"seed": 0, **wrong})

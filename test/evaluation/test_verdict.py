"""What the verdict says of a wall that is 2.5 m away."""

import numpy as np
import pytest

from mono_depth_ros.evaluation.gallery import error_colours
from mono_depth_ros.perception.camera import Camera


def said(numbers):
    return " ".join(numbers["verdict"])


@pytest.fixture
def wall(flight, tmp_path):
    return flight().write(tmp_path / "flight")


def test_a_hair_wins_nothing(wall, run, make_model):
    first, close, far = (make_model(depth=depth) for depth in (2.0, 2.02, 1.5))
    tied = run(wall, "--model", first, "--model", close)
    assert tied["verdict"][0].startswith(tied["results"][0]["name"] + " ")
    assert "cannot tell it apart" in said(tied) and "best" not in said(tied)
    assert "best of 2" in said(run(wall, "--model", far, "--model", first))


def test_one_lucky_frame_wins_nothing(flight, run, make_model, tmp_path):
    bag = flight(truth=False)
    for index, metres in enumerate([0.8, 2.2, 2.2, 2.2, 2.2, 2.2]):
        bag.image("/truth", index / 10, np.full((3, 4), metres, np.float32))
    models = "--model", make_model(depth=2.2), "--model", make_model(depth=0.8)
    numbers = run(bag.write(tmp_path / "flight"), *models)
    first, second = (r["unscaled"]["per_image"]["rel"] for r in numbers["results"])
    assert first < 0.6 * second and "cannot tell it apart" in said(numbers)


@pytest.mark.parametrize("sign", ["colour", "parameter"])
def test_a_land_model_is_not_advised_under_water(
    flight, make_picture, run, make_model, tmp_path, sign
):
    bag, options = flight(0), ["--set", "underwater=true"] if sign == "parameter" else []
    for index in range(3):
        tint = (0.2, 1, 1) if sign == "colour" else 1
        bag.image("/image", index / 10, (make_picture(64, 48, index) * tint).astype(np.uint8))
        bag.image("/truth", index / 10, np.full((3, 4), 2.5, np.float32))
    path = bag.write(tmp_path / "dive")
    land, water = make_model(depth=2.5), make_model(void_channel=2, void="unknown")
    numbers = run(path, "--model", land, "--model", water, *options)
    assert numbers["verdict"][0].startswith(numbers["results"][1]["name"] + " ")
    assert "not advised under water" in said(numbers)
    assert "should not be used" in said(run(path, "--model", land, *options))


def test_units_are_suspected_first(wall, run, make_model):
    numbers = run(wall, "--model", make_model(depth=2.5 * 3.9))
    assert "unit first" in numbers["verdict"][0] and "1/256 m" in numbers["verdict"][0]
    assert "fine-tune" not in said(numbers)


@pytest.mark.parametrize(
    ("true", "recorded", "figures"),
    [(1.0, 4.0, (1, None)), (1.0, 1.2, (0, None)), (6.0, 1.0, (None, 1)), (6.0, 6.0, (None, 0))],
)
@pytest.mark.parametrize("row", ["recorded", "model"])
def test_missed_and_blocked_sectors(
    flight, run, make_model, tmp_path, row, true, recorded, figures
):
    bag = flight(2, truth=False)
    for time in (0, 0.1):
        bag.image("/truth", time, np.full((48, 64), true, np.float32))
        if row == "recorded":
            bag.image("/depth/image", time, np.full((48, 64), recorded, np.float32))
            bag.info("/depth/camera_info", time, Camera.from_fov(64, 48, 60))
    options = ["--model", make_model(depth=recorded)] if row == "model" else []
    numbers = run(bag.write(tmp_path / "flight"), "--set", "obstacle_caution=0", *options)
    (result,) = numbers["results"]
    assert (result["sectors"]["missed"], result["sectors"]["blocked"]) == figures
    if true < 2:
        assert result["near"]["rel"] == pytest.approx(recorded - 1, abs=1e-3)
        assert f"Within 2 m it is off by {100 * (recorded - 1):.1f} %" in said(numbers)
        assert f"{100 * figures[0]:.1f} % were missed" in said(numbers)
    else:
        assert f"{100 * figures[1]:.1f} % were falsely blocked" in said(numbers)


def test_an_error_shows_its_sign():
    near, right, far, none = error_colours(np.array([[0.5, 1, 2, np.nan]]))[0].astype(int)
    assert near[2] > near[0] and far[0] > far[2] and right.min() > 240 and np.ptp(none) == 0

"""A camera slides past a wall 4 m away, which the model takes to be at 2 m."""

import cv2
import numpy as np
import pytest
from bag_builder import BODY_TO_OPTICAL, OPTICAL

from mono_depth_ros.perception.camera import Camera

CAMERA = Camera.from_focal(320, 240, 280.0)
WALL, SHIFT, FRAMES = 4.0, 5, 16  # Metres, and pixels a frame.


@pytest.fixture
def slide(flight, tmp_path):
    def make(truth=False, recorded=False, carrier="odom", beam=None):
        bag, random = flight(0), np.random.default_rng(0)
        layers = [random.uniform(0, 80, (rows, 2 * rows)) for rows in (3, 9, 30)]
        grey = sum(cv2.resize(layer, (480, 240)) for layer in layers)
        wall = np.dstack([grey] * 3).astype(np.uint8)
        bag.transform("base_link", OPTICAL, quaternion=BODY_TO_OPTICAL)
        for index in range(FRAMES):
            time, left = index / 10, index * SHIFT
            bag.image("/image", time, wall[:, left : left + CAMERA.width])
            bag.info("/camera_info", time, CAMERA)
            place = 0, -left * WALL / CAMERA.fx, 0
            if carrier == "odom":
                bag.odometry(time, place)
            else:
                bag.transform("odom", "base_link", place, time=time)
            if beam:
                bag.add("/range", "Range", time, beam, range=WALL)
            for topic, wanted in (("/truth/image", truth), ("/depth/image", recorded)):
                if wanted:
                    bag.image(topic, time, np.full((24, 32), WALL, np.float32))
        return bag.write(tmp_path / "slide")

    return make


@pytest.mark.parametrize("carrier", ["odom", "tf"])
def test_with_and_without_motion_side_by_side(slide, run, tiny_model, carrier):
    numbers = run(slide(truth=True, carrier=carrier), "--model", tiny_model)
    alone, moving = numbers["results"]
    assert (alone["motion"], moving["motion"]) == (False, True)
    assert alone["unscaled"]["per_image"]["rel"] == pytest.approx(0.5, abs=1e-3)
    assert moving["curve"][-1][1] < 0.08
    assert numbers["verdict"][0].startswith(f"{alone['name']} + motion is off by")


def test_without_truth_the_network_is_checked_against_the_points(slide, run, tiny_model):
    numbers = run(slide(recorded=True), "--set", f"model={tiny_model}")
    recorded, alone, moving = numbers["results"]
    assert recorded["triangulated"] is moving["triangulated"] is numbers["baseline"] is None
    assert alone["triangulated"]["ratio"] == pytest.approx(0.5, abs=0.03)
    assert alone["triangulated"]["rel"] == pytest.approx(0.5, abs=0.03)
    assert alone["unscaled"]["per_image"]["rel"] is None
    assert "no ground truth" in numbers["verdict"][0] and "triangulated" in numbers["verdict"][0]
    assert 'alt="Triangulated"' in numbers["page"].read_text()


def test_motion_can_be_left_out(slide, run, tiny_model):
    path = slide()
    for options in (["--set", "motion=false"], ["--odom-topic", "none"]):
        (result,) = run(path, "--model", tiny_model, *options)["results"]
        assert not result["motion"]


@pytest.mark.parametrize(("beam", "truth"), [("looking_down", "no"), (OPTICAL, "little")])
def test_a_range_sensor_does_not_replace_that_check(slide, run, tiny_model, beam, truth):
    numbers = run(slide(recorded=True, beam=beam), "--set", f"model={tiny_model}")
    assert f"There is {truth} ground truth, so" in " ".join(numbers["verdict"])

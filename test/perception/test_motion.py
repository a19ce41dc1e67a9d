"""Metres from motion, through the pipeline, with a network that is several times off."""

import dataclasses

import cv2
import numpy as np
import pytest
from motion_rig import CAMERA, Rig, at, cast, draw, walk

from mono_depth_ros.perception.geometry.pose import Pose


def worst(seen):
    return max(each.rel for each in seen)


@pytest.mark.parametrize(("rate", "seconds"), [(1, 5), (10, 1.5), (30, 1)])
def test_odometry_gives_metres_at_any_rate(rate, seconds):
    path = (lambda t: walk(t / 4)) if rate == 1 else walk
    seen = Rig().run(seconds, path, rate=rate)
    assert seen[0].rel > 1.5 and not seen[0].measured
    later = seen[len(seen) // 2 :]
    assert worst(later) < 0.08
    assert all(each.measured and each.frame.anchor.source == "motion" for each in later)
    assert min(each.covered for each in later) > 0.9
    assert np.median(seen[-1].frame.uncertainty) < 0.2


def test_the_points_are_in_the_output_camera_and_their_sigmas_hold():
    last = Rig(output_size="camera").run(1.2)[-1]
    u, v, depth, sigma = last.motion.points.T
    errors = np.log(depth / cast(walk(1.1))[0][np.rint(v).astype(int), np.rint(u).astype(int)])
    assert len(errors) > 40 and abs(np.median(errors)) < last.motion.scale_sigma < 0.1
    assert (np.abs(errors - np.median(errors)) < 2 * sigma).mean() > 0.85


def test_without_odometry_or_when_off_nothing_is_tracked():
    rig = Rig()
    rig.pipeline.process(draw(at()), CAMERA, 0.0)
    for frame in (
        rig.pipeline.process(draw(at()), CAMERA, 0.1),
        Rig(motion=False).run(0.3)[-1].frame,
    ):
        assert frame.motion is None and not {"track", "refine"} & frame.timings.keys()


def test_a_relative_model_gets_metres_too():
    rig = Rig()
    model, rng = rig.pipeline.model, np.random.default_rng(0)
    model.facts = dataclasses.replace(model.facts, output="relative_inverse_depth")
    for time in np.arange(6) / 4:
        rig.wrong = rng.uniform(0.01, 100)
        seen = rig.see(time, walk(time))
        assert seen.frame.warning if time == 0 else seen.rel < 0.12


@pytest.mark.parametrize(
    "path",
    [
        pytest.param(lambda t: at(0.002 * np.sin(9 * t), turn=0.5 * np.sin(5 * t)), id="hovering"),
        pytest.param(lambda t: at(turn=30 * t), id="turning"),
    ],
)
def test_without_parallax_it_says_why_and_leaves_the_network_alone(path):
    rng = np.random.default_rng(0)

    def jittery(time):
        return path(time) @ Pose.from_rotation_vector(
            rng.normal(0, 0.005, 3), rng.normal(0, 0.004, 3)
        )

    for each in Rig(wrong=1).run(1.5, path, jittery)[1:]:
        assert not each.measured and not len(each.motion.points)
        assert "parallax" in each.motion.note or "moved too little" in each.motion.note
        assert abs(np.log(each.scale)) < 0.1


def test_a_bare_view_says_so():
    last = Rig(wrong=1).run(0.4, image=lambda t: draw(walk(t), "bare"))[-1]
    assert "texture" in last.motion.note and not last.measured and last.rel < 0.2


def test_wheels_that_spin_from_the_start_measure_nothing():
    seen = Rig(wrong=1).run(1.5, lambda t: at(), lambda t: at(ahead=0.5 * t))
    assert not any(each.measured for each in seen) and worst(seen) < 0.2


def test_a_stopped_vehicle_keeps_its_scale_and_halves_the_flicker():
    def flicker(seen):
        return np.median(np.abs(np.diff([np.log(each.ratio) for each in seen], 2, axis=0)))

    def path(time):
        return walk(min(time, 1.0))

    rig = Rig()
    rig.run(1.5, path)
    still = rig.run(1, path, start=1.5)
    assert flicker(still) < 0.5 * flicker(Rig(motion=False).run(1, path, start=1.5))
    much_later = rig.run(600, path, rate=0.01, start=3)
    assert worst(still + much_later) < 0.08 and all(each.measured for each in much_later)


def test_the_scale_lasts_through_a_turn_on_the_spot():
    seen = Rig().run(3.5, lambda t: walk(min(t, 1)) @ at(turn=45 * max(t - 1, 0)))
    assert all(0.8 < each.scale < 1.25 and each.covered > 0.9 for each in seen[8:])


FAULTS = {
    "slip": lambda t: walk(t) if t < 2 else at(ahead=1.5 * (min(t, 2.5) - 2)) @ walk(t),
    "jump": lambda t: walk(t) if t < 2 else at(5, 0, -3, turn=40) @ walk(t),
    "freeze": lambda t: walk(1.9) if 1.9 < t < 2.55 else walk(t),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_image_carries_the_scale_over_a_fault_of_the_odometry(fault):
    seen = Rig().run(3.2, odometry=FAULTS[fault])
    assert worst(seen[10:]) < 0.12
    assert any("odometry moved" in each.motion.note for each in seen[20:])


@pytest.mark.parametrize("late", [0, 0.1, 0.3])
def test_the_clock_offset_is_found(late):
    seen = Rig().run(3.6, lambda t: walk(t - late), walk)
    assert seen[-1].motion.clock_offset == pytest.approx(late, abs=0.03)
    assert worst(seen[-4:]) < 0.1


@pytest.mark.parametrize("degrees", [10, 30])
def test_a_wrong_mounting_angle_costs_little_and_a_large_one_is_named(degrees):
    last = Rig().run(2, odometry=lambda t: walk(t) @ at(turn=degrees))[-1]
    assert last.rel < 0.1 and ("mounting" in last.motion.note) == (degrees > 20)


@pytest.mark.parametrize("degrees", [90, 180])
def test_a_camera_that_faces_another_way_makes_nothing_worse(degrees):
    seen = Rig(wrong=1).run(2, odometry=lambda t: walk(t) @ at(turn=degrees))
    assert np.mean([each.rel for each in seen]) < 1.05 * Rig(wrong=1, motion=False).run(0.1)[0].rel


def test_repeating_tiles_do_not_fool_it():
    """A few tracks may slip by a tile, and bring their part of one frame nearer."""
    seen = Rig().run(1.5, image=lambda t: draw(walk(t), "tiles"))[6:]
    assert max(abs(np.log(each.scale)) for each in seen) < 0.08
    assert max(np.percentile(each.ratio, 99) for each in seen) < 1.3
    assert np.mean([each.rel for each in seen]) < 0.08


def test_marine_snow_does_not_fool_it():
    rng = np.random.default_rng(0)
    specks, speeds = rng.uniform(0, 256, (120, 2)), rng.normal((0, 25), 15, (120, 2))

    def snowy(time):
        image = draw(walk(time))
        for place in (specks + time * speeds) % 256:
            cv2.circle(image, place.astype(int).tolist(), 1, 255, -1)
        return image

    assert worst(Rig().run(1.5, image=snowy)[6:]) < 0.12


@pytest.mark.parametrize("pixels_a_second", [0, 60])
def test_a_thing_that_keeps_pace_or_crosses_leaves_the_scale_alone(pixels_a_second):
    coat = draw(at(turn=180))[50:150, 100:160]

    def image(time):
        view, left = draw(walk(time)), 60 + round(pixels_a_second * time)
        view[70:170, left : left + 60] = coat
        return view

    seen = Rig().run(1.5, image=image)[6:]
    assert max(abs(np.log(each.scale)) for each in seen) < 0.06
    assert max(np.percentile(each.ratio, 98) for each in seen) < 1.6  # It does not read as far.


def test_a_thing_that_steps_into_a_still_view_shows_at_once():
    rig = Rig(wrong=1)
    rig.run(1.5, lambda t: walk(min(t, 1)))
    image, predict = draw(walk(1)), rig.pipeline.model.predict
    image[60:140, 100:160] = 20

    def with_person(rgb, camera):
        prediction = predict(rgb, camera)
        prediction.log_depth[30:70, 50:80] = 0
        return prediction

    rig.pipeline.model.predict = with_person
    assert rig.see(1.5, walk(1), image=image).frame.depth[36:64, 56:74].max() < 1.5


@pytest.mark.parametrize("aside", [0.0, 0.3])
def test_a_pole_that_the_network_misses_is_found(aside):
    def image(time):
        distance, columns = 4 - time, np.arange(CAMERA.width)
        centre, half = CAMERA.cx + CAMERA.fx * aside / distance, CAMERA.fx * 0.025 / distance
        cover = np.clip(half + 0.5 - np.abs(columns - centre), 0, 1)
        return (draw(at(ahead=time - 2)) * (1 - cover) + 10 * cover).astype(np.uint8)

    frame = Rig().run(2.1, lambda t: at(ahead=t - 2), image=image)[-1].frame
    column = round(frame.camera.cx + frame.camera.fx * aside / 2)
    assert frame.depth[20:28, column] == pytest.approx(2, rel=0.25)
    assert frame.depth[22:26, column - 5].min() > 4


def test_parallax_shows_a_surface_where_the_network_saw_sky_but_not_behind_the_mask(tmp_path):
    mask = np.full((48, 64), 255, np.uint8)
    mask[40:] = 0
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    rig = Rig(mask=str(tmp_path / "mask.png"))
    rig.void = lambda camera: camera.rays[..., 1] < -0.3
    seen = rig.run(1.5)
    assert np.isposinf(seen[0].frame.depth[:16]).all()
    assert np.mean(np.abs(seen[-1].ratio[4:16, 4:-4] - 1) < 0.2) > 0.6
    assert np.isnan(seen[-1].frame.depth[80:]).all() and seen[-1].motion.points[:, 1].max() < 81


def test_wild_odometry_and_images_never_raise_or_give_nan():
    rng, rig = np.random.default_rng(0), Rig()
    for time in np.sort(rng.uniform(0, 4, 40)):
        size = 10.0 ** rng.integers(-9, 5)
        wild = Pose.from_rotation_vector(rng.normal(0, min(size, 2), 3), rng.normal(0, size, 3))
        image = rng.integers(0, 255, (192, 256), np.uint8) if rng.random() < 0.15 else None
        odometry = walk(time) @ wild if rng.random() < 0.4 else None
        frame = rig.see(time, walk(time), odometry, image).frame
        assert not np.isnan(frame.metres).any() and np.isfinite(frame.error).all()

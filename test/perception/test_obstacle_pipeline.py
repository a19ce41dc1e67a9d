"""Clear needs evidence: the obstacle outputs through the whole pipeline."""

import math

import cv2
import numpy as np
import pytest

from mono_depth_ros import Pipeline, Settings
from mono_depth_ros.perception.geometry.pose import OPTICAL, Pose
from mono_depth_ros.perception.imaging import freeze
from mono_depth_ros.perception.products.sector_score import SectorTally


def clear(frame):
    return np.isinf(frame.scan.ranges).any()


def at(x):
    return Pose.from_degrees(0, 0, 0, (x, 0, 1)) @ OPTICAL


@pytest.fixture(scope="module")
def far_model(make_model):
    return make_model(depth=20)


@pytest.fixture
def trusting(far_model):
    """A pipeline that sees nothing within range, and needs no measured scale to say so."""
    return Pipeline(Settings(model=far_model, require_anchor=False, range_pitch_deg=0))


def test_only_a_measured_scale_clears(far_model, make_picture):
    pipeline = Pipeline(Settings(model=far_model, range_pitch_deg=0))
    guessed = pipeline.process(make_picture(), stamp=0)
    assert not clear(guessed) and "guess" in guessed.scan.note and not guessed.scan.blind
    pipeline.sensors.add_range(1, 18)
    assert clear(pipeline.process(make_picture(seed=1), stamp=1))
    assert not clear(pipeline.process(make_picture(seed=2), stamp=2))  # Held, but no longer fresh.


@pytest.mark.parametrize(
    "water", [{"restoration": True}, {"flat_port": True}, {"underwater": True}]
)
def test_under_water_a_guess_never_clears(far_model, make_picture, water):
    settings = Settings(model=far_model, require_anchor=False, **water)
    assert not clear(Pipeline(settings).process(make_picture()))


def test_too_near_is_an_obstacle(make_model, make_picture):
    frame = Pipeline(Settings(model=make_model(depth=0.01))).process(make_picture())
    assert (frame.depth == -np.inf).all()
    assert frame.scan.sectors[30:43] == pytest.approx(0.1)


def test_a_blank_frame_and_a_silent_imu_are_unknown(trusting, make_picture):
    assert np.isnan(trusting.process(np.zeros((48, 64, 3), np.uint8)).scan.ranges).all()
    trusting.sensors.add_imu(0, (0, 0, 0, 1))
    assert trusting.process(make_picture(), stamp=0).scan.nearest == math.inf
    scan = trusting.process(make_picture(), stamp=1).scan
    assert np.isnan(scan.ranges).all() and "IMU" in scan.note and scan.blind


def test_sky_behind_the_mask_is_not_clear(far_model, make_picture, tmp_path):
    mask, rgb = np.full((480, 640), 255, np.uint8), make_picture()
    mask[200:280, 280:360], rgb[:300, :, 2] = 0, 255  # Full blue is sky to the model.
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    settings = Settings(model=far_model, require_anchor=False, mask=str(tmp_path / "mask.png"))
    ranges = Pipeline(settings).process(rgb).scan.ranges
    assert np.isnan(ranges[175:186]).all() and np.isinf(ranges[195:210]).all()


@pytest.mark.parametrize(("metres", "reported"), [(0.4, 0.4), (-math.inf, 0.2)])
def test_a_range_that_the_image_contradicts_is_an_obstacle(
    trusting, make_picture, metres, reported
):
    trusting.sensors.add_range(0, metres, 0.3, 0.2, 7)
    assert trusting.process(make_picture(), stamp=0).scan.sectors[36] == pytest.approx(reported)


def test_so_is_too_near_from_a_sensor_that_states_no_limits(trusting, make_picture):
    trusting.sensors.add_range(0, -math.inf)
    assert trusting.process(make_picture(), stamp=0).scan.sectors[36] == pytest.approx(0.1)


def test_so_is_an_anchor_point(trusting, make_picture):
    frame = trusting.process(make_picture(), anchors=np.array([[319.5, 239.5, 0.5]]))
    assert frame.scan.sectors[36] == pytest.approx(0.5)


@pytest.mark.parametrize(("speed", "trusted"), [(None, False), (0.5, False), (0, True)])
def test_a_frozen_camera_clears_nothing_and_depth_goes_on(trusting, make_picture, speed, trusted):
    frames = [
        trusting.process(make_picture(), stamp=t, pose=None if speed is None else at(speed * t))
        for t in (0, 1, 2, 3)
    ]
    assert [clear(frame) for frame in frames] == [True, True, True, trusted]
    assert ("frozen" in frames[-1].scan.note) != trusted and np.isfinite(frames[-1].depth).all()
    assert clear(trusting.process(make_picture(seed=1), stamp=3.1, pose=frames[-1].placement.pose))


def test_a_live_camera_with_a_stuck_stamp_clears_nothing(far_model, make_picture, monkeypatch):
    pipeline, frames = Pipeline(Settings(model=far_model, range_pitch_deg=0)), []
    pipeline.sensors.add_range(5, 18)
    for seconds in (0, 1, 3):
        monkeypatch.setattr(freeze.time, "monotonic", lambda seconds=seconds: seconds)
        frames.append(pipeline.process(make_picture(seed=seconds), stamp=5))
    assert [clear(frame) for frame in frames] == [True, True, False]
    assert "stamp" in frames[-1].scan.note


def test_a_wall_is_remembered_through_blank_frames_until_a_reset(make_model, make_picture):
    pipeline, bare = Pipeline(Settings(model=make_model(depth=2))), np.full((48, 64, 3), 140, "u1")
    seen = pipeline.process(make_picture(), stamp=0, pose=at(0)).scan.nearest
    assert pipeline.process(bare, stamp=1, pose=at(1)).scan.nearest == pytest.approx(seen - 1, 0.01)
    assert math.isnan(pipeline.process(bare).scan.nearest)  # Without a stamp, it stands alone.
    pipeline.reset()
    assert math.isnan(pipeline.process(bare, stamp=2, pose=at(1)).scan.nearest)


@pytest.mark.parametrize(
    ("finite_far", "require_anchor", "z"),
    [(False, False, math.nan), (True, False, 10), (True, True, math.nan)],
)
def test_finite_far_clears_only_where_the_scan_does(
    far_model, make_picture, finite_far, require_anchor, z
):
    values = {"finite_far": finite_far, "require_anchor": require_anchor}
    frame = Pipeline(Settings(model=far_model, max_depth=10, **values)).process(make_picture())
    assert frame.points[:, 1:-1, 2] == pytest.approx(z, nan_ok=True)
    assert (frame.depth == np.inf).all()


@pytest.mark.parametrize(
    ("truth", "missed", "blocked"), [(0.8, 1, None), (1.5, 0, None), (5, None, 1), (0, None, None)]
)
def test_the_two_sector_figures(make_model, make_picture, truth, missed, blocked):
    settings = Settings(model=make_model(depth=1.5), obstacle_caution=0, horizontal_fov_deg=72)
    tally = SectorTally()
    tally.add(Pipeline(settings).process(make_picture()), np.full((96, 128), truth))
    assert (tally.missed, tally.blocked) == (missed, blocked)
    assert tally.near_sectors + tally.free_sectors == (13 if truth else 0)

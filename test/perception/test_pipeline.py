import dataclasses

import cv2
import numpy as np
import pytest

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.imaging.pixels import Picture
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.rendering import render_dive


def with_red(rgb, red):
    rgb = rgb.copy()
    rgb[..., 0] = red
    return rgb


def test_a_wall_comes_out_in_every_output(tiny_model, make_picture):
    frame = Pipeline(Settings(model=tiny_model)).process(make_picture(), stamp=5.0)
    assert not {"depth", "points", "rgb", "preview"} & vars(frame).keys()  # Nothing until read.
    assert frame.depth.dtype == frame.points.dtype == frame.uncertainty.dtype == np.float32
    np.testing.assert_allclose(frame.depth, 2, rtol=1e-5)
    np.testing.assert_allclose(frame.points[..., 2], 2, rtol=1e-5)
    np.testing.assert_allclose(frame.uncertainty, 0.1, rtol=1e-5)
    assert (frame.millimetres == 2000).all()
    assert np.array_equal(frame.rgb, make_picture(64, 48))
    assert Picture.from_compressed(frame.preview_jpeg).size == (320, 240)
    assert frame.stamp == 5 and not frame.warning and not frame.anchor.anchored
    assert list(frame.timings) == ["decode", "place", "model", "anchor", "clean", "obstacles"]


@pytest.mark.parametrize(("exponent", "ratio"), [(1, 2), (0.5, 2**0.5)])
def test_a_longer_lens_reads_further(make_model, make_picture, exponent, ratio):
    pipeline = Pipeline(Settings(model=make_model(focal=100, focal_exponent=exponent)))
    depths = [
        pipeline.process(make_picture(), Camera.from_focal(640, 480, f)).depth for f in (500, 1000)
    ]
    assert np.median(depths, axis=(1, 2)) == pytest.approx([2, 2 * ratio])


@pytest.mark.parametrize("size", ["model", "camera"])
@pytest.mark.parametrize(("void", "value"), [("far", np.inf), ("unknown", np.nan)])
def test_sky_is_far_and_open_water_unknown(make_model, make_picture, void, value, size):
    rgb = make_picture()
    rgb[:120, :, 2] = 255
    frame = Pipeline(Settings(make_model(void_channel=2, void=void), output_size=size)).process(rgb)
    rows = len(frame.depth) // 4
    np.testing.assert_array_equal(frame.depth[:rows], value)
    np.testing.assert_allclose(frame.depth[rows:], 2, rtol=1e-5)
    assert np.isnan(frame.points[:rows, :, :3]).all() and np.isnan(frame.uncertainty[:rows]).all()
    assert np.isfinite(frame.points[rows:]).all() and not frame.millimetres[:rows].any()


def test_limits_change_live(tiny_model, make_picture):
    pipeline = Pipeline(Settings(model=tiny_model))
    for change, value in (({"min_depth": 3}, -np.inf), ({"max_depth": 1}, np.inf)):
        pipeline.update(Settings(model=tiny_model, **change))
        assert (pipeline.process(make_picture()).depth == value).all()
    for change in ({"min_depth": 70}, {"mask": "missing.png"}):
        with pytest.raises(InputError):
            pipeline.update(Settings(model=tiny_model, **change))
        assert pipeline.settings.max_depth == 1


@pytest.mark.parametrize("size", ["model", "320x240"])
def test_flying_points_leave_the_cloud_and_the_image_stays_dense(make_model, make_picture, size):
    red = np.repeat([[90] * 32 + [135] + [180] * 31], 10, axis=1)
    pipeline = Pipeline(Settings(model=make_model(gain=1), output_size=size))
    frame = pipeline.process(with_red(make_picture(), red))
    z = frame.points[..., 2]
    assert np.isfinite(frame.depth).all() and np.isnan(z).mean() == 1 / 64
    assert not ((z > 1.2) & (z < 4.5)).any()


@pytest.mark.parametrize("size", ["model", "camera"])
@pytest.mark.parametrize("style", ["grey", "ones", "16 bits", "transparent", "small"])
def test_the_mask_is_nan_everywhere(tiny_model, make_picture, tmp_path, style, size):
    mask = np.full((480, 640), 255, np.uint8)
    mask[245:, :160] = 0
    image = {
        "grey": mask,
        "ones": mask // 255,
        "16 bits": mask.astype(np.uint16) * 257,
        "transparent": np.dstack([0 * mask] * 3 + [255 - mask]),
        "small": mask[::5, ::20],
    }[style]
    cv2.imwrite(str(tmp_path / "mask.png"), image)
    settings = Settings(model=tiny_model, mask=str(tmp_path / "mask.png"), output_size=size)
    frame = Pipeline(settings).process(make_picture())
    hidden = cv2.resize(mask, frame.camera.size, interpolation=cv2.INTER_AREA) < 255
    for values in (frame.depth, frame.uncertainty, frame.points[..., 0]):
        assert np.isnan(values[hidden]).all() and np.isnan(values).mean() == 1 / 8
    assert not frame.millimetres[hidden].any()


def test_an_all_black_mask_is_refused(tiny_model, tmp_path):
    cv2.imwrite(str(tmp_path / "mask.png"), np.zeros((4, 4), np.uint8))
    with pytest.raises(InputError, match="all black"):
        Pipeline(Settings(model=tiny_model, mask=str(tmp_path / "mask.png")))


@pytest.mark.parametrize("noise", [0, 6])
@pytest.mark.parametrize(
    ("level", "word"), [(0, "black"), (12, "black"), (255, "blown"), (140, "featureless")]
)
def test_blank_frames_give_nan_and_a_warning(tiny_model, level, word, noise):
    y, x = np.mgrid[-1:1:240j, -1:1:320j]
    vignette = 1 - 0.2 * (x * x + y * y) * (level < 255)
    rgb = np.random.default_rng(0).normal(level * vignette[..., None], noise, (240, 320, 3))
    frame = Pipeline(Settings(model=tiny_model)).process(rgb.clip(0, 255).astype(np.uint8))
    assert word in frame.warning and np.isnan(frame.depth).all()
    assert np.isnan(frame.points[..., :3]).all() and np.isnan(frame.uncertainty).all()


def test_overlay_text_does_not_make_a_black_frame_a_room(tiny_model):
    rgb = np.zeros((480, 640, 3), np.uint8)
    cv2.putText(rgb, "12.5 m", (20, 40), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255, 255, 255), 2)
    assert "black" in Pipeline(Settings(model=tiny_model)).process(rgb).warning


def test_dim_and_hazy_frames_are_kept(tiny_model, make_picture):
    pipeline = Pipeline(Settings(model=tiny_model))
    for rgb in (make_picture() // 12, make_picture() // 30 + 150, render_dive(3).rgb):
        assert not pipeline.process(rgb).warning


def test_smoothing_calms_flicker_and_never_delays_a_nearer_reading(make_model, make_picture):
    settings = Settings(model=make_model(gain=0.3))
    plain, smooth = Pipeline(settings), Pipeline(dataclasses.replace(settings, smoothing=0.8))
    reds = [120, 135] * 10 + [40, 220]
    raw, calm = (
        np.array(
            [
                p.process(with_red(make_picture(), red), stamp=i / 30).depth[9, 9]
                for i, red in enumerate(reds)
            ]
        )
        for p in (plain, smooth)
    )
    assert (calm <= raw).all() and calm[:20].std() < 0.3 * raw[:20].std()
    assert calm[20:].tolist() == raw[20:].tolist()


def test_restoration_decides_only_what_the_network_sees(make_model):
    rgb, model = render_dive(3, water="3C").rgb, make_model(gain=0.3)
    plain, restoring = (Pipeline(Settings(model=model, restoration=on)) for on in (False, True))
    assert np.array_equal(plain.prepare(rgb), rgb)
    frame, expected = restoring.process(rgb), plain.process(restoring.prepare(rgb))
    np.testing.assert_array_equal(frame.depth, expected.depth)
    assert not np.allclose(frame.depth, plain.process(rgb).depth, rtol=0.01)
    assert np.array_equal(frame.rgb, plain.process(rgb).rgb)
    assert np.array_equal(plain.restore(Picture.from_rgb(rgb)), restoring.prepare(rgb))


@pytest.mark.parametrize(
    "change",
    [
        {"device": "gpu"},
        {"threads": 1.5},
        {"min_depth": -1},
        {"min_depth": float("nan")},
        {"min_depth": 5, "max_depth": 4},
        {"restoration": "yes"},
        {"smoothing": True},
        {"output_size": "0x10"},
        {"output_size": "9000x10"},
        {"range_position": [1, 2]},
    ],
)
def test_a_bad_setting_is_named(change):
    with pytest.raises(InputError, match=next(iter(change))):
        Settings(**change)


def test_settings_take_the_forms_that_yaml_gives():
    settings = Settings(max_depth=10, output_size=[320, 240], range_position=[0, 0, -1])
    assert settings == Settings(max_depth=10.0, output_size="320x240", range_position=(0, 0, -1.0))
    assert type(settings.max_depth) is float

"""One running node: every encoding in, every output out, and the geometry between."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile
from ros_rig import (
    OK,
    WARN,
    Camera,
    Rig,
    image_message,
    info_message,
    pixels_of,
    points_of,
)
from sensor_msgs.msg import CameraInfo, Image, RegionOfInterest

from mono_depth_ros.nodes.depth.outputs import TOPICS

RED = (255, 0, 0)


@pytest.fixture(scope="module")
def running(tiny_model):
    with Rig() as rig:
        rig.start("depth", model=tiny_model)
        heard = {topic: rig.listen(topic, kind) for topic, (kind, _) in TOPICS.items()}
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        info = rig.node.create_publisher(CameraInfo, "camera_info", latched)
        info.publish(info_message())  # Once, before the node is up.
        camera = Camera(rig).connect()

        def ask(message, *topics):
            return camera.ask(message, *(heard[topic] for topic in topics))

        yield SimpleNamespace(rig=rig, camera=camera, info=info, heard=heard, ask=ask)


@pytest.fixture
def calibrate(running):
    def publish(info):
        running.info.publish(info)
        running.rig.pause(0.1)

    yield publish
    publish(info_message())


def test_every_output_has_the_inputs_stamp_and_frame(running, make_picture):
    answers = dict(zip(TOPICS, running.ask(image_message(make_picture()), *TOPICS), strict=True))
    assert {answer.header.frame_id for answer in answers.values()} == {"lens"}
    depth, info = answers["depth/image"], answers["depth/camera_info"]
    assert depth.header.stamp.sec == 1_600_000_000
    for topic in ("image", "image_raw", "uncertainty", "rgb", "points", "camera_info"):
        assert (answers[f"depth/{topic}"].width, answers[f"depth/{topic}"].height) == (64, 48)
    assert pixels_of(depth) == pytest.approx(2.0, abs=1e-3)
    assert (pixels_of(answers["depth/image_raw"]) == 2000).all()
    assert np.ptp(pixels_of(answers["depth/uncertainty"])) < 1e-3
    assert 0.09 < pixels_of(answers["depth/uncertainty"])[0, 0] < 1
    assert list(info.p) == pytest.approx([50, 0, 31.5, 0, 0, 50, 23.5, 0, 0, 0, 1, 0])
    assert list(info.k) == pytest.approx(np.reshape(info.p, (3, 4))[:, :3].ravel())
    assert list(info.d) == [0] * 5
    assert pixels_of(answers["restored/image"]).shape == (480, 640, 3)
    for topic in (topic for topic in TOPICS if topic.endswith("compressed")):
        assert cv2.imdecode(np.frombuffer(answers[topic].data, np.uint8), 1).shape[2] == 3


def test_even_the_first_frame_used_the_latched_calibration(running, make_picture):
    running.ask(image_message(make_picture()), "depth/camera_info")
    assert running.heard["depth/camera_info"][0].k[0] == pytest.approx(50)


def test_the_cloud_is_the_depth_projected_through_p_in_the_pictures_colours(running, make_picture):
    topics = "depth/points", "depth/rgb"
    cloud, rgb = running.ask(image_message(make_picture()), *topics)
    assert [(field.name, field.offset) for field in cloud.fields] == [
        ("x", 0),
        ("y", 4),
        ("z", 8),
        ("rgb", 12),
    ]
    assert (cloud.row_step, cloud.is_dense) == (64 * 16, False)
    points = points_of(cloud)
    assert points[0, 0, :3] == pytest.approx([-31.5 / 25, -23.5 / 25, 2], abs=1e-3)
    assert (points.view(np.uint8)[..., [14, 13, 12]] == pixels_of(rgb)).all()


def filled(*cell, shape=(8, 8)):
    return np.tile(np.array(cell, np.uint8), shape)


@pytest.mark.parametrize(
    ("encoding", "rows", "width", "height"),
    [
        ("rgb8", filled(255, 0, 0), 8, 8),
        ("rgb8", np.pad(filled(255, 0, 0), ((0, 0), (0, 2)), constant_values=99), 8, 8),
        ("bgr8", filled(0, 0, 255), 8, 8),
        ("rgba8", filled(255, 0, 0, 7), 8, 8),
        ("bgra8", filled(0, 0, 255, 7), 8, 8),
        ("yuyv", filled(81, 90, 81, 240), 16, 8),
        ("yuv422_yuy2", filled(81, 90, 81, 240), 16, 8),
        ("uyvy", filled(90, 81, 240, 81), 16, 8),
        ("yuv422", filled(90, 81, 240, 81), 16, 8),
        ("nv12", np.vstack([filled(81), filled(90, 240, shape=(4, 4))]), 8, 8),
        ("nv21", np.vstack([filled(81), filled(240, 90, shape=(4, 4))]), 8, 8),
        ("bayer_rggb8", filled([255, 0], [0, 0]), 16, 16),
        ("bayer_grbg8", filled([0, 255], [0, 0]), 16, 16),
        ("bayer_gbrg8", filled([0, 0], [255, 0]), 16, 16),
        ("bayer_bggr8", filled([0, 0], [0, 255]), 16, 16),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_red_stays_red(running, encoding, rows, width, height):
    rgb = running.ask(image_message(rows, encoding, width=width, height=height), "depth/rgb")
    assert np.abs(pixels_of(rgb).astype(int) - RED).max() <= 3


@pytest.mark.parametrize(("kind", "big"), [("<u2", 0), (">u2", 1)])
def test_mono16_in_either_byte_order(running, kind, big):
    message = image_message(np.full((8, 8), 0x8010, kind), "mono16", is_bigendian=big)
    assert (pixels_of(running.ask(message, "depth/rgb")) == 0x80).all()


def test_bad_frames_are_dropped_counted_and_explained(running, make_picture):
    small = np.zeros((2, 2, 3), np.uint8)
    bad = {
        "5 bytes": image_message(np.zeros((1, 5), np.uint8), width=2, height=2, step=6),
        "step 0": image_message(small, step=0),
        "'64FC4' is not supported": image_message(small, "64FC4"),
        "8192x8192": image_message(small, width=8193, height=9000),
        "0x0": Image(),
    }
    for reason, message in bad.items():
        status = running.rig.status(
            "mono_depth: camera",
            lambda status, reason=reason: reason in status.message,
            each=lambda message=message: running.camera.send(message),
        )
        assert status.level == WARN
    assert int(status.facts["frames dropped as bad"]) >= len(bad)
    assert np.isfinite(pixels_of(running.ask(image_message(make_picture()), "depth/image"))).all()


ONLY_P = {"k": [0.0] * 9, "p": [400.0, 0.0, 319.5, 0.0, 0.0, 400.0, 239.5, 0.0, 0.0, 0.0, 1.0, 0.0]}
CROP = RegionOfInterest(x_offset=320, y_offset=240, width=320, height=240)


@pytest.mark.parametrize(
    ("info", "size", "fx", "cx"),
    [
        (info_message(**ONLY_P), (640, 480), 40, 31.5),
        (info_message(binning_x=2, binning_y=2), (320, 240), 50, 31.5),
        (info_message(roi=CROP), (320, 240), 100, -0.5),
        (info_message(1920, 1080, 960.0), (1280, 720), 32, 31.5),
    ],
    ids=["only P", "binning", "ROI", "another size"],
)
def test_camera_info_is_honoured(running, calibrate, make_picture, info, size, fx, cx):
    calibrate(info)
    answer = running.ask(image_message(make_picture(*size)), "depth/camera_info")
    assert (answer.k[0], answer.p[0], answer.p[5], answer.p[2]) == pytest.approx((fx, fx, fx, cx))


@pytest.mark.parametrize("info", [CameraInfo(), info_message(1920, 1080)], ids=["zero", "shape"])
def test_without_a_valid_calibration_the_fov_is_used(running, calibrate, make_picture, info):
    calibrate(info)
    answer = running.ask(image_message(make_picture()), "depth/camera_info")
    assert answer.k[0] == pytest.approx(32 / np.tan(np.radians(35)))
    status = running.rig.status("mono_depth: calibration", lambda status: status.level == WARN)
    assert "horizontal_fov_deg = 70" in status.message


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("plumb_bob", [-0.3, 0.08, 0.0, 0.0, 0.0]),
        ("rational_polynomial", [0.1, 0.0, 0.0, 0.0, 0.0, 0.45, 0.0, 0.0]),
        ("equidistant", [0.01, 0.0, 0.0, 0.0]),
    ],
)
def test_a_spot_seen_through_a_lens_lies_on_its_true_ray(running, calibrate, model, d):
    info, ray = info_message(distortion_model=model, d=d), np.array([[[0.55, 0.37, 1.0]]])
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixel = project(ray, np.zeros(3), np.zeros(3), info.k.reshape(3, 3), np.array(d))[0].ravel()
    picture = np.random.default_rng(0).integers(40, 120, (12, 16, 3), np.uint8)
    picture = cv2.resize(picture, (640, 480), interpolation=cv2.INTER_NEAREST)
    cv2.circle(picture, (round(pixel[0]), round(pixel[1])), 16, RED, -1)
    calibrate(info)
    cloud, rgb = running.ask(image_message(picture), "depth/points", "depth/rgb")
    spot = points_of(cloud)[pixels_of(rgb)[..., 0] > 180][:, :3].mean(axis=0)
    assert spot / spot[2] == pytest.approx(ray.ravel(), abs=0.012)


def test_an_empty_frame_id_gets_a_name(running, make_picture):
    answer = running.ask(image_message(make_picture(), frame_id=""), "depth/image")
    assert answer.header.frame_id == "camera_optical_frame"


def test_a_black_frame_is_nan_with_a_warning(running):
    black = image_message(np.zeros((480, 640, 3), np.uint8))
    assert np.isnan(pixels_of(running.ask(black, "depth/image"))).all()
    status = running.rig.status(
        "mono_depth: output", lambda s: s.level == WARN, each=lambda: running.camera.send(black)
    )
    assert "NaN" in status.message


def test_the_recording_is_small_and_has_its_own_calibration(running, calibrate, make_picture):
    calibrate(info_message(1920, 1080, 1200.0, d=[-0.1, 0.0, 0.0, 0.0, 0.0]))
    topics = "recording/image/compressed", "recording/camera_info"
    jpeg, info = running.ask(image_message(make_picture(1920, 1080)), *topics)
    decoded = cv2.imdecode(np.frombuffer(jpeg.data, np.uint8), 1)[..., ::-1]
    assert np.median(cv2.absdiff(decoded, make_picture(640, 360))) <= 3
    assert (info.width, info.height, info.k[0], info.d[0]) == pytest.approx((640, 360, 400, -0.1))


def test_a_guessed_field_of_view_is_recorded_as_no_calibration(running, calibrate, make_picture):
    calibrate(CameraInfo())
    topics = "recording/camera_info", "depth/camera_info"
    recorded, used = running.ask(image_message(make_picture(1280, 720)), *topics)
    assert (recorded.width, recorded.height) == (640, 360)
    assert not any(recorded.k) and used.k[0] > 0


def test_parameters_change_while_frames_flow(running, make_picture, tmp_path):
    rig, frame = running.rig, image_message(make_picture())
    mask = np.full((48, 64), 255, np.uint8)
    mask[:, :16] = 0
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    assert not rig.set(mask=str(tmp_path / "mask.png"), output_size="320x240", frame_id="eye")
    topics = "depth/image", "depth/image_raw", "depth/uncertainty", "depth/points"
    depth, raw, error, cloud = running.ask(frame, *topics)
    assert (depth.width, depth.height, depth.header.frame_id) == (320, 240, "eye")
    for values in (pixels_of(depth), pixels_of(error), points_of(cloud)[..., 2]):
        assert np.isnan(values[:, :80]).all() and np.isfinite(values[:, 90:]).all()
    assert not pixels_of(raw)[:, :80].any()

    assert not rig.set(mask="", output_size="model", frame_id="", max_depth=1)
    assert np.isposinf(pixels_of(running.ask(frame, "depth/image"))).all()
    assert not rig.set(max_depth=0.0, min_depth=3.0)
    assert np.isneginf(pixels_of(running.ask(frame, "depth/image"))).all()
    assert not rig.set(min_depth=0.0)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"max_rate": -1.0}, "max_rate"),
        ({"max_rate": "fast"}, "a number"),
        ({"horizontal_fov_deg": float("nan")}, "horizontal_fov_deg"),
        ({"transport": "theora"}, "raw, compressed"),
        ({"mask": "/no/such.png"}, "/no/such.png"),
        ({"min_depth": 100.0}, "depth range"),
        ({"model": "s75"}, "clean up"),
        ({"range_position": [1.0]}, "3 numbers"),
    ],
)
def test_a_bad_change_is_refused_and_alters_nothing(running, make_picture, change, reason):
    assert reason in running.rig.set(**change)
    depth = running.ask(image_message(make_picture()), "depth/image")
    assert pixels_of(depth) == pytest.approx(2.0, abs=1e-3)


def test_diagnostics_give_rates_latency_model_and_calibration(running, make_picture):
    def stream():
        running.camera.send(image_message(make_picture()))

    def status(part, key):
        return running.rig.status(
            f"mono_depth: {part}", lambda s: s.facts.get(key, "0.0") != "0.0", each=stream
        )

    assert 0 < float(status("camera", "input rate (Hz)").facts["input rate (Hz)"]) < 50
    output = status("output", "output rate (Hz)").facts
    assert 0 < float(output["latency: model (ms)"]) < float(output["latency: total (ms)"])
    model = status("model", "interpreter")
    assert model.level == OK and "lite" in model.facts["interpreter"].lower()
    assert status("calibration", "source").facts["source"] == "CameraInfo"

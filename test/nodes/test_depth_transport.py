"""Cameras of every kind, at any pace, coming and going."""

import os
import signal
import time

import cv2
import pytest
from rclpy.qos import qos_profile_sensor_data
from ros_rig import ERROR, OK, WARN, Camera, compressed_message, image_message, info_message
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from mono_depth_ros.nodes.support import transport


def test_cameras_of_either_reliability_come_and_go(rig, tiny_model, make_picture):
    rig.start("depth", model=tiny_model, camera_timeout=0.5)
    depth = rig.listen("depth/image", Image, qos_profile_sensor_data)
    for qos, name in ((qos_profile_sensor_data, "best effort"), (5, "reliable")):
        silent = rig.status("mono_depth: camera", lambda s: "nothing publishes" in s.message)
        assert silent.level == ERROR and f"{rig.namespace}/image" in silent.message
        camera, frame = Camera(rig, qos=qos), image_message(make_picture(4, 4))
        camera.ask(frame, depth)
        status = rig.status(
            "mono_depth: camera",
            lambda status: status.level == OK,
            each=lambda camera=camera, frame=frame: camera.send(frame),
        )
        assert status.facts["reliability"] == name
        rig.node.destroy_publisher(camera.publisher)


def test_a_reliable_1080p_camera_loses_no_frame(rig, tiny_model, make_picture):
    rig.start("depth", model=tiny_model)
    depth, camera = rig.listen("depth/image", Image), Camera(rig).connect()
    frame = image_message(make_picture(1920, 1080))
    camera.ask(frame, depth)
    for _ in range(12):
        camera.send(frame)
        assert rig.until(lambda: depth.stamped(frame.header)).height == 36


def test_a_1080p_frame_waits_whole_for_a_node_that_is_off_the_cpu(rig, tiny_model, make_picture):
    """Best effort never sends twice, so the frame can only have lain in the node's buffer."""
    if int(transport.BUFFER_LIMIT.read_text()) < transport.BUFFER_BYTES:
        pytest.skip("net.core.rmem_max is below 4 MiB")
    node = rig.start("depth", model=tiny_model)
    depth, camera = rig.listen("depth/image", Image), Camera(rig, qos=qos_profile_sensor_data)
    camera.ask(image_message(make_picture(32, 24)), depth)
    frame = image_message(make_picture(1920, 1080))
    node.popen.send_signal(signal.SIGSTOP)
    camera.send(frame)
    node.popen.send_signal(signal.SIGCONT)
    assert rig.until(lambda: depth.stamped(frame.header)).height == 36


@pytest.mark.parametrize(
    ("limit", "own", "profiles"),
    [
        (4194304, {}, 2),
        (4194304, {"ROS_DISTRO": "kilted"}, 1),
        (212992, {}, 0),
        (4194304, {"MONO_DEPTH_UDP_INPUT": "0"}, 0),
        (4194304, {"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"}, 0),
        (4194304, {"FASTDDS_BUILTIN_TRANSPORTS": "LARGE_DATA"}, 0),
    ],
)
def test_the_users_own_transport_is_kept(monkeypatch, tmp_path, limit, own, profiles):
    (tmp_path / "limit").write_text(f"{limit}\n")
    monkeypatch.setattr(transport, "BUFFER_LIMIT", tmp_path / "limit")
    monkeypatch.setattr(os, "environ", dict(own))
    transport.receive_over_udp()
    assert own.items() <= os.environ.items() and len(os.environ) == len(own) + profiles


@pytest.mark.parametrize("switch", ["", "0"])
def test_the_transport_override_says_that_it_acted(rig, tiny_model, switch):
    node = rig.start("depth", model=tiny_model, env={transport.SWITCH: switch})
    rig.until(lambda: "Active" in node.log)
    assert (f"{transport.SWITCH}=0 turns this off" in node.log) == (not switch)


STALLING = """
import os, time
from mono_depth_ros.perception.inference.model import Model

def predict(*arguments, predict=Model.predict, **options):
    while os.path.exists({flag!r}):
        time.sleep(0.01)
    return predict(*arguments, **options)

Model.predict = predict
"""


def test_a_stalled_model_holds_up_no_callback(rig, tiny_model, make_picture, tmp_path):
    flag = tmp_path / "stall"
    rig.start("depth", model=tiny_model, prelude=STALLING.format(flag=str(flag)))
    depth, camera = rig.listen("depth/image", Image), Camera(rig).connect()
    frame = image_message(make_picture(32, 24))
    camera.ask(frame, depth)
    flag.touch()
    try:
        stuck = rig.status(
            "mono_depth: camera", lambda s: "one frame" in s.message, lambda: camera.send(frame)
        )
        assert stuck.level == ERROR
        assert rig.state() == "active" and not rig.set(output_size="8x6")
        depth.clear()
    finally:
        flag.unlink()
    assert rig.until(lambda: depth.stamped(frame.header)).width == 8
    assert len(depth) == 2  # The stalled frame, and the newest of those that came meanwhile.


def test_the_newest_frame_wins(rig, tiny_model, make_picture):
    node = rig.start("depth", model=tiny_model, output_size="2048x2048")  # A slow node.
    depth, camera = rig.listen("depth/camera_info", CameraInfo), Camera(rig, qos=100).connect()
    rig.listen("depth/preview/compressed", CompressedImage)
    frame = image_message(make_picture(32, 24))
    camera.ask(frame, depth)
    depth.clear()
    node.popen.send_signal(signal.SIGSTOP)
    for _ in range(20):
        camera.send(frame)
    node.popen.send_signal(signal.SIGCONT)
    rig.until(lambda: depth.stamped(frame.header))
    assert len(depth) <= 4
    rig.status("mono_depth: camera", lambda s: int(s.facts["frames overtaken or lost"].split()[-1]))


def test_a_clock_that_jumps_is_reported_and_costs_no_frame(rig, tiny_model, make_picture):
    rig.start("depth", model=tiny_model, smoothing=0.5, camera_timeout=60)
    depth, camera = rig.listen("depth/image", Image), Camera(rig).connect()
    frame = image_message(make_picture(32, 24))
    camera.ask(frame, depth)
    rig.pause(0.3)
    for step in (-3600, 7200):
        frame.header.stamp.sec += step
        camera.publisher.publish(frame)
        rig.until(lambda: depth.stamped(frame.header))
        status = rig.status("mono_depth: camera", lambda s, step=step: f"{step:+}" in s.message)
    assert (status.level, status.facts["clock jumps"]) == (WARN, "2")


def test_frames_past_max_rate_are_not_decoded(rig, tiny_model, make_picture):
    rig.start("depth", model=tiny_model)
    depth, camera = rig.listen("depth/image", Image), Camera(rig).connect()
    frame = image_message(make_picture(32, 24))
    camera.ask(frame, depth)
    rig.pause(0.3)
    assert not rig.set(max_rate=0.001)
    camera.ask(frame, depth)
    status = rig.status(
        "mono_depth: camera",
        lambda status: int(status.facts["frames skipped by max_rate"]) > 3,
        each=lambda: camera.send(Image()),
    )
    assert status.facts["frames dropped as bad"] == "0"

    assert not rig.set(max_rate=5)
    depth.clear()
    start = time.monotonic()
    rig.until(lambda: len(depth) == 6, each=lambda: camera.send(frame), period=0.01)
    assert time.monotonic() - start > 4 / 5


def test_the_camera_is_held_only_while_somebody_reads(rig, tiny_model, make_picture):
    rig.start("depth", model=tiny_model)
    camera = Camera(rig)
    assert rig.status("mono_depth: camera").message.startswith("idle")
    assert camera.publisher.get_subscription_count() == 0
    for part in ("scale", "motion"):  # An idle node blames no sensor.
        assert rig.status(f"mono_depth: {part}").message == "no frame yet"

    restored = rig.listen("restored/image", Image)
    camera.ask(image_message(make_picture(64, 48)), restored)
    output = rig.status("mono_depth: output", lambda s: s.facts["topics read"] == "restored/image")
    assert output.facts["frames processed"] == "0"

    rig.node.destroy_subscription(restored.subscription)
    rig.until(lambda: camera.publisher.get_subscription_count() == 0)


def test_the_first_frame_waits_for_a_camera_info_sent_after_it(rig, tiny_model, make_picture):
    rig.start("depth", model=tiny_model)
    answers = rig.listen("depth/camera_info", CameraInfo)
    info, camera = Camera(rig, "camera_info", CameraInfo).connect(), Camera(rig).connect()
    camera.send(image_message(make_picture(64, 48)))
    time.sleep(0.05)
    info.send(info_message(64, 48, 99.0))
    assert rig.until(lambda: answers)[0].k[0] == pytest.approx(99)


@pytest.mark.parametrize("remap", ["image:=cam/raw", "image/compressed:=cam/raw/compressed"])
def test_jpeg_and_png(rig, tiny_model, make_picture, remap):
    rig.start("depth", "-r", remap, model=tiny_model, camera_timeout=0.2)
    depth, camera = (
        rig.listen("depth/image", Image),
        Camera(rig, "cam/raw/compressed", CompressedImage),
    )
    rig.status("mono_depth: camera", lambda s: "set transport to compressed" in s.message)
    assert not rig.set(transport="compressed", camera_timeout=60)
    corrupt = compressed_message(b"\xff\xd8 not a picture")
    rig.status("mono_depth: camera", lambda s: s.level == WARN, each=lambda: camera.send(corrupt))
    for suffix in (".jpg", ".png"):
        data = cv2.imencode(suffix, make_picture())[1]
        assert camera.ask(compressed_message(data), depth).width == 64

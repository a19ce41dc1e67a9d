"""The launch files under the real `ros2 launch`, wherever it and this package are installed.

RViz and `ros2 bag` are replaced by a program that prints its arguments: these tests are
about what is asked of them.
"""

import os
import re
import shutil

import cv2
import pytest
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from ros_rig import ROOT, Camera, compressed_message, image_message, info_message
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, LaserScan

from mono_depth_ros.nodes.support import tf

pytest.importorskip("launch_ros")
pytest.importorskip("ros2launch")


@pytest.fixture
def launch(rig, tiny_model, tmp_path):
    for package, program in (("rviz2", "rviz2"), ("ros2bag", "ros2")):
        for folder in ("share/ament_index/resource_index/packages", f"lib/{package}"):
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / "share/ament_index/resource_index/packages" / package).touch()
        (tmp_path / "lib" / package / program).write_text(f'#!/bin/sh\necho "{program} $*"\n')
        (tmp_path / "lib" / package / program).chmod(0o755)
    env = {
        "AMENT_PREFIX_PATH": f"{tmp_path}:{os.environ['AMENT_PREFIX_PATH']}",
        "PATH": f"{tmp_path}/lib/ros2bag:{os.environ['PATH']}",
        "OVERRIDE_LAUNCH_PROCESS_OUTPUT": "screen",
        "PYTHONUNBUFFERED": "1",
    }

    def start(name, **arguments):
        arguments = {"namespace": rig.namespace[1:], "model": tiny_model} | arguments
        words = (f"{key}:={value}" for key, value in arguments.items())
        command = shutil.which("ros2"), "launch", ROOT / "launch" / f"{name}.launch.py"
        return rig.run(*command, *words, env=env, cwd=tmp_path)

    return start


def test_a_remapped_camera_brings_its_camera_info(rig, launch, make_picture):
    process = launch("depth", image="cam/image_raw/compressed", params_file="rov")
    answers = rig.listen("depth/camera_info", CameraInfo)
    Camera(rig, "cam/camera_info", CameraInfo).connect().send(info_message())
    camera = Camera(rig, "cam/image_raw/compressed", CompressedImage)
    answer = camera.ask(compressed_message(cv2.imencode(".jpg", make_picture())[1]), answers)
    assert answer.k[0] == pytest.approx(50)
    assert process.stop() == 0 and "finished cleanly" in process.log


def test_transform_rviz_recording_and_power(rig, launch, make_picture):
    extras = {"rviz": True, "record": True, "record_topics": "/lidar", "range": "/ping"}
    extras |= {"odom": "wheels"}
    extras |= {"power": True, "shunt_ohms": 0.002, "autostart": False}
    extras |= {"camera_rpy": "0,0,1.5708", "obstacle_topic": "fcu"}
    process = launch("depth", parent_frame="base_link", camera_xyz="0.2,0,-0.1", **extras)
    assert rig.state() == "unconfigured"
    assert rig.transition(label="configure") and rig.transition(label="activate")
    heard = rig.listen("depth/image", Image), *(rig.listen(t, LaserScan) for t in ("scan", "fcu"))
    answer, scan, sectors = Camera(rig).ask(image_message(make_picture()), *heard)
    assert scan.ranges[180 + 90] < 2 and sectors.ranges[36 - 18] < 2
    optical = f"{rig.namespace[1:]}/mono_depth_optical_frame"
    assert answer.header.frame_id == optical
    rig.until(lambda: ("power_monitor", rig.namespace) in rig.node.get_node_names_and_namespaces())

    static = rig.listen("/tf_static", tf.TFMessage, tf.LATCHED)
    placed = rig.until(
        lambda: [
            t for m in static for t in m.transforms if t.child_frame_id == scan.header.frame_id
        ]
    )[0]
    assert (placed.header.frame_id, placed.transform.translation.z) == ("base_link", -0.1)
    assert rig.node.count_subscribers(f"{rig.namespace}/wheels") == 1

    log = process.log
    assert "depth.rviz -f base_link" in log
    recorded = re.compile(re.search(r"ros2 bag record .*--max-bag-size .*--regex (\S+)", log)[1])
    relative = (f"{rig.namespace}/{topic}" for topic in ("wheels", "recording/image/compressed"))
    for topic in ("/ping", "/lidar", "/tf", "/tf_static", *relative):
        assert recorded.search(topic)
    assert not recorded.search(f"{rig.namespace}/image")


def test_any_parameter_can_be_given_on_the_launch_line(rig, launch):
    given = {"camera_height": 0.4, "threads": 2, "motion": False, "frame_id": "7"}
    given |= {"obstacle_band": [0.1, 2], "underwater": "true"}
    process = launch("depth", params_file="ground", max_rat=5, udp_input=False, **given)
    assert rig.state() == "active"
    values = rig.call(GetParameters, "mono_depth/get_parameters", names=list(given)).values
    assert list(map(parameter_value_to_python, values)) == list(given.values())
    rig.until(lambda: "Active" in process.log)
    assert "did you mean max_rate?" in process.log and "large frames" not in process.log


def test_replay_plays_into_the_node_and_ends_with_its_source(rig, launch, tmp_path, make_picture):
    cv2.imwrite(str(tmp_path / "12.png"), make_picture())
    process = launch("replay", source="12.png", loop=False, horizontal_fov_deg=90)
    answers = rig.listen("depth/camera_info", CameraInfo)
    assert rig.until(lambda: answers)[0].k[0] == pytest.approx(32)
    assert process.wait() == 0 and "depth.rviz -f base_link" in process.log


@pytest.mark.parametrize(
    "arguments",
    [{"params_file": "nonesuch"}, {"rviz": "yes"}, {"camera_xyz": "1,2"}, {"max_rate": "fast"}],
)
def test_a_bad_argument_is_named(launch, arguments):
    process = launch("depth", **arguments)
    assert process.wait() != 0 and next(iter(arguments)) in process.log


def test_a_replay_that_fails_takes_the_depth_node_with_it(launch):
    process = launch("replay", source=".", rate="fast")
    process.wait()
    assert "rate is 'fast'" in process.log
    assert re.search(r"depth_node-\d+\]: process has (finished|died)", process.log)

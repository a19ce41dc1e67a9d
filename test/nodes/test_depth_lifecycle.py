"""Transitions, signals and exit codes."""

import signal

import pytest
from rcl_interfaces.srv import DescribeParameters
from ros_rig import ERROR, Camera, image_message
from sensor_msgs.msg import Image

from mono_depth_ros.nodes.depth.settings import NodeSettings


def test_the_whole_lifecycle_with_failures_on_the_way(rig, tiny_model, make_picture):
    node = rig.start("depth", model="/no/such.tflite", autostart=False)
    depth, camera = rig.listen("depth/image", Image), Camera(rig)
    assert rig.state() == "unconfigured"
    for invalid in ({"id": 2}, {"id": 3}, {"id": 200}, {"label": "activate"}, {"label": "fly"}):
        assert not rig.transition(**invalid)

    assert not rig.transition(label="configure")
    assert rig.state() == "unconfigured"
    assert "/no/such.tflite" in node.log and "Give the path" in node.log
    assert "/no/such.tflite" in rig.status("mono_depth: model", lambda s: s.level == ERROR).message

    assert not rig.set(model=tiny_model)
    for _ in range(3):
        assert rig.transition(label="configure")
        assert camera.publisher.get_subscription_count() == 0
        assert rig.transition(label="activate")
        camera.ask(image_message(make_picture(64, 48)), depth)
        assert rig.transition(label="deactivate")
        rig.until(lambda: camera.publisher.get_subscription_count() == 0)
        assert rig.transition(label="cleanup")
    assert rig.transition(label="shutdown")
    assert rig.state() == "finalized"
    assert node.stop() == 0


@pytest.mark.parametrize(
    ("arguments", "explanation"),
    [
        (["-p", "model:=nonesuch"], "'nonesuch' is neither a file nor a shipped model"),
        (["-p", "max_rate:=-1.0"], "max_rate"),
        (["-p", "device:=gpu"], "auto, cpu, edgetpu"),
        (["-p", "use_sim_time:=7"], "use_sim_time"),
        (["-r", "__ns:=not-a-name"], "--ros-args"),
        (["--params-file", "/no/such.yaml"], "/no/such.yaml"),
    ],
)
def test_a_failed_start_exits_non_zero_with_its_cause(rig, arguments, explanation):
    node = rig.start("depth", *arguments)
    assert node.wait() == 1
    assert explanation in node.log


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_while_streaming_end_it_quietly(rig, tiny_model, make_picture, number):
    node = rig.start("depth", model=tiny_model)
    depth, camera = rig.listen("depth/image", Image), Camera(rig)
    frame = image_message(make_picture())
    camera.ask(frame, depth)

    def pester():
        camera.send(frame)
        node.popen.send_signal(number)

    rig.until(lambda: node.popen.poll() is not None, each=pester, period=0.005)
    assert node.wait() == 0
    assert "ERROR" not in node.log


def test_parameters_have_descriptions_and_limits(rig):
    rig.start("depth", autostart=False)
    names = [spec.name for spec in NodeSettings.specs()]
    found = rig.call(DescribeParameters, "mono_depth/describe_parameters", names=names).descriptors
    assert len(found) == len(names) and all(descriptor.description for descriptor in found)
    assert found[names.index("horizontal_fov_deg")].floating_point_range[0].to_value == 170

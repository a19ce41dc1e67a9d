"""What is written down agrees with what the node declares."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from mono_depth_ros.nodes.depth.settings import NodeSettings
from mono_depth_ros.nodes.reference import tables_by_stage

ROOT = Path(__file__).parents[2]


def shipped(name, node):
    document = yaml.safe_load((ROOT / "config" / f"{name}.yaml").read_text())
    return document[f"/**/{node}"]["ros__parameters"]


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("ground", "terrestrial"),
        ("drone", "terrestrial"),
        ("rov", "underwater"),
        ("rtabmap", "terrestrial"),
    ],
)
def test_a_shipped_configuration_is_valid(name, model):
    assert NodeSettings(**shipped(name, "mono_depth")).model == model


def test_mavros_gets_the_body_frame_and_its_sensors_as_a_string():
    assert shipped("mavros", "obstacle")["mav_frame"] == "BODY_FRD"
    config = shipped("mavros", "distance_sensor")["config"]
    assert isinstance(config, str)
    sensors = yaml.safe_load(config)
    assert sensors["nearest"]["id"] > 17 and sensors["nearest"]["horizontal_fov_ratio"] == 1
    assert not sensors["rangefinder_pub"]["send_tf"]


def test_the_recipe_for_nav2s_manager_asks_for_no_bond():
    page = (ROOT / "docs/nav2.md").read_text()
    [manager] = yaml.safe_load(page.split("```yaml")[1].split("```")[0]).values()
    assert manager["ros__parameters"]["bond_timeout"] == 0 and "autostart:=false" in page


def test_rviz_shows_topics_that_exist():
    pytest.importorskip("rclpy")
    from mono_depth_ros.nodes.depth.outputs import OBSTACLE_TOPICS, TOPICS

    layout = yaml.safe_load((ROOT / "config/depth.rviz").read_text())
    shown = [item for item in layout["Visualization Manager"]["Displays"] if "Topic" in item]
    assert len(shown) == 5
    for item in shown:
        assert item["Class"].endswith(
            (TOPICS | OBSTACLE_TOPICS)[item["Topic"]["Value"]][0].__name__
        )


def test_the_launch_files_import_only_what_rosdep_installs():
    """`ros2 launch` runs on the system's Python, which has no TFLite interpreter."""
    code = (
        "import sys, mono_depth_ros.nodes.depth.settings, mono_depth_ros.nodes.support.transport;"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"ai_edge_litert", "tflite_runtime", "onnxruntime", "rosbags", "av"} & set(loaded)


def test_the_reference_table_is_current():
    """To mend it, paste in the output of `python -m mono_depth_ros.nodes.reference`."""
    assert tables_by_stage(NodeSettings) in (ROOT / "docs/depth-node.md").read_text()

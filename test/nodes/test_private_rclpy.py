"""A new distribution may change what rclpy keeps private, so one file holds all use of it."""

import re
from pathlib import Path

NODES = Path(__file__).parents[2] / "mono_depth_ros/nodes"
PRIVATE = re.compile(r"rclpy\.impl|_rclpy|\.handle\b|_state_machine|(?<!self)\._[a-z]")


def test_only_one_file_uses_rclpys_private_names():
    users = [path.name for path in NODES.rglob("*.py") if PRIVATE.search(path.read_text())]
    assert users == ["internals.py"]

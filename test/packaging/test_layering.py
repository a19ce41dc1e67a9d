"""Imports go one way. docs/development.md draws the layers."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import mono_depth_ros

ROOT = Path(mono_depth_ros.__file__).parent
# A part may import itself, and the parts of earlier lines.
LAYERS = [
    {"errors", "memory"},
    {"files"},
    {"outputs", "tables", "series"},
    {"perception"},
    {"sensor_messages", "profiling", "reporting", "power", "rendering"},
    {"sources"},
    {"evaluation", "energy"},
    {"training", "nodes"},
    {"cli"},
    {"demo"},
]
PERCEPTION_LAYERS = [
    {"declared", "camera", "facts"},
    {"geometry", "imaging", "inference", "restoration"},
    {"scale"},
    {"products", "settings", "frame"},
    {"stages"},
    {"pipeline"},
]
ROS = ("rclpy", "rcl_interfaces", "builtin_interfaces", "rosidl_", "ament_", "tf2_", "launch")


def imports(path):
    """Every name that a file imports, also inside functions and for type checking."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def module_name(path):
    return ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")


IMPORTS = {module_name(path): set(imports(path)) for path in ROOT.rglob("*.py")}
OWN = {
    module: {
        name if name in IMPORTS else name.rpartition(".")[0]
        for name in names
        if name.startswith("mono_depth_ros.")
    }
    for module, names in IMPORTS.items()
}


def upward_imports(package, layers, allow_peers=False):
    heights = {part: height for height, parts in enumerate(layers) for part in parts}

    def part(name):
        return name.startswith(f"{package}.") and name.removeprefix(f"{package}.").split(".")[0]

    return [
        f"{module} imports {name}"
        for module, names in OWN.items()
        for name in names
        if part(module) and part(name) and part(module) != part(name)
        if heights[part(name)] >= heights[part(module)] + allow_peers
    ]


def test_only_nodes_import_ros():
    for module, names in IMPORTS.items():
        packages = {name.partition(".")[0] for name in names}
        ros = [name for name in packages if name.startswith(ROS) or name.endswith("_msgs")]
        assert not ros or module.startswith("mono_depth_ros.nodes"), f"{module} imports {ros}"


def test_imports_go_one_way():
    assert not upward_imports("mono_depth_ros", LAYERS)
    assert not upward_imports("mono_depth_ros.perception", PERCEPTION_LAYERS, allow_peers=True)


def test_there_is_no_import_cycle():
    assert len(list(graphlib.TopologicalSorter(OWN).static_order())) == len(OWN)


def test_the_pipeline_needs_only_what_a_robot_has_and_loads_on_first_use():
    script = """
import sys
import mono_depth_ros
assert "numpy" not in sys.modules
import mono_depth_ros.power.settings
assert "cv2" not in sys.modules
from mono_depth_ros import Camera, Pipeline, Settings
assert not {"rclpy", "rosbags", "scipy", "torch", "matplotlib", "av"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT.parent)

"""The depth node, and on request a camera transform, RViz, a recording and the power monitor.

Each of the node's parameters is an argument too.
"""

import difflib
import math
import os
import re
import time

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    GroupAction,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
)
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from mono_depth_ros.nodes.depth.settings import NodeSettings
from mono_depth_ros.nodes.support.transport import SWITCH

SHARE = get_package_share_directory("mono_depth_ros")
PARAMETERS = {spec.name: spec for spec in NodeSettings.specs()}
# The other parameters are read but not declared: a declared default outlives this file, and would
# replace the `frame_id` or `device` of a driver's launch file that is included after it.
LISTED = ("model", "transport", "horizontal_fov_deg", "autostart", "parent_frame")
ARGUMENTS = {
    "image": ("image", "The camera's image topic"),
    "camera_info": ("", "Its CameraInfo; empty is camera_info beside the image"),
    "range": ("range", "An echo sounder's or lidar's Range"),
    "imu": ("imu", "The vehicle's Imu"),
    "odom": ("odom", "The vehicle's Odometry"),
    "anchor_points": ("anchor_points", "A PointCloud2 of sparse true points"),
    "obstacle_topic": ("obstacle/send", "For an autopilot, /mavros/obstacle/send"),
    "params_file": ("drone", "A parameter file, or the shipped drone, ground or rov"),
    "namespace": ("", "Of the nodes and their relative topics"),
    "use_sim_time": ("false", "Use /clock"),
    "use_respawn": ("false", "Restart a node that ends"),
    "log_level": ("info", "debug, info, warn, error or fatal"),
    "udp_input": ("true", "false leaves the transport of DDS as it is"),
    "camera_xyz": ("0,0,0", "Unless all 0, camera_position: metres forward, left and up"),
    "camera_rpy": ("0,0,0", "Unless all 0, the camera's roll, pitch (down) and yaw in radians"),
    "rviz": ("false", "Show image, depth and cloud in RViz"),
    "fixed_frame": ("", "RViz's fixed frame; empty is parent_frame, or else base_frame"),
    "record": ("false", "Record what `mono_depth evaluate` needs"),
    "bag": ("", "The recording's new folder; empty is mono_depth_DATE_TIME"),
    "record_topics": ("", "More topics to record, such as true depth, with commas between"),
    "power": ("false", "Start the power monitor too"),
    "power_params_file": (os.path.join(SHARE, "config", "power.yaml"), "Its parameters"),
    "shunt_ohms": ("", "Its shunt's resistance; empty keeps the file's"),
} | {name: ("", f"{PARAMETERS[name].description}. Empty keeps the file's") for name in LISTED}
NAMES = sorted(ARGUMENTS.keys() | PARAMETERS.keys())
SENSORS = ("range", "imu", "odom", "anchor_points")
RECORDED = (
    "recording/image/compressed",
    "recording/camera_info",
    "depth/image",
    "depth/camera_info",
    "power",
    "/diagnostics",
    "/tf",
    "/tf_static",
)
BAG_FILE_BYTES = 256 << 20


def is_on(given, name):
    value = given[name].lower()
    if value not in ("true", "1", "false", "0"):
        raise RuntimeError(f"{name} is {given[name]!r}; set it to true or false")
    return value in ("true", "1")


def numbers(given, name, count):
    words = re.findall(r"[^\s,\[\]]+", given[name])
    try:
        if len(words) == count:
            return [float(word) for word in words]
    except ValueError:
        pass
    example = ",".join(["0.5"] * count)
    raise RuntimeError(f"{name} is {given[name]!r}; give it in the form {example}")


def absolute(given, topic):
    return os.path.join("/", given["namespace"], topic)


def params_file(given):
    shipped = os.path.join(SHARE, "config", given["params_file"] + ".yaml")
    path = shipped if os.path.isfile(shipped) else os.path.expanduser(given["params_file"])
    if not os.path.isfile(path):
        raise RuntimeError(f"params_file {path} does not exist; give a file, drone, ground or rov")
    return path


def parameter_value(given, spec):
    """An argument's text, in its parameter's type. The node checks its limits."""
    if isinstance(spec.default, str):
        return ParameterValue(given[spec.name], value_type=str)
    if isinstance(spec.default, bool):
        return is_on(given, spec.name)
    if isinstance(spec.default, tuple):
        return numbers(given, spec.name, len(spec.default))
    [number] = numbers(given, spec.name, 1)
    return int(number) if isinstance(spec.default, int) and number.is_integer() else number


def overrides(given):
    """The parameters that the launch line sets."""
    parameters = {"use_sim_time": is_on(given, "use_sim_time")} if given["use_sim_time"] else {}
    if any(position := numbers(given, "camera_xyz", 3)):
        parameters["camera_position"] = position
    if any(angles := numbers(given, "camera_rpy", 3)):
        for axis, angle in zip(("roll", "pitch", "yaw"), angles, strict=True):
            parameters[f"camera_{axis}_deg"] = round(math.remainder(math.degrees(angle), 360), 2)
    return parameters | {
        name: parameter_value(given, spec) for name, spec in PARAMETERS.items() if given[name]
    }


def depth_node(given):
    return Node(
        package="mono_depth_ros",
        executable="depth_node",
        name="mono_depth",
        namespace=given["namespace"],
        parameters=[params_file(given), overrides(given)],
        remappings=[
            *((topic, given[topic]) for topic in ("image", "camera_info", *SENSORS)),
            ("obstacle/send", given["obstacle_topic"]),
        ],
        ros_arguments=["--log-level", given["log_level"]],
        additional_env={} if is_on(given, "udp_input") else {SWITCH: "0"},
        respawn=is_on(given, "use_respawn"),
        respawn_delay=2.0,
        output="screen",
    )


def viewer(given):
    fixed_frame = given["fixed_frame"] or given["parent_frame"] or given["base_frame"]
    fixed_frame = fixed_frame or PARAMETERS["base_frame"].default
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=given["namespace"],
        arguments=["-d", os.path.join(SHARE, "config", "depth.rviz"), "-f", fixed_frame],
        parameters=[{"use_sim_time": is_on(given, "use_sim_time")}],
    )


def recorder(given):
    folder = os.path.expanduser(given["bag"]) or time.strftime("mono_depth_%Y-%m-%d_%H-%M-%S")
    if os.path.exists(folder):
        raise RuntimeError(f"bag {folder} exists, and is never replaced; choose another name")
    sensors = [given[topic] for topic in SENSORS]
    topics = [*RECORDED, *sensors, *given["record_topics"].replace(",", " ").split()]
    # A pattern, because the way to list topics differs between distributions.
    pattern = "|".join(re.escape(absolute(given, topic)) for topic in topics)
    options = [
        "--output",
        folder,
        "--max-bag-size",
        str(BAG_FILE_BYTES),
        "--regex",
        f"^({pattern})$",
    ]
    if is_on(given, "use_sim_time"):
        options.append("--use-sim-time")
    return ExecuteProcess(cmd=["ros2", "bag", "record", *options], output="screen")


def power_monitor(given):
    shared = ("namespace", "use_sim_time", "use_respawn", "log_level", "shunt_ohms")
    arguments = {name: given[name] for name in shared} | {"params_file": given["power_params_file"]}
    source = PythonLaunchDescriptionSource(os.path.join(SHARE, "launch", "power.launch.py"))
    # In a scope of its own: both files have a params_file, and replay.launch.py has a source.
    include = IncludeLaunchDescription(source, launch_arguments=arguments.items())
    return GroupAction([include], forwarding=False)


def misspellings(names):
    """Launch ignores an unknown argument. It is no error, since an outer launch file may own it."""
    return [
        LogInfo(msg=f"{name} is not an argument of depth.launch.py; did you mean {close[0]}?")
        for name in names
        if name not in NAMES and (close := difflib.get_close_matches(name, NAMES, 1, 0.85))
    ]


def actions(context):
    given = {name: context.launch_configurations.get(name, "") for name in NAMES}
    if given["image"].endswith("/compressed"):
        given |= {"image": given["image"].removesuffix("/compressed"), "transport": "compressed"}
    given["camera_info"] = given["camera_info"] or re.sub(r"[^/]+$", "camera_info", given["image"])
    optional = {"power": power_monitor, "rviz": viewer, "record": recorder}
    return [
        *misspellings(context.launch_configurations),
        *(make(given) for name, make in optional.items() if is_on(given, name)),
        depth_node(given),
    ]


def generate_launch_description():
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=actions)])

"""A bag, video, folder or data set, through the depth node into RViz.

Every argument of depth.launch.py applies here too.
"""

import os

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction, Shutdown
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

SHARE = get_package_share_directory("mono_depth_ros")
PROFILES = "FASTRTPS_DEFAULT_PROFILES_FILE"
ARGUMENTS = {
    "source": (None, "A bag, video, image, folder or data set"),
    "rate": ("0", "Frames a second; 0 is the source's own pace, or 1 for stills"),
    "loop": ("true", "Start again at the end, instead of exiting"),
    "image_topic": ("", "A bag's camera, if it has several"),
    "replay_params_file": ("", "More parameters of replay_node"),
    "rviz": ("true", "Show image, depth and cloud in RViz"),
    "parent_frame": ("base_link", "Publish the camera's pose in this frame; RViz needs one"),
    "prefer_tf": ("true", "Do so only if the source's own TF does not place the camera"),
}


def replay_node(context):
    given = context.launch_configurations
    # The node checks the rest: an error raised here would leave the depth node running.
    types = {"source": str, "image_topic": str}
    parameters = {
        name: ParameterValue(LaunchConfiguration(name), value_type=types.get(name))
        for name in (*types, "horizontal_fov_deg", "rate", "loop", "use_sim_time")
        if given[name]
    }
    if not given["replay_params_file"]:  # The depth node's own guess is recorded as a guess.
        parameters["publish_guess"] = False
    large_frames = os.path.join(SHARE, "config", "fastdds_large_frames.xml")
    return [
        Node(
            package="mono_depth_ros",
            executable="replay_node",
            name="replay",
            namespace=given["namespace"],
            parameters=[*filter(None, [given["replay_params_file"]]), parameters],
            additional_env={PROFILES: os.environ.get(PROFILES, large_frames)},
            output="screen",
            on_exit=Shutdown(),
        )
    ]


def generate_launch_description():
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    main = os.path.join(SHARE, "launch", "depth.launch.py")
    depth = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(main), launch_arguments={"transport": "raw"}.items()
    )
    return LaunchDescription([*declared, depth, OpaqueFunction(function=replay_node)])

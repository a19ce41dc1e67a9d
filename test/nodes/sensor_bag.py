"""A bag with every kind of reading: a vehicle slides along a wall that is 3 m to its left."""

import cv2
import numpy as np
from bag_builder import OPTICAL as FRAME
from bag_builder import Builder

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.geometry.pose import OPTICAL, Pose

CAMERA = Camera.from_focal(160, 120, 150.0)
FRAMES, PERIOD, WALL, SPEED = 12, 0.1, 3.0, 0.6
PIXELS_A_FRAME = round(CAMERA.fx * SPEED * PERIOD / WALL)
LEFT = Pose.from_degrees(0, 0, 90)


def write_sensor_bag(path):
    bag = Builder()
    bag.transform("base_link", "mast", (0.1, 0, 0.3), LEFT.quaternion)
    bag.transform("mast", FRAME, quaternion=OPTICAL.quaternion)
    bag.transform("mast", "sonar")
    blocks = np.random.default_rng(0).integers(30, 226, (10, 20, 3), dtype=np.uint8)
    wall = cv2.GaussianBlur(blocks.repeat(12, 0).repeat(12, 1), (0, 0), 1)
    for index in range(FRAMES):
        time, shift = 1 + index * PERIOD, index * PIXELS_A_FRAME
        bag.info("/camera_info", time, CAMERA)
        bag.image("/image", time, wall[:, shift : shift + CAMERA.width])
        bag.image("/truth/image", time, np.full((12, 16), WALL, np.float32))
        bag.add("/range", "Range", time - 0.01, "sonar", range=WALL, max_range=50.0)
        bag.cloud("/anchor_points", time, [[x, y, WALL] for x in (-1, 1) for y in (-1, 1)])
    for time in np.arange(0.91, 1.1 + FRAMES * PERIOD, 0.04):
        pose = {"pose": {"position": {"x": SPEED * time}, "orientation": {"w": 1.0}}}
        bag.add(
            "/odom", "nav_msgs/msg/Odometry", time, "odom", child_frame_id="base_link", pose=pose
        )
        bag.add(
            "/imu", "Imu", time, "base_link", orientation={"w": 1.0}, linear_acceleration={"z": 9.8}
        )
        wheel = bag.make(
            "geometry_msgs/msg/TransformStamped",
            header=bag.header(time, "base_link"),
            child_frame_id="wheel",
            transform={"rotation": {"w": 1.0}},
        )
        bag.add("/tf", "tf2_msgs/msg/TFMessage", time, transforms=[wheel])
    return bag.write(path)

"""The depth node's topics. Each message is made only if it has a subscriber."""

import dataclasses
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSPolicyKind
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, LaserScan, PointCloud2, Range
from std_msgs.msg import Header

from mono_depth_ros.nodes.depth import obstacle_messages
from mono_depth_ros.nodes.depth.autopilot import AutopilotLink
from mono_depth_ros.nodes.depth.settings import NodeSettings
from mono_depth_ros.nodes.support import messages
from mono_depth_ros.nodes.support.subscriptions import Unwatched
from mono_depth_ros.perception.camera import Camera, Size
from mono_depth_ros.perception.frame import DepthFrame
from mono_depth_ros.perception.imaging.pixels import Picture
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.products.scan import Scan

QUEUE_DEPTH = 3
RECORDING_SIDE = 640


@dataclasses.dataclass
class Products:
    """What can be made of one camera frame."""

    pipeline: Pipeline
    image: Picture
    camera: Camera
    guessed: bool  # Whether `camera` stands in for a calibration.
    stamp: float
    frame_ids: list[str]  # Names of the image's optical frame, best first.
    with_scan: bool  # Whether an output needs the obstacle stage.
    processed: DepthFrame | None = None

    @property
    def frame(self) -> DepthFrame:
        if self.processed is None:
            self.processed = self.pipeline.process(
                self.image, self.camera, self.stamp, frame_id=self.frame_ids, scan=self.with_scan
            )
        return self.processed

    @property
    def tracked_points(self) -> np.ndarray:
        """1 x N x (x, y, z, 0): the points that motion triangulated in this frame."""
        camera, motion = self.frame.camera, self.frame.motion
        u, v, z = motion.points[:, :3].T if motion else np.empty((3, 0))
        x, y = z * (u - camera.cx) / camera.fx, z * (v - camera.cy) / camera.fy
        return np.column_stack([x, y, z, np.zeros_like(z)]).astype(np.float32)[None]

    @cached_property
    def restored(self) -> np.ndarray:
        return self.pipeline.restore(self.image, self.stamp)

    @property
    def recording_size(self) -> Size:
        width, height = self.image.size
        scale = min(RECORDING_SIDE / max(width, height), 1)
        return max(round(width * scale), 1), max(round(height * scale), 1)

    @property
    def recording_camera(self) -> Camera | Size:
        """A guess is recorded as an uncalibrated camera, so that it can be corrected later."""
        return self.recording_size if self.guessed else self.camera.resized(self.recording_size)

    @property
    def recording(self) -> np.ndarray:
        """The camera's own image, small enough for an SD card."""
        return self.image.rgb(self.recording_size)


_MAKERS: dict[type, Callable[[Header, Any], Any]] = {
    CameraInfo: messages.camera_info,
    CompressedImage: messages.jpeg,
    Image: messages.image,
    PointCloud2: messages.cloud,
}
# In the order of publication: a CameraInfo goes ahead of the images that it describes.
TOPICS: dict[str, tuple[type, Callable[[Products], Any]]] = {
    "depth/camera_info": (CameraInfo, lambda made: made.frame.camera),
    "depth/image": (Image, lambda made: made.frame.depth),
    "depth/image_raw": (Image, lambda made: made.frame.millimetres),
    "depth/uncertainty": (Image, lambda made: made.frame.uncertainty),
    "depth/points": (PointCloud2, lambda made: made.frame.points),
    "motion/points": (PointCloud2, lambda made: made.tracked_points),
    "depth/rgb": (Image, lambda made: made.frame.rgb),
    "depth/preview/compressed": (CompressedImage, lambda made: made.frame.preview),
    "restored/image": (Image, lambda made: made.restored),
    "restored/image/compressed": (CompressedImage, lambda made: made.restored),
    "recording/camera_info": (CameraInfo, lambda made: made.recording_camera),
    "recording/image/compressed": (CompressedImage, lambda made: made.recording),
}
OBSTACLE_TOPICS: dict[str, tuple[type, Callable[[Header, Scan, NodeSettings], Any]]] = {
    "obstacle/send": (LaserScan, obstacle_messages.for_autopilot),
    "scan": (LaserScan, obstacle_messages.for_costmap),
    "nearest": (Range, obstacle_messages.nearest),
    "obstacle/points": (PointCloud2, obstacle_messages.cloud),
}


class Outputs:
    """Reliable publishers, which serve reliable and best-effort subscribers alike."""

    def __init__(self, node: Node):
        self.scan: Scan | None = None  # The last one published, while it has a subscriber.
        self.autopilot = AutopilotLink(node)
        overridable = QoSOverridingOptions([QoSPolicyKind.RELIABILITY, QoSPolicyKind.DEPTH])
        self._publishers = {
            topic: node.create_publisher(
                kind,
                topic,
                QUEUE_DEPTH,
                callback_group=Unwatched(),
                qos_overriding_options=overridable,
            )
            for topic, (kind, _) in (OBSTACLE_TOPICS | TOPICS).items()
        }

    def wanted(self) -> list[str]:
        """The topics that have a subscriber."""
        return [topic for topic, out in self._publishers.items() if out.get_subscription_count()]

    def publish(
        self, wanted: list[str], header: Header, products: Products, settings: NodeSettings
    ) -> None:
        self.publish_obstacles(wanted, header, lambda: products.frame.scan, settings)
        for topic, (kind, content) in TOPICS.items():
            if topic in wanted:
                self._publishers[topic].publish(_MAKERS[kind](header, content(products)))

    def publish_obstacles(
        self, wanted: list[str], header: Header, scan: Callable[[], Scan], settings: NodeSettings
    ) -> None:
        published = None
        for topic, (_, make) in OBSTACLE_TOPICS.items():
            if topic in wanted:
                published = scan()
                if self.autopilot.admits(topic, published, settings.finite_far):
                    self._publishers[topic].publish(make(header, published, settings))
        self.scan = published


def needs_scan(wanted: list[str], settings: NodeSettings) -> bool:
    """The preview shows the nearest obstacle, and the cloud's far points must be known as clear."""
    users = {*OBSTACLE_TOPICS, "depth/preview/compressed"}
    return not users.isdisjoint(wanted) or (settings.finite_far and "depth/points" in wanted)

"""The depth node's topics. Each message is made only if somebody reads it."""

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
from mono_depth_ros.nodes.depth.settings import NodeSettings
from mono_depth_ros.nodes.support import messages
from mono_depth_ros.nodes.support.subscriptions import Unwatched
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.frame import DepthFrame
from mono_depth_ros.perception.imaging.pixels import Picture
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.products.scan import Scan

QUEUE_DEPTH = 3
RECORDING_SIDE = 640


class Products:
    """What can be made of one camera frame."""

    def __init__(self, pipeline: Pipeline, picture: Picture, camera: Camera, stamp: float):
        self._pipeline, self._picture, self._camera, self._stamp = pipeline, picture, camera, stamp
        self.processed: DepthFrame | None = None

    @property
    def frame(self) -> DepthFrame:
        if self.processed is None:
            self.processed = self._pipeline.process(self._picture, self._camera, self._stamp)
        return self.processed

    @cached_property
    def restored(self) -> np.ndarray:
        return self._pipeline.restore(self._picture, self._stamp)

    @cached_property
    def recording_camera(self) -> Camera:
        width, height = self._picture.size
        scale = min(RECORDING_SIDE / max(width, height), 1)
        return self._camera.resized((max(round(width * scale), 1), max(round(height * scale), 1)))

    @property
    def recording(self) -> np.ndarray:
        """The camera's own picture, small enough for an SD card."""
        return self._picture.rgb(self.recording_camera.size)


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
}


class Outputs:
    """Reliable publishers, which serve reliable and best-effort readers alike."""

    def __init__(self, node: Node):
        self.scan: Scan | None = None  # The last one published, while it has a reader.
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
        """The topics that have a reader."""
        return [topic for topic, out in self._publishers.items() if out.get_subscription_count()]

    def publish(self, header: Header, products: Products, settings: NodeSettings) -> None:
        self.publish_obstacles(header, lambda: products.frame.scan, settings)
        for topic, (kind, content) in TOPICS.items():
            if (out := self._publishers[topic]).get_subscription_count():
                out.publish(_MAKERS[kind](header, content(products)))

    def publish_obstacles(
        self, header: Header, scan: Callable[[], Scan], settings: NodeSettings
    ) -> None:
        self.scan = None
        for topic, (_, make) in OBSTACLE_TOPICS.items():
            if (out := self._publishers[topic]).get_subscription_count():
                self.scan = scan()
                out.publish(make(header, self.scan, settings))

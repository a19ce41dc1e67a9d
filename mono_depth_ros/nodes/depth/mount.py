"""`parent_frame`: the camera's pose parameters, published as TF."""

import dataclasses
import posixpath
import threading

from rclpy.node import Node

from mono_depth_ros.nodes.depth.settings import NodeSettings
from mono_depth_ros.nodes.support import tf
from mono_depth_ros.perception.geometry.pose import OPTICAL, Pose
from mono_depth_ros.perception.geometry.transforms import TransformError, TransformTree

# Frames of our own, so that one that the camera's driver publishes keeps its one parent.
OWN_FRAMES = "mono_depth_link", "mono_depth_optical_frame", "mono_depth_scan_frame"


class Mount:
    """Settles which frames the outputs are in, and publishes those that are the node's own."""

    def __init__(self, node: Node, settings: NodeSettings):
        self._node = node
        self._link, self._optical, self._scan = (
            posixpath.join(node.get_namespace(), name).lstrip("/") for name in OWN_FRAMES
        )
        self._broadcaster: tf.StaticBroadcaster | None = None
        self._published: tuple[object, ...] = ()
        self._lock = threading.Lock()  # Parameters change on one thread, frames come on another.
        self.update(settings)

    def update(self, settings: NodeSettings) -> None:
        """Follow the parameters. `self.settings` then has every frame's name filled in."""
        with self._lock:
            self._in_users_frames = self.settings = with_frames(settings)
            if settings.parent_frame:
                self._in_own_frames = dataclasses.replace(
                    self.settings, frame_id=self._optical, scan_frame=self._scan
                )
                if self._published or not settings.prefer_tf:
                    self._use_own_frames()

    def follow(self, image_frame: str, tree: TransformTree) -> NodeSettings:
        """The settings for an image. Only under `prefer_tf` do they depend on it."""
        with self._lock:
            settings = self._in_users_frames
            if settings.parent_frame and settings.prefer_tf:
                frame = settings.frame_id or image_frame
                placed_by_us = self._published and frame == self._optical
                if _linked(tree, frame, settings.base_frame) and not placed_by_us:
                    self.settings = settings
                else:
                    self._use_own_frames()
            return self.settings

    def _use_own_frames(self) -> None:
        settings = self.settings = self._in_own_frames
        angles = settings.camera_roll_deg, settings.camera_pitch_deg, settings.camera_yaw_deg
        parent, position = settings.base_frame, settings.camera_position
        if tf.AVAILABLE and self._published != (parent, angles, position):
            self._published = parent, angles, position
            self._broadcaster = self._broadcaster or tf.StaticBroadcaster(self._node)
            self._broadcaster.send(
                [
                    tf.transform(parent, self._link, Pose.from_degrees(*angles, position)),
                    tf.transform(self._link, self._optical, OPTICAL),
                    tf.transform(parent, self._scan, Pose.from_degrees(0, 0, 0, position)),
                ]
            )


def with_frames(settings: NodeSettings) -> NodeSettings:
    """The settings with the vehicle's frame, and that of the scan, spelt out."""
    base_frame = (settings.parent_frame or settings.base_frame).lstrip("/")
    scan_frame = settings.scan_frame or base_frame
    return dataclasses.replace(settings, base_frame=base_frame, scan_frame=scan_frame)


def _linked(tree: TransformTree, frame: str, other: str) -> bool:
    try:
        return tree.ancestry(frame)[-1] == tree.ancestry(other)[-1]
    except TransformError:
        return True  # The tree has a loop. The pipeline reports it, and more frames would hide it.

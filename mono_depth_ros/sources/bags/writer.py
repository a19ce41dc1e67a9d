"""Writes a ROS 2 bag without ROS."""

from pathlib import Path

from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores

from mono_depth_ros.errors import InputError
from mono_depth_ros.sources.bags.reader import typestore


class BagWriter:
    """A new bag folder, complete when the `with` block ends."""

    def __init__(self, path: Path, storage: str = "mcap") -> None:
        if path.exists():
            raise InputError(f"{path} exists. A bag is never replaced; choose another name.")
        self._writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage.upper()])
        self._connections: dict[str, Connection] = {}

    def write(self, topic: str, kind: str, arrival: int, data: bytes | memoryview) -> None:
        """Add a serialised message of a standard type, such as `sensor_msgs/msg/Image`.

        `arrival` is in nanoseconds. A raw rclpy subscription gives `data` as it is needed here.
        """
        if topic not in self._connections:
            types = typestore(Stores.ROS2_JAZZY)
            self._connections[topic] = self._writer.add_connection(topic, kind, typestore=types)
        self._writer.write(self._connections[topic], arrival, data)

    def __enter__(self) -> "BagWriter":
        self._writer.open()
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()

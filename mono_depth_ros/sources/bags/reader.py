"""A bag of any kind as topics of decoded messages."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from mono_depth_ros.errors import InputError
from mono_depth_ros.sources.bags import realsense
from mono_depth_ros.sources.bags.chunked import DAMAGE, ChunkedFile, decompress, zstd
from mono_depth_ros.sources.bags.mcap import McapFile
from mono_depth_ros.sources.bags.ros1 import Ros1File
from mono_depth_ros.sources.bags.sqlite import SqliteFile
from mono_depth_ros.sources.source import Notes, bag_files

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class Stamped(NamedTuple):
    """A message with its header's stamp and its time of arrival, both in nanoseconds."""

    stamp: int
    arrival: int
    message: Any


@cache
def typestore(store: Stores) -> Typestore:
    """Return the standard messages of a distribution. No others are read."""
    types = get_typestore(store)
    if store is Stores.ROS1_NOETIC:
        for name in ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage"):
            types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    return types


class Bag:
    """A folder or one file: MCAP, sqlite3 or ROS 1, split, compressed or cut off."""

    def __init__(self, path: Path, notes: Notes) -> None:
        self.path, self._notes = path, notes
        self._scratch: tempfile.TemporaryDirectory | None = None
        self._frames: dict[str | None, str] = {}
        self._files = {file: self._open(file) for file in bag_files(path)}
        self.counts: Counter[str] = sum((f.counts for f in self._files.values()), Counter())
        types = {topic: kind for f in self._files.values() for topic, kind in f.types.items()}
        self.types = {topic: types[topic] for topic in sorted(self.counts)}
        """The message type of each topic that has messages."""
        if not self.types:
            raise InputError(
                f"{path} holds no readable message. Expected a ROS 2 bag (.mcap, .db3) or a "
                "ROS 1 bag (.bag). Check that it was copied whole and that topics were recorded."
            )
        self._check_listing()
        self._warn_of_damage()

    def close(self) -> None:
        """Close the files and delete any unpacked copies."""
        for file in self._files.values():
            file.close()
        if self._scratch:
            self._scratch.cleanup()

    def read(self, topic: str | None) -> Iterator[Stamped]:
        """Yield a topic's messages as recorded. A stamp of zero becomes the time of arrival."""
        if topic is None:
            return
        for file in self._files.values():
            if not file.counts[topic]:
                continue
            for arrival, data in file.messages(topic):
                try:
                    message = self._decode(topic, data, isinstance(file, Ros1File))
                except (SerdeError, TypeError, IndexError, *DAMAGE):
                    self._notes.count(f"Unreadable messages on {topic} were left out")
                    continue
                yield Stamped(_stamp_of(message) or arrival, arrival, message)
            file.close()
        self._warn_of_damage()

    def first(self, topic: str | None) -> Any:
        """Return a topic's first readable message, or None."""
        return next((item.message for item in self.read(topic)), None)

    def frame_of(self, topic: str | None) -> str:
        """Return the frame_id of a topic's first message, or nothing."""
        if topic not in self._frames:
            message = self.first(topic)
            self._frames[topic] = message.header.frame_id.lstrip("/") if message else ""
        return self._frames[topic]

    def _decode(self, topic: str, data: bytes, ros1: bool) -> Any:
        kind = self.types[topic]
        if ros1:
            decode = typestore(Stores.ROS1_NOETIC).deserialize_ros1
            if realsense.is_stream(topic):
                return realsense.decode(topic, data, lambda raw: decode(raw, kind))
            return decode(data, kind)
        if data[:4] == _ZSTD_MAGIC:
            data = decompress(data, "zstd")
        try:
            return typestore(Stores.ROS2_JAZZY).deserialize_cdr(memoryview(data), kind)
        except SerdeError:  # Range gained a field after Humble.
            return typestore(Stores.ROS2_HUMBLE).deserialize_cdr(memoryview(data), kind)

    def _open(self, path: Path) -> ChunkedFile | SqliteFile:
        log = path.with_name(path.name + "-wal")
        if path.suffix.lower() == ".zstd":
            path = self._unpacked(path)
        if log.is_file() and log.stat().st_size:
            shutil.copyfile(log, self._temporary(log.name))
            return SqliteFile(shutil.copyfile(path, self._temporary(path.name)), private_copy=True)
        if path.suffix.lower() == ".db3":
            return SqliteFile(path)
        return McapFile(path) if path.suffix.lower() == ".mcap" else Ros1File(path)

    def _temporary(self, name: str) -> Path:
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="mono_depth_")
        return Path(self._scratch.name, name)

    def _unpacked(self, path: Path) -> Path:
        target = self._temporary(path.stem)
        with zstd.open(path) as packed, target.open("wb") as plain:
            try:
                while block := packed.read1(2**20):
                    plain.write(block)
            except (EOFError, zstd.ZstdError):
                self._notes.add(_damaged(path))
        return target

    def _warn_of_damage(self) -> None:
        for path, file in self._files.items():
            if not file.whole:
                self._notes.add(_damaged(path))

    def _check_listing(self) -> None:
        """Compare a ROS 2 folder with the metadata.yaml that its recorder writes last."""
        if not self.path.is_dir() or all(isinstance(f, Ros1File) for f in self._files.values()):
            return
        try:
            metadata = yaml.safe_load((self.path / "metadata.yaml").read_bytes())
            listed = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
            names = set(map(_stem, listed))
        except (OSError, yaml.YAMLError, KeyError, TypeError):
            self._notes.add(
                "The bag has no readable metadata.yaml, as when a recording is cut off. "
                "Its files were read as far as they go."
            )
            return
        if missing := names - {_stem(file.name) for file in self._files}:
            self._notes.add(f"Files of the bag are missing: {', '.join(sorted(missing))}.")


def _stem(path: str) -> str:
    """A file's name without its compression, from a path written on any system."""
    return re.split(r"[/\\]", path)[-1].removesuffix(".zstd")


def _stamp_of(message: Any) -> int:
    """Nanoseconds. A TFMessage has no header, so its first transform's counts."""
    stamped = next(iter(getattr(message, "transforms", [message])), None)
    if header := getattr(stamped, "header", None):
        return header.stamp.sec * 10**9 + header.stamp.nanosec
    return 0


def _damaged(path: Path) -> str:
    return f"{path.name} is cut off or damaged. What it still holds was used."

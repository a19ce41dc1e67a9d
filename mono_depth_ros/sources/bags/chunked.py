"""Reads a bag file that is a series of records and chunks, from the front.

The readers of `rosbags` need the index at a file's end, which a power loss takes away, and hold
kilobytes of it for each frame. This one needs no index and keeps eight bytes a chunk and topic.
"""

import bz2
import io
import struct
import sys
from abc import ABC, abstractmethod
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple

import lz4.frame
from rosbags.rosbag1 import ReaderError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_CHUNK_BYTES = 2**30
DAMAGE = (struct.error, ValueError, KeyError, EOFError, RuntimeError, ReaderError, zstd.ZstdError)
_DECOMPRESSORS: dict[str, Any] = {
    "zstd": zstd.ZstdDecompressor,
    "lz4": lz4.frame.LZ4FrameDecompressor,
    "bz2": bz2.BZ2Decompressor,
}


class Record(NamedTuple):
    """Where a record's payload lies, and what its header says."""

    kind: Literal["message", "chunk", "index", "other"]
    start: int
    end: int
    channel: int = 0
    number: int = 0
    """A message's time of arrival in nanoseconds, or how many messages an index lists."""
    compression: str = ""


def read_at(stream: BinaryIO, position: int, size: int) -> bytes:
    """Read up to `size` bytes at a position."""
    if not 0 <= size <= MAX_CHUNK_BYTES:
        raise ValueError(f"a record of {size} bytes")
    stream.seek(position)
    return stream.read(size)


def decompress(data: bytes | memoryview, compression: str) -> bytes:
    """Decompress as much as is there."""
    try:
        return _DECOMPRESSORS[compression]().decompress(data, MAX_CHUNK_BYTES)
    except OSError as error:
        raise ValueError(error) from error


class ChunkedFile(ABC):
    """One MCAP or ROS 1 file. Several topics can be read at once, each at its own pace."""

    MAGIC: bytes

    def __init__(self, path: Path) -> None:
        self.types: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        self._topics: dict[int, str] = {}
        self._blocks: dict[str, array] = defaultdict(lambda: array("Q"))
        self._messages_at = lru_cache(maxsize=4)(self._read_block)
        self._path, self._size = path, path.stat().st_size
        self._file: BinaryIO = path.open("rb", buffering=0)
        self.whole = False
        """False once any part of the file has been found missing or unreadable."""
        try:
            if read_at(self._file, 0, len(self.MAGIC)) == self.MAGIC:
                self.whole = self._was_closed()
                self._survey()
        except DAMAGE:
            self.whole = False
        self.close()

    @abstractmethod
    def _record(self, stream: BinaryIO, position: int) -> Record:
        """Parse one record's header, and note any topic that it declares."""

    @abstractmethod
    def _was_closed(self) -> bool:
        """Tell whether the recorder finished the file."""

    def close(self) -> None:
        """Let go of the file and of cached chunks. Reading opens it again."""
        self._file.close()
        self._messages_at.cache_clear()

    def messages(self, topic: str) -> Iterator[tuple[int, bytes]]:
        """Yield the time of arrival and the bytes of each message on a topic."""
        for position in self._blocks.get(topic, ()):
            for stream, record in self._messages_at(position):
                if self._topics.get(record.channel) == topic:
                    stream = self._opened() if stream.closed else stream
                    yield record.number, read_at(stream, record.start, record.end - record.start)

    def _opened(self) -> BinaryIO:
        if self._file.closed:
            self._file = self._path.open("rb", buffering=0)
        return self._file

    def _survey(self) -> None:
        """Find the blocks that hold each topic, by the index after each chunk where it has one."""
        position, block = len(self.MAGIC), 0
        listed: Counter[int] = Counter()
        try:
            while position < self._size - len(self.MAGIC):
                record = self._record(self._file, position)
                if record.kind == "index":
                    listed[record.channel] += record.number
                else:
                    self._note(block, listed)
                    block, listed = (0 if record.kind == "other" else position), Counter()
                position = record.end
            self.whole &= position <= self._size
        finally:
            self._note(block, Counter())

    def _note(self, block: int, listed: Counter[int]) -> None:
        if not block:
            return
        if not listed or not listed.keys() <= self._topics.keys():
            listed = Counter(record.channel for _, record in self._messages_at(block))
        for channel, count in listed.items():
            if count and (topic := self._topics.get(channel)):
                self.counts[topic] += count
                if not self._blocks[topic] or self._blocks[topic][-1] != block:
                    self._blocks[topic].append(block)

    def _read_block(self, position: int) -> list[tuple[BinaryIO, Record]]:
        """List the complete messages of the chunk, or the lone message, at a position."""
        stream, found = self._opened(), []
        try:
            block = self._record(stream, position)
            end = min(block.end, self._size)
            if block.compression:
                data = decompress(
                    read_at(stream, block.start, end - block.start), block.compression
                )
                stream, position, end = io.BytesIO(data), 0, len(data)
            elif block.kind == "chunk":
                position = block.start
            while position < end:
                record = self._record(stream, position)
                position = record.end
                if position > end:
                    raise EOFError
                if record.kind == "message":
                    found.append((stream, record))
        except DAMAGE:
            self.whole = False
        return found

"""The records of a ROS 1 bag (wiki.ros.org/Bags/Format/2.0)."""

import io
import struct
from typing import BinaryIO

from rosbags.rosbag1.reader import Header, RecordType
from rosbags.typesys.msg import normalize_msgtype

from mono_depth_ros.sources.bags.chunked import ChunkedFile, Record, read_at


def _header(stream: BinaryIO, position: int) -> tuple[Header, int]:
    """Return the fields at a position, and where they end."""
    size = 4 + struct.unpack("<I", read_at(stream, position, 4))[0]
    return Header.read(io.BytesIO(read_at(stream, position, size))), position + size


class Ros1File(ChunkedFile):
    MAGIC = b"#ROSBAG V2.0\n"

    def _was_closed(self) -> bool:
        return 0 < _header(self._file, len(self.MAGIC))[0].get_uint64("index_pos") <= self._size

    def _record(self, stream: BinaryIO, position: int) -> Record:
        header, position = _header(stream, position)
        start = position + 4
        end = start + struct.unpack("<I", read_at(stream, position, 4))[0]
        op = header.get_uint8("op")
        if op == RecordType.MSGDATA:
            return Record("message", start, end, header.get_uint32("conn"), header.get_time("time"))
        if op == RecordType.CHUNK:
            compression = header.get_string("compression").replace("none", "")
            return Record("chunk", start, end, compression=compression)
        if op == RecordType.IDXDATA:
            count = header.get_uint32("count")
            return Record("index", start, end, header.get_uint32("conn"), count)
        if op == RecordType.CONNECTION:
            topic = self._topics[header.get_uint32("conn")] = header.get_string("topic")
            self.types[topic] = normalize_msgtype(_header(stream, position)[0].get_string("type"))
        return Record("other", start, end)

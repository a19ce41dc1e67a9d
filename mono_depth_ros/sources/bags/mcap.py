"""The records of an MCAP file (mcap.dev/spec)."""

import struct
from pathlib import Path
from typing import BinaryIO

from mono_depth_ros.sources.bags.chunked import ChunkedFile, Record, read_at

_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _MESSAGE_INDEX = 3, 4, 5, 6, 7


def _string(data: bytes, offset: int) -> str:
    (size,) = struct.unpack_from("<I", data, offset)
    return struct.unpack_from(f"{size}s", data, offset + 4)[0].decode()


class McapFile(ChunkedFile):
    MAGIC = b"\x89MCAP0\r\n"

    def __init__(self, path: Path) -> None:
        self._schemas: dict[int, str] = {}
        super().__init__(path)

    def _was_closed(self) -> bool:
        return read_at(self._file, self._size - len(self.MAGIC), len(self.MAGIC)) == self.MAGIC

    def _record(self, stream: BinaryIO, position: int) -> Record:
        head = read_at(stream, position, 64)
        opcode, size = struct.unpack_from("<BQ", head)
        start, end = position + 9, position + 9 + size
        if opcode == _MESSAGE and size >= 22:
            channel, _, time = struct.unpack_from("<HIQ", head, 9)
            return Record("message", start + 22, end, channel, time)
        if opcode == _CHUNK:
            compression = _string(head, 9 + 28)
            return Record("chunk", start + 40 + len(compression), end, compression=compression)
        if opcode == _MESSAGE_INDEX:
            channel, entries = struct.unpack_from("<HI", head, 9)
            return Record("index", start, end, channel, entries // 16)
        if opcode == _SCHEMA:
            body = read_at(stream, start, min(size, 4096))
            self._schemas[struct.unpack_from("<H", body)[0]] = _string(body, 2)
        elif opcode == _CHANNEL:
            body = read_at(stream, start, min(size, 4096))
            channel, schema = struct.unpack_from("<HH", body)
            topic = self._topics[channel] = _string(body, 4)
            self.types[topic] = self._schemas.get(schema, "")
        elif not opcode:
            raise EOFError("blocks that were allocated and never written")
        return Record("other", start, end)

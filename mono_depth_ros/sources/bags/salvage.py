"""Reads the messages of a damaged sqlite3 bag page by page (sqlite.org/fileformat.html).

SQLite itself reaches rows through interior pages. One of those lost with the file's end hides
hundreds of frames that are still there, or all of them.
"""

import struct
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from mono_depth_ros.sources.bags.chunked import read_at

_TABLE_LEAF = 13
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}  # 8 and 9 are the values 0 and 1.
_NOT_A_MESSAGE = (IndexError, KeyError, ValueError, struct.error)


class _Row(NamedTuple):
    number: int
    topic: int
    arrival: int
    size: int
    head: bytes
    """The part of the message that is in the leaf page."""
    overflow: int


def _varint(page: bytes, position: int) -> tuple[int, int]:
    value = 0
    for index in range(position, position + 8):
        value = value << 7 | page[index] & 0x7F
        if page[index] < 0x80:
            return value, index + 1
    raise ValueError


def _row(page: bytes, position: int) -> _Row:
    """Parse a cell with the columns id, topic_id, timestamp and data."""
    size, position = _varint(page, position)
    number, start = _varint(page, position)
    fields, position = [], start
    for _ in range(5):
        value, position = _varint(page, position)
        fields.append(value)
    header, key, *integer_kinds, blob = fields
    if key or blob < 12 or blob % 2 or position != start + header:
        raise ValueError
    integers = []
    for kind in integer_kinds:
        end = position + _INTEGER_BYTES[kind]
        integers.append(int.from_bytes(page[position:end], "big") + (kind == 9))
        position = end
    local, overflow = size, 0
    if size > (most := len(page) - 35):
        least = (len(page) - 12) * 32 // 255 - 23
        local = least + (size - least) % (len(page) - 4)
        local = local if local <= most else least
        (overflow,) = struct.unpack_from(">I", page, start + local)
    topic, arrival = integers
    return _Row(number, topic, arrival, blob // 2 - 6, page[position : start + local], overflow)


class Salvage:
    """The rows of the messages table that lie in whole pages."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._cells: dict[int, array] = defaultdict(lambda: array("Q"))
        rows: dict[int, array] = defaultdict(lambda: array("Q"))
        with path.open("rb") as file:
            stated = int.from_bytes(read_at(file, 16, 2), "big")
            self._page_size = 2**16 if stated == 1 else max(stated, 512)
            for start in range(self._page_size, path.stat().st_size, self._page_size):
                page = read_at(file, start, self._page_size)
                if page[0] == _TABLE_LEAF and len(page) == self._page_size:
                    for offset, row in _rows_in(page):
                        rows[row.topic].append(row.number)
                        self._cells[row.topic].append(start + offset)
        for topic, cells in self._cells.items():
            self._cells[topic] = array("Q", np.take(cells, np.unique(rows[topic], True)[1]))
        self.counts = Counter({topic: len(cells) for topic, cells in self._cells.items()})

    def messages(self, topic: int) -> Iterator[tuple[int, bytes]]:
        """Yield the time of arrival and the bytes of each message that is complete."""
        with self._path.open("rb") as file:
            for cell in self._cells.get(topic, ()):
                offset = cell % self._page_size
                row = _row(read_at(file, cell - offset, self._page_size), offset)
                if len(data := self._payload(file, row)) == row.size:
                    yield row.arrival, data

    def _payload(self, file: BinaryIO, row: _Row) -> bytes:
        data, following, visited = bytearray(row.head), row.overflow, set()
        while following and len(data) < row.size and following not in visited:
            visited.add(following)
            page = read_at(file, (following - 1) * self._page_size, self._page_size)
            following = int.from_bytes(page[:4], "big")
            data += page[4:]
        return bytes(data[: row.size])


def _rows_in(page: bytes) -> Iterator[tuple[int, _Row]]:
    for index in range(min(int.from_bytes(page[3:5], "big"), len(page) // 2)):
        with suppress(*_NOT_A_MESSAGE):
            (offset,) = struct.unpack_from(">H", page, 8 + 2 * index)
            yield offset, _row(page, offset)

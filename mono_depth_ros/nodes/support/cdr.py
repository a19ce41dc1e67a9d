"""Camera frames read in place from their serialised form.

A message object would copy the pixels once more, and on Humble check them too.
"""

import struct
from dataclasses import dataclass

from mono_depth_ros.errors import InputError

ENCAPSULATION_BYTES = 4


@dataclass(frozen=True)
class WireImage:
    """The fields of an Image, or with no size those of a CompressedImage."""

    sec: int
    nanosec: int
    frame_id: str
    encoding: str
    data: memoryview
    width: int = 0
    height: int = 0
    step: int = 0
    is_bigendian: bool = False


class _Reader:
    def __init__(self, message: bytes):
        self._order = "<" if message[1:2] == b"\x01" else ">"
        self._body = memoryview(message)[ENCAPSULATION_BYTES:]
        self._offset = 0

    def take(self, count: int) -> memoryview:
        start, self._offset = self._offset, self._offset + count
        if self._offset > len(self._body):
            raise InputError("The message ends before its last field. Check the camera's driver.")
        return self._body[start : self._offset]

    def number(self, code: str = "I") -> int:
        self._offset += -self._offset % 4
        return struct.unpack(self._order + code, self.take(4))[0]

    def sequence(self) -> memoryview:
        return self.take(self.number())

    def text(self) -> str:
        return str(self.sequence(), "utf-8", "replace").partition("\0")[0]

    def header(self) -> tuple[int, int, str]:
        return self.number("i"), self.number(), self.text()


def read_image(message: bytes) -> WireImage:
    """Read a serialised sensor_msgs/Image."""
    reader = _Reader(message)
    header = reader.header()
    height, width, encoding = reader.number(), reader.number(), reader.text()
    is_bigendian, step = bool(reader.take(1)[0]), reader.number()
    return WireImage(*header, encoding, reader.sequence(), width, height, step, is_bigendian)


def read_compressed_image(message: bytes) -> WireImage:
    """Read a serialised sensor_msgs/CompressedImage; its format becomes `encoding`."""
    reader = _Reader(message)
    return WireImage(*reader.header(), reader.text(), reader.sequence())

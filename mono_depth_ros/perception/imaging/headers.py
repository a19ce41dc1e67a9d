"""The size that an image file declares, so that a huge one is refused before it is decoded."""

import struct

from mono_depth_ros.errors import InputError

_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MAX_JPEG_SEGMENTS = 4096


def stated_size(data: bytes) -> tuple[int, int]:
    """Width and height of a JPEG, PNG, WebP or BMP."""
    try:
        if data.startswith(b"\xff\xd8"):
            return _jpeg(data)
        if data.startswith(b"\x89PNG\r\n\x1a\n"):
            return struct.unpack_from(">II", data, 16)
        if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
            return _webp(data)
        if data.startswith(b"BM"):
            width, height = struct.unpack_from("<ii", data, 18)
            return width, abs(height)
    except struct.error:
        raise InputError(f"the image is cut off at {len(data)} bytes; check its source") from None
    raise InputError(
        f"{len(data)} bytes that begin {data[:8]!r} are not JPEG, PNG, WebP or BMP; "
        "save or publish the image as one of those"
    )


def _jpeg(data: bytes) -> tuple[int, int]:
    at = 2
    for _ in range(_MAX_JPEG_SEGMENTS):
        lead, marker, length = struct.unpack_from(">BBH", data, at)
        if lead != 0xFF or marker in (0x00, 0xFF):  # Padding between segments.
            at += 1
        elif marker in _JPEG_FRAMES:
            if data.rfind(b"\xff\xd9") < at:  # The decoder would fill the rest with grey.
                raise struct.error
            height, width = struct.unpack_from(">HH", data, at + 5)
            return width, height
        else:
            at += 2 + length
    raise InputError("the JPEG has no frame header; check its source")


def _webp(data: bytes) -> tuple[int, int]:
    if data[12:16] == b"VP8X":
        width, height = struct.unpack_from("3s3s", data, 24)
        return int.from_bytes(width, "little") + 1, int.from_bytes(height, "little") + 1
    if data[12:16] == b"VP8L":
        (bits,) = struct.unpack_from("<I", data, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    width, height = struct.unpack_from("<HH", data, 26)
    return width & 0x3FFF, height & 0x3FFF

"""What an image file declares: its size, so that a huge one is never decoded, and its lens."""

import math
import re
import struct
from collections.abc import Iterator

from mono_depth_ros.errors import InputError

FORMATS = "JPEG, PNG, WebP, BMP, TIFF or PNM"
_JPEG_START, _JPEG_END, _JPEG_EXIF = b"\xff\xd8", b"\xff\xd9", 0xE1
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MAX_JPEG_SEGMENTS = 4096
_PNM_SIZE = re.compile(rb"P[1-6](?:\s|#[^\n]*\n)+(\d{1,9})(?:\s|#[^\n]*\n)+(\d{1,9})\s")
_PNM_HEADER_BYTES = 4096

# TIFF, which EXIF data is written in too: its first bytes, number types and tags.
_TIFF_STARTS = (b"II*\0", b"MM\0*")
_SHORT, _LONG, _RATIONAL = 3, 4, 5
_WIDTH, _HEIGHT, _EXIF_DIRECTORY = 0x100, 0x101, 0x8769
_FOCAL_MM, _FOCAL_35MM, _EXIF_WIDTH, _EXIF_HEIGHT = 0x920A, 0xA405, 0xA002, 0xA003
_SENSOR_PIXELS_PER_UNIT, _SENSOR_UNIT = 0xA20E, 0xA210
_INCH = 2
_UNIT_MM: dict[float, float] = {_INCH: 25.4, 3: 10.0, 4: 1.0}
_FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
_PLAUSIBLE_FOCAL_35MM = (8, 2000)


def stated_size(data: bytes) -> tuple[int, int]:
    """Width and height of an image in one of `FORMATS`, before any EXIF turn."""
    try:
        if is_jpeg(data):
            return _jpeg(data)
        if data.startswith(b"\x89PNG\r\n\x1a\n"):
            return struct.unpack_from(">II", data, 16)
        if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
            return _webp(data)
        if data.startswith(b"BM"):
            width, height = struct.unpack_from("<ii", data, 18)
            return width, abs(height)
        if is_tiff(data):
            tags = _tiff_tags(data)
            return int(tags.get(_WIDTH, 0)), int(tags.get(_HEIGHT, 0))
        if match := _PNM_SIZE.match(data, 0, _PNM_HEADER_BYTES):
            return int(match[1]), int(match[2])
    except struct.error:
        raise InputError(f"the image is cut off at {len(data)} bytes; check its source") from None
    raise InputError(
        f"{len(data)} bytes that begin {data[:12]!r} are not {FORMATS}; "
        "save or publish the image as one of those"
    )


def is_jpeg(data: bytes) -> bool:
    return data.startswith(_JPEG_START)


def is_tiff(data: bytes) -> bool:
    return data.startswith(_TIFF_STARTS)


def exif_focal(data: bytes, size: tuple[int, int]) -> float | None:
    """The focal length of a JPEG or TIFF photo of `size`, in pixels; None if it states none."""
    try:
        exif = data if is_tiff(data) else _jpeg_exif(data)
        tags = _tiff_tags(exif, int(_tiff_tags(exif)[_EXIF_DIRECTORY]))
    except (struct.error, KeyError):
        return None
    taken = tags.get(_EXIF_WIDTH, 0), tags.get(_EXIF_HEIGHT, 0)
    if all(taken) and not math.isclose(_elongation(taken), _elongation(size), rel_tol=0.02):
        return None  # It was cropped since, by an unknown amount.
    equivalent = tags.get(_FOCAL_35MM, 0)
    if not equivalent and all(taken):
        unit = _UNIT_MM.get(tags.get(_SENSOR_UNIT, _INCH), math.inf)
        focal = tags.get(_FOCAL_MM, 0) * tags.get(_SENSOR_PIXELS_PER_UNIT, 0) / unit
        equivalent = focal / math.hypot(*taken) * _FULL_FRAME_DIAGONAL_MM
    if not _PLAUSIBLE_FOCAL_35MM[0] <= equivalent <= _PLAUSIBLE_FOCAL_35MM[1]:
        return None
    return equivalent / _FULL_FRAME_DIAGONAL_MM * math.hypot(*size)


def _elongation(size: tuple[float, float]) -> float:
    return max(size) / min(size)


def _jpeg_segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """The marker, start and end of each segment, up to the frame header."""
    at = 2
    for _ in range(_MAX_JPEG_SEGMENTS):
        lead, marker, length = struct.unpack_from(">BBH", data, at)
        if lead != 0xFF or marker in (0x00, 0xFF):  # Padding between segments.
            at += 1
            continue
        yield marker, at + 4, at + 2 + length
        if marker in _JPEG_FRAMES:
            return
        at += 2 + length


def _jpeg(data: bytes) -> tuple[int, int]:
    for marker, start, _ in _jpeg_segments(data):
        if marker in _JPEG_FRAMES:
            if data.rfind(_JPEG_END) < start:  # The decoder would fill the rest with grey.
                raise struct.error
            height, width = struct.unpack_from(">HH", data, start + 1)
            return width, height
    raise InputError("the JPEG has no frame header; check its source")


def _jpeg_exif(data: bytes) -> bytes:
    for marker, start, end in _jpeg_segments(data) if is_jpeg(data) else ():
        if marker == _JPEG_EXIF and data.startswith(b"Exif\0\0", start):
            return data[start + 6 : end]
    return b""


def _tiff_tags(data: bytes, at: int | None = None) -> dict[int, float]:
    """The tags that hold one number, in the directory at `at` or else the first."""
    order = "<" if data.startswith(b"II") else ">"
    if at is None:
        (at,) = struct.unpack_from(f"{order}I", data, 4)
    (count,) = struct.unpack_from(f"{order}H", data, at)
    tags: dict[int, float] = {}
    for entry in range(at + 2, at + 2 + 12 * count, 12):
        tag, kind, length, value = struct.unpack_from(f"{order}HHII", data, entry)
        if kind == _SHORT:
            (value,) = struct.unpack_from(f"{order}H", data, entry + 8)
        elif kind == _RATIONAL:  # Too long for the entry, which says where it is.
            above, below = struct.unpack_from(f"{order}II", data, value)
            value = above / below if below else 0
        if length == 1:
            tags.setdefault(tag, value if kind in (_SHORT, _LONG, _RATIONAL) else 0)
    return tags


def _webp(data: bytes) -> tuple[int, int]:
    if data[12:16] == b"VP8X":
        width, height = struct.unpack_from("3s3s", data, 24)
        return int.from_bytes(width, "little") + 1, int.from_bytes(height, "little") + 1
    if data[12:16] == b"VP8L":
        (bits,) = struct.unpack_from("<I", data, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    width, height = struct.unpack_from("<HH", data, 26)
    return width & 0x3FFF, height & 0x3FFF

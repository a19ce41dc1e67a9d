"""Camera images and depth maps out of Image and CompressedImage messages."""

import struct
from typing import Any

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.imaging.pixels import BitDepth, Picture, decode_image
from mono_depth_ros.sources.bags import rvl

MILLIMETRE = 0.001
_DEPTH_TYPES = {"32FC1": "f4", "64FC1": "f8", "16UC1": "u2", "MONO16": "u2"}
_PNG = b"\x89PNG"
_GREY_16_BITS = slice(24, 26), b"\x10\x00"  # In a PNG's header.
# compressedDepth begins with a format number, and the scale and offset that quantise float depth.
_QUANTISATION = struct.Struct("<iff")


def content_of(topic: str, message: Any) -> str:
    """Return `image`, `depth`, or `lossy depth` for depth that was squeezed into 8 bits.

    Only its name tells which a mono16 topic is.
    """
    named_depth = "depth" in topic.lower()
    if not hasattr(message, "format"):
        encoding = message.encoding.upper()
        is_depth = encoding in _DEPTH_TYPES and (encoding != "MONO16" or named_depth)
        return "depth" if is_depth else "image"
    encoding = message.format.split(";")[0].strip().upper()
    if "compressedDepth" in message.format:  # A colour camera has this transport too, unusable.
        return "depth" if encoding in _DEPTH_TYPES else "lossy depth"
    head, (place, grey_16_bits) = bytes(message.data[:32]), _GREY_16_BITS
    has_16_bits = head.startswith(_PNG) and head[place] == grey_16_bits
    if encoding in ("32FC1", "64FC1"):
        return "lossy depth"
    if encoding == "16UC1" or (named_depth and (encoding == "MONO16" or has_16_bits)):
        return "depth" if has_16_bits else "lossy depth"
    return "image"


def picture_of(message: Any, bit_depth: BitDepth) -> Picture:
    """Return an image whose pixels are decoded on demand."""
    if hasattr(message, "format"):
        return Picture.from_compressed(message.data, message.format, bit_depth=bit_depth)
    size = message.width, message.height
    return Picture.from_raw(
        message.data,
        message.encoding,
        *size,
        message.step,
        bool(message.is_bigendian),
        bit_depth=bit_depth,
    )


def depth_of(message: Any, unit: float = MILLIMETRE) -> np.ndarray:
    """Return float32 metres (REP 118). Whole numbers count in `unit`. Zero stays zero."""
    values = _unpack(message) if hasattr(message, "format") else _rows(message)
    if values.dtype.kind == "u":
        return np.divide(values, np.float32(1 / unit), dtype=np.float32)
    return values.astype(np.float32, copy=False)


def _rows(message: Any) -> np.ndarray:
    shape, step = (message.height, message.width), message.step
    if kind := _DEPTH_TYPES.get(message.encoding.upper()):
        dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
        if 0 < shape[1] * dtype.itemsize <= step <= shape[0] * step <= len(message.data):
            return np.ndarray(shape, dtype, message.data, strides=(step, dtype.itemsize))
    raise InputError(
        f"a {shape[1]}x{shape[0]} {message.encoding} depth image came with step {step} and "
        f"{len(message.data)} bytes; expected whole rows of 32FC1 or 16UC1. Check its publisher."
    )


def _unpack(message: Any) -> np.ndarray:
    """Decode a 16-bit PNG, or compressedDepth's PNG or RVL."""
    data = bytes(message.data)
    start = 0 if data.startswith(_PNG) else _QUANTISATION.size
    values = None
    if data.startswith(_PNG, start):
        values = decode_image(data[start:])
    elif "rvl" in message.format.lower():
        values = rvl.decode(data[start:])
    if values is None or values.dtype != np.uint16 or values.ndim != 2:
        raise InputError(
            f"a depth image in the format {message.format!r} is no 16-bit PNG or RVL. Record it "
            "raw, or with the compressedDepth transport."
        )
    if not (start and message.format.startswith("32FC1")):
        return values
    _, scale, offset = _QUANTISATION.unpack_from(data)
    with np.errstate(all="ignore"):
        return np.where(values > 0, np.float32(scale) / (values - np.float32(offset)), 0)

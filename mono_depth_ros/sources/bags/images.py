"""Pictures and depth maps out of Image and CompressedImage messages."""

import struct
from typing import Any

import cv2
import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.imaging.pixels import Picture

_DEPTH_TYPES = {"32FC1": "f4", "64FC1": "f8", "16UC1": "u2", "MONO16": "u2"}
_PNG = b"\x89PNG"


def holds_depth(topic: str, message: Any) -> bool:
    """Tell a depth image from a picture. Only its name tells which a mono16 topic is."""
    encoding = message.format if hasattr(message, "format") else message.encoding
    encoding = encoding.split(";")[0].strip().upper()
    return encoding in _DEPTH_TYPES and (encoding != "MONO16" or "depth" in topic.lower())


def picture_of(message: Any) -> Picture:
    """Return a picture whose pixels are decoded on demand."""
    if hasattr(message, "format"):
        return Picture.from_compressed(message.data)
    size = message.width, message.height
    return Picture.from_raw(
        message.data, message.encoding, *size, message.step, bool(message.is_bigendian)
    )


def depth_of(message: Any) -> np.ndarray:
    """Return float32 metres (REP 118). Zero stays zero."""
    values = _unpack(message) if hasattr(message, "format") else _rows(message)
    if values.dtype.kind == "u":
        return np.divide(values, np.float32(1000), dtype=np.float32)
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
    """Decode a 16-bit PNG. compressedDepth puts 12 bytes before it, which quantise float depth."""
    data = bytes(message.data)
    start = 0 if data.startswith(_PNG) else 12
    values = None
    if data.startswith(_PNG, start):
        Picture.from_compressed(data[start:])  # Checks the stated size.
        values = cv2.imdecode(np.frombuffer(data, np.uint8, offset=start), cv2.IMREAD_UNCHANGED)
    if values is None or values.dtype != np.uint16 or values.ndim != 2:
        raise InputError(
            f"a depth image in the format {message.format!r} is no 16-bit PNG. Record it raw, or "
            "with compressedDepth's png format."
        )
    if not (start and message.format.startswith("32FC1")):
        return values
    _, scale, offset = struct.unpack_from("<iff", data)
    return np.divide(scale, values - offset, out=np.zeros(values.shape), where=values > 0)

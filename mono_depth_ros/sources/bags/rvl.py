"""Decodes RVL, the faster of compressedDepth's two formats.

The method is from Wilson, "Fast Lossless Depth Image Compression", 2017. The data are numbers of
variable length: a count of zeros, a count of other pixels, and for each of those its difference
from the one before; then the next count of zeros.
"""

import struct

import numpy as np

from mono_depth_ros.errors import InputError

MAX_PIXELS = 4096 * 4096
_MAX_BYTES_A_PIXEL = 4
_MAX_DIGITS = 9  # Of three bits each: enough to count MAX_PIXELS.
_SIZE = struct.Struct("<II")


def decode(data: bytes) -> np.ndarray:
    """Return the uint16 image, given its width, its height and its coded pixels."""
    width, height = _SIZE.unpack_from(data.ljust(_SIZE.size, b"\0"))
    total = width * height
    if not 0 < total <= MAX_PIXELS:
        raise InputError(
            f"an RVL depth image says it is {width}x{height}; expected 1 to {MAX_PIXELS} pixels. "
            "Check its publisher."
        )
    numbers = _numbers(data[_SIZE.size :][: _MAX_BYTES_A_PIXEL * (total + 2)])
    runs, is_difference = [], np.ones(len(numbers), bool)
    position = pixels = 0
    while pixels < total and position + 2 <= len(numbers):
        zeros, others = numbers[position : position + 2].tolist()
        is_difference[position : position + 2] = False
        runs += [zeros, others]
        position, pixels = position + 2 + others, pixels + zeros + others
        if not zeros + others:
            break
    if pixels != total or position > len(numbers):
        raise InputError(f"a {width}x{height} RVL depth image is damaged. Check its publisher.")
    folded = numbers[:position][is_difference[:position]]
    differences = (folded >> 1) ^ -(folded & 1)  # 0, 1, 2, 3 stand for 0, -1, 1, -2.
    image = np.zeros(total, np.uint16)
    measured = np.repeat(np.tile([False, True], len(runs) // 2), runs)
    image[measured] = np.cumsum(differences.astype(np.uint16), dtype=np.uint16)
    return image.reshape(height, width)


def _numbers(data: bytes) -> np.ndarray:
    """Each four bits hold a digit, lowest first, and a flag that more follow.

    They fill little-endian words of 32 bits from the top.
    """
    octets = np.frombuffer(data, "<u4", len(data) // 4).astype(">u4").view(np.uint8)
    nibbles = np.column_stack([octets >> 4, octets & 15]).ravel()
    ends = np.flatnonzero(nibbles < 8)
    lengths = np.diff(ends, prepend=-1)
    if lengths.max(initial=0) > _MAX_DIGITS:
        return np.empty(0, np.int32)
    numbers = nibbles[ends].astype(np.int32)
    longer = np.flatnonzero(lengths > 1)
    for back in range(1, _MAX_DIGITS):
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - back] & 7
        longer = longer[lengths[longer] > back + 1]
    return numbers

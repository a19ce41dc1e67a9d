"""Camera bytes to RGB. A picture is shrunk in its own encoding, and only then converted."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Size
from mono_depth_ros.perception.geometry.settings import MAX_SIDE
from mono_depth_ros.perception.imaging.headers import is_jpeg, is_tiff, stated_size

# Encoding without its bit depth -> channels, and the conversion to RGB.
_PLAIN = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
}
# OpenCV names a pattern by its second row, ROS by its first.
_BAYER = {
    "bayer_rggb": cv2.COLOR_BayerBG2RGB,
    "bayer_bggr": cv2.COLOR_BayerRG2RGB,
    "bayer_gbrg": cv2.COLOR_BayerGR2RGB,
    "bayer_grbg": cv2.COLOR_BayerGB2RGB,
}
_PACKED = {"uyvy": cv2.COLOR_YUV2RGB_UYVY, "yuyv": cv2.COLOR_YUV2RGB_YUY2}
_PLANAR = {"nv12": cv2.COLOR_YUV2RGB_NV12, "nv21": cv2.COLOR_YUV2RGB_NV21}
_ALIASES = {"yuv422": "uyvy", "yuv422_yuy2": "yuyv", "8uc1": "mono8", "8uc3": "bgr8"}
ENCODINGS = (
    *(f"{name}{bits}" for name in (*_PLAIN, *_BAYER) for bits in (8, 16)),
    *_PACKED,
    *_PLANAR,
    *_ALIASES,
)
_REDUCED = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    1: cv2.IMREAD_COLOR,
}

_EXIF_MARKS = (b"Exif", b"eXIf", b"EXIF")  # In JPEG, PNG and WebP.
_SENSOR_BITS = (8, 10, 12, 14, 16)
_BITS_ROW_STEP = 7  # Odd, so that the rows sampled hold every colour of a Bayer mosaic.


class BitDepth:
    """How many bits of a 16-bit camera's pixels are in use: many fill only the low 10 or 12.

    Keep one for each camera. It remembers the brightest frame, so a dark one stays dark.
    """

    def __init__(self) -> None:
        self.bits = _SENSOR_BITS[0]

    def to_8_bits(self, values: np.ndarray) -> np.ndarray:
        """uint16 values of either byte order, with their last axis contiguous, as uint8."""
        if self.bits < 16:
            # Some cameras write a frame counter into the first row.
            sample = values[1::_BITS_ROW_STEP] if len(values) > _BITS_ROW_STEP else values
            needed = max(int(sample.max()).bit_length(), self.bits)
            self.bits = next(bits for bits in _SENSOR_BITS if bits >= needed)
        if self.bits == 16:
            high_byte = 0 if values.dtype == ">u2" else 1
            return values.view(np.uint8)[..., high_byte::2]
        # The offset makes OpenCV's rounding go down, as dropping the low bits does.
        step = 2.0 ** (8 - self.bits)
        rows = np.ascontiguousarray(values, np.uint16).reshape(len(values), -1)
        return cv2.convertScaleAbs(rows, alpha=step, beta=(step - 1) / 2).reshape(values.shape)


class Picture:
    """A camera frame of known size, whose pixels are decoded only at the sizes asked for."""

    def __init__(self, width: int, height: int, decode: Callable[[Size], np.ndarray]) -> None:
        _check_size(width, height)
        self.width, self.height, self.size = width, height, (width, height)
        self._decode = decode
        self._decoded: dict[Size, np.ndarray] = {}

    def rgb(self, size: Size | None = None) -> np.ndarray:
        """The whole picture as uint8 RGB, stretched to `size`. Do not write to it."""
        size = size or self.size
        if size == (1, 1):  # OpenCV 4.5.4 takes no array of one pixel with several channels.
            return self.rgb((2, 2)).mean((0, 1), keepdims=True).astype(np.uint8)
        if size not in self._decoded:
            self._decoded[size] = self._decode(size)
        return self._decoded[size]

    @classmethod
    def from_rgb(cls, rgb: np.ndarray) -> Picture:
        """From a uint8 array: rows x columns x 3, or grey."""
        if rgb.dtype != np.uint8 or rgb.ndim < 2 or rgb.shape[2:] not in ((), (3,)):
            raise InputError(
                f"the picture is {rgb.dtype} {rgb.shape}; pass uint8 rows x columns x 3"
            )
        code = cv2.COLOR_GRAY2RGB if rgb.ndim == 2 else None
        return cls(rgb.shape[1], rgb.shape[0], functools.partial(_plain, rgb, code))

    @classmethod
    def from_raw(
        cls,
        data: Any,
        encoding: str,
        width: int,
        height: int,
        step: int,
        big_endian: bool = False,
        bit_depth: BitDepth | None = None,
    ) -> Picture:
        """From the fields of a sensor_msgs/Image. `data` is any buffer, and is not copied."""
        _check_size(width, height)
        name = _ALIASES.get(encoding.lower(), encoding.lower())
        if name not in ENCODINGS:
            raise InputError(
                f"image encoding '{encoding}' is not supported; set the camera to one of "
                f"{', '.join(ENCODINGS)}, or use the compressed transport"
            )
        what = f"a {width}x{height} {encoding} image"
        odd = width % 2 and name in (*_PACKED, *_PLANAR) or height % 2 and name in _PLANAR
        if odd:
            raise InputError(f"{what} splits a pair of pixels; set the camera to an even size")
        if name in _PACKED:
            pairs = _rows(data, height, 2 * width, step, what).reshape(height, -1, 4)
            return cls(width, height, functools.partial(_packed, pairs, _PACKED[name]))
        if name in _PLANAR:
            planes = _rows(data, height * 3 // 2, width, step, what)
            return cls(width, height, functools.partial(_planar, planes, name))
        family, depth = (name[:-2], 2) if name.endswith("16") else (name[:-1], 1)
        channels, code = _PLAIN.get(family, (1, None))
        rows = _rows(data, height, width * channels * depth, step, what)
        if depth == 2:
            rows = (bit_depth or BitDepth()).to_8_bits(rows.view(">u2" if big_endian else "<u2"))
        if family in _BAYER:
            return cls(width, height, functools.partial(_bayer, rows, family))
        return cls(width, height, functools.partial(_plain, rows.reshape(height, width, -1), code))

    @classmethod
    def from_compressed(
        cls, data: Any, label: str = "", upright: bool = False, bit_depth: BitDepth | None = None
    ) -> Picture:
        """From the bytes of an image file, or of a sensor_msgs/CompressedImage.

        `label` is that message's `format`. `upright` applies a photo's EXIF turn.
        """
        data = bytes(data)
        width, height = stated_size(data)
        _check_size(width, height)
        family = next((name for name in _BAYER if label.lower().lstrip().startswith(name)), "")
        turn = upright and (is_tiff(data) or any(mark in data for mark in _EXIF_MARKS))
        flags = cv2.IMREAD_ANYDEPTH | (0 if turn else cv2.IMREAD_IGNORE_ORIENTATION)
        # libjpeg can shrink as it decodes, but that would blend a mosaic's colours.
        factors = list(_REDUCED) if is_jpeg(data) and not family else [1]

        @functools.cache
        def decoded(factor: int) -> np.ndarray:
            image = decode_image(
                data, flags | (cv2.IMREAD_ANYCOLOR if family else _REDUCED[factor])
            )
            if image.dtype == np.uint16:
                return (bit_depth or BitDepth()).to_8_bits(image)
            if image.dtype != np.uint8:
                raise InputError(
                    f"the image holds {image.dtype} values, as a depth map does; expected a "
                    "camera's 8 or 16 bits"
                )
            return image

        def decode(size: Size) -> np.ndarray:
            # A reduced JPEG is rounded up to whole pixels, which must not shift the view.
            sides = (width, size[0]), (height, size[1])
            fits = (f for f in factors if all(n >= m * max(f, -n % f * 4) for n, m in sides))
            image = decoded(next(fits, 1))
            if family and (mosaic := _as_mosaic(image)) is not None:
                return _bayer(mosaic, family, size)
            return _plain(image, cv2.COLOR_BGR2RGB, size)

        if turn:
            rows, columns = decoded(factors[0]).shape[:2]
            if (columns - rows) * (width - height) < 0:
                width, height = height, width
        return cls(width, height, decode)


def decode_image(data: bytes, flags: int = cv2.IMREAD_UNCHANGED) -> np.ndarray:
    """An image file's pixels, by default as they are stored. Its size is checked first."""
    width, height = stated_size(data)
    _check_size(width, height)
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"a compressed {width}x{height} image is corrupt; check its source")
    return image


def resize(image: np.ndarray, size: Size) -> np.ndarray:
    """Close to INTER_AREA, at a cost set by `size`: each pixel averages at most 64 samples."""
    if (image.shape[1], image.shape[0]) == size:
        return image
    if image.shape[:2] == (1, 1):  # OpenCV 4.5.4 fails on that.
        return image.repeat(size[1], 0).repeat(size[0], 1)
    ratio = max(image.shape[1] / size[0], image.shape[0] / size[1])
    factor = 1 if ratio <= 2 else 2 if ratio <= 5 else 4
    while factor:
        image = cv2.resize(image, (size[0] * factor, size[1] * factor))
        factor //= 2
    return image


def _check_size(width: int, height: int) -> None:
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise InputError(
            f"the image is {width}x{height}; expected 1x1 to {MAX_SIDE}x{MAX_SIDE}. "
            "Change the camera's resolution, or resize the file"
        )


def _rows(data: Any, count: int, length: int, step: int, what: str) -> np.ndarray:
    """A view of `count` rows of `length` bytes that begin `step` bytes apart."""
    buffer = np.frombuffer(data, np.uint8)
    if step < length or not (count - 1) * step + length <= buffer.size < (count + 1) * step + 4096:
        raise InputError(
            f"{what} came with step {step} and {buffer.size} bytes; expected a step of at least "
            f"{length} and {count} rows of it. Check the camera driver's encoding and size"
        )
    return np.ndarray((count, length), np.uint8, buffer, strides=(step, 1))


def _plain(image: np.ndarray, code: int | None, size: Size) -> np.ndarray:
    small = resize(image, size)
    return np.ascontiguousarray(small) if code is None else cv2.cvtColor(small, code)


def _as_mosaic(image: np.ndarray) -> np.ndarray | None:
    """The one channel of an image labelled Bayer; None if a driver has already made it colour."""
    if image.ndim == 2:
        return image
    return image[..., 0] if (image[..., :1] == image).all() else None


def _packed(pairs: np.ndarray, code: int, size: Size) -> np.ndarray:
    """YUV 4:2:2, given as four bytes for each pair of pixels."""
    if size[0] <= pairs.shape[1]:
        pairs = resize(pairs, size)
    return resize(cv2.cvtColor(pairs.reshape(len(pairs), -1, 2), code), size)


def _planar(planes: np.ndarray, name: str, size: Size) -> np.ndarray:
    height = len(planes) * 2 // 3
    luma, chroma = planes[:height], planes[height:].reshape(height // 2, -1, 2)
    if size[0] > chroma.shape[1]:
        return resize(cv2.cvtColor(planes, _PLANAR[name]), size)
    luma, (first, second) = resize(luma, size), cv2.split(resize(chroma, size))
    code = cv2.COLOR_YUV2RGB_YUY2 if name == "nv12" else cv2.COLOR_YUV2RGB_YVYU
    return _packed(cv2.merge([luma, first, luma, second]), code, size)


def _bayer(mosaic: np.ndarray, family: str, size: Size) -> np.ndarray:
    height, width = mosaic.shape[0] // 2, mosaic.shape[1] // 2
    if not height or not width:
        raise InputError("a Bayer image under 2x2 holds no colour; check the camera's resolution")
    if (size[0] > width or size[1] > height) and min(width, height) > 1:
        return resize(cv2.cvtColor(mosaic, _BAYER[family]), size)
    # Each 2x2 cell is one colour pixel, so its four sites shrink as four planes.
    rows = (mosaic[row : 2 * height : 2, : 2 * width].reshape(height, width, 2) for row in (0, 1))
    sites = [site for pairs in rows for site in cv2.split(resize(pairs, size))]
    pattern = family.removeprefix("bayer_")
    green = cv2.addWeighted(sites[pattern.index("g")], 0.5, sites[pattern.rindex("g")], 0.5, 0)
    return cv2.merge([sites[pattern.index("r")], green, sites[pattern.index("b")]])

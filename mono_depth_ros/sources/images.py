"""The one reader of image files, for every command and data set. Its errors name the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Size
from mono_depth_ros.perception.imaging.headers import FORMATS, exif_focal
from mono_depth_ros.perception.imaging.pixels import Picture, decode_image

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".bmp", ".tif", ".tiff"),
    *(".pgm", ".ppm", ".pnm"),
)
# Images too, so they are reported and never passed over. Raw files would pass for TIFF.
UNREAD_SUFFIXES = (
    *(".heic", ".heif", ".hif", ".avif", ".jxl", ".jp2", ".exr", ".hdr", ".tga", ".psd", ".raw"),
    *(".dng", ".gpr", ".arw", ".cr2", ".cr3", ".nef", ".orf", ".raf", ".rw2", ".pef", ".srw"),
)
MAX_BYTES = 1 << 30  # More than the largest image that is accepted takes without compression.


def read_image(path: Path) -> Picture:
    """A camera's image, turned as its EXIF data says."""
    return read_photo(path)[0]


def read_photo(path: Path) -> tuple[Picture, float | None]:
    """As `read_image`, with the focal length in pixels if the EXIF data gives it."""
    with _named(path):
        data = _read(path)
        stored = Picture.from_compressed(data, upright=True)

    def decode(size: Size) -> np.ndarray:  # Called later, when the pixels are wanted.
        with _named(path):
            return stored.rgb(size)

    return Picture(*stored.size, decode), exif_focal(data, stored.size)


def read_array(path: Path, flags: int = cv2.IMREAD_UNCHANGED) -> np.ndarray:
    """The values of a depth map or another image, by default just as they are stored."""
    with _named(path):
        return decode_image(_read(path), flags)


def _read(path: Path) -> bytes:
    if path.suffix.lower() in UNREAD_SUFFIXES:
        raise InputError(f"{path.suffix[1:].upper()} images are not read; convert it to {FORMATS}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"it is over {MAX_BYTES >> 20} MB, the limit for an image; resize it")
    return path.read_bytes()


@contextmanager
def _named(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None

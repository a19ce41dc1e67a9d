"""Users' images, folders and videos, as one series of images. No file is passed over in silence."""

import dataclasses
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tqdm import tqdm

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera, Size
from mono_depth_ros.perception.imaging.headers import FORMATS, is_jpeg
from mono_depth_ros.perception.imaging.pixels import Picture
from mono_depth_ros.sources.images import IMAGE_SUFFIXES, UNREAD_SUFFIXES, read_photo
from mono_depth_ros.sources.video import VIDEO_SUFFIXES, read_video

Warn = Callable[[str], object]
_SUFFIXES = frozenset((*IMAGE_SUFFIXES, *UNREAD_SUFFIXES, *VIDEO_SUFFIXES))
_NAMES_SHOWN = 5


@dataclasses.dataclass(frozen=True)
class Still:
    """An image file, or one frame of a video."""

    name: str  # The file's stem; for a video, followed by the frame's number.
    picture: Picture
    stamp: float | None = None  # Seconds into the video; None for an image.
    number: int = 0  # Its place in the video.
    period: float = 0.0  # The video's usual time between frames.
    focal: float | None = None  # In pixels, by a photo's EXIF data.
    stored_size: Size | None = None  # Of a video's frame, before its pixels were made square.

    def calibrated(self, camera: Camera) -> Camera:
        """`camera` for this image. Raises InputError if it was calibrated on another shape."""
        if self.stored_size and self.stored_size != self.picture.size:
            with suppress(InputError):
                return camera.fitted(self.stored_size).resized(self.picture.size)
        return camera.fitted(self.picture.size)


def print_warning(text: str) -> None:
    """Tell the user, without breaking a progress bar."""
    tqdm.write(f"warning: {text}", sys.stderr)


def list_files(inputs: Iterable[str | Path], warn: Warn = print_warning) -> list[Path]:
    """The files named, with each folder replaced by its images and videos in natural order."""
    files = []
    for path in (Path(item).expanduser() for item in inputs):
        if path.is_dir():
            files += _list_folder(path, warn)
        elif path.is_file():
            files.append(path)
        else:
            raise InputError(f"{path} does not exist; give an image, a folder or a video")
    return list({file.resolve(): file for file in files}.values())


def check_names(files: Sequence[Path]) -> None:
    """Raise InputError if two of these files give images of one name."""
    readable = [path for path in files if path.suffix.lower() not in UNREAD_SUFFIXES]
    owners: dict[tuple[str, bool], Path] = {}
    for path in sorted(readable, key=is_video, reverse=True):
        other = owners.setdefault((path.stem, is_video(path)), path)
        if not is_video(path) and (frame := re.fullmatch(r"(.*)_\d{6}", path.stem)):
            other = owners.get((frame[1], True), other)
        if other != path:
            raise InputError(
                f"{other} and {path} would give results of the same name; rename one, or run "
                "them into different folders"
            )


def is_media(path: Path) -> bool:
    """Whether a file is an image or a video. One without a suffix is known by its first bytes."""
    if path.suffix.lower() in _SUFFIXES:
        return True
    if path.suffix[1:].isalnum() and not path.suffix[1:].isdigit():
        return False
    with suppress(OSError), path.open("rb") as file:
        start = file.read(4)
        return is_jpeg(start) or start == b"\x89PNG"
    return False


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def read_file(path: Path, warn: Warn = print_warning) -> Iterator[Still]:
    """The one image of an image file, or each frame of a video. Errors name the file."""
    if not is_video(path):
        picture, focal = read_photo(path)
        yield Still(path.stem, picture, focal=focal)
        return
    for number, stamp, period, picture, stored_size in read_video(path, warn):
        yield Still(f"{path.stem}_{number:06d}", picture, stamp, number, period, None, stored_size)


def read_stills(inputs: Iterable[str | Path]) -> Iterator[Still]:
    """Every image of the inputs in order, stopping at the first bad file."""
    for path in list_files(inputs):
        yield from read_file(path)


def natural_order(path: Path) -> list[str | int]:
    """A sort key that puts frame2 before frame10, and the time 5.25 before 5.5."""
    if re.fullmatch(r"\d{9,}\.\d+", path.stem):
        seconds, fraction = path.stem.split(".")
        return ["", int(seconds), f".{fraction}"]
    parts = re.split(r"(\d+)", path.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _list_folder(folder: Path, warn: Warn) -> list[Path]:
    found: list[Path] = []
    others: list[Path] = []
    for path in sorted(folder.iterdir(), key=natural_order):
        # A link whose file is gone is listed, so that reading it fails by name.
        if not path.name.startswith(".") and (path.is_file() or not path.exists()):
            (found if is_media(path) else others).append(path)
    if not found:
        raise InputError(
            f"{folder} holds no videos or images ({FORMATS}); name the folder that does, as "
            "subfolders are not searched"
        )
    if others:
        names = ", ".join(path.name for path in others[:_NAMES_SHOWN])
        more = f" and {len(others) - _NAMES_SHOWN} more" if len(others) > _NAMES_SHOWN else ""
        warn(f"{folder}: left out, as neither image nor video: {names}{more}")
    return found

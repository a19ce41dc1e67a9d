"""The one reader of users' images, folders and videos."""

import dataclasses
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.imaging.pixels import Picture

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".h264")


@dataclasses.dataclass(frozen=True)
class Still:
    """An image file, or one frame of a video."""

    name: str  # The file's stem; for a video, followed by the frame's number.
    picture: Picture
    stamp: float | None  # Seconds into the video; None for an image.


def list_files(inputs: Iterable[str | Path]) -> list[Path]:
    """The files named, with each folder replaced by its images and videos in natural order."""
    files = []
    for path in (Path(item).expanduser() for item in inputs):
        if path.is_dir():
            found = sorted(filter(_is_media, path.iterdir()), key=natural_order)
            if not found:
                raise InputError(
                    f"{path} holds no videos or images ({', '.join(IMAGE_SUFFIXES)}); "
                    "name the folder that does, as subfolders are not searched"
                )
            files += found
        elif path.is_file():
            files.append(path)
        else:
            raise InputError(f"{path} does not exist; give an image, a folder or a video")
    return list({file.resolve(): file for file in files}.values())


def check_stems(files: Iterable[Path]) -> None:
    """Raise InputError if results named after two of these files would have one name."""
    stems: dict[str, Path] = {}
    for path in files:
        if (other := stems.setdefault(path.stem, path)) != path:
            raise InputError(
                f"{other} and {path} would give results of the same name; rename one, or run "
                "them into different folders"
            )


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def read_file(path: Path) -> Iterator[Still]:
    """The one picture of an image file, or each frame of a video. Errors do not name the file."""
    if not is_video(path):
        yield Still(path.stem, Picture.from_compressed(path.read_bytes(), upright=True), None)
        return
    video = cv2.VideoCapture(str(path.resolve()))
    try:
        rate = video.get(cv2.CAP_PROP_FPS)
        rate = rate if 0 < rate < 1000 else 30.0
        index = 0
        while (frame := video.read())[0]:
            yield Still(f"{path.stem}_{index:06d}", Picture.from_bgr(frame[1]), index / rate)
            index += 1
        if not index:
            raise InputError("OpenCV reads no frame from this video; convert it to H.264 MP4")
    finally:
        video.release()


def read_stills(inputs: Iterable[str | Path]) -> Iterator[Still]:
    """Every picture of the inputs in order, stopping at the first bad file."""
    for path in list_files(inputs):
        try:
            yield from read_file(path)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


def _is_media(path: Path) -> bool:
    known = path.suffix.lower() in IMAGE_SUFFIXES + VIDEO_SUFFIXES
    return known and not path.name.startswith(".") and path.is_file()


def natural_order(path: Path) -> list[str | int]:
    """A sort key that puts frame2 before frame10."""
    parts = re.split(r"(\d+)", path.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]

"""TUM RGB-D (Sturm et al. 2012): rgb.txt and depth.txt list timed files, beside groundtruth.txt.

In a depth map, 5000 is 1 m. The camera is the published one of Freiburg 1, 2 or 3, without its
distortion. Checked against quotations of the publisher's page on file formats.
"""

import bisect
import math
import re
from functools import partial
from pathlib import Path

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.sources.calibration import read_camera
from mono_depth_ros.sources.datasets.dataset import Item, Loaded, read_steps, with_poses
from mono_depth_ros.sources.images import read_image
from mono_depth_ros.sources.source import Selection
from mono_depth_ros.tables import read_lines

KIND = "TUM RGB-D"
IMAGES, _DEPTHS, _POSES = "rgb.txt", "depth.txt", "groundtruth.txt"
_STEPS_PER_METRE = 5000
_MAX_GAP = 0.02  # Seconds between an image and its depth, as in the publisher's associate.py.
# The colour cameras. Their slight distortion is left in, as depth is registered to the raw image.
_CAMERAS = {
    "1": Camera(640, 480, 517.3, 516.5, 318.6, 255.3),
    "2": Camera(640, 480, 520.9, 521.0, 325.1, 249.7),
    "3": Camera(640, 480, 535.4, 539.2, 320.1, 247.6),
}


def items(files: list[Path], selection: Selection) -> list[Item]:
    """List the frames of each sequence among these files."""
    folders = [f.parent for f in files if f.name == IMAGES and f.with_name(_DEPTHS).is_file()]
    return [item for folder in folders for item in _sequence(folder, selection)]


def _sequence(folder: Path, selection: Selection) -> list[Item]:
    scene, camera = folder.resolve().name, _camera(folder)
    depths = _listed(folder / _DEPTHS)
    stamps = [stamp for stamp, _ in depths]
    max_gap = _MAX_GAP if selection.max_gap is None else selection.max_gap
    found = []
    for stamp, image in _listed(folder / IMAGES):
        after = bisect.bisect(stamps, stamp)
        near = [(abs(time - stamp), file) for time, file in depths[max(after - 1, 0) : after + 1]]
        gap, depth = min(near, default=(math.inf, image))
        load = partial(_load, image, camera, depth if gap <= max_gap else None)
        found.append(Item(f"{scene}/{image.stem}", load, scene, stamp=stamp))
    if found and (folder / _POSES).is_file():
        return with_poses(found, folder / _POSES, true=True)
    return found


def _camera(folder: Path) -> Camera | None:
    """The lists name their recording, so a renamed folder is still known."""
    if (folder / "camera.yaml").is_file():
        return read_camera(folder / "camera.yaml")
    names = "".join(read_lines(folder / IMAGES)[:3]) + folder.resolve().name
    match = re.search(r"(?:freiburg|\bfr)([123])", names)
    return _CAMERAS[match[1]] if match else None


def _listed(path: Path) -> list[tuple[float, Path]]:
    """The rows `time file` of a list, in order of time."""
    rows = []
    for number, line in enumerate(read_lines(path), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            if not (row := re.fullmatch(r"(\d{1,11}(?:\.\d*)?)\s+([^\s\0][^\0]*)", line.strip())):
                raise InputError(
                    f"{path}, line {number} reads {line.strip()[:80]!r}; expected a time and a "
                    "file. Unpack the download again."
                )
            rows.append((float(row[1]), path.parent / row[2]))
    return sorted(rows)


def _load(image: Path, camera: Camera | None, depth: Path | None) -> Loaded:
    picture = read_image(image)
    truth = read_steps(depth, _STEPS_PER_METRE) if depth else None
    return picture, camera and camera.fitted(picture.size), truth

"""FLSea (Randall and Treibitz 2023): <dive>/imgs/<time>.tiff, with float metres in depth/.

Models see the raw images, not those in seaErra/. The folder names choose between the calibrations
of the canyons and of the Red Sea, without their distortion. Checked against other projects' loaders
for the visual-inertial part; the layout of the stereo part is unchecked.
"""

import re
from functools import partial
from pathlib import Path

import numpy as np

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.sources.datasets.dataset import Item, Loaded, read_depth
from mono_depth_ros.sources.images import read_image
from mono_depth_ros.sources.source import Selection

KIND = "FLSea"
# The visual-inertial sets' Kalibr results, by a word in the name of the site or the dive.
_CAMERAS = {
    "canyon|flatiron": Camera(968, 608, 1175.391, 1174.281, 466.260, 271.212),
    "red_sea|_loop|_path|_pier": Camera(968, 608, 1296.667, 1300.831, 501.504, 276.162),
}


def items(files: list[Path], selection: Selection) -> list[Item]:
    """List the raw pictures that have a depth map among these files."""
    found = []
    for file in files:
        match = re.fullmatch(r"(.+?)(_SeaErra)?_abs_depth\.tiff?", file.name)
        folder = match and next((p for p in file.absolute().parents if p.name == "depth"), None)
        if not match or not folder:
            continue
        dive, stem, side = folder.parent, match[1], file.absolute().parent.relative_to(folder)
        image = dive / "imgs" / side / f"{stem}.tiff"
        image = image if image.exists() else image.with_suffix(".tif")
        place = "/".join(dive.parts[-3:]).lower()
        camera = next((c for words, c in _CAMERAS.items() if re.search(words, place)), None)
        # A name is the Unix time without its decimal point.
        stamp = float(f"{stem[:10]}.{stem[10:]}") if re.fullmatch(r"\d{11,19}", stem) else None
        scene = (dive.name / side).as_posix()
        load = partial(_load, image, file, camera if stamp else None)
        found.append(Item(f"{scene}/{stem}", load, scene, stamp=stamp))
    return sorted(found, key=lambda item: (item.scene, item.stamp or 0))


def _load(image: Path, depth: Path, camera: Camera | None) -> Loaded:
    picture = read_image(image)
    truth = read_depth(depth, np.floating, "metres")
    return picture, camera and camera.resized(picture.size), truth

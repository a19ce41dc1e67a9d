"""SQUID (Berman et al. 2020), by the protocol of Table 5 in Papa et al. 2023.

That scores one view of each stereo pair at 64x48, wherever a distance is reported.

The paper does not say which view; this reader takes the left. Distances are used as published, with
no conversion to depth along the axis. The calibration is a MATLAB object, so the camera is taken as
a 35 mm lens on a full frame. Checked against a public copy of the set's eval_transmission.m and
other projects' loaders, one of which gives the lens.
"""

from functools import partial
from pathlib import Path

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.imaging.pixels import Picture
from mono_depth_ros.perception.products.depth import nearest
from mono_depth_ros.sources.datasets.dataset import Item, Loaded, read_mat
from mono_depth_ros.sources.images import read_image
from mono_depth_ros.sources.source import Selection

KIND = "SQUID"
_TABLE_5_SIZE = (64, 48)
# A 35 mm lens on a full-frame sensor. The calibration is a MATLAB object that only MATLAB reads.
_FOCAL_PER_WIDTH = 35 / 35.9
_DISTANCES, _POINTS = "distanceFromCamera.mat", "xyzPoints.mat"


def items(files: list[Path], selection: Selection) -> list[Item]:
    """List the left view of each image set among these files."""
    folders = dict.fromkeys(f.parent.absolute() for f in files if f.name in (_DISTANCES, _POINTS))
    return [Item(f"{f.parent.name}/{f.name}", partial(_load, f), f.parent.name) for f in folders]


def _load(folder: Path) -> Loaded:
    if (folder / _DISTANCES).exists():
        (distance,) = read_mat(folder / _DISTANCES, "dist_map_l")
    else:
        distance = np.linalg.norm(read_mat(folder / _POINTS, "xyzPointsLeft")[0], axis=-1)
    if distance.ndim != 2:
        raise InputError(f"{folder} has distances of shape {distance.shape}; expected a map.")
    if images := sorted(folder.glob("LFT_*resizedUndistort.tif")):
        picture = read_image(images[0])
    else:
        (rgb,) = read_mat(folder / _POINTS, "imgLeftUndistorted")
        white = 1 if rgb.dtype.kind == "f" else np.iinfo(rgb.dtype).max
        picture = Picture.from_rgb(np.clip(rgb / white * 255, 0, 255).astype(np.uint8, order="C"))
    camera = Camera.from_focal(*picture.size, _FOCAL_PER_WIDTH * picture.width)
    return picture, camera, nearest(np.ascontiguousarray(distance, np.float32), _TABLE_5_SIZE)

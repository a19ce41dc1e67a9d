"""NYU Depth V2 (Silberman et al. 2012): the labelled .mat file, and the usual picture folders.

- Labelled: `depths` holds in-painted metres.
- DenseDepth: nyu2_test/<n>_colors.png with <n>_depth.png in millimetres, and
  nyu2_train/<scene>/<n>.jpg with <n>.png in 8 bits, where 255 is 10 m.
- BTS: test/<scene>/rgb_<n>.jpg with sync_depth_<n>.png in raw millimetres; also train/ and sync/.

The camera is the toolbox's colour calibration. Checked against quotations of NYU's description of
the .mat variables, BTS's extraction script, and public listings of DenseDepth's archive.
"""

import re
from functools import partial
from pathlib import Path

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.imaging.pixels import Picture
from mono_depth_ros.sources.datasets import dataset
from mono_depth_ros.sources.datasets.dataset import Item, Loaded
from mono_depth_ros.sources.images import read_image
from mono_depth_ros.sources.source import Selection

KIND = "NYU Depth V2"
_CAMERA = Camera(640, 480, 518.858, 519.470, 324.582, 252.736)  # The toolbox's, counted from 0.
_LABELLED_FRAMES = 1449


def items(files: list[Path], selection: Selection) -> list[Item]:
    """List the frames among these files; none if they are not this data set."""
    for file in files:
        if file.suffix.lower() == ".mat" and (len(files) == 1 or "nyu" in file.name.lower()):
            return _labelled(file, selection)
    found = []
    for file in files:
        if match := re.fullmatch(r"(\d+)_colors\.png", file.name):  # DenseDepth's test frames.
            depth, split = f"{match[1]}_depth.png", "test"
        elif file.suffix == ".jpg" and file.parent.parent.name == "nyu2_train":
            depth, split = f"{file.stem}.png", "train"
        elif match := re.fullmatch(r"rgb_(\d+)\.(jpg|png)", file.name):  # BTS's layout.
            depth = f"sync_depth_{match[1]}.png"
            split = "train" if file.parent.parent.name in ("train", "sync") else "test"
        else:
            continue
        if file.with_name(depth).exists():
            load = partial(_load_pair, file, file.with_name(depth))
            found.append(Item(f"{file.parent.name}/{file.stem}", load, file.parent.name, split))
    return found


def _camera(picture: Picture) -> Camera:
    """A picture that is not 4:3 has had its border cropped."""
    if picture.width * 3 == picture.height * 4:
        return _CAMERA.resized(picture.size)
    return Camera.from_focal(*picture.size, _CAMERA.fx)


def _load_pair(image: Path, depth: Path) -> Loaded:
    picture = read_image(image)
    if image.stem == depth.stem:
        truth = dataset.read_depth(depth, np.uint8, "with 255 for 10 m") * np.float32(10 / 255)
    else:
        truth = dataset.read_millimetres(depth)
    return picture, _camera(picture), truth


def _labelled(path: Path, selection: Selection) -> list[Item]:
    import h5py

    try:
        with h5py.File(path) as file:
            count = min(len(file["images"]), len(file["depths"]))
            references = file["scenes"][0] if "scenes" in file else []
            scenes = ["".join(map(chr, file[scene][()].ravel())) for scene in references]
    except (OSError, KeyError) as error:
        raise InputError(
            f"{path} is not NYU's labelled file ({error}). Expected MATLAB 7.3 with `images` and "
            "`depths`. Download nyu_depth_v2_labeled.mat again."
        ) from None
    splits = [""] * count
    if (listing := path.with_name("splits.mat")).exists():
        test = set(dataset.read_mat(listing, "testNdxs")[0].ravel().tolist())
        splits = ["test" if index + 1 in test else "train" for index in range(count)]
    elif count == _LABELLED_FRAMES and selection.split != "all":
        raise InputError(
            f"{listing} is missing, so the test frames cannot be told from those that models "
            "train on. Put NYU's splits.mat there, or pass --split all."
        )
    return [
        Item(f"{index:05d}", partial(_load_labelled, path, index), scene, split)
        for index, (scene, split) in enumerate(zip(scenes or [""] * count, splits, strict=False))
    ]


def _load_labelled(path: Path, index: int) -> Loaded:
    import h5py

    with h5py.File(path) as file:  # HDF5 shows MATLAB's axes in reverse.
        picture = Picture.from_rgb(np.ascontiguousarray(file["images"][index].T))
        return picture, _camera(picture), np.ascontiguousarray(file["depths"][index].T, np.float32)

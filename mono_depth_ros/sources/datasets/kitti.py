"""KITTI (Geiger et al. 2013): raw drives, and the depth benchmark's maps (Uhrig et al. 2017).

In those maps, 256 is 1 m. The validation selection wins where several layouts are present. Without
its calibration a camera is taken to be 81 degrees wide. Checked against the depth benchmark's
readme, and other projects' loaders.
"""

import re
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.sources.datasets.dataset import Item, Loaded, read_steps
from mono_depth_ros.sources.images import read_image
from mono_depth_ros.sources.source import Selection
from mono_depth_ros.tables import read_lines

KIND = "KITTI"
_STEPS_PER_METRE = 256
_DRIVE = r"(\d{4}_\d\d_\d\d)_drive_\d{4}_sync"
_SELECTED = re.compile(rf"({_DRIVE})_groundtruth_depth_\d+_image_0[23]\.png")
_IMAGES, _DEPTHS = ("image_02", "data"), ("proj_depth", "groundtruth", "image_02")
_CALIBRATION = "calib_cam_to_cam.txt"
_USUAL_FOV_DEG = 81.4  # That of the first day's calibration: 721.5 pixels, on 1242.


def items(files: list[Path], selection: Selection) -> list[Item]:
    """List the benchmark's selection among these files, or else each drive's left colour camera."""
    selected = [
        _selected(file, match[1])
        for file in files
        if file.parent.name == "groundtruth_depth" and (match := _SELECTED.fullmatch(file.name))
    ]
    if selected and selection.split == "test":
        return selected
    folders = {folder.absolute() for folder in {file.parent for file in files}}
    images, depths = (_drives(folders, inside) for inside in (_IMAGES, _DEPTHS))
    for name, drive in depths.items():
        if name not in images and (raw := _find_raw(drive)):
            images[name] = raw
    if depths and not selected and not depths.keys() & images.keys():
        raise InputError(
            f"{min(depths.values())} holds KITTI's depth maps, but their images are in the raw "
            "data. Unpack the drives' _sync and _calib archives beside train/ and val/."
        )
    drives = sorted(images.keys() & depths.keys() if depths else images)
    return [item for name in drives for item in _drive(images[name], depths.get(name))] or selected


def _selected(depth: Path, drive: str) -> Item:
    """A frame of val_selection_cropped. Its crop has moved the centre, so it has its own matrix."""
    root, name = depth.parent.parent, depth.name.replace("groundtruth_depth", "image")
    image, matrix = root / "image" / name, (root / "intrinsics" / name).with_suffix(".txt")
    return Item(image.stem, partial(_load, image, matrix, "", depth), drive, "test")


def _drives(folders: set[Path], inside: tuple[str, ...]) -> dict[str, Path]:
    """By name, the drives that have this subfolder among `folders`."""
    drives = (f.parents[len(inside) - 1] for f in folders if f.parts[-len(inside) :] == inside)
    return {drive.name: drive for drive in sorted(drives) if re.fullmatch(_DRIVE, drive.name)}


def _find_raw(drive: Path) -> Path | None:
    """The raw data of a drive in train/ or val/, unpacked beside those or one folder deeper."""
    raw = Path(drive.name[:10], drive.name)
    root = drive.parent.parent
    return next(iter([*root.glob(str(raw)), *sorted(root.glob(f"*/{raw}"))]), None)


def _drive(raw: Path, annotated: Path | None) -> list[Item]:
    # The benchmark keeps its own test maps secret, so results are published on `val`.
    split = "" if annotated is None else "train" if annotated.parent.name == "train" else "test"
    stamps = _stamps(raw / _IMAGES[0] / "timestamps.txt")
    calibration = raw.parent / _CALIBRATION
    found = []
    for image in sorted(raw.joinpath(*_IMAGES).glob("[0-9]" * 10 + ".*")):
        depth = annotated.joinpath(*_DEPTHS, f"{image.name[:10]}.png") if annotated else None
        load = partial(_load, image, calibration, "P_rect_02:", depth)
        stamp = stamps.get(int(image.name[:10]))
        found.append(Item(f"{raw.name}/{image.stem}", load, raw.name, split, stamp=stamp))
    return found


def _stamps(path: Path) -> dict[int, float]:
    """By frame number, from lines such as 2011-09-26 13:02:25.964389698."""
    stamps = {}
    for number, line in enumerate(read_lines(path) if path.is_file() else []):
        if line.strip():
            try:
                time = datetime.strptime(line.strip()[:26], "%Y-%m-%d %H:%M:%S.%f")
            except ValueError:
                raise InputError(
                    f"{path}, line {number + 1} is not a date and time. Unpack the drive again."
                ) from None
            stamps[number] = time.replace(tzinfo=timezone.utc).timestamp()
    return stamps


def _load(image: Path, calibration: Path, key: str, depth: Path | None) -> Loaded:
    picture = read_image(image)
    camera = _camera(calibration, key, *picture.size)
    # A map merges eleven scans, so a drive's first and last five frames have none.
    truth = read_steps(depth, _STEPS_PER_METRE) if depth and depth.exists() else None
    return picture, camera, truth


def _camera(path: Path, key: str, width: int, height: int) -> Camera:
    """From a 3 x 4 matrix on the line that begins with `key`, or a file of just a 3 x 3 one."""
    if not path.is_file():
        return Camera.from_fov(width, height, _USUAL_FOV_DEG)
    words = [word for line in read_lines(path) if line.startswith(key) for word in line.split()]
    try:
        matrix = np.array(words[1:] if key else words, float).reshape(3, -1)[:, :3]
        return Camera.from_info(width, height, matrix.ravel())
    except (ValueError, InputError):
        raise InputError(
            f"{path} gives no camera matrix for a {width}x{height} image. Unpack it again"
        ) from None

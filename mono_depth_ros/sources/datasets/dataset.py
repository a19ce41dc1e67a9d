"""A data set as a list of items that load on demand."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.geometry.pose import Pose
from mono_depth_ros.perception.imaging.pixels import Picture
from mono_depth_ros.sources.images import read_array
from mono_depth_ros.sources.media import natural_order
from mono_depth_ros.sources.source import Frame, Selection, Source
from mono_depth_ros.sources.trajectory import read_trajectory

MAX_FILES = 1_000_000
NO_POSES = "none"
_SAMPLE = 1200
# The image, its camera if known, and ground truth over the image's own view if it has any.
Loaded = tuple[Picture, Camera | None, np.ndarray | None]


@dataclass(frozen=True)
class Item:
    """One frame, not yet read. An empty split belongs to every split."""

    name: str
    load: Callable[[], Loaded]
    scene: str = ""
    split: str = ""
    origin: str = ""
    stamp: float | None = None
    pose: Pose | None = None
    true_pose: Pose | None = None
    poses_from: str = ""


class DataSet(Source):
    """The items that a selection asks for."""

    def __init__(self, path: Path, selection: Selection, kind: str, items: list[Item]) -> None:
        super().__init__(path, selection)
        self._all = items
        if not items:
            raise InputError(f"{path} lists no frames. Add a row to its index.csv for each.")
        if selection.split != "all" and any(item.split for item in items):
            items = self._pick(items, "split", [selection.split])
        items = self._pick(items, "origin", selection.origins)
        self._items = self._pick(items, "scene", selection.scenes)
        if selection.poses == NO_POSES:
            self._items = [replace(item, pose=None, poses_from="") for item in self._items]
        elif selection.poses:
            self._items = with_poses(self._items, Path(selection.poses))
        if origins := sorted({item.poses_from for item in self._items} - {""}):
            self.parts["poses"] = ", ".join(origins)
        self.kind, self.count = kind, len(self._items)

    def _pick(self, items: list[Item], field: str, patterns: Sequence[str]) -> list[Item]:
        if not patterns:
            return items
        present, chosen = {getattr(item, field) for item in items}, set()
        for pattern in patterns:
            matches = {name for name in present if fnmatchcase(name.lower(), pattern.lower())}
            matches |= present & {pattern}
            if not matches:
                choices = ", ".join(sorted(filter(None, present))[:60]) or "none"
                raise InputError(
                    f"{self.path} has no frame with the {field} {pattern!r}. "
                    f"Its {field}s are: {choices}. Choose with --{field}."
                )
            chosen |= matches
        self.parts[field] = ", ".join(patterns)
        return [item for item in items if getattr(item, field) in chosen]

    def _in_metres(self, truth: np.ndarray) -> np.ndarray:
        scale = self.selection.truth_scale
        return truth if scale is None else truth * np.float32(scale)

    def truths(self, split: str) -> Iterator[np.ndarray]:
        items = [item for item in self._all if split in ("all", item.split)]
        tested = {item.origin for item in self._all if item.split == "test"}
        items = [item for item in items if item.origin in tested] or items
        for item in items[:: len(items) // _SAMPLE + 1]:
            with suppress(InputError, OSError):
                if (truth := item.load()[2]) is not None:
                    yield self._in_metres(truth)

    def frames(self) -> Iterator[Frame]:
        for item in self._items:
            try:
                picture, camera, truth = item.load()
                calibrated = bool(camera or self.selection.camera)
                camera = camera or self.assumed_camera(picture.size)
                truth = None if truth is None else _registered(self._in_metres(truth), camera)
            except (InputError, OSError) as error:
                self.notes.count("Unreadable frames were left out", f"{item.name}: {error}")
                continue
            yield Frame(
                item.name,
                item.stamp,
                picture,
                camera,
                truth,
                item.scene,
                pose=item.pose,
                true_pose=item.true_pose,
                calibrated=calibrated,
            )


def with_poses(items: list[Item], path: Path, true: bool = False) -> list[Item]:
    """The items, with poses from a file. A `true` trajectory is the data set's ground truth."""
    pairs = read_trajectory(path).paired([item.stamp for item in items])
    return [
        replace(
            item,
            stamp=stamp,
            pose=pose,
            true_pose=pose if true else item.true_pose,
            poses_from=path.name,
        )
        for item, (stamp, pose) in zip(items, pairs, strict=True)
    ]


def _registered(truth: np.ndarray, camera: Camera) -> np.ndarray:
    """Ground truth over the image's view, moved to the rectified view that depth is in."""
    rows, columns = truth.shape
    shape = camera.width / camera.height
    if abs(math.log(shape)) > 0.1 and math.isclose(rows / columns, shape, rel_tol=0.02):
        raise InputError(
            f"the depth is {columns}x{rows}, but the image is {camera.width}x{camera.height} once "
            "turned as its EXIF data says. Save both the same way up"
        )
    if camera.is_pinhole:
        return truth
    return camera.rectify(truth, (columns, rows), outside=0, blend=False)


def list_tree(path: Path) -> list[Path]:
    """List every visible file at or under a path, in natural order."""
    files = [path] if path.is_file() else []
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        files += sorted((Path(folder, n) for n in names if n[0] != "."), key=natural_order)
        if len(files) > MAX_FILES:
            raise InputError(
                f"{path} holds over {MAX_FILES} files. Name the data set's own folder."
            )
    return files


def read_depth(path: Path, dtype: type, unit: str) -> np.ndarray:
    """Read a map with one channel of the given type, as float32."""
    depth = read_array(path)
    if depth.ndim != 2 or not np.issubdtype(depth.dtype, dtype):
        raise InputError(
            f"{path} is {depth.dtype} {depth.shape}; expected one channel of {dtype.__name__} "
            f"{unit}. Save the measured depth, not a picture of it."
        )
    return depth.astype(np.float32)


def read_steps(path: Path, per_metre: int) -> np.ndarray:
    """Read a uint16 PNG that counts a metre in so many steps. Zero is no measurement."""
    return read_depth(path, np.uint16, f"with {per_metre} for 1 m") / np.float32(per_metre)


def read_millimetres(path: Path) -> np.ndarray:
    """Read a uint16 PNG as metres. Zero stays zero, and 65535 is sky."""
    depth = read_depth(path, np.uint16, "millimetres")
    depth[depth == 65535] = np.inf
    return depth / np.float32(1000)


def read_mat(path: Path, *names: str) -> list[np.ndarray]:
    """Read variables of a MATLAB file of any version, with their axes in MATLAB's order."""
    import h5py
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        if h5py.is_hdf5(path):
            with h5py.File(path) as file:
                return [file[name][()].T for name in names]
        variables = loadmat(path, variable_names=names)
        return [variables[name] for name in names]
    except (KeyError, ValueError, IndexError, OSError, MatReadError) as error:
        raise InputError(
            f"{path} does not give {' and '.join(names)} ({error}). Download it again."
        ) from None

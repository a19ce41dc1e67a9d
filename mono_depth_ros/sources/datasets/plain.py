"""The plain layout: rgb/<id>.jpg, depth/<id>.png in millimetres, and index.csv."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.sources.calibration import read_camera
from mono_depth_ros.sources.datasets.dataset import (
    NO_POSES,
    Item,
    Loaded,
    read_millimetres,
    with_poses,
)
from mono_depth_ros.sources.images import IMAGE_SUFFIXES, UNREAD_SUFFIXES, read_image
from mono_depth_ros.sources.source import Selection
from mono_depth_ros.tables import read_table

KIND = "plain layout"
INDEX = "index.csv"


@dataclass(frozen=True)
class Entry:
    """A row of index.csv. `fx` is in pixels of the stored image."""

    id: str
    split: str
    scene: str
    fx: float | None
    origin: str
    image: Path
    depth: Path

    def load(self, camera: Camera | None = None, depth_optional: bool = False) -> Loaded:
        """Read the image, its camera if one is given or `fx` is known, and the depth in metres."""
        picture = read_image(self.image)
        if camera:
            camera = camera.fitted(picture.size)
        elif self.fx:
            camera = Camera.from_focal(*picture.size, self.fx)
        absent = depth_optional and not self.depth.exists()
        return picture, camera, None if absent else read_millimetres(self.depth)


def read_index(root: str | Path, split: str = "test") -> list[Entry]:
    """List the entries of one split, or of `all`. A row that names no split is in `test`."""
    root, entries = Path(root), {}
    images, depths = (_by_stem(root / folder) for folder in ("rgb", "depth"))
    for row in read_table(root / INDEX, ["id"], ["split", "scene", "fx", "origin"]):
        name, fx = row.text("id"), row.optional_number("fx")
        if "\0" in name:
            raise row.error(f"the id {name[:40]!r} is no file's name. Retype it.")
        if fx is not None and fx <= 0:
            raise row.error(f"fx is {fx:g}; expected pixels above 0. Leave it empty if unknown.")
        image = images.get(_key(name, images), root / "rgb" / f"{name}.jpg")
        if image in entries:
            raise row.error(f"the id {name!r} is listed twice. Delete one row.")
        entries[image] = Entry(
            image.stem,
            row.text("split", "test").lower(),
            row.text("scene", ""),
            fx,
            row.text("origin", ""),
            image,
            depths.get(_key(name, depths), root / "depth" / f"{name}.png"),
        )
    return [entry for entry in entries.values() if split in ("all", entry.split)]


def items(root: Path, selection: Selection) -> list[Item]:
    """List all the frames. With stamps or poses each scene is a video, where depth is optional."""
    stamps = {}
    if (root / "timestamps.csv").is_file():
        rows = read_table(root / "timestamps.csv", ["id", "rgb_stamp"])
        stamps = {_unpadded(row.text("id")): row.number("rgb_stamp") for row in rows}
    camera = read_camera(root / "camera.yaml") if (root / "camera.yaml").is_file() else None
    trajectories = [path for path in (root / "poses.txt", root / "odometry.txt") if path.is_file()]
    is_video = bool(stamps or trajectories or selection.poses not in ("", NO_POSES))
    found = [
        Item(
            entry.id,
            partial(entry.load, camera, is_video),
            entry.scene,
            entry.split,
            entry.origin,
            stamps.get(_unpadded(entry.id)),
        )
        for entry in read_index(root, "all")
    ]
    for path in trajectories if found else ():
        try:
            found = with_poses(found, path, true=path.name == "poses.txt")
        except InputError as error:
            if not selection.poses:
                raise InputError(f"{error}, or pass --poses {NO_POSES}") from None
    return found


def _unpadded(name: str) -> str:
    """Spreadsheets drop the leading zeros of an id."""
    return name.lstrip("0") or "0" if name.isdigit() else name


def _by_stem(folder: Path) -> dict[str, Path]:
    """Of two files with one stem, a format that is read wins, and then the first by name."""
    present = sorted(folder.glob("*"), reverse=True)
    kinds = (UNREAD_SUFFIXES, IMAGE_SUFFIXES)
    files = [file for suffixes in kinds for file in present if file.suffix.lower() in suffixes]
    return {_unpadded(file.stem): file for file in files} | {file.stem: file for file in files}


def _key(name: str, files: dict[str, Path]) -> str:
    return name if name in files else _unpadded(name)

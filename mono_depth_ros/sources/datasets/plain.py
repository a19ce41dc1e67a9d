"""The plain layout: rgb/<id>.jpg, depth/<id>.png in millimetres, and index.csv."""

from dataclasses import dataclass
from pathlib import Path

from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.sources.datasets.dataset import Item, Loaded, read_millimetres, read_picture
from mono_depth_ros.sources.media import IMAGE_SUFFIXES
from mono_depth_ros.tables import read_table

_SUFFIXES = (*IMAGE_SUFFIXES, ".tif", ".tiff")


@dataclass(frozen=True)
class Entry:
    """A row of index.csv. `fx` is in pixels of the stored picture."""

    id: str
    split: str
    scene: str
    fx: float | None
    origin: str
    image: Path
    depth: Path

    def load(self) -> Loaded:
        """Read the picture, its camera if `fx` is known, and the truth in metres."""
        picture = read_picture(self.image)
        camera = Camera.from_focal(*picture.size, self.fx) if self.fx else None
        return picture, camera, read_millimetres(self.depth)


def read_index(root: str | Path, split: str = "test") -> list[Entry]:
    """List the entries of one split, or of `all`. A row that names no split is in `test`."""
    root, entries = Path(root), {}
    images, depths = (_by_stem(root / folder) for folder in ("rgb", "depth"))
    for row in read_table(root / "index.csv", ["id"], ["split", "scene", "fx", "origin"]):
        name, fx = row.text("id"), row.optional_number("fx")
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


def items(root: Path) -> list[Item]:
    """List all the frames. With a timestamps.csv, each scene is a video."""
    stamps = {}
    if (root / "timestamps.csv").is_file():
        rows = read_table(root / "timestamps.csv", ["id", "rgb_stamp"])
        stamps = {_unpadded(row.text("id")): row.number("rgb_stamp") for row in rows}
    return [
        Item(e.id, e.load, e.scene, e.split, e.origin, stamps.get(_unpadded(e.id)))
        for e in read_index(root, "all")
    ]


def _unpadded(name: str) -> str:
    """Spreadsheets drop the leading zeros of an id."""
    return name.lstrip("0") or "0" if name.isdigit() else name


def _by_stem(folder: Path) -> dict[str, Path]:
    files = sorted((f for f in folder.glob("*") if f.suffix.lower() in _SUFFIXES), reverse=True)
    return {_unpadded(file.stem): file for file in files} | {file.stem: file for file in files}


def _key(name: str, files: dict[str, Path]) -> str:
    return name if name in files else _unpadded(name)

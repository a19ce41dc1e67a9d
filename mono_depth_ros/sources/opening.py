"""The front door: `open_frames` reads any bag, data set, video or folder of pictures."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mono_depth_ros.errors import InputError
from mono_depth_ros.sources import media
from mono_depth_ros.sources.datasets import flsea, nyu, plain, squid
from mono_depth_ros.sources.datasets.dataset import DataSet, list_tree
from mono_depth_ros.sources.source import Frame, Selection, Source, bag_files


class Media(Source):
    """A video, a picture or a folder of them. It has no truth."""

    kind = "pictures"

    def frames(self) -> Iterator[Frame]:
        for path in media.list_files([self.path]):
            try:
                for still in media.read_file(path):
                    camera = self.assumed_camera(still.picture.size)
                    yield Frame(still.name, still.stamp, still.picture, camera, scene=path.name)
            except InputError as error:
                self.notes.count("Unreadable files were left out", f"{path.name}: {error}")


def open_frames(path: str | Path, **choices: Any) -> Source:
    """Open whatever lies at `path`. The keywords are the fields of `Selection`."""
    path, selection = Path(path).expanduser(), Selection(**choices)
    if not path.exists():
        raise InputError(f"{path} does not exist. Give the path of a bag or a data set.")
    if path.name.lower() in ("metadata.yaml", "index.csv"):
        path = path.parent
    if (path / "index.csv").is_file():
        return DataSet(path, selection, "plain layout", plain.items(path))
    if bag_files(path):
        from mono_depth_ros.sources.bags.bag_source import BagSource

        return BagSource(path, selection)
    files = list_tree(path)
    for layout in (squid, flsea, nyu):
        if items := layout.items(files, selection):
            source = DataSet(path, selection, layout.KIND, items)
            source.restores = layout is squid
            return source
    suffixes = media.IMAGE_SUFFIXES + media.VIDEO_SUFFIXES
    if any(file.suffix.lower() in suffixes and path in (file, file.parent) for file in files):
        return Media(path, selection)
    inside = sorted({str(f.parent) for f in files if f.name == "index.csv" or bag_files(f)})
    raise InputError(
        f"{path} is no bag (.mcap, .db3, .bag), data set (NYU Depth V2, SQUID, FLSea, or a folder "
        "with index.csv), video or picture. "
        + (f"Name one of: {', '.join(inside[:20])}" if inside else "Unpack any archive first.")
    )

"""The front door: `open_frames` reads any bag, data set, video or folder of images."""

from pathlib import Path
from typing import Any

from mono_depth_ros.errors import InputError
from mono_depth_ros.sources.datasets import flsea, kitti, nyu, plain, squid, tum
from mono_depth_ros.sources.datasets.dataset import DataSet, list_tree
from mono_depth_ros.sources.media import is_media
from mono_depth_ros.sources.media_source import MediaSource
from mono_depth_ros.sources.source import Selection, Source, bag_files


def open_frames(path: str | Path, **choices: Any) -> Source:
    """Open whatever lies at `path`. The keywords are the fields of `Selection`."""
    path, selection = Path(path).expanduser(), Selection(**choices)
    if not path.exists():
        raise InputError(f"{path} does not exist. Give the path of a bag or a data set.")
    if path.name.lower() in ("metadata.yaml", plain.INDEX, tum.IMAGES):
        path = path.parent
    if (path / plain.INDEX).is_file():
        return DataSet(path, selection, plain.KIND, plain.items(path, selection))
    if bag_files(path):
        from mono_depth_ros.sources.bags.bag_source import BagSource

        return BagSource(path, selection)
    files = list_tree(path)
    for layout in (squid, flsea, tum, kitti, nyu):
        if items := layout.items(files, selection):
            source = DataSet(path, selection, layout.KIND, items)
            source.restores = layout is squid
            return source
    if any(path in (file, file.parent) and is_media(file) for file in files):
        return MediaSource([path], selection)
    inside = sorted({str(f.parent) for f in files if f.name == plain.INDEX or bag_files(f)})
    raise InputError(
        f"{path} is no bag (.mcap, .db3, .bag), data set (NYU Depth V2, TUM RGB-D, KITTI, SQUID, "
        "FLSea, or a folder with index.csv), video or image. "
        + (f"Name one of: {', '.join(inside[:20])}" if inside else "Unpack any archive first.")
    )

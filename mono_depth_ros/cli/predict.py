"""Depth for images, folders or videos.

Writes DIR/<stem>.png (uint16 millimetres, 0 = none) and DIR/preview/<stem>.jpg.
"""

import argparse
import sys
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from mono_depth_ros.errors import InputError
from mono_depth_ros.outputs import OutputFolder
from mono_depth_ros.perception.frame import DepthFrame
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.sources.media import check_names, is_video, list_files, read_file
from mono_depth_ros.tables import read_table

# Option -> the setting behind it.
_OPTIONS = {
    "--model": "model",
    "--fov": "horizontal_fov_deg",
    "--restore": "restoration",
    "--device": "device",
    "--threads": "threads",
    "--mask": "mask",
    "--output-size": "output_size",
    "--min-depth": "min_depth",
    "--max-depth": "max_depth",
    "--smoothing": "smoothing",
}
_HEADINGS = {"depth (m)": "depth", "u (px)": "u", "v (px)": "v"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="images, folders or videos")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="results go here")
    parser.add_argument(
        "--anchors",
        type=Path,
        metavar="DIR",
        help="<stem>.csv files with the header u,v,depth: input pixels, and metres along the axis",
    )
    specs = {spec.name: spec for spec in Settings.specs()}
    for option, name in _OPTIONS.items():
        spec = specs[name]
        if spec.default is False:
            parser.add_argument(option, dest=name, action="store_true", help=spec.description)
            continue
        text = "Horizontal field of view, in degrees" if option == "--fov" else spec.description
        parser.add_argument(
            option,
            dest=name,
            type=type(spec.default),
            default=spec.default,
            choices=spec.choices or None,
            metavar=None if spec.choices else option.split("-")[-1].upper(),
            help=text + (" (default: %(default)s)" if spec.default else ""),
        )


def run(args: argparse.Namespace) -> int:
    files = list_files(args.inputs)
    check_names(files)
    with OutputFolder(args.out, "predict", files) as out:
        out.check(f"{path.stem}.png" for path in files if not is_video(path))
        return _predict(args, files, out)


def _predict(args: argparse.Namespace, files: list[Path], out: OutputFolder) -> int:
    tables = _anchor_files(args.anchors) if args.anchors else {}
    pipeline = Pipeline(Settings(**{name: getattr(args, name) for name in _OPTIONS.values()}))
    if not (pipeline.model.facts.metric or tables):
        raise InputError(f"{pipeline.model.path} gives relative depth; add --anchors to get metres")

    written = failed = 0
    total = None if any(map(is_video, files)) else len(files)
    with tqdm(total=total, unit=" frames", disable=None, leave=False) as progress:
        for path in files:
            pipeline.reset()
            warned = ""
            try:
                for still in read_file(path):
                    table = tables.get(still.name)
                    anchors = read_anchors(table, still.picture.size) if table else None
                    frame = pipeline.process(still.picture, None, still.stamp, anchors)
                    out.write(f"{still.name}.png", _png(frame))
                    out.write(f"preview/{still.name}.jpg", frame.preview_jpeg)
                    warning = _warning(frame, bool(tables))
                    if warning and warning != warned:
                        tqdm.write(f"warning: {still.name}: {warning}", sys.stderr)
                    warned, written = warning, written + 1
                    progress.update()
            except (InputError, PermissionError) as error:
                tqdm.write(f"error: {path}: {error}", sys.stderr)
                failed += 1
    print(
        f"Depth maps written to {args.out}: {written}" + f"; inputs failed: {failed}" * (failed > 0)
    )
    return 1 if failed else 0


def _png(frame: DepthFrame) -> bytes:
    return cv2.imencode(".png", frame.millimetres)[1].tobytes()


def _warning(frame: DepthFrame, anchors_wanted: bool) -> str:
    if frame.warning:
        return f"no depth, because {frame.warning}"
    if anchors_wanted and not frame.anchor.anchored:
        reason = frame.anchor.note or "--anchors holds no CSV file of this name"
        return f"the scale is the model's own, because {reason}"
    return ""


def _anchor_files(folder: Path) -> dict[str, Path]:
    files = {path.stem: path for path in folder.glob("*") if path.suffix.lower() == ".csv"}
    if not files:
        raise InputError(
            f"{folder} is not a folder with CSV files; give --anchors one of <stem>.csv"
        )
    return files


def read_anchors(path: Path, size: tuple[int, int]) -> np.ndarray:
    """N x (u, v, depth). Rows without a depth above zero are lost readings, and are left out."""
    width, height = size
    points = []
    for row in read_table(path, ("u", "v", "depth"), aliases=_HEADINGS):
        depth = row.optional_number("depth") or 0
        if depth > 0:
            points.append((row.number("u"), row.number("v"), depth))
    anchors = np.array(points).reshape(-1, 3)
    outside = ((anchors[:, :2] < -0.5) | (anchors[:, :2] > (width, height))).any(axis=1)
    if outside.sum() > len(anchors) / 2:
        raise InputError(
            f"most points of {path} are outside the {width}x{height} picture; give u as the column "
            "and v as the row, in its pixels"
        )
    anchors[:, :2] = np.minimum(anchors[:, :2], (width - 0.5, height - 0.5))
    return anchors[~outside]

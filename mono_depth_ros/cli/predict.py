"""Depth for images, folders or videos.

Writes DIR/<stem>.png (uint16 millimetres, 0 = none) and DIR/preview/<stem>.jpg. A video also gets
DIR/preview/<stem>.mp4, with the image beside its depth.
"""

import argparse
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

from mono_depth_ros.cli import batch
from mono_depth_ros.errors import InputError
from mono_depth_ros.outputs import OutputFolder
from mono_depth_ros.perception.frame import DepthFrame
from mono_depth_ros.perception.inference.catalog import find_model
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.sources.calibration import read_camera
from mono_depth_ros.sources.feeding import Feeder
from mono_depth_ros.sources.media import check_names, is_video, print_warning
from mono_depth_ros.sources.media_source import MediaSource
from mono_depth_ros.sources.source import Selection
from mono_depth_ros.sources.video import VideoWriter
from mono_depth_ros.tables import read_table

# Option -> the setting behind it.
_OPTIONS = {
    "--model": "model",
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
_PLY_HEADER = """ply
format binary_little_endian 1.0
comment metres in the camera's optical frame: x right, y down, z forward
element vertex {}
property float x
property float y
property float z
property uchar red
property uchar green
property uchar blue
end_header
"""
_PLY_VERTEX = np.dtype([("xyz", "<f4", 3), ("rgb", "u1", 3)])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    batch.add_arguments(parser)
    lens = parser.add_mutually_exclusive_group()
    lens.add_argument(
        "--camera-info", type=Path, metavar="YAML", help="the camera's calibration, in ROS's format"
    )
    lens.add_argument(
        "--fov",
        type=float,
        metavar="DEG",
        help="horizontal field of view (default: as a photo's EXIF data says, or else "
        f"{Settings.horizontal_fov_deg:g})",
    )
    parser.add_argument(
        "--poses",
        type=Path,
        metavar="FILE",
        help="a row `time tx ty tz qx qy qz qw` for each image, to measure metres from motion",
    )
    parser.add_argument("--cloud", action="store_true", help="also write DIR/<stem>.ply")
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
        parser.add_argument(
            option,
            dest=name,
            type=type(spec.default),
            default=spec.default,
            choices=spec.choices or None,
            metavar=None if spec.choices else option.split("-")[-1].upper(),
            help=spec.description + (" (default: %(default)s)" if spec.default else ""),
        )


def run(args: argparse.Namespace) -> int:
    values = {name: getattr(args, name) for name in _OPTIONS.values()}
    if args.fov is not None:
        values["horizontal_fov_deg"] = args.fov
    settings = Settings(**values)
    camera = read_camera(args.camera_info) if args.camera_info else None
    selection = Selection(
        settings=settings,
        camera=camera,
        fov_given=args.fov is not None,
        poses=str(args.poses or ""),
    )
    source = MediaSource(args.inputs, selection)
    check_names(source.files)
    tables = _anchor_files(args.anchors) if args.anchors else {}
    others = [args.camera_info, args.poses, Path(args.mask), find_model(args.model)]
    inputs = [*source.files, *filter(None, others)]
    with OutputFolder(args.out, "predict", inputs, background=True) as out:
        out.check(_result_names(source.files, out.folder, args.cloud))
        pipeline = Pipeline(settings)
        if not (pipeline.model.facts.metric or tables or args.poses):
            raise InputError(
                f"{pipeline.model.path} gives relative depth; add --anchors or --poses for metres"
            )
        if camera and camera.crop_note:
            print_warning(camera.crop_note)
        predictor = _Predictor(source, pipeline, tables, out, args.cloud)
        written, failed = batch.run(source.files, out, predictor.predict)
    for note in source.notes:
        print_warning(note)
    if "poses" in source.parts:
        why = (
            f". In the last of the others: {predictor.unmeasured_reason}"
            if predictor.unmeasured_reason
            else ""
        )
        print(f"The scale was measured in {predictor.measured} of {written} frames{why}")
    failures = f"; inputs failed: {failed}" if failed else ""
    print(f"Depth maps written to {args.out}: {written}{failures}")
    return 1 if failed else 0


class _Predictor:
    """Writes the results of one file after another."""

    def __init__(
        self,
        source: MediaSource,
        pipeline: Pipeline,
        anchor_files: dict[str, Path],
        out: OutputFolder,
        cloud: bool,
    ) -> None:
        self._source, self._feeder = source, Feeder(pipeline, source.notes)
        self._anchor_files, self._out, self._cloud = anchor_files, out, cloud
        self.measured = 0
        self.unmeasured_reason = ""

    def predict(self, path: Path) -> Iterator[None]:
        """Yields after each frame."""
        warned = ""
        with ExitStack() as stack:
            video = None
            if is_video(path):
                target = stack.enter_context(self._out.path(f"preview/{path.stem}.mp4"))
                video = stack.enter_context(VideoWriter(target))
            for still, given in self._source.frames_of(path):
                table = self._anchor_files.get(still.name)
                anchors = read_anchors(table, still.picture.size) if table else None
                frame = self._feeder.process(given, anchors)
                self._write(still.name, frame)
                if video:
                    video.write(_side_by_side(frame), still.stamp or 0, still.period)
                warning = _warning(frame, bool(self._anchor_files))
                if warning and warning != warned:
                    print_warning(f"{still.name}: {warning}")
                warned = warning
                self.measured += frame.anchor.measured
                if not frame.anchor.measured:
                    reason = frame.anchor.note or (frame.motion.note if frame.motion else "")
                    self.unmeasured_reason = reason or self.unmeasured_reason
                yield

    def _write(self, name: str, frame: DepthFrame) -> None:
        self._out.write(f"{name}.png", cv2.imencode(".png", frame.millimetres)[1].tobytes())
        self._out.write(f"preview/{name}.jpg", frame.preview_jpeg)
        if self._cloud:
            self._out.write(f"{name}.ply", _ply(frame))


def _result_names(files: list[Path], folder: Path, cloud: bool) -> Iterator[str]:
    """What the run may write. A video's length is unknown, so any frame's name that is taken."""
    patterns = ["{}.png", "preview/{}.jpg", *["{}.ply"] * cloud]
    videos = {path.stem for path in files if is_video(path)}
    stems = {path.stem for path in files if not is_video(path)}
    for path in [*folder.glob("*"), *folder.glob("preview/*")] if videos else []:
        if (frame := re.fullmatch(r"(.*)_\d{6,}", path.stem)) and frame[1] in videos:
            stems.add(path.stem)
    yield from (pattern.format(stem) for stem in sorted(stems) for pattern in patterns)
    yield from (f"preview/{stem}.mp4" for stem in sorted(videos))


def _side_by_side(frame: DepthFrame) -> np.ndarray:
    """The rectified image and its preview, cut to the even height that most players need."""
    height, width = frame.preview.shape[:2]
    pair = np.hstack([frame.view.rgb(frame.image, (width, height)), frame.preview])
    return pair[1:] if height % 2 and height > 1 else pair


def _ply(frame: DepthFrame) -> bytes:
    valid = np.isfinite(frame.points[..., 2])
    vertices = np.empty(int(valid.sum()), _PLY_VERTEX)
    vertices["xyz"], vertices["rgb"] = frame.points[valid, :3], frame.rgb[valid]
    return _PLY_HEADER.format(len(vertices)).encode() + vertices.tobytes()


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
            f"most points of {path} are outside the {width}x{height} image; give u as the column "
            "and v as the row, in its pixels"
        )
    anchors[:, :2] = np.minimum(anchors[:, :2], (width - 0.5, height - 0.5))
    return anchors[~outside]

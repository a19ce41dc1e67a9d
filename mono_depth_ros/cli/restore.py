"""Underwater colour restoration of images, folders or videos.

Writes DIR/<stem>.png for an image and DIR/<stem>.mp4, without sound, for a video.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2

from mono_depth_ros.cli import batch
from mono_depth_ros.outputs import OutputFolder
from mono_depth_ros.perception.restoration import WORKING_SIZE, Restorer
from mono_depth_ros.sources.media import check_names, is_video, list_files, read_file
from mono_depth_ros.sources.video import VideoWriter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    batch.add_arguments(parser)
    parser.add_argument(
        "--working-size",
        type=int,
        default=WORKING_SIZE,
        metavar="PIXELS",
        help="longer side of the copy that the water is estimated on; results keep the input's "
        "size (default: %(default)s; 0 is the full size, and slow)",
    )


def run(args: argparse.Namespace) -> int:
    files, restorer = list_files(args.inputs), Restorer(args.working_size)
    check_names(files)
    with OutputFolder(args.out, "restore", files, background=True) as out:
        out.check(map(_result_name, files))
        _, failed = batch.run(files, out, partial(_restore, restorer, out))
    print(f"Restored {len(files) - failed} of {len(files)} files into {args.out}")
    return 1 if failed else 0


def _result_name(path: Path) -> str:
    return path.stem + (".mp4" if is_video(path) else ".png")


def _restore(restorer: Restorer, out: OutputFolder, path: Path) -> Iterator[None]:
    restorer.reset()
    if is_video(path):
        with out.path(_result_name(path)) as target, VideoWriter(target) as video:
            for still in read_file(path):
                rgb = restorer.restore(still.picture, still.stamp)
                video.write(rgb, still.stamp or 0, still.period)
                yield
    else:
        bgr = cv2.cvtColor(restorer.restore(next(read_file(path)).picture), cv2.COLOR_RGB2BGR)
        out.write(_result_name(path), cv2.imencode(".png", bgr)[1].tobytes())
        yield

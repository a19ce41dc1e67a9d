"""Underwater colour restoration of images, folders or videos.

Writes DIR/<stem>.png for an image and DIR/<stem>.mp4, without sound, for a video.
"""

import argparse
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from mono_depth_ros.errors import InputError
from mono_depth_ros.outputs import OutputFolder
from mono_depth_ros.perception.restoration import WORKING_SIZE, Restorer
from mono_depth_ros.sources.media import is_video, list_files, read_file

Frames = Iterator[tuple[float | None, np.ndarray]]  # Stamps, and pictures in OpenCV's BGR.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="images, folders or videos")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="results go here")
    parser.add_argument(
        "--working-size",
        type=int,
        default=WORKING_SIZE,
        metavar="PIXELS",
        help="longer side of the copy that the water is estimated on; results keep the input's "
        "size (default: %(default)s; 0 is the full size, and slow)",
    )


def run(args: argparse.Namespace) -> int:
    files = list_files(args.inputs)
    out, restorer = OutputFolder(args.out, files), Restorer(args.working_size)
    failed = 0
    total = None if any(map(is_video, files)) else len(files)
    with tqdm(total=total, unit=" frames", disable=None, leave=False) as progress:
        for path in files:
            frames = _restored(path, restorer, progress)
            try:
                if is_video(path):
                    first = list(itertools.islice(frames, 2))
                    name = f"{path.stem}.mp4"
                    out.write(name, b"")  # Claims the name, or refuses to replace an input.
                    rate = 1 / (first[-1][0] or 1)
                    _write_video(args.out.expanduser() / name, itertools.chain(first, frames), rate)
                else:
                    for _, bgr in frames:
                        out.write(f"{path.stem}.png", cv2.imencode(".png", bgr)[1].tobytes())
            except (InputError, PermissionError) as error:
                tqdm.write(f"error: {path}: {error}", sys.stderr)
                failed += 1
    print(f"Restored {len(files) - failed} of {len(files)} files into {args.out}")
    return 1 if failed else 0


def _restored(path: Path, restorer: Restorer, progress: tqdm) -> Frames:
    restorer.reset()
    for still in read_file(path):
        progress.update()
        rgb = restorer.restore(still.picture, still.stamp)
        yield still.stamp, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)


def _write_video(path: Path, frames: Frames, rate: float) -> None:
    video = cv2.VideoWriter()
    try:
        for _, bgr in frames:
            codec, size = cv2.VideoWriter.fourcc(*"mp4v"), bgr.shape[1::-1]
            if not (video.isOpened() or video.open(str(path.resolve()), codec, rate, size)):
                path.unlink(missing_ok=True)
                raise InputError(f"OpenCV cannot write MPEG-4 to {path}; restore images instead")
            video.write(bgr)
    finally:
        video.release()

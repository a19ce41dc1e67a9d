"""Underwater colour restoration of images, folders or videos.

Writes DIR/<stem>.png for an image and DIR/<stem>.mp4, without sound, for a video.
"""

import argparse
import itertools
import sys
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from mono_depth_ros.errors import InputError
from mono_depth_ros.outputs import OutputFolder
from mono_depth_ros.perception.restoration import WORKING_SIZE, Restorer
from mono_depth_ros.sources.media import check_stems, is_video, list_files, read_file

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
    check_stems(files)
    out, restorer = OutputFolder(args.out, "restore", files), Restorer(args.working_size)
    failed = 0
    total = None if any(map(is_video, files)) else len(files)
    with out, tqdm(total=total, unit=" frames", disable=None, leave=False) as progress:
        for path in files:
            frames = _restored(path, restorer, progress)
            try:
                if is_video(path):
                    with out.open(f"{path.stem}.mp4") as file:
                        _write_video(file.name, frames)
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


def _write_video(path: str, frames: Frames) -> None:
    """Unlike OpenCV's writer, PyAV reports a write that fails."""
    import av

    first = list(itertools.islice(frames, 2))
    with av.open(path, "w", format="mp4") as video:
        stream = video.add_stream(
            "mpeg4", Fraction(1 / (first[-1][0] or 1)).limit_denominator(1001)
        )
        stream.height, stream.width = first[0][1].shape[:2]
        for _, bgr in itertools.chain(first, frames):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(bgr, format="bgr24")))
        video.mux(stream.encode())

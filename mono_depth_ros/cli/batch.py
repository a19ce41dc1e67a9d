"""What `predict` and `restore` share: each input in turn, going on after a bad one."""

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from tqdm import tqdm

from mono_depth_ros.errors import InputError
from mono_depth_ros.outputs import OutputFolder
from mono_depth_ros.sources.media import is_video


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", type=Path, metavar="INPUT", help="images, folders or videos"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="results go here")


def run(
    files: Sequence[Path], out: OutputFolder, work: Callable[[Path], Iterable[object]]
) -> tuple[int, int]:
    """Run `work`, which yields once a frame, on each file. Returns frames done and files failed.

    A failure to write is no fault of the input, so it stops the whole run.
    """
    frames = failed = 0
    total = None if any(map(is_video, files)) else len(files)
    with tqdm(total=total, unit=" frames", disable=None, leave=False) as progress:
        for path in files:
            try:
                with out.together(f"{'video' if is_video(path) else 'image'} {path.stem}"):
                    for _ in work(path):
                        frames += 1
                        progress.update()
            except InputError as error:
                named = str(error) if str(path) in str(error) else f"{path}: {error}"
                tqdm.write(f"error: {named}", sys.stderr)
                failed += 1
    if earlier := out.earlier():
        print(
            f"note: {out.folder} also keeps {len(earlier)} files from earlier runs, such as "
            f"{earlier[0]}",
            file=sys.stderr,
        )
    return frames, failed

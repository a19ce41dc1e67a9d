"""The pictures that a test feeds to a model, over and over."""

import hashlib
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mono_depth_ros.perception.imaging.pixels import Picture
from mono_depth_ros.sources.media import read_stills

MEMORY_BYTES = 256 * 2**20


def fingerprint(files: Sequence[Path]) -> str:
    listing = ascii([(file.name, file.stat().st_size) for file in files])
    return f"{len(files)} files, {hashlib.sha256(listing.encode()).hexdigest()[:16]}"


def from_memory(files: Sequence[Path]) -> Iterator[Picture]:
    """Decode now, and then deliver raw frames as a camera does."""
    return map(Picture.from_rgb, itertools.cycle(_decode(files)))


def _decode(files: Sequence[Path]) -> list[np.ndarray]:
    """The first MEMORY_BYTES of pictures."""
    frames, size = [], 0
    for still in read_stills(files):
        frames.append(still.picture.rgb())
        if (size := size + frames[-1].nbytes) >= MEMORY_BYTES:
            break
    return frames


def from_disk(files: Sequence[Path]) -> Iterator[Picture]:
    """Read each file when its turn comes, from storage and not from the kernel's cache."""
    for file in itertools.cycle(files):
        with file.open("rb") as opened:
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        for still in read_stills([file]):
            yield still.picture

"""One-thread cost of colour restoration, against s75's inference and against the full size.

With a folder of underwater photos, it measures burnt highlights and blue shadows instead.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import cv2
import numpy as np

from mono_depth_ros.perception.imaging import restoration_maps
from mono_depth_ros.perception.imaging.pixels import resize
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.restoration import Restorer
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.rendering import render_dive
from mono_depth_ros.reporting import text_table
from mono_depth_ros.sources.images import read_image
from mono_depth_ros.sources.media import list_files


def milliseconds(work: Callable[[np.ndarray], object], pictures: list[np.ndarray]) -> float:
    """The median over five passes of the mean CPU time for a picture."""
    passes = []
    for _ in range(5):
        start = time.process_time()
        for picture in pictures:
            work(picture)
        passes.append((time.process_time() - start) / len(pictures) * 1000)
    return statistics.median(passes)


def side_effects(photo: np.ndarray) -> tuple[float, ...]:
    """Percent of pixels burnt out and gone black, of shadows turned blue, and contrast gained."""
    restored = Restorer().restore(photo)
    was, now = photo.max(2), restored.max(2)
    before, after = (
        cv2.cvtColor(np.float32(rgb / 255), cv2.COLOR_RGB2Lab) for rgb in (photo, restored)
    )
    shadows = before[..., 0] <= np.quantile(before[..., 0], 0.2)
    bluer = after[..., 2] < np.minimum(before[..., 2], 0) - 5  # CIELAB's b*; blue is negative.
    return (
        100 * np.mean((now >= 254) & (was < 250)),
        100 * np.mean((now <= 2) & (was > 10)),
        100 * np.mean(bluer[shadows]),
        after[..., 0].std() / before[..., 0].std(),
    )


def colours(folder: Path, every: int) -> None:
    photos = [read_image(path).rgb() for path in list_files([folder])[::every]]
    with mock.patch.object(restoration_maps, "restrained", lambda gain, *_: gain):
        published = np.mean(list(map(side_effects, photos)), 0)
    restrained = np.mean(list(map(side_effects, photos)), 0)
    header = f"{len(photos)} photos", "burnt out %", "black %", "blue shadows %", "contrast"
    print(text_table(header, [("as published", *published), ("restrained", *restrained)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="?", type=Path)
    parser.add_argument("--every", type=int, default=8, help="take every Nth photo")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    if args.photos:
        return colours(args.photos, args.every)
    large = [render_dive(seed, (640, 480)).rgb for seed in range(12)]
    fast, full = Restorer().restore, Restorer(0).restore
    fast_ms, full_ms = milliseconds(fast, large), milliseconds(full, large)
    psnr = statistics.median(cv2.PSNR(fast(picture), full(picture)) for picture in large)
    print(f"640x480, estimated at 128x96:  {fast_ms:6.2f} ms")
    print(f"640x480, estimated at 640x480: {full_ms:6.2f} ms, {full_ms / fast_ms:.1f} times that")
    print(f"Median PSNR between the two:   {psnr:6.1f} dB")

    small = [resize(picture, (128, 96)) for picture in large] * 10
    small_ms = milliseconds(fast, small)
    s75 = Pipeline(Settings(model="s75", device="cpu", threads=1))
    s75_ms = statistics.median(1000 * s75.process(p).timings["model"] for p in small)
    print(f"128x96, the network's input:   {small_ms:6.2f} ms")
    print(f"s75's model stage:             {s75_ms:6.2f} ms, ratio {small_ms / s75_ms:.2f}")


if __name__ == "__main__":
    main()

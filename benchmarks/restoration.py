"""One-thread cost of colour restoration, against s75's inference and against the full size."""

import statistics
import time
from collections.abc import Callable

import cv2
import numpy as np

from mono_depth_ros.perception.imaging.pixels import resize
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.restoration import Restorer
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.rendering import render_dive


def milliseconds(work: Callable[[np.ndarray], object], pictures: list[np.ndarray]) -> float:
    """The median over five passes of the mean CPU time for a picture."""
    passes = []
    for _ in range(5):
        start = time.process_time()
        for picture in pictures:
            work(picture)
        passes.append((time.process_time() - start) / len(pictures) * 1000)
    return statistics.median(passes)


def main() -> None:
    cv2.setNumThreads(1)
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

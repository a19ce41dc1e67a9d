"""Measures the pipeline's time and memory, for `mono_depth benchmark`."""

import dataclasses
import re
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from mono_depth_ros.perception.camera import Camera, Size
from mono_depth_ros.perception.imaging.pixels import Picture
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.products.level_view import DepthImage
from mono_depth_ros.perception.products.obstacles import Obstacles
from mono_depth_ros.perception.restoration import Restorer
from mono_depth_ros.perception.scale.fusion import ScaleFilter
from mono_depth_ros.perception.scale.measurement import Measurement
from mono_depth_ros.perception.settings import Settings

Key = TypeVar("Key")
Job = Callable[[], object]
_MIN_ROUNDS = 3
_OUTPUTS = "depth", "millimetres", "uncertainty", "rgb", "points", "preview_jpeg"


def median_times(jobs: Mapping[Key, Job], seconds: float) -> dict[Key, float]:
    """Time the jobs in turns, so that a busy or throttled CPU slows them all alike."""
    times: dict[Key, list[float]] = {key: [] for key in jobs}
    rounds, end = 0, time.perf_counter() + seconds
    while rounds < _MIN_ROUNDS or time.perf_counter() < end:
        for key, job in jobs.items():
            job()  # Fills the caches that the other jobs emptied.
            start = time.perf_counter()
            job()
            times[key].append(time.perf_counter() - start)
        rounds += 1
    return {key: statistics.median(values) for key, values in times.items()}


def model_jobs(pipeline: Pipeline, size: Size) -> dict[str, Job]:
    """The network alone, and a whole frame from rgb8 to depth and cloud."""
    rgb = pattern(size)
    small = pipeline.prepare(rgb)
    return {
        "network": lambda: pipeline.model.invoke(small),
        "frame": lambda: pipeline.process(rgb, scan=False).points,
    }


def stage_jobs(pipeline: Pipeline, size: Size) -> dict[str, Job]:
    """Each stage and each output on its own."""
    rgb, model, restorer = pattern(size), pipeline.model, Restorer()
    jpeg, small = cv2.imencode(".jpg", rgb)[1].tobytes(), pipeline.prepare(rgb)
    width, height = max(size[0] // 2 * 2, 2), max(size[1] // 2 * 2, 2)
    data = np.resize(rgb, width * height * 3)

    def decode(encoding: str, step: int, rows: int) -> Job:
        fields = data[: step * rows], encoding, width, height, step
        return lambda: Picture.from_raw(*fields).rgb(model.input_size)

    frame = pipeline.process(rgb, anchors=np.array([[0, 0, 2.0]]))
    depth = frame.depth

    def output(name: str) -> Job:
        def job() -> object:
            fresh = dataclasses.replace(frame)
            if name != "depth":
                vars(fresh)["depth"] = depth
            return getattr(fresh, name)

        return job

    lens = dataclasses.replace(Camera.from_fov(*size, 80), distortion=(-0.2,) + (0.0,) * 7)
    doubled = Picture.from_rgb(rgb).rgb((2 * small.shape[1], 2 * small.shape[0]))
    log_depth, rng = model.predict(small, frame.camera).log_depth, np.random.default_rng(0)
    points = rng.uniform((0, 0, 1), (frame.camera.width - 1, frame.camera.height - 1, 2), (50, 3))
    points[:, 2] = np.exp(log_depth[points[:, 1].astype(int), points[:, 0].astype(int)])
    points[:, 2] *= rng.normal(1, 0.02, 50) * np.tile([1, 1, 1, 1, 3], 10)  # Ten outliers.
    measured = [Measurement("points", 0.0, np.column_stack([points, np.full(50, 0.02)]))]

    def anchor() -> object:
        return ScaleFilter(model.facts).fuse(log_depth, None, measured, None)

    def scan() -> object:
        settings, metres = pipeline.settings, np.exp(log_depth)
        image, range_max = DepthImage(metres, None, frame.camera), settings.scan_range(frame.limits)
        return Obstacles().update(image, frame.placement, None, settings, range_max)

    return {
        "decode rgb8": decode("rgb8", 3 * width, height),
        "decode yuyv": decode("yuyv", 2 * width, height),
        "decode nv12": decode("nv12", width, height * 3 // 2),
        "decode bayer": decode("bayer_rggb8", width, height),
        "decode mono8": decode("mono8", width, height),
        "decode jpeg": lambda: Picture.from_compressed(jpeg).rgb(model.input_size),
        "rectify": lambda: lens.rectify(doubled, model.input_size),
        "restore for the network": lambda: restorer.restore(small),
        "restore for the pilot": lambda: pipeline.restore(Picture.from_rgb(rgb), 0.0),
        "model": lambda: model.predict(small, frame.camera),
        "anchor to 50 points": anchor,
        "obstacles": scan,
        **{f"output {name}": output(name) for name in _OUTPUTS},
    }


def peak_memory(settings: Settings, size: Size) -> float:
    """This process's peak resident bytes after loading a model and running it; NaN off Linux."""
    model_jobs(Pipeline(settings), size)["frame"]()
    status = Path("/proc/self/status")  # getrusage would report the parent's peak.
    peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(peak[1]) * 1024 if peak else float("nan")


def pattern(size: Size) -> np.ndarray:
    """An image with detail at several scales, which compresses about as a photo does."""
    rng = np.random.default_rng(0)
    coarse, fine = (
        cv2.resize(rng.integers(0, top, shape, np.uint8), size)
        for top, shape in ((200, (12, 16, 3)), (56, (size[1] // 6 + 1, size[0] // 6 + 1, 3)))
    )
    return coarse + fine

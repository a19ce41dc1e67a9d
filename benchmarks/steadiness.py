"""How much a model's depth changes when the scene does not: another lens, and brightness."""

import argparse
import itertools

import cv2
import numpy as np

from mono_depth_ros.evaluation.opening import open_source
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.products.depth import nearest
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.reporting import text_table

ZOOM = 1.4
WIDE_DEGREES = (90, 120)


def middle(image):
    top, left = (round(side * (1 - 1 / ZOOM) / 2) for side in image.shape[:2])
    return np.ascontiguousarray(image[top:-top, left:-left])


def widened(pipeline, rgb, fx, degrees):
    """Return the picture's depth when its mirror images surround it, out to a wider lens."""
    inside = min(1, rgb.shape[1] / (2 * fx * np.tan(np.radians(degrees / 2))))
    top, left = (round(side * (1 / inside - 1) / 2) for side in rgb.shape[:2])
    wide = cv2.copyMakeBorder(rgb, top, top, left, left, cv2.BORDER_REFLECT)
    depth = pipeline.process(wide, Camera.from_focal(*wide.shape[1::-1], fx)).depth
    depth = nearest(depth, wide.shape[1::-1])
    return depth[top : top + rgb.shape[0], left : left + rgb.shape[1]]


def log_ratio(depth, reference):
    with np.errstate(all="ignore"):
        ratio = np.log(depth / cv2.resize(reference, depth.shape[::-1]))
    return np.median(ratio[np.isfinite(ratio)])


def changes(pipeline, frame):
    """Return the mean change under +-10 % light, then the log ratio through each other lens."""
    rgb = frame.picture.rgb()
    depth, crop = pipeline.process(rgb, frame.camera).depth, middle(rgb)
    zoomed = pipeline.process(crop, Camera.from_focal(*crop.shape[1::-1], frame.camera.fx)).depth
    lit = [cv2.convertScaleAbs(rgb, alpha=gain) for gain in (0.9, 1.1)]
    others = np.stack([pipeline.process(picture, frame.camera).depth for picture in lit])
    with np.errstate(all="ignore"):
        light = np.abs(others / depth - 1)
    wide = [log_ratio(widened(pipeline, rgb, frame.camera.fx, d), depth) for d in WIDE_DEGREES]
    return light[np.isfinite(light)].mean(), log_ratio(zoomed, middle(depth)), *wide


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a data set")
    parser.add_argument("--model", action="append", required=True)
    args = parser.parse_args()
    lenses = [*(f"{degrees} degrees" for degrees in WIDE_DEGREES), f"{ZOOM}x lens: overall"]
    header = "model", *lenses, "median frame is off by", "+-10 % brightness"
    rows = []
    for model in args.model:
        pipeline = Pipeline(Settings(model=model))
        with open_source(args.source) as source:
            frames = itertools.islice(source.frames(), 1000)
            light, lens, *wide = np.transpose([changes(pipeline, frame) for frame in frames])
        overall = [f"{np.expm1(np.nanmean(ratios)):+.1%}" for ratios in (*wide, lens)]
        spread = np.nanmedian(abs(np.expm1(lens))), np.nanmean(light)
        rows.append((model, *overall, *(f"{value:.1%}" for value in spread)))
    print(text_table(header, rows))


if __name__ == "__main__":
    main()

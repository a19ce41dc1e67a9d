"""Near obstacles pasted into real images, which have almost none, and flat look-alikes.

Poles alone would teach a network that every stripe is near, so stripes are painted on too.
Depth here has the image's size, and focal lengths are in pixels.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from mono_depth_ros.rendering.noise import log_uniform
from mono_depth_ros.training.data.samples import Sample

THINNEST_POLE = 0.02  # metres
POLE_DISTANCES = (0.35, 5.0)  # metres
THINNEST = 2.0  # pixels
LEAN = 0.05  # the standard deviation of a pole's slope from upright
LEANING_SHARE = 0.15  # of poles that lie at any angle, as rails and ropes do
PAIR_SHARE = 0.25  # of poles that come in pairs, as legs do
STRIPE_SHARE = 0.35
SAME_SURFACE = 0.15  # a stripe stays within this log depth of where it starts
CUTOUT_SHARE = 0.5  # of what is pasted, where there are cutouts
CUTOUT_DISTANCES = (0.7, 14.0)  # metres
CAMERA_HEIGHTS = (0.15, 1.6)  # metres; it places what stands below the image
RETEXTURED_SHARE = 0.5  # of cutouts that wear a piece of the image, so as not to look rendered


def paste_obstacles(
    rgb: np.ndarray,
    depth: np.ndarray,
    focal: float,
    rng: np.random.Generator,
    thickest_pole: float,
    cutouts: Sequence[Sample] = (),
) -> tuple[np.ndarray, np.ndarray]:
    """Return copies with one to three cutouts, poles or stripes."""
    rgb, depth = rgb.astype(np.float32), depth.copy()
    for _ in range(rng.integers(1, 4)):
        if cutouts and rng.random() < CUTOUT_SHARE:
            paste_cutout(rgb, depth, focal, cutouts[int(rng.integers(len(cutouts)))], rng)
            continue
        distance = log_uniform(rng, *POLE_DISTANCES)
        width = max(focal * log_uniform(rng, THINNEST_POLE, thickest_pole) / distance, THINNEST)
        column = rng.uniform(0, rgb.shape[1])
        if rng.random() < STRIPE_SHARE:
            _paint_stripe(rgb, depth, column, width, rng)
            continue
        slope = rng.normal(0, 1.5 if rng.random() < LEANING_SHARE else LEAN)
        top = rng.uniform(-1.2, 0.6) * len(rgb)
        colour = _colour(rgb, rng)
        for step in range(1 + (rng.random() < PAIR_SHARE)):
            place = column + step * width * rng.uniform(1.3, 4)
            paste_pole(rgb, depth, distance, place, width, colour, rng, slope, top)
    return rgb.clip(0, 255).astype(np.uint8), depth


def paste_pole(
    rgb: np.ndarray,
    depth: np.ndarray,
    distance: float,
    column: float,
    width: float,
    colour: np.ndarray,
    rng: np.random.Generator,
    slope: float = 0.0,
    top: float = 0.0,
) -> None:
    """Draw a shaded cylinder from row `top` down into float `rgb`, behind whatever is nearer."""
    offset = _offset(depth.shape, column, slope)
    cover = np.clip(width / 2 + 0.5 - np.abs(offset), 0, 1)
    cover[: max(int(top), 0)] = 0
    cover[_filled(depth) < distance] = 0
    across = np.clip(2 * offset / width, -1, 1)
    shade = 1 + rng.uniform(-0.4, 0.4) * across - rng.uniform(0, 0.4) * across**2
    grain = rng.normal(1, rng.uniform(0, 0.15), (rng.integers(2, 60), rng.integers(2, 120)))
    shade *= cv2.resize(grain.astype(np.float32), depth.shape[::-1])
    rgb += cover[..., None] * (shade[..., None] * colour - rgb)
    depth[cover > 0.5] = distance


def paste_cutout(
    rgb: np.ndarray, depth: np.ndarray, focal: float, cutout: Sample, rng: np.random.Generator
) -> None:
    """Stand a rendered thing in float `rgb`, at its true size and behind whatever is nearer."""
    (rows, columns), scene = depth.shape, _filled(depth)
    column = int(rng.integers(columns))
    nearest, farthest = CUTOUT_DISTANCES
    behind = np.clip(0.9 * float(np.sort(scene[:, column])[rows * 3 // 4]), nearest, farthest)
    distance = log_uniform(rng, nearest, behind)
    # It stands where the ground comes as near as it is, or else below the image.
    foot = np.flatnonzero(scene[:, column] > distance).max(initial=0) + 1.0
    if foot == rows:
        foot = max(rows, rows / 2 + focal * log_uniform(rng, *CAMERA_HEIGHTS) / distance)

    colour, relief, cover = _placed(cutout, focal / distance, column, foot, depth.shape)
    metres = np.maximum(distance + relief, distance / 2)
    colour *= np.sqrt(np.array(cv2.mean(rgb)[:3], np.float32) / 128) * np.exp(
        rng.normal(-0.2, 0.35)
    )
    if rng.random() < RETEXTURED_SHARE:
        cloth = np.roll(rgb[::-1], rng.integers(columns), 1) + 20
        colour *= (cloth / cloth.mean()) ** rng.uniform(0.2, 0.8)
    cover[scene < metres] = 0
    rgb += cover[..., None] * (colour - rgb)
    np.copyto(depth, metres, where=cover > 0.5)


def _placed(
    cutout: Sample, pixels_per_metre: float, column: float, foot: float, shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a cutout's colour, its depth about its middle, and how much it covers each pixel."""
    x, y, width, height = cv2.boundingRect(np.isfinite(cutout.depth).astype(np.uint8))
    rgb, depth = (image[y : y + height, x : x + width] for image in (cutout.rgb, cutout.depth))
    solid = np.isfinite(depth)
    middle = float(np.median(depth[solid]))
    zoom = pixels_per_metre * middle / cutout.fx

    def moved(layer: np.ndarray) -> np.ndarray:
        layer = layer.astype(np.float32)
        if zoom < 1:  # a warp alone would skip thin legs
            size = max(round(width * zoom), 1), max(round(height * zoom), 1)
            layer = cv2.resize(layer, size, interpolation=cv2.INTER_AREA)
        rest = max(zoom, 1)
        matrix = np.array([[rest, 0, column - zoom * width / 2], [0, rest, foot - zoom * height]])
        return cv2.warpAffine(layer, matrix, shape[::-1])

    cover = moved(solid)
    share = np.maximum(cover, 1e-6)
    relief = moved(np.where(solid, depth - middle, 0)) / share
    return moved(rgb * solid[..., None]) / share[..., None], relief, cover


def _paint_stripe(
    rgb: np.ndarray, depth: np.ndarray, column: float, width: float, rng: np.random.Generator
) -> None:
    """Paint a band on the surface at `column`. It keeps that surface's shading and its depth."""
    surface = np.log(np.minimum(_filled(depth), 1e3))
    row = rng.integers(len(depth) * 2 // 3)
    same = np.abs(surface - surface[row, min(int(column), depth.shape[1] - 1)]) < SAME_SURFACE
    cover = np.clip(width / 2 + 0.5 - np.abs(_offset(depth.shape, column, 0)), 0, 1)
    cover *= same & np.isfinite(depth)
    if cover.any():
        grey = rgb.mean(2, keepdims=True)
        shading = np.sqrt((grey + 1) / (grey[cover > 0].mean() + 1))
        rgb += cover[..., None] * (shading * _colour(rgb, rng) - rgb)


def _offset(shape: tuple[int, ...], column: float, slope: float) -> np.ndarray:
    """Return each pixel's signed distance from a line through `column` of the middle row."""
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    offset = (columns - column - slope * (rows - shape[0] / 2)) / np.hypot(1, slope)
    return offset.astype(np.float32)


def _filled(depth: np.ndarray) -> np.ndarray:
    """Give a pixel with no measurement the nearest depth around it, or else +Inf."""
    known = np.where(np.isnan(depth), np.float32(np.inf), depth)
    return np.where(np.isnan(depth), cv2.erode(known, np.ones((9, 9), np.uint8)), depth)


def _colour(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a colour of the image itself, or any grey with a tint."""
    if rng.random() < 0.4:
        return rgb[rng.integers(rgb.shape[0]), rng.integers(rgb.shape[1])] * rng.uniform(0.4, 1.3)
    return (rng.uniform(15, 230) * np.exp(rng.normal(0, rng.choice([0.04, 0.3]), 3))).clip(0, 255)

"""Random views of a sample: another lens, attitude, exposure and sensor, with depth to match."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mono_depth_ros import rendering
from mono_depth_ros.perception.products.depth import nearest
from mono_depth_ros.perception.restoration import Restorer
from mono_depth_ros.training.data.pasting import paste_obstacles
from mono_depth_ros.training.data.samples import Sample, Shape, lens_gain
from mono_depth_ros.training.recipe import Recipe

WATER = "+water"  # after a source's name, it puts that source under simulated water
DIVE_DISTANCE = 2.0  # metres; the median of the rendered dives
ASPECTS = (None, 4 / 3, 16 / 9, 1.0, 0.7)  # None keeps the source's
ASPECT_SHARES = (0.5, 0.25, 0.19, 0.04, 0.02)
WIDEST_ZOOM, WIDEST_TANGENT = 0.5, 1.8  # the tangent is of half of 122 degrees
NYU_BORDER = 7 / 640  # of the image's width
HALF_HIDDEN, HIDDEN = 0.5, 0.8  # of a pixel, by silt
LUMA = np.array([0.299, 0.587, 0.114])


@dataclass
class Example:
    """`depth` is in the network's units: metres over the lens gain."""

    rgb: np.ndarray
    depth: np.ndarray
    to_source: np.ndarray  # homography between images that both span -1..1
    focal: float  # pixels, across
    gain: float
    underwater: bool
    covered: np.ndarray | None = None  # the pixels that silt or something pasted hides


def _to_pixels(shape: tuple[int, ...]) -> np.ndarray:
    rows, columns = shape[:2]
    return np.array([[columns / 2, 0, (columns - 1) / 2], [0, rows / 2, (rows - 1) / 2], [0, 0, 1]])


def _warp(
    image: np.ndarray, to_source: np.ndarray, shape: Shape, kind: int, edge: int
) -> np.ndarray:
    matrix = _to_pixels(image.shape) @ to_source @ np.linalg.inv(_to_pixels(shape))
    flags = kind | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(image, matrix, shape[::-1], flags=flags, borderMode=edge)


def look(sample: Sample, rng: np.random.Generator, shape: Shape, widened: bool = False) -> Example:
    """Turn and zoom a virtual camera inside the sample's field of view.

    A `widened` camera sees past the image's edges, where it finds a reflection with no depth.
    """
    rows, columns = sample.rgb.shape[:2]
    source = np.array([columns, rows]) / (2 * sample.fx)  # tangents of the half angles
    half, turn = source, np.zeros(3)
    if rng.random() > 0.2 or widened:
        aspect = ASPECTS[rng.choice(len(ASPECTS), p=ASPECT_SHARES)] or columns / rows
        zoom = (1.7 if rows > shape[0] else 1.35) ** (rng.random() ** 1.5)
        if widened:
            zoom = max(WIDEST_ZOOM ** rng.random(), source[0] / WIDEST_TANGENT)
        half = np.array([aspect, 1]) * min(source[0] / aspect, source[1]) / zoom
        yaw, pitch = (np.arctan(source) - np.arctan(half) + 0.02) * rng.uniform(-1, 1, 2)
        turn = np.array([pitch, yaw, rng.normal(0, 0.04 if rng.random() < 0.9 else 0.15)])
    mirror = rng.choice([-1, 1])
    to_source = np.diag([*1 / source, 1]) @ cv2.Rodrigues(turn)[0]
    to_source = to_source @ np.diag([mirror * half[0], half[1], 1])

    # The pipeline shrinks by area, so a large source is sampled finely and then averaged.
    fine = 2 if rows * half[1] / source[1] > 1.25 * shape[0] else 1
    kind = cv2.INTER_LINEAR if fine == 2 else cv2.INTER_CUBIC
    rgb = _warp(sample.rgb, to_source, (fine * shape[0], fine * shape[1]), kind, cv2.BORDER_REFLECT)
    rgb = cv2.resize(rgb, shape[::-1], interpolation=cv2.INTER_AREA)

    # Interpolation would blur edges, and spread holes.
    depth = sample.depth.astype(np.float32, copy=False)
    warped = _warp(depth, to_source, shape, cv2.INTER_NEAREST, cv2.BORDER_REFLECT)
    across, down = (np.linspace(1 / n - 1, 1 - 1 / n, n) for n in shape[::-1])
    along_z = to_source[2, 0] * across + to_source[2, 1] * down[:, None] + to_source[2, 2]
    if widened:
        inside = np.ones_like(depth)
        inside = _warp(inside, to_source, shape, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
        warped[inside == 0] = np.nan
    gain = lens_gain(*0.5 / half)
    depth = (warped / (along_z * gain)).astype(np.float32)
    return Example(rgb, depth, to_source, shape[1] / (2 * half[0]), gain, sample.underwater)


def recolour(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Vary exposure, white balance, saturation, sharpness, noise and compression."""
    saturation = 0.0 if rng.random() < 0.07 else rng.uniform(0.65, 1.25)
    gain = np.exp(rng.normal(-0.04, 0.15) + rng.normal(0, 0.05, 3) * (saturation > 0))
    rgb = cv2.transform(rgb, gain[:, None] * (saturation * np.eye(3) + (1 - saturation) * LUMA))
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0.03, 0.18))
    rgb = cv2.LUT(rgb, curve.round().astype(np.uint8))
    if rng.random() < 0.2:
        rgb = cv2.GaussianBlur(rgb, (3, 3), rng.uniform(0.3, 0.8))
    if rng.random() < 0.2:
        noise = rng.standard_normal(rgb.shape, np.float32) * rng.uniform(1, 5)
        rgb = cv2.add(rgb, noise, dtype=cv2.CV_8U)
    if rng.random() < 0.25:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 96))]
        rgb = cv2.imdecode(cv2.imencode(".jpg", rgb, quality)[1], cv2.IMREAD_COLOR)
    if rng.random() < 0.15:
        # NYU's frames have a white border. Other images get one too, or it would mean "a room".
        border = max(round(rgb.shape[1] * NYU_BORDER), 1)
        inside = rgb[border:-border, border:-border]
        rgb = cv2.copyMakeBorder(inside, *[border] * 4, cv2.BORDER_CONSTANT, value=(254,) * 3)
    return rgb


def _silt(example: Example, rng: np.random.Generator) -> None:
    """What silt hides is open water. What it half hides teaches nothing."""
    example.rgb, hidden = rendering.silted(example.rgb, rng)
    example.depth[hidden > HALF_HIDDEN] = np.nan
    example.depth[hidden > HIDDEN] = np.inf
    covered = hidden > HALF_HIDDEN
    example.covered = covered if example.covered is None else covered | example.covered
    example.underwater = True


def random_example(
    source: str,
    sample: Sample,
    rng: np.random.Generator,
    recipe: Recipe,
    widened: bool = False,
    cutouts: Sequence[Sample] = (),
) -> Example:
    """Return one augmented view of a sample of `source`."""
    shape = recipe.network.input
    example = look(sample, rng, shape, widened)
    if rng.random() < recipe.pasted_share and not sample.rendered:
        before = example.depth * example.gain
        example.rgb, metres = paste_obstacles(
            example.rgb, before, example.focal, rng, recipe.thickest_pole, cutouts
        )
        example.covered = np.isfinite(metres) & (metres != before)
        example.depth = metres / example.gain
    if source.endswith(WATER):
        # Shrink the scene to a dive's distances, or real rock would always read as a far cliff.
        if (known := np.isfinite(example.depth)).any():
            distance = DIVE_DISTANCE * np.exp(rng.normal(0, 0.4))
            example.depth *= distance / np.median(example.depth[known])
        example.rgb, example.depth = rendering.submerge(example.rgb, example.depth, rng)
        example.underwater = True
    if recipe.silted_share and rng.random() < recipe.silted_share:
        _silt(example, rng)
    if rng.random() < recipe.restored_share:
        example.rgb = Restorer().restore(example.rgb)
    example.rgb = recolour(example.rgb, rng)
    example.depth = nearest(example.depth, recipe.network.output[::-1])
    return example

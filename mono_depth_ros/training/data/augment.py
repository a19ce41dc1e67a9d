"""Random views of a sample: another lens, attitude, exposure and sensor, with depth to match."""

from dataclasses import dataclass

import cv2
import numpy as np

from mono_depth_ros import rendering
from mono_depth_ros.perception.products.depth import nearest
from mono_depth_ros.perception.restoration import Restorer
from mono_depth_ros.training.data.samples import Sample, lens_gain

Size = tuple[int, int]  # rows, columns
WATER = "+water"  # after a source's name, it puts that source under simulated water
DIVE_DISTANCE = 2.0  # metres; the median of the rendered dives
ASPECTS = (None, 4 / 3, 16 / 9, 1.0, 0.7)  # None keeps the source's
ASPECT_SHARES = (0.5, 0.25, 0.19, 0.04, 0.02)
WIDEST_ZOOM, WIDEST_TANGENT = 0.5, 1.8  # the tangent is of half of 122 degrees
LUMA = np.array([0.299, 0.587, 0.114])


@dataclass
class View:
    """`depth` is in the network's units: metres over the lens gain."""

    rgb: np.ndarray
    depth: np.ndarray
    to_source: np.ndarray  # homography between pictures that both span -1..1


def _to_pixels(shape: tuple[int, ...]) -> np.ndarray:
    rows, columns = shape[:2]
    return np.array([[columns / 2, 0, (columns - 1) / 2], [0, rows / 2, (rows - 1) / 2], [0, 0, 1]])


def _warp(image: np.ndarray, to_source: np.ndarray, size: Size, kind: int, edge: int) -> np.ndarray:
    matrix = _to_pixels(image.shape) @ to_source @ np.linalg.inv(_to_pixels(size))
    flags = kind | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(image, matrix, size[::-1], flags=flags, borderMode=edge)


def look(
    sample: Sample, rng: np.random.Generator, size: Size, depth_size: Size, widened: bool = False
) -> View:
    """Turn and zoom a virtual camera inside the sample's field of view.

    A `widened` camera sees past the picture's edges, where it finds a reflection with no depth.
    """
    rows, columns = sample.rgb.shape[:2]
    source = np.array([columns, rows]) / (2 * sample.fx)  # tangents of the half angles
    half, turn = source, np.zeros(3)
    if rng.random() > 0.2 or widened:
        aspect = ASPECTS[rng.choice(len(ASPECTS), p=ASPECT_SHARES)] or columns / rows
        zoom = (1.7 if rows > size[0] else 1.35) ** (rng.random() ** 1.5)
        if widened:
            zoom = max(WIDEST_ZOOM ** rng.random(), source[0] / WIDEST_TANGENT)
        half = np.array([aspect, 1]) * min(source[0] / aspect, source[1]) / zoom
        yaw, pitch = (np.arctan(source) - np.arctan(half) + 0.02) * rng.uniform(-1, 1, 2)
        turn = np.array([pitch, yaw, rng.normal(0, 0.04 if rng.random() < 0.9 else 0.15)])
    mirror = rng.choice([-1, 1])
    to_source = np.diag([*1 / source, 1]) @ cv2.Rodrigues(turn)[0]
    to_source = to_source @ np.diag([mirror * half[0], half[1], 1])

    # The pipeline shrinks by area, so a large source is sampled finely and then averaged.
    fine = 2 if rows * half[1] / source[1] > 1.25 * size[0] else 1
    kind = cv2.INTER_LINEAR if fine == 2 else cv2.INTER_CUBIC
    rgb = _warp(sample.rgb, to_source, (fine * size[0], fine * size[1]), kind, cv2.BORDER_REFLECT)
    rgb = cv2.resize(rgb, size[::-1], interpolation=cv2.INTER_AREA)

    # Inverse depth is linear across a plane, and its zero is "no surface". Measured maps have
    # holes and hard edges, so only the teacher's are interpolated.
    kind = cv2.INTER_NEAREST if sample.hint is None else cv2.INTER_LINEAR
    inverse = _warp(1 / sample.depth, to_source, depth_size, kind, cv2.BORDER_REFLECT)
    across, down = (np.linspace(1 / n - 1, 1 - 1 / n, n) for n in depth_size[::-1])
    along_z = to_source[2, 0] * across + to_source[2, 1] * down[:, None] + to_source[2, 2]
    if widened:
        inside = np.ones_like(sample.depth)
        inside = _warp(inside, to_source, depth_size, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
        inverse[inside == 0] = np.nan
    with np.errstate(divide="ignore"):
        depth = 1 / (inverse * along_z * lens_gain(*0.5 / half))
    return View(rgb, depth.astype(np.float32), to_source)


def recolour(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Vary exposure, white balance, saturation, sharpness and noise."""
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
        # NYU's frames have a white border. On other pictures too, it cannot give the source away.
        inside = rgb[2:-2, 2:-2].copy()
        rgb = rgb // 2 + 127
        rgb[[0, -1]] = rgb[:, [0, -1]] = 254
        rgb[2:-2, 2:-2] = inside
    return rgb


def random_view(
    source: str,
    sample: Sample,
    rng: np.random.Generator,
    size: Size,
    depth_size: Size,
    restored_share: float = 0.0,
    widened: bool = False,
) -> View:
    """Return one augmented view of a sample of `source`."""
    if source.endswith(WATER):
        view = look(sample, rng, size, size, widened)
        # Shrink the scene to a dive's distances, or real rock would always read as a far cliff.
        if (known := np.isfinite(view.depth)).any():
            view.depth *= DIVE_DISTANCE * np.exp(rng.normal(0, 0.4)) / np.median(view.depth[known])
        view.rgb, depth = rendering.submerge(view.rgb, view.depth, rng)
        view.depth = nearest(depth, depth_size[::-1])
    else:
        view = look(sample, rng, size, depth_size, widened)
    if rng.random() < restored_share:
        view.rgb = Restorer().restore(view.rgb)
    view.rgb = recolour(view.rgb, rng)
    return view

"""Sun, sky and lamps, with soft shadows and ambient occlusion.

Pictures are planar here: a vector or colour for each pixel is a 3 x rows x columns array.
"""

import math
from dataclasses import dataclass, field
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from mono_depth_ros.rendering import noise
from mono_depth_ros.rendering.noise import Noise, ramp
from mono_depth_ros.rendering.raycast import RayCaster
from mono_depth_ros.rendering.view import planes

_OCCLUSION_RAYS = 2  # for every fourth pixel
_LONGEST_SHADOW = 200.0  # metres
_BAYER = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]])


@dataclass(frozen=True)
class Lamp:
    """A glowing ball. `power` is its linear RGB light on a surface close by."""

    position: ArrayLike
    power: ArrayLike
    radius: float = 0.3
    reach: float = 2.0  # metres at which its light has halved


@dataclass(frozen=True)
class Light:
    """A scene's light, in linear RGB. About 1 in all gives a well-exposed picture."""

    above: ArrayLike = (0.65, 0.68, 0.75)  # ambient light on a surface that faces up
    below: ArrayLike = (0.3, 0.3, 0.28)
    sun: ArrayLike = (0.7, 0.66, 0.58)
    to_sun: ArrayLike = (0.48, -0.36, 0.8)
    lamps: list[Lamp] = field(default_factory=list)
    occlusion_reach: float = 2.0  # metres within which things shade each other
    zenith: ArrayLike = (0.25, 0.42, 0.8)
    horizon: ArrayLike = (0.7, 0.78, 0.88)
    clouds: float = 0.3  # the share of the sky that they cover
    visibility: float = math.inf  # metres of haze that leave 37 % of a surface's light


@dataclass(frozen=True)
class Surface:
    """What each pixel's ray met."""

    position: np.ndarray
    normal: np.ndarray  # smooth, toward the camera
    facing: np.ndarray  # the triangle's own normal, toward the camera
    depth: np.ndarray  # large but finite for a miss
    material: np.ndarray
    albedo: np.ndarray
    missed: np.ndarray


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(dot(vectors, vectors) + 1e-20)


def listed(vectors: np.ndarray) -> np.ndarray:
    """Planar vectors as the n x 3 that a ray caster takes."""
    return cv2.merge(list(vectors)).reshape(-1, 3)


def sky(light: Light, rays: np.ndarray) -> np.ndarray:
    """The sky's colour along each ray."""
    x, y, z = unit(rays)
    up = np.maximum(z, 0)
    colour = planes(light.zenith) + (planes(light.horizon) - planes(light.zenith)) * np.exp(-4 * up)
    shapes = Noise(np.random.default_rng(int(light.clouds * 1e6)), noise.CLOUDS, 9)
    cloud = shapes(x / (up + 0.15), y / (up + 0.15))
    cover = ramp(cloud + 5 * light.clouds - 2.5, -0.5, 0.7) * ramp(up, 0, 0.1)
    return colour + (float(np.max(light.horizon)) * (1.05 - 0.1 * cloud) - colour) * cover


@lru_cache(maxsize=8)
def _samples(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Directions, and numbers from 0 to 1, that spread evenly over every 4 x 4 pixels."""
    order = np.tile(_BAYER, (rows // 4 + 1, columns // 4 + 1))[:rows, :columns]
    number = order * _OCCLUSION_RAYS + np.arange(_OCCLUSION_RAYS)[:, None, None]
    z = 1 - (2 * number + 1) / (16 * _OCCLUSION_RAYS)
    z[1] -= np.sign(z[1])  # a pixel's second ray goes into the other half
    angle, ring = number * math.pi * (3 - math.sqrt(5)), np.sqrt(1 - z * z)
    directions = np.stack([ring * np.cos(angle), ring * np.sin(angle), z], 1)
    return directions.astype(np.float32), ((order * 7 % 16 + 0.5) / 16).astype(np.float32)


def _likeness(here: np.ndarray, there: np.ndarray) -> np.ndarray:
    """How surely two pixels show one surface. Each holds position, normal and a tolerance."""
    gap = dot(there[:3] - here[:3], here[3:6]) * here[6]
    return np.square(np.square(np.maximum(dot(here[3:6], there[3:6]), 0))) / (1 + gap**2) ** 2


def _denoise(values: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """Average half-size values along surfaces, and bring them to the full-size guide's size."""
    small = np.ascontiguousarray(guide[:, ::2, ::2])
    taps = []
    for axis in (1, 2):
        for step, weight in ((1, 1.0), (2, 0.5)):  # these cancel a pattern of period 4
            first = (slice(None),) * axis + (slice(None, -step),)
            second = (slice(None),) * axis + (slice(step, None),)
            taps.append((first, second, weight * _likeness(small[first], small[second])))
    values = np.concatenate([values, np.ones_like(values[:1])])
    for pair in (taps[:2], taps[2:]) * 2:
        total = values.copy()
        for first, second, weights in pair:
            total[first] += values[second] * weights
            total[second] += values[first] * weights
        values = total / total[-1]
    both = np.pad(np.concatenate([small[:6], values]), ((0, 0), (0, 1), (0, 1)), "edge")
    full = np.empty((len(values), *guide.shape[1:]), np.float32)
    full[:, ::2, ::2] = values
    for row, column in ((0, 1), (1, 0), (1, 1)):
        here = np.ascontiguousarray(guide[:, row::2, column::2])
        around = [
            both[:, y : y + here.shape[1], x : x + here.shape[2]]
            for y, x in ((0, 0), (row, column))
        ]
        full[:, row::2, column::2] = sum(a[6:] * (_likeness(here, a) + 1e-3) for a in around)
    return full[:-1] / full[-1]


def _lifted(surface: Surface, step: int) -> np.ndarray:
    """Points just off the surface, from which rays do not meet it again."""
    part = np.s_[..., ::step, ::step]
    return surface.position[part] + surface.facing[part] * (0.004 + 0.001 * surface.depth[part])


def _soft_shade(
    caster: RayCaster, light: Light, surface: Surface, strengths: list[np.ndarray]
) -> np.ndarray:
    """How open each pixel is to ambient light, and to the lamps, from 0 to 1."""
    start, met = _lifted(surface, 2), ~surface.missed[::2, ::2]
    scatter, choice = _samples(*met.shape)
    chosen = np.flatnonzero(met)
    origins = listed(start).take(chosen, 0)
    reach = float(light.occlusion_reach)
    shade = np.ones((2, met.size), np.float32)
    for offset in scatter:
        rays = listed(unit(surface.facing[:, ::2, ::2] * 1.02 + offset)).take(chosen, 0)
        closeness = 1 - caster.distance(origins, rays, reach) / reach
        shade[0, chosen] -= closeness * (0.88 / _OCCLUSION_RAYS)
    if strengths:
        # Each pixel asks one lamp, and the brighter ones more often.
        running = np.cumsum([s[::2, ::2] for s in strengths], 0)
        lamp = (running[:-1] < choice * running[-1]).sum(0)
        centres = np.array([each.position for each in light.lamps], np.float32).T
        radii = np.array([each.radius for each in light.lamps], np.float32)
        rays = listed(centres[:, lamp] + scatter[0] * radii[lamp] - start).take(chosen, 0)
        shade[1, chosen] = ~caster.blocked(origins, rays, 0.9)
    tolerance = 1 / (0.01 + 0.012 * surface.depth[None])
    guide = np.concatenate([surface.position, surface.normal, tolerance])
    return _denoise(shade.reshape(2, *met.shape), guide)


def _sunlit(caster: RayCaster, to_sun: np.ndarray, surface: Surface, lit: np.ndarray) -> np.ndarray:
    """1 in the sun and 0 in shadow, for the pixels that face it."""
    chosen = np.flatnonzero(lit & ~surface.missed)
    origins = listed(_lifted(surface, 1)).take(chosen, 0)
    rays = np.tile(to_sun.reshape(1, 3), (len(chosen), 1))
    sunny = lit.astype(np.float32)
    sunny.flat[chosen] = ~caster.blocked(origins, rays, _LONGEST_SHADOW)
    return cv2.GaussianBlur(sunny, (3, 3), 0.6)


def illuminate(
    caster: RayCaster, light: Light, surface: Surface, rays: np.ndarray, gloss: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The light that falls on each pixel's surface, and the sheen that it mirrors."""
    normal, ahead = surface.normal, unit(rays)
    head_on = dot(ahead, normal)
    mirrored = ahead - 2 * head_on * normal

    def highlight(toward: np.ndarray) -> np.ndarray:
        return np.exp(np.maximum(28 * (dot(mirrored, toward) - 1), -20))

    strengths = []
    direct, sheen = np.zeros_like(normal), np.zeros_like(surface.depth)
    for lamp in light.lamps:
        toward = planes(lamp.position) - surface.position
        squared = dot(toward, toward) + 1e-6
        toward /= np.sqrt(squared)
        falloff = 1 / (1 + squared / lamp.reach**2)
        strength = np.maximum(0.9 * dot(toward, normal) + 0.1, 0) * falloff
        direct += planes(lamp.power) * strength
        sheen += highlight(toward) * falloff * float(np.asarray(lamp.power).mean())
        strengths.append(strength * float(np.asarray(lamp.power).mean()))
    openness, lamplit = _soft_shade(caster, light, surface, strengths)
    to_sun = unit(planes(light.to_sun))
    sunward = dot(to_sun, normal)
    ambient = planes(light.below) + (planes(light.above) - planes(light.below)) * (
        0.5 + 0.5 * normal[2]
    )
    total = ambient * (openness * (1 + 0.22 * sunward)) + direct * lamplit
    sheen *= lamplit
    if np.any(light.sun):
        sunny = _sunlit(caster, to_sun, surface, sunward > 0)
        total += planes(light.sun) * (np.maximum(sunward, 0) * sunny)
        sheen += highlight(to_sun) * sunny * float(np.asarray(light.sun).mean())
    grazing = np.square(np.square(1 + head_on))
    return total, gloss * (0.45 * sheen + (0.02 + 0.25 * grazing) * openness * ambient[1])

"""What surfaces are made of, and the colour that a ray finds on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from mono_depth_ros.rendering import noise
from mono_depth_ros.rendering.noise import SIDE, Noise
from mono_depth_ros.rendering.patterns import VARIANTS, pattern

Palette = Sequence[tuple[int, int, int]]
WHITES = [(235, 233, 226), (225, 220, 205), (215, 215, 215), (228, 218, 195), (240, 240, 240)]
WOODS = [(150, 105, 65), (190, 150, 100), (105, 68, 45), (70, 48, 38), (170, 115, 65)]
METALS = [(170, 172, 175), (60, 60, 64), (35, 35, 38), (120, 122, 125), (215, 215, 215)]
CLOTHS = [(60, 70, 100), (45, 45, 50), (150, 140, 125), (125, 55, 55), (205, 200, 190)]
CLOTHS += [(110, 110, 115), (85, 100, 80), (115, 90, 70), (130, 155, 185), (225, 225, 225)]
BRIGHTS = [(190, 50, 45), (50, 90, 170), (225, 190, 60), (60, 140, 85), (225, 125, 50)]
CONCRETES = [(150, 148, 142), (175, 170, 160), (120, 120, 118), (190, 185, 175)]
LEAVES = [(80, 110, 55), (60, 90, 50), (105, 130, 60), (75, 95, 60), (120, 125, 70)]
ANYTHING = WHITES + WOODS[:3] + METALS + CLOTHS + BRIGHTS

_NEUTRAL = 128  # the level of a texture that leaves a colour as it is
_LEVELS = 7
_MOST_ROWS = 32000  # of a picture that OpenCV can remap


@dataclass(frozen=True, eq=False)
class Material:
    """A colour, times a texture, with stains and grain on top."""

    colour: ArrayLike = (180, 180, 180)  # 8-bit RGB
    texture: np.ndarray | None = None
    period: float = 1.0  # metres between the texture's repeats; 0 for the mesh's own coordinates
    turned: bool = False  # swaps the texture's axes
    grain: float = 0.012  # the contrast of fine detail
    stains: float = 0.02  # the contrast of broad blotches
    patch_colour: ArrayLike = (0, 0, 0)  # of moss, rust or bare soil
    patches: float = 0  # roughly the share that they cover
    gloss: float = 0
    glow: float = 0  # light of its own, as a multiple of white in ordinary light


def tint(rng: np.random.Generator, palette: Palette, spread: float = 0.1) -> np.ndarray:
    """A colour near one of a palette's."""
    change = np.exp(rng.normal(0, spread) + rng.normal(0, spread / 5, 3))
    return np.minimum(palette[int(rng.integers(len(palette)))] * change, 245)


def finish(
    rng: np.random.Generator, palette: Palette, name: str = "", period: float = 1, **more: object
) -> Material:
    """A material in a colour of the palette, with one of these patterns, or "plain"."""
    names = name.split() or ["plain"]
    name = names[rng.integers(len(names))]
    return Material(
        tint(rng, palette),
        None if name == "plain" else pattern(name, int(rng.integers(VARIANTS))),
        period * rng.uniform(0.75, 1.3),
        name in ("wood", "planks", "stripes") and rng.random() < 0.5,
        **more,  # type: ignore[arg-type]
    )


def _pyramid(texture: np.ndarray) -> np.ndarray:
    """Ever smaller copies side by side, each in a wrapped margin of one texel."""
    strip = np.zeros((len(texture) + 2, 2 * SIDE + 2 * _LEVELS, 3), np.uint8)
    x = 0
    for _ in range(_LEVELS):
        side = len(texture) + 2
        strip[:side, x : x + side] = cv2.copyMakeBorder(texture, 1, 1, 1, 1, cv2.BORDER_WRAP)
        texture = cv2.resize(texture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        x += side
    return strip


class MaterialTable:
    """A scene's materials as arrays, with their textures mip-mapped in one atlas."""

    def __init__(self, materials: Sequence[Material]) -> None:
        plain = np.full((2**_LEVELS, 2**_LEVELS, 3), _NEUTRAL, np.uint8)
        strips, height = [_pyramid(plain)], len(plain) + 2
        places = {id(None): (0, len(plain))}
        for texture in (m.texture for m in materials):
            if id(texture) not in places and texture is not None and height < _MOST_ROWS:
                places[id(texture)] = height, len(texture)
                strips.append(_pyramid(texture))
                height += len(strips[-1])
        self._atlas = np.vstack(strips)

        def column(name: str) -> np.ndarray:
            return np.array([getattr(m, name) for m in materials], np.float32).T.copy()

        found = [places.get(id(m.texture), places[id(None)]) for m in materials]
        self._row, self._side = np.array(found, np.float32).T.copy()
        self.period, self.gloss, self.glow = column("period"), column("gloss"), column("glow")
        self.turned = column("turned") > 0
        self._colour, self._patch_colour = column("colour") / 255, column("patch_colour") / 255
        self._grain, self._stains = column("grain"), column("stains")
        self._patches = column("patches")
        rng = np.random.default_rng(len(materials))
        self._fine = Noise(rng, noise.GRAIN, rng.uniform(0.5, 1.1))
        self._middle = Noise(rng, noise.GRAIN, rng.uniform(7, 13))
        self._broad = Noise(rng, noise.CLOUDS, rng.uniform(25, 70))

    def texel(
        self, index: np.ndarray, u: np.ndarray, v: np.ndarray, blur: np.ndarray
    ) -> np.ndarray:
        """3 x rows x columns factors at texture coordinates, without detail under `blur`."""
        side = self._side.take(index)
        level = np.clip(np.floor(np.log2(blur * side + 1e-9) + 0.6), 0, _LEVELS - 1)
        shrunk = side * np.exp2(-level)
        x = (u - np.floor(u)) * shrunk + (2 * (side - shrunk + level) + 0.5)
        y = (v - np.floor(v)) * shrunk + (self._row.take(index) + 0.5)
        found = cv2.remap(self._atlas, x, y, cv2.INTER_LINEAR)
        return np.stack(cv2.split(found)) * np.float32(1 / _NEUTRAL)

    def albedo(
        self, index: np.ndarray, texel: np.ndarray, x: np.ndarray, y: np.ndarray, blur: np.ndarray
    ) -> np.ndarray:
        """Linear reflectance at places on a surface, all in metres."""
        level = np.log2(blur + 1e-9)
        fine, middle, broad = (n(x, y, level) for n in (self._fine, self._middle, self._broad))
        colour = self._colour.take(index, axis=1)
        if self._patches.any():
            share = self._patches.take(index)
            cover = 0.6 * broad + 0.7 * middle + 0.25 * fine + (4 * share - 2)
            cover = np.clip(1.5 * cover + 0.5, 0, 1) * (share > 0)
            colour += (self._patch_colour.take(index, axis=1) - colour) * cover
        shade = 1 + self._grain.take(index) * fine + self._stains.take(index) * (middle + broad) / 2
        return np.minimum(np.square(colour * texel * np.maximum(shade, 0.2)), 0.95)

"""Procedural textures that tile: planks, bricks, cloth, stones, print and the like."""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

from mono_depth_ros.rendering import noise
from mono_depth_ros.rendering.noise import SIDE

VARIANTS = 24
_X = (np.arange(SIDE, dtype=np.float32)[None] + 0.5) / SIDE + np.zeros((SIDE, 1), np.float32)
_Y = _X.T
Random = np.random.Generator


def _field(rng: Random, kind: int) -> np.ndarray:
    return np.roll(noise.table(kind), tuple(rng.integers(0, SIDE, 2)), (0, 1))


def _streaks(rng: Random) -> np.ndarray:
    """Noise drawn out along X, as in wood."""
    narrow = np.tile(_field(rng, noise.GRAIN)[:, :: SIDE // 8], 3)
    return cv2.resize(narrow, (3 * SIDE, SIDE), interpolation=cv2.INTER_CUBIC)[:, SIDE:-SIDE]


def _cells(
    rng: Random, columns: int, rows: int, shift: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Courses of blocks: a random number for each block, and the pixels to its nearest joint."""
    row = (_Y * rows).astype(int)
    x, y = (_X * columns + shift[row]) % columns, _Y * rows
    joint = np.minimum(np.minimum(x % 1, -x % 1) / columns, np.minimum(y % 1, -y % 1) / rows)
    return rng.normal(size=(rows, columns))[row, x.astype(int) % columns], joint * SIDE


def _wood(rng: Random) -> np.ndarray:
    return 1 + rng.uniform(0.03, 0.11) * _streaks(rng) + 0.02 * _field(rng, noise.CLOUDS)


def _planks(rng: Random) -> np.ndarray:
    rows = int(rng.choice([8, 16]))
    shade, joint = _cells(rng, int(rng.integers(1, 3)), rows, rng.random(rows))
    return (_wood(rng) + rng.uniform(0.03, 0.12) * shade) * (
        1 - rng.uniform(0.08, 0.3) * (joint < 1)
    )


def _tiles(rng: Random) -> np.ndarray:
    shade, joint = _cells(rng, 4, 4, np.arange(4) * 0.5 * (rng.random() < 0.2))
    face = 1 + rng.uniform(0, 0.06) * shade + rng.uniform(0, 0.05) * _field(rng, noise.RIDGES)
    if rng.random() < 0.15:
        face -= rng.uniform(0.2, 0.7) * (((_X * 4).astype(int) + (_Y * 4).astype(int)) % 2)
    return np.where(joint < 1, rng.uniform(0.5, 1.15), face)


def _bricks(rng: Random) -> np.ndarray:
    shade, joint = _cells(rng, 5, 16, np.arange(16) * 0.5)
    face = 1 + rng.uniform(0.04, 0.14) * shade + 0.06 * _field(rng, noise.GRAIN)
    return np.where(joint < 1, rng.uniform(0.55, 1.5), face)


def _stripes(rng: Random) -> np.ndarray:
    bands = 1 + rng.uniform(0.08, 0.3) * (rng.normal(size=(8, 1)) + 0.4 * rng.normal(size=(8, 3)))
    band = np.sort(rng.integers(0, 8, 16))[(_X * rng.choice([32, 64])).astype(int) % 16]
    return bands[band] if rng.random() < 0.65 else (bands[band] + bands[band.T]) / 2


def _slats(rng: Random) -> np.ndarray:
    return 1.1 - rng.uniform(0.2, 0.6) * (_Y * 16 % 1) ** 3


def _ornament(rng: Random) -> np.ndarray:
    """A mirrored motif in a few colours, as on rugs, bedding and wallpaper."""
    motif = _field(rng, noise.CLOUDS)[::4, ::4] + 0.4 * _field(rng, noise.SPOTS)[:64, :64]
    motif = np.tile(np.pad(motif, (0, 64), "symmetric"), (2, 2))
    inks = 1 + rng.uniform(0.08, 0.3) * (rng.normal(size=(5, 1)) + 0.6 * rng.normal(size=(5, 3)))
    return inks[np.digitize(motif, [-1.1, -0.4, 0.4, 1.1])]


def _art(rng: Random) -> np.ndarray:
    """Blots, bars and discs, as on pictures, posters and packets."""
    clouds = np.dstack([_field(rng, noise.CLOUDS) for _ in range(3)])
    canvas = (1 + 0.12 * clouds + 0.2 * _field(rng, noise.RIDGES)[..., None]).astype(np.float32)
    for _ in range(rng.integers(3, 45)):
        ink = (rng.uniform(0.2, 1.5) + rng.normal(0, 0.22, 3)).tolist()
        x, y = rng.integers(0, SIDE, 2).tolist()
        w, h = (2 + 80 * rng.random(2) ** 2).astype(int).tolist()
        if rng.random() < 0.5:
            cv2.rectangle(canvas, (x, y), (x + w, y + h), ink, -1)
        else:
            cv2.ellipse(canvas, (x, y), (w // 2, h // 2), rng.uniform(0, 180), 0, 360, ink, -1)
    return canvas


def _print(rng: Random) -> np.ndarray:
    page = np.zeros((SIDE, SIDE), np.uint8)
    y = 0
    while (y := y + (step := int(rng.choice([12, 12, 18, 40])))) < SIDE:
        words = "".join(rng.choice(list("ABCDEHKMORSTaeinrstu0123    "), rng.integers(1, 22)))
        place = int(rng.integers(5, 60)), y
        cv2.putText(page, words, place, cv2.FONT_HERSHEY_SIMPLEX, step / 36, (255,), 1 + step // 18)
    return 1 - page[::-1, :, None] / 255 * rng.uniform(0.3, 0.9, 3)


def _natural(*kinds: int, contrast: float, colourful: float) -> Callable[[Random], np.ndarray]:
    def draw(rng: Random) -> np.ndarray:
        layers = [
            _field(rng, kind)[..., None] * rng.uniform(0.4, 1.1) * rng.normal(1, colourful, 3)
            for kind in kinds
        ]
        return 1 + contrast * np.sum(layers, 0)

    return draw


_PATTERNS: dict[str, Callable[[Random], np.ndarray]] = {
    "wood": _wood,
    "planks": _planks,
    "tiles": _tiles,
    "bricks": _bricks,
    "stripes": _stripes,
    "slats": _slats,
    "ornament": _ornament,
    "art": _art,
    "print": _print,
    "bark": lambda rng: 1 + 0.17 * _streaks(rng).T + 0.1 * _field(rng, noise.SPOTS),
    "speckle": _natural(noise.GRAIN, contrast=0.07, colourful=0.05),
    "marble": _natural(noise.RIDGES, noise.GRAIN, contrast=0.06, colourful=0.1),
    "grass": _natural(noise.GRAIN, noise.SPOTS, contrast=0.12, colourful=0.12),
    "stones": _natural(noise.STONES, noise.GRAIN, contrast=0.17, colourful=0.1),
    "crust": _natural(noise.STONES, noise.SPOTS, noise.RIDGES, contrast=0.13, colourful=0.18),
    "ripples": _natural(noise.RIPPLES, noise.GRAIN, contrast=0.08, colourful=0.03),
}


@cache
def pattern(name: str, variant: int = 0) -> np.ndarray:
    """An 8-bit RGB tile whose level 128 leaves a colour as it is. Rows run upward on a wall."""
    tile = _PATTERNS[name](np.random.default_rng([list(_PATTERNS).index(name), variant]))
    tile = np.broadcast_to(tile.reshape(SIDE, SIDE, -1), (SIDE, SIDE, 3))
    return np.clip(tile * 128, 12, 255).astype(np.uint8)

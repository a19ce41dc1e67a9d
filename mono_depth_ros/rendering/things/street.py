"""Vehicles, buildings, poles and fences."""

import numpy as np
from numpy.random import Generator

from mono_depth_ros.rendering.materials import (
    ANYTHING,
    BRIGHTS,
    CONCRETES,
    METALS,
    WHITES,
    WOODS,
    Material,
    finish,
)
from mono_depth_ros.rendering.meshes import Mesh, ball, block, box, join, rod
from mono_depth_ros.rendering.noise import log_uniform

CARS = "ford focus|concept .*|vw .*|seat leon|peugeot .*|renault .*|suv|chevrolet|van|smart car"
BRICKS = [(150, 90, 70), (170, 120, 90), (125, 80, 68), (190, 170, 140)]
_ROOFS = [(135, 75, 58), (75, 75, 80), (110, 100, 92), (150, 150, 150)]
_TYRE = Material((32, 32, 34))
_GLASS = Material((42, 50, 58), gloss=1, grain=0, stains=0.25)


def car(rng: Generator) -> Mesh:
    paint = finish(rng, METALS * 2 + WHITES + BRIGHTS[:2], gloss=1, grain=0.005)
    half, top = rng.uniform(1.9, 2.4), rng.uniform(1.4, 1.8)
    cabin, back = half * rng.uniform(0.55, 0.7), rng.uniform(0.2, 0.55)
    hubs = np.array([(x, y * half, 0.32) for x in (-0.9, 0.9) for y in (-0.62, 0.6)])
    return join(
        [
            ball((0, 0, 0.6), (0.89, half, 0.38), paint, 0.65),
            ball((0, back, 0.9), (0.8, cabin, top - 0.93), _GLASS, 0.5),
            ball((0, back, top - 0.09), (0.68, 0.8 * cabin, 0.09), paint, 0.5, 4),
            box([(x, back, top / 2 + 0.3) for x in (-0.75, 0.75)], (0.08, 0.1, top - 0.85), paint),
            rod(hubs * [0.75, 1, 1], hubs, 0.32, _TYRE),
            rod(hubs, hubs * [1.01, 1, 1], 0.19, Material((170, 170, 175))),
            box(
                [(x, half - 0.06, 0.76) for x in (-0.6, 0.6)],
                (0.3, 0.1, 0.12),
                Material((150, 30, 30)),
            ),
            box(
                [(x, 0.06 - half, 0.7) for x in (-0.6, 0.6)],
                (0.3, 0.1, 0.12),
                Material((225, 225, 220)),
            ),
            box((0, 0, 0.5), (0.45, 2 * half + 0.02, 0.11), Material((215, 215, 205))),
        ]
    )


def _panes(centres: np.ndarray, width: float, height: float, material: Material) -> Mesh:
    """Rectangles that face -Y."""
    corners = np.array([[-1, 0, -1], [1, 0, -1], [1, 0, 1], [-1, 0, 1]]) * [
        width / 2,
        0,
        height / 2,
    ]
    return Mesh.of((centres[:, None] + corners[[0, 1, 2, 0, 2, 3]]).reshape(-1, 3, 3), material)


def building(rng: Generator, storeys: int) -> Mesh:
    x, y, top = rng.uniform(4, 7 + storeys), rng.uniform(3.5, 6), 3.0 * storeys + 0.3
    if rng.random() < 0.4:
        wall = finish(rng, BRICKS, "bricks", 1.2, stains=0.08)
    else:
        wall = finish(rng, WHITES + CONCRETES + BRICKS[3:], "speckle slats plain", 2.8, stains=0.07)
    trim, roof = finish(rng, WHITES + METALS), finish(rng, _ROOFS, "bricks slats", 3, stains=0.12)
    parts = [block((-x, x), (-y, y), (-2, top), wall)]
    if storeys < 3 and rng.random() < 0.8:
        ridge = top + y * rng.uniform(0.35, 0.9)
        ends = np.array(
            [[(s, -y - 0.4, top), (s, y + 0.4, top), (s, 0, ridge)] for s in (-x - 0.3, x + 0.3)]
        )
        slopes = ends.reshape(6, 3)[
            [[0, 3, 5], [0, 5, 2], [4, 1, 2], [4, 2, 5], [0, 1, 4], [0, 4, 3]]
        ]
        parts += [Mesh.of(slopes, roof), Mesh.of([ends[0, ::-1], ends[1]], wall)]
        parts.append(box((x / 2, 0.5, ridge), (0.5, 0.5, 1.4), wall))
    else:
        parts.append(
            box((0, 0, top), (2 * x + 0.4, 2 * y + 0.4, 0.3), finish(rng, CONCRETES, "speckle", 5))
        )
        parts.append(box((x / 3, 0, top + 0.6), (2, 1.5, 1.2), trim))
    step, high = rng.uniform(2, 3.5), rng.uniform(1.1, 1.8)
    wide = step * rng.uniform(0.35, 0.75)
    for quarter, (half, out) in enumerate([(x, y), (y, x)] * 2):
        columns = int(2 * half / step)
        at = np.array(
            [
                ((i - (columns - 1) / 2) * step, -out, 1.7 + 3 * j)
                for i, j in np.ndindex(columns, storeys)
            ]
        )
        side = [
            _panes(at - [0, 0.02, 0], wide + 0.16, high + 0.16, trim),
            _panes(at - [0, 0.03, 0], wide, high, _GLASS),
            _panes(at - [0, 0.04, 0], 0.06, high, trim),
        ]
        if quarter == 0:
            side.append(
                box((at[0, 0], -out, 1.05), (1, 0.14, 2.1), finish(rng, ANYTHING, "planks", 2))
            )
            if rng.random() < 0.4:
                sign = finish(rng, ANYTHING, "print", 3)
                side.append(box((0, -out, 3), (1.6 * half, rng.uniform(0.2, 2.4), 0.5), sign))
            if storeys > 2 and rng.random() < 0.4:
                side.append(box(at[at[:, 2] > 3] - [0, 0.4, 1], (wide + 0.4, 1, 0.9), trim))
        parts.append(join(side).moved(yaw=quarter * np.pi / 2))
    return join(parts)


def pole(rng: Generator) -> Mesh:
    """A stake, bollard or signpost of 2 to 12 cm."""
    paint = finish(
        rng, METALS * 2 + WOODS + ANYTHING, "plain plain bark speckle", gloss=0.4, stains=0.1
    )
    height, radius = rng.uniform(0.8, 4), log_uniform(rng, 0.012, 0.06)
    parts = [rod((0, 0, -0.3), (*rng.normal(0, 0.02 * height, 2), height), radius, paint)]
    if height > 2.2 and rng.random() < 0.45:
        sign = finish(rng, WHITES + BRIGHTS, "print", 1.2)
        parts.append(
            box((0, -radius - 0.03, height - 0.3), (0.55, 0.02, rng.uniform(0.3, 0.75)), sign)
        )
    return join(parts)


def street_light(rng: Generator) -> Mesh:
    steel, top = finish(rng, METALS + WOODS[2:4], gloss=0.3), rng.uniform(5, 9)
    stem = rod(
        [(0, 0, -0.3), (0, 0, top)], [(0, 0, top), (0, -1.6, top + 0.4)], [0.1, 0.045], steel, 0.6
    )
    return join([stem, box((0, -1.8, top + 0.4), (0.25, 0.7, 0.12), steel)])


def fence(rng: Generator, length: float) -> Mesh:
    """Rails, pickets or a wall, along X."""
    height, half, kind = rng.uniform(0.8, 1.9), length / 2, rng.integers(3)
    if kind == 0:
        masonry = finish(rng, BRICKS + CONCRETES, "bricks stones planks", 1.4, stains=0.12)
        return block((-half, half), (-0.12, 0.12), (-0.5, height), masonry)
    paint = finish(rng, WOODS + METALS + WHITES, "bark plain", stains=0.1)
    posts = [(x, 0, height / 2 - 0.2) for x in np.linspace(-half, half, int(length / 2) + 2)]
    rails = [
        (0, 0, z) for z in np.linspace(0.3, height - 0.1, 2 if kind == 1 else rng.integers(2, 5))
    ]
    parts = [box(posts, (0.08, 0.08, height + 0.4), paint), box(rails, (length, 0.04, 0.06), paint)]
    if kind == 1:
        pickets = [(x, -0.03, height / 2) for x in np.arange(-half, half, rng.uniform(0.12, 0.2))]
        parts.append(box(pickets, (rng.uniform(0.02, 0.11), 0.02, height - 0.1), paint))
    return join(parts)


def barrel(rng: Generator) -> Mesh:
    steel = finish(rng, BRIGHTS + METALS, patch_colour=(115, 72, 50), patches=0.3, gloss=0.4)
    starts, ends = ([(0, 0, z + lift) for z in (0, 0.28, 0.58)] for lift in (0, 0.03))
    ends[0] = 0, 0, 0.88
    return rod(starts, ends, [0.29, 0.3, 0.3], steel, sides=16)

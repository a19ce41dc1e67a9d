"""Small things that lie about."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from mono_depth_ros.rendering.materials import ANYTHING, CLOTHS, WHITES, finish
from mono_depth_ros.rendering.meshes import Mesh, ball, box, join, lump, rod

_CARDBOARD = [(175, 140, 100), (160, 125, 85), (190, 160, 120), (215, 212, 205)]


def books(rng: Generator, length: float) -> Mesh:
    """A row of upright books, from the origin along +X."""
    count = max(int(length / 0.033), 1)
    widths = rng.uniform(0.4, 1.6, count)
    widths *= length / widths.sum()
    heights = np.minimum(rng.uniform(0.18, 0.25) + rng.normal(0, 0.022, count), 0.275)
    centres = np.stack([np.cumsum(widths) - widths / 2, rng.normal(0, 0.01, count), heights / 2], 1)
    row = box(centres, np.stack([widths - 0.002, np.full(count, 0.17), heights], 1))
    covers = [finish(rng, ANYTHING, "plain art", 0.3) for _ in range(6)]
    return Mesh(row.corners, covers, np.repeat(rng.integers(0, 6, count), 12), row.normals)


def carton(rng: Generator, size: ArrayLike | None = None) -> Mesh:
    sides = rng.uniform(0.22, 0.6, 3) if size is None else np.asarray(size)
    palette = _CARDBOARD if rng.random() < 0.7 else ANYTHING
    card = finish(rng, palette, "plain plain print art", 0.7, stains=0.05)
    return box((0, 0, sides[2] / 2), sides, card)


def heap(rng: Generator) -> Mesh:
    """Clothes or a bag."""
    radii = rng.uniform(0.5, 1.3, 3) * [0.2, 0.2, 0.11]
    material = finish(rng, CLOTHS + ANYTHING, "speckle stripes ornament", 0.5)
    return lump(rng, material, 0.17).moved((0, 0, 0.6 * radii[2]), scale=radii)


def bin_(rng: Generator) -> Mesh:
    plastic = finish(rng, ANYTHING, "plain plain slats", gloss=0.5)
    return rod((0, 0, 0), (0, 0, rng.uniform(0.28, 0.7)), rng.uniform(0.1, 0.19), plastic, 1.2, 16)


def trinket(rng: Generator) -> Mesh:
    """A bottle, tin, packet, pile of paper, vase or the like."""
    paint = finish(rng, ANYTHING + WHITES, "plain plain art print", 0.25, gloss=rng.random())
    kind = rng.integers(6)
    if kind == 0:
        radius, z = rng.uniform(0.028, 0.045), rng.uniform(0.1, 0.2)
        shoulder = rod((0, 0, z), (0, 0, z + 0.04), radius, paint, 0.35, 8)
        ends = [(0, 0, z), (0, 0, 1.25 * z + 0.04)]
        return join([rod([(0, 0, 0)] * 2, ends, [radius, 0.013], paint, sides=8), shoulder])
    if kind == 1:
        top = 0, 0, rng.uniform(0.07, 0.2)
        return rod((0, 0, 0), top, rng.uniform(0.035, 0.07), paint, rng.uniform(1, 1.4), 10)
    if kind == 2:
        return carton(rng, rng.uniform((0.08, 0.04, 0.06), (0.24, 0.18, 0.28)))
    if kind == 3:
        radii = rng.uniform(0.04, 0.12, 3)
        return ball((0, 0, radii[2]), radii, paint, rng.uniform(0, 0.6), 4)
    pile, z = [], 0.0
    for thick in rng.uniform(0.003, 0.035, rng.integers(1, 5)):
        cover = finish(rng, WHITES * 3 + ANYTHING, "print art plain", 0.3)
        pile.append(
            box((0, 0, z + thick / 2), (0.2, 0.28, thick), cover).moved(yaw=rng.normal(0, 0.2))
        )
        z += thick
    return join(pile)

"""Trees, bushes, grass and what grows under the sea."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from mono_depth_ros.rendering.materials import ANYTHING, LEAVES, Material, finish, tint
from mono_depth_ros.rendering.meshes import Mesh, join, lump, rod, sheet, strew
from mono_depth_ros.rendering.noise import log_uniform

_BARKS = [(95, 80, 65), (120, 108, 92), (70, 62, 55), (105, 100, 90), (175, 172, 160)]


def leaves(rng: Generator, centres: np.ndarray, size: float, colour: ArrayLike) -> Mesh:
    """A triangle at each centre, in one of three shades."""
    corners = centres[:, None] + rng.normal(0, size, (len(centres), 3, 3)) * [1, 1, 0.7]
    shades = [
        Material(np.multiply(colour, k), grain=0.2, stains=0.2, glow=0.2) for k in (0.8, 1, 1.2)
    ]
    flat = Mesh.of(corners, shades[0])
    return Mesh(flat.corners, shades, rng.integers(0, 3, len(centres)), flat.normals)


def _shell(rng: Generator, count: int) -> np.ndarray:
    """Points about the surface of a unit ball."""
    ways = rng.normal(size=(count, 3))
    return ways / np.linalg.norm(ways, axis=1, keepdims=True) * rng.uniform(0.7, 1.15, (count, 1))


def bush(rng: Generator, count: int = 700) -> Mesh:
    """About a metre in radius."""
    colour = tint(rng, LEAVES, 0.15)
    core = lump(rng, finish(rng, [tuple(0.9 * colour)], "crust", 1.5, grain=0.2), 0.15, 4)
    outer = leaves(rng, _shell(rng, count), 1.7 / count**0.5, colour)
    return join([core.moved(scale=0.72), outer]).moved(
        (0, 0, 0.5), scale=(1, 1, rng.uniform(0.7, 1.2))
    )


def tree(rng: Generator, count: int = 1800) -> Mesh:
    """A conifer, a broadleaf or a bare tree, with about `count` leaves."""
    height, bark = (
        log_uniform(rng, 5, 17),
        finish(rng, _BARKS, "bark", 1.2, grain=0.12, stains=0.15),
    )
    radius, colour = height * rng.uniform(0.009, 0.024), tint(rng, LEAVES, 0.15)
    fork, lean = height * rng.uniform(0.22, 0.45), np.append(rng.normal(0, 0.03, 2), 1)
    sides = 10 if count > 500 else 5
    parts = [rod((0, 0, -0.5), lean * height * 0.85, radius, bark, 0.3, sides)]
    if rng.random() < 0.3:
        up = rng.random(count) ** 1.4
        tiers = 1 - 0.5 * (up * 9 % 1)
        outward = _shell(rng, count) * [1, 1, 0] * ((1.03 - up) * tiers * height * 0.26)[:, None]
        centres = outward + lean * (0.7 * fork + up * (height - 0.7 * fork))[:, None]
        return join([*parts, leaves(rng, centres, height * 0.75 / count**0.5, 0.8 * colour)])
    limbs, spread = (14 if count > 500 else 6), height * rng.uniform(0.2, 0.36)
    tips = _shell(rng, limbs) * [spread, spread, (height - fork) * 0.36] * 0.8
    tips += lean * (0.45 * fork + 0.55 * height)
    roots = lean * np.maximum(tips[:, 2:] - spread * rng.uniform(0.7, 1.3, (limbs, 1)), 0.8 * fork)
    parts.append(rod(roots, tips, 0.4 * radius, bark, 0.3, 4))
    if count > 500 and rng.random() < 0.12:
        starts = np.repeat(roots, 7, 0)
        starts += (np.repeat(tips, 7, 0) - starts) * rng.uniform(0.4, 1, (len(starts), 1))
        ends = starts + (_shell(rng, len(starts)) + [0, 0, 0.6]) * spread * 0.4
        return join([*parts, rod(starts, ends, 0.14 * radius, bark, 0.4, 3)])
    centres = tips[rng.integers(0, limbs, count)] + _shell(rng, count) * spread * 0.42
    return join([*parts, leaves(rng, centres, spread * 3.2 / count**0.5, colour)])


def tuft(rng: Generator, material: Material, blades: int = 12) -> Mesh:
    """Blades of about unit height."""
    feet = rng.normal(0, 0.15, (blades, 3)) * [1, 1, 0]
    side = rng.normal(0, 0.025, (blades, 3)) * [1, 1, 0]
    tips = 2.5 * feet + rng.normal(0, 0.15, (blades, 3)) + [0, 0, 0.9]
    return Mesh.of(np.stack([feet - side, feet + side, tips], 1), material)


def frond(rng: Generator, material: Material, width: float) -> Mesh:
    """A waving strap of unit height, as of kelp."""
    z = np.linspace(0, 1, 9)
    x, y = (0.06 * np.sin(z * rng.uniform(3, 9) + rng.uniform(0, 6)) * z for _ in range(2))
    spine = np.stack([x + rng.uniform(0, 0.5) * z * z, y, z], 1)
    side = np.stack([np.sin(2 * z), np.cos(2 * z), 0 * z], 1) * np.sin(0.2 + 2.9 * z)[:, None]
    return sheet(np.stack([spine - width * side, spine + width * side], 1), material)


def pot_plant(rng: Generator) -> Mesh:
    size = log_uniform(rng, 0.5, 1.4)
    pot = rod((0, 0, 0), (0, 0, 0.25), 0.1, finish(rng, ANYTHING), 1.35)
    strap = frond(rng, finish(rng, LEAVES, gloss=0.5, glow=0.1), 0.04)
    crown = strew(rng, strap, np.tile([0, 0, 0.2], (16, 1)), rng.uniform(0.4, 0.9, (16, 3)))
    return join([pot, crown]).moved(scale=size)


def staghorn(rng: Generator, material: Material) -> Mesh:
    """Branching coral of about unit height."""
    starts, parts = np.zeros((1, 3)), []
    for forks, length, radius in ((5, 0.4, 0.07), (3, 0.3, 0.05), (2, 0.22, 0.035)):
        starts = np.repeat(starts, forks, 0)
        ends = starts + (_shell(rng, len(starts)) + [0, 0, 0.7]) * length + 0.3 * starts
        parts.append(rod(starts, ends, radius, material, 0.7, 4))
        starts = ends
    return join(parts)

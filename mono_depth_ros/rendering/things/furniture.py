"""Furniture built from primitives."""

import numpy as np
from numpy.random import Generator

from mono_depth_ros.rendering.materials import (
    ANYTHING,
    BRIGHTS,
    CLOTHS,
    METALS,
    WHITES,
    WOODS,
    Material,
    finish,
    tint,
)
from mono_depth_ros.rendering.meshes import Mesh, ball, block, box, join, rod, sheet
from mono_depth_ros.rendering.noise import log_uniform
from mono_depth_ros.rendering.things.clutter import books, carton, trinket

_QUADRANTS = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])


def timber(rng: Generator) -> Material:
    """Wood or paint, for furniture."""
    if rng.random() < 0.6:
        return finish(rng, WOODS, "wood", gloss=rng.uniform(0, 0.7))
    return finish(rng, WHITES * 2 + METALS, grain=0.01, gloss=rng.uniform(0, 0.7))


def cloth(rng: Generator) -> Material:
    names = "speckle speckle plain stripes ornament"
    return finish(rng, CLOTHS + WHITES[:3], names, log_uniform(rng, 0.4, 1.3), stains=0.06)


def _legs(rng: Generator, x: float, y: float, height: float, side: float, wood: Material) -> Mesh:
    feet = _QUADRANTS * [x, y, 0]
    material = wood if rng.random() < 0.5 else finish(rng, METALS, gloss=1)
    if rng.random() < 0.5:
        return box(feet + [0, 0, height / 2], (side, side, height), material)
    splayed = feet * (1 + 0.2 * rng.random() ** 3)
    return rod(feet + [0, 0, height], splayed, side / 2, material, rng.uniform(0.7, 1), 8)


def table(rng: Generator, height: float = 0.74) -> Mesh:
    wood, thick = timber(rng), rng.uniform(0.02, 0.06)
    x, y = rng.uniform(0.55, 1.2) * height, rng.uniform(0.42, 0.65) * height
    if rng.random() < 0.18:
        top = rod((0, 0, height - thick), (0, 0, height), y * 1.2, wood, sides=28)
        foot = rod([(0, 0, 0)] * 2, [(0, 0, 0.03), (0, 0, height - thick)], [0.25, 0.04], wood)
        return join([top, foot])
    parts = [
        block((-x, x), (-y, y), (height - thick, height), wood),
        _legs(rng, x - 0.06, y - 0.06, height - thick, rng.uniform(0.025, 0.08), wood),
    ]
    if rng.random() < 0.5:
        parts.append(box((0, 0, height - 0.08), (2 * x - 0.14, 2 * y - 0.14, 0.08), wood))
    return join(parts)


def coffee_table(rng: Generator) -> Mesh:
    return table(rng, rng.uniform(0.4, 0.55))


def chair(rng: Generator) -> Mesh:
    wood, top = timber(rng), rng.uniform(0.8, 1.02)
    seat = cloth(rng) if rng.random() < 0.6 else wood
    parts = [
        _legs(rng, 0.19, 0.19, 0.43, rng.uniform(0.02, 0.04), wood),
        ball((0, 0, 0.45), (0.23, 0.23, 0.035), seat, 0.65, 4),
        box(
            [(-0.19, 0.2, top / 2 + 0.2), (0.19, 0.2, top / 2 + 0.2)], (0.03, 0.03, top - 0.4), wood
        ),
    ]
    half = rng.uniform(0.04, 0.2)
    parts.append(box((0, 0.2, top - half), (0.42, 0.04, 2 * half), seat))
    if half < 0.09:
        bars = [(x, 0.2, top / 2 + 0.2) for x in np.linspace(-0.1, 0.1, rng.integers(2, 5))]
        parts.append(box(bars, (0.025, 0.015, top - 0.5), wood))
    return join(parts)


def sofa(rng: Generator) -> Mesh:
    cover, seats, top = cloth(rng), int(rng.integers(1, 4)), rng.uniform(0.75, 0.95)
    half, arm, square = 0.31 * seats, rng.uniform(0.07, 0.14), rng.uniform(0.55, 0.8)
    parts = [
        ball((0, 0, 0.19), (half + arm, 0.43, 0.15), cover, 0.85),
        ball((0, 0.35, top / 2), (half + arm, 0.11, top / 2 - 0.04), cover, 0.8),
        _legs(rng, half, 0.36, 0.08, 0.05, timber(rng)),
    ]
    for side in (-1, 1):
        parts.append(ball((side * (half + arm), 0, 0.35), (arm, 0.45, 0.29), cover, square))
    for x in (np.arange(seats) - (seats - 1) / 2) * 0.62:
        parts.append(ball((x, -0.1, 0.39), (0.315, 0.36, 0.08), cover, square))
        parts.append(ball((x, 0.22, top - 0.22), (0.31, 0.11, 0.24), cover, square - 0.1))
        if rng.random() < 0.4:
            pillow = ball((0, 0, 0), (0.21, 0.07, 0.2), cloth(rng), 0.45)
            parts.append(pillow.moved((x, 0.03, 0.64), rng.normal(0, 0.3), tilt=-0.4))
    return join(parts)


def bed(rng: Generator) -> Mesh:
    wood, half, top = timber(rng), rng.choice([0.48, 0.72, 0.8, 0.95]), rng.uniform(0.48, 0.7)
    across, along = np.meshgrid(np.linspace(-1, 1, 22), np.linspace(-1, 1, 22))
    drop = np.maximum(abs(across), -along) > 0.95
    creases = sum(
        np.sin(across * a + along * b + np.sin(along * a)) for a, b in rng.normal(0, 7, (5, 2))
    )
    x = np.clip(across * 1.12, -1, 1) * (half + 0.02) + drop * np.sign(across) * 0.04
    y = np.maximum(along * 1.07, -1) * 0.98 - 0.04 * drop - 0.03
    z = np.where(drop, rng.uniform(0.08, 0.35), top) + creases * rng.uniform(0.002, 0.014)
    parts = [
        block((-half, half), (-0.98, 1), (0.15, top - 0.07), finish(rng, WHITES)),
        _legs(rng, half - 0.05, 0.92, 0.15, 0.06, wood),
        block((-half - 0.04, half + 0.04), (1, 1.06), (0, rng.uniform(0.7, 1.4)), wood),
        sheet(np.dstack([x, y, z]), cloth(rng)),
    ]
    for row in range(rng.integers(1, 3)):
        pillow = ball((0, 0, 0), (0.33 - 0.08 * row, 0.22, 0.08), cloth(rng), 0.45)
        for side in (-0.5, 0.5) if half > 0.5 else (0,):
            place = side * half, 0.78 - 0.2 * row, top + 0.12
            parts.append(pillow.moved(place, rng.normal(0, 0.1), tilt=rng.uniform(0.1, 0.9)))
    return join(parts)


def cupboard(
    rng: Generator, size: tuple[float, float, float], wood: Material, rows: int = 1
) -> Mesh:
    """A carcass with doors, or with rows of drawers, and their handles."""
    width, depth, height = size
    columns = max(round(width / (0.48 if rows == 1 else 0.7)), 1)
    w, h, front = width / columns, (height - 0.04) / rows, -depth / 2
    centres = np.array(
        [
            ((i + 0.5) * w - width / 2, front, 0.02 + (j + 0.5) * h)
            for i, j in np.ndindex(columns, rows)
        ]
    )
    gap = Material(np.multiply(wood.colour, 0.45))
    handles = centres + [0, -0.03, 0]
    if rows == 1:
        handles[:, 0] += (0.5 * w - 0.05) * (-1) ** np.arange(columns)
    grip = (0.014, 0.02, 0.12) if rows == 1 else (0.12, 0.02, 0.014)
    parts = [
        box((0, 0, height / 2), size, wood),
        box((0, front, height / 2), (width - 0.02, 0.004, height - 0.05), gap),
        box(centres, (w - 0.012, 0.03, h - 0.012), wood),
        box(handles, grip, finish(rng, METALS, gloss=1)),
    ]
    if rng.random() < 0.5 and h > 0.25:
        parts.append(box(centres, (w - 0.15, 0.045, h - 0.15), wood))
    return join(parts)


def dresser(rng: Generator) -> Mesh:
    height = rng.uniform(0.65, 1.3)
    size = rng.uniform(0.5, 1.6), rng.uniform(0.4, 0.52), height
    return cupboard(rng, size, timber(rng), round(height / 0.24) if rng.random() < 0.7 else 1)


def bedside_table(rng: Generator) -> Mesh:
    return cupboard(rng, (0.48, 0.4, rng.uniform(0.5, 0.7)), timber(rng), 2)


def wardrobe(rng: Generator) -> Mesh:
    return cupboard(rng, (rng.uniform(0.8, 2), 0.58, rng.uniform(1.8, 2.2)), timber(rng))


def fridge(rng: Generator) -> Mesh:
    steel = finish(rng, WHITES + METALS, gloss=1, grain=0.005)
    return cupboard(rng, (rng.uniform(0.6, 0.9), 0.68, rng.uniform(1.6, 1.85)), steel, 2)


def desk(rng: Generator) -> Mesh:
    wood, half = timber(rng), rng.uniform(0.55, 0.9)
    drawers = cupboard(rng, (0.42, 0.6, 0.71), wood, 3).moved((half - 0.23, 0, 0))
    top = box((0, 0, 0.73), (2 * half, 0.7, 0.035), wood)
    return join([top, drawers, box((0.03 - half, 0, 0.355), (0.03, 0.62, 0.71), wood)])


def screen(rng: Generator, width: float = 0.52) -> Mesh:
    """A monitor or a television on its foot."""
    case, height = finish(rng, METALS[1:3], gloss=0.6), 0.58 * width
    face = Material((22, 24, 28), gloss=1, grain=0)
    if rng.random() < 0.3:
        face = finish(rng, ANYTHING, "art print", width, glow=0.7)
    return join(
        [
            box([(0, 0, 0.01), (0, 0.03, 0.1)], [(0.24, 0.18, 0.02), (0.06, 0.03, 0.2)], case),
            box((0, 0, 0.12 + height / 2), (width + 0.04, 0.04, height + 0.04), case),
            box((0, -0.02, 0.12 + height / 2), (width, 0.004, height), face),
        ]
    )


def lamp(rng: Generator, height: float = 0.55) -> Mesh:
    metal, radius = finish(rng, METALS + WOODS, gloss=1), rng.uniform(0.12, 0.2)
    shade = finish(rng, WHITES, glow=rng.uniform(0.5, 2.5) * (rng.random() < 0.5))
    stem = rod([(0, 0, 0)] * 2, [(0, 0, 0.03), (0, 0, height - 0.1)], [0.7 * radius, 0.014], metal)
    return join(
        [stem, rod((0, 0, height - 0.24), (0, 0, height), radius, shade, rng.uniform(0.5, 1))]
    )


def floor_lamp(rng: Generator) -> Mesh:
    return lamp(rng, rng.uniform(1.4, 1.8))


def bookcase(rng: Generator) -> Mesh:
    wood, half, deep = timber(rng), rng.uniform(0.3, 0.65), rng.uniform(0.14, 0.2)
    levels = 0.07 + np.arange(rng.integers(3, 8)) * rng.uniform(0.3, 0.36)
    top = levels[-1]
    parts = [
        box([(0, 0, z) for z in levels], (2 * half, 2 * deep, 0.022), wood),
        box([(-half, 0, top / 2), (half, 0, top / 2)], (0.022, 2 * deep + 0.004, top + 0.03), wood),
        box((0, deep, top / 2), (2 * half, 0.008, top), wood),
    ]
    bookish = rng.uniform(0.3, 1)
    for z in levels[:-1] + 0.011:
        filled = 2 * half * min(rng.uniform(0.3, 1.4), 0.96) * (rng.random() < bookish)
        if filled:
            parts.append(books(rng, filled).moved((0.02 - half, 0.11 - deep, z)))
        for x in np.arange(filled - half + 0.14, half - 0.1, 0.24):
            parts.append(trinket(rng).moved((x, -0.03, z), rng.normal(0, 0.3), 0.85))
    return join(parts)


def rack(rng: Generator, height: float = 2.0) -> Mesh:
    """Steel shelving with cartons; pallet racking if it is high."""
    steel, large = finish(rng, METALS + BRIGHTS[1::3], gloss=0.5), height > 2.5
    half, deep, step, post = (1.35, 0.5, 1.3, 0.08) if large else (0.6, 0.23, 0.46, 0.035)
    levels = np.arange(0.12, height, step)
    parts = [
        box(_QUADRANTS * [half, deep, 0] + [0, 0, height / 2], (post, post, height), steel),
        box([(0, 0, z) for z in levels], (2 * half, 2 * deep, post), finish(rng, METALS + BRIGHTS)),
    ]
    for z in levels:
        for x in np.array([-0.66, 0, 0.66])[rng.random(3) < 0.8] * half:
            size = rng.uniform(0.6, 1, 3) * [0.62 * half, 1.9 * deep, 0.8 * step]
            parts.append(carton(rng, size).moved((x, 0, z + post / 2), rng.normal(0, 0.06)))
    return join(parts)


def stand(rng: Generator) -> Mesh:
    """A pole of 2 to 10 cm on a foot or a tripod, perhaps with a sign on top."""
    paint, radius = finish(rng, ANYTHING + METALS, gloss=0.7), log_uniform(rng, 0.01, 0.05)
    height = rng.uniform(0.9, 2.2)
    parts = [rod((0, 0, 0), (0, 0, height), radius, paint)]
    if rng.random() < 0.3:
        feet = [(0.3, 0, 0), (-0.15, 0.26, 0), (-0.15, -0.26, 0)]
        parts.append(rod(feet, [(0, 0, 0.5)] * 3, 0.01, paint, sides=6))
    elif rng.random() < 0.7:
        parts.append(rod((0, 0, 0), (0, 0, 0.025), 0.16, paint))
    if rng.random() < 0.3:
        parts.append(
            box((0, -radius, height), (0.3, 0.02, 0.35), finish(rng, ANYTHING, "print", 0.4))
        )
    return join(parts)


def curtain(rng: Generator, width: float, height: float, material: Material) -> Mesh:
    x = np.linspace(-width / 2, width / 2, max(int(width * 36), 6))
    folds = 0.03 * np.sin(x * rng.uniform(28, 48) + 2 * np.sin(x * 9 + rng.uniform(0, 6)))
    rows = [np.stack([x, folds * k, 0 * x + z], 1) for k, z in ((1.3, 0), (0.6, height))]
    return sheet(np.array(rows), material)


def radiator(rng: Generator) -> Mesh:
    ribs = [(x, 0, 0.42) for x in np.arange(-7, 8) * rng.uniform(0.045, 0.07)]
    return box(ribs, (0.035, 0.1, 0.6), Material(tint(rng, WHITES, 0.04), gloss=0.5))

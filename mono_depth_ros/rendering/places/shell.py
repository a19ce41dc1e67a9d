"""A room's floor, ceiling and walls, with doors, windows, pictures and lamps."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from mono_depth_ros.rendering.lighting import Lamp, Light
from mono_depth_ros.rendering.materials import (
    ANYTHING,
    BRIGHTS,
    CLOTHS,
    CONCRETES,
    LEAVES,
    METALS,
    WHITES,
    WOODS,
    Material,
    finish,
)
from mono_depth_ros.rendering.meshes import Mesh, ball, block, box, join, rod
from mono_depth_ros.rendering.noise import log_uniform
from mono_depth_ros.rendering.places.layout import Layout, turned, turned_bounds
from mono_depth_ros.rendering.things import furniture
from mono_depth_ros.rendering.things.street import BRICKS

_PAINTS = WHITES * 3 + [(205, 190, 160), (180, 195, 205), (185, 195, 170), (215, 195, 150)]
_PAINTS += [(190, 180, 170), (170, 110, 90), (130, 145, 165), (215, 190, 185)]
_CARPETS = [(165, 150, 128), (120, 118, 115), (90, 95, 110), (185, 172, 150), (110, 85, 70)]
_THICKNESS = 0.14
_DOOR_HEIGHT = 2.04


def _frame(
    x: float, half: float, low: float, high: float, bar: float, deep: float, paint: Material
) -> Mesh:
    """Four bars around a rectangle on a wall."""
    middle, tall = (low + high) / 2, high - low
    centres = [(x - half, 0, middle), (x + half, 0, middle), (x, 0, low), (x, 0, high)]
    sizes = [(bar, deep, tall - bar)] * 2 + [(2 * half + bar, deep, bar)] * 2
    return box(centres, sizes, paint)


class Room(Layout):
    """A box around the origin. On each wall, X runs along it and Y into it."""

    def __init__(self, rng: Generator, size: tuple[float, float, float], kind: str) -> None:
        super().__init__()
        self.rng, self.kind = rng, kind
        self.half, self.height = np.array(size[:2]) / 2, size[2]
        self.beyond: list[tuple[np.ndarray, float]] = []  # places that show through open doors
        self._windows: list[Lamp] = []
        self._trim = finish(rng, WHITES * 2 + WOODS, gloss=0.4, grain=0.01)
        self._paint = self._wall_finish()
        x, y = self.half + 3
        ceiling = finish(
            rng, WHITES, "tiles" if kind in ("office", "corridor", "hall") else "", 2.4
        )
        self.add(block((-x, x), (-y, y), (-0.2, 0), self._floor_finish()))
        self.add(block((-x, x), (-y, y), (self.height, self.height + 0.2), ceiling))
        outer = self._wall_finish()
        for wall in range(4):
            self._build_wall(wall)
            far = self.span(wall) + 3
            self.on_wall(
                wall,
                block(
                    (-far, far), (gap := rng.uniform(1.3, 2.9), gap + 0.1), (0, self.height), outer
                ),
            )

    def span(self, wall: int) -> float:
        """Half a wall's length."""
        return float(self.half[wall % 2])

    def wall_point(self, wall: int, x: float, out: float = 0, z: float = 0) -> np.ndarray:
        """The place `out` metres in front of a wall."""
        return turned((x, self.half[1 - wall % 2] - out, z), wall * math.pi / 2)

    def on_wall(self, wall: int, *meshes: Mesh) -> None:
        self.add(join(meshes).moved(self.wall_point(wall, 0), wall * math.pi / 2))

    def wall_bounds(
        self, wall: int, x: tuple[float, float], out: float, z: tuple[float, float]
    ) -> np.ndarray:
        bounds = np.array([x, (-out, 0), z]).T
        return turned_bounds(bounds, self.wall_point(wall, 0), wall * math.pi / 2)

    def contains(self, bounds: np.ndarray) -> bool:
        return bool(
            (abs(bounds[:, :2]) < self.half + 0.01).all() and bounds[1, 2] < self.height + 0.01
        )

    def _floor_finish(self) -> Material:
        rng = self.rng
        hard = self.kind in ("kitchen", "bathroom", "corridor", "hall")
        if self.kind == "warehouse" or rng.random() < 0.1:
            return finish(rng, CONCRETES, "speckle marble", 2, stains=0.05, gloss=rng.random())
        if rng.random() < (0.6 if hard else 0.1):
            period = log_uniform(rng, 1.1, 2.4)
            return finish(rng, WHITES + CONCRETES + _CARPETS, "tiles", period, gloss=rng.random())
        if rng.random() < 0.55:
            return finish(rng, WOODS, "planks", 1.6, gloss=rng.random(), stains=0.05)
        return finish(rng, _CARPETS, "speckle", log_uniform(rng, 0.2, 0.7), grain=0.02)

    def _wall_finish(self) -> Material:
        rng, draw = self.rng, self.rng.random()
        if self.kind == "warehouse" and draw < 0.7:
            return finish(rng, CONCRETES + WHITES, "bricks slats speckle", 3, stains=0.08)
        if self.kind == "bathroom" and draw < 0.6:
            return finish(rng, _PAINTS, "tiles", 0.7, gloss=0.7)
        if draw < 0.05:
            return finish(rng, BRICKS + WHITES, "bricks", 1.2)
        if draw < 0.09:
            return finish(rng, WOODS, "planks", 2)
        if draw < 0.18:
            return finish(rng, _PAINTS, "stripes stripes ornament", log_uniform(rng, 0.7, 2.5))
        return finish(rng, _PAINTS, grain=rng.uniform(0, 0.012), stains=0.012, gloss=0.1)

    def _build_wall(self, wall: int) -> None:
        rng, end = self.rng, self.span(wall)
        paint = self._paint if rng.random() < 0.85 else self._wall_finish()
        skirting, parts, start = 0.07 + 0.06 * (self.height % 0.1 > 0.05), [], -end - _THICKNESS
        dado = finish(rng, _PAINTS + WOODS + BRIGHTS) if rng.random() < 0.1 else None
        band = rng.choice([0.1, 0.85]), rng.uniform(0.92, 1.2)

        def solid(x: tuple[float, float], low: float, high: float) -> None:
            parts.append(block(x, (0, _THICKNESS), (low, high), paint))
            if low == 0:
                parts.append(block(x, (-0.015, 0), (0, skirting), self._trim))
            if dado and low == 0 and high > 1.2:
                parts.append(block(x, (-0.004, 0), band, dado))

        x = -end + rng.uniform(0.15, 1.8)
        doors = 0.7 if self.kind == "corridor" else (0.5 if wall % 2 else 0.06)
        windows = 0.12 if self.kind == "corridor" else (0.1 if wall % 2 else 0.42)
        while x < end - 1.1:
            draw, width = rng.random(), rng.uniform(0.78, 0.95)
            if draw < doors + windows:
                low, high = 0.0, _DOOR_HEIGHT
                if draw >= doors:
                    width = min(rng.uniform(0.8, 2.2), end - 0.12 - x)
                    low = rng.uniform(0.7, 1.1) if rng.random() < 0.85 else 0.15
                    high = min(
                        rng.uniform(1.95, 2.3) + 0.4 * (self.height - 2.5), self.height - 0.2
                    )
                    solid((x, x + width), 0, low)
                    parts += self._window(wall, x + width / 2, width / 2, low, high)
                elif rng.random() < 0.2:
                    width = min(rng.uniform(1, 2.2), end - 0.12 - x)
                    self.beyond.append(
                        (self.wall_point(wall, x + width / 2, -1), wall * math.pi / 2)
                    )
                else:
                    parts += self._door(wall, x + width / 2, width / 2)
                solid((start, x), 0, self.height)
                solid((x, x + width), high, self.height)
                out = 0.12 if low else 0.5
                self.taken.append(self.wall_bounds(wall, (x, x + width), out, (low + 0.3, high)))
                start = x + width
            x += width + rng.uniform(0.6, 3.2)
        solid((start, end + _THICKNESS), 0, self.height)
        if rng.random() < 0.25 and end > 1.4:  # a chimney breast or a boxed-in column
            at, half, out = rng.uniform(-end, end), rng.uniform(0.15, 0.8), rng.uniform(0.15, 0.6)
            bounds = self.wall_bounds(wall, (at - half, at + half), out, (0, self.height))
            if self.is_free(bounds):
                self.taken.append(bounds)
                parts.append(block((at - half, at + half), (-out, 0), (0, self.height), paint))
        self.on_wall(wall, *parts)

    def _door(self, wall: int, x: float, half: float) -> list[Mesh]:
        rng = self.rng
        paint = self._trim if rng.random() < 0.5 else furniture.timber(rng)
        leaf = [
            block((0, 2 * half), (0, 0.04), (0.01, _DOOR_HEIGHT), paint),
            box((2 * half - 0.11, 0.02, 1.02), (0.12, 0.14, 0.025), finish(rng, METALS, gloss=1)),
        ]
        if rng.random() < 0.6:
            panels = [(half * k, 0.02, z) for k in (0.58, 1.42) for z in (0.55, 1.48)]
            leaf.append(box(panels, (0.55 * half, 0.062, 0.72), paint))
        swing = 0.0 if rng.random() < 0.5 else rng.choice([-1, 1, 1]) * rng.uniform(0.6, 1.7)
        if swing:
            self.beyond.append((self.wall_point(wall, x, -1), wall * math.pi / 2))
        casing = _frame(x, half + 0.03, -0.1, _DOOR_HEIGHT + 0.03, 0.08, 0.05, self._trim)
        return [casing, join(leaf).moved((x - half, 0.03, 0), swing)]

    def _window(self, wall: int, x: float, half: float, low: float, high: float) -> list[Mesh]:
        rng, middle, tall = self.rng, (low + high) / 2, high - low
        glow = log_uniform(rng, 0.7, 5) if rng.random() < 0.9 else 0
        pane = finish(
            rng, [(215, 225, 240)] if glow else [(25, 28, 35)], "marble marble plain", 4, glow=glow
        )
        pane = replace(
            pane, patch_colour=LEAVES[2], patches=rng.uniform(0, 0.6) * bool(glow), grain=0.06
        )
        bars = self._trim if rng.random() < 0.65 else finish(rng, METALS)
        upright = np.linspace(x - half, x + half, rng.integers(2, 4) + int(half / 0.5))
        level = np.linspace(low, high, rng.integers(2, 5))
        parts = [
            box((x, 0.11, middle), (2 * half, 0.01, tall), pane),
            box(
                [(at, 0.09, middle) for at in upright], (rng.uniform(0.03, 0.09), 0.045, tall), bars
            ),
            box([(x, 0.09, z) for z in level], (2 * half, 0.04, rng.uniform(0.025, 0.06)), bars),
            _frame(x, half + 0.03, low - 0.03, high + 0.03, 0.07, 0.04, self._trim),
            box((x, 0, low - 0.01), (2 * half + 0.16, 0.14, 0.03), self._trim),
        ]
        if rng.random() < 0.35:
            drop = tall * min(rng.uniform(0.2, 1.4), 1)
            blind = finish(rng, WHITES, "slats", 0.8, glow=0.15 * glow)
            parts.append(box((x, 0.03, high - drop / 2), (2 * half, 0.02, drop), blind))
        if rng.random() < 0.45 and self.kind not in ("warehouse", "corridor"):
            drape, width = (
                replace(furniture.cloth(rng), glow=0.05 * glow),
                half * rng.uniform(0.4, 1.1),
            )
            hem = 0.04 if rng.random() < 0.6 else low - 0.1
            for side in (-1, 1):
                at = x + side * (half + 0.2 - width / 2), -0.11, hem
                parts.append(furniture.curtain(rng, width, high + 0.12 - hem, drape).moved(at))
            left, right = ((x + side * (half + 0.3), -0.1, high + 0.12) for side in (-1, 1))
            parts.append(rod(left, right, 0.013, bars))
        if glow:
            power = np.array([0.88, 0.97, 1.1]) * min(glow, 2.5) * half
            self._windows.append(Lamp(self.wall_point(wall, x, 0.45, middle), power, 0.4, 1.6))
        return parts

    def decorate(self) -> None:
        """Hang flat things wherever the walls are bare, and lay some on the floor."""
        rng = self.rng
        for _ in range(int(min(self.half.sum(), 12) * rng.uniform(1, 4.5))):
            wall, kind = int(rng.integers(4)), rng.random()
            half, tall, z = (
                log_uniform(rng, 0.1, 0.6),
                log_uniform(rng, 0.25, 0.9),
                rng.normal(1.58, 0.17),
            )
            if kind > 0.8:  # a switch or a socket
                half, tall, z = 0.04, 0.11, rng.choice([0.35, 1.2])
            elif kind > 0.72:  # a painted stripe, which is not a pole
                half, tall, z = log_uniform(rng, 0.015, 0.12), self.height - 0.2, self.height / 2
            x = rng.uniform(-1, 1) * (self.span(wall) - half)
            low, high = z - tall / 2, z + tall / 2
            bounds = self.wall_bounds(wall, (x - half - 0.05, x + half + 0.05), 0.15, (low, high))
            if not self.is_free(bounds) or not self.contains(bounds):
                continue
            self.taken.append(bounds)
            face = finish(
                rng, ANYTHING + WHITES * 2, "art art print", 2.5 * max(half, tall / 2), gloss=0.4
            )
            if kind > 0.72:
                face = finish(rng, WHITES if kind > 0.8 else ANYTHING)
            parts = [box((x, 0, z), (2 * half, 0.008, tall), face)]
            if kind < 0.5:
                parts.append(
                    _frame(x, half, low, high, rng.uniform(0.02, 0.06), 0.05, furniture.timber(rng))
                )
            if kind < 0.25:
                parts.append(
                    _frame(
                        x, half - 0.04, low + 0.04, high - 0.04, 0.06, 0.014, Material(WHITES[0])
                    )
                )
            self.on_wall(wall, *parts)
        if self.kind in ("warehouse", "hall", "corridor"):
            for layer in range(rng.integers(0, 5)):
                size = np.array([*(2 * self.half), 0.002 + 0.001 * layer])
                size[axis := rng.integers(2)] = log_uniform(rng, 0.04, 0.3)
                centre = np.eye(3)[axis] * rng.uniform(-1, 1) * self.half[axis]
                self.add(box(centre, size, finish(rng, BRIGHTS + WHITES + METALS, stains=0.1)))
        if rng.random() < 0.5 and self.kind != "warehouse":
            size = np.minimum(rng.uniform(0.8, 3, 2), 1.5 * self.half)
            centre = *(rng.uniform(-0.6, 0.6, 2) * (self.half - size / 2)), 0
            self.add(box(centre, (*size, 0.016), finish(rng, CLOTHS, "speckle")))
            weave = finish(
                rng, CLOTHS + _CARPETS, "ornament ornament stripes speckle", 1.4, grain=0.07
            )
            self.add(box(centre, (*(size - rng.uniform(0, 0.3)), 0.02), weave))

    def switch_on(self) -> None:
        """Fit the ceiling's lamps, and set the light from them and the windows."""
        rng = self.rng
        warmth = rng.normal(0.1, 0.13)
        colour = np.exp([warmth, 0, -1.4 * warmth])
        counts = np.ceil(self.half / (1.9 + 0.3 * (self.height - 2.5))).astype(int)
        places = [
            (*((2 * np.array(i) + 1 - counts) / counts * self.half), self.height)
            for i in np.ndindex(*counts)
        ]
        lit = rng.random() < 0.8 or not self._windows
        shade = Material((240, 238, 230), glow=4 * lit)
        if self.kind in ("office", "corridor", "hall", "warehouse"):
            self.add(box(places, (1.2, rng.uniform(0.15, 0.6), 0.08), shade))
        else:
            self.add(*(ball(place, (0.18, 0.18, 0.1), shade, rings=4) for place in places))
        reach = max(self.height * 0.8, 0.35 * self.half.max())
        lamps = [
            Lamp(
                np.subtract(places[i], (0, 0, 0.6)),
                colour * rng.uniform(0.5, 1.3),
                rng.uniform(0.15, 0.45),
                reach,
            )
            for i in rng.permutation(len(places))[: 3 * lit]
        ]
        lamps += [self._windows[i] for i in rng.permutation(len(self._windows))[:2]]
        if rng.random() < 0.3:
            place = *(rng.uniform(-0.85, 0.85, 2) * self.half), rng.uniform(1, 1.8)
            lamps.append(Lamp(place, np.array([1.2, 0.95, 0.6]), 0.15, 1))
        ambient = colour**0.6 * log_uniform(rng, 0.28, 0.75)
        self.light = Light(
            above=ambient,
            below=ambient * rng.uniform(0.65, 1) * [1.05, 1, 0.92],
            sun=(0, 0, 0),
            to_sun=rng.normal(size=3),
            lamps=lamps,
            occlusion_reach=rng.uniform(0.6, 1.4),
        )

"""Seabeds, reefs, wrecks, nets, harbours and pools, as they would look without the water."""

import math

import numpy as np
from numpy.random import Generator

from mono_depth_ros.rendering import noise
from mono_depth_ros.rendering.lighting import Light
from mono_depth_ros.rendering.materials import ANYTHING, Material, Palette, finish, tint
from mono_depth_ros.rendering.meshes import (
    Mesh,
    ball,
    block,
    box,
    join,
    lump,
    rod,
    rope,
    sheet,
    strew,
)
from mono_depth_ros.rendering.noise import log_uniform, ramp
from mono_depth_ros.rendering.places.ground import Count, Ground
from mono_depth_ros.rendering.places.layout import Cameras, Layout, Viewpoint, any_lens
from mono_depth_ros.rendering.things import clutter, people, plants, street
from mono_depth_ros.rendering.things.props import Props

# How often each kind is drawn.
KINDS = {
    "sand": 0.09,
    "rocks": 0.17,
    "reef": 0.24,
    "canyon": 0.12,
    "wreck": 0.12,
    "nets": 0.08,
    "harbour": 0.12,
    "pool": 0.06,
}
SAND = [(190, 178, 150), (200, 195, 180), (150, 140, 115), (140, 138, 130), (170, 150, 105)]
_STONE = [(125, 118, 105), (100, 100, 85), (150, 140, 120), (120, 100, 85), (85, 95, 65)]
_LIFE = [(150, 125, 70), (90, 105, 55), (165, 110, 110), (185, 175, 140), (70, 70, 58)]
_PAINT = [(130, 85, 60), (90, 90, 90), (190, 190, 180), (190, 160, 60), (70, 85, 110)]
_SUNKEN = "rowboat|barrel|crate|pallet|bicycle|shipping container|van|plastic chair|step ladder"


def sea_light(rng: Generator) -> Light:
    """Diffuse light from above. The water gives it its colour."""
    sun = rng.uniform(0.1, 0.7) * (rng.random() < 0.5)
    return Light(
        above=[1.15 - 0.8 * sun] * 3,
        below=[rng.uniform(0.2, 0.45)] * 3,
        sun=[sun] * 3,
        to_sun=(*rng.normal(0, 0.35, 2), 1),
        occlusion_reach=rng.uniform(0.8, 2.5),
        zenith=[0.2] * 3,
        horizon=[0.2] * 3,
        clouds=0,
    )


def _fouled(rng: Generator, palette: Palette, names: str = "crust stones") -> Material:
    growth = {"patch_colour": tint(rng, _LIFE + SAND[:2], 0.2), "patches": rng.uniform(0.1, 0.55)}
    grain = rng.uniform(0.06, 0.2)
    return finish(rng, palette, names, log_uniform(rng, 0.8, 4), grain=grain, stains=0.16, **growth)


def _sagging(start: np.ndarray, end: np.ndarray, sag: float) -> np.ndarray:
    along = np.linspace(0, 1, 13)[:, None]
    return start + (end - start) * along - np.array([0, 0, 4 * sag]) * along * (1 - along)


class _Seabed:
    """Has a method for each of KINDS."""

    def __init__(self, rng: Generator, kind: str, models: bool, lane: bool) -> None:
        self.rng, self.layout, self.props = (
            rng,
            Layout(light=sea_light(rng)),
            Props(rng, 15000, models),
        )
        self.lane = lane
        rugged = kind in ("rocks", "reef", "canyon")
        self.ground = ground = Ground(120, 0.17 if rugged else 0.5, 141 if rugged else 61)
        if kind == "pool":
            return
        ground.z += ground.waves(rng, 90) * rng.uniform(0.05, 0.5)
        if rugged:
            patch, period = ground.waves(rng, 30), log_uniform(rng, 12, 45)
            crags = ground.waves(rng, period, noise.STONES)
            cover = rng.uniform(-1.8, 0.3)
            ground.z += (
                (crags + 1) * ramp(patch, cover, cover + 1) * period * rng.uniform(0.003, 0.011)
            )
            for side in rng.permutation([-1, 1])[: rng.integers(1, 3) * (kind == "canyon")]:
                beyond = side * ground.y - rng.uniform(1.5, 3) + 0.5 * patch + 0.15 * crags
                top = rng.uniform(2, 9)
                ground.z += top * np.tanh(np.maximum(beyond, 0) * rng.uniform(0.8, 3.5) / top)
        if rugged and rng.random() < 0.75:
            bed = _fouled(rng, _STONE + SAND[2:])
        else:
            weed = {
                "patch_colour": tint(rng, _STONE + _LIFE),
                "patches": max(rng.uniform(-0.2, 0.35), 0),
            }
            grain = rng.uniform(0.02, 0.1)
            bed = finish(
                rng,
                SAND,
                "ripples ripples speckle stones",
                log_uniform(rng, 2, 6),
                grain=grain,
                stains=0.07,
                **weed,
            )
        self.layout.add(ground.mesh(bed))

    def grow(self, mesh: Mesh, count: float, radius: float, low: float, high: float) -> None:
        """Strew copies of a thing of unit size, in clumps."""
        rng = self.rng
        spots = self.ground.spots(rng, count, radius)
        if len(spots) > 8:
            centres = spots[rng.integers(0, len(spots) // 4, len(spots)), :2]
            spots = self.ground.under(*(centres + rng.normal(0, 2 * high + 0.2, centres.shape)).T)
        sizes = np.exp(rng.uniform(math.log(low), math.log(high), (len(spots), 1)))
        sizes = sizes * rng.uniform(0.7, 1.25, (len(spots), 3))
        kept = (
            (abs(spots[:, 1]) > 1.4 * sizes.max(1) + 0.3) | (sizes[:, 2] < 0.15) | (not self.lane)
        )
        self.layout.add(strew(rng, mesh, spots[kept], sizes[kept]))

    def stones(self, amount: float) -> None:
        rng = self.rng
        for count, radius, low, high, rings in (
            (600, 7, 0.03, 0.14, 3),
            (220, 9, 0.1, 0.4, 5),
            (30, 14, 0.35, 1.2, 12),
        ):
            for _ in range(2):
                rock = lump(rng, _fouled(rng, _STONE), rng.uniform(0.12, 0.28), rings)
                self.grow(
                    rock.moved(scale=(1, 0.85, 0.7)),
                    count * amount * rng.random(),
                    radius,
                    low,
                    high,
                )

    def weed(self) -> None:
        rng, green = self.rng, finish(self.rng, _LIFE[:2], "speckle", stains=0.2, glow=0.15)
        if rng.random() < 0.5:
            self.grow(plants.tuft(rng, green), rng.uniform(100, 900), 9, 0.15, 0.6)
        else:
            kelp = strew(
                rng, plants.frond(rng, green, 0.03), np.zeros((4, 3)), rng.uniform(0.6, 1, 4)
            )
            self.grow(kelp, rng.uniform(30, 160), 11, 0.4, log_uniform(rng, 0.8, 4))

    def fish(self) -> None:
        rng = self.rng
        skin = finish(rng, ANYTHING, "stripes plain", 0.8, gloss=0.5)
        tail = Mesh.of([[(0.35, 0, 0), (0.7, 0, 0.18), (0.7, 0, -0.18)]], skin)
        body = join([ball((0, 0, 0), (0.5, 0.08, 0.2), skin, rings=4), tail])
        spots = self.ground.spots(rng, log_uniform(rng, 3, 60), 6)
        spots[:, 2] += rng.uniform(0.5, 2.5, len(spots))
        spots = spots[(abs(spots[:, 1]) > 0.6) | (not self.lane)]
        self.layout.add(strew(rng, body, spots, rng.uniform(0.1, 0.35, len(spots))))

    def stand(self, mesh: Mesh, at: np.ndarray, tilt: float = 0, yaw: float | None = None) -> None:
        placed = mesh.moved(at, self.rng.uniform(0, 2 * math.pi) if yaw is None else yaw, tilt=tilt)
        bounds = placed.bounds()
        if not (self.lane and bounds[0, 1] < 0.4 and bounds[1, 1] > -0.4):
            self.layout.add(placed)
            self.layout.subjects.append(bounds)

    def ropes(self, count: Count) -> None:
        rng = self.rng
        for foot in self.ground.spots(rng, count, 7):
            line, radius = (
                _fouled(rng, _PAINT + SAND, "slats speckle"),
                log_uniform(rng, 0.008, 0.04),
            )
            top = np.array([*rng.normal(0, 1.5, 2), rng.uniform(4, 12)])
            if rng.random() < 0.3:
                top = np.array([*rng.normal(0, 5, 2), rng.uniform(0.5, 3)])
            parts = [rope(_sagging(np.zeros(3), top, rng.uniform(0, 0.4)), radius, line)]
            parts += [
                ball(top, [0.18] * 3, line),
                box((0, 0, 0.05), (0.4, 0.4, 0.3), _fouled(rng, _STONE)),
            ]
            self.stand(join(parts), foot)
            self.layout.uprights.append(foot)

    def junk(self, count: Count) -> None:
        rng = self.rng
        for spot in self.ground.spots(rng, count, 8):
            draw, paint = rng.random(), _fouled(rng, _PAINT, "speckle marble crust")
            if draw < 0.2:  # a tyre
                angle = np.linspace(0, 2 * math.pi, 15)
                thing = rope(
                    0.3 * np.stack([np.cos(angle), np.sin(angle), 0 * angle + 0.3], 1),
                    0.1,
                    paint,
                    8,
                )
            elif draw < 0.4:  # a pipe with flanges
                radius, joints = (
                    log_uniform(rng, 0.05, 0.45),
                    np.outer(np.arange(-4, 5) * 3, [1, 0, 0]),
                )
                thing = join(
                    [
                        rod(joints[0], joints[-1], radius, paint, sides=16),
                        rod(joints, joints + [0.1, 0, 0], 1.3 * radius, paint, sides=16),
                    ]
                )
                self.stand(thing, spot + [0, 0, radius])
                continue
            else:
                thing = self.props.get(
                    _SUNKEN, street.barrel if draw < 0.7 else clutter.carton, 0.4
                )
                thing = Mesh.of(thing.corners, paint, thing.normals)
            self.stand(thing, spot - [0, 0, 0.05], rng.normal(0, 0.4))

    def sand(self) -> None:
        self.stones(0.2 * self.rng.random() ** 2)
        self.ropes(self.rng.integers(0, 3))

    def rocks(self) -> None:
        self.stones(self.rng.uniform(0.5, 1.4))

    canyon = rocks

    def reef(self) -> None:
        rng = self.rng
        self.stones(0.4)
        for _ in range(3):
            head = lump(rng, _fouled(rng, _LIFE + _STONE), rng.uniform(0.08, 0.25), 8)
            self.grow(head.moved((0, 0, 0.3)), rng.uniform(20, 70), 9, 0.12, 0.8)
        knobs = strew(
            rng,
            lump(rng, _fouled(rng, _LIFE), 0.1, 3),
            rng.normal(0, 0.4, (16, 3)),
            rng.uniform(0.2, 0.45, 16),
        )
        self.grow(knobs.moved((0, 0, 0.3)), rng.uniform(15, 50), 8, 0.2, 0.7)
        self.grow(plants.staghorn(rng, _fouled(rng, _LIFE)), rng.uniform(0, 30), 8, 0.2, 0.7)
        coral = _fouled(rng, _LIFE)
        plate = join(
            [
                lump(rng, coral, 0.15).moved((0, 0, 0.6), scale=(1, 1, 0.1)),
                rod((0, 0, -0.3), (0, 0, 0.6), 0.2, coral),
            ]
        )
        self.grow(plate, rng.uniform(0, 25), 9, 0.2, 0.7)

    def wreck(self) -> None:
        rng, steel = self.rng, _fouled(self.rng, _PAINT, "crust planks marble tiles")
        half = log_uniform(rng, 3, 14)
        beam, high = half * rng.uniform(0.22, 0.32), half * rng.uniform(0.2, 0.3)
        along, around = np.meshgrid(np.linspace(-1, 1, 21), np.linspace(0, math.pi, 11))
        fullness = np.sqrt(1.001 - np.maximum(along, -0.7) ** 2)
        hull = np.dstack(
            [along * half, -np.cos(around) * beam * fullness, high * (1 - np.sin(around) ** 0.7)]
        )
        hull[-1, :, 2] = high
        parts = [sheet(hull[: rng.choice([11, 11, 7]), ::-1], steel)]
        parts += [rope(hull[:, i], 0.015 * beam + 0.03, steel, 4) for i in range(1, 20, 2)]
        parts.append(rod(hull[0, 1:-1:2], hull[-1, 1:-1:2], 0.06, steel, sides=4))
        for rail in (hull[0], hull[-1]):
            parts += [
                rod(rail, rail + [0, 0, 0.9], 0.025, steel, sides=6),
                rope(rail + [0, 0, 0.9], 0.025, steel),
            ]
        if rng.random() < 0.7:
            parts.append(sheet(hull[[0, -1], : rng.integers(8, 22)], steel))
            parts.append(box((-0.3 * half, 0, high + 1), (0.45 * half, beam, 2), steel))
            ports = [(x * half, 0, high + 1.3) for x in (-0.45, -0.3, -0.15)]
            parts.append(box(ports, (0.08 * half, beam + 0.02, 0.5), Material((25, 28, 28))))
        parts.append(rod((0.3 * half, 0, 0), (0.3 * half, 0, high + 0.6 * half), 0.09, steel))
        at = self.ground.under(rng.normal(0, 2), (beam + high + 2) * rng.choice([-1, 1])) - [
            0,
            0,
            0.2 * high,
        ]
        self.stand(join(parts), at, rng.normal(0, 0.3), rng.normal(0, 0.1))
        self.layout.subjects *= 5
        self.stones(0.25)
        self.junk(rng.integers(2, 7))

    def nets(self) -> None:
        rng = self.rng
        for spot in self.ground.spots(rng, rng.integers(1, 4), 5, 1):
            twine, mesh_size = _fouled(rng, _PAINT + _LIFE, "speckle"), log_uniform(rng, 0.07, 0.3)
            x, z = np.meshgrid(np.linspace(-3.5, 3.5, 9), np.arange(0, 4.5, mesh_size))
            up, across = np.meshgrid(np.linspace(0, 4.5, 7), np.arange(-3.5, 3.5, mesh_size))
            belly, parts = rng.normal(0, 0.5), []
            for a, b in ((x, z), (across, up)):
                lines = np.dstack([a, belly * np.cos(0.7 * a) * np.sin(0.6 * b + 0.3), b])
                parts.append(rod(lines[:, :-1], lines[:, 1:], mesh_size * 0.045, twine, sides=3))
            ends = np.array([(-3.5, 0, -0.5), (3.5, 0, -0.5)])
            parts.append(rod(ends, ends + [0, 0, 5.5], 0.06, twine))
            self.stand(join(parts), spot)
            self.layout.uprights += [spot] * 3
        self.ropes(rng.integers(2, 7))
        self.stones(0.15)

    def harbour(self) -> None:
        rng, layout = self.rng, self.layout
        timber, radius, step = (
            _fouled(rng, _STONE + _PAINT),
            log_uniform(rng, 0.07, 0.4),
            rng.uniform(2, 4),
        )
        rows = int(rng.integers(2, 5))
        feet = self.ground.under(*((np.array(list(np.ndindex(9, rows))) - [4, 0.5]) * step).T)
        layout.add(
            rod(
                feet - [0, 0, 1],
                feet + [0, 0, 14],
                radius,
                timber,
                sides=int(rng.choice([4, 14, 14])),
            )
        )
        layout.uprights += list(feet)
        braced = feet[:-rows][rng.random(len(feet) - rows) < 0.3]
        layout.add(
            rod(braced + [0, 0, 0.6], braced + [step, 0, rng.uniform(0.6, 4)], radius / 2, timber)
        )
        growth = feet[rng.integers(0, len(feet), 450)] + rng.normal(0, 0.35 * radius, (450, 3))
        growth[:, 2] += rng.uniform(0, 6, 450)
        layout.add(
            strew(
                rng,
                lump(rng, _fouled(rng, _LIFE), 0.2, 3),
                growth,
                radius * rng.uniform(0.4, 0.8, 450),
            )
        )
        if rng.random() < 0.6:
            y = rows * step
            layout.add(
                block((-40, 40), (y, y + 3), (-3, 14), _fouled(rng, _STONE, "bricks crust tiles"))
            )
        if rng.random() < 0.6:  # a moored boat's hull
            hull = ball(
                (0, 0, 0), (rng.uniform(4, 9), 1.8, 1.3), _fouled(rng, _PAINT, "speckle"), 0.15, 12
            )
            self.stand(
                hull, np.array([rng.normal(0, 3), -step / 2 - 2.4, rng.uniform(3, 5)]), yaw=0
            )
        self.ropes(rng.integers(1, 5))
        self.junk(rng.integers(2, 8))
        self.stones(0.2)

    def pool(self) -> None:
        rng, layout = self.rng, self.layout
        x, y, depth = rng.uniform(6, 13), rng.uniform(3.5, 7), rng.uniform(2.5, 5)
        liner = finish(
            rng,
            [(200, 220, 230), (225, 228, 225), (130, 180, 215), (160, 160, 155)],
            "tiles tiles speckle",
            log_uniform(rng, 0.5, 1.5),
        )
        layout.add(block((-x, x), (-y, y), (-1, 0), liner))
        centres = [(-x - 1, 0, 0), (x + 1, 0, 0), (0, -y - 1, 0), (0, y + 1, 0)]
        layout.add(
            box(centres, [(2, 2 * y, 2 * depth)] * 2 + [(2 * x + 4, 2, 2 * depth)] * 2, liner)
        )
        lanes, dark = np.arange(1.2 - y, y - 0.5, 2.2), finish(rng, [(30, 40, 70)])
        layout.add(box([(0, at, 0) for at in lanes], (2 * x - 3, 0.25, 0.006), dark))
        layout.add(
            box(
                [(s * x, at, depth / 2) for at in lanes for s in (-1, 1)],
                (0.006, 0.25, depth - 1),
                dark,
            )
        )
        for spot in self.ground.spots(rng, rng.integers(2, 6), y - 1):  # gates, as in a contest
            paint, half, top = finish(rng, ANYTHING), rng.uniform(0.4, 1.2), rng.uniform(1, 2.2)
            gate = rope(
                np.array([(0, 0, 0), (0, 0, top), (2 * half, 0, top), (2 * half, 0, 0)]),
                log_uniform(rng, 0.012, 0.05),
                paint,
                10,
            )
            self.stand(gate if rng.random() < 0.7 else clutter.carton(rng), spot)
            layout.uprights.append(spot)


def lay_out(rng: Generator, kind: str, models: bool, lane: bool = False) -> tuple[Layout, Cameras]:
    """A place of one of KINDS. With `lane`, nothing tall stands on the X axis."""
    maker = _Seabed(rng, kind, models, lane)
    getattr(maker, kind)()
    layout, ground = maker.layout, maker.ground
    layout.level = ground.height
    if kind != "pool":
        for extra, odds in ((maker.weed, 0.3), (maker.fish, 0.35)):
            if rng.random() < odds:
                extra()
        maker.junk(rng.integers(1, 4) * (rng.random() < 0.3))
    if rng.random() < 0.2:
        suit = finish(rng, [(35, 35, 40)], "art speckle")
        body = people.person(rng)
        diver = join(
            [
                Mesh.of(body.corners, suit, body.normals),
                rod((0, 0.2, 0.9), (0, 0.2, 1.5), 0.09, finish(rng, ANYTHING)),
            ]
        )
        maker.stand(
            diver, ground.spots(rng, 1, 3)[0] + [0, 0, rng.uniform(0.6, 1.6)], rng.uniform(0.8, 1.6)
        )
    built = kind in ("wreck", "nets", "harbour", "pool")

    def camera(rng: Generator, draw: float) -> Viewpoint:
        if (layout.subjects or layout.uprights) and draw < (0.6 if built else 0.15):
            look = layout.close_look(rng)
            return look._replace(position=np.add(look.position, (0, 0, rng.uniform(0.1, 1.3))))
        x, y = rng.normal(0, (2.3, 1.2 if kind in ("canyon", "pool") else 2.3))
        steep = draw > 0.82
        height = log_uniform(rng, 0.7, 5) if steep else log_uniform(rng, 0.3, 3)
        pitch = min(rng.uniform(45, 100), 90) if steep else rng.triangular(-8, 20, 55)
        return Viewpoint(
            (x, y, ground.height(x, y) + height), rng.uniform(0, 360), pitch, any_lens(rng)
        )

    return layout, camera

"""Streets, yards, woods, and open country, under the sky."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from mono_depth_ros.rendering.lighting import Light
from mono_depth_ros.rendering.materials import (
    CONCRETES,
    METALS,
    Material,
    finish,
    tint,
)
from mono_depth_ros.rendering.meshes import Mesh, box, join, lump, rod, strew
from mono_depth_ros.rendering.noise import log_uniform, ramp
from mono_depth_ros.rendering.places.ground import Count, Ground
from mono_depth_ros.rendering.places.layout import Cameras, Layout, Viewpoint, any_lens
from mono_depth_ros.rendering.places.road import ASPHALT, KERB, Road, paving
from mono_depth_ros.rendering.things import clutter, furniture, people, plants, street
from mono_depth_ros.rendering.things.props import Props

KINDS = {"street": 0.4, "yard": 0.24, "woods": 0.2, "country": 0.16}  # how often each is drawn
_GRASS = [(95, 120, 62), (82, 108, 58), (118, 130, 72), (105, 112, 72), (148, 140, 92)]
_SOIL = [(135, 112, 85), (165, 148, 118), (100, 85, 68), (180, 162, 120), (135, 130, 120)]
_TREES = "acacia|exterior/ficus|.*coconut tree|copper beech|cypress|.* maple|poplar|palm tree|pine"
_ON_PAVEMENTS = (
    "bike|bicycle|motorbike|scooter|yamaha .*|.*trashcan|fire hydrant|mailbox|exterior/.*bench|cone"
    "|recycling bin|plant box|pedestrian railing|classic lamppost|park light|stroller|dog"
)
_IN_YARDS = (
    "exterior/(.*chair|.*table|.*bench|.*swing|.*hut|.*hedge|umbrella|bush|barnum|camping tent)"
    "|wheelbarrow|trampoline|football goal|mower|barrel|crate|pallet|step ladder|horse|fork lift"
    "|shipping container|wood logs|seesaw|fountain"
)


def daylight(rng: Generator) -> Light:
    """Sun or overcast, at any time of day."""
    height, bearing = math.radians(rng.uniform(10, 75)), rng.uniform(0, 2 * math.pi)
    sunny = rng.random() < 0.6
    low = math.exp(-3 * height)
    sun = np.array([1, 0.95 - 0.25 * low, 0.85 - 0.55 * low]) * rng.uniform(0.6, 1.7) * sunny
    above = np.array([0.42, 0.48, 0.6] if sunny else [0.95, 0.98, 1.05]) * rng.uniform(0.75, 1.2)
    bright = log_uniform(rng, 0.8, 1.7)
    blue = rng.uniform(0.4, 1) if sunny else rng.uniform(0, 0.25)
    return Light(
        above=above,
        below=above.mean() * np.array([0.4, 0.39, 0.33]) + 0.08 * sun,
        sun=sun,
        to_sun=(
            math.cos(bearing) * math.cos(height),
            math.sin(bearing) * math.cos(height),
            math.sin(height),
        ),
        occlusion_reach=rng.uniform(2.5, 6),
        zenith=bright * (0.8 - blue * np.array([0.7, 0.52, 0.1])),
        horizon=bright * (0.85 - blue * np.array([0.25, 0.14, 0])),
        clouds=rng.uniform(0, 0.6) if sunny else rng.uniform(0.4, 1),
        visibility=log_uniform(rng, 300, 6000),
    )


def turf(rng: Generator, bare: float = 0.25) -> Material:
    """Grass with bare patches, or soil with green ones."""
    main, other = (_SOIL, _GRASS) if rng.random() < bare else (_GRASS, _SOIL + _GRASS)
    names = "stones speckle crust" if main is _SOIL else "grass"
    patches = {"patch_colour": tint(rng, other), "patches": rng.uniform(0.05, 0.5)}
    return finish(rng, main, names, log_uniform(rng, 1.5, 4), grain=0.14, stains=0.12, **patches)


class _Landscaper:
    """Has a method for each of KINDS."""

    def __init__(self, rng: Generator, kind: str, models: bool) -> None:
        self.rng, self.layout, self.props = (
            rng,
            Layout(light=daylight(rng)),
            Props(rng, 65000, models),
        )
        self.ground = ground = Ground(3000, 2.5, 61)
        distance, wild = np.hypot(ground.x, ground.y), kind in ("woods", "country")
        ground.z += ground.waves(rng, 7000) * ramp(distance, 250, 1500) * log_uniform(rng, 3, 110)
        if wild:
            ground.z += ground.waves(rng, 300) * log_uniform(rng, 0.3, 4)
        self.turf = turf(rng, 0.35 if wild else 0.15)
        self.layout.add(ground.mesh(self.turf))
        self.half_road = 0.0

    def scatter(
        self, make: Callable[[], Mesh | None], count: Count, radius: float, inner: float = 0
    ) -> None:
        for spot in self.ground.spots(self.rng, count, radius, inner):
            if (mesh := make()) is not None:
                self.stand(mesh, spot, self.rng.uniform(0, 2 * math.pi))

    def stand(self, mesh: Mesh, at: np.ndarray | tuple[float, float, float], yaw: float) -> None:
        placed = self.layout.put(mesh, at, yaw)
        if placed is not None and np.ptp(self.layout.taken[-1], axis=0)[:2].max() < 1.3:
            self.layout.note_uprights(self.rng, placed)

    def open_spots(self, spots: np.ndarray, margin: float = 0.5) -> np.ndarray:
        """Those that are off the road and not in anything."""
        spots = spots[abs(spots[:, 1]) >= self.half_road]
        if not self.layout.taken:
            return spots
        low, high = np.array(self.layout.taken)[:, :, :2].transpose(1, 0, 2)
        inside = (spots[:, None, :2] > low - margin) & (spots[:, None, :2] < high + margin)
        return spots[~inside.all(2).any(1)]

    def grow(self, mesh: Mesh, spots: np.ndarray, low: float, high: float) -> None:
        sizes = np.exp(self.rng.uniform(math.log(low), math.log(high), len(spots)))
        self.layout.add(strew(self.rng, mesh, spots, sizes))

    def trees(self, near: Count, middle: Count, far: Count) -> None:
        """Trees within 25, 70 and 300 m, in ever less detail."""
        rng, spots = self.rng, self.ground.spots
        for group in np.array_split(self.open_spots(spots(rng, near, 25)), 3):
            if len(group):
                self.grow(self.props.get(_TREES, plants.tree, 0.4, len(group)), group, 0.7, 1.25)
                self.layout.uprights += list(group)
        for count, radius, inner, leaves in ((middle, 70, 25, 450), (far, 300, 70, 70)) * 2:
            self.grow(
                plants.tree(rng, leaves),
                self.open_spots(spots(rng, count // 2, radius, inner)),
                0.7,
                1.3,
            )

    def undergrowth(self, lushness: float) -> None:
        rng = self.rng

        def spots(count: float, radius: float) -> np.ndarray:
            return self.open_spots(
                self.ground.spots(rng, count * lushness * rng.random(), radius), 0
            )

        self.grow(plants.bush(rng), spots(16, 22), 0.3, 1.4)
        self.grow(plants.bush(rng, 90), spots(70, 80), 0.4, 1.5)
        blades = Material(np.multiply(tint(rng, _GRASS), 1.1), stains=0.2, glow=0.2)
        self.grow(plants.tuft(rng, blades), spots(700, 16), 0.1, rng.uniform(0.2, 0.7))
        stone = finish(rng, CONCRETES + _SOIL, "stones marble crust", 2, grain=0.12, stains=0.15)
        self.grow(
            lump(rng, stone, 0.16, 5).moved(scale=(1, 0.8, 0.6)),
            spots(40, 22),
            0.05,
            log_uniform(rng, 0.2, 1.5),
        )

    def person(self) -> Mesh:
        return self.props.get(people.MODELS, people.person, 0.65)

    def street(self) -> None:
        rng, props = self.rng, self.props
        road = Road(rng, self.layout)
        self.half_road = road.edge - 0.8
        light, tree = street.street_light(rng), plants.tree(rng, 1100)
        for side in (-1, 1):
            road.line_with_houses(side)
            road.line_with_lights(side, light)
            if rng.random() < 0.55:
                row = np.arange(-60, 70, rng.uniform(9, 20))
                self.grow(tree, self.ground.under(row, 0 * row + side * (road.edge - 0.6)), 0.6, 1)
        road.add_traffic(props)
        props.allow(16000)
        for _ in range(rng.integers(8, 22)):
            thing = (
                self.person() if rng.random() < 0.3 else props.get(_ON_PAVEMENTS, street.pole, 0.35)
            )
            self.stand(thing, road.footing(), rng.uniform(0, 2 * math.pi))
        self.trees(0 if road.in_town else 5, rng.integers(0, 50), rng.integers(40, 300))
        self.undergrowth(0 if road.in_town else 0.6)

    def yard(self) -> None:
        rng, props = self.rng, self.props
        paved = rng.random() < 0.6
        if paved:
            cover = (
                paving(rng)
                if rng.random() < 0.6
                else finish(rng, ASPHALT, "speckle stones", 2, stains=0.1)
            )
            self.layout.add(box((*rng.normal(0, 3, 2), 0), (*rng.uniform(10, 50, 2), 0.02), cover))
        for spot in self.ground.spots(rng, rng.integers(3, 14), 45, 12):
            self.layout.put(
                street.building(rng, int(rng.integers(1, 5))), spot, rng.integers(4) * math.pi / 2
            )
        for spot in self.ground.spots(rng, rng.integers(1, 5), 15, 3):
            self.layout.put(
                street.fence(rng, rng.uniform(4, 16)), spot, rng.integers(2) * math.pi / 2
            )
        self.scatter(self.person, rng.integers(1, 6), 11)
        self.scatter(lambda: props.get(street.CARS, street.car, 0.9), rng.integers(0, 4), 18, 3)
        self.scatter(lambda: street.pole(rng), rng.integers(3, 10), 12)
        builders = street.barrel, clutter.carton, furniture.table, furniture.chair, clutter.bin_

        def thing(names: str) -> Mesh:
            return props.get(names, builders[rng.integers(len(builders))])

        self.scatter(lambda: thing(_IN_YARDS), rng.integers(3, 9), 12)
        self.scatter(lambda: thing(_ON_PAVEMENTS), rng.integers(3, 9), 12)
        self.trees(rng.integers(2, 9), rng.integers(4, 24), 80)
        self.undergrowth(0.3 if paved else 1)

    def woods(self) -> None:
        rng = self.rng
        self.scatter(self.person, rng.integers(0, 3), 10)
        self.trees(rng.integers(10, 26), rng.integers(30, 70), 160)
        for _ in range(2):  # slender trunks, whose crowns are lost among the others
            bark = finish(rng, _SOIL + METALS[1:2], "bark", stains=0.2, grain=0.12)
            trunk = rod(
                (0, 0, -0.3), (rng.normal(0, 0.4), 0, 8), log_uniform(rng, 0.03, 0.14), bark, 0.5, 8
            )
            crown = plants.leaves(
                rng, rng.normal((0, 0, 7), (0.8, 0.8, 1.2), (90, 3)), 0.24, tint(rng, _GRASS)
            )
            spots = self.ground.spots(rng, rng.integers(10, 60), 28)
            self.grow(join([trunk, crown]), spots, 0.5, 1.5)
            self.layout.uprights += list(spots[:8])
        log = rod((-1.5, 0, 0.05), (1.5, 0, 0.2), 0.1, bark, 0.7, 8)
        self.grow(log, self.ground.spots(rng, rng.integers(0, 20), 20), 0.3, 2)
        self.undergrowth(1.5)

    def country(self) -> None:
        rng = self.rng
        for spot in self.ground.spots(rng, rng.integers(0, 7), 90, 15):
            self.layout.put(street.building(rng, 1), spot, rng.integers(4) * math.pi / 2)
        self.scatter(self.person, rng.integers(0, 4), 14)
        self.scatter(
            lambda: self.props.get(f"{street.CARS}|horse|camping tent", street.car),
            rng.integers(0, 4),
            25,
        )
        self.scatter(lambda: street.pole(rng), rng.integers(3, 9), 14)
        row = np.arange(-30, 30, rng.uniform(2, 4))
        posts = self.ground.under(row, row * rng.normal(0, 1) + rng.normal(0, 5))
        wood = finish(rng, _SOIL, "bark")
        self.layout.add(rod(posts, posts + [0, 0, 1.2], 0.045, wood, sides=6))
        self.layout.add(
            rod(
                posts[1:] + [0, 0, 1],
                posts[:-1] + [0, 0, 1],
                log_uniform(rng, 0.008, 0.04),
                wood,
                sides=4,
            )
        )
        self.trees(rng.integers(0, 7), rng.integers(2, 40), rng.integers(30, 300))
        self.undergrowth(2)


def lay_out(rng: Generator, kind: str, models: bool) -> tuple[Layout, Cameras]:
    """A place of one of KINDS. A street runs along X."""
    maker = _Landscaper(rng, kind, models)
    getattr(maker, kind)()
    layout, ground = maker.layout, maker.ground
    layout.subjects = [b for b in layout.subjects if abs(b.mean(0)[:2]).max() < 30]

    def level(x: float, y: float) -> float:
        return ground.height(x, y) + KERB * (kind == "street")

    layout.level = level

    def camera(rng: Generator, draw: float) -> Viewpoint:
        yaw = rng.uniform(0, 360)
        if draw < 0.3:
            return layout.close_look(rng)
        x, y = rng.normal(0, 6, 2)
        if kind == "street":
            x, y = rng.uniform(-30, 30), rng.uniform(-1, 1) * maker.half_road
            if rng.random() < 0.7:
                yaw = rng.choice([0, 180]) + rng.normal(0, 6 if rng.random() < 0.6 else 35)
        if draw < (0.72 if kind == "street" else 0.56):  # in a hand or on a car
            height, pitch = rng.uniform(1.2, 1.9), rng.normal(2, 5)
        elif draw < (0.8 if kind == "street" else 0.68):  # on a ground robot
            height, pitch = log_uniform(rng, 0.1, 1), rng.normal(4, 8)
        else:  # on a drone
            height = log_uniform(rng, 1.5, 30)
            pitch = (
                rng.triangular(-8, 15, 50) if rng.random() < 0.6 else min(rng.uniform(40, 105), 90)
            )
        return Viewpoint(
            (x, y, level(x, y) + height), yaw, pitch, any_lens(rng), min(2 * height, 1.4)
        )

    return layout, camera

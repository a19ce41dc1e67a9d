"""A straight road along X, with its markings, pavements, houses and traffic."""

import math

import numpy as np
from numpy.random import Generator

from mono_depth_ros.rendering.materials import BRIGHTS, CONCRETES, WHITES, Material, finish
from mono_depth_ros.rendering.meshes import Mesh, block, box
from mono_depth_ros.rendering.places.layout import Layout
from mono_depth_ros.rendering.things import street
from mono_depth_ros.rendering.things.props import Props

ASPHALT = [(95, 95, 98), (125, 124, 122), (72, 74, 78), (145, 142, 136)]
KERB = 0.12  # metres
_LORRIES = "truck|(city )?bus|van"


def paving(rng: Generator) -> Material:
    palette = CONCRETES * 2 + street.BRICKS[1:]
    return finish(rng, palette, "tiles bricks speckle", 2.6, grain=0.06, stains=0.09)


class Road:
    """The kerbs are `half` metres from the middle, and the pavements end at `edge`."""

    def __init__(self, rng: Generator, layout: Layout) -> None:
        self.rng, self.layout = rng, layout
        self.lanes, self.in_town = int(rng.choice([2, 2, 3, 4, 5])), rng.random() < 0.5
        self.half = half = 1.7 * self.lanes + rng.uniform(0, 1.5)
        self.edge = half + rng.uniform(1.5, 4)
        wear = rng.uniform(0.03, 0.12)
        asphalt = finish(rng, ASPHALT, "speckle marble", 4, grain=0.07, stains=wear, gloss=0.15)
        self._paving = paving(rng)
        paint = finish(rng, WHITES * 2 + BRIGHTS[2:3], grain=0.08, stains=0.1)
        self._junction = junction = rng.uniform(-60, 60)
        layout.add(block((-250, 250), (-half, half), (-1, 0.01), asphalt))
        layout.add(block((junction - 4, junction + 4), (-200, 200), (-1, 0.008), asphalt))
        if rng.random() < 0.85:
            between = np.linspace(-half, half, self.lanes + 1)[1:-1]
            dashes = [(x, y, 0.01) for x in range(-120, 120, 9) for y in between]
            layout.add(box(dashes, (rng.choice([3, 3, 9]), 0.13, 0.006), paint))
            borders = [(0, side * (half - 0.35), 0.01) for side in (-1, 1)]
            layout.add(box(borders, (500, 0.12, 0.004), paint))
        if rng.random() < 0.5:
            zebra = [(junction - 7, y, 0.01) for y in np.arange(0.8 - half, half - 0.5)]
            layout.add(box(zebra, (3, 0.5, 0.008), paint))

    def line_with_houses(self, side: int) -> None:
        """Pave and build on the side where Y has this sign."""
        rng, layout, town, yaw = self.rng, self.layout, self.in_town, 0 if side > 0 else math.pi
        across = side * self.half, side * (self.edge + 8 * town)
        for along in ((-250, self._junction - 4), (self._junction + 4, 250)):
            layout.add(block(along, across, (-1, KERB), self._paving))
        x, setback = -110.0, rng.uniform(0, 2) if town else rng.uniform(3, 14)
        built = rng.uniform(0.5, 1.2) * (rng.random() < 0.85)
        while x < 110:
            house = street.building(rng, int(rng.integers(2, 7) if town else rng.integers(1, 3)))
            wide, deep, _ = house.bounds()[1]
            if abs(x + wide - self._junction) > wide + 5 and rng.random() < built:
                y = side * (self.edge + setback + deep + rng.random())
                layout.put(house, (x + wide, y, 0), yaw)
                if not town and abs(x) < 45 and rng.random() < 0.5:
                    fence = street.fence(rng, 2 * wide)
                    layout.add(fence.moved((x + wide, side * (self.edge + 0.3), 0), yaw))
            x += 2 * wide + rng.uniform(0.1, 2 if town else 9)

    def line_with_lights(self, side: int, light: Mesh) -> None:
        for x in np.arange(-100 + self.rng.uniform(0, 30), 100, 32):
            foot = np.array([x, side * (self.half + 0.5), 0])
            self.layout.add(light.moved(foot, 0 if side > 0 else math.pi))
            if abs(x) < 30:
                self.layout.uprights.append(foot)

    def add_traffic(self, props: Props) -> None:
        """The nearest vehicles come first, so they are the ones that get detailed models."""
        rng, half = self.rng, self.half
        for x in sorted(rng.normal(0, 35, rng.integers(3, 24)), key=abs):
            if rng.random() < 0.55:  # parked
                y = rng.choice([-1, 1]) * (half - 1.1)
            else:
                y = (rng.integers(self.lanes) + 0.5) * 2 * half / self.lanes - half
            car = props.get(street.CARS if rng.random() < 0.88 else _LORRIES, street.car, 0.9)
            self.layout.put(car, (x, y, 0.01), -math.copysign(math.pi / 2, y))

    def footing(self) -> tuple[float, float, float]:
        """A place on a pavement, or now and then in the road."""
        rng, half = self.rng, self.half
        if rng.random() < 0.85:
            y = rng.choice([-1, 1]) * rng.uniform(half + 0.3, self.edge)
        else:
            y = rng.uniform(-half, half)
        return rng.normal(0, 16), y, KERB * (abs(y) > half)

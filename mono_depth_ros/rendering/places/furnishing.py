"""Groups of furniture, and finding room for them."""

import math
from typing import SupportsIndex

import numpy as np
from numpy.random import Generator

from mono_depth_ros.rendering.materials import METALS, finish
from mono_depth_ros.rendering.meshes import Mesh, box, join
from mono_depth_ros.rendering.noise import log_uniform
from mono_depth_ros.rendering.places.layout import (
    turned,
    turned_bounds,
)
from mono_depth_ros.rendering.places.shell import Room
from mono_depth_ros.rendering.things import clutter, furniture, people, plants
from mono_depth_ros.rendering.things.props import Props

# Names of installed models, as regular expressions.
CHAIRS = "(living room|office)/(oak |osaka |plastic |folding )?chair( with cushion)?|cafe chair"
_OFFICE_CHAIRS = "office/(arm)?chair"
SOFAS = "living room/(.*sofa.*|.*couch)"
ARMCHAIRS = "living room/.*armchair"
TABLES = "living room/(oak |round |black |folding )?table( with tablecloth| on trestles)?"
_DESKS = "office/(.*desk.*|wooden .*table)"
BEDS = "(iron |child |bunk |day |captain's )?bed"
_CHESTS = "chest|dresser with drawers|cupboard|dressing table|filing cabinet|tv stand"
_SHELVES = "full bookcase|bookcase|television cabinet|.* shelves|upright piano|fireplace"
PLANTS = "living room/((indoor |decorative |spider )?plant|yucca|ficus|spathiphyllum)"
_ON_TABLES = (
    "laptop|apple i(book|mac.*)|desk lamp|little lamp|vase|tulips|orchids|flowers|book|phone|radio"
    "|letter tray|inkjet .*|mini stereo|teddy bear|frame .*|folded clothes|little plant|handbag"
)
ON_WORKTOPS = (
    "microwave|toaster|coffee (maker|machine|brewer|press)|blender|mixer|knife stand|teapot|bowl.*"
    "|large pan|utensils pot|bread box|.* bottle|paper towel holder|small oven|espresso kettle"
)
ON_FLOORS = (
    "backpack|suitcase|.*cardboard box|clothes (basket|horse|rack)|.*step ladder|dustbin|speaker"
    "|bullet trash can|.*stool|wheelchair|bicycle|stroller|tricycle|electric guitar|table fan|puff"
    "|rocking horse|dog|cat|bulldog|indoor bike|water cooler|white board|broom|cone|sneakers|crib"
)


class Furnisher:
    """Each way of placing returns the thing as it stands, or None if it found no room."""

    def __init__(self, rng: Generator, room: Room, props: Props) -> None:
        self.rng, self.room, self.props = rng, room, props
        self.mess = log_uniform(rng, 0.7, 2.4)

    def put(self, mesh: Mesh, at: np.ndarray, yaw: float) -> Mesh | None:
        if not self.room.contains(turned_bounds(mesh.bounds(), at, yaw)):
            return None
        return self.room.put(mesh, at, yaw)

    def by_wall(self, mesh: Mesh | None, z: float = 0) -> Mesh | None:
        """Stand a thing with its back to a wall, wherever there is room."""
        if mesh is None:
            return None
        bounds = mesh.bounds()
        for _ in range(14):
            wall = int(self.rng.integers(4))
            slack = self.room.span(wall) - bounds[1, 0] - 0.03
            x = np.clip(self.rng.uniform(-1.25, 1.25), -1, 1) * slack
            at, yaw = self.room.wall_point(wall, x, bounds[1, 1] + 0.03, z), wall * math.pi / 2
            placed = turned_bounds(bounds, at, yaw)
            if self.room.contains(placed) and self.room.is_free(placed):
                return self.room.put(mesh, at, yaw)
        return None

    def anywhere(self, mesh: Mesh | None, square: bool = False) -> Mesh | None:
        if mesh is None:
            return None
        bounds = mesh.bounds()
        for _ in range(16):
            at = np.append(
                self.rng.uniform(-1, 1, 2) * self.room.half * (0.6 if square else 0.95), 0
            )
            yaw = self.rng.integers(4) * math.pi / 2 if square else self.rng.uniform(0, 2 * math.pi)
            placed = turned_bounds(bounds, at, yaw)
            if self.room.contains(placed) and self.room.is_free(placed):
                self.room.note_uprights(self.rng, done := self.room.put(mesh, at, yaw))
                return done
        return None

    def rows(
        self, mesh: Mesh, aisle: float, triangles: int, gap: float = 0.3, yaw: float = 0
    ) -> None:
        """Copies of a thing on a grid."""
        step = np.ptp(turned_bounds(mesh.bounds(), (0, 0, 0), yaw), axis=0)[:2] + [aisle, gap]
        counts = np.maximum((2 * self.room.half - 1.4) // step, 1).astype(int)
        cells = self.rng.permutation(list(np.ndindex(*counts)))
        for cell in cells[: max(min(triangles // len(mesh.parts), int(0.9 * len(cells))), 1)]:
            at = np.append((cell - (counts - 1) / 2) * step, 0)
            self.room.note_uprights(self.rng, self.put(mesh, at, yaw))

    def litter(
        self, mesh: Mesh | None, count: float, names: str = _ON_TABLES, soft: bool = False
    ) -> Mesh | None:
        """Put small things on a placed thing's top."""
        if mesh is None:
            return None
        rng, (a, b, c) = self.rng, mesh.corners.transpose(1, 0, 2)
        normal = np.cross(b - a, c - a)
        area = np.linalg.norm(normal, axis=1)
        area = area * (abs(normal[:, 2]) > 0.97 * area) * (a[:, 2] > 0.3)
        if area.sum() < 0.1:
            return mesh
        faces = rng.choice(len(area), 40, p=area / area.sum())
        spots = np.einsum("nk,nkj->nj", rng.dirichlet((1.6, 1.6, 1.6), 40), mesh.corners[faces])
        spots = spots[spots[:, 2] > np.percentile(spots[:, 2], 70) - 0.04]
        spots[:, :2] += 0.2 * (spots[:, :2].mean(0) - spots[:, :2])
        for spot in spots[: rng.poisson(count * self.mess)]:
            thing = clutter.heap(rng) if soft else self.props.get(names, clutter.trinket, 0.22)
            self.room.add(thing.moved(spot, rng.uniform(0, 2 * math.pi)))
        return mesh

    def laid(self, mesh: Mesh, count: float, names: str = _ON_TABLES) -> Mesh:
        """A thing that is not yet placed, with small things on it."""
        first = len(self.room.meshes)
        self.litter(mesh, count, names)
        extras, self.room.meshes[first:] = self.room.meshes[first:], []
        return join([mesh, *extras])

    def seated(self, table: Mesh, chair: Mesh, sides: tuple[int, ...]) -> Mesh:
        """A table with chairs drawn up to it; side 0 is its front."""
        group, half = [table], table.bounds()[1]
        for side in sides:
            length, out = (half[0], half[1]) if side % 2 == 0 else (half[1], half[0])
            for x in (-0.48 * length, 0.48 * length) if length > 0.65 and len(sides) > 1 else (0,):
                yaw = side * math.pi / 2
                at = turned((x, -out - self.rng.uniform(-0.05, 0.3), 0), yaw)
                group.append(chair.moved(at, yaw + math.pi + self.rng.normal(0, 0.25)))
        return join(group)

    def flanked(self, middle: Mesh) -> Mesh:
        """A bed or a sofa between small tables with lamps."""
        rng, (half, back, _) = self.rng, middle.bounds()[1]
        side = self.props.get("bedside table", furniture.bedside_table, 0.3, copies=2)
        width, deep, top = side.bounds()[1]
        side = join([side, furniture.lamp(rng, rng.uniform(0.45, 0.7)).moved((0, 0.05, top))])
        signs = rng.permutation([-1, 1])[: rng.integers(1, 3)]
        ends = [
            self.laid(side, 2).moved((s * (half + width + 0.05), back - deep, 0)) for s in signs
        ]
        return join([middle, *ends])

    def dining_set(self) -> Mesh:
        table = self.props.get(TABLES, furniture.table, 0.4)
        chair = self.props.get(CHAIRS, furniture.chair, 0.6, copies=4)
        sides = (0, 2) if self.rng.random() < 0.7 else (0, 1, 2, 3)
        return self.seated(self.laid(table, 4, ON_WORKTOPS), chair, sides)

    def workplace(self, copies: int = 1) -> Mesh:
        rng = self.rng
        desk = self.props.get(
            _DESKS, furniture.desk if rng.random() < 0.6 else furniture.table, 0.4, copies
        )
        _, back, top = desk.bounds()[1]
        desk = self.laid(desk, 6)
        if top < 0.9 and rng.random() < 0.8:
            at = rng.uniform(-0.2, 0.2), back - 0.2, top
            keys = box(
                (at[0], at[1] - 0.25, top + 0.01),
                (0.44, 0.14, 0.025),
                finish(rng, METALS, "tiles", 0.08),
            )
            desk = join([desk, furniture.screen(rng).moved(at, rng.normal(0, 0.2)), keys])
        return self.seated(desk, self.props.get(_OFFICE_CHAIRS, furniture.chair, 0.8, copies), (0,))

    def television(self) -> Mesh:
        height = self.rng.uniform(0.4, 0.8)
        base = furniture.cupboard(self.rng, (1.3, 0.45, height), furniture.timber(self.rng), 2)
        return join(
            [base, furniture.screen(self.rng, self.rng.uniform(0.7, 1.25)).moved((0, 0, height))]
        )

    def storage(self, count: SupportsIndex) -> None:
        rng, get = self.rng, self.props.get
        for _ in range(count):
            draw = rng.random()
            if draw < 0.4:
                self.litter(self.by_wall(get(_SHELVES, furniture.bookcase, 0.3)), 1.5)
            elif draw < 0.8:
                self.litter(self.by_wall(get(_CHESTS, furniture.dresser, 0.35)), 4)
            elif draw < 0.9:
                plank = box((0, 0, 0.4), (rng.uniform(0.6, 1.4), 0.24, 0.03), furniture.timber(rng))
                self.litter(self.by_wall(plank, rng.uniform(0.9, 1.4)), 5)
            else:
                self.by_wall(furniture.radiator(rng))

    def company(self) -> None:
        """People, poles, plants and what lies about on the floor."""
        rng, get = self.rng, self.props.get
        roomy = float(np.clip(self.room.half.prod() / 5, 0.3, 3))
        for _ in range(rng.poisson(0.65 * roomy)):
            self.anywhere(get(people.MODELS, people.person, 0.7))
        for _ in range(rng.poisson(0.6 * roomy)):
            self.anywhere(furniture.stand(rng))
        for _ in range(rng.poisson(0.5 * roomy)):
            self.anywhere(get(CHAIRS, furniture.chair, 0.5))
        for _ in range(rng.poisson(0.9)):
            self.by_wall(
                get(PLANTS, plants.pot_plant) if rng.random() < 0.6 else furniture.floor_lamp(rng)
            )
        for _ in range(rng.poisson(3 * self.mess)):
            build = (clutter.carton, clutter.heap, clutter.bin_)[rng.integers(5) // 2]
            (self.by_wall if rng.random() < 0.7 else self.anywhere)(get(ON_FLOORS, build, 0.35))
        for at, yaw in self.room.beyond[:4]:
            build = (furniture.dresser, furniture.bookcase, furniture.chair)[rng.integers(3)]
            self.room.add(build(rng).moved(at + turned((rng.normal(0, 0.7), 0.1, 0), yaw), yaw))

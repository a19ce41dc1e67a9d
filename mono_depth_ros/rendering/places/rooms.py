"""Furnished homes and offices, corridors, halls and warehouses."""

import math

import numpy as np
from numpy.random import Generator

from mono_depth_ros.rendering.materials import ANYTHING, CONCRETES, METALS, WHITES, Material, finish
from mono_depth_ros.rendering.meshes import Mesh, block, box, join, rod
from mono_depth_ros.rendering.noise import log_uniform
from mono_depth_ros.rendering.places.layout import (
    Cameras,
    Layout,
    Viewpoint,
    any_lens,
    turned,
    turned_bounds,
)
from mono_depth_ros.rendering.places.shell import Room
from mono_depth_ros.rendering.things import clutter, furniture, people, plants, street
from mono_depth_ros.rendering.things.props import Props

# How often each kind is drawn, and the limits of its width, length and height.
KINDS = {
    "bedroom": (0.21, (3, 3.3, 2.35), (4.6, 5.6, 2.8)),
    "living room": (0.19, (3.4, 4, 2.35), (5.6, 8, 3)),
    "kitchen": (0.15, (2.5, 3.2, 2.35), (4.6, 6, 2.8)),
    "office": (0.16, (3, 3.5, 2.5), (7, 10, 3.2)),
    "bathroom": (0.05, (1.9, 2.4, 2.35), (3, 3.8, 2.6)),
    "corridor": (0.08, (1.3, 7, 2.35), (3, 30, 3.1)),
    "hall": (0.08, (6, 9, 2.8), (16, 26, 6.5)),
    "warehouse": (0.08, (8, 12, 4), (22, 36, 9)),
}
_CHAIRS = "(living room|office)/(oak |osaka |plastic |folding )?chair( with cushion)?|cafe chair"
_OFFICE_CHAIRS = "office/(arm)?chair"
_SOFAS = "living room/(.*sofa.*|.*couch)"
_ARMCHAIRS = "living room/.*armchair"
_TABLES = "living room/(oak |round |black |folding )?table( with tablecloth| on trestles)?"
_DESKS = "office/(.*desk.*|wooden .*table)"
_BEDS = "(iron |child |bunk |day |captain's )?bed"
_CHESTS = "chest|dresser with drawers|cupboard|dressing table|filing cabinet|tv stand"
_SHELVES = "full bookcase|bookcase|television cabinet|.* shelves|upright piano|fireplace"
_PLANTS = "living room/((indoor |decorative |spider )?plant|yucca|ficus|spathiphyllum)"
_ON_TABLES = (
    "laptop|apple i(book|mac.*)|desk lamp|little lamp|vase|tulips|orchids|flowers|book|phone|radio"
    "|letter tray|inkjet .*|mini stereo|teddy bear|frame .*|folded clothes|little plant|handbag"
)
_ON_WORKTOPS = (
    "microwave|toaster|coffee (maker|machine|brewer|press)|blender|mixer|knife stand|teapot|bowl.*"
    "|large pan|utensils pot|bread box|.* bottle|paper towel holder|small oven|espresso kettle"
)
_ON_FLOORS = (
    "backpack|suitcase|.*cardboard box|clothes (basket|horse|rack)|.*step ladder|dustbin|speaker"
    "|bullet trash can|.*stool|wheelchair|bicycle|stroller|tricycle|electric guitar|table fan|puff"
    "|rocking horse|dog|cat|bulldog|indoor bike|water cooler|white board|broom|cone|sneakers|crib"
)


class _Furnisher:
    def __init__(self, rng: Generator, room: Room, props: Props) -> None:
        self.rng, self.room, self.props = rng, room, props
        self.mess = log_uniform(rng, 0.7, 2.4)

    def put(self, mesh: Mesh, at: np.ndarray, yaw: float, overlap: float = 0.02) -> Mesh | None:
        if not self.room.contains(turned_bounds(mesh.bounds(), at, yaw)):
            return None
        return self.room.put(mesh, at, yaw, overlap)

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

    def dining_set(self) -> Mesh:
        table = self.props.get(_TABLES, furniture.table, 0.4)
        chair = self.props.get(_CHAIRS, furniture.chair, 0.6, copies=4)
        sides = (0, 2) if self.rng.random() < 0.7 else (0, 1, 2, 3)
        return self.seated(self.laid(table, 4, _ON_WORKTOPS), chair, sides)

    def laid(self, mesh: Mesh, count: float, names: str = _ON_TABLES) -> Mesh:
        """A thing that is not yet placed, with small things on it."""
        first = len(self.room.meshes)
        self.litter(mesh, count, names)
        extras, self.room.meshes[first:] = self.room.meshes[first:], []
        return join([mesh, *extras])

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

    def storage(self, count: int) -> None:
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

    def bedroom(self) -> None:
        rng, get = self.rng, self.props.get
        bed = get(_BEDS, furniture.bed, 0.5)
        placed = self.by_wall(self._flanked(bed)) or self.by_wall(bed)
        placed = placed or self.anywhere(furniture.bed(rng), square=True)
        self.litter(placed, 1, soft=True)
        if rng.random() < 0.6:
            self.by_wall(get("wardrobe", furniture.wardrobe, 0.5))
        if rng.random() < 0.45:
            self.by_wall(self.workplace())
        if rng.random() < 0.35:
            self.by_wall(
                get(_ARMCHAIRS, furniture.chair) if rng.random() < 0.5 else self.television()
            )
        self.storage(rng.integers(2, 6))

    def _flanked(self, middle: Mesh) -> Mesh:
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

    def living_room(self) -> None:
        rng, get = self.rng, self.props.get
        sofa = get(_SOFAS, furniture.sofa)
        table = self.laid(get("coffee table", furniture.coffee_table, 0.4), 4)
        gap = sofa.bounds()[0, 1] - 0.4 - table.bounds()[1, 1]
        seating = self._flanked(sofa) if rng.random() < 0.4 else sofa
        group = join([seating, table.moved((0, gap, 0))])
        if not (self.by_wall(group) or self.anywhere(group, square=True)):
            self.by_wall(sofa)
            self.anywhere(table, square=True)
        if self.room.half.prod() > 7:
            self.anywhere(get(_SOFAS, furniture.sofa), square=True)
        if rng.random() < 0.7:
            self.anywhere(self.dining_set(), square=True)
        self.by_wall(self.television())
        for _ in range(rng.integers(1, 3)):
            seat = get(_ARMCHAIRS if rng.random() < 0.7 else _SOFAS, furniture.sofa)
            self.litter(
                (self.by_wall if rng.random() < 0.5 else self.anywhere)(seat), 0.2, soft=True
            )
        self.storage(rng.integers(3, 8))

    def kitchen(self) -> None:
        rng, room = self.rng, self.room
        wood = furniture.timber(rng)
        stone = finish(
            rng, WHITES + METALS + CONCRETES, "marble speckle stones wood", 0.6, gloss=0.8
        )
        splash = finish(rng, WHITES + CONCRETES, "tiles plain bricks", 0.5, gloss=0.6)
        self.by_wall(self.props.get("refrigerator|(large )?fridge", furniture.fridge, 0.5))
        self.by_wall(self.props.model("(large )?stove|cooker|.*washing machine"))
        tall = min(rng.uniform(0.7, 0.95), room.height - 1.42)
        for wall in (rng.integers(4) + np.arange(rng.integers(3, 5))).tolist():
            wall %= 4
            yaw, count = wall * math.pi / 2, round(2 * room.span(wall) / 0.62)
            width = 2 * room.span(wall) / count
            for x in (np.arange(count) + 0.5) * width - room.span(wall):
                along = x - width / 2, x + width / 2
                if room.is_free(bounds := room.wall_bounds(wall, along, 0.6, (0, 0.9))):
                    room.taken.append(bounds)
                    room.subjects.append(bounds)
                    front = wood if rng.random() < 0.88 else finish(rng, METALS + WHITES, gloss=1)
                    unit = furniture.cupboard(
                        rng, (width, 0.56, 0.77), front, rng.choice([1, 1, 3])
                    )
                    top = block(along, (-0.62, 0), (0.87, 0.91), stone)
                    parts = [
                        unit.moved((x, -0.28, 0.1)),
                        block(along, (-0.5, 0), (0, 0.1), Material((50, 45, 42))),
                    ]
                    if rng.random() < 0.15:
                        steel = Material((150, 152, 155), gloss=1)
                        tap = [(x, -0.08, 0.9), (x, -0.08, 1.2), (x, -0.26, 1.14)]
                        parts += [
                            box((x, -0.33, 0.91), (0.5, 0.4, 0.01), steel),
                            rod(tap[:2], tap[1:], 0.013, steel),
                        ]
                    room.on_wall(wall, self.laid(top, 1.7, _ON_WORKTOPS), *parts)
                if room.is_free(bounds := room.wall_bounds(wall, along, 0.33, (1.4, 1.4 + tall))):
                    room.taken.append(bounds)
                    unit = furniture.cupboard(rng, (width, 0.32, tall), wood)
                    room.add(unit.moved(room.wall_point(wall, x, 0.16, 1.4), yaw))
                    room.on_wall(wall, block(along, (-0.008, 0), (0.91, 1.4), splash))
        if rng.random() < 0.3:
            island = join(
                [
                    furniture.cupboard(rng, (1.4, 0.7, 0.87), wood),
                    box((0, 0, 0.89), (1.5, 0.85, 0.04), stone),
                ]
            )
            self.anywhere(self.laid(island, 4, _ON_WORKTOPS), square=True)
        elif rng.random() < 0.7:
            self.anywhere(self.dining_set(), square=True)

    def office(self) -> None:
        rng, area = self.rng, 4 * self.room.half.prod()
        for _ in range(2):
            self.by_wall(self.workplace())
        if area > 22:
            self._rows(
                self.workplace(copies=4) if rng.random() < 0.6 else self.dining_set(), 0.7, 30000
            )
        self.storage(int(rng.integers(3, 6) + area / 14))
        if rng.random() < 0.3:
            self.by_wall(furniture.rack(rng))

    def _rows(
        self, mesh: Mesh, aisle: float, triangles: int, gap: float = 0.3, yaw: float = 0
    ) -> None:
        """Copies of a thing on a grid."""
        step = np.ptp(turned_bounds(mesh.bounds(), (0, 0, 0), yaw), axis=0)[:2] + [aisle, gap]
        counts = np.maximum((2 * self.room.half - 1.4) // step, 1).astype(int)
        cells = self.rng.permutation(list(np.ndindex(*counts)))
        for cell in cells[: max(min(triangles // len(mesh.parts), int(0.9 * len(cells))), 1)]:
            at = np.append((cell - (counts - 1) / 2) * step, 0)
            self.room.note_uprights(self.rng, self.put(mesh, at, yaw))

    def bathroom(self) -> None:
        self.by_wall(self.props.model("bath|corner bathtub|shower stall"))
        self.by_wall(self.props.get("toilets unit", clutter.bin_, 1))
        self.litter(self.by_wall(self.props.get("(double )?vanity", furniture.dresser)), 5)
        self.by_wall(furniture.curtain(self.rng, 1.1, 1.9, furniture.cloth(self.rng)), 0.1)
        for _ in range(self.rng.integers(1, 4)):
            self.by_wall(furniture.curtain(self.rng, 0.4, 0.6, furniture.cloth(self.rng)), 0.85)

    def corridor(self) -> None:
        if self.room.half[0] > 0.85:
            self.storage(self.rng.integers(0, 5))
            self.by_wall(self.props.get("living room/bench|locked locker", furniture.chair))

    def _columns(self) -> None:
        rng, room = self.rng, self.room
        paint, radius = (
            finish(rng, WHITES + CONCRETES + METALS, "plain speckle"),
            log_uniform(rng, 0.05, 0.35),
        )
        column = rod((0, 0, 0), (0, 0, room.height), radius, paint, sides=16)
        if rng.random() < 0.5:
            column = box((0, 0, room.height / 2), (2 * radius, 2 * radius, room.height), paint)
        for y in np.arange(2 - room.half[1], room.half[1], rng.uniform(3.5, 6)):
            room.add(box((0, y, room.height - 0.15), (2 * room.half[0], 0.25, 0.4), paint))
            for x in (-0.4, 0.4):
                room.note_uprights(rng, self.put(column, np.array([x * room.half[0], y, 0]), 0))
        for x in rng.uniform(-1, 1, rng.integers(0, 4)) * room.half[0]:
            ends = [(x, y, room.height - 0.55) for y in (-room.half[1], room.half[1])]
            room.add(rod(*ends, log_uniform(rng, 0.03, 0.2), finish(rng, METALS, gloss=0.7)))

    def hall(self) -> None:
        rng = self.rng
        self._columns()
        if rng.random() < 0.4:
            paint = finish(rng, CONCRETES + ANYTHING, "speckle")
            steps = [(0.28 * i - 1.5, 0, 0.085 * i) for i in range(1, 13)]
            self.by_wall(box(steps, [(0.28, 1.3, 2 * z) for _, _, z in steps], paint))
        draw = rng.random()
        if draw < 0.45:
            self._rows(self.dining_set(), 1, 45000, 0.8)
        elif draw < 0.7:
            shelves = furniture.bookcase(rng)
            self._rows(
                join([shelves.moved((0, -0.21, 0)), shelves.moved((0, 0.21, 0), math.pi)]),
                1.6,
                45000,
                0,
                math.pi / 2,
            )
        for _ in range(3):
            self.anywhere(
                self.props.get(f"{_SOFAS}|pool table|table tennis|treadmill", furniture.table),
                square=True,
            )
        self.storage(6)

    def warehouse(self) -> None:
        rng = self.rng
        self._columns()
        height = rng.uniform(2.7, self.room.height - 0.8) if rng.random() < 0.75 else 2.1
        aisle = rng.uniform(1.6, 3.6)
        self._rows(
            furniture.rack(rng, height), aisle, int(rng.uniform(4000, 25000)), 0.02, math.pi / 2
        )
        self.anywhere(self.props.model("fork lift|van"))
        for _ in range(rng.integers(4, 14)):
            build = (
                street.barrel
                if rng.random() < 0.3
                else lambda rng: clutter.carton(rng, rng.uniform(0.5, 1.3, 3))
            )
            self.anywhere(self.props.get("pallet|crate|barrel|workbench|cone", build, 0.3))
        for _ in range(5):
            self.by_wall(furniture.rack(rng))

    def company(self) -> None:
        """People, poles, plants and what lies about on the floor."""
        rng, get = self.rng, self.props.get
        roomy = float(np.clip(self.room.half.prod() / 5, 0.3, 3))
        for _ in range(rng.poisson(0.65 * roomy)):
            self.anywhere(get(people.MODELS, people.person, 0.7))
        for _ in range(rng.poisson(0.6 * roomy)):
            self.anywhere(furniture.stand(rng))
        for _ in range(rng.poisson(0.5 * roomy)):
            self.anywhere(get(_CHAIRS, furniture.chair, 0.5))
        for _ in range(rng.poisson(0.9)):
            self.by_wall(
                get(_PLANTS, plants.pot_plant) if rng.random() < 0.6 else furniture.floor_lamp(rng)
            )
        for _ in range(rng.poisson(3 * self.mess)):
            build = (clutter.carton, clutter.heap, clutter.bin_)[rng.integers(5) // 2]
            (self.by_wall if rng.random() < 0.7 else self.anywhere)(get(_ON_FLOORS, build, 0.35))
        for at, yaw in self.room.beyond[:4]:
            build = (furniture.dresser, furniture.bookcase, furniture.chair)[rng.integers(3)]
            self.room.add(build(rng).moved(at + turned((rng.normal(0, 0.7), 0.1, 0), yaw), yaw))


def lay_out(rng: Generator, kind: str, models: bool) -> tuple[Layout, Cameras]:
    """A furnished room of one of KINDS."""
    _, smallest, largest = KINDS[kind]
    room = Room(rng, tuple(rng.uniform(smallest, largest)), kind)
    furnisher = _Furnisher(rng, room, Props(rng, 80000, models))
    getattr(furnisher, kind.replace(" ", "_"))()
    furnisher.props.allow(15000)
    furnisher.company()
    room.decorate()
    room.switch_on()

    def camera(rng: Generator, draw: float) -> Viewpoint:
        if draw > 0.75 and room.subjects:
            look = room.close_look(rng)
            if (abs(np.array(look.position)[:2]) < room.half).all():
                return look
            return camera(rng, draw)
        x, y = np.sin(rng.uniform(-1.5, 1.5, 2)) * (room.half - 0.25)
        toward = rng.uniform(-0.7, 0.7, 2) * room.half
        if room.subjects and rng.random() < 0.6:
            toward = room.subjects[rng.integers(len(room.subjects))].mean(0)
        yaw = math.degrees(math.atan2(toward[1] - y, toward[0] - x)) + rng.normal(0, 12)
        if draw < 0.5:  # in a hand
            view = (x, y, rng.normal(1.42, 0.14)), yaw, rng.normal(12, 6.5), rng.normal(63, 4)
            return Viewpoint(*view, room=min(2, 1.2 * room.half.min()))
        if draw < 0.62:  # on a ground robot
            return Viewpoint(
                (x, y, log_uniform(rng, 0.1, 0.9)), yaw, rng.normal(2, 7), any_lens(rng), 0.8
            )
        pitch = (
            rng.triangular(-15, 12, 50) if rng.random() < 0.75 else min(rng.uniform(45, 100), 90)
        )
        return Viewpoint(
            (x, y, rng.uniform(0.7, room.height - 0.3)), yaw, pitch, any_lens(rng), 0.8
        )

    return room, camera

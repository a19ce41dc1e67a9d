"""Furnished homes and offices, corridors, halls and warehouses."""

import math

import numpy as np
from numpy.random import Generator

from mono_depth_ros.rendering.materials import ANYTHING, CONCRETES, METALS, WHITES, Material, finish
from mono_depth_ros.rendering.meshes import block, box, join, rod
from mono_depth_ros.rendering.noise import log_uniform
from mono_depth_ros.rendering.places.furnishing import (
    ARMCHAIRS,
    BEDS,
    ON_WORKTOPS,
    SOFAS,
    Furnisher,
)
from mono_depth_ros.rendering.places.layout import (
    Cameras,
    Layout,
    Viewpoint,
    any_lens,
)
from mono_depth_ros.rendering.places.shell import Room
from mono_depth_ros.rendering.things import clutter, furniture, street
from mono_depth_ros.rendering.things.props import Props


def _bedroom(fit: Furnisher) -> None:
    rng, get = fit.rng, fit.props.get
    bed = get(BEDS, furniture.bed, 0.5)
    placed = fit.by_wall(fit.flanked(bed)) or fit.by_wall(bed)
    placed = placed or fit.anywhere(furniture.bed(rng), square=True)
    fit.litter(placed, 1, soft=True)
    if rng.random() < 0.6:
        fit.by_wall(get("wardrobe", furniture.wardrobe, 0.5))
    if rng.random() < 0.45:
        fit.by_wall(fit.workplace())
    if rng.random() < 0.35:
        fit.by_wall(get(ARMCHAIRS, furniture.chair) if rng.random() < 0.5 else fit.television())
    fit.storage(rng.integers(2, 6))


def _living_room(fit: Furnisher) -> None:
    rng, get = fit.rng, fit.props.get
    sofa = get(SOFAS, furniture.sofa)
    table = fit.laid(get("coffee table", furniture.coffee_table, 0.4), 4)
    gap = sofa.bounds()[0, 1] - 0.4 - table.bounds()[1, 1]
    seating = fit.flanked(sofa) if rng.random() < 0.4 else sofa
    group = join([seating, table.moved((0, gap, 0))])
    if not (fit.by_wall(group) or fit.anywhere(group, square=True)):
        fit.by_wall(sofa)
        fit.anywhere(table, square=True)
    if fit.room.half.prod() > 7:
        fit.anywhere(get(SOFAS, furniture.sofa), square=True)
    if rng.random() < 0.7:
        fit.anywhere(fit.dining_set(), square=True)
    fit.by_wall(fit.television())
    for _ in range(rng.integers(1, 3)):
        seat = get(ARMCHAIRS if rng.random() < 0.7 else SOFAS, furniture.sofa)
        fit.litter((fit.by_wall if rng.random() < 0.5 else fit.anywhere)(seat), 0.2, soft=True)
    fit.storage(rng.integers(3, 8))


def _worktop(
    fit: Furnisher, wall: int, x: float, width: float, wood: Material, stone: Material
) -> None:
    """One floor unit of a kitchen, perhaps with the sink."""
    rng, along = fit.rng, (x - width / 2, x + width / 2)
    front = wood if rng.random() < 0.88 else finish(rng, METALS + WHITES, gloss=1)
    unit = furniture.cupboard(rng, (width, 0.56, 0.77), front, rng.choice([1, 1, 3]))
    top = block(along, (-0.62, 0), (0.87, 0.91), stone)
    plinth = block(along, (-0.5, 0), (0, 0.1), Material((50, 45, 42)))
    parts = [unit.moved((x, -0.28, 0.1)), plinth]
    if rng.random() < 0.15:
        steel = Material((150, 152, 155), gloss=1)
        tap = [(x, -0.08, 0.9), (x, -0.08, 1.2), (x, -0.26, 1.14)]
        parts.append(box((x, -0.33, 0.91), (0.5, 0.4, 0.01), steel))
        parts.append(rod(tap[:2], tap[1:], 0.013, steel))
    fit.room.on_wall(wall, fit.laid(top, 1.7, ON_WORKTOPS), *parts)


def _kitchen(fit: Furnisher) -> None:
    rng, room = fit.rng, fit.room
    wood = furniture.timber(rng)
    stone = finish(rng, WHITES + METALS + CONCRETES, "marble speckle stones wood", 0.6, gloss=0.8)
    splash = finish(rng, WHITES + CONCRETES, "tiles plain bricks", 0.5, gloss=0.6)
    fit.by_wall(fit.props.get("refrigerator|(large )?fridge", furniture.fridge, 0.5))
    fit.by_wall(fit.props.model("(large )?stove|cooker|.*washing machine"))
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
                _worktop(fit, wall, x, width, wood, stone)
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
        fit.anywhere(fit.laid(island, 4, ON_WORKTOPS), square=True)
    elif rng.random() < 0.7:
        fit.anywhere(fit.dining_set(), square=True)


def _office(fit: Furnisher) -> None:
    rng, area = fit.rng, 4 * fit.room.half.prod()
    for _ in range(2):
        fit.by_wall(fit.workplace())
    if area > 22:
        fit.rows(fit.workplace(copies=4) if rng.random() < 0.6 else fit.dining_set(), 0.7, 30000)
    fit.storage(int(rng.integers(3, 6) + area / 14))
    if rng.random() < 0.3:
        fit.by_wall(furniture.rack(rng))


def _bathroom(fit: Furnisher) -> None:
    fit.by_wall(fit.props.model("bath|corner bathtub|shower stall"))
    fit.by_wall(fit.props.get("toilets unit", clutter.bin_, 1))
    fit.litter(fit.by_wall(fit.props.get("(double )?vanity", furniture.dresser)), 5)
    fit.by_wall(furniture.curtain(fit.rng, 1.1, 1.9, furniture.cloth(fit.rng)), 0.1)
    for _ in range(fit.rng.integers(1, 4)):
        fit.by_wall(furniture.curtain(fit.rng, 0.4, 0.6, furniture.cloth(fit.rng)), 0.85)


def _corridor(fit: Furnisher) -> None:
    if fit.room.half[0] > 0.85:
        fit.storage(fit.rng.integers(0, 5))
        fit.by_wall(fit.props.get("living room/bench|locked locker", furniture.chair))


def _columns(fit: Furnisher) -> None:
    rng, room = fit.rng, fit.room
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
            room.note_uprights(rng, fit.put(column, np.array([x * room.half[0], y, 0]), 0))
    for x in rng.uniform(-1, 1, rng.integers(0, 4)) * room.half[0]:
        start, end = ((x, y, room.height - 0.55) for y in (-room.half[1], room.half[1]))
        room.add(rod(start, end, log_uniform(rng, 0.03, 0.2), finish(rng, METALS, gloss=0.7)))


def _hall(fit: Furnisher) -> None:
    rng = fit.rng
    _columns(fit)
    if rng.random() < 0.4:
        paint = finish(rng, CONCRETES + ANYTHING, "speckle")
        steps = [(0.28 * i - 1.5, 0, 0.085 * i) for i in range(1, 13)]
        fit.by_wall(box(steps, [(0.28, 1.3, 2 * z) for _, _, z in steps], paint))
    draw = rng.random()
    if draw < 0.45:
        fit.rows(fit.dining_set(), 1, 45000, 0.8)
    elif draw < 0.7:
        shelves = furniture.bookcase(rng)
        pair = join([shelves.moved((0, -0.21, 0)), shelves.moved((0, 0.21, 0), math.pi)])
        fit.rows(pair, aisle=1.6, triangles=45000, gap=0, yaw=math.pi / 2)
    for _ in range(3):
        fit.anywhere(
            fit.props.get(f"{SOFAS}|pool table|table tennis|treadmill", furniture.table),
            square=True,
        )
    fit.storage(6)


def _warehouse(fit: Furnisher) -> None:
    rng = fit.rng
    _columns(fit)
    height = rng.uniform(2.7, fit.room.height - 0.8) if rng.random() < 0.75 else 2.1
    aisle = rng.uniform(1.6, 3.6)
    fit.rows(furniture.rack(rng, height), aisle, int(rng.uniform(4000, 25000)), 0.02, math.pi / 2)
    fit.anywhere(fit.props.model("fork lift|van"))
    for _ in range(rng.integers(4, 14)):
        build = (
            street.barrel
            if rng.random() < 0.3
            else lambda rng: clutter.carton(rng, rng.uniform(0.5, 1.3, 3))
        )
        fit.anywhere(fit.props.get("pallet|crate|barrel|workbench|cone", build, 0.3))
    for _ in range(5):
        fit.by_wall(furniture.rack(rng))


# How often each kind is drawn, what furnishes it, and the limits of its width, length and height.
KINDS = {
    "bedroom": (0.21, _bedroom, (3, 3.3, 2.35), (4.6, 5.6, 2.8)),
    "living room": (0.19, _living_room, (3.4, 4, 2.35), (5.6, 8, 3)),
    "kitchen": (0.15, _kitchen, (2.5, 3.2, 2.35), (4.6, 6, 2.8)),
    "office": (0.16, _office, (3, 3.5, 2.5), (7, 10, 3.2)),
    "bathroom": (0.05, _bathroom, (1.9, 2.4, 2.35), (3, 3.8, 2.6)),
    "corridor": (0.08, _corridor, (1.3, 7, 2.35), (3, 30, 3.1)),
    "hall": (0.08, _hall, (6, 9, 2.8), (16, 26, 6.5)),
    "warehouse": (0.08, _warehouse, (8, 12, 4), (22, 36, 9)),
}


def lay_out(rng: Generator, kind: str, models: bool) -> tuple[Layout, Cameras]:
    """A furnished room of one of KINDS."""
    _, furnish, smallest, largest = KINDS[kind]
    room = Room(rng, tuple(rng.uniform(smallest, largest)), kind)
    furnisher = Furnisher(rng, room, Props(rng, 80000, models))
    furnish(furnisher)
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

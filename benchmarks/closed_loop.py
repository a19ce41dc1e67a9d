"""Steer a simulated vehicle through rendered rooms, woods and a harbour by `obstacle/send` alone.

The vehicle is a ball with a forward camera, a downward rangefinder and faulty odometry. Its pilot
knows which way the goal lies, and sees only PX4's bins. Something always blocks the straight way,
and there is always a way round.
"""

import argparse
import collections
import dataclasses
import math
from pathlib import Path

import cv2
import numpy as np
from motion_odometry import faulty
from px4 import BIN_ANGLES, CP_DIST, CollisionPrevention

from mono_depth_ros import Camera, Pipeline, Settings
from mono_depth_ros.perception.geometry.pose import OPTICAL, Pose
from mono_depth_ros.perception.products.level_view import DepthImage
from mono_depth_ros.perception.products.obstacles import Obstacles
from mono_depth_ros.perception.products.sector_score import SectorTally
from mono_depth_ros.rendering import Scene
from mono_depth_ros.reporting import text_table

PLACES = {"rooms": ("office", "hall", "warehouse"), "woods": ("woods",), "harbour": ("harbour",)}
SIZE, FOV, STEP = (160, 120), 80, 0.2  # Pixels, degrees, and seconds between two frames.
RADIUS, ALTITUDE = 0.25, 1.2  # Metres.
SPEED, ACCELERATION, TURN_RATE = 1.0, 2.0, math.radians(60)
CLIMB, CLIMB_SECONDS = 0.5, 1.6  # Each run begins with the last part of a take-off.
BOB_SECONDS = 2.0  # Up and down once.
DISTANCES, ARRIVED, SECONDS = (4.0, 7.0), 0.7, 25.0
DETOUR = 1.3  # The way round keeps within this many times the straight distance.
MARGIN, COMFORT = CP_DIST + 0.1, CP_DIST + 0.35  # What the pilot must keep, and likes to.
LOOK_AHEAD = 1.5
CELL, CELLS = 0.2, 70  # Of the map that courses are laid out on.
BLACK = np.zeros((*SIZE[::-1], 3), np.uint8)
OUTCOMES = {"goal": (40, 150, 40), "stuck": (230, 150, 0), "collision": (220, 30, 30)}


class Course:
    """A scene, a start and a goal. `solid` maps what is at the vehicle's height, rows along Y."""

    def __init__(self, place, seed):
        rng = np.random.default_rng([list(PLACES).index(place), seed])
        kind = PLACES[place][seed % len(PLACES[place])]
        while not self._lay_out(Scene(kind, int(rng.integers(2**20, 2**30))), rng):
            pass

    def point(self, xy, lower=0.0):
        return np.array([*xy, self.height - lower])

    def _lay_out(self, scene, rng):
        indoors = scene.family == "rooms"
        centre = np.zeros(2) if indoors else scene.draw_camera(rng)[0].translation[:2]
        self.scene, self.height = scene, scene.ground_height(*centre) + ALTITUDE
        self.corner = centre - CELL * CELLS / 2
        cells = self.corner + CELL * np.mgrid[:CELLS, :CELLS].T
        self.solid = self._map(cells, rng)
        room = CELL * cv2.distanceTransform(np.uint8(~self.solid), cv2.DIST_L2, 5)
        passable = room > MARGIN + CELL
        # Only open ground that reaches the middle of the map: a room also has an outside.
        regions = cv2.connectedComponents(np.uint8(passable), connectivity=4)[1]
        middle = regions[CELLS // 2 - 5 : CELLS // 2 + 5, CELLS // 2 - 5 : CELLS // 2 + 5]
        open_cells = np.argwhere((room > MARGIN + 2 * CELL) & np.isin(regions, middle[middle > 0]))
        for _ in range(200 if len(open_cells) else 0):
            first, last = map(tuple, open_cells[rng.integers(len(open_cells), size=2)])
            self.start, self.goal = cells[first], cells[last]
            distance = math.dist(self.start, self.goal)
            if not DISTANCES[0] < distance < DISTANCES[1]:
                continue
            if room[tuple(np.rint(np.linspace(first, last, 50)).astype(int).T)].min() > RADIUS:
                continue
            via = sum(np.linalg.norm(cells - end, axis=2) for end in (self.start, self.goal))
            ways = cv2.connectedComponents(np.uint8(passable & (via < DETOUR * distance)))[1]
            if ways[first] == ways[last] and self._has_room_to_take_off():
                return True
        return False

    def _has_room_to_take_off(self):
        scene, points = self.scene, (self.point(self.start), self.point(self.start, CLIMB))
        low = scene.ranges(points[0], (0, 0, -1)) < 2 * ALTITUDE
        return low and all(
            scene.clearance(p) > 2 * RADIUS and not scene.encloses(p) for p in points
        )

    def _map(self, cells, rng):
        """A cell is solid if a level ray from any other ends in it, or if it has no floor."""
        centres = np.dstack([cells, np.full(cells.shape[:2], self.height)]).reshape(-1, 3)
        solid = np.isinf(self.scene.ranges(centres, (0, 0, -1))).reshape(CELLS, CELLS)
        origins = np.repeat(centres, 12, axis=0)
        origins[:, 2] += rng.uniform(-0.3, 0.3, len(origins))
        angles = rng.uniform(0, math.tau, len(origins))
        ways = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(len(angles))])
        ranges = np.minimum(self.scene.ranges(origins, ways), 1e3)
        hits = np.rint(((origins + ways * ranges[:, None])[:, :2] - self.corner) / CELL).astype(int)
        columns, rows = hits[((hits >= 0) & (hits < CELLS)).all(axis=1)].T
        solid[rows, columns] = True
        return solid


def choose_turn(bins, goal_angle, goal_distance, last_turn):
    """The clockwise turn to the open direction nearest the goal. An unknown one comes second."""
    turns = (np.append(BIN_ANGLES, goal_angle) + math.pi) % math.tau - math.pi
    apart = BIN_ANGLES - turns[:, None]
    along, across = bins * np.cos(apart), bins * np.sin(apart)
    wanted = min(goal_distance, LOOK_AHEAD)

    def free(margin):
        """The share of the wanted distance that each turn leaves open to a disc of this radius."""
        touches = (along > 0.01 * bins) & (np.abs(across) < margin)
        room = along - np.sqrt(np.maximum(margin**2 - across**2, 0))
        return np.clip(np.where(touches, room, np.inf).min(axis=1), 0, wanted) / wanted

    def from_(angle):
        return np.abs((turns - angle + math.pi) % math.tau - math.pi)

    cost = from_(goal_angle) + 0.5 * from_(last_turn)
    cost += 2.5 * (1 - free(MARGIN)) + 2 * (free(MARGIN) < 0.1) + 0.8 * (1 - free(COMFORT))
    cost[from_(goal_angle) > math.radians(110)] += 1.2  # Going back is the last resort.
    cost[np.isnan(bins[np.rint(turns / BIN_ANGLES[1]).astype(int)])] += 0.6
    return float(turns[cost.argmin()])


@dataclasses.dataclass
class Run:
    course: Course
    outcome: str = "stuck"
    path: list = dataclasses.field(default_factory=list)


def fly(course, pipeline, tally, rng, true_depth, bob):
    scene, run, px4 = course.scene, Run(course), CollisionPrevention()
    camera, exact = Camera.from_fov(*SIZE, FOV), Obstacles()
    xy, speed, poses, seed = course.start.copy(), 0.0, [], rng.integers(2**30)
    yaw = aim = math.atan2(*(course.goal - xy)[::-1])
    pipeline.reset()
    for number in range(round(SECONDS / STEP)):
        stamp = number * STEP
        climbing = max(1 - stamp / CLIMB_SECONDS, 0)
        lower = CLIMB * climbing or bob * math.sin(math.tau * (CLIMB_SECONDS - stamp) / BOB_SECONDS)
        body = Pose.from_degrees(0, 0, math.degrees(yaw), course.point(xy, lower))
        run.path.append(xy.copy())
        if scene.clearance(body.translation) < RADIUS:
            return dataclasses.replace(run, outcome="collision")
        if (distance := math.dist(xy, course.goal)) < ARRIVED:
            return dataclasses.replace(run, outcome="goal")

        poses.append(body)
        read, pose = faulty(poses, seed)[-1], body @ OPTICAL
        pipeline.sensors.add_odometry(stamp, read.translation, read.quaternion)
        truth = scene.depth(pose, pipeline.model.output_size, FOV)
        if true_depth:
            placement = pipeline.process(BLACK, camera, stamp, scan=False).placement
            image = DepthImage(truth, np.zeros_like(truth), camera.resized(truth.shape[::-1]))
            scan = exact.update(image, placement, stamp, pipeline.settings, Settings.obstacle_range)
        else:
            shot = scene.render(pose, SIZE, FOV, number)
            pipeline.sensors.add_range(stamp, shot.altitude * rng.normal(1, 0.02), 0.05, 0.1, 12)
            noisy = np.clip(rng.normal(shot.rgb, 1.5), 0, 255).astype(np.uint8)
            frame = pipeline.process(noisy, camera, stamp)
            scan, placement = frame.scan, frame.placement
        if number % 3 == 0:
            tally.add_scan(scan, placement, camera, truth)

        # The vehicle flies one more step on its last command before this frame takes effect.
        xy += speed * STEP * np.array([math.cos(yaw), math.sin(yaw)])
        px4.receive(scan.autopilot_sectors, stamp)
        if not climbing:
            to_goal = yaw - math.atan2(*(course.goal - xy)[::-1])
            turn = choose_turn(px4.metres, to_goal, distance, yaw - aim)
            aim = yaw - turn
            yaw -= np.clip(turn, -TURN_RATE * STEP, TURN_RATE * STEP)
            wish = min(SPEED * max(1 - abs(turn), 0), px4.allowed_speed(speed))
            speed += np.clip(wish - speed, -ACCELERATION * STEP, ACCELERATION * STEP)
    return run


def tile(run, place, side=200, metres=11.0):
    """A plan of one run: the path from its dot to the ring of the goal."""
    course, zoom = run.course, side / metres
    corner = (course.start + course.goal - metres) / 2
    warp = np.column_stack([np.eye(2) * CELL * zoom, (course.corner - corner) * zoom])
    solid = cv2.warpAffine(np.uint8(course.solid) * 255, warp, (side, side)) > 127
    picture = np.where(solid[..., None], np.uint8([90, 90, 100]), np.uint8([245, 245, 240]))
    *path, goal = np.int32((np.array([*run.path, course.goal]) - corner) * zoom).tolist()
    colour = OUTCOMES[run.outcome]
    cv2.circle(picture, goal, round(ARRIVED * zoom), (30, 90, 200), 1, cv2.LINE_AA)
    cv2.circle(picture, path[0], 4, colour, -1, cv2.LINE_AA)
    cv2.polylines(picture, [np.int32(path)], False, colour, 2, cv2.LINE_AA)
    picture = cv2.copyMakeBorder(picture[::-1], 22, 2, 2, 2, cv2.BORDER_CONSTANT, value=(255,) * 3)
    caption = f"simulated {place}: {run.outcome}"
    return cv2.putText(picture, caption, (3, 16), 0, 0.42, (0, 0, 0), 1, cv2.LINE_AA)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100, help="shared among the three places")
    parser.add_argument("--seed", type=int, default=0, help="of the first course in each place")
    parser.add_argument("--model", default="terrestrial", help="for rooms and woods")
    parser.add_argument("--water-model", default="underwater", help="for the harbour")
    parser.add_argument("--true-depth", action="store_true", help="in place of the camera's")
    parser.add_argument("--bob", type=float, default=0.0, help="metres up and down, for parallax")
    parser.add_argument("--picture", type=Path, help="a PNG of the first five runs in each place")
    args = parser.parse_args()

    rows, tiles, total = [], [], collections.Counter()
    for index, place in enumerate(PLACES):
        wet = place == "harbour"
        pipeline = Pipeline(Settings(args.water_model if wet else args.model, underwater=wet))
        outcomes, tally, strip = collections.Counter(), SectorTally(), []
        for seed in range(args.seed, args.seed + len(range(index, args.runs, len(PLACES)))):
            rng = np.random.default_rng(seed)
            run = fly(Course(place, seed), pipeline, tally, rng, args.true_depth, args.bob)
            outcomes[run.outcome] += 1
            strip.append(tile(run, place))
        shares = (f"{share or 0:.1%}" for share in (tally.missed, tally.blocked))
        rows.append((place, *counts(outcomes), *shares))
        tiles.append(strip[:5])
        total += outcomes
    header = "place", "runs", "no collision", "at the goal", "sectors missed", "sectors blocked"
    print(text_table(header, [*rows, ("all", *counts(total), "", "")]))
    if args.picture:
        sheet = np.hstack([np.vstack(column) for column in zip(*tiles, strict=False)])
        args.picture.write_bytes(cv2.imencode(".png", sheet[..., ::-1])[1].tobytes())


def counts(outcomes):
    runs = sum(outcomes.values())
    return str(runs), str(runs - outcomes["collision"]), str(outcomes["goal"])


if __name__ == "__main__":
    main()

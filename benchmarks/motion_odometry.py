"""Odometry with faults, made from true poses, for the benchmarks of motion."""

import itertools
import math

import numpy as np

from mono_depth_ros.perception.geometry.pose import Pose

STRETCH, STEP_NOISE = 1.03, 0.06  # Of each step's length; the noise is along each axis.
DRIFT, JITTER = math.radians(0.075), math.radians(0.3)  # About each axis, at each step.


def faulty(poses: list[Pose], seed: int = 0) -> list[Pose]:
    """Steps that are too long and noisy, and an attitude that drifts and jitters."""
    rng, path = np.random.default_rng(seed), [poses[0]]
    for before, after in itertools.pairwise(poses):
        step = before.inverse() @ after
        noise = rng.normal(0, STEP_NOISE * np.linalg.norm(step.translation), 3)
        drift = Pose.from_rotation_vector(rng.normal(0, DRIFT, 3))
        path.append(path[-1] @ Pose(step.rotation, STRETCH * step.translation + noise) @ drift)
    return [pose @ Pose.from_rotation_vector(rng.normal(0, JITTER, 3)) for pose in path]


def _slipping(poses: list[Pose]) -> list[Pose]:
    """Of every 40 steps, the last 12 are twice too long."""
    path = [poses[0]]
    for index, (before, after) in enumerate(itertools.pairwise(poses), 1):
        step = before.inverse() @ after
        path.append(path[-1] @ Pose(step.rotation, step.translation * (1 + (index % 40 >= 28))))
    return path


def _jumping(poses: list[Pose]) -> list[Pose]:
    """Every 30 steps, by 2 m and 25 degrees."""
    return [
        Pose.from_degrees(0, 0, 25 * (index // 30), (2 * (index // 30), 0, 0)) @ pose
        for index, pose in enumerate(poses)
    ]


def _frozen(poses: list[Pose]) -> list[Pose]:
    """For the middle third."""
    third = len(poses) // 3
    return [*poses[:third], *[poses[third]] * third, *poses[2 * third :]]


def _askew(poses: list[Pose]) -> list[Pose]:
    """The camera's pitch is 15 degrees wrong."""
    return [pose @ Pose.from_degrees(15, 0, 0) for pose in poses]


FAULTS = {"slip": _slipping, "jump": _jumping, "freeze": _frozen, "mount": _askew}

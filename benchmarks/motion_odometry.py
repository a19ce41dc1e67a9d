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

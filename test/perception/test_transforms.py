"""Poses, histories and the transform tree."""

import math

import numpy as np
import pytest

from mono_depth_ros.perception.geometry.history import SECONDS, History
from mono_depth_ros.perception.geometry.pose import OPTICAL, Pose
from mono_depth_ros.perception.geometry.transforms import (
    MAX_FRAMES,
    NotConnected,
    TransformError,
    TransformTree,
)


def random_pose(rng):
    return Pose.from_quaternion(rng.normal(size=4), rng.normal(size=3))


def add(tree, parent, child, pose, stamp=None):
    return tree.add(parent, child, pose.translation, pose.quaternion, stamp)


def turning(tree, stamps, degrees_a_second=10.0):
    for stamp in stamps:
        pose = Pose.from_degrees(0, 0, degrees_a_second * stamp, (stamp, 0, 0))
        add(tree, "odom", "base", pose, stamp)
    return tree


def test_poses_agree_with_matrices_and_survive_every_form():
    rng = np.random.default_rng(0)
    half_turns = [Pose.from_quaternion(axis) for axis in np.eye(4)]
    for a in half_turns + [random_pose(rng) for _ in range(50)]:
        b, points = random_pose(rng), rng.normal(size=(5, 3))
        assert np.allclose((a @ b).matrix, a.matrix @ b.matrix)
        assert np.allclose(a.inverse().apply(a.apply(points)), points)
        for same in (
            Pose.from_quaternion(a.quaternion, a.translation),
            Pose.from_rotation_vector(a.rotation_vector, a.translation),
            Pose.from_matrix(a.matrix),
            b.interpolate(a, 1),
        ):
            assert np.allclose(same.matrix, a.matrix)
        halfway = a.inverse() @ a.interpolate(b, 0.5)
        assert halfway.angle == pytest.approx((a.inverse() @ b).angle / 2)


def test_angles_and_optical_axes_follow_rep_103():
    assert np.allclose(Pose.from_degrees(0, 90, 0).apply(np.eye(3)[0]), (0, 0, -1))
    assert np.allclose(Pose.from_degrees(0, 0, 90).apply(np.eye(3)[0]), (0, 1, 0))
    assert np.allclose(Pose.from_degrees(-90, 0, -90).rotation, OPTICAL.rotation)


def test_a_history_holds_seconds_in_order_and_restarts_with_the_clock():
    history = History()
    for tick in np.arange(15_000).reshape(-1, 3)[:, ::-1].ravel().tolist():
        history.add(tick / 1000, tick)
    assert history.stamps == sorted(history.stamps) and history.nearest(6.0004) == (6, 6000)
    assert SECONDS <= np.ptp(history.stamps) <= SECONDS + 1
    history.add(2.0, "again")
    assert history.values == ["again"] and history.restarts == 1


@pytest.mark.parametrize("seed", range(5))
def test_any_two_frames_of_any_tree_are_joined(seed):
    rng, tree = np.random.default_rng(seed), TransformTree()
    in_root = [random_pose(rng) for _ in range(12)]
    for child in rng.permutation(np.arange(1, 12)):
        parent, stamp = rng.integers(child), rng.choice([None, 5.0])
        add(tree, f"/f{parent}", f"f{child}", in_root[parent].inverse() @ in_root[child], stamp)
    for a, b in rng.integers(12, size=(20, 2)):
        expected = in_root[a].inverse() @ in_root[b]
        assert np.allclose(tree.lookup(f"f{a}", f"/f{b}", 5.0).matrix, expected.matrix)


@pytest.mark.parametrize("stamp", [0.25, 1.0, 2.2, -0.1])
def test_motion_is_interpolated_and_briefly_continued(stamp):
    pose = turning(TransformTree(), [0, 1, 2]).lookup("odom", "base", stamp)
    assert np.allclose(pose.matrix, Pose.from_degrees(0, 0, 10 * stamp, (stamp, 0, 0)).matrix)


@pytest.mark.parametrize(
    ("stamps", "rate", "stamp", "words"),
    [
        ([0, 1], 10, 3, "2.0 s older"),
        ([5, 6], 10, 1, "4.0 s newer"),
        ([0, 8], 1, 3, "3.0 s older"),  # A long gap.
        ([0, 2], 60, 0.9, "0.9 s older"),  # A large turn that nobody saw.
        ([0, 0.1, 0.2, 0.3], 90, 0.5, "0.2 s older"),  # Too fast to continue.
    ],
)
def test_a_pose_that_cannot_be_known_is_refused(stamps, rate, stamp, words):
    with pytest.raises(TransformError, match=f"'odom' to 'base' is {words}"):
        turning(TransformTree(), stamps, rate).lookup("odom", "base", stamp)


def test_a_slow_publisher_of_a_resting_joint_is_trusted_until_it_is_overdue():
    tree = TransformTree()
    for stamp in (0, 1):
        add(tree, "base", "servo", Pose.from_degrees(0, 20, 0), stamp)
    assert math.degrees(tree.lookup("base", "servo", 2.2).angle) == pytest.approx(20)
    with pytest.raises(TransformError):
        tree.lookup("base", "servo", 3)


def test_a_broken_tree_says_how():
    tree = TransformTree()
    for parent, child in ("ab", "cd", "xy", "yx"):
        add(tree, parent, child, OPTICAL)
    with pytest.raises(NotConnected, match="separate trees"):
        tree.lookup("a", "d")
    with pytest.raises(NotConnected, match="no frame 'q'"):
        tree.lookup("a", "q")
    with pytest.raises(TransformError, match="loop"):
        tree.lookup("a", "x")


def test_two_publishers_of_one_frame_are_named_until_one_stops():
    tree = TransformTree()
    for tick in range(6):
        add(tree, ("map", "odom")[tick % 2], "base", OPTICAL, tick / 10)
    with pytest.raises(TransformError, match="two parents, 'map' and 'odom'"):
        tree.lookup("odom", "base", 0.5)
    assert turning(tree, [1, 2, 3]).lookup("odom", "base", 3).translation[0] == 3


def test_invalid_and_endless_transforms_are_refused():
    tree, level = TransformTree(), (0, 0, 0, 1)
    assert not tree.add("a", "b", (math.nan, 0, 0), level)
    assert not tree.add("a", "b", (0, 0, 0), (0, 0, 0, 0))
    assert not tree.add("a", "a", (0, 0, 0), level) and not tree.add("", "a", (0, 0, 0), level)
    assert not tree.add("a", "b", (0, 0, 0), level, math.nan)
    added = [tree.add("a", f"tag{index}", (0, 0, 0), level) for index in range(MAX_FRAMES + 5)]
    assert len(tree.frames) == MAX_FRAMES and not added[-1]

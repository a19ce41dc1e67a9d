"""The static transforms of a bag."""

from collections import defaultdict
from typing import Any

import numpy as np

from mono_depth_ros.sources.bags.reader import Bag


def pose_matrix(transform: Any) -> np.ndarray:
    """Return a geometry_msgs/Transform as a 4x4 matrix."""
    q, t = transform.rotation, transform.translation
    quaternion = np.array([q.x, q.y, q.z, q.w])
    x, y, z, w = quaternion / (np.linalg.norm(quaternion) or 1)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] += 2 * (w * cross + cross @ cross)
    matrix[:3, 3] = t.x, t.y, t.z
    return matrix


class Transforms:
    """The frames that `tf_static` joins."""

    def __init__(self, bag: Bag) -> None:
        self._edges: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
        for topic, kind in bag.types.items():
            if topic.endswith("tf_static") and kind.lower().endswith("/tfmessage"):
                for item in bag.read(topic):
                    for link in item.message.transforms:
                        self._join(link.header.frame_id, link.child_frame_id, link.transform)

    def _join(self, parent: str, child: str, transform: Any) -> None:
        parent, child, matrix = parent.lstrip("/"), child.lstrip("/"), pose_matrix(transform)
        if np.isfinite(matrix).all():
            self._edges[parent][child] = matrix
            self._edges[child][parent] = np.linalg.inv(matrix)

    def find(self, target: str, source: str) -> np.ndarray | None:
        """Return the matrix that takes points from `source` to `target`, or None."""
        poses = {target.lstrip("/"): np.eye(4)}
        pending = list(poses)
        while pending:
            frame = pending.pop()
            for neighbour, matrix in self._edges[frame].items():
                if neighbour not in poses:
                    poses[neighbour] = poses[frame] @ matrix
                    pending.append(neighbour)
        return poses.get(source.lstrip("/"))

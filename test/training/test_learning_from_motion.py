import math

import cv2
import numpy as np
import pytest

from mono_depth_ros import rendering
from mono_depth_ros.errors import InputError
from mono_depth_ros.evaluation.metrics import score
from mono_depth_ros.training.data.recordings import read_and_split

SIZE, FOV = (256, 192), 80


def write_drive(folder, frames):
    """A data set with poses and no depth. Returns each image with its true depth."""
    street = rendering.Scene("street", 1_000_003, models=False)
    (folder / "rgb").mkdir(parents=True)
    index, poses, shots = ["id,split,fx"], [], []
    for number in range(frames):
        x, y = number / 10, 0.2 * math.sin(number / 10)
        pose = rendering.camera_pose((x, y, street.ground_height(x, y) + 0.6), 10)
        shots.append(shot := street.render(pose, SIZE, FOV, number))
        cv2.imwrite(str(folder / f"rgb/{number:03d}.png"), shot.rgb[..., ::-1])
        index.append(f"{number:03d},train,{shot.fx}")
        poses.append([number / 10, *pose.translation, *pose.quaternion])
    (folder / "index.csv").write_text("\n".join(index))
    np.savetxt(folder / "poses.txt", poses)
    return shots


def test_odometry_alone_gives_depth_to_learn_and_points_to_be_scored_on(tmp_path, capsys):
    shots = write_drive(tmp_path, 24)
    own, held_out = read_and_split([tmp_path], {"split": ""})
    assert "triangulated" in capsys.readouterr().out

    def truth(sample):
        return next(shot.depth for shot in shots if np.array_equal(shot.rgb, sample.rgb))

    assert len(own) >= 10 and score((s.depth, truth(s)) for s in own)["d1"] > 0.6
    assert all(np.isfinite(sample.depth).mean() < 0.2 for sample in held_out)
    assert score((truth(s), s.depth) for s in held_out)["d1"] > 0.8

    (tmp_path / "poses.txt").unlink()
    with pytest.raises(InputError, match="Record odometry"):
        read_and_split([tmp_path], {"split": ""})

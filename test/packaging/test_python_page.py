"""Runs the examples of docs/python.md, on a camera that slides past a wall 3 m away."""

import re
from pathlib import Path

import cv2
import numpy as np
import pytest

from mono_depth_ros import Camera

PAGE = Path(__file__).parents[2] / "docs/python.md"
METRES, FRAMES, PIXELS_A_FRAME = 3.0, 10, 12


def test_the_examples_run_and_find_the_wall(tmp_path, monkeypatch):
    blotches = np.random.default_rng(0).integers(0, 140, (24, 40, 3), np.uint8)
    blotches[..., 2] += 110  # Without a tint, they would pass for analogue static.
    wall = cv2.resize(blotches, (800, 480), interpolation=cv2.INTER_NEAREST)
    step = PIXELS_A_FRAME * METRES / Camera.from_fov(640, 480, 80).fx
    monkeypatch.chdir(tmp_path)
    Path("drive").mkdir()
    cv2.imwrite("photo.jpg", wall[:, :640])
    for number in range(FRAMES):
        cv2.imwrite(f"drive/{number}.jpg", wall[:, number * PIXELS_A_FRAME :][:, :640])
    np.savetxt("poses.txt", [[n / 10, n * step, 0, 0, 0, 0, 0, 1] for n in range(FRAMES)])

    names = {}
    for example in re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL):
        exec(compile(example, str(PAGE), "exec"), names)
    for depth in (names["moving"].depth, names["depths"][str(FRAMES - 1)]):
        assert np.nanmedian(depth) == pytest.approx(METRES, rel=0.1)
    assert names["frame"].placement.beams[0].metres == METRES

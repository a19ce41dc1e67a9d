"""A small data folder made of rendered flights, so that no test needs real data or a download."""

import importlib.util

import cv2
import numpy as np
import pytest

from mono_depth_ros.perception.products.depth import to_millimetres
from mono_depth_ros.rendering import render_flight

collect_ignore_glob = [] if importlib.util.find_spec("litert_torch") else ["test_*.py"]


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    for folder in ("nyu/rgb", "nyu/depth", "photos/indoor"):
        (root / folder).mkdir(parents=True)
    rows = ["id,split,scene,fx,origin"]
    for number in range(30):
        shot = render_flight(number % 3)
        shift = number // 3  # ten frames of each of three scenes
        bgr = np.roll(shot.rgb[..., ::-1], shift, 1)
        depth = to_millimetres(np.roll(shot.depth, shift, 1) / 4)
        cv2.imwrite(str(root / f"nyu/rgb/{number}.jpg"), bgr)
        cv2.imwrite(str(root / f"nyu/depth/{number}.png"), depth)
        cv2.imwrite(str(root / f"photos/indoor/{number}.jpg"), bgr)
        rows.append(f"{number},{'train' if number < 28 else 'test'},room{number},{shot.fx},made")
    (root / "nyu/index.csv").write_text("\n".join(rows))
    return root


@pytest.fixture
def write_recipe(tmp_path):
    def write(network="encoder: v4, decoder: light", steps=4, more=""):
        path = tmp_path / "recipe.yaml"
        path.write_text(
            f"network: {{{network}, pretrained: false}}\nbatch: {{nyu: 4}}\nsteps: {steps}\n{more}"
        )
        return str(path)

    return write

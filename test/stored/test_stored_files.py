"""Files that the first release wrote still open whole. Never write those in format1/ again.

They show one scene: a wall at 3 m, which the model puts at 2 m, and a steady load of 18 W.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

from mono_depth_ros import Camera, Pipeline, Settings
from mono_depth_ros.cli.main import main
from mono_depth_ros.energy.trace import read_trace
from mono_depth_ros.nodes.depth.settings import NodeSettings
from mono_depth_ros.perception.facts import read_facts
from mono_depth_ros.power.settings import PowerSettings
from mono_depth_ros.reporting import read_metrics


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format1"), tmp_path / "stored")


def keys(value, path=()):
    """The path of every key that has a value, but for the places in its lists."""
    if isinstance(value, dict):
        filled = {key: item for key, item in value.items() if item is not None}
        return {path}.union(*(keys(item, (*path, key)) for key, item in filled.items()))
    return (
        {path}.union(*(keys(item, path) for item in value)) if isinstance(value, list) else {path}
    )


def test_model_metadata_inside_the_file_and_beside_it(stored, make_picture):
    facts = read_facts(stored / "wall.tflite")
    for key, value in yaml.safe_load((stored / "beside.yaml").read_text()).items():
        assert getattr(facts, key) == (tuple(value) if isinstance(value, list) else value)
    (stored / "beside.tflite").touch()
    assert read_facts(stored / "beside.tflite") == facts
    pipeline = Pipeline(Settings(model=str(stored / "wall.tflite")))
    frame = pipeline.process(make_picture(64, 48), Camera.from_focal(64, 48, 48))
    assert np.allclose(frame.depth, 2) and np.allclose(frame.uncertainty, np.hypot(0.1, 1.1))


@pytest.mark.parametrize("name", ["every_parameter", "drone", "rov", "power"])
def test_parameter_files(stored, name):
    (block,) = yaml.safe_load((stored / f"{name}.yaml").read_text()).values()
    values = block["ros__parameters"]
    if name == "power":
        values["shunt_ohms"] = 0.01  # The file leaves this one to its user.
    settings = (PowerSettings if name == "power" else NodeSettings)(**values)
    for key, value in values.items():
        assert getattr(settings, key) == (tuple(value) if isinstance(value, list) else value)


def test_a_power_trace(stored):
    trace = read_trace(stored / "trace.csv")
    assert len(trace.seconds) == 43 and trace.energy().mean_watts == pytest.approx(18)


def test_an_energy_run_with_an_evaluations_metrics_gives_the_same_report(stored):
    old = read_metrics(stored / "energy/metrics.json", "energy")
    accuracy = f"--accuracy={stored / 'evaluation/metrics.json'}"
    # Into the old report's folder, as a user who runs the same command again would.
    assert (
        main(["energy", "report", str(stored / "study"), f"--out={stored / 'energy'}", accuracy])
        == 0
    )
    new = json.loads((stored / "energy/metrics.json").read_text())
    assert keys(old) <= keys(new) and new["tests"] == 2
    for key in ("watts", "joules_per_frame", "fps", "mflops", "rel"):
        assert new["models"][0][key] == pytest.approx(old["models"][0][key])


def test_a_recorded_bag_gives_the_same_scores(stored):
    old = read_metrics(stored / "evaluation/metrics.json", "evaluation")
    options = [f"--model={stored / 'wall.tflite'}", "--anchors", "--set=range_pitch_deg=0"]
    assert main(["evaluate", str(stored / "bag"), f"--out={stored / 'evaluation'}", *options]) == 0
    new = json.loads((stored / "evaluation/metrics.json").read_text())
    assert (
        keys(old) <= keys(new) and old["source"]["parts"].items() <= new["source"]["parts"].items()
    )
    assert old.keys() <= new.keys()  # Also those that hold null.
    results = {result["name"]: result for result in new["results"]}
    for before in old["results"]:
        after = results[before["name"]]
        assert after["frames"] == before["frames"] == 4
        assert after["unscaled"]["pooled"] == pytest.approx(before["unscaled"]["pooled"], abs=0.02)

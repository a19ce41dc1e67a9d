import pickle
import re
import shutil
import socket
import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch
from bag_builder import Builder
from safetensors.torch import load_file

from mono_depth_ros.cli.main import main
from mono_depth_ros.outputs import OutputFolder
from mono_depth_ros.perception.camera import Camera
from mono_depth_ros.perception.inference.catalog import MODELS
from mono_depth_ros.perception.inference.edgetpu_compile import unmapped_ops
from mono_depth_ros.perception.inference.model import Model
from mono_depth_ros.rendering import render_dive, render_flight
from mono_depth_ros.training import finetune
from mono_depth_ros.training.data import recordings
from mono_depth_ros.training.export import files
from mono_depth_ros.training.losses import LOG_DEPTH, VOID
from mono_depth_ros.training.networks.weights import load_weights


def train(recipe, data, out, *more):
    return main(["train", recipe, "--data", str(data), "--out", str(out), *more])


def test_a_paused_run_ends_with_the_same_weights(write_recipe, data, tmp_path):
    recipe = write_recipe()
    assert train(recipe, data, tmp_path / "whole") == 0
    assert train(recipe, data, tmp_path / "paused", "--until", "2") == 0
    assert not (tmp_path / "paused/weights.safetensors").exists()
    assert train(recipe, data, tmp_path / "paused") == 0
    assert train(recipe, data, tmp_path / "other", "--seed", "1") == 0
    whole, paused, other = (
        load_file(tmp_path / run / "weights.safetensors") for run in ("whole", "paused", "other")
    )
    assert all(torch.equal(whole[name], paused[name]) for name in whole)
    assert not torch.equal(whole["decoder.head.weight"], other["decoder.head.weight"])
    for picture in ("curves.png", "samples.png"):
        assert cv2.imread(str(tmp_path / "whole" / picture)).std() > 10


def test_another_recipe_does_not_overwrite_a_run(write_recipe, data, tmp_path, capsys):
    assert train(write_recipe(steps=1), data, tmp_path / "run") == 0
    before = (tmp_path / "run/checkpoint.pt").read_bytes()
    assert train(write_recipe("encoder: s50"), data, tmp_path / "run") == 1
    assert "another recipe" in capsys.readouterr().err
    assert (tmp_path / "run/checkpoint.pt").read_bytes() == before


def test_a_run_never_replaces_the_weights_that_it_starts_from(data, tmp_path, capsys):
    start = shutil.copy(MODELS / "underwater.safetensors", tmp_path / "weights.safetensors")
    assert main(["train", "--from", str(tmp_path), str(data / "nyu"), "--out", str(tmp_path)]) == 1
    assert "holds the weights to start from" in capsys.readouterr().err
    assert start.read_bytes() == (MODELS / "underwater.safetensors").read_bytes()


@pytest.mark.parametrize("corrected", ["depth", "focal length"])
def test_a_run_is_not_resumed_on_corrected_data(write_recipe, data, tmp_path, capsys, corrected):
    data = shutil.copytree(data, tmp_path / "data")
    assert train(write_recipe(), data, tmp_path / "run", "--until", "1") == 0
    if corrected == "depth":
        path = str(data / "nyu/depth/20.png")
        cv2.imwrite(path, cv2.imread(path, cv2.IMREAD_UNCHANGED) // 2)
    else:
        index = data / "nyu/index.csv"
        index.write_text(re.sub(r"room20,[\d.]+", "room20,99", index.read_text()))
    assert train(write_recipe(), data, tmp_path / "run") == 1
    assert "the source nyu has changed" in capsys.readouterr().err


class MakesAFile:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("with_ledger", [False, True])
def test_a_foreign_checkpoint_is_kept_and_never_run(write_recipe, data, tmp_path, with_ledger):
    content = pickle.dumps(MakesAFile(tmp_path / "ran"), 2)
    (tmp_path / "checkpoint.pt").write_bytes(content)
    if with_ledger:
        (tmp_path / "checkpoint.pt").unlink()
        with OutputFolder(tmp_path, "train") as out:
            out.write("checkpoint.pt", content)
    assert train(write_recipe(), data, tmp_path) == 1
    assert (tmp_path / "checkpoint.pt").read_bytes() == content and not (tmp_path / "ran").exists()


def test_two_processes_train_one_model(write_recipe, data, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launch = (
        f"torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    )
    recipe = write_recipe(steps=2)
    command = ["-m", "mono_depth_ros.cli.main", "train", recipe, "--data", data, "--out"]
    subprocess.run([sys.executable, "-m", *launch.split(), *command, tmp_path / "two"], check=True)
    assert train(recipe, data, tmp_path / "one") == 0
    one, two = (load_file(tmp_path / run / "weights.safetensors") for run in ("one", "two"))
    stepped = [LOG_DEPTH, VOID]  # the expected error is fitted again after the steps
    gap = (one["decoder.head.weight"] - two["decoder.head.weight"])[stepped].abs().max()
    assert 0 < gap < 0.01  # the same start, moved by a second process's batches too


def test_the_papers_int8_network_exports_for_the_edge_tpu(write_recipe, data, tmp_path):
    recipe = write_recipe("encoder: lmin", 4, "exports: {plain: float32, small: int8}")
    assert train(recipe, data, tmp_path) == 0
    assert main(["export", str(tmp_path)]) == 0
    assert unmapped_ops(tmp_path / "small.tflite") == []
    assert Model(tmp_path / "small.tflite").quantised
    (tmp_path / "plain.tflite").rename(tmp_path / "mine.tflite")
    (tmp_path / "plain.tflite").write_bytes(b"somebody's")
    assert main(["export", str(tmp_path)]) == 1
    assert (tmp_path / "plain.tflite").read_bytes() == b"somebody's"
    stranger = load_weights(tmp_path)[0]
    stranger.decoder.head.bias.data += 0.1
    pictures = np.load(tmp_path / "calibration.npy")[:4]
    assert files.difference(tmp_path / "mine.tflite", stranger, pictures) == pytest.approx(
        0.1, abs=1e-3
    )


def test_the_outline_decoder_exports_for_both_cpu_and_edge_tpu(write_recipe, data, tmp_path):
    network = "encoder: v4, decoder: outline, input: [32, 64], output: [32, 64]"
    recipe = write_recipe(network, 4, "exports: {cpu: int8_float_head, tpu: int8}")
    assert train(recipe, data, tmp_path) == 0 and main(["export", str(tmp_path)]) == 0
    assert unmapped_ops(tmp_path / "tpu.tflite") == []
    depth = Model(tmp_path / "cpu.tflite").invoke(np.load(tmp_path / "calibration.npy")[0])[0]
    assert depth.shape == (32, 64) and len(np.unique(depth)) > 256


def test_export_refuses_an_unfinished_run(tmp_path, capsys):
    assert main(["export", str(tmp_path)]) == 1
    assert "no finished run" in capsys.readouterr().err


SHIPPED = [path for path in sorted(MODELS.glob("*.safetensors")) if "pretrained" not in path.stem]


@pytest.mark.parametrize("weights", SHIPPED, ids=lambda p: p.stem)
def test_shipped_weights_are_those_of_the_shipped_files(weights):
    """The large models' backbone comes from huggingface.co."""
    network, recipe = load_weights(weights.stem)
    render = render_dive if weights.stem == "underwater" else render_flight
    size = recipe.network.input[::-1]
    pictures = np.stack([render(seed, size).rgb for seed in range(6)])
    for name in recipe.exports:
        assert files.difference(MODELS / f"{name}.tflite", network, pictures) < 0.06


def test_fine_tuning_cuts_the_error_on_held_out_frames(data, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(finetune, "REHEARSED_SCENES", 6)
    monkeypatch.setattr(finetune, "HELD_OUT_SEEDS", (1000, 1001))
    arguments = ["--from", "terrestrial", str(data / "nyu"), "--out", str(tmp_path)]
    assert main(["train", *arguments, "--steps", "30", "--cache", str(tmp_path / "cache")]) == 0
    printed = capsys.readouterr().out
    before, after = map(float, re.findall(r"(?:before|after) .*REL ([\d.]+)", printed))
    assert after < 0.5 * before
    was, now = map(float, re.search(r"Elsewhere.* from ([\d.]+) to ([\d.]+)", printed).groups())
    assert now < 1.25 * was
    start, tuned = (load_weights(place)[0].state_dict() for place in ("terrestrial", tmp_path))
    statistics = [name for name in start if "running_" in name]
    assert statistics and all(start[name].equal(tuned[name]) for name in statistics)
    assert Model(tmp_path / "terrestrial_tuned.tflite").facts.uncertainty_channel == 1


def test_fine_tuning_reads_a_bag_in_order_and_holds_out_its_end(make_picture, tmp_path):
    bag, camera = Builder(), Camera.from_fov(64, 48, 90)
    for index in range(20):
        bag.image("/camera/image_raw", index / 10, make_picture(64, 48, index))
        bag.info("/camera/camera_info", index / 10, camera)
        bag.image("/truth/image", index / 10, np.full((48, 64), 1 + index, np.float32))
    choices = {"split": "", "truth_topic": "/truth/image"}
    own, held_out = recordings.read_and_split([bag.write(tmp_path / "bag")], choices)
    assert [np.nanmedian(sample.depth) for sample in own] == pytest.approx(range(1, 16))
    assert [np.nanmedian(sample.depth) for sample in held_out] == pytest.approx(range(17, 21))
    assert own[0].fx == pytest.approx(32)
    np.testing.assert_array_equal(own[3].rgb, make_picture(64, 48, 3))


def test_sparse_truth_is_not_lost_by_shrinking():
    truth = np.zeros((480, 640), np.float32)
    truth[101, 333] = 4
    small = recordings.shrunk_truth(truth)
    assert small[10, 33] == pytest.approx(4) and np.isnan(small).sum() == small.size - 1

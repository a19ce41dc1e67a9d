"""Train a model from a recipe, or fine-tune one on your own bags with --from.

Run the same command again to resume. docs/training.md has the details.
"""

import argparse
import dataclasses
import math
from pathlib import Path
from typing import Any

import torch

from mono_depth_ros.errors import InputError
from mono_depth_ros.evaluation.parameters import read_parameters
from mono_depth_ros.memory import keep_large_blocks
from mono_depth_ros.nodes.depth.settings import NodeSettings
from mono_depth_ros.training import finetune
from mono_depth_ros.training.data.corpus import Corpus
from mono_depth_ros.training.data.recordings import read_and_split
from mono_depth_ros.training.hardware import joined, rank
from mono_depth_ros.training.networks.encoders import NoWeights
from mono_depth_ros.training.paper import study
from mono_depth_ros.training.recipe import Recipe, load_recipe
from mono_depth_ros.training.trainer import Run

STUDY = "study"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="RECIPE|BAG",
        help=f"a shipped model's name, a recipe file, or `{STUDY}` for the paper's comparisons; "
        "with --from, bags or data sets",
    )
    parser.add_argument("--out", type=Path, help="the run's folder (default: runs/NAME)")
    parser.add_argument("--steps", type=int, help="train for this many steps instead")
    parser.add_argument("--seed", type=int)
    parser.add_argument("--until", type=int, default=math.inf, help="pause at this step")
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path("runs/cache"),
        help="for rendered frames and the photos' labels (default: %(default)s)",
    )
    recipe = parser.add_argument_group("from a recipe")
    recipe.add_argument("--data", type=Path, help="the folder that holds nyu/, outdoor/, photos/")
    tuning = parser.add_argument_group("fine-tuning")
    tuning.add_argument(
        "--from", dest="start", metavar="MODEL", help="a shipped model, or a run's folder"
    )
    tuning.add_argument("--split", default="", help="of a data set (default: train, if it has one)")
    tuning.add_argument("--scene", action="append", default=[], help="of a data set; repeat it")
    tuning.add_argument("--image-topic", default="")
    tuning.add_argument("--truth-topic", default="", help="none learns from odometry alone")
    tuning.add_argument("--odom-topic", default="")
    tuning.add_argument("--params", metavar="YAML", help="the node's parameter file, or its name")
    tuning.add_argument("--fov", type=float, metavar="DEG")


def run(args: argparse.Namespace) -> None:
    keep_large_blocks(1 << 30)
    with joined() as device:
        if args.start:
            _fine_tune(args, device)
        else:
            _train(args, device)


def _adjusted(recipe: Recipe, args: argparse.Namespace) -> Recipe:
    given = {key: getattr(args, key) for key in ("steps", "seed")}
    return dataclasses.replace(recipe, **{k: v for k, v in given.items() if v is not None})


def _fine_tune(args: argparse.Namespace, device: torch.device) -> None:
    recipe = _adjusted(finetune.tuning_recipe(args.start), args)
    folder = args.out or Path("runs", next(iter(recipe.exports)))
    training = Run(recipe, folder, device)
    with finetune.start_model(args.start) as start:
        choices = _choices(args, start)
        own, held_out = read_and_split([Path(name) for name in args.inputs], choices)
        rehearsal = finetune.rehearsal(recipe, start, args.cache)
        sources = {finetune.OWN: own, finetune.REHEARSAL: rehearsal}
        if training.train(sources, {finetune.OWN: held_out}, args.until):
            finetune.export_and_compare(recipe, start, folder, held_out, args.cache)


def _choices(args: argparse.Namespace, model: Path) -> dict[str, Any]:
    """How to read the recordings. The node's parameters place the camera, as they do live."""
    parameters = read_parameters(args.params, declared=NodeSettings.specs())
    return {
        "split": args.split,
        "scenes": args.scene,
        "image_topic": args.image_topic,
        "truth_topic": args.truth_topic,
        "odom_topic": args.odom_topic,
        **parameters.source_choices(args.fov, model=str(model), device="cpu"),
    }


def _train(args: argparse.Namespace, device: torch.device) -> None:
    name = args.inputs[0]
    if len(args.inputs) > 1:
        raise InputError("Give one recipe. To fine-tune on bags, add --from MODEL")
    folder = args.out or Path("runs", Path(name).stem)
    if name == STUDY:
        runs = {folder / key: recipe for key, recipe in study.comparison_recipes().items()}
    else:
        runs = {folder: load_recipe(name)}
    corpus = Corpus(args.data, args.cache, device)
    for place, recipe in runs.items():
        try:
            training = Run(_adjusted(recipe, args), place, device)
        except NoWeights as error:
            if name != STUDY:
                raise
            print(f"Left out {place.name}. {error}")
            continue
        training.train(*corpus.load(training.recipe), args.until)
    if rank() == 0:
        print(f"Curves and samples are in {folder}. Once finished: mono_depth export {folder}")

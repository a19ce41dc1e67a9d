"""Train a model from a recipe, or fine-tune one on your own bags with --from.

Run the same command again to resume. docs/training.md has the details.
"""

import argparse
import dataclasses
import math
from pathlib import Path

import torch

from mono_depth_ros.errors import InputError
from mono_depth_ros.memory import keep_large_blocks
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.training import finetune
from mono_depth_ros.training.data.corpus import Corpus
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
    recipe = parser.add_argument_group("from a recipe")
    recipe.add_argument("--data", type=Path, help="the folder that holds nyu/, outdoor/, photos/")
    recipe.add_argument(
        "--cache",
        type=Path,
        default=Path("runs/cache"),
        help="for rendered frames, features and labels; about 20 GB (default: %(default)s)",
    )
    tuning = parser.add_argument_group("fine-tuning")
    tuning.add_argument(
        "--from", dest="start", metavar="MODEL", help="terrestrial, underwater or a run's folder"
    )
    tuning.add_argument("--split", default="", help="of a data set (default: train, if it has one)")
    tuning.add_argument("--scene", action="append", default=[], help="of a data set; repeat it")
    tuning.add_argument("--image-topic", default="")
    tuning.add_argument("--truth-topic", default="")
    tuning.add_argument("--fov", type=float, default=Settings.horizontal_fov_deg, metavar="DEG")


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
    choices = {
        "split": args.split,
        "scenes": args.scene,
        "image_topic": args.image_topic,
        "truth_topic": args.truth_topic,
        "settings": Settings(horizontal_fov_deg=args.fov),
    }
    own, held_out = finetune.read_and_split([Path(name) for name in args.inputs], choices)
    folder = args.out or Path("runs", next(iter(recipe.exports)))
    if Run(recipe, folder, device).train({"own": own}, {"own": held_out}, args.until):
        finetune.export_and_compare(recipe.start, folder, held_out)


def _train(args: argparse.Namespace, device: torch.device) -> None:
    name = args.inputs[0]
    if len(args.inputs) > 1:
        raise InputError("Give one recipe. To fine-tune on bags, add --from MODEL")
    folder = args.out or Path("runs", Path(name).stem)
    if name == STUDY:
        runs = {folder / key: recipe for key, recipe in study.comparison_recipes().items()}
    else:
        runs = {folder: load_recipe(name)}
    if args.data is None or not args.data.is_dir():
        raise InputError("Give the training data's folder with --data; see docs/training.md")
    corpus = Corpus(args.data, args.cache, device)
    for place, recipe in runs.items():
        try:
            training = Run(_adjusted(recipe, args), place, device)
        except NoWeights as error:
            if name != STUDY:
                raise
            print(f"Left out {place.name}. {error}")
            continue
        training.train(*corpus.load(list(recipe.batch)), args.until)
    if rank() == 0:
        print(f"Curves and samples are in {folder}. Once finished: mono_depth export {folder}")

"""List the shipped models."""

import argparse

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.inference import catalog
from mono_depth_ros.perception.inference.model import Model
from mono_depth_ros.reporting import text_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="*", metavar="MODEL", help="describe these instead")


def run(args: argparse.Namespace) -> None:
    rows = []
    for name in args.models or all_shipped():
        model = Model(name, "cpu")
        facts, built = model.facts, catalog.compiled_path(model.path).is_file()
        rows.append(
            (
                model.name,
                "{}x{}".format(*model.input_size),
                ("quantised" if model.quantised else "float") + ", Edge TPU build" * built,
                f"{facts.min_depth:g}-{facts.max_depth:g} m" if facts.metric else "relative",
                f"{model.path.stat().st_size / 1e6:.1f} MB",
                facts.description,
            )
        )
    print(text_table(("model", "input", "type", "range", "size", "description"), rows))
    if not args.models:
        print(f"\nFiles and model cards: {catalog.MODELS.resolve()}")


def all_shipped() -> list[str]:
    """The shipped models' names; an install without any is an error."""
    if not (names := list(catalog.shipped_models())):
        raise InputError(f"{catalog.MODELS} holds no models; install the package again")
    return names

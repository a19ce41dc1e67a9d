"""Convert a finished training run to .tflite, or compile an int8 model for the Edge TPU."""

import argparse
from pathlib import Path

from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.inference.edgetpu_compile import compile_for_edgetpu


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("run", nargs="?", type=Path, help="a run's folder, or a folder of runs")
    what.add_argument(
        "--edgetpu", metavar="NAME", help="a shipped int8 model or a file; needs no PyTorch"
    )
    parser.add_argument("--out", type=Path, help="where a run's models go (default: its folder)")


def run(args: argparse.Namespace) -> None:
    if args.edgetpu:
        if args.out:
            raise InputError("--edgetpu writes beside the model, where the node looks. Drop --out")
        print(compile_for_edgetpu(args.edgetpu))
        return
    from mono_depth_ros.training.export.files import export_run, finished_runs

    for folder in finished_runs(args.run):
        export_run(folder, args.out or args.run)

"""Depth from one camera, for drones and ROVs."""

import argparse
import errno
import importlib
import os
import sys
from collections.abc import Sequence

from mono_depth_ros.errors import InputError

# Command -> its summary, and the extra that holds its optional dependencies.
COMMANDS = {
    "predict": ("depth maps from images, folders or a video", None),
    "restore": ("underwater colour restoration alone", None),
    "evaluate": ("score models on a bag or a data set", "evaluate"),
    "benchmark": ("speed and memory of each model and stage on this computer", "train"),
    "energy": ("record and report power use", "energy"),
    "train": ("train or fine-tune a model", "train"),
    "export": ("convert a trained model, or compile one for the Edge TPU", "train"),
    "models": ("list the shipped models", None),
}
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand, importing no other."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="mono_depth", description=__doc__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    parsers = {name: commands.add_parser(name, help=text) for name, (text, _) in COMMANDS.items()}
    if not arguments or arguments[0] not in COMMANDS:
        parser.parse_args(arguments[:1] or ["--help"])  # Exits, with the help or an error.
    name = arguments[0]
    if name != "train":
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its pool only slows small matrices.
    try:
        module = importlib.import_module(f"mono_depth_ros.cli.{name}")
        parsers[name].description = module.__doc__
        module.add_arguments(parsers[name])
        return module.run(parser.parse_args(arguments)) or 0
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = str(error)
        if error.errno in _NO_ROOM:
            message = f"the disk is full ({error.strerror}); free some space, or change --out"
    except ModuleNotFoundError as error:
        extra = COMMANDS[name][1]
        target = f".[{extra}]" if extra else "."
        message = f"{error}. In the mono_depth_ros checkout, run: pip install '{target}'"
    except KeyboardInterrupt:
        return 130
    print(f"mono_depth {name}: {message}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())

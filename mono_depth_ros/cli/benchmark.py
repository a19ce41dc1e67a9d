"""Speed and memory of each model and each stage on this computer."""

import argparse
import dataclasses
import multiprocessing
import platform
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from mono_depth_ros import profiling
from mono_depth_ros.cli.models import all_shipped
from mono_depth_ros.energy.operations import mflops
from mono_depth_ros.errors import InputError
from mono_depth_ros.perception.inference import catalog
from mono_depth_ros.perception.inference.interpreter import open_cpu
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.reporting import text_table

REFERENCE = "s75"
_REFERENCE_ROW = 9  # The same network in the paper's Table 6.
_PAPER_FOLDER = Path("runs/table6")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", action="append", help="a name or a path; repeat it (default: all shipped models)"
    )
    parser.add_argument("--size", default="640x480", help="of the camera (default: %(default)s)")
    parser.add_argument("--device", default="auto", choices=("auto", "cpu", "edgetpu"))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument(
        "--seconds", type=float, default=2.0, help="to time each table for (default: %(default)s)"
    )
    parser.add_argument(
        "--paper", action="store_true", help="list the paper's networks instead (needs PyTorch)"
    )


def run(args: argparse.Namespace) -> None:
    if args.paper:
        print(_paper_table(args.threads, args.seconds))
        return
    try:
        size = Settings(output_size=args.size).size_for((640, 480), (640, 480))
    except InputError:
        raise InputError(f"--size is {args.size!r}; give a size such as 1920x1080") from None
    base = Settings(device=args.device, threads=args.threads)
    names = args.model or sorted(all_shipped(), key=lambda name: name != base.model)
    pipelines = {name: Pipeline(dataclasses.replace(base, model=name)) for name in names}
    if REFERENCE not in names and REFERENCE in catalog.shipped_models():
        pipelines[REFERENCE] = Pipeline(dataclasses.replace(base, model=REFERENCE, device="cpu"))
    print(
        f"{platform.machine()}, {args.threads} thread(s), {size[0]}x{size[1]}; median wall time\n"
    )
    print(_model_table(pipelines, size, args.seconds))
    stages = profiling.median_times(profiling.stage_jobs(pipelines[names[0]], size), args.seconds)
    print()
    rows = [(stage, f"{seconds * 1e3:.2f}") for stage, seconds in stages.items()]
    print(text_table((f"stage, with {pipelines[names[0]].model.name}", "ms"), rows))


def _model_table(pipelines: dict[str, Pipeline], size: tuple[int, int], seconds: float) -> str:
    jobs = {
        (name, part): job
        for name, pipeline in pipelines.items()
        for part, job in profiling.model_jobs(pipeline, size).items()
    }
    times = profiling.median_times(jobs, seconds)
    header = "model", "runs on", "network ms", f"x {REFERENCE}", "frame ms", "frames/s", "peak MB"
    rows = []
    for name, pipeline in pipelines.items():
        network, frame = times[name, "network"], times[name, "frame"]
        reference = times.get((REFERENCE, "network"))
        # A fresh process, so that the peak is this model's alone.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
            settings = dataclasses.replace(pipeline.settings, device="cpu")
            peak = child.submit(profiling.peak_memory, settings, size).result()
        rows.append(
            (
                pipeline.model.name,
                pipeline.model.backend,
                f"{network * 1e3:.2f}",
                f"{network / reference:.2f}" if reference else "-",
                f"{frame * 1e3:.2f}",
                f"{1 / frame:.0f}",
                f"{peak / 1e6:.0f}",
            )
        )
    return text_table(header, rows)


def _paper_table(threads: int, seconds: float) -> str:
    from mono_depth_ros.training.paper import study

    _PAPER_FOLDER.mkdir(parents=True, exist_ok=True)
    networks = study.export_table6(_PAPER_FOLDER)
    jobs = {row.number: open_cpu(path, threads)[0].invoke for row, path, _ in networks}
    times = profiling.median_times(jobs, seconds)
    headings = "M parameters", "MFLOPs", "ms", f"x {REFERENCE}", "paper MFLOPs", "paper fps"
    rows = [
        (
            f"{row.number:2d} {study.name_of(row.shape)}",
            f"{parameters / 1e6:.2f}",
            f"{mflops(path):.0f}",
            f"{times[row.number] * 1e3:.2f}",
            f"{times[row.number] / times[_REFERENCE_ROW]:.2f}",
            f"{row.mflops:g}",
            f"{row.fps:g}",
        )
        for row, path, parameters in networks
    ]
    return text_table(("row of Table 6", *headings), rows)

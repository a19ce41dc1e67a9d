"""Measure what each model costs in power and in joules per frame, with an INA226."""

import argparse
import math
import signal
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from threading import Event
from typing import Any

from mono_depth_ros.errors import InputError
from mono_depth_ros.power.settings import SensorSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    def action(name: str, function: Callable[[argparse.Namespace], None]) -> Callable[..., Any]:
        subparser = actions.add_parser(name, help=function.__doc__, description=function.__doc__)
        subparser.set_defaults(action=function)
        return subparser.add_argument

    add = action("record", _record)
    add("--out", type=Path, required=True, metavar="FILE", help="a new CSV file")
    add("--seconds", type=_seconds, default=math.inf, help="default: until Ctrl-C")
    _add_sensor(add)

    add = action("run", _run)
    add("images", nargs="+", metavar="IMAGES", help="images, folders or a video to infer on")
    add("--out", type=Path, required=True, metavar="DIR", help="a new folder, or one to resume")
    add("--model", action="append", help="a name or a path; repeat it (default: all shipped)")
    add("--repeats", type=int, default=10, help="tests of each model (default: 10)")
    add("--seconds", type=_seconds, default=20.0, help="inference in each test (default: 20)")
    add("--idle", type=_seconds, default=3.0, help="seconds of each rest (default: 3)")
    add("--from", dest="images_from", choices=("memory", "disk"), default="memory")
    add("--device", choices=("auto", "cpu", "edgetpu"), default="auto")
    add("--threads", type=int, default=1)
    add("--restore", action="store_true", help="include underwater colour restoration")
    add("--seed", type=int, default=0, help="for the order of the tests")
    add(
        "--remote",
        metavar="COMMAND",
        help="what runs mono_depth on the sensor's computer, such as 'ssh pi@meter mono_depth'",
    )
    _add_sensor(add)

    add = action("report", _report)
    add("input", type=Path, metavar="INPUT", help="a run's folder, a CSV of tests, or a trace")
    add("--out", type=Path, required=True, metavar="DIR")
    add("--accuracy", type=Path, metavar="METRICS", help="metrics.json of 'mono_depth evaluate'")

    action("serve", _serve)


def run(args: argparse.Namespace) -> None:
    args.action(args)


def _record(args: argparse.Namespace) -> None:
    """sample the sensor into a file"""
    from mono_depth_ros.energy.recorder import record
    from mono_depth_ros.power.probe import Probe

    if args.out.exists():
        raise InputError(f"{args.out} exists, and a recording is never replaced. Change --out.")
    stop = Event()
    with closing(Probe(_sensor(args))) as probe:
        probe.connect()
        args.out.parent.mkdir(parents=True, exist_ok=True)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        with args.out.open("xb") as file:
            print(f"Recording the {probe.sensor.hardware_id}. Ctrl-C ends it.", file=sys.stderr)
            start = time.monotonic()
            end = start + args.seconds
            done = record(probe, file, start, lambda: stop.is_set() or time.monotonic() >= end)
            seconds = time.monotonic() - start
    if not done.samples:
        raise InputError(f"{args.out} got no samples. {probe.fault or 'Record for longer.'}")
    print(
        f"{args.out}: {done.samples} samples in {seconds:.1f} s ({done.samples / seconds:.0f} Hz), "
        f"{done.saturated} saturated, {done.faults} gaps"
    )


def _run(args: argparse.Namespace) -> None:
    """test models in turn while the sensor records"""
    from mono_depth_ros.energy.protocol import Candidate, run_study
    from mono_depth_ros.energy.study import Plan, Study
    from mono_depth_ros.energy.workload import fingerprint
    from mono_depth_ros.perception.inference.catalog import shipped_models
    from mono_depth_ros.perception.settings import Settings
    from mono_depth_ros.sources.media import list_files

    sensor, files = _sensor(args), list_files(args.images)
    if not 1 <= args.repeats <= 1000:
        raise InputError(f"--repeats is {args.repeats}; set it to 1 to 1000.")
    pipeline = {"device": args.device, "threads": args.threads, "restoration": args.restore}
    models = args.model or list(shipped_models()) or [Settings.model]
    candidates = [Candidate(Settings(model=model, **pipeline), files) for model in models]
    identities = {candidate.name: candidate.identity for candidate in candidates}
    if len(identities) < len(candidates):
        raise InputError("Two --model options have the same file name. Drop or rename one.")
    plan = Plan(
        models=identities,
        images=fingerprint(files),
        images_from=args.images_from,
        seconds=args.seconds,
        idle_seconds=args.idle,
        pipeline=pipeline,
        shunt_ohms=sensor.shunt_ohms,
        rate=sensor.rate,
        seed=args.seed,
        repeats=args.repeats,
    )
    run_study(Study(args.out), plan, candidates, files, sensor, args.remote)
    print(f"Done. Next: mono_depth energy report {args.out} --out {args.out / 'report'}")


def _report(args: argparse.Namespace) -> None:
    """write report.html and metrics.json"""
    from mono_depth_ros.energy.report import write_report

    print(write_report(args.input, args.out, args.accuracy))


def _serve(args: argparse.Namespace) -> None:
    """what 'run --remote' starts on the sensor's computer"""
    from mono_depth_ros.energy.link import serve

    serve()


def _add_sensor(add: Callable[..., Any]) -> None:
    for spec in SensorSettings.specs():
        required = spec.name == "shunt_ohms"
        default = hex(spec.default) if spec.name == "i2c_address" else spec.default
        add(
            f"--{spec.name.replace('_', '-')}",
            type=integer if isinstance(spec.default, int) else type(spec.default),
            default=default,
            choices=spec.choices or None,
            help=spec.description + ("" if required else f" (default: {default})"),
        )


def _sensor(args: argparse.Namespace) -> SensorSettings:
    return SensorSettings(
        **{spec.name: getattr(args, spec.name) for spec in SensorSettings.specs()}
    )


def integer(text: str) -> int:
    """Decimal or hexadecimal. argparse shows this function's name in its error."""
    return int(text, 0)


def _seconds(text: str) -> float:
    try:
        if 0 < (value := float(text)) <= 1e7:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"got {text!r}; expected a number of seconds, 0 to 1e7")

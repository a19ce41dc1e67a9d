"""The paper's protocol: idle, load, sleep, infer, idle, for each model in each round."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from mono_depth_ros.energy import workload
from mono_depth_ros.energy.link import Recorder
from mono_depth_ros.energy.operations import mflops
from mono_depth_ros.energy.results import Result
from mono_depth_ros.energy.study import Plan, Study
from mono_depth_ros.energy.trace import Trace, read_trace
from mono_depth_ros.errors import InputError
from mono_depth_ros.files import replacing
from mono_depth_ros.perception.pipeline import Pipeline
from mono_depth_ros.perception.settings import Settings
from mono_depth_ros.power.meter import MIN_COVERAGE
from mono_depth_ros.power.sensor import saturation_advice
from mono_depth_ros.power.settings import SensorSettings

ATTEMPTS = 3
LOADING_SECONDS = 180.0
Phases = dict[str, tuple[float, float]]


class Candidate:
    """A model under test, which has been seen to load and run."""

    def __init__(self, settings: Settings, files: Sequence[Path]) -> None:
        pipeline = Pipeline(settings)
        pipeline.process(next(workload.from_disk(files)))
        model = pipeline.model
        self.name, self.mflops = model.name, mflops(model.path)
        digest = hashlib.sha256(model.path.read_bytes()).hexdigest()
        self.identity = f"sha256 {digest} on {model.backend}"
        # With auto, a TPU that came or went would mix two kinds of test under one name.
        self.settings = replace(settings, device="cpu") if model.fallback else settings


def run_study(
    study: Study,
    plan: Plan,
    candidates: Sequence[Candidate],
    files: Sequence[Path],
    sensor: SensorSettings,
    remote: str | None,
) -> None:
    """Run the tests of `plan` that `study` does not hold yet."""
    by_name = {candidate.name: candidate for candidate in candidates}
    patience = max(plan.seconds, plan.idle_seconds) + LOADING_SECONDS
    with closing(Recorder(sensor, remote, patience)) as recorder, study.running(plan):
        order = plan.order()
        pending = [(n, name) for n, name in enumerate(order, 1) if not study.is_done(n)]
        # The bar is drawn between tests only, so that it draws no power during one.
        with tqdm(total=len(order), initial=len(order) - len(pending), unit="test") as bar:
            for number, name in pending:
                bar.set_postfix_str(name)
                result = _run_test(recorder, by_name[name], files, plan, study.trace(number))
                study.save(number, result)
                bar.update()


def _run_test(
    recorder: Recorder, candidate: Candidate, files: Sequence[Path], plan: Plan, path: Path
) -> Result:
    for _ in range(ATTEMPTS):
        recorder.start()
        phases, fps = _exercise(recorder, candidate.settings, files, plan)
        with replacing(path) as file:
            recorder.stop(file)
        trace = read_trace(path)
        if trace.saturated.any():
            raise InputError(f"{saturation_advice(plan.shunt_ohms)} See {path}.")
        idle, busy = (_mean_watts(trace, *phases[name]) for name in ("idle", "inference"))
        if idle is None or busy is None:
            tqdm.write(f"A test of {candidate.name} has a gap in its samples and does not count.")
        elif busy <= 0:
            raise InputError(
                f"The sensor reads {busy:.3f} W during inference; expected more than 0. Wire IN+ "
                "to the supply, IN- to the computer, and VBUS to IN-."
            )
        else:
            return Result(candidate.name, busy, fps, candidate.mflops, idle, phases=phases)
    raise InputError(
        f"{ATTEMPTS} tests in a row had gaps in their samples (see {path}). Check the sensor's "
        "wires, then run the same command again: finished tests are kept."
    )


def _exercise(
    recorder: Recorder, settings: Settings, files: Sequence[Path], plan: Plan
) -> tuple[Phases, float]:
    """One test's phases on the recorder's clock, and its frame rate on this computer's."""
    phases: Phases = {}

    @contextmanager
    def phase(name: str) -> Iterator[None]:
        start = recorder.mark()
        yield
        phases[name] = (start, recorder.mark())

    with phase("idle"):
        time.sleep(plan.idle_seconds)
    with phase("load"):
        pipeline = Pipeline(settings)
        in_memory = plan.images_from == "memory"
        pictures = workload.from_memory(files) if in_memory else workload.from_disk(files)
        pipeline.process(next(pictures))  # The first frame also packs weights and builds maps.
    with phase("sleep"):
        time.sleep(plan.idle_seconds)
    with phase("inference"):
        frames, elapsed, began = 0, 0.0, time.monotonic()
        while elapsed < plan.seconds:
            _ = pipeline.process(next(pictures)).depth
            frames, elapsed = frames + 1, time.monotonic() - began
    with phase("after"):
        time.sleep(plan.idle_seconds)
    return phases, frames / elapsed


def _mean_watts(trace: Trace, start: float, end: float) -> float | None:
    """None if too much of the span has no samples. Its edges may miss by a sample each."""
    energy = trace.energy(start, end)
    covered = energy.seconds > max(MIN_COVERAGE * (end - start) - 2 * trace.period, 0)
    return energy.mean_watts if covered else None

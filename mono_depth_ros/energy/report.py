"""Turns a study, a table of tests or a single trace into report.html and metrics.json."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from mono_depth_ros import reporting
from mono_depth_ros.energy import sections
from mono_depth_ros.energy.logged import read_logged_trace
from mono_depth_ros.energy.results import Result, read_results
from mono_depth_ros.energy.statistics import Analysis, analyse
from mono_depth_ros.energy.study import Study
from mono_depth_ros.energy.trace import Trace, is_trace, read_trace
from mono_depth_ros.errors import InputError
from mono_depth_ros.outputs import OutputFolder
from mono_depth_ros.tables import NoHeader

KIND = "energy"


def write_report(source: Path, out: Path, accuracy: Path | None = None) -> str:
    """Write the report into `out`, and return a summary for the terminal."""
    if accuracy is not None and accuracy.is_dir():
        accuracy /= reporting.METRICS
    with reporting.open_output(out, KIND, filter(None, [source, accuracy])) as folder:
        if source.is_file() and is_trace(source):
            return _trace_report(source, folder, read_trace(source), [])
        try:
            return _study_report(source, folder, accuracy)
        except NoHeader as no_tests:
            try:
                return _trace_report(source, folder, *read_logged_trace(source))
            except NoHeader:
                raise InputError(
                    f"{no_tests} For a logger's trace, name its columns as in "
                    "time (s),voltage (V),current (mA)."
                ) from None


def _study_report(source: Path, out: OutputFolder, accuracy: Path | None) -> str:
    plan = None
    if source.is_dir():
        study = Study(source)
        plan, results = study.plan(), study.results()
        if not results:
            raise InputError(f"{source} holds no finished test. Resume 'mono_depth energy run'.")
        planned = len(plan.order())
        notes = [f"Only {len(results)} of {planned} tests have run."] * (len(results) < planned)
    else:
        results, notes = read_results(source)
    if accuracy is not None:
        restored = plan is not None and bool(plan.pipeline.get("restoration"))
        results = _with_errors(results, accuracy, restored, notes)
    analysis = analyse(results)
    traces = list(sections.traces(results, notes))
    notes += _caveats(results, analysis)
    verdict = sections.verdict(analysis)
    blocks = [
        reporting.verdict(*verdict),
        reporting.warnings(notes),
        sections.method(source, plan, len(results)),
        *sections.statistics(analysis),
        *traces,
    ]
    metrics = {"tests": len(results), **asdict(analysis), "notes": notes}
    page = reporting.write_report(out, "Energy study", blocks, KIND, metrics)
    table = reporting.text_table(*sections.model_table(analysis))
    return "\n".join([table, "", *verdict, *notes, f"Report: {page}"])


def _with_errors(
    results: list[Result], path: Path, restored: bool, notes: list[str]
) -> list[Result]:
    errors = _read_errors(path, restored)
    names = {result.model for result in results}
    if not names & errors.keys():
        raise InputError(
            f"{path} scores {', '.join(errors) or 'no model'}, but the study has "
            f"{', '.join(sorted(names))}. Run 'mono_depth evaluate' on a source with true depth, "
            "with the same --model and --restore options."
        )
    notes += [f"{path} does not score {name}." for name in sorted(names - errors.keys())]
    return [replace(result, rel=errors.get(result.model, math.nan)) for result in results]


def _read_errors(path: Path, restored: bool) -> dict[str, float]:
    """Each model's unscaled REL, as it ran in the study: in colour, with no anchors or motion."""
    try:
        return {
            row["model"]: float(row["unscaled"]["per_image"]["rel"])
            for row in reporting.read_metrics(path, "evaluation")["results"]
            if row["restoration"] == restored
            and row["frames"]
            and not (row["grey"] or row["anchors"] or row.get("motion"))
        }
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}). Run 'mono_depth evaluate' again.") from None


def _caveats(results: list[Result], analysis: Analysis) -> Iterator[str]:
    if single := [model.name for model in analysis.models if model.tests == 1]:
        yield f"One test gives no interval: {', '.join(single)}."
    if unknown := sum(math.isnan(result.fps) for result in results):
        yield f"{unknown} of {len(results)} tests have no fps, and so no joules per frame."
    if idle := [model.name for model in analysis.models if model.watts_above_idle.mean <= 0]:
        yield (
            f"No more power than idle: {', '.join(idle)}. Check that the sensor is in the "
            "supply of the computer under test."
        )


def _trace_report(source: Path, out: OutputFolder, trace: Trace, notes: list[str]) -> str:
    energy = trace.energy()
    if not energy.seconds:
        raise InputError(f"{source} has no two usable samples in a row. Record for longer.")
    span = float(trace.seconds[-1] - trace.seconds[0])
    samples = int(np.count_nonzero(~np.isnan(trace.volts)))
    peak, missing = float(np.nanmax(trace.watts)), max(span - energy.seconds, 0.0)
    metrics: Mapping[str, Any] = {
        "sensor": trace.sensor,
        "samples": samples,
        "sample_rate": (samples - 1) / span,
        "seconds": energy.seconds,
        "missing_seconds": missing,
        "saturated_samples": int(trace.saturated.sum()),
        "joules": energy.joules,
        "mean_watts": energy.mean_watts,
        "peak_watts": peak,
    }
    verdict = (
        f"{energy.joules:.5g} J in {energy.seconds:.1f} s: {energy.mean_watts:.3f} W on average, "
        f"{peak:.3f} W at the peak, sampled at {metrics['sample_rate']:.0f} Hz."
    )
    if missing > 1e-6:
        notes.append(f"Another {missing:.3f} s have no usable samples and are not counted.")
    if trace.saturated.any():
        notes.append("The shunt was saturated at times, so the true power was higher.")
    blocks = [reporting.verdict(verdict), reporting.warnings(notes), sections.whole_trace(trace)]
    page = reporting.write_report(out, "Power trace", blocks, KIND, {"trace": metrics})
    return "\n".join([verdict, *notes, f"Report: {page}"])

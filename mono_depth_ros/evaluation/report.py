"""report.html and metrics.json of an evaluation: the verdict, the images, and then the rest."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from mono_depth_ros import reporting
from mono_depth_ros.errors import InputError
from mono_depth_ros.evaluation import gallery, plots, tables
from mono_depth_ros.evaluation.evaluate import Evaluation
from mono_depth_ros.evaluation.examples import Example
from mono_depth_ros.evaluation.results import Findings, Result
from mono_depth_ros.evaluation.verdict import leader, percent, verdict
from mono_depth_ros.outputs import OutputFolder
from mono_depth_ros.reporting import Html, details, paragraph, section

KIND = "evaluation"
_SCORES = {"truth": "REL", "triangulated": "REL to the points", "flicker": "Flicker"}
_COMPARED = 3  # Other rows that are shown on the typical frame.


def write(evaluation: Evaluation, out: OutputFolder) -> Path:
    """Write both files, and return the page's path."""
    findings = evaluation.findings
    sentences = verdict(findings)
    blocks = [
        reporting.verdict(*sentences),
        reporting.warnings(findings.warnings),
        *_images(evaluation),
        *_charts(findings),
        section("Figures", *_figures(findings)),
    ]
    title = f"Depth evaluation: {Path(findings.source.path).resolve().name}"
    numbers = {"verdict": sentences, **findings.as_json()}
    return reporting.write_report(out, title, blocks, KIND, numbers)


def _images(evaluation: Evaluation) -> Iterator[Html]:
    findings = evaluation.findings
    rows = list(zip(findings.results, evaluation.examples, strict=True))
    shown = leader(findings)
    examples = next(examples for result, examples in rows if result is shown)
    if not (typical := examples.typical):
        return
    others = [
        (result, example)
        for result, kept in rows
        for example in kept.sample
        if result is not shown and example.frame.name == typical.frame.name
    ]
    strips = [_strip(findings, "Typical", shown, typical)]
    strips += [_strip(findings, "The same", *other, typical) for other in others[:_COMPARED]]
    strips += [_strip(findings, "Worst", shown, examples.worst[0])]
    yield section("What it saw", *strips)
    for result, kept in rows:
        if kept.best and (result is shown or not result.run.model):
            more = [("Best", example) for example in kept.best]
            more += [("Worst", example) for example in kept.worst]
            strips = [_strip(findings, word, result, example) for word, example in more]
            yield details(f"Best and worst frames: {result.name}", *strips)


def _strip(
    findings: Findings, word: str, result: Result, example: Example, like: Example | None = None
) -> Html:
    title = f"{word}: {result.name}, frame {example.frame.name}"
    title += f" at {example.position:.2f} s" if findings.source.kind == "bag" else ""
    title += f". {_SCORES[result.ranked_by]} {percent(example.score)}"
    reference = "Truth" if result.ranked_by == "truth" else "Triangulated"
    restored = bool(result.run.restoration) or findings.source.under_water
    try:
        return gallery.strip(example, title, reference, restored, like or example)
    except InputError as error:
        return paragraph(f"{title}. It cannot be shown: {error}")


def _charts(findings: Findings) -> Iterator[Html]:
    ranking = leader(findings).ranked_by
    results = [r for r in findings.results if r.curve and r.ranked_by == ranking]
    if not results:
        return
    axis = "Seconds" if findings.source.kind == "bag" else "Frame"
    chart = plots.over_time(results, axis, f"{_SCORES[ranking]}, %")
    if findings.baseline and ranking == "truth":
        by_distance = plots.over_distance(results, findings.baseline)
        yield section("Error over time and distance", chart, by_distance)
    else:
        yield section(f"{_SCORES[ranking]} over time", chart)


def _figures(findings: Findings) -> Iterator[Html]:
    yield _folded("Overview", [tables.overview(findings)])
    if baseline := findings.baseline:
        yield _folded("Accuracy", tables.accuracy(findings, baseline))
        yield _folded("By true distance", tables.by_distance(findings, baseline))
    yield _folded("Steadiness, uncertainty and cost", [tables.steadiness(findings)])
    if findings.health.streams:
        yield _folded("Rate, latency and drops", tables.streams(findings))
    if energy := findings.health.energy:
        header = ["Joules", "Seconds measured", "Mean W", "Peak W", "Joules a frame"]
        row = energy.joules, energy.seconds, energy.mean_watts, energy.peak_watts
        caption = "All that the sensor measures, not the depth node's share of it"
        totals = reporting.table(header, [[*row, energy.joules_per_frame]], caption)
        yield details("Power", totals, plots.power(energy))
    yield _folded("What was read", [tables.choices(findings)])
    yield details("What the figures mean", *map(paragraph, _terms(findings)))


def _folded(title: str, content: Iterable[tables.Table]) -> Html:
    return details(title, *(reporting.table(*table) for table in content))


def _terms(findings: Findings) -> Iterator[str]:
    plan = findings.plan
    yield (
        "REL is the mean of |prediction - truth| / truth. d1, d2 and d3 are the shares of pixels "
        "within a factor of 1.25, 1.25² and 1.25³. Coverage is the share of the truth that has a "
        "prediction; the rest counts as a prediction of zero, except in log10 and SILog."
    )
    yield (
        f"Near REL is of the truth within {plan.near:g} m. Of the obstacle sectors with something "
        "that near, Missed are those reported past 1.5 times the truth, or as clear. Of the "
        "sectors that are free to twice that distance, Blocked are those with an obstacle "
        "reported inside it."
    )
    yield (
        "REL cut is how far REL falls without the least certain fifth of the pixels. Flicker is "
        "the median pixel's departure from the line between the frames before and after it."
    )
    if any(result.run.saw_truth for result in findings.results):
        yield (
            f"Points were drawn from the truth, with {percent(plan.anchor_noise)} noise and "
            f"{percent(plan.anchor_outliers)} of them outliers. The verdict leaves those rows out."
        )

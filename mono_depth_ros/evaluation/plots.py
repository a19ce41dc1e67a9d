"""The report's charts."""

from typing import TYPE_CHECKING, Any

from mono_depth_ros import reporting
from mono_depth_ros.evaluation.results import Baseline, Result
from mono_depth_ros.evaluation.tables import in_bands
from mono_depth_ros.reporting import Html
from mono_depth_ros.sources.health import EnergyUse

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def over_time(results: list[Result], axis: str, score: str) -> Html:
    """Plot each result's score along the source."""
    drawing, axes = _chart(axis, score)
    for index, result in enumerate(results):
        x, y = [x for x, _ in result.curve], [100 * y for _, y in result.curve]
        axes.plot(x, y, linewidth=1, marker="." if len(x) < 60 else "", **_style(index))
    return _finish(
        drawing,
        axes,
        [r.name for r in results],
        "Frame by frame. In a long run, neighbours are averaged.",
    )


def over_distance(results: list[Result], baseline: Baseline) -> Html:
    """Plot each result's pooled REL in each distance band."""
    drawing, axes = _chart("True distance, m", "REL, %")
    bands = [band.name for band in baseline.unscaled.bands]
    axes.set_xticks(range(len(bands)), bands)
    rows: list[Result | Baseline] = [*results, baseline]
    for index, result in enumerate(rows):
        style = _style(index) if result is not baseline else {"color": "grey", "linestyle": ":"}
        axes.plot(
            [100 * rel for rel in in_bands(result.unscaled, "rel", bands)], marker="o", **style
        )
    # A constant's error on near things has no bound, and would flatten the other lines.
    worst = max(100 * band.rel for result in results for band in result.unscaled.bands)
    axes.dataLim.y1 = min(axes.dataLim.y1, max(2 * worst, 50))
    return _finish(drawing, axes, [r.name for r in rows], "Unscaled REL, pooled in each band.")


def power(energy: EnergyUse) -> Html:
    """Plot the power drawn."""
    drawing, axes = _chart("Seconds from the first frame", "Power, W")
    axes.plot(*zip(*energy.curve, strict=True), linewidth=1)
    return _finish(drawing, axes, [], f"Power on {energy.topic}.")


def _chart(x: str, y: str) -> tuple["Figure", "Axes"]:
    drawing = reporting.new_figure()
    axes = drawing.add_subplot(xlabel=x, ylabel=y)
    axes.grid(alpha=0.3)
    return drawing, axes


def _style(index: int) -> dict[str, Any]:
    return {"color": f"C{index % 10}", "linestyle": ("-", "--", "-.")[index // 10 % 3]}


def _finish(drawing: "Figure", axes: "Axes", names: list[str], caption: str) -> Html:
    axes.set_ylim(0, max(1.1 * axes.dataLim.y1, 1))
    if names:
        drawing.set_figheight(max(drawing.get_figheight(), 0.22 * len(names)))
        names = [name[-40:] for name in names]
        axes.legend(axes.lines, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return reporting.figure(drawing, caption)

"""Building blocks of a report: one offline HTML page and a versioned metrics.json.

Every plain `str` given to these functions is escaped. Only `Html` passes as markup.
"""

import base64
import html
import io
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mono_depth_ros.errors import InputError
from mono_depth_ros.outputs import OutputFolder

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 1
REPORT, METRICS = "report.html", "metrics.json"
_COMMANDS = {"evaluation": "evaluate", "energy": "energy report"}  # What writes each kind.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
  max-width: 68rem; margin: 0 auto; padding: 1rem; overflow-wrap: break-word; }
h1 { font-size: 1.6rem; } h2 { font-size: 1.25rem; margin-top: 2.2rem; } h3 { font-size: 1rem; }
.verdict, .warning { padding: .1rem 1rem; margin: 1rem 0; border-left: .3rem solid; }
.verdict { background: #eef5fc; border-color: #1f6fb2; }
.warning { background: #fff6e5; border-color: #b26a00; }
.scroll { overflow-x: auto; margin: 1rem 0; }
table { border-collapse: collapse; font-size: .9rem;
  font-variant-numeric: tabular-nums; }
caption, figcaption { text-align: left; color: #4a5565; font-size: .9rem; }
th, td { padding: .25rem .7rem; border-bottom: 1px solid #d8dee6; text-align: right; }
th:first-child, td:first-child { text-align: left; min-width: 8rem; }
td + td { white-space: nowrap; } thead th { border-bottom: 2px solid #1c2430; }
.panels { display: grid; gap: .4rem; grid-template-columns: repeat(auto-fit, minmax(9rem, 1fr)); }
.panels figure { margin: 0; } .panels img { width: 100%; display: block; }
.scale { display: flex; gap: .5rem; align-items: center; margin: 0; font-size: .9rem; }
.scales { display: flex; flex-wrap: wrap; gap: .2rem 2rem; }
.scale img { width: 7rem; height: .7rem; } .warning p { white-space: pre-line; }
details { border-top: 1px solid #d8dee6; } summary { padding: .5rem 0; cursor: pointer; }
figure { margin: 1rem 0; } img { max-width: 100%; height: auto; }
"""


class Html(str):
    """Markup that is already safe."""


def tag(name: str, *children: str, **attributes: str) -> Html:
    """Build an element. Write `class_` for the attribute `class`."""
    listed = "".join(f' {k.rstrip("_")}="{html.escape(v)}"' for k, v in attributes.items())
    inner = "".join(c if isinstance(c, Html) else html.escape(c) for c in children)
    return Html(f"<{name}{listed}>" + ("" if name == "img" else f"{inner}</{name}>"))


def paragraph(text: str) -> Html:
    """Build a paragraph."""
    return tag("p", text)


def section(title: str, *blocks: str) -> Html:
    """Build a section under a heading."""
    return tag("section", tag("h2", title), *blocks)


def details(title: str, *blocks: str) -> Html:
    """Build a part that is folded away until its title is clicked."""
    return tag("details", tag("summary", title), *blocks)


def verdict(*sentences: str) -> Html:
    """Build the box that opens a report, one paragraph a sentence."""
    return tag("div", *map(paragraph, sentences), class_="verdict")


def warnings(sentences: Sequence[str]) -> Html:
    """Build a box of warnings, or nothing if there are none."""
    return tag("div", *map(paragraph, sentences), class_="warning") if sentences else Html()


def cell(value: object, digits: int = 3) -> str:
    """Format a table cell: floats to `digits` decimals, and a dash for None or NaN."""
    if isinstance(value, float | np.floating):
        return "-" if math.isnan(value) else f"{value:.{digits}f}"
    return "-" if value is None else value if isinstance(value, str) else str(value)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "") -> Html:
    """Build a table that scrolls sideways on a narrow screen."""
    head = tag("thead", tag("tr", *(tag("th", name, scope="col") for name in header)))
    body = tag("tbody", *(tag("tr", *(tag("td", cell(v)) for v in row)) for row in rows))
    title = tag("caption", caption) if caption else ""
    return tag("div", tag("table", title, head, body), class_="scroll")


def text_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Lay out a table for the terminal. It is also valid Markdown."""
    lines = [[cell(value).replace("|", r"\|") for value in row] for row in [header, *rows]]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    padded = (" | ".join(map(str.ljust, line, widths)) for line in lines)
    return "\n".join(f"| {line} |" for line in padded)


def new_figure(width: float = 9.0, height: float = 3.2) -> "Figure":
    """Start a Matplotlib figure, sized in inches, that needs no display."""
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams["text.parse_math"] = False  # A dollar sign in a user's label is a dollar sign.
    return Figure(figsize=(width, height), dpi=110, layout="constrained")


def figure(drawing: "Figure", caption: str, kind: str = "png") -> Html:
    """Embed a Matplotlib figure as `png`, or as `jpeg` where it holds photos."""
    data = io.BytesIO()
    drawing.savefig(data, format=kind)
    return tag("figure", image(data.getvalue(), caption, kind), tag("figcaption", caption))


def image(data: bytes, description: str, kind: str = "png") -> Html:
    """Embed an encoded picture."""
    encoded = base64.b64encode(data).decode()
    return tag("img", src=f"data:image/{kind};base64,{encoded}", alt=description)


def page(title: str, blocks: Iterable[str]) -> str:
    """Build the whole document. Its policy forbids scripts and every request."""
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"{tag('title', title)}<style>{_STYLE}</style></head>"
        f"{tag('body', tag('main', tag('h1', title), *blocks))}</html>\n"
    )


@contextmanager
def open_output(folder: Path, kind: str, inputs: Iterable[Path] = ()) -> Iterator[OutputFolder]:
    """Hold a folder for a report of this kind. Enter it before the work, as it may refuse."""
    with OutputFolder(folder, _COMMANDS[kind], inputs) as out:
        # A report is known by its content too, since the first release kept no ledger.
        with suppress(InputError, OSError):
            read_metrics(out.folder / METRICS, kind)
            out.adopt(METRICS)
            if _POLICY.encode() in (out.folder / REPORT).read_bytes():
                out.adopt(REPORT)
        out.check([METRICS, REPORT])
        yield out


def write_report(
    out: OutputFolder, title: str, blocks: Iterable[str], kind: str, metrics: Mapping[str, Any]
) -> Path:
    """Write report.html and metrics.json, and return the page's path.

    The JSON opens with `format` and `kind`, and is strict: NaN and Inf become null.
    """
    numbers = json.dumps(_plain({"format": FORMAT, "kind": kind, **metrics}), indent=1)
    document = page(title, blocks)
    with out.together("report"):
        out.write(METRICS, numbers.encode() + b"\n")
        out.write(REPORT, document.encode(errors="replace"))
    return out.folder / REPORT


def read_metrics(path: Path, kind: str) -> dict[str, Any]:
    """Read a metrics.json of this or any earlier release."""
    try:
        metrics = json.loads(path.read_bytes())
        version, found = int(metrics["format"]), metrics["kind"]
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is not a metrics.json that mono_depth wrote.") from error
    if found != kind:
        raise InputError(f"{path} holds {found} results; expected {kind} results.")
    if version > FORMAT:
        raise InputError(f"{path} has format {version}; expected {FORMAT}. Update mono_depth_ros.")
    return metrics


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

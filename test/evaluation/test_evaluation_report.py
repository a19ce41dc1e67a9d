import html
import json
import re
import shutil
import subprocess

import numpy as np
import pytest

from mono_depth_ros import reporting
from mono_depth_ros.errors import InputError

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
AWKWARD = "<img src=x> $\\oops$ & 'co'"
# The report may run no script, so a page around it does the looking.
INSPECTOR = """<iframe src="report.html" width="%d" height="700"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, images = [...page.images], root = page.documentElement;
  document.querySelector("pre").textContent = JSON.stringify({
    text: page.body.innerText,
    tablesShown: [...page.querySelectorAll("table")].filter(t => !t.closest("details")).length,
    unfolded: (page.querySelectorAll("details").forEach(d => d.open = true), page.body.innerText),
    drawn: images.filter(image => image.naturalWidth && image.width).map(image => image.alt),
    images: images.length,
    outside: [...page.querySelectorAll("script, link, [href], [src]:not([src^='data:'])")].length,
    overflow: root.scrollWidth - root.clientWidth,
    verdictTop: page.querySelector(".verdict").getBoundingClientRect().top,
  });
}</script>"""


@pytest.mark.skipif(not BROWSER, reason="needs chromium")
def test_the_report_in_a_browser(flight, run, tiny_model, tmp_path):
    bag = flight(25)
    for tick in range(25):
        bag.add("/power", "BatteryState", tick / 10, voltage=10, current=-0.5)
    model = shutil.copy(tiny_model, tmp_path / f"{AWKWARD}.tflite")
    numbers = run(bag.write(tmp_path / AWKWARD), "--model", model, "--set", "reject_blank=false")
    for width in (1200, 375):
        (outer := numbers["page"].with_name("outer.html")).write_text(INSPECTOR % width)
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files"]
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
        command = [
            BROWSER,
            *flags,
            f"--user-data-dir={tmp_path}/user",
            "--dump-dom",
            outer.as_uri(),
        ]
        dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
        seen = json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom)[1]))
        assert (seen["outside"], seen["overflow"], len(seen["drawn"])) == (0, 0, seen["images"])
        assert seen["verdictTop"] < 200 and seen["text"].startswith(f"Depth evaluation: {AWKWARD}")
        assert {"Input", "Truth", "Prediction", "Error"} < set(seen["drawn"])
        assert all(sentence in seen["text"] for sentence in numbers["verdict"])
        assert seen["tablesShown"] == 0 and "0.500 J a frame" in seen["text"]
        assert f"{AWKWARD}\t0.500\t0.200\t" in seen["unfolded"]
        headings = ["What it saw", "Best and worst", "Error over", "Figures", "Power"]
        assert re.findall(f"(?m)^({'|'.join(headings)})", seen["text"]) == headings


def test_metrics_are_strict_versioned_json(tmp_path):
    values = {"nan": np.float32("nan"), "list": np.array([1, np.inf])}
    with reporting.open_output(tmp_path, "energy") as out:
        reporting.write_report(out, "Title", [], "energy", values)
    path = tmp_path / "metrics.json"
    expected = {"format": 1, "kind": "energy", "nan": None, "list": [1, None]}
    assert reporting.read_metrics(path, "energy") == expected
    with pytest.raises(InputError, match="expected evaluation"):
        reporting.read_metrics(path, "evaluation")
    path.write_text('{"format": 2, "kind": "energy"}')
    with pytest.raises(InputError, match="Update"):
        reporting.read_metrics(path, "energy")


def test_the_printed_table_is_markdown():
    text = reporting.text_table(["Name", "REL"], [["a|b", 0.1234], ["c", float("nan")]])
    assert text == "| Name | REL   |\n| ---- | ----- |\n| a\\|b | 0.123 |\n| c    | -     |"

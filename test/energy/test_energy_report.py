"""Stored files, and the report on odd input. Every trace here is simulated."""

import json
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest

from mono_depth_ros.cli.main import main
from mono_depth_ros.energy.report import write_report
from mono_depth_ros.energy.results import read_results
from mono_depth_ros.energy.study import Plan, Study
from mono_depth_ros.energy.trace import read_trace
from mono_depth_ros.errors import InputError

# Format 1 of each stored file. Later releases must go on reading these.
TRACE = (
    b'# mono_depth power trace {"format": 1, "sensor": "simulated", "period": 0.1}\n'
    b"seconds,volts,amperes\n0.0,5,1\n0.1,5,1\n0.3,5,2\n0.4,nan,nan\n0.5,5,nan\n0.6,5,1\n0.7,5,1\n"
)
PLAN = {
    "models": {"a": "sha256 1", "b": "sha256 2"},
    "images": "1 files, 0",
    "images_from": "memory",
    "seconds": 0.3,
    "idle_seconds": 0.1,
    "pipeline": {},
    "shunt_ohms": 0.01,
    "rate": 10.0,
    "seed": 0,
    "repeats": 2,
}
TEST = {"model": "a", "watts": 6, "fps": 30, "idle_watts": 5, "phases": {"inference": [0, 0.3]}}


def report(source, **options):
    out = source.parent / "out"
    write_report(source, out, **options)
    return json.loads((out / "metrics.json").read_text()), (out / "report.html").read_text()


def table(tmp_path, text):
    (tmp_path / "tests.csv").write_text(text, encoding="utf-8")
    return tmp_path / "tests.csv"


def test_a_trace_cut_anywhere_gives_its_whole_lines(tmp_path):
    path = tmp_path / "trace.csv"
    for end in range(TRACE.index(b"seconds"), len(TRACE)):
        for tail in (b"", bytes(100), bytes(100) + b",5,1\n"):
            path.write_bytes(TRACE[:end] + tail)
            assert read_trace(path).seconds.size == max(TRACE[:end].count(b"\n") - 2, 0)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"format": 1', b'"format": 2', "Update"),
        (b"0.3,5,2", b"0.3,5", "line 5"),
        (b"0.3,5,2", b"0.0,5,2", "do not ascend"),
    ],
)
def test_a_changed_trace_is_refused(tmp_path, old, new, message):
    (tmp_path / "trace.csv").write_bytes(TRACE.replace(old, new))
    with pytest.raises(InputError, match=message):
        read_trace(tmp_path / "trace.csv")


def test_report_of_one_trace(tmp_path):
    (tmp_path / "trace.csv").write_bytes(TRACE)
    metrics, page = report(tmp_path / "trace.csv")
    figures = [metrics["trace"][key] for key in ("joules", "seconds", "peak_watts")]
    assert figures == pytest.approx([2.5, 0.4, 10])
    assert "saturated" in page and "not counted" in page


def test_report_of_an_unfinished_study_with_a_lost_trace(tmp_path):
    tests = tmp_path / "study/tests"
    tests.mkdir(parents=True)
    (tests.parent / "run.json").write_text(json.dumps({"format": 1, **PLAN}))
    (tests / "00001.json").write_text(json.dumps({"format": 1, **TEST}))
    (tests / "00001.csv").write_bytes(TRACE)
    (tests / "00002.json").write_text(json.dumps({"format": 1, **TEST, "model": "b"}))
    metrics, page = report(tests.parent)
    assert metrics["models"][0]["joules_per_frame_above_idle"]["mean"] == pytest.approx(1 / 30)
    assert "Only 2 of 4" in page and "trace of b is not shown" in page and "a, first test" in page
    (tests / "00002.json").write_text("{")
    with pytest.raises(InputError, match="00002.json is damaged"):
        report(tests.parent)


def test_rounds_are_shuffled_complete_and_extensible():
    short, long = (
        Plan(**PLAN | {"models": dict.fromkeys("abcde", ""), "repeats": n}).order() for n in (3, 9)
    )
    rounds = [tuple(long[start : start + 5]) for start in range(0, 45, 5)]
    assert long[:15] == short and len(set(rounds)) > 5
    assert all(Counter(names) == Counter("abcde") for names in rounds)


def test_a_study_does_not_move_into_someone_elses_folder(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="other files"), Study(tmp_path).running(Plan(**PLAN)):
        pass


def test_a_second_run_stays_out_of_a_study_that_is_running(tmp_path):
    study, plan = Study(tmp_path), Plan(**PLAN)
    with study.running(plan), pytest.raises(InputError, match="another"), study.running(plan):
        pass
    with study.running(plan):
        assert study.plan() == plan


def test_a_spreadsheet_with_a_title_a_total_and_two_spellings(tmp_path):
    text = "Bench\n\nModel;Power (W);FPS\nS75;4,562;31,14\ns75 ;4,5;n/a\nTotal;9,062;\n"
    results, notes = read_results(table(tmp_path, text))
    assert [(result.model, result.watts) for result in results] == [("S75", 4.562), ("S75", 4.5)]
    assert len(notes) == 2


@pytest.mark.parametrize(
    ("rows", "message"),
    [("", "no tests"), ("a,-4,1", "line 2: 'watts' is -4"), ("a,4,0", "'fps' is 0")],
)
def test_impossible_tests_are_refused(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read_results(table(tmp_path, f"model,watts,fps\n{rows}"))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("rows", ["a,4,", "a,4,9\nb,5,9", "a,4,9\na,4,9\nb,5,9\nb,5,9"])
def test_too_little_data_gives_null_and_no_false_certainty(tmp_path, rows):
    metrics, _ = report(table(tmp_path, f"model,watts,fps\n{rows}"))
    assert metrics["anova"]["f"] is None
    assert metrics["correlations"]["watts_fps"]["r"] is None
    assert metrics["pairwise"]["p"][0][-1] is None


def test_names_stay_text(tmp_path):
    rows = "<b>$x^$</b>,4,9,0.2\n<b>$x^$</b>,4.2,9,0.2\nb,5,30,0.3\n"
    metrics, page = report(table(tmp_path, f"model,watts,fps,rel\n{rows}"))
    assert "<b>" not in page and "&lt;b&gt;$x^$" in page
    assert metrics["best_trade_offs"] == ["b", "<b>$x^$</b>"]


def test_errors_come_from_a_real_evaluation(tmp_path, make_model, make_picture):
    for folder, image in (("rgb", make_picture(64, 48)), ("depth", np.full((48, 64), 2000, "u2"))):
        (tmp_path / "set" / folder).mkdir(parents=True)
        cv2.imwrite(str(tmp_path / "set" / folder / "0.png"), image)
    (tmp_path / "set/index.csv").write_text("id,split,scene,fx\n0,test,wall,50\n")
    exact, far = (Path(make_model(depth=depth)) for depth in (2, 3))
    options = [f"--model={exact}", f"--model={far}", "--anchors=5", f"--out={tmp_path / 'scores'}"]
    assert main(["evaluate", str(tmp_path / "set"), *options]) == 0
    scores = tmp_path / "scores/metrics.json"

    tests = table(tmp_path, f"model,watts,fps\n{exact.stem},4,10\n{far.stem},5,50\nother,6,9")
    metrics, page = report(tests, accuracy=scores)
    assert [model["rel"] for model in metrics["models"]] == pytest.approx([0, 0.5, None], abs=1e-3)
    assert metrics["best_trade_offs"] == [far.stem, exact.stem] and "not score other" in page
    for accuracy in (scores, scores.parent):
        with pytest.raises(InputError, match="is an input"):
            write_report(tests, scores.parent, accuracy)
    with pytest.raises(InputError, match="the study has other"):
        report(table(tmp_path, "model,watts\nother,4"), accuracy=scores)
    before = scores.read_bytes()
    with pytest.raises(InputError, match="not written by `mono_depth energy report`"):
        write_report(tests, scores.parent)
    assert scores.read_bytes() == before

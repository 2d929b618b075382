"""A study as rows and as a line of text, and its progress bar."""

import csv
import io
import sys

import pyte
import pytest

from botui import Choice, Real, Study
from botui.core.events import Told
from botui.study.imports import import_table
from botui.study.records import describe, rows
from botui.study.store import Store
from botui.tables import export, read_source
from tests.stores import public, store_of


@pytest.fixture
def study():
    study = Study({"x": Real(0, 1), "state": Choice([True, "=b"])}, metric="loss", require=["duration <= 9"])
    for x in range(4):
        study.add({"x": x / 4, "state": True}, None)
    store_of(study).journal.append(
        Told(0, {"loss": 0.5, "duration": 7.0}, duration=1.5),
        Told(1, {"loss": 0.1, "duration": 8.0}, "error", "exit 1", duration=0.25),
        Told(2, {"loss": 0.2}, reason="hopeless", stopped=3),
        Told(3, {"earlier": 4.0}, lacking=("loss",)),
    )
    return study


def test_rows_are_typed_and_have_the_columns_of_the_export(study):
    found = study.rows()
    assert list(found[0]) == next(csv.reader(io.StringIO(export(store_of(study).state))))
    assert list(found[0])[3:] == [
        "loss",
        "duration",
        "earlier",
        "last step",
        "last value",
        "feasible",
        "front",
        "duration_",
        "state_",
        "ignored",
        "reason",
        "failed",
    ]
    assert [list(row.values()) for row in found] == [
        [0, 0.0, True, 0.5, 7.0, None, None, None, True, True, 1.5, "done", False, None, None],
        [1, 0.25, True, None, 8.0, None, None, None, False, False, 0.25, "failed", False, "exit 1", "loss"],
        [2, 0.5, True, None, None, None, None, None, None, False, None, "stopped", False, "hopeless", None],
        [3, 0.75, True, None, None, 4.0, None, None, None, False, None, "done", False, None, None],
    ]


def test_durations_and_stopped_trials_come_back_from_an_export(study, tmp_path):
    (path := tmp_path / "t.csv").write_text(export(store_of(study).state))
    copy = public(Store.given(store_of(study).state.definition))
    import_table(store_of(copy), read_source(str(path), store_of(study).state.space, store_of(study).state.outcomes))
    assert rows(store_of(copy).state) == rows(store_of(study).state)


def test_suggest_takes_no_duration_for_an_input(call, tmp_path):
    study = Study({"x": Real(0, 1)}, seed=0)
    study.optimize(lambda params: (params["x"] - 0.3) ** 2, 4)
    (tmp_path / "t.csv").write_text(export(store_of(study).state))
    assert call("suggest", "t.csv", "--minimize", "value").stdout.startswith("x,predicted value")


def test_a_study_in_one_line(study):
    aim = "to minimize loss, with duration <= 9 over x, state"
    assert (
        describe(store_of(study).state, "a.jsonl")
        == f"<Study 'a.jsonl' {aim}: 4 trials (1 failed, 1 stopped), best 0.5>"
    )
    assert repr(Study({"x": Real(0, 1)})) == "<Study to minimize value over x: 0 trials>"


class Terminal(io.StringIO):
    def isatty(self):
        return True

    def lines(self):
        screen = pyte.Screen(70, 12)
        pyte.Stream(screen).feed(self.getvalue().replace("\n", "\r\n"))
        return [line.strip("━╸╺ ") for line in screen.display if line.strip()]


def on_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "70")
    monkeypatch.setattr("rich.console.detect_legacy_windows", lambda: False)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    return terminal


def test_the_bar_leaves_the_objectives_output_alone(capsys, monkeypatch):
    terminal = on_terminal(monkeypatch)

    def objective(params):
        print("result")
        print("[b]note", file=sys.stderr)
        Study({"y": Real(0, 1)}).optimize(lambda params: 0, 1)  # this one gets no bar
        return 1

    Study({"x": Real(0, 1)}).optimize(objective, 2)
    assert [line.partition(" · ")[0] for line in terminal.lines()] == ["0/2", "[b]note", "1/2", "[b]note", "2/2"]
    assert capsys.readouterr().out == "result\n" * 2


def test_a_timeout_alone_shows_no_total(monkeypatch):
    terminal = on_terminal(monkeypatch)
    Study({"x": Choice([1, 2])}, exact=True).optimize(lambda params: params["x"], timeout=3600)
    assert terminal.lines()[0].startswith("2 trials · ")


def test_nothing_is_printed_off_a_terminal_or_without_stderr(capsys, monkeypatch):
    study = Study({"x": Real(0, 1)})
    study.optimize(lambda params: 1, 1)
    monkeypatch.setattr(sys, "stderr", None)
    study.optimize(lambda params: 1, 2)
    assert len(study.trials) == 2 and capsys.readouterr() == ("", "")

"""A study as rows and as a line of text."""

import csv
import io

import pytest

from botui import Choice, Real, Study
from botui.core.events import Told
from botui.study.imports import import_table
from botui.study.records import one_line, rows
from botui.study.store import Store
from botui.tables import export, read_source
from tests.stores import state_of, store_of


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
    assert list(found[0]) == next(csv.reader(io.StringIO(export(state_of(study)))))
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
    (path := tmp_path / "t.csv").write_text(export(state_of(study)))
    state = state_of(study)
    copy = Store.in_memory(state.definition)
    import_table(copy, read_source(str(path), state.space, state.outcomes))
    assert rows(copy.state) == rows(state)


def test_suggest_takes_no_duration_for_an_input(call, tmp_path):
    study = Study({"x": Real(0, 1)}, seed=0)
    study.optimize(lambda params: (params["x"] - 0.3) ** 2, 4)
    (tmp_path / "t.csv").write_text(export(state_of(study)))
    assert call("suggest", "t.csv", "--minimize", "value").stdout.startswith("x,predicted value")


def test_a_study_in_one_line(study):
    aim = "to minimize loss, with duration <= 9 over x, state"
    assert one_line(state_of(study), "a.jsonl") == f"<Study 'a.jsonl' {aim}: 4 trials (1 failed, 1 stopped), best 0.5>"
    assert repr(Study({"x": Real(0, 1)})) == "<Study to minimize value over x: 0 trials>"

"""`--from` reads what `export` writes, and tables from elsewhere."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from botui import Choice, Integer, Real, Study
from botui.core.errors import BotuiError
from botui.core.events import Told
from botui.study.imports import import_table
from botui.study.store import Store
from botui.tables import export, read_source
from tests.stores import public, store_of

AWKWARD = ["=cmd()", "'=x", "-3.5", -3.5, "1", 1, "True", False, "False", None, "None", "", " a", "a", "A", "a ", "'"]
AWKWARD += ["1,4-dioxane", 'say "hi"', "two\nlines", "\r", "@x", "-", "Total", "failed", "Cs₂CO₃", "1,234", "1.234"]


def facts(study):
    return [(t.id, repr(t.params), t.state, t.value, t.metrics, t.ignored, t.reason) for t in study.trials]


def exported_and_imported(study, path):
    state = store_of(study).state
    path.write_bytes(export(state).encode())
    copy = Store.in_memory(state.definition)
    import_table(copy, read_source(str(path), state.space, state.outcomes))
    return public(copy)


def test_every_kind_of_trial_and_option_comes_back(tmp_path):
    space = {"id": Integer(0, 99), "state": Choice(AWKWARD), "value": Real(0, 2), "=n": Choice([1.125, 64])}
    study = Study(space)
    for i, option in enumerate(AWKWARD):
        study.add({"id": i, "state": option, "value": 1 + i / 1000, "=n": 1.125}, None if i % 5 == 0 else i / 3 - 2)
    study.ignore(1)
    store_of(study).journal.append(
        Told(2, {"value": 1.234, "reason": 2.0}), Told(3, {"reason": 1e-9}, "error", "=exit 1,\nsee log")
    )
    study.ask()
    back = facts(exported_and_imported(study, tmp_path / "t.csv"))
    assert [each[:4] + each[5:] for each in back] == [each[:4] + each[5:] for each in facts(study)]
    assert back[2][4] == {"value": 1.234, "reason": 2.0}


@given(
    st.lists(st.text(st.characters(codec="utf-8"), max_size=6), min_size=1, max_size=5, unique=True),
    st.floats(-1e200, 1e200),
)
def test_any_text_and_number_comes_back(tmp_path_factory, options, number):
    study = Study({"option": Choice(options), "x": Real(0, 1)})
    for option in options:
        study.add({"option": option, "x": number}, number)
    assert facts(exported_and_imported(study, tmp_path_factory.getbasetemp() / "t.csv")) == facts(study)


def test_formulas_stay_text_and_numbers_stay_numbers():
    study = Study({"a": Choice(["=cmd()"]), "b": Real(-5, 5)})
    study.add({"a": "=cmd()", "b": -3.5}, -1)
    _, row = csv.reader(io.StringIO(export(store_of(study).state)))
    assert row == ["0", "'=cmd()", "-3.5", "-1", "", "done", "", "", ""]


def test_a_table_from_elsewhere(tmp_path, caplog):
    path = tmp_path / "t.csv"
    path.write_text("Depth;SOLVER;Loss;by\n3;Adam;0,5;me\n12;sgd;failed;me\n4;sgd;;me\n")
    study = Study({"depth": Integer(1, 8), "solver": Choice(["adam", "sgd"])}, metric="loss")
    store = store_of(study)
    import_table(store, read_source(str(path), store.state.space, store.state.outcomes))
    assert [(*t.params.values(), t.value or t.state) for t in study.trials] == [
        (3, "adam", 0.5),
        (12, "sgd", "failed"),
        (4, "sgd", "pending"),
    ]
    assert all(each in caplog.text for each in ("column 'by'", "'12' (row 3)", "row 4: taken as in progress"))
    with pytest.raises(BotuiError, match="no column 'rate'"):
        read_source(str(path), {"rate": Real(0, 1)}, store.state.outcomes)

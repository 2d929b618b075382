"""Descriptors as users give them, and as a study keeps them."""

import json
import pickle

import numpy as np
import pytest

from botui import Choice, Real, Study
from botui.core.errors import BotuiError
from botui.core.space.descriptors import Descriptors
from tests.stores import store_of

ROWS = {f"L{i}": {"angle": 100 + 7 * i, "charge": i % 3, "mass": 50 * (i > 3)} for i in range(8)}


def ligand_of(study):
    """The parameter `ligand` as a study holds it, with whatever descriptors the study has kept."""
    return store_of(study).state.space["ligand"]


def test_a_table_from_a_data_frame_keeps_its_varying_numbers():
    """With the kinds of cell that a data frame's `to_dict("index")` gives. `object()` stands for pandas's `NA`."""
    columns = {
        "smiles": ["CP", "CCP", "CCCP", ""],
        "phosphorus": [1, 1, 1, 1],
        "angle": [145, 170, np.nan, np.nan],
        "volume": ["31.5", "did not converge", "40", None],
        "aryl": [np.True_, False, False, object()],
        "huge": [1e300, np.inf, 0, np.nan],
    }
    table = {np.int64(row + 1): {name: cells[row] for name, cells in columns.items()} for row in range(4)}
    choice = Choice(table)
    assert choice.options == (1, 2, 3, 4) and not choice.ordered
    assert (choice.descriptors.options, choice.descriptors.names) == ((1, 2, 3), ("angle", "volume", "aryl", "huge"))
    expected = [[145, 31.5, 1, np.finfo("f4").max], [170, np.nan, 0, np.nan], [np.nan, 40, 0, 0]]
    np.testing.assert_array_equal(choice.descriptors.matrix, expected)
    assert len({choice, Choice(table), pickle.loads(pickle.dumps(choice)), Choice([1, 2, 3, 4])}) == 2


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Choice(ROWS | {"PPh3": None}), "'PPh3' has no descriptors"),
        (lambda: Choice(ROWS | {"PPh3": {}}), "'PPh3' has no descriptors"),
        (lambda: Choice({"a": [1, 2], "b": [3, 4]}), "'a' has no descriptors; give it a dict"),
        (lambda: Choice({"a": {"x": 1, "y": "p"}, "b": {"x": 1, "y": "q"}}), "No descriptor is a number that differs"),
        (lambda: Choice(list(ROWS), descriptors=ROWS), "Give descriptors with their options"),
        (lambda: Descriptors.from_matrix(["a", "b", "a"], ["x"], np.ones((3, 1))), "'a' has several rows"),
        (
            lambda: Descriptors.from_matrix(range(2_000), range(5_001), None),
            "10,000,000 numbers, not 2,000 rows of 5,001",
        ),
    ],
)
def test_unusable_descriptors_are_refused(make, message):
    with pytest.raises(BotuiError, match=message):
        make()


def test_a_study_saves_descriptors_once_and_keeps_them(call, tmp_path):
    path = tmp_path / "s"
    whole_table = Choice(ROWS).descriptors

    def resumed(choice):
        return Study({"ligand": choice, "x": Real(0, 1)}, path=path, seed=0)

    resumed(Choice(ROWS)).optimize(lambda params: ROWS[params["ligand"]]["angle"] + params["x"], 6)
    before = path.read_bytes()
    assert json.loads(before.splitlines()[1]) == {"event": "needs", "features": ["descriptors"]}
    for same in Choice(ROWS), Choice(list(ROWS)):
        resumed(same)
        assert path.read_bytes() == before

    resumed(Choice({name: ROWS[name] for name in ("L0", "L1", "L2")}))
    assert call("new", "s", "--update", "-p", "ligand=L1,L2").returncode == 0
    resumed(Choice(["L1", "L2", "new"]))
    assert ligand_of(Study.open(path)) == Choice(["L1", "L2", "new"]).with_descriptors(whole_table)
    assert path.read_text().count('"numbers"') == 1
    assert json.loads(call("ask", "s").stdout)["params"]["ligand"] in ("L1", "L2", "new")
    assert len(json.loads(call("status", "s", "--json").stdout)["trials"]) == 7
    assert len(call("export", "s").stdout.splitlines()) == 8

    for rows in ROWS | {"L7": {"angle": np.nan}}, {name: {"angle": row["angle"]} for name, row in ROWS.items()}:
        assert ligand_of(resumed(Choice(rows))) == Choice(rows) == ligand_of(Study.open(path))


def test_damaged_numbers_name_their_line(tmp_path):
    Study({"ligand": Choice(ROWS)}, path=(path := tmp_path / "s"))
    path.write_text(path.read_text().replace('"mass"', '"mass","more"'))
    with pytest.raises(BotuiError, match="damaged at line 3"):
        Study.open(path)


@pytest.mark.parametrize("when", [None, "temp > 30"])
def test_a_constraint_may_name_a_descriptor(tmp_path, when):
    boiling = {f"S{i}": {"bp (C)": 40.1 + i, "polarity": i % 7} for i in range(60)} | {"neat": {"polarity": 0}}
    space = {"solvent": Choice(boiling, when=when), "temp": Real(20, 150)}
    Study(space, where=["temp <= bp (C)", "polarity != 3"], path=tmp_path / "s.jsonl", seed=0)
    study = Study.open(tmp_path / "s.jsonl")
    study.optimize(lambda params: -params["temp"], 20)
    for params in (trial.params for trial in study.trials if "solvent" in trial.params):
        solvent = boiling[params["solvent"]]
        assert params["temp"] <= solvent["bp (C)"] + 1e-9 and solvent["polarity"] != 3
    assert study.best.params["temp"] > 90
    assert study.add({"solvent": "S0", "temp": 40.1}, 0).feasible
    assert not study.add({"solvent": "neat", "temp": 40}, 0).feasible


def test_an_option_without_the_number_may_be_allowed_by_name():
    study = Study({"a": Choice(ROWS | {"none": {"charge": 0}})}, where=["angle < 105 or a == 'none'"])
    assert {study.ask().params["a"] for _ in range(2)} == {"L0", "none"}


def test_an_ambiguous_or_mistyped_descriptor_in_a_constraint_is_refused():
    with pytest.raises(BotuiError, match="'angle' describes both a and b"):
        Study({"a": Choice(ROWS), "b": Choice(ROWS)}, where=["angle < 120"])
    with pytest.raises(BotuiError, match="did you mean 'angle'"):
        Study({"a": Choice(ROWS)}, where=["angel < 120"])

"""Each input's options, levels or range, and the amounts that do not always apply."""

import re

import pytest

from botui import Choice, Integer, Real
from tests.tables.samples import A, B, X, random_sheet, sheet

YIELD = "--maximize", "yield", "-n", 3
LOADINGS = (
    "ligand,loading,temp,yield\nnone,0,40,12\nPPh3,5,60,55\nPPh3,10,80,70\nnone,0,80,35\nXPhos,5,60,40\nXPhos,9,70,33\n"
)


@pytest.mark.parametrize(
    ("values", "spec", "expected"),
    [
        (X, None, Integer(30, 110)),
        ([0.5, 2.5, 1.2, 1.0], None, Real(0.5, 2.5, step=0.1)),
        ([0.498, *(i / 10 for i in range(6, 26))], None, Real(0.49, 2.5, step=0.01)),
        ([90, 105, 120] * 3, None, Integer(90, 120)),
        ([90, 105, 120] * 2, None, Integer(90, 120)),
        ([1e-5, 1e-4, 3e-4, 1e-3, 0.1], None, Real(1e-5, 0.1, log=True, step=1e-5)),
        ([1e-4, 1e-3, 3e-3, 0.01], None, Real(1e-4, 0.01, log=True, step=1e-4)),
        ([1, 40, 55, 70, 100], None, Integer(1, 100)),
        ([0.123456789012, 0.987654321098, 0.5], None, Real(0.12345, 0.98766, step=1e-5)),
        ([1e-9, 2e-9, 1.5e-9], None, Real(1e-9, 2e-9, step=1e-10)),
        (["None", "NA", "KOH", "-", "KOH "], None, Choice(["-", "KOH", "NA", "None"])),
        ([f"{x} sccm" for x in X], None, Integer(30, 110)),
        (["2h", 4, "24h"], None, Integer(2, 24)),
        ([304, "304L", "316L"], "304,304L,316L", Choice(["304", "304L", "316L"])),
        (["1:10", "1:20", "1:50"], None, Choice(["1:10", "1:20", "1:50"])),
        (X, "20..150", Integer(20, 150)),
        (X, "20..150:step=5", Real(20, 150, step=5)),
        ([0, 1, 1], "0..1", Real(0, 1, step=0.1)),
        ([0.498, 1.2], "0.5..2.5:step=0.1", Real(0.5, 2.5, step=0.1)),
        ([], "0.5..2.5", Real(0.5, 2.5, step=0.01)),
        ([], "0.125..200", Real(0.125, 200, step=0.001)),
        ([1, 2, "none"], "1,2,none", Choice(["1", "2", "none"])),
    ],
)
def test_a_columns_values_give_its_parameter(understand, values, spec, expected):
    campaign = understand(sheet(x=values), 0, specs=[f"X={spec}"] if spec else [])
    assert campaign.store.state.space == {"x": expected}
    assert len(campaign.store.state.done) == len(values)


def test_levels_recur_in_different_settings(understand):
    space = understand(sheet(x=[0.1 + 0.2, 0.3, 0.3, 0.5, 0.5, 0.5], time=X), 0).store.state.space
    assert space["x"] == Choice([0.3, 0.5])


@pytest.mark.parametrize("nothing", ["-", "", "0", "n/a"])
@pytest.mark.parametrize("flags", [[], ["-p", "ligand=PPh3,XPhos"], ["-p", "ligand=none"]])
def test_no_ligand_has_no_loading(suggest, nothing, flags):
    ligands, loadings = ["none", "PPh3", "PPh3", "none", "XPhos", "XPhos"], [nothing, 5, 10, nothing, 5, 8]
    table = random_sheet({"ligand": ligands, "loading": loadings, "temp": [40, 60, 80, 80, 60, 70]})
    rows, said = suggest(table, "--maximize", "yield", "-n", 12, *flags)
    assert rows and "when ligand != 'none'" in said
    assert all(row["loading"] == "" if row["ligand"] == "none" else 5 <= int(row["loading"]) <= 10 for row in rows)


@pytest.mark.parametrize(
    ("more", "flags"),
    [
        ("", ["-p", "loading=1..20"]),
        ("XPhos,,70,\n", ["--inputs", "ligand,loading,temp"]),
        ("PPh3,0,70,20\n", []),
        ("NA,,50,9\n", []),
        ("none,,67,5\n", []),
    ],
)
def test_no_ligand_has_no_loading_whatever_else_is_tried(suggest, more, flags):
    rows, _ = suggest(LOADINGS + more, "--maximize", "yield", "-n", 20, *flags)
    assert rows and all((row["loading"] == "") == (row["ligand"] in ("none", "NA")) for row in rows)


def test_an_amount_whose_range_starts_at_zero_always_applies(suggest):
    assert "when" not in suggest(LOADINGS, *YIELD, "-p", "loading=0..10")[1]


@pytest.mark.parametrize(
    "columns",
    [
        {
            "ligand": ["none", "A", "A", "none", "B"],
            "water": [50, 40, 60, 30, 20],
            "MeCN": [50, 50, 20, 70, 75],
            "add": [0, 10, 20, 0, 5],
        },
        {"ligand": ["none"] * 3 + ["A"] * 6, "add": [0] * 3 + [5] * 3 + [10] * 3, "temp": [40, 60, 80] * 3},
        {
            "ligand": ["none", "A", "A", "none", "B", "B", "A"],
            "add": [0, 5, 9, 0, 3, 8, 2],
            "umol": [0, 25, 45, 0, 15, 40, 10],
            "temp": A[:7],
        },
    ],
)
def test_an_amount_may_be_a_share_or_run_out_of_levels_or_have_a_derived_column(suggest, columns):
    rows, _ = suggest(random_sheet(columns), "--maximize", "yield", "-n", 30)
    assert rows and all((row["add"] == "") == (row["ligand"] == "none") for row in rows)


@pytest.mark.parametrize(("name", "nones"), [("dropout", 1), ("temp", 2)])
def test_a_zero_by_coincidence_makes_no_conditional_amount(understand, name, nones):
    columns = {
        "additive": ["none"] * nones + list("ABABAB")[nones:],
        name: [0] * nones + [25, 60, 40, 30, 45, 7][nones:],
    }
    assert not understand(random_sheet(columns | {"time": B[:6]})).store.state.space[name].when


def test_a_factorial_design_goes_on_between_its_levels(suggest):
    rows, said = suggest("factorial", "--maximize", "yield")
    assert len(rows) == 5 and "those between count too" in said
    assert all(40 <= float(row["temp"]) <= 80 and 2 <= float(row["time"]) <= 6 for row in rows)
    fixed = "-p", "temp=40,80", "-p", "equiv=1,2", "-p", "time=2,6"
    assert "Nothing is left" in suggest(None, *fixed)[1]


def test_levels_hold_while_they_leave_enough(understand):
    content = random_sheet({"temp": [40, 60, 80] * 3, "solvent": list("AAABBBCCD")})
    assert understand(content, 3).store.state.space["temp"].options == (40, 60, 80)
    assert not understand(content, 4).store.state.space["temp"].options
    assert not understand(content, 3, where=["solvent != 'D'"]).store.state.space["temp"].options


def test_replicates_make_no_levels(suggest):
    assert re.search(r"glucose +12 to 83.4", suggest("triplicate", "--maximize", "titre", "-n", 1)[1])


def test_every_row_lies_within_the_ranges_that_it_gave(suggest):
    rows, said = suggest("digits", "--maximize", "titre", "-n", 1)
    assert rows and "outside" not in said and "16.49 to 174.53" in said

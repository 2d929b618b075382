"""Which columns are inputs, and what their parameters are."""

import numpy as np
import pytest

from botui import Choice, Integer, Real
from botui.core.errors import BotuiError
from botui.tables.campaign import understood
from tests.stores import public, store_of

X = [30, 45, 110, 72, 58, 91]


def sheet(**columns):
    """A table whose result follows these columns, or comes where `y` is."""
    count = len(next(iter(columns.values())))
    columns.setdefault("y", [i * 7 % 11 + 0.5 for i in range(count)])
    rows = [["yield" if name == "y" else name for name in columns], *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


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
def test_a_columns_parameter(understand, values, spec, expected):
    campaign = understand(sheet(x=values), 0, specs=[f"X={spec}"] if spec else [])
    assert campaign.store.state.space == {"x": expected}
    assert len(campaign.store.state.done) == len(values)


def test_spellings_of_one_option_are_settled_by_a_list(understand):
    content = sheet(metal=["CO", "Co", "Ni", "CO"])
    with pytest.raises(BotuiError, match=r"'CO' \(rows 2, 5\) and 'Co' \(row 3\).*-p"):
        understand(content)
    for options, read in ("Co,Ni", ["Co", "Co", "Ni", "Co"]), ("Co,CO,Ni,Pd", ["CO", "Co", "Ni", "CO"]):
        assert [t.params["metal"] for t in public(understand(content, specs=[f"metal={options}"]).store).trials] == read


def test_an_unlisted_option_is_data_and_is_said(understand):
    campaign = understand(sheet(s=["THF", "DMF", "DMA"]), specs=["s=THF,DMF"])
    assert len(campaign.store.state.done) == 3
    assert "Outside the options of s, so used only as data: 'DMA' (row 4)." in understood(campaign)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Versuch", [1, 2, 3, 4, 5, 7]),
        ("new_index", [802, 4, 77, 13, 1500, 9]),
        ("Exp. No.", ["1a", "1b", "2", "3", "4", "5"]),
        ("ref", [f"AB-{i:03}" for i in range(6)]),
        ("when", [f"{day}.01.2024" for day in (3, 3, 4, 5, 13, 14)]),
        ("day", [f"2024-01-0{day} 10:30" for day in range(1, 7)]),
        ("Notes", ["", "brown", "", "brown", "ok", ""]),
        ("", range(6)),
        ("time", [24] * 6),
        ("conversion (%)", [5, 80, 33, 41, 97, 12]),
        ("spare", [""] * 6),
        ("ELN", [f"JS-1-{i}" for i in range(23, 29)]),
        ("day", [f"{day}-Jan" for day in range(3, 9)]),
        ("day", [f"{day}-abr" for day in range(3, 9)]),
        ("Tag", [f"{day}.3." for day in range(3, 9)]),
        ("run_id", list("aabbcd")),
        ("RunOrder", [3, 1, 6, 2, 5, 4]),
        ("seed", [1, 2] * 3),
        ("val_acc", [0.9, 0.8, 0.85, 0.7, 0.91, 0.6]),
        ("yield_nmr", [5, 80, 33, 41, 97, 12]),
    ],
)
def test_columns_that_are_no_inputs_are_said(understand, name, values):
    campaign = understand(sheet(**{name: values, "x": X}))
    assert list(campaign.store.state.space) == ["x"]
    assert any(line.startswith(f"Not inputs: {name or 'column A'} (") for line in understood(campaign))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("ligand id", ["A", "B"] * 3),
        ("refractive index", [1.33, 1.4, 1.5, 1.41, 1.36, 1.47]),
        ("batch", [16, 32, 64] * 2),
        ("ratio", ["1:1", "3:1", "10:1"] * 2),
        ("X", [5, 3, 9, 2, 7, 4]),
        ("pH", range(1, 7)),
        ("time_h", range(6)),
        ("catalyst ee", [95, 99, 90, 92, 97, 94]),
        ("time (h)", range(1, 7)),
        ("sample (mg)", [5, 3, 9, 2, 7, 4]),
        ("NO (ppm)", [5, 3, 9, 2, 7, 4]),
        ("order", [5, 3, 9, 2, 7, 4]),
        ("feed purity", [95, 99, 90, 92, 97, 94]),
        ("alcohol", ["1-octanol", "1-decanol", "1-hexanol"] * 2),
        ("ratio", ["10/10/80", "20/10/70", "30/5/65"] * 2),
    ],
)
def test_inputs_that_look_like_something_else(understand, name, values):
    assert list(understand(sheet(**{name: values, "x": X})).store.state.space) == [name, "x"]


def test_a_second_result_does_not_pass_for_an_input(understand):
    x, second, y = [*X, 64], [3, 9, 4, 1, 8, "", ""], [1, 2, 3, 4, 5, "PENDING", ""]
    for content in sheet(x=x, z=second, y=y), sheet(x=x, y=y, z=second), sheet(x=x, z=second, y=y[:5] + ["failed"] * 2):
        assert list(understand(content).store.state.space) == ["x"]
    content = sheet(x=X, y=range(6), z=X[::-1])
    with pytest.raises(BotuiError, match=r"'z' \(comes after yield\).*--ignore z .*--inputs .x,z"):
        understand(content)
    assert list(understand(content, ignore=["Z"]).store.state.space) == ["x"]
    assert list(understand(content, inputs=["x,z"]).store.state.space) == ["x", "z"]
    assert list(understand(sheet(y=range(6), x=X)).store.state.space) == ["x"]


def test_columns_that_the_result_is_worked_out_from_are_a_question(understand, survey):
    first, second = np.array([12, 55, 31, 80, 47, 23]), np.array([15, 52, 38, 77, 41, 24])
    mean = (first + second) / 2
    for others in {"Rep 1": first, "Rep 2": second}, {"mass (mg)": (mean * 2.137).round(1)}, {"part": mean / 100}:
        assert list(survey(sheet(x=X, **others, y=mean)).questions) == list(others)
    assert list(understand(sheet(a=first, b=second, y=mean)).store.state.space) == ["a", "b"]


@pytest.mark.parametrize(
    "codes", [[f"B{i}" for i in range(1, 13)], [f"JS-{i}{j}" for i in range(41, 47) for j in "AB"]]
)
def test_a_code_for_each_row_is_a_question_unless_nothing_else_varies(understand, survey, codes):
    assert list(survey(sheet(batch=codes, x=X * 2)).questions) == ["batch"]
    assert list(understand(sheet(kind=codes, x=[80] * 12)).store.state.space) == ["kind"]


@pytest.mark.parametrize(
    ("cells", "written"),
    [(["1.60E-03 M", "2.50E-03 M"], "0.002 M"), (["0.001M", "0.003M"], "0.002M"), (["$0.001", "$0.003"], "$0.002")],
)
def test_a_unit_in_the_cells_is_said_and_written_back(understand, cells, written):
    campaign = understand(sheet(c=cells))
    assert understood(campaign)[1].endswith(f", in {written.strip('0.2 ')}")
    assert [cell.text for cell in campaign.as_row({"c": 0.002})] == [written, ""]


def test_a_candidate_that_is_running_is_in_progress(understand):
    campaign = understand(sheet(x=X, y=[1, 2, "running", "PENDING", "", "In progress"]), candidates=True)
    assert campaign.among.settings == [{"x": 72}, {"x": 58}] and sorted(campaign.rows.values()) == [5, 6]
    assert [trial.params["x"] for trial in campaign.store.state.pending] == [110, 91]


def test_rows_numbered_in_advance_do_not_make_every_input_a_result(understand):
    campaign = understand(sheet(run=range(1, 9), x=[*X, "", ""], y=[*range(6), "", ""]))
    assert list(campaign.store.state.space) == ["x"]


def test_a_scan_is_no_row_number(understand):
    assert list(understand(sheet(equiv=range(1, 5), x=X[:4])).store.state.space) == ["equiv", "x"]
    assert list(understand(sheet(cycles=range(1, 16))).store.state.space) == ["cycles"]


@pytest.mark.parametrize(
    ("additive", "last"), [(["LiCl", "NaI", "KI", ""], "failed"), (["LiCl", "", "KI", ""], ""), ([1, "", 2, ""], "")]
)
def test_an_additive_left_blank_is_no_result(understand, additive, last):
    with pytest.raises(BotuiError, match="column 'additive': the cell is empty"):
        understand(sheet(x=X[:4], additive=additive, y=[1, 2, 3, last]))


def test_a_limit_on_a_column_that_is_no_input_says_why(understand):
    with pytest.raises(BotuiError, match=r"'time' is no input \(always '2'\)"):
        understand(sheet(x=X, time=[2] * 6), where=["x * time < 150"])


def test_states_of_rows(understand):
    trials = public(understand(sheet(x=X, y=["85%", "", "PENDING", "-", "Failed", -3.5])).store).trials
    assert [trial.value or trial.state for trial in trials] == [85, "pending", "pending", "pending", "failed", -3.5]
    assert len(understand(sheet(x=X[:3], y=["NaN", 1, "inf"])).store.state.failed) == 2


@pytest.mark.parametrize(("total", "places", "others"), [(100, 0, 1), (100, 2, 1), (1, 2, 1), (100, 1, 16)])
def test_shares_that_add_to_about_a_total(understand, total, places, others):
    rng = np.random.default_rng(0)
    shares = (rng.dirichlet([1, 1, 1], 40) * total).round(places)
    shares[5, 0] += total / 2
    rest = {f"t{i}": rng.integers(20, 90, 40) for i in range(others)}
    campaign = understand(sheet(a=shares[:, 0], **rest, b=shares[:, 1], **{"c (%)": shares[:, 2]}))
    assert campaign.store.state.definition.where == (f"a + b + `c (%)` == {total}",)
    assert f"Check row 7: the total is not {total}." in understood(campaign)
    params = campaign.store.ask().params
    assert params["a"] + params["b"] + params["c (%)"] == pytest.approx(total)


@pytest.mark.parametrize("whole", [1, 100])
def test_shares_with_a_remainder_keep_to_the_sums_that_they_had(understand, whole):
    rng = np.random.default_rng(0)
    percentages = (rng.dirichlet([2, 2, 2], 12) * rng.uniform(92, 99, (12, 1))).round()
    shares, sums = percentages * whole / 100, percentages.sum(axis=1) * whole / 100
    content = sheet(a=shares[:, 0], b=shares[:, 1], c=shares[:, 2])
    study = understand(content).store
    assert all(sums.min() - 1e-9 <= sum(study.ask().params.values()) <= sums.max() + 1e-9 for _ in range(5))
    stray = understand(content + f"{0.4 * whole},{0.3 * whole},{0.18 * whole},5\n")
    assert stray.store.state.definition.where == store_of(study).state.definition.where
    assert "Check row 14: the total is unlike the others." in understood(stray)
    assert understand(content, where=["0.5 <= a + b + c"]).store.state.definition.where == ("0.5 <= a + b + c",)


def test_other_totals_must_be_exact_and_a_limit_overrules(understand):
    content = sheet(a=[1, 2.5, 4, 7, 9], b=[9, 7.5, 6, 3, 1])
    assert understand(content).store.state.definition.where == ("a + b == 10",)
    assert understand(content, where=["B + A <= 12"]).store.state.definition.where == ("b + a <= 12",)


@pytest.mark.parametrize(
    ("columns", "limits"),
    [
        ({"a": [60, 70, 60, 70], "b": [40, 30, 40, 30]}, ("a + b == 100",)),
        ({"a": [60, 70, 80, 50], "b": [35, 25, 15, 45], "c": [5] * 4}, ("a + b == 95",)),
        ({"a": [30, 50, 25, 10, 60, 20], "b": [70, 50, 75, 90, 50, 80]}, ("a + b == 100",)),
        ({"a": [95, 98, 90, 92], "b": [5, 1, 10, 8]}, ()),
        ({"temp": [60, 70, 80], "water": [40, 30, 20]}, ()),
    ],
)
def test_mixtures_in_a_few_rows(understand, columns, limits):
    assert understand(sheet(**columns)).store.state.definition.where == limits


def test_unrelated_columns_are_no_mixture(understand):
    rng = np.random.default_rng(0)
    for rows in [4, 6, 10, 30] * 10:
        content = sheet(**{f"x{i}": rng.integers(5, 60, rows) for i in range(5)})
        assert understand(content).store.state.definition.where == ()


def test_levels_recur_in_different_settings(understand):
    space = understand(sheet(x=[0.1 + 0.2, 0.3, 0.3, 0.5, 0.5, 0.5], time=X), 0).store.state.space
    assert space["x"] == Choice([0.3, 0.5])

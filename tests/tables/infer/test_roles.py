"""Which columns are set, measured or labels."""

import numpy as np
import pytest

from botui.core.errors import BotuiError
from botui.tables.campaign import describe_campaign
from tests.tables.samples import X, sheet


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
def test_columns_that_are_no_inputs_are_named(understand, name, values):
    campaign = understand(sheet(**{name: values, "x": X}))
    assert list(campaign.store.state.space) == ["x"]
    assert any(line.startswith(f"Not inputs: {name or 'column A'} (") for line in describe_campaign(campaign))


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
def test_inputs_that_look_like_labels_or_results_stay_inputs(understand, name, values):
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


def test_columns_that_the_result_is_worked_out_from_are_a_question(understand, interpretation):
    first, second = np.array([12, 55, 31, 80, 47, 23]), np.array([15, 52, 38, 77, 41, 24])
    mean = (first + second) / 2
    for others in {"Rep 1": first, "Rep 2": second}, {"mass (mg)": (mean * 2.137).round(1)}, {"part": mean / 100}:
        assert list(interpretation(sheet(x=X, **others, y=mean)).questions) == list(others)
    assert list(understand(sheet(a=first, b=second, y=mean)).store.state.space) == ["a", "b"]


@pytest.mark.parametrize(
    "codes", [[f"B{i}" for i in range(1, 13)], [f"JS-{i}{j}" for i in range(41, 47) for j in "AB"]]
)
def test_a_code_for_each_row_is_a_question_unless_nothing_else_varies(understand, interpretation, codes):
    assert list(interpretation(sheet(batch=codes, x=X * 2)).questions) == ["batch"]
    assert list(understand(sheet(kind=codes, x=[80] * 12)).store.state.space) == ["kind"]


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


def test_a_constraint_on_a_column_that_is_no_input_says_why(understand):
    with pytest.raises(BotuiError, match=r"'time' is no input \(always '2'\)"):
        understand(sheet(x=X, time=[2] * 6), where=["x * time < 150"])

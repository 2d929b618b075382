"""Finding the header, the separator and the sheet, and the limits on a table's size."""

import pytest

from botui.core.errors import BotuiError
from botui.tables.io.read import MAX_ROWS
from tests.tables.samples import ROWS, cells_of, trials_of, xlsx


@pytest.mark.parametrize(
    "preamble",
    [
        "yield\n2026\n",
        "Objective,yield\n",
        "Project,Suzuki,Aim,yield,Operator,Ana\n",
        "Project:,Suzuki,Objective:,yield\nScale:,5,Batch:,7\n",
        "Run by:,Ana,Objective:,yield\n",
        "best,yield\nTHF,61\n\n",
    ],
)
@pytest.mark.parametrize("result", ["12", ""])
def test_lines_above_the_header_are_skipped_even_if_they_name_the_result(grid, preamble, result):
    content = f"{preamble}solvent,T,yield\nTHF,20,{result}\nDMF,40,7\n"
    assert cells_of(grid(content)) == [["solvent", "T", "yield"], ["THF", "20", result], ["DMF", "40", "7"]]


def test_a_cell_that_has_the_results_name_makes_no_header(grid):
    assert grid("a,metric,yield\nTHF,yield,3\nDMF,yield,4\n").rows[0][0] == 1


@pytest.mark.parametrize("title", ["", "Screen 4\n"])
def test_a_missing_header_is_named_as_the_cause(grid, title):
    with pytest.raises(BotuiError, match=rf"no header, since row {1 + bool(title)} holds numbers.*'yield'"):
        grid(title + "THF,20,12.5\nDMF,40,\nDMA,60,33\n")


def test_descriptors_may_be_numbered(grid):
    assert cells_of(grid("name,0,1\nTHF,7.6,66\n", ["solvent"], allow_numeric_header=True))[0] == ["name", "0", "1"]


def test_a_header_may_have_a_number_among_its_names(grid):
    assert grid("solvent,2026,yeild\nTHF,20,12.5\n").rows[0][0] == 1


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("title", ["", "Ligands, as published\n"])
@pytest.mark.parametrize("header", [["", "0", "1", "2"], ["name", "mass", "", "kind"]])
def test_the_header_is_found_without_any_expected_name(grid, header, title, separator):
    mark = "." if separator == "," else ","
    rows = [header, ["PPh3", f"1{mark}5", f"2{mark}5", "aryl"], ["dppf", "NaN", f"0{mark}5", "a or b"]]
    assert cells_of(grid(title + "".join(separator.join(row) + "\n" for row in rows), names=[])) == rows


def test_a_very_wide_table_is_read_only_if_allowed(grid):
    content = "".join(f",a rather long name {i}" for i in range(19_999)) + "\nPPh3" + ",1.5" * 19_999
    assert [len(row) for row in cells_of(grid(content, names=[], max_columns=20_000))] == [20_000] * 2
    with pytest.raises(BotuiError, match="1,000 columns"):
        grid(content)


def test_several_sheets_that_fit_need_a_choice(understand, tmp_path):
    path = xlsx(tmp_path / "t.xlsx", May=ROWS, June=ROWS[:4])
    with pytest.raises(BotuiError, match=r"'May', 'June'.*--sheet"):
        understand(path)
    assert len(trials_of(understand(path, sheet=["june"]))) == 3
    with pytest.raises(BotuiError, match="did you mean 'June'"):
        understand(path, sheet=["Juni"])


def test_too_many_rows_or_inputs_are_refused(understand):
    with pytest.raises(BotuiError, match="100,000 rows"):
        understand("x,yield\n" + "1,2\n" * (MAX_ROWS + 1))
    wide = "".join(",".join(str(value) for _ in range(52)) + "\n" for value in (1, 7))
    with pytest.raises(BotuiError, match="51 inputs and the limit is 50"):
        understand("".join(f"x{i}," for i in range(51)) + "yield\n" + wide)

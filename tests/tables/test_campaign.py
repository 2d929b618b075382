"""A table's rows as trials, and suggestions written back in the table's own columns."""

from pathlib import Path

import openpyxl
import pytest

from botui.core.errors import BotuiError
from botui.tables.campaign import describe_campaign
from tests.tables.samples import X, sheet, trials_of

TABLE = Path("t.csv")


def test_a_constant_amount_is_filled_in(suggest):
    rows = "".join(f"7,500,25,{temp},{temp // 2}\n" for temp in (40, 60, 80))
    suggest("series,flour (g),API %,temp,yield\n" + rows, "--maximize", "yield", "-o", "next.csv")
    assert Path("next.csv").read_text().splitlines()[1].startswith("7,500,25,")


def test_constants_are_filled_in_but_for_dates_and_what_is_ignored(suggest):
    header = "substrate;loading;conc;material;when run;pH measured;temp;yield\n"
    rows = "".join(f"=ArBr;5%;0,5;007;2027-03-03;7;{temp};{temp // 2}\n" for temp in (40, 60, 80))
    for _ in range(2):  # the first batch does not stand in the way of the second
        assert suggest(header + rows, "--maximize", "yield", "-o", "next.xlsx", "--ignore", "pH measured")[0]
        _, first, *_ = openpyxl.load_workbook("next.xlsx").active.values
        assert first[:6] == ("=ArBr", 0.05, 0.5, "007", None, None)


@pytest.mark.parametrize("edit", [lambda text: text.replace("0", "1", 1), lambda text: text + "55,\r\n"])
def test_only_a_batch_that_botui_wrote_and_nobody_changed_is_replaced(suggest, edit):
    table = "temp,yield\n40,12\n65,50\n80,33\n"
    suggest(table, "--maximize", "yield", "-o", "next.csv", "-p", "temp=100..109")
    rows, said = suggest(None, "-o", "next.csv", "-n", 2)
    assert len(Path("next.csv").read_text().splitlines()) == 3 and "Kept for" not in said
    Path("next.csv").write_bytes(edited := edit(Path("next.csv").read_bytes().decode()).encode())
    rows, said = suggest(None, "-o", "next.csv")
    assert not rows and "has been edited" in said and Path("next.csv").read_bytes() == edited


def test_a_candidate_is_written_as_its_whole_row(suggest):
    suggest("stock", "--maximize", "stability", "--candidates", "-o", "next.csv")
    assert set(Path("next.csv").read_text().splitlines()) < set(TABLE.read_text().splitlines())
    suggest(None, "-o", "next.xlsx", "-n", 1)
    _, row = openpyxl.load_workbook("next.xlsx").active.values
    assert ",".join(str(cell or "") for cell in row) in TABLE.read_text().splitlines()


def test_the_settings_file_keeps_the_users_comments(suggest):
    suggest("temp,yield\n40,12\n65,50\n80,33\n", "--maximize", "yield", "-p", "temp=30..90")
    file = Path("t.csv.botui.toml")
    file.write_text(file.read_text().replace('"30..90"', "'30..90'  # the oil bath") + "# ask Monday\n")
    assert suggest(None, "--where", "temp <= 85", "--read", "trace=0", "-o", "next.csv")[0]
    assert "'30..90'  # the oil bath" in file.read_text() and "# ask Monday" in file.read_text()
    assert "Limit: temp <= 85" in suggest(None)[1]


def test_spellings_of_one_option_are_settled_by_a_list(understand):
    content = sheet(metal=["CO", "Co", "Ni", "CO"])
    with pytest.raises(BotuiError, match=r"'CO' \(rows 2, 5\) and 'Co' \(row 3\).*-p"):
        understand(content)
    for options, read in ("Co,Ni", ["Co", "Co", "Ni", "Co"]), ("Co,CO,Ni,Pd", ["CO", "Co", "Ni", "CO"]):
        assert [t.params["metal"] for t in trials_of(understand(content, specs=[f"metal={options}"]))] == read


def test_an_unlisted_option_is_used_as_data_with_a_remark(understand):
    campaign = understand(sheet(s=["THF", "DMF", "DMA"]), specs=["s=THF,DMF"])
    assert len(campaign.store.state.done) == 3
    assert "Outside the options of s, so used only as data: 'DMA' (row 4)." in describe_campaign(campaign)


@pytest.mark.parametrize(
    ("cells", "written"),
    [(["1.60E-03 M", "2.50E-03 M"], "0.002 M"), (["0.001M", "0.003M"], "0.002M"), (["$0.001", "$0.003"], "$0.002")],
)
def test_a_unit_in_the_cells_is_shown_and_written_back(understand, cells, written):
    campaign = understand(sheet(c=cells))
    assert describe_campaign(campaign)[1].endswith(f", in {written.strip('0.2 ')}")
    assert [cell.text for cell in campaign.as_row({"c": 0.002})] == [written, ""]


def test_a_candidate_that_is_running_is_in_progress(understand):
    campaign = understand(sheet(x=X, y=[1, 2, "running", "PENDING", "", "In progress"]), candidates=True)
    assert campaign.candidates.settings == [{"x": 72}, {"x": 58}] and sorted(campaign.candidate_rows.values()) == [5, 6]
    assert [trial.params["x"] for trial in campaign.store.state.pending] == [110, 91]


def test_a_result_cell_makes_its_row_done_pending_or_failed(understand):
    trials = trials_of(understand(sheet(x=X, y=["85%", "", "PENDING", "-", "Failed", -3.5])))
    assert [trial.value or trial.state for trial in trials] == [85, "pending", "pending", "pending", "failed", -3.5]
    assert len(understand(sheet(x=X[:3], y=["NaN", 1, "inf"])).store.state.failed) == 2

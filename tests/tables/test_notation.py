"""A lab's own way of writing, read without editing the record."""

import re
from pathlib import Path

import pytest

from tests.tables.samples import trials_of

YIELD = "--maximize", "yield", "-n", 1
READ = "rt=22,trace=0,quant.=100,nr=failed"


def results_of(campaign, metric="yield"):
    return [trial.metrics.get(metric, trial.state) for trial in campaign.store.state.trials.values()]


@pytest.mark.parametrize(
    ("cell", "value"),
    [("55 ± 2", 55), ("55.5±2.1", 55.5), ("55 +/- 2 %", 55), ("55% ± 2%", 55), ("<5", 5), ("≥ 99%", 99), ("~50", 50)],
)
def test_a_number_with_an_error_or_a_bound_is_read_as_that_number(understand, cell, value):
    campaign = understand(f"x,yield\n1,{cell}\n2,30\n4,41\n")
    assert results_of(campaign) == [value, 30, 41]
    assert (f"Read {cell} as {value} in yield." in campaign.table.remarks) == (cell[0] != "5")


def test_a_decimal_comma_before_an_error(understand):
    assert results_of(understand("x;yield\n1;55,5 ± 2,1\n2;<0,5\n")) == [55.5, 0.5]


def test_a_cell_that_is_a_bound_meets_a_requirement_with_the_same_bound(understand):
    content = "x,yield,ee,water\n1,5,>99,<0.1\n2,9,99,<0.1\n3,7,99.5,0.1\n"
    state = understand(content, require=["ee > 99", "water < 0.1"]).store.state
    assert state.feasibility(list(state.trials.values())) == [True, False, False]


def test_one_message_lists_every_word_and_what_they_stand_for_is_remembered(suggest, understand):
    rows, said = suggest("notation", *YIELD)
    assert not rows and re.search('--read "(.*)"', said)[1] == "trace=?,quant.=?,NR=?,rt=?"
    assert "'rt=?'" in suggest(None, *YIELD, "--read", "rt=?")[1]
    before = Path("t.csv").read_bytes()
    assert suggest(None, *YIELD, "--read", READ)[0]
    campaign = understand(Path("t.csv"))
    assert results_of(campaign) == [0, 5, 55, 78, 100, 74, "failed", 61] and Path("t.csv").read_bytes() == before
    assert trials_of(campaign)[0].params["temp"] == 22
    assert results_of(understand(Path("t.csv"), read=["TRACE=0.5", "<5=2.5"]))[:2] == [0.5, 2.5]


def test_a_word_may_mean_one_thing_in_one_column(understand):
    campaign = understand("x,yield,ee\n1,n.d.,n.d.\n2,9,80\n", require=["ee > 9"], read=["n.d.=0,ee:n.d.=empty"])
    assert [trial.metrics for trial in trials_of(campaign)] == [{"yield": 0}, {"yield": 9, "ee": 80}]


def test_options_stay_as_they_are_written(understand):
    content = "additive,dose,mesh,yield\nnone,none,<5,1\nnone,2,5-10,2\nLiCl,3,>10,4\nnone,none,>10,3\n"
    space = understand(content, read=["none=0"], inputs=["additive,dose,mesh"]).store.state.space
    assert (space["additive"].options, space["dose"].low, len(space["mesh"].options)) == (("LiCl", "none"), 0, 3)


@pytest.mark.parametrize("blank", ["", "-"])
def test_an_empty_share_of_a_whole_mixture_is_0(suggest, understand, call, blank):
    suggest("blank-shares", "--maximize", "strength", "-n", 1)
    text = re.sub(",(?=,)", "," + blank, Path("t.csv").read_text())
    state = understand(text + f"85,15,{blank},{blank},\n", maximize=["strength"]).store.state
    assert state.trials[2].params == {"resin": 80, "talc": 20, "silica": 0, "wax": 0} and len(state.pending) == 1
    specs = (word for name in state.space for word in ("-p", f"{name}=0..100"))
    assert "8 rows added" in call("new", "s", *specs, "--maximize", "strength", "--from", "t.csv").stderr
    assert "row 2, column 'silica'" in suggest(text.replace("80,20", "70,20"))[1]


def test_a_cell_in_another_unit_than_its_column_is_asked_about(suggest):
    table = "time (min),yield\n10,21\n30 min,44\n45,39\n"
    assert suggest(table, *YIELD)[0]
    assert """'2 h' is not in min; correct it, or""" in suggest(table.replace("30 min", "2 h"))[1]
    assert "10 to 120" in suggest(None, "--read", "2 h=120", "-n", 1)[1]


def test_an_empty_cell_may_stand_for_none_in_one_column(suggest):
    said = suggest("temp,LiCl (equiv),yield\n40,,20\n60,2,30\n80,1,35\n", *YIELD)[1]
    assert "0 to 2" in suggest(None, *YIELD, "--read", re.search('--read "(.*?)"', said)[1])[1]


def test_from_reads_a_table_as_suggest_was_told_to(suggest, call):
    suggest("notation", *YIELD, "--read", READ)
    done = call("new", "s", "-p", "temp=20..100", "-p", "time=1..8", "--maximize", "yield", "--from", "t.csv")
    assert "8 rows added" in done.stderr


@pytest.mark.parametrize("mark", ["〃", '""""', "''", "Ditto"])
def test_a_ditto_mark_stands_for_the_cell_above(suggest, mark):
    table = "solvent,temp,yield\nDMF,40,12\n{},60,55\n{},{},70\nTHF,40,25\n{},80,40\n"
    assert suggest(table.format(*[mark] * 4), *YIELD)[0] == suggest(table.format("DMF", "DMF", 60, "THF"), *YIELD)[0]


def test_an_empty_option_may_mean_none(suggest):
    table = "additive,temp,yield\nLiCl,40,12\n,60,55\nKI,80,70\n,40,25\nKI,50,40\n"
    assert '--read "additive:=none"' in suggest(table, *YIELD)[1]
    assert "one of KI, LiCl, none" in suggest(None, *YIELD, "--read", "additive:=none")[1]
    assert "one of KI, LiCl, none" in suggest(None)[1]


@pytest.mark.parametrize("rows", ['",60,55\n",80,70\n', '",",55\n', 'THF,",55\nDMF,70,3\n",80,70\n'])
def test_bare_ditto_marks_swallow_no_rows(suggest, rows):
    assert (
        'row 3: a bare " starts a quotation' in suggest(f"solvent,temp,yield\nDMF,40,12\n{rows}THF,40,25\n", *YIELD)[1]
    )


def test_predict_reads_a_word_as_the_table_does(suggest, call):
    suggest("temp,dose,yield\nrt,1,12\n60,2,55\n80,1,70\n40,3,25\n50,2,40\n", *YIELD, "--read", "rt=22")
    word, number = (call("predict", "t.csv", f"temp={each}", "dose=2") for each in ("RT", 22))
    assert word.stdout == number.stdout != ""

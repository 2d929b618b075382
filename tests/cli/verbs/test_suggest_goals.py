"""`suggest`, `export` and `--from` with several objectives, targets and requirements."""

import csv
import io
import re
import tomllib
from pathlib import Path

import pytest

from botui import Real, Study
from botui.cli.terminal import print_experiments
from botui.request import tables
from botui.tables.suggest import suggest_batch

TABLE, SETTINGS = Path("t.csv"), Path("t.csv.botui.toml")
TWO_GOALS = """temp,time,yield,purity
40,2,31,99.1
60,4,55,98.2
80,6,78,95.0
100,3,84,88.4
70,8,74,94.1
50,7,52,98.6
90,1,61,96.3
"""
BOTH = "--maximize", "yield", "--maximize", "purity"
PRICED = "--maximize", "yield", "--minimize", "cost"


@pytest.fixture
def suggest(call):
    TABLE.write_text(TWO_GOALS)

    def run(*args, count=1):
        done = call("suggest", TABLE, "-n", count, *args)
        assert done.returncode == 0, done.stderr
        return list(csv.DictReader(io.StringIO(done.stdout))), done.stderr

    return run


def state_of(**flags):
    return tables.open_table("t.csv", print, **flags).store.state


def priced(count, tried):
    """A list whose every price is known, with the yields of some rows."""
    return "x,yield,cost\n" + "".join(f"{x},{tried.get(x, '')},{x / 100}\n" for x in range(count))


def test_every_outcome_is_predicted_with_the_chance_of_meeting_the_requirements(suggest):
    rows, remarks = suggest("--maximize", "YIELD", "--require", "Purity >= 98", count=2)
    predictions = ["predicted yield", "uncertainty yield", "predicted purity", "uncertainty purity"]
    assert list(rows[0]) == ["temp", "time", *predictions, "chance", "why"]
    for row in rows:
        assert (float(row["chance"]) - 0.5) * (float(row["predicted purity"]) - 98) >= 0
        assert row["why"].endswith(" yield")
    assert "To maximize yield, with purity >= 98, vary" in remarks
    assert "Best so far: yield 55, purity 98.2 in row 3, at temp=60  time=4." in remarks


def test_the_ends_of_the_front_are_named(suggest):
    rows, remarks = suggest(*BOTH)
    assert "chance" not in rows[0] and "The front has 6 rows" in remarks
    assert "Best yield: yield 84, purity 88.4, in row 5, at temp=100  time=3." in remarks
    assert "Best purity: yield 31, purity 99.1, in row 2" in remarks


def test_while_nothing_is_feasible_the_nearest_miss_is_no_best(suggest):
    rows, remarks = suggest("--maximize", "yield", "--require", "purity >= 99.9")
    assert "Nearest miss: yield 31, purity 99.1, in row 2" in remarks and "Best" not in remarks
    assert rows[0]["why"] == "seeks purity >= 99.9"


def test_a_target_is_predicted_as_itself(suggest):
    TABLE.write_text("x,y\n" + "".join(f"{x},{100 * x}\n" for x in (0.02, 0.11, 0.25, 0.55, 0.7, 0.85, 0.99)))
    (row,), _ = suggest("--target", "Y=40")
    assert list(row) == ["x", "predicted y", "uncertainty", "why"]
    assert float(row["x"]) == pytest.approx(0.4, abs=0.03) and float(row["predicted y"]) == pytest.approx(40, abs=3)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--where", "purity >= 98"], "'purity >= 98' with --require"),
        (["--where", "purity >= 98", "--ignore", "purity"], "--require"),
        (["--where", "purity >= 98", "--maximize", "purity"], "--require"),
        (["--require", "temp <= 80"], "'temp' looks like an input.*--where"),
        (["--require", "time <= 4", "--inputs", "temp,time"], "'time' is given as an input.*--where"),
        (["--require", "purity >= 98", "-p", "Purity=90..99"], "'purity' is given as an input"),
        (["--target", "purity=98", "--inputs", "temp,purity"], "'purity' is a result"),
        (["--target", "purty=98"], "did you mean 'purity'"),
        (["--require", "purty > 98"], "did you mean 'purity'"),
        (["--minimize", "YIELD"], "both maximize yield and minimize yield"),
        (["--require", "purity > 98", "--require", "PURITY < 90"], "No value of purity"),
    ],
)
def test_a_name_of_the_wrong_kind_is_one_sentence(call, args, message):
    TABLE.write_text(TWO_GOALS)
    done = call("suggest", TABLE, "--maximize", "yield", *args)
    assert done.returncode == 2 and re.fullmatch(f"botui: .*{message}.*\n", done.stderr) and not SETTINGS.exists()


def test_a_remembered_input_cannot_be_required(suggest, call):
    suggest(*BOTH, "-p", "time=1..9")
    assert re.search(r"'time' is an input.*--where", call("suggest", TABLE, "--require", "time < 4").stderr)


def test_a_column_between_two_outcomes_is_a_question(call):
    TABLE.write_text("x,yield,mass,cost\n1,5,3,2\n4,9,1,3\n9,2,8,7\n")
    assert "'mass' (comes after yield)" in call("suggest", TABLE, *PRICED).stderr
    TABLE.write_text("cost,x,mass,yield\n1,5,3,2\n4,9,1,3\n9,2,8,7\n")
    assert list(state_of(maximize=["yield"], minimize=["cost"]).space) == ["x", "mass"]


def test_a_threshold_is_spelt_out_in_the_unit_of_the_cells(suggest):
    TABLE.write_text("x,purity,hold\n1,97%,30 min\n4,99%,90 min\n9,95%,45 min\n")
    remarks = suggest("--require", "purity > 0.98", "--target", "hold=2")[1]
    assert "0.98 means 0.98% (not 98%)" in remarks and "2 means 2 min" in remarks


@pytest.mark.parametrize("cells", [("$0.15", "$1,200.50", "-$2"), ("0,15 €", "1.200,50 €", "-2 €")])
def test_a_cost_may_have_its_currency(suggest, cells):
    TABLE.write_text("x;yield;cost\n" + "".join(f"{x};{x};{cell}\n" for x, cell in enumerate(cells)), "utf-8")
    assert state_of(maximize=["yield"], minimize=["cost"]).measurements("cost").results.tolist() == [0.15, 1200.5, -2]


def test_goals_are_remembered_and_changed_and_a_former_outcome_stays_one(suggest):
    suggest(*BOTH, "--require", "98<=PURITY")
    kept = {"version": 2, "maximize": ["yield", "purity"], "require": ["98<=purity"]}
    assert tomllib.loads(SETTINGS.read_text()) == kept
    assert "changed" not in suggest()[1] and "changed" not in suggest("--require", "purity >= 98")[1]
    remarks = suggest("--target", "yield=60.5")[1]
    assert "To bring yield to 60.5, with purity >= 98," in remarks and "it was to maximize yield and" in remarks
    assert "To bring yield to 60.5, vary" in suggest("--require", "")[1]
    assert tomllib.loads(SETTINGS.read_text()) == {"version": 2, "target": "yield=60.5", "measured": ["purity"]}
    assert list(state_of().space) == ["temp", "time"]


def test_the_next_call_suggests_the_same_however_the_goals_were_ordered(suggest):
    first, _ = suggest("--maximize", "purity", "--minimize", "yield")
    again, remarks = suggest()
    assert [list(row.items()) for row in again] == [list(row.items()) for row in first] and "Kept" not in remarks


def test_the_objectives_can_go_and_leave_the_requirements(suggest):
    suggest("--maximize", "yield", "--require", "purity >= 98")
    assert "To meet purity >= 98, vary" in suggest("--maximize", "")[1]
    assert "Most room: purity 99.1, in row 2" in suggest()[1]


def test_a_goal_whose_column_is_gone_can_be_replaced(suggest, call):
    suggest("--maximize", "yield", "--require", "purity >= 98")
    TABLE.write_text(TWO_GOALS.replace("purity", "assay"))
    assert "t.csv.botui.toml no longer fits" in call("suggest", TABLE).stderr
    assert "with assay >= 98, vary" in suggest("--require", "assay >= 98")[1]


def test_rows_that_lack_an_outcome_inform_the_others_but_miss_the_front(suggest):
    TABLE.write_text(TWO_GOALS + "85,5,95,\n45,5,,99.9\n75,2,90,failed\n55,5,failed,\n65,5,,\n")
    remarks, state = suggest(*BOTH)[1], state_of()
    assert "In row 9, purity is missing" in remarks and "In row 11, purity failed" in remarks
    assert [len(each.trials) for each in state.objectives] == [9, 8]
    assert [trial.id for trial in state.front] == [5, 4, 8, 3, 7, 2]
    assert ([t.id for t in state.failed], [t.id for t in state.pending]) == ([12], [13])
    assert state.trials[11].lacking == ("purity",)
    assert [t.id for t in state_of(maximize=["purity"], require=["yield > 50"]).failed] == [11, 12]


def test_an_outcome_without_any_result_is_not_predicted(suggest):
    TABLE.write_text(re.sub(r"[\d.]+\n", "\n", TWO_GOALS))
    (row,), remarks = suggest("--maximize", "yield", "--require", "purity >= 98")
    assert row["predicted yield"] and not (row["predicted purity"] or row["chance"])
    assert "For purity: There are no results" in remarks


def test_appended_rows_read_back_as_in_progress(suggest):
    rows, _ = suggest(*BOTH, "--append", count=2)
    assert TABLE.read_text() == TWO_GOALS + "".join(f"{row['temp']},{row['time']},,\n" for row in rows)
    assert [trial.id for trial in state_of().pending] == [9, 10]


def test_a_pasted_suggestion_is_no_result(call):
    TABLE.write_text("x,yield,purity,a,b,c\n1,5,98,,,\n3,7.5,2.1,97,0.4,explores yield\n")
    assert "botui's own prediction" in call("suggest", TABLE, *BOTH).stderr


def test_a_price_that_is_known_beforehand_leaves_a_row_a_candidate(suggest, call):
    TABLE.write_text(priced(130, {0: 2, 20: 30, 50: 55, 80: 70, 100: 76, 129: 80, 7: "running", 9: "failed"}))
    assert "122 rows with cost but no yield; add --candidates" in call("suggest", TABLE, *PRICED).stderr
    rows, remarks = suggest(*PRICED, "--candidates", "--require", "cost <= 0.4", count=3)
    assert "7 results, 122 candidates, 1 in progress (row 9)" in remarks and "85 candidates known to miss" in remarks
    for row in rows:
        assert float(row["predicted cost"]) == float(row["x"]) / 100 <= 0.4
        assert (row["uncertainty cost"], row["chance"]) == ("0", "1.000")
    assert len(state_of(candidates=False).done) == 130


def test_the_search_finds_a_bargain_that_no_model_of_prices_would(suggest):
    rows = (f"{x},{x * 0.8 if x % 15 == 0 else ''},{5 if x == 83 else 10 + x}\n" for x in range(101))
    TABLE.write_text("x,yield,cost\n" + "".join(rows))
    first, second = (int(row["x"]) for row in suggest(*PRICED, "--candidates", count=2)[0])
    assert first == 83 and second > 83  # the bargain is expected to beat all below it


def test_among_candidates_a_row_that_lacks_one_outcome_has_been_tried(suggest):
    TABLE.write_text(TWO_GOALS + "85,5,95,\n86,5,94,\n45,5,,\n")
    assert [row["temp"] for row in suggest(*BOTH, "--candidates", count=3)[0]] == ["45"]


def test_each_outcome_is_checked_for_a_typo(suggest):
    rows = "".join(f"{t},{t / 2 if t != 40 else ''},{90 - (t - 80) ** 2 / 40:.1f}\n" for t in range(35, 86, 5))
    TABLE.write_text("temp,yield,purity\n" + rows.replace("87.5", "875"))
    assert re.findall(r"row (\d+) for a typo: (\w+)", suggest(*BOTH)[1]) == [("9", "purity")]


def test_four_outcomes_fit_a_terminal_without_a_broken_figure(suggest, capsys, monkeypatch):
    TABLE.write_text(re.sub(r"(?m)^(\w+),(\w+),.*", r"\g<0>,\2\1,\1\2", TWO_GOALS))
    goals = {"maximize": ["yield"], "minimize": ["timetemp", "temptime"], "require": ["purity >= 98"]}
    shown = suggest_batch(tables.open_table("t.csv", list, count=2, **goals), 2).display_rows
    monkeypatch.setenv("COLUMNS", "80")
    print_experiments(shown)
    out = capsys.readouterr().out
    assert max(map(len, out.splitlines())) <= 80 and all(cell in out for row in shown[1:] for cell in row)


@pytest.fixture
def studied(call):
    study = Study({"x": Real(0, 9)}, objectives={"y": "maximize", "c": "minimize"}, require=["p >= 5"], path="s")
    results = [
        {"y": 5, "c": 2, "p": 6, "extra": 1},
        {"y": 4, "c": 3, "p": 6},
        {"y": 9, "c": 1, "p": 4},
        {"y": 7, "c": 1},
        {"c": 0.5, "p": 8},
        {"y": None, "c": None, "p": 7},
    ]
    for x, result in enumerate(results):
        study.add({"x": x}, result)
    study.tell(study.ask(among=[{"x": 6}]), {"y": 8, "c": float("nan"), "p": 9})
    study.ask(among=[{"x": 7}])
    return study


def test_an_export_has_every_outcome_and_how_each_trial_stands(call, studied):
    assert call("export", "s").stdout.splitlines() == [
        "id,x,y,c,p,extra,feasible,front,duration,state,ignored,reason,failed",
        "0,0,5,2,6,1,yes,yes,,done,,,",
        "1,1,4,3,6,,yes,no,,done,,,",
        "2,2,9,1,4,,no,no,,done,,,",
        "3,3,7,1,,,,no,,done,,,",
        "4,4,,0.5,8,,yes,no,,done,,,",
        '5,5,,,7,,no,no,,failed,,marked as failed,"y,c"',
        "6,6,8,,9,,yes,no,,done,,,c",
        "7,7,,,,,,no,,pending,,,",
    ]


def test_an_export_reads_back_with_nothing_doubled_or_lost(call, studied):
    TABLE.write_text(text := call("export", "s").stdout)
    assert "t.csv: 8 rows in the study already." in call("new", "s", "--update", "--from", TABLE).stderr
    goals = "--maximize", "y", "--minimize", "c", "--require", "p >= 5"
    assert "Left out" not in call("new", "copy", "-p", "x=0..9", *goals, "--from", TABLE).stderr
    assert call("export", "s").stdout == call("export", "copy").stdout == text
    assert list(state_of(maximize=["y"], minimize=["c"], require=["p >= 5"], ignore=["extra"]).space) == ["x"]


@pytest.fixture
def take(call):
    def run(text, *flags, name="t.csv"):
        Path(name).write_text(text.replace(" ", "\n"))
        done = call("new", "s", "--update", "--from", name, *flags)
        assert done.returncode == 0, done.stderr
        return [(t.params["x"], t.metrics) for t in Study.open("s").trials]

    return run


@pytest.mark.parametrize("name", ["t.csv", "copy.csv"])
def test_an_outcome_that_is_filled_in_later_joins_its_trial(take, name):
    take("x,yield 1,10 2,20 2,21 3,30", "-p", "x=0..9", *PRICED)
    results = take("x,yield,cost 1,10,1 2,21,3 2,20,2 3,,4", name=name)
    assert results[:3] == [(1, {"yield": 10, "cost": 1}), (2, {"yield": 20, "cost": 2}), (2, {"yield": 21, "cost": 3})]
    assert results[3:] == [(3, {"yield": 30, "cost": 4})]


def test_replicates_that_share_only_their_price_correct_nothing(take):
    take("x,yield,cost 1,10,1 2,20,2", "-p", "x=0..9", *PRICED)
    take("x,yield,cost 1,,1 2,,2", name="second.csv")
    results = take("x,yield,cost 1,11,1 2,19,2", name="second.csv")
    assert [metrics["yield"] for _, metrics in results] == [10, 20, 11, 19]


def test_a_copy_that_is_behind_doubles_nothing(take):
    take("x,yield,cost 1,10, 2,20,", "-p", "x=0..9", *PRICED)
    Study.open("s").tell(0, {"cost": 4})
    assert take("x,yield,cost 1,10, 2,20,", name="copy.csv") == [(1, {"yield": 10, "cost": 4}), (2, {"yield": 20})]


def test_one_cell_can_fail_and_recover(take):
    take("x,yield,cost 1,10,1", "-p", "x=0..9", *PRICED)
    assert take("x,yield,cost 1,failed,1", "--corrected") == [(1, {"cost": 1})]
    assert (
        take("x,yield,cost 1,12,1", "--corrected") == [(1, {"yield": 12, "cost": 1})]
        and not Study.open("s").trials[0].lacking
    )
    take("x,yield,cost 1,failed,failed", "--corrected")
    assert take("x,yield,cost 1,,2", "--corrected") == [(1, {"cost": 2})]


@pytest.mark.parametrize("name", ["t.csv", "copy.csv"])
def test_a_table_brings_the_column_of_a_new_goal(take, name):
    take("x,yield,cost 1,10,1 2,20,2", "-p", "x=0..9", "--maximize", "yield")
    results = take("x,yield,cost 1,10,1 2,20,2", "--require", "cost < 2", name=name)
    assert results == [(1, {"yield": 10, "cost": 1}), (2, {"yield": 20, "cost": 2})]
    assert Study.open("s").best.value == 10


def test_a_list_of_prices_is_not_taken_for_trials(take, caplog):
    assert [x for x, _ in take(priced(130, {3: 5, 8: 9}), "-p", "x=0..130", *PRICED)] == [3, 8]
    assert "with cost but no yield" in caplog.text

"""Contexts: columns that are recorded but not chosen."""

import csv
import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from botui.tables.settings import load_settings
from botui.ui.frames.frame import FrameBuilder
from botui.ui.frames.opening import open_session
from botui.ui.review import ReviewApp
from tests.tables.test_review import TABLES, next_round, note, shown
from tests.ui.looking import text_of

ON_C = "--maximize", "yield", "--context", "substrate=C"


def humid_table(extra=""):
    """30 rows, in which the best temperature equals the humidity, and the purity falls with the time."""
    lines = ["humidity (%),temp,time,yield,purity"]
    for humidity, temp, time in np.random.default_rng(0).uniform(20, 80, (30, 3)).round(1).tolist():
        result = 90 * math.exp(-(((temp - humidity) / 30) ** 2)) * (0.6 + time / 200)
        lines.append(f"{humidity},{temp},{time},{result:.2f},{100 - time / 10:.2f}")
    return "\n".join(lines) + "\n" + extra


def add_to_table(text):
    with Path("t.csv").open("a") as file:
        file.write(text)


def test_the_best_and_the_suggestions_are_of_the_present_context(suggest, call):
    rows, said = suggest("substrate", "--maximize", "yield", "--context", "Substrate=c", "--append")
    assert "Best so far: yield 49.68 in row 43" in said and "74.6" not in said
    assert "Context: substrate=C, with 3 results" in said and "Outside" not in said
    assert [row["substrate"] for row in rows] == ["C"] * 5
    assert [line[:2] for line in Path("t.csv").read_text().splitlines()[-5:]] == ["C,"] * 5
    assert json.loads(call("recommend", "t.csv").stdout)["temp"] == 71
    assert "Best so far: yield 74.6" in suggest(None, "--context", "substrate=B")[1]


def test_a_new_substrate_starts_from_what_the_others_show(suggest, call):
    rows, said = suggest("substrate", "--maximize", "yield", "--context", "substrate=D")
    assert "No row has a result at substrate=D yet." in said and "Best so far" not in said
    assert "the settings of row 28 should give yield about" in said
    assert (rows[0]["substrate"], rows[0]["ligand"], rows[0]["why"] != "spreads out") == ("D", "XPhos", True)
    done = call("recommend", "t.csv")
    assert json.loads(done.stdout)["substrate"] == "D" and "from another context" in done.stderr


def test_a_new_humidity_has_its_own_optimum_under_a_requirement(suggest):
    goals = "--maximize", "yield", "--require", "purity >= 94"
    for humidity in 30, 70:
        rows, said = suggest(humid_table(), *goals, "--context", f"humidity (%)={humidity}", "-n", "1")
        assert float(rows[0]["temp"]) == pytest.approx(humidity, abs=8) and 45 < float(rows[0]["time"]) < 61
        assert rows[0]["humidity (%)"] == str(humidity) and "Nearest miss" not in said


def test_one_poor_row_at_this_humidity_is_not_recommended(suggest, call):
    _, said = suggest(humid_table("30,75,40,7.59,96\n"), "--maximize", "yield", "--context", "humidity (%)=30")
    assert "Best so far: yield 7.59" in said and "Most promising from another context" in said
    assert json.loads(call("recommend", "t.csv").stdout)["temp"] == pytest.approx(30, abs=12)


def test_predict_takes_the_present_context_or_another(suggest, call):
    suggest(humid_table(), "--maximize", "yield", "--context", "humidity (%)=30", "-n", "1")
    here, there = (
        json.loads(call("predict", "t.csv", "temp=30", "time=60", "--json", *more).stdout)["yield"]["mean"]
        for more in ([], ["Humidity (%)=70"])
    )
    assert here == pytest.approx(81, abs=5) and there < 30
    assert load_settings("t.csv").context == {"humidity (%)": "30"}


def test_a_name_is_remembered_until_results_come_under_another(suggest):
    suggest("substrate", *ON_C, "-n", "1")
    add_to_table("C,XPhos,dioxane,80,3,8,55\n")
    assert suggest(None, "-n", "1")[0][0]["substrate"] == "C"
    add_to_table("D,XPhos,dioxane,80,3,8,20\n")
    rows, said = suggest(None)
    assert not rows and "may have changed" in said and "--context substrate=C." in said
    assert suggest(None, *ON_C, "-n", "1")[0] and suggest(None, "-n", "1")[0]


def test_a_number_is_remembered_until_any_result_comes(suggest):
    suggest(humid_table(), "--maximize", "yield", "--context", "humidity (%)=55", "-n", "1", "--append")
    assert suggest(None, "-n", "1")[0][0]["humidity (%)"] == "55"
    add_to_table("55,50,50,74,95\n")
    rows, said = suggest(None)
    assert not rows and '--context "humidity (%)=55"' in said


def test_a_context_may_be_written_in_the_settings_and_given_another_role(suggest):
    Path("t.csv.botui.toml").write_text('maximize = "yield"\n[context]\n"humidity (%)" = 55\n')
    assert suggest(humid_table(), "-n", "1")[0][0]["humidity (%)"] == "55"
    assert "humidity (%)" not in suggest(None, "--ignore", "humidity (%)", "-n", "1")[0][0]
    assert "context" not in Path("t.csv.botui.toml").read_text()


def test_candidates_are_those_of_this_context_or_of_none(suggest):
    listed = "B,XPhos,dioxane,80,3,8,\nC,PPh3,DMF,80,3,8,\n,SPhos,DMF,90,3,8,\n"
    rows, said = suggest((TABLES / "substrate.csv").read_text() + listed, *ON_C, "--candidates", "-o", "next.csv")
    assert {(row["substrate"], row["ligand"]) for row in rows} == {("C", "PPh3"), ("C", "SPhos")} and "Only 2" in said
    assert [row["substrate"] for row in csv.DictReader(Path("next.csv").read_text().splitlines())] == ["C", "C"]


def test_a_limit_may_name_the_context(suggest):
    rows, _ = suggest("substrate", *ON_C, "--where", "substrate != 'C' or temp <= 60")
    assert len(rows) == 5 and max(int(row["temp"]) for row in rows) <= 60


def test_the_front_and_the_count_of_feasible_rows_are_of_this_context(suggest):
    table = "lot,t,yield,cost,ee\nA,1,90,1,99\nA,2,95,2,99\nA,7,60,3,99\nB,3,20,5,99\nB,4,30,6,99\nB,5,40,7,50\n"
    goals = "--maximize", "yield", "--minimize", "cost", "--require", "ee >= 90"
    _, said = suggest(table, *goals, "--context", "lot=B", "-n", "1")
    assert "2 of 3 rows meet the requirements. The front has 2 rows." in said and "Best yield: yield 30" in said


def test_an_empty_table_and_a_column_that_goes_with_the_context(suggest):
    rows, _ = suggest("substrate,t,yield\n", *ON_C, "-p", "t=1..9")
    assert [row["substrate"] for row in rows] == ["C"] * 5
    lines = [f"{'ABC'[row % 3]},{[120, 155, 98][row % 3]},{row * 7 % 23},{row * 5 % 17}\n" for row in range(15)]
    rows, _ = suggest("substrate,weight,t,yield\n" + "".join(lines), *ON_C, "-p", "t=1..30")
    assert {row["weight"] for row in rows} == {"98"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--context", "substrate"], "has no value for this round"),
        (["--context", "substrat=C"], "did you mean 'substrate'"),
        (["--context", "temp=warm"], "'temp' holds numbers"),
        (["--context", "yield=3"], "both a context and a result"),
        (["--context", "temp=80", "-p", "temp=1..9"], "as an input and in --context"),
        (["--context", "temp=80", "--ignore", "TEMP"], "in --context and in --ignore"),
        (["--context", "temp=80", "--compute", "temp = 2 * time"], "is computed"),
    ],
)
def test_bad_input_is_named_and_nothing_is_saved(suggest, options, cause):
    rows, said = suggest("substrate", "--maximize", "yield", *options)
    assert not rows and cause in said and not Path("t.csv.botui.toml").exists()


async def test_the_review_makes_a_context_and_asks_again_once_it_may_have_changed(interpretation, suggest):
    app = ReviewApp(interpretation((TABLES / "substrate.csv").read_text()), 5)
    async with app.run_test(size=(80, 24)) as pilot:
        await pilot.press("c", "enter")
        assert shown(app)[0][1:3] == ["context", "is C for this round"]
        await pilot.press("enter")
    assert "49.68" in next_round(app, suggest)[1]
    add_to_table("D,XPhos,dioxane,80,3,8,20\n")
    app = ReviewApp(interpretation(Path("t.csv")), 5)
    async with app.run_test(size=(80, 24)) as pilot:
        await pilot.press("enter")
        assert app.is_running and "was C before the latest results" in note(app)
        await pilot.press("c", "ctrl+u", "D", "enter", "enter")
    assert "Best so far: yield 20" in next_round(app, suggest)[1]


@pytest.mark.parametrize("goals", [{}, {"minimize": ["purity"]}, {"require": ["purity >= 94"]}])
@pytest.mark.parametrize("humidity", [30, 31])
def test_every_view_of_the_screen_tells_other_contexts_from_broken_limits(call, goals, humidity):
    Path("t.csv").write_text(humid_table("30,75,40,7.59,96\n"))
    session = open_session("t.csv", {"maximize": ["yield"], "context": [f"humidity (%)={humidity}"], **goals}, 1)
    session = replace(session, batch=session.batch.proposed)
    texts = {}
    for view in session.views:
        texts[view] = text_of(FrameBuilder().build(0, session, replace(session.first_view_state, view=view)), 140, 40)
    assert "other context" in texts["Progress"]
    assert not any(word in text for text in texts.values() for word in ("breaks", "infeasible", "Not feasible"))

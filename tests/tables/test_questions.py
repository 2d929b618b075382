"""What a table does not settle is asked, once. A clear table is asked nothing."""

import re
import shlex
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from tests.tables.samples import random_sheet

YIELD = "--maximize", "yield", "-n", 1
RNG = np.random.default_rng(0)
DESIGN = np.array([*product([70, 90, 110], [0.2, 0.6, 1.0]), (90, 0.6), (90, 0.6)])
LEVELS = {"lipid": DESIGN[:, 0], "surfactant": DESIGN[:, 1]}
SPREAD = {"resin": RNG.uniform(10, 90, 11).round(1), "filler": RNG.uniform(1, 9, 11).round(2)}
NOISE, RESULT = RNG.uniform(11, 49, 11).round(1), RNG.uniform(20, 80, 11).round(1)


@pytest.mark.parametrize(
    ("table", "goal", "doubts", "inputs"),
    [
        ("results-first", "encapsulation efficiency (%)", "PDI,particle size (nm)", ["lipid (mg)", "surfactant (%)"]),
        ("batch-codes", "strength", "batch", ["resin", "cure temp"]),
    ],
)
def test_one_message_has_options_to_copy_and_the_answer_is_remembered(suggest, table, goal, doubts, inputs):
    rows, said = suggest(table, "--maximize", goal)
    assert not rows and said.count("\n") == 1 and not Path("t.csv.botui.toml").exists()
    ignore = shlex.split(re.search(r"(--ignore .*) if botui is not to vary", said)[1])
    assert ignore == ["--ignore", doubts]
    assert list(suggest(None, "--maximize", goal, "-n", 1, *ignore)[0][0])[:-3] == inputs
    assert list(suggest(None, "-n", 1)[0][0])[:-3] == inputs
    everything = shlex.split(re.search(r'--inputs ".*"', said)[0])
    assert list(suggest(None, "-n", 1, *everything)[0][0])[:-3] == everything[1].split(",")


@pytest.mark.parametrize(
    ("columns", "doubts"),
    [
        (SPREAD | {"conversion": NOISE, "colour index": [1, 2] * 5 + [3]}, ["colour index"]),
        (LEVELS | {"maker": [f"{a}{b}" for a, b in zip("qwertyuiopa", "sdfghjklzxc", strict=True)]}, ["maker"]),
        (SPREAD | {"brood1": (RESULT - NOISE).round(1), "brood2": NOISE}, ["brood1", "brood2"]),
        ({"solvent": ["THF"] * 10 + ["DMF"], "CAS": ["109-99-9"] * 10 + ["68-12-2"], "temp": NOISE}, ["CAS"]),
        (SPREAD | {"Std": RNG.permutation(11) + 1}, ["Std"]),
        ({"ligand": list("ABCDEFGHIJK"), "temp": [60, 80] * 5 + [70]}, ["ligand"]),
    ],
)
def test_what_may_be_measured_or_a_label_is_asked(interpretation, columns, doubts):
    assert list(interpretation(random_sheet(columns, RESULT)).questions) == doubts


@pytest.mark.parametrize("rows", [4, 6, 12, 40])
def test_tables_of_independent_inputs_are_asked_nothing(interpretation, rows):
    rng = np.random.default_rng(rows)
    for _ in range(10):
        spread, levels = rng.uniform(1, 99, (3, rows)).round(1), rng.choice([20, 40, 60, 80], (3, rows))
        for x in spread, levels:
            result = (x.sum(axis=0) + rng.normal(0, 40, rows)).round(1)
            roles = interpretation(random_sheet(dict(zip(["resin", "talc", "wax"], x, strict=True)), result)).roles
            assert all(role == ("set", "") or role.why.startswith("always") for role in roles.values())


def test_a_screen_with_one_row_for_each_option_works(suggest):
    screen = "phosphine,temp,yield\nPPh3,60,22\nPCy3,60,48\nXPhos,60,70\nSPhos,60,35\ndppf,60,12\n"
    assert suggest(screen, *YIELD, "-p", "temp=40..100")[1].count("phosphine") and not suggest(None, *YIELD)[0]
    assert "one of dppf, PCy3" in suggest(screen, *YIELD)[1]
    assert suggest(None, *YIELD, "--inputs", "phosphine", "-p", "temp=40..100")[0]


def test_an_input_that_is_left_blank_is_asked_about_unless_it_has_been_varied(suggest):
    assert "'pressure' (empty in row 22" in suggest("blank-input", *YIELD)[1]
    text = Path("t.csv").read_text()
    suggest(text.replace("70,,", "70,4,80"), *YIELD, "-o", "next.csv")
    rows, said = suggest(text, "-n", 1)
    assert "pressure" in rows[0] and "row 22: no result, and 'pressure' is empty" in said


def test_a_sum_that_some_rows_miss_is_a_question_with_three_answers(suggest):
    rows, said = suggest("binder", "--maximize", "strength")
    assert not rows and "'binder' is cement + fly ash + slag except in rows 5, 10, 15" in said
    compute, vary, ignore = (shlex.split(each) for each in re.findall(r'--compute ".*?"|-p \S+|--ignore \w+', said))
    suggest(None, "--maximize", "strength", *compute)
    rows, said = suggest(None)
    assert rows and "Check rows 5, 10, 15" in said
    for row in rows:
        assert float(row["binder"]) == sum(float(row[name]) for name in ("cement", "fly ash", "slag"))
        assert float(row["water"]) == pytest.approx(float(row["binder"]) * float(row["w/b"]), abs=0.06)
    assert re.search(r"binder +320 to 650 .*\n +cement.*\n +fly ash.*\n +slag", suggest(None, *vary)[1])
    assert "'water' is w/b * (cement + fly ash + slag) except in rows 5" in suggest(None, *ignore)[1]

"""--same: one value of some inputs for a whole batch."""

import pytest

from tests.tables.test_context import ON_C, humid_table

GOAL = "--maximize", "yield"


def values(rows, *names):
    return {tuple(row[name] for name in names) for row in rows}


def test_a_plate_has_one_temperature_until_that_is_ended(suggest):
    rows, said = suggest("substrate", *ON_C, "--same", "Temp", "-n", "24", "--append")
    assert len(values(rows, "ligand", "solvent", "Pd", "time")) == 24 and "the same for the whole batch" in said
    ((temp, substrate),) = values(rows, "temp", "substrate")
    assert 65 <= int(temp) <= 95 and substrate == "C"
    more, _ = suggest(None)
    names = "temp", "ligand", "solvent", "Pd", "time"
    assert len(values(more, "temp")) == 1 and len(values([*rows, *more], *names)) == 29
    assert len(values(suggest(None, "--same=")[0], "temp")) > 1


def test_several_inputs_and_a_limit(suggest):
    limit = "--where", "temp + 10 * Pd <= 80"
    rows, _ = suggest("substrate", *ON_C, "--same", "temp", "--same", "solvent", *limit)
    assert len(rows) == 5 and len(values(rows, "temp", "solvent")) == 1
    assert all(int(row["temp"]) + 10 * float(row["Pd"]) <= 80 for row in rows)


def test_the_first_plate_lies_near_the_middle(suggest):
    rows, _ = suggest("t,x,yield\n", *GOAL, "-p", "t=0..100", "-p", "x=0..100", "--same", "t")
    assert len(values(rows, "x")) == 5 and [40 <= float(t) <= 60 for (t,) in values(rows, "t")] == [True]


def test_a_mixture_keeps_its_total_and_leaves_room_for_the_batch(suggest):
    mixes = (10, 80, 10), (30, 20, 50), (50, 40, 10), (70, 10, 20), (90, 5, 5), (20, 20, 60), (100, 0, 0), (0, 50, 50)
    table = "a,b,c,yield\n" + "".join(f"{a},{b},{c},{a + b / 10}\n" for a, b, c in mixes)
    rows, _ = suggest(table, *GOAL, "--same", "a", "-n", "8")
    assert len(values(rows, "b")) == 8 and [int(a) > 60 for (a,) in values(rows, "a")] == [True]
    assert {sum(int(row[name]) for name in "abc") for row in rows} == {100}


@pytest.mark.parametrize("name", ["dose", "additive"])
def test_a_condition(suggest, name):
    specs = "-p", "additive=none,LiCl,KI", "-p", "dose=1..9:step=1 when additive != 'none'", "-p", "t=0..50"
    table = "additive,dose,t,yield\nnone,,10,50\nnone,,30,60\nLiCl,2,20,55\nKI,7,40,30\nLiCl,8,5,52\n"
    rows, _ = suggest(table, *GOAL, *specs, "--same", name, "-n", "8")
    assert len(rows) == 8 and len(values(rows, name) - {("",)}) == 1
    assert all((row["additive"] == "none") == (row["dose"] == "") for row in rows)


def test_candidates_come_from_a_group_that_is_large_enough(suggest):
    results = "t,x,yield\n20,1,10\n20,5,12\n50,2,40\n50,6,43\n80,3,70\n80,7,75\n"
    listed = "80,4,\n80,5,\n20,2,\n20,3,\n20,4,\n20,6,\n50,1,\n50,3,\n50,4,\n"
    for count, t in (2, "80"), (3, "50"), (4, "20"):
        rows, _ = suggest(results + listed, *GOAL, "--candidates", "--same", "t", "-n", str(count))
        assert [row["t"] for row in rows] == [t] * count
    rows, said = suggest(None, "-n", "5")
    assert len(rows) == 4 and "Only 4 left to suggest with the same t" in said


def test_a_level_that_is_nearly_used_up_is_passed_over(suggest):
    table = "t,x,yield\n80,a,70\n80,b,75\n80,c,72\n20,a,10\n"
    rows, _ = suggest(table, *GOAL, "-p", "t=20,80", "-p", "x=a,b,c,d", "--same", "t", "-n", "3")
    assert values(rows, "t", "x") == {("20", "b"), ("20", "c"), ("20", "d")}


def test_the_objective_counts_at_a_value_that_no_feasible_row_has(suggest):
    goals = *GOAL, "--require", "purity >= 94", "--context", "humidity (%)=40"
    rows, _ = suggest(humid_table("40,70,30,24.83,97\n"), *goals, "--same", "temp", "-n", "2")
    assert float(rows[0]["temp"]) == pytest.approx(40, abs=8) and 50 < float(rows[0]["time"]) < 61


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--same", "tmp"], "did you mean 'temp'"),
        (["--same", "yield"], "is a result"),
        (["--same", "temp", "--context", "temp=80"], "as an input and in --context"),
        (["--same", "dose", "--compute", "dose = Pd * time"], "follows from Pd and time"),
    ],
)
def test_bad_input_is_named(suggest, options, cause):
    rows, said = suggest("substrate", *GOAL, *options)
    assert not rows and cause in said

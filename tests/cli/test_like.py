"""--like on the command line: tables and studies as related ones, for a study and for a table."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

from botui import Study
from botui.tables.settings import load_settings
from tests.stores import store_of


def write_old(name="old.csv", header="heat,solvent,notes,yield", scale=1.0):
    rng = np.random.default_rng(0)
    settings = [(int(rng.integers(20, 121)), str(rng.choice(["THF", "DMF", "water"]))) for _ in range(30)]
    rows = [f"{heat},{solvent},,{scale * true_yield(heat, solvent):.2f}" for heat, solvent in settings]
    Path(name).write_text("\n".join([header, *rows, "20,THF,,5", "120,THF,burnt,failed"]) + "\n")


def true_yield(heat, solvent):
    return 90 - (float(heat) - 85) ** 2 / 90 - 30 * (solvent != "DMF")


def suggestions(result):
    assert result.returncode == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_a_table_without_rows_starts_from_the_related_one_and_keeps_its_ranges(call):
    write_old()
    Path("new.csv").write_text("Heat,solvent,yield\n")
    result = call("suggest", "new.csv", "--maximize", "yield", "--like", "old.csv", "--append")
    rows = suggestions(result)
    assert true_yield(rows[0]["Heat"], rows[0]["solvent"]) > 85 and rows[0]["why"] == "follows the related study"
    assert "old.csv guides the search with 32 results" in result.stderr and "Best so far" not in result.stderr

    lines = [f"{row['Heat']},{row['solvent']},{true_yield(row['Heat'], row['solvent']) / 3:.1f}" for row in rows]
    Path("new.csv").write_text("\n".join(["Heat,solvent,yield", *lines, "40,water,12.5", "30,THF,8.8"]) + "\n")
    said = call("suggest", "new.csv").stderr
    assert "20 to 120" in said and "Best so far: yield 30" in said and "agree" in said

    Path("old.csv").unlink()
    assert "old.csv, a related study, is gone" in call("suggest", "new.csv").stderr
    assert "old.csv" not in call("suggest", "new.csv", "--like", "").stderr and not load_settings("new.csv").like


def test_a_mixture_and_a_derived_column_are_borrowed_too(call):
    shares = np.random.default_rng(0).multinomial(100, [0.5, 0.3, 0.2], 25)
    rows = [f"{a},{b},{c},{2 * a},{a * b / 50 - c / 7:.2f}" for a, b, c in shares]
    Path("old.csv").write_text("\n".join(["resin,filler,oil,grams,strength", *rows]) + "\n")
    Path("new.csv").write_text("resin,filler,oil,grams,strength\n")
    for row in suggestions(call("suggest", "new.csv", "--maximize", "strength", "--like", "old.csv")):
        resin, filler, oil, grams = (float(row[name]) for name in ("resin", "filler", "oil", "grams"))
        assert resin + filler + oil == pytest.approx(100) and grams == 2 * resin


def test_what_the_user_says_of_a_column_stands_and_own_rows_keep_their_ranges(call):
    write_old()
    Path("new.csv").write_text("heat,solvent,yield\n")
    flags = "--maximize", "yield", "--like", "old.csv"
    rows = suggestions(call("suggest", "new.csv", *flags, "-p", "heat=20..60", "--context", "solvent=THF"))
    assert all(float(row["heat"]) <= 60 and row["solvent"] == "THF" for row in rows)
    Path("own.csv").write_text("heat,solvent,yield\n30,THF,3\n50,water,8\n41,THF,6\n")
    rows = suggestions(call("suggest", "own.csv", *flags, "--same", "solvent"))
    assert all(30 <= float(row["heat"]) <= 50 and row["solvent"] == rows[0]["solvent"] != "DMF" for row in rows)


def test_it_asks_which_column_of_a_table_matches(call):
    write_old(header="T,solvent,notes,waste", scale=-1)
    new = "new", "s", "-p", "heat=20..120", "-p", "solvent=THF,DMF", "--maximize", "yield", "--like", "old.csv"
    result = call(*new, "--match", "heat=T")
    assert result.returncode == 2 and "has no yield, but it has waste" in result.stderr and not Path("s").exists()
    assert "where heat = T and yield = -waste" in call(*new, "--match", "heat=T", "--match", "yield=-waste").stderr
    assert true_yield(**json.loads(call("ask", "s").stdout)["params"]) > 85

    Path("s").unlink()
    call("suggest", "old.csv", "--minimize", "waste")
    assert "has no yield" in call(*new, "--match", "heat=T").stderr  # its own goal may be quite another quantity


def test_a_study_says_how_its_objective_was_read_and_that_may_be_corrected(call):
    write_old()
    call("new", "old", "-p", "heat=20..120", "--maximize", "yield", "--from", "old.csv")
    assert "where loss = -yield" in call("new", "s", "-p", "heat=20..120", "--minimize", "loss", "--like", "old").stderr
    call("new", "s", "--update", "--minimize", "cost")
    assert "give it with --like again" in call("status", "s").stdout
    assert "where cost = -yield" in call("new", "s", "--update", "--match", "cost=yield").stderr
    assert "Cannot read typo" in call("new", "s", "--update", "--like", "old", "--like", "typo/old").stderr


def test_no_part_of_a_table_is_related_to_it(call):
    write_old("one.csv"), write_old("two.csv", scale=0.9)
    assert (
        "two.csv cannot be related"
        in call("suggest", "one.csv", "two.csv", "--maximize", "yield", "--like", "two.csv").stderr
    )


def test_limits_and_contexts_are_borrowed_and_a_later_match_adds_a_column(call):
    rows = [f"{'AB'[n % 2]},{n % 5},{n * 7 % 4},{n * 3 % 7},{n * 13 % 11}" for n in range(20)]
    Path("old.csv").write_text("\n".join(["site,a,b,T,y", *rows]) + "\n")
    call("suggest", "old.csv", "--maximize", "y", "--context", "site=B", "--where", "count(a, b) <= 1 or max(a, b) < 1")
    Path("new.csv").write_text("site,a,b,heat,y\n")
    first = "suggest", "new.csv", "--maximize", "y", "--like", "old.csv"
    assert "'site' is a context" in call(*first).stderr
    assert all(0 in (float(row["a"]), float(row["b"])) for row in suggestions(call(*first, "--context", "site=C")))
    assert all(0 <= float(row["heat"]) <= 6 for row in suggestions(call("suggest", "new.csv", "--match", "heat=T")))


def test_optunas_table_and_an_export_are_read_alike(call):
    rows = [f"{number},{(x - 0.8) ** 2},{x},COMPLETE" for number, x in enumerate(np.linspace(0, 1, 9))]
    Path("optuna.csv").write_text("\n".join(["number,value,params_x,state", *rows, "9,,0.05,FAIL"]) + "\n")
    call("new", "old", "-p", "x=0..1", "--minimize", "loss", "--from", "optuna.csv")
    Path("export.csv").write_text(call("export", "old").stdout)
    call(
        "new",
        "s",
        "-p",
        "x=0..2",
        "--minimize",
        "loss",
        "--like",
        "optuna.csv",
        "--like",
        "export.csv",
        "--like",
        "old",
    )
    first, *others = [(each.settings, each.results, each.failed) for each in store_of(Study.open("s")).state.related]
    assert others == [first, first] and first[2] == (9,)


@pytest.mark.posix
def test_a_sweep_goes_on_when_its_related_files_are_gone(call):
    write_old()
    Path("job").mkdir()
    lines = ['command = "echo yield: {heat}"', 'maximize = "yield"', 'like = ["../old.csv"]', "[parameters]"]
    Path("job/s.toml").write_text("\n".join([*lines, 'heat = "20..120"']))
    assert "guides the search" in call("run", "job/s.toml", "-n", 2).stderr
    Path("old.csv").unlink()
    assert "old.csv" in call("run", "job/s.toml", "-n", 7).stdout
    assert len(Study.open("job/s.botui.jsonl").trials) == 7

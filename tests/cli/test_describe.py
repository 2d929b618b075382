"""--describe in `botui run`, a sweep and `botui new`."""

import json
from pathlib import Path

import pytest

from botui import Study
from botui.study import Store

GOAL = ["--minimize", "y"]
DESCRIBE = ["--describe", "k=k.csv"]
ECHO = ["--", "echo", "y=1", "k={k}"]


def write(path="k.csv", **sizes):
    Path(path).write_text("name,note,size\n" + "".join(f"{name},text,{size}\n" for name, size in sizes.items()))


def sizes(path="s"):
    """Each option's descriptor, as the study has it."""
    choice = Store.open(path).state.space["k"]
    return {option: choice.descriptors.matrix[choice.descriptors.row_by_option[option], 0] for option in choice.options}


def test_a_run_takes_every_row_follows_the_table_and_resumes_without_it(call):
    write(a=1, b=2, c=4)
    line = ["run", *DESCRIBE, *GOAL, "--study", "s", "--start", "k=c"]
    assert "k has 3 options, with 1 descriptor." in call(*line, "-n", 1, *ECHO).stderr
    assert Study.open("s").trials[0].params == {"k": "c"}
    assert "descriptor" not in call(*line, "-n", 2, *ECHO).stderr
    write(a=1, b=3, c=4, d=8)
    call("run", "s", *DESCRIBE, "-n", 3)
    Path("k.csv").unlink()
    assert call("run", "s", "-n", 4).returncode == 0
    assert sizes() == {"a": 1, "b": 3, "c": 4, "d": 8}
    assert sorted(trial.params["k"] for trial in Study.open("s").trials) == [*"abcd"]


@pytest.mark.parametrize("key", ['describe = "k=k.csv"', 'describe = {k = "k.csv"}', '[describe]\nk = "k.csv"'])
def test_a_sweeps_table_is_beside_it_and_a_flags_is_here(call, key):
    Path("repo").mkdir()
    write("repo/k.csv", a=1, b=2, c=4)
    write(a=5, b=6, c=7)
    sweep = f'command = "echo y=1 k={{k}}"\nminimize = "y"\ntrials = 1\nstudy = "s"\n{key}\n[parameters]\nk = "a,b"\n'
    Path("repo/sweep.toml").write_text(sweep)
    call("run", "repo/sweep.toml")
    assert sizes("repo/s") == {"a": 1, "b": 2}
    call("run", "repo/sweep.toml", *DESCRIBE)
    assert sizes("repo/s") == {"a": 5, "b": 6}


def test_an_update_describes_the_options_that_a_study_has_or_is_given(call):
    write(a=1, b=2, c=4, d=8)
    call("new", "s", "-p", "x=0..1", "-p", "k=a,b when x > 0.5", *GOAL)
    call("ask", "s")
    call("new", "s", "--update", *DESCRIBE)
    assert sizes() == {"a": 1, "b": 2}
    call("new", "s", "--update", "-p", "k=a,b,c,d when x > 0.5")
    assert sizes() == {"a": 1, "b": 2, "c": 4, "d": 8}
    write(a=1, b=2, c=4, d=8, e=9)
    call("new", "s", "--update", *DESCRIBE)
    assert list(sizes()) == [*"abcde"] and Store.open("s").state.space["k"].when == "x > 0.5"


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["new", "s", "--update", "-p", "k=a,z"], "no descriptors for the k 'z'"),
        (["run", "s", "-p", "k=a,z", *ECHO, "{x}"], "no descriptors for the k 'z'"),
        (["new", "s", "--update", "-p", "k=a,z", *DESCRIBE], "no row for the k 'z'"),
        (["new", "s", "--update", "--describe", "x=k.csv"], "'x' is a range"),
        (["new", "s", "--update", "--describe", "k="], "needs a file"),
        (["new", "s", "--update", "--describe", "k.csv"], "NAME=VALUE"),
        (["run", "s", "--describe", "k=none.csv"], "none.csv"),
        (["run", "s", *DESCRIBE, "--describe", "k=other.csv"], "'k' is given twice"),
    ],
)
def test_bad_input_gets_one_sentence_and_changes_nothing(call, args, cause):
    write(a=1, b=2)
    call("new", "s", "-p", "x=0..1", *DESCRIBE, *GOAL)
    before = Path("s").read_bytes()
    done = call(*args)
    assert (done.returncode, done.stderr.count("\n"), Path("s").read_bytes()) == (2, 1, before) and cause in done.stderr


def test_what_is_said_of_two_thousand_options_is_short(call):
    write(**{f"L{number}": number for number in range(2000)})
    calls = [call("run", *DESCRIBE, *GOAL, "--study", "s", "-n", 6, "--", "echo", "y={trial}", "k={k}")]
    calls += [call("status", "s", "--explain"), call("run", "s", "--start", "k=nothing")]
    assert [done.returncode for done in calls] == [0, 0, 2]
    assert all(len(done.stdout + done.stderr) < 1500 for done in calls)
    assert len(json.dumps(json.loads(call("status", "s", "--json").stdout) | {"trials": []})) < 1500

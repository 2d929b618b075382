"""`botui run` on a study's own file, and its budget, starts and added parameters."""

import shutil
from pathlib import Path

from botui.study import Store

X = ["run", "-p", "x=0..1", "--minimize", "y"]


def state(path):
    return Store.open(path).state


def test_a_study_goes_on_with_all_that_it_holds_and_says_what_it_runs(call, tmp_path, monkeypatch):
    Path("here").mkdir()
    monkeypatch.chdir("here")
    Path("job.sh").write_text("echo p99 $X")
    given = ["--env", "X={x}", "--pattern", r"y=p99 (\S+)", "--timeout", "1m", "--where", "x > 0.5", "--repeat", 2]
    call(*X, "-n", 1, *given, "--", "sh", "job.sh", "\x1b[2K")
    before = state("job.botui.jsonl")
    monkeypatch.chdir(tmp_path)
    done = call("run", "here/job.botui.jsonl", "-n", 2)
    assert r"The command: X='{x}' sh job.sh '\x1b[2K'" in done.stderr
    now = state("here/job.botui.jsonl")
    assert (now.command, now.definition, len(now.done)) == (before.command, before.definition, 2)
    shutil.move("here", "there")
    assert call("run", "-n", 3, "there/job.botui.jsonl").returncode == 0
    assert "another command" in call("run", "there/job.botui.jsonl", "--env", "Z=1").stderr
    assert "one file" in call("run", "there/job.botui.jsonl", "other.toml").stderr
    assert "no study at none.jsonl" in call("run", "none.jsonl").stderr


def test_a_command_may_have_two_dashes_and_a_metric_a_comma(call):
    done = call(*X[:4], "f(x,z)", "-n", 1, "--study", "s", "echo", "--", "f(x,z)={x}")
    assert done.returncode == 0 and list(state("s").done[0].metrics) == ["f(x,z)"]


def test_either_budget_alone_lifts_the_other(call):
    def budget(*flags):
        call("run", "-p", "x=1", "--minimize", "y", *flags, "--study", "s", "--", "echo", "{x}")
        saved = state("s").budget
        return None if saved.is_open_ended else saved.total, saved.seconds

    assert [budget("-n", 5), budget("--time", "8h")] == [(5, None), (None, 28800)]
    deadline = state("s").budget.deadline
    assert budget() == (None, 28800) and state("s").budget.deadline > deadline
    assert [budget("-n", 7, "--time", "1m"), budget(), budget("-n", 9)] == [(7, 60), (7, 60), (9, None)]


def test_stopping_early_is_refused_with_two_objectives(call, tmp_path):
    done = call(*X, "--maximize", "z", "--stop-early", "--", "echo", "{x}")
    assert "takes one objective" in done.stderr and not list(tmp_path.iterdir())


def test_a_partial_start_is_tried_once(call):
    for total in 3, 4:
        call(*X, "-p", "z=0..1", "-n", total, "--start", "x=0.25", "--start", "z=0.75", "echo", "y={x} {z}")
    trials = list(state("echo.botui.jsonl").trials.values())
    assert (trials[0].params["x"], trials[1].params["z"]) == (0.25, 0.75)
    assert [trial.origin for trial in trials] == ["enqueued", "enqueued", "proposed", "proposed"]


def test_a_parameter_is_added_with_the_value_that_it_had(call):
    Path("job.sh").write_text("echo y=$1")
    call(*X, "-n", 2, "--", "sh", "job.sh", "{x}")
    Path("job.sh").write_text("echo y=$1 depth=$2")
    wider, command = [*X, "-p", "depth=1..9:int"], ["--", "sh", "job.sh", "{x}", "{depth}"]
    assert "--earlier depth=VALUE" in call(*wider, "--study", "job.botui.jsonl", *command).stderr
    for total in 3, 4:
        assert call(*wider, "--earlier", "depth=3", "-n", total, *command).returncode == 0
    trials = list(state("job.botui.jsonl").trials.values())
    assert [trial.params["depth"] for trial in trials] == [3, 3, *(trial.metrics["depth"] for trial in trials[2:])]
    assert len(trials) == 4
    assert "another command" in call(*wider, "--earlier", "depth=3", *command, "--fast").stderr
    call("new", "job.botui.jsonl", "--update", "-p", "mode=a,b", "--earlier", "mode=b")
    assert {trial.params["mode"] for trial in state("job.botui.jsonl").trials.values()} == {"b"}

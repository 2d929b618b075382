"""`--repeat`, `{seed}` and `botui confirm`, on real commands."""

import json
import signal
from collections import Counter
from pathlib import Path

import pytest

from botui import Study
from botui.core.events import Budget
from botui.core.space.settings import setting_key
from botui.study import Store
from botui.study.running.confirm import confirming
from botui.study.running.control import RunControl
from tests.forks import forked, status_of

RUN = ["run", "--minimize", "y", "--study", "s", "--seed", 0]
X = [*RUN, "-p", "x=1..9000:int"]
NOISY = ["--", "sh", "-c", "echo seed: {seed}; echo y: {x}.$(({trial} * 7 % 10))"]


def trials(path="s"):
    return Study.open(path).trials


def seeds():
    """For each setting, the seeds that its trials were given."""
    by_setting = {}
    for trial in trials():
        by_setting.setdefault(setting_key(trial.params), []).append(trial.metrics["seed"])
    return list(by_setting.values())


@pytest.mark.parametrize("jobs", [1, 4])
def test_each_setting_runs_just_so_many_times_also_across_a_resume(call, jobs):
    for total in (7, 27):
        assert call(*X, "--repeat", 3, "-j", jobs, "-n", total, "--start", "x=5000", *NOISY).returncode == 0
    assert seeds() == [[0, 1, 2]] * 9
    assert Path("s").read_text().count('{"event":"needs","features":["repeats"]}') == 1


def test_replicates_go_through_export_and_back_though_they_are_equal(call):
    call(*X, "--repeat", 3, "-n", 6, "--", "echo", "y: {x}")
    Path("t.csv").write_text(call("export", "s").stdout)
    for flags in (["-p", "x=1..9000:int", "--minimize", "y"], ["--update"]):
        assert call("new", "copy", *flags, "--from", "t.csv").returncode == 0
        assert [(t.params, t.replicate) for t in trials("copy")] == [(t.params, t.replicate) for t in trials()]


def test_a_space_that_ran_out_gets_its_replicates_but_a_failure_none(call):
    script = ["-p", "x=1,2,3", "--", "sh", "-c", "echo y: {x}; test {x} != 2"]
    call(*RUN, *script)
    assert "has been tried" in call(*RUN, "--repeat", 2, *script).stderr
    assert Counter(trial.params["x"] for trial in trials()) == {1: 2, 2: 1, 3: 2}


def test_one_setting_that_fails_many_times_at_once_does_not_end_the_run(call):
    script = "if test {x} = 1; then sleep 0.3; else echo y: {x}; fi"
    assert call(*X, "--start", "x=1", "--repeat", 4, "-j", 4, "-n", 8, "--", "sh", "-c", script).returncode == 0


def test_a_parameter_or_a_shell_variable_called_seed_stays_the_users(call):
    call(*RUN, "-p", "seed=41", "--repeat", 2, "--", "sh", "-c", "echo y: {seed}")
    assert [trial.value for trial in trials()] == [41, 41]
    Path("s").unlink()
    call(*X, "-n", 1, "--", "sh", "-c", "seed=7; echo {x}; echo y: ${seed}")
    assert trials()[0].value == 7


@pytest.mark.posix
def test_a_killed_trial_runs_again_with_its_seed(call):
    script = "test {trial} = 4 && mkdir once && kill -9 $PPID; echo seed: {seed}; echo y: {x}"
    line = [*X, "--repeat", 3, "-n", 6, "--", "sh", "-c", script]
    with forked(*line) as killed:
        assert status_of(killed) == -signal.SIGKILL
    assert call(*line).returncode == 0
    assert [trial.metrics["seed"] for trial in trials()] == [0, 1, 2] * 2


def test_confirm_names_the_winner_and_leaves_the_run_what_it_had_left(call):
    line = [*RUN, "-p", "x=10,20,30,40,50,60,70,80,90", "--start", "x=90", *NOISY]
    call(*line[:1], "-n", 9, *line[1:])
    done = call("confirm", "s")
    assert done.returncode == 0 and "wins, with 95% confidence" in done.stdout and "y: 10." in done.stdout
    assert "your starting settings" in done.stdout
    assert sorted(seeds(), key=len)[-5:] == [[0], *[[0, 1, 2, 3, 4, 5]] * 4]
    result = json.loads(call("confirm", "s", "-n", 4, "--json").stdout)
    assert result["winner"]["params"] == {"x": 10} and [contender["count"] for contender in result["contenders"]] == [
        2,
        2,
    ]
    assert "has 33 ended trials already" in call(*line).stderr


def test_ctrl_c_ends_a_confirmation_with_what_it_has(call):
    script = "test {trial} = 9 && kill -INT $PPID && sleep 9; echo y: {x}.{seed}"
    call(*X, "-n", 4, "--", "sh", "-c", script)
    Store.open("s").journal.append(Budget(6, 6))
    done = call("confirm", "s")
    assert done.returncode == 130 and "5 new trials" in done.stdout and "too few results" in done.stdout
    assert call(*X, "--", "sh", "-c", script).returncode == 0
    assert [trial.origin for trial in trials()] == ["proposed"] * 4 + ["confirm"] * 5 + ["proposed"] * 2


def test_confirm_refuses_what_it_cannot_measure_and_changes_nothing(call):
    call("new", "n", "-p", "x=0..1", "--minimize", "y")
    assert "has no command" in call("confirm", "n").stderr
    Path("go.sh").write_text("echo y: $1")
    call(*X, "-n", 3, "--", "sh", "go.sh", "{x}")
    saved = Path("s").read_text()
    assert "takes 4 trials at the least" in call("confirm", "s", "-n", 3).stderr
    with Store.open("s").runners.registered():
        assert "being run already" in call("confirm", "s").stderr
    Path("go.sh").write_text("echo y: 1")
    assert "go.sh changed" in call("confirm", "s").stderr
    assert Path("s").read_text() == saved


def test_confirm_stops_early_if_results_are_exact_or_all_fail(call):
    call(*X, "-n", 5, "--", "sh", "-c", "test ! -e broken && echo y: {x}")
    assert "Results repeat exactly, so 8 trials were enough." in call("confirm", "s").stdout
    Path("broken").mkdir()
    done = call("confirm", "s")
    assert (done.returncode, done.stdout, len(trials())) == (1, "", 21) and "No trial succeeded" in done.stderr


@pytest.mark.parametrize("way_on", ["run", "confirm", "play", "step"])
def test_a_killed_confirmation_leaves_the_run_what_it_had_left(call, way_on):
    line = ["--", "sh", "-c", "test {trial} = 7 && mkdir once && kill -9 $PPID; echo y: {x}.{seed}"]
    call(*X, "-n", 4, *line)
    run = RunControl(Store.open("s"))
    run.set_budget(6)
    with forked("confirm", "s") as killed:
        assert status_of(killed) == -signal.SIGKILL
    ways = {"confirm": lambda: call("confirm", "s", "-n", 4), "play": run.resume, "step": lambda: run.allow_more(1)}
    ways.get(way_on, lambda: None)()
    assert call(*X, *line).returncode == 0
    confirmed = 7 if way_on == "confirm" else 3
    assert [trial.origin for trial in trials()] == ["proposed"] * 4 + ["confirm"] * confirmed + ["proposed"] * 2


def test_a_pause_during_a_confirmation_keeps_what_the_run_had_left(call):
    call(*X, "-n", 4, *NOISY)
    store = Store.open("s")
    RunControl(store).set_budget(6)
    with confirming(store, 8), store.runners.registered():
        RunControl(store).allow_more(0)
        RunControl(store).resume()
    assert store.state.budget == Budget(6, 6)

"""A run as a TOML file or a study's file spells it, and its budget, starts and added parameters."""

import shutil
from pathlib import Path

import pytest

from botui import Study
from botui.cli import request
from botui.cli.request import Spelling
from botui.core.events import Told
from botui.run import prepare
from botui.study.running.run import RunControl
from tests.stores import store_of

X = ["run", "-p", "x=0..1", "--minimize", "y"]
HEAD = 'command = ["echo", "y={x}"]\nminimize = "y"\ntrials = 1\n'
TAIL = '[parameters]\nx = "0..1"\n'


def state(path="sweep.botui.jsonl"):
    return store_of(Study.open(path)).state


def test_a_sweep_runs_from_any_folder_and_any_clone(call):
    Path("repo").mkdir()
    Path("repo/job").write_text("#!/bin/sh\n. $1\n")
    Path("repo/job").chmod(0o755)
    Path("repo/conf.in").write_text("echo y={x}")
    Path("repo/old.csv").write_text("x,y\n0.5,7\n")
    sweep = 'command = "./job {conf}"\ntemplate = "conf.in"\nfrom = "old.csv"\nminimize = "y"\ntrials = 2\n' + TAIL
    Path("repo/sweep.toml").write_text(sweep)
    assert call("run", "repo/sweep.toml").returncode == 0
    Path("repo").rename("clone")
    Path("clone/sweep.toml").write_text(sweep.replace("trials = 2", "trials = 3\njobs = 2").replace("0..1", "2..3"))
    assert call("run", "clone/sweep.toml").returncode == 0
    now = state("clone/sweep.botui.jsonl")
    first, *own = now.trials.values()
    assert (first.metrics["y"], now.command.jobs, [t.metrics["y"] for t in own]) == (7, 2, [t.params["x"] for t in own])
    assert own[0].params["x"] <= 1 < 2 <= own[1].params["x"]


def test_a_sweep_stands_for_its_study(call):
    Path("sweep.toml").write_text(HEAD + 'study = "elsewhere"\n' + TAIL)
    call("run", "sweep.toml", "-n", 2)
    assert call("status", "sweep.toml").stdout.startswith("elsewhere, to minimize y. 2 trials")
    assert call("export", "sweep.toml").stdout.count("done") == 2 and "elsewhere" in call("open", "sweep.toml").stdout
    assert call("predict", "sweep.toml", "x=0.5").stdout.startswith("y: ")
    assert call("stop", "sweep.toml").stderr == "Nothing is running elsewhere.\n"
    assert call("confirm", "sweep.toml", "-n", 4).returncode == 0 and state("elsewhere").ended == 6


def test_a_command_may_have_two_dashes_and_a_metric_a_comma(call):
    done = call(*X[:4], "f(x,z)", "-n", 1, "--study", "s", "echo", "--", "f(x,z)={x}")
    assert done.returncode == 0 and list(state("s").done[0].metrics) == ["f(x,z)"]


def test_flags_override_the_file_on_either_side_of_its_name(call):
    keys = 'stop_early = true\njobs = 3\nenv = {A = "1", B = "{n}"}\n'
    Path("sweep.toml").write_text(HEAD + keys + TAIL + "n = [1, 2]")
    call("run", "-n", 2, "--no-stop-early", "sweep.toml", "-p", "x=5..6", "--env", "A=2", "--maximize", "y")
    now = state()
    assert (now.ended, now.command.jobs, now.command.stop_early) == (2, 3, False)
    assert (now.space["x"].low, now.space["n"].options, now.definition.aim) == (5, (1, 2), "maximize y")
    assert now.command.env == {"A": "2", "B": "{n}"}


def test_the_forms_that_people_write_say_what_the_flags_say(call):
    text = """
        command = '''echo y={x} z=1 {c} \\
            "{n} {seed}"'''
        maximise = ["z"]
        minimize = "y"
        trials = "1"
        time = "8h"
        timeout = 90
        start = {x = 0.5, c = "a,b", n = 1e-3, seed = 3}
        [pattern]
        time = 'took (\\d+) '
        [parameters]
        x = "0..1"
        c = ["a,b", true]
        n = [1e-3, 0.10, 2]
        seed = 3
    """
    Path("sweep.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert call("run", "sweep.toml").returncode == 0
    specs = ["-p", "x=0..1", "-p", 'c="a,b",true', "-p", "n=1e-3,0.10,2", "-p", "seed=3"]
    goals = ["--maximize", "z", "--minimize", "y", "--start", 'x=0.5,c="a,b",n=1e-3,seed=3']
    rest = ["-n", 1, "--time", "8h", "--timeout", "90s", "--pattern", r"time=took (\d+) ", "--study", "s"]
    call("run", *specs, *goals, *rest, "echo", "y={x}", "z=1", "{c}", "{n} {seed}")
    one, other = ((s.space, s.definition.aim, s.command, s.budget.seconds) for s in (state(), state("s")))
    assert one == other and state().trials[0].output == "y=0.5 z=1 a,b 1e-3 3\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + "trails = 3\n" + TAIL, "did you mean 'trials'"),
        (HEAD + '[parameter]\nx = "0..1"', "did you mean 'parameters'"),
        (HEAD + TAIL + "jobs = 4", "jobs is below [parameters]"),
        (TAIL + HEAD, "command is below [parameters]"),
        (HEAD + TAIL + "[env]\nA = 1\nstop_early = true", "stop_early is below [env]"),
        (HEAD + "jobs = [4]\n" + TAIL, "not a list"),
        (HEAD + "jobs = true\n" + TAIL, "jobs: 'true'"),
        (HEAD + "jobs = 0\n" + TAIL, "jobs: it must be from 1"),
        (HEAD + "time = 8h\n" + TAIL, "'time = 8h'"),
        (HEAD + "time = 08:00:00\n" + TAIL, "time takes text"),
        (HEAD + "stop-early = true\nstop_early = false\n" + TAIL, "twice"),
        (HEAD + "[parameters]\nx = [0.0, 1.0]", 'write "0.0..1.0" or "0.0,1.0"'),
        (HEAD + "[parameters]\nx = {min = 0, max = 1}", "x is a table"),
        (HEAD + "[parameters]\nx = []", "'x='"),
        (HEAD + 'template = "none.in"\n' + TAIL, "Cannot read the template"),
        ('command = "echo {x} | wc"\nminimize = "y"\n' + TAIL, "Only a shell reads the |"),
        ('command = "echo \'{x}"\nminimize = "y"\n' + TAIL, "Cannot split"),
        ('minimize = "y"\n' + TAIL, "Give the command"),
        ("", "[parameters]"),
    ],
)
def test_a_wrong_sweep_gets_one_sentence_and_leaves_nothing(call, tmp_path, text, cause):
    Path("sweep.toml").write_text(text)
    done = call("run", "sweep.toml")
    assert (done.returncode, done.stderr.count("\n"), len(list(tmp_path.iterdir()))) == (2, 1, 1)
    assert cause in done.stderr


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


def test_either_budget_alone_lifts_the_other(call):
    def budget(*flags):
        call("run", "-p", "x=1", "--minimize", "y", *flags, "--study", "s", "--", "echo", "{x}")
        found = state("s").budget
        return None if found.is_open_ended else found.total, found.seconds

    assert [budget("-n", 5), budget("--time", "8h")] == [(5, None), (None, 28800)]
    deadline = state("s").budget.deadline
    assert budget() == (None, 28800) and state("s").budget.deadline > deadline
    assert [budget("-n", 7, "--time", "1m"), budget(), budget("-n", 9)] == [(7, 60), (7, 60), (9, None)]


def test_status_gives_the_time_left_and_tell_finishes_a_stopped_trial(call):
    call(*X, "-n", 1, "--study", "s", "--", "echo", "{x}")
    study = Study.open("s")
    RunControl(store_of(study)).aim_for(None, 8 * 3600 + 30)
    store_of(study).journal.append(Told(study.ask().id, stopped=2, steps=(1, 2), values=(5.0, 4.0)))
    with store_of(study).runners.joined():
        assert "Running, at 2 trials, with 8 h 0 min left." in call("status", "s").stdout
    assert "stays stopped" in call("tell", "s", 1, 4).stderr
    assert "counts as finished" in call("tell", "s", 1, 3).stderr and study.trials[1].value == 3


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


def test_two_commands_of_one_name_that_start_together_get_two_studies(call, monkeypatch):
    """The other one comes between this one's choice of a name and its first line, and has not begun to run."""
    choose = prepare.default_path

    def overtaken(command, going_on):
        path = choose(command, going_on)
        monkeypatch.setattr(prepare, "default_path", choose)
        other = {"specs": ["x=0..1"], "minimize": ["y"], "argv": ("echo", "-{x}")}
        request.prepared(Spelling.of_options(other, ["minimize"]), attach=False)
        return path

    monkeypatch.setattr(prepare, "default_path", overtaken)
    assert call(*X, "-n", 1, "--", "echo", "{x}").returncode == 0
    assert [state(f"{name}.botui.jsonl").command.argv[1] for name in ("echo", "echo-2")] == ["-{x}", "{x}"]

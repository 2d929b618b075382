"""A sweep: the options of `botui run` in a TOML file."""

from pathlib import Path

import pytest

from botui.study import Store

HEAD = 'command = ["echo", "y={x}"]\nminimize = "y"\ntrials = 1\n'
TAIL = '[parameters]\nx = "0..1"\n'


def state(path="sweep.botui.jsonl"):
    return Store.open(path).state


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
    first, *ran = now.trials.values()
    assert (first.metrics["y"], now.command.jobs, [t.metrics["y"] for t in ran]) == (7, 2, [t.params["x"] for t in ran])
    assert ran[0].params["x"] <= 1 < 2 <= ran[1].params["x"]


def test_a_sweep_stands_for_its_study(call):
    Path("sweep.toml").write_text(HEAD + 'study = "elsewhere"\n' + TAIL)
    call("run", "sweep.toml", "-n", 2)
    assert call("status", "sweep.toml").stdout.startswith("elsewhere, to minimize y. 2 trials")
    assert call("export", "sweep.toml").stdout.count("done") == 2 and "elsewhere" in call("open", "sweep.toml").stdout
    assert call("predict", "sweep.toml", "x=0.5").stdout.startswith("y: ")
    assert "Nothing is running elsewhere" in call("stop", "sweep.toml").stderr
    assert call("confirm", "sweep.toml", "-n", 4).returncode == 0 and state("elsewhere").ended_count == 6


def test_flags_override_the_file_on_either_side_of_its_name(call):
    keys = 'stop_early = true\njobs = 3\nenv = {A = "1", B = "{n}"}\n'
    Path("sweep.toml").write_text(HEAD + keys + TAIL + "n = [1, 2]")
    call("run", "-n", 2, "--no-stop-early", "sweep.toml", "-p", "x=5..6", "--env", "A=2", "--maximize", "y")
    now = state()
    assert (now.ended_count, now.command.jobs, now.command.stop_early) == (2, 3, False)
    assert (now.space["x"].low, now.space["n"].options, now.definition.goals_in_words) == (5, (1, 2), "maximize y")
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
    one, other = ((s.space, s.definition.goals_in_words, s.command, s.budget.seconds) for s in (state(), state("s")))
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

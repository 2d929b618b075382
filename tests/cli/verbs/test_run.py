"""`botui run` on real commands: running, resuming, giving up, and never mixing the results of two commands."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from botui import Study
from botui.core.space.spec import parse_duration
from botui.study import Store

X = ["run", "-p", "x=0..1", "--minimize", "y"]


def trials(path="s"):
    return Study.open(path).trials


@pytest.mark.skipif(not shutil.which("xz"), reason="needs xz")
def test_tuning_the_real_xz(call):
    space = ["-p", "lc=0..4:int", "-p", "lp=0..4:int", "-p", "pb=0..4:int", "-p", "nice=8..273:int"]
    pipeline = f"xz -c --lzma2=dict=64KiB,lc={{lc}},lp={{lp}},pb={{pb}},nice={{nice}} {os.__file__} | wc -c"
    done = call(
        "run", *space, "--minimize", "bytes", "-n", 30, "--seed", 0, "--", "bash", "-o", "pipefail", "-c", pipeline
    )
    status = json.loads(call("status", "xz.botui.jsonl", "--json").stdout)
    assert done.returncode == 0 and len(status["trials"]) == 30
    assert sum("] trial " in line for line in done.stderr.splitlines()) == 30
    failed = [trial for trial in status["trials"] if trial["params"]["lc"] + trial["params"]["lp"] > 4]
    assert failed == [trial for trial in status["trials"] if trial["state"] == "failed"]
    assert failed and all("xz:" in trial["reason"] for trial in failed)
    assert sum(trial["id"] >= 15 for trial in failed) <= 4
    printed = next(line for line in done.stdout.splitlines() if "bash -o" in line)
    assert int(subprocess.check_output(shlex.split(printed))) == status["best"]["value"]


def test_values_stay_single_arguments_and_other_braces_stay(call):
    options = ["a b", "it's; touch oops", 'say "{n}"', "$(id)"]
    spec = "v=" + ",".join('"{}"'.format(option.replace('"', '""')) for option in options)
    code = "import json, sys; print(json.dumps(sys.argv[1:])); print(1)"
    done = call(
        "run",
        "-p",
        spec,
        "-p",
        "n=007",
        "--exact",
        "--minimize",
        "y",
        "--study",
        "s",
        "--",
        sys.executable,
        "-c",
        code,
        "{v}",
        "{n}/{trial}{other}",
    )
    assert done.returncode == 0
    assert sorted(trial.params["v"] for trial in trials()) == sorted(options)
    assert all(json.loads(t.output.splitlines()[0]) == [t.params["v"], f"007/{t.id}{{other}}"] for t in trials())
    assert not Path("oops").exists()


def test_the_start_is_tried_first_and_compared_with(call):
    done = call(*X, "-n", 12, "--start", "x=0.8", "--study", "s", "--", "echo", "y={x}")
    assert trials()[0].params == {"x": 0.8}
    assert "0.8 (100%) better than your starting settings, at 0.8." in done.stdout
    call(*X, "-n", 13, "--start", "x=0.8", "--study", "s", "--", "echo", "y={x}")
    assert [trial.origin for trial in trials()].count("start") == 1


def test_every_start_and_every_table_counts(call):
    Path("a.csv").write_text("x,y\n0.1,5\n")
    Path("b.csv").write_text("x,y\n0.1,6\n")
    given = ["--from", "a.csv", "--from", "b.csv", "--start", "x=0.8", "--start", "x=0.6"]
    for _ in range(2):
        call(*X, "-n", 4, *given, "--study", "s", "--", "echo", "y={x}")
    assert [trial.value for trial in trials()] == [5, 6, 0.8, 0.6]


def test_a_refused_run_sets_nothing_aside(call):
    command = ["--study", "s", "--", "sh", "-c", "exit 1 {x}"]
    call(*X, "-n", 2, *command)
    before = Path("s").read_bytes()
    assert call(*X, "--where", "x > 2", *command).returncode == 2
    assert Path("s").read_bytes() == before


def test_a_command_that_could_not_start_leaves_no_failure_once_it_can(call):
    Path("job").write_text("echo y=$1\n")
    Path("job").chmod(0o755)
    assert call(*X, "-n", 3, "--study", "s", "--", "./job", "{x}").returncode == 1
    Path("job").write_text("#!/bin/sh\necho y=$1\n")
    call(*X, "-n", 3, "--study", "s", "--", "./job", "{x}")
    assert [trial.state for trial in trials()] == ["done"] * 3


def test_resuming_takes_the_total_and_wider_ranges_but_leaves_asked_trials(call, caplog):
    call(*X, "-n", 3, "--", "echo", "y={x}")
    first = trials("echo.botui.jsonl")
    call("ask", "echo.botui.jsonl")
    call("run", "-p", "x=-1..1", "--minimize", "y", "-n", 5, "--", "echo", "y={x}")
    assert trials("echo.botui.jsonl")[:3] == first
    assert [trial.state for trial in trials("echo.botui.jsonl")[3:]] == ["pending", "done", "done"]
    assert "-n is the total" in call(*X, "-n", 5, "--", "echo", "y={x}").stderr
    call(*X, "-n", 1, "--", "echo", "y=-{x}")
    assert "add --study echo.botui.jsonl --resume" in caplog.text
    assert "could mean echo.botui.jsonl or echo-2" in call(*X, "--resume", "--", "echo", "y=1{x}").stderr
    assert len(trials("echo-2.botui.jsonl")) == 1


def test_results_are_never_mixed_silently(call):
    Path("train.sh").write_text("echo y=$1; echo $1 >> $2")
    Path("out.log").touch()
    command = ["--study", "s", "--", "sh", "train.sh", "{x}", "out.log"]
    call(*X, "-n", 2, *command)
    assert call(*X, "-n", 3, *command).returncode == 0  # out.log changed, but by the run's own hand
    before = Path("s").read_bytes()
    assert "another command, sh train.sh" in call(*X, *command, "--fast").stderr
    assert "minimize y, not to minimize z" in call(*X[:-1], "z", *command).stderr
    Path("train.sh").write_text("echo y=-$1")
    refused = call(*X, "-n", 4, *command)
    assert refused.returncode == 2 and all(
        word in refused.stderr for word in ("train.sh changed", "--study", "--resume")
    )
    assert Path("s").read_bytes() == before
    assert call(*X, "-n", 4, "--resume", *command).returncode == 0
    assert call(*X, "-n", 5, *command).returncode == 0 and len(trials()) == 5


@pytest.mark.parametrize(
    ("trial", "edit", "ended"), [(0, "echo >> job.sh", 1), (2, "echo >> job.sh", 3), (1, "touch job.sh", 5)]
)
def test_editing_the_script_during_a_run_stops_it(call, trial, edit, ended):
    Path("job.sh").write_text(f"[ $2 = {trial} ] && {edit}; echo y=$1\n")
    command = [*X, "-n", 5, "--study", "s", "--", "sh", "job.sh", "{x}", "{trial}"]
    assert ("job.sh changed" in call(*command).stderr) == (ended < 5)
    assert Store.open("s").state.ended_count == ended
    Path("job.sh").write_text("echo y=-$1")
    assert "job.sh changed" in call(*command).stderr


@pytest.mark.parametrize("rest", ["2> job.sh.log", "-o job.sh-{trial}", "--ratio-o job.sh"])
def test_a_script_is_not_taken_for_an_output_of_a_similar_name(call, rest):
    Path("job.sh").write_text("echo >> job.sh; echo y=$1\n")
    done = call(*X, "-n", 2, "--study", "s", "--", "sh", "-c", f"sh job.sh {{x}} {rest}")
    assert "job.sh changed" in done.stderr and Store.open("s").state.ended_count == 1


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), (".5", 0.5), ("1h30m", 5400), ("1 min 5 s", 65)])
def test_a_time_is_seconds_alone_or_numbers_with_units(text, seconds):
    assert parse_duration(text) == seconds


def test_a_run_that_breaks_midway_stops_and_loses_no_budget(call):
    command = [*X, "-n", 40, "--study", "s", "--", "sh", "-c", "[ {trial} -lt 3 -o -e mended ] && echo y={x}"]
    done = call(*command)
    assert (done.returncode, len(trials())) == (1, 28) and "last 25 trials all failed" in done.stderr
    Path("mended").touch()
    assert call(*command).returncode == 0
    assert [trial.state for trial in trials()] == ["done"] * 40


def test_a_limit_holds_until_it_is_lifted(call):
    command = ["--study", "s", "--seed", 0, "--", "echo", "y={x}"]
    call(*X, "-n", 2, "--where", "x >= 0.5", *command)
    assert "Still limited" in call(*X, "-n", 8, *command).stderr
    assert min(trial.value for trial in trials()) >= 0.5
    call(*X, "-n", 12, "--where", "", *command)
    assert min(trial.value for trial in trials()) < 0.5
    assert "breaks the limit 'x >= 0.9'" in call(*X, "-n", 13, "--where", "x >= 0.9", *command).stdout


def test_an_empty_option_switches_a_flag_off(call):
    call("run", "-p", 'f=--fast,""', "--minimize", "y", "--study", "s", "--", "sh", "-c", "echo $#", "sh", "{f}")
    assert {trial.params["f"]: trial.value for trial in trials()} == {"--fast": 1, "": 0}


def test_a_result_told_by_hand_stands_and_ends_its_trial(call):
    script = f"{sys.executable} -m botui tell s {{trial}} 7; sleep 999; echo y={{x}}"
    call(*X, "-n", 1, "--study", "s", "--", "sh", "-c", script)
    assert trials()[0].value == 7


def test_a_misspelt_metric_stops_after_three_and_the_mended_line_starts_clean(call):
    done = call(*X, "--study", "s", "--", "echo", "why={x} epoch=3")
    assert done.returncode == 1 and len(trials()) == 3
    assert "why, epoch" in done.stderr and "epoch=3" in done.stderr
    assert call(*X[:-1], "why", "-n", 2, "--study", "s", "--", "echo", "why={x} epoch=3").returncode == 0
    assert [trial.state for trial in trials()] == ["done"] * 2


def test_fifteen_failures_stop_a_run(call):
    done = call(*X, "--study", "s", "--", "sh", "-c", "echo broken {x} >&2; exit 4")
    assert (done.returncode, done.stdout, len(trials())) == (1, "", 15)
    assert "15 trials failed" in done.stderr and "exit status 4: broken" in done.stderr


def test_results_in_two_units_are_not_compared(call):
    done = call(*X, "--study", "s", "--", "sh", "-c", "[ {trial} = 2 ] && echo y=900ms || echo y={x}s")
    assert done.returncode == 2 and "in ms in trial 2, but in s before (trials 0, 1)" in done.stderr
    assert [trial.ignored for trial in trials()] == [False, False, True]
    for trial in trials()[:2]:
        call("tell", "s", trial.id, trial.value * 1000)
    script = "[ {trial} = 4 ] && echo y=0 || echo y={x}ms"
    assert call(*X, "-n", 6, "--study", "s", "--resume", "--", "sh", "-c", script).returncode == 0


def test_the_same_line_on_both_streams_is_a_question(call, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    code = "import sys, time; print('y: 9'); time.sleep(0.2); print('y: {x}', file=sys.stderr)"
    asked = call(*X, "-n", 1, "--study", "s", "--", sys.executable, "-c", code).stderr
    assert "on standard error" in asked.splitlines()[-2]
    call(*X, *shlex.split(asked.splitlines()[-1]), "-n", 1, "--study", "s", "--", sys.executable, "-c", code)
    assert trials()[0].value == trials()[0].params["x"]


def test_a_small_negative_value_does_not_look_like_an_option(call):
    code = "import argparse; p = argparse.ArgumentParser(); p.add_argument('--x'); print(p.parse_args().x)"
    call("run", "-p", "x=-2e-5..-1e-5", *X[3:], "-n", 1, "--study", "s", "--", sys.executable, "-c", code, "--x", "{x}")
    assert trials()[0].value == trials()[0].params["x"]


def test_files_named_by_options_are_watched(call):
    for name in "abc":
        Path(f"{name}.cfg").write_text("1")
    command = ["--minimize", "y", "--study", "s", "--", "cat", "{c}.cfg"]
    for options in "c=a,b", "c=a,b,c":
        assert call("run", "-p", options, *command).returncode == 0
    Path("c.cfg").write_text("2")
    assert "c.cfg changed" in call("run", "-p", "c=a,b,c", *command).stderr


def test_resuming_in_a_folder_without_the_script_is_refused(call, tmp_path, monkeypatch):
    Path("job.sh").write_text("echo y=$1")
    command = ["--study", tmp_path / "s", "--", "sh", "job.sh", "{x}"]
    call(*X, "-n", 2, *command)
    monkeypatch.chdir(tmp_path / "s.d")
    assert "this folder has no job.sh" in call(*X, "-n", 4, *command).stderr
    assert len(trials(tmp_path / "s")) == 2


@pytest.mark.parametrize(("script", "cause"), [(b"#!/bin/sh\r\necho 1\r\n", "Windows line ends"), (b"echo 1\n", "#!")])
def test_a_script_that_cannot_start_says_why(call, script, cause):
    Path("job").write_bytes(script)
    Path("job").chmod(0o755)
    assert cause in call(*X, "--study", "s", "--", "./job", "{x}").stderr and len(trials()) == 1


def test_a_progress_bar_shows_only_its_last_state_in_a_failure(call):
    assert "\n  100%\n" in call(*X, "-n", 1, "--", "sh", "-c", r"printf '5%%\r100%%'; : {x}").stderr


def test_a_finite_space_runs_out_and_succeeds(call):
    done = call("run", "-p", "n=1..3:int", "--maximize", "y", "-j", 2, "--", "echo", "y={n}")
    assert done.returncode == 0 and "5 trials: 5 done" in done.stdout and "echo y=3" in done.stdout


def test_jobs_run_side_by_side(call):
    script = "touch {trial}.here; until [ -e 0.here -a -e 1.here -a -e 2.here ]; do sleep 0.01; done; echo y={x}"
    call(*X, "-n", 3, "-j", 3, "--timeout", "1m", "--study", "s", "--", "sh", "-c", script)
    assert [trial.state for trial in trials()] == ["done"] * 3


def test_an_export_starts_another_run_once(call):
    call(*X, "-n", 4, "--study", "old", "--", "echo", "y={x}")
    Path("old.csv").write_text(call("export", "old").stdout)
    for _ in range(2):
        call(*X, "-n", 6, "--from", "old.csv", "--study", "s", "--", "echo", "y={x}")
    assert [trial.value for trial in trials()[:4]] == [trial.value for trial in trials("old")]
    assert len(trials()) == 6


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([*X, "--", "echo", "{z}"], "does not use the parameter 'x'"),
        ([*X, "--", "no-such-program", "{x}"], "no such program"),
        ([*X, "--", "echo {x}"], "sh -c"),
        ([*X, "--", "RATE={x}", "true"], "put env before it"),
        (["run", "-p", "x=[1,2]", *X[3:], "--", "echo", "{x}"], "leave out the brackets"),
        (X, "Give the command"),
        ([*X[:4], "a,b", "--", "echo", "{x}"], "'a,b' is a list of metrics"),
        ([*X[:4], "val/loss, size", "--", "echo", "{x}"], "is a list of metrics"),
        ([*X[:3], "z=0..1", *X[3:], "--", "echo", "{x}"], "'z=0..1' belongs to no option"),
        ([*X[:4], "--", "echo", "{x}"], "the result's name"),
        ([*X[:3], "--", "echo", "{x}"], "--minimize"),
        (["run", *X[3:], "--", "echo"], "-p"),
        ([*X, "--timeout", "soon", "--", "echo", "{x}"], "'soon'"),
        ([*X, "-n", 1, "--time", "1h30", "--", "echo", "{x}"], "each number its unit"),
        ([*X, "-n", 1, "--timeout", "1d 12", "--", "echo", "{x}"], "each number its unit"),
        ([*X, "--start", "x=high", "--", "echo", "{x}"], "'high'"),
        ([*X, "--start", "x=0.1,x=0.2", "--", "echo", "{x}"], "'x' is given twice"),
        ([*X, "--where", "x > 2", "--", "echo", "{x}"], "x > 2"),
        ([*X, "--from", "none.csv", "--", "echo", "{x}"], "none.csv"),
        ([*X, "-j", "0", "--", "echo", "{x}"], "-j"),
    ],
)
def test_a_wrong_call_gets_one_sentence_before_anything_runs(call, tmp_path, args, cause):
    done = call(*args)
    assert (done.returncode, done.stderr.count("\n"), list(tmp_path.iterdir())) == (2, 1, [])
    assert cause in done.stderr

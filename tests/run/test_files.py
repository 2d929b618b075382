"""Telling a user's edits to the files that a command names from the command's own output."""

import shutil
from pathlib import Path

import pytest

from botui.study import Store

RUN = ["run", "-p", "x=0..1", "--minimize", "y", "--study", "s"]


@pytest.mark.parametrize("first", [0, 2])
def test_a_config_file_that_is_edited_during_a_trial_stops_the_run(call, first):
    """An edit is noticed even in the first trial after a resume."""
    Path("config.yaml").write_text("a: 1")
    Path("out.txt").touch()
    Path("job.sh").write_text("echo $1 >> $4; [ $2 = 2 ] && echo b: 2 >> $3; echo y=$1")
    command = ["--", "sh", "job.sh", "{x}", "{trial}", "config.yaml", "out.txt"]
    if first:
        call(*RUN, "-n", first, *command)
    done = call(*RUN, "-n", 5, *command)
    assert done.returncode == 2 and "config.yaml changed" in done.stderr and Store.open("s").state.ended_count == 3
    assert call(*RUN, "-n", 5, "--resume", *command).returncode == 0


def test_a_template_that_is_edited_during_the_first_trial_stops_the_run(call):
    Path("app.conf.in").write_text("y={x}\n")
    done = call(
        *RUN, "-n", 3, "--template", "app.conf.in", "--", "sh", "-c", "cat {app.conf}; echo a | tee -a app.*.in"
    )
    assert done.returncode == 2 and "app.conf.in changed" in done.stderr


def test_a_file_that_only_a_later_trial_names_may_be_its_output(call):
    Path("a.txt").touch()
    Path("b.txt").touch()
    Path("job.sh").write_text("echo $1 >> $2; echo y=$1")
    starts = ["--start", "x=0,k=a", "--start", "x=0,k=b"]
    assert call(*RUN, "-p", "k=a,b", "-n", 3, *starts, "--", "sh", "job.sh", "{x}", "{k}.txt").returncode == 0


def test_confirm_runs_the_code_of_a_copied_project(call):
    Path("a").mkdir()
    Path("a/t.sh").write_text("echo $1 >> ran; echo y=$1$2")
    Path("a/s.toml").write_text('command = "sh t.sh {x} {trial}"\nminimize = "y"\ntrials = 3\nparameters.x = "0.1..1"')
    call("run", "a/s.toml")
    shutil.copytree("a", "b")
    assert call("confirm", "b/s.toml", "-n", 4).returncode == 0
    assert [len(Path(folder, "ran").read_text().split()) for folder in "ab"] == [3, 7]
    shutil.copytree("a", "c")
    Path("c/t.sh").write_text("echo y=0")
    assert "t.sh changed after" in call("confirm", "c/s.toml").stderr

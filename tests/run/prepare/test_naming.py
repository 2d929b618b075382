"""The study's file for a command line that names none."""

import shlex
from pathlib import Path

import pytest

from botui import Real, Study
from botui.core.events import Command
from botui.run.prepare.naming import command_name, default_path
from botui.study import Store
from tests.running import prepared_study

X = ["run", "-p", "x=0..1", "--minimize", "y"]


def trials(path):
    return Study.open(path).trials


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("/usr/bin/python3.11 -u src/train.py {x}", "train"),
        ("env A=1 ./bench {x}", "bench"),
        ("sh -c 'zstd -{x} | wc'", "zstd"),
        ("{cc} -O2", "study"),
    ],
)
def test_a_study_is_named_after_its_command(line, name):
    assert command_name(shlex.split(line)) == name


def test_a_command_finds_its_study_after_an_earlier_one_is_deleted(call):
    for word in "first", "second":
        call(*X, "-n", 1, "--", "echo", "y={x}", word)
    Path("echo.botui.jsonl").unlink()
    call(*X, "-n", 2, "--", "echo", "y={x}", "second")
    assert len(trials("echo-2.botui.jsonl")) == 2 and not Path("echo.botui.jsonl").exists()
    call(*X, "-n", 1, "--", "echo", "y={x}", "third")
    assert len(trials("echo.botui.jsonl")) == 1


def test_resume_finds_the_study_of_a_changed_command(call):
    call(*X, "-n", 2, "--", "echo", "y={x}")
    call(*X, "-n", 3, "--resume", "--", "echo", "y={x}", "verbose")
    assert len(trials("echo.botui.jsonl")) == 3


def test_two_commands_of_one_name_that_start_together_get_two_studies(call, monkeypatch):
    """The other command comes between this one's choice of a name and its first line, and has not begun to run."""

    def choose_and_be_overtaken(command, resuming_flag):
        path = default_path(command, resuming_flag)
        if not Path("echo.botui.jsonl").exists():
            prepared_study(path, {"x": Real(0, 1)}, "y", Command(("echo", "-{x}"), str(Path.cwd())))
        return path

    monkeypatch.setattr("botui.request.run.default_path", choose_and_be_overtaken)
    assert call(*X, "-n", 1, "--", "echo", "{x}").returncode == 0
    commands = [Store.open(f"{name}.botui.jsonl").state.command for name in ("echo", "echo-2")]
    assert [command.argv[1] for command in commands] == ["-{x}", "{x}"]

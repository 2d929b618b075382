"""What all tests share: a private home, two ways to call the command line, and what is skipped on Windows."""

import os
import subprocess
import sys

import pytest
from hypothesis import settings

from botui.cli import POSIX_VERBS, WINDOWS, main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

# On Windows, a test is left out only if it needs POSIX. It says so by being in one of these places,
# by the mark `posix`, or by calling one of the verbs that tune a command.
collect_ignore = ["run", "ui/test_terminal.py"] if WINDOWS else []


def pytest_configure(config):
    config.addinivalue_line("markers", "posix: needs a shell, fork, signals, file modes or a pseudo-terminal")


def pytest_runtest_setup(item):
    if WINDOWS and item.get_closest_marker("posix"):
        pytest.skip("needs POSIX")


def skip_if_it_tunes_a_command(args):
    """On Windows, skip a test whose command line starts with a verb that needs POSIX."""
    if WINDOWS and args and args[0] in POSIX_VERBS:
        pytest.skip("needs POSIX")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """Keep every test from the real user's settings and temporary files, and fix its terminal and locale."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
    scratch = str(tmp_path_factory.mktemp("tmp"))  # where slots are locked
    monkeypatch.setenv("TMPDIR", scratch)
    monkeypatch.setattr("tempfile.tempdir", scratch)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")


@pytest.fixture
def botui(tmp_path):
    """A function that runs the command line as a process of its own, in a scratch folder and without a terminal."""

    def run(*args, **env):
        command = [sys.executable, "-m", "botui", *map(str, args)]
        skip_if_it_tunes_a_command(args)
        return subprocess.run(
            command,
            cwd=tmp_path,
            env=os.environ | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )

    return run


@pytest.fixture
def call(tmp_path, monkeypatch, capsys):
    """A function that runs the command line in this process, which saves a second. It works in a scratch folder."""

    def run(*args):
        skip_if_it_tunes_a_command(args)
        monkeypatch.setattr(sys, "argv", ["botui", *map(str, args)])
        with pytest.raises(SystemExit) as end:
            main()
        return subprocess.CompletedProcess(args, end.value.code or 0, *capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    return run

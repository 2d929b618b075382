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
    if WINDOWS and args and args[0] in POSIX_VERBS:
        pytest.skip("needs POSIX")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test reads or writes the real user's settings."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
    monkeypatch.setenv("TMPDIR", scratch := str(tmp_path_factory.mktemp("tmp")))  # where slots are locked
    monkeypatch.setattr("tempfile.tempdir", scratch)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")


@pytest.fixture
def botui(tmp_path):
    """Runs the real command line in a scratch folder, without a terminal."""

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
    """Like `botui`, but in this process, which saves the second that it takes to start one."""

    def run(*args):
        skip_if_it_tunes_a_command(args)
        monkeypatch.setattr(sys, "argv", ["botui", *map(str, args)])
        with pytest.raises(SystemExit) as end:
            main()
        return subprocess.CompletedProcess(args, end.value.code or 0, *capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    return run

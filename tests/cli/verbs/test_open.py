"""`botui open` and `botui FILE` without a terminal, and what stays in a terminal afterwards."""

import re
from pathlib import Path

import pytest

from botui.cli import screen
from botui.ui.frames.opening import open_session
from tests.request.test_listing import SWEEP, study_with


@pytest.mark.posix  # Windows allows no escape code in a file's name
def test_a_folder_is_listed_as_text(call):
    assert "no studies, sweeps or tables" in call("open").stdout
    study_with("runs/\x1b[31mred", [3, 2])
    Path("runs/bad.botui.jsonl").write_text("junk\n")
    assert "name one" in call("open", "-n", 3).stderr
    listed = call("runs").stdout
    assert re.search(r"^red +minimize value +2 trials +by hand +2 +now$", listed, re.MULTILINE)
    assert "line 1 is not a study's header." in listed and "peaks" in listed


def test_a_word_is_a_verb_or_else_a_file(call):
    for name in "s", "status":
        study_with(name, [3])
    assert call("s").stdout == call("open", "s").stdout != ""
    assert call("status", "s").stdout.startswith("s, to minimize")
    assert call("stauts").stderr == "botui: There is no verb or file 'stauts'; did you mean 'status'?\n"
    assert call("x" * 5000).returncode == 2


def test_a_sweep_that_has_not_been_run_is_shown_and_not_run(call, tmp_path):
    Path("my sweep.toml").write_text(SWEEP)
    shown = call("my sweep.toml").stdout
    assert "touch 'ran{x}'" in shown and "botui run 'my sweep.toml'" in shown
    assert [path.name for path in tmp_path.iterdir()] == ["my sweep.toml"]


def test_a_study_by_hand_leaves_its_answer_in_the_terminal(call, monkeypatch, capsys):
    study_with("s", [3, 2])
    status = call("status", "s").stdout
    monkeypatch.setattr(screen, "has_terminal", lambda: True)
    screen.print_after_screen(open_session("s"))
    assert capsys.readouterr().out == status and "x=0.1" in status

"""A lesson's sidebar on a small screen, and what it says when a control changes."""

import numpy as np
import pytest
from msgspec import structs
from sklearn.gaussian_process.kernels import RBF

from botui.lessons import LESSONS, strategy_of
from botui.ui.frames import sidebar
from botui.ui.frames.frame import Session
from botui.ui.frames.lesson_remarks import control_remark
from botui.ui.terminal import spelled_out
from tests.test_lessons import FUNCTIONS, GRID, expected_improvement, oracle
from tests.ui.looking import frame_of, lines_of


def remark_on(store, field, value):
    """What the lesson "peaks" says on setting a field of its strategy."""
    session, before = Session("peaks", store, LESSONS["peaks"]), store.state
    session.lesson.set_strategy(store, structs.replace(strategy_of(before), **{field: value}))
    return " · ".join(control_remark(field, session.scene(before), session.scene(store.state)))


def test_a_control_is_explained_in_the_runs_own_numbers():
    x = np.array([0.15, 0.5, 0.85])
    y = FUNCTIONS["peaks"](x)
    widths, peaks = [], []
    for length_scale in 0.1, 0.05:
        mean, sd = oracle(x, y, GRID, RBF(length_scale))
        widths.append(4 * sd.mean())
        peaks.append(GRID[expected_improvement(mean - y.max() - 0.01, sd).argmax()])
    store = LESSONS["peaks"].begin()
    assert remark_on(store, "length_scale", 0.05).endswith(
        "went from {:.3g} to {:.3g}, and next moved from {:.3g} to {:.3g}.".format(*widths, *peaks)
    )
    said = remark_on(store, "noise", 0.2)
    assert f"off by up to {np.abs(store.state.measurements('f').results - y).max():.2g}:" in said
    assert "exact again" in remark_on(store, "noise", 0) and "no further" in remark_on(store, "noise", 0)
    assert "does not use it" in remark_on(store, "kappa", 3)


@pytest.mark.parametrize("name", LESSONS)
def test_every_control_is_in_reach_on_24_lines(name):
    lesson = LESSONS[name]
    store = lesson.begin()
    lesson.set_strategy(store, structs.replace(lesson.strategy, noise=0.1))
    rows = sidebar.draw(frame_of(store, lesson, shows_truth=True).sections, [], 18)  # under a remark of three lines
    text = "".join(lines_of(rows))
    assert all(label in text for label in ("Length ", "Noise n", "Acquisition", "Kernel", "Fit ℓ", "True function"))


def test_an_ascii_terminal_spells_out_xi(monkeypatch):
    monkeypatch.setenv("TERM", "linux")
    sections = frame_of(LESSONS["peaks"].begin(), LESSONS["peaks"]).sections
    assert all("Explore xi " in "".join(lines_of(sidebar.draw(sections, [], height))) for height in (19, 40))
    assert len({line.index("━") for line in lines_of(sidebar.draw(sections, [], 19)) if "━" in line}) == 1
    assert spelled_out("←→ Cursor") == "left/right Cursor"

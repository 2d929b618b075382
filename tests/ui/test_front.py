"""The Front view, and the other views and the forms of a study with several outcomes."""

import moocore
import numpy as np
import pytest

from botui import Real, Study
from botui.core.events import Command
from botui.ui import bars, help, sidebar
from botui.ui.draw.layers import GuideLine, Line, Marks
from botui.ui.draw.text import Glyphs, length
from botui.ui.frame import Framer, Session
from botui.ui.start import as_text
from botui.ui.terminal import ascii_only
from botui.ui.views.scene import ViewState
from tests.stores import store_of
from tests.ui.driving import using
from tests.ui.test_views import LONG, frame_of, layer, text_of

TWO = {"yield": "maximize", "cost": "minimize"}
ROWS = [(20, 1, 99), (50, 2, 99), (60, 4, 99), (40, 3, 99), (90, 3, 95), (70, 8, 99)]


def study_of(rows, objectives=TWO, require=("purity >= 98",), names=("yield", "cost", "purity"), **options):
    study = Study({"x": Real(0, 1), "z": Real(0, 1)}, objectives=objectives, require=require, seed=0, **options)
    for index, row in enumerate(rows):
        results = {name: value for name, value in zip(names, row, strict=False) if value is not None}
        study.add({"x": index / len(rows), "z": index * 0.618 % 1}, results)
    return study


def points(frame, label):
    marks = layer(frame, Marks, label)
    return sorted(zip(marks.x, marks.y, strict=True))


AWKWARD = {
    "no trials": lambda: study_of([]),
    "nothing feasible": lambda: study_of(ROWS, require=["purity >= 100"]),
    "an outcome without results": lambda: study_of([row[:1] for row in ROWS]),
    "gaps": lambda: study_of([(1, None, 99), (2, 3, None), (None, 1, 99), (3, 3, 99)]),
    "constant": lambda: study_of([(5, 0, 98)] * 3),
    "decades": lambda: study_of([(10.0**i, 10.0 ** (3 * i), 99) for i in range(-3, 3)]),
    "huge": lambda: study_of([(1e150, 1e150, 99), (-1e150, -1e150, 99), (1, 1, 1)]),
    "one objective": lambda: study_of(ROWS, {"yield": "maximize"}),
    "a target": lambda: study_of(ROWS, {"yield": 45}, []),
    "two targets": lambda: study_of(ROWS, {"yield": 45, "cost": 3}, ["2 <= cost <= 5"]),
    "requirements alone": lambda: study_of(ROWS, {}, ["yield > 30", "2 <= cost <= 5"]),
    "a long name": lambda: study_of(ROWS, TWO | {LONG.strip(): "minimize"}, [], [*TWO, LONG.strip()]),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", AWKWARD)
def test_every_view_draws_every_kind_of_study(kind):
    session, framer = Session("study", store_of(AWKWARD[kind]())), Framer()
    view_states = [ViewState(view, outcome=1) for view in session.views if view != "Importance"]
    view_states += [ViewState(session.views[0], cursor=(1, 0), plane=(0, 1)), ViewState(session.views[0], past=1)]
    for view_state in view_states:
        frame = framer.build(0, session, view_state)
        for width, height, glyphs in [(52, 13, Glyphs()), (40, 3, Glyphs(False, False))]:
            rows = [row for panel in frame.view.panels for row in panel.draw(width, height, glyphs)]
            assert [length(row) for row in rows] == [width] * height * len(frame.view.panels)
            rows += [*sidebar.draw(frame.sections, [], 30), *bars.remark(*frame.view.remark, width)]
            text = "".join(span.text for row in rows for span in row)
            assert text.isprintable() and bars.title(frame, 200).plain.isprintable()
            assert "nan" not in text.split() and "inf" not in text.split()
    assert "{" not in help.page(frame.scene, []).partition("## Where")[0]


def test_the_front_is_the_feasible_trials_that_none_beats():
    frame = frame_of(study_of([*ROWS, (99, 0.5, None), (99, None, 99)]), view="Front")
    assert points(frame, "front") == [(1, 20), (2, 50), (4, 60), (8, 70)]
    assert (points(frame, "beaten"), points(frame, "infeasible")) == ([(3, 40)], [(3, 90)])
    assert points(frame, "unchecked") == [(0.5, 99)] and "1 incomplete" in text_of(frame)
    assert frame.view.walk.ids == [0, 1, 2, 5]
    assert frame_of(study_of(ROWS), view="Front", plane=(3, 0)).view.walk.ids == [0, 1, 2, 5]


def test_of_a_wider_front_the_line_joins_those_that_lead_in_these_two():
    rows = np.random.default_rng(0).random((30, 3))
    frame = frame_of(study_of(rows.tolist(), dict.fromkeys("abc", "minimize"), [], "abc"), view="Front", plane=(0, 2))
    assert sorted(frame.view.walk.ids) == list(np.flatnonzero(moocore.is_nondominated(rows)))
    assert points(frame, "front") == sorted(map(tuple, moocore.filter_dominated(rows[:, [0, 2]])))


def test_a_terrible_end_does_not_squash_the_front():
    frame = frame_of(study_of([*ROWS, (71, 3e4, 99)]), view="Front")
    assert 8 <= frame.view.panels[0].figure.x.high < 20 and "▸" in text_of(frame)
    assert frame.view.walk.ids[-1] == 6


def test_results_that_vary_can_be_drawn_by_their_means():
    study = study_of(ROWS[:3])
    study.add(study.trials[1].params, {"yield": 30, "cost": 2, "purity": 99})
    assert points(frame_of(study, view="Front"), "beaten") == [(2, 30)]
    frame = frame_of(study, view="Front", estimated=True, selected=3)
    assert (points(frame, "front"), frame.view.walk.focus) == ([(1, 20), (2, 40), (4, 60)], 1)


def test_without_colour_the_requirement_is_hatched_and_the_front_is_a_line():
    printed = as_text(Session("lab", store_of(study_of(ROWS, require=["cost <= 5"]))))
    assert "maximize yield, minimize cost, with cost <= 5" in printed
    assert all(piece in printed for piece in ("╱ ruled out", "●──", "‹ cost › ← better", "‹ yield › ↑ better"))
    rows = frame_of(study_of(ROWS), view="Front").view.panels[0].draw(52, 15, Glyphs(False, False))
    assert "?" not in ascii_only("".join(span.text for row in rows for span in row))


def test_the_nearest_miss_is_shown_as_such():
    study = study_of([(90, 1, 90), (20, 5, 97), (50, 3, 93)])
    assert "Nearest miss · misses purity >= 98" in text_of(frame := frame_of(study, view="Front"))
    assert frame.view.walk.focus == 1 and "none yet" in as_text(Session("lab", store_of(study)))


def test_progress_is_the_hypervolume_against_one_reference():
    study = study_of(ROWS)
    frame, losses = frame_of(study, view="Progress"), np.array(ROWS)[:, :2] * [-1, 1]
    counted = [[0], [0, 1], [0, 1, 2], [0, 1, 2, 3], [0, 1, 2, 3], [0, 1, 2, 3, 5]]
    volumes = [moocore.hypervolume(losses[rows], ref=store_of(study).state.reference) for rows in counted]
    assert layer(frame, Line).y[::2] == pytest.approx(volumes)
    assert f"reference point is yield {-store_of(study).state.reference[0]:.4g}" in frame.view.remark[1]


def test_progress_with_one_objective_counts_only_feasible_trials_and_a_targets_distance():
    frame = frame_of(study_of(ROWS, {"yield": "maximize"}), view="Progress")
    assert list(layer(frame, Line, "best so far").y[::2]) == [20, 50, 60, 60, 70]
    study = study_of(ROWS, {"yield": 42}, [])
    assert list(layer(frame_of(study, view="Progress"), Line, "best so far").y[::2]) == [22, 8, 8, 2, 2, 2]
    assert layer(frame_of(study), GuideLine, "target").y == 42


async def test_walking_along_the_front(tmp_path):
    study = study_of(ROWS, path=tmp_path / "s.jsonl")
    store_of(study).journal.append(Command(("brew", "--x", "{x}", "{z}"), str(tmp_path)))
    async with using(study, size=(80, 24)) as user:
        await user.sees("Balanced", "trial 2 →", "gains 10", "costs 2", "loses 30", "saves 1", "Why here")
        await user.press("right", "right", "right", "left")
        await user.sees("◆ trial 2", "3 of 4", "Command · brew --x 0.333")
        await user.click("∘")
        await user.sees("◆ trial 4", "Not feasible · misses purity >= 98")
        await user.press("left", "x")
        await user.sees("◆ trial 1", "‹ purity › → better")
        await user.press("v", "o")
        await user.sees("‹ cost › through next")
        await user.press("v", "v", "v", "o")
        await user.sees("What matters to ‹ purity ›")


async def test_every_metric_has_a_column_that_sorts():
    study = study_of(
        [(*row, *(row[0] * i % 7 for i in range(997))) for row in ROWS],
        names=[*TWO, "purity", *map("m{}".format, range(997))],
    )
    async with using(study, size=(80, 24)) as user:
        await user.press("V")
        await user.sees("4 × 90 3 × 95", "5 ◆ 70", "◆ front × infeasible")
        await user.press("end", "left", "s")
        await user.sees("m995 ▴")
        assert user.app.main.frame.view.order == sorted(range(6), key=lambda row: ROWS[row][0] * 995 % 7)


async def test_results_may_be_left_out_filled_in_and_taken_back(tmp_path):
    study = study_of([], path=tmp_path / "s.jsonl")
    async with using(study, size=(80, 24)) as user:
        await user.press("space")
        await user.sees("ctrl+s saves")
        await user.press("ctrl+s")
        await user.sees("Enter one result at least")
        await user.press("tab", "tab", "9", "o", "enter")
        await user.sees("purity: A result must be a number")
        await user.press("backspace", "9", "enter")
        await user.until(lambda: study.trials[0].state == "done")
        assert study.trials[0].metrics == {"purity": 99}
        await user.press("e", "7", "tab", "2", "tab", "backspace", "enter")
        await user.until(lambda: study.trials[0].metrics == {"yield": 7, "cost": 2})
        await user.press("u")
        await user.sees("yield 7, cost 2, purity missing")


async def test_a_form_of_26_results_fits_a_small_screen(tmp_path):
    objectives, require = dict.fromkeys("abcdef", "minimize"), [f"r{i} <= 1" for i in range(20)]
    study = study_of([], objectives, require, path=tmp_path / "s.jsonl")
    async with using(study, size=(80, 24)) as user:
        await user.press("n", "1", "tab", "0", "tab", "5", "up", "up", "up", "up", "up")
        await user.sees("r19", "Save Cancel")
        await user.press("3", "ctrl+s")
        await user.until(lambda: study.trials)
    assert (study.trials[0].params, study.trials[0].metrics) == ({"x": 1, "z": 0}, {"a": 5, "r19": 3})


def test_an_exact_repeat_is_no_step_of_the_walk():
    study = study_of(ROWS)
    for trial in study.front[:2]:
        study.add(trial.params, trial.metrics)
    frame = frame_of(study, view="Front")
    assert frame.view.walk.ids == [0, 1, 2, 5] and frame.sections[0].brief["Front"] == "4"


async def test_a_new_experiment_may_fail_in_one_outcome_and_await_another(tmp_path):
    study = study_of([], TWO | {"waste": "minimize"}, path=tmp_path / "s.jsonl")
    async with using(study, size=(80, 24)) as user:
        await user.press("n", "1", "tab", "0", "tab", "5", "tab", "2", "tab", *"failed", "ctrl+s")
        await user.sees("Unchecked · lacks purity")
    assert (study.trials[0].metrics, study.trials[0].lacking) == ({"yield": 5, "cost": 2}, ("waste",))

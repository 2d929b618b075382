"""The Model view: its posterior, its acquisition function, and its remark."""

import numpy as np
import pytest
from msgspec import structs

from botui import Choice, Real, Study
from botui.core.events import Rationale
from botui.core.space.settings import as_columns
from botui.core.trials import TrialRecord
from botui.lessons import LESSONS
from botui.report import sentences
from botui.study.analysis.model import Model
from botui.ui.draw.layers import Line, Marks
from botui.ui.draw.text import Glyphs, row_width
from tests.stores import store_of
from tests.ui.looking import acquisition_layer, figure_of, frame_of, layer, text_of
from tests.ui.studies import TRIED_LIGANDS, sweep


def test_the_acquisition_has_a_gap_where_a_limit_forbids():
    study = Study({"x": Real(0, 1)}, where=["x <= 0.5"], seed=0)
    study.optimize(lambda p: -p["x"], 4)
    curve = acquisition_layer(frame_of(study), Line)
    assert np.array_equal(np.isnan(curve.y), curve.x > 0.5)


def test_a_trial_may_be_pending_while_numbers_gain_a_word_as_an_option(tmp_path):
    study = Study({"p": Choice([1, 2, 4]), "x": Real(0, 1)}, path=tmp_path / "s", seed=0)
    study.optimize(lambda p: p["p"] * p["x"], 7)
    study.ask()
    study = Study({"p": Choice([1, 2, 4, "auto"]), "x": Real(0, 1)}, path=tmp_path / "s")
    assert np.isfinite(frame_of(study).view.panels[1].figure.layers[0].high).sum() == 4


@pytest.mark.parametrize("results", [2, 6, 13, 14, 15, 16])
def test_the_acquisition_on_the_screen_is_the_one_that_chose_the_trial(results):
    """The cases include a trial of a batch, after other results have come in, and one of the initial design."""

    def curve(**view_state):
        return acquisition_layer(frame_of(study, **view_state), Line)

    study = Study({"x": Real(0, 1)}, seed=1)
    study.optimize(lambda p: np.sin(9 * p["x"]) * p["x"], results)
    first = study.ask()
    proposer = Model(store_of(study).state)
    second, _ = study.ask(), study.ask()
    study.tell(first, -3)
    for drawn in curve(), curve(before_trial=second.id):
        shown = np.isfinite(drawn.y)
        assert shown.sum() > 150
        np.testing.assert_allclose(drawn.y[shown], proposer.acquisition({"x": drawn.x})[shown])
    assert curve().label == ("distance from earlier trials" if results < 5 else "expected improvement")


def test_results_outside_the_ranges_are_not_drawn_on_their_ends():
    study = Study({"x": Real(0, 1), "n": Choice([2, 4])}, seed=0)
    for x, n in (0.5, 2), (3, 2), (0.5, 8):
        study.add({"x": x, "n": n}, x * n)
    for index in range(2):
        frame = frame_of(study, x_parameter=index)
        assert np.isfinite([*layer(frame, Marks, "trials").x, *layer(frame, Marks, "off the slice").x]).sum() == 2


def test_a_greedy_search_is_called_so():
    hill = LESSONS["hill"]
    study = hill.begin()
    hill.step(study)
    study.set_strategy(structs.replace(hill.strategy, acquisition="ucb", kappa=0))
    assert frame_of(study, hill).view.remark.text.startswith("With κ at 0 the search is greedy")


def after_steps(name, count):
    """A lesson's study after some steps, and the lesson."""
    lesson = LESSONS[name]
    study = lesson.begin()
    for _ in range(count):
        lesson.step(study)
    return study, lesson


@pytest.mark.parametrize(("name", "steps"), [("peaks", 14), ("needle", 20), ("noisy", 10), ("hartmann", 5)])
def test_a_lessons_next_sample_is_on_the_peak_that_is_drawn(name, steps):
    frame = frame_of(*after_steps(name, steps))
    curve = acquisition_layer(frame, Line)
    assert curve.x[np.nanargmax(curve.y)] == pytest.approx(next(iter(frame.scene.next_trial.params.values())))
    assert np.nanmax(curve.y) > 1e-6
    assert frame.panels[-1].figure.y_numbers == ("magnified" not in curve.label)
    assert ("surprised the model" in frame.view.remark.text) == (name in ("peaks", "needle"))
    assert (frame.view.remark.heading == "Converged") == (name != "hartmann")


@pytest.mark.parametrize(
    ("name", "steps", "said"),
    [
        ("needle", 10, "against the best so far (1.52)."),
        ("branin", 5, "worse than the best so far (3.07),"),
        ("tradeoff", 0, "against 0.428 for its closest rival on the front, sample 0,"),
    ],
)
def test_a_lesson_without_noise_says_what_was_measured(name, steps, said):
    assert said in frame_of(*after_steps(name, steps)).scene.why_next.text


@pytest.mark.parametrize("glyphs", [Glyphs(), Glyphs(False)])
@pytest.mark.parametrize("size", [(52, 13), (88, 21)])
def test_the_true_function_and_the_mean_each_cross_every_column(size, glyphs):
    peaks = LESSONS["peaks"]
    study = peaks.begin()
    for _ in range(4):
        peaks.step(study)
    rows = figure_of(frame_of(study, peaks, shows_truth=True)).draw(*size, glyphs)
    cells = [[(glyph, span.ink) for span in row for glyph in span.text] for row in rows]
    for ink in "truth", "primary":
        crossed = [
            index
            for index, column in enumerate(zip(*cells, strict=True))
            if any(glyph in "●◆" or ("⠀" < glyph <= "⣿" and ink in inks) for glyph, inks in column)
        ]
        assert len(crossed) > 0.9 * (size[0] - 7) and set(np.diff(crossed)) == {1}


def test_the_model_names_the_best_tried_and_the_most_promising(screening):
    frame = frame_of(screening)
    (panel,) = frame.view.panels
    rows = panel.draw(52, 20, Glyphs())
    names = [word for word in text_of(frame, 52, 20).split() if word.startswith("L")]
    assert len(names) == 17 and "17 of 300" in text_of(frame, 52, 20) and {row_width(row) for row in rows} == {52}
    best = sorted(screening.trials, key=lambda trial: -trial.value)[:5]
    held, untried = (
        frame.scene.next_trial.params,
        [f"L{index:03}" for index in range(300) if index not in TRIED_LIGANDS],
    )
    scores = store_of(screening).model.acquisition(
        as_columns(store_of(screening).state.space, [held | {"ligand": n} for n in untried])
    )
    promising = [untried[row] for row in np.argsort(-scores, kind="stable")[: min(5, len(set(scores)))]]
    assert {held["ligand"], *promising, *(trial.params["ligand"] for trial in best)} <= set(names)
    means = [screening.predict(held | {"ligand": name})["value"].mean for name in names]
    assert np.all(np.diff(means) < 1e-9)


def test_an_enqueued_trial_says_who_chose_it():
    study = sweep()
    store = store_of(study)
    store.drop([store.find(38)])
    study.enqueue({"x": 0.5, "solver": "adam"})
    assert frame_of(study).view.remark.text.startswith("You asked for this trial")
    partial = TrialRecord(
        40, {"x": 0.25, "solver": "adam"}, origin="enqueued", why=Rationale("mean", 0.1, 0.05, 0.15, 0.2)
    )
    assert "You gave some of these values, and the model chose the rest. A likely gain" in sentences.why_tried(
        store.state, partial
    )

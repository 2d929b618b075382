"""Every view on awkward studies, and what each one says."""

from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from botui import Choice, Integer, Real, Study
from botui.core.events import Asked
from botui.lessons import LESSONS, run_race
from botui.report import sentences
from botui.study.analysis.answer import Answer
from botui.study.analysis.model import Model
from botui.ui import bars, sidebar
from botui.ui.draw.layers import GuideLine, Heat, Line, Marks
from botui.ui.draw.text import Glyphs, fit, length
from botui.ui.frame import Framer, Session
from botui.ui.views.scene import ViewState
from tests.stores import store_of

LONG = "a very long name, with [/markup], 日本語 and \x1b[31m an escape code " * 2
SPACE = {
    LONG: Real(1e-9, 1e3, log=True),
    "salt": Choice(["[Na+].[OH-]", LONG, None]),
    "n": Integer(1, 10**12),
    "block": Choice([256, 64, 1000]),
    "dial": Real(0, 1, step=0.25),
}
RESULTS = {
    "none": [],
    "one": [3.0],
    "failures": [None] * 7,
    "constant": [7.0] * 8,
    "zeros": [0.0] * 8,
    "decades": [1e-9, 1e-3, None, 5, 1e4, 1e12, 2, 3],
    "offset": [1e12 + i % 3 for i in range(8)],
    "huge": [1e290, -1e290, 3, 4, 5, 6, 7],
}


def frame_of(study, lesson=None, **view_state):
    return Framer().build(0, Session(LONG, store_of(study), lesson), ViewState(**view_state))


def text_of(frame, width=100, height=30):
    rows = [row for panel in frame.view.panels for row in panel.draw(width, height, Glyphs())]
    return "\n".join("".join(span.text for span in row) for row in rows)


def layer(frame, kind, label=""):
    return next(each for each in frame.view.panels[0].figure.layers if isinstance(each, kind) and each.label == label)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("results", RESULTS)
def test_every_view_draws_every_awkward_study(results):
    study = Study(SPACE, seed=0, metric=f"{LONG} too")
    for value in RESULTS[results]:
        study.tell(study.ask(), value)
    session, framer = Session(LONG, store_of(study)), Framer()
    view_states = [ViewState(view) for view in session.views]
    view_states += [
        ViewState(view, i, (i + 1) % 5, "acquisition", (1, 0), sorted_by=i + 2)
        for i in range(5)
        for view in ("Model", "Map", "Trials")
    ]
    for view_state in view_states:
        frame = framer.build(0, session, view_state)
        for width, height, glyphs in [(52, 13, Glyphs()), (40, 3, Glyphs(False, False))]:
            rows = [row for panel in frame.view.panels for row in panel.draw(width, height, glyphs)]
            assert [length(row) for row in rows] == [width] * height * len(frame.view.panels)
            rows += [*sidebar.draw(frame.sections, [], height), *bars.remark(*frame.view.remark, width)]
            text = "".join(span.text for row in rows for span in fit(row, width))
            assert text.isprintable() and bars.title(frame, width).plain.isprintable()
            assert "nan" not in text.split() and "inf" not in text.split()


def test_values_that_share_their_leading_digits_are_told_apart():
    study = Study({"nm": Real(1549.8, 1550.2), "b": Real(0, 1)}, seed=0)
    for i, nm in enumerate(np.linspace(1549.81, 1550.19, 8)):
        study.add({"nm": nm, "b": i % 3 / 2}, -76432.1 + (nm - 1550.03) ** 2 / 10)
    text = text_of(frame_of(study, view="Trials"))
    assert "1549.864" in text and "-76432.09516" in text
    assert "…" not in text_of(frame_of(study, view="Map"))
    assert "-76432.09" in frame_of(study).view.remark[1]


def test_long_names_keep_their_ends_and_their_pickers():
    names = [f"model.encoder.transformer.{end}" for end in ("dropout", "heads")]
    study = Study(dict.fromkeys(names, Real(0, 1)), seed=0, metric=LONG)
    study.tell(study.ask(), 1)
    assert "ropout ›" in text_of(frame_of(study), 52)
    assert all(end in text_of(frame_of(study, view="Map"), 52) for end in ("ropout ›", "heads ›"))


@pytest.fixture(scope="module")
def bowl():
    study = Study({"a": Real(0, 10), "b": Real(1, 100, log=True), "idle": Real(0, 1)}, seed=0)
    store_of(study).journal.append(Asked(0, {"a": 9.0, "b": 2.0, "idle": 0.5}, "start"))
    study.tell(0, 36 + np.log10(50))
    study.optimize(lambda p: (p["a"] - 3) ** 2 + 2 - np.log10(p["b"]) + 0.01, 30)
    return study


def test_a_slice_passes_through_the_best_trial_in_the_users_units(bowl):
    frame = frame_of(bowl, through="best")
    mean = layer(frame, Line, "mean")
    assert np.interp([2.5, 3.5], mean.x, mean.y) == pytest.approx([0.26, 0.26], abs=0.15)
    assert len(layer(frame, Marks, "off the slice").x) + len(layer(frame, Marks, "trials").x) == 30
    assert frame_of(bowl, across=1).view.panels[0].figure.x.log


def test_the_map_is_lowest_where_the_function_is(bowl):
    values = layer(frame_of(bowl, view="Map"), Heat).values
    row, column = np.divide(np.unravel_index(values.argmin(), values.shape), values.shape)
    assert (column, row) == pytest.approx((0.3, 1), abs=0.05)


def test_progress_has_the_baseline_and_an_outlook(bowl):
    frame = frame_of(bowl, view="Progress")
    assert layer(frame, GuideLine, "baseline").y == bowl.trials[0].value
    assert layer(frame, Line, "best so far").y[-1] == bowl.best.value
    assert "log scale" in text_of(frame)
    assert "expects the next trial to gain" in frame.view.remark[1]


def test_importance_ranks_and_hints(bowl):
    ranks = frame_of(bowl, view="Importance").view.panels[0].figure.ranks
    assert ranks[0].name == "a" and ranks[0].high > 0.9 and not ranks[0].remarks
    assert {rank.name: rank.remarks for rank in ranks} == sentences.caveats(
        Answer(store_of(bowl).state), *store_of(bowl).state.outcomes
    )
    text = text_of(frame_of(bowl, view="Importance"), 52, 20)
    assert all(sentences.share(effect) in text for effect in Model(store_of(bowl).state).of("value").effects.values())


def test_trials_sort_by_any_column(bowl):
    by_result = frame_of(bowl, view="Trials", sorted_by=1, descending=False).view.order
    assert by_result == [trial.id for trial in sorted(bowl.trials, key=lambda trial: trial.value)]
    by_b = frame_of(bowl, view="Trials", sorted_by=3).view.order
    assert bowl.trials[by_b[-1]].params["b"] == min(trial.params["b"] for trial in bowl.trials)


def test_the_acquisition_has_a_gap_where_a_limit_forbids():
    study = Study({"x": Real(0, 1)}, where=["x <= 0.5"], seed=0)
    study.optimize(lambda p: -p["x"], 4)
    curve = next(each for each in frame_of(study).view.panels[1].figure.layers if isinstance(each, Line))
    assert np.array_equal(np.isnan(curve.y), curve.x > 0.5)


def test_a_trial_may_be_pending_while_numbers_gain_a_word_as_an_option(tmp_path):
    study = Study({"p": Choice([1, 2, 4]), "x": Real(0, 1)}, path=tmp_path / "s", seed=0)
    study.optimize(lambda p: p["p"] * p["x"], 7)
    study.ask()
    study = Study({"p": Choice([1, 2, 4, "auto"]), "x": Real(0, 1)}, path=tmp_path / "s")
    assert np.isfinite(frame_of(study).view.panels[1].figure.layers[0].high).sum() == 4


@pytest.mark.parametrize("results", [2, 6, 13, 14, 15, 16])
def test_the_acquisition_on_the_screen_is_the_one_that_chose_the_trial(results):
    """Also for a trial of a batch, after other results have come in, and while the search still spreads out."""

    def curve(**view_state):
        layers = frame_of(study, **view_state).view.panels[1].figure.layers
        return next(each for each in layers if isinstance(each, Line))

    study = Study({"x": Real(0, 1)}, seed=1)
    study.optimize(lambda p: np.sin(9 * p["x"]) * p["x"], results)
    first = study.ask()
    chooser = Model(store_of(study).state)
    second, _ = study.ask(), study.ask()
    study.tell(first, -3)
    for drawn in curve(), curve(past=second.id):
        shown = np.isfinite(drawn.y)
        assert shown.sum() > 150
        np.testing.assert_allclose(drawn.y[shown], chooser.acquisition({"x": drawn.x})[shown])
    assert curve().label == ("distance from earlier trials" if results < 5 else "expected improvement")


def test_results_outside_the_ranges_are_not_drawn_on_their_ends():
    study = Study({"x": Real(0, 1), "n": Choice([2, 4])}, seed=0)
    for x, n in (0.5, 2), (3, 2), (0.5, 8):
        study.add({"x": x, "n": n}, x * n)
    for across in range(2):
        frame = frame_of(study, across=across)
        assert np.isfinite([*layer(frame, Marks, "trials").x, *layer(frame, Marks, "off the slice").x]).sum() == 2


def test_the_race_is_computed_and_can_be_lost():
    hill = LESSONS["hill"]
    curves = run_race(hill)
    assert curves["grid"] == pytest.approx(np.maximum.accumulate(1 - 6 * (np.linspace(0, 1, 20) - 0.62) ** 2))
    assert frame_of(LESSONS["peaks"].begin(), LESSONS["peaks"], view="Race").view.remark[0] == "botui wins"
    greedy = replace(LESSONS["peaks"], strategy=structs.replace(hill.strategy, acquisition="ucb", kappa=0))
    assert frame_of(greedy.begin(), greedy, view="Race").view.remark[0] == "botui loses"


def test_why_names_the_mean_once_the_peak_is_found():
    hill = LESSONS["hill"]
    study = hill.begin()
    hill.step(study)
    store_of(study).use(structs.replace(hill.strategy, acquisition="ucb", kappa=0))
    assert frame_of(study, hill).view.remark[1].startswith("The mean won")

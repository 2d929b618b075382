"""The numbers in the course's sentences agree with scikit-learn, and the sentences fit a small screen."""

import re
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from botui.ui.draw.layers import Band, Line
from botui.ui.draw.text import Glyphs
from botui.ui.frames.frame import FrameBuilder, Session
from botui.ui.screens.course.page import remark_rows
from botui.ui.views.course import CHAPTERS, closing, figures, modelling, searching
from botui.ui.views.course.chapter import DONE, TO_DO, attempt_at
from botui.ui.views.course.prose import Prose
from botui.ui.views.shared.scene import ViewState

GRID = np.linspace(0, 1, 200)


class Played:
    """A chapter after some steps and some samples by hand, with scikit-learn's model of the same samples."""

    def __init__(self, chapter, by_hand=(), steps=0, presses=0, cursor=0.5, seed=None, **strategy):
        lesson = replace(chapter.lesson, strategy=structs.replace(chapter.lesson.strategy, **strategy))
        self.lesson = lesson if seed is None else replace(lesson, seed=seed)
        self.store = self.lesson.begin(steps)
        for x in by_hand:
            self.lesson.sample(self.store, {"x": x})
        session = Session("course", self.store, self.lesson, chapter=chapter, presses=presses)
        self.view = FrameBuilder().build(0, session, ViewState(cursor=(cursor, 0.5))).view
        self.heading, self.text = self.view.remark
        self.x = np.array([trial.params["x"] for trial in self.store.state.done])
        self.y = np.array([trial.metrics["f"] for trial in self.store.state.done])
        assert len(remark_rows(self.view.remark, 78)) <= 4, self.text

    def truth(self, x):
        """The lesson's formula, as Python evaluates it."""
        return eval(self.lesson.formula.replace("^", "**"), {"x": x, "exp": np.exp, "sin": np.sin})

    def oracle(self, count=None):
        strategy = self.lesson.strategy
        model = GaussianProcessRegressor(RBF(strategy.length_scale), alpha=strategy.noise**2 or 1e-6, optimizer=None)
        return model.fit(self.x[:count, None], self.y[:count])

    def predict(self, x, count=None):
        mean, sd = self.oracle(count).predict(np.reshape(x, (-1, 1)), return_std=True)
        return mean.squeeze(), sd.squeeze()

    def improvement(self, x, count=None):
        """The chance of a gain at x and the expected gain, by summing over the bell curve."""
        mean, sd = self.predict(x, count)
        gains = norm.ppf((np.arange(4000)[:, None] + 0.5) / 4000) * sd + mean - self.y[:count].max()
        return (gains > 0).mean(axis=0).squeeze(), gains.clip(0).mean(axis=0).squeeze()

    def quotes(self, *expected):
        """Check that the remark's numbers with decimals or a percent sign are these, in order."""
        found = re.findall(r"(-?\d+\.\d+)|(\d+)%", self.text)
        numbers = [float(plain) if plain else int(percent) / 100 for plain, percent in found]
        assert numbers == pytest.approx([float(each) for each in expected], abs=0.0101), self.text


@pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda chapter: chapter.title)
def test_a_chapter_begins_with_something_to_do_and_fits_a_small_screen(chapter):
    played = Played(chapter)
    assert played.heading == TO_DO
    assert len(Prose(chapter.text).rows(78)) <= 4
    for panel in played.view.panels:
        panel.draw(80, 14, Glyphs(False, False))
        panel.draw(40, 1, Glyphs(), boxed=False)


def test_the_curve_stays_hidden_for_five_tries_and_a_lucky_learner_is_told_so():
    def lines(played):
        return [layer for layer in played.view.panels[0].figure.layers if isinstance(layer, Line | Band)]

    tries = [0.1, 0.3, 0.5, 0.7]
    four, five, lucky = (Played(modelling.PROBLEM, tries + last) for last in ([], [0.98], [0.84]))
    assert four.heading == TO_DO and "1 sample left" in four.text and not lines(four)
    assert five.heading == DONE and [line.label for line in lines(five)] == ["true curve"]
    five.quotes(five.truth(0.5), 0.5, five.truth(GRID).max(), GRID[five.truth(GRID).argmax()])
    assert lucky.text.startswith("You found the top")


def test_the_band_holds_the_stated_share_of_the_curves_on_show():
    played = Played(modelling.PRIOR, presses=7)
    chart = played.view.panels[0].figure.panels[0].figure
    curves = np.array([layer.y for layer in chart.layers if layer.label == "possible curves"])
    assert played.heading == DONE and len(curves) == 7
    played.quotes(0.95, np.mean(np.abs(curves) < 2))


def test_pinned_curves_follow_the_posterior_and_stay_put_far_away():
    prior, played = Played(modelling.POSTERIOR), Played(modelling.POSTERIOR, [0.7, 0.8])
    before, after = (figures.drawn_curves(attempt_at(each.lesson, each.store.state), 400) for each in (prior, played))
    mean, sd = played.predict(GRID)
    assert np.all(np.abs(after.mean(axis=0) - mean) < 0.2 * sd + 0.005)
    assert after.std(axis=0) == pytest.approx(sd, rel=0.15, abs=0.005)
    assert after[:, :40] == pytest.approx(before[:, :40], abs=0.001)
    predicted, spread = played.predict(0.8, count=1)
    played.quotes(0.8, predicted, 2 * spread, played.truth(0.8), 0, sd.max())


def test_a_long_length_scale_misleads_and_the_likeliest_does_not():
    played = Played(modelling.LENGTH, length_scale=0.14)
    (mean, sd), truth = played.predict(GRID), played.truth(GRID)
    worst = np.abs(truth - mean).argmax()
    assert played.heading == DONE
    played.quotes(0.14, np.mean(np.abs(truth - mean) < 2 * sd), GRID[worst], mean[worst], 2 * sd[worst], truth[worst])

    likeliest = max(
        np.arange(20, 200) / 1000, key=lambda scale: played.oracle().log_marginal_likelihood(np.log([scale]))
    )
    fitted = modelling.likeliest_length_scale(attempt_at(played.lesson, played.store.state))
    assert fitted == pytest.approx(likeliest, abs=0.0015)
    assert "likeliest" in Played(modelling.LENGTH, length_scale=fitted).text


@pytest.mark.parametrize("cursor", [0.14, 0.66, 0.8])
def test_the_shaded_part_of_the_bell_gives_the_expected_improvement(cursor):
    played = Played(searching.IMPROVEMENT, cursor=cursor)
    chance, expected = played.improvement(cursor)
    played.quotes(chance, expected / chance, expected)
    shade = played.view.panels[0].figure.panels[1].figure.layers[0]
    area = np.trapezoid(shade.high - shade.low, shade.x) / (played.predict(cursor)[1] * np.sqrt(2 * np.pi))
    assert area == pytest.approx(chance, abs=0.01)


def test_a_poor_choice_is_compared_with_the_highest_expected_improvement():
    played = Played(searching.IMPROVEMENT, [0.14], cursor=0.14)
    scores = played.improvement(GRID, count=-1)[1]
    chosen = played.improvement(0.14, count=-1)[1]
    played.quotes(chosen, scores.max(), GRID[scores.argmax()], played.truth(0.14), played.y.max())
    assert "does not beat" in played.text and "has been sampled" in played.text
    assert re.match(r"Well chosen.* which beats", Played(searching.IMPROVEMENT, [0.68], cursor=0.2).text)


def test_the_loop_narrates_its_steps_until_it_finds_the_top():
    played = Played(searching.LOOP, steps=4)
    mean, sd = played.predict(played.x[-1], count=-1)
    played.quotes(played.x[-1], mean, 2 * sd, played.y[-1], GRID[played.improvement(GRID)[1].argmax()])
    assert (played.heading, Played(searching.LOOP, steps=6).heading) == (TO_DO, DONE)


def test_the_loop_ends_with_the_true_curve_inside_the_band():
    played = Played(searching.LOOP, steps=6)
    mean, sd = played.predict(GRID)
    assert np.all(np.abs(played.truth(GRID) - mean) < 2 * sd)


@pytest.mark.parametrize(("chapter", "steps"), [(searching.LOOP, 9), (searching.LOOP, 14), (searching.EXPLORING, 13)])
def test_next_is_on_the_peak_of_the_curve_that_is_drawn(chapter, steps):
    figure = Played(chapter, steps=steps).view.panels[0].figure
    for chart in [panel.figure for panel in figure.panels] if chapter.dial else [figure]:
        _, curve, next_line = chart.scores.layers
        assert curve.x[np.nanargmax(curve.y)] == pytest.approx(next_line.x)


@pytest.mark.parametrize("steps", [6, searching.EXPLORING.max_steps])
@pytest.mark.parametrize("kappa", searching.KAPPA.stops)
def test_a_search_is_called_stuck_only_if_it_missed_the_higher_peak(kappa, steps):
    played = Played(searching.EXPLORING, steps=steps, kappa=kappa)
    assert (played.heading == DONE) == (played.y.max() < 1.01) == (kappa < 1)
    if kappa == 0:
        played.quotes(played.x[3:].min(), played.x[3:].max(), played.y.max(), played.truth(GRID).max())


def test_the_best_noisy_result_is_split_into_truth_and_luck():
    played = Played(searching.NOISY, noise=0.3)
    best, truth = played.y.max(), played.truth(played.x[played.y.argmax()])
    played.quotes(best, 1.5, truth, best - truth, played.predict(GRID)[0].max())
    unlucky = Played(searching.NOISY, noise=0.2, seed=37)
    assert unlucky.y.max() < 1.5 and unlucky.heading == TO_DO and "does not beat" in unlucky.text


def test_each_race_reports_the_best_of_the_samples_on_show():
    for number, lesson in enumerate(closing.RACE_PROBLEMS.values(), 1):
        played = Played(closing.WHY_BOTHER, presses=number * closing.TICKS_PER_RACE)
        racers = closing.RaceMoment.after(number * closing.TICKS_PER_RACE).racers
        bayesian, grid, random = (lesson.true_values(racer.inputs) for racer in racers.values())
        played.quotes(grid.max(), random.max(), (1.4, 1.6, 3.32)[number - 1], bayesian.max())
        assert f"after {np.argmax(bayesian > max(grid.max(), random.max())) + 1} samples" in played.text
        assert (played.heading == DONE) == (number == 3)

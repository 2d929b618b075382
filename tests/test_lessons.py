"""The lessons against scikit-learn, with the functions and acquisitions written out a second time."""

from dataclasses import replace
from itertools import pairwise

import moocore
import numpy as np
import pytest
from msgspec import structs
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern

from botui import Exhausted, Real
from botui.lessons import LESSONS, Lesson, run_race, textbook_policy
from botui.report import sentences

FUNCTIONS = {
    "peaks": lambda x: 0.9 * np.exp(-(((x - 0.25) / 0.1) ** 2)) + 1.4 * np.exp(-(((x - 0.7) / 0.07) ** 2)),
    "hill": lambda x: 1 - 6 * (x - 0.62) ** 2,
    "waves": lambda x: np.sin(13 * x) * np.sin(27 * x),
    "forrester": lambda x: -((6 * x - 2) ** 2) * np.sin(12 * x - 4) / 6,
    "needle": lambda x: 0.5 * np.sin(3 * x) + 1.2 * np.exp(-(((x - 0.37) / 0.025) ** 2)),
}
GRID = np.linspace(0, 1, 200)


def lesson_with(name="peaks", formula=None, **strategy):
    lesson = LESSONS[name]
    return replace(lesson, formula=formula or lesson.formula, strategy=structs.replace(lesson.strategy, **strategy))


def oracle(x, y, grid, kernel=None, noise=1e-6):
    gp = GaussianProcessRegressor(kernel or RBF(0.1), alpha=noise, optimizer=None).fit(np.c_[x], y)
    return gp.predict(grid[:, None], return_std=True)


def expected_improvement(gain, sd):
    return gain * norm.cdf(gain / sd) + sd * norm.pdf(gain / sd)


def curves(store, size=200):
    model, span = store.model, store.state.space["x"]
    grid = {"x": np.linspace(span.low, span.high, size)}
    return model.of("f").predict(grid).mean, model.of("f").predict(grid).sd, model.acquisition(grid)


def samples(store):
    return [t.params["x"] for t in store.state.done], store.state.measurements("f").results


@pytest.mark.parametrize("acquisition", ["ei", "ucb", "pi"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_step_matches_the_textbook(name, acquisition):
    lesson = lesson_with(name, acquisition=acquisition)
    store, x = lesson.begin(), [0.15, 0.5, 0.85]
    for _ in range(8 if acquisition != "pi" else 2):
        y = FUNCTIONS[name](np.array(x))
        mean, sd = oracle(x, y, GRID)
        gain = mean - y.max() - 0.01
        score = {"ei": expected_improvement(gain, sd), "ucb": mean + 2 * sd, "pi": norm.cdf(gain / sd)}[acquisition]
        np.testing.assert_allclose(curves(store), [mean, sd, score], atol=1e-7)
        x.append(GRID[np.argmax(np.where(np.isin(GRID, x), -np.inf, score))])
        lesson.step(store)
        assert samples(store)[0][-1] == pytest.approx(x[-1])


def test_the_first_lesson_takes_its_documented_steps():
    lesson = LESSONS["peaks"]
    store = lesson.begin()
    for _ in range(10):
        lesson.step(store)
    grid_points = [round(t.params["x"] * 199) for t in store.state.done[3:]]
    assert grid_points == [0, 58, 73, 133, 143, 199, 140, 45, 185, 139]


def test_the_noisy_lesson_minimises_from_an_empty_start():
    lesson = LESSONS["noisy"]
    store = lesson.begin()
    assert list(store.state.trials) == []
    np.testing.assert_allclose(curves(store)[1], 1.5**0.5)
    for _ in range(40):
        lesson.step(store)
    x, y = samples(store)
    mean, sd = oracle(x, y, np.linspace(0, 6.5, 300), ConstantKernel(1.5) * RBF(0.8), 0.12**2)
    np.testing.assert_allclose(curves(store, 300), [mean, sd, expected_improvement(y.min() - mean, sd)], atol=1e-8)
    assert np.std(y - np.sin(3 * np.array(x)) - x * np.cos(x)) == pytest.approx(0.12, rel=0.3)
    assert len(set(x)) < len(x)
    assert store.state.best.params["x"] == pytest.approx(3.587, abs=0.15)


@pytest.mark.parametrize(("kernel", "nu"), [("matern12", 0.5), ("matern32", 1.5), ("matern52", 2.5)])
def test_matern_kernels(kernel, nu):
    store = lesson_with(kernel=kernel).begin()
    np.testing.assert_allclose(curves(store)[:2], oracle(*samples(store), GRID, Matern(0.1, nu=nu)), atol=1e-8)


def test_the_fitted_length_scale_is_the_likeliest():
    lesson = LESSONS["waves"]
    store = lesson.begin()
    for x in np.linspace(0, 1, 18):
        lesson.sample(store, {"x": x})
    x, y = samples(store)
    gp = GaussianProcessRegressor(RBF(0.05, (0.02, 0.5)), alpha=1e-6, n_restarts_optimizer=5, random_state=0)
    found = textbook_policy(store.model).likeliest_length_scale(0.02, 0.5)
    assert found == pytest.approx(gp.fit(np.c_[x], y).kernel_.length_scale, rel=0.01)


def test_thompson_sampling_takes_the_top_of_the_draw_that_it_shows():
    store = lesson_with(acquisition="thompson").begin()
    drawn = curves(store)[2]
    assert store.model.propose().params["x"] == pytest.approx(GRID[np.argmax(drawn)])
    assert np.interp(0.5, GRID, drawn) == pytest.approx(FUNCTIONS["peaks"](0.5), abs=0.02)


def test_draws_have_the_posterior_mean_and_sd():
    store = LESSONS["peaks"].begin()
    draws = store.model.of("f").draw({"x": GRID}, 4000, np.random.default_rng(0))
    np.testing.assert_allclose([draws.mean(0), draws.std(0)], oracle(*samples(store), GRID), atol=0.06)


def test_a_range_keeps_starts_and_length_scale_in_place():
    lesson = lesson_with(formula="sin(x)").with_range(Real(10, 30))
    assert samples(lesson.begin())[0] == pytest.approx([13, 20, 27])
    assert lesson.strategy.length_scale == pytest.approx(2)


@pytest.mark.parametrize("formula", ["1000*x^2", "1e-5*x^2", "1e120*x"])
def test_results_far_from_unit_scale_are_standardised(formula):
    store = lesson_with(formula=formula).begin()
    x, y = samples(store)
    mean, sd = oracle(x, (y - y.mean()) / y.std(), GRID)
    assert textbook_policy(store.model).standardises
    np.testing.assert_allclose(curves(store)[:2], [mean * y.std() + y.mean(), sd * y.std()], rtol=1e-6)


def test_a_failure_counts_as_the_worst_result_only_for_choosing():
    store = lesson_with(formula="log(x - 0.3)").begin()
    x, y = samples(store)
    assert [t.state for t in store.state.trials.values()] == ["failed", "done", "done"]
    mean, sd = oracle([0.15, *x], [y.min(), *y], GRID)
    expected = [*oracle(x, y, GRID), expected_improvement(mean - y.max() - 0.01, sd)]
    np.testing.assert_allclose(curves(store), expected, atol=1e-8)


def test_an_exact_lesson_samples_each_grid_input_once():
    lesson = lesson_with("hill", grid=30)
    store = lesson.begin()
    for _ in range(30):
        lesson.step(store)
    assert len(set(samples(store)[0])) == 33
    with pytest.raises(Exhausted):
        lesson.step(store)


def test_undo_and_reset_count_afresh():
    lesson = LESSONS["peaks"]
    store = lesson.begin()
    lesson.step(store)
    lesson.undo(store)
    lesson.undo(store)
    assert [t.id for t in store.state.trials.values()] == [0, 1, 2]
    lesson.step(store)
    assert list(store.state.trials) == [0, 1, 2, 3]
    lesson.reset(store)
    assert [(t.id, t.params["x"]) for t in store.state.trials.values()] == [(0, 0.15), (1, 0.5), (2, 0.85)]


def test_branin_nears_one_of_its_minima():
    lesson = LESSONS["branin"]
    store = lesson.begin()
    for _ in range(30):
        lesson.step(store)
    assert 0.397887 <= store.state.best.metrics["f"] < 0.8
    assert lesson.optimum[1] == pytest.approx(0.397887, abs=1e-5)


def test_hartmann_has_its_published_optimum_and_is_won_against_a_grid():
    lesson = LESSONS["hartmann"]
    published = np.array([[0.20169, 0.150011, 0.476874, 0.275332, 0.311652, 0.6573]])
    assert lesson.true_values(lesson.inputs_at(published))[0] == pytest.approx(3.32237, abs=1e-5)
    assert lesson.optimum[1] == pytest.approx(3.32237, abs=1e-5)
    racers = run_race(lesson)
    for racer in racers.values():
        assert [len(column) for column in racer.inputs.values()] == [64] * 6
        assert lesson.true_values(racer.inputs).max() == racer.scores[-1]
    assert racers["botui"].scores[-1] > 3.2 > racers["grid"].scores[-1] > racers["random"].scores[-1]


def test_with_six_inputs_no_change_of_one_input_beats_the_next_sample():
    lesson = LESSONS["hartmann"]
    store = lesson.begin()
    for _ in range(12):
        lesson.step(store)
    *x, chosen = [list(trial.params.values()) for trial in store.state.done]
    y = store.state.measurements("f").results[:-1]
    lines = [[*chosen[:axis], level, *chosen[axis + 1 :]] for axis in range(6) for level in np.linspace(0, 1, 51)]
    gp = GaussianProcessRegressor(RBF(0.3), alpha=1e-6, optimizer=None).fit(x, y)
    mean, sd = gp.predict([chosen, *lines], return_std=True)
    scores = expected_improvement(mean - y.max() - 0.01, sd)
    assert scores[0] == pytest.approx(scores.max())


def test_new_noise_scales_each_samples_error_and_none_is_exact_again():
    lesson = LESSONS["peaks"]
    store = lesson.begin()

    def errors_at(noise):
        lesson.set_strategy(store, structs.replace(lesson.strategy, noise=noise))
        x, y = samples(store)
        return y - FUNCTIONS["peaks"](np.array(x))

    errors_at(0.1)
    lesson.step(store)
    lesson.sample(store, {"x": 0.5})
    errors = errors_at(0.1)
    assert np.all(np.abs(errors) > 1e-4) and errors_at(0.3) == pytest.approx(3 * errors)
    np.testing.assert_allclose(curves(store)[:2], oracle(*samples(store), GRID, noise=0.09), atol=1e-7)
    assert errors_at(0) == pytest.approx(0)


def two_curves(x):
    """The two objectives of the lesson "tradeoff", as losses."""
    f = 0.9 * np.exp(-(((x - 0.33) / 0.17) ** 2)) + 1.4 * np.exp(-(((x - 0.78) / 0.14) ** 2))
    return np.c_[-f, 0.2 + x + 0.1 * np.sin(6 * x)]


def expected_hypervolume_improvement(losses, reference, means, sds):
    """In two dimensions it is a sum over the strips between the front's points, each a product of two EIs."""
    front = moocore.filter_dominated(losses[np.all(losses < reference, axis=1)])
    front = front[front[:, 0].argsort()]
    reach = [0, *(expected_improvement(edge - means[0], sds[0]) for edge in [*front[:, 0], reference[0]])]
    heights = [expected_improvement(edge - means[1], sds[1]) for edge in [reference[1], *front[:, 1]]]
    return sum((right - left) * height for (left, right), height in zip(pairwise(reach), heights, strict=True))


def test_every_step_of_the_tradeoff_matches_the_textbook():
    lesson = LESSONS["tradeoff"]
    store, x = lesson.begin(), [0.15, 0.5, 0.85]
    for _ in range(10):
        losses, model = two_curves(np.array(x)), store.model
        means, sds = zip(*(oracle(x, each, GRID, ConstantKernel(0.5) * RBF(0.1)) for each in losses.T), strict=True)
        f, g = (model.of(metric).predict({"x": GRID}) for metric in "fg")
        np.testing.assert_allclose([-f.mean, g.mean, f.sd, g.sd], [*means, *sds], atol=1e-7)
        assert sorted(trial.id for trial in store.state.front) == list(np.flatnonzero(moocore.is_nondominated(losses)))
        score = expected_hypervolume_improvement(losses, store.state.reference_point, means, sds)
        np.testing.assert_allclose(model.acquisition({"x": GRID}), score, atol=1e-7)
        x.append(GRID[np.argmax(np.where(np.isin(GRID, x), -np.inf, score))])
        lesson.step(store)
        assert samples(store)[0][-1] == pytest.approx(x[-1])


def test_the_tradeoffs_score_is_the_mean_gain_in_hypervolume():
    store = LESSONS["tradeoff"].begin()
    model, at, reference = store.model, {"x": np.array([0.7])}, store.state.reference_point
    losses, (f, g) = two_curves(np.array([0.15, 0.5, 0.85])), (model.of(metric).predict(at) for metric in "fg")
    draws = np.random.default_rng(0).normal(np.r_[-f.mean, g.mean], np.r_[f.sd, g.sd], (8000, 2))
    volumes = [moocore.hypervolume(np.vstack([losses, each]), ref=reference) for each in draws]
    gain = np.mean(volumes) - moocore.hypervolume(losses, ref=reference)
    assert model.acquisition(at)[0] == pytest.approx(gain, rel=0.06)


def test_the_tradeoffs_race_goes_by_hypervolume():
    curves = {name: racer.scores for name, racer in run_race(LESSONS["tradeoff"]).items()}
    assert all(np.all(np.diff(curve) >= 0) for curve in curves.values())
    assert curves["botui"][-1] > max(curves["grid"][-1], curves["random"][-1])


def test_a_mean_that_is_hardly_more_than_the_prior_gets_no_credit():
    lesson = LESSONS["tradeoff"]
    store = lesson.begin()
    first = store.ask()
    assert first.why.best - first.why.mean < 0.02 and first.why.mean - first.why.low > 1
    assert sentences.why_tried(store.state, first).startswith("Exploring in g")


def test_a_formula_is_parsed_only_once(monkeypatch):
    """Several threads evaluate formulas, and `ast.parse` is not safe for that."""
    lesson = Lesson("once", "x^3", "")
    store = lesson.begin()
    monkeypatch.setattr("botui.lessons.parse_arithmetic", None)
    lesson.step(store)

"""What botui says of a study must be right, or say that too little is known."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from botui import Choice, Integer, Real, Study
from botui.core.definition import Change
from botui.core.events import Asked, Command, Rationale
from botui.core.space.settings import as_columns
from botui.core.trials import TrialRecord
from botui.engine.model.gp import GP
from botui.engine.model.surrogate import Bounds, Prediction, plain_bounds
from botui.engine.space.encoding import Encoding
from botui.report import sentences, summary
from botui.study.analysis.advice import Hint, hints
from botui.study.analysis.advice import outlook as outlook_of
from botui.study.analysis.answer import Answer
from botui.study.analysis.model import Model
from tests.benchmarks.trust import Job
from tests.stores import store_of

PLANE = {"a": Real(2, 3), "b": Real(2, 3)}
NUMBER = r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)"
SVC = {"c": Real(0.01, 100, log=True), "gamma": Real(1e-5, 0.1, log=True), "kernel": Choice(["rbf", "poly", "sigmoid"])}
SVC_RUN = [  # of docs/examples/train.py
    (0.675, 0.0008001, "sigmoid", 0.7958),
    (8.19, 0.006553, "poly", 0.9605),
    (0.1041, 0.0001225, "poly", 0.3606),
    (4.892, 0.0003579, "rbf", 0.9699),
    (0.1917, 0.004217, "rbf", 0.7451),
    (15.51, 0.001713, "rbf", 0.9711),
    (63.46, 0.0004381, "rbf", 0.9744),
    (100, 1.725e-05, "rbf", 0.9482),
    (100, 0.0006393, "poly", 0.9605),
    (100, 0.001273, "rbf", 0.9744),
    (100, 0.0006582, "rbf", 0.9744),
    (57.79, 0.0007273, "rbf", 0.9744),
    (100, 0.001398, "sigmoid", 0.493),
    (100, 0.1, "poly", 0.9605),
]


def study_of(space, rows, direction="minimize", **options):
    study = Study(space, direction, seed=0, **options)
    for *values, result in rows:
        study.add(dict(zip(space, values, strict=True)), result)
    return study


def sampled(space, function, count, direction="minimize", **options):
    study, encoding = Study(space, direction, seed=0, **options), Encoding(space)
    for point in encoding.from_cube(np.random.default_rng(0).random((count, len(space)))):
        study.add(encoding.params(point), function(**encoding.params(point)))
    return study


def belief(study):
    return store_of(study).model.of("value")


def bowl(a, b):
    return (a - 2.4) ** 2 + 2 * (b - 2.6) ** 2


def outlook(study):
    model = Model(store_of(study).state)
    return sentences.outlook(outlook_of(model, model.propose().params))


def test_fourteen_trials_of_a_classifier_are_too_little():
    study = study_of(SVC, SVC_RUN, "maximize")
    model = Model(store_of(study).state)
    assert "knows too little" in sentences.verdict(model.of("value").validation)
    assert (
        model.of("value").effects["gamma"].high > 0.5
        and "too little is known" in sentences.caveats(Answer(model.state), "value")["gamma"]
    )
    assert "Too little is known" in outlook(study)


def test_a_crowd_of_trials_says_little_of_the_rest_of_the_ranges():
    def rows(width):
        return [(a, b, math.sin(9 * a) * b) for a, b in np.random.default_rng(0).uniform(2, 2 + width, (50, 2))]

    crowded, spread = (belief(study_of(PLANE, rows(width))).validation for width in (0.05, 1))
    assert np.corrcoef(crowded.results, crowded.predicted.mean)[0, 1] > 0.99
    assert crowded.grade != "good" and spread.grade == "good"


def test_a_badly_mispredicted_result_is_named():
    study = sampled(PLANE, bowl, 40)
    assert "predicts well" in sentences.verdict(belief(study).validation)
    study.add({"a": 2.4, "b": 2.6}, 0.875)
    verdict = sentences.verdict(belief(study).validation)
    assert "knows too little" in verdict and "It predicted 0.875 as" in verdict


@pytest.mark.parametrize("noise", [0, 0.05])
def test_replicates_are_left_out_together(noise):
    rng = np.random.default_rng(0)
    rows = [(a, b, y + noise * rng.normal()) for a, b, y in rng.uniform(2, 3, (12, 3)) for _ in range(3)]
    model = Model(store_of(study_of(PLANE, rows)).state)
    assert model.of("value").validation.grade == "poor"
    fitted = model.policy.surrogates["value"]
    gp, others = fitted.gp, fitted.order[fitted.order > 2]
    rest = GP.prior(gp.kernel, gp.noise, gp.prior_mean)
    mean = rest.given(fitted.x[others], fitted.warp.losses(fitted.results[others])).mean(fitted.x[:3])
    np.testing.assert_allclose(model.of("value").validation.predicted.mean[:3], fitted.warp.results(mean), rtol=1e-3)


def test_many_options_without_a_result_share_one_remark():
    space = {"k": Choice([*"abcde"]), "x": Real(0, 1)}
    model = Model(store_of(study_of(space, [(k, x / 5, x + (k == "a")) for k in "ab" for x in range(5)])).state)
    assert "3 options: no result" in "\n".join(summary.importances(Answer(model.state), "value"))


def test_an_option_that_was_hardly_tried_gets_a_wide_range_and_a_remark():
    def error(solver, rate, **others):
        return 4 * (rate - 0.4) ** 2 + sum(others.values()) / 10 + (solver == "sgd") * 3 * (1 - rate) ** 4

    space = {"solver": Choice(["adam", "sgd"]), "rate": Real(0, 1)} | {f"x{i}": Real(0, 1) for i in range(6)}
    points = np.random.default_rng(0).random((35, 7)).tolist()
    settings = [dict(zip(space, ["sgd" if i < 3 else "adam", *x], strict=True)) for i, x in enumerate(points)]
    model = Model(store_of(study_of(space, [(*each.values(), error(**each)) for each in settings])).state)
    truths = Job(space, lambda params: error(**params), None).total_effects
    assert all(
        e.low - 0.02 <= truth <= e.high + 0.02
        for e, truth in zip(model.of("value").effects.values(), truths, strict=True)
    )
    assert model.of("value").validation.grade != "good"
    assert "sgd: only 3 trials" in sentences.caveats(Answer(model.state), "value")["solver"]
    assert "sgd: only 3 trials" in "\n".join(summary.importances(Answer(model.state), "value"))


def test_ranges_narrow_to_the_truth_as_results_come_in():
    few, many = (belief(sampled(PLANE, lambda a, b: 2 * a + math.sin(3 * b), n)).effects["a"] for n in (6, 60))
    b = np.linspace(2, 3, 1001)
    truth = (4 / 12) / (4 / 12 + np.sin(3 * b).var())
    assert many.low < truth < many.high and many.high - many.low < min(few.high - few.low, 0.15)


def test_a_space_that_is_measured_in_full_leaves_little_unknown():
    rows = [(a, b, 3.0 * (a == "x") + (b == "x")) for a in "xy" for b in "xy" for _ in range(2)]
    effect = belief(study_of(dict.fromkeys("ab", Choice(["x", "y"])), rows)).effects["a"]
    assert 0.8 < effect.low < 0.9 < effect.high < 1


def test_a_fixed_parameter_has_no_share_and_leaves_it_all_to_the_other():
    effects = belief(sampled({"a": Real(0, 1), "b": Choice([3])}, lambda a, b: math.sin(30 * a), 8)).effects
    assert effects["b"].high == pytest.approx(0, abs=0.01) and effects["a"].low == pytest.approx(1, abs=0.01)


def test_a_conditional_parameter_is_averaged_where_it_applies():
    space = {"solver": Choice(["adam", "sgd"]), "momentum": Real(0, 2, when="solver == 'sgd'")}
    model = Model(
        store_of(sampled(space, lambda solver, momentum=None: 1 if momentum is None else 4 + momentum, 30)).state
    )
    effect = model.of("value").effects["momentum"]
    np.testing.assert_allclose(effect.average, 4 + np.array(effect.values), atol=0.15)
    assert hints(Answer(model.state), "value") == {} and summary.importances(Answer(model.state), "value")


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_only_a_parameter_that_matters_gets_a_hint(direction):
    sign = 1 if direction == "minimize" else -1
    study = sampled(PLANE | {"idle": Real(2, 3)}, lambda a, b, idle: sign * (bowl(2.4, b) - a), 30, direction)
    study.add({"a": 3, "b": 2.6, "idle": 3}, sign * -3)
    assert hints(store_of(study).answer, "value") == {"a": Hint("high", wider=True)}


@pytest.mark.parametrize(
    ("parameter", "end", "where", "wider"),
    [
        (Real(0.5, 5), 0.5, [], True),
        (Real(0.01, 1, log=True), 0.01, [], True),
        (Real(0, 5), 0, [], False),
        (Real(0.2, 1), 1, [], False),
        (Integer(1, 9), 1, [], False),
        (Integer(1, 9), 9, [], True),
        (Real(2, 5), 5, ["x <= 5"], False),
    ],
)
def test_no_wider_range_is_advised_past_a_natural_end_or_a_limit(parameter, end, where, wider):
    def loss(x, b):
        return 5 + abs(parameter.encode(x) - parameter.encode(end)) + bowl(2.4, b)

    study = sampled({"x": parameter, "b": Real(2, 3)}, loss, 25, where=where)
    study.add({"x": end, "b": 2.6}, 5)
    assert hints(store_of(study).answer, "value")["x"].wider == wider


def test_an_optimum_right_at_the_end_is_no_reason_to_widen():
    study = sampled(PLANE, lambda a, b: bowl(a - 0.6, b), 30)
    study.add({"a": 3, "b": 2.6}, 0)
    assert not any(hint.wider for hint in hints(store_of(study).answer, "value").values())


def test_a_stop_is_advised_only_after_a_stall_that_the_model_bears_out():
    def rows(function, best_at):
        points = np.random.default_rng(0).uniform(2, 3, (40, 2)).tolist()
        points[best_at] = [2.4, 2.6]
        return [(a, b, 0 if (a, b) == (2.4, 2.6) else function(a, b)) for a, b in points]

    assert "a fair moment to stop" in outlook(study_of(PLANE, rows(bowl, 7)))
    assert "too soon" in outlook(study_of(PLANE, rows(lambda a, b: bowl(a, b) ** 0.5, 35)))
    assert "knows too little" in outlook(study_of(PLANE, rows(lambda a, b: 1 + math.sin(1e4 * a * b), 7)))
    widened = study_of(PLANE, rows(lambda a, b: bowl(a, b) * (3.1 - a), 7))
    store_of(widened).define(Change({"a": Real(2, 9)}))
    assert "stop" not in outlook(widened)


STATES = {way: store_of(study_of(PLANE, [(2, 2, 0.1), (3, 3, 0.9)], way)).state for way in ("minimize", "maximize")}
GAPS = st.sampled_from([0, 1e-12, 1e-7, 1e-5, 1e-3, 0.3, 1e5]) | st.floats(0, 2)


@settings(max_examples=300)
@given(
    st.sampled_from(list(STATES)),
    st.sampled_from(["mean", "uncertainty"]),
    st.floats(-1e6, 1e6) | st.just(0.9745),
    st.tuples(GAPS, GAPS, GAPS),
    st.sampled_from([-1, 1]),
)
def test_the_why_line_is_borne_out_by_its_own_numbers(direction, winner, mean, gaps, side):
    state, why = STATES[direction], Rationale(winner, mean, mean - gaps[0], mean + gaps[1], mean + side * gaps[2])
    said = sentences.why(state, TrialRecord(2, {"a": 2.5, "b": 2.5}, why=why))

    def loss(pattern, default=None):
        return state.outcomes["value"].sign * float(found[1]) if (found := re.search(pattern, said)) else default

    expects = loss(f"expects {NUMBER}")
    hope = loss(f"(?:even|reaches|and) {NUMBER}(?!σ)")
    best = loss(f"best of {NUMBER}", expects if "the same as" in said else None)
    assert hope is None or hope < expects
    if said.startswith("No gain is expected"):
        assert (expects if hope is None else hope) >= best
    elif said.startswith("Uncertainty won"):
        assert hope < best and best - expects < expects - hope
    else:
        assert said.startswith("The mean won") and (expects < best or expects - best <= best - hope)


@pytest.mark.parametrize("allowed", [[], [(2.9, 2.5, 7), (2.8, 2.2, 8)]])
@pytest.mark.parametrize("limit_first", [True, False])
def test_the_why_line_cites_no_best_that_breaks_a_limit(allowed, limit_first):
    study = study_of(PLANE, [(2 + i / 10, 2.1 + i % 3 / 4, -5.0 + i) for i in range(6)] + allowed)
    trial = None if limit_first else study.ask()
    store_of(study).define(Change(where=("a >= 2.7",)))
    trial = trial or study.ask()
    cited = re.search(f"best of {NUMBER}", sentences.why(store_of(study).state, store_of(study).state.trials[trial.id]))
    assert trial.why and (cited is None or (allowed and float(cited[1]) > 5))


def test_a_repeat_says_what_it_is_for():
    study = study_of(PLANE, [(2, 2, 1.0), (3, 3, 5.0)])
    for index, origin in enumerate(["proposed", "proposed", "confirm"], 2):
        store_of(study).journal.append(Asked(index, {"a": 2.0, "b": 2.0}, origin))
        study.tell(index, 1.0 + index)
    state = store_of(study).state
    first, second, third = (sentences.why(state, state.trials[index]) for index in (2, 3, 4))
    assert first == "This repeats trial 0, to find out whether results vary."
    assert second == "This repeats trial 0, to tell the leaders apart." and "to confirm" in third
    assert "measured 3 times" in sentences.why(replace(state, command=Command(("x",), ".", repeat=3)), state.trials[2])
    assert "repeats trial 0" in summary.line(state, state.trials[4])
    assert "repeats" not in summary.line(state, state.trials[0])


def test_results_that_huddle_in_one_corner_show_no_trend_over_the_rest():
    huddled = np.random.default_rng(0).uniform(2, 2.2, (25, 2))
    study = study_of(PLANE, [(a, b, a + b) for a, b in huddled])
    assert store_of(study).model.of("value").validation.grade == "local"


def test_exact_results_need_no_hedge():
    study = sampled(PLANE, lambda a, b: bowl(a, b) + math.sin(1e4 * a * b) / 5, 30)
    assert "results may vary" in summary.conclusion(Answer(store_of(study).state))[-1]
    with_command = Answer(replace(store_of(study).state, command=Command(("x",), ".")))
    assert "`botui confirm 'a b'`" in summary.conclusion(with_command, "a b")[-1]
    best = study.best
    study.add(best.params, best.value)
    *_, gain, hedge = summary.conclusion(Answer(store_of(study).state))  # they can agree once by chance
    assert gain.startswith("As measured") and hedge.startswith("Only one setting has repeated exactly, so results may")
    study.add(study.trials[0].params, study.trials[0].value)
    said = "\n".join(summary.conclusion(Answer(store_of(study).state)))
    assert said.startswith(f"Best: value {best.value:.6g} (2 equal results), in trials {best.id}, 30\n")
    assert "That is" in said and not re.search("vary|luck|noise|Recommended|about", said)


def test_noisy_results_lead_with_the_pick_and_gain_by_estimates():
    rng = np.random.default_rng(0)
    study = Study(PLANE, seed=0)
    store_of(study).journal.append(Asked(0, {"a": 3.0, "b": 2.0}, "start"))
    study.tell(0, 0.5 + bowl(3, 2))
    for a, b in rng.uniform(2, 3, (40, 2)).repeat(2, axis=0):
        study.add({"a": a, "b": b}, 0.5 + bowl(a, b) + rng.normal(0, 0.1))
    study.add({"a": 2.15, "b": 2.45}, 0.25)
    model = Model(store_of(study).state)
    said, truth = (
        "\n".join(summary.conclusion(Answer(model.state))),
        0.5 + bowl(**Answer(model.state).assessment.trial.params),
    )
    low, high = map(float, re.match(rf"Recommended: value about \S+ \(±2σ: {NUMBER} to {NUMBER}", said).groups())
    assert low < truth < high and "perhaps by luck: value 0.25" in said
    assert float(re.search(rf"\({NUMBER}%\) better", said)[1]) == pytest.approx(100 * (1 - truth / 1.58), abs=6)
    assert summary.best(store_of(study).answer) == said.split("\n")[:2]


BOUNDED = {
    "impurity": (lambda x: 8 * math.exp(-7 * x) + 0.02, "minimize", 0, math.inf),
    "yield": (lambda x: 99.8 - 70 * math.exp(-7 * x), "maximize", 0, 100),
    "accuracy": (lambda x: 0.998 - 0.7 * math.exp(-7 * x), "maximize", 0, 1),
    "log-likelihood": (lambda x: -8 * math.exp(-7 * x) - 0.02, "maximize", -math.inf, 0),
}


@pytest.mark.parametrize(("function", "direction", "low", "high"), BOUNDED.values(), ids=BOUNDED)
def test_no_prediction_passes_a_plain_bound(function, direction, low, high):
    space = {"x": Real(0, 1), "y": Real(0, 1)}
    points = [(0, 0.5), (0.1, 0.1), (0.2, 0.9), (0.3, 0.4), (0.45, 0.6), (0.6, 0.2), (0.7, 0.5)]
    study = study_of(space, [(x, y, function(x)) for x, y in points], direction)
    model, grid = belief(study), as_columns(space, [{"x": x, "y": 1} for x in np.linspace(0, 1, 30)])
    predicted, check, why = model.predict(grid), model.validation.predicted, study.ask().why
    estimate, drawn = (
        study.predict({"x": 1, "y": 1})["value"],
        model.draw(grid, 50, np.random.default_rng(0)),
    )
    seen = [predicted.low, predicted.high, check.low, check.high, model.effects["x"].average, drawn.ravel()]
    seen = np.concatenate([*seen, [why.low, why.high, estimate.low, estimate.high]])
    assert low <= seen.min() and seen.max() <= high and {low, high} & {seen.min(), seen.max()}


@pytest.mark.parametrize(("function", "beyond"), [(lambda x: 50 - 80 * x, -30), (lambda x: 40 + 90 * x, 130)])
def test_a_trend_that_has_yet_to_cross_a_round_number_is_not_cut(function, beyond):
    study = study_of({"x": Real(0, 1)}, [(x, function(x)) for x in np.linspace(0, 0.55, 10)])
    estimate = study.predict({"x": 1})["value"]
    assert not 0 <= estimate.mean <= 100 and abs(estimate.mean - beyond) < 25


def test_a_share_of_a_whole_is_never_predicted_below_zero():
    accuracies, sure_of_less = np.array([0.96, 0.96, 0.57, 0.16, 0.1]), Prediction(*np.array([[-3], [-30], [-0.6]]))
    assert plain_bounds(accuracies, sure_of_less) == Bounds(0, 1)
    assert plain_bounds(3 * accuracies, sure_of_less) == Bounds()


def test_one_result_past_a_bound_lifts_it():
    study = study_of({"x": Real(0, 1)}, [(x, 99.8 - 70 * math.exp(-7 * x)) for x in np.linspace(0, 0.7, 8)])
    assert belief(study).bounds.high == 100
    study.add({"x": 0.9}, 100.5)
    assert belief(study).bounds.high == math.inf

"""Learning curves, stopping early and the queue of settings, from Python."""

import json
import math
from itertools import combinations

import pytest

from botui import Choice, Integer, Real, Study
from botui.journal import Journal
from botui.report import status
from botui.study.store import Store
from tests.stores import public, state_of, store_of

PLANE = {"x": Real(0, 1), "y": Real(0, 1)}


EPOCHS = range(1, 31)


def bowl(p):
    return (p["x"] - 0.8) ** 2 + (p["y"] - 0.3) ** 2


def plain(p):
    return (bowl(p) + math.exp(-epoch / 4) - math.exp(-30 / 4) for epoch in EPOCHS)


def slow_winners(p):
    return (bowl(p) + 2 * (bowl(p) < 0.04 and epoch <= 6) + 0.5 / epoch - 0.5 / 30 for epoch in EPOCHS)


def plateaus(p):
    return (bowl(p) + (1.5 - bowl(p)) / (1 + math.exp(1.2 * (epoch - 9 * math.exp(-4 * bowl(p))))) for epoch in EPOCHS)


def late_drop(p):
    return (0.15 + 0.6 * p["x"] + 1 / epoch if epoch <= 15 else 0.25 - 0.25 * p["x"] for epoch in EPOCHS)


def own_patience(p):
    if p["x"] > 0.4:
        return (0.5 + 0.1 / epoch for epoch in range(1, 7))
    return (1.2 * 0.9**epoch for epoch in range(1, 61))


def spiky(p):
    at = 1 + int(p["x"] * 1e6) % 29
    return (loss + 5 * (epoch == at) for epoch, loss in enumerate(plain(p), 1))


def tuned(objective, trials=20, seed=0, space=PLANE, **options):
    study = Study(space, seed=seed, **options)
    study.optimize(objective, trials)
    return study


def reported(study, values):
    trial = study.ask()
    return trial, [study.report(trial, value) for value in values]


@pytest.fixture(scope="module")
def eight_trials():
    return store_of(tuned(plain, 8)).journal.events


@pytest.fixture
def seasoned(eight_trials):
    journal = Journal()
    journal.append(*eight_trials)
    return public(Store(journal))


def test_unpromising_trials_are_stopped_and_are_no_results():
    study = tuned(plain, 25)
    stopped = [trial for trial in study.trials if trial.state == "stopped"]
    assert sum(len(trial.curve) for trial in study.trials) < 0.85 * 25 * 30
    assert study.best.value < 1e-3
    assert study.recommended.state == "done"
    for trial in stopped:
        assert (trial.value, trial.failure, trial.stopped) == (None, None, len(trial.curve))
        assert trial.curve == list(plain(trial.params))[: trial.stopped]
        assert trial.reason.startswith(f"at step {trial.stopped} of 30 it was at")
    worst = max(stopped, key=lambda trial: bowl(trial.params))
    estimate = study.predict(worst.params)["value"]
    assert estimate.low < bowl(worst.params) < estimate.high


@pytest.mark.parametrize("curve", [slow_winners, plateaus, late_drop, own_patience, spiky])
def test_the_optimum_is_mostly_found_whatever_the_shape(curve):
    assert sum(tuned(curve, 25, seed).best.value < 0.01 for seed in range(5)) >= 3


def test_maximising_in_other_units_stops_the_same_trials():
    low, high = tuned(plain, 7), tuned(lambda p: (90 - 50 * loss for loss in plain(p)), 7, direction="maximize")
    assert [trial.stopped for trial in high.trials] == [trial.stopped for trial in low.trials]
    assert any(trial.stopped for trial in low.trials)


@pytest.mark.parametrize("epoch", range(1, 30, 2))
def test_a_spike_does_not_stop_a_winner(seasoned, epoch):
    curve = list(plain({"x": 0.8, "y": 0.3}))
    curve[epoch - 1] = 50
    assert all(reported(seasoned, curve)[1])


def test_a_parameter_that_adds_epochs_is_given_its_chance(tmp_path):
    def train(p):
        return (bowl(p) + 2 / epoch**0.5 for epoch in range(1, p.get("epochs", 20) + 1))

    tuned(train, 12, path=tmp_path / "s")
    more = PLANE | {"epochs": Integer(20, 80)}
    with pytest.raises(ValueError, match="has no parameter epochs; to add it"):
        Study(more, path=tmp_path / "s")
    study = tuned(train, 20, space=more, path=tmp_path / "s", earlier={"epochs": 20})
    assert {trial.params["epochs"] for trial in Study.open(tmp_path / "s").trials[:12]} == {20}
    assert study.best.params["epochs"] > 40


def test_proposals_move_away_from_what_was_stopped():
    study = tuned(plain, 10)
    for _ in range(20):
        trial = study.ask()
        assert not all(study.report(trial, 3 + loss) for loss in plain(trial.params)) or study.tell(trial, 3)
    later = [list(trial.params.values()) for trial in study.trials[10:] if not trial.replicate]
    assert sum(trial.state == "stopped" for trial in study.trials[10:]) >= 15
    assert sum(math.dist(*pair) < 0.005 for pair in combinations(later, 2)) <= 2


def test_a_curve_with_nan_is_saved_and_harms_nothing(tmp_path):
    study = tuned(plain, 6, path=tmp_path / "s")
    trial, _ = reported(study, [0.5, 0.4, math.nan])
    study.tell(trial, math.nan)
    study = Study.open(tmp_path / "s")
    assert study.trials[-1].curve == pytest.approx([0.5, 0.4, math.nan], nan_ok=True)
    as_json = json.loads(json.dumps(status.status_json(store_of(study).answer), allow_nan=False))
    assert as_json["trials"][-1]["curve"] == [0.5, 0.4, None]
    study.optimize(plain, 20)
    assert study.best.value < 0.01


def test_resuming_changes_no_verdict(tmp_path):
    for total in 5, 9, 14:
        study = tuned(plain, total, path=tmp_path / "s")
    whole = tuned(plain, 14)
    assert [(each.params, each.stopped) for each in study.trials] == [
        (each.params, each.stopped) for each in whole.trials
    ]


def test_a_long_curve_is_thinned(tmp_path):
    study = Study(PLANE, path=tmp_path / "s")
    study.optimize(lambda _: (1 / step for step in range(1, 100_002)), 1)
    trial = Study.open(tmp_path / "s").trials[0]
    assert (trial.steps[:512], trial.steps[-1]) == (list(range(1, 513)), 100_001)
    assert trial.curve == [1 / step for step in trial.steps]
    assert len(trial.curve) < 800


def test_reports_count_the_steps_that_they_do_not_save():
    study = Study(PLANE)
    trial, _ = reported(study, range(601))
    assert study.tell(trial, 600).steps[-3:] == [576, 592, 601]


def stopped_in(study):
    for _ in range(5):
        trial = study.ask()
        if not all(study.report(trial, 1.23456 + loss) for loss in plain(trial.params)):
            return trial
        study.tell(trial, trial.curve[-1])
    raise AssertionError("nothing was stopped")


def test_telling_a_step_finishes_no_trial(seasoned):
    trial = stopped_in(seasoned)
    for value in trial.curve[-1], round(trial.curve[-1], 3), trial.curve[0]:
        assert seasoned.tell(trial, value).state == "stopped"
    assert seasoned.tell(trial, 0.7).value == 0.7


def test_a_trial_that_goes_on_regardless_has_its_result(seasoned):
    trial = stopped_in(seasoned)
    assert not seasoned.report(trial, 0.9)
    assert seasoned.tell(trial, 0.9).value == 0.9
    with pytest.raises(ValueError, match="has been told its result"):
        seasoned.report(trial, 0.8)


def test_a_stopped_objective_cleans_up():
    ends = []

    def train(p):
        try:
            yield from plain(p)
        finally:
            ends.append(p)

    study = tuned(train, 10)
    assert (len(ends), bool(state_of(study).stopped_early)) == (10, True)


def test_nothing_is_stopped_without_a_feasible_result_or_with_several_objectives():
    def train(p):
        return ({"loss": loss, "size": 1 + p["x"]} for loss in plain(p))

    goals = {"loss": "minimize"}
    assert len(store_of(tuned(train, 10, objectives=goals, require=["size <= 0"])).state.done) == 10
    both = tuned(train, 10, objectives=goals | {"size": "minimize"})
    assert len(store_of(both).state.done) == 10
    with pytest.raises(ValueError, match="Stopping early takes one objective, and this study has 2"):
        reported(both, [1])


def test_the_queue_comes_first_and_chooses_what_is_not_given(tmp_path):
    space = PLANE | {"solver": Choice(["adam", "sgd"]), "momentum": Real(0, 1, when="solver == 'sgd'")}
    study = tuned(bowl, 15, space=space, path=tmp_path / "s", where=["x + y <= 1.5"])
    for params in {"x": 0.1}, {"momentum": 0.5}, {"x": 0, "y": 0, "solver": "adam"}:
        study.enqueue(params)
    with pytest.raises(ValueError, match="No setting with x=1  y=1 obeys"):
        study.enqueue({"x": 1, "y": 1})
    first, second, third, free = (Study.open(tmp_path / "s").ask() for _ in range(4))
    assert first.params["x"] == 0.1
    assert (second.params["solver"], second.params["momentum"]) == ("sgd", 0.5)
    assert (third.params, free.origin) == ({"x": 0, "y": 0, "solver": "adam"}, "proposed")


def test_the_values_that_are_not_given_are_the_search_s_best():
    study = tuned(bowl, 15)
    study.enqueue({"x": 0.5})
    assert study.ask().params == {"x": 0.5, "y": pytest.approx(0.3, abs=0.05)}


def share_stopped(objective, seed):
    study = tuned(objective, 30, seed)
    assert bowl(study.best.params) < 0.01
    return sum(trial.state == "stopped" for trial in study.trials) / 30


@pytest.mark.parametrize("seed", range(2))
def test_a_trial_that_resumed_from_its_checkpoint_stops_no_stopping(seed):
    calls = iter(range(30))
    assert share_stopped(lambda p: iter(list(plain(p))[20 * (next(calls) == 1) :]), seed) > 0.15


@pytest.mark.parametrize("seed", range(2))
def test_trials_are_stopped_although_the_trainer_has_its_own_patience(seed):
    def train(p):
        length = round(20 + 40 * p["y"])
        return (bowl(p) + math.exp(-8 * epoch / length) for epoch in range(1, length + 1))

    assert share_stopped(train, seed) > 0.15


def test_stopping_early_does_not_drive_the_search_to_the_bounds():
    def at_bounds(stops, seed):
        def loss(p):
            return sum((value - centre) ** 2 for value, centre in zip(p.values(), (0.3, 0.6, 0.45, 0.7), strict=True))

        def train(p):
            return (loss(p) + 1 / epoch for epoch in EPOCHS)

        study = tuned(train if stops else loss, 30, seed, dict.fromkeys("abcd", Real(0, 1)))
        return sum(bool({0, 1} & {*trial.params.values()}) for trial in study.trials)

    stopping, whole = (sum(at_bounds(stops, seed) for seed in range(6)) for stops in (True, False))
    assert stopping <= 1.25 * whole, (stopping, whole)


def test_an_export_keeps_where_each_trial_was_stopped(call, tmp_path):
    old = tuned(plain, 20, path=tmp_path / "old", metric="loss")
    (tmp_path / "t.csv").write_text(call("export", "old").stdout)
    done = call("new", "new", "-p", "x=0..1", "-p", "y=0..1", "--minimize", "loss", "--from", "t.csv")
    assert "Left out" not in done.stderr
    new, stopped = Study.open("new"), [trial for trial in old.trials if trial.state == "stopped"]
    for trial in stopped:
        copy = new.trials[trial.id]
        assert (copy.stopped, copy.curve) == (trial.stopped, trial.curve[-1:])
    worst = max(stopped, key=lambda trial: bowl(trial.params))
    assert new.predict(worst.params)["loss"].mean > bowl(worst.params) / 2


def test_a_run_that_stops_nothing_says_why(call):
    script = "for e in 1 2; do echo epoch $e loss: {x}; done"
    done = call("run", "-p", "x=0..1", "--minimize", "loss", "--stop-early", "-n", 5, "--", "sh", "-c", script)
    assert "No trial was stopped early, since curves of 2 steps are too short to judge." in done.stdout

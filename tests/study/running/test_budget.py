"""Under a budget of time, the search weighs what a trial costs."""

from botui import Real, Study
from botui.core.events import UNLIMITED_TRIALS, Budget, Started, Told
from tests.stores import state_of, store_of

PLANE = {"x": Real(0, 1), "y": Real(0, 1)}


def bowl(p):
    return (p["x"] - 0.8) ** 2 + (p["y"] - 0.3) ** 2


def timed(seed, cost, total=UNLIMITED_TRIALS, seconds=1500):
    """A run under a budget of time, on a clock of its own."""
    study, now = Study(PLANE | {"size": Real(0, 1)}, seed=seed), 1.0
    store_of(study).journal.append(Budget(total, total, seconds=seconds, deadline=now + seconds))
    while now < seconds and state_of(study).ended_count < total:
        trial = study.ask()
        took = cost(trial.params)
        store_of(study).journal.append(
            Started(trial.id, "me", now), Told(trial.id, {"value": bowl(trial.params)}, duration=took)
        )
        now += took
    return study


def test_under_a_budget_of_time_cheap_trials_come_first():
    def cost(p):
        return 30 * 10 ** p["size"]

    by_time, by_trials = (timed(0, cost, total, seconds) for total, seconds in ((UNLIMITED_TRIALS, 2000), (18, 10**6)))
    cost_aware, cost_blind = (sum(trial.duration for trial in study.trials[5:18]) for study in (by_time, by_trials))
    assert cost_aware < 0.7 * cost_blind


def test_a_dear_optimum_is_still_found():
    assert timed(0, lambda p: 200 if bowl(p) < 0.05 else 20, seconds=2000).best.value < 0.005

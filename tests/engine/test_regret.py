"""Small seeded jobs on which the search must do well, each of which one of its parts is there for.

A figure is higher where the search does better. Its bar lies several standard errors below it, since another machine's
rounding sends a search down other paths. What each part is worth is measured by the benchmarks' `--without`.
"""

import math

import moocore
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from botui import Choice, Real, Study
from botui.core.definition import Change
from botui.core.events import UNLIMITED_TRIALS, Budget, Started, Told
from tests.benchmarks import ligands, problems
from tests.benchmarks.parts import WITHOUT
from tests.stores import store_of


def bowl(x, y):
    return (x - 0.5) ** 2 + (y - 0.6) ** 2


def searched(function, trials, seed, size=2):
    study = Study(problems.cube(size), seed=seed)
    study.optimize(lambda params: function(*params.values()), trials)
    return study


def placed(shape, size, seed):
    loss = problems.placed(shape, size, budget=0)(np.random.default_rng(seed)).loss
    return lambda *x: loss(dict(zip(problems.cube(size), x, strict=True)))


def digits(regret):
    return -math.log10(regret + 1e-12)


def points(trials):
    return [list(trial.params.values()) for trial in trials]


def screened(seed, trials, count):
    """One ligand is far better than the rest."""
    rng, sizes = np.random.default_rng(seed), {"ligand": count, "base": 6, "solvent": 6}
    space = {name: Choice([f"{name} {i}" for i in range(size)]) for name, size in sizes.items()}
    factors = dict(zip(space["ligand"].options, rng.permutation([1, *rng.uniform(0.05, 0.5, count - 1)]), strict=True))
    factors |= zip(space["base"].options + space["solvent"].options, rng.uniform(0.6, 1, 12), strict=True)
    study = Study(space, "maximize", seed=seed)
    study.optimize(lambda params: math.prod(map(factors.get, params.values())), trials)
    return study


def many_orders_of_magnitude(seed):
    return digits(bowl(*searched(lambda x, y: math.exp(60 * bowl(x, y)), 16, seed).best.params.values()))


def slanted_valley(seed):
    return digits(searched(placed(problems.ellipsoid, 3, seed), 25, seed, 3).best.value)


def one_absurd_result(seed):
    study = searched(bowl, 8, seed)
    study.add({"x0": 0.4, "x1": 0.5}, -1e3)
    study.optimize(lambda params: bowl(*params.values()), 25)
    return digits(bowl(*study.recommended.params.values()))


def first_trial(seed):
    return -searched(placed(problems.bowl, 12, seed), 1, seed, 12).best.value


def late_results_around_a_hollow(seed):
    return -np.mean([trial.value for trial in searched(placed(problems.cone, 4, seed), 40, seed, 4).trials[25:]])


def ligands_tried(seed):
    return len({trial.params["ligand"] for trial in screened(seed, 25, 20).trials})


def answer_under_noise(seed):
    rng, loss = np.random.default_rng(seed), placed(problems.bowl, 4, seed)
    return digits(loss(*searched(lambda *x: rng.normal(loss(*x), 0.1), 45, seed, 4).recommended.params.values()))


def late_successes_at_an_edge(seed):
    study = searched(lambda x, y: None if x > 0.7 else (y - 0.4) ** 2 - x, 40, seed)
    return sum(trial.state == "done" for trial in study.trials[20:])


def after_narrowing(seed):
    def cone(*x):
        return math.dist(x, (0.4, 0.2, 0.6))

    study = searched(cone, 25, seed, 3)
    store_of(study).define(Change({"x1": Real(0.6, 1)}))
    study.optimize(lambda params: cone(*params.values()), 45)
    return digits(min(trial.value for trial in study.trials[25:]) - 0.4)


def last_digits(seed):
    return digits(searched(bowl, 40, seed).best.value)


def options_in_a_batch(seed):
    study = screened(seed, 5, 12)
    return len({option for _ in range(8) for option in study.ask().params.values()})


def least_gap_in_a_noisy_batch(seed):
    rng = np.random.default_rng(seed)
    study = searched(lambda x, y: rng.normal(bowl(x, y), 0.01), 15, seed)
    return pdist(points(study.ask() for _ in range(8))).min()


def precision_beside_an_end(seed):
    return digits(searched(lambda x, y, z: bowl(x, y) + 0.3 * z, 30, seed, 3).best.value)


def far_corner(seed):
    return -searched(lambda *x: sum(x), 24, seed, 12).best.value


def beside_a_penalty(seed):
    return digits(searched(lambda x, y: 1e9 if x + y < 0.9 else bowl(x, y), 20, seed).best.value)


def traded(function, trials, seed, size=2):
    """The losses of every trial, with two objectives to minimise."""
    study = Study(problems.cube(size), objectives={"a": "minimize", "b": "minimize"}, seed=seed)
    study.optimize(lambda params: dict(zip("ab", function(*params.values()), strict=True)), trials)
    return np.array([list(trial.metrics.values()) for trial in study.trials])


def whole_front(seed):
    return moocore.hypervolume(traded(lambda x, *z: (x, 1 - x**2 + 3 * sum(z)), 16, seed, 4), ref=[1.1, 1.1])


def trials_short_of_a_terrible_end(seed):
    return np.sum(traded(lambda x, y: (x + (y - 0.5) ** 2, math.exp(12 * (1 - x))), 18, seed)[6:, 1] < 3_000)


def spread_of_feasible_settings(seed):
    study = Study(problems.cube(2), require=["value <= 0.1"], seed=seed)
    study.optimize(lambda params: bowl(*params.values()), 16)
    return np.mean(pdist(points(study.trials[9:])))


def trained(curve, trials, seed):
    study = Study(problems.cube(2), seed=seed)
    study.optimize(lambda params: (curve(epoch, *params.values()) for epoch in range(1, 31)), trials)
    return study


def trials_for_the_time(seed):
    """Only the second parameter costs time, and only the first changes the result."""
    study, now = Study(problems.cube(2), seed=seed), 1.0
    store_of(study).journal.append(Budget(UNLIMITED_TRIALS, UNLIMITED_TRIALS, seconds=1000, deadline=1001))
    while now < 1001:
        trial = study.ask()
        x, y = trial.params.values()
        told = Told(trial.id, {"value": bowl(x, 0)}, duration=20 * 10**y)
        store_of(study).journal.append(Started(trial.id, "runner", now), told)
        now += told.duration
    return len(study.trials)


def bowl_of_mostly_stopped_trials(seed):
    return digits(trained(lambda epoch, x, y: bowl(x, y) + 0.02 / epoch - 0.02 / 30, 20, seed).best.value)


def winner_that_trails_at_first(seed):
    study = trained(lambda epoch, x, y: bowl(x - 0.3, y) + 2 * (bowl(x - 0.3, y) < 0.04 and epoch < 7), 20, seed)
    return digits(study.best.value)


def ranks_of_a_batch(make, seed, known, **others):
    """The ranks of five proposed ligands, in digits: 0 is the last of a thousand, and 3 the first."""
    table, yields = make(rng := np.random.default_rng(seed))
    study = Study({"ligand": ligands.described(table), **others}, "maximize", seed=seed)
    for row in range(known):
        study.add({"ligand": f"L{row}"} | {name: rng.random() for name in others}, yields[row])
    batch = [yields[int(study.ask().params["ligand"][1:])] for _ in range(5)]
    return [digits(np.mean(yields >= each)) for each in batch]


def ligands_with_hidden_properties(seed):
    return max(ranks_of_a_batch(lambda rng: ligands.mixed(rng, 1_000, 50, ligands.slope), seed, 15))


def ligands_with_idle_descriptors(seed):
    return max(ranks_of_a_batch(lambda rng: ligands.needles(rng, 1_000, 100, ligands.slope), seed, 25))


def one_ligand_among_thousands(seed):
    return ranks_of_a_batch(lambda rng: ligands.needles(rng, 2_000, 2, ligands.slope), seed, 25, heat=Real(0, 1))[0]


def batch_of_ligands_near_a_peak(seed):
    return np.mean(ranks_of_a_batch(lambda rng: ligands.needles(rng, 1_000, 4, ligands.peak, 4), seed, 30))


JOBS = {  # for each figure, the number of seeds and the bar for their mean
    many_orders_of_magnitude: (2, 4.5),
    slanted_valley: (3, 1.7),
    one_absurd_result: (1, 5),
    first_trial: (4, -2.4),
    late_results_around_a_hollow: (5, -0.39),
    ligands_tried: (10, 11.4),
    precision_beside_an_end: (4, 7.4),
    answer_under_noise: (12, 1.4),
    late_successes_at_an_edge: (1, 6),
    after_narrowing: (6, 6.9),
    last_digits: (8, 9.1),
    options_in_a_batch: (24, 11.6),
    least_gap_in_a_noisy_batch: (4, 0.02),
    far_corner: (6, -0.5),
    beside_a_penalty: (8, 4.9),
    whole_front: (3, 0.33),
    trials_short_of_a_terrible_end: (3, 5.5),
    spread_of_feasible_settings: (1, 0.2),
    trials_for_the_time: (8, 13),
    bowl_of_mostly_stopped_trials: (1, 4),
    winner_that_trails_at_first: (1, 2.7),
    ligands_with_hidden_properties: (2, 1.9),
    ligands_with_idle_descriptors: (4, 2.2),
    one_ligand_among_thousands: (3, 2.9),
    batch_of_ligands_near_a_peak: (3, 1.95),
}


@pytest.mark.parametrize("figure", JOBS, ids=lambda figure: figure.__name__)
def test_the_search_clears_the_bar(figure):
    seeds, bar = JOBS[figure]
    assert np.mean([figure(seed) for seed in range(seeds)]) > bar


@pytest.mark.parametrize("part", WITHOUT)
def test_each_ablation_of_the_benchmarks_runs(part):
    study = Study({"x": Real(0, 1), "kind": Choice(["a", "b"])}, seed=0)
    with WITHOUT[part]():
        study.optimize(lambda params: params["x"] ** 2 + (params["kind"] == "a"), 6)
    assert study.trials[-1].why

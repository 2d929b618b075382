"""Each part of the search has a small seeded job that it passes, and that fails when the part is taken out.

A figure is higher where the search does better. Its bar lies about midway between the two, several standard errors
from both, since another machine's rounding sends a search down other paths. A part that stops paying should go.
"""

import math

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from botui import Choice, Real, Study
from botui.core.definition import Change
from tests.benchmarks import problems
from tests.benchmarks.parts import WITHOUT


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


def screened(seed, trials, ligands):
    """One ligand is far better than the rest."""
    rng, sizes = np.random.default_rng(seed), {"ligand": ligands, "base": 6, "solvent": 6}
    space = {name: Choice([f"{name} {i}" for i in range(size)]) for name, size in sizes.items()}
    factors = dict(
        zip(space["ligand"].options, rng.permutation([1, *rng.uniform(0.05, 0.5, ligands - 1)]), strict=True)
    )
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


def first_trials(seed):
    return -np.mean([trial.value for trial in searched(placed(problems.bowl, 12, seed), 8, seed, 12).trials])


def six_ranges(seed):
    return digits(searched(placed(problems.skewed, 6, seed), 35, seed, 6).best.value)


def ligands_tried(seed):
    return len({trial.params["ligand"] for trial in screened(seed, 25, 20).trials})


def late_spread_under_noise(seed):
    rng = np.random.default_rng(seed)
    return np.median(pdist(points(searched(lambda x, y: rng.normal(bowl(x, y), 0.02), 40, seed).trials[20:])))


def late_successes_at_an_edge(seed):
    study = searched(lambda x, y: None if x > 0.7 else (y - 0.4) ** 2 - x, 40, seed)
    return sum(trial.state == "done" for trial in study.trials[20:])


def after_narrowing(seed):
    def cone(*x):
        return math.dist(x, (0.4, 0.2, 0.6))

    study = searched(cone, 25, seed, 3)
    study.define(Change({"x1": Real(0.6, 1)}))
    study.optimize(lambda params: cone(*params.values()), 45)
    return digits(min(trial.value for trial in study.trials[25:]) - 0.4)


def deeper_well(seed):
    def wells(params):
        x = params.values()
        return -0.8 * math.exp(-30 * math.dist(x, (0.4, 0.5)) ** 2) - math.exp(-60 * math.dist(x, (0.85, 0.15)) ** 2)

    study = Study(problems.cube(2), seed=seed)
    for x in np.random.default_rng(seed).normal((0.4, 0.5), 0.1, (10, 2)):
        params = dict(zip(problems.cube(2), x, strict=True))
        study.add(params, wells(params))
    study.optimize(wells, 50)
    return -study.best.value


def last_digits(seed):
    return digits(searched(bowl, 40, seed).best.value)


def options_in_a_batch(seed):
    study = screened(seed, 5, 12)
    return len({option for _ in range(8) for option in study.ask().params.values()})


def fourth_batch(seed):
    study, loss = Study(problems.cube(2), seed=seed), placed(problems.skewed, 2, seed)
    for _ in range(4):
        batch = [study.tell(trial, loss(*trial.params.values())) for trial in [study.ask() for _ in range(8)]]
    return digits(np.median([trial.value for trial in batch]))


def least_gap_in_a_noisy_batch(seed):
    rng = np.random.default_rng(seed)
    study = searched(lambda x, y: rng.normal(bowl(x, y), 0.01), 15, seed)
    return pdist(points(study.ask() for _ in range(8))).min()


def far_corner(seed):
    return min(digits(searched(lambda *x: sum(x), 16, seed, 12).best.value), 6)


JOBS = {  # the figure, the number of seeds, and the bar for their mean
    "warp": (many_orders_of_magnitude, 2, 4.5),
    "rotation": (slanted_valley, 3, 3),
    "outliers": (one_absurd_result, 1, 5),
    "central start": (first_trials, 2, -3),
    "pessimism": (six_ranges, 10, 2.85),
    "optimism": (ligands_tried, 10, 11.4),
    "boldness": (ligands_tried, 48, 12.25),
    "noise discount": (late_spread_under_noise, 5, 0.045),
    "chance of success": (late_successes_at_an_edge, 1, 6),
    "barrier": (late_successes_at_an_edge, 1, 6),
    "narrowing": (after_narrowing, 2, 5.7),
    "restart": (deeper_well, 5, 0.95),
    "refining in turns": (last_digits, 8, 8.75),
    "kriging believer": (options_in_a_batch, 24, 11.6),
    "lowered incumbent": (fourth_batch, 4, 0.7),
    "crowding": (least_gap_in_a_noisy_batch, 4, 0.02),
    "gradient ascent": (far_corner, 6, 2),
}


@pytest.mark.parametrize("part", WITHOUT)
def test_each_part_pays(part):
    figure, seeds, bar = JOBS[part]
    whole = np.mean([figure(seed) for seed in range(seeds)])
    with WITHOUT[part]():
        without = np.mean([figure(seed) for seed in range(seeds)])
    assert whole > bar > without

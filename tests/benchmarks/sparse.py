"""How readily the search finds recipes of three ingredients under `count(...) <= 3`.

    python -m tests.benchmarks.sparse [--seeds 10] [--first-seed 100] [--jobs ...]

Each seed draws its own job, whose optimum is known exactly. The search was developed on seeds below 100.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from botui import Real, Study

BUDGET, USED, MAX_DIGITS = 50, 3, 5


@dataclass(frozen=True)
class Job:
    size: int  # how many ingredients there are, each from 0 to 1
    regret: Callable[[np.ndarray], float]
    is_sparse_anyway: bool  # whether the optimum is the same without the count
    is_mixture: bool = False


def additives(size, others_help, rng):
    """Each additive does most at a dose of its own. All of them help, or else three do and the rest harm."""
    doses, effects = rng.uniform(0.2, 0.8, size), rng.uniform(0.1, 1, size)
    if not others_help:
        effects[rng.permutation(size)[USED:]] *= -1
    best = np.sort(effects)[-USED:].sum()
    return Job(size, lambda x: best - effects @ (x / doses * np.exp(1 - x / doses)), not others_help)


def blend(size, rng):
    """Match eight properties of a blend of three ingredients. Properties blend linearly, and the shares add to 1."""
    properties, target = rng.standard_normal((8, size)), np.zeros(size)
    target[rng.permutation(size)[:USED]] = rng.dirichlet([4] * USED)
    return Job(size, lambda x: np.sum((properties @ (x - target)) ** 2), is_sparse_anyway=True, is_mixture=True)


JOBS = {
    "10-help": partial(additives, 10, True),
    "3-of-10-help": partial(additives, 10, False),
    "3-of-30-help": partial(additives, 30, False),
    "blend-10": partial(blend, 10),
    "blend-30": partial(blend, 30),
}


def random_regrets(job, count, rng):
    """The regrets of random recipes of three ingredients."""
    recipes = np.zeros((count, job.size))
    for recipe in recipes:
        recipe[rng.permutation(job.size)[:USED]] = rng.dirichlet([1] * USED) if job.is_mixture else rng.random(USED)
    return np.array([job.regret(recipe) for recipe in recipes])


def search(job, limit, seed):
    """The least regret of a study, and its CPU seconds a proposal. `limit` is "count", "linear" or None."""
    space = {f"x{index}": Real(0, 1) for index in range(job.size)}
    total = " + ".join(space)
    where = [f"{total} == 1"] if job.is_mixture else [f"{total} <= {USED}"] if limit == "linear" else []
    if limit == "count":
        where.append(f"count({', '.join(space)}) <= {USED}")
    study = Study(space, where=where, seed=seed)
    start = time.process_time()
    study.optimize(lambda params: job.regret(np.array(list(params.values()))), BUDGET)
    return min(trial.value for trial in study.trials), (time.process_time() - start) / BUDGET


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    options = parser.parse_args()
    print("|Job|`count()`|Without it|Linear limit|Random|CPU with `count()`|With a linear limit|")
    for name in options.jobs:
        digits, seconds = [], []
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            rng = np.random.default_rng(seed)
            job = JOBS[name](rng)
            blind = random_regrets(job, 100 * BUDGET, rng)
            counted, linear = search(job, "count", seed), search(job, "linear", seed)
            plain = linear if job.is_mixture or not job.is_sparse_anyway else search(job, None, seed)
            regrets = [counted[0], plain[0], linear[0], np.median(blind.reshape(-1, BUDGET).min(axis=1))]
            shares = np.array(regrets) / np.median(blind)
            digits.append(-np.log10(np.maximum(shares, 10.0**-MAX_DIGITS)))
            seconds.append([counted[1], linear[1]])
        errors = np.std(digits, axis=0, ddof=1) / options.seeds**0.5
        cells = [f"{mean:.2f} ± {error:.2f}" for mean, error in zip(np.mean(digits, axis=0), errors, strict=True)]
        if not job.is_sparse_anyway:  # without the count it is another job
            cells[1:3] = "", ""
        print("", name, *cells, *(f"{1e3 * mean:.0f} ms" for mean in np.mean(seconds, axis=0)), "", sep="|", flush=True)


if __name__ == "__main__":
    main()

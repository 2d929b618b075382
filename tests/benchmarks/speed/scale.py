"""How the cost of a proposal grows with the study: python -m tests.benchmarks.speed.scale

Each row runs in a process of its own, so that its peak memory is its own.
"""

import multiprocessing
import resource
import sys
import time
from functools import partial

import numpy as np

import botui.engine.search  # noqa: F401 (loaded here, so that the first proposal does not pay for it)
from botui import Real, Study
from botui.core.events import Asked, Told
from tests.stores import store_of

SIZES = [(200, 10), (2_000, 10), (200, 50), (2_000, 50), (100_000, 10), (100_000, 50)]  # trials, parameters
GOALS = [(1, 0), (2, 0), (4, 5), (6, 20)]  # objectives and requirements, with 500 trials of 10 parameters


def loss(params):
    z = np.array(list(params.values())) - 0.3
    return float(np.sum(z**2 / np.arange(1, len(z) + 1)) + 0.1 * np.sin(9 * z[0]) * z[1])


def outcomes(params, count):
    """Each is the loss around a centre of its own."""
    shifts = np.random.default_rng(1).uniform(0, 0.4, (count, len(params))) * (np.arange(count) > 0)[:, None]
    return {
        f"y{i}": loss(dict(zip(params, list(params.values()) - shift, strict=True))) for i, shift in enumerate(shifts)
    }


def timed(action):
    start = time.process_time()
    action()
    return 1000 * (time.process_time() - start)


def measure(trials, parameters, objectives=1, requirements=0):
    space, result = {f"x{i}": Real(0, 1) for i in range(parameters)}, partial(outcomes, count=objectives + requirements)
    require = [f"y{objectives + i} <= 0.6" for i in range(requirements)]
    study = Study(space, objectives={f"y{i}": "minimize" for i in range(objectives)}, require=require, seed=0)
    rng = np.random.default_rng(0)
    rows = [dict(zip(store_of(study).state.space, rng.random(parameters).tolist(), strict=True)) for _ in range(trials)]
    store_of(study).journal.append(*(e for i, row in enumerate(rows) for e in (Asked(i, row), Told(i, result(row)))))

    cold = timed(lambda: [study.ask() for _ in range(5)])
    for trial in store_of(study).state.pending:
        study.tell(trial, result(trial.params))
    warm = np.median([timed(lambda: study.tell(trial := study.ask(), result(trial.params))) for _ in range(9)])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return f"| {trials:,} | {parameters} | {objectives} + {requirements} | {warm:,.0f} | {cold:,.0f} | {peak:,.0f} |"


if __name__ == "__main__":
    print(
        "| Trials | Parameters | Objectives + requirements | One proposal, ms | First five, ms | Peak memory, MB |\n"
        + "| --- " * 6
        + "|"
    )
    for size in [*SIZES, *((500, 10, *goals) for goals in GOALS), (5_000, 10, 4, 5)]:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.apply(measure, size), flush=True)

"""How the cost of a proposal grows with the study: python -m tests.benchmarks.scale

Each row runs in a process of its own, so that its peak memory is its own.
"""

import multiprocessing
import resource
import sys
import time

import numpy as np

import botui.engine.search  # noqa: F401 (loaded here, so that the first proposal does not pay for it)
from botui import Real, Study
from botui.core.events import Asked, Told

SIZES = [(200, 10), (2_000, 10), (200, 50), (2_000, 50), (100_000, 10), (100_000, 50)]  # trials, parameters


def loss(params):
    z = np.array(list(params.values())) - 0.3
    return float(np.sum(z**2 / np.arange(1, len(z) + 1)) + 0.1 * np.sin(9 * z[0]) * z[1])


def timed(action):
    start = time.process_time()
    action()
    return 1000 * (time.process_time() - start)


def measure(trials, parameters):
    study = Study({f"x{i}": Real(0, 1) for i in range(parameters)}, seed=0)
    rng = np.random.default_rng(0)
    rows = [dict(zip(study.state.space, rng.random(parameters).tolist(), strict=True)) for _ in range(trials)]
    study.journal.append(*(e for i, row in enumerate(rows) for e in (Asked(i, row), Told(i, {"value": loss(row)}))))

    cold = timed(lambda: [study.ask() for _ in range(5)])
    for trial in study.state.pending:
        study.tell(trial, loss(trial.params))
    warm = np.median([timed(lambda: study.tell(trial := study.ask(), loss(trial.params))) for _ in range(9)])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return f"| {trials:,} | {parameters} | {warm:,.0f} | {cold:,.0f} | {peak:,.0f} |"


if __name__ == "__main__":
    print("| Trials | Parameters | One proposal, ms | First five, ms | Peak memory, MB |\n" + "| --- " * 5 + "|")
    for size in SIZES:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.apply(measure, size), flush=True)

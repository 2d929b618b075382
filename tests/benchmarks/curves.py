"""Stopping early against never stopping, on real trainings, for the same number of epochs.

    python -m tests.benchmarks.curves [--seeds 10] [--jobs network ...]

docs/reference/figures.md has the figures.
"""

import argparse
import warnings
from functools import cache

import numpy as np
from sklearn import datasets
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from botui import Choice, Integer, Real, Study

TRAININGS = 20  # the budget, in whole ones
NETWORK = {
    "solver": Choice(["adam", "sgd"]),
    "rate": Real(1e-4, 1, log=True),
    "momentum": Real(0, 0.99, when="solver == 'sgd'"),
    "width": Integer(8, 128, log=True),
    "decay": Real(1e-6, 1, log=True),
}
BOOSTING = {
    "learning_rate": Real(0.01, 1, log=True),
    "max_depth": Integer(1, 8),
    "subsample": Real(0.2, 1),
    "min_samples_leaf": Integer(1, 50, log=True),
    "max_features": Real(0.1, 1),
}


@cache
def digits():
    x, y = datasets.load_digits(return_X_y=True)
    return train_test_split(np.float32(x / 16), y, train_size=600, random_state=0)


@cache
def hills():
    return train_test_split(*datasets.make_friedman1(800, noise=1, random_state=0), train_size=300, random_state=0)


def network(solver, rate, width, decay, momentum=0.9):
    """Train a small network, whose learning curves jitter, overfit and diverge."""
    x, held_out, y, truth = digits()
    model = MLPClassifier(
        [width], solver=solver, learning_rate_init=rate, momentum=momentum, alpha=decay, batch_size=50, random_state=0
    )
    for _ in range(30):
        model.partial_fit(x, y, classes=range(10))
        yield log_loss(truth, model.predict_proba(held_out))


def boosting(**params):
    """The curves that end best start slowly, since they have a low learning rate."""
    x, held_out, y, truth = hills()
    model = GradientBoostingRegressor(n_estimators=100, random_state=0, **params).fit(x, y)
    return (np.mean((predicted - truth) ** 2) for predicted in model.staged_predict(held_out))


JOBS = {"network": (NETWORK, network, 30), "boosting": (BOOSTING, boosting, 100)}


def play(job, seed, stop_early):
    """The best result after each epoch of the budget, and the number of trials."""
    space, train, epochs = JOBS[job]
    study, bests = Study(space, seed=seed), [np.inf]
    while len(bests) <= TRAININGS * epochs:
        trial = study.ask()
        for loss in train(**trial.params):
            bests.append(bests[-1])
            if stop_early and not study.report(trial, loss):
                break
        else:
            study.tell(trial, loss)
            bests[-1] = min(bests[-1], loss)
    return bests[1 : TRAININGS * epochs + 1], len(study.trials)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    for job in args.jobs:
        (whole, _), (early, trials) = (zip(*(play(job, seed, way) for seed in seeds), strict=True) for way in (0, 1))
        whole, early = (np.exp(np.mean(np.log(each), axis=0)) for each in (whole, early))
        matched = np.flatnonzero(early <= whole[-1])
        share = f"after {(matched[0] + 1) / len(early):.0%} of the epochs" if len(matched) else "never"
        print(f"{job}: {whole[-1]:.4g} whole; {early[-1]:.4g} in {np.mean(trials):.0f} trials, and level {share}")


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()

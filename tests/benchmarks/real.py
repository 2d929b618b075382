"""Race botui against Optuna's two samplers and random search on the real jobs of jobs.py.

    python -m tests.benchmarks.real [--seeds 10] [--entrants botui random] [--jobs xz ...] [--without optimism]

The rivals need the `race` extra. docs/reference/figures.md defines the figures.
"""

import time

import numpy as np
from msgspec.structs import replace

from botui import Study
from tests.benchmarks import race
from tests.benchmarks.jobs import JOBS

BUDGET, BLIND_GUESSES = 60, 100
MAX_DIGITS = 2.5  # finer than this, measurements cannot tell settings apart


def play(name, job, seed, blind):
    """The true loss of each trial and of the answer, and the CPU seconds of a proposal in the second half."""
    study, rng = Study(job.space, seed=seed), np.random.default_rng([seed, 2])
    flat = {key: replace(parameter, when=None) for key, parameter in job.space.items()}  # GPSampler models no other
    trials = race.trials_of(study) if name == "botui" else race.ENTRANTS[name](flat, seed)
    truths, results, seconds = [], [], []
    for _ in range(BUDGET):
        began = time.process_time()
        params, tell = next(trials)
        seconds.append(time.process_time() - began)
        truths.append(job.truth(params))
        results.append(rng.choice(job.repeats(params)))
        # Optuna learns nothing from a failed trial, so it is told the worst blind guess.
        tell(results[-1] if name == "botui" else np.nan_to_num(results[-1], nan=np.nanmax(blind)))
    answer = study.recommended.id if name == "botui" else np.nanargmin(results)
    return [*np.fmin.accumulate(truths), truths[answer]], np.mean(seconds[BUDGET // 2 :])


def digits(losses, job, blind):
    """The optimum is taken to be the best setting that any run has found."""
    optimum, median = np.nanmin([each.mean() for each in job.known.values()]), np.nanmedian(blind)
    return -np.log10(np.fmin((losses - optimum) / (median - optimum), 1).clip(10**-MAX_DIGITS))


def main():
    arguments = race.parse(__doc__, "--jobs", JOBS)
    shape = len(arguments.jobs), arguments.seeds
    scores = {name: np.zeros((*shape, BUDGET + 1)) for name in arguments.entrants}
    seconds = {name: np.zeros(shape) for name in arguments.entrants}
    with race.level_field(arguments):
        for index, job in enumerate(map(JOBS.get, arguments.jobs)):
            guesses = race.random(job.space, 10**6)
            blind = [job.truth(next(guesses)[0]) for _ in range(BLIND_GUESSES)]
            for seed in range(arguments.seeds):
                for name in scores:
                    scores[name][index, seed], seconds[name][index, seed] = play(name, job, seed, blind)
            for losses in scores.values():
                losses[index] = digits(losses[index], job, blind)
    race.report(arguments.jobs, {name: each[..., :BUDGET] for name, each in scores.items()}, seconds)
    print("| Digits of the answer |", " | ".join(f"{each[..., -1].mean():.2f}" for each in scores.values()), "|")


if __name__ == "__main__":
    main()

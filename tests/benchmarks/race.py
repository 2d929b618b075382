"""Race botui against Optuna's two samplers and random search, all at their default settings.

    python -m tests.benchmarks.race [--seeds 10] [--entrants botui random] [--problems well-4 ...] [--without warp]

The rivals need the `race` extra. docs/reference/figures.md defines the figures.
"""

import argparse
import math
import time
import warnings
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from botui import Choice, Integer, Study
from botui.engine.space.encoding import Encoding
from tests.benchmarks.parts import WITHOUT
from tests.benchmarks.problems import PROBLEMS

MAX_DIGITS = 5


# An entrant is a generator of trials: params, and a function that takes their result.
def botui(space, seed):
    return trials_of(Study(space, seed=seed))


def trials_of(study):
    while True:
        trial = study.ask()
        yield trial.params, partial(study.tell, trial)


def random(space, seed):
    encoding, rng = Encoding(space), np.random.default_rng([seed, 1])
    while True:
        yield encoding.params(encoding.from_cube(rng.random((1, len(space))))[0]), lambda value: None


def distribution(parameter):
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    if isinstance(parameter, Choice):
        return CategoricalDistribution(parameter.options)
    kind = IntDistribution if isinstance(parameter, Integer) else FloatDistribution
    return kind(parameter.low, parameter.high, log=parameter.log)


def optuna(sampler, space, seed, **settings):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=getattr(optuna.samplers, sampler)(seed=seed, **settings))
    distributions = {name: distribution(p) for name, p in space.items()}
    while True:
        trial = study.ask(distributions)
        yield trial.params, partial(study.tell, trial)


ENTRANTS = {
    "botui": botui,
    "GPSampler": partial(optuna, "GPSampler"),
    "TPE": partial(optuna, "TPESampler", constant_liar=True),  # as Optuna advises for batches
    "random": random,
}


def play(entrant, problem, seed):
    """The digits gained after each hundredth of the budget, and the CPU seconds of a proposal in its second half."""
    guesses = random(problem.space, seed + 10**6)
    blind = np.nanmedian([problem.loss(next(guesses)[0]) for _ in range(300)])
    trials, rng, losses, clock = entrant(problem.space, seed), np.random.default_rng([seed, 2]), [], []
    while len(losses) < problem.budget:
        for params, tell in [next(trials) for _ in range(problem.batch)]:
            losses.append(problem.loss(params))
            clock.append(time.process_time())
            tell(losses[-1] + problem.noise * rng.normal() + 1000 * blind * (rng.random() < problem.wild))
    left = np.fmin(np.fmin.accumulate(losses) / blind, 1).clip(10.0**-MAX_DIGITS)
    hundredths = [math.ceil(share * problem.budget / 100) - 1 for share in range(1, 101)]
    return -np.log10(left[hundredths]), np.diff(clock)[problem.budget // 2 - 1 :].mean()


def report(titles, curves, seconds):
    """A Markdown table. Each entrant's curves are indexed by problem, seed and step of the budget."""

    def row(label, cell):
        print(f"| {label} | {' | '.join(cell(name) for name in curves)} |")

    def mean(finals):  # of problems by seeds, with its standard error
        return f"{finals.mean():.2f} ± {math.sqrt(finals.var(axis=1, ddof=1).mean() / finals.size):.2f}"

    def match(name):
        ahead = np.flatnonzero(curves["botui"].mean(axis=(0, 1)) >= curves[name][..., -1].mean())
        return "" if name == "botui" else f"{(ahead[0] + 1) / curves[name].shape[-1]:.0%}" if len(ahead) else "never"

    row("Problem", str)
    row("---", lambda name: "---")
    for index, title in enumerate(titles):
        row(title, lambda name, index=index: mean(curves[name][[index], :, -1]))
    row("**Final digits**", lambda name: mean(curves[name][..., -1]))
    row("Anytime digits", lambda name: f"{curves[name].mean():.2f}")
    if "botui" in curves:
        row("Budget that botui needs to match", match)
    if seconds:
        row("CPU ms per proposal", lambda name: f"{1000 * np.median(seconds[name], axis=1).mean():.1f}")


def parse(description, option, problems, keeps=False):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=10, help="at least 2")
    parser.add_argument("--entrants", nargs="+", choices=ENTRANTS, default=list(ENTRANTS))
    parser.add_argument(option, nargs="+", choices=problems, default=list(problems))
    parser.add_argument("--without", choices=WITHOUT, help="take this part out of botui's search")
    if keeps:
        parser.add_argument("--keep", type=Path, help="keep each run in this folder, and repeat none that is there")
    return parser.parse_args()


@contextmanager
def level_field(arguments):
    """One thread for every entrant."""
    if "GPSampler" in arguments.entrants:
        import torch

        torch.set_num_threads(1)
    warnings.filterwarnings("ignore", module="optuna")
    with threadpool_limits(1), WITHOUT.get(arguments.without, nullcontext)():
        yield


def main():
    arguments = parse(__doc__, "--problems", PROBLEMS)
    shape = len(arguments.problems), arguments.seeds
    curves = {name: np.zeros((*shape, 100)) for name in arguments.entrants}
    seconds = {name: np.zeros(shape) for name in arguments.entrants}
    with level_field(arguments):
        for index, seed in np.ndindex(shape):  # the entrants take turns, so that all meet the same load
            problem = PROBLEMS[arguments.problems[index]](np.random.default_rng([seed, 3]))
            for name in curves:
                curves[name][index, seed], seconds[name][index, seed] = play(ENTRANTS[name], problem, seed)
    report(arguments.problems, curves, seconds)


if __name__ == "__main__":
    main()

"""Race botui on jobs with several objectives, requirements or a target, none of which the search was tuned on.

    python -m tests.benchmarks.trade_offs [--seeds 10] [--entrants botui random] [--problems reactor ...]

The rivals need the `race` extra. A run's digits are those of the best known hypervolume that its feasible trials cover.
What is best known comes from all the runs together, and on formulas from a long run of differential evolution too.
"""

import lzma
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from inspect import getsource

import moocore
import numpy as np
from scipy.optimize import differential_evolution
from sklearn import datasets
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import train_test_split

from botui import Choice, Integer, Real, Study
from botui.engine.space.encoding import Encoding
from tests.benchmarks import race
from tests.stores import store_of

BUDGET, BLIND, MAX_DIGITS = 40, 200, 4
SCALARISATIONS = 60


@dataclass(frozen=True)
class Job:
    space: dict
    measure: Callable[..., dict]
    objectives: dict
    require: tuple = ()
    is_formula: bool = True

    def study(self, seed=0):
        return Study(self.space, objectives=self.objectives, require=self.require, seed=seed)


def reactor(kelvin, minutes, catalyst):
    """A → B → C, both of first order. B is the product."""
    first = catalyst**0.7 * 0.05 * math.exp(6_000 * (1 / 340 - 1 / kelvin))
    second = 0.004 * math.exp(9_000 * (1 / 340 - 1 / kelvin))
    left = math.exp(-first * minutes)
    product = first / (second - first) * (left - math.exp(-second * minutes))
    cost = 3 * catalyst + minutes * (kelvin - 280) / 2_000
    return {"yield": 100 * product, "cost": cost, "purity": 100 * product / (1 - left)}


def spring(wire, coil, turns):
    """The coil spring of Belegundu and Arora."""
    shear = (4 * coil**2 - wire * coil) / (12_566 * (coil * wire**3 - wire**4)) + 1 / (5_108 * wire**2)
    return {
        "weight": (turns + 2) * coil * wire**2,
        "deflection": coil**3 * turns / (71_785 * wire**4),
        "shear": shear,
        "surge": 140.45 * wire / (coil**2 * turns),
    }


def paint(resin, solvent, filler, thickener):
    viscosity = 20 * math.exp(4 * resin - 3 * solvent + 2.5 * filler) * (1 + 40 * thickener)
    gloss = 95 * resin / (resin + 0.6 * filler + 0.05) - 300 * thickener - 20 * (solvent - 0.3) ** 2
    return {"viscosity": viscosity, "gloss": gloss, "price": 6 * resin + solvent + 0.4 * filler + 30 * thickener}


def sites(**place):
    """The distances to four points in five dimensions."""
    corners = np.random.default_rng(0).uniform(0.2, 0.8, (4, len(place)))
    return {f"to {index}": math.dist(place.values(), corner) for index, corner in enumerate(corners)}


@cache
def forest(**settings):
    train_x, test_x, train_y, test_y = train_test_split(*datasets.load_diabetes(return_X_y=True), random_state=0)
    model = RandomForestRegressor(random_state=0, **settings).fit(train_x, train_y)
    return {"error": np.mean((model.predict(test_x) - test_y) ** 2), "nodes": sum(t.tree_.node_count for t in model)}


@cache
def xz(dictionary, **settings):
    """Compress a file with xz. The time is that of the fastest of three runs, and is measured only once."""
    text, seconds = getsource(np.ma.core).encode()[:100_000], []
    for _ in range(3):
        start = time.process_time()
        packed = lzma.compress(text, filters=[{"id": lzma.FILTER_LZMA2, "dict_size": 2**dictionary, **settings}])
        seconds.append(time.process_time() - start)
    return {"size": len(packed), "time": min(seconds)}


REACTOR = {"kelvin": Real(300, 400), "minutes": Real(2, 240, log=True), "catalyst": Real(0.1, 5, log=True)}
FOREST = {
    "n_estimators": Integer(1, 40, log=True),
    "max_depth": Integer(1, 12),
    "min_samples_leaf": Integer(1, 60, log=True),
    "max_features": Integer(1, 10),
}
XZ = {
    "dictionary": Integer(12, 22),
    "mode": Choice([lzma.MODE_FAST, lzma.MODE_NORMAL]),
    "mf": Choice([lzma.MF_HC3, lzma.MF_HC4, lzma.MF_BT2, lzma.MF_BT3, lzma.MF_BT4]),
    "nice_len": Integer(4, 273, log=True),
    "depth": Integer(1, 200, log=True),
    "pb": Integer(0, 4),
}
JOBS = {
    "reactor": Job(REACTOR, reactor, {"yield": "maximize", "cost": "minimize"}, ("purity >= 95",)),
    "spring": Job(
        {"wire": Real(0.05, 0.2), "coil": Real(0.25, 1.3), "turns": Real(2, 15)},
        spring,
        {"weight": "minimize"},
        ("deflection >= 1", "shear <= 1", "surge >= 1"),
    ),
    "paint": Job(
        {"resin": Real(0.1, 0.9), "solvent": Real(0, 0.6), "filler": Real(0, 0.7), "thickener": Real(0, 0.05)},
        paint,
        {"viscosity": 300, "gloss": "maximize", "price": "minimize"},
    ),
    "sites": Job(dict.fromkeys("abcde", Real(0, 1)), sites, {f"to {index}": "minimize" for index in range(4)}),
    "forest": Job(FOREST, forest, {"error": "minimize", "nodes": "minimize"}, is_formula=False),
    "small forest": Job(FOREST, forest, {"error": "minimize"}, ("nodes <= 100",), is_formula=False),
    "xz": Job(XZ, xz, {"size": "minimize", "time": "minimize"}, is_formula=False),
}


def losses_and_violations(definition, result):
    """A result's losses, and its violations of the requirements, which are met at zero or below."""
    outcomes = definition.outcomes.values()
    losses = [float(each.losses(result[each.metric])) for each in outcomes if each.objective]
    return losses, [-float(each.slack(result[each.metric])) for each in outcomes if each.requirements]


def botui(job, measure, seed):
    job.study(seed).optimize(measure, BUDGET)


def random(job, measure, seed, count=BUDGET):
    for _, (params, _) in zip(range(count), race.random(job.space, seed), strict=False):
        measure(params)


def optuna(sampler):
    def run(job, measure, seed):
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        definition, directions = store_of(job.study()).state.definition, ["minimize"] * len(job.objectives)
        study = optuna.create_study(directions=directions, sampler=getattr(optuna.samplers, sampler)(seed=seed))
        for _ in range(BUDGET):
            trial = study.ask({name: race.distribution(each) for name, each in job.space.items()})
            losses, violations = losses_and_violations(definition, measure(trial.params))
            for index, violation in enumerate(violations):
                trial.set_constraint(str(index), violation)
            study.tell(trial, losses)

    return run


ENTRANTS = {"botui": botui, "GPSampler": optuna("GPSampler"), "TPE": optuna("TPESampler"), "random": random}


def play(entrant, job, seed):
    """Each trial's losses, which are infinite if it is infeasible; and the CPU seconds of a late proposal."""
    definition, rows, clock = store_of(job.study()).state.definition, [], []

    def measure(params):
        clock.append(time.process_time())
        losses, violations = losses_and_violations(definition, result := job.measure(**params))
        rows.append(losses if max(violations, default=0) <= 0 else [np.inf] * len(losses))
        clock.append(time.process_time())
        return result

    entrant(job, measure, seed)
    return np.array(rows), np.diff(clock)[BUDGET + 1 :: 2].mean()


def evolved(job, best, reference):
    """Near-optimal losses, from Chebyshev scalarisations with random weights."""

    def search(job, measure, seed):
        def cost(u, weights):
            losses, violations = losses_and_violations(definition, measure(encoding.params(u)))
            return np.max(weights * (losses - best) / (reference - best)) + 1e3 * np.maximum(violations, 0).sum()

        definition, encoding = store_of(job.study()).state.definition, Encoding(job.space)
        for weights in np.random.default_rng(0).dirichlet(np.ones(len(best)), SCALARISATIONS if len(best) > 1 else 1):
            steps = 20 if len(best) > 1 else 300
            differential_evolution(
                cost, [(0, 1)] * len(job.space), (weights,), maxiter=steps, tol=0, polish=False, rng=0
            )

    return play(search, job, 0)[0]


def volume(losses, reference):
    losses = losses[np.all(losses < reference, axis=1)]
    if len(reference) == 1 or not len(losses):
        return float(np.max(reference - losses, initial=0))
    return moocore.hypervolume(losses, ref=reference)


def main():
    arguments = race.parse(__doc__, "--problems", JOBS)
    shape = len(arguments.problems), arguments.seeds
    curves = {name: np.zeros((*shape, BUDGET)) for name in arguments.entrants}
    seconds = {name: np.zeros(shape) for name in arguments.entrants}
    with race.level_field(arguments):
        for index, job in enumerate(map(JOBS.get, arguments.problems)):
            runs = {}
            for seed in range(arguments.seeds):
                for name in curves:
                    runs[name, seed], seconds[name][index, seed] = play(ENTRANTS[name], job, seed)
            blind = play(lambda *given: random(*given, BLIND), job, 10**6)[0]
            reference = np.quantile(blind[np.isfinite(blind[:, 0])], 0.75, axis=0)  # no entrant is told it
            known = np.vstack([blind, *runs.values()])
            if job.is_formula:
                known = np.vstack([known, evolved(job, known.min(axis=0), reference)])
            whole = volume(known, reference)
            for (name, seed), losses in runs.items():
                left = [1 - volume(losses[: count + 1], reference) / whole for count in range(BUDGET)]
                curves[name][index, seed] = -np.log10(np.maximum(left, 10.0**-MAX_DIGITS))
    race.report(arguments.problems, curves, seconds)


if __name__ == "__main__":
    main()

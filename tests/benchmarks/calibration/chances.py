"""Whether stated chances come true as often as they say, at the experiments that botui itself picks.

    python -m tests.benchmarks.calibration.chances [FIRST END]

Each seed makes up a campaign: an objective that pulls towards settings that fail a requirement, and three rounds of
picks after some random results. docs/reference/figures.md has the figures.
"""

import sys

import numpy as np
from scipy.special import expit

from botui import Choice, Real, Study
from botui.core.space.settings import as_columns
from tests.stores import store_of

ROUNDS, PICKS = 3, 4


def made_up(rng):
    """A space, its objective, and the true chance of a pass: by a plane, an island, a corner or waves."""
    size, kind = int(rng.integers(1, 7)), rng.integers(4)
    space = {f"x{i}": Real(0, 1) for i in range(size)}
    shifts = dict(zip("abcd", rng.normal(0, 0.7, 4), strict=True))
    if rng.random() < 0.3:
        space["option"] = Choice(list(shifts))
    weights = rng.normal(size=size) * (rng.random(size) < 0.7) + 0.1
    centre, peak = rng.random((2, size))

    def score(x):
        offsets = weights * (x - centre)
        return [offsets.sum(-1), -(offsets**2).sum(-1), offsets.min(-1), np.sin(4 * offsets).sum(-1)][kind]

    blind = score(rng.random((500, size)))
    edge, width = np.quantile(blind, rng.uniform(0.2, 0.8)), rng.choice([1e-6, 1e-6, 0.15, 0.5])
    flukes = rng.choice([0, 0, 0, 0.05, 0.15])

    def point(params):
        return np.array([params[f"x{i}"] for i in range(size)])

    def chance(params):
        margin = (score(point(params)) - edge) / blind.std() + shifts.get(params.get("option"), 0)
        return (1 - flukes) * expit(margin / width)

    return space, lambda params: -np.sum((point(params) - peak) ** 2) - 0.3 * score(point(params)), chance


def picks(seed):
    """The stated chance of each pick, and its true one."""
    rng = np.random.default_rng([seed, 5])
    space, objective, chance = made_up(rng)
    study = Study(space, objectives={"gain": "maximize"}, require=["ok >= 1"], seed=seed)

    def measure(params):
        return {"gain": objective(params), "ok": float(rng.random() < chance(params))}

    for _ in range(rng.choice([8, 12, 20, 40])):
        params = {name: str(rng.choice(list("abcd"))) if name == "option" else rng.random() for name in space}
        study.add(params, measure(params))
    for _ in range(ROUNDS):
        batch = [study.ask() for _ in range(PICKS)]
        stated = store_of(study).model.feasibility_chance(as_columns(space, [trial.params for trial in batch]))
        for trial, said in zip(batch, stated, strict=True):
            yield said, chance(trial.params), study.tell(trial, measure(trial.params)).metrics["ok"]


def main():
    stated, true, passed = np.array(
        [pick for seed in range(*map(int, sys.argv[1:] or [400])) for pick in picks(seed)]
    ).T
    print("| Stated chance | Picks | Stated, on average | Passed | True chance |\n| --- | --- | --- | --- | --- |")
    for tenth in range(10):
        if (rows := np.minimum(stated * 10 // 1, 9) == tenth).any():
            figures = " | ".join(f"{each[rows].mean():.0%}" for each in (stated, passed, true))
            print(f"| {10 * tenth} to {10 * tenth + 10}% | {rows.sum():,} | {figures} |")


if __name__ == "__main__":
    main()

"""Narrowed studies beside fresh ones, and predictions from many noisy rows.

python -m tests.benchmarks.calibration.answers
"""

import numpy as np
from scipy.optimize import differential_evolution

from botui import Choice, Real, Study
from botui.core.definition import Change
from botui.core.space.settings import in_ranges
from tests.benchmarks import problems
from tests.engine.model.test_many_results import noisy_rows
from tests.stores import store_of

SEEDS, TRIALS = range(200, 220), 30
SHAPES = {
    "skewed-4": problems.placed(problems.skewed, 4, TRIALS),
    "rosenbrock-3": problems.placed(problems.rosenbrock, 3, TRIALS),
    "rastrigin-3": problems.placed(problems.rastrigin, 3, TRIALS),
    "cone-4": problems.placed(problems.cone, 4, TRIALS),
    "well-4": problems.placed(problems.well, 4, TRIALS),
    "peaks-3": problems.peaks,
}
CHANGES = {  # each with the bounds that it leaves to x1
    "A range is cut to its last quarter": (Change({"x1": Real(0.75, 1)}), (0.75, 1)),
    "The same by a limit": (Change(where=("x1 >= 0.75",)), (0.75, 1)),
    "A parameter is fixed": (Change({"x1": Choice([0.8])}), (0.8, 0.8)),
    "A range moves past its end": (Change({"x1": Real(1, 1.5)}), (1, 1.5)),
}


def narrowed_and_fresh(problem, change, bounds, seed):
    """The digits of the gap to the new optimum, up to 8, after as many further trials as the fresh study has in all."""
    box = [bounds if name == "x1" else (0, 1) for name in problem.space]
    optimum = differential_evolution(
        lambda x: problem.loss(dict(zip(problem.space, x, strict=True))), box, seed=0, tol=1e-12, maxiter=150
    ).fun
    old, fresh = Study(problem.space, seed=seed), Study(problem.space, seed=seed + 1000)
    old.optimize(problem.loss, TRIALS)
    for study in old, fresh:
        store_of(study).define(change)
        study.optimize(problem.loss, len(study.trials) + TRIALS)
    return [
        -np.log10(
            max(min(t.value for t in study.trials if in_ranges(store_of(study).state.space, t.params)) - optimum, 1e-8)
        )
        for study in (old, fresh)
    ]


def main():
    print("| Rows | Predicted top | Its band, ± | Top inside | Anywhere inside | Loss of `recommended` |")
    for count in 250, 2_000, 10_000:
        top, covered, band, lost, inside = np.mean([noisy_rows(count, seed, 100) for seed in range(200, 240)], axis=0)
        print(f"| {count:,} | {top:.1f} | {band:.1f} | {inside:.0%} | {covered:.0%} | {lost:.2f} |", flush=True)
    print("| Change | Narrowed | Fresh | The worst problem's lead |")
    for title, (change, bounds) in CHANGES.items():
        made = [[(make(np.random.default_rng([seed, 3])), seed) for seed in SEEDS] for make in SHAPES.values()]
        digits = np.array([[narrowed_and_fresh(p, change, bounds, seed) for p, seed in each] for each in made])
        (narrowed, fresh), leads = digits.mean(axis=(0, 1)), digits[..., 0] - digits[..., 1]
        worst = leads.mean(axis=1).argmin()
        lead = f"{leads[worst].mean():+.1f} ± {leads[worst].std(ddof=1) / len(SEEDS) ** 0.5:.1f}, {list(SHAPES)[worst]}"
        print(f"| {title} | {narrowed:.1f} | {fresh:.1f} | {lead} |", flush=True)


if __name__ == "__main__":
    main()

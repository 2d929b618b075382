"""How often luck misleads the answer of a study whose outcomes vary: by single results, and as the summary has it.

python -m tests.benchmarks.calibration.luck
"""

import numpy as np

from botui import Real, Study
from botui.study.analysis.answer import Answer, surely_meets_requirements
from botui.study.analysis.front import featured_trials
from tests.stores import store_of


def truth(x, z):
    return {"yield": 100 * x - 60 * (z - 0.5) ** 2, "cost": x**2 + (z - 0.5) ** 2, "purity": 100 - 4 * x}


def noisy_study(seed, noise, **goals):
    """A study of 40 random settings with noisy results, of which the first two are measured twice."""
    rng, study = np.random.default_rng(seed), Study({"x": Real(0, 1), "z": Real(0, 1)}, seed=0, **goals)
    points = rng.random((40, 2))
    for x, z in [*points, *points[:2]]:
        study.add({"x": x, "z": z}, {name: rng.normal(mean, noise.get(name, 0)) for name, mean in truth(x, z).items()})
    return study


def false_passes(seed):
    """Whether the best result truly misses the requirement, whether the lead does, and whether that goes unsaid."""
    model = store_of(
        noisy_study(seed, {"purity": 0.5}, objectives={"yield": "maximize"}, require=["purity >= 98"])
    ).model
    (pick,) = Answer(model.state).featured
    single, lead = (truth(**trial.params)["purity"] < 98 for trial in (model.state.best, pick.trial))
    return single, lead, lead and surely_meets_requirements(model.of("purity"), pick.trial)


def errors(seed):
    """How far the yield that is quoted for the short front lies from the truth: by single results, and as rated."""
    model = store_of(noisy_study(seed, {"yield": 8}, objectives={"yield": "maximize", "cost": "minimize"})).model
    return [
        np.mean(
            [abs(pick.trial.metrics["yield"] - truth(**pick.trial.params)["yield"]) for pick in featured_trials(state)]
        )
        for state in (model.state, model.denoised)
    ]


if __name__ == "__main__":
    single, lead, unsaid = np.sum([false_passes(seed) for seed in range(100)], axis=0)
    print(
        f"Of 100, the requirement is truly missed by {single} best results and {lead} leads, {unsaid} without a remark"
    )
    print("The yield is off by {:.1f} as measured, and {:.1f} as rated".format(*np.mean([*map(errors, range(100))], 0)))

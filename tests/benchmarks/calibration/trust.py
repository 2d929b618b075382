"""How often each statement of docs/reference/method.md is made, and how often it is then wrong.

    python -m tests.benchmarks.calibration.trust [SEEDS | FIRST END] [--measured]

It runs formulas, or with --measured the tasks of measured.py. `report` takes any jobs whose true means are known.

The criteria:
- A verdict is judged by the rank correlation of prediction and truth at 1,000 random settings. "Predicts well" needs
  0.8 and "has the trend" 0.5, while "knows too little" is too modest from 0.8.
- An importance's range must come within 2 points of the true index.
- "May do better past an end" is right if the truth is better a twentieth of the range, or one step, past that end.
- "A fair moment to stop" is wrong if doubling the trials adds over 1% to the gain. No trials are pruned.
- "Better" needs a better true mean, and "by N%" must be within 10 points.
"""

import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from botui import Choice, Real, Study
from botui.core.space.settings import as_columns
from botui.core.state import state_before_trial
from botui.engine.space.encoding import Encoding
from botui.study.analysis import advice, answer
from botui.study.analysis.advice import range_hints as hints_of
from botui.study.analysis.answer import Answer
from botui.study.analysis.model import Model
from tests.benchmarks import problems
from tests.stores import store_of

SIZES = 15, 30, 60  # trials after which a study is judged. It runs on to twice the last
BLIND = 1_000  # settings at which the truth is looked up
CHECKED = 20  # of those, at which the band is checked
WELL, TREND = 0.8, 0.5  # the rank correlations with the truth that the two verdicts claim
SLACK = 0.02  # for the sampling error of a true index
POINTS = 0.1  # by which "N% better" may be off
STATEMENTS = {
    "next": "The band at the next trial",
    "blind": "The band at a blind guess",
    "well": "Predicts well",
    "trend": "Has the trend",
    "little": "Knows too little",
    "range": "An importance's range",
    "figure": "The same, where a figure is quoted",
    "hint": "May do better past an end",
    "stop": "A fair moment to stop",
    "stop far": "The same, and wrong by over 5%",
    "band": "The band of the pick",
    "better": "Better, where results vary",
    "percent": "The same, by N%",
}


@dataclass(frozen=True)
class Job:
    space: dict
    truth: Callable[[dict], float]  # the mean loss of a setting, and NaN if it fails
    measure: Callable[[dict, np.random.Generator], float]

    def at(self, points):
        return np.array([self.truth(self.encoding.params(point)) for point in points])

    @cached_property
    def encoding(self):
        return Encoding(self.space)

    @cached_property
    def blind(self):
        """Two independent sets of points, and the truth at the first."""
        first, second = map(self.encoding.from_cube, np.random.default_rng(1).random((2, BLIND, len(self.space))))
        return first, second, self.at(first)

    @cached_property
    def total_effects(self):
        """By Jansen's estimator, among the settings that do not fail."""
        first, second, base = self.blind
        changed = (self.at(np.where(this, second, first)) for this in np.eye(len(self.space), dtype=bool))
        return np.minimum([np.nanmean((base - each) ** 2) / (2 * np.nanvar(base)) for each in changed], 1)


def verdict(job, model):
    points, _, truths = job.blind
    works, grade = ~np.isnan(truths), model.of("value").validation.grade
    predicted = model.of("value").predict(job.encoding.decode(points[works])).mean
    agreement = spearmanr(predicted, truths[works])[0] if np.ptp(predicted) and np.ptp(truths[works]) else 0
    if grade == "good":
        yield "well", agreement < WELL
    else:
        yield ("trend", agreement < TREND) if model.of("value").validation.has_trend else ("little", agreement >= WELL)


def bands(job, model, upcoming):
    points, _, truths = job.blind
    places = {
        "next": (as_columns(job.space, [upcoming]), np.array([job.truth(upcoming)])),
        "blind": (job.encoding.decode(points[:CHECKED]), truths[:CHECKED]),
    }
    for statement, (settings, true) in places.items():
        predicted, rounding = model.of("value").predict(settings), 1e-9 * np.abs(true)
        outside = (true < predicted.low - rounding) | (true > predicted.high + rounding)
        yield from ((statement, wrong) for wrong in outside[~np.isnan(true)])


def importances(job, model):
    for effect, truth in zip(
        model.of("value").effects.values(), job.total_effects, strict=bool(model.of("value").effects)
    ):
        for statement in ["range"] if effect.is_vague else ["range", "figure"]:
            yield statement, not effect.low - SLACK <= truth <= effect.high + SLACK


def hints(job, model):
    """A hint is right if a twentieth of the range past the end, or one step, is truly better."""
    for name, end in ((name, hint.end) for name, hint in hints_of(Answer(model.state), "value").items() if hint.wider):
        params, parameter = Answer(model.state).assessment.trial.params, job.space[name]
        way, at = (1, parameter.high) if end == "high" else (-1, parameter.low)
        if parameter.log:
            step = abs(at * (parameter.high / parameter.low) ** (way / 20) - at)
        else:
            step = (parameter.high - parameter.low) / 20
        beyond = at + way * (np.ceil(step / parameter.step) * parameter.step if parameter.step else step)
        beyond = max(beyond, at / 2) if at > 0 else beyond
        yield "hint", not job.truth(params | {name: beyond}) < job.truth(params)


def stop(job, model, upcoming, later):
    """Advice to stop is wrong if as many trials again truly improve the answer by over 1% of the gain so far."""
    if (found := advice.outlook(model, upcoming)) and found.recent and found.recent.advises_stop:
        now, then = (job.truth(Answer(each.state).assessment.trial.params) for each in (model, later))
        began = np.median([job.truth(trial.params) for trial in model.state.done[: advice.BASELINE_RESULTS]])
        yield "stop", now - then > 0.01 * abs(began - now)
        yield "stop far", now - then > 0.05 * abs(began - now)


def summary(job, model):
    """With exact results it quotes measurements, so there is nothing to check."""
    chosen = Answer(model.state).assessment
    if not chosen.estimate:
        return
    found = answer.gain_over_baseline(model.of("value"), chosen)
    truth, reference = job.truth(chosen.trial.params), job.truth(found.baseline.trial.params)
    yield "band", not chosen.estimate.low <= truth <= chosen.estimate.high
    if found.sure and found.gain > 0:
        yield "better", truth >= reference
        said, true = found.gain / abs(found.baseline.value), (reference - truth) / abs(reference)
        yield "percent", abs(said - true) > POINTS


def checked_statements(job, seed, path=None):
    """For each statement that one run makes: after how many trials, which, and whether it is wrong."""
    study = Study(job.space, seed=seed, path=path)
    while len(store_of(study).state.trials) <= 2 * SIZES[-1]:
        trial = study.ask()
        study.tell(trial, job.measure(trial.params, np.random.default_rng([seed, trial.id])))
    for size in SIZES:
        model, later = (Model(state_before_trial(store_of(study).journal.events, count)) for count in (size, 2 * size))
        if model.state.best:
            upcoming = store_of(study).state.trials[size].params
            checks = verdict(job, model), importances(job, model), hints(job, model), summary(job, model)
            for check in (*checks, bands(job, model, upcoming), stop(job, model, upcoming, later)):
                yield from ((size, statement, bool(wrong)) for statement, wrong in check)


def report(makers, seeds, folder=None):
    """`makers` maps a title to a function from a seed to its job. Runs that are kept in a `folder` are not redone."""
    tally = defaultdict(list)
    for title, make in makers.items():
        for seed in seeds:
            for size, statement, wrong in checked_statements(
                make(seed), seed, folder and Path(folder, f"{title}-{seed}.jsonl")
            ):
                tally[statement, size].append(wrong)
    print(f"Wrong, of those made, in {len(makers) * len(seeds)} runs:\n")
    print("| Statement |", " | ".join(f"{size} trials" for size in SIZES), "| In all |")
    print("| --- " * (len(SIZES) + 2) + "|")
    for statement, name in STATEMENTS.items():
        cells = [tally[statement, size] for size in SIZES]
        made = np.concatenate(cells)
        overall = f"{made.mean():.0%}" if len(made) else "never made"
        print(f"| {name} |", " | ".join(f"{sum(cell)} of {len(cell)}" for cell in cells), f"| {overall} |")


def job_of(make, cut=False):
    """A problem's losses are lifted by 1, so that percentages mean something. `cut` halves its first range."""

    def made(seed):
        problem = make(np.random.default_rng([seed, 3]))
        job = Job(
            problem.space,
            lambda params: 1 + problem.loss(params),
            lambda params, rng: 1 + problem.loss(params) + problem.noise * rng.normal(),
        )
        return replace(job, space=job.space | {"x0": Real(0.5, 1)}) if cut else job

    return made


FORMULAS = "ellipsoid-5", "rosenbrock-3", "rastrigin-3", "peaks-3", "noisy-6", "failing-4", "mixed-6", "screen-4"
JOBS = {title: job_of(problems.PROBLEMS[title]) for title in FORMULAS} | {
    "cut-2-of-5": job_of(problems.placed(problems.skewed, 2, 60, among=5), cut=True),
    "cut-cone-3": job_of(problems.placed(problems.cone, 3, 60), cut=True),
    "cut-noisy-3": job_of(problems.placed(problems.bowl, 3, 60, noise=0.05), cut=True),
    "only-noise-3": job_of(problems.placed(lambda z: 1e-6 * problems.bowl(z), 3, 60, noise=0.1)),
}


def measured_jobs():
    from tests.benchmarks.measured import TASKS, Task

    @lru_cache(maxsize=1)
    def job(name):
        task = Task(name)
        space = {key: Choice(options) for key, options in task.options.items()}
        return Job(space, lambda params: task.repeats(params).mean(), lambda p, rng: rng.choice(task.repeats(p)))

    return {name: lambda seed, name=name: job(name) for name in TASKS}


if __name__ == "__main__":
    seeds = [int(each) for each in sys.argv[1:] if each != "--measured"]
    report(measured_jobs() if "--measured" in sys.argv else JOBS, range(*seeds or [20]))

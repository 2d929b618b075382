"""Small studies, of the kinds that the screen must cope with."""

import math

import numpy as np

from botui import Choice, Real, Study
from botui.core.events import Asked, Reported, Told
from tests.stores import store_of

# A name that tests wrapping and escaping.
LONG = "a very long name, with [/markup], 日本語 and \x1b[31m an escape code " * 2
CONDITIONAL_SPACE = {
    "nesterov": Choice([True, False], when="momentum > 0.5"),
    "solver": Choice(["adam", "sgd"]),
    "momentum": Real(0, 1, when="solver == 'sgd'"),
    "beta": Real(0.8, 1, when="solver == 'adam'"),
}
NESTEROV, SOLVER, MOMENTUM, BETA = range(4)  # the indices of the conditional space's parameters
CONDITIONAL_ROWS = [
    *(({"solver": "adam", "beta": beta}, 1 + 50 * (beta - 0.9) ** 2) for beta in (0.8, 0.84, 0.88, 0.95, 0.99)),
    ({"solver": "sgd", "momentum": 0.2}, 3),
    ({"solver": "sgd", "momentum": 0.7, "nesterov": True}, 4),
    ({"solver": "sgd", "momentum": 0.9, "nesterov": False}, 5),
    ({"solver": "sgd", "momentum": 0.1}, None),
]
TWO_OBJECTIVES = {"yield": "maximize", "cost": "minimize"}
OUTCOME_ROWS = [(20, 1, 99), (50, 2, 99), (60, 4, 99), (40, 3, 99), (90, 3, 95), (70, 8, 99)]  # yield, cost, purity
LUCKY, STEADY = (95, 50, 53), (80, 82, 81)  # replicates with the best result, and with the best mean
STOP_REASON = "at step 4 of 20 it was [bold]hopeless"
TRIED_LIGANDS = range(5, 300, 20)


def record(study, *events):
    """Append events to a study's journal, as another process would."""
    store_of(study).journal.append(*events)


def conditional_study(rows=CONDITIONAL_ROWS):
    """A study of conditional parameters, with these settings and results."""
    study = Study(CONDITIONAL_SPACE, seed=0)
    for params, result in rows:
        study.add(params, result)
    return study


def study_of_outcomes(
    rows, objectives=TWO_OBJECTIVES, require=("purity >= 98",), names=("yield", "cost", "purity"), **options
):
    """A study of several outcomes, with a trial for each row of results. None leaves a result out."""
    study = Study({"x": Real(0, 1), "z": Real(0, 1)}, objectives=objectives, require=require, seed=0, **options)
    for index, row in enumerate(rows):
        results = {name: value for name, value in zip(names, row, strict=False) if value is not None}
        study.add({"x": index / len(rows), "z": index * 0.618 % 1}, results)
    return study


def replicated_study(first, second):
    """A study with six single results, and these replicates at x = 0.2 and x = 0.7."""
    study = Study({"x": Real(0, 1)}, "maximize", metric="yield", seed=0)
    for x, result in (0, 40), (0.1, 52), (0.5, 72), (0.6, 77), (0.9, 70), (1, 61):
        study.add({"x": x}, result)
    for results in zip(first, second, strict=True):
        for x, result in zip((0.2, 0.7), results, strict=True):
            study.add({"x": x}, result)
    return study


def training_study(direction="minimize", path=None):
    """An empty study of a loss, to which `add_curve` adds trials."""
    space = {"x": Real(0, 1), "solver": Choice(["adam", "sgd"])}
    return Study(space, direction, metric="loss", seed=0, path=path)


def add_curve(study, values, state="done", steps=None, solver="adam", **told):
    """Add a trial in this state with this learning curve, and return its id."""
    key, steps = store_of(study).state.next_id, tuple(steps or range(1, len(values) + 1))
    curve = Reported(key, steps, tuple(None if math.isnan(value) else float(value) for value in values))
    endings = {
        "done": [Told(key, {"loss": float(values[-1])}, **told)],
        "stopped": [Told(key, stopped=steps[-1], reason=STOP_REASON, **told)],
        "failed": [Told(key, failure="not-finite", reason="the result was nan")],
        "pending": [],
    }
    record(study, Asked(key, {"x": key * 0.618 % 1, "solver": solver}), curve, *endings[state])
    return key


def falling(end, count=20):
    """The first steps of a learning curve that falls to `end` at step 20."""
    return end + 1 / np.arange(1, count + 1) - 1 / 20


def sweep(path=None):
    """Trials 0 to 7 are done, and 0 is the best. 8 to 37 were stopped, and 38 is pending."""
    study = training_study(path=path)
    for key in range(8):
        add_curve(study, falling(0.2 + key * 0.618 % 1), solver="sgd" if key == 7 else "adam")
    for key in range(30):
        add_curve(study, falling(1 + key / 100, 4), "stopped", solver="sgd")
    add_curve(study, falling(0.3, 5), "pending")
    return study


RELATED_SPACE = {"x": Real(0, 1), "solver": Choice(["adam", "sgd"]), "salt": Choice(list("abcdefghij"))}


def related_study(path=None, sign=1, count=12, like=None, metric="loss"):
    """A study with results all over a bowl, which is upside down for a `sign` of -1."""
    study = Study(RELATED_SPACE, metric=metric, seed=0, path=path, like=like)
    for index in range(count):
        x, solver = index * 0.618 % 1, index % 2
        params = {"x": x, "solver": ["adam", "sgd"][solver], "salt": "abcdefghij"[index % 10]}
        study.add(params, sign * ((x - 0.3) ** 2 + solver / 10))
    return study

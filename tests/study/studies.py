"""Small studies with known results, which the tests of studies and of reports share."""

import numpy as np

from botui import Real, Study
from botui.core.events import Asked
from botui.engine.space.encoding import Encoding
from botui.report import sentences
from botui.study.analysis.advice import outlook
from tests.stores import state_of, store_of

YIELD_AND_COST = {"yield": "maximize", "cost": "minimize"}
PURE_YIELD = {"objectives": {"yield": "maximize"}, "require": ["purity >= 98"]}
TRADE_OFF = [(10, 1), (50, 2), (80, 3), (88, 6), (90, 10), (45, 5)]
PLANE = {"a": Real(2, 3), "b": Real(2, 3)}
SQUARE = {"x": Real(0, 1), "y": Real(0, 1)}


def square_bowl(params):
    return (params["x"] - 0.3) ** 2 + (params["y"] - 0.6) ** 2


def noisy(seed, sd=0.05):
    rng = np.random.default_rng(seed)
    return lambda params: rng.normal(square_bowl(params), sd)


def study_of_outcomes(rows, start=None, **goals):
    """A study with a trial for each row, which has a result or None for each outcome. Row `start` is the user's own."""
    study = Study({"x": Real(0, 100)}, seed=0, **goals)
    for x, row in enumerate(rows):
        store_of(study).journal.append(Asked(x, {"x": float(x)}, "start" if x == start else "added"))
        study.tell(x, dict(zip(state_of(study).outcomes, row, strict=True)))
    return study


def sampled_along_x(function, points, **goals):
    """A study of x from 2 to 3, with the outcomes that a function gives at some points."""
    study = Study({"x": Real(2, 3)}, seed=0, **goals)
    for x in points:
        study.add({"x": x}, dict(zip(state_of(study).outcomes, function(x), strict=True)))
    return study


def study_of_rows(space, rows, direction="minimize", **options):
    """A study with a trial for each row, which has a value for each parameter and then the result."""
    study = Study(space, direction, seed=0, **options)
    for *values, result in rows:
        study.add(dict(zip(space, values, strict=True)), result)
    return study


def sampled_at_random(space, function, count, direction="minimize", **options):
    """A study with a function's results at `count` settings from all over the space."""
    study, encoding = Study(space, direction, seed=0, **options), Encoding(space)
    for point in encoding.from_cube(np.random.default_rng(0).random((count, len(space)))):
        study.add(encoding.params(point), function(**encoding.params(point)))
    return study


def value_model(study):
    """The model of a study's one outcome."""
    return store_of(study).model.of("value")


def bowl(a, b):
    return (a - 2.4) ** 2 + 2 * (b - 2.6) ** 2


def outlook_after_proposal(study):
    """What botui says there is still to gain, given the setting that it would propose next."""
    model = store_of(study).model
    return sentences.outlook_remark(outlook(model, model.propose().params))


def with_results(results, **goals):
    """A study with these results at evenly spaced values of x, from 0 to 1."""
    study = Study({"x": Real(0, 1)}, seed=0, **goals)
    for x, result in zip(np.linspace(0, 1, len(results)), results, strict=True):
        study.add({"x": x}, result)
    return study


def ids(trials):
    return [trial.id for trial in trials]

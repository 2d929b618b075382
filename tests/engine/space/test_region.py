"""Every proposal obeys `where`, checked here in plain Python, and the search still works within it."""

import math

import numpy as np
import pytest

from botui import Choice, Exhausted, Integer, Real, Study
from botui.core.errors import BotuiError
from botui.core.space.constraints import parse_constraint

pytestmark = pytest.mark.filterwarnings("error")


def abc(parameter):
    return dict.fromkeys("abc", parameter)


def shares(count, parameter):
    space = {f"s{i}": parameter for i in range(count)}
    return space, [" + ".join(space) + " == 100"], lambda **p: math.isclose(sum(p.values()), 100, rel_tol=1e-11)


CASES = {
    "whole numbers": (abc(Integer(0, 4)), ["a + b <= 4"], lambda a, b, c: a + b <= 4),
    "mixture": shares(3, Real(0, 100)),
    "stepped mixture": shares(4, Real(0, 100, step=0.1)),
    "log mixture": shares(4, Real(0.01, 100, log=True)),
    "50 shares": shares(50, Real(0, 100)),
    "50 whole shares": shares(50, Integer(0, 100)),
    "50 coarse shares": shares(50, Real(0, 100, step=5)),
    "unlike steps": (
        {"a": Integer(0, 100, step=5), "b": Integer(0, 100, step=3), "c": Integer(0, 100, step=2)},
        ["a + b + c == 100"],
        lambda a, b, c: a + b + c == 100 and a % 5 == b % 3 == c % 2 == 0,
    ),
    "steps, options and a range": (
        {"a": Integer(0, 100, step=10), "b": Choice([5, 20, 35]), "c": Real(0, 30)},
        ["a + b + c == 100"],
        lambda a, b, c: math.isclose(a + b + c, 100),
    ),
    "two mixtures and a cap": (
        dict.fromkeys("abcde", Integer(0, 100)),
        ["a + b + c == 100", "c + d + e == 60", "a <= 2 * e"],
        lambda a, b, c, d, e: a + b + c == 100 and c + d + e == 60 and a <= 2 * e,
    ),
    "tiny corner": (
        dict.fromkeys("abcdef", Real(0, 1)),
        ["a + b + c + d + e + f <= 0.05"],
        lambda **p: sum(p.values()) <= 0.05,
    ),
    "thin band": (abc(Real(0, 1)), ["0.99999 < a + b + c < 1"], lambda a, b, c: 0.99999 < a + b + c < 1),
    "sphere": (abc(Real(-1, 1)), ["a^2 + b^2 + c^2 == 1"], lambda a, b, c: math.isclose(math.hypot(a, b, c), 1)),
    "zero": (abc(Real(0, 1)), ["a + b - 3 * c == 0"], lambda a, b, c: math.isclose(a + b, 3 * c)),
    "undefined in places": (abc(Real(-1, 1)), ["sqrt(a) <= b"], lambda a, b, c: math.sqrt(a) <= b),
    "either end": (abc(Real(0, 1)), ["not 1e-5 < a < 0.99999"], lambda a, b, c: not 1e-5 < a < 0.99999),
    "if an option": (
        {"a": Choice([True, False]), "b": Real(0, 1), "c": Real(0, 1)},
        ["a == False or b + c == 1"],
        lambda a, b, c: not a or math.isclose(b + c, 1),
    ),
}


@pytest.mark.parametrize(("space", "where", "obeys"), CASES.values(), ids=CASES)
def test_proposals_obey(space, where, obeys):
    study = Study(space, where=where, seed=0)
    study.optimize(lambda p: sum((i * value - 1) ** 2 for i, value in enumerate(p.values())), 12)
    assert all(obeys(**trial.params) for trial in study.trials)
    assert len({tuple(trial.params.values()) for trial in study.trials}) == 12
    assert study.trials[-1].why


@pytest.mark.parametrize(
    ("parameter", "limit", "optimum"),
    [
        (Real(0, 100), "a + b + c == 100", (20, 30, 50)),
        (Integer(0, 100), "a + b + c == 100", (20, 30, 50)),
        (Real(0, 100), "a + b + c <= 70", (10, 20, 40)),
    ],
)
def test_the_optimum_on_a_limit_is_found(parameter, limit, optimum):
    study = Study(abc(parameter), where=[limit], seed=0)
    study.optimize(lambda p: math.dist(p.values(), (20, 30, 50)) ** 2, 25)
    assert math.dist(study.best.params.values(), optimum) < 0.5


def test_a_small_region_is_filled_inside_as_well_as_on_its_border():
    study = Study(abc(Real(0, 1)), where=["a + b + c <= 0.01"], seed=0)
    assert sum(0.001 < sum(study.ask().params.values()) < 0.009 for _ in range(12)) >= 3


def test_limits_can_use_up_a_space():
    study = Study(abc(Integer(0, 1000)), where=["a + b + c == 2"], seed=0)
    assert len({tuple(study.ask().params.values()) for _ in range(6)}) == 6
    with pytest.raises(Exhausted):
        study.ask()


@pytest.mark.parametrize(
    ("where", "named"),
    [
        (["a < 0.5", "b > 2"], "obeys 'b > 2';"),
        (["a > 0.6", "a + b < 0.5"], "obeys 'a > 0.6' and 'a + b < 0.5';"),
        (["n * 2 == 7"], "obeys 'n * 2 == 7';"),
        (["1 > 2"], "obeys '1 > 2';"),
    ],
)
def test_an_impossible_limit_is_named_at_once(where, named):
    with pytest.raises(BotuiError) as error:
        Study({"a": Real(0, 1), "b": Real(0, 1), "n": Integer(0, 9)}, where=where)
    assert named in str(error.value)


@pytest.mark.parametrize(
    "text",
    ["a < b <= 2", "not a < b <= 2", "not (a == 1 or b != 2)", "a > 1 and b > 1 or a - b == 0", "not not a + b >= 0"],
)
def test_logic_agrees_with_python(text):
    a, b = np.indices((5, 5), float).reshape(2, -1) - 1
    holds = parse_constraint(text, {"a": Real(-1, 3), "b": Real(-1, 3)}).holds({"a": a, "b": b})
    assert holds.tolist() == [eval(text, {"a": x, "b": y}) for x, y in zip(a, b, strict=True)]


@pytest.mark.parametrize(("text", "cause"), [("s != DMF", "quotation marks, as in 'DMF'"), ("a <= 1,5", "has a comma")])
def test_a_slip_in_a_limit_is_named(text, cause):
    with pytest.raises(BotuiError, match=cause):
        parse_constraint(text, {"a": Real(0, 3), "s": Choice(["DMF", "THF"])})

"""Formulas: what they may hold, what they evaluate to, and how names are found in them."""

import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from botui.core.errors import BotuiError
from botui.core.space.expressions import parse_arithmetic

# A name with spaces, brackets or signs needs no backticks, which PowerShell and bash take for their own.
ODD_NAMES = {"time": 2, "time (h)": 3, "time (h) max": 5, "2-MeTHF %": 7, "5' end": 11, "a": 13, "b": 17, "a-b": 19}
ODD_NAMES |= {"Pd+ [mM]": 23, "1": 29, "+": 31, "log P": 37}


def value(text, name="x"):
    """The value of a formula whose one parameter is 3."""
    return parse_arithmetic(text, [name]).evaluate({name: np.array([3.0])})[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + x^2*2", 19),
        ("-x^2", -9),
        ("2^x^2", 512),
        ("2^-1", 0.5),
        ("1e-1*x + 1.e1", 10.3),
        (" sin(pi/2) + ln(e) + max(x, 4)", 6),
        ("2·x − π", 6 - math.pi),
        ("9**9**9", math.inf),
        ("1/(x-3)", math.inf),
    ],
)
def test_arithmetic(text, expected):
    assert value(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "name"), [("2*lambda", "lambda"), ("2*`time (min)`", "time (min)"), ("2*e", "e"), ("max(2*max, 0)", "max")]
)
def test_any_name_can_be_a_parameter(text, name):
    assert value(text, name) == 6


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2x", "syntax"),
        ("", "syntax"),
        ("y + 1", "'y' is unknown"),
        ("sine(x)", "'sin'"),
        ("x.real", "'x.real' is not arithmetic"),
        ("x.__class__", "not arithmetic"),
        ("__import__('os')", "unknown"),
        ("'a' * 9", "not arithmetic"),
        ("[x][0]", "not arithmetic"),
        ("sin(x, x)", "1 argument"),
        ("sin", "not arithmetic"),
        ("-" * 500 + "x", "nested"),
        ("x+" * 3000 + "x", "characters"),
    ],
    ids=lambda text: text[:20],
)
def test_only_arithmetic_is_allowed(text, cause):
    with pytest.raises(BotuiError, match=cause):
        value(text)


@pytest.mark.filterwarnings("error")
@given(st.lists(st.sampled_from([*"x19.e+-*/^%(),`'\0 j", "sin(", "not", "if"]), max_size=8).map("".join))
def test_any_text_gives_a_number_or_a_botui_error(text):
    with suppress(BotuiError):
        assert isinstance(value(text), float)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("time (h)*time", 6),
        ("time (h) max-time (h)", 2),
        ("2*2-MeTHF %", 14),
        ("5' end + 5' end", 22),
        ("max(Pd+ [mM], log P)", 37),
        ("`time (h)` + time (h)", 6),
        ("a-b + 1", -3),
        ("`a-b` + `1`", 48),
    ],
)
def test_the_longest_name_counts_unless_it_is_arithmetic(text, expected):
    columns = {name: np.array([value], float) for name, value in ODD_NAMES.items()}
    assert parse_arithmetic(text, ODD_NAMES).evaluate(columns) == [expected]


def test_the_hint_for_a_mistyped_name_gives_the_whole_name():
    with pytest.raises(BotuiError, match=r"did you mean 'flow \(mL/min\)'"):
        parse_arithmetic("flow (ml/min)", ["flow (mL/min)", "flaw"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [("a + b", [3, 1, None]), ("2*(a + b + 1)", [8, 4, 2]), ("a - b", [-1, None, None]), ("max(a, 5)", [5, 5, None])],
)
def test_only_a_sum_can_skip_a_parameter_that_does_not_apply(text, expected):
    columns = {"a": np.array([1, 1, np.nan]), "b": np.array([2, np.nan, np.nan])}
    formula = parse_arithmetic(text, columns)
    values, has_value = formula.evaluate_part(formula.tree, columns, skip_absent=True)
    assert np.where(has_value, values, None).tolist() == expected
    assert np.isnan(formula.evaluate(columns)[2])

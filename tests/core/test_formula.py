import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from botui.core.errors import BotuiError
from botui.core.space.expressions import parse_arithmetic


def value(text, name="x"):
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
def test_any_text_gives_a_number_or_a_sentence(text):
    with suppress(BotuiError):
        assert isinstance(value(text), float)

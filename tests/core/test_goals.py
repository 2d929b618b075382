"""The names of outcomes in requirements."""

import pytest

from botui import BotuiError
from botui.core.goals import parse_requirement


@pytest.mark.parametrize(
    ("text", "metric"),
    [
        ("'Na+ (mM)' <= 3", "Na+ (mM)"),
        ("1<='size > 5 um'<=3", "size > 5 um"),
        ("'G' + G''' <= 3", "G' + G''"),
        ("G'' <= 3", "G''"),
        ("3 >= 5' to 3'", "5' to 3'"),
    ],
)
def test_single_quotes_may_enclose_an_outcome(text, metric):
    assert (parse_requirement(text).metric, parse_requirement(text).high) == (metric, 3)


def test_a_requirement_on_two_quoted_outcomes_is_refused():
    with pytest.raises(BotuiError, match="one outcome"):
        parse_requirement("'a' > 1 and 'b' < 2")

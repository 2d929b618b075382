"""Checking a command before it runs."""

import pytest

from botui.core.errors import BotuiError
from botui.run.command import check_pattern


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("(", "no regular expression"), ("(a)(b)", "2 groups"), (r"(\d*)", "empty line"), ("[[:digit:]]+", "Python's")],
)
def test_a_bad_pattern_is_refused(pattern, cause):
    with pytest.raises(BotuiError, match=cause):
        check_pattern("y", pattern)

"""A name with spaces, brackets or signs needs no backticks, which PowerShell and bash take for their own."""

import numpy as np
import pytest

from botui import Choice, Real, Study
from botui.core.errors import BotuiError
from botui.core.goals import parse_requirement
from botui.core.space.expressions import parse_arithmetic
from botui.core.space.spec import parse_space

VALUES = {"time": 2, "time (h)": 3, "time (h) max": 5, "2-MeTHF %": 7, "5' end": 11, "a": 13, "b": 17, "a-b": 19}
VALUES |= {"Pd+ [mM]": 23, "1": 29, "+": 31, "log P": 37}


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
    columns = {name: np.array([value], float) for name, value in VALUES.items()}
    assert parse_arithmetic(text, VALUES).evaluate(columns) == [expected]


def test_a_mistyped_name_is_offered_whole():
    with pytest.raises(BotuiError, match=r"did you mean 'flow \(mL/min\)'"):
        parse_arithmetic("flow (ml/min)", ["flow (mL/min)", "flaw"])


def test_limits_and_conditions_hold_and_an_option_stays_an_option():
    space = parse_space(["the solvent=water,water (g)", "water (g)=0..9 when the solvent == 'water (g)'", "x=0..9"])
    study = Study(space, where=["x == water (g)"], seed=0)
    settings = [study.ask().params for _ in range(6)]
    assert {each["the solvent"] for each in settings} == {"water", "water (g)"}
    for each in settings:
        assert each.get("water (g)") == (pytest.approx(each["x"]) if each["the solvent"] == "water (g)" else None)


def test_an_option_with_spaces_still_needs_its_quotes():
    with pytest.raises(BotuiError, match="quotation marks"):
        Study({"the solvent": Choice(["THF", "DMF"]), "x": Real(0, 1)}, where=["the solvent == THF"])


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


def test_two_quoted_outcomes_are_not_one():
    with pytest.raises(BotuiError, match="one outcome"):
        parse_requirement("'a' > 1 and 'b' < 2")

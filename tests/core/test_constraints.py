"""Input constraints and conditions on parameters whose names have spaces or brackets."""

import pytest

from botui import BotuiError, Choice, Real, Study
from botui.core.space.spec import parse_space


def test_a_quoted_option_is_not_taken_for_the_parameter_of_that_name():
    space = parse_space(["the solvent=water,water (g)", "water (g)=0..9 when the solvent == 'water (g)'", "x=0..9"])
    study = Study(space, where=["x == water (g)"], seed=0)
    settings = [study.ask().params for _ in range(6)]
    assert {params["the solvent"] for params in settings} == {"water", "water (g)"}
    for params in settings:
        assert params.get("water (g)") == (pytest.approx(params["x"]) if params["the solvent"] == "water (g)" else None)


def test_an_option_needs_quotes_after_a_name_with_spaces():
    with pytest.raises(BotuiError, match="quotation marks"):
        Study({"the solvent": Choice(["THF", "DMF"]), "x": Real(0, 1)}, where=["the solvent == THF"])


@pytest.mark.parametrize(("symbol", "allowed"), [("≤", {1, 2}), ("≥", {2, 3}), ("≠", {1, 3})])
def test_a_comparison_may_be_written_as_in_print(symbol, allowed):
    limited = Study(parse_space(["n=1..3:int", "x=0..1"]), where=[f"n {symbol} 2"], seed=0)
    assert {limited.ask().params["n"] for _ in range(8)} == allowed

    conditional = Study(parse_space(["n=1..3:int", "x=0..1", f"y=0..1 when n {symbol} 2"]), seed=0)
    settings = [conditional.ask().params for _ in range(8)]
    assert {params["n"] for params in settings if "y" in params} == allowed

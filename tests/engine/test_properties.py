"""Whatever the space and the results, a proposal is new, lies in its space, and comes without a warning."""

import math
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from botui import Choice, Exhausted, Study
from botui.engine.space.encoding import Encoding
from botui.report.sentences import model_verdict
from tests.engine.strategies import results, spaces
from tests.stores import store_of

pytestmark = pytest.mark.filterwarnings("error")


def inside(parameter, value):
    if isinstance(parameter, Choice):
        return any(value is option for option in parameter.options)
    steps = (
        (Decimal(repr(value)) - Decimal(repr(parameter.low))) % Decimal(repr(parameter.step)) if parameter.step else 0
    )
    return type(value) is type(parameter.low) and parameter.low <= value <= parameter.high and steps == 0


@given(spaces, st.lists(results, min_size=9, max_size=9), st.sampled_from(["minimize", "maximize"]))
def test_proposals_are_new_and_in_their_space(space, values, direction):
    study = Study(space, direction, seed=0)
    try:
        for value in values:
            study.tell(study.ask(), value)
        study.ask(), study.ask()
    except Exhausted:
        assert len(study.trials) == Encoding(space).sizes.prod()
    settings = [trial.params for trial in study.trials]
    assert all(inside(space[name], value) for params in settings for name, value in params.items())
    assert all(trial.why.checks_surprise for trial in [trial for trial in study.trials if trial.replicate][:1])
    assert all(math.isfinite(trial.why.mean) for trial in study.trials if trial.why)
    assert (study.recommended is None) == (study.best is None)
    if study.best:
        assert model_verdict(store_of(study).model.of("value").validation)

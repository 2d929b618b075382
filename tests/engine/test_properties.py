"""Whatever the space and the results, a proposal is new, lies in its space, and comes without a warning."""

import math
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from botui import Choice, Exhausted, Integer, Real, Study
from botui.core.space.settings import as_columns
from botui.engine.space.encoding import Encoding
from botui.report.sentences import verdict
from botui.study.analysis.model import Model
from tests.stores import store_of

pytestmark = pytest.mark.filterwarnings("error")

sizes = st.sampled_from([1e-200, 1e-9, 0.1, 0.3, 1.0, 7.0, 1e6, 1e200])
parameters = st.one_of(
    st.builds(lambda size, low, width: Real(size * low, size * (low + width)), sizes, st.integers(-9, 9), st.just(3)),
    st.builds(lambda low, times: Real(low, low * times, log=True), sizes, st.sampled_from([1.001, 10, 1e50])),
    st.builds(
        Real, st.sampled_from([0.1, 0.25]), st.sampled_from([1, 7.3]), st.booleans(), st.sampled_from([0.05, 0.3])
    ),
    st.builds(Integer, st.integers(1, 3), st.sampled_from([6, 1000, 10**12]), st.booleans(), st.integers(1, 3)),
    st.builds(Choice, st.lists(st.sampled_from(["a", "b", None, 2, 0.5, -3]), min_size=1, max_size=4, unique=True)),
)
spaces = st.lists(parameters, min_size=1, max_size=5).map(lambda each: {f"p{i}": p for i, p in enumerate(each)})
results = st.one_of(st.floats(), st.sampled_from([0.0, 1.0, None]), st.floats(-3, 3))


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
        assert verdict(Model(store_of(study).state).of("value").validation)


@given(spaces)
def test_a_snapped_point_survives_decoding(space):
    encoding = Encoding(space)
    points = encoding.from_cube(np.random.default_rng(0).random((5, len(space))))
    np.testing.assert_allclose(
        encoding.encode(as_columns(space, [encoding.params(point) for point in points])), points, atol=1e-9
    )


def test_a_uniform_sample_gives_every_level_its_share():
    points = Encoding({"n": Integer(1, 4), "c": Choice(list("abcd"))}).from_cube(np.linspace([0, 0], [1, 1], 400))
    assert [np.unique(column, return_counts=True)[1].tolist() for column in points.T] == [[100] * 4] * 2

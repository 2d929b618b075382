"""The kinds of parameter, and the protocol that each of them follows."""

import math
import pickle
from typing import get_args

import msgspec
import numpy as np
import pytest

from botui import BotuiError, Choice, Integer, Real
from botui.core.space.parameters import Parameter, ParameterKind

EXAMPLES = [
    Real(-1, 3),
    Real(1e-3, 10, log=True),
    Real(0, 1, step=0.1),
    Integer(1, 8),
    Integer(16, 1000, log=True, step=16),
    Choice([8, 1, 2.5]),
    Choice(["a", None, (1, 2)]),
    Choice({1: {"angle": 145}, 2: {"angle": 170}}),
]


def test_every_kind_has_an_example():
    assert set(map(type, EXAMPLES)) == set(get_args(Parameter))


@pytest.mark.parametrize("parameter", EXAMPLES, ids=repr)
def test_a_parameter_has_every_member_of_the_protocol(parameter):
    members = [name for name in vars(ParameterKind) if not name.startswith("_")]
    assert [name for name in members if not hasattr(parameter, name)] == []
    assert parameter.is_range == hasattr(parameter, "low") == (not parameter.options)
    assert parameter.is_continuous == math.isinf(parameter.size)


@pytest.mark.parametrize("parameter", EXAMPLES, ids=repr)
def test_decoded_values_may_be_proposed_and_encode_back(parameter):
    column = parameter.decode(np.linspace(0, 2, 41))
    assert parameter.can_propose(column).all()
    expected = pytest.approx(column.tolist()) if parameter.is_continuous else column.tolist()
    assert parameter.decode(parameter.encode(column)).tolist() == expected
    for value in map(parameter.as_python_value, column):
        assert parameter.contains_value(value) and parameter.check_value("x", value) == value
        assert type(value) is int or not parameter.is_integer


@pytest.mark.parametrize("parameter", EXAMPLES, ids=repr)
def test_a_parameter_survives_json_and_pickle(parameter):
    assert msgspec.json.decode(msgspec.json.encode(parameter), type=Parameter) == parameter
    assert pickle.loads(pickle.dumps(parameter)) == parameter


def test_numpy_values_become_plain():
    options = Choice(np.array([1, 2])).options + Choice(np.array(["a"])).options
    assert list(map(type, options)) == [int, int, str]
    assert type(Integer(np.int64(1), 4.0).high) is int


@pytest.mark.parametrize("options", ["abc", [], {1, 2}, [[1, 2]], [(((1,),),)], [float("nan")], range(10**9)])
def test_bad_options_are_refused(options):
    with pytest.raises(BotuiError):
        Choice(options)

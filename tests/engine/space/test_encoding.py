"""Settings as points, and points as settings."""

import numpy as np
import pytest
from hypothesis import given

from botui import Choice, Integer
from botui.core.space.settings import as_columns
from botui.engine.space.encoding import Encoding
from tests.engine.strategies import spaces

pytestmark = pytest.mark.filterwarnings("error")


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

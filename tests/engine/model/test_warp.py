"""The warp between results and losses."""

import numpy as np
import pytest

from botui.engine.model.warp import Warp


@pytest.mark.parametrize("warp", [Warp(1), Warp(-1, 5.0, 2.0), Warp(1, 3.0, 0.1, 0.01), Warp(-1, 3.0, 10.0, 400.0)])
def test_a_warp_keeps_the_order_and_can_be_undone(warp):
    results = np.array([-50, 0.5, 2.999, 3, 4, 1e6])
    assert np.all(warp.sign * np.diff(warp.losses(results)) > 0)
    np.testing.assert_allclose(warp.results(warp.losses(results)), results)

"""The gradient of a sum of acquisition terms, against finite differences."""

import numpy as np
import pytest

from botui.engine.acquire.terms import Acquisition, LogExpectedImprovement, LogFeasibility, NoiseDiscount
from botui.engine.model.gp import GP
from botui.engine.model.kernels import Blend, Kernel
from tests.engine.samples import AT, RANGES, X, Y, differences, process


@pytest.mark.parametrize(
    "terms", [[LogExpectedImprovement(Y.min())], [NoiseDiscount(0.01)], [LogFeasibility(-np.inf, 0.5, 0.01, 0.3)]]
)
def test_the_gradient_of_the_acquisition(terms):
    rotated = Kernel(Blend(0.2), np.array([[9.0, 2, 0], [2, 3, -1], [0, -1, 2]]), 1.7, RANGES)
    acquisition = Acquisition(
        {GP.prior(rotated, 0.01).given(X, Y): terms, process(Blend(0.5)): [LogExpectedImprovement(0)]}
    )
    scores, gradient = acquisition.with_gradient(AT)
    np.testing.assert_allclose(scores, acquisition(AT))
    np.testing.assert_allclose(gradient, differences(acquisition, AT), rtol=1e-5, atol=1e-5)

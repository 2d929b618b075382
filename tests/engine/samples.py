"""Sample data, a process fitted to them, and finite differences, for the tests of the mathematics."""

import numpy as np

from botui.engine.model.gp import GP
from botui.engine.model.kernels import Kernel

SCALES, RANGES = np.array([0.3, 0.8, 1.5]), np.zeros(3, bool)
X, AT = np.random.default_rng(0).random((2, 25, 3))
Y = np.sin(4 * X[:, 0]) + X[:, 1] * X[:, 2]


def differences(function, x, step=1e-6):
    """Central differences along the last axis."""
    return np.stack([(function(x + h) - function(x - h)) / (2 * step) for h in step * np.eye(x.shape[-1])], axis=-1)


def process(correlation, x=X, y=Y):
    """The posterior of some data, with s² = 1.7, n² = 0.01 and a prior mean of 0.4."""
    return GP.prior(Kernel(correlation, np.diag(SCALES**-2), 1.7, RANGES), 0.01, 0.4).given(x, y)

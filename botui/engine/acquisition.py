"""Expected improvement, in logs so that points can still be ranked after EI itself underflows."""

import numpy as np
from scipy.special import erfcx, ndtr

from botui.engine.encoding import Array


def log_ei(improvement: Array, sd: Array) -> Array:
    """ln EI = ln σ + ln h(I/σ)."""
    return np.asarray(np.log(sd) + log_h(improvement / sd))


def log_h(z: Array) -> Array:
    """ln(φ(z) + zΦ(z)), by three formulas, each where it does not cancel."""
    with np.errstate(all="ignore"):
        log_density = -(z**2) / 2 - np.log(2 * np.pi) / 2
        u = 1 / z**2
        near = np.log(np.exp(log_density) + z * ndtr(z))
        far = log_density + np.log1p(z * np.sqrt(np.pi / 2) * erfcx(-z / np.sqrt(2)))
        tail = log_density + np.log(u * (1 - 3 * u + 15 * u**2 - 105 * u**3))
    return np.where(z > -1, near, np.where(z > -100, far, tail))

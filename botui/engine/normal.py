"""Tails of the normal distribution, in logs so that points can still be ranked after EI itself underflows."""

import math
from collections.abc import Callable

import numpy as np

from botui.engine.encoding import Array

_erfc = np.vectorize(math.erfc, otypes=[float])


def cdf(z: Array) -> Array:
    return _erfc(-z / np.sqrt(2)) / 2


def erfcx(x: Array) -> Array:
    """exp(x²) erfc(x) for x ≥ 0. scipy's is quicker, but a lesson should not wait for scipy to load."""
    near, far = np.minimum(x, 25), np.maximum(x, 25)
    u = 0.5 / far / far
    series = 1 - u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u * (1 - 9 * u))))
    return np.where(x < 25, np.exp(near**2) * _erfc(near), series / (far * np.sqrt(np.pi)))


def log_ei(improvement: Array, sd: Array) -> Array:
    """ln EI = ln σ + ln h(I/σ)."""
    return np.log(sd) + log_h(improvement / sd, erfcx)[0]


def log_h(z: Array, erfcx: Callable[[Array], Array]) -> tuple[Array, Array]:
    """ln h = ln(φ(z) + zΦ(z)), and its derivative Φ/h.

    All comes from the ratio h/φ at −|z|, since h(z) = h(−z) + z. Far out, where that ratio cancels, a series gives it.
    """
    size = np.abs(z)
    mills, u = np.sqrt(np.pi / 2) * erfcx(size / np.sqrt(2)), np.maximum(size, 100) ** -2.0
    ratio = np.where(size < 100, 1 - size * mills, u * (1 - u * (3 - u * (15 - 105 * u))))
    log_density = -(z**2) / 2 - np.log(2 * np.pi) / 2
    density = np.exp(np.maximum(log_density, -600))
    above = density * ratio + size
    value = np.where(z < 0, log_density + np.log(ratio), np.log(above))
    return value, np.where(z < 0, mills / ratio, (1 - density * mills) / above)

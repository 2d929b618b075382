"""The one solver. It needs only numpy, since scipy takes as long to load as the whole screen.

Tails of the normal distribution, in logs so that points can still be ranked after EI itself underflows.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from botui.core.arrays import Array

BLOCK = 256  # rows that meet a kernel at a time, which keeps the arrays in the processor's cache
JITTERS = (0, 1e-10, 1e-8, 1e-6, 1e-4, 1e-2)

_libraries = cache(ThreadpoolController)


@contextmanager
def numerics() -> Iterator[None]:
    """One BLAS thread, which is fastest on small matrices. Limits may be undefined in places, and that is no news."""
    with _libraries().limit(limits=1, user_api="blas"), np.errstate(all="ignore"):
        yield


def blocks(count: int) -> list[slice]:
    return [slice(start, start + BLOCK) for start in range(0, max(count, 1), BLOCK)]


def cholesky(matrix: Array, variance: float = 1.0) -> Array:
    """The lower factor L, with the least jitter, as a share of `variance`, that makes one exist."""
    for jitter in JITTERS:
        with suppress(np.linalg.LinAlgError):
            steadied = matrix + jitter * variance * np.eye(len(matrix)) if jitter else matrix
            return np.asarray(np.linalg.cholesky(steadied), float)
    return np.sqrt(variance) * np.eye(len(matrix))


def whitener(covariance: Array, variance: float = 1.0) -> Array:
    """L⁻¹, which turns values of this covariance into independent ones of variance 1."""
    return _inverted(cholesky(covariance, variance))


def _inverted(lower: Array) -> Array:
    """Half by half, which takes a quarter of the time of an inverse that does not know the matrix to be triangular."""
    if len(lower) <= 32:
        return np.asarray(np.linalg.inv(lower.T).T, float)  # an upper triangle needs no pivots: plain substitution
    half, inverse = len(lower) // 2, np.zeros_like(lower)
    first = inverse[:half, :half] = _inverted(lower[:half, :half])
    second = inverse[half:, half:] = _inverted(lower[half:, half:])
    inverse[half:, :half] = -second @ (lower[half:, :half] @ first)
    return inverse


ASYMPTOTIC = 30  # from here on erfc nears underflow, and the series is exact to the last digit
FARTHEST = 1e100  # stands for infinity, and can be squared


def cdf(z: Array) -> Array:
    """Φ(z)."""
    return np.exp(log_cdf(np.clip(z, -FARTHEST, FARTHEST))[0])


def log_cdf(z: Array) -> tuple[Array, Array]:
    """ln Φ(z), and its derivative φ/Φ."""
    log_density, mills, _ = _tail(np.abs(z))
    density = np.exp(log_density)
    upper = 1 - density * mills  # Φ(|z|)
    return np.where(z < 0, log_density + np.log(mills), np.log(upper)), np.where(z < 0, 1 / mills, density / upper)


def log_h(z: Array) -> tuple[Array, Array]:
    """ln h = ln(φ(z) + zΦ(z)), and its derivative Φ/h. EI is σ · h(improvement / σ), and h(z) = h(−z) + z."""
    log_density, mills, excess = _tail(np.abs(z))
    density = np.exp(log_density)
    upper = density * excess + np.abs(z)  # h(|z|)
    value = np.where(z < 0, log_density + np.log(excess), np.log(upper))
    return value, np.where(z < 0, mills / excess, (1 - density * mills) / upper)


def log_between(low: Array, high: Array) -> tuple[Array, Array, Array]:
    """ln(Φ(high) − Φ(low)), and its derivatives by the two. Either may be infinite."""
    is_mirrored = low > -high  # the lower tail is the precise one
    ends = np.clip(np.where(is_mirrored, [-high, -low], [low, high]), -FARTHEST, FARTHEST)
    (below, up_to), slopes = log_cdf(ends)
    value = log_difference(up_to, below)
    at_lower, at_upper = slopes * np.exp(np.minimum([below - value, up_to - value], 50))  # φ / (Φ(high) − Φ(low))
    return value, -np.where(is_mirrored, at_upper, at_lower), np.where(is_mirrored, at_lower, at_upper)


def log_difference(a: Array, b: Array) -> Array:
    """ln |eᵃ − eᵇ|. It stays finite where the two are equal."""
    return np.maximum(a, b) + np.log(-np.expm1(-np.abs(a - b) - 1e-300))


def _tail(t: Array) -> tuple[Array, Array, Array]:
    """For t ≥ 0: ln φ(t), Mills' ratio Φ(−t)/φ(t), and h(−t)/φ(t), which is 1 − t times that ratio."""
    near, far = np.minimum(t, ASYMPTOTIC), np.maximum(t, ASYMPTOTIC)
    erfc = np.fromiter(map(math.erfc, (near / math.sqrt(2)).ravel().tolist()), float, t.size).reshape(t.shape)
    mills = math.sqrt(math.pi / 2) * np.exp(near**2 / 2) * erfc
    excess = 1 - near * mills
    if (is_far := t > ASYMPTOTIC).any():
        w = far**-2.0
        series = w * (1 - 3 * w * (1 - 5 * w * (1 - 7 * w * (1 - 9 * w * (1 - 11 * w * (1 - 13 * w))))))
        mills, excess = np.where(is_far, (1 - series) / far, mills), np.where(is_far, series, excess)
    return -(t**2) / 2 - math.log(2 * math.pi) / 2, mills, excess

"""The engine's numerical tools: Cholesky factors, and the tails of the normal distribution.

The tails are computed in logarithms, so that points can still be ranked after expected improvement itself underflows.
Everything here uses only numpy, since scipy takes as long to load as the whole screen.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from botui.core.arrays import Array

BLOCK_ROWS = 256  # rows that meet a kernel at a time, which keeps the arrays in the processor's cache
JITTERS = (0, 1e-10, 1e-8, 1e-6, 1e-4, 1e-2)  # shares of the variance to add to a diagonal, tried in turn
ASYMPTOTIC_Z = 30  # from this z-score on, erfc nears underflow and the asymptotic series is exact to the last digit
MAX_Z = 1e100  # a z-score that stands for infinity and can still be squared

_thread_pools = cache(ThreadpoolController)


@contextmanager
def numerics() -> Iterator[None]:
    """A context or decorator for calls into the engine: one BLAS thread, and no floating-point warnings.

    One thread is fastest on small matrices. Warnings are expected, as where a user's constraint is undefined.
    """
    with _thread_pools().limit(limits=1, user_api="blas"), np.errstate(all="ignore"):
        yield


def blocks(count: int) -> list[slice]:
    """Slices that cut `count` rows into blocks of `BLOCK_ROWS`. There is always at least one, even if it is empty."""
    return [slice(start, start + BLOCK_ROWS) for start in range(0, max(count, 1), BLOCK_ROWS)]


def row_keys(matrix: Array) -> Array:
    """Each row of a matrix as a single value, its bytes, so that rows can be sorted and compared."""
    return np.ascontiguousarray(matrix).view(f"V{matrix.shape[1] * matrix.itemsize}")[:, 0]


def ranks(values: Array) -> Array:
    """The rank of each value, from ½ to n − ½, where equal values share their mean rank."""
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / 2


def cholesky(matrix: Array, variance: float = 1.0) -> Array:
    """The lower Cholesky factor L of a covariance, after adding the least jitter that lets it exist.

    Jitter is a share of `variance`. If none is enough, the result is the factor of `variance` times the identity.
    """
    for jitter in JITTERS:
        with suppress(np.linalg.LinAlgError):
            jittered = matrix + jitter * variance * np.eye(len(matrix)) if jitter else matrix
            return np.asarray(np.linalg.cholesky(jittered), float)
    return np.sqrt(variance) * np.eye(len(matrix))


def whitener(covariance: Array, variance: float = 1.0) -> Array:
    """The inverse Cholesky factor W = L⁻¹, which turns values of this covariance into independent ones of variance 1.

    The inverse of the covariance is WᵀW. `variance` sets the scale of any jitter, as in `cholesky`.
    """
    return _invert_triangular(cholesky(covariance, variance))


def constant_part(whiten: Array) -> Array:
    """The part of a whitener that responds to a constant. Without it, the whitener suits values of unknown mean."""
    ones = whiten.sum(axis=1)
    return np.outer(ones, ones @ whiten) / (ones @ ones)


def _invert_triangular(lower: Array) -> Array:
    """The inverse of a lower triangular matrix, by recursion on halves, in a quarter of a general inverse's time."""
    if len(lower) <= 32:
        return np.asarray(np.linalg.inv(lower.T).T, float)  # an upper triangle needs no pivots: plain substitution
    half = len(lower) // 2
    inverse = np.zeros_like(lower)
    first = inverse[:half, :half] = _invert_triangular(lower[:half, :half])
    second = inverse[half:, half:] = _invert_triangular(lower[half:, half:])
    inverse[half:, :half] = -second @ (lower[half:, :half] @ first)
    return inverse


def cdf(z: Array) -> Array:
    """The standard normal distribution function Φ(z)."""
    return np.exp(log_cdf(np.clip(z, -MAX_Z, MAX_Z))[0])


def log_cdf(z: Array) -> tuple[Array, Array]:
    """The logarithm of the normal distribution function, ln Φ(z), and its derivative φ(z) / Φ(z)."""
    log_density, mills, _ = _normal_tail(np.abs(z))
    density = np.exp(log_density)
    upper = 1 - density * mills  # Φ(|z|)
    value = np.where(z < 0, log_density + np.log(mills), np.log(upper))
    return value, np.where(z < 0, 1 / mills, density / upper)


def log_h(z: Array) -> tuple[Array, Array]:
    """The logarithm of h(z) = φ(z) + z Φ(z), and its derivative Φ(z) / h(z).

    Expected improvement is σ · h((incumbent − μ) / σ), so this is the core of LogEI (Ament et al. 2023).
    """
    log_density, mills, excess = _normal_tail(np.abs(z))
    density = np.exp(log_density)
    upper = density * excess + np.abs(z)  # h(|z|), since h(z) = h(−z) + z
    value = np.where(z < 0, log_density + np.log(excess), np.log(upper))
    return value, np.where(z < 0, mills / excess, (1 - density * mills) / upper)


def log_between(low: Array, high: Array) -> tuple[Array, Array, Array]:
    """The log probability between two z-scores, ln(Φ(high) − Φ(low)), and its derivatives by `low` and by `high`.

    Either end may be infinite.
    """
    is_mirrored = low > -high  # the lower tail is the precise one
    ends = np.clip(np.where(is_mirrored, [-high, -low], [low, high]), -MAX_Z, MAX_Z)
    (below, up_to), slopes = log_cdf(ends)
    value = log_difference(up_to, below)
    at_lower, at_upper = slopes * np.exp(np.minimum([below - value, up_to - value], 50))  # φ / (Φ(high) − Φ(low))
    return value, -np.where(is_mirrored, at_upper, at_lower), np.where(is_mirrored, at_lower, at_upper)


def log_difference(a: Array, b: Array) -> Array:
    """The logarithm of a difference, ln |eᵃ − eᵇ|, kept finite where a equals b."""
    return np.maximum(a, b) + np.log(-np.expm1(-np.abs(a - b) - 1e-300))


def _normal_tail(t: Array) -> tuple[Array, Array, Array]:
    """Three quantities of the normal tail at t ≥ 0: ln φ(t), Mills' ratio Φ(−t) / φ(t), and h(−t) / φ(t).

    The last equals 1 − t times Mills' ratio.
    """
    near, far = np.minimum(t, ASYMPTOTIC_Z), np.maximum(t, ASYMPTOTIC_Z)
    erfc = np.fromiter(map(math.erfc, (near / math.sqrt(2)).ravel().tolist()), float, t.size).reshape(t.shape)
    mills = math.sqrt(math.pi / 2) * np.exp(near**2 / 2) * erfc
    excess = 1 - near * mills
    if (is_far := t > ASYMPTOTIC_Z).any():
        w = far**-2.0
        series = w * (1 - 3 * w * (1 - 5 * w * (1 - 7 * w * (1 - 9 * w * (1 - 11 * w * (1 - 13 * w))))))
        mills = np.where(is_far, (1 - series) / far, mills)
        excess = np.where(is_far, series, excess)
    return -(t**2) / 2 - math.log(2 * math.pi) / 2, mills, excess

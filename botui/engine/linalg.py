"""The one solver. It needs only numpy, since scipy takes as long to load as the whole screen."""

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

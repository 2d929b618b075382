"""Cholesky factors and the normal tails, against mpmath."""

import mpmath
import numpy as np
import pytest

from botui.engine import numerics
from botui.engine.numerics import cholesky, log_between, whitener


def test_a_large_matrix_is_whitened():
    root = np.random.default_rng(0).normal(size=(101, 200))
    white = whitener(root @ root.T)
    np.testing.assert_allclose(white @ root @ root.T @ white.T, np.eye(101), atol=1e-10)


def test_a_singular_matrix_still_has_a_factor():
    factor = cholesky(np.ones((4, 4)))
    np.testing.assert_allclose(factor @ factor.T, np.ones((4, 4)), atol=1e-8)


@pytest.mark.parametrize("z", [1e6, 40, 3, 1e-9, 0, -1e-9, -1, -5, -29.9, -30.1, -40, -100, -1000, -1e6])
def test_the_normal_tails_agree_with_mpmath(z):
    with mpmath.workdps(60):
        density, cdf = mpmath.npdf(z), mpmath.ncdf(z)
        h = density + z * cdf
        expected = [float(each) for each in (mpmath.log(h), cdf / h, mpmath.log(cdf), density / cdf)]
    at = np.array([float(z)])
    np.testing.assert_allclose(np.ravel([*numerics.log_h(at), *numerics.log_cdf(at)]), expected, rtol=1e-9)


@pytest.mark.parametrize(("low", "high"), [(-1, 2), (40, 41), (-60, -59.5), (3, np.inf), (-np.inf, -50), (0, 1e-6)])
def test_the_chance_of_a_band_in_either_tail(low, high):
    with mpmath.workdps(1_000):
        expected = float(mpmath.log(mpmath.ncdf(high) - mpmath.ncdf(low)))
    assert log_between(np.array([low], float), np.array([high], float))[0][0] == pytest.approx(expected, rel=1e-8)

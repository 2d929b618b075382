"""The most probable kernel, noise and warp for some results: θ = (ln n², ln shift, logit rough, entries of Θ).

The metric is M = exp(−2Θ). The diagonal of Θ holds ln ℓ; with few ranges, the rest of it turns the axes to lie along
a valley. The amplitude has a closed form, so it is no part of θ and n² is relative to it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dtrtri

from botui.engine.encoding import Array, Mask, Rows
from botui.engine.gp import GP, cholesky
from botui.engine.kernels import OPTION_GAP, Blend, Kernel, rbf

NOISE, SHIFT, ROUGH, METRIC = 0, 1, 2, slice(3, None)
MOST_TURNED = 10  # ranges; with more, there are too many pairs to learn from a modest budget
MOST_STEPS, DAMPING, TOLERANCE = 20, 0.1, 0.1
DECIMALS = 3  # of θ, which the study's file holds for every trial


@dataclass(frozen=True)
class Prior:
    """A normal distribution over θ, within bounds."""

    mean: Array
    precision: Array
    low: Array
    high: Array
    pairs: tuple[Rows, Rows]  # the row and column in Θ of each entry of θ[METRIC]


def prior(nominal: Mask, coarse: Mask | bool = False) -> Prior:
    d, ranges = len(nominal), np.flatnonzero(~nominal)
    above = np.nonzero(~np.tri(len(ranges) if len(ranges) <= MOST_TURNED else 0, dtype=bool))
    rows, columns = (np.concatenate([np.arange(d), ranges[each]]) for each in above)
    # The mean, sd, lowest and highest value of each entry.
    noise, shift, rough = (-6, 4, -23, 2), (0.5, 5, -9, 6), (-2, 3, -16, 5)
    # A range of a few levels can show no fine detail. Options say little about their scale, so its prior is firm.
    lengths = 0.17 * d**0.5 * np.where(coarse & ~nominal, 2, 1)
    scales = [(np.log(length), 0.4 if named else 0.7, -5, 6) for length, named in zip(lengths, nominal, strict=True)]
    turns = [(0, 1 / d, -3, 3)] * (len(rows) - d)
    mean, sd, low, high = np.array([noise, shift, rough, *scales, *turns]).T
    covariance = np.diag(sd**2)
    covariance[3 : 3 + d, 3 : 3 + d] += 0.6**2  # length scales tend to be long or short together
    return Prior(mean.round(DECIMALS), np.linalg.inv(covariance), low, high, (rows, columns))


@dataclass(frozen=True)
class Data:
    x: Array
    u: Array  # results, with the best at 0 and a typical one at 1
    nominal: Mask
    quantile: float  # the prior mean is this quantile of the losses
    prior: Prior

    @cached_property
    def typical(self) -> int:
        return int(np.argsort(self.u)[round(self.quantile * (len(self.u) - 1))])

    @cached_property
    def lifted(self) -> Array:
        """u for the warp's Jacobian. Left at 0, the best result would reward an ever smaller shift."""
        return np.maximum(self.u, self.u[self.u > 0].min(initial=1.0))

    def moments(self, weights: Array) -> Array:
        """Σⱼ weightsᵢⱼ · ∂r²ᵢⱼ/∂M, for each point i and each entry of M, by matrix products."""
        (rows, columns), x = self.prior.pairs, self.x - self.x[self.u.argmin()]
        a, b, pulled = x[:, rows], x[:, columns], weights @ x
        sums = weights.sum(axis=1)[:, None] * a * b - a * pulled[:, columns] - b * pulled[:, rows] + weights @ (a * b)
        for column in np.flatnonzero(self.nominal):
            sums[:, column] = OPTION_GAP * np.einsum("ij,ij->i", weights, x[:, column, None] != x[:, column])
        return sums * np.where(rows == columns, 1, 2)


class QuickGP(GP):
    def _solve(self, b: Array, transposed: bool = False) -> Array:
        """Straight from BLAS, since scipy's checks take longer than a small solve."""
        if not b.size:
            return b
        return dtrsm(1.0, self._factor.T, b.reshape(len(b), -1), trans_a=not transposed).reshape(b.shape)


class Fit:
    """One value of θ, and its cost: minus the log of its posterior density, up to a constant."""

    def __init__(self, data: Data, theta: Array) -> None:
        self.data, self.theta = data, theta
        n, d = data.x.shape
        self.noise, self.shift, odds = np.exp(theta[:3]).tolist()
        logs = np.zeros((d, d))
        logs[data.prior.pairs] = logs[data.prior.pairs[::-1]] = theta[METRIC]
        self._logs, self._axes = np.linalg.eigh(logs)
        self._metric = self._axes * np.exp(-2 * self._logs) @ self._axes.T
        self._blend = Blend(odds / (1 + odds))
        self._squared = Kernel(self._blend, self._metric, 1.0, data.nominal).squared(data.x, data.x)
        self._correlation, self._slope = self._blend(self._squared)
        factor = cholesky(self._correlation + self.noise * np.eye(n))
        self._whiten = dtrtri(factor, lower=True)[0]
        self._y = np.log1p(data.u / self.shift)
        self._residual = self._whiten @ (self._y - self._y[data.typical])
        self._variance = float(self._residual @ self._residual) / n or 1.0
        offset = theta - data.prior.mean
        self._pull = data.prior.precision @ offset
        misfit = n / 2 * np.log(self._variance) + np.log(factor.diagonal()).sum()
        self.cost = misfit + np.log(data.lifted + self.shift).sum() + offset @ self._pull / 2

    def gp(self, neutral: bool = False) -> GP:
        """The process. A `neutral` one is for predictions that users see: it has the likeliest prior mean instead."""
        mean, variance = self._y[self.data.typical], self._variance
        if neutral:
            ones = self._whiten.sum(axis=1)
            lean = ones @ self._residual / (ones @ ones)
            mean, variance = mean + lean, float(np.mean((self._residual - lean * ones) ** 2)) or variance
        kernel = Kernel(self._blend, self._metric, variance, self.data.nominal)
        return QuickGP(kernel, self.noise * variance, self.data.x, self._y, mean)

    def derivatives(self) -> tuple[Array, Array]:
        """The cost's gradient, and in place of its Hessian the average information, ½ (K′α)ᵀ K⁻¹ (K′α)."""
        data, residual, variance = self.data, self._residual, self._variance
        alpha = self._whiten.T @ residual
        by_k = (self._whiten.T @ self._whiten - np.outer(alpha, alpha / variance)) / 2
        k_by_rough = (1 - self._blend.rough) * (self._correlation - rbf(self._squared)[0])
        y_by_shift = -data.u / (data.u + self.shift)
        y_by_shift -= y_by_shift[data.typical]
        chain = self._metric_by_theta()

        gradient, moved = self._pull.copy(), np.empty((len(self.theta), len(alpha)))
        gradient[NOISE] += self.noise * by_k.trace()
        gradient[SHIFT] += alpha @ y_by_shift / variance + np.sum(self.shift / (data.lifted + self.shift))
        gradient[ROUGH] += np.vdot(by_k, k_by_rough)
        gradient[METRIC] += chain @ data.moments(by_k * self._slope).sum(axis=0)
        moved[NOISE], moved[SHIFT], moved[ROUGH] = self.noise * alpha, -2 * y_by_shift, k_by_rough @ alpha
        moved[METRIC] = chain @ data.moments(self._slope * alpha).T

        moved = moved @ self._whiten.T
        moved -= np.outer(moved @ residual, residual / (len(alpha) * variance))  # what the amplitude absorbs
        return gradient, moved @ moved.T / (2 * variance) + data.prior.precision

    def _metric_by_theta(self) -> Array:
        """The derivative of a matrix exponential, by the formula of Daleckii and Krein."""
        logs, (rows, columns) = self._logs, self.data.prior.pairs
        if len(rows) == len(logs):
            return np.diag(-2 * self._metric.diagonal())
        gaps = np.abs(logs[:, None] - logs) + 1e-12
        divided = -2 * np.exp(-logs[:, None] - logs) * np.sinh(gaps) / gaps
        entries = self._axes[rows][:, :, None] * self._axes[columns][:, None, :]
        nudges = (entries + entries.transpose(0, 2, 1)) * np.where(rows == columns, 0.5, 1)[:, None, None]
        return (nudges * divided).reshape(len(rows), -1) @ entries.reshape(len(rows), -1).T


def most_probable(fit: Fit) -> Fit:
    """Damped Newton steps within the prior's bounds. From the last fit, a few are enough."""
    data, low, high = fit.data, fit.data.prior.low, fit.data.prior.high
    for _ in range(MOST_STEPS if data.u.any() else 0):
        gradient, curvature = fit.derivatives()
        free = np.where(gradient > 0, fit.theta > low, fit.theta < high)
        step = -np.linalg.solve(curvature * np.outer(free, free) + DAMPING * np.eye(len(free)), gradient * free)
        if not -gradient @ step > TOLERANCE:
            break
        step /= max(1, np.abs(step).max() / 2)
        tries = (Fit(data, np.clip(fit.theta + step * 0.35**k, low, high).round(DECIMALS)) for k in range(4))
        if not (better := next((each for each in tries if each.cost < fit.cost), None)):
            break
        fit = better
    return fit

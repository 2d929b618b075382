"""Fitting a regression's kernel, noise and warp together, as the mode of their posterior. `priors.py` defines θ.

The cost to be minimised is

    −ln p(θ | results) = −(ln N(y; m, s²K) + Σ ln dy/dregret + ln p(θ)) + constant

where y are the warped losses. The middle term is the warp's Jacobian, which makes different warps comparable. The best
variance s² has a closed form, so it is no part of θ, and K and the noise are in units of it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from botui.core.arrays import Array, Mask
from botui.engine.model.gp import GP
from botui.engine.model.kernels import Blend, Kernel, rbf
from botui.engine.model.priors import NOISE, NUGGET, ROUGH, SHIFT, Prior
from botui.engine.model.trend import Trend
from botui.engine.model.warp import log_warped
from botui.engine.numerics import whitener
from botui.engine.space.distances import OPTION_GAP, ZERO_DISTANCE, ColumnDistance, squared_distances

MAX_NEWTON_STEPS = 20
MAX_STEP_LENGTH = 2  # along any one entry of θ
BACKTRACKING_SHARES = 0.35 ** np.arange(4)  # the shares of a Newton step that are tried in turn
DAMPING = 0.1  # added to the diagonal of the curvature
TOLERANCE = 0.1  # a step that promises to lower the cost by less than this is not taken


@dataclass(frozen=True)
class TrainingData:
    """The results to which θ is fitted, with everything else that stays the same during the fit."""

    x: Array
    regrets: Array  # the results in units where the best is 0 and a typical one is 1
    categorical: Mask  # which features are unordered options
    quantile: float  # the quantile of the losses that serves as the prior mean
    prior: Prior
    column_distances: tuple[ColumnDistance, ...] = ()  # further terms of r², each of which has its ln ℓ in θ
    trend: Trend | None = None  # with the prior mean of its weights in units of s

    def without(self, rows: Mask) -> "TrainingData":
        """The same data with some rows left out."""
        return replace(self, x=self.x[~rows], regrets=self.regrets[~rows])

    @cached_property
    def distance_matrices(self) -> Array:
        """The squared distances between the rows, in a matrix for each of the `column_distances`."""
        matrices = [distance(self.x, self.x) for distance in self.column_distances]
        return np.reshape(matrices, (-1, len(self.x), len(self.x)))

    @cached_property
    def positive_regrets(self) -> Array:
        """The regrets raised to the least positive one, for use in the warp's Jacobian.

        Left at 0, the best result would reward an ever smaller shift.
        """
        return np.maximum(self.regrets, self.regrets[self.regrets > 0].min(initial=1.0))

    @cached_property
    def mean_row(self) -> int:
        """The row whose loss serves as the prior mean."""
        return self.row_at(self.quantile)

    def row_at(self, quantile: float) -> int:
        """The row whose regret is nearest in rank to a quantile of the regrets."""
        return int(np.argsort(self.regrets)[round(quantile * (len(self.regrets) - 1))])

    def distance_gradients(self, weights: Array) -> Array:
        """The weighted sums Σⱼ weightsᵢⱼ · ∂r²ᵢⱼ/∂M, for each point i and each free entry of M.

        For the entry (p, q) that derivative is (xᵢₚ − xⱼₚ)(xᵢq − xⱼq). Multiplied out, its sums are matrix products.
        """
        p, q = self.prior.pairs
        x = self.x - self.x[self.regrets.argmin()]  # keeps the terms small that cancel
        products = x[:, p] * x[:, q]
        weighted = weights @ x
        sums = weights.sum(axis=1)[:, None] * products + weights @ products
        sums -= x[:, p] * weighted[:, q] + x[:, q] * weighted[:, p]
        for column in np.flatnonzero(self.categorical):
            sums[:, column] = OPTION_GAP * np.einsum("ij,ij->i", weights, x[:, column, None] != x[:, column])
        return sums * np.where(p == q, 1, 2)  # M is symmetric, so an entry off the diagonal is there twice


class Fit:
    """The model of some data at one value of θ. Its `cost` is minus the log posterior of θ, up to a constant."""

    def __init__(self, data: TrainingData, theta: Array) -> None:
        """Factorise the covariance of the data under `theta`, and compute the cost."""
        self.data, self.theta = data, theta
        n, d = data.x.shape

        # Unpack θ.
        self.noise, self.shift = np.exp(theta[[NOISE, SHIFT]]).tolist()
        rough, nugget = (1 / (1 + np.exp(-theta[[ROUGH, NUGGET]]))).tolist()
        self._blend = Blend(rough, nugget)
        log_scales = np.zeros((d, d))  # Θ
        log_scales[data.prior.pairs] = log_scales[data.prior.pairs[::-1]] = theta[data.prior.scales]
        self._log_lengths, self._axes = np.linalg.eigh(log_scales)
        self._inverse_squared_scales = self._axes * np.exp(-2 * self._log_lengths) @ self._axes.T  # M = exp(−2Θ)
        self._distance_weights = np.exp(-2 * theta[data.prior.column_distances])

        # Build the covariance K.
        self._squared = squared_distances(data.x, data.x, data.categorical, self._inverse_squared_scales)
        for weight, squared in zip(self._distance_weights, data.distance_matrices, strict=True):
            self._squared += weight * squared
        self._correlation, self._slope = self._blend(self._squared)
        self.covariance = self._correlation + self.noise * np.eye(n)
        if data.trend:
            self.covariance += data.trend.between(data.x, data.x)
        self.whitener = whitener(self.covariance)

        # Warp and whiten the results. The likeliest s² is then their mean square.
        self.losses = log_warped(data.regrets, self.shift)
        self._residuals = self.whitener @ (self.losses - self.losses[data.mean_row])
        self._variance = float(self._residuals @ self._residuals) / n or 1.0
        self.detrended, misfit = self.losses, 0.0  # the misfit is ‖residuals‖²/s² − n
        if data.trend:
            self.detrended, misfit = self._take_out(data.trend.mean(data.x))

        # Add up the cost.
        offset = theta - data.prior.mean
        self._prior_gradient = data.prior.precision @ offset
        log_likelihood = np.log(self.whitener.diagonal()).sum() - n / 2 * np.log(self._variance) - misfit / 2
        log_jacobian = -np.log(data.positive_regrets + self.shift).sum()
        log_prior = -offset @ self._prior_gradient / 2
        self.cost = -(log_likelihood + log_jacobian + log_prior)

    def _take_out(self, trend: Array) -> tuple[Array, float]:
        """Take a trend's prior mean, which is in units of s, out of the residuals, and find the likeliest s with it.

        With whitened losses r and trend t, that is the positive root of n s² + (r · t) s − r · r. Returns the losses
        without the trend, and the misfit.
        """
        n, expected = len(trend), self.whitener @ trend
        agreement = self._residuals @ expected
        sd = float(np.sqrt(agreement**2 + 4 * n * self._residuals @ self._residuals) - agreement) / (2 * n) or 1.0
        self._residuals, self._variance = self._residuals - sd * expected, sd**2
        return self.losses - sd * trend, float(self._residuals @ self._residuals) / sd**2 - n

    @cached_property
    def gp(self) -> GP:
        """The exact posterior of the data under this θ, with the prior mean at the data's `quantile`."""
        distances = dict(zip(self.data.column_distances, self._distance_weights, strict=True))
        kernel = Kernel(self._blend, self._inverse_squared_scales, 1.0, self.data.categorical, distances)
        mean = self.losses[self.data.mean_row]
        trend = self.data.trend and self.data.trend.scaled(self._variance**0.5)
        ones = self.whitener.sum(axis=1)
        unscaled = GP(kernel, self.noise, mean, self.data.x, self.whitener, self._residuals, ones, trend)
        return unscaled.with_prior(mean, self._variance)

    def likeliest_prior(self) -> tuple[float, float]:
        """The prior mean and s² with the highest likelihood, by generalised least squares."""
        ones = self.whitener.sum(axis=1)
        return self._prior_moved_by(ones @ self._residuals / (ones @ ones))

    def prior_at(self, quantile: float) -> tuple[float, float]:
        """A prior mean at this quantile of the losses, less any trend, and the likeliest s² that goes with it."""
        level = self.losses[self.data.row_at(quantile)]
        if trend := self.data.trend:
            unexplained = self.losses - trend.basis(self.data.x) @ self.gp.trend_weights
            level = np.quantile(unexplained, quantile, method="nearest")
        return self._prior_moved_by(level - self.losses[self.data.mean_row])

    def _prior_moved_by(self, change: float) -> tuple[float, float]:
        """The fit's prior mean plus `change`, and the likeliest s² that goes with it."""
        variance = float(np.mean((self._residuals - change * self.whitener.sum(axis=1)) ** 2)) or self._variance
        return self.losses[self.data.mean_row] + change, variance

    def derivatives(self) -> tuple[Array, Array]:
        """The gradient of the cost by θ, and a positive definite curvature to use in place of its Hessian.

        The curvature is the prior's precision plus the average information (Gilmour et al. 1995), which is
        ½ (K′α)ᵀ K⁻¹ (K′α) / s², where α = K⁻¹(y − m) and K′ is the derivative of K by an entry of θ.
        """
        data, residuals, variance = self.data, self._residuals, self._variance
        alpha = self.whitener.T @ residuals
        cost_by_k = (self.whitener.T @ self.whitener - np.outer(alpha, alpha / variance)) / 2

        rough, nugget = self._blend.rough, self._blend.nugget
        is_same = self._squared < ZERO_DISTANCE
        k_by_rough = (1 - rough) * (self._correlation - nugget * is_same - (1 - nugget) * rbf(self._squared)[0])
        k_by_nugget = nugget * (is_same - self._correlation)
        k_by_distances = -2 * self._distance_weights[:, None, None] * data.distance_matrices * self._slope
        y_by_shift = -data.regrets / (np.maximum(data.regrets, 0) + self.shift)
        y_by_shift -= y_by_shift[data.mean_row]
        m_by_scales = self._scale_matrix_jacobian()

        gradient = self._prior_gradient.copy()
        gradient[NOISE] += self.noise * cost_by_k.trace()
        gradient[SHIFT] += alpha @ y_by_shift / variance + np.sum(self.shift / (data.positive_regrets + self.shift))
        gradient[ROUGH] += np.vdot(cost_by_k, k_by_rough)
        gradient[NUGGET] += np.vdot(cost_by_k, k_by_nugget)
        gradient[data.prior.scales] += m_by_scales @ data.distance_gradients(cost_by_k * self._slope).sum(axis=0)
        gradient[data.prior.column_distances] += np.einsum("lij,ij->l", k_by_distances, cost_by_k)

        effects = np.empty((len(self.theta), len(alpha)))  # K′α for each entry of θ; the shift acts through y instead
        effects[NOISE] = self.noise * alpha
        effects[SHIFT] = -2 * y_by_shift
        effects[ROUGH] = k_by_rough @ alpha
        effects[NUGGET] = k_by_nugget @ alpha
        effects[data.prior.scales] = m_by_scales @ data.distance_gradients(self._slope * alpha).T
        effects[data.prior.column_distances] = k_by_distances @ alpha
        effects = effects @ self.whitener.T
        effects -= np.outer(effects @ residuals, residuals / (len(alpha) * variance))  # less what s² absorbs
        return gradient, effects @ effects.T / (2 * variance) + data.prior.precision

    def _scale_matrix_jacobian(self) -> Array:
        """The Jacobian ∂M/∂Θ of M = exp(−2Θ), between their free entries, by the formula of Daleckii and Krein."""
        logs = self._log_lengths
        p, q = self.data.prior.pairs
        if len(p) == len(logs):  # no rotation
            return np.diag(-2 * self._inverse_squared_scales.diagonal())
        gaps = np.abs(logs[:, None] - logs) + 1e-12
        divided_differences = -2 * np.exp(-logs[:, None] - logs) * np.sinh(gaps) / gaps
        entries = self._axes[p][:, :, None] * self._axes[q][:, None, :]  # each entry, in the basis of the axes
        symmetric = (entries + entries.transpose(0, 2, 1)) * np.where(p == q, 0.5, 1)[:, None, None]
        return (symmetric * divided_differences).reshape(len(p), -1) @ entries.reshape(len(p), -1).T


def most_probable(fit: Fit, steps: int = MAX_NEWTON_STEPS) -> Fit:
    """The fit with the most probable θ that at most `steps` damped Newton steps find, starting from `fit`.

    θ stays within the prior's bounds. From the previous proposal's θ, a few steps are enough.
    """
    data, prior = fit.data, fit.data.prior
    if not data.regrets.any():  # results that are all the same say nothing about θ
        return fit
    for _ in range(steps):
        gradient, curvature = fit.derivatives()
        free = np.where(gradient > 0, fit.theta > prior.low, fit.theta < prior.high)  # not pressed against a bound
        step = -np.linalg.solve(curvature * np.outer(free, free) + DAMPING * np.eye(len(free)), gradient * free)
        if not -gradient @ step > TOLERANCE:
            break
        step /= max(1, np.abs(step).max() / MAX_STEP_LENGTH)
        for share in BACKTRACKING_SHARES:
            candidate = Fit(data, prior.rounded(fit.theta + share * step))
            if candidate.cost < fit.cost:
                fit = candidate
                break
        else:  # no share of the step lowers the cost
            break
    return fit

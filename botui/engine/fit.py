"""A Matérn 5/2 model whose length scales, amplitude and noise are fitted to the results (MAP, by L-BFGS)."""

import numpy as np
from scipy.linalg import cho_solve
from scipy.optimize import minimize

from botui.core.state import State, Trial
from botui.engine.acquisition import log_ei
from botui.engine.encoding import Array, Encoding
from botui.engine.gp import GP, cholesky
from botui.engine.kernels import Kernel, correlation, gaps
from botui.engine.model import Model
from botui.engine.warp import Warp

MOST_POINTS = 300


def fitted(state: State, plain: bool = False) -> Model:
    """The model of a state with at least one result.

    `plain` asks for one that describes rather than searches: no warp beyond a change of units, and an unbiased subset.
    """
    encoding, trials = Encoding(state.space), _subset(state, plain)
    x, results = encoding.encode([t.params for t in trials]), np.array([t.value for t in trials], float)
    warp = Warp(state.objective.sign, results.mean(), results.std() or 1.0)
    y, d = warp.losses(results), x.shape[1]
    squared = np.array([gaps(x[:, j], x[:, j], encoding.nominal[j]) for j in range(d)])
    centre, width = np.r_[np.full(d, np.log(0.25 * d**0.5)), 0, -8], np.r_[np.full(d, 1.3), 1.5, 4]

    def cost(theta: Array) -> tuple[float, Array]:
        weights, variance, noise = np.exp(-2 * theta[:d]), np.exp(theta[d]), np.exp(theta[d + 1])
        r2 = np.tensordot(weights, squared, 1)
        k, r = variance * correlation("matern52", r2), np.sqrt(5 * r2)
        factor = cholesky(k + noise * np.eye(len(y)), float(variance))
        inverse = cho_solve((factor, True), np.eye(len(y)))
        alpha, z = inverse @ y, (theta - centre) / width
        w = (inverse - np.outer(alpha, alpha)) / 2
        by_scale = weights * np.tensordot(squared, w * variance * 5 / 3 * (1 + r) * np.exp(-r), 2)
        gradient = np.r_[by_scale, np.sum(w * k), noise * np.trace(w)] + z / width
        return y @ alpha / 2 + np.log(np.diag(factor)).sum() + z @ z / 2, gradient

    start = np.array(state.warm) if len(state.warm) == d + 2 else centre
    bounds = [(-5, 5)] * (d + 1) + [(-18, 1)]
    theta = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 25}).x
    gp = GP(Kernel("matern52", np.exp(theta[:d]), np.exp(theta[d]), encoding.nominal), np.exp(theta[d + 1]), x, y)

    # Pending trials count as observed at the posterior mean, and failures as the worst result.
    pending, failed = (encoding.encode([t.params for t in each[-100:]]) for each in (state.pending, state.failed))
    assumed = np.r_[y, gp.predict(pending)[0], np.full(len(failed), y.max())]
    chooser = GP(gp.kernel, gp.noise, np.vstack([x, pending, failed]), assumed)
    best = chooser.predict(chooser.x)[0].min()

    def score(points: Array) -> Array:
        mean, sd = chooser.predict(points)
        return log_ei(best - mean, sd)

    return Model(encoding, trials, gp, warp, score, lambda points: np.exp(score(points)), tuple(theta.tolist()))


def _subset(state: State, plain: bool) -> list[Trial]:
    if len(state.done) <= MOST_POINTS:
        return state.done
    ranked = sorted(state.done, key=lambda trial: state.objective.sign * (trial.value or 0.0))
    best = 0 if plain else MOST_POINTS // 2
    return ranked[:best] + [ranked[i] for i in np.linspace(best, len(ranked) - 1, MOST_POINTS - best).astype(int)]

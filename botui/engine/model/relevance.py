"""Which few of a choice's many descriptors the results follow.

The model is a sum of single effects (Wang et al. 2020). Each effect is a curve along one descriptor, and its posterior
is shared among all the descriptors that would do. So the weights are even while little is known, and overfit far less
than a fitted length scale for each descriptor would.
"""

import numpy as np

from botui.core.arrays import Array
from botui.engine.numerics import constant_part, whitener

MAX_EFFECTS = 4
SWEEPS = 2  # how many times each effect is fitted to what the others leave
EFFECT_VARIANCES = np.array([0.3, 2, 12])  # the sizes that an effect may have, in variances of all else in the losses
DESCRIPTORS_PER_EFFECT = 24  # the likeliest descriptors, which stand for an effect while the others are fitted


def descriptor_relevance(descriptors: Array, losses: Array, covariance: Array) -> Array:
    """A weight for each column of standardised `descriptors`. The weights add up to the expected number of effects.

    `covariance` is that of all else in the `losses`, up to a factor.
    """
    curves = np.stack([1.2 * np.sin(0.8 * descriptors), 1.5 * np.cos(1.1 * descriptors)])  # a slope and a bend
    chances, variances = np.zeros((2, MAX_EFFECTS, descriptors.shape[1]))
    explained = np.zeros((MAX_EFFECTS, *covariance.shape))  # the covariance that each effect adds to the losses
    for effect in list(range(MAX_EFFECTS)) * SWEEPS:
        explained[effect] = 0
        posterior = single_effect_posterior(curves, losses, covariance + explained.sum(axis=0))
        chances[effect] = posterior.sum(axis=0)
        variances[effect] = EFFECT_VARIANCES @ posterior
        likeliest = np.argsort(-variances[effect])[:DESCRIPTORS_PER_EFFECT]
        scaled = np.hstack(list(curves[:, :, likeliest] * np.sqrt(variances[effect, likeliest])))
        explained[effect] = scaled @ scaled.T
    weights = np.sqrt(chances.sum(axis=0) * variances.sum(axis=0))  # a descriptor's chance, times its effect's sd
    return weights * chances.sum() / (weights.sum() or 1)


def single_effect_posterior(curves: Array, losses: Array, covariance: Array) -> Array:
    """The posterior probability that one effect has each size (rows) and lies along each descriptor (columns).

    `curves` holds two basis functions, each evaluated for every result and descriptor. Under the prior, having no
    effect is as likely as having one.

    With whitened losses y, curves Φ and A = I + size · ΦᵀΦ, the Bayes factor is |A|^−½ (1 − R²)^−(n−1)/2, where
    R² = size · yᵀΦ A⁻¹ Φᵀy / yᵀy. A has two rows, so it is inverted by hand, for all descriptors at once.
    """
    whiten = whitener(covariance)
    whiten -= constant_part(whiten)  # the mean is not known
    y = whiten @ losses
    u, v = whiten @ curves
    sizes = EFFECT_VARIANCES[:, None]
    uu, vv, uv = (sizes * np.einsum("ij,ij->j", *pair) for pair in ((u, u), (v, v), (u, v)))
    uy, vy = y @ u, y @ v
    determinants = (1 + uu) * (1 + vv) - uv**2
    r_squared = sizes * ((1 + vv) * uy**2 - 2 * uv * uy * vy + (1 + uu) * vy**2) / determinants / (y @ y or 1)
    log_factors = -(np.log(determinants) + (len(y) - 1) * np.log1p(-np.minimum(r_squared, 1 - 1e-12))) / 2
    log_odds = log_factors - np.log(log_factors.size)
    return np.exp(log_odds - np.logaddexp.reduce(log_odds.ravel(), initial=0))

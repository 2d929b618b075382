"""The parts of the search, each with a way to take it out, for `race.py --without`.

A part stays in the search only if some race or test is worse without it. Where formulas and measured jobs called for
different choices, the measured jobs won.
"""

from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np

from botui.engine import fitted, forecast, search
from botui.engine.acquire import design, ehvi, incumbents, optimism, optimize, score
from botui.engine.acquire.terms import LogFeasibility
from botui.engine.model import fitting, outliers, priors
from botui.engine.space import encoding


def no_term(*_, **__):
    """Stands for any class of acquisition term, and gives a term that is always zero."""
    return lambda mean, sd: (np.zeros_like(mean),) * 3


def fit_without_warp(features, inputs):
    return fitting.fit_surrogate(features, replace(inputs, config=replace(inputs.config, warped=False)))


WITHOUT = {  # each value makes a context manager, within which the search lacks that part
    "warp": partial(patch.object, fitted, "fit_surrogate", fit_without_warp),
    "rotation": partial(patch.object, priors, "MAX_ROTATED", 0),
    "outliers": partial(patch.object, outliers, "OUTLIER_PENALTY", 1e9),
    "central start": partial(patch.object, design, "FIRST_TRIAL_MARGIN", 0),
    "levels": partial(patch.object, encoding.Encoding, "stepped", np.zeros(0, bool)),
    "inactive": partial(patch.object, fitted, "with_inactive_rules", lambda features, problem: features),
    "least gain": partial(patch.object, score, "MIN_GAIN", 0),
    "pessimism": partial(patch.object, optimism, "PRIOR_MEAN_QUANTILES", (0.5, 0)),
    "optimism": partial(patch.object, fitted.FittedModels, "optimism", optimism.Optimism(0)),
    "boldness": partial(patch.object, optimism.Optimism, "sd_factor", 1),
    "fading": partial(patch.object, optimism, "RESULTS_BEFORE_FADING", 10**9),
    "noise discount": partial(patch.object, score, "NoiseDiscount", no_term),
    "chance of success": partial(patch.object, score, "LogFeasibility", no_term),
    "barrier": partial(patch.object, score, "LogFeasibility", partial(LogFeasibility, steepness=0)),
    "narrowing": partial(patch.object, search, "without_misleading_results", lambda models: None),
    "kriging believer": partial(patch.object, score, "kriging_believer", lambda gp, pending: gp),
    "crowding": partial(patch.object, score, "is_near_pending", lambda x, *_: np.zeros(len(x), bool)),
    "gradient ascent": partial(patch.object, optimize.Maximiser, "_ascend", lambda self, u, scales: u),
    "reach": partial(patch.object, incumbents, "REFERENCE_MARGIN", 0),
    "discounted extremes": partial(patch.object, ehvi, "MIN_UNDISCOUNTED_SHARE", 1),
    "novelty": partial(patch.object, score, "Exploration", no_term),
    "cost": partial(patch.object, score, "CostPenalty", no_term),
    "guesses": partial(patch.object, search, "with_imputed_results", lambda problem: problem),
    "prior of curves": partial(patch.object, forecast.Forecaster, "count_precedents", lambda *_: np.inf),
    "likeness": partial(patch.object, encoding.Encoding, "described", {}),
    "relevance": partial(patch.object, fitting, "descriptor_relevance", lambda table, *_: np.zeros(table.shape[1])),
    "every option": partial(patch.object, optimize.Maximiser, "_with_every_option", lambda self, u, *_: u[:0]),
    "too many to try": partial(patch.object, optimism, "MAX_TRIABLE_OPTIONS", 10**9),
}

"""The parts of the search, each with a way to take it out."""

from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np

from botui.engine import early_stopping, narrowing, search
from botui.engine.acquire import ehvi, incumbents, optimize, score
from botui.engine.acquire import score as optimism
from botui.engine.acquire.terms import Requirement
from botui.engine.model import fitting, hyperparameters, noise
from botui.engine.space import design, encoding, features


def no_term(*_, **__):
    return lambda mean, sd: (np.zeros_like(mean),) * 3


def nowhere(x, *_):
    return np.zeros(len(x), bool)


def unwarped(features, inputs):
    return fitting.fit_surrogate(features, inputs._replace(recipe=replace(inputs.recipe, warped=False)))


WITHOUT = {
    "warp": partial(patch.object, search, "fit_surrogate", unwarped),
    "rotation": partial(patch.object, hyperparameters, "MAX_ROTATED", 0),
    "outliers": partial(patch.object, noise, "RARITY", 1e9),
    "central start": partial(patch.object, design, "FIRST_MARGIN", 0),
    "levels": partial(patch.object, encoding.Encoding, "stepped", np.zeros(0, bool)),
    "inactive": partial(patch.object, features, "inferred", lambda *_: frozenset()),
    "least gain": partial(patch.object, score, "LEAST_GAIN", 0),
    "pessimism": partial(patch.object, optimism, "QUANTILE", (0.5, 0)),
    "optimism": partial(patch.object, search.Search, "_optimism", optimism.Optimism(0)),
    "boldness": partial(patch.object, optimism.Optimism, "boldness", 1),
    "fading": partial(patch.object, optimism, "YOUTH", 10**9),
    "noise discount": partial(patch.object, score, "NoiseDiscount", no_term),
    "chance of success": partial(patch.object, score, "Requirement", no_term),
    "barrier": partial(patch.object, score, "Requirement", partial(Requirement, steepness=0)),
    "narrowing": partial(patch.object, narrowing, "within_reach", lambda policy: None),
    "kriging believer": partial(patch.object, score, "kriging_believer", lambda gp, pending: gp),
    "crowding": partial(patch.object, score, "crowded", nowhere),
    "gradient ascent": partial(patch.object, optimize.Maximiser, "_climbed", lambda self, u, scales: u),
    "reach": partial(patch.object, incumbents, "REACH", 0),
    "discounted extremes": partial(patch.object, ehvi, "LEAST_LEAD", 1),
    "novelty": partial(patch.object, score, "Novelty", no_term),
    "cost": partial(patch.object, score, "Cost", no_term),
    "guesses": partial(patch.object, early_stopping, "with_guesses", lambda problem: problem.observations),
    "prior of curves": partial(patch.object, early_stopping.Chain, "precedents", lambda *_: np.inf),
    "likeness": partial(patch.object, encoding.Encoding, "described", {}),
    "relevance": partial(patch.object, fitting, "relevance", lambda table, *_: np.zeros(table.shape[1])),
    "every option": partial(patch.object, optimize.Maximiser, "_with_every_option", lambda self, u, *_: u[:0]),
    "too many to try": partial(patch.object, optimism, "TRIABLE", 10**9),
}

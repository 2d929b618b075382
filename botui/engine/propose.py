"""From the state of a real study to the next proposal."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from operator import itemgetter

import numpy as np
from threadpoolctl import ThreadpoolController

from botui.core.errors import BotuiError, Exhausted
from botui.core.limits import parse_limit
from botui.core.space import Params
from botui.core.state import State, Trial
from botui.engine.acquisition import Acquisition
from botui.engine.belief import fitted
from botui.engine.encoding import Array, Encoding, Rows
from botui.engine.model import Model, Proposal
from botui.engine.region import Region
from botui.engine.search import crowded, promising, remoteness

LISTED, MOST_LISTED = 2_000, 250_000  # a finite space is listed in full: at once, or when sampling finds nothing new
LATEST = 100  # trials that a proposal keeps its distance from

_libraries = cache(ThreadpoolController)


@contextmanager
def _numerics() -> Iterator[None]:
    """One BLAS thread, which is fastest on small matrices. Limits may be undefined in places, and that is no news."""
    with _libraries().limit(limits=1, user_api="blas"), np.errstate(all="ignore"):
        yield


@_numerics()
def learn(state: State) -> Model | None:
    return fitted(state) if state.done else None


@_numerics()
def suggest(state: State, among: Sequence[Params] | None = None) -> Proposal:
    """The best allowed setting that has not been tried. docs/method.md tells the same story."""
    region, rng = _region(state), np.random.default_rng([state.definition.seed, state.next_id])
    model = fitted(state) if _has_started(state) else None
    setting = itemgetter(*state.space)
    tried = {setting(trial.params) for trial in state.trials.values()}
    for points in _candidates(state, region, model, rng) if among is None else [region.encoding.encode(among)]:
        for index in _ranked(points, state, region, model, rng):
            params = region.encoding.decode(points[index]) if among is None else among[index]
            if setting(params) not in tried:
                return Proposal(params, model.why(points[index]), model.warm) if model else Proposal(params)
    raise Exhausted("Every allowed setting has been tried.")


def _has_started(state: State) -> bool:
    """Whether the starting points are in, and their results differ."""
    start = min(max(5, len(state.space)), 8)
    return len(state.done) + len(state.failed) >= start and len({trial.value for trial in state.done}) > 1


def _candidates(state: State, region: Region, model: Model | None, rng: np.random.Generator) -> Iterator[Array]:
    """Each batch of points after the first is a wider net, for when nothing before it was new."""
    size = region.encoding.levels.prod()
    if size > LISTED:
        if model and isinstance(model.score, Acquisition):
            yield promising(model.score, region, rng)
        else:  # the first point is near the middle, where users put their best guess; the next few avoid the ends
            yield region.sample(64, rng, margin=0.45 if not state.trials else 0.25 if len(state.trials) < 10 else 0)
        yield region.sample(2_000, rng)
    if size <= MOST_LISTED:
        yield region.encoding.everything()


def _ranked(points: Array, state: State, region: Region, model: Model | None, rng: np.random.Generator) -> Rows:
    """The rows of the allowed points, best first, and in random order where they tie."""
    encoding, rows = region.encoding, rng.permutation(np.flatnonzero(region.allows(points)))
    if model:
        pending = encoding.encode([trial.params for trial in state.pending[-LATEST:]])
        return rows[np.lexsort([-model.score(points[rows]), crowded(points[rows], pending, model.gp)])]
    tried = encoding.encode([trial.params for trial in state.trials.values()][-LATEST:])
    return rows[np.argsort(-remoteness(points[rows], tried, encoding), kind="stable")]


@_numerics()
def recommend(state: State) -> Trial | None:
    model = learn(state)
    return model.recommended if model else None


@_numerics()
def check_feasible(state: State) -> None:
    region = _region(state)
    if not _feasible(region):
        alone = (each for each in region.limits if not _feasible(Region(region.encoding, [each])))
        culprits = [first] if (first := next(alone, None)) else region.limits
        texts = " and ".join(repr(limit.formula.text) for limit in culprits)
        raise BotuiError(f"No setting in the ranges obeys {texts}; loosen a limit or widen a range.")


def _feasible(region: Region) -> bool:
    if any(len(region.sample(count, np.random.default_rng(0))) for count in (20, 1_000)):
        return True
    return region.encoding.levels.prod() <= MOST_LISTED and bool(region.allows(region.encoding.everything()).any())


def _region(state: State) -> Region:
    return Region(Encoding(state.space), [parse_limit(text, state.space) for text in state.definition.where])

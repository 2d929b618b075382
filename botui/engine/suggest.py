"""From a state to the next proposal."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from operator import itemgetter

import numpy as np
from threadpoolctl import ThreadpoolController

from botui.core.errors import BotuiError, Exhausted
from botui.core.events import Why
from botui.core.limits import parse_limit
from botui.core.space import Params
from botui.core.state import State, Trial
from botui.engine import textbook
from botui.engine.acquisition import Acquisition
from botui.engine.belief import fitted
from botui.engine.encoding import Array, Encoding
from botui.engine.model import Model
from botui.engine.region import Region
from botui.engine.search import promising, remoteness

LISTED, MOST_LISTED = 2_000, 250_000  # a finite space is listed in full: at once, or when sampling finds nothing new

_libraries = cache(ThreadpoolController)


@dataclass(frozen=True)
class Proposal:
    params: Params
    why: Why | None = None  # None while the search spreads out, before there is a model to ask
    warm: tuple[float, ...] = ()


@contextmanager
def _numerics() -> Iterator[None]:
    """One BLAS thread, which is fastest on small matrices. Limits may be undefined in places, and that is no news."""
    with _libraries().limit(limits=1, user_api="blas"), np.errstate(all="ignore"):
        yield


@_numerics()
def learn(state: State) -> Model | None:
    if strategy := state.definition.strategy:
        return textbook.given(state, strategy)
    return fitted(state) if state.done else None


@_numerics()
def suggest(state: State, among: Sequence[Params] | None = None) -> Proposal:
    if strategy := state.definition.strategy:
        lesson = textbook.given(state, strategy)
        point = textbook.choose(state, strategy, lesson)
        return Proposal(lesson.encoding.decode(point), lesson.why(point))

    region, rng = _region(state), np.random.default_rng([state.definition.seed, state.next_id])
    model = fitted(state) if _can_model(state) else None
    setting = itemgetter(*state.space)
    tried = {setting(trial.params) for trial in state.trials.values()}
    for points, scores in _candidates(state, region, model, among, rng):
        for index in np.argsort(-scores, kind="stable"):
            if scores[index] == -np.inf:
                break
            params = region.encoding.decode(points[index]) if among is None else among[index]
            if setting(params) not in tried:
                return Proposal(params, model.why(points[index]), model.warm) if model else Proposal(params)
    raise Exhausted("Every allowed setting has been tried.")


def _can_model(state: State) -> bool:
    """Whether the starting points are in, and the results differ."""
    start = min(max(5, len(state.space)), 10)
    return len(state.done) + len(state.failed) >= start and len({trial.value for trial in state.done}) > 1


def _candidates(
    state: State, region: Region, model: Model | None, among: Sequence[Params] | None, rng: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    """Points and their scores. Each batch after the first is a wider net, for when nothing in it was new."""
    encoding, size = region.encoding, region.encoding.levels.prod()

    def scored(points: Array) -> tuple[Array, Array]:
        if model:
            scores = model.score(points)
        else:
            scores = remoteness(points, encoding.encode([t.params for t in state.trials.values()][-100:]), encoding)
        return points, np.where(region.allows(points), scores + 1e-9 * rng.random(len(points)), -np.inf)

    if among is not None:
        yield scored(encoding.encode(among))
        return
    if size > LISTED:
        if model and isinstance(model.score, Acquisition):
            yield promising(model.score, region, rng)
        elif not state.trials:
            yield scored(region.sample(64, rng, 0.45))
        else:
            yield scored(region.sample(64, rng, 0.1 * (len(state.trials) < 10)))
        yield scored(region.sample(2_000, rng))
    if size <= MOST_LISTED:
        yield scored(encoding.everything())


@_numerics()
def recommend(state: State) -> Trial | None:
    model = learn(state)
    if not model or not model.trials:
        return None
    return model.trials[np.argmin(model.gp.fitted)]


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

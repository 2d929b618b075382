"""From a state to the next proposal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from botui.core.errors import BotuiError, Exhausted
from botui.core.events import Why
from botui.core.limits import parse_limit
from botui.core.space import Params
from botui.core.state import State, Trial
from botui.engine import textbook
from botui.engine.encoding import Array, Encoding
from botui.engine.model import Model

STARTING_POINTS = 6


@dataclass(frozen=True)
class Proposal:
    params: Params
    why: Why | None = None  # None while the search spreads out, before there is a model to ask
    warm: tuple[float, ...] = ()


def learn(state: State) -> Model | None:
    if strategy := state.definition.strategy:
        return textbook.given(state, strategy)
    from botui.engine.fit import fitted  # a lesson should not wait for scipy.optimize to load

    return fitted(state) if state.done else None


def suggest(state: State, among: Sequence[Params] | None = None) -> Proposal:
    encoding, rng = Encoding(state.space), np.random.default_rng([state.definition.seed, state.next_id])
    model = learn(state)
    if model and (strategy := state.definition.strategy):
        point = textbook.choose(state, strategy, model)
        return Proposal(encoding.decode(point), model.why(point))

    tried = encoding.encode([trial.params for trial in state.trials.values()])
    points = encoding.spread(rng.random((600, len(state.space)))) if among is None else encoding.encode(among)
    if among is None and state.best:
        steps = rng.standard_normal(points.shape) * 10 ** rng.uniform(-3, -0.5, (len(points), 1))
        near = encoding.encode([state.best.params]) + steps
        points = np.vstack([points, encoding.snap(np.where(rng.random(points.shape) < 0.1, points, near))])
    seen = {point.tobytes() for point in tried}
    open_ = np.flatnonzero(_allowed(state, points) & np.array([p.tobytes() not in seen for p in points], bool))
    if not len(open_):
        raise Exhausted("Every allowed setting has been tried.")
    if len(state.done) < STARTING_POINTS:
        model = None
    if model:
        scores = model.score(points[open_])
    else:
        scores = (np.abs(points[open_, None] - tried[-50:]).clip(0, 0.5).sum(axis=2)).min(axis=1, initial=np.inf)
    top = open_[np.argmax(scores)]
    params = encoding.decode(points[top]) if among is None else among[top]
    return Proposal(params, model.why(points[top]), model.warm) if model else Proposal(params)


def recommend(state: State) -> Trial | None:
    model = learn(state)
    if not model or not model.trials:
        return None
    return model.trials[np.argmin(model.gp.predict(model.gp.x)[0])]


def check_feasible(state: State) -> None:
    points = Encoding(state.space).spread(np.random.default_rng(0).random((5000, len(state.space))))
    if not _allowed(state, points).any():
        raise BotuiError(f"No setting in the ranges obeys {' and '.join(map(repr, state.definition.where))}.")


def _allowed(state: State, points: Array) -> np.ndarray:
    columns = Encoding(state.space).columns(points)
    tests = [parse_limit(text, state.space).holds(columns) for text in state.definition.where]
    return np.asarray(np.all([np.ones(len(points), bool), *tests], axis=0))

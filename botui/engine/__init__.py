"""Pure functions over arrays: a state in, a proposal or a model out. No files, threads or widgets.

What the rest of botui uses:

    suggest(state, among) -> Proposal   the next setting, if need be from a list; raises Exhausted
    learn(state) -> Model | None        what is believed now; None while there is nothing to believe
    propose.recommend(state)            the measured trial that the model rates best
    propose.check_feasible(state)       raises an error that names a limit which no setting obeys
    Encoding                            params to points and back
    explain, outlook                    leave-one-out checks, importances and gains

Random numbers come from (seed, next trial id) alone. A state may hold results from outside the
ranges and options, since a space can be narrowed and a table holds what it holds.

Symbols and shapes:

    x     (n, d)  points: a range on the unit interval, an unordered option as its index
    y     (n,)    losses: results after the warp, lower is better
    μ, σ  (m,)    the posterior of the function, without the noise
"""

from collections.abc import Sequence

from botui.core.space import Params
from botui.core.state import State
from botui.engine import textbook
from botui.engine.encoding import Encoding
from botui.engine.model import Model, Prediction, Proposal

__all__ = ["Encoding", "Model", "Prediction", "Proposal", "learn", "suggest"]


def learn(state: State) -> Model | None:
    if strategy := state.definition.strategy:
        return textbook.given(state, strategy)
    from botui.engine import propose  # with it comes scipy, which takes as long to load as the whole screen

    return propose.learn(state)


def suggest(state: State, among: Sequence[Params] | None = None) -> Proposal:
    if strategy := state.definition.strategy:
        return textbook.suggest(state, strategy)
    from botui.engine import propose

    return propose.suggest(state, among)

"""Pure functions over arrays: a state in, a proposal or a model out. No files, threads or widgets.

What the rest of botui uses:

    suggest(state, among) -> Proposal   the next setting, if need be from a list; raises Exhausted
    learn(state) -> Model | None        what is believed now; None while there is nothing to believe
    recommend(state) -> Trial | None    the measured trial that the model rates best
    check_feasible(state)               raises an error that names a limit which no setting obeys
    Encoding                            params to points and back
    explain                             leave-one-out checks and importances

Random numbers come from (seed, next trial id) alone. A state may hold results from outside the
ranges and options, since a space can be narrowed and a table holds what it holds.

Symbols and shapes:

    x     (n, d)  points: a range on the unit interval, an unordered option as its index
    y     (n,)    losses: results after the warp, lower is better
    μ, σ  (m,)    the posterior of the function, without the noise
"""

from botui.engine.encoding import Encoding
from botui.engine.model import Model, Prediction
from botui.engine.suggest import Proposal, check_feasible, learn, recommend, suggest

__all__ = ["Encoding", "Model", "Prediction", "Proposal", "check_feasible", "learn", "recommend", "suggest"]

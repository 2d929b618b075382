"""The lessons' model, exactly as a textbook has it: mean zero, a given kernel, and the best input of a grid."""

from dataclasses import replace

import numpy as np

from botui.core.errors import Exhausted
from botui.core.space import Real
from botui.core.state import State
from botui.core.strategy import Strategy
from botui.engine import normal
from botui.engine.encoding import Array, Encoding
from botui.engine.gp import GP
from botui.engine.kernels import SHAPES, Kernel
from botui.engine.model import Model, Proposal
from botui.engine.warp import Warp

JITTER = 1e-6  # n² for exact results, only to keep the factor stable


def grid(state: State, strategy: Strategy) -> Array:
    axes = np.meshgrid(*[np.linspace(0, 1, strategy.grid)] * len(state.space), indexing="ij")
    return np.column_stack([axis.ravel() for axis in axes])


def standardises(state: State) -> bool:
    """Whether the results are too far from unit scale for s² = 1 and mean zero to mean anything."""
    size = max((abs(trial.value or 0.0) for trial in state.done), default=0.0)
    return size > 10 or 0 < size < 0.01


def given(state: State, strategy: Strategy) -> Model:
    encoding, results = Encoding(state.space), np.array([trial.value for trial in state.done], float)
    warp, scale = Warp(state.objective.sign), 1.0
    if standardises(state):
        size = np.abs(results).max()  # divided out first, or the squares could overflow
        scale = float(size * ((results / size).std() or 1.0))
        warp = Warp(state.objective.sign, float(size * (results / size).mean()), scale)
    widths = np.array([p.high - p.low for p in state.space.values() if isinstance(p, Real)])
    metric = np.diag((widths / strategy.length_scale) ** 2)
    kernel = Kernel(SHAPES[strategy.shape], metric, strategy.variance, encoding.nominal)
    x, y = encoding.encode([trial.params for trial in state.done]), warp.losses(results)
    gp = GP(kernel, (strategy.noise / scale) ** 2 or JITTER, x, y)

    # For choosing, a failure counts as the worst observation. Otherwise σ would never fall there.
    best, worst = (y.min(), y.max()) if len(y) else (0.0, 0.0)
    failed = encoding.encode([trial.params for trial in state.failed])
    chooser = gp.given(failed, np.full(len(failed), worst))
    drawn = chooser.draw(grid(state, strategy), 1, _rng(state))[0] if strategy.acquisition == "thompson" else None

    def score(points: Array) -> Array:
        if drawn is not None:
            cells = np.rint(points * (strategy.grid - 1)).astype(int)
            return np.asarray(-drawn.reshape([strategy.grid] * len(widths))[tuple(cells.T)])
        mean, sd = chooser.predict(points)
        if strategy.acquisition == "ucb":
            return strategy.kappa * sd - mean
        improvement = best - mean - strategy.xi
        return normal.log_ei(improvement, sd) if strategy.acquisition == "ei" else improvement / sd

    def acquisition(points: Array) -> Array:
        if strategy.acquisition in ("ucb", "thompson"):
            return -state.objective.sign * warp.results(-score(points))
        return np.exp(score(points)) * scale if strategy.acquisition == "ei" else normal.cdf(score(points))

    return Model(encoding, state.done, gp, warp, score, acquisition)


def suggest(state: State, strategy: Strategy) -> Proposal:
    model = given(state, strategy)
    point = _choose(state, strategy, model)
    return Proposal(model.encoding.decode(point), model.why(point))


def _choose(state: State, strategy: Strategy, model: Model) -> Array:
    """The eligible grid input with the highest score, and the lowest such input on a tie."""
    points = grid(state, strategy)
    if not state.done and not state.failed:
        return np.asarray(_rng(state).choice(points))
    spent = model.encoding.encode([t.params for t in state.failed + ([] if strategy.noise else state.done)])
    cells = spent * (strategy.grid - 1)
    cells = np.rint(cells[np.all(np.abs(cells - np.rint(cells)) < 1e-6, axis=1)]).astype(int)
    points = np.delete(points, np.ravel_multi_index(tuple(cells.T), [strategy.grid] * len(state.space)), axis=0)
    if not len(points):
        raise Exhausted("Every input of the grid has been sampled.")
    scores = model.score(points)
    return np.asarray(points[np.argmax(np.isclose(scores, scores.max(), rtol=1e-13, atol=0))])


def likeliest_length_scale(state: State, strategy: Strategy, low: float, high: float) -> float:
    """The ℓ between two bounds with the highest marginal likelihood, by a scan that is refined twice."""
    gp = given(state, strategy).gp

    def likelihood(scale: float) -> float:
        kernel = replace(gp.kernel, metric=gp.kernel.metric * (strategy.length_scale / scale) ** 2)
        return replace(gp, kernel=kernel).log_likelihood

    for count in (33, 9, 9):
        scales = np.geomspace(low, high, count)
        top = int(np.argmax([likelihood(scale) for scale in scales]))
        low, high = scales[max(top - 1, 0)], scales[min(top + 1, count - 1)]
    return float(scales[top])


def _rng(state: State) -> np.random.Generator:
    return np.random.default_rng([state.definition.seed, state.next_id])

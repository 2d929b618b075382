"""The lessons and their test functions, as data. A lesson is a study with a given strategy and a known function."""

from dataclasses import dataclass, field, replace

import numpy as np
from msgspec import structs

from botui.core.arrays import Array, Columns
from botui.core.definition import Definition
from botui.core.errors import BotuiError, Exhausted, nearest
from botui.core.goals import Direction, Objective, Outcome
from botui.core.pareto import hypervolumes, nondominated, reference_point
from botui.core.space.expressions import parse_arithmetic
from botui.core.space.parameters import Real
from botui.core.space.settings import Params, as_columns
from botui.core.state import State
from botui.core.strategy import Strategy
from botui.engine.textbook import Textbook
from botui.study import Store
from botui.study.analysis import Model

MAX_SAMPLES = 1_000  # an exact fit costs n³, and a lesson should stay quick
LARGEST = 1e150  # a value past this counts as undefined: its square would overflow
METRIC, SECOND = "f", "g"


@dataclass(frozen=True)
class Lesson:
    name: str
    formula: str
    moral: str
    space: dict[str, Real] = field(default_factory=lambda: {"x": Real(0, 1)}, hash=False)
    direction: Direction = "maximize"
    strategy: Strategy = field(default_factory=Strategy)
    starts: tuple[tuple[float, ...], ...] = ((0.15,), (0.5,), (0.85,))  # as shares of each range
    revealed: bool = False  # whether the true function shows from the start
    seed: int = 0
    second: str = ""  # the formula of a second objective, which is minimised

    @property
    def objectives(self) -> tuple[Objective, ...]:
        return Objective(METRIC, self.direction), *[Objective(SECOND, "minimize")] * bool(self.second)

    @property
    def width(self) -> float:
        first = next(iter(self.space.values()))
        return first.high - first.low

    def function(self, columns: Columns, metric: str = METRIC) -> Array:
        """The true values, which are NaN where the formula is undefined."""
        values = parse_arithmetic(self.formula if metric == METRIC else self.second, self.space).evaluate(columns)
        return np.where(np.abs(values) < LARGEST, values, np.nan)

    def losses(self, columns: Columns) -> Array:
        """The true values, turned so that lower is better, with a column for each objective. Undefined is worst."""
        losses = [Outcome(each.metric, each).losses(self.function(columns, each.metric)) for each in self.objectives]
        return np.where(np.isnan(losses).any(axis=0), np.inf, losses).T

    def on_grid(self, size: int | None = None) -> tuple[Columns, Array]:
        """An even grid over the ranges, and the true values on it."""
        axes = np.meshgrid(*(np.linspace(p.low, p.high, size or self.strategy.grid) for p in self.space.values()))
        columns = {name: axis.ravel() for name, axis in zip(self.space, axes, strict=True)}
        return columns, self.function(columns)

    def over(self, span: Real) -> "Lesson":
        """On another range, where the starting points and ℓ keep their place."""
        if len(self.space) > 1:
            raise BotuiError(f"The lesson {self.name} has two inputs, so --range and --formula do not apply to it.")
        scale = self.strategy.length_scale * (span.high - span.low) / self.width
        return replace(self, space={"x": span}, strategy=structs.replace(self.strategy, length_scale=scale))

    def begin(self) -> Store:
        """A study of this lesson, with its starting samples."""
        if np.isnan(self.on_grid()[1]).all():
            raise BotuiError(f"The formula {self.formula!r} is undefined or too large everywhere in the range.")
        store = Store.given(Definition(dict(self.space), self.objectives, self.seed, strategy=self.strategy))
        self.reset(store)
        return store

    def reset(self, store: Store) -> None:
        store.drop(store.state.trials.values())
        for shares in self.starts:
            ranges = zip(self.space.items(), shares, strict=True)
            self.sample(store, {name: p.low + share * (p.high - p.low) for (name, p), share in ranges})

    def step(self, store: Store) -> None:
        """Sample where the acquisition is highest."""
        _check_room(store.state)
        trial = store.ask()
        store.tell(trial.id, self._observe(trial.params, trial.id))

    def sample(self, store: Store, params: Params) -> None:
        """Sample where the student chooses."""
        _check_room(store.state)
        if not self.strategy.noise and any(trial.params == params for trial in store.state.trials.values()):
            raise BotuiError("That input has been sampled, and without noise it would give the same result.")
        store.add(params, self._observe(params, store.state.next_id))

    def undo(self, store: Store) -> None:
        store.drop(list(store.state.trials.values())[len(self.starts) :][-1:])

    def _observe(self, params: Params, trial_id: int) -> dict[str, float]:
        """Where one formula is undefined, the whole sample fails."""
        setting, metrics = as_columns(dict(self.space), [params]), [each.metric for each in self.objectives]
        values = np.concatenate([self.function(setting, metric) for metric in metrics])
        noise = self.strategy.noise * np.random.default_rng([self.seed, trial_id, 1]).standard_normal(len(metrics))
        return dict(zip(metrics, np.where(np.isnan(values).any(), np.nan, values + noise).tolist(), strict=True))


def textbook(model: Model) -> Textbook:
    """The policy of a lesson's model."""
    assert isinstance(model.policy, Textbook)
    return model.policy


def _check_room(state: State) -> None:
    if len(state.trials) >= MAX_SAMPLES:
        raise Exhausted(f"A lesson ends at {MAX_SAMPLES:,} samples.")


LESSONS = {
    lesson.name: lesson
    for lesson in (
        Lesson(
            "peaks",
            "0.9*exp(-((x-0.25)/0.1)^2) + 1.4*exp(-((x-0.7)/0.07)^2)",
            "The first peak found is not the highest.",
        ),
        Lesson("hill", "1 - 6*(x-0.62)^2", "A smooth function needs few samples."),
        Lesson("waves", "sin(13*x) * sin(27*x)", "The length scale is too long here: shorten it."),
        Lesson("forrester", "-(6*x-2)^2 * sin(12*x-4) / 6", "The textbook example."),
        Lesson("needle", "0.5*sin(3*x) + 1.2*exp(-((x-0.37)/0.025)^2)", "A confident model can be wrong."),
        Lesson(
            "noisy",
            "sin(3*x) + x*cos(x)",
            "Under noise, the mean may miss the samples.",
            {"x": Real(0, 6.5)},
            "minimize",
            Strategy(length_scale=0.8, variance=1.5, noise=0.12, xi=0.0, grid=300),
            starts=(),
            revealed=True,
        ),
        Lesson(
            "branin",
            "(y - 5.1*x^2/(4*pi^2) + 5*x/pi - 6)^2 + 10*(1 - 1/(8*pi))*cos(x) + 10",
            "Two inputs, and three equally good minima.",
            {"x": Real(-5, 10), "y": Real(0, 15)},
            "minimize",
            Strategy(length_scale=4.0, xi=0.0, grid=41),
            starts=((0.15, 0.15), (0.85, 0.85), (0.5, 0.5), (0.15, 0.85), (0.85, 0.15)),
        ),
        Lesson(
            "tradeoff",
            "0.9*exp(-((x-0.33)/0.17)^2) + 1.4*exp(-((x-0.78)/0.14)^2)",
            "More f costs more g, so there is no best x: see the Front view.",
            strategy=Strategy(variance=0.5),
            second="0.2 + x + 0.1*sin(6*x)",
        ),
    )
}


def find(name: str) -> Lesson:
    if name not in LESSONS:
        raise BotuiError(f"There is no lesson {name!r}; {nearest(name, LESSONS)}")
    return LESSONS[name]


def run_race(lesson: Lesson) -> dict[str, Array]:
    """The score after each sample, for the lesson's strategy, an even grid and random search.

    It is the best true value so far, or with two objectives the hypervolume of the true values.
    """
    side = 20 if len(lesson.space) == 1 else 6
    budget, sign = side ** len(lesson.space), 1 if lesson.direction == "minimize" else -1
    store, rng = lesson.begin(), np.random.default_rng(lesson.seed)
    while len(store.state.trials) < budget:
        lesson.step(store)
    chosen = {name: np.array([trial.params[name] for trial in store.state.trials.values()]) for name in lesson.space}
    blind = {name: rng.uniform(p.low, p.high, 101 * budget) for name, p in lesson.space.items()}
    inputs = {"botui": chosen, "grid": lesson.on_grid(side)[0], "random": blind}
    runs = {name: lesson.losses(each).reshape(-1, budget, len(lesson.objectives)) for name, each in inputs.items()}
    if not lesson.second:
        return {name: sign * np.median(np.minimum.accumulate(each[..., 0], 1), axis=0) for name, each in runs.items()}
    truth = lesson.losses(lesson.on_grid()[0])
    truth = truth[np.isfinite(truth[:, 0])]
    reference = reference_point(truth[nondominated(truth)], list(truth.T))
    return {name: np.median([hypervolumes(run, reference)[0] for run in each], axis=0) for name, each in runs.items()}

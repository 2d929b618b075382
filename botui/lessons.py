"""The lessons of `botui learn`, as data.

A lesson is an ordinary study with two differences. Its function is a known formula, so the screen can show the truth
beside the model. And its model is a `Strategy` that the student sets, where the search would fit one. A lesson's trials
are called samples. To add a lesson, add an entry to `LESSONS`.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from msgspec import structs

from botui.core.arrays import Array, Columns
from botui.core.definition import Definition
from botui.core.errors import BotuiError, Exhausted, did_you_mean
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

MAX_SAMPLES = 1_000  # in one lesson. An exact fit costs n³, and a lesson should stay quick
MAX_MAGNITUDE = 1e150  # a formula's value beyond this counts as undefined, since its square would overflow
FIRST_METRIC = "f"  # the name of a lesson's objective
SECOND_METRIC = "g"  # the name of its second objective, if it has one
RANDOM_RACE_RUNS = 101  # runs of random search in a race, whose median is shown


@dataclass(frozen=True)
class Lesson:
    """A known function to optimise, and how its study begins. The samples are in the `Store` that `begin` makes."""

    name: str
    formula: str  # the objective, in terms of the inputs
    moral: str  # one sentence on what the lesson shows
    space: dict[str, Real] = field(default_factory=lambda: {"x": Real(0, 1)}, hash=False)  # one input, or two
    direction: Direction = "maximize"
    strategy: Strategy = field(default_factory=Strategy)  # the model and the acquisition with which the lesson begins
    starts: tuple[tuple[float, ...], ...] = ((0.15,), (0.5,), (0.85,))  # the first samples, as shares of each range
    revealed: bool = False  # whether the true function shows from the start
    seed: int = 0
    second_formula: str = ""  # the formula of a second objective, which is minimised, or "" if there is none

    @property
    def objectives(self) -> tuple[Objective, ...]:
        """The objectives of the lesson's study: f, and g if there is a second formula."""
        first = Objective(FIRST_METRIC, self.direction)
        return (first, Objective(SECOND_METRIC, "minimize")) if self.second_formula else (first,)

    @property
    def width(self) -> float:
        """The length of the first input's range."""
        first = next(iter(self.space.values()))
        return first.high - first.low

    def true_values(self, columns: Columns, metric: str = FIRST_METRIC) -> Array:
        """The true values of one objective at some inputs, without noise. NaN means that it is undefined there."""
        formula = self.formula if metric == FIRST_METRIC else self.second_formula
        values = parse_arithmetic(formula, self.space).evaluate(columns)
        return np.where(np.abs(values) < MAX_MAGNITUDE, values, np.nan)

    def losses(self, columns: Columns) -> Array:
        """The true values at some inputs, turned so that lower is better, with a column for each objective.

        Where any objective is undefined, all are infinite.
        """
        losses = [Outcome(goal.metric, goal).losses(self.true_values(columns, goal.metric)) for goal in self.objectives]
        return np.where(np.isnan(losses).any(axis=0), np.inf, losses).T

    def on_grid(self, size: int | None = None) -> tuple[Columns, Array]:
        """An even grid over the ranges, and the first objective's true values on it.

        The grid has `size` points along each input, or by default as many as the strategy's own.
        """
        size = size or self.strategy.grid
        axes = np.meshgrid(*(np.linspace(span.low, span.high, size) for span in self.space.values()))
        columns = {name: axis.ravel() for name, axis in zip(self.space, axes, strict=True)}
        return columns, self.true_values(columns)

    def with_range(self, span: Real) -> "Lesson":
        """This lesson on another range of its one input. The first samples and the length scale stretch to fit."""
        if len(self.space) > 1:
            raise BotuiError(f"The lesson {self.name} has two inputs, so --range and --formula do not apply to it.")
        length_scale = self.strategy.length_scale * (span.high - span.low) / self.width
        return replace(self, space={"x": span}, strategy=structs.replace(self.strategy, length_scale=length_scale))

    def begin(self) -> Store:
        """A new study of this lesson, in memory, with its first samples taken."""
        _, values = self.on_grid()
        if np.isnan(values).all():
            raise BotuiError(f"The formula {self.formula!r} is undefined or too large everywhere in the range.")
        store = Store.in_memory(Definition(dict(self.space), self.objectives, self.seed, strategy=self.strategy))
        self.reset(store)
        return store

    def reset(self, store: Store) -> None:
        """Drop every sample of the lesson's study, and take the first ones again."""
        store.drop(store.state.trials.values())
        for shares in self.starts:
            inputs = zip(self.space.items(), shares, strict=True)
            self.sample(store, {name: span.low + share * (span.high - span.low) for (name, span), share in inputs})

    def step(self, store: Store) -> None:
        """Take one sample where the acquisition function is highest."""
        _check_sample_limit(store.state)
        trial = store.ask()
        store.tell(trial.id, self._observe(trial.params, trial.id))

    def sample(self, store: Store, params: Params) -> None:
        """Take one sample at an input that the student chose. Without noise, a repeat raises `BotuiError`."""
        _check_sample_limit(store.state)
        if not self.strategy.noise and any(trial.params == params for trial in store.state.trials.values()):
            raise BotuiError("That input has been sampled, and without noise it would give the same result.")
        store.add(params, self._observe(params, store.state.next_id))

    def undo(self, store: Store) -> None:
        """Drop the latest sample, unless only the lesson's first samples are left."""
        later_samples = list(store.state.trials.values())[len(self.starts) :]
        store.drop(later_samples[-1:])

    def _observe(self, params: Params, trial_id: int) -> dict[str, float]:
        """A sample's results: the true values, plus noise that depends only on the seed and the sample's id.

        If either formula is undefined there, all are NaN, and so the sample fails.
        """
        setting = as_columns(dict(self.space), [params])
        metrics = [objective.metric for objective in self.objectives]
        values = np.concatenate([self.true_values(setting, metric) for metric in metrics])
        noise = self.strategy.noise * np.random.default_rng([self.seed, trial_id, 1]).standard_normal(len(metrics))
        results = np.where(np.isnan(values).any(), np.nan, values + noise)
        return dict(zip(metrics, results.tolist(), strict=True))


LESSONS = {
    lesson.name: lesson
    for lesson in (
        Lesson(
            name="peaks",
            formula="0.9*exp(-((x-0.25)/0.1)^2) + 1.4*exp(-((x-0.7)/0.07)^2)",
            moral="The first peak found is not the highest.",
        ),
        Lesson("hill", "1 - 6*(x-0.62)^2", "A smooth function needs few samples."),
        Lesson("waves", "sin(13*x) * sin(27*x)", "The length scale is too long here: shorten it."),
        Lesson("forrester", "-(6*x-2)^2 * sin(12*x-4) / 6", "The textbook example."),
        Lesson("needle", "0.5*sin(3*x) + 1.2*exp(-((x-0.37)/0.025)^2)", "A confident model can be wrong."),
        Lesson(
            name="noisy",
            formula="sin(3*x) + x*cos(x)",
            moral="Under noise, the mean may miss the samples.",
            space={"x": Real(0, 6.5)},
            direction="minimize",
            strategy=Strategy(length_scale=0.8, variance=1.5, noise=0.12, xi=0.0, grid=300),
            starts=(),
            revealed=True,
        ),
        Lesson(
            name="branin",
            formula="(y - 5.1*x^2/(4*pi^2) + 5*x/pi - 6)^2 + 10*(1 - 1/(8*pi))*cos(x) + 10",
            moral="Two inputs, and three equally good minima.",
            space={"x": Real(-5, 10), "y": Real(0, 15)},
            direction="minimize",
            strategy=Strategy(length_scale=4.0, xi=0.0, grid=41),
            starts=((0.15, 0.15), (0.85, 0.85), (0.5, 0.5), (0.15, 0.85), (0.85, 0.15)),
        ),
        Lesson(
            name="tradeoff",
            formula="0.9*exp(-((x-0.33)/0.17)^2) + 1.4*exp(-((x-0.78)/0.14)^2)",
            moral="More f costs more g, so there is no best x: see the Front view.",
            strategy=Strategy(variance=0.5),
            second_formula="0.2 + x + 0.1*sin(6*x)",
        ),
    )
}


def find_lesson(name: str) -> Lesson:
    """The lesson of this name. For an unknown name, the `BotuiError` suggests the nearest."""
    if name not in LESSONS:
        raise BotuiError(f"There is no lesson {name!r}; {did_you_mean(name, LESSONS)}")
    return LESSONS[name]


def textbook_policy(model: Model) -> Textbook:
    """The policy of a lesson's model, as the `Textbook` that it always is, with its grid and its given kernel."""
    assert isinstance(model.policy, Textbook)
    return model.policy


def run_race(lesson: Lesson) -> dict[str, Array]:
    """Race a lesson's strategy against an even grid and random search, with the same number of samples for each.

    Returns the score after each sample, under the names "botui", "grid" and "random". The score is the best true value
    so far, or with two objectives the hypervolume of the true values. That of random search is the median of many runs.
    """
    grid_size = 20 if len(lesson.space) == 1 else 6
    budget = grid_size ** len(lesson.space)
    store = lesson.begin()
    while len(store.state.trials) < budget:
        lesson.step(store)
    samples = store.state.trials.values()
    rng = np.random.default_rng(lesson.seed)
    inputs = {
        "botui": {name: np.array([sample.params[name] for sample in samples]) for name in lesson.space},
        "grid": lesson.on_grid(grid_size)[0],
        "random": {name: rng.uniform(p.low, p.high, RANDOM_RACE_RUNS * budget) for name, p in lesson.space.items()},
    }
    # For each method, an array of losses by run, sample and objective.
    losses = {method: lesson.losses(x).reshape(-1, budget, len(lesson.objectives)) for method, x in inputs.items()}

    if not lesson.second_formula:
        sign = 1 if lesson.direction == "minimize" else -1
        best_so_far = {method: np.minimum.accumulate(runs[..., 0], axis=1) for method, runs in losses.items()}
        return {method: sign * np.median(runs, axis=0) for method, runs in best_so_far.items()}
    truth = lesson.losses(lesson.on_grid()[0])
    truth = truth[np.isfinite(truth[:, 0])]
    reference = reference_point(truth[nondominated(truth)], list(truth.T))
    volumes = {method: [hypervolumes(run, reference)[0] for run in runs] for method, runs in losses.items()}
    return {method: np.median(runs, axis=0) for method, runs in volumes.items()}


def _check_sample_limit(state: State) -> None:
    """Raise `Exhausted` if a lesson's study has as many samples as it may."""
    if len(state.trials) >= MAX_SAMPLES:
        raise Exhausted(f"A lesson ends at {MAX_SAMPLES:,} samples.")

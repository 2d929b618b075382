"""The lessons of `botui learn`, as data.

A lesson is an ordinary study with two differences. Its function is a known formula, so the screen can show the truth
beside the model. And its model is a `Strategy` that the student sets, where the search would fit one. A lesson's trials
are called samples. To add a lesson, add an entry to `LESSONS`.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from botui.core.arrays import Array, Columns
from botui.core.definition import Definition
from botui.core.errors import BotuiError, Exhausted, did_you_mean
from botui.core.events import Asked, Told
from botui.core.goals import Direction, Objective, Outcome
from botui.core.pareto import hypervolumes, nondominated, reference_point
from botui.core.space.expressions import Formula, parse_arithmetic
from botui.core.space.parameters import Real
from botui.core.space.settings import Params, as_columns
from botui.core.state import State
from botui.core.strategy import Strategy
from botui.engine.acquire.grid import EvenGrid
from botui.engine.textbook import Textbook
from botui.study import Store
from botui.study.analysis import Model

MAX_SAMPLES = 1_000  # in one lesson. An exact fit costs n³, and a lesson should stay quick
MAX_MAGNITUDE = 1e150  # a formula's value beyond this counts as undefined, since its square would overflow
FIRST_METRIC = "f"  # the name of a lesson's objective
SECOND_METRIC = "g"  # the name of its second objective, if it has one
RANDOM_RACE_RUNS = 101  # runs of random search in a race, whose median is shown
RACE_GRID_SIZES = {1: 20, 2: 6}  # by the number of inputs, a racing grid's points along each. More inputs get two


@dataclass(frozen=True)
class Lesson:
    """A known function to optimise, and how its study begins. The samples are in the `Store` that `begin` makes."""

    name: str
    formula: str  # the objective, in terms of the inputs
    moral: str  # one sentence on what the lesson shows
    space: dict[str, Real] = field(default_factory=lambda: {"x": Real(0, 1)}, hash=False)
    direction: Direction = "maximize"
    strategy: Strategy = field(default_factory=Strategy)  # the model and the acquisition with which the lesson begins
    starts: tuple[tuple[float, ...], ...] = ((0.15,), (0.5,), (0.85,))  # the first samples, as shares of each range
    revealed: bool = False  # whether the true function shows from the start
    seed: int = 0
    second_formula: str = ""  # the formula of a second objective, which is minimised, or "" if there is none
    known_optimum: tuple[float, ...] = ()  # as shares of each range; needed only if the grid is too large to score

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
        values = _parsed(formula, tuple(self.space)).evaluate(columns)
        return np.where(np.abs(values) < MAX_MAGNITUDE, values, np.nan)

    def losses(self, columns: Columns) -> Array:
        """The true values at some inputs, turned so that lower is better, with a column for each objective.

        Where any objective is undefined, all are infinite.
        """
        losses = [Outcome(goal.metric, goal).losses(self.true_values(columns, goal.metric)) for goal in self.objectives]
        return np.where(np.isnan(losses).any(axis=0), np.inf, losses).T

    def on_grid(self) -> tuple[Columns, Array]:
        """The points of the strategy's grid that are always scored, and the first objective's true values at them."""
        columns = self.inputs_at(self._grid.points)
        return columns, self.true_values(columns)

    @cached_property
    def optimum(self) -> tuple[Params, float]:
        """The input at which the first objective is truly best, and its value there, by zooming in from the grid."""

        def score(shares: Array, centre: Array | float = 0.5, width: float = 1) -> Array:
            """Minus the loss at some shares of a box with this centre and width."""
            return -self.losses(self.inputs_at(np.clip(centre + width * (shares - 0.5), 0, 1)))[:, 0]

        peak = self._grid.peak(score, np.reshape(self.known_optimum, (-1, len(self.space))))
        for width in 0.1, 0.01, 0.001:
            shares = EvenGrid(21, len(peak)).peak(
                partial(score, centre=peak, width=width), np.full((1, len(peak)), 0.5)
            )
            peak = np.clip(peak + width * (shares - 0.5), 0, 1)
        columns = self.inputs_at(peak[None])
        return {name: float(column[0]) for name, column in columns.items()}, float(self.true_values(columns)[0])

    def inputs_at(self, shares: Array) -> dict[str, Array]:
        """The inputs at some points, each of which is given as a row with a share of every range."""
        spans = zip(self.space.items(), shares.T, strict=True)
        return {name: span.low + column * (span.high - span.low) for (name, span), column in spans}

    @property
    def _grid(self) -> EvenGrid:
        """The strategy's grid."""
        return EvenGrid(self.strategy.grid, len(self.space))

    def with_range(self, span: Real) -> "Lesson":
        """This lesson on another range of its one input. The first samples and the length scale stretch to fit."""
        if len(self.space) > 1:
            raise BotuiError(f"The lesson {self.name} has several inputs, so --range and --formula do not apply to it.")
        length_scale = self.strategy.length_scale * (span.high - span.low) / self.width
        return replace(self, space={"x": span}).with_strategy(length_scale=length_scale)

    def with_strategy(self, **changes: Any) -> "Lesson":
        """This lesson with some fields of its strategy changed."""
        return replace(self, strategy=structs.replace(self.strategy, **changes))

    def begin(self, steps: int = 0) -> Store:
        """A new study of this lesson, in memory, with its first samples taken and then this many steps."""
        _, values = self.on_grid()
        if np.isnan(values).all():
            raise BotuiError(f"The formula {self.formula!r} is undefined or too large everywhere in the range.")
        store = Store.in_memory(Definition(dict(self.space), self.objectives, self.seed, strategy=self.strategy))
        self.reset(store)
        for _ in range(steps):
            self.step(store)
        return store

    def steps_taken(self, state: State) -> int:
        """How many samples the lesson's study has beyond its first ones."""
        return max(len(state.trials) - len(self.starts), 0)

    def reset(self, store: Store) -> None:
        """Start the lesson's study afresh from its first samples, with the strategy that it has now."""
        fresh = Store.in_memory(store.state.definition)
        for shares in self.starts:
            self.sample(fresh, {name: float(x[0]) for name, x in self.inputs_at(np.array([shares])).items()})
        store.journal = fresh.journal

    def step(self, store: Store) -> None:
        """Take one sample where the acquisition function is highest."""
        _check_sample_limit(store.state)
        trial = store.ask()
        store.tell(trial.id, self._observe(store, trial.params, trial.id))

    def sample(self, store: Store, params: Params) -> None:
        """Take one sample at an input that the student chose. Without noise, a repeat raises `BotuiError`."""
        _check_sample_limit(store.state)
        if not strategy_of(store.state).noise and any(trial.params == params for trial in store.state.trials.values()):
            raise BotuiError("That input has been sampled, and would give the same result again. Try another.")
        store.add(params, self._observe(store, params, store.state.next_id))

    def undo(self, store: Store) -> None:
        """Forget the latest sample as if it had never been taken, unless only the lesson's first samples are left."""
        if not self.steps_taken(store.state):
            return
        last_id = max(store.state.trials)
        first, *later = store.journal.events
        assert isinstance(first, Definition)
        fresh = Store.in_memory(first)
        fresh.journal.append(*(each for each in later if not (isinstance(each, Asked | Told) and each.id == last_id)))
        store.journal = fresh.journal

    def set_strategy(self, store: Store, strategy: Strategy) -> None:
        """Give the lesson's study another strategy. If its noise differs, every sample is observed again under that.

        A sample keeps its random draw, so its error grows in proportion to the noise, and at 0 it is exact again.
        """

        def change(draft: Store) -> None:
            has_new_noise = strategy.noise != strategy_of(draft.state).noise
            draft.set_strategy(strategy)
            for trial in draft.state.done if has_new_noise else ():
                draft.tell(trial.id, self._observe(draft, trial.params, trial.id))

        store.all_or_nothing(change)

    def _observe(self, store: Store, params: Params, trial_id: int) -> dict[str, float]:
        """A sample's results: the true values, plus the study's noise times a draw from the seed and the sample's id.

        If either formula is undefined there, all are NaN, and so the sample fails.
        """
        setting = as_columns(dict(self.space), [params])
        metrics = [objective.metric for objective in self.objectives]
        values = np.concatenate([self.true_values(setting, metric) for metric in metrics])
        draws = np.random.default_rng([self.seed, trial_id, 1]).standard_normal(len(metrics))
        results = np.where(np.isnan(values).any(), np.nan, values + strategy_of(store.state).noise * draws)
        return dict(zip(metrics, results.tolist(), strict=True))


@lru_cache(maxsize=64)
def _parsed(formula: str, inputs: tuple[str, ...]) -> Formula:
    """A formula, parsed once for all the samples that are taken of it."""
    return parse_arithmetic(formula, inputs)


def _hartmann_formula() -> str:
    """The standard Hartmann function of x1 to x6, negated: four bumps, of which the highest reaches 3.32237."""
    heights = 1, 1.2, 3, 3.2
    sharpnesses = (
        (10, 3, 17, 3.5, 1.7, 8),
        (0.05, 10, 17, 0.1, 8, 14),
        (3, 3.5, 1.7, 10, 17, 8),
        (17, 8, 0.05, 10, 0.1, 14),
    )
    centres = (
        (0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886),
        (0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991),
        (0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650),
        (0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381),
    )
    bumps = []
    for height, sharpness, centre in zip(heights, sharpnesses, centres, strict=True):
        distance = " + ".join(f"{sharpness[index]}*(x{index + 1}-{centre[index]})^2" for index in range(6))
        bumps.append(f"{height}*exp(-({distance}))")
    return " + ".join(bumps)


LESSONS = {
    lesson.name: lesson
    for lesson in (
        Lesson(
            name="peaks",
            formula="0.9*exp(-((x-0.25)/0.1)^2) + 1.4*exp(-((x-0.7)/0.07)^2)",
            moral="The first peak found is not the highest.",
        ),
        Lesson("hill", "1 - 6*(x-0.62)^2", "A smooth function needs few samples."),
        Lesson("waves", "sin(13*x) * sin(27*x)", "Quick wiggles need a short length scale."),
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
            name="hartmann",
            formula=_hartmann_formula(),
            moral="With six inputs, a grid is hopeless: see Race.",
            space={f"x{number}": Real(0, 1) for number in range(1, 7)},
            strategy=Strategy(length_scale=0.3, grid=51),
            starts=((0.5,) * 6,),
            known_optimum=(0.20169, 0.150011, 0.476874, 0.275332, 0.311652, 0.6573),
        ),
        Lesson(
            name="tradeoff",
            formula="0.9*exp(-((x-0.33)/0.17)^2) + 1.4*exp(-((x-0.78)/0.14)^2)",
            moral="More f costs more g, so no x is best.",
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


def strategy_of(state: State) -> Strategy:
    """The kernel, the noise, the acquisition function and their settings that a lesson's study has in this state."""
    assert state.definition.strategy
    return state.definition.strategy


class Racer(NamedTuple):
    """How one method did in a race."""

    scores: Array  # after each sample: the best true value so far, or with two objectives the true hypervolume
    inputs: dict[str, Array]  # where it sampled, in order, by the name of the input


@lru_cache(maxsize=16)
def run_race(lesson: Lesson) -> dict[str, Racer]:
    """Race a lesson's strategy against an even grid and random search, with the same number of samples for each.

    The racers are named "botui", "grid" and "random". Random search has the median scores of many runs, and the inputs
    of the run that ends on the median.
    """
    count = len(lesson.space)
    size = RACE_GRID_SIZES.get(count, 2)
    levels = np.linspace(0, 1, size) if size > 2 else np.array([0.25, 0.75])  # ends alone would be an unfair grid
    budget = size**count
    samples = lesson.begin(budget - len(lesson.starts)).state.trials.values()
    inputs = {
        "botui": {name: np.array([sample.params[name] for sample in samples]) for name in lesson.space},
        "grid": lesson.inputs_at(levels[np.indices([size] * count).reshape(count, -1)[::-1].T]),
        "random": lesson.inputs_at(np.random.default_rng(lesson.seed).random((count, RANDOM_RACE_RUNS * budget)).T),
    }
    racers = {}
    for method, columns in inputs.items():
        scores = _race_scores(lesson, lesson.losses(columns).reshape(-1, budget, len(lesson.objectives)))
        median_run = np.argsort(scores[:, -1])[len(scores) // 2]
        sampled = {name: column.reshape(-1, budget)[median_run] for name, column in columns.items()}
        racers[method] = Racer(np.median(scores, axis=0), sampled)
    return racers


def _race_scores(lesson: Lesson, losses: Array) -> Array:
    """The score after each sample of each run, from true losses that are indexed by run, sample and objective."""
    if not lesson.second_formula:
        return (1 if lesson.direction == "minimize" else -1) * np.minimum.accumulate(losses[..., 0], axis=1)
    truth = lesson.losses(lesson.on_grid()[0])
    truth = truth[np.isfinite(truth[:, 0])]
    reference = reference_point(truth[nondominated(truth)], list(truth.T))
    return np.array([hypervolumes(run, reference)[0] for run in losses])


def _check_sample_limit(state: State) -> None:
    """Raise `Exhausted` if a lesson's study has as many samples as it may."""
    if len(state.trials) >= MAX_SAMPLES:
        raise Exhausted(f"A lesson ends at {MAX_SAMPLES:,} samples.")

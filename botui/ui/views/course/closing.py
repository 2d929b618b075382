"""The last chapters: the race against simpler methods, and the way to the learner's own problem."""

import threading
from dataclasses import dataclass
from functools import cache

import numpy as np

from botui.core.space.parameters import Real
from botui.core.strategy import Strategy
from botui.core.words import count
from botui.lessons import LESSONS, RANDOM_RACE_RUNS, Lesson, Racer, run_race
from botui.ui.draw.axis import Axis, axis_around
from botui.ui.draw.chart import Chart
from botui.ui.draw.layers import Heat, Layer, Line, Marks
from botui.ui.draw.panel import Panel, PanelRow, side_by_side
from botui.ui.draw.text import Glyphs, Row, Span
from botui.ui.terminal import spelled_out
from botui.ui.views.course.chapter import DONE, TO_DO, Attempt, Chapter, decimal
from botui.ui.views.course.figures import title
from botui.ui.views.course.prose import Prose
from botui.ui.views.shared.marks import step_function
from botui.ui.views.shared.view import Remark

TICKS_PER_RACE = 10  # frames over which a race's samples appear
METHODS = {"botui": "Bayesian", "grid": "Grid", "random": "Random"}  # each racer, and its name in the course
UNIT_AXIS = Axis(0, 1)
RACE_PROBLEMS = {  # by the words for their size. All maximise, on ranges from 0 to 1
    "one input": LESSONS["peaks"],
    "two inputs": Lesson(
        "hills",
        "0.1 + 1.5*exp(-((x-0.66)^2+(y-0.25)^2)/0.03) + 0.9*exp(-((x-0.25)^2+(y-0.7)^2)/0.06)",
        "",
        space={"x": Real(0, 1), "y": Real(0, 1)},
        strategy=Strategy(length_scale=0.18, grid=41),
        starts=((0.5, 0.5),),
    ),
    "six inputs": LESSONS["hartmann"],
}
CLOSING_SENTENCES = {  # by problem, what the remark ends with once its race is over
    "one input": "Here any method comes close. Press `space` for two inputs.",
    "two inputs": "These are maps, and brighter is higher. Press `space` for six inputs.",
    "six inputs": "The maps show two of the six. The grid can afford just two values of each, so its samples pile "
    "up. Ten of each would take a million.",
}


@cache
def _run_races_ahead() -> None:
    """Work out every race on a thread of its own, once, so that the slow ones are ready when they are asked for."""
    threading.Thread(target=lambda: [run_race(lesson) for lesson in RACE_PROBLEMS.values()], daemon=True).start()


# Why bother


@dataclass(frozen=True)
class RaceMoment:
    """One of the races, part of the way through."""

    problem: str  # a key of `RACE_PROBLEMS`
    share: float  # of its samples that have been taken

    @classmethod
    def after(cls, ticks: int) -> "RaceMoment":
        """The moment after this many ticks. The races follow one another, and then begin again."""
        number, tick = divmod(ticks - 1, TICKS_PER_RACE) if ticks else (0, -1)
        return cls(list(RACE_PROBLEMS)[number % len(RACE_PROBLEMS)], (tick + 1) / TICKS_PER_RACE)

    @property
    def lesson(self) -> Lesson:
        """The lesson whose function is raced on."""
        return RACE_PROBLEMS[self.problem]

    @property
    def racers(self) -> dict[str, Racer]:
        """How each method does in the whole race."""
        return run_race(self.lesson)

    @property
    def budget(self) -> int:
        """The samples that each method gets."""
        return len(self.racers["botui"].scores)

    @property
    def taken(self) -> int:
        """The samples that each method has taken so far."""
        return round(self.share * self.budget)


def _sampled_panel(race: RaceMoment, method: str) -> Panel:
    """Where one method has sampled: on the curve, on a map, or with more inputs along the first two."""
    lesson = race.lesson
    inputs = {name: column[: race.taken] for name, column in race.racers[method].inputs.items()}
    results = lesson.true_values(inputs)
    x, y = [*inputs.values(), results][:2]
    y_axis, backdrop = UNIT_AXIS, list[Layer]()
    if len(inputs) == 1:
        grid, truth = lesson.on_grid()
        y_axis, backdrop = axis_around(truth), [Line(grid["x"], truth, "truth")]
    elif len(inputs) == 2:
        truth = lesson.on_grid()[1].reshape(lesson.strategy.grid, -1).T
        backdrop = [Heat(truth, axis_around(truth, margin=0))]
    best = np.argsort(results)[-1:]
    layers = (*backdrop, Marks(x, y, "sample", "●", "samples"), Marks(x[best], y[best], "best", "◆", "best"))
    score = [Span("best ", "muted"), Span(decimal(results.max()), "best", bold=True)] if race.taken else []
    names = [Span("→ {}  ↑ {}".format(*inputs, "result"), "muted")]
    return Panel(title(METHODS[method]), Chart(UNIT_AXIS, y_axis, layers, y_labels=False, x_name=names), score)


def _race_panels(attempt: Attempt) -> list[Panel]:
    """Where each method has sampled, and on a tall screen its best result after each sample."""
    _run_races_ahead()
    race = RaceMoment.after(attempt.presses)
    counts = np.arange(1.0, race.taken + 1)
    lines: tuple[Layer, ...] = ()
    if race.taken:
        corners = {
            name: step_function(counts, each.scores[: race.taken], race.taken) for name, each in race.racers.items()
        }
        lines = (
            Line(*corners["random"], "truth", "dashed", METHODS["random"]),
            Line(*corners["grid"], "best", "thin", METHODS["grid"]),
            Line(*corners["botui"], "primary", "thick", METHODS["botui"]),
        )
    chart = Chart(Axis(1, race.budget, integer=True), axis_around([0, race.lesson.optimum[1]]), lines)
    return [
        side_by_side([_sampled_panel(race, method) for method in METHODS]),
        Panel(title(f"The best result after each sample, with {race.problem}"), chart, optional=True),
    ]


def _race_remark(attempt: Attempt) -> Remark:
    """How far the race has come, and at its end each method's best result."""
    race = RaceMoment.after(attempt.presses)
    if not race.taken:
        return Remark(TO_DO, f"Press `space` to start the first race. Each method gets {race.budget} samples.")
    if race.share < 1:
        return Remark(race.problem.capitalize(), f"{race.taken} of {count(race.budget, 'sample')}…")
    scores, grid, random = (race.racers[method].scores for method in METHODS)
    is_ahead = scores > max(grid[-1], random[-1])
    lead = f"beat both after {is_ahead.argmax() + 1} samples" if is_ahead.any() else "did not beat both"
    return Remark(
        DONE if attempt.presses >= len(RACE_PROBLEMS) * TICKS_PER_RACE else race.problem.capitalize(),
        f"In {race.budget} samples the grid reached {decimal(grid[-1])} and random search {decimal(random[-1])}, of a "
        f"possible {decimal(race.lesson.optimum[1])}. Bayesian optimisation {lead}, and reached {decimal(scores[-1])}. "
        f"{CLOSING_SENTENCES[race.problem]}",
    )


WHY_BOTHER = Chapter(
    title="Why bother",
    text="There are two simpler ways to search. A *grid* samples at even spaces, and *random search* samples anywhere. "
    "Neither learns from its results. Race them against Bayesian optimisation with one input, then with two (heat and "
    "time, say), and then with six (the whole recipe).",
    detail=f"Random search depends on luck, so you see the middle one of {RANDOM_RACE_RUNS} runs. These are three "
    "examples, and no proof: the length scale suits each one, and the first sample may be a lucky one. If samples are "
    "so cheap that you can take millions, random search will do.",
    lesson=LESSONS["peaks"],
    panels=_race_panels,
    remark=_race_remark,
    actions=("race", "reset"),
)


# Your own problem

STUDY_KINDS = {
    "A command": "A program that prints a number, such as a model's accuracy or a running time.\n\n"
    "botui runs it again and again, and chooses its settings each time.",
    "A table": "A spreadsheet of the experiments that you have done, one to a row.\n\n"
    "botui reads it, and says which experiments to do next.",
    "By hand": "Anything that you can measure, even a cake.\n\n"
    "botui suggests a setting. You try it, and type in the result.",
}

GLOSSARY = {
    "sample": "One costly measurement of the hidden curve",
    "Gaussian process": "The model: a recipe for random smooth curves",
    "prior": "What the model believes before any sample",
    "posterior": "What it believes after them, as μ and σ",
    "kernel": "How alike two results are, by their distance apart",
    "length scale": "How far the news of a sample reaches",
    "acquisition function": "How useful a sample would be, such as EI or UCB",
    "exploit, explore": "To sample where μ is high, or where σ is",
    "noise": "Random error, which flatters the best result",
}


class Glossary:
    """A figure of the course's terms beside their meanings, with blank lines between them if there is room."""

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        """A row for each term."""
        indent = max(map(len, GLOSSARY)) + 2
        gap: list[Row] = [[]] if height >= 2 * len(GLOSSARY) else []
        rows: list[Row] = []
        for term, meaning in GLOSSARY.items():
            rows += [*gap, [Span(term.ljust(indent), "best", bold=True), Span(spelled_out(meaning))]]
        return rows


class CardsOverGlossary(PanelRow):
    """A row of panels of text, and under them the glossary if there is room for all of it."""

    def draw(self, width: int, height: int, glyphs: Glyphs, boxed: bool = True) -> list[Row]:
        """The panels, which take the whole height if the glossary does not fit."""
        cards = self.panels
        card_height = 2 + max(len(card.figure.draw(width // len(cards) - 4, height, glyphs)) for card in cards)
        lines_left = height - card_height
        if lines_left < len(GLOSSARY) + 2:
            return super().draw(width, height, glyphs, boxed)
        glossary = Panel(title("The words that you now know"), Glossary())
        return super().draw(width, card_height, glyphs, boxed) + glossary.draw(width, lines_left, glyphs)


def _your_own_panels(attempt: Attempt) -> list[Panel]:
    """The three kinds of study, and on a tall screen the terms of the course."""
    cards = [Panel(title(name), Prose(f"\n{text}")) for name, text in STUDY_KINDS.items()]
    return [Panel([], CardsOverGlossary(cards))]


YOUR_OWN = Chapter(
    title="Your own problem",
    text="That is the whole method: a prior, narrowed by each sample to a posterior, and an acquisition function that "
    "weighs exploring against exploiting. On a real problem, which botui calls a *study*, it fits the length scale "
    "and the noise by itself. You say only what may vary, and what to aim for.",
    detail="In a study, an input is called a *parameter* and a sample a *trial*. The method suits problems whose "
    "trials are costly, with up to about twenty parameters.",
    lesson=LESSONS["peaks"],
    panels=_your_own_panels,
    remark=lambda attempt: Remark(
        TO_DO,
        "Press `enter` to set up a study of your own. Or press `h` for Home, whose lessons let you turn every knob.",
    ),
    actions=("start_study", "app.home"),
)

"""The chapters on choosing samples: improvement, the loop, exploring against exploiting, and noise."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from botui.core.strategy import Strategy
from botui.core.words import count
from botui.lessons import LESSONS, Lesson
from botui.ui.draw.axis import Axis
from botui.ui.draw.layers import GuideLine
from botui.ui.draw.panel import Panel, side_by_side
from botui.ui.draw.text import Span
from botui.ui.views.course import figures
from botui.ui.views.course.chapter import (
    DONE,
    TO_DO,
    Attempt,
    Chapter,
    ChapterDial,
    attempt_at,
    decimal,
    prediction_and_result,
)
from botui.ui.views.course.figures import ChartOverScores, model_chart, title
from botui.ui.views.course.modelling import SAMPLING
from botui.ui.views.shared.view import Remark

EI = Strategy(xi=0.0)  # without the margin ξ, EI is exactly the chance of a gain times its average size
MODEL_INKS = "primary", "band", "sample", "best"
SEARCH_AXIS = Axis(-2.1, 2.3)  # holds the prior's band. Any wider, and 24 lines would flatten the peaks
NEAR_BEST_SHARE = 0.9  # a choice with this share of the highest EI counts as a good one
STEPS_TO_COMPARE = 6  # steps after which the two searches are judged
KAPPA = ChapterDial("kappa", "κ", "explore", (0, 0.5, 1, 2, 3, 5))
NOISE = ChapterDial("noise", "noise", "noise", (0, 0.05, 0.1, 0.2, 0.3, 0.5))
TASK_NOISE = 0.2  # the noise that the learner is asked to set


# Improvement


def _improvement_panels(attempt: Attempt) -> list[Panel]:
    """The posterior, beside the bell curve at the cursor with its part above the best shaded."""
    y = Axis(-1.5, 2.5)
    belief, best = attempt.belief_at(attempt.cursor), figures.best_line(attempt)
    chart = model_chart(attempt, y, *MODEL_INKS, "text", under=(best,))
    side = figures.side_chart(y, *figures.bell_layers(belief, (belief.best, np.inf), "area+best", "improvement"), best)
    right = Panel(title(f"At x = {decimal(attempt.cursor)}"), side, weight=1)
    return [side_by_side([Panel(title("The posterior"), chart, weight=2, has_cursor=True), right])]


def _ei_at_cursor(attempt: Attempt) -> str:
    """A sentence that works out the expected improvement at the cursor from the bell curve."""
    belief = attempt.belief_at(attempt.cursor)
    if any(sample.x == attempt.cursor for sample in attempt.samples):
        return "Now that this x has been sampled, nothing more is to be gained there."
    if not round(belief.expected_improvement, 2):
        return "Here there is next to nothing to gain: *EI = 0.00*."
    chance, ei = belief.improvement_probability, belief.expected_improvement
    gain = decimal(ei / chance)
    return f"Here, a chance of *{chance:.0%}* times an average gain of *{gain}* gives *EI = {decimal(ei)}*."


def _improvement_remark(attempt: Attempt) -> Remark:
    """The EI at the cursor, and after a sample how its EI compared with the highest."""
    here = _ei_at_cursor(attempt)
    if not attempt.steps:
        return Remark(TO_DO, f"Use `←` `→` to find the highest EI, and press `enter` to sample there.\n{here}")
    before, sample = attempt.before_last_sample, attempt.samples[-1]
    chosen, highest = before.belief_at(sample.x), before.peak_of(before.scores)
    if chosen.expected_improvement >= NEAR_BEST_SHARE * highest.y:
        choice = (
            f"Well chosen: your EI was {decimal(chosen.expected_improvement)}, and the highest {decimal(highest.y)}."
        )
    else:
        choice = f"Your EI was {decimal(chosen.expected_improvement)}. The highest was {highest}."
    gain = round(sample.y, 2) - round(chosen.best, 2)
    result = f"beats {decimal(chosen.best)} by {decimal(gain)}" if gain > 0 else f"does not beat {decimal(chosen.best)}"
    return Remark(
        DONE, f"{choice} You got {decimal(sample.y)}, which {result}. EI is an average, not a promise.\n{here}"
    )


IMPROVEMENT = Chapter(
    title="Improvement",
    text="So where should the next sample go? On the right is the bell curve that the model believes at the cursor. "
    "Only its shaded part, above the best result so far, would be an *improvement*. The chance of landing there, "
    "times the average gain if you do, is the *expected improvement*, or *EI*.",
    detail="The chance of a gain is Φ(z), the area up to z under the standard bell curve φ, where\n\n"
    "z = (μ − best) / σ\nEI = (μ − best) Φ(z) + σ φ(z)\n\n"
    "So EI grows with both μ and σ. The lessons also take a small margin ξ off each gain, which here is 0.",
    lesson=Lesson(
        "course",
        "0.15 + 1.3*exp(-((x-0.68)/0.13)^2) + 0.5*exp(-((x-0.2)/0.12)^2) - 0.7*exp(-((x-0.38)/0.1)^2)",
        "",
        strategy=EI,
        starts=((0.04,), (0.22,), (0.4,), (0.58,), (0.95,)),
    ),
    panels=_improvement_panels,
    remark=_improvement_remark,
    actions=(*SAMPLING, "undo", "reset"),
)


# The loop


def _search_chart(attempt: Attempt, name: str, shows_truth: bool) -> ChartOverScores:
    """The posterior over the acquisition function of this name, with a line through both at the next sample."""
    chart = model_chart(attempt, SEARCH_AXIS, *MODEL_INKS, "next", "truth" if shows_truth else "")
    return ChartOverScores.of(chart, attempt, name)


def _loop_panels(attempt: Attempt) -> list[Panel]:
    """The search, and the true curve once its top has been found."""
    steps = [Span(count(len(attempt.steps), "step"), "muted")]
    return [Panel(title("The posterior, and under it EI"), _search_chart(attempt, "EI", attempt.has_found_top), steps)]


def _loop_remark(attempt: Attempt) -> Remark:
    """What the latest step found, and at last how many samples the top took."""
    if attempt.has_found_top:
        return Remark(
            DONE,
            f"The best of {len(attempt.samples)} samples is {attempt.best}, and the true top is "
            f"{decimal(attempt.top.y)}. The search found the lower peak first, and left it because the wide gaps "
            "promised more. It never saw the true curve, which shows now.",
        )
    going_on = f"EI is {'now ' if attempt.steps else ''}highest at x = {decimal(attempt.peak_of(attempt.scores).x)}."
    if not attempt.steps:
        return Remark(TO_DO, f"{going_on} Press `space` to sample there, and go on until the search finds the top.")
    news = ", a new best" if attempt.best is attempt.samples[-1] else ""
    return Remark(TO_DO, f"At {prediction_and_result(attempt)}{news}. {going_on} Press `space` again.")


LOOP = Chapter(
    title="The loop",
    text="Work out EI at every x, and you get the lower curve. Such a rating of how useful a sample would be is "
    "called an *acquisition function*. The whole method is now a loop of three moves: sample where the rating is "
    "highest, update the posterior, and rate every x again.",
    detail="Rating every x costs next to nothing, because it asks only the model and never bakes a cake. That is why "
    "the model is also called a *surrogate*, or stand-in. Watch the numbers beside EI shrink as less is left to gain.",
    lesson=replace(LESSONS["peaks"], name="course", strategy=Strategy(length_scale=0.08, xi=0.0)),
    panels=_loop_panels,
    remark=_loop_remark,
    actions=("step(1)", "undo", "reset"),
)


# Exploring and exploiting


@lru_cache(maxsize=4)
def _search_by_ei(steps: int) -> Attempt:
    """The search that UCB is compared with: the same curve and first samples, after this many steps by EI."""
    lesson = replace(EXPLORING.lesson, strategy=EI)
    return attempt_at(lesson, lesson.begin(steps).state)


def _exploring_panels(attempt: Attempt) -> list[Panel]:
    """The search by UCB beside the search by EI, after the same number of steps."""

    def panel(search: Attempt, name: str, corner: list[Span]) -> Panel:
        best = [Span(" · best ", "muted"), Span(decimal(search.best.y), "best", bold=True)]
        return Panel(title(name) + best, _search_chart(search, name, len(search.steps) >= STEPS_TO_COMPARE), corner)

    ucb = panel(attempt, "UCB", figures.dial_control(attempt, KAPPA))
    steps = [Span(count(len(attempt.steps), "step"), "muted")]
    return [side_by_side([ucb, panel(_search_by_ei(len(attempt.steps)), "EI", steps)])]


def _exploring_remark(attempt: Attempt) -> Remark:
    """How to make the search greedy, and then whether it got stuck on the lower peak."""
    kappa, steps = attempt.strategy.kappa, len(attempt.steps)
    if steps < STEPS_TO_COMPARE:
        if kappa:
            lead = "Make UCB *greedy*, so that it only exploits: press `-` until κ is 0. Then press"
        else:
            lead = "With κ = 0, UCB is just the mean, and uncertainty counts for nothing. Press"
        steps_left = count(STEPS_TO_COMPARE - steps, "more step" if steps else "step")
        return Remark(TO_DO, f"{lead} `space` for {steps_left} of both.")
    rival = decimal(_search_by_ei(steps).best.y)
    inputs = [sample.x for sample in attempt.steps]
    if min(inputs) < min(attempt.lesson.starts)[0]:  # the higher peak lies left of all the first samples
        return Remark(
            "Not stuck",
            f"With κ = {kappa:g}, UCB explored the gap on the left. In {steps} steps it reached "
            f"{decimal(attempt.best.y)}, and EI {rival}. The keys `-` and `+` replay the steps with another κ. How low "
            "can it go before the search gets stuck?",
        )
    return Remark(
        DONE,
        f"It is stuck. With κ = {kappa:g}, UCB spent all {steps} steps between x = {decimal(min(inputs))} and "
        f"{decimal(max(inputs))}, and reached {decimal(attempt.best.y)}. It never tried the gap on the left, where EI "
        f"found {rival}. Press `+` to replay the steps with a higher κ. How much does it take?",
    )


EXPLORING = Chapter(
    title="Exploring and exploiting",
    text="To *exploit* is to sample where the mean is high. To *explore* is to sample where the band is wide. EI does "
    "both. So does another acquisition function, the *upper confidence bound*: *UCB* = μ + κσ, where you choose the "
    "weight κ on exploring. Here the two start from the same three samples.",
    detail="With κ = 2, UCB is the top edge of the band, so the search goes where the curve could plausibly be "
    "highest. A very large κ has the opposite fault to greed: it fills in every gap before it climbs any peak. On "
    "real problems botui uses EI, which has no weight to choose.",
    lesson=Lesson(
        "course",
        "0.2 + 1.5*exp(-((x-0.18)/0.09)^2) + 0.8*exp(-((x-0.72)/0.15)^2)",
        "",
        strategy=Strategy(acquisition="ucb"),
        starts=((0.42,), (0.62,), (0.9,)),
    ),
    panels=_exploring_panels,
    remark=_exploring_remark,
    actions=("step(1)", "explore(-1)", "explore(1)", "undo", "reset"),
    dial=KAPPA,
)


# Noise


def _noise_panels(attempt: Attempt) -> list[Panel]:
    """The samples and the posterior, with a level line at the true top."""
    top = GuideLine("truth", "╌", y=attempt.top.y, label="true top")
    chart = model_chart(attempt, Axis(0, 2.25), *MODEL_INKS, "truth", under=(top,))
    return [Panel(title(f"{len(attempt.samples)} samples"), chart, figures.dial_control(attempt, NOISE))]


def _noise_remark(attempt: Attempt) -> Remark:
    """How the best result compares with the true top, how much of it was luck, and what the model makes of it."""
    best, top = attempt.best, decimal(attempt.top.y)
    if attempt.strategy.noise < TASK_NOISE:
        return Remark(
            TO_DO,
            f"The best result is {decimal(best.y)}, and the true top is {top}. Press `)` until the noise is "
            f"{TASK_NOISE:g} or more, and watch the best result.",
        )
    if round(best.y, 2) <= round(attempt.top.y, 2):
        return Remark(
            TO_DO,
            f"This time the best result, {decimal(best.y)}, does not beat the true top of {top}. That is rare. Press "
            "`space` to measure everything again.",
        )
    truth = float(attempt.lesson.true_values({"x": np.array([best.x])})[0])
    return Remark(
        DONE,
        f"The best result, {decimal(best.y)}, beats the true top of {top}! It is a true {decimal(truth)} plus "
        f"{decimal(round(best.y, 2) - round(truth, 2))} of luck: to pick the highest result is to pick good luck too. "
        f"The mean averages over neighbours, and peaks at {decimal(attempt.posterior[0].max())}. Press `space` to "
        "measure again, and see which you would trust.",
    )


NOISY = Chapter(
    title="Noise",
    text="Real measurements vary: bake the same cake twice, and you get two scores. That random error is called "
    "*noise*, and its size is a standard deviation, like σ. The model can allow for it. Its mean then passes between "
    "the samples instead of through them, and its band no longer closes at each one.",
    detail="The noise here follows a bell curve, so 95% of errors are within twice its size. That the best of many "
    "noisy results flatters itself is known as the *winner's curse*. So when results vary, botui recommends "
    "by the model's estimate, and offers to measure the leaders again.",
    lesson=Lesson(
        "course",
        "0.5 + exp(-((x-0.6)/0.3)^2)",
        "",
        strategy=Strategy(length_scale=0.25),
        starts=tuple((index / 30,) for index in range(31)),
        seed=5,
    ),
    panels=_noise_panels,
    remark=_noise_remark,
    actions=("noise(1)", "measure_again", "noise(-1)"),
    dial=NOISE,
)

"""The chapters on the problem and its model: the prior, the posterior and the length scale."""

from dataclasses import replace

import numpy as np

from botui.core.strategy import Strategy
from botui.core.words import count
from botui.engine.model.kernels import CORRELATIONS
from botui.lessons import Lesson, textbook_policy
from botui.ui.draw.axis import Axis
from botui.ui.draw.chart import Chart
from botui.ui.draw.layers import Band, GuideLine, Line
from botui.ui.draw.panel import Panel, side_by_side
from botui.ui.draw.text import Span
from botui.ui.views.course import figures
from botui.ui.views.course.chapter import DONE, TO_DO, Attempt, Chapter, ChapterDial, decimal, prediction_and_result
from botui.ui.views.course.figures import ChartOfCurves, model_chart, title
from botui.ui.views.shared.view import Remark

TRIES = 5  # samples that the learner gets on the hidden curve
CURVE_COUNT = 5  # curves that the learner draws from the prior, and then sees conditioned on samples
MAX_CURVES = 30  # the most that are shown, since more would fill the chart
PRIOR_AXIS = Axis(-2.7, 2.7)
MISLED_SHARE = 0.5  # a model is misled if its band holds less than this share of the true curve
LENGTH_SCALE = ChapterDial("length_scale", "ℓ", "length_scale", (0.02, 0.03, 0.05, 0.07, 0.1, 0.12, 0.14, 0.2))
SAMPLING = "move_cursor(-1)", "try_setting"  # the actions by which the learner takes samples


def _cursor_label(attempt: Attempt) -> list[Span]:
    return [Span("x = ", "muted"), Span(decimal(attempt.cursor), bold=True)]


# The problem


def _problem_panels(attempt: Attempt) -> list[Panel]:
    """The samples alone, and after the last try the true curve too."""
    is_over = len(attempt.samples) >= TRIES
    chart = model_chart(attempt, Axis(0, 2), "sample", "best", "truth" if is_over else "text")
    name = "The curve that was hidden" if is_over else "The score of the cake, by the dial x"
    return [Panel(title(name), chart, [] if is_over else _cursor_label(attempt), has_cursor=not is_over)]


def _problem_remark(attempt: Attempt) -> Remark:
    """How to sample, then each result, and at last how near the top the learner came."""
    if not attempt.samples:
        return Remark(
            TO_DO, "Move the upright line, the cursor, with `←` `→`. Press `enter` to sample there, or click."
        )
    if left := TRIES - len(attempt.samples):
        return Remark(TO_DO, f"That cake scored {attempt.samples[-1]}. You have {count(left, 'sample')} left.")
    if attempt.has_found_top:
        result = f"You found the top: {attempt.best}. But could you have known that?"
    else:
        result = f"Your best was {attempt.best}. The top is {attempt.top}."
    return Remark(
        DONE,
        f"{result} Each time you had to choose between staying near a good result and trying a gap. "
        "*Bayesian optimisation* makes that choice with numbers.",
    )


PROBLEM = Chapter(
    title="The problem",
    text="You are baking a cake, and your one *input*, x, is the oven's dial, from 0 to 1. A hidden curve gives the "
    "cake's score at each x. The only way to learn a score is to bake that cake, which is called taking a *sample*. "
    "Samples are slow and costly, so you get five. Can you find the top of the curve?",
    detail="The curve is called the *objective*, and written f(x). In real work a sample may be a day in the "
    "laboratory, or an hour of training a neural network, so it pays to think hard about each one.",
    lesson=Lesson(
        "course",
        "0.2 + 0.9*exp(-((x-0.42)/0.16)^2) + 1.55*exp(-((x-0.84)/0.08)^2) + 0.4*exp(-((x-0.08)/0.08)^2)",
        "",
        starts=(),
    ),
    panels=_problem_panels,
    remark=_problem_remark,
    actions=(*SAMPLING, "reset"),
    max_steps=TRIES,
)


# The prior


def _prior_panels(attempt: Attempt) -> list[Panel]:
    """The curves drawn so far, beside their heights at the cursor. With enough of them, the bell curve shows too."""
    curves = figures.drawn_curves(attempt, min(attempt.presses, MAX_CURVES))
    lines = figures.curve_lines(attempt, curves)
    heights = np.array([np.interp(attempt.cursor, attempt.x, curve) for curve in curves])
    if attempt.presses < CURVE_COUNT:
        newest = [Line(attempt.x, curve, "text", label="newest") for curve in curves[-1:]]
        chart = model_chart(attempt, PRIOR_AXIS, "text", under=(*lines[:-1], *newest))
        dots = figures.height_marks(heights, "draw")
        side = replace(figures.side_chart(PRIOR_AXIS, dots), x_name=[Span("")])
    else:
        chart = model_chart(attempt, PRIOR_AXIS, "text", "primary", "band", under=lines)
        bell = figures.bell_layers(attempt.belief_at(attempt.cursor), (-2, 2), "band")
        side = figures.side_chart(PRIOR_AXIS, *bell, figures.height_marks(heights, "draw"))
    left = Panel(title("Curves from the prior"), ChartOfCurves.of(chart), weight=7, has_cursor=True)
    return [side_by_side([left, Panel(title(f"At x = {decimal(attempt.cursor)}"), side, weight=3)])]


def _prior_remark(attempt: Attempt) -> Remark:
    """How many curves are left to draw, and then how much of them the band holds."""
    if not attempt.presses:
        return Remark(TO_DO, "Press `d` to draw one curve that the model thinks possible.")
    if attempt.presses < CURVE_COUNT:
        return Remark(
            TO_DO,
            f"The hidden curve might look like that. Draw {CURVE_COUNT - attempt.presses} more with `d`. The dots on "
            "the right are the heights at which the curves cross the cursor.",
        )
    curves = figures.drawn_curves(attempt, min(attempt.presses, MAX_CURVES))
    return Remark(
        DONE,
        "At any x, the heights follow a bell curve, drawn sideways on the right. Its middle is the *mean* μ = 0, and "
        "its width the *uncertainty* σ = 1. The shaded *band* reaches 2σ each way, and holds 95% of all possible "
        f"heights. Your {len(curves)} curves are inside it for {np.mean(np.abs(curves) <= 2):.0%} of their length.",
    )


PRIOR = Chapter(
    title="The prior",
    text="Before any sample, what might a hidden curve look like? Assume only that it is smooth, and seldom far from "
    "0. A *Gaussian process* is a recipe for drawing such curves at random. It is our *model* of the hidden curve, "
    "and what it believes before any sample is called the *prior*.",
    detail="A bell curve is also called a Gaussian, hence the name, and σ is its *standard deviation*. Move the "
    "cursor: the prior is the same at every x, since nothing yet tells one input from another.",
    lesson=Lesson("course", "0.75 + 0.55*sin(9*x-3.7) + 0.1*x", "", starts=()),
    panels=_prior_panels,
    remark=_prior_remark,
    actions=("draw_curve", "move_cursor(-1)", "reset"),
)


# The posterior


def _posterior_panels(attempt: Attempt) -> list[Panel]:
    """The prior's curves, conditioned on the samples, beside the bell curve at the cursor."""
    lines = figures.curve_lines(attempt, figures.drawn_curves(attempt, CURVE_COUNT))
    chart = model_chart(attempt, PRIOR_AXIS, "text", "primary", "band", "sample", under=lines)
    name = f"The posterior, after {count(len(attempt.samples), 'sample')}" if attempt.samples else "The prior"
    belief = attempt.belief_at(attempt.cursor)
    band = belief.mean - 2 * belief.sd, belief.mean + 2 * belief.sd
    side = figures.side_chart(PRIOR_AXIS, *figures.bell_layers(belief, band, "band"))
    right = Panel(title(f"At x = {decimal(attempt.cursor)}"), side, weight=3)
    return [side_by_side([Panel(title(name), ChartOfCurves.of(chart), weight=7, has_cursor=True), right])]


def _posterior_remark(attempt: Attempt) -> Remark:
    """What the model predicted for the latest sample, what it got, and where it is still unsure."""
    if not attempt.samples:
        return Remark(TO_DO, "Take a sample anywhere: move the cursor with `←` `→` and press `enter`, or click.")
    widest = attempt.peak_of(attempt.posterior[1])
    return Remark(
        DONE,
        f"At {prediction_and_result(attempt)}. Every curve is now pinned there, and the band has closed. But at "
        f"x = {decimal(widest.x)} the uncertainty σ is still {decimal(widest.y)}. Sample again, near and far, and "
        "see where the predictions are good.",
    )


POSTERIOR = Chapter(
    title="The posterior",
    text="A sample rules out every curve that misses it. What the model believes after that is called the "
    "*posterior*. Its mean is the model's *prediction*, give or take 2σ, which is the band. Here are five "
    "curves from the prior again. Watch what one sample does to them.",
    detail="Keeping only what agrees with the evidence is *Bayes' rule*, which gives the method its name. For a "
    "Gaussian process it has an exact formula, so no curves need be drawn. σ depends only on where you have sampled, "
    "and not on what you found there.",
    lesson=PRIOR.lesson,
    panels=_posterior_panels,
    remark=_posterior_remark,
    actions=(*SAMPLING, "undo", "reset"),
)


# The length scale


def likeliest_length_scale(attempt: Attempt) -> float:
    """The length scale, within the dial's range and to two digits, under which the samples are most probable."""
    stops = LENGTH_SCALE.stops
    return float(f"{textbook_policy(attempt.scene.model).likeliest_length_scale(stops[0], stops[-1]):.2g}")


def _length_scale_panels(attempt: Attempt) -> list[Panel]:
    """The posterior over the true curve, beside the kernel."""
    chart = model_chart(attempt, Axis(-2, 2), "primary", "band", "sample", "truth")
    length_scale = attempt.strategy.length_scale
    distances = np.linspace(0, 0.5, 120)
    correlation = CORRELATIONS[attempt.strategy.kernel]((distances / length_scale) ** 2)[0]
    layers = (
        Band(distances, 0, correlation, "area"),
        Line(distances, correlation, "acquisition", label="how alike"),
        GuideLine("primary", "┊", x=length_scale, label="ℓ"),
    )
    kernel = Chart(Axis(0, 0.5), Axis(0, 1), layers, x_name=[Span("distance apart", "muted")])
    right = Panel(title("The kernel"), kernel, figures.dial_control(attempt, LENGTH_SCALE), weight=3)
    return [side_by_side([Panel(title("The posterior"), chart, weight=5), right])]


def _length_scale_remark(attempt: Attempt) -> Remark:
    """How much of the true curve the band holds, and where a misled model is most wrong."""
    mean, sd = attempt.posterior
    errors = np.abs(attempt.truth - mean)
    share = np.mean(errors <= 2 * sd)
    length_scale = attempt.strategy.length_scale
    holds = f"With ℓ = {length_scale:g} the band holds"
    if length_scale == likeliest_length_scale(attempt):
        return Remark(
            DONE,
            f"The samples are likeliest with ℓ = {length_scale:g}, and the band then holds {share:.0%} of the true "
            "curve. In a real problem you cannot see that curve, so botui lets the samples choose ℓ like this.",
        )
    if share >= MISLED_SHARE:
        return Remark(
            TO_DO,
            f"{holds} {share:.0%} of the true curve, and σ averages {decimal(sd.mean())}. A shorter ℓ, with `[`, "
            "makes the model cautious. Can you mislead it? Press `]` until the band misses most of the curve.",
        )
    worst = errors.argmax()
    return Remark(
        DONE,
        f"{holds} only {share:.0%} of the true curve. At x = {decimal(attempt.x[worst])} the model predicts "
        f"{decimal(mean[worst])}, give or take {decimal(2 * sd[worst])}, but the truth is "
        f"{decimal(attempt.truth[worst])}. It is confident, and wrong. Press `l` to let the samples choose ℓ.",
    )


LENGTH = Chapter(
    title="The length scale",
    text="How far does the news of a sample reach? The *kernel*, on the right, says how alike the model expects two "
    "results to be, by how far apart their inputs are. Its width is the *length scale* ℓ. A short ℓ allows quick "
    "wiggles, and a long one insists on gentle curves. This time the true curve shows.",
    detail="At a distance d, this kernel is exp(−d²/2ℓ²). That is 1 for the same input, 0.61 at a distance of ℓ, and "
    "next to nothing beyond 3ℓ. Choosing the ℓ under which the samples are most probable is called maximising the "
    "*marginal likelihood*.",
    lesson=Lesson(
        "course",
        "1.7*exp(-((x-0.68)/0.09)^2) + 1.1*exp(-((x-0.2)/0.08)^2) - 0.4",
        "",
        strategy=Strategy(length_scale=0.07),
        starts=((0.02,), (0.13,), (0.2,), (0.3,), (0.42,), (0.52,), (0.85,), (0.97,)),
    ),
    panels=_length_scale_panels,
    remark=_length_scale_remark,
    actions=("length_scale(-1)", "length_scale(1)", "fit_length_scale"),
    dial=LENGTH_SCALE,
)

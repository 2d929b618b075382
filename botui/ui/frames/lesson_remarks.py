"""A lesson's own sentences: the problem that it poses, and what a change of one of its controls did.

The remarks use the model, so they are worked out off the UI thread.
"""

import numpy as np

from botui.core import words
from botui.core.space.settings import as_columns
from botui.core.strategy import KernelName
from botui.engine.acquire.classic import ACQUISITIONS
from botui.lessons import FIRST_METRIC, strategy_of
from botui.ui.draw.text import Row, Span, left_and_right
from botui.ui.frames import controls
from botui.ui.views.shared.posterior import DRAW_COUNT
from botui.ui.views.shared.scene import Scene
from botui.ui.views.shared.view import Remark

COURSE_OFFERS = " New to this? Press g for a short course ", " Press g for a short course ", " g Course "
KERNEL_CURVES: dict[KernelName, str] = {  # the kind of function that each kernel expects
    "rbf": "a perfectly smooth function",
    "matern52": "a fairly smooth function",
    "matern32": "a somewhat rough function",
    "matern12": "a jagged function",
}


def problem_row(scene: Scene, shows_truth: bool, width: int) -> Row:
    """One line with what a lesson looks for and what it teaches, and an offer of the course in as many words as fit.

    If the task and the moral do not both fit, the task shows until the first step, and the moral from then on.
    """
    lesson = scene.lesson
    assert lesson
    goal = "top" if lesson.direction == "maximize" else "bottom"
    shape = ("the " if shows_truth else "a hidden ") + {1: "curve", 2: "surface"}.get(len(lesson.space), "function")
    sought = "best trade-offs of two curves" if lesson.second_formula else f"{goal} of {shape}"
    task, moral = f" Find the {sought} in few samples.", f" {lesson.moral or lesson.formula}"
    text = moral if lesson.steps_taken(scene.state) else task
    if len(task + moral + COURSE_OFFERS[1]) < width:
        text = task + moral
    offer = next((offer for offer in COURSE_OFFERS if len(text + offer) < width), "")
    return left_and_right([Span(text)], [Span(offer, "primary", "surface", bold=True, action="app.course")], width)


def control_remark(field: str, before: Scene, after: Scene, is_fitted: bool = False) -> Remark:
    """The remark on the effect of changing one field of a lesson's strategy. `is_fitted` marks a fitted ℓ."""
    assert after.lesson
    old, new = (getattr(strategy_of(scene.state), field) for scene in (before, after))
    moved = _next_moved(before, after)
    if field == "acquisition":
        acquisition = ACQUISITIONS[new]
        return Remark(f"Acquisition {acquisition.label}", f"It samples {acquisition.summary}; {moved}.")
    effect = f"{_band_changed(before, after)}, and {moved}"
    if field == "kernel":
        return Remark(f"Kernel {controls.KERNEL_LABELS[new]}", f"The model expects {KERNEL_CURVES[new]}: {effect}.")

    heading = f"{controls.sliders(after.lesson)[field].label} = {words.number(new, 3)}"
    if is_fitted:
        return Remark(heading, f"This makes the {len(after.state.done)} samples likeliest: {effect}.")
    if new == old:
        return Remark(heading, "The slider goes no further.")
    if field == "length_scale":
        return Remark(heading, f"A sample now reaches {'further' if new > old else 'less far'}: {effect}.")
    if field == "noise":
        return Remark(heading, f"{_sample_errors(after)}: {effect}.")
    if field != ACQUISITIONS[strategy_of(after.state).acquisition].exploration:
        return Remark(heading, "This acquisition function does not use it, so nothing changed.")
    lean = f"so the search explores {'more' if new > old else 'less'}; {moved}"
    if field == "kappa":
        return Remark(heading, f"Being unsure of a place counts for {'more' if new > old else 'less'}, {lean}.")
    return Remark(heading, f"{f'Only a gain above {words.number(new, 3)}' if new else 'Any gain'} counts, {lean}.")


def truth_remark(scene: Scene, is_shown: bool) -> Remark:
    """The remark that follows showing or hiding a lesson's true function."""
    assert scene.lesson
    if not is_shown:
        return Remark(
            "True function", "It is hidden, as in a real problem. The model sees only the samples either way."
        )
    columns, values = scene.lesson.on_grid()
    predicted = scene.model.of(FIRST_METRIC).predict(columns)
    is_held = ((predicted.low <= values) & (values <= predicted.high))[~np.isnan(values)]
    best = f"Its {scene.lesson.direction[:3]}imum is {words.number(scene.lesson.optimum[1])}"
    if scene.state.best:
        best += f", against the best sample's {words.number(scene.state.best.metrics[FIRST_METRIC])}"
    return Remark("True function", f"{best}, and it stays inside the model's band at {is_held.mean():.0%} of inputs.")


def draws_remark(scene: Scene, is_shown: bool) -> Remark:
    """The remark that follows showing or hiding the functions drawn from a lesson's posterior."""
    if not is_shown:
        return Remark("Draws", "They are hidden; the band shows where most such functions lie.")
    curves = f"The {DRAW_COUNT} thin curves in Model are functions that the model finds plausible"
    if not scene.state.done:
        return Remark("Draws", f"{curves} before it has seen any sample.")
    samples = words.count(len(scene.state.done), "sample")
    return Remark("Draws", f"{curves}: they gather at its {samples}, and part where it is unsure.")


def _next_moved(before: Scene, after: Scene) -> str:
    """A clause on where the next sample went, such as "next moved from 0.31 to 0.62"."""
    if not (before.next_trial and after.next_trial):
        return "no next sample is left" if not after.next_trial else "there is a next sample again"
    old, new = before.next_trial.params, after.next_trial.params
    if len(new) > 2:
        changed = sum(old[name] != new[name] for name in new)
        return f"next moved in {changed} of its {len(new)} inputs" if changed else "next stayed where it was"
    source, target = (", ".join(words.number(float(value), 3) for value in each.values()) for each in (old, new))
    if len(new) == 2:
        source, target = f"({source})", f"({target})"
    return f"next stayed at {target}" if source == target else f"next moved from {source} to {target}"


def _band_changed(before: Scene, after: Scene) -> str:
    """A clause on the average width of the first objective's band, before and after."""

    def width_in(scene: Scene) -> str:
        assert scene.lesson
        predicted = scene.model.of(FIRST_METRIC).predict(scene.lesson.on_grid()[0])
        return words.number(float(np.mean(predicted.high - predicted.low)), 3)

    old, new = width_in(before), width_in(after)
    if old == new:
        return f"the band's mean width is still {new}"
    return f"the band's mean width went from {old} to {new}"


def _sample_errors(scene: Scene) -> str:
    """A clause on how far a lesson's samples lie from the true function."""
    assert scene.lesson
    if not scene.state.done:
        return "The samples to come will be off by about this much"
    if not strategy_of(scene.state).noise:
        return "The samples are exact again"
    inputs = as_columns(scene.state.space, [trial.params for trial in scene.state.done])
    errors = scene.state.measurements(FIRST_METRIC).results - scene.lesson.true_values(inputs)
    return f"The samples are now off by up to {words.number(np.abs(errors).max(), 2)}"

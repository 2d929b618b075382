"""The sidebar of a lesson: its statistics, and the controls of its model and its function."""

from collections.abc import Iterable
from functools import partial
from itertools import zip_longest

from botui.core import words
from botui.core.space.settings import Params
from botui.core.strategy import Strategy
from botui.engine.acquire.classic import ACQUISITIONS
from botui.lessons import LESSONS, Lesson, strategy_of
from botui.study.analysis import hypervolume_history
from botui.ui.draw.text import Row, Span, left_and_right, picker
from botui.ui.frames import controls
from botui.ui.frames.sidebar import INNER_WIDTH, Section, labelled, right_aligned
from botui.ui.terminal import spelled_out
from botui.ui.views.shared.scene import Scene, ViewState

VALUE_WIDTH = 6  # cells for a slider's value, with the gap before it


def sections(scene: Scene, view_state: ViewState) -> list[Section]:
    """The sidebar's sections, from the top."""
    lesson, strategy = scene.lesson, strategy_of(scene.state)
    assert lesson
    return [
        _lesson_statistics(scene, lesson, view_state),
        _model_controls(lesson, strategy, view_state),
        _function_controls(lesson, view_state),
    ]


def _lesson_statistics(scene: Scene, lesson: Lesson, view_state: ViewState) -> Section:
    """The section with a lesson's count of samples, its best sample or its front, and its next sample."""
    state, objective = scene.state, scene.state.objective
    samples = str(state.ended_count)
    next_params = scene.next_trial.params if scene.next_trial else {}
    next_rows, next_input = _input_rows("Next sample", next_params, "next"), _brief_input(next_params)
    rows = [labelled("Samples", samples)]
    if state.failed:
        rows.append(labelled("Failed", str(len(state.failed)), "failed"))
    if not objective:  # the lesson has two objectives
        front_size = str(len(state.front))
        rows += [
            labelled("On the front", front_size, "best"),
            labelled("Hypervolume", _format_decimal(hypervolume_history(state).volumes.max(initial=0)), "best"),
            *next_rows,
        ]
        return Section("Statistics", rows, {"Samples": samples, "Front": front_size, "Next": next_input})

    names, metric = scene.input_label, objective.outcome.metric
    is_noisy = strategy_of(state).noise > 0
    best_result = _format_decimal(state.best.metrics[metric]) if state.best else "–"
    rows += [
        *_input_rows(f"Best {names}", state.best.params if state.best else {}),
        labelled("Best measured" if is_noisy else f"Best {scene.metric_label(metric)}", best_result, "best"),
    ]
    if is_noisy:
        rationale = scene.next_trial and scene.next_trial.why
        rows.append(labelled("Best estimate", _format_decimal(rationale.best) if rationale else "–", "primary"))
    true_rows, place_rows = [], []
    if view_state.shows_truth:
        params, value = lesson.optimum
        true_rows = [labelled(f"True {lesson.direction[:3]}imum", _format_decimal(value), "truth")]
        place_rows = _input_rows(f"  at {names}", params, "truth")
    brief = {"Samples": samples, "Best": best_result, "Next": next_input}
    shorter = Section("Statistics", rows + true_rows, brief) if len(next_rows) > 1 else None
    return Section("Statistics", rows + next_rows + true_rows + place_rows, brief, is_list=True, shorter=shorter)


def _format_decimal(value: float) -> str:
    """A number with three decimal places, unless it is too large or too small to read well so."""
    return f"{value:.3f}" if 0.01 <= abs(value) < 1000 or value == 0 else words.number(value)


def _input_rows(label: str, params: Params, ink: str = "text") -> list[Row]:
    """A labelled input of a lesson. One with many coordinates has a row of its own, without their leading zeros."""
    if len(params) <= 2:
        return [labelled(label, _brief_input(params), ink)]
    coordinates = " ".join(f"{value:.2f}".removeprefix("0").replace("1.00", "1.0") for value in params.values())
    return [labelled(label, ""), right_aligned(Span(coordinates, ink, bold=True))]


def _brief_input(params: Params) -> str:
    """A lesson's input as text. One with several coordinates has fewer decimal places, so that it fits."""
    coordinates = [float(value) for value in params.values()]
    if len(coordinates) == 1:
        return _format_decimal(coordinates[0])
    return ", ".join(f"{value:.2f}" for value in coordinates) or "–"


def _model_controls(lesson: Lesson, strategy: Strategy, view_state: ViewState) -> Section:
    """The section that sets a lesson's length scale, exploration, noise, acquisition function and kernel.

    Its shorter form has one row for each control.
    """
    rows, short_rows, brief = [], [], {}
    shown = "length_scale", "noise", controls.exploration_field(strategy)
    sliders = {name: slider for name, slider in controls.sliders(lesson).items() if name in shown}
    labels = {name: spelled_out(f"{slider.name.split()[0]} {slider.symbol} ") for name, slider in sliders.items()}
    for name, slider in sliders.items():
        value = getattr(strategy, name)
        has_effect = name in ("length_scale", "noise", ACQUISITIONS[strategy.acquisition].exploration)
        number = Span(words.number(value, 3), "text" if has_effect else "faint", bold=True)
        draw_track = partial(_track, name, slider.share_of(value), "primary" if has_effect else "faint")
        rows += [
            left_and_right([Span(spelled_out(slider.label), "muted")], [number], INNER_WIDTH),
            draw_track(INNER_WIDTH),
        ]
        label = labels[name].ljust(max(map(len, labels.values())))
        track = draw_track(max(INNER_WIDTH - len(label) - max(VALUE_WIDTH, len(number.text) + 1), 2))
        short_rows.append(left_and_right([Span(label, "muted"), *track], [number], INNER_WIDTH))
        if has_effect and (value or name != "noise"):
            brief[slider.symbol] = number.text
    if lesson.second_formula:
        acquisition = "EHVI"
        rows.append(labelled("Acquisition", acquisition))
        short_rows.append(rows[-1])
    else:
        acquisition = controls.ACQUISITION_LABELS[strategy.acquisition]
        radios = [
            _radio_button(label.ljust(6), name == strategy.acquisition, f"set_acquisition('{name}')")
            for name, label in controls.ACQUISITION_LABELS.items()
        ]
        rows.append(labelled("Acquisition", ""))
        rows += [left + right for left, right in zip_longest(radios[::2], radios[1::2], fillvalue=Row())]
        short_rows.append(
            _picker_row("Acquisition", acquisition, controls.ACQUISITION_LABELS.values(), "next_acquisition")
        )
    fit_button = Span(" Fit ℓ ", "text", "surface", action="fit_length_scale")
    last_rows = [
        _picker_row("Kernel", controls.KERNEL_LABELS[strategy.kernel], controls.KERNEL_LABELS.values(), "next_kernel"),
        left_and_right(_checkbox("Draws", view_state.shows_draws, "toggle_draws"), [fit_button], INNER_WIDTH),
    ]
    return Section(
        "Model", rows + last_rows, brief | {"": acquisition}, shorter=Section("Model", short_rows + last_rows)
    )


def _function_controls(lesson: Lesson, view_state: ViewState) -> Section:
    """The section that chooses the lesson and shows or hides its true function."""
    rows = [
        _picker_row("Lesson", lesson.name, LESSONS, "next_lesson"),
        _checkbox("True function", view_state.shows_truth, "toggle_truth"),
    ]
    return Section("Function", [*rows, []], shorter=Section("Function", rows))  # the gap sets the buttons apart


def _track(name: str, share: float, ink: str, width: int) -> Row:
    """The track of the slider for the strategy's field of this name, with its knob at a share. A click sets it."""
    knob = round(share * (width - 1))
    cells = [("━", ink)] * knob + [("●", ink)] + [("─", "line")] * (width - 1 - knob)
    return [
        Span(glyph, cell_ink, action=f"slide('{name}', {index / (width - 1)})")
        for index, (glyph, cell_ink) in enumerate(cells)
    ]


def _checkbox(label: str, is_on: bool, action: str) -> Row:
    """A labelled [x] or [ ] that runs the action when it is clicked."""
    return _switch("[x]" if is_on else "[ ]", label, is_on, action)


def _radio_button(label: str, is_on: bool, action: str) -> Row:
    """A labelled (•) or ( ) that runs the action when it is clicked."""
    return _switch("(•)" if is_on else "( )", label, is_on, action)


def _switch(mark: str, label: str, is_on: bool, action: str) -> Row:
    """A mark and its label, which are dim while the switch is off. A click on either runs the action."""
    return [
        Span(mark, "primary" if is_on else "faint", action=action),
        Span(f" {label}", "text" if is_on else "muted", action=action),
    ]


def _picker_row(label: str, value: str, values: Iterable[str], action: str) -> Row:
    """A row with a label, and one of some values between arrows that run the action with −1 or 1."""
    return left_and_right([Span(label, "muted")], picker(value, values, action + "({})", ink="text"), INNER_WIDTH)

"""The sidebar of a lesson: its statistics, and the controls of its model and its function."""

from itertools import zip_longest

from botui.core import words
from botui.core.space.settings import Params
from botui.core.strategy import Strategy
from botui.engine.acquire.classic import ACQUISITIONS
from botui.lessons import Lesson
from botui.study.analysis import hypervolume_history
from botui.ui.draw.text import Row, Span, left_and_right, picker, wrap
from botui.ui.frames import controls
from botui.ui.frames.sidebar import INNER_WIDTH, Section, labelled, right_aligned
from botui.ui.views.shared.scene import Scene, ViewState

TRACK_WIDTH = INNER_WIDTH - 9  # cells of a slider's track, between its symbol and its value


def sections(scene: Scene, view_state: ViewState) -> list[Section]:
    """The sidebar's sections, from the top."""
    lesson, strategy = scene.lesson, scene.state.definition.strategy
    assert lesson and strategy
    return [
        _lesson_statistics(scene, lesson, view_state),
        _model_controls(lesson, strategy, view_state),
        _function_controls(lesson, view_state),
    ]


def _lesson_statistics(scene: Scene, lesson: Lesson, view_state: ViewState) -> Section:
    """The section with a lesson's count of samples, its best sample or its front, and its next sample."""
    state, objective = scene.state, scene.state.objective
    samples = str(state.ended_count)
    next_rows = _input_rows("Next sample", scene.next_trial and scene.next_trial.params, "next")
    next_input = _brief_input(scene.next_trial and scene.next_trial.params)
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
    best_result = _format_decimal(state.best.metrics[metric]) if state.best else "–"
    rows += [
        *_input_rows(f"Best {names}", state.best and state.best.params),
        labelled(f"Best {scene.metric_label(metric)}", best_result, "best"),
        *next_rows,
    ]
    if view_state.shows_truth:
        params, value = lesson.optimum
        rows += [
            labelled(f"True {lesson.direction[:3]}imum", _format_decimal(value), "truth"),
            *_input_rows(f"  at {names}", params, "truth"),
        ]
    return Section("Statistics", rows, {"Samples": samples, "Best": best_result, "Next": next_input})


def _format_decimal(value: float) -> str:
    """A number with three decimal places, unless it is too large or too small to read well so."""
    return f"{value:.3f}" if 0.01 <= abs(value) < 1000 or value == 0 else words.number(value)


def _input_rows(label: str, params: Params | None, ink: str = "text") -> list[Row]:
    """A labelled input of a lesson. One with many coordinates has a row of its own, without their leading zeros."""
    if not params or len(params) <= 2:
        return [labelled(label, _brief_input(params), ink)]
    coordinates = " ".join(f"{value:.2f}".removeprefix("0").replace("1.00", "1.0") for value in params.values())
    return [labelled(label, ""), right_aligned(Span(coordinates, ink, bold=True))]


def _brief_input(params: Params | None) -> str:
    """A lesson's input as text. One with several coordinates has fewer decimal places, so that it fits."""
    coordinates = [float(value) for value in (params or {}).values()]
    if len(coordinates) == 1:
        return _format_decimal(coordinates[0])
    return ", ".join(f"{value:.2f}" for value in coordinates) or "–"


def _model_controls(lesson: Lesson, strategy: Strategy, view_state: ViewState) -> Section:
    """The section that sets a lesson's length scale, exploration, acquisition function and kernel."""
    rows = []
    brief = {}
    for name, slider in controls.sliders(lesson).items():
        if name not in ("length_scale", "noise", controls.exploration_field(strategy)):
            continue
        value = getattr(strategy, name)
        has_effect = name in ("length_scale", "noise") or name == ACQUISITIONS[strategy.acquisition].exploration
        rows.append(_slider_row(name, slider, value, has_effect))
        if has_effect:
            brief[slider.symbol] = words.number(value, 3)
    if lesson.second_formula:
        acquisition = "EHVI"
        rows.append(labelled("Acquisition", acquisition))
    else:
        acquisition = controls.ACQUISITION_LABELS[strategy.acquisition]
        radios = [
            _radio_button(label.ljust(6), name == strategy.acquisition, f"set_acquisition('{name}')")
            for name, label in controls.ACQUISITION_LABELS.items()
        ]
        rows += [left + right for left, right in zip_longest(radios[::2], radios[1::2], fillvalue=Row())]
    rows.append(_picker_row("Kernel", controls.KERNEL_LABELS[strategy.kernel], "next_kernel"))
    fit_button = Span(" Fit ℓ ", "text", "surface", action="fit_length_scale")
    rows.append(left_and_right(_checkbox("Draws", view_state.shows_draws, "toggle_draws"), [fit_button], INNER_WIDTH))
    return Section("Model", rows, brief | {"": acquisition})


def _function_controls(lesson: Lesson, view_state: ViewState) -> Section:
    """The section that chooses the lesson and shows or hides its true function, over what the lesson teaches."""
    rows = [
        _picker_row("Lesson", lesson.name, "next_lesson"),
        _checkbox("True function", view_state.shows_truth, "toggle_truth"),
        *([Span(line, "muted")] for line in wrap(lesson.moral or lesson.formula, INNER_WIDTH)[:3]),
    ]
    return Section("Function", rows)


def _slider_row(name: str, slider: controls.Slider, value: float, has_effect: bool) -> Row:
    """The slider for the strategy's field of this name, which is faint if it has no effect. A click on it sets it."""
    knob = round(slider.share_of(value) * (TRACK_WIDTH - 1))
    ink = "primary" if has_effect else "faint"
    cells = [("━", ink)] * knob + [("●", ink)] + [("─", "line")] * (TRACK_WIDTH - 1 - knob)
    track = [
        Span(glyph, cell_ink, action=f"slide('{name}', {index / (TRACK_WIDTH - 1)})")
        for index, (glyph, cell_ink) in enumerate(cells)
    ]
    number = Span(words.number(value, 3), "text" if has_effect else "faint", bold=True)
    return left_and_right([Span(slider.symbol + "  ", "muted"), *track], [number], INNER_WIDTH)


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


def _picker_row(label: str, value: str, action: str) -> Row:
    """A row with a label, and a value between arrows that run the action with −1 or 1."""
    return left_and_right([Span(label, "muted")], picker(value, action + "({})", ink="text"), INNER_WIDTH)

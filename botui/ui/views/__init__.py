"""The views: one module or folder for each tab of the screen, and the table `VIEWS` that lists them.

A view is a function from a `Scene` (the study at one moment) and a `ViewState` (how the user is looking at it) to a
`View` (some panels and a remark). It runs off the UI thread and describes its figures as plain values, so no view
imports Textual. What several views use is in shared/. The chapters in course/ make views too, but have no tabs.

To add a view, write its function in a new module here, and add an entry to `VIEWS`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Literal, TypeAlias

from botui.core.state import State
from botui.lessons import Lesson
from botui.ui.views.shared.scene import Scene, ViewState
from botui.ui.views.shared.view import View

SessionKind: TypeAlias = Literal["lesson", "study", "table"]


@dataclass(frozen=True)
class ViewSpec:
    """All that the rest of the screen knows of a view.

    Attributes:
        name: The label of its tab, and its key in `VIEWS`.
        function: The function that builds it, as "module:function" within this package.
        is_offered: Whether a session of this kind has the tab while its study is in this state.
        actions: The screen's actions that the view responds to. An action that any view lists is off in the others.
        slice_axes: How many parameters it plots the model along, or 0 if it draws no slice.
        follows: What makes it out of date while the scene stays the same: "curves" for each new step of a running
            trial, and "output" for the trials' output and a run's clock, which move without any event.
        has_output_below: Whether the selected trial's output is shown under it, in a study that runs a command.
        hides_sidebar: Whether it takes the sidebar's room on all but the widest screens.
    """

    name: str
    function: str
    is_offered: Callable[[State, SessionKind], bool] = lambda state, kind: True
    actions: tuple[str, ...] = ()
    slice_axes: int = 0
    follows: Literal["curves", "output"] | None = None
    has_output_below: bool = False
    hides_sidebar: bool = False

    def build(self, scene: Scene, view_state: ViewState, memo: object = None) -> View:
        """Build the view, given the `View.memo` that it left in the last frame, if any.

        Its module is imported only now, so that the first chart does not wait for the others.
        """
        function: Callable[..., View] = resolve_name(f"{__name__}.{self.function}")
        return function(scene, view_state, memo) if memo else function(scene, view_state)


def _is_more_than_a_curve(state: State, kind: SessionKind) -> bool:
    """Whether a session is anything but a lesson with one input, for which Importance and Fit add nothing to Model."""
    return kind != "lesson" or len(state.space) > 1


_SLICE_ACTIONS = "x_parameter", "next_outcome", "toggle_anchor", "pick"
_IN_TAB_ORDER = (
    ViewSpec(
        "Next",
        "next_experiments:next_view",
        is_offered=lambda state, kind: kind == "table",
        actions=(*_SLICE_ACTIONS, "pick_neighbour"),
        slice_axes=1,
        hides_sidebar=True,
    ),
    ViewSpec(
        "Overview",
        "overview.view:overview_view",
        is_offered=lambda state, kind: kind != "lesson",
        actions=("what_if", "choose_parameter", "next_outcome"),
        follows="output",
    ),
    ViewSpec(
        "Front",
        "front.view:front_view",
        is_offered=lambda state, kind: len(state.outcomes) > 1,
        actions=("along_front", "front_axis", "toggle_estimates", "pick"),
    ),
    ViewSpec(
        "Model",
        "model:model_view",
        actions=(*_SLICE_ACTIONS, "move_cursor"),
        slice_axes=1,
        has_output_below=True,
    ),
    ViewSpec(
        "Map",
        "heat_map:map_view",
        is_offered=lambda state, kind: len(state.space) > 1,
        actions=(*_SLICE_ACTIONS, "move_cursor", "y_parameter", "next_layer"),
        slice_axes=2,
    ),
    ViewSpec("Progress", "progress:progress_view", actions=("next_outcome",)),
    ViewSpec("Importance", "importance:importance_view", is_offered=_is_more_than_a_curve, actions=("next_outcome",)),
    ViewSpec("Fit", "fit:fit_view", is_offered=_is_more_than_a_curve, actions=("next_outcome",)),
    ViewSpec(
        "Related", "related:related_view", is_offered=lambda state, kind: bool(state.related), actions=("next_outcome",)
    ),
    ViewSpec("Trials", "trials:trials_view", actions=("column", "sort", "reverse"), follows="output"),
    ViewSpec(
        "Curves",
        "curves:curves_view",
        is_offered=lambda state, kind: _has_curves(state) or _runs_with_early_stopping(state),
        actions=("toggle_zoom",),
        follows="curves",
    ),
    ViewSpec("Race", "race:race_view", is_offered=lambda state, kind: kind == "lesson"),
)
VIEWS = {spec.name: spec for spec in _IN_TAB_ORDER}


def offered_views(state: State, kind: SessionKind) -> list[str]:
    """The names of the views that a session has, in the order of their tabs."""
    return [name for name, spec in VIEWS.items() if spec.is_offered(state, kind)]


def first_view_of_lesson(lesson: Lesson) -> str:
    """The name of the view that a lesson opens on: Front for two objectives, and else by its number of inputs."""
    if lesson.second_formula:
        return "Front"
    return "Map" if len(lesson.space) > 1 else "Model"


def first_view_of_study(state: State, kind: SessionKind) -> str:
    """The view that a study or a table opens on: its first tab, or Front if no one trial can be the best."""
    offered = offered_views(state, kind)
    return "Front" if kind == "study" and "Front" in offered and not state.objective else offered[0]


def _has_curves(state: State) -> bool:
    """Whether any trial has reported a learning curve."""
    return any(state.has_curve(trial) for trial in state.trials.values() if trial.curve)


def _runs_with_early_stopping(state: State) -> bool:
    """Whether the study's command is set to have hopeless trials stopped early."""
    return bool(state.command and state.command.stop_early)

"""The help page: the keys, and the method with the present numbers filled in."""

from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Markdown

from botui.core import words
from botui.core.space.settings import as_columns
from botui.report import sentences
from botui.study.analysis import hypervolume_history
from botui.ui import controls
from botui.ui.views.scene import Scene

GOALS = {"minimize": "lowest", "maximize": "highest", None: "nearest its target"}


class Help(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,question_mark,q", "dismiss")]

    def __init__(self, scene: Scene, keys: list[Binding]) -> None:
        super().__init__()
        self.text = page(scene, keys)

    def compose(self) -> ComposeResult:
        with VerticalScroll() as box:
            box.border_title = "Help and background"
            box.border_subtitle = "↑ ↓ scroll · [@click=screen.dismiss]esc closes[/]"
            yield Markdown(self.text, open_links=False)


def page(scene: Scene, keys: list[Binding]) -> str:
    """Only numbers are filled in, so no text of the user's is read as Markdown."""
    rows = "\n".join(f"| `{key.key_display or key.key}` | {key.tooltip} |" for key in keys if key.tooltip)
    return _filled("help", loop=_front(scene) if scene.state.has_trade_off else _loop(scene), keys=rows)


def _loop(scene: Scene) -> str:
    state = scene.state
    strategy = scene.state.definition.strategy
    upcoming = scene.upcoming
    objective, choice = state.objective, "A real study uses EI."
    direction = objective.outcome.direction if objective else None
    if strategy:
        choice = (
            f"You are using {controls.ACQUISITIONS[strategy.acquisition]}, with κ = {strategy.kappa:g} and "
            f"ξ = {strategy.xi:g}, scored on a grid of {strategy.grid ** len(state.space):,} inputs."
        )
    if strategy and upcoming:  # a real study's model may not be fitted yet, and the keys would wait for it
        setting = as_columns(state.space, [upcoming.params])
        predicted = scene.outcome(0).predict(setting)
        score = scene.chooser.acquisition(setting)
        mean, sd, top = (words.number(float(each[0])) for each in (predicted.mean, predicted.sd, score))
        choice += f" At the next sample μ = {mean} and σ = {sd}, which scores {top}."
    elif upcoming and upcoming.why and len(state.outcomes) == 1:
        mean, low, high, _ = words.estimate(upcoming.why.mean, upcoming.why.low, upcoming.why.high)
        choice += f" At the next sample μ = {mean}, in a band from {low} to {high}."
    return _filled(
        "help-loop",
        goal=GOALS[direction] if objective else "within its requirements",
        count=words.count(len(state.done), "result"),
        best=rf", and the best is y\* = {words.outcome(objective, state.best)}" if objective and state.best else "",
        model=_model(scene),
        ucb="μ + κσ" if direction == "maximize" else "κσ − μ",
        gain="μ − y* − ξ" if direction == "maximize" else "y* − μ − ξ",
        choice=choice,
    )


def _front(scene: Scene) -> str:
    state = scene.state
    upcoming = scene.upcoming
    volume = " Progress shows it, and states the point."
    choice = ""
    if scene.lesson and state.front:
        area = words.number(hypervolume_history(state).volumes[-1])
        volume = f" Here the reference point is {sentences.reference(state)}, and the hypervolume is {area}."
    if scene.lesson and upcoming:
        setting = as_columns(state.space, [upcoming.params])
        beliefs = []
        for metric in state.outcomes:
            predicted = scene.model.of(metric).predict(setting)
            beliefs.append(
                f"{metric} has μ = {words.number(predicted.mean[0])} and σ = {words.number(predicted.sd[0])}"
            )
        choice = (
            f"At the next sample, {words.settings(state.space, upcoming.params)}, {', and '.join(beliefs)}. That "
            f"scores {words.number(scene.chooser.acquisition(setting)[0])}, the most of any input "
            "on the grid. In Front, the shade by the next point is what it would add if both means came true."
        )
    count = words.count(len(state.done), "result")
    size = f"{len(state.front):,}"
    return _filled("help-front", count=count, front=size, volume=volume, model=_model(scene), choice=choice)


def _model(scene: Scene) -> str:
    if not (strategy := scene.state.definition.strategy):
        return "Here the kernel, a length scale for each parameter and the noise are all fitted to the results."
    return (
        f"Here the kernel is {controls.KERNELS[strategy.kernel]}, with ℓ = {words.number(strategy.length_scale)} "
        f"and s² = {strategy.variance:g}, and the noise is n = {words.number(strategy.noise or 0.001)}. A short ℓ lets "
        "the curve turn quickly; a long one makes the model sure of itself far from any sample."
    )


def _filled(name: str, **texts: str) -> str:
    return (Path(__file__).parent / f"{name}.md").read_text("utf-8").format(**texts)

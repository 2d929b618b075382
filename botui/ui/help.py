"""The help page: the keys, and the method with the present numbers filled in."""

from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Markdown

from botui.core import words
from botui.core.space import as_columns
from botui.ui import controls
from botui.ui.views.scene import Scene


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
    state, strategy, upcoming = scene.state, scene.state.definition.strategy, scene.upcoming
    minimises = state.first.sign > 0
    model = "Here the kernel, a length scale for each parameter and the noise are all fitted to the results."
    choice = "A real study uses EI."
    if strategy:
        noise = words.number(strategy.noise or 0.001)
        model = (
            f"Here the kernel is {controls.KERNELS[strategy.kernel]}, with ℓ = {words.number(strategy.length_scale)} "
            f"and s² = {strategy.variance:g}, and the noise is n = {noise}. A short ℓ lets the curve turn quickly; "
            "a long one makes the model sure of itself far from any sample."
        )
        choice = (
            f"You are using {controls.ACQUISITIONS[strategy.acquisition]}, with κ = {strategy.kappa:g} and "
            f"ξ = {strategy.xi:g}, scored on a grid of {strategy.grid ** len(state.space):,} inputs."
        )
    if strategy and upcoming:  # a real study's model may not be fitted yet, and the keys would wait for it
        setting = as_columns(state.space, [upcoming.params])
        predicted, score = scene.model.predict(setting), scene.chooser.acquisition(setting)
        mean, sd, top = (words.number(float(each[0])) for each in (predicted.mean, predicted.sd, score))
        choice += f" At the next sample μ = {mean} and σ = {sd}, which scores {top}."
    elif upcoming and upcoming.why:
        mean, low, high, _ = words.estimate(upcoming.why.mean, upcoming.why.low, upcoming.why.high)
        choice += f" At the next sample μ = {mean}, in a band from {low} to {high}."
    return (
        (Path(__file__).parent / "help.md")
        .read_text("utf-8")
        .format(
            keys="\n".join(f"| `{key.key_display or key.key}` | {key.tooltip} |" for key in keys if key.tooltip),
            goal="lowest" if minimises else "highest",
            count=words.count(len(state.done), "result"),
            best=f", and the best is y* = {words.result(state, state.best)}".replace("*", r"\*") if state.best else "",
            model=model,
            ucb="κσ − μ" if minimises else "μ + κσ",
            gain="y* − μ − ξ" if minimises else "μ − y* − ξ",
            choice=choice,
        )
    )

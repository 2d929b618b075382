"""Next: a table's next experiments, above the model's slice through the one that is picked."""

import shutil
from dataclasses import replace
from typing import TYPE_CHECKING

from botui.core import words
from botui.report import sentences
from botui.ui import terminal
from botui.ui.draw.cards import Cards
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Row, Span, TextLines
from botui.ui.views import model, slices
from botui.ui.views.scene import Scene, View, ViewState

if TYPE_CHECKING:
    from botui.tables.suggest import Advice


def experiments(scene: Scene, view_state: ViewState) -> View:
    assert scene.batch
    advice = scene.batch.advice
    count = len(advice.settings) if advice else scene.batch.count
    title = [Span(f"The next {words.count(count, 'experiment') if count > 1 else 'experiment'}", bold=True)]
    chart = model.posterior(slices.Slice(scene, view_state), alone=True)
    if not advice:
        return View([Panel(title, _note("Working it out…"), under=chart)], scene.why)
    if not count:
        return View([Panel(title, _note(advice.remarks[-1]), under=chart)], scene.why)
    shortfall = [Span(f" · no more are left of {scene.batch.count}", "best")] if count < scene.batch.count else []
    figure = replace(_cards(advice), picked=scene.picked, scroll=view_state.scroll)
    hint = [Span("arrows or a click pick one", "muted")] if count > 1 else []
    panel = Panel(title + shortfall, figure, hint, legend=_to_beat(scene), under=chart)
    return View([panel], scene.why, scrolls=len(figure.headings) - 1)


def _to_beat(scene: Scene) -> Row:
    """The sidebar, which has it too, gives way to the experiments on a narrow screen."""
    if not (scene.answer.assessment and scene.state.objective):
        return []
    _, result, _ = sentences.lead(scene.state.objective, scene.answer.assessment)
    return [
        Span("best so far: ", "muted"),
        Span(result, "best"),
        Span(f" in row {scene.answer.assessment.trial.id}", "muted"),
    ]


def _note(text: str) -> TextLines:
    return TextLines((Span(text, "muted"),), "")


def as_text(advice: "Advice") -> str:
    if not advice.settings:
        return ""
    rows = _cards(advice).whole(max(shutil.get_terminal_size((100, 0)).columns, 40) - 1)
    text = "".join(f" {''.join(span.text for span in row)}".rstrip() + "\n" for row in rows)
    return text if terminal.prints_unicode() else terminal.ascii_only(text)


def _cards(advice: "Advice") -> Cards:
    headings, *rows = map(tuple, advice.shown)
    return Cards(headings, rows)

"""Next: a table's next experiments, above the model's slice through the one that is picked."""

import shutil
from dataclasses import replace
from typing import TYPE_CHECKING

from botui.core import words
from botui.report import sentences
from botui.ui import terminal
from botui.ui.draw.experiment_table import ExperimentTable
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Row, Span, TextLines
from botui.ui.views.shared.posterior import posterior_panel
from botui.ui.views.shared.scene import Scene, ViewState
from botui.ui.views.shared.slices import Slice
from botui.ui.views.shared.view import View

if TYPE_CHECKING:  # the readers of tables are slow to import
    from botui.tables.suggest import SuggestedBatch


def next_view(scene: Scene, view_state: ViewState) -> View:
    """Build the Next view. While the batch is being proposed, or if it is empty, a note stands in for the list."""
    assert scene.batch
    advice = scene.batch.advice
    count = len(advice.settings) if advice else scene.batch.count
    title = [Span(f"The next {words.count(count, 'experiment') if count > 1 else 'experiment'}", bold=True)]
    posterior = posterior_panel(Slice(scene, view_state), x_labels=True)
    if not (advice and count):
        note = Span(advice.remarks[-1] if advice else "Working it out…", "muted")
        return View([Panel(title, TextLines((note,), ""), below=posterior)], scene.why_next)
    if count < scene.batch.count:
        title.append(Span(f" · no more are left of {scene.batch.count}", "best"))
    cards = replace(_experiment_cards(advice), picked=scene.picked, scroll=view_state.scroll)
    hint = [Span("arrows or a click pick one", "muted")] if count > 1 else []
    panel = Panel(title, cards, hint, legend=_best_so_far(scene), below=posterior)
    return View([panel], scene.why_next, max_scroll=len(cards.headings) - 1)


def experiments_as_text(advice: "SuggestedBatch") -> str:
    """A batch's experiments as plain text that fits the terminal's width, to print once the screen has closed."""
    if not advice.settings:
        return ""
    width = max(shutil.get_terminal_size((100, 0)).columns, 40) - 1
    rows = _experiment_cards(advice).draw_all(width)
    text = "".join(f" {''.join(span.text for span in row)}".rstrip() + "\n" for row in rows)
    return text if terminal.prints_unicode() else terminal.ascii_only(text)


def _experiment_cards(advice: "SuggestedBatch") -> ExperimentTable:
    """The figure that lists a batch's experiments, with the columns that `botui suggest` prints."""
    headings, *rows = map(tuple, advice.display_rows)
    return ExperimentTable(headings, rows)


def _best_so_far(scene: Scene) -> Row:
    """The table's best result and its row. The sidebar has them too, but this view hides it on most screens."""
    best, state = scene.answer.assessment, scene.state
    if not (best and state.objective):
        return []
    _, result, _ = sentences.headline(state.objective, best)
    here = " in this context" if state.definition.context else ""
    return [
        Span(f"best so far{here}: ", "muted"),
        Span(result, "best"),
        Span(f" in {words.numbered(scene.noun, [best.trial.id])}", "muted"),
    ]

"""Related: how far each related study agrees with this one. Overview and the sidebar show the same list in brief."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rich.cells import cell_len

from botui.core import words
from botui.core.files import STUDY_SUFFIX
from botui.report import sentences
from botui.study.analysis import Agreement, OutcomeModel
from botui.ui.draw.panel import Panel
from botui.ui.draw.text import Glyphs, Row, Span, fit_row, row_width, shorten
from botui.ui.views.shared.scene import Scene, ViewState
from botui.ui.views.shared.view import Remark, View, notice_view

SHOW_VIEW = "show_view('Related')"  # the action of a click on the list, wherever it is shown
MAX_BRIEF_NAME_WIDTH = 18  # cells of a name, where the studies share a line
MIN_WIDTH_FOR_BARS = 108  # cells; a narrower list leaves out each study's bar and its number of results
BAR_REACH = 8  # cells of a bar on either side of zero
EXPLANATION = (
    "A rank correlation with this study: 1 if both put settings in the same order, 0 if they are unrelated, and −1 if "
    "they are opposite."
)


class Trust(NamedTuple):
    """What the screen says of one related study, in one outcome."""

    name: str
    results: int  # how many it has
    agreement: Agreement | None  # None while there are too few results to tell, or if it lacks the outcome
    verdict: str  # words to follow the name

    @property
    def figure(self) -> str:
        """The median of the agreement, or a dash if that is not known."""
        return f"{self.agreement.median:z.1f}" if self.agreement else "–"


def trusts(model: OutcomeModel) -> list[Trust]:
    """The trust in each related study for an outcome, those that agree best first."""
    metric, related = model.measurements.outcome.metric, model.state.related
    stems = [Path(study.name).name.removesuffix(STUDY_SUFFIX).removesuffix(".jsonl") for study in related]
    found = []
    for index, (study, stem) in enumerate(zip(related, stems, strict=True)):
        agreement = model.agreements.get(index)
        verdict = sentences.agreement_verdict(agreement, brief=True)
        name = stem if stems.count(stem) == 1 else study.name.removesuffix(STUDY_SUFFIX)
        found.append(
            Trust(name, len(study.settings), agreement, verdict if metric in study.results else f"has no {metric}")
        )
    return sorted(found, key=lambda trust: -trust.agreement.median if trust.agreement else 2)


@dataclass(frozen=True)
class TrustList:
    """A figure with a line for each related study, from the one at index `scroll`."""

    trusts: list[Trust]
    scroll: int = 0

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        """The studies in columns: the name, the range of the agreement, and the verdict."""
        ranges = [f"{each.low:z4.1f} to {each.high:z4.1f}  " if each else "" for _, _, each, _ in self.trusts]
        range_width = max(map(len, ranges))
        middles = []
        for trust, text in zip(self.trusts, ranges, strict=True):
            middle = [Span(text.rjust(range_width), bold=True)]
            if width >= MIN_WIDTH_FOR_BARS:
                bar = _bar(trust.agreement) if range_width else []
                middle = [Span(f"{words.count(trust.results, 'result'):>13}  ", "muted"), *bar, *middle]
            middles.append(middle)
        spare = width - 2 - row_width(middles[0]) - max(cell_len(trust.verdict) for trust in self.trusts)
        name_width = min(max(cell_len(trust.name) for trust in self.trusts), max(spare, width // 6))
        rows = [
            [*fit_row([Span(shorten(trust.name, name_width), "draw")], name_width + 2), *middle, Span(trust.verdict)]
            for trust, middle in zip(self.trusts, middles, strict=True)
        ]
        rows = rows[min(self.scroll, max(len(rows) - height, 0)) :]
        if len(rows) > height:
            rows[height - 1 :] = [[Span(f"and {len(rows) - height + 1} more below", "muted")]]
        return rows


def _bar(agreement: Agreement | None) -> Row:
    """The range of an agreement on a line from −1 to 1, which has a mark at zero."""
    line = "─" * BAR_REACH + "┼" + "─" * BAR_REACH + "  "
    if not agreement:
        return [Span(line, "line")]
    low, high = (round((end + 1) * BAR_REACH) for end in (agreement.low, agreement.high))
    return [Span(line[:low], "line"), Span("━" * (high + 1 - low), "draw"), Span(line[high + 1 :], "line")]


@dataclass(frozen=True)
class TrustLine:
    """A figure of the related studies on one line, which has as many of their names and figures as fit."""

    trusts: list[Trust]

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        """The line. A single study has its verdict there, and so have several that have no figures yet."""
        first, count = self.trusts[0], len(self.trusts)
        row = [Span(" Related  ", bold=True)]
        if count == 1:
            row += [Span(shorten(first.name, MAX_BRIEF_NAME_WIDTH), "draw"), Span(f" {first.verdict}")]
            row.append(Span(f" ({first.figure})" if first.agreement else "", "muted"))
        elif not any(trust.agreement or trust.verdict != first.verdict for trust in self.trusts):
            row.append(Span(f"each of the {count} {first.verdict}"))
        else:
            row.append(Span("agreement with", "muted"))
            for shown, trust in enumerate(self.trusts):
                name = Span(f" {shorten(trust.name, MAX_BRIEF_NAME_WIDTH)} ", "draw")
                entry = [name, Span(f"{trust.figure} ", bold=True)]
                rest = Span(f" and {count - shown} more", "muted")
                if row_width([*row, *entry, rest] if shown < count - 1 else row + entry) > width:
                    row.append(rest)
                    break
                row += entry
        return [[span._replace(action=SHOW_VIEW) for span in row]]


def related_panel(scene: Scene, view_state: ViewState) -> Panel:
    """The list of the related studies in a box, for the outcome on show."""
    listed = trusts(scene.outcome_model(view_state.outcome))
    picker = scene.outcome_picker(view_state.outcome)
    title = [Span("Related studies" + " in " * bool(picker), bold=True), *picker]
    corner = [Span("agreement from −1 to 1", "muted")] if listed and listed[0].agreement else []
    return Panel(title, TrustList(listed, view_state.scroll), corner)


def related_view(scene: Scene, view_state: ViewState) -> View:
    """Build the Related view. In a scene of the past, the study may have had no related ones yet."""
    if not (related := scene.state.related):
        return notice_view([Span("Related studies", bold=True)], "There were none at that time.")
    remark = Remark("Agreement", EXPLANATION)
    return View([related_panel(scene, view_state)], remark, max_scroll=len(related) - 1, has_sidebar=False)

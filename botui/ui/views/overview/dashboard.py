"""Overview's layout, which follows the size: the ending, then the answer beside the progress, then all the rest."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from botui.ui.draw.panel import Panel, side_by_side
from botui.ui.draw.text import Figure, Glyphs, Row, fit_row, merge_spans
from botui.ui.views.overview.answer import AnswerCard
from botui.ui.views.overview.ending import Ending
from botui.ui.views.overview.grid import MIN_HEIGHT, ParameterGrid
from botui.ui.views.related import TrustLine, TrustList

BOX_WIDTH, BOX_HEIGHT = 4, 2  # cells that a panel's box takes from what is in it
CARD_SHARES = 0.35, 0.5, 0.6  # of the width, which the answer may take beside the progress; the least that will do
MIN_CARD_WIDTH, MIN_PROGRESS_WIDTH = 36, 30  # cells, with their boxes
MIN_TOP_HEIGHT = 7  # lines for the answer and the progress, in fewer of which the chart shows little
MAX_TOP_SHARE = 0.35  # of the height, to which those two grow while the parameters' panels still fit
MAX_RELATED_SHARE = 0.17  # of the height, beyond which the related studies share one line in place of their box


@dataclass
class LastSize:
    """The size at which Overview was last drawn. The next frame is drawn ahead at that size, off the UI thread."""

    value: tuple[int, int, Glyphs] | None = None


@dataclass(frozen=True)
class Dashboard:
    """The figure that is the whole of Overview."""

    ending: Ending | None
    answer: Panel  # the box around `card`
    card: AnswerCard
    progress: Panel
    below: ParameterGrid | Panel  # before there is an answer, a panel that says why there is none
    related: Panel | None  # the box around a `TrustList`, if the study has related ones
    is_exploring: bool  # whether the user is in the parameters' panels, which then come first on a small screen
    last_size: LastSize = field(default_factory=LastSize)
    _rows: dict[tuple[int, int, Glyphs], list[Row]] = field(default_factory=dict, init=False)  # by size, as drawn

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        """All the parts, from the top."""
        self.last_size.value = width, height, glyphs
        return self.draw_ahead(width, height, glyphs)

    def draw_ahead(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        """Draw all the parts and keep their rows, so that `draw` costs nothing at this size."""
        if (size := (width, height, glyphs)) not in self._rows:
            rows: list[Row] = []
            for part, lines in self._parts(width, height):
                rows += (part.draw(width, lines, glyphs) + [[]] * lines)[:lines]
            self._rows[size] = [merge_spans(fit_row(row, width)) for row in rows]
        return self._rows[size]

    def grab(self, column: int, line: int, width: int, height: int) -> Callable[[int], str] | None:
        """What a drag does that begins at a cell, which is nothing outside the parameters' panels."""
        part, lines = self._parts(width, height)[-1]
        return part.grab(column, line - (height - lines), width, lines) if isinstance(part, ParameterGrid) else None

    def _parts(self, width: int, height: int) -> list[tuple[Figure, int]]:
        """The parts from the top, each with its lines. The answer gets all that it needs before the panels get any."""
        parts: list[tuple[Figure, int]] = []
        related = self._related(height)
        room = height - sum(lines for _, lines in related)
        if self.ending and (lines := self._ending_height(self.ending, width, height)) > BOX_HEIGHT:
            parts.append((Panel(self.ending.title, self.ending), lines))
            room -= lines
        if isinstance(self.below, Panel):
            top, lines = self._top(width, wanted=room // 3 if room >= 3 * MIN_TOP_HEIGHT else 0)
            lines = min(lines, room // 2) if room // 2 > BOX_HEIGHT else 0
            return [*parts, (top, lines), *related, (self.below, room - lines)]
        spare = min(int(MAX_TOP_SHARE * height), room - self.below.height_needed(width))
        top, lines = self._top(width, min(max(spare, MIN_TOP_HEIGHT), room - 1), most=room - 1 - MIN_HEIGHT)
        if room - lines > MIN_HEIGHT:
            return [*parts, (top, lines), *related, (self.below, room - lines)]
        return [(self.below, height)] if self.is_exploring else [*parts, (top, room - 1), *related, (self.below, 1)]

    def _related(self, height: int) -> list[tuple[Figure, int]]:
        """The part on the related studies with its lines, or no part if there are none or the screen is very low."""
        if not (self.related and isinstance(listed := self.related.figure, TrustList)) or height < 2 * MIN_TOP_HEIGHT:
            return []
        lines = len(listed.trusts) + BOX_HEIGHT
        return [(self.related, lines) if lines <= MAX_RELATED_SHARE * height else (TrustLine(listed.trusts), 1)]

    def _ending_height(self, ending: Ending, width: int, height: int) -> int:
        """The lines for the ending's box: at most half the screen, or a third if the answer needs the rest."""
        needed = ending.height_needed(width - BOX_WIDTH, height) + BOX_HEIGHT
        spare = height if isinstance(self.below, Panel) else height - 1 - self._card_height(width)
        return min(needed, height // 2, max(spare, height // 3))

    def _top(self, width: int, wanted: int, most: int = 0) -> tuple[Panel, int]:
        """The answer beside the progress, and their lines: those `wanted`, or if the answer needs more, up to `most`.

        Where the two do not fit side by side, the answer stands alone, with the progress in words in its bottom edge.
        """
        widths = (max(int(share * width), MIN_CARD_WIDTH) for share in CARD_SHARES)
        needs = {each: self._card_height(each) for each in widths if width - each >= MIN_PROGRESS_WIDTH}
        card_width = min(needs, key=lambda each: max(needs[each], wanted), default=0)
        if card_width and needs[card_width] <= max(wanted, most):
            pair = [replace(self.answer, weight=card_width), replace(self.progress, weight=width - card_width)]
            return side_by_side(pair), max(needs[card_width], wanted)
        return replace(self.answer, legend=self.progress.legend, corner=self.progress.corner), self._card_height(width)

    def _card_height(self, width: int) -> int:
        """The lines that the answer needs in a box of this width."""
        return self.card.height_needed(width - BOX_WIDTH) + BOX_HEIGHT

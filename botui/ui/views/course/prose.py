"""The course's own sentences as rows of text. In them, *stars* mark what is bold, and `backticks` a key."""

import re
from dataclasses import dataclass

from botui.ui.draw.text import Glyphs, Row, Span, row_width
from botui.ui.terminal import detect_glyphs, spelled_out

KEY_NAMES = {"←": "left", "→": "right"}  # Textual's names of the keys that it does not know by their labels
_PIECE = re.compile(r"\*([^*]+)\*|`([^`]+)`|([^*`]+)")
_WORD_OR_SPACE = re.compile(r"(?: = |\S)+| ")  # an equation such as "x = 0.30" counts as one word


@dataclass(frozen=True)
class Prose:
    """A figure of some paragraphs, one to each line of the text, after an optional heading."""

    text: str
    ink: str = "text"
    heading: Span | None = None

    def draw(self, width: int, height: int, glyphs: Glyphs) -> list[Row]:
        """The paragraphs, wrapped to the width."""
        return self.rows(width)

    def rows(self, width: int) -> list[Row]:
        """The paragraphs, wrapped to a width. A click on a key presses it."""
        rows: list[Row] = []
        for paragraph in spelled_out(self.text).split("\n"):
            rows.append([self.heading] if self.heading and not rows else [])
            for word in self._words(paragraph):
                if rows[-1] and row_width(rows[-1]) + 1 + row_width(word) > width:
                    rows.append([])
                rows[-1] += [Span(" "), *word] if rows[-1] else word
        return rows

    def _words(self, paragraph: str) -> list[Row]:
        """A paragraph's words. One may have several styles, as a bold term and the comma after it do."""
        words: list[Row] = [[]]
        for bold, key, plain in _PIECE.findall(paragraph):
            if key:
                name = KEY_NAMES.get(key, key)
                label = key if detect_glyphs().unicode else name  # an arrow's lookalikes, < and >, are other keys
                words[-1].append(Span(label, "primary", bold=True, action=f"press({name!r})"))
            for piece in _WORD_OR_SPACE.findall(bold or plain):
                if piece == " ":
                    words.append([])
                else:
                    words[-1].append(Span(piece, "best" if bold else self.ink, bold=bool(bold)))
        return [word for word in words if word]

"""Decoding a stream's bytes as whole lines of plain text, however the bytes were cut into blocks.

A line ends at a line feed, or where a carriage return or a backspace begins to redraw it. Those characters stay in the
text, so that the scanner can count a progress bar once.
"""

import re

from botui.core.words import ESCAPE_CODES

MAX_LINE_BYTES = 2**20  # a longer line is passed on in pieces, as if it were redrawn
OVERLAP_BYTES = 2**13  # shared by two such pieces, so that a metric on the cut is whole in one of them
MAX_HEADINGS = 20  # levels of nesting that are followed

CURSOR_UP = "\v"  # stands for the escape code by which one progress bar is drawn under another
END_OF_KEYS = "\x1f"  # separates a nested line from the keys that were put in front of it
END_OF_KEYS_IN_PATTERN = r"\x1f"  # how a --pattern spells that separator

# Keras always finishes a bar, but a callback that prints leaves an earlier state of it standing as a line.
UNFINISHED_BAR = re.compile(r"(?<![^\n\r\x08]) *(\d+)/(?!\1 )\d+ (?:━+ \S+ \S+/step|\[[=>.]+\] - ETA:)[^\n\r\x08]*")
# A line of YAML or of indented JSON that only opens a block, such as `val:` or `"val": {`.
HEADING = re.compile(r"""\s*["']?([\w./-]+)["']?: *[{\[]?\s*""")
END_OF_HEADING = re.compile(r": *[{\[]? *[\n\r\x08\v]")  # a quick test for any such line in a text
LINE = re.compile(rf"[^\n\r\x08{CURSOR_UP}]+")


class LineDecoder:
    """Turns the blocks of one stream, standard output or standard error, into whole lines."""

    def __init__(self) -> None:
        self._unended = bytearray()  # the start of a line whose end has yet to come
        self._headings: list[tuple[int, str]] = []  # the indent and key of each block that is open, outermost first

    def decode(self, block: bytes) -> str:
        """Return the lines that this block ends or redraws. An empty block ends the stream, and so its last line.

        Escape codes and Keras's unfinished progress bars are removed, and each nested line gets the keys that it stands
        under in front of it.
        """
        if not (data := self._take_whole_lines(block or b"\n")):
            return ""
        text = data.decode(errors="replace").replace("−", "-").replace("\ufeff", "").replace("\r\n", "\n")
        if "\x1b" in text:
            text = ESCAPE_CODES.sub("", text.replace("\x1b[A", CURSOR_UP))
        if "/step" in text or "ETA:" in text:
            text = UNFINISHED_BAR.sub("", text)
        if self._headings or END_OF_HEADING.search(text):
            text = LINE.sub(self._prefix_keys, text)
        return text

    def _take_whole_lines(self, block: bytes) -> bytearray:
        """Add a block to the buffer, and take out everything up to its last line feed, carriage return or backspace.

        A line of over `MAX_LINE_BYTES` is returned in overlapping pieces, each with a carriage return at its end.
        """
        self._unended += block
        if after_last_break := max(map(block.rfind, (b"\n", b"\r", b"\b"))) + 1:
            lines = self._unended[: len(self._unended) - len(block) + after_last_break]
            self._unended = bytearray(block[after_last_break:])
            return lines
        if len(self._unended) > MAX_LINE_BYTES:
            piece = self._unended + b"\r"
            self._unended = self._unended[-OVERLAP_BYTES:]
            return piece
        return bytearray()

    def _prefix_keys(self, match: re.Match[str]) -> str:
        """Return a line of YAML or of indented JSON with the keys above it in front, as in `val: { loss: 0.3`."""
        line = match[0]
        if not line.strip():
            return line
        indent = len(line) - len(line.lstrip())
        self._headings = [(outer, key) for outer, key in self._headings[-MAX_HEADINGS:] if outer < indent]
        keys = "".join(f"{key}: {{" for _, key in self._headings)
        if heading := HEADING.fullmatch(line):
            self._headings.append((indent, heading[1]))
        return keys + END_OF_KEYS + line if keys else line

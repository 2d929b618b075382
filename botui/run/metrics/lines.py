"""A stream's bytes as text in whole lines, however they were cut into blocks."""

import re

from botui.core.words import ESCAPE_CODES

LONGEST_LINE = 2**20  # bytes. A longer one comes in pieces that overlap, as if it were redrawn
OVERLAP = 2**13
CURSOR_UP = "\v"  # stands for that escape code, by which one progress bar is drawn under another
NESTED = "\x1f"  # parts a line from the keys that it stands under
NESTED_IN_PATTERN = r"\x1f"
# Keras always finishes a bar, but a callback that prints leaves an earlier state of it standing as a line.
UNFINISHED_BAR = re.compile(r"(?<![^\n\r\x08]) *(\d+)/(?!\1 )\d+ (?:━+ \S+ \S+/step|\[[=>.]+\] - ETA:)[^\n\r\x08]*")
HEADING = re.compile(r"""\s*["']?([\w./-]+)["']?: *[{\[]?\s*""")


class Stream:
    """Standard output or standard error."""

    def __init__(self) -> None:
        self._unended = bytearray()
        self._headings: list[tuple[int, str]] = []  # the keys that the next line may stand under, with their indents

    def text(self, block: bytes) -> str:
        """The lines that this block ends, or that it redraws. An empty block ends the stream, and so its last line."""
        block = block or b"\n"
        self._unended += block
        if last_break := max(map(block.rfind, (b"\n", b"\r", b"\b"))) + 1:
            data = self._unended[: len(self._unended) - len(block) + last_break]
            self._unended = bytearray(block[last_break:])
        elif len(self._unended) > LONGEST_LINE:
            data, self._unended = self._unended + b"\r", self._unended[-OVERLAP:]
        else:
            return ""
        text = data.decode(errors="replace").replace("−", "-").replace("\ufeff", "").replace("\r\n", "\n")
        if "\x1b" in text:
            text = ESCAPE_CODES.sub("", text.replace("\x1b[A", CURSOR_UP))
        if "/step" in text or "ETA:" in text:
            text = UNFINISHED_BAR.sub("", text)
        has_headings = self._headings or re.search(r": *[{\[]? *[\n\r\x08\v]", text)
        return re.sub(rf"[^\n\r\x08{CURSOR_UP}]+", self._under_its_keys, text) if has_headings else text

    def _under_its_keys(self, match: re.Match[str]) -> str:
        """A line of YAML or of indented JSON, with the keys above it in front: `val: { loss: 0.3`."""
        if not (line := match[0]).strip():
            return line
        indent = len(line) - len(line.lstrip())
        self._headings = [(outer, key) for outer, key in self._headings[-20:] if outer < indent]
        keys = "".join(f"{key}: {{" for _, key in self._headings)
        if heading := HEADING.fullmatch(line):
            self._headings.append((indent, heading[1]))
        return keys + NESTED + line if keys else line

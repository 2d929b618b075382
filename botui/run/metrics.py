"""Finding metrics in a command's output as it streams past, in bounded memory."""

import json
import math
import re
from contextlib import suppress

from botui.core.space import is_number
from botui.core.words import ESCAPE_CODES

MOST_METRICS = 200
LONGEST_LINE = 2**20
READ_IN_FULL = 2**23  # characters; past this only the objective is sought everywhere, and the rest by sampling
SAMPLE = 2_000

GROUPED = r"[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d+)?"
NUMBER = rf"[-+]?(?:{GROUPED}|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|inf(?:inity)?|null|none)\b)"
UNIT = r" ?(?:[nuµμm]?s(?:ec)?|min|[kKMGT]i?B|B)\b|[kKMG]\b"
# What follows a name. The last group catches what would make a number only the start of a value: 0,31 or 1:23.
VALUE = rf"""["']?[ \t]*[:=][ \t]*(?:["']|(?:tensor|array|np\.\w+)\()?({NUMBER})({UNIT})?([:.,mhx]\d+)?"""
START = r"(?<![\w/@-])(?<!\w\.)"
ANY_METRIC = re.compile(rf"{START}([^\W\d][\w./@-]{{0,80}}+){VALUE}", re.ASCII)


class Scanner:
    """Give it the bytes of each stream in the order that they come, and then an empty block for each."""

    def __init__(self, objective: str) -> None:
        self.objective = objective
        self.metrics: dict[str, float] = {}
        self.unit = ""
        self.unreadable = ""  # the objective's last value, if it was no plain number
        self._last = re.compile(rf"(?s:.*){START}{re.escape(objective)}{VALUE}")
        self._partial = {True: b"", False: b""}
        self._last_lines, self._named, self._read = {True: "", False: ""}, False, 0

    def feed(self, block: bytes, stdout: bool) -> None:
        data = self._partial[stdout] + block
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1 if block else len(data)
        if not end and len(data) > LONGEST_LINE:
            self._partial[stdout], end = data[-SAMPLE:], len(data)  # the overlap holds any metric that was cut
        else:
            self._partial[stdout] = data[end:]
        text = data[:end].decode(errors="replace")
        self._scan(ESCAPE_CODES.sub("", text) if "\x1b" in text else text, stdout)

    def result(self) -> dict[str, float]:
        """Where standard output names no metric at all, a last line that is only a number is the objective."""
        if self.objective not in self.metrics and not self._named and re.fullmatch(NUMBER, self._last_lines[True]):
            return self.metrics | {self.objective: _number(self._last_lines[True])}
        return self.metrics

    @property
    def complaint(self) -> str:
        """The last line of standard error, where a failing command usually says why."""
        return self._last_lines[False][:200]

    def _scan(self, text: str, stdout: bool) -> None:
        self._read += len(text)
        start = 0 if self._read <= READ_IN_FULL else max(len(text) - SAMPLE, 0)
        for name, number, _, rest in ANY_METRIC.findall(text, start):
            self._named |= stdout
            if (
                name != self.objective
                and not _goes_on(number, rest)
                and (name in self.metrics or len(self.metrics) < MOST_METRICS)
            ):
                self.metrics[name] = _number(number)
        if self.objective in text and (match := self._last.match(text)):
            self.metrics[self.objective] = _number(match[1])
            self.unit = (match[2] or "").strip()
            self.unreadable = text[match.start(1) : match.end()] if _goes_on(match[1], match[3]) else ""
            line = text[text.rfind("\n", 0, match.end()) + 1 :].partition("\n")[0]
            if line.lstrip().startswith("{"):  # in a JSON line, the top-level key counts before a nested one
                with suppress(ValueError, KeyError, OverflowError, RecursionError):
                    if is_number(value := json.loads(line)[self.objective]):
                        self.metrics[self.objective], self.unreadable = float(value), ""
        if lines := text.rstrip()[-SAMPLE:].splitlines():
            self._last_lines[stdout] = lines[-1].strip()


def _goes_on(number: str, rest: str | None) -> bool:
    """After a decimal point, a comma only separates."""
    return bool(rest and not (rest[0] == "," and "." in number))


def _number(text: str) -> float:
    return math.nan if text.lower().lstrip("+-") in ("null", "none") else float(text.replace(",", ""))

"""Finding metrics in a command's output as it streams past, in bounded memory."""

import json
import math
import re
from collections import deque
from contextlib import suppress

from botui.core.space import is_number
from botui.core.words import ESCAPE_CODES

MOST_METRICS = 200
LONGEST_LINE = 2**20
READ_IN_FULL = 2**23  # bytes; past this only the objective is sought everywhere, and other metrics by sampling
GULP, SAMPLE = 2**18, 4_000  # of a flood, this much is taken at a time, and this much of its end is read in full

GROUPED = r"[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d+)?"
NUMBER = rf"[-+]?(?:{GROUPED}|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|inf(?:inity)?|null|none)\b)"
UNIT = r" ?(?:[nuµμm]?s(?:ec)?|min|[kKMGT]i?B|B)\b|[kKMG]\b"
# What follows a name. The last group catches what would make a number only the start of a value: 0,31 or 1:23.
VALUE = rf"""["']?[ \t]*[:=][ \t]*(?:["']|(?:tensor|array|np\.\w+)\()?({NUMBER})({UNIT})?([:.,mhx]\d+)?"""
ANY_METRIC = re.compile(rf"(?<![\w/@-])(?<!\w\.)([^\W\d][\w./@-]{{0,80}}+){VALUE}")


class Scanner:
    """Give it the bytes of each stream in the order that they come, and then an empty block for each."""

    def __init__(self, objective: str) -> None:
        self.objective = objective
        self.metrics: dict[str, float] = {}
        self.unit = ""
        self.unreadable = ""  # the objective's last value, if it was no plain number
        name = re.escape(objective)  # the name comes first, since a pattern that starts with a literal is fast
        self._pattern = re.compile(rf"{name}(?<![\w/@-]{name})(?<!\w\.{name}){VALUE}")
        self._unread = {True: bytearray(), False: bytearray()}
        self._last_lines, self._named, self._size = {True: "", False: ""}, False, 0

    def feed(self, block: bytes, stdout: bool) -> None:
        self._size += len(block)
        self._take(not stdout, ended=False)
        self._unread[stdout] += block
        if self._size <= READ_IN_FULL or len(self._unread[stdout]) > GULP or not block:
            self._take(stdout, ended=not block)

    def result(self) -> dict[str, float]:
        """Where standard output names no metric at all, a last line that is only a number is the objective."""
        if self.objective not in self.metrics and not self._named and re.fullmatch(NUMBER, self._last_lines[True]):
            return self.metrics | {self.objective: _number(self._last_lines[True])}
        return self.metrics

    @property
    def complaint(self) -> str:
        """The last line of standard error, where a failing command usually says why."""
        return self._last_lines[False][:200]

    def _take(self, stdout: bool, ended: bool) -> None:
        """Scan a stream's whole lines. Of an endless line, the end is kept too, in case a metric was cut."""
        data = self._unread[stdout]
        end = done = len(data) if ended else max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        if not end and len(data) > LONGEST_LINE:
            end, done = len(data), len(data) - SAMPLE
        if end:
            flood = self._size > READ_IN_FULL
            dull = flood and (self.objective.encode() not in data or (b":" not in data and b"=" not in data))
            text = data[max(end - SAMPLE, 0) * dull : end].decode(errors="replace")
            self._scan(ESCAPE_CODES.sub("", text), stdout, flood)
            del data[:done]

    def _scan(self, text: str, stdout: bool, flood: bool) -> None:
        near_end = max(len(text) - SAMPLE, 0)
        for name, number, _, rest in ANY_METRIC.findall(text, near_end * flood):
            self._named |= stdout
            room = name in self.metrics or len(self.metrics) < MOST_METRICS
            if name != self.objective and room and not _goes_on(number, rest):
                self.metrics[name] = _number(number)
        for match in deque(self._pattern.finditer(text, near_end), 1) or deque(self._pattern.finditer(text), 1):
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

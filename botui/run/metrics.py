"""Finding metrics in a command's output as it streams past, in bounded memory."""

import json
import math
import re
from collections import deque
from contextlib import suppress

from botui.core.words import ESCAPE_CODES

MOST_METRICS = 200
LONGEST_LINE = 2**20
READ_IN_FULL = 2**23  # bytes; past this only the objective is sought everywhere, and other metrics by sampling
GULP, SAMPLE = 2**18, 4_000  # of a flood, this much is taken at a time, and this much of its end is read in full

GROUPED = r"[1-9]\d{0,2}(?:[,_]\d{3})+(?!\d)(?:\.\d+)?"
NUMBER = rf"[-+]?(?:{GROUPED}|(?:\d+\.?\d*|\.\d+)(?:(?:[eE][-+]?|[dD][-+])\d+)?|(?i:nan|inf(?:inity)?|null|none|n/a)\b)"
TIME = r"(?:[nuµμm]|nano|micro|milli)?(?:s|secs?|seconds?)|m|mins?|minutes?|h|hrs?|hours?|days?"
UNIT = rf" ?(?:{TIME}|[kKMGT]i?B|[kKMGTB])(?![^\W\d]|\s*[:=])"
# What follows a name. The last group catches what may make the number only the start of a value: 0,31 or 1:23.
REST = rf"[:.,]\d+|(?<=[a-z])\d+| \d{{3}}(?![\d.])|(?<=[a-z]) \d[\d.]* ?(?:{TIME})\b"
VALUE = rf"""["']?[ \t]*[:=][ \t]*(?:["']|(?:tensor|array|np\.\w+)\()?({NUMBER})({UNIT})?({REST})?"""
ANY_METRIC = re.compile(rf"(?<![\w/@-])(?<!\w\.)([^\W\d][\w./@-]{{0,80}}+){VALUE}")


class Scanner:
    """Give it the bytes of each stream in the order that they come, and then an empty block for each."""

    def __init__(self, objective: str) -> None:
        self.objective = objective
        self.metrics: dict[str, float] = {}
        self.unit, self._top_level = "", False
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
        if flood:
            last = deque(self._pattern.finditer(text, near_end), 1) or deque(self._pattern.finditer(text), 1)
            lines = [text[text.rfind("\n", 0, match.end()) + 1 :].partition("\n")[0] for match in last]
        else:
            lines = [line for line in text.splitlines() if self.objective in line]
        for line in lines:
            self._read_objective(line)
        if ending := text.rstrip()[-SAMPLE:].splitlines():
            self._last_lines[stdout] = ending[-1].strip()

    def _read_objective(self, line: str) -> None:
        """In JSON lines, a nested key counts only until one has been seen at the top level."""
        if line.lstrip().startswith("{"):
            with suppress(ValueError, RecursionError):
                record = json.loads(line)
                if self.objective in record:
                    line = json.dumps({self.objective: record[self.objective]}, ensure_ascii=False)
                    self._top_level = True
                elif self._top_level:
                    return
        for match in deque(self._pattern.finditer(line), 1):
            self.metrics[self.objective] = _number(match[1])
            self.unit = re.sub(r"(?<=..)s$", "", (match[2] or "").strip())  # a second is like two seconds
            self.unreadable = line[match.start(1) : match.end()] if _goes_on(match[1], match[3]) else ""


def _goes_on(number: str, rest: str | None) -> bool:
    """A comma or a space only separates, unless the number could be the first group of a longer one."""
    if rest and rest[0] == ",":
        return bool(re.fullmatch(r"[-+]?(\d+|[1-9]\d{0,2}\.\d{3})", number))
    if rest and rest[1:].isdigit() and rest[0] == " ":
        return bool(re.fullmatch(r"[-+]?[1-9]\d{0,2}", number))
    return bool(rest)


def _number(text: str) -> float:
    try:
        return float(text.lower().replace(",", "").replace("d", "e"))  # Fortran writes 1.5D-03
    except ValueError:
        return math.nan

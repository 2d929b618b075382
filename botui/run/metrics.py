"""Finding metrics in a command's output as it streams past, in bounded memory."""

import json
import math
import re
from collections import deque
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from botui.core.words import ESCAPE_CODES

MOST_METRICS = 200
LONGEST_LINE = 2**20
READ_IN_FULL = 2**23  # bytes; past this only the outcomes are sought everywhere, and other metrics by sampling
GULP, SAMPLE = 2**18, 4_000  # of a flood, this much is taken at a time, and this much of its end is read in full

GROUPED = r"[1-9]\d{0,2}(?:[,_]\d{3})+(?!\d)(?:\.\d+)?"
NO_NUMBER = r"(?i:nan|inf(?:inity)?|null|none|n/a)\b|\*{3,}"  # stars are Fortran's overflow
NUMBER = rf"[-+]?(?:{GROUPED}|(?:\d+\.?\d*|\.\d+)(?:(?:[eE][-+]?|[dD][-+])\d+)?|{NO_NUMBER})"
WRAPPER = (
    r"(?:(?:(?:tf\.)?[tT]ensor|[aA]rray|np\.\w+|Decimal|Some)\()?(?:\[{1,4} ?(?=[^\s,\]]+ ?\]))?"  # tensor([0.31])
)
TIME = r"(?:[nuµμm]|nano|micro|milli)?(?:s|secs?|seconds?)|m|mins?|minutes?|h|hrs?|hours?|days?"
UNIT = rf" ?(?:{TIME}|[kKMGT]i?B|[kKMGTB])(?![^\W\d]|\s*[:=])"
# What follows a name. The last group catches what may make the number only the start of a value: 0,31 or 1:23.
REST = rf"[:.,]\d+|(?<=[a-z])\d+| \d{{3}}(?![\d.])|(?<=[a-z]) \d[\d.]* ?(?:{TIME})\b| ?[x×*] ?10(?:\^|\*\*|[-⁻])\S+"
VALUE = rf"""["']?[ \t]*[:=][ \t]*["']?{WRAPPER}({NUMBER})({UNIT})?({REST})?"""
ANY_METRIC = re.compile(rf"(?<![\w/@-])(?<!\w\.)([^\W\d][\w./@-]{{0,80}}+){VALUE}")
SPELLINGS = {"sec(ond)?s?": "s", "min(ute)?s?": "min", "h(ou)?rs?": "h", "days": "day"}
SPELLINGS |= {"nano": "n", "micro|u|μ": "µ", "milli": "m", "K": "k"}
MISSING = object()


class Reading(NamedTuple):
    """A metric's last value, as it was printed."""

    number: str
    suffix: str = ""
    garbled: str = ""  # all of the value, if it was no plain number

    @property
    def value(self) -> float:
        return _number(self.number)

    @property
    def unit(self) -> str:
        return _unit(self.suffix.strip())


class Scanner:
    """Give it the bytes of each stream in the order that they come, and then an empty block for each.

    The `outcomes` are sought everywhere and under any name. `bare` is the one that a number without a name stands for.
    """

    def __init__(
        self,
        outcomes: Collection[str],
        bare: str | None = None,
        patterns: Mapping[str, str] | None = None,
        followed: str | None = None,
        on_step: Callable[[float], None] = lambda _: None,
    ) -> None:
        patterns = patterns or {}
        self._outcomes = {name: _Outcome(name, outcomes, patterns.get(name)) for name in (*outcomes, *patterns)}
        self._followed, self._on_step = followed, on_step
        self._others: dict[str, tuple[str, str]] = {}  # the number and suffix of each
        self._unread = {True: bytearray(), False: bytearray()}
        self._bare, self._last_lines, self._named, self._size = bare, {True: "", False: ""}, False, 0

    def feed(self, block: bytes, stdout: bool) -> None:
        self._size += len(block)
        self._take(not stdout, ended=False)
        self._unread[stdout] += block
        if self._size <= READ_IN_FULL or len(self._unread[stdout]) > GULP or not block:
            self._take(stdout, ended=not block)

    def readings(self) -> dict[str, Reading]:
        """Where standard output names no metric at all, a last line that is only a number counts too."""
        found = {name: Reading(*printed) for name, printed in self._others.items()}
        found |= {name: each.reading for name, each in self._outcomes.items() if each.reading}
        is_named = self._named or any(each.on_stdout for each in self._outcomes.values())
        if self._bare and not is_named and re.fullmatch(NUMBER, self._last_lines[True]):
            found.setdefault(self._bare, Reading(self._last_lines[True]))
        return found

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
            keys = (each.key.encode() for each in self._outcomes.values())
            dull = flood and (not any(key in data for key in keys) or (b":" not in data and b"=" not in data))
            text = data[max(end - SAMPLE, 0) * dull : end].decode(errors="replace")
            self._scan(ESCAPE_CODES.sub("", text).replace("−", "-"), stdout, flood)
            del data[:done]

    def _scan(self, text: str, stdout: bool, flood: bool) -> None:
        near_end = max(len(text) - SAMPLE, 0)
        for name, number, suffix, rest in ANY_METRIC.findall(text, near_end * flood):
            self._named |= stdout
            if _goes_on(number, rest):
                self._others.pop(name, None)
            elif name not in self._outcomes and (name in self._others or len(self._others) < MOST_METRICS):
                self._others[name] = number, suffix
        for outcome in self._outcomes.values():
            for line in text.splitlines() if outcome.key in text else ():
                if outcome.key in line and outcome.read(line, stdout) and outcome.name == self._followed:
                    assert outcome.reading
                    self._on_step(math.nan if outcome.reading.garbled else outcome.reading.value)
        if ending := text.rstrip()[-SAMPLE:].splitlines():
            self._last_lines[stdout] = ending[-1].strip()


class _Outcome:
    """The search for one name."""

    def __init__(self, name: str, outcomes: Collection[str], pattern: str | None) -> None:
        self.name, self.key = name, name.rpartition(".")[2]  # val.loss may be a path into a JSON line
        self.reading: Reading | None = None
        self.on_stdout = self._top_level = False
        word = re.escape(name)  # the name comes first, since a pattern that starts with a literal is fast
        longer = "".join(f"(?<!{re.escape(each)})" for each in outcomes if each != name and each.endswith(name))
        self._pattern = re.compile(rf"{word}(?<![\w/@-]{word})(?<!\w\.{word}){longer}{VALUE}")
        self._own = re.compile(pattern) if pattern else None
        self.key = "" if pattern else self.key

    def read(self, line: str, stdout: bool) -> bool:
        """In JSON lines, a nested key counts only until one has been seen at the top level."""
        if self._own:
            if not (own := self._own.search(line)):
                return False
            line = f"{self.name}: {own[self._own.groups]}{line[own.end(self._own.groups) :]}"
        if line.lstrip().startswith("{"):
            with suppress(ValueError, RecursionError):
                if (found := _at_path(json.loads(line), self.name)) is not MISSING:
                    line = json.dumps({self.name: found}, ensure_ascii=False)
                    self._top_level = True
                elif self._top_level:
                    return False
        for match in deque(self._pattern.finditer(line), 1):
            garbled = line[match.start(1) : match.end()] if _goes_on(match[1], match[3]) else ""
            self.reading = Reading(match[1], match[2] or "", garbled)
            self.on_stdout |= stdout
            return True
        return False


def _at_path(record: object, name: str) -> object:
    if not isinstance(record, dict):
        return MISSING
    first, dot, rest = name.partition(".")
    return record.get(name, _at_path(record.get(first), rest) if dot else MISSING)


@lru_cache
def _unit(text: str) -> str:
    """One spelling for 1 sec and 12 seconds."""
    for long, short in SPELLINGS.items():
        text = re.sub(long, short, text)
    return text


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

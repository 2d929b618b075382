"""A stream's bytes as text in whole lines, however they were cut into blocks.

Where a line gives a metric, and the line's form: its words, with the numbers masked.
"""

import re
from calendar import day_abbr, month_abbr
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from botui.core.words import ESCAPE_CODES
from botui.run.metrics.values import NOT_FINITE, NUMBER, SPELT_UNIT, VALUE, WRAPPER, read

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


AROUND = 200  # characters on either side of a value that are part of its line's form
MAX_IN_A_LINE = 100  # mentions of one metric; of more, the first and the last are looked at

BAR = r"(\d+)(?:%\|[ \d#▀-▟]*\||% ?[|\[]?(?:[▀-▟━]|[#=]{2})|(?:\.\d+)?(?:[a-zA-Z]+|/\?) \[\d\d:\d\d)"
SIGN = rf"""["']?[ \t]*([:=])(?![:=>])[ \t]*+(?![: ]*{BAR})"""
NAME_START = r"(?<![\w/@-])(?<!\w\.)"
NAME = rf"{NAME_START}[^\W\d][\w./@-]{{0,80}}+"
ANY_METRIC = re.compile(rf"({NAME}){SIGN}(?={WRAPPER}{NUMBER})")
BRACKET = re.compile(
    r"""(?:["']?([\w./-]{1,80})["']? ?: ?)?([(\[{])|([)\]}])|"(?:[^"\\]|\\.){0,200}+"(?! ?: ?[(\[{])"""
)
DATA_SET = re.compile(r"""(?i)(?<![\w./-])(?:train(?:ing)?|val(?:id(?:ation)?)?|test|eval)(?![\w./-]|["']?: ?\{)""")
# A number with its unit, or anything else that differs from run to run: a date, a hash, a path.
MASKED = re.compile(
    rf"(?<![\w./-])(?:[\w./-]*[\d/][\w./-]*+(?:'s)?(?: (?:{SPELT_UNIT})\b(?![:=]))?|{NOT_FINITE}"
    rf"|(?:{'|'.join([*day_abbr, *month_abbr[1:], 'AM', 'PM'])})\b)"
)


class Mention(NamedTuple):
    """A place where a line gives a metric."""

    line: str
    start: int  # of the metric's name
    value_start: int
    sign: str = ""
    label: str = ""  # a name that would find this mention alone, such as `val loss` or `val.loss`

    @property
    def lead(self) -> str:
        return self.line[max(self.start - AROUND, 0) : self.start]

    @property
    def tail(self) -> str:
        """The value, and what follows it."""
        return self.line[self.value_start : self.value_start + AROUND]


def words(text: str, settings: Collection[str] = ()) -> list[str]:
    """The words of a text, in lower case, without its numbers and without the names and options in `settings`."""
    return [word for word in re.findall(r"[^\W\d]\w*", MASKED.sub(" ", text).lower()) if word not in settings]


def form_of(mention: Mention, stdout: bool, settings: Collection[str]) -> str:
    """A line's stream, its sign and the words before the metric, such as `stdout : epoch val`."""
    return " ".join(["stdout" if stdout else "stderr", mention.sign, *words(mention.lead, settings)])


def words_of(form: str) -> list[str]:
    return form.split()[2:]


def remark(mention: Mention, settings: Collection[str] = ()) -> list[str]:
    """The words after a value and its unit, other than further `name: value` pairs."""
    after = VALUE.sub("", mention.tail, count=1) if read(mention.tail).unit else mention.tail
    return words(re.sub(r"""[\w./@-]+["']? *[:=] *\S+""", " ", after), settings)


def mentions(line: str, name: str, outcomes: Collection[str] = ()) -> list[Mention]:
    """Where a line gives a metric. Of several places, those win that are outside brackets and follow no word.

    `val loss` and `val.loss` also find a `loss` that stands under `val`. A place that gives a longer one of the
    `outcomes` is not this metric's.
    """
    matches = list(_search(name).finditer(line))
    del matches[MAX_IN_A_LINE // 2 : -MAX_IN_A_LINE // 2]
    ranked: dict[tuple[int, bool], list[Mention]] = {}
    for match, brackets in zip(matches, _open_brackets(line, matches), strict=True):
        mention = Mention(line, match.start(), match.end(), match[2])
        before = re.search(r"(?<![\w.])([^\W\d][\w'@-]*) $", mention.lead[-80:])
        word, keys = before[1] if before else "", ".".join(filter(None, brackets))
        label = f"{keys}.{name}" if keys else f"{word} {name}" if word else ""
        if qualifier := name.removesuffix(match[1])[:-1]:
            data_set = "" if word else "".join(DATA_SET.findall(mention.lead)[-1:])
            if qualifier != data_set and not f".{keys}".endswith(f".{qualifier}"):
                continue
        longer = tuple(each for each in outcomes if each != name and each.endswith(name))
        if not (label.endswith(longer) or line.endswith(longer, 0, match.end(1))):
            ranked.setdefault((len(brackets), bool(word)), []).append(
                mention._replace(label="" if qualifier else label)
            )
    return ranked[min(ranked)] if ranked else []


@lru_cache(maxsize=1024)
def _search(name: str) -> re.Pattern[str]:
    endings = [name, *(name[at.end() :] for at in re.finditer(r"[. ](?=.)", name))]
    return re.compile(rf"{NAME_START}({'|'.join(map(re.escape, endings))}){SIGN}")


def _open_brackets(line: str, matches: list[re.Match[str]]) -> Iterator[list[str]]:
    """For each match, the brackets that are open there: each as the key whose value it is, or else as an empty text."""
    tokens = BRACKET.finditer(line, 0, matches[-1].start() if matches else 0)
    token = next(tokens, None)
    opened: list[str] = []
    for match in matches:
        while token and token.end() <= match.start():
            if token[2]:
                opened.append(token[1] or "")
            elif token[3]:
                del opened[-1:]
            token = next(tokens, None)
        yield opened[-20:]

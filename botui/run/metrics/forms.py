"""Where a line gives a metric, and the line's form: its words, with the numbers masked."""

import re
from calendar import day_abbr, month_abbr
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from botui.run.metrics.values import NOT_FINITE, NUMBER, SPELT_UNIT, VALUE, WRAPPER, read

AROUND = 200  # characters on either side of a value that are part of its line's form
MOST_IN_A_LINE = 100  # mentions of one metric; of more, the first and the last are looked at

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
    del matches[MOST_IN_A_LINE // 2 : -MOST_IN_A_LINE // 2]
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

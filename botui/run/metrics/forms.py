"""Finding where a line gives a metric, and the form of that line.

A *form* says which lines are alike, within a trial and from one trial to the next. It is a text with the stream, the
sign and the words before the metric: `epoch 3 val loss: 0.31` has the form `stdout : epoch val`. Whatever differs from
run to run is left out, which is numbers, dates, paths, and the names and options of the study's parameters.
"""

import re
from calendar import day_abbr, month_abbr
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from botui.run.metrics.values import KNOWN_UNIT, NOT_FINITE, NUMBER, VALUE, WRAPPER, parse_value

CONTEXT_CHARS = 200  # looked at before a metric's name, and from its value on
MAX_MATCHES = 100  # of one metric in a line. If there are more, the first and the last fifty count
MAX_BRACKETS = 20  # of the open brackets around a match, the innermost so many count

# The start of a progress bar. The group is its percentage or its count.
PROGRESS_BAR = r"(\d+)(?:%\|[ \d#▀-▟]*\||% ?[|\[]?(?:[▀-▟━]|[#=]{2})|(?:\.\d+)?(?:[a-zA-Z]+|/\?) \[\d\d:\d\d)"
# The colon or equals sign after a metric's name. In `loss: 40%|██`, the name is only the caption of a bar.
SIGN = rf"""["']?[ \t]*([:=])(?![:=>])[ \t]*+(?![: ]*{PROGRESS_BAR})"""
NAME_START = r"(?<![\w/@-])(?<!\w\.)"  # so that `loss` is not found in val_loss, val/loss or --loss
METRIC_NAME = rf"{NAME_START}[^\W\d][\w./@-]{{0,80}}+"
ANY_METRIC = re.compile(rf"({METRIC_NAME}){SIGN}(?={WRAPPER}{NUMBER})")
# An opening bracket (group 2) after any key (group 1), a closing one (group 3), or a string, in which none counts.
BRACKET = re.compile(
    r"""(?:["']?([\w./-]{1,80})["']? ?: ?)?([(\[{])|([)\]}])|"(?:[^"\\]|\\.){0,200}+"(?! ?: ?[(\[{])"""
)
LAST_WORD = re.compile(r"(?<![\w.])([^\W\d][\w'@-]*) $")
DATA_SET = re.compile(r"""(?i)(?<![\w./-])(?:train(?:ing)?|val(?:id(?:ation)?)?|test|eval)(?![\w./-]|["']?: ?\{)""")
# A number with its unit, or anything else that differs from run to run: a date, a hash, a path.
VARYING_TEXT = re.compile(
    rf"(?<![\w./-])(?:[\w./-]*[\d/][\w./-]*+(?:'s)?(?: (?:{KNOWN_UNIT})\b(?![:=]))?|{NOT_FINITE}"
    rf"|(?:{'|'.join([*day_abbr, *month_abbr[1:], 'AM', 'PM'])})\b)"
)


class MetricMatch(NamedTuple):
    """A place where a line gives a metric."""

    line: str
    name_start: int = 0
    value_start: int = 0
    sign: str = ""  # ":" or "="
    label: str = ""  # a longer name that would find this match alone, such as `val loss` or `val.loss`

    @property
    def lead(self) -> str:
        """The text before the metric's name."""
        return self.line[max(self.name_start - CONTEXT_CHARS, 0) : self.name_start]

    @property
    def tail(self) -> str:
        """The value, and the text after it."""
        return self.line[self.value_start : self.value_start + CONTEXT_CHARS]


def find_matches(line: str, name: str, outcomes: Collection[str] = ()) -> list[MetricMatch]:
    """Find where a line gives the metric `name`.

    Of several matches, only those that are inside the fewest brackets are returned, and of those, the ones that follow
    no word if there are any. So `loss: 0.31 (best loss: 0.2)` gives 0.31.

    The names `val loss` and `val.loss` also find a plain `loss` that is nested under the key `val`, or that comes after
    the data set `val`. A place that gives a longer one of the `outcomes` belongs to that outcome, and not to `name`.
    """
    hits = list(_name_pattern(name).finditer(line))
    del hits[MAX_MATCHES // 2 : -MAX_MATCHES // 2]
    by_rank: dict[tuple[int, bool], list[MetricMatch]] = {}
    for hit, brackets in zip(hits, _open_brackets(line, hits), strict=True):
        match = MetricMatch(line, name_start=hit.start(), value_start=hit.end(), sign=hit[2])
        keys = ".".join(filter(None, brackets))
        last_word = LAST_WORD.search(match.lead[-80:])
        word_before = last_word[1] if last_word else ""

        qualifier = name.removesuffix(hit[1])[:-1]  # "val", if the name is `val loss` and only `loss` was matched
        if qualifier:
            data_set = "" if word_before else "".join(DATA_SET.findall(match.lead)[-1:])
            if qualifier != data_set and not f".{keys}".endswith(f".{qualifier}"):
                continue

        label = _label(name, keys, word_before)
        longer_names = tuple(outcome for outcome in outcomes if outcome != name and outcome.endswith(name))
        if label.endswith(longer_names) or line.endswith(longer_names, 0, hit.end(1)):
            continue
        rank = len(brackets), bool(word_before)
        by_rank.setdefault(rank, []).append(match if qualifier else match._replace(label=label))
    return by_rank[min(by_rank)] if by_rank else []


def form_of(match: MetricMatch, stdout: bool, parameter_words: Collection[str]) -> str:
    """Return the form of a match: its stream, its sign and the words before it, such as `stdout : epoch val`."""
    return " ".join(["stdout" if stdout else "stderr", match.sign, *stable_words(match.lead, parameter_words)])


def words_of_form(form: str) -> list[str]:
    """Return the words of a form, without its stream and its sign."""
    return form.split()[2:]


def trailing_words(match: MetricMatch, parameter_words: Collection[str] = ()) -> list[str]:
    """Return the stable words after a match's value and unit, leaving out any further `name: value` pairs."""
    after = VALUE.sub("", match.tail, count=1) if parse_value(match.tail).unit else match.tail
    return stable_words(re.sub(r"""[\w./@-]+["']? *[:=] *\S+""", " ", after), parameter_words)


def stable_words(text: str, parameter_words: Collection[str] = ()) -> list[str]:
    """Return the words of a text that stay the same from trial to trial, in lower case.

    Numbers, dates and paths are left out, and so are the `parameter_words`: the names and options of the parameters.
    """
    words = re.findall(r"[^\W\d]\w*", VARYING_TEXT.sub(" ", text).lower())
    return [word for word in words if word not in parameter_words]


@lru_cache(maxsize=1024)
def _name_pattern(name: str) -> re.Pattern[str]:
    """Compile the search for a name and its sign. For `val.loss` or `val loss`, it also finds a plain `loss`."""
    endings = [name, *(name[separator.end() :] for separator in re.finditer(r"[. ](?=.)", name))]
    return re.compile(rf"{NAME_START}({'|'.join(map(re.escape, endings))}){SIGN}")


def _label(name: str, keys: str, word_before: str) -> str:
    """Return a metric's name after the keys that it is nested under, or else after the word before it, or else ""."""
    if keys:
        return f"{keys}.{name}"
    return f"{word_before} {name}" if word_before else ""


def _open_brackets(line: str, hits: list[re.Match[str]]) -> Iterator[list[str]]:
    """Yield, for each hit in a line, the brackets that are open there: each as the key whose value it is, or as ""."""
    tokens = BRACKET.finditer(line, 0, hits[-1].start() if hits else 0)
    token = next(tokens, None)
    opened: list[str] = []
    for hit in hits:
        while token and token.end() <= hit.start():
            key, opening, closing = token.groups()
            if opening:
                opened.append(key or "")
            elif closing:
                del opened[-1:]
            token = next(tokens, None)
        yield opened[-MAX_BRACKETS:]

"""Which of a metric's mentions is its result."""

from typing import NamedTuple

from botui.run.mentions import Mention


class Doubt(NamedTuple):
    """Two mentions, of which either may be meant. With `streams`, they are standard output's and standard error's."""

    first: Mention
    second: Mention
    streams: bool = False


class Choice:
    """The last mention is the result, unless its form says otherwise."""

    def __init__(self) -> None:
        self.has_number = False
        self._last: dict[bool, Mention] = {}  # of standard output and of standard error, the later one last
        self._plain: Mention | None = None  # the last number without a label
        self._labelled: dict[str, Mention] = {}  # the last numbers of the last two labels
        self._rival: Mention | None = None  # of the last mention
        self._alternates = self._has_top_key = self._has_bar = self.ignores_bars = False

    def offer(self, mention: Mention, stdout: bool) -> bool:
        """Whether it is a value of the metric, as far as is known yet."""
        form, is_number = mention.form, bool(mention.reading.number)
        rival = self._rival_of(mention) if form.label else None
        if self._is_aside(mention) or (rival and not is_number):
            return False
        self._last.pop(stdout, None)
        self._last[stdout], self._rival = mention, rival
        if is_number:
            self._note(mention)
        return self.has_number and not rival

    def result(self) -> Mention | Doubt | None:
        if not self._last:
            return None
        *_, (is_stdout, last) = self._last.items()
        if self._rival:
            return Doubt(self._rival, last)
        other = self._last.get(not is_stdout)
        if not other or not other.reading.number or last.reading.agrees_with(other.reading):
            return last
        if last.form.is_final != other.form.is_final:
            return last if last.form.is_final else other
        # Standard output may have been held back, so its coming last proves nothing.
        is_summary = other.bar is not None or (other.form.is_progress and other.form != last.form)
        return last if is_summary or not is_stdout else Doubt(last, other, streams=True)

    def _is_aside(self, mention: Mention) -> bool:
        form = mention.form
        if mention.is_word:  # it takes a number's place only in that number's own words
            is_alone = form.is_final or not (form.opening or form.is_key)
            return not self.has_number or not (is_alone or any(each.form == form for each in self._last.values()))
        is_echo = bool(form.label and self._plain and mention.reading.agrees_with(self._plain.reading))
        return is_echo or (form.is_nested and self._has_top_key) or (mention.bar is not None and self.ignores_bars)

    def _rival_of(self, mention: Mention) -> Mention | None:
        """A label has no rival if it is the only one, and any values without a label were progress that it sums up."""
        if others := [each for label, each in self._labelled.items() if label != mention.form.label]:
            return others[-1]
        return self._plain if self._plain and (self._alternates or not self._plain.form.is_progress) else None

    def _note(self, mention: Mention) -> None:
        form, self.has_number = mention.form, True
        self._has_top_key |= form.is_key and not form.is_nested
        self._has_bar |= mention.bar is not None
        self.ignores_bars |= self._has_bar and mention.bar is None and not self._rival
        if form.label:
            self._labelled.pop(form.label, None)
            self._labelled = dict([*list(self._labelled.items())[-1:], (form.label, mention)])
        else:
            self._plain, self._alternates = mention, bool(self._labelled)

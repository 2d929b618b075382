"""From a command's output to its trial's outcome."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from botui.core.arrays import Array
from botui.core.definition import Definition
from botui.core.events import Command, LineForm, Reduction, Told
from botui.core.goals import WALLTIME, Outcome
from botui.core.state import State
from botui.run.metrics import rule
from botui.run.metrics.forms import remark, words, words_of
from botui.run.metrics.rule import Choice, Series
from botui.run.metrics.scanner import BARE, Scanner
from botui.run.metrics.values import NUMBER, Reading
from botui.study import PRINTED, primary_outcomes, told_by_objective

CUT = "…"  # the first line of a transcript from which earlier ones are missing


@dataclass(frozen=True)
class Reader:
    """All that decides how a trial's output is read. It goes with the trial to wherever that runs."""

    definition: Definition
    patterns: Mapping[str, str] = field(default_factory=dict)
    result: Reduction | None = None
    forms: Mapping[str, Sequence[LineForm]] = field(default_factory=dict)  # by metric; the first that is printed counts
    numeric: Collection[str] = ()  # the outcomes that have had other numbers than 0 and 1, so that `no` is no result

    @classmethod
    def of(cls, state: State, command: Command, without: int | None = None) -> "Reader":
        """A metric's forms are the one that the user chose, and those that earlier trials of the command had."""
        forms = {name: {form: None} for name, form in command.answers.items() if form.result}
        for trial in (each for each in state.done if each.id >= command.since and each.id != without):
            for name, form in trial.forms.items():
                forms.setdefault(name, {})[form] = None
        patterns = {name: form.pattern for name, form in command.answers.items() if not form.result}
        known = {name: list(each) for name, each in forms.items()}
        numeric = [name for name in state.outcomes if state.of(name).has_other_numbers]
        return cls(state.definition, patterns | command.patterns, command.result, known, numeric)

    @property
    def printed(self) -> list[str]:
        """The outcomes that the command is to print."""
        return [name for name in self.definition.outcomes if name != WALLTIME]

    @property
    def leader(self) -> Outcome | None:
        """The outcome whose best step gives every result under --result best: the first that is printed."""
        return next((self.definition.outcomes[name] for name in self.printed), None)

    @property
    def followed(self) -> str:
        """The metric whose steps are a trial's curve: the first objective, if there is one."""
        return next((each.metric for each in self.definition.objectives), "")


class Output:
    """One trial's output, read as it comes.

    Give `feed` the bytes of each stream in their order, and then an empty block for each. Only then ask for the result.
    `on_steps` gets the new values of the first objective's curve, with NaN for one that is no number.
    """

    def __init__(self, reader: Reader, on_steps: Callable[[Sequence[float]], None] = lambda _: None) -> None:
        definition = reader.definition
        texts = (str(each) for name, parameter in definition.space.items() for each in (name, *parameter.options))
        self.reader, self.settings = reader, set(words(" ".join(texts)))
        self.scanner = Scanner(reader.printed, reader.patterns, _bare(definition), self.settings)
        self._on_steps = on_steps
        self._curve: Series | None = None
        self._sent = 0

    def feed(self, block: bytes, stdout: bool) -> None:
        """Until a trial has shown which lines are the curve, they are the first that repeat."""
        self.scanner.feed(block, stdout)
        found = self.scanner.found.get(self.reader.followed, {})
        if not self._curve or (self._curve.form == BARE and self.scanner.names_a_metric):
            known = [_like(form.curve, found.values()) for form in self.reader.forms.get(self.reader.followed, ())]
            curves = (each for each in known or found.values() if each and len(each.values) > 1)
            self._curve = next((each for each in curves if each.form != BARE or not self.scanner.names_a_metric), None)
            self._sent = 0
        if self._curve and self._sent < len(self._curve.values):
            self._on_steps(self._curve.values[self._sent :])
            self._sent = len(self._curve.values)

    def candidates(self, name: str) -> list[Series]:
        """Lines of only a number count if standard output ends with one, and names no metric."""
        found = [each for each in self.scanner.found[name].values() if each.lines]
        named = [each for each in found if each.form != BARE]
        is_bare = not self.scanner.names_a_metric and re.fullmatch(NUMBER, self.scanner.last_line[True])
        return [each for each in found if each.form == BARE] if is_bare and not any(e.values for e in named) else named

    def told(self, trial_id: int, duration: float) -> Told:
        """What the output says, if the command has ended well. With a question, it has a transcript."""
        definition = self.reader.definition
        chosen = self._chosen
        readings = self._readings(chosen)
        if WALLTIME in definition.outcomes:
            readings[WALLTIME] = Reading(repr(duration))
        plain = {name: each for name, each in readings.items() if each.is_number}
        garbled = {name: each.garbled for name, each in readings.items() if each.garbled}
        told = told_by_objective(
            trial_id, definition, {name: each.value for name, each in plain.items()}, PRINTED, garbled
        )
        if told.failure == "not-finite":
            name = next(name for name in definition.outcomes if name in plain and name not in told.metrics)
            told = replace(told, reason=f"{name} was {plain[name].number[:20]}")
        printed = [name for name in self.reader.printed if name in chosen]
        told = replace(
            told,
            units={name: plain[name].unit for name in told.metrics},
            lines={name: readings[name].line for name in printed},
            forms={name: self.form(chosen[name]) for name in printed if name in told.metrics and self._settles(name)},
        )
        if asked := self.undecided():
            reason = f"it is not clear which line gives {asked[0]}"
            return replace(
                told, failure="no-metric", reason=reason, lacking=(), unread={}, transcript=self._transcript()
            )
        return told

    def undecided(self) -> list[str]:
        """The outcomes for which only the user can tell which line is the result."""
        return [name for name in self.reader.printed if self.candidates(name) and name not in self._chosen]

    def form(self, choice: Choice) -> LineForm:
        """How later trials know the same lines again."""
        result = choice.result
        is_step = len(result.values) > 1 or rule.counts(result.first.line).steps
        after = remark(result.first, self.settings) if result.values else []  # or else the value is itself a word
        return LineForm(result.form, choice.curve.form, None if is_step else " ".join(after))

    @cached_property
    def _chosen(self) -> dict[str, Choice]:
        """By metric, the lines that give its result, where that needs no question."""
        return {name: each for name in self.scanner.found if self.candidates(name) and (each := self._choice(name))}

    def _choice(self, name: str) -> Choice | None:
        """The lines of a form that the study knows, or else those that the rule picks. None is a question."""
        found, metrics = self.candidates(name), self.reader.printed
        known = self.reader.forms.get(name, ())
        passed_over = [words_of(each) for form in known for each in form.passed_over]
        for form in known:
            series = _like(form.result, found)
            if series and (form.remark is None or self.reader.result or rule.is_curve(series, metrics)):
                if (curve := _like(form.curve, found) or series) is series:
                    others = [each for each in found if words_of(each.form) not in passed_over]
                    series = curve = rule.continued(series, others)
                return Choice(series, curve)
        if name in self.reader.patterns:
            return Choice(found[0], found[0])
        if len(found) > 1 and not any(each.values for each in found):  # they may say yes or no
            said = {reading.number: each for each in found if (reading := self._reading(name, each)).is_number}
            if said:
                return None if len(said) > 1 else Choice(*[*said.values()] * 2)
        has_failed = not any(each.values and math.isfinite(each.values[-1]) for each in found)
        choice = rule.choose(found, metrics, bool(self.reader.result))
        return choice or (Choice(found[0], found[0]) if has_failed else None)

    def _settles(self, name: str) -> bool:
        """Whether this trial shows a metric's form. Several forms that said the same may yet differ in a later one."""
        found = [each.values.tobytes() for each in self.candidates(name) if each.values]
        is_echoed = len(found) > 1 and len(set(found)) == 1 and name not in self.reader.forms
        return not is_echoed and name not in self.reader.patterns

    def _readings(self, chosen: Mapping[str, Choice]) -> dict[str, Reading]:
        """Under --result best, every metric is taken at the step where the first outcome is best."""
        result = self.reader.result
        best, length = 0, 0
        if result == "best" and (leader := self.reader.leader) and leader.metric in chosen:
            values = np.array(chosen[leader.metric].curve.values)
            best, length = best_step(leader, values), len(values)
        readings = {}
        for name, (series, curve) in chosen.items():
            is_chosen_alone = any(form.pattern for form in self.reader.forms.get(name, ())) and series is not curve
            steps = len(curve.values)
            if steps < 2 or is_chosen_alone or not (result == "mean" or steps == length):
                readings[name] = self._reading(name, series)
                continue
            last = self.scanner.reading(name, curve)
            value = sum(curve.values) / steps if result == "mean" else curve.values[best]
            garbled = "its unit changes" if len(curve.units - {""}) > 1 else ""
            readings[name] = Reading(
                repr(value),
                last.unit,
                garbled,
                f"{last.line} (the {result} of {steps:,} lines, of which this is the last)",
            )
        return readings

    def _reading(self, name: str, series: Series) -> Reading:
        reading = self.scanner.reading(name, series)
        return reading if name in self.reader.numeric or series.values else reading.as_pass_or_fail()

    def _transcript(self) -> tuple[str, ...]:
        """The first and the latest lines of all outcomes, in their order, each after the number of its stream."""
        found = [series for name in self.reader.printed for series in self.candidates(name)]
        lines: dict[int, str] = {}
        for series in found:
            first = [] if series.is_whole else [(series.began, series.first.line)]
            lines |= {
                at: f"{2 if series.form.startswith('stderr') else 1}>{line}" for at, line in (*first, *series.lines)
            }
        return (*[CUT] * (not all(each.is_whole for each in found)), *(lines[at] for at in sorted(lines)))


def best_step(outcome: Outcome, curve: Array) -> int:
    """The index of a curve's best finite value, or 0 if it has none."""
    losses = outcome.losses(curve)
    return int(np.where(np.isfinite(losses), losses, np.inf).argmin()) if len(curve) else 0


def _like(form: str, found: Iterable[Series]) -> Series | None:
    """The lines of a form, or failing those, any that have its words on another stream or with another sign."""
    alike = (each for each in found if words_of(each.form) == words_of(form))
    return max(alike, key=lambda each: (bool(each.values), each.form == form), default=None)


def _bare(definition: Definition) -> str | None:
    """The outcome that a number without a name stands for: the one objective, or the one outcome, walltime aside."""
    choices = ({*names} - {WALLTIME} for names in (primary_outcomes(definition), definition.outcomes))
    return next((names.pop() for names in choices if len(names) == 1), None)

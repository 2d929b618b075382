"""Reading earlier trials' output again, so that all of a study's results are read by the same rule.

Asking which line of a command's output is its result, and keeping the answer.
"""

import logging
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from botui.core import words
from botui.core.definition import Change
from botui.core.errors import BotuiError
from botui.core.events import Command, LineForm, Reduction, Told
from botui.core.goals import WALLTIME, outcomes_of
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.run import logs
from botui.run.metrics import rule
from botui.run.metrics.forms import BAR, MASKED, NESTED, NESTED_IN_PATTERN, Mention, mentions, words_of
from botui.run.metrics.output import CUT, Output, Reader, best_step
from botui.run.metrics.rule import Choice, Series
from botui.run.metrics.scanner import KEPT_LINES
from botui.study import CurveReporter, ImportedTable, ImportReport, Store, define_from, retold
from botui.study.running import RunControl


def redefine(
    draft: Store, change: Change, sources: Sequence[ImportedTable], command: Command | None = None
) -> list[ImportReport]:
    """Begin or revise a study that may have run a command, and take in some tables.

    A metric that becomes an outcome is first sought in the earlier trials' output, as `command` would seek it.
    """
    if (old := draft.journal.read()) and (command := command or old.command):
        whole = change.after(old.definition)
        goals = replace(old.definition, objectives=whole.objectives or (), require=whole.require or ())
        if new := outcomes_of(goals.objectives, goals.require).keys() - old.outcomes.keys():
            known = Reader.of(old, command)
            again(draft, Reader(goals, known.patterns, known.result, known.forms), new)
    brought = define_from(draft, change, sources)
    if old and old.command and old.command.result == "best":
        before, now = Reader.of(old, old.command), Reader.of(draft.state, old.command)
        if before.leader != now.leader:
            under_new_result(draft, now)
    return brought


def again(store: Store, reader: Reader, names: Collection[str], has_new_answer: bool = False) -> None:
    """Read some metrics anew in each finished trial whose form for them is not known, or that a new answer fits.

    Where only the end of a trial's output is left, that gives a last value, and what it lacks stays as it was recorded.
    """
    for trial in _finished(store.state):
        whole = logs.whole(Path(store.journal.name), trial)
        told = _replayed(reader, trial, whole or trial.output.partition("\n")[2])
        sought = [name for name in names if name not in trial.forms]
        if has_new_answer:
            sought += [name for name in names if name in told.metrics and (whole or name in reader.patterns)]
        if whole is None and reader.result in (None, "last"):
            sought = [name for name in sought if name in told.lines or name == WALLTIME]
        elif whole is None:
            told = replace(told, metrics={name: each for name, each in told.metrics.items() if name == WALLTIME})
        _amend(store, trial, told, sought)


def under_new_result(store: Store, reader: Reader) -> None:
    """Give each finished trial the last, best or mean of its curve, from its output or else from the saved curve."""
    state = store.state
    for trial in _finished(state):
        names = [name for name in reader.printed if name in trial.lines and name in trial.metrics]
        told = _replayed(reader, trial, logs.whole(Path(store.journal.name), trial) or "")
        if names == [reader.followed] and not told.lines and len(trial.steps) == max(trial.steps, default=0):
            curve = np.array(trial.curve if state.has_curve(trial) else [trial.metrics[names[0]]])
            best = curve[best_step(state.outcomes[names[0]], curve)]
            value = float({"best": best, "mean": curve.mean(), "last": curve[-1]}[reader.result or "last"])
            told = retold(trial, metrics={names[0]: value} if np.isfinite(value) else {})
        if not told.metrics.keys() >= {*names}:
            cause = f"What is kept of trial {trial.id} does not give the {reader.result} of its curve"
            raise BotuiError(f"{cause}; give another --study with this --result.")
        _amend(store, trial, told, told.metrics.keys() - {WALLTIME})


def settle(store: Store, reader: Reader) -> None:
    """Read each trial that raised a question again. One whose kept output does not give its result runs again."""
    for trial in store.state.in_question:
        reporter, is_cut = CurveReporter(trial.id), trial.transcript[0] == CUT
        told = of_transcript(reader, trial, None if is_cut else reporter).told(trial.id, trial.duration or 0.0)
        if told.transcript:
            continue
        if told.failure == "no-metric" or (is_cut and reader.result in ("best", "mean")):
            reporter = CurveReporter(trial.id)
            told = _replayed(reader, trial, logs.whole(Path(store.journal.name), trial) or "", reporter)
        if told.failure == "no-metric":
            logging.getLogger("botui").warning("Trial %d runs again: what is kept of it lacks its result.", trial.id)
            RunControl(store).run_again([trial.id])
            continue
        others = {name: value for name, value in trial.metrics.items() if name not in reader.definition.outcomes}
        kept = {name: getattr(trial, name) for name in ("duration", "exit_status", "output")}
        told = replace(told, metrics=others | told.metrics, units=trial.units | told.units, **kept)
        RunControl(store).amend(reporter.finished(told))


def of_transcript(reader: Reader, trial: TrialRecord, reporter: CurveReporter | None = None) -> Output:
    """The output of a trial that raised a question, as far as the trial has kept it."""
    output = Output(reader, (reporter or CurveReporter(trial.id)).extend)
    for line in (each for each in trial.transcript if each != CUT):
        output.feed(line[2:].encode() + b"\n", stdout=line[0] == "1")
    return output


def _replayed(reader: Reader, trial: TrialRecord, text: str, reporter: CurveReporter | None = None) -> Told:
    """A trial's outcome by some kept output, which has both streams in one."""
    output = Output(reader, (reporter or CurveReporter(trial.id)).extend)
    output.feed(text.encode() + b"\n", stdout=True)
    output.feed(b"", stdout=True)
    return replace(output.told(trial.id, trial.duration or 0.0), forms={})


def _amend(store: Store, trial: TrialRecord, told: Told, names: Collection[str]) -> None:
    """Take some metrics from a new reading. A result that was told by hand has no unit, and stands."""
    read = {name for name in names if name in trial.units or name not in trial.metrics}
    old = {key: getattr(trial, key) for key in ("metrics", "units", "lines")}
    kept = {key: {name: each for name, each in old[key].items() if name not in read} for key in old}
    new = {key: kept[key] | {name: each for name, each in getattr(told, key).items() if name in read} for key in old}
    if new["metrics"] and new != old:
        RunControl(store).amend(retold(trial, **new))


def _finished(state: State) -> list[TrialRecord]:
    return [trial for trial in state.trials.values() if trial.state == "done" and trial.exit_status is not None]


MAX_OPTIONS = 12
MAX_ITEMS = 6  # lines of a list, up to which each is offered alone


@dataclass(frozen=True)
class Option:
    """One answer to a question."""

    line: str  # as the command printed it
    note: str  # what is taken of such lines
    flags: str  # that give this answer on the command line
    form: LineForm
    result: Reduction | None = None


@dataclass(frozen=True)
class Question:
    trial: TrialRecord
    metric: str
    options: list[Option]
    has_answer: bool  # for lines that this trial did not print

    @property
    def text(self) -> str:
        return f"Which line of trial {self.trial.id} gives {self.metric}?"

    @property
    def message(self) -> str:
        """The question for a user who has no screen."""
        lines = (f"  {each.line}  ({each.note})\n      {each.flags}" for each in self.options)
        how = "Run this again with the option that is under it. The trial is kept, and so is your answer."
        if self.has_answer:
            how += " Leave out the --pattern of your earlier answer, which still holds for its own lines."
        return "\n".join([f"{self.text} {how}", *lines])


def open_question(state: State) -> Question | None:
    """The question that has stopped a study's run, until it is answered."""
    for trial in state.in_question:
        assert state.command
        output = of_transcript(Reader.of(state, state.command), trial)
        if metrics := output.undecided():
            options = list(_options(output, metrics[0]))[-MAX_OPTIONS:]
            return Question(trial, metrics[0], options, metrics[0] in state.command.answers)
    return None


def answer(store: Store, question: Question, option: Option) -> None:
    """Keep an answer with the study, and read its trials by it."""

    def keep(draft: Store) -> None:
        old = draft.state.command
        assert old
        command = replace(old, answers=old.answers | {question.metric: option.form}, result=option.result or old.result)
        RunControl(draft).measure_with(command)
        catch_up(draft, old)

    store.all_or_nothing(keep)


def catch_up(store: Store, old: Command | None) -> None:
    """Read the earlier trials again, in whatever the study's command now differs from the `old` one."""
    command = store.state.command
    assert command
    if old and (answered := [name for name, form in command.answers.items() if old.answers.get(name) != form]):
        again(store, Reader.of(store.state, command), answered, has_new_answer=True)
    if old and (old.result or "last") != (command.result or "last"):
        under_new_result(store, Reader.of(store.state, command))
    settle(store, Reader.of(store.state, command))


def with_answers(command: Command, state: State | None, may_correct: bool = False) -> Command:
    """A command line with the answers that its study has kept.

    A --pattern for a metric in question is a new answer. With `may_correct`, so is one for a metric that has an answer.
    """
    if not (state and state.command):
        return command
    answers = dict(state.command.answers)
    new = {name: regex for name, regex in command.patterns.items() if regex != answers.get(name, LineForm()).pattern}
    answers |= {name: LineForm(pattern=regex) for name, regex in new.items() if may_correct and name in answers}
    if new and (question := open_question(state)) and (pattern := new.get(question.metric)):
        offered = {each.form.pattern: each.form for each in question.options}
        answers[question.metric] = offered.get(pattern, LineForm(pattern=pattern))
    answers = {name: form for name, form in answers.items() if command.patterns.get(name, form.pattern) == form.pattern}
    patterns = {name: regex for name, regex in command.patterns.items() if name not in answers}
    result = command.result or state.command.result
    return replace(command, patterns=patterns, answers=answers, result=result, since=state.command.since)


def change_of_form(state: State, trial: TrialRecord) -> str | None:
    """Why a finished trial cannot be compared with the earlier ones, if it gave an outcome only in another form."""
    assert state.command
    known = Reader.of(state, state.command, without=trial.id).forms
    for name, form in trial.forms.items():
        same = (each for each in known.get(name, ()) if words_of(each.result) == words_of(form.result))
        if name in known and not any(None in (each.remark, form.remark) or each.remark == form.remark for each in same):
            before = [each for each in state.done if name in each.lines and each.id != trial.id][-1:]
            then = "".join(f", but trial {each.id} as {each.lines[name]!r}" for each in before) or ", in a new form"
            return (
                f"Trial {trial.id} gave {name} as {trial.lines[name]!r}{then}, so it is ignored; "
                "if both lines measure the same, run this again with --resume, or with --resume and a --pattern that "
                "fits all such lines. Otherwise mend the command."
            )
    return None


def _options(output: Output, metric: str) -> Iterator[Option]:
    found = [each for each in output.candidates(metric) if each.values]
    printed = output.reader.printed
    curves = [each for each in found if len(each.values) > 1 and rule.is_curve(each, printed)]
    with_curves = [name for name in printed if name != metric and any(e.values[1:] for e in output.candidates(name))]
    for series in found:
        last, count = output.scanner.reading(metric, series), len(series.values)
        line, value = last.line, last.garbled or last.number
        curve = curves[0] if count == 1 and len(curves) == 1 else series
        form = replace(
            output.form(Choice(series, curve)),
            pattern=_pattern(series.first, output.settings),
            passed_over=tuple(each.form for each in found if each is not series),
        )
        if series.form.startswith("stderr") and series.form.replace("stderr", "stdout", 1) in (
            each.form for each in found
        ):
            value, form = f"{value} on standard error", replace(form, pattern=form.pattern + "(?#stderr)")
        flag = _flag(metric, form.pattern)
        if count == 1 or series in curves:
            notes = [value, series.first.label, f"the last of {count:,} steps" * (count > 1)]
            yield Option(line, ", ".join(filter(None, notes)), flag, form)
            continue
        yield from _items(output, metric, series)
        is_cut = count > KEPT_LINES
        lines = "all such lines" if is_cut else f"{count:,} such lines"
        mean = f"{words.number(sum(series.values) / count)}, " * (not is_cut) + f"the mean of {lines}"
        mean += ", early steps included" * bool(rule.counts(series.first.line).steps)
        mean += "".join(f"; {name} is then averaged too" for name in with_curves)
        results: dict[Reduction, str] = {"mean": mean, "last": f"{value}, the last of {lines}"}
        needs_pattern = len(found) > 1 or not rule.is_list(series)
        for result, note in results.items():
            yield Option(line, note, f"{flag} " * needs_pattern + f"--result {result}", form, result)


def _items(output: Output, metric: str, series: Series) -> Iterator[Option]:
    """An option for each line of a short list, such as p50 and p99."""
    lines = {_pattern(each, output.settings, True): line for _, line in series.lines for each in mentions(line, metric)}
    for pattern, line in lines.items() if 1 < len(lines) <= MAX_ITEMS else ():
        if longer := [each.removeprefix(pattern) for each in lines if each != pattern and each.startswith(pattern)]:
            pattern += rf"(?!\S|{'|'.join(longer)})"
        shown = words.printable(line).strip()[:200]
        yield Option(shown, "lines like this one alone", _flag(metric, pattern), LineForm(pattern=pattern))


def _flag(metric: str, pattern: str) -> str:
    return f"--pattern {shlex.quote(f'{metric}={pattern}')}"


def _pattern(mention: Mention, settings: Collection[str], is_item: bool = False) -> str:
    """A regular expression for the lines of a mention's form. That of a list's item has what tells it apart."""
    keys, _, line = mention.line.rpartition(NESTED)
    cut = len(mention.line) - len(line)
    lead, name = line[: mention.start - cut], mention.line[mention.start : mention.value_start]
    items = rule.counts(line).items.items() if is_item else ()
    counted = {
        token
        for word, n in items
        for each in re.findall(rf"(?i)\S*{word}\W*_?{n}\b\S*", line)
        for token in each.split()
    }
    counted |= {*rule.PATH.findall(line)} if is_item else set()

    def spelt(token: re.Match[str]) -> str:
        varies = MASKED.search(token[0]) or any(word in settings for word in re.findall(r"\w+", token[0].lower()))
        return r"\S+" if varies and token[0] not in counted else _escaped(token[0])

    before = re.sub(r"\S+", spelt, lead)
    if re.search(rf"{BAR}|━", lead):  # a bar has more or fewer parts as it grows
        before = re.sub(r"\\S\+.*\\S\+", ".*", before).lstrip()
    after = re.sub(r"\S+", spelt, re.sub(r"^\S*", "", mention.tail).rstrip()) if is_item else ""
    under = _escaped(keys) + NESTED_IN_PATTERN if keys else ""
    pattern = rf"^{under}{before}{_escaped(name)}(\S+){after}"
    return re.sub(r"\s+(?=\\S\+|\(\\S\+)|(?<=\\S\+)\s+|\t", r"\\s+", pattern)


def _escaped(text: str) -> str:
    """As `re.escape` gives it, but easy to read and to quote for a shell."""
    return re.sub(r"[][(){}.*+?^$|\\]", r"\\\g<0>", text).replace("'", ".")

"""Asking which line of a command's output is its result, and keeping the answer.

A question is not stored. `open_question` derives it from the transcript of a trial whose result the rule could not
choose. Each of its options can be picked on the screen, which calls `keep_answer`, or be copied to the command line as
a `--pattern` or a `--result`, which `with_kept_answers` recognises. Either way the answer is kept in the study's
command.
"""

import re
import shlex
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from botui.core import words
from botui.core.events import Command, LineForm, Reduction
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.run.metrics import rule
from botui.run.metrics.forms import PROGRESS_BAR, VARYING_TEXT, MetricMatch, find_matches, words_of_form
from botui.run.metrics.lines import END_OF_KEYS, END_OF_KEYS_IN_PATTERN
from botui.run.metrics.output import OutputReader, ReadingRules
from botui.run.metrics.reread import replay_transcript, reread_for_new_command
from botui.run.metrics.rule import ChosenLines, LineGroup
from botui.run.metrics.scanner import KEPT_OUTCOME_LINES
from botui.study import Store
from botui.study.running import RunControl

MAX_OPTIONS = 12  # in a question. If there are more, the last ones are offered
MAX_LIST_ITEMS = 6  # distinct lines in a list, up to which each is offered alone


@dataclass(frozen=True)
class AnswerOption:
    """One of the answers that a question offers."""

    line: str  # an example of the lines that it chooses, as the command printed it
    note: str  # which value is taken from such lines, in words
    flags: str  # the command-line options that give this answer
    form: LineForm  # what the study keeps of the answer
    result: Reduction | None = None  # the --result that the answer sets, if any


@dataclass(frozen=True)
class Question:
    """The question of which line of a trial's output gives a metric, with the answers on offer."""

    trial: TrialRecord
    metric: str
    options: list[AnswerOption]
    has_earlier_answer: bool  # whether the user has chosen lines for the metric before, which this trial did not print

    @property
    def text(self) -> str:
        """The question in one sentence."""
        return f"Which line of trial {self.trial.id} gives {self.metric}?"

    @property
    def message(self) -> str:
        """The question for a user who has no screen, with each option and the flags to copy."""
        options = (f"  {option.line}  ({option.note})\n      {option.flags}" for option in self.options)
        advice = "Run this again with the option that is under it. The trial is kept, and so is your answer."
        if self.has_earlier_answer:
            advice += " Leave out the --pattern of your earlier answer, which still holds for its own lines."
        return "\n".join([f"{self.text} {advice}", *options])


def open_question(state: State) -> Question | None:
    """Return the question that has stopped a study's run, or None if no question awaits an answer."""
    for trial in state.awaiting_line_choice:
        assert state.command
        output = replay_transcript(ReadingRules.of(state, state.command), trial)
        if undecided := output.undecided_outcomes():
            metric = undecided[0]
            options = list(answer_options(output, metric))[-MAX_OPTIONS:]
            return Question(trial, metric, options, has_earlier_answer=metric in state.command.answers)
    return None


def keep_answer(store: Store, question: Question, option: AnswerOption) -> None:
    """Keep the answer to a question with the study, and read the study's trials again by it."""

    def keep(draft: Store) -> None:
        old = draft.state.command
        assert old
        command = replace(old, answers=old.answers | {question.metric: option.form}, result=option.result or old.result)
        RunControl(draft).set_command(command)
        reread_for_new_command(draft, old)

    store.all_or_nothing(keep)


def with_kept_answers(command: Command, state: State | None, may_correct: bool = False) -> Command:
    """Merge into a newly typed command what its study has kept: the user's answers, `result` and `since`.

    A --pattern for the metric in question becomes a new answer, and one that repeats an answer is absorbed by it.
    Another --pattern for a metric that has an answer corrects that answer with `may_correct`, and otherwise drops it.
    """
    if not (state and state.command):
        return command
    answers = dict(state.command.answers)
    new_patterns = {
        metric: regex for metric, regex in command.patterns.items() if regex != answers.get(metric, LineForm()).pattern
    }
    if may_correct:
        answers |= {metric: LineForm(pattern=regex) for metric, regex in new_patterns.items() if metric in answers}
    question = open_question(state) if new_patterns else None
    if question and (regex := new_patterns.get(question.metric)):
        offered = {option.form.pattern: option.form for option in question.options}
        answers[question.metric] = offered.get(regex, LineForm(pattern=regex))
    answers = {name: form for name, form in answers.items() if command.patterns.get(name, form.pattern) == form.pattern}
    return replace(
        command,
        patterns={metric: regex for metric, regex in command.patterns.items() if metric not in answers},
        answers=answers,
        result=command.result or state.command.result,
        since=state.command.since,
    )


def form_change_message(state: State, trial: TrialRecord) -> str | None:
    """Return a message for the user if a finished trial gave an outcome only in a form that the study does not know.

    Such a result may measure something else, so it cannot be compared with the earlier ones until the user says so.
    """
    assert state.command
    known_forms = ReadingRules.of(state, state.command, without_trial=trial.id).forms
    for metric, form in trial.forms.items():
        if metric not in known_forms or any(_is_same_form(known, form) for known in known_forms[metric]):
            continue
        others = [other for other in state.done if metric in other.lines and other.id != trial.id]
        contrast = f", but trial {others[-1].id} as {others[-1].lines[metric]!r}" if others else ", in a new form"
        return (
            f"Trial {trial.id} gave {metric} as {trial.lines[metric]!r}{contrast}, so it is ignored; "
            "if both lines measure the same, run this again with --resume, or with --resume and a --pattern that "
            "fits all such lines. Otherwise mend the command."
        )
    return None


def _is_same_form(one: LineForm, other: LineForm) -> bool:
    """Whether two results' lines have the same words before the metric and, if neither is a step, after its value."""
    same_remark = one.remark is None or other.remark is None or one.remark == other.remark
    return words_of_form(one.result) == words_of_form(other.result) and same_remark


def answer_options(output: OutputReader, metric: str) -> Iterator[AnswerOption]:
    """Yield the possible answers to which line gives a metric, form by form.

    A single line or a curve is one option. Any other group offers each of its lines, its mean and its last value.
    """
    groups = [group for group in output.candidates(metric) if group.values]
    outcomes = output.rules.printed_outcomes
    curves = [group for group in groups if len(group.values) > 1 and rule.is_curve(group, outcomes)]
    for group in groups:
        count = len(group.values)
        last = output.scanner.last_value(metric, group)
        value = last.garbled or last.number
        pattern = pattern_for(group.first, output.parameter_words)
        stdout_twin = group.form.replace("stderr", "stdout", 1)
        if group.form.startswith("stderr") and any(other.form == stdout_twin for other in groups):
            value += " on standard error"
            pattern += "(?#stderr)"  # a comment, by which `with_kept_answers` tells the two options apart
        form = replace(
            output.line_form(ChosenLines(group, curve=curves[0] if count == 1 and len(curves) == 1 else group)),
            pattern=pattern,
            passed_over=tuple(other.form for other in groups if other is not group),
        )
        flag = _pattern_flag(metric, pattern)

        if count == 1 or group in curves:
            notes = [value, group.first.label, f"the last of {count:,} steps" if count > 1 else ""]
            yield AnswerOption(last.line, ", ".join(filter(None, notes)), flag, form)
            continue
        yield from _item_options(output, metric, group)
        prefix = f"{flag} " if len(groups) > 1 or not rule.is_list(group) else ""
        for result, note in _reduction_notes(output, metric, group, value).items():
            yield AnswerOption(last.line, note, f"{prefix}--result {result}", form, result)


def _reduction_notes(output: OutputReader, metric: str, group: LineGroup, last_value: str) -> dict[Reduction, str]:
    """Say in words what `--result mean` and `--result last` would take from a group, and what else a mean changes."""
    count = len(group.values)
    if count > KEPT_OUTCOME_LINES:  # the transcript has been truncated, so neither the count nor the mean is known
        lines = "all such lines"
        mean = f"the mean of {lines}"
    else:
        lines = f"{count:,} such lines"
        mean = f"{words.number(sum(group.values) / count)}, the mean of {lines}"
    if rule.counters_of(group.first.line).steps:
        mean += ", early steps included"
    for outcome in output.rules.printed_outcomes:
        if outcome != metric and any(len(other.values) > 1 for other in output.candidates(outcome)):
            mean += f"; {outcome} is then averaged too"
    return {"mean": mean, "last": f"{last_value}, the last of {lines}"}


def _item_options(output: OutputReader, metric: str, group: LineGroup) -> Iterator[AnswerOption]:
    """Yield an option for each distinct line of a short list, such as one for p50 and one for p99."""
    line_by_pattern = {
        pattern_for(match, output.parameter_words, is_list_item=True): line
        for _, line in group.lines
        for match in find_matches(line, metric)
    }
    if not 1 < len(line_by_pattern) <= MAX_LIST_ITEMS:
        return
    for pattern, line in line_by_pattern.items():
        longer = [other for other in line_by_pattern if other != pattern and other.startswith(pattern)]
        if longer:  # the pattern must not match the lines that only add something at the end
            pattern += rf"(?!\S|{'|'.join(other.removeprefix(pattern) for other in longer)})"
        shown = words.printable(line).strip()[:200]
        yield AnswerOption(
            shown, "lines like this one alone", _pattern_flag(metric, pattern), LineForm(pattern=pattern)
        )


def _pattern_flag(metric: str, pattern: str) -> str:
    """Return the `--pattern` option that gives a metric this pattern, quoted for a shell."""
    return f"--pattern {shlex.quote(f'{metric}={pattern}')}"


def pattern_for(
    match: MetricMatch, parameter_words: Collection[str], is_list_item: bool = False, is_whole_line: bool = False
) -> str:
    """Write a regular expression that finds the metric in the lines of a match's form, with wildcards for what varies.

    With `is_list_item` it is to find only one line of a list. So it keeps that line's counted items, such as `class 1`,
    its paths, and the words after its value. With `is_whole_line` it spells out the line to its end.
    """
    keys, _, line = match.line.rpartition(END_OF_KEYS)
    line_start = len(match.line) - len(line)
    lead = line[: match.name_start - line_start]
    name_and_sign = match.line[match.name_start : match.value_start]
    literal_tokens = _item_tokens(line) if is_list_item else set()

    def generalise(token: re.Match[str]) -> str:
        names_parameter = any(word in parameter_words for word in re.findall(r"\w+", token[0].lower()))
        varies = VARYING_TEXT.search(token[0]) or names_parameter
        return r"\S+" if varies and token[0] not in literal_tokens else _escape(token[0])

    nesting = _escape(keys) + END_OF_KEYS_IN_PATTERN if keys else ""
    before = re.sub(r"\S+", generalise, lead)
    if re.search(rf"{PROGRESS_BAR}|━", lead):  # a bar has more or fewer parts as it grows
        before = re.sub(r"\\S\+.*\\S\+", ".*", before).lstrip()
    after_value = re.sub(r"^\S*", "", match.tail).rstrip()
    after = re.sub(r"\S+", generalise, after_value) if is_list_item or is_whole_line else ""
    end = r"\s*$" if is_whole_line else ""
    pattern = rf"^{nesting}{before}{_escape(name_and_sign)}(\S+){after}{end}"
    # Numbers are often padded, so any white space will do beside a wildcard, and in place of a tab.
    return re.sub(r"\s+(?=\\S\+|\(\\S\+)|(?<=\\S\+)\s+|\t", r"\\s+", pattern)


def _item_tokens(line: str) -> set[str]:
    """Return the space-separated tokens that tell a line from the others of its list: counted items and paths."""
    tokens = set(rule.PATH.findall(line))
    for word, number in rule.counters_of(line).items.items():
        for phrase in re.findall(rf"(?i)\S*{word}\W*_?{number}\b\S*", line):
            tokens.update(phrase.split())
    return tokens


def _escape(text: str) -> str:
    """Escape a text for a regular expression that is easy to read and to quote: spaces stay, and ' becomes a dot."""
    return re.sub(r"[][(){}.*+?^$|\\]", r"\\\g<0>", text).replace("'", ".")

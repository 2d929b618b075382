"""Changing a study from a form: its definition and budget as texts, and the edit that two sets of those texts spell.

Only what differs between the texts that were shown and those that were typed is applied. So an edit does not undo what
another process has changed since the form was opened.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar, cast

import click

from botui.core import words
from botui.core.definition import Change
from botui.core.errors import BotuiError, join_with_and
from botui.core.goals import Objective
from botui.core.space.settings import Space
from botui.core.space.spec import parse_duration, parse_parameter, write_parameter
from botui.core.state import State
from botui.request.options import DefinitionFlags, parse_change, run_parameters
from botui.request.study import apply_definition
from botui.request.sweep_writer import as_duration
from botui.run.control import clear_runner_log
from botui.run.prepare.options import RunOptions
from botui.study import RevisionConflict, Store, why_not_stoppable
from botui.study.running import RunControl, is_overtime

OBJECTIVE_NAMES = "minimize", "maximize", "target"  # the options that give an objective
FIELD_WORDS = {  # the ways out that messages give as flags, and the same for a form
    "limit it with --where (or where=)": "put it in Limit",
    "require it with --require (or require=)": "put it in Requirement",
    "add --read": "put in Read",
    "--start: ": "",
    "as in --match": "in Match, as in",
    " (or match=)": "",
    "--match is": "Match is",
    "with --like (or like=)": "in Like",
}

T = TypeVar("T")


@dataclass(frozen=True)
class StudyTexts:
    """All that an edit can change, as it is typed. In a list, an empty text stands for nothing."""

    parameters: dict[str, str]  # by name, what follows `-p NAME=`
    goals: Sequence[str]  # each objective, such as "minimize loss" or "target viscosity=300"
    require: Sequence[str]
    where: Sequence[str]
    trials: str  # the budget's total, or empty for no limit
    time: str  # the budget's time, or empty for no limit or one that has passed

    @classmethod
    def of(cls, state: State) -> "StudyTexts":
        """The texts of a study as it stands."""
        definition, budget = state.definition, state.budget
        return cls(
            parameters={name: write_parameter(parameter) for name, parameter in state.space.items()},
            goals=[_write_goal(objective) for objective in definition.objectives],
            require=definition.require,
            where=definition.where,
            trials=str(budget.total) if budget and not budget.is_open_ended else "",
            time=(as_duration(budget.seconds) or "") if budget and not is_overtime(state) else "",
        )


def edit_study(store: Store, shown: StudyTexts, typed: StudyTexts) -> RunOptions | None:
    """Apply what differs between two sets of texts to a study: all of it, or none if that raises `BotuiError`.

    Returns the options that say what was changed, or None if nothing was. In them, a lifted limit of the budget is 0.
    """
    space = _changed_parameters(shown, typed)
    trials = None if typed.trials.strip() == shown.trials else _parse_total(typed.trials.strip())
    time = None if typed.time.strip() == shown.time else parse_duration(typed.time.strip()) if typed.time.strip() else 0
    if (trials, time) != (None, None) and not (typed.trials.strip() or typed.time.strip()):
        raise BotuiError("Give a number of trials, or a time, or both.")

    def apply(draft: Store) -> RunOptions | None:
        state, control = draft.state, RunControl(draft)
        if state.is_confirming and draft.runners.live():
            raise BotuiError("A confirmation has begun, so nothing was changed; wait for its end.")
        definition = state.definition
        change = Change(
            space=space,
            objectives=_merged(definition.objectives, shown.goals, typed.goals, _parse_goal),
            require=_merged(definition.require, shown.require, typed.require, str),
            where=_merged(definition.where, shown.where, typed.where, str),
        )
        if change != Change():
            apply_definition(draft, RunOptions(change=change), update=True)
            if state.command and state.command.stop_early and (cause := why_not_stoppable(draft.state.definition)):
                raise BotuiError(f"Stopping early {cause}; first run the study again with --no-stop-early.")
            if state.stopped and not state.done and change.objectives:  # its reason was about the old goals
                control.clear_stop()
        if time is not None:
            control.change_time(time or None)
        if trials is not None:
            control.change_total(trials or None)
        edit = RunOptions(change=change, trials=trials, time=time)
        return None if edit == RunOptions() else edit

    try:
        edit = store.all_or_nothing(apply)
    except RevisionConflict as conflict:
        raise BotuiError(f"{conflict.cause}.") from None
    except BotuiError as error:
        raise BotuiError(for_form(error)) from None
    if edit and edit.change.objectives is not None and store.journal.path:
        clear_runner_log(store)  # its warnings went by the old goals
    return edit


def for_form(error: BotuiError) -> str:
    """An error's message, with a form's fields in place of the flags that it names as ways out."""
    message = str(error)
    for for_flags, for_fields in FIELD_WORDS.items():
        message = message.replace(for_flags, for_fields)
    return message


def describe_edit(store: Store, edit: RunOptions) -> str:
    """What an edit has done, in sentences, with the running trials that it would no longer let start."""
    state, change = store.state, edit.change
    parts = [f"{name} is {write_parameter(parameter)}" for name, parameter in change.space.items()]
    if change.objectives is not None or change.require is not None:
        parts.append(f"the goal is to {state.definition.goals_in_words}")
    if change.where is not None:
        parts.append(f"settings must obey {join_with_and(change.where)}" if change.where else "there are no limits")
    if edit.trials is not None:
        parts.append(f"the budget is {words.count(edit.trials, 'trial')}" if edit.trials else "only time ends the run")
    if edit.time is not None:
        parts.append(f"the time is up in {words.duration(edit.time)}" if edit.time else "there is no time limit")
    text = f"Now {'; '.join(parts)}."
    if (change.space or change.where) and (ids := [trial.id for trial in store.running() if not state.may_run(trial)]):
        text += f" {words.numbered('Trial', ids)} began outside that, and may finish."
    return text


def parse_trial_count(text: str) -> int:
    """A number of trials, as `-n` takes it. Raises `BotuiError`."""
    option = next(param for param in run_parameters() if param.name == "trials")
    try:
        return int(option.type.convert(text.strip(), None, None))
    except click.BadParameter as error:
        raise BotuiError(f"Trials: {error.message}") from None


def _parse_total(text: str) -> int:
    """The total of a budget, which is zero for an empty text."""
    return parse_trial_count(text) if text else 0


def _changed_parameters(shown: StudyTexts, typed: StudyTexts) -> Space:
    """The parameters whose texts have been changed. The others are not read, since not all can be written as text."""
    space: Space = {}
    for name, text in typed.parameters.items():
        if text.strip() == shown.parameters[name].strip():
            continue
        if not text.strip():
            raise BotuiError(f"{name} cannot leave a study; to hold it still, give it one value.")
        try:
            space[name] = parse_parameter(text.strip(), shown.parameters)
        except BotuiError as error:
            raise BotuiError(f"{name}: {error}") from None
    return space


def _merged(
    present: Sequence[T], shown: Iterable[str], typed: Iterable[str], parse: Callable[[str], T]
) -> tuple[T, ...] | None:
    """A study's present list after the user's edit of the list that was shown, or None if they left that as it was.

    What another process has added since then stays, and what it has removed stays away.
    """
    before, after = ([parse(text.strip()) for text in texts if text.strip()] for texts in (shown, typed))
    if before == after:
        return None
    kept = [item for item in after if item in present or item not in before]
    return (*kept, *(item for item in present if item not in before and item not in kept))


def _write_goal(objective: Objective) -> str:
    """An objective as the text that `_parse_goal` reads back."""
    if objective.direction:
        return str(objective)
    return f"target {objective.metric}={objective.target!r}".removesuffix(".0")


def _parse_goal(text: str) -> Objective:
    """An objective that is written as its flag is, without the dashes."""
    word, _, rest = text.partition(" ")
    flags = {flag: param.name for param in run_parameters() if param.name in OBJECTIVE_NAMES for flag in param.opts}
    if not ((name := flags.get(f"--{word.lower()}")) and rest.strip()):
        raise BotuiError(f"Cannot read the goal {text!r}; write minimize NAME, maximize NAME or target NAME=NUMBER.")
    objectives = parse_change(cast(DefinitionFlags, {name: [rest.strip()]}), None).objectives
    assert objectives
    return objectives[0]

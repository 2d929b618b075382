"""Filling in the form from an earlier study or table, for a new study that is to learn from it."""

import shlex

from botui.core.errors import BotuiError
from botui.core.space.spec import write_list, write_parameter
from botui.core.words import printable
from botui.request import tables
from botui.request.sweep_writer import PLAIN_WORD, as_duration
from botui.ui.screens.new import by_hand, shell
from botui.ui.screens.new.draft import GOAL_SUFFIXES
from botui.ui.screens.new.form import BY_HAND, COMMAND


def draft_like(path: str) -> tuple[str, dict[str, str]]:
    """The kind of study and the texts of a form with a file's command, parameters and goals, and the file as Like."""
    if tables.needs_answers(path):
        raise BotuiError(f"Open {path} first, to say what its columns are.")
    state = tables.open_study_or_table(path, {}, lambda _: None)[0].state
    definition, command = state.definition, state.command
    if not state.done:
        raise BotuiError(f"{path} has no results to learn from.")
    limits = definition.where if len(definition.where) == 1 else [f"({limit})" for limit in definition.where]
    draft = {"where": " and ".join(limits), "require": " and ".join(definition.require)}
    for suffix, goal in zip(GOAL_SUFFIXES, definition.objectives, strict=False):
        draft |= {f"direction{suffix}": goal.direction or "", f"metric{suffix}": goal.metric}
        draft[f"pattern{suffix}"] = command.patterns.get(goal.metric, "") if command else ""
    specs = {name: write_parameter(parameter) for name, parameter in state.space.items()}
    if command:
        words = [*(f"{name}={_quoted(text)}" for name, text in command.env.items()), *map(_quoted, command.argv)]
        draft |= {"command": " ".join(words), "timeout": as_duration(command.timeout) or ""}
        draft |= {"result": command.result or ""}
        draft |= {f"{{{name}}}": spec for name, spec in specs.items()}
    else:
        draft |= {f"{by_hand.ROW}{row}": f"{name}={spec}" for row, (name, spec) in enumerate(specs.items(), 1)}
    texts = {key: printable(text) for key, text in draft.items()}
    return COMMAND if command else BY_HAND, texts | {"like": write_list([path])}


def _quoted(word: str) -> str:
    """A command's word as it would be typed, in quotation marks only if it needs them."""
    return word if PLAIN_WORD.fullmatch(word) and not shell.shell_syntax(word) else shlex.quote(word)

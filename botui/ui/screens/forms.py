"""The forms in which results are typed: one for a trial of the study, and one for an experiment of the user's own.

A form changes the study itself, and not through the worker, so that if the change fails the form can stay open as it
was typed. It calls `on_change` afterwards, to have the screen redrawn.
"""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from msgspec.structs import replace

from botui.core import words
from botui.core.errors import BotuiError
from botui.core.space.parameters import Parameter
from botui.core.space.settings import Params, applicable_names, conditions_of
from botui.core.space.spec import parse_params, parse_result, write_parameter
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.report import sentences
from botui.study import FAILED_RESULT, Result, Store, valid_metrics
from botui.ui.screens.dialogs import Buttons, Dialog, FormField

FIELD_WIDTH = 38  # cells of a field, and so the longest hint that shows whole
SEVERAL_OUTCOMES_HINT = "a number, or empty for now"


def result_form(store: Store, state: State, trial: TrialRecord, on_change: Callable[[], object]) -> Dialog:
    """The form that enters or corrects a trial's result, or marks the trial as failed or ignored."""
    recorded = dict.fromkeys(trial.lacking, "failed")
    recorded |= {name: repr(value).removesuffix(".0") for name, value in valid_metrics(trial, state.definition).items()}

    def tell(result: Result) -> None:
        store.tell(trial.id, result)
        on_change()

    def toggle_ignored(*_: str) -> None:
        store.ignore(trial.id, not trial.ignored)
        on_change()

    buttons: Buttons = {
        "Save": lambda *texts: tell(_parse_results(state, texts, recorded)),
        "Failed": lambda *_: tell(None),
        "Include" if trial.ignored else "Ignore": toggle_ignored,
        "Later" if trial.state == "pending" else "Cancel": None,
    }
    heading = f"Trial {trial.id}"
    if original := state.original_of(trial):
        heading += f" · repeats trial {original.id}"
    lines = [f"{name} = {words.parameter_value(state.space, name, value)}" for name, value in trial.params.items()]
    if trial.state == "stopped":
        lines.append(
            words.printable(f"\nStopped early{sentences.stop_reason(trial)}. Give a result only for a whole run.")
        )
    hint = "a number" if len(state.outcomes) == 1 else SEVERAL_OUTCOMES_HINT
    fields = [FormField(name, recorded.get(name, ""), hint) for name in state.outcomes]
    return Dialog(heading, "\n".join(lines), buttons, fields)


def experiment_form(store: Store, state: State, on_change: Callable[[], object]) -> Dialog:
    """The form that adds an experiment which was not proposed. It asks only for the parameters that apply."""
    space, conditions = state.space, conditions_of(state.space)
    names = [*(name for name in space if name not in conditions), *conditions]  # each after those that decide on it

    def applicable_texts(texts: Sequence[str]) -> dict[str, str]:
        """The texts of the parameters that apply, by name, as far as what has been typed decides that."""
        typed = dict(zip(names, texts, strict=False))
        applicable = {}
        parsed = Params()
        for name in applicable_names(space, parsed):  # it reads `parsed` as that grows
            applicable[name] = typed[name]
            with suppress(BotuiError):
                parsed |= parse_params({name: replace(space[name], when=None)}, {name: typed[name]})
        return applicable

    def fields_needed(*texts: str) -> list[bool]:
        """Whether to show each field: those of the parameters that apply, and those of all the outcomes."""
        applicable = applicable_texts(texts)
        return [name in applicable for name in names] + [True for _ in state.outcomes]

    def save(*texts: str) -> None:
        store.add(parse_params(space, applicable_texts(texts)), _parse_results(state, texts[len(names) :]))
        on_change()

    hint = "a number, or failed" if len(state.outcomes) == 1 else SEVERAL_OUTCOMES_HINT
    fields = [_parameter_field(name, space[name]) for name in names]
    fields += [FormField(name, hint=hint) for name in state.outcomes]
    text = "An experiment that was not proposed. Numbers may lie outside their ranges."
    buttons: Buttons = {"Save": save, "Cancel": None}
    return Dialog("New experiment", text, buttons, fields, fields_needed if conditions else None)


def _parameter_field(name: str, parameter: Parameter) -> FormField:
    """An empty field for a parameter, with its range as the hint. It completes the names of a choice's options."""
    hint = write_parameter(replace(parameter, when=None))
    if parameter.ordered:
        return FormField(name, hint=hint)
    if len(hint) > FIELD_WIDTH:
        hint = f"one of {parameter.size:,.0f}; → completes a name"
    completions = [words.printable(parameter.format_value(option)) for option in parameter.options]
    return FormField(name, hint=hint, completions=completions)


def _parse_results(state: State, texts: Sequence[str], recorded: Collection[str] = ()) -> Result:
    """The result that the outcomes' fields spell, as the study takes it.

    Of several outcomes, one that is left empty stays open. One that had been `recorded` and is now empty is taken back.
    """
    if len(texts) == 1:
        return parse_result(texts[0])
    if not any(map(str.strip, texts)):
        raise BotuiError("Enter one result at least; the others can follow later.")
    typed = zip(state.outcomes, map(str.strip, texts), strict=True)
    return {name: _parse_outcome(name, text) if text else None for name, text in typed if text or name in recorded}


def _parse_outcome(name: str, text: str) -> float:
    """The number in one of several outcomes' fields, or `FAILED_RESULT`. An error's message names the outcome."""
    try:
        number = parse_result(text)
    except BotuiError as error:
        raise BotuiError(f"{name}: {error}") from None
    return FAILED_RESULT if number is None else number

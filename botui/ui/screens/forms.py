"""The forms in which settings and results are typed: a trial's result, an experiment, and a setting to queue.

A form's change is made on another thread, by its `submit`. If the change fails, the form stays open as it was typed.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from botui.core import words
from botui.core.errors import BotuiError
from botui.core.space.parameters import Parameter
from botui.core.space.settings import Params, Space, applicable_names, check_partial_params, conditions_of
from botui.core.space.spec import parse_params, parse_result, parse_unchecked_params, write_parameter
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.report import sentences
from botui.study import FAILED_RESULT, Result, Store, valid_metrics
from botui.ui.screens.dialogs import Buttons, Dialog, FormField, Submit

FIELD_WIDTH = 38  # cells of a field, and so the longest hint that shows whole
SEVERAL_OUTCOMES_HINT = "a number, or empty for now"


def result_form(store: Store, state: State, trial: TrialRecord, submit: Submit) -> Dialog:
    """The form that enters or corrects a trial's result, or marks the trial as failed or ignored."""
    recorded = dict.fromkeys(trial.lacking, "failed")
    recorded |= {name: repr(value).removesuffix(".0") for name, value in valid_metrics(trial, state.definition).items()}

    buttons: Buttons = {
        "Save": lambda *texts: store.tell(trial.id, _parse_results(state, texts, recorded)),
        "Failed": lambda *_: store.tell(trial.id, None),
        "Include" if trial.ignored else "Ignore": lambda *_: store.ignore(trial.id, not trial.ignored),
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
    return Dialog(heading, "\n".join(lines), buttons, fields, submit=submit)


def experiment_form(store: Store, state: State, params: Params, submit: Submit) -> Dialog:
    """The form that adds an experiment which was not proposed, with its results. It starts from `params`."""
    setting = _SettingFields(state.space, params)

    def save(*texts: str) -> None:
        typed = parse_params(state.space, setting.applicable_texts(texts))
        store.add(typed, _parse_results(state, texts[len(setting.names) :]))

    hint = "a number, or failed" if len(state.outcomes) == 1 else SEVERAL_OUTCOMES_HINT
    fields = [*setting.fields, *(FormField(name, hint=hint) for name in state.outcomes)]
    text = "An experiment that was not proposed. Numbers may lie outside their ranges."
    return Dialog("New experiment", text, {"Save": save, "Cancel": None}, fields, setting.fields_needed, submit)


def queue_form(state: State, params: Params, uses: Mapping[str, Callable[[Params], object]], submit: Submit) -> Dialog:
    """The form for some or all of the values of a trial to come, which starts from `params`.

    `uses` has, by its button's label, each function that may take the values.
    """
    setting = _SettingFields(state.space, params)

    def press(use: Callable[[Params], object], *texts: str) -> object:
        given = {name: text for name, text in setting.applicable_texts(texts).items() if text.strip()}
        if not given:
            raise BotuiError("Give one value at least; the search chooses the others.")
        return use(check_partial_params(state.space, parse_unchecked_params(state.space, given)))

    buttons: Buttons = {label: partial(press, use) for label, use in uses.items()}
    text = "It goes before the search's own choices, which fill in any field that you leave empty."
    return Dialog("Try a setting", text, buttons | {"Cancel": None}, setting.fields, setting.fields_needed, submit)


class _SettingFields:
    """The fields for a setting, with which a form begins. Only those of the parameters that apply are shown."""

    def __init__(self, space: Space, params: Params) -> None:
        conditions = conditions_of(space)
        self.space = space
        self.names = [*(name for name in space if name not in conditions), *conditions]  # each after its deciders
        self.fields = [_parameter_field(name, space[name], params) for name in self.names]
        self.fields_needed = self._fields_needed if conditions else None

    def applicable_texts(self, texts: Sequence[str]) -> dict[str, str]:
        """The texts of the parameters that apply, by name, as far as what has been typed decides that."""
        typed = dict(zip(self.names, texts, strict=False))
        applicable = {}
        parsed = Params()
        for name in applicable_names(self.space, parsed):  # it reads `parsed` as that grows
            applicable[name] = typed[name]
            with suppress(BotuiError):
                parsed |= parse_params({name: replace(self.space[name], when=None)}, {name: typed[name]})
        return applicable

    def _fields_needed(self, *texts: str) -> list[bool]:
        """Whether to show each of a form's fields: those of the parameters that apply, and all that follow them."""
        applicable = self.applicable_texts(texts)
        return [name in applicable for name in self.names] + [True for _ in texts[len(self.names) :]]


def _parameter_field(name: str, parameter: Parameter, params: Params) -> FormField:
    """A field with a parameter's value in `params`, if any, and its range as the hint. It completes options' names."""
    text = parameter.format_value(params[name]) if name in params else ""
    hint = write_parameter(replace(parameter, when=None))
    if parameter.ordered:
        return FormField(name, text, hint)
    if len(hint) > FIELD_WIDTH:
        hint = f"one of {parameter.size:,.0f}; → completes a name"
    completions = [words.printable(parameter.format_value(option)) for option in parameter.options]
    return FormField(name, text, hint, completions)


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

"""The forms in which results are typed: for a trial of the study, and for an experiment that it did not propose."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from msgspec.structs import replace

from botui.core import words
from botui.core.errors import BotuiError
from botui.core.space.parameters import Parameter
from botui.core.space.settings import Params, conditions_of, in_turn
from botui.core.space.spec import parse_params, parse_result, write_parameter
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.report import sentences
from botui.study import FAILED, Result, Store, valid_metrics
from botui.ui.dialogs import Buttons, Dialog

FIELD = 38  # cells


def result_form(store: Store, state: State, trial: TrialRecord, changed: Callable[[], object]) -> Dialog:
    """The study is changed here and not in the worker, so that if that fails, the form stays open as it was typed."""
    known = dict.fromkeys(trial.lacking, "failed")
    known |= {name: repr(value).removesuffix(".0") for name, value in valid_metrics(trial, state.definition).items()}

    def tell(result: Result) -> None:
        store.tell(trial.id, result)
        changed()

    def ignore(*_: str) -> None:
        store.ignore(trial.id, not trial.ignored)
        changed()

    buttons: Buttons = {
        "Save": lambda *texts: tell(_result(state, texts, known)),
        "Failed": lambda *_: tell(None),
        "Include" if trial.ignored else "Ignore": ignore,
        "Later" if trial.state == "pending" else "Cancel": None,
    }
    heading = f"Trial {trial.id}" + (f" · repeats trial {first.id}" if (first := state.original_of(trial)) else "")
    lines = [f"{name} = {words.setting(state.space, name, value)}" for name, value in trial.params.items()]
    if trial.state == "stopped":
        lines.append(words.printable(f"\nStopped early{sentences.stop(trial)}. Give a result only for a whole run."))
    fields = tuple((name, known.get(name, ""), _hint(state, "a number")) for name in state.outcomes)
    return Dialog(heading, "\n".join(lines), buttons, fields)


def experiment_form(store: Store, state: State, changed: Callable[[], object]) -> Dialog:
    space, conditions = state.space, conditions_of(state.space)
    names = [*(name for name in space if name not in conditions), *conditions]  # each after those that decide it

    def applying(texts: Sequence[str]) -> dict[str, str]:
        """The texts of the parameters that apply, as far as the others have been typed."""
        typed, values = dict(zip(names, texts, strict=False)), Params()
        found = {}
        for name in in_turn(space, values):
            found[name] = typed[name]
            with suppress(BotuiError):
                values |= parse_params({name: replace(space[name], when=None)}, {name: typed[name]})
        return found

    def needed(*texts: str) -> list[bool]:
        return [*map(applying(texts).__contains__, names), *[True] * len(state.outcomes)]

    def save(*texts: str) -> None:
        store.add(parse_params(space, applying(texts)), _result(state, texts[len(names) :]))
        changed()

    fields = [(name, "", _range(space[name])) for name in names]
    fields += [(name, "", _hint(state, "a number, or failed")) for name in state.outcomes]
    text = "An experiment that was not proposed. Numbers may lie outside their ranges."
    options = {
        name: [words.printable(p.spell(each)) for each in p.options] for name, p in space.items() if not p.ordered
    }
    buttons: Buttons = {"Save": save, "Cancel": None}
    return Dialog("New experiment", text, buttons, tuple(fields), needed if conditions else None, options)


def _range(parameter: Parameter) -> str:
    written = write_parameter(replace(parameter, when=None))
    is_cut = not parameter.ordered and len(written) > FIELD
    return f"one of {parameter.size:,.0f}; → completes a name" if is_cut else written


def _hint(state: State, usual: str) -> str:
    return usual if len(state.outcomes) == 1 else "a number, or empty for now"


def _result(state: State, texts: Sequence[str], known: Collection[str] = ()) -> Result:
    """Of several outcomes, one that is left empty stays open, and one that is emptied loses its `known` result."""
    if len(texts) == 1:
        return parse_result(texts[0])
    if not any(map(str.strip, texts)):
        raise BotuiError("Enter one result at least; the others can follow later.")
    typed = zip(state.outcomes, map(str.strip, texts), strict=True)
    return {name: _number(name, text) if text else None for name, text in typed if text or name in known}


def _number(name: str, text: str) -> float:
    try:
        return FAILED if (number := parse_result(text)) is None else number
    except BotuiError as error:
        raise BotuiError(f"{name}: {error}") from None

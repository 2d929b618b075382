"""What the kinds of study have in common in the form: how fields are described, and the checks of a definition."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from botui.core.definition import Change
from botui.core.errors import BotuiError
from botui.core.goals import check_goals
from botui.core.space.parameters import Parameter
from botui.core.space.settings import Space, check_space
from botui.core.space.spec import parse_parameter
from botui.journal import Journal
from botui.request.edit import for_form
from botui.request.options import DefinitionFlags, parse_change
from botui.run.files import numbered_stem
from botui.run.prepare.options import RunOptions
from botui.study import Store
from botui.tables.campaign import describe_values

Draft: TypeAlias = Mapping[str, str]  # what has been typed or chosen, by the key of its field

DIRECTIONS = ("minimize", "maximize")
GOAL_SUFFIXES = ("", "2")  # these end the keys of the first goal's fields and of the second's


class FieldSpec(NamedTuple):
    """One field of the form."""

    key: str
    label: str
    hint: str = ""  # the note under it, until there is more to say
    placeholder: str = ""
    options: Sequence[str] = ()  # makes it a choice
    has_list: bool = False  # whether its text can be chosen from `FormCheck.lists`
    is_extra: bool = False  # whether it is hidden while it is empty, until the user asks for more fields


@dataclass
class FormCheck:
    """What the checks make of a draft. Each dict is by the key of a field."""

    understood: dict[str, str] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)  # also for a field that is needed and empty
    placeholders: dict[str, str] = field(default_factory=dict)  # those that depend on other fields
    lists: dict[str, list[tuple[str, str]]] = field(default_factory=dict)  # texts to choose from, each with a note
    options: RunOptions = field(default_factory=RunOptions)  # as much as has been understood
    inputs: list[str] = field(default_factory=list)  # the columns that a table may vary
    path: str = ""  # of the file that is to be written
    preview: str = ""  # that file's text

    @contextmanager
    def problem_of(self, key: str) -> Iterator[None]:
        """Leave the block at a `BotuiError` or an `OSError`, and keep its sentence as the problem of one field."""
        try:
            yield
        except OSError as error:  # such as a name that is too long for any file
            self.problems.setdefault(key, f"{error.strerror}.")
        except BotuiError as error:
            self.problems.setdefault(key, for_form(error))


def typed(draft: Draft, key: str) -> str:
    """The text of a field without the spaces around it, which is empty if it was never filled in."""
    return draft.get(key, "").strip()


def goal_fields(label: str, hint: str, has_list: bool = False) -> list[FieldSpec]:
    """The fields of the goals and the input constraint. `label` and `hint` are for the name of what is measured."""
    return [
        FieldSpec("direction", "Goal", "Choose with the left and right arrows.", options=DIRECTIONS),
        FieldSpec("metric", label, hint, has_list=has_list),
        FieldSpec("direction2", "Second goal", options=DIRECTIONS, is_extra=True),
        FieldSpec(
            "metric2", label, "With two goals, botui finds the best trade-offs.", has_list=has_list, is_extra=True
        ),
        FieldSpec("require", "Requirement", "What a result must meet, as in purity >= 98", is_extra=True),
        FieldSpec("where", "Limit", "What the settings must keep to, as in a + b <= 4", is_extra=True),
    ]


def check_parameters(verdict: FormCheck, specs: Mapping[str, tuple[str, str]]) -> Space:
    """Check parameters, given as a name and a range or options by each field's key. Returns what is sound of them."""
    names = [name for name, _ in specs.values()]
    space: Space = {}
    for key, (name, text) in specs.items():
        with verdict.problem_of(key):
            if not text:
                raise BotuiError(f"Say what {name} may be: a range such as 0..1, or options such as a,b,c.")
            parameter = parse_parameter(text, names)
            check_space({name: replace(parameter, when=None)})
            space[name] = parameter
            condition = f", when {parameter.when}" if parameter.when else ""
            verdict.understood[key] = describe_values(parameter) + (condition or _other_spellings(parameter))
    checked: Space = {name: replace(parameter, when=None) for name, parameter in space.items()}
    if len(space) == len(specs):  # the conditions are added one by one, to find the field that is at fault
        for key, (name, _) in specs.items():
            with verdict.problem_of(key):
                checked = check_space(checked | {name: space[name]}) if space[name].when else checked
    return checked


def _other_spellings(parameter: Parameter) -> str:
    """Words on how else a parameter could be written, for the two forms that are most often not what was meant."""
    if not parameter.is_range:
        return "; commas part several options" if parameter.size == 1 else ""
    is_plain = parameter.is_continuous and not parameter.log
    return ", with fractions; or add :int, :log or :step=" if is_plain else ""


def check_goal_fields(verdict: FormCheck, draft: Draft, space: Space | None) -> Change:
    """Check the fields of `goal_fields`, and return the change that the sound ones make.

    `space` is None while the parameters are not known, and what depends on them is then left unchecked.
    """
    change = Change(space or {})

    def accept(candidate: Change) -> Change:
        check_goals(candidate.objectives or (), candidate.require or ())
        if space and (candidate.objectives or candidate.require):
            Store(Journal()).define(candidate)
        return candidate

    for suffix in GOAL_SUFFIXES:
        metric, direction = typed(draft, f"metric{suffix}"), typed(draft, f"direction{suffix}")
        if not direction and (metric or not suffix):
            verdict.problems[f"direction{suffix}"] = "Choose whether less or more is better, with the arrow keys."
        with verdict.problem_of(f"metric{suffix}"):
            if metric:
                flags = (
                    DefinitionFlags(maximize=[metric])
                    if direction == "maximize"
                    else DefinitionFlags(minimize=[metric])
                )
                objectives = (*(change.objectives or ()), *(parse_change(flags, None).objectives or ()))
                change = accept(replace(change, objectives=objectives))
                if direction:
                    verdict.understood[f"metric{suffix}"] = (
                        f"the {'lower' if direction == 'minimize' else 'higher'} {metric} is, the better"
                    )
            elif not suffix:
                raise BotuiError("Name the result that is to be made better.")
    for key, subject in ("require", "only a result"), ("where", "only a setting"):
        if text := typed(draft, key):
            with verdict.problem_of(key):
                change = accept(replace(change, **{key: (text,)}))
                verdict.understood[key] = f"{subject} with {text} will do"
    return change


def check_name(verdict: FormCheck, draft: Draft, default: str, suffixes: Sequence[str]) -> str:
    """Check the field of the name, which gives a new file for each suffix, and return it without any suffix.

    If none is typed, it is the first of `default`, `default-2` and so on that no file has.
    """

    def taken(stem: str) -> list[str]:
        return [stem + suffix for suffix in suffixes if os.path.lexists(stem + suffix)]

    free = next(stem for number in count(1) if not taken(stem := numbered_stem(default, number)))
    verdict.placeholders["name"] = free
    stem = typed(draft, "name")
    for suffix in (*suffixes, ".jsonl", ".botui"):
        stem = stem.removesuffix(suffix)
    stem = stem or free
    verdict.path = stem + suffixes[0]
    if os.sep in stem or "/" in stem or stem.startswith("-"):
        verdict.problems["name"] = (
            "The name is for a file in this folder, so it cannot have a slash or start with a dash."
        )
    elif files := taken(stem):
        verdict.problems["name"] = f"There is a {files[0]} here already; choose another name."
    verdict.understood["name"] = f"saved in this folder as {verdict.path}"
    return stem

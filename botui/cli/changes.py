"""What `botui run` and `botui new` both do with a change to a study."""

import dataclasses
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from botui.cli import options
from botui.core import words
from botui.core.definition import Change
from botui.core.errors import BotuiError, series
from botui.core.goals import outcomes_of
from botui.core.space.parameters import Choice, Parameter
from botui.core.space.settings import Space, keeping_descriptors
from botui.core.space.spec import parse_number
from botui.core.space.values import Value
from botui.core.state import State
from botui.report import sentences
from botui.study import ImportedTable, ImportReport, Resolution


def described(said: Space, files: Mapping[str, str], kept: Space) -> Space:
    """The parameters that were said, and those of --describe. `kept` has those that hold unless they are said again.

    A choice that had all the rows of its table as options has all those of the new one.
    """
    if not files:
        return said
    from botui.tables import descriptors  # slow to import

    if unnamed := [name for name, path in files.items() if not path]:
        raise BotuiError(f"--describe needs a file after {unnamed[0]}=, as in {unnamed[0]}=table.csv.")
    held = {name: kept[name] for name in files if name in kept and name not in said}
    following = {name: each for name, each in held.items() if _has_all_rows(each)}
    found = descriptors.described(said | {name: held[name] for name in held if name not in following}, files)
    return found | {name: replace(found[name], when=each.when) for name, each in following.items()}


def _has_all_rows(parameter: Parameter) -> bool:
    return parameter.descriptors is not None and {*parameter.options} == {*parameter.descriptors.options}


def recognised(said: Space, old: State | None) -> Space:
    """The parameters that were said, with options that the study's trials can be matched to.

    A list alone would make 4 a number in `4,8` and text in `4,8,none`, and these are different options.
    """
    if not (old and old.trials):
        return said
    settings = [old.as_asked(trial) for trial in old.trials.values()]
    space = dict(said)
    for name, choice in said.items():
        if isinstance(choice, Choice) and name in old.space and choice.options != old.space[name].options:
            earlier = old.space[name]
            values = [*earlier.options, *(params[name] for params in settings if name in params)]
            known: dict[str, Value] = {}
            for value in values:
                known.setdefault(earlier.spell(value), value)
            space[name] = _in_terms_of(known, choice)
    return space


def _in_terms_of(known: Mapping[str, Value], choice: Choice) -> Choice:
    """`known` has values by their spellings. A new number is text if those among them are, so that none are mixed."""
    numerals = [value for text, value in known.items() if parse_number(text) is not None]

    def meant(option: Value) -> Value:
        text = choice.spell(option)
        if (number := parse_number(text)) is None:
            return known.get(text, option)
        model = known.get(text, numerals[0] if numerals else option)
        return text if isinstance(model, str) else number

    options = [meant(option) for option in choice.options]
    is_all_text = all(isinstance(option, str) for option in options)
    spellings = () if is_all_text else tuple(map(choice.spell, choice.options))
    if table := choice.descriptors:
        renamed = dict(zip(choice.options, options, strict=True))
        table = replace(table, options=tuple(renamed.get(row, row) for row in table.options))
    return Choice(options, spellings, choice.when, table)


def check_described(said: Space, old: Space) -> None:
    """A choice keeps its descriptors when its options are given again, so each new option needs a row there."""
    for name, choice in keeping_descriptors(said, old).items():
        if name in old and (table := choice.descriptors) and table == old[name].descriptors:
            known = {*table.options, *old[name].options}
            if lacking := [choice.spell(option) for option in choice.options if option not in known]:
                way_out = f"give a table that has it with --describe {name}=FILE"
                raise BotuiError(f"The study has no descriptors for the {name} {lacking[0]!r}; {way_out}.")


def check_whole(said: Change) -> None:
    """That enough is said for a new study."""
    if not said.space:
        raise BotuiError("Say what to vary with -p, as in -p rate=1e-5..1e-1:log, or under [parameters] in a sweep.")
    if not (said.objectives or said.require):
        raise BotuiError("Say what to optimise with --minimize NAME or --maximize NAME, or with --target or --require.")


def sources(
    paths: Sequence[str], old: State | None, said: Change, corrected: bool, new_batch: bool
) -> list[ImportedTable]:
    """The tables of --from, read in the light of the study as it is about to be."""
    if corrected and new_batch:
        raise BotuiError(
            "A table is either --corrected or a --new-batch; give one, and bring the others in a later call."
        )
    answer: Resolution | None = "corrected" if corrected else "new-batch" if new_batch else None
    if answer and not paths:
        raise BotuiError(f"--{answer} is about a table, so give that with --from.")
    if not paths:
        return []
    from botui.tables import read_source  # slow to import

    whole = said.after(old.definition) if old else said
    outcomes = outcomes_of(whole.objectives or (), whole.require or ())
    earlier = [trial.params for trial in old.trials.values()] if old else []
    return [dataclasses.replace(read_source(path, whole.space, outcomes, earlier), resolution=answer) for path in paths]


def remark(old: State | None, state: State, said: Change, brought: Sequence[ImportReport]) -> None:
    """On what the tables have brought, new descriptors and goals, and what holds although it was not said again."""
    now = state.definition
    lines = [line for each in brought for line in sentences.imported(state, each)]
    for name, each in now.space.items():
        if each.descriptors and not (old and old.space.get(name) == each):
            sizes = words.count(len(each.options), "option"), words.count(len(each.descriptors.names), "descriptor")
            lines.append(f"{name} has {sizes[0]}, with {sizes[1]}.")
    if old and not now.same_goals(old.definition):
        lines.append(f"The study is now to {now.aim}; it was to {old.definition.aim}.")
    elif said.objectives is None and said.require and now.objectives:
        lines.append(f'Still to {series(list(map(str, now.objectives)))}; --minimize="" leaves no objective.')
    if said.require is None and now.require:
        lines.append(f'Still requiring {" and ".join(map(repr, now.require))}; --require="" lifts that.')
    if said.where is None and now.where:
        lines.append(f'Still limited to {" and ".join(map(repr, now.where))}; --where="" lifts that.')
    options.remark(lines)

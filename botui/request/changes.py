"""The steps that `botui run` and `botui new` share in applying a `Change` to a study.

In order: read the tables of --describe, match the typed options to those of the study's trials, check that nothing is
missing, read the files of --like and --from, and afterwards tell the user what came of it.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from botui.core import words
from botui.core.definition import Change
from botui.core.errors import BotuiError, join_with_and
from botui.core.goals import outcomes_of
from botui.core.space.parameters import Choice, Parameter
from botui.core.space.settings import Space, inherit_descriptors
from botui.core.space.spec import parse_number
from botui.core.space.values import Value
from botui.core.state import State
from botui.report import sentences
from botui.run.prepare.options import RunOptions
from botui.study import ImportedTable, ImportReport, ImportResolution


def with_descriptors(change: Change, files: Mapping[str, str], existing: Space) -> Change:
    """A change that also has each parameter of --describe, with the descriptors in its file.

    Such a parameter's options come from the change, or else from the `existing` parameters of the study. If it had
    none, or had every row of its last table as an option, it gets every row of the new table.
    """
    if not files:
        return change
    from botui.tables import descriptors  # slow to import

    if without_file := [name for name, path in files.items() if not path]:
        raise BotuiError(f"--describe needs a file after {without_file[0]}=, as in {without_file[0]}=table.csv.")
    inherited = {name: existing[name] for name in files if name in existing and name not in change.space}
    with_own_options = {name: parameter for name, parameter in inherited.items() if not _has_every_row(parameter)}
    space = descriptors.with_descriptors(change.space | with_own_options, files)
    conditions = {name: parameter.when for name, parameter in inherited.items() if name not in with_own_options}
    return replace(change, space=space | {name: replace(space[name], when=when) for name, when in conditions.items()})


def _has_every_row(parameter: Parameter) -> bool:
    """Whether a parameter's options are exactly the rows of its table of descriptors."""
    return parameter.descriptors is not None and {*parameter.options} == {*parameter.descriptors.options}


def with_matched_options(change: Change, old: State | None) -> Change:
    """A change in which each option of a choice is the same value that it was in the study's trials.

    Parsed alone, 4 is a number in `4,8` and text in `4,8,none`, and those would be different options.
    """
    if not (old and old.trials):
        return change
    settings = [old.params_as_asked(trial) for trial in old.trials.values()]
    space = dict(change.space)
    for name, choice in change.space.items():
        if not choice.is_range and name in old.space and choice.options != old.space[name].options:
            earlier = old.space[name]
            by_spelling: dict[str, Value] = {}
            for value in [*earlier.options, *(params[name] for params in settings if name in params)]:
                by_spelling.setdefault(earlier.format_value(value), value)
            space[name] = _match_options(choice, by_spelling)
    return replace(change, space=space)


def _match_options(choice: Choice, by_spelling: Mapping[str, Value]) -> Choice:
    """A choice whose options are replaced by the known values that are spelt alike.

    A new option that looks like a number is text if the known ones that look so are text, so that the two never mix.
    """
    numerals = [value for text, value in by_spelling.items() if parse_number(text) is not None]

    def matching_value(option: Value) -> Value:
        text = choice.format_value(option)
        if (number := parse_number(text)) is None:
            return by_spelling.get(text, option)
        precedent = by_spelling.get(text, numerals[0] if numerals else option)
        return text if isinstance(precedent, str) else number

    options = [matching_value(option) for option in choice.options]
    is_all_text = all(isinstance(option, str) for option in options)
    spellings = () if is_all_text else tuple(map(choice.format_value, choice.options))
    if table := choice.descriptors:
        renamed = dict(zip(choice.options, options, strict=True))
        table = replace(table, options=tuple(renamed.get(row, row) for row in table.options))
    return Choice(options, spellings, choice.when, table)


def check_descriptors_cover(change: Change, existing: Space) -> None:
    """Raise if a choice gains an option that has no row in the descriptors that it keeps from the study."""
    for name, choice in inherit_descriptors(change.space, existing).items():
        if name in existing and (table := choice.descriptors) and table == existing[name].descriptors:
            known = {*table.options, *existing[name].options}
            if lacking := [choice.format_value(option) for option in choice.options if option not in known]:
                way_out = f"give a table that has it with --describe {name}=FILE"
                raise BotuiError(f"The study has no descriptors for the {name} {lacking[0]!r}; {way_out}.")


def check_complete(change: Change) -> None:
    """Raise unless a change is enough to define a new study: it has a parameter and a goal."""
    if not change.space:
        raise BotuiError("Say what to vary with -p, as in -p rate=1e-5..1e-1:log, or under [parameters] in a sweep.")
    if not (change.objectives or change.require):
        raise BotuiError("Say what to optimise with --minimize NAME or --maximize NAME, or with --target or --require.")


def read_tables(options: RunOptions, old: State | None, change: Change) -> list[ImportedTable]:
    """Read the tables of --from, by the parameters and outcomes that the study will have after the change."""
    paths, corrected, new_batch = options.tables or (), options.corrected, options.new_batch
    if corrected and new_batch:
        raise BotuiError(
            "A table is either --corrected or a --new-batch; give one, and bring the others in a later call."
        )
    resolution: ImportResolution | None = "corrected" if corrected else "new-batch" if new_batch else None
    if resolution and not paths:
        raise BotuiError(f"--{resolution} is about a table, so give that with --from.")
    if not paths:
        return []
    from botui.tables import read_source  # slow to import

    new = change.applied_to(old.definition) if old else change
    outcomes = outcomes_of(new.objectives or (), new.require or ())
    settings = [trial.params for trial in old.trials.values()] if old else []
    tables = (read_source(path, new.space, outcomes, settings) for path in paths)
    return [dataclasses.replace(table, resolution=resolution) for table in tables]


def with_related_studies(options: RunOptions, old: State | None, change: Change, study_path: Path | None) -> Change:
    """A change that also has the related studies of --like, if that is given."""
    if options.like is None and not options.match:
        return change
    from botui.tables.sources.related import with_related  # slow to import

    return with_related(change, old, options.like or (), options.match or (), filter(None, [study_path]))


def with_matches(options: RunOptions, answers: Sequence[tuple[str, str]]) -> RunOptions:
    """The options with some answers to a `MatchQuestion`, as further uses of --match."""
    return replace(options, match=(*(options.match or ()), *answers)) if answers else options


def remarks_on_change(old: State | None, new: State, change: Change, reports: Sequence[ImportReport]) -> list[str]:
    """Sentences on what a change has done to a study.

    They tell what each table brought, which descriptors and goals are new, and which objectives, requirements and
    input constraints still hold although the change did not repeat them.
    """
    definition = new.definition
    lines = [line for report in reports for line in sentences.import_summary(new, report)]
    if new.related != (old.related if old else ()):
        lines += sentences.related_summary(new)
    for name, parameter in definition.space.items():
        if parameter.descriptors and not (old and old.space.get(name) == parameter):
            options = words.count(len(parameter.options), "option")
            descriptors = words.count(len(parameter.descriptors.names), "descriptor")
            lines.append(f"{name} has {options}, with {descriptors}.")
    if old and not definition.same_goals(old.definition):
        lines.append(f"The study is now to {definition.goals_in_words}; it was to {old.definition.goals_in_words}.")
    elif change.objectives is None and change.require and definition.objectives:
        lines.append(
            f'Still to {join_with_and(list(map(str, definition.objectives)))}; --minimize="" leaves no objective.'
        )
    if change.require is None and definition.require:
        lines.append(f'Still requiring {" and ".join(map(repr, definition.require))}; --require="" lifts that.')
    if change.where is None and definition.where:
        lines.append(f'Still limited to {" and ".join(map(repr, definition.where))}; --where="" lifts that.')
    return lines

"""Reading the studies and tables that --like names, as the related studies of a study or of a table's campaign."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from msgspec import structs

from botui.core.definition import Change, Definition
from botui.core.errors import BotuiError, did_you_mean
from botui.core.files import SWEEP_SUFFIX, default_study_name, is_study
from botui.core.goals import Outcome, outcomes_of
from botui.core.space.parameters import Parameter
from botui.core.space.related import MAX_RELATED, RelatedStudy
from botui.core.space.settings import Space, ancestors
from botui.core.state import State
from botui.study import Store, add_rows_as_trials
from botui.study.related import Matches, Matching, matching_of_study, related_study
from botui.tables.columns import Table
from botui.tables.sources import optuna_csv
from botui.tables.sources.exchange import load_source_table, log_remarks, read_rows

RelatedSource: TypeAlias = str | tuple[str, State]  # the path of a study or a table, or an open study with its name


def with_related(
    change: Change,
    old: State | None,
    sources: Sequence[RelatedSource],
    matches: Matches = (),
    own_paths: Iterable[str | os.PathLike[str]] = (),
    remark: Callable[[Iterable[str]], object] = log_remarks,
) -> Change:
    """A change that also gives a study these related ones, read by the names that it will have. A file counts once.

    Those that the `old` state has already stand in for files that are gone, and their matches still hold. `own_paths`
    are the study's or the table's own files, which are refused. `remark` is told what was left out of a table.
    """
    kept = old.related if old else ()
    if matches and not (sources := sources or [study.name for study in kept]):
        raise BotuiError("--match (or match=) is about related studies, so give those with --like (or like=).")
    new = change.applied_to(old.definition) if old else change
    space, outcomes = new.space, outcomes_of(new.objectives or (), new.require or ())
    by_identity = {os.path.realpath(each) if isinstance(each, str) else each[0]: each for each in sources}
    if len(by_identity) > MAX_RELATED:
        raise BotuiError(f"A study can learn from up to {MAX_RELATED} related ones, not {len(by_identity):,}.")
    if own := next((path for path in own_paths if os.path.realpath(path) in by_identity), None):
        raise BotuiError(f"{own} cannot be related to itself; leave it out of --like (or like=).")
    for name, _ in matches:
        if name not in space and name not in outcomes:
            raise BotuiError(
                f"There is no parameter or outcome {name!r} to match; {did_you_mean(name, [*outcomes, *space])}"
            )

    studies = []
    names = [source if isinstance(source, str) else source[0] for source in by_identity.values()]
    unclaimed = [study for study in kept if study.name not in names]  # as when the command comes from another folder
    for name, source in zip(names, by_identity.values(), strict=True):
        moved = [study for study in unclaimed if Path(study.name).name == Path(name).name][:1]
        earlier = next((study for study in kept if study.name == name), moved[0] if moved else None)
        unclaimed = [study for study in unclaimed if study is not earlier]
        if earlier and isinstance(source, str) and not os.path.exists(source):  # noqa: PTH110  # a Path may raise
            studies.append(earlier)
            continue
        answers = [*matches, *(earlier.matches.items() if earlier else ())]
        if isinstance(source, str) and not is_study(source):
            studies.append(_read_table(source, space, outcomes, answers, remark))
        else:
            state = Store.open(source).state if isinstance(source, str) else source[1]
            studies.append(related_study(state, matching_of_study(name, state, space, outcomes, answers)))
    for name, theirs in matches:
        if theirs and not any(study.matches.get(name) == theirs for study in studies):
            raise BotuiError(f"No related study or table has {theirs!r} to match with {name}; check the name.")
    return structs.replace(change, related=tuple(studies))


def open_related_table(
    path: str, space: Space, outcomes: Mapping[str, Outcome], matches: Matches
) -> tuple[Table, Matching]:
    """Read a related table and match its columns."""
    if Path(path).suffix.lower() == SWEEP_SUFFIX:
        raise BotuiError(
            f"{path} is a sweep, which holds no results; give its study, such as {default_study_name(path)}."
        )
    names = [*space, *outcomes, *(theirs.removeprefix("-") for _, theirs in matches if theirs)]
    table = load_source_table(path, [*names, *optuna_csv.parameter_headings(space)])
    if states := optuna_csv.find_state_column(table, space):
        table = optuna_csv.as_export(table, states, {}, outcomes)
    columns = [column for column in table.columns if column.counts and column not in table.export_status_columns]
    if not columns:
        raise BotuiError(f"{path} has no results to learn from.")
    numeric = [column.name for column in columns if column.is_numeric or column.pass_fail_words]
    names = [column.name for column in columns]
    return table, Matching(path, space, outcomes, matches, names, numeric, their_outcomes={})


def _read_table(
    path: str,
    space: Space,
    outcomes: Mapping[str, Outcome],
    matches: Matches,
    remark: Callable[[Iterable[str]], object],
) -> RelatedStudy:
    """A table as a related study."""
    table, matching = open_related_table(path, space, outcomes, matches)

    # The rows become a study in memory that has this study's names for its parameters, so that its conditions apply.
    renamed = {table.column(theirs): name for name, theirs in matching.parameters.items()}
    table = replace(table, columns=[replace(column, name=renamed.get(column, column.name)) for column in table.columns])
    shared = {name: _as_in_table(space, name, renamed.values()) for name in renamed.values()}
    store = Store.in_memory(Definition(shared, matching.their_objectives, seed=0))
    add_rows_as_trials(store, read_rows(table, shared, store.state.outcomes))
    study = related_study(store.state, replace(matching, their_parameters=shared, their_metrics=store.state.outcomes))
    remark(f"{path}: {text}" for text in table.remarks)
    return structs.replace(study, matches=matching.answers, renamed=matching.renamed)


def _as_in_table(space: Space, name: str, shared: Collection[str]) -> Parameter:
    """A parameter by which to read a related table's column: with any number, and no condition on an absent column."""
    parameter = space[name]
    if not ancestors(space, name) <= set(shared):
        parameter = structs.replace(parameter, when=None)
    return structs.replace(parameter, log=False) if parameter.log else parameter

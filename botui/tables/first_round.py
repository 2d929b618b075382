"""The first round of a table that has only its header: it takes its ranges from the first related study or table.

They become the table's own settings, as if they had been typed. Inferred afresh from the first few rows, which crowd
around what did best elsewhere, the ranges would shrink to those.
"""

from dataclasses import replace

from msgspec import structs

from botui.core.definition import Change, Definition
from botui.core.errors import join_with_and
from botui.core.files import is_study
from botui.core.space.expressions import names_in
from botui.core.space.parameters import Real
from botui.core.space.settings import Space, ancestors
from botui.study import Store
from botui.study.related import matching_of_study
from botui.tables.campaign import build_campaign
from botui.tables.interpretation import Interpretation, interpret_table
from botui.tables.settings import TableSettings, load_settings, path_from_table
from botui.tables.sources.related import open_related_table


def with_borrowed_ranges(interpretation: Interpretation, said: TableSettings) -> Interpretation:
    """An interpretation in which a table without rows varies what its first related one did, within the same limits.

    What the user has `said` of a column, now or before, stands. Any other table is returned as it is.
    """
    table, settings = interpretation.table, interpretation.settings
    said = said.respelt_for(table)
    matched = [name for name, theirs in said.match or () if theirs and name in interpretation.roles]
    stated = said.applied_to(interpretation.saved_settings.with_kinds(dict.fromkeys(matched, "set")))
    taken = (*settings.given_inputs, *settings.outcomes, *settings.compute)
    is_open = {name: stated.kinds.get(name, "set") == "set" for name in interpretation.roles if name not in taken}
    columns = [name for name in is_open if is_open[name] and (name in stated.kinds or not stated.lists_inputs)]
    if table.row_numbers or not (settings.like and columns):
        return interpretation

    path = path_from_table(table.path, settings.like[0])
    definition, their_names, formulas = _related_definition(path, columns, settings)
    chosen = definition.space.keys() - definition.context
    varied = {ours: theirs for ours, theirs in their_names.items() if theirs in chosen}

    def holds_here(names: set[str]) -> bool:
        """Whether this table has, under the same name, each of the related one's inputs that is among `names`."""
        inputs = names & {*definition.space, *definition.derived}
        return all(table.find(name) and name in (*their_names.values(), *formulas) for name in inputs)

    space = {ours: definition.space[theirs] for ours, theirs in varied.items() if ours in columns}
    for ours in space:
        if not holds_here(ancestors(definition.space, varied[ours])):
            space[ours] = structs.replace(space[ours], when=None)
    where = tuple(text for text in definition.where if holds_here({*names_in(text)}))
    compute = {
        ours: formulas[theirs]
        for ours, theirs in their_names.items()
        if ours in columns and theirs in formulas and holds_here({*names_in(formulas[theirs])})
    }
    if not space:
        return interpretation
    remarks = [f"With no rows yet, the ranges of {join_with_and(list(space))} are those of {path}; -p changes one."]
    remarks += [
        f"Its limit {text} names other columns, so it is left out." for text in definition.where if text not in where
    ]
    source = replace(interpretation.uncomputed_table, remarks=[*interpretation.uncomputed_table.remarks, *remarks])
    contexts = [ours for ours in columns if their_names.get(ours) in definition.context]  # their values are asked for
    borrowed = TableSettings(Change(space, where=where), compute=compute, context=dict.fromkeys(contexts, ""))
    borrowed = borrowed.with_kinds(dict.fromkeys(space, "set")).with_kinds(dict.fromkeys(contexts, "context"))
    # The user's own limits come last, so that one of theirs replaces a borrowed one on the same quantity.
    own_limits = TableSettings(Change(where=settings.constraints))
    return replace(interpretation, uncomputed_table=source).corrected_by(borrowed).corrected_by(own_limits)


def _related_definition(
    path: str, columns: list[str], settings: TableSettings
) -> tuple[Definition, dict[str, str], dict[str, str]]:
    """A related study's or table's definition, its name for each input, and its derived columns' formulas.

    The inputs are those that the settings give, and the `columns` that are to be borrowed.
    """
    space: Space = dict.fromkeys([*columns, *settings.given_inputs], Real(0, 1))  # only the names are matched
    if is_study(path):
        state = Store.open(path).state
        matching = matching_of_study(path, state, space, settings.outcomes, settings.match or ())
        return state.definition, matching.parameters, {}
    _, matching = open_related_table(path, space, settings.outcomes, settings.match or ())
    saved = load_settings(path)
    goals = Change() if saved.outcomes else Change(objectives=matching.their_objectives)
    theirs = interpret_table([path], TableSettings(goals, context=saved.context, like=()))
    if any(matching.parameters.get(name) in theirs.questions for name in columns):
        theirs.check_answered()
    campaign = build_campaign(theirs, seed=0, count=1, is_preview=True)
    formulas = {name: column.text for name, column in theirs.derived.items() if column.formula}
    return campaign.store.state.definition, matching.parameters, formulas

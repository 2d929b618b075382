"""A table read in the light of what has been said about it, now and in earlier rounds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from botui.core.errors import BotuiError
from botui.core.goals import Objective
from botui.tables.read import read_bytes
from botui.tables.roles import Roles, roles
from botui.tables.settings import SUFFIX, Settings, merged, recall, remember, respelt
from botui.tables.table import Table, load
from botui.tables.tidy import tidy


@dataclass(frozen=True)
class Survey:
    """A table with its columns sorted out, which is as far as one gets before the user confirms the inputs."""

    table: Table
    objective: Objective
    kept: Settings  # as the settings file has them
    settings: Settings
    roles: Roles
    remarks: list[str]

    @property
    def unconfirmed(self) -> bool:
        """Whether this is the first call, and some input is a guess."""
        guessed = not self.settings.inputs and any(name not in self.settings.space for name in self.roles.inputs)
        return guessed and self.kept == Settings()

    def remember(self) -> list[str]:
        """Write the settings file if anything has changed, and say what came of it."""
        path = self.table.path
        if self.settings == self.kept or not Path(path).is_file():
            return []
        try:
            remember(path, self.settings)
        except OSError as error:
            return [f"Cannot write {path}{SUFFIX} ({error.strerror or error}); give the same options again next time."]
        return [f"Kept for the next round in {path}{SUFFIX}."]

    def confirmed(self, inputs: Sequence[str]) -> "Survey":
        ignore = tuple(name for name in self.settings.ignore if name not in inputs)
        left_out = dict.fromkeys(self.roles.inputs, "unticked") | self.roles.left_out
        found = Roles(list(inputs), {name: why for name, why in left_out.items() if name not in inputs})
        settings = replace(self.settings, inputs=tuple(inputs), ignore=ignore)
        return Survey(self.table, self.objective, self.kept, settings, found, self.remarks)


def survey(path: str, said: Settings) -> Survey:
    kept = recall(path)
    objective = said.objective or kept.objective
    if objective is None:
        read_bytes(path)  # a misspelt name has no settings either, and is then the cause to name
        raise BotuiError("Say which column holds the result, with --maximize COLUMN or --minimize COLUMN.")
    table, remarks = load(path, [objective.metric], said.sheet or kept.sheet), list[str]()
    objective = Objective(table.column(objective.metric).name, objective.direction)
    for name in said.ignore:
        _ = table.find(name) or table.column(name)  # a misspelt one is an error now, but not once it is deleted
    new = respelt(said, table)
    try:
        old = respelt(replace(kept, inputs=()) if said.inputs else kept, table)
    except BotuiError as error:
        raise BotuiError(f"{path}{SUFFIX} no longer fits the table, so edit or delete it: {error}") from None
    former = [column.name for column in table.find(kept.objective.metric)] if kept.objective else []
    settings = merged(old, new, objective, former)
    whole, table = table, tidy(table, table.column(objective.metric), remarks, settings.space)
    found = roles(table, table.column(objective.metric), settings)
    if len(found.inputs) == 1:  # what looked like a line of text may be an experiment in progress
        table = tidy(whole, whole.column(objective.metric), remarks := [], settings.space, found.inputs)
    fate = "replaced" if settings.limits else "lifted"
    remarks += (f"The limit {text} is {fate}." for text in old.limits if text not in settings.limits)
    settings = replace(settings, ignore=(*settings.ignore, *found.results))
    return Survey(table, objective, kept, settings, found, remarks)

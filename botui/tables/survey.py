"""A table read in the light of what has been said about it, now and in earlier rounds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from botui.core.definition import Definition
from botui.core.errors import BotuiError
from botui.core.goals import Outcome
from botui.tables.read import read_bytes
from botui.tables.roles import Roles, check_measured, roles
from botui.tables.settings import SUFFIX, Settings, merged, recall, remember, respelt
from botui.tables.table import Table, load
from botui.tables.tidy import tidy


@dataclass(frozen=True)
class Survey:
    """A table with its columns sorted out, which is as far as one gets before the user confirms the inputs."""

    table: Table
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
        if _unordered(self.settings) == _unordered(self.kept) or not Path(path).is_file():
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
        return replace(self, settings=settings, roles=found)


def survey(path: str, said: Settings) -> Survey:
    kept = recall(path)
    if not (names := Settings(said.change.after(kept.change)).outcomes):
        read_bytes(path)  # a misspelt name has no settings either, and is then the cause to name
        raise BotuiError(
            "Say which column holds the result, with --maximize COLUMN or --minimize COLUMN, or with --target or "
            "--require."
        )
    table, remarks = load(path, names, said.sheet or kept.sheet), list[str]()
    for name in said.ignore:
        _ = table.find(name) or table.column(name)  # a misspelt one is an error now, but not once it is deleted
    new = respelt(said, table)
    try:
        old = respelt(_not_replaced(kept, said), table)
    except BotuiError as error:
        raise BotuiError(f"{path}{SUFFIX} no longer fits the table, so edit or delete it: {error}") from None
    former = [column.name for name in kept.outcomes for column in table.find(name)]
    settings = merged(old, new, former)
    whole, table = table, tidy(table, settings.outcomes, remarks, settings.space)
    if not settings.inputs:
        check_measured(table, settings, (name for name in new.outcomes if name not in (*former, *old.ignore)))
    found = roles(table, settings)
    if len(found.inputs) == 1:  # what looked like a line of text may be an experiment in progress
        table = tidy(whole, settings.outcomes, remarks := [], settings.space, found.inputs)
    fate = "replaced" if settings.limits else "lifted"
    remarks += (f"The limit {text} is {fate}." for text in old.limits if text not in settings.limits)
    remarks += _change_of_aim(kept, settings, table)
    settings = replace(settings, ignore=(*settings.ignore, *found.results))
    return Survey(table, kept, settings, found, remarks)


def _unordered(settings: Settings) -> tuple[Settings, dict[str, Outcome]]:
    return replace(settings, change=structs.replace(settings.change, objectives=None)), settings.outcomes


def _not_replaced(kept: Settings, said: Settings) -> Settings:
    """What is said anew need not fit the table in its earlier form."""
    goals = {name: None for name in ("objectives", "require") if getattr(said.change, name) is not None}
    return replace(kept, change=structs.replace(kept.change, **goals), inputs=() if said.inputs else kept.inputs)


def _change_of_aim(kept: Settings, settings: Settings, table: Table) -> list[str]:
    def definition(each: Settings) -> Definition:
        return Definition({}, each.change.objectives or (), 0, require=each.change.require or ())

    with suppress(BotuiError):  # a former outcome's column may be gone
        kept = respelt(kept, table)
    before, now = definition(kept), definition(settings)
    return [f"The aim has changed: it was to {before.aim}."] if before.outcomes and not before.same_goals(now) else []

"""Making a study whose results are entered by hand, and changing any study, as `botui new` does."""

from pathlib import Path

from msgspec.structs import replace

from botui.core.errors import BotuiError
from botui.core.files import SWEEP_SUFFIX, is_study
from botui.core.space.spec import parse_unchecked_params
from botui.journal import FileJournal
from botui.request import Remarks, changes
from botui.request.files import TABLE_SUFFIXES
from botui.run.metrics.reread import redefine_and_reread
from botui.run.prepare.options import RunOptions
from botui.study import RevisionConflict, Store


def define_study(file: str, options: RunOptions, remark: Remarks, update: bool = False) -> Store:
    """Make the study in `file`, or with `update` change it, and tell the user what came of that.

    Of the options, only the definition and what it takes in count: `change`, `describe`, `earlier`, `like` and the
    tables. A request that is refused raises `BotuiError`, and writes nothing.
    """
    if not is_study(file):
        _check_study_name(Path(file))
    store = Store(FileJournal(file))
    if store.journal.read() and not update:
        raise BotuiError(f"{file} holds a study already; add --update to change it, or choose another name.")

    try:
        remark(apply_definition(store, options, update))
    except RevisionConflict as conflict:
        raise BotuiError(conflict.message_with("add --update to change that", "choose another name")) from None
    return store


def apply_definition(store: Store, options: RunOptions, update: bool) -> list[str]:
    """Give a store, which may be empty or a draft, the definition that the options ask for, or else change nothing.

    Returns sentences on what came of that.
    """
    old = store.journal.read()
    existing = old.space if old else {}
    change = changes.with_descriptors(
        replace(options.change, may_change_goals=update), options.describe or {}, existing
    )
    change = changes.with_matched_options(change, old)
    changes.check_descriptors_cover(change, existing)
    if not old:
        if update and not (change.space and (change.objectives or change.require)):
            raise BotuiError(f"There is no study at {store.journal.name} to update; check the name.")
        changes.check_complete(change)
    change = replace(change, earlier=parse_unchecked_params(existing | change.space, options.earlier or {}))
    change = changes.with_related_studies(options, old, change, store.journal.path)
    imported = changes.read_tables(options, old, change)

    reports = store.all_or_nothing(lambda draft: redefine_and_reread(draft, change, imported))
    return changes.remarks_on_change(old, store.state, change, reports)


def _check_study_name(path: Path) -> None:
    """Raise if a new study would have the name of a table or a sweep, for which other verbs would take it."""
    suffix = path.suffix.lower()
    if suffix in TABLE_SUFFIXES:
        raise BotuiError(f"A study is no table, so name it {path.with_suffix('.jsonl')}; or use botui suggest.")
    if suffix == SWEEP_SUFFIX:
        raise BotuiError(f"A study is no sweep, so name it {path.with_suffix('.jsonl')}; or use botui run.")

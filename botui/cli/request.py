"""From what `botui run` was told to a study that is ready to run."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from botui.cli import changes, options
from botui.cli.spelling import Spelling
from botui.core.definition import Change
from botui.core.errors import BotuiError
from botui.core.events import Command
from botui.core.space import Params, Space, check_params, check_values
from botui.core.spec import parse_typed
from botui.core.state import State
from botui.journal import FileJournal
from botui.run import cluster, naming
from botui.run.command import check, check_name
from botui.run.prepare import Request, prepare
from botui.study import Study, queue


def prepared(spelling: Spelling, attach: bool) -> Study:
    """With `attach`, a run that is going just as asked is no obstacle."""
    said = spelling.said
    changes.check_whole(spelling.change)
    command = _command(spelling)
    for objective in spelling.change.objectives or ():
        if objective.metric not in command.patterns:
            check_name(objective.metric)
    going_on = "--resume" if said.get("resume") else "--earlier" if said.get("earlier") else None
    while True:
        study = Study.over(FileJournal(said.get("path") or naming.default_path(command, going_on)))
        old = study.journal.read()
        change = _change(spelling, old)
        request = Request(
            change,
            command,
            total=said.get("total"),
            starts=[_start(change.space, texts) for texts in said.get("starts", ())],
            sources=changes.sources(said.get("tables", ()), old, change, "corrected" in said, "new_batch" in said),
            resume=said.get("resume", False),
            attach=attach,
            seconds=said.get("time"),
            is_unnamed=not (said.get("path") or (going_on and old)),
        )
        with suppress(naming.Taken):
            brought = prepare(study, request)
            changes.remark(old, study.state, change, brought)
            return study


def _change(spelling: Spelling, old: State | None) -> Change:
    space = changes.recognised(spelling.change.space, old)
    changes.check_described(space, old.space if old else {})
    earlier = parse_typed(space, spelling.said.get("earlier", {}))
    return replace(spelling.change, space=space, whole_space=True, earlier=earlier)


def _command(spelling: Spelling) -> Command:
    keys = set(Command.__struct_fields__) - {"files", "answers", "since"}  # which only a study has
    given = {name: value for name, value in spelling.said.items() if name in keys and value}
    command = replace(Command((), str(Path.cwd())), **given)
    check(command, spelling.change.space)
    if not command.dask:
        return command
    with cluster.connect(command.dask) as (_, threads):
        if not threads:
            options.remark(["The cluster has no workers yet, so the trials will wait; -j sets how many at once."])
        return replace(command, jobs=given.get("jobs") or threads or 1)


def _start(space: Space, texts: Mapping[str, str]) -> Params:
    try:
        values = check_values(space, parse_typed(space, texts))
        return check_params(space, values) if queue.is_whole(space, values) else values
    except BotuiError as error:
        raise BotuiError(f"--start: {error}") from None

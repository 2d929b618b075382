"""`botui confirm`: measure a run's leading settings again."""

import json
import sys
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from botui.cli import options, run
from botui.core.errors import BotuiError, Exhausted

if TYPE_CHECKING:
    from botui.study import Study
    from botui.study.contest import Contest


@click.command(cls=options.Verb, short_help="Measure a run's leading settings again, and say which wins.")
@click.argument("file")
@click.option(
    "-n", "--trials", "total", type=options.Whole(1, 10**4), default=20, metavar="N", help="New trials in all (20)."
)
@click.option("--json", "as_json", is_flag=True, help="Print the contenders and the verdict, as JSON.")
def confirm(file: str, total: int, as_json: bool) -> None:
    """Run the command of a study again, at its leading settings and those of --start, in turns.

    The best of many noisy results is partly luck. This judges by the new results alone, and saves them as trials.
    With several objectives it measures the ends of the front and a balanced choice, and names no winner.

    \b
    Example:
      botui confirm train.botui.jsonl -n 20
    """
    from botui.cli import foreground, standings
    from botui.core.words import printable
    from botui.study import Study
    from botui.study.contest import contest

    given, file = file, run.study_of(file)
    study = Study.open(file)
    _place_command(study, given)
    with contest(study, total) as held:
        options.remark(standings.opening(study.state, held))
        foreground.announce(study)
        status = _measure(study, held)
    state = study.state
    found = held.result(state)
    has_results = any(each.outcomes for each in found.contenders)
    if as_json:
        winner = found.winner and asdict(found.winner)
        click.echo(json.dumps({"winner": winner, "sure": found.sure} | asdict(found)))
    elif has_results:
        click.echo(printable("\n".join(standings.closing(state, held, found, file))))
    failed = [trial for trial in held.trials(state) if trial.state == "failed"]
    if failed and not has_results:
        options.remark([f"botui: No trial succeeded; the last reason was: {failed[-1].reason}."])
    sys.exit(status or (0 if has_results else 1))


def _place_command(study: "Study", file: str) -> None:
    """Have the study's command run in the folder where `botui run FILE` would run it, if it still measures the same."""
    from msgspec.structs import replace

    from botui.run import files, prepare
    from botui.study.runs import Run

    with study.journal.locked():
        Run(study).check_idle()
        if not (command := study.state.command):
            raise BotuiError(f"{file} has no command to run; in Python, call study.confirm(objective, 20).")
        folder = run.folder_of(file, study.state)
        prepare.check_folder(command, folder, study.journal.name)
        files.refuse_edits(files.edited(command, folder))
        if folder != command.folder:
            Run(study).measure_with(replace(command, folder=folder))


def _measure(study: "Study", held: "Contest") -> int:
    """Gives the exit status of an early end, or 0."""
    from botui.cli import foreground
    from botui.run import runner
    from botui.study.health import GaveUp

    try:
        with foreground.progress(study) as report, suppress(Exhausted):
            runner.run(study, report, held.next_trial)
    except GaveUp as error:
        options.remark([f"botui: {error}"])
        return 1
    except runner.Interrupted as end:
        options.remark(["Stopped. The trials that ended are saved."])
        return 128 + end.number if end.number else 0
    return 0

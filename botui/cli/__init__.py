"""The command line. Verbs import what they need when they run, so that `--help` is instant."""

import errno
import gc
import io
import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import click

from botui.cli import learn, look, options, run, studies, tables
from botui.core.errors import BotuiError
from botui.run.system import check_posix

NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
WINDOWS = sys.platform == "win32"
POSIX_VERBS = ("run", "confirm", "stop")


@click.group(
    cls=options.Journeys,
    invoke_without_command=True,
    subcommand_metavar="[VERB] ...",
    epilog="botui VERB --help has a verb's options, and an example.",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="botui")
@click.pass_context
def botui(context: click.Context) -> None:
    """Bayesian optimisation that you can watch. With no verb, it opens the first lesson."""
    if context.invoked_subcommand is None:
        context.invoke(learn.learn)
    elif context.invoked_subcommand in POSIX_VERBS:
        check_posix()


VERBS = (learn.learn, run.run, look.open_, run.stop, run.confirm, tables.suggest, studies.new, studies.ask)
for verb in (*VERBS, studies.tell, studies.status, look.recommend, look.predict, tables.export):
    botui.add_command(verb)


def main() -> None:
    """Errors that a user can cause end as one sentence and exit status 2."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would give a pipe or a file its code page, which has no σ and may lack an option's letters.
            stream.reconfigure(encoding="utf-8" if WINDOWS else None, errors="replace")
    gc.set_threshold(50_000)  # start-up makes little garbage, and the usual threshold spends a fifth of it looking
    logging.basicConfig(format="%(message)s")
    try:
        try:
            sys.exit(botui.main(_arguments(), prog_name="botui", standalone_mode=False))
        finally:
            _flush()
    except (BotuiError, click.ClickException) as error:
        _refuse(error.format_message() if isinstance(error, click.ClickException) else str(error))
    except OSError as error:
        if WINDOWS and error.errno == errno.EINVAL and not error.filename:  # its word for a closed pipe
            _leave(1)
        if error.errno not in NO_ROOM:
            raise
        _refuse(f"Cannot write {error.filename or 'the output'}: {error.strerror}.")
    except click.Abort:
        sys.exit(130)


def _arguments() -> list[str]:
    """Windows' shells leave ~/ as it is. Left to itself, click would there take 2*x for a pattern of file names too."""
    homes = ("~/", "~\\") if WINDOWS else ()
    return [str(Path(each).expanduser()) if each.startswith(homes) else each for each in sys.argv[1:]]


def _flush() -> None:
    """A closed pipe or a lost terminal is no news, but a full disk is."""
    try:
        print(end="", flush=True)
    except OSError as error:
        if error.errno in NO_ROOM:
            raise


def _refuse(message: str) -> NoReturn:
    from botui.core.words import printable

    with suppress(OSError):
        click.echo(f"botui: {printable(message)}", err=True)
    _leave(2)


def _leave(status: int) -> NoReturn:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try again as it exits, and change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)

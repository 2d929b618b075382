"""The command line. Verbs import what they need when they run, so that `--help` is instant."""

import io
import sys

import click

from botui.cli import learn, tables, watch
from botui.core.errors import BotuiError


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="botui")
@click.pass_context
def botui(context: click.Context) -> None:
    """Bayesian optimisation that you can watch. With no verb, it opens the first lesson."""
    if context.invoked_subcommand is None:
        context.invoke(learn.learn)


for verb in (learn.learn, watch.open_, tables.suggest, tables.export):
    botui.add_command(verb)


def main() -> None:
    """Errors that a user can cause end as one sentence and exit status 2."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        sys.exit(botui.main(prog_name="botui", standalone_mode=False))
    except (BotuiError, click.ClickException) as error:
        from botui.core.words import printable

        message = error.format_message() if isinstance(error, click.ClickException) else str(error)
        click.echo(f"botui: {printable(message)}", err=True)
        sys.exit(2)
    except click.Abort:
        sys.exit(130)

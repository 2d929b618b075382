"""`botui open`: the screen on a study or a table."""

import click


@click.command("open")
@click.argument("file")
def open_(file: str) -> None:
    """Watch a study."""
    from botui.study import Study

    click.echo(Study.open(file).best)

"""What botui adds to click: `--help` in sections, a refusal of options that are given twice, and the options' order.

`_parameters_as_typed` is botui's only use of a part of click that is not public.
"""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import click

from botui.core.errors import closest_name
from botui.request.options import ORDER_KEY

BRITISH_ALIAS = re.compile(r", --\w+ise\b")  # such as --minimise, which works, but would crowd --help
MAX_TERM_WIDTH = 22  # characters in the left column of --help. A longer term has a line to itself


class VerbGroup(click.Group):
    """The `botui` program, whose --help lists its verbs under headings. `help_groups` has each heading's verbs."""

    def __init__(self, *args: Any, help_groups: Mapping[str, Sequence[click.Command]], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.help_groups = help_groups
        for verbs in help_groups.values():
            for verb in verbs:
                self.add_command(verb)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Find the verb that the first word names. If it names a file or a folder instead, the verb is `open`."""
        word = args[0]
        if word in self.commands or word.startswith("-") or ctx.resilient_parsing:
            return super().resolve_command(ctx, args)
        if os.path.exists(word):  # noqa: PTH110  # a Path raises for a name that is too long
            return super().resolve_command(ctx, ["open", *args])
        verb = closest_name(word, self.commands)
        way_out = f"did you mean {verb!r}?" if verb else "botui --help lists the verbs, and botui open the files."
        raise click.UsageError(f"There is no verb or file {word!r}; {way_out}")

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the verbs under their headings, and then the program's own options."""
        sections = {
            heading: [(verb.name or "", verb.short_help or "") for verb in verbs]
            for heading, verbs in self.help_groups.items()
        }
        sections["Options"] = [row for param in self.get_params(ctx) if (row := param.get_help_record(ctx))]
        _write_sections(formatter, sections)


class Verb(click.Command):
    """A subcommand whose --help has sections, and which drops no option in silence.

    `sections` has each heading with the parameter names of its options. The other options come last.
    """

    def __init__(self, *args: Any, sections: Mapping[str, Sequence[str]] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.sections = sections or {}

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the options under the headings of `sections`."""
        rows = {}
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (row := param.get_help_record(ctx)):
                term, meaning = row
                rows[param.name] = BRITISH_ALIAS.sub("", term), meaning
        sections = {heading: [rows.pop(name) for name in names] for heading, names in self.sections.items()}
        sections["Other options" if sections else "Options"] = list(rows.values())
        _write_sections(formatter, sections)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Note the options' order, refuse an option that is given twice but can count only once, and parse.

        Left to itself, click would forget the order, and keep the last of the two in silence.
        """
        typed = _parameters_as_typed(self, ctx, args)
        ctx.meta[ORDER_KEY] = [param.name for param in typed]
        for param, times in Counter(typed).items():
            is_plain_switch = isinstance(param, click.Option) and param.is_flag and not param.secondary_opts
            if times > 1 and not (param.multiple or is_plain_switch or ctx.resilient_parsing):
                name = " or ".join([param.opts[0], *param.secondary_opts[:1]])
                raise click.UsageError(f"{name} is given {times} times, and only one can count; keep that one.")
        return super().parse_args(ctx, args)


def _parameters_as_typed(verb: click.Command, ctx: click.Context, args: list[str]) -> list[click.Parameter]:
    """A verb's options in the order of `args`, once for each use, and then its arguments.

    No public call tells how the uses of repeated options interleave, which decides the order of the objectives. So
    this asks click's own parser, which is deprecated and due to go in click 9.
    """
    _values, _leftovers, order = verb.make_parser(ctx).parse_args(list(args))
    return order


def _write_sections(formatter: click.HelpFormatter, sections: Mapping[str, Sequence[tuple[str, str]]]) -> None:
    """Write terms and their meanings under headings, all in the same two columns."""
    width = max(len(term) for rows in sections.values() for term, _ in rows if len(term) <= MAX_TERM_WIDTH)
    for heading, rows in sections.items():
        with formatter.section(heading):
            formatter.write_dl([(term.ljust(width), meaning) for term, meaning in rows], col_max=width)

"""The parameters of a whole table: what was given, what is inferred, and the totals that tie them together."""

import re
from collections.abc import Sequence
from typing import Any

from botui.core.errors import BotuiError
from botui.core.formula import TOKEN
from botui.core.parameters import Choice, Parameter, Real
from botui.core.space import Params, Space
from botui.core.spec import NUMBER
from botui.tables import infer
from botui.tables.cells import casefold
from botui.tables.settings import Settings, in_formula
from botui.tables.shares import Shares, find_shares


def infer_space(rough: Space, rows: Sequence[Params], settings: Settings) -> tuple[Space, list[Shares]]:
    """The parameters with their precision, and the mixtures among them."""
    space, given = dict(rough), settings.space
    if settings.candidates:  # they are taken as they are, so they need neither steps nor totals
        ranges = {name: each for name, each in space.items() if not isinstance(each, Choice)}
        return space | {name: Real(each.low, each.high, each.log, when=each.when) for name, each in ranges.items()}, []
    ordered = [name for name, each in space.items() if each.ordered]
    numbers = {name: [float(row[name]) for row in rows if name in row] for name in ordered}
    mixtures = find_shares({name: [float(row.get(name, 0)) for row in rows] for name in ordered})
    for mixture in mixtures:  # a few levels of one share may leave no way to reach the total
        if not (mixture.exact and all(isinstance(space[name], Choice) for name in mixture.names)):
            space |= {name: Real(min(numbers[name]), max(numbers[name])) for name in mixture.names if name not in given}
    said = {frozenset(re.split(r"\s*\+\s*", re.split("[<>=]", text)[0].strip())) for text in settings.limits}
    mixtures = [each for each in mixtures if frozenset(map(in_formula, each.names)) not in said]

    free = {name: each for name, each in space.items() if isinstance(each, Real) and each.step is None}
    places = {name: infer.precision(each, numbers[name], name in given) for name, each in free.items()}
    for text in (*settings.limits, *(each.limit for each in mixtures)):
        if "==" in text:  # its terms need one grid, with the total on it
            names = [name for token in TOKEN.finditer(text) if (name := token[1] or token[2]) in places]
            total = re.search(rf"==\s*({NUMBER})\s*$", text)
            finest = max([infer.decimals(float(total[1])) if total else 0, *(places[name] for name in names)])
            places |= dict.fromkeys(names, finest)
    return space | {name: infer.stepped(each, places[name]) for name, each in free.items()}, mixtures


def infer_parameter(name: str, values: Sequence[Any]) -> Parameter:
    if not isinstance(values[0], str):
        return infer.levels(values) or infer.span(values)
    options: list[str] = sorted(set(values), key=lambda option: (casefold(option), option))
    try:
        return Choice(options)
    except BotuiError as error:
        raise BotuiError(f"Cannot use the column {name!r}, so leave it out with --ignore: {error}") from None

"""The amount of something that may be left out, as a loading is where the ligand is `none`."""

from collections.abc import Collection, Sequence
from itertools import compress

import numpy as np
from msgspec import structs

from botui.core.arrays import Mask
from botui.core.formula import in_formula
from botui.core.space import Space
from botui.tables.columns import names
from botui.tables.columns.column import Column
from botui.tables.columns.ranges import infer_parameter
from botui.tables.columns.table import Table
from botui.tables.files.cells import NOTHING, casefold


def amounts(table: Table, inputs: Sequence[str], given: Space, unconditional: Collection[str]) -> Space:
    """Those of the inputs that are amounts, each with the condition that there is something to have an amount of."""
    columns = list(map(table.column, inputs))
    left_out = {each: _left_out(each) for each in columns if not each.numeric and _nones(each)}
    found: Space = {}
    for column in (each for each in columns if each.numeric and each.name not in unconditional):
        owners = [each for each, rows in left_out.items() if _is_amount_of(column, each, rows)]
        said = given.get(column.name)
        keeps_zeros = said and said.allows(0) and not column.gaps.any()
        if not owners or keeps_zeros or (said and said.when):
            continue
        owner = min(owners, key=lambda each: (abs(each.index - column.index), each.index))
        values = table.numbers(column)
        if used := [values[text] for text in compress(column.texts, ~left_out[owner]) if text in values]:
            when = " and ".join(f"{in_formula(owner.name)} != {text!r}" for text in _nones(owner))
            found[column.name] = structs.replace(said or infer_parameter(column.name, used), when=when)
    return found


def _is_amount_of(column: Column, option: Column, left_out: Mask) -> bool:
    """Whether it is 0 or empty wherever the option is none, and not by luck, as a baseline's zeros are."""
    is_zero = column.floats == 0
    if not (is_zero | column.gaps)[left_out].all():
        return False
    if set(names.stem(option.name).split()) < set(names.stem(column.name).split()):  # as `ligand loading` is
        return True
    if names.is_condition(column.name):
        return False
    is_blank_beside_it = abs(column.index - option.index) == 1 and column.gaps[left_out].any()
    return bool(is_blank_beside_it or left_out.sum() > max(1, is_zero[~left_out].sum()))


def _nones(option: Column) -> list[str]:
    return [text for text in option.counts if casefold(text) in NOTHING]


def _left_out(option: Column) -> Mask:
    nones = set(_nones(option))
    return np.array([text in nones for text in option.texts])

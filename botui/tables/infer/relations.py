"""Which of the columns that are set are derived from others, by a formula or by lookup.

A relation does not say which of its columns is the derived one, since `a = b + c` is also `b = a - c`. So the columns
are tried in an order of preference, and each one that is found to be derived is not tried again.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from botui.core.space.expressions import names_in
from botui.core.space.parameters import MAX_OPTIONS
from botui.tables.columns import TableColumn, distinct_rows
from botui.tables.derived import DerivedColumn, check_lookup, commonest_values
from botui.tables.infer import names
from botui.tables.infer.formulas import (
    MAX_COINCIDENCE_CHANCE,
    MAX_DEPARTING_SHARE,
    coincidence_chance,
    find_formula,
    is_coded,
)
from botui.tables.infer.mixtures import find_mixtures
from botui.tables.infer.ranges import MAX_LEVELS
from botui.tables.settings import TableSettings

MAX_INPUTS = 50  # columns that are varied; formulas are sought among up to twice as many
MAX_ONE_TO_ONE_CHANCE = 0.05  # of a coincidence, for a lookup in which each option has a value of its own
LOOKUP_SAMPLE_ROWS = 1_000  # experiments in which a lookup is sought, before it is checked in all rows


def find_derived_columns(
    inputs: Sequence[TableColumn], settings: TableSettings, stated: Mapping[str, DerivedColumn]
) -> dict[str, DerivedColumn]:
    """The derived columns among `inputs` by name, in the table's order. They include those `stated` with --compute.

    Of columns that go together, the later one is derived, or else their total. A column that has a range or options
    from the user is not derived, so that another column of its relation may be.
    """
    finder = _RelationFinder(inputs, settings, stated)
    finder.add_lookups(by_numbers=False)
    if not settings.candidates:
        finder.add_formulas()
    finder.add_lookups(by_numbers=True)  # last, since a lookup cannot go between a number's levels
    order = {column.name: column.index for column in inputs}
    return dict(sorted(finder.derived.items(), key=lambda item: order.get(item[0], len(order))))


class _RelationFinder:
    """The state of one search for derived columns, which gathers them in `derived`."""

    def __init__(
        self, inputs: Sequence[TableColumn], settings: TableSettings, stated: Mapping[str, DerivedColumn]
    ) -> None:
        self.derived = dict(stated)
        self._settings = settings
        conditional = {name for name, parameter in settings.space.items() if parameter.when}
        self._columns = [column for column in inputs if column.name not in conditional]
        self._varied = {*settings.given_inputs, *(settings.same or ())}  # the names of the columns that stay inputs
        if settings.candidates:  # candidates are picked whole, so a column that a constraint names need not be derived
            self._varied |= names_in(" ".join(settings.constraints))
        self._rows = distinct_rows(inputs) if inputs else []  # replicates say no more on how the columns go together

    def add_lookups(self, by_numbers: bool) -> None:
        """Add to `derived` each column whose value follows from a key column's, as a price does from a supplier.

        The keys are the columns of a few numbers if `by_numbers`, and otherwise those of text. The surest key wins.
        """
        keys = [
            column
            for column in sorted(self._columns, key=self._rank_as_key)
            if column.is_numeric == by_numbers and _is_categorical(column, self._settings)
        ]
        for column in sorted(self._columns, key=self._rank_as_key, reverse=True):
            keys_in_use = {derived.sources[0] for derived in self.derived.values() if not derived.formula}
            if column.name in {*self.derived, *self._varied, *keys_in_use}:
                continue
            usable = (key for key in keys if key is not column and key.name not in self.derived)
            if lookups := [lookup for key in usable if (lookup := _find_lookup(column, key, self._rows))]:
                best = min(lookups, key=lambda lookup: (not lookup.is_certain, len(lookup.departures)))
                # To say that the column is set settles a doubt, and so does picking whole rows.
                if best.is_certain or not (column.name in self._settings.kinds or self._settings.candidates):
                    self.derived[column.name] = best

    def add_formulas(self) -> None:
        """Find the columns of numbers that a formula gives."""
        numeric = [column for column in self._columns if column.is_numeric and column.name not in self.derived]
        if len(numeric) > 2 * MAX_INPUTS:
            return
        mixtures = find_mixtures({column.name: np.nan_to_num(column.floats) for column in numeric})
        in_mixture = {name for mixture in mixtures if not mixture.sum_range for name in mixture.names}
        # The varied columns come first, only to learn their formulas. Then come coded levels, then the rest from the
        # right. A mixture's parts get a second turn, in case one of them has turned out to be derived.
        in_turn = sorted(numeric, key=lambda c: (c.name not in self._varied, not is_coded(c), -c.index))
        in_turn += [column for column in in_turn if column.name in in_mixture]
        of_varied: dict[str, DerivedColumn] = {}  # the formulas of the columns that the user varies
        for column in in_turn:
            if column.name in self.derived or not (found := self._find_formula(column)):
                continue
            members = {column.name, *found.sources}
            if members <= in_mixture and in_mixture.isdisjoint(self.derived):
                continue  # an input constraint keeps their total, and each within its range
            if column.name in self._varied:
                of_varied[column.name] = found
                continue
            # To vary a column whose formula some rows depart from is to say that there is no such relation.
            is_denied = any(other.departures and members == {name, *other.sources} for name, other in of_varied.items())
            if not is_denied:
                self.derived[column.name] = found
        for name, found in of_varied.items():
            is_source = any(name in derived.sources for derived in self.derived.values())
            if not (found.departures or self._varied >= {*found.sources} or is_source):
                self.derived[name] = replace(found, is_also_varied=True)

    def _find_formula(self, column: TableColumn) -> DerivedColumn | None:
        """The formula for a column, if it has one, over the columns that are not in turn derived from it."""
        terms = [c for c in self._columns if c.is_numeric and column.name not in self._with_all_sources(c.name)]
        terms = terms[: 2 * MAX_INPUTS]
        totals = [term for term in terms if term.name in self._varied]
        return find_formula(column, terms, totals, np.array(self._rows, int))

    def _with_all_sources(self, name: str) -> set[str]:
        """A column's name, and the names of all the columns that it is derived from, directly or not."""
        sources = self.derived[name].sources if name in self.derived else ()
        return {name}.union(*map(self._with_all_sources, sources))

    def _rank_as_key(self, column: TableColumn) -> tuple[bool, bool, int, int]:
        """A sort key that puts the best keys for a lookup first: what the user varies, then the text with most options.

        An option that comes only once may be a slip, so up to two of those do not count.
        """
        options = 0 if column.is_numeric else column.distinct_count - min(2, [*column.counts.values()].count(1))
        return column.name not in self._varied, column.is_numeric, -options, column.index


def _is_categorical(column: TableColumn, settings: TableSettings) -> bool:
    """Whether the column has few enough distinct values to key a lookup."""
    if column.name in settings.space:
        return bool(settings.space[column.name].options)
    return column.distinct_count <= (min(MAX_LEVELS, len(column.texts) / 1.5) if column.is_numeric else MAX_OPTIONS)


def _find_lookup(column: TableColumn, key: TableColumn, rows: Sequence[int]) -> DerivedColumn | None:
    """The column as a lookup, if it keeps to one value for each of the key's options more closely than chance explains.

    Where too few options recur to tell, but each has a value of its own, the lookup is returned as uncertain.
    """
    sample = ((key.keys[row], column.keys[row]) for row in rows[:LOOKUP_SAMPLE_ROWS])
    pairs = Counter(pair for pair in sample if None not in pair)
    usual, total = commonest_values(pairs), pairs.total()
    repeats = total - len(usual)  # an option's first row is no evidence
    slips = total - sum(pairs[pair] for pair in usual.items())
    if slips > MAX_DEPARTING_SHARE * repeats or column.distinct_count < 2:
        return None
    value_counts = Counter(value for _, value in pairs.elements()).values()
    p_two_rows_agree = sum(count * (count - 1) for count in value_counts) / max(total * (total - 1), 1)
    chance = coincidence_chance(p_two_rows_agree, repeats, slips)
    is_one_to_one = len(value_counts) - slips == len(usual) > 1 and not key.is_numeric
    is_plausible = is_one_to_one and not names.is_process_variable(column.name)
    if chance < (MAX_ONE_TO_ONE_CHANCE if is_plausible else MAX_COINCIDENCE_CHANCE):
        return check_lookup(column, key)
    return DerivedColumn((key.name,), is_certain=False) if is_one_to_one and not slips and total > 3 else None

"""The search for a formula that gives one column from others: a change of unit, or a plain sum, product or ratio.

Each family of formulas is fitted to a sample of the rows, and its best member is then checked in all of them. With
enough families, something fits a few rows by coincidence. So a formula is kept only if the chance of that, times the
number of formulas that were tried (a Bonferroni correction), is very small.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, compress, permutations
from typing import NamedTuple

import numpy as np

from botui.core.arrays import Array, Rows
from botui.core.space.expressions import backticked, names_in
from botui.tables.columns import TableColumn
from botui.tables.derived import RELATIVE_TOLERANCE, DerivedColumn, check_formula, tolerances
from botui.tables.infer import names
from botui.tables.infer.mixtures import candidate_subsets

SAMPLE_ROWS = 40  # experiments in which a formula is sought, before it is checked in all rows
MAX_TERMS_FOR_INNER_SUM = 12  # with more columns than this, no product or ratio with a sum in it is tried
MAX_DEPARTING_SHARE = 0.25  # of the rows, which may depart from a formula or a lookup
MAX_COINCIDENCE_CHANCE = 1e-3  # a formula or a lookup is believed if a coincidence is less likely than this


class _Guess(NamedTuple):
    """A formula that fits the sample best of its family."""

    formula: str
    tries: float  # how many formulas it was in effect picked from; 0 if the columns' names or coding suggested it


@np.errstate(all="ignore")
def find_formula(
    column: TableColumn, terms: Sequence[TableColumn], totals: Sequence[TableColumn], experiments: Rows
) -> DerivedColumn | None:
    """The formula over `terms` that gives the column in most rows, and of those the plainest, if any is convincing.

    The column may also be what is left of one of the `totals`. `experiments` has one row for each different setting.
    """
    filled = experiments[~np.isnan(column.floats[experiments])]
    rows = np.random.default_rng(0).permutation(filled)[:SAMPLE_ROWS]
    y, tolerance = column.floats[rows], tolerances(column)[rows]
    if not terms or len(set(y)) < 2:
        return None
    other_units = [
        term for term in terms if names.are_same_quantity(column.name, term.name) or is_coded(column) != is_coded(term)
    ]
    if len(set(y)) == len(y) and _is_evenly_spaced(y):
        terms = other_units  # a setting that is raised step by step is in proportion to any other that is
    # The chance that a row fits by accident is taken to be the share of pairs of rows that agree with each other.
    p_row_fits = max(np.mean(np.abs(y - y[:, None]) <= tolerance) - 1 / len(y), 2 * RELATIVE_TOLERANCE)

    conversions = (_fit_linear(column, [term], _rows_on_line(column, term, rows)) for term in other_units)
    guesses = [_Guess(formula, tries=0.0) for formula in conversions if formula]
    guesses += _best_sums(column, terms, totals, rows)
    guesses += _best_short_product(column, terms, rows)
    for formula in _fit_linear(column, terms, rows), _fit_power_product(column, terms, rows):
        if formula:  # each fitted coefficient can be made to fit one row
            guesses.append(_Guess(formula, tries=p_row_fits ** -(len(terms) + 1)))

    convincing = []
    for formula, tries in guesses:
        derived = check_formula(column, formula, [*terms, *totals])
        misses = len({*derived.departures} & {*rows.tolist()})
        chance = tries * coincidence_chance(p_row_fits, len(rows), misses)
        # To vary a total that some rows depart from is to say that it is none.
        max_departures = 0 if " - " in formula else MAX_DEPARTING_SHARE * len(column.texts)
        if chance < MAX_COINCIDENCE_CHANCE and len(derived.departures) <= max_departures:
            convincing.append(derived)
    return min(convincing, key=lambda derived: len(derived.departures), default=None)


@np.errstate(all="ignore")
def find_result_sources(result: TableColumn, inputs: Sequence[TableColumn]) -> list[TableColumn]:
    """The neighbouring columns that a result is the sum or the mean of, or the one that it is a multiple of.

    They are then likely to be readings and no inputs. None are found if they look like settings, or are all the inputs,
    or if the result has five different values or fewer.
    """
    numeric = [column for column in inputs if column.is_numeric]
    rows = np.flatnonzero(~np.isnan(result.floats))[:SAMPLE_ROWS]
    y = result.floats[rows]
    if len(set(y)) <= 5:
        return []
    for start, end in combinations(range(len(numeric) + 1), 2):
        parts = numeric[start:end]
        total = np.sum([part.floats[rows] for part in parts], axis=0)
        is_setting = _is_evenly_spaced(total) or any(names.is_process_variable(part.name) for part in parts)
        if is_setting or len(parts) == len(inputs):
            continue
        factors = (1, 1 / len(parts)) if len(parts) > 1 else (total @ y / (total @ total),)
        for factor in factors:
            rounding = result.least_rounding_error + abs(factor) * parts[0].least_rounding_error
            if np.all(np.abs(factor * total - y) <= min(1.5 * rounding, RELATIVE_TOLERANCE * np.ptp(y))):
                return parts
    return []


def coincidence_chance(p_row_fits: float, rows: int, misses: int) -> float:
    """An upper bound on the chance that all but `misses` of the `rows` fit by accident, if each does with chance p.

    It is C(rows, misses) · p^(rows − misses). Over 1,000 rows are scaled down to 1,000, so that it cannot overflow.
    """
    misses = misses * 1000 // max(rows, 1000)
    rows = min(rows, 1000)
    return math.comb(rows, misses) * p_row_fits ** (rows - misses) if rows > misses else 1


def is_coded(column: TableColumn) -> bool:
    """Whether a column has the coded levels of a designed experiment, which run from -1 to 1 or a little further."""
    least, greatest = np.nanmin(column.floats, initial=0), np.nanmax(column.floats, initial=0)
    return len(column.texts) >= 4 and bool(0 < greatest == -least < 3)


def _best_sums(
    column: TableColumn, terms: Sequence[TableColumn], totals: Sequence[TableColumn], rows: Rows
) -> Iterator[_Guess]:
    """The sum `a + b + ...` that fits most of the rows, and then for each total, the best `total - a - b - ...`."""
    y, tolerance = column.floats[rows], tolerances(column)[rows]
    for total in None, *totals:
        parts = [term for term in terms if term is not total]
        if len(parts) < (1 if total else 2):
            continue
        x = np.nan_to_num([part.floats[rows] for part in parts])
        target = total.floats[rows] - y if total else y
        subsets = candidate_subsets(x.T, target)
        if total:  # one part is enough to take from a total
            subsets = np.vstack([np.eye(len(parts), dtype=bool), subsets])
        best = subsets[(np.abs(subsets @ x - target) <= tolerance).sum(axis=1).argmax()]
        chosen = [backticked(part.name) for part in compress(parts, best)]
        formula = " - ".join([backticked(total.name), *chosen]) if total else " + ".join(chosen)
        yield _Guess(formula, tries=len(subsets))


def _best_short_product(column: TableColumn, terms: Sequence[TableColumn], rows: Rows) -> Iterator[_Guess]:
    """Yield the multiple of one of the `_short_products` that fits most of the rows, if there are any terms."""
    if not (products := _short_products({backticked(term.name): term.floats[rows] for term in terms})):
        return
    y, tolerance = column.floats[rows], tolerances(column)[rows]
    values = np.array(list(products.values()))
    # Each product's constant is the median of y / product, which a few slips do not move.
    ratios = np.sort(np.where(y == 0, np.nan, y / values), axis=1)  # NaN goes last
    constants = ratios[np.arange(len(ratios)), np.isfinite(ratios).sum(axis=1) // 2 % len(y)]
    fits = np.abs(constants[:, None] * values - y) <= tolerance
    best = fits.sum(axis=1).argmax()
    fitting = fits[best]
    (constant,) = _roundest_weights(values[best][fitting, None], y[fitting], column.rounding_errors[rows][fitting])
    formula = f"{constant} {list(products)[best]}".removeprefix("1 * ")
    yield _Guess(formula, tries=len(products) / RELATIVE_TOLERANCE / 2)


def _short_products(terms: dict[str, Array]) -> dict[str, Array]:
    """The values of a, 1/a, log10(a), a·b, a/b, a/(b + c + ...) and a·(b + c + ...) for all terms, the plainest first.

    Each key is the text that would follow a constant in a formula, such as `* a / b`. An inner sum has any two terms,
    or a longer run of neighbours.
    """
    products = {f"* {a}": terms[a] for a in terms}
    products |= {f"/ {a}": 1 / terms[a] for a in terms}
    products |= {f"* log10({a})": np.log10(terms[a]) for a in terms}
    products |= {f"* {a} * {b}": terms[a] * terms[b] for a, b in combinations(terms, 2)}
    products |= {f"* {a} / {b}": terms[a] / terms[b] for a, b in permutations(terms, 2)}
    if len(terms) <= MAX_TERMS_FOR_INNER_SUM:
        runs = (list(terms)[start:end] for start, end in combinations(range(len(terms) + 1), 2) if end - start > 2)
        sums = {" + ".join(parts): sum(terms[part] for part in parts) for parts in [*combinations(terms, 2), *runs]}
        for a in terms:
            products |= {f"* {a} / ({text})": terms[a] / values for text, values in sums.items()}
            products |= {f"* {a} * ({text})": terms[a] * values for text, values in sums.items()}
    return products


def _fit_linear(column: TableColumn, terms: Sequence[TableColumn], rows: Rows) -> str | None:
    """A constant plus multiples of the terms, such as `273.15 + celsius`, if it gives every row but for rounding."""
    rows = rows[np.all([np.abs(each.floats[rows]) < 1e100 for each in (column, *terms)], axis=0)]  # also drops NaN
    if not terms or len(rows) <= len(terms):
        return None
    x = np.column_stack([np.ones(len(rows)), *(term.floats[rows] for term in terms)])
    y = column.floats[rows]
    error = np.minimum(1.5 * column.rounding_errors[rows], tolerances(column)[rows])
    weights = np.linalg.lstsq(x / error[:, None], y / error)[0]  # weighted least squares
    if not np.all(np.abs(x @ weights - y) <= error):
        return None
    factors = ["", *(f" * {backticked(term.name)}" for term in terms)]
    pairs = zip(_roundest_weights(x, y, error), factors, strict=True)
    formula = " + ".join(f"{weight}{factor}".removeprefix("1 * ") for weight, factor in pairs if weight != "0")
    return formula.replace("+ -", "- ") if names_in(formula) else None


def _rows_on_line(column: TableColumn, other_unit: TableColumn, rows: Rows) -> Rows:
    """The rows without the few slips that lie off the Theil–Sen line between one quantity's two columns.

    All are kept if the columns are not named alike, or if too many rows lie off the line.
    """
    x, y = other_unit.floats[rows], column.floats[rows]
    slopes = (y - y[:, None]) / (x - x[:, None])
    if not (names.are_same_quantity(column.name, other_unit.name) and np.isfinite(slopes).any()):
        return rows
    offsets = y - np.median(slopes[np.isfinite(slopes)]) * x
    is_slip = np.abs(offsets - np.nanmedian(offsets)) > 3 * tolerances(column)[rows]
    return rows[~is_slip] if is_slip.mean() <= MAX_DEPARTING_SHARE else rows


def _fit_power_product(column: TableColumn, terms: Sequence[TableColumn], rows: Rows) -> str | None:
    """A constant times whole powers of the terms, from −3 to 3, as a regression of log y on their logs suggests."""
    rows = rows[column.floats[rows] > 0]
    terms = [term for term in terms if np.all((term.floats[rows] > 0) & (term.floats[rows] < 1e100))]
    if not 0 < len(terms) < len(rows) - 1:
        return None
    logs = np.log([term.floats[rows] for term in terms]).T
    y = column.floats[rows]
    weights = np.linalg.lstsq(np.column_stack([logs, np.ones(len(y))]), np.log(y))[0]
    powers = weights[:-1].round().astype(int)
    product = np.exp(logs @ powers)
    if not (0 < np.abs(powers).max() <= 3 and np.isfinite(product).all()):
        return None
    (formula,) = _roundest_weights(product[:, None], y, column.rounding_errors[rows])
    for power, term in sorted(zip(powers, terms, strict=True), key=lambda pair: -pair[0]):
        formula += f" {'/' if power < 0 else '*'} {backticked(term.name)}" * abs(power)
    return formula.removeprefix("1 * ")


def _roundest_weights(x: Array, y: Array, rounding_errors: Array) -> list[str]:
    """The texts of weights w with x w ≈ y, each as short as the rounding of y allows, such as `0`, `2.5` or `1 / 60`.

    The weights are rounded one at a time from the last, and after each, those that are left are fitted again.
    """
    x, y = x / rounding_errors[:, None], y / rounding_errors
    count = x.shape[1]

    def fit(fixed: dict[int, float]) -> tuple[Array, float]:
        """The least-squares weights with some of them fixed, and the largest residual in rounding errors."""
        weights = np.zeros(count)
        weights[list(fixed)] = list(fixed.values())
        free = [index for index in range(count) if index not in fixed]
        weights[free] = np.linalg.lstsq(x[:, free], y - x @ weights)[0]
        return weights, np.max(np.abs(x @ weights - y), initial=0)

    least_residual = fit({})[1] + 1e-11 * np.abs(y).max(initial=0)
    max_residual = np.clip(1, 1.5 * least_residual, 10 * least_residual)  # so cells that are exact give exact weights
    texts = [""] * count
    rounded: dict[int, float] = {}
    for index in reversed(range(count)):
        for text, value in _roundings_of(fit(rounded)[0][index]):
            texts[index], rounded[index] = text, value
            if fit(rounded)[1] <= max_residual:
                break
    return texts


def _roundings_of(weight: float) -> Iterator[tuple[str, float]]:
    """Ever closer ways to write a weight, each with its value: 0, then it and `1 / inverse` to 1, 2, ... 12 digits."""
    yield "0", 0.0
    for digits in range(1, 13):
        direct = float(f"{weight:.{digits}g}")
        yield f"{direct:.12g}", direct
        inverse = float(f"{1 / (weight or 1):.{digits}g}")
        if 1 < inverse < 1e15:
            yield f"1 / {inverse:.12g}", 1 / inverse


def _is_evenly_spaced(values: Array) -> bool:
    """Whether the different values lie at even steps, as a setting's do and no reading's."""
    return len(set(values)) > 2 and bool(np.allclose(np.diff(np.unique(values), 2), 0))

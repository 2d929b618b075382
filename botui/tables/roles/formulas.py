"""Finding that a column is other columns in another unit, or their plain sum, product or ratio."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, compress, permutations

import numpy as np

from botui.core.arrays import Array, Rows
from botui.core.formula import in_formula, names_in, parse_arithmetic
from botui.tables.columns import names
from botui.tables.columns.column import Column
from botui.tables.columns.shares import subsets

SAMPLE = 40  # experiments, in which a formula is sought before it is checked in all rows
TOLERANCE = 0.02  # of its spread: by how much a column may miss its formula, as weighing does, beyond rounding
MOST_COMBINED = 12  # columns, up to which a product or a ratio may have a sum as one term
MOST_DEPARTING = 0.25  # of the rows
CERTAIN = 1e-3  # how rarely luck may make a link hold, for it to be proposed


@dataclass(frozen=True)
class Link:
    """How a derived column follows from its `leaders`: by a formula, or else by lookup of its one leader's option."""

    leaders: tuple[str, ...]
    formula: str | None = None
    departures: tuple[int, ...] = ()  # the rows in which it does not hold
    is_broken: bool = False  # whether the user varies the column, and none of its leaders can be derived instead
    is_certain: bool = True  # or else too few options recur to rule out luck

    @property
    def text(self) -> str:
        """As --compute takes it."""
        return self.formula.replace("`", "") if self.formula else f"lookup({self.leaders[0]})"


def luck(chance: float, proofs: int, departures: int) -> float:
    """The chance that all but some of so many rows would agree with a link, if each did so only by this chance."""
    proofs, departures = min(proofs, 1000), departures * 1000 // max(proofs, 1000)
    return math.comb(proofs, departures) * chance ** (proofs - departures) if proofs > departures else 1


@np.errstate(all="ignore")
def find_formula(column: Column, terms: Sequence[Column], totals: Sequence[Column], experiments: Rows) -> Link | None:
    """The formula that fits most rows, and of those the plainest. The column may be what is left of one of `totals`."""
    rows = np.random.default_rng(0).permutation(experiments[~np.isnan(column.floats[experiments])])[:SAMPLE]
    y, tolerance = column.floats[rows], _tolerance(column)[rows]
    if not terms or len(set(y)) < 2:
        return None
    twins = [
        each for each in terms if names.are_namesakes(column.name, each.name) or is_coded(column) != is_coded(each)
    ]
    if len(set(y)) == len(y) and _is_stepped(y):
        terms = twins  # a setting that is raised step by step is in proportion to any other that is
    agree = max(np.mean(np.abs(y - y[:, None]) <= tolerance) - 1 / len(y), 2 * TOLERANCE)
    candidates = [(text, 0.0) for each in twins for text in _weighted(column, [each], _in_line(column, each, rows))]
    candidates += _plain(column, terms, totals, rows)
    fitted = *_weighted(column, terms, rows), *_long_product(column, terms, rows)
    candidates += [(text, agree ** -(len(terms) + 1)) for text in fitted]
    found = []
    for text, tries in candidates:
        link = checked(column, text, [*terms, *totals])
        chance = tries * luck(agree, len(rows), len({*link.departures} & {*rows.tolist()}))
        # To vary a total that some rows depart from is to say that it is none.
        allowed = 0 if " - " in text else MOST_DEPARTING * len(column.texts)
        if chance < CERTAIN and len(link.departures) <= allowed:
            found.append(link)
    return min(found, key=lambda link: len(link.departures), default=None)


def checked(column: Column, formula: str, columns: Sequence[Column]) -> Link:
    """A formula with the rows that depart from it. Those in which a cell is empty do not."""
    terms = {each.name: each.floats for each in columns if each.name in names_in(formula)}
    due = parse_arithmetic(formula, terms).evaluate(terms or {"": column.floats})
    return Link(tuple(terms), formula, tuple(np.flatnonzero(np.abs(due - column.floats) > _tolerance(column)).tolist()))


@np.errstate(all="ignore")
def sources_of(result: Column, inputs: Sequence[Column]) -> list[Column]:
    """The columns that a result is the mean, the sum or a multiple of, if that leaves some input."""
    numeric, rows = [each for each in inputs if each.numeric], np.flatnonzero(~np.isnan(result.floats))[:SAMPLE]
    y = result.floats[rows]
    for start, end in combinations(range(len(numeric) + 1), 2) if len(set(y)) > 5 else ():
        parts = numeric[start:end]
        total = np.sum([each.floats[rows] for each in parts], axis=0)
        for factor in (1, 1 / len(parts)) if parts[1:] else (total @ y / (total @ total),):
            slack = min(1.5 * (result.rounding + abs(factor) * parts[0].rounding), TOLERANCE * np.ptp(y))
            is_setting = _is_stepped(total) or any(names.is_condition(each.name) for each in parts)
            if len(parts) < len(inputs) and not is_setting and np.all(np.abs(factor * total - y) <= slack):
                return parts
    return []


def is_coded(column: Column) -> bool:
    """Whether a column has the coded levels of a design, which run from -1 to 1 or a little further."""
    least, greatest = np.nanmin(column.floats, initial=0), np.nanmax(column.floats, initial=0)
    return len(column.texts) >= 4 and bool(0 < greatest == -least < 3)


def _plain(
    column: Column, terms: Sequence[Column], totals: Sequence[Column], rows: Rows
) -> Iterator[tuple[str, float]]:
    """The sum that fits most rows, and likewise the multiple, product or ratio. Each has the number that were tried."""
    y, tolerance = column.floats[rows], _tolerance(column)[rows]
    for total in None, *totals:
        parts = [each for each in terms if each is not total]
        if len(parts) > (total is None):
            x = np.nan_to_num([each.floats[rows] for each in parts])
            sum_due = total.floats[rows] - y if total else y
            chosen = np.vstack([np.eye(len(parts), dtype=bool)[: len(parts) * bool(total)], subsets(x.T, sum_due)])
            best = chosen[(np.abs(chosen @ x - sum_due) <= tolerance).sum(axis=1).argmax()]
            spelt = [in_formula(each.name) for each in compress(parts, best)]
            yield " - ".join([in_formula(total.name), *spelt]) if total else " + ".join(spelt), len(chosen)
    cells = {in_formula(each.name): each.floats[rows] for each in terms}
    shapes = {f"* {a}": cells[a] for a in cells} | {f"/ {a}": 1 / cells[a] for a in cells}
    shapes |= {f"* log10({a})": np.log10(cells[a]) for a in cells}
    shapes |= {f"* {a} * {b}": cells[a] * cells[b] for a, b in combinations(cells, 2)}
    shapes |= {f"* {a} / {b}": cells[a] / cells[b] for a, b in permutations(cells, 2)}
    for a in cells if len(cells) <= MOST_COMBINED else ():
        runs = (list(cells)[start:end] for start, end in combinations(range(len(cells) + 1), 2) if end - start > 2)
        sums = [*combinations(cells, 2), *runs]
        shapes |= {f"* {a} / ({' + '.join(parts)})": cells[a] / sum(map(cells.__getitem__, parts)) for parts in sums}
        shapes |= {f"* {a} * ({' + '.join(parts)})": cells[a] * sum(map(cells.__getitem__, parts)) for parts in sums}
    if shapes:
        values = np.array(list(shapes.values()))
        ratios = np.sort(np.where(y == 0, np.nan, y / values), axis=1)  # NaN goes last
        factors = ratios[np.arange(len(ratios)), np.isfinite(ratios).sum(axis=1) // 2 % len(y)]
        best = (np.abs(factors[:, None] * values - y) <= tolerance).sum(axis=1).argmax()
        fits = np.abs(factors[best] * values[best] - y) <= tolerance
        (factor,) = _roundest(values[best][fits, None], y[fits], column.roundings[rows][fits])
        yield f"{factor} {list(shapes)[best]}".removeprefix("1 * "), len(shapes) / TOLERANCE / 2


def _weighted(column: Column, terms: Sequence[Column], rows: Rows) -> Iterator[str]:
    """A constant plus multiples of some terms, if that gives every row but for rounding, as 273.15 + celsius does."""
    rows = rows[np.all([np.abs(each.floats[rows]) < 1e100 for each in (column, *terms)], axis=0)]
    x, y = np.column_stack([np.ones(len(rows)), *(each.floats[rows] for each in terms)]), column.floats[rows]
    if not terms or len(rows) <= len(terms):
        return
    rounding = np.minimum(1.5 * column.roundings[rows], _tolerance(column)[rows])
    if np.all(np.abs(x @ np.linalg.lstsq(x / rounding[:, None], y / rounding)[0] - y) <= rounding):
        spelt = zip(_roundest(x, y, rounding), ["", *(f" * {in_formula(each.name)}" for each in terms)], strict=True)
        text = " + ".join(f"{weight}{term}".removeprefix("1 * ") for weight, term in spelt if weight != "0")
        yield from [text.replace("+ -", "- ")] * bool(names_in(text))


def _in_line(column: Column, twin: Column, rows: Rows) -> Rows:
    """The rows in which one quantity agrees in its two units. A slip or two lie off the line through the others."""
    x, y = twin.floats[rows], column.floats[rows]
    slopes = (y - y[:, None]) / (x - x[:, None])
    if not (names.are_namesakes(column.name, twin.name) and np.isfinite(slopes).any()):
        return rows
    offsets = y - np.median(slopes[np.isfinite(slopes)]) * x
    is_slip = np.abs(offsets - np.nanmedian(offsets)) > 3 * _tolerance(column)[rows]
    return rows[~is_slip] if is_slip.mean() <= MOST_DEPARTING else rows


def _long_product(column: Column, terms: Sequence[Column], rows: Rows) -> Iterator[str]:
    """A product or ratio of any number of terms, if their logs give the column's with whole weights."""
    rows = rows[column.floats[rows] > 0]
    terms = [each for each in terms if np.all((each.floats[rows] > 0) & (each.floats[rows] < 1e100))]
    if 0 < len(terms) < len(rows) - 1:
        x, y = np.log([each.floats[rows] for each in terms]).T, column.floats[rows]
        powers = np.linalg.lstsq(np.column_stack([x, np.ones(len(y))]), np.log(y))[0][:-1].round().astype(int)
        if 0 < np.abs(powers).max() <= 3 and np.isfinite(product := np.exp(x @ powers)).all():
            (factor,) = _roundest(product[:, None], y, column.roundings[rows])
            parts = (
                f" {'*/'[int(n < 0)]} {in_formula(each.name)}" * abs(n)
                for n, each in sorted(zip(powers, terms, strict=True), key=lambda pair: -pair[0])
            )
            yield (factor + "".join(parts)).removeprefix("1 * ")


def _roundest(x: Array, y: Array, rounding: Array) -> list[str]:
    """Weights w with x w = y, each with the fewest digits that fit as well as rounding allows, as 0, 2.5 or 1/60."""
    settled: dict[int, tuple[str, float]] = {}
    x, y = x / rounding[:, None], y / rounding

    def fitted(fixed: dict[int, tuple[str, float]]) -> tuple[Array, float]:
        weights, free = np.zeros(x.shape[1]), [index for index in range(x.shape[1]) if index not in fixed]
        weights[list(fixed)] = [value for _, value in fixed.values()]
        weights[free] = np.linalg.lstsq(x[:, free], y - x @ weights)[0]
        return weights, np.max(np.abs(x @ weights - y), initial=0)

    best = fitted({})[1] + 1e-11 * np.abs(y).max(initial=0)
    allowed = np.clip(1, 1.5 * best, 10 * best)  # so cells that are exact give exact weights
    for index in reversed(range(x.shape[1])):
        weight = fitted(settled)[0][index]
        options = [("0", 0.0)]
        for digits in range(1, 13):
            direct, inverse = (float(f"{each:.{digits}g}") for each in (weight, 1 / (weight or 1)))
            options.append((f"{direct:.12g}", direct))
            if 1 < inverse < 1e15:
                options.append((f"1 / {inverse:.12g}", 1 / inverse))
        settled[index] = next((each for each in options if fitted(settled | {index: each})[1] <= allowed), options[-1])
    return [settled[index][0] for index in range(x.shape[1])]


def _is_stepped(values: Array) -> bool:
    """Whether the different values lie at even steps, as a setting's do and no reading's."""
    return len(set(values)) > 2 and bool(np.allclose(np.diff(np.unique(values), 2), 0))


def _tolerance(column: Column) -> Array:
    """By how much each cell may miss a formula: by its rounding, unless that is coarse, or by a share of the spread."""
    values = np.sort(column.floats[~np.isnan(column.floats)])
    spread = (np.ptp(values[[len(values) // 4, len(values) * 3 // 4]]) or np.ptp(values)) if len(values) else 0
    return np.clip(1.5 * column.roundings, TOLERANCE * spread, 5 * TOLERANCE * spread) if spread else column.roundings

"""The next experiments of a campaign, with what is expected of each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress

from botui.core import words
from botui.core.errors import Exhausted, series
from botui.core.space.settings import Params, Space, as_columns, key_of
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.engine.explain.validation import MIN_RESULTS
from botui.engine.model.surrogate import Estimate
from botui.report import sentences
from botui.report.sentences import review
from botui.study.analysis import Model
from botui.tables.campaign import Campaign
from botui.tables.exchange import free_names
from botui.tables.io.cells import guard
from botui.tables.io.write import as_cells

MAX_SHOWN = 4  # derived columns on a terminal, and remarks of one kind. More would crowd out the rest


@dataclass(frozen=True)
class Advice:
    settings: list[Params]
    shown: list[list[str]]  # a header and a row for each setting, for a person
    cells: list[list[str]]  # the same for a spreadsheet
    remarks: list[str]


@dataclass(frozen=True)
class Suggestion:
    params: Params
    estimates: dict[str, Estimate]  # of the outcomes that can be predicted yet
    known: Mapping[str, float]  # a candidate's outcomes that its row gives beforehand
    chance: float | None  # of meeting the requirements
    why: str

    def prediction(self, metric: str) -> tuple[str, str]:
        """The mean, and half the width of its ±2σ band."""
        if metric in self.known:
            return f"{self.known[metric]:.12g}", "0"
        if not (expected := self.estimates.get(metric)):
            return "", ""
        mean, _, _, half_band = words.estimate(expected.mean, expected.low, expected.high)
        return mean, half_band


def advise(campaign: Campaign, count: int) -> Advice:
    store, remarks = campaign.store, []
    among = campaign.among
    ids: list[int] = []
    try:
        while len(ids) < count:
            ids.append(store.ask(among).id)
    except Exhausted:
        left = f"Only {len(ids)} left to suggest" if ids else "Nothing is left to suggest"
        more = "add candidates" if among is not None else "-p can add options, or a wider or finer range"
        remarks.append(f"{left}: every other allowed setting has been tried or is in progress; {more}.")
    answer = store.answer
    model = answer.full_model
    trials = [model.state.trials[each] for each in ids]
    keys = [key_of(trial.params) for trial in trials]
    known = [
        {**(among.known.get(key, {}) if among else {}), **campaign.computed(trial.params)}
        for key, trial in zip(keys, trials, strict=True)
    ]
    if among and trials:
        remarks.append(f"Picked from the table: {words.listed('row', [campaign.rows[key] for key in keys], count)}.")
    found = [_suggestion(model, trial, given) for trial, given in zip(trials, known, strict=True)]
    remarks = [*review.remarks(answer, {metric for each in known for metric in each}), *_cut(model, found), *remarks]
    whole = [replace(each, params=campaign.filled(each.params)) for each in found]
    remarks += _unfilled(campaign, whole)
    brief = campaign.columns if len(campaign.survey.links) <= MAX_SHOWN else model.state.space
    shown, cells = _shown(model.state, brief, whole), _cells(model.state, campaign.columns, whole)
    return Advice([each.params for each in found], shown, cells, remarks)


def _unfilled(campaign: Campaign, found: list[Suggestion]) -> list[str]:
    """A remark on each column that follows from an option, and that no row gives for a suggested one."""
    lines = []
    for name, link in campaign.survey.links.items():
        if name not in campaign.columns:
            continue
        if link.formula:
            is_undefined = any(name not in each.params and {*link.leaders} <= each.params.keys() for each in found)
            lines += [f"Where {link.text} has no value, {name} is left empty."] * is_undefined
            continue
        leader = link.leaders[0]
        unknown = (each.params[leader] for each in found if leader in each.params and name not in each.params)
        if options := dict.fromkeys(map(campaign.columns[leader].spell, unknown)):
            lines.append(f"No row gives the {name} of {series(list(options))}, so that is left empty.")
    return lines[:MAX_SHOWN]


def _suggestion(model: Model, trial: TrialRecord, known: Mapping[str, float]) -> Suggestion:
    """While the search spreads out, an outcome may have enough results for a prediction already."""
    state, fewest = model.state, 1 if trial.why else MIN_RESULTS
    unknown = [metric for metric in state.outcomes if metric not in known]
    estimates = {m: model.of(m).estimate(trial.params) for m in unknown if len(state.of(m).trials) >= fewest}
    required = [metric for metric in unknown if state.outcomes[metric].requirements]
    chances = None
    if state.definition.require and estimates.keys() >= set(required):
        chances = model.chance(as_columns(state.space, [trial.params]), but=known) if required else [1.0]
    chance = None if chances is None else float(chances[0])
    return Suggestion(trial.params, estimates, known, chance, _reason(state, trial))


def _reason(state: State, trial: TrialRecord) -> str:
    if first := state.original_of(trial):
        return "repeats another" if first.state == "pending" else f"repeats row {first.id}"
    if not (why := trial.why):
        return "spreads out"
    if why.outcome is None or (len(state.outcomes) == 1 and why.winner != "requirement"):
        return "refines the best" if why.winner == "mean" else "explores"
    if why.winner == "requirement":
        return f"seeks {series([each.text for each in state.outcomes[why.outcome].requirements])}"
    return f"{'refines' if why.winner == 'mean' else 'explores'} {why.outcome}"


def _cells(state: State, columns: Space, found: list[Suggestion]) -> list[list[str]]:
    """A number a cell."""
    several, has_chance = len(state.outcomes) > 1, bool(state.definition.require)
    names = [
        name for m in state.outcomes for name in (f"predicted {m}", f"uncertainty {m}" if several else "uncertainty")
    ]
    rows = [list(map(guard, _header(state, columns, names)))]
    for each in found:
        figures = [figure for metric in state.outcomes for figure in each.prediction(metric)]
        chance = "" if each.chance is None else f"{each.chance:.3f}"
        rows.append([*as_cells(columns, each.params), *figures, *[chance] * has_chance, each.why])
    return rows


def _shown(state: State, columns: Space, found: list[Suggestion]) -> list[list[str]]:
    """With several outcomes, each has one column, so that more of them fit.

    Empty columns are left out, as predictions are while the search spreads out.
    """
    several, has_chance = len(state.outcomes) > 1, bool(state.definition.require)
    names = [f"predicted {metric}" for metric in state.outcomes] + ["uncertainty"] * (not several)
    rows = [_header(state, columns, names)]
    for each in found:
        settings = [columns[name].spell(each.params[name]) if name in each.params else "" for name in columns]
        figures = [_band(state, each, m) for m in state.outcomes] if several else each.prediction(*state.outcomes)
        chance = "" if each.chance is None else "certain" if _is_sure(state, each) else sentences.chance(each.chance)
        rows.append([*settings, *figures, *[chance] * has_chance, each.why])
    is_filled = [any(column[1:]) for column in zip(*rows, strict=True)]
    return [list(compress(row, is_filled)) for row in rows]


def _header(state: State, columns: Space, predictions: list[str]) -> list[str]:
    added = [*predictions, *["chance"] * bool(state.definition.require), "why"]
    return [*columns, *free_names(added, columns)]


def _band(state: State, suggestion: Suggestion, metric: str) -> str:
    if metric in suggestion.known:
        return f"{words.amount(state.of(metric), suggestion.known[metric])} (known)"
    return " ± ".join(filter(None, suggestion.prediction(metric)))


def _is_sure(state: State, suggestion: Suggestion) -> bool:
    """A candidate that is known to miss a requirement is never suggested."""
    return all(metric in suggestion.known for metric, each in state.outcomes.items() if each.requirements)


def _cut(model: Model, found: list[Suggestion]) -> list[str]:
    """A remark on each bound that cuts the band of a suggestion."""
    lines = []
    for metric in model.state.outcomes:
        if bands := [each.estimates[metric] for each in found if metric in each.estimates]:
            ends, bounds = {end for band in bands for end in (band.low, band.high)}, model.of(metric).bounds
            cuts = [(side, at) for side, at in (("below", bounds.low), ("above", bounds.high)) if at in ends]
            lines += [f"No {metric} is {side} {at:g}, so no prediction is." for side, at in cuts]
    return lines

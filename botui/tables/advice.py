"""The next experiments of a campaign, and how far to trust them."""

from dataclasses import dataclass

from botui import sentences
from botui.core import words
from botui.core.errors import Exhausted
from botui.core.space import Params, key_of
from botui.core.state import State
from botui.core.trial import Trial
from botui.engine.validation import FEWEST
from botui.study.findings import Lead, lead
from botui.study.model import Model
from botui.tables import typos
from botui.tables.campaign import Campaign
from botui.tables.cells import REASONS, guard
from botui.tables.exchange import free_name
from botui.tables.write import written


@dataclass(frozen=True)
class Advice:
    settings: list[Params]
    shown: list[list[str]]  # a header and a row for each setting, for a person
    cells: list[list[str]]  # the same for a spreadsheet
    remarks: list[str]


def advise(campaign: Campaign, count: int) -> Advice:
    study, remarks = campaign.study, []
    among = None if campaign.candidates is None else list(campaign.candidates.values())
    ids: list[int] = []
    try:
        while len(ids) < count:
            ids.append(study.propose(among))
    except Exhausted:
        left = f"Only {len(ids)} left to suggest" if ids else "Nothing is left to suggest"
        more = "add candidates" if among is not None else "-p can add options, or a wider or finer range"
        remarks.append(f"{left}: every other allowed setting has been tried or is in progress; {more}.")
    state = study.state
    model, space, trials = study.model, state.space, [state.trials[each] for each in ids]
    if campaign.candidates and trials:
        rows = {key_of(params): row for row, params in reversed(campaign.candidates.items())}
        picked = [rows[key_of(trial.params)] for trial in trials]
        remarks.append(f"Picked from the table: {words.listed('row', picked, count)}.")

    header = list(space)
    for name in (f"predicted {state.first.metric}", "uncertainty", "why"):
        header.append(free_name(name, header))
    shown, cells = [header], [list(map(guard, header))]
    for trial in trials:
        outlook, params = [*_prediction(model, trial), _reason(state, trial)], trial.params
        shown.append([each.spell(params[name]) if name in params else "" for name, each in space.items()] + outlook)
        cells.append([written(each, params[name]) if name in params else "" for name, each in space.items()] + outlook)
    return Advice([trial.params for trial in trials], shown, cells, [*_trust(model), *_cut(model, trials), *remarks])


def _reason(state: State, trial: Trial) -> str:
    first = state.repeats(trial)
    if first and first.state != "pending":
        return f"repeats row {first.id}"
    return "repeats another" if first else REASONS[trial.why.winner if trial.why else None]


def _prediction(model: Model, trial: Trial) -> list[str]:
    """The mean, and half the width of its ±2σ band. While the search spreads out, the model may have one already."""
    if not trial.why and len(model.state.done) < FEWEST:
        return ["", ""]
    expected = model.estimates(trial.params)[model.state.first.metric]
    mean, _, _, half_band = words.estimate(expected.mean, expected.low, expected.high)
    return [mean, half_band]


def _cut(model: Model, trials: list[Trial]) -> list[str]:
    """A remark on each bound that cuts the band of a suggestion."""
    if not model.exists:
        return []
    metric = model.state.first.metric
    bands = [model.estimates(trial.params)[metric] for trial in trials if any(_prediction(model, trial))]
    ends = {end for band in bands for end in (band.low, band.high)}
    bounds = {"below": model.bounds.low, "above": model.bounds.high}
    return [f"No {metric} is {side} {at:g}, so no prediction is." for side, at in bounds.items() if at in ends]


def _best(state: State, chosen: Lead) -> list[str]:
    _, value, notes = sentences.lead(state.objectives[0], chosen)
    rows, aside = [trial.id for trial in chosen.replicates.trials], f" ({'; '.join(notes)})" if notes else ""
    place = f"in {words.listed('row', rows)}, at {words.settings(state.space, chosen.trial.params)}"
    lines = [f"Best so far: {state.first.metric} {value}{aside} {place}."]
    lines += sentences.out_of_reach(state, chosen.trial.params)
    if state.best and state.best.id not in rows:
        lines.append(f"{sentences.luckiest(state, state.best, 'row')}.")
    return lines


def _trust(model: Model) -> list[str]:
    if not model.exists:
        return ["There are no results yet, so these experiments spread out over the ranges."]
    state, chosen = model.state, lead(model)
    lines = _best(state, chosen) if chosen else []
    lines += [*sentences.passed_over(state, "row"), sentences.verdict(model.validation)]
    if typo := typos.suspect(model):
        trial, expected = typo
        lines.append(
            f"Check row {trial.id} for a typo: {state.first.metric} is {words.result(state, trial)}, "
            f"where the other rows suggest about {float(words.number(expected, 2)):g}."
        )
    return lines

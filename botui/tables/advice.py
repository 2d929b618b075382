"""The next experiments of a campaign, and how far to trust them."""

from dataclasses import dataclass

from botui import sentences
from botui.core import words
from botui.core.errors import Exhausted
from botui.core.space import Params
from botui.core.trial import Trial
from botui.engine.validation import FEWEST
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
        rows = {tuple(params.values()): row for row, params in reversed(campaign.candidates.items())}
        picked = [rows[tuple(trial.params.values())] for trial in trials]
        remarks.append(f"Picked from the table: {words.listed('row', picked, count)}.")

    header = list(space)
    for name in (f"predicted {state.objective.metric}", "uncertainty", "why"):
        header.append(free_name(name, header))
    shown, cells = [header], [list(map(guard, header))]
    for trial in trials:
        outlook = [*_prediction(model, trial), REASONS[trial.why.winner if trial.why else None]]
        shown.append([*(space[name].spell(value) for name, value in trial.params.items()), *outlook])
        cells.append([*(written(space[name], value) for name, value in trial.params.items()), *outlook])
    return Advice([trial.params for trial in trials], shown, cells, [*_trust(model), *remarks])


def _prediction(model: Model, trial: Trial) -> list[str]:
    """The mean, and half the width of its ±2σ band. While the search spreads out, the model may have one already."""
    if not trial.why and len(model.state.done) < FEWEST:
        return ["", ""]
    expected = model.estimates(trial.params)[model.state.objective.metric]
    mean, _, _, half_band = words.estimate(expected.mean, expected.low, expected.high)
    return [mean, half_band]


def _trust(model: Model) -> list[str]:
    state, lines = model.state, []
    if not model.exists:
        return ["There are no results yet, so these experiments spread out over the ranges."]
    if best := state.best:
        place = f"in row {best.id}, at {words.settings(state.space, best.params)}"
        lines += [
            f"Best so far: {sentences.measured(state, best)} {place}.",
            *sentences.out_of_reach(state, best.params),
        ]
    lines += [*sentences.passed_over(state, "row"), sentences.verdict(model.validation)]
    if typo := typos.suspect(model):
        trial, expected = typo
        lines.append(
            f"Check row {trial.id} for a typo: {state.objective.metric} is {words.result(state, trial)}, "
            f"where the other rows suggest about {float(words.number(expected, 2)):g}."
        )
    return lines

"""The next experiments of a campaign, and how far to trust them."""

import math
from dataclasses import dataclass

import numpy as np

from botui.core import words
from botui.core.errors import Exhausted
from botui.core.events import Why
from botui.core.space import Params, spell
from botui.core.state import Trial
from botui.engine import Model, explain, learn
from botui.tables.campaign import Campaign
from botui.tables.cells import REASONS, guard, name_rows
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
    trials: list[Trial] = []
    try:
        while len(trials) < count:
            if among == []:
                raise Exhausted
            trials.append(study.ask(among))
    except Exhausted:
        left = f"Only {len(trials)} left to suggest" if trials else "Nothing is left to suggest"
        more = "add candidates" if among is not None else "-p can add options, or a wider or finer range"
        remarks.append(f"{left}: every other allowed setting has been tried or is in progress; {more}.")
    state = study.state
    model, space = learn(state), state.space
    if campaign.candidates and trials:
        rows = {tuple(params.values()): row for row, params in reversed(campaign.candidates.items())}
        remarks.append(f"Picked from the table: {name_rows([rows[tuple(t.params.values())] for t in trials], count)}.")

    header = list(space)
    for name in (f"predicted {state.objective.metric}", "uncertainty", "why"):
        header.append(free_name(name, header))
    shown, cells = [header], [list(map(guard, header))]
    spread = float(np.std([trial.value or 0.0 for trial in state.done] or [0.0]))
    for trial in trials:
        # While it spreads out, the engine does not ask the model, which may have an opinion all the same.
        known = model is not None and len(model.trials) >= explain.FEWEST
        why = trial.why or (model.why(model.encoding.encode([trial.params])[0]) if model and known else None)
        outlook = [*_prediction(why), _reason(trial.why, spread)]
        shown.append([*(spell(space[name], value) for name, value in trial.params.items()), *outlook])
        cells.append([*(written(space[name], value) for name, value in trial.params.items()), *outlook])
    return Advice([trial.params for trial in trials], shown, cells, [*_trust(campaign, model), *remarks])


def _reason(why: Why | None, spread: float) -> str:
    """Uncertainty may win by a hair beside the best result, where there is nothing left to explore."""
    if why is None:
        return REASONS[None]
    close = abs(why.mean - why.best) < 0.25 * spread and why.high - why.low < spread
    return REASONS["mean" if close else why.winner]


def _prediction(why: Why | None) -> list[str]:
    """The mean and half the width of its ±2σ band, to the two digits of that which mean something."""
    if why is None:
        return ["", ""]
    half = (why.high - why.low) / 2
    if not 0 < half < math.inf:
        return [words.number(why.mean), "0" if half == 0 else ""]
    places = 1 - math.floor(math.log10(half))
    return [f"{round(value, places) + 0.0:.12g}" for value in (why.mean, half)]


def _trust(campaign: Campaign, model: Model | None) -> list[str]:
    state, rows = campaign.study.state, campaign.table.rows
    if model is None or state.best is None:
        return ["There are no results yet, so these experiments spread out over the ranges."]
    check, metric = explain.check(model), state.objective.metric
    best = f"{metric} {words.result(state, state.best)} in row {rows[state.best.id]}"
    lines = [f"Best so far: {best}, at {words.settings(state.space, state.best.params)}.", check.verdict]
    if check.suspect is not None:
        trial, expected = check.trials[check.suspect], words.number(check.predicted.mean[check.suspect], 2)
        lines.append(
            f"Check row {rows[trial.id]} for a typo: {metric} is {words.result(state, trial)}, "
            f"where the other rows suggest about {float(expected):g}."
        )
    return lines

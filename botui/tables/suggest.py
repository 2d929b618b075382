"""The next experiments of a campaign, with what the model expects of each, laid out for a terminal and for CSV."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import compress, islice

from botui.core import words
from botui.core.errors import join_with_and
from botui.core.space.settings import Params, Space, as_columns, setting_key
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.engine.explain.validation import MIN_RESULTS
from botui.engine.model.surrogate import Estimate
from botui.report import review, sentences
from botui.study.analysis import Model
from botui.tables.campaign import Campaign
from botui.tables.columns import unused_names
from botui.tables.io.cells import escape_formula
from botui.tables.io.write import setting_as_cells

MAX_DERIVED_SHOWN = 4  # derived columns on a terminal, and remarks about them; more would crowd out the rest


@dataclass(frozen=True)
class SuggestedBatch:
    """A batch of suggested experiments, as settings and as two tables of text."""

    settings: list[Params]  # the inputs that are varied, without the derived columns
    display_rows: list[list[str]]  # a header and a row for each experiment, for a person to read
    csv_rows: list[list[str]]  # a header and a row for each experiment, with one number a cell, for a spreadsheet
    remarks: list[str]  # for the user: the best result so far, how far to trust the model, and any shortfall


@dataclass(frozen=True)
class _Suggestion:
    """One suggested experiment, and what is expected of it."""

    params: Params  # the setting, with its derived columns
    estimates: dict[str, Estimate]  # by metric, for the outcomes that can be predicted yet
    known: Mapping[str, float]  # by metric, the outcomes that a formula or the candidate's row gives in advance
    chance: float | None  # the probability of meeting every requirement, if there are any and it can be told yet
    why: str  # the reason for the experiment, such as "explores"

    def prediction(self, metric: str) -> tuple[str, str]:
        """An outcome's predicted mean and half the width of its ±2σ band, as texts that are empty without a model."""
        if metric in self.known:
            return f"{self.known[metric]:.12g}", "0"
        if not (expected := self.estimates.get(metric)):
            return "", ""
        mean, _, _, half_band = words.estimate(expected.mean, expected.low, expected.high)
        return mean, half_band


def suggest_batch(campaign: Campaign, count: int) -> SuggestedBatch:
    """Suggest the next `count` experiments, or as many as are left.

    They stay in the campaign's study as pending trials.
    """
    store, candidates, noun = campaign.store, campaign.candidates, campaign.table.row_noun
    same = campaign.interpretation.settings.same or ()
    trials = store.ask_batch(count, candidates, same)
    notes = []
    if len(trials) < count:
        left = f"Only {len(trials)} left to suggest" if trials else "Nothing is left to suggest"
        left += f" with the same {join_with_and(same)}" if same and trials else ""
        way_out = "add candidates" if candidates is not None else "-p can add options, or a wider or finer range"
        notes.append(f"{left}: every other allowed setting has been tried or is in progress; {way_out}.")

    answer = store.answer
    model = answer.full_model
    state = model.state
    if candidates and trials:
        rows = [campaign.candidate_rows[setting_key(trial.params)] for trial in trials]
        notes.append(f"Picked from the table: {words.numbered(noun, rows, count)}.")
    suggestions = [_assess(campaign, model, trial) for trial in trials]
    remarks = [
        *review.review_lines(answer, {metric for suggestion in suggestions for metric in suggestion.known}, noun),
        *_clipped_band_remarks(model, suggestions),
        *notes,
        *islice(_unfilled_column_remarks(campaign, suggestions), MAX_DERIVED_SHOWN),
    ]
    has_few_derived = len(campaign.interpretation.derived) <= MAX_DERIVED_SHOWN
    display_rows = _display_rows(state, campaign.input_columns if has_few_derived else state.space, suggestions)
    csv_rows = _csv_rows(state, campaign.input_columns, suggestions)
    return SuggestedBatch([trial.params for trial in trials], display_rows, csv_rows, remarks)


def _assess(campaign: Campaign, model: Model, trial: TrialRecord) -> _Suggestion:
    """A pending trial with its predictions, its chance of meeting the requirements, and the reason for it.

    An outcome that a formula or the candidate's row gives is known, and not predicted. One with too few results has
    no prediction, and if it is required there is no chance either.
    """
    state = model.state
    from_row = campaign.candidates.known.get(setting_key(trial.params), {}) if campaign.candidates else {}
    known = {**from_row, **campaign.computed_outcomes(trial.params)}
    unknown = [metric for metric in state.outcomes if metric not in known]
    # A trial without a `why` comes from the initial design, but an outcome may have enough results to predict already.
    min_results = 1 if trial.why else MIN_RESULTS
    estimates = {
        m: model.of(m).estimate(trial.params) for m in unknown if len(state.measurements(m).trials) >= min_results
    }
    required = {metric for metric in unknown if state.outcomes[metric].requirements}
    chance = None
    if state.definition.require and estimates.keys() >= required:
        chances = (
            model.feasibility_chance(as_columns(state.space, [trial.params]), excluding=known) if required else [1.0]
        )
        chance = None if chances is None else float(chances[0])
    why = _reason_for(model, trial, campaign.table.row_noun)
    return _Suggestion(campaign.with_derived_columns(trial.params), estimates, known, chance, why)


def _reason_for(model: Model, trial: TrialRecord, noun: str) -> str:
    """A few words on why a trial was chosen, such as "explores", "refines the best" or "repeats row 8"."""
    state = model.state
    if original := state.original_of(trial):
        return "repeats another" if original.state == "pending" else f"repeats {words.numbered(noun, [original.id])}"
    if not (why := trial.why):
        guide = sentences.guidance(model, trial)
        return f"follows {guide}" if guide else "spreads out"
    if why.outcome is None or (len(state.outcomes) == 1 and why.winner != "requirement"):
        return "refines the best" if why.winner == "mean" else "explores"
    if why.winner == "requirement":
        return f"seeks {join_with_and([requirement.text for requirement in state.outcomes[why.outcome].requirements])}"
    return f"{'refines' if why.winner == 'mean' else 'explores'} {why.outcome}"


def _clipped_band_remarks(model: Model, suggestions: list[_Suggestion]) -> Iterator[str]:
    """A remark on each bound of an outcome, such as 0 or 100, at which the ±2σ band of some suggestion is cut off."""
    for metric in model.state.outcomes:
        if bands := [suggestion.estimates[metric] for suggestion in suggestions if metric in suggestion.estimates]:
            ends = {end for band in bands for end in (band.low, band.high)}
            bounds = model.of(metric).bounds
            for side, bound in ("below", bounds.low), ("above", bounds.high):
                if bound in ends:
                    yield f"Predictions stop at {bound:g}, since no {metric} is {side} that."


def _unfilled_column_remarks(campaign: Campaign, suggestions: list[_Suggestion]) -> Iterator[str]:
    """A remark on each derived column that some suggestion leaves empty, although its sources have values."""
    for name, derived in campaign.interpretation.derived.items():
        if name not in campaign.input_columns:
            continue
        unfilled = [s.params for s in suggestions if name not in s.params and {*derived.sources} <= s.params.keys()]
        if unfilled and derived.formula:
            yield f"Where {derived.text} has no value, {name} is left empty."
        elif unfilled:
            key = derived.sources[0]
            options = dict.fromkeys(campaign.input_columns[key].format_value(params[key]) for params in unfilled)
            yield f"No row gives the {name} of {join_with_and(list(options))}, so that is left empty."


def _csv_rows(state: State, inputs: Space, suggestions: list[_Suggestion]) -> list[list[str]]:
    """A header and a row for each suggestion, with one number a cell, so that a spreadsheet can use them."""
    headings = []
    for metric in state.outcomes:
        headings += [f"predicted {metric}", f"uncertainty {metric}" if len(state.outcomes) > 1 else "uncertainty"]
    rows = [list(map(escape_formula, _header(state, inputs, headings)))]
    for suggestion in suggestions:
        row = setting_as_cells(inputs, suggestion.params)
        for metric in state.outcomes:
            row += suggestion.prediction(metric)
        if state.definition.require:
            row.append("" if suggestion.chance is None else f"{suggestion.chance:.3f}")
        rows.append([*row, suggestion.why])
    return rows


def _display_rows(state: State, inputs: Space, suggestions: list[_Suggestion]) -> list[list[str]]:
    """A header and a row for each suggestion, for a person. Several outcomes get one column each, so that they fit.

    Empty columns are left out, as predictions are during the initial design.
    """
    has_several_outcomes = len(state.outcomes) > 1
    headings = [f"predicted {metric}" for metric in state.outcomes]
    rows = [_header(state, inputs, headings if has_several_outcomes else [*headings, "uncertainty"])]
    for suggestion in suggestions:
        row = [
            inputs[name].format_value(suggestion.params[name]) if name in suggestion.params else "" for name in inputs
        ]
        if has_several_outcomes:
            row += [_format_band(state, suggestion, metric) for metric in state.outcomes]
        else:
            row += suggestion.prediction(*state.outcomes)
        if state.definition.require:
            row.append(_format_chance(state, suggestion))
        rows.append([*row, suggestion.why])
    is_filled = [any(column[1:]) for column in zip(*rows, strict=True)]
    return [list(compress(row, is_filled)) for row in rows]


def _header(state: State, inputs: Space, prediction_headings: list[str]) -> list[str]:
    """The headings of a table of suggestions: the inputs, the predictions, `chance` if need be, and `why`."""
    last = ["chance", "why"] if state.definition.require else ["why"]
    return [*inputs, *unused_names([*prediction_headings, *last], inputs)]


def _format_band(state: State, suggestion: _Suggestion, metric: str) -> str:
    """An outcome's prediction in one cell, such as "54 ± 28" or "2.3 (known)", or "" without a model."""
    if metric in suggestion.known:
        return f"{words.outcome_value(state.measurements(metric), suggestion.known[metric])} (known)"
    return " ± ".join(filter(None, suggestion.prediction(metric)))


def _format_chance(state: State, suggestion: _Suggestion) -> str:
    """The chance of meeting the requirements in words, such as "72%".

    It is "certain" if all the required outcomes are known, since a setting that is known to miss is never suggested.
    """
    if suggestion.chance is None:
        return ""
    if all(metric in suggestion.known for metric, outcome in state.outcomes.items() if outcome.requirements):
        return "certain"
    return sentences.chance_as_percent(suggestion.chance)

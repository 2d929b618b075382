"""From another study's state to the `RelatedStudy` that guides this one: which names match, and which results to keep.

A parameter or an outcome matches the one of the same name, in any letter case. If two studies each state one objective,
those match whatever they are called. For any other outcome the user is asked, and answers with `--match`.
"""

import math
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from botui.core.arrays import Array
from botui.core.errors import BotuiError, join_with_and
from botui.core.goals import Objective, Outcome
from botui.core.space.parameters import Parameter
from botui.core.space.related import RelatedStudy
from botui.core.space.settings import Params, Space
from botui.core.space.spec import parse_number
from botui.core.space.values import Value
from botui.core.state import State
from botui.core.trials import result_column
from botui.engine.early_stopping import with_imputed_results
from botui.study.problem import problem_of

# The user's answers: a name in this study, and a name that it has in some related one. An outcome's other name may
# start with a minus sign if it runs the other way, and is empty if it has no counterpart.
Matches: TypeAlias = Sequence[tuple[str, str]]

MAX_KEPT = 1_000  # results of one related study: the best quarter, and the rest at random
MAX_OFFERED = 10  # names in a question


class MatchQuestion(BotuiError):
    """The question of which of a related study's results stands for one of this study's outcomes."""

    def __init__(self, source: str, metric: str, candidates: Sequence[str]) -> None:
        self.source, self.metric, self.candidates = source, metric, candidates
        example = candidates[0]
        super().__init__(
            f"{source} has no {metric}, but it has {join_with_and(candidates[:MAX_OFFERED])}; say which one stands for "
            f"it, as in --match {shlex.quote(f'{metric}={example}')} (or match=), with {shlex.quote(f'-{example}')} "
            "for one that runs the other way, or with nothing after the = for none."
        )


@dataclass(frozen=True)
class Matching:
    """Matches the names of a study, which has this `space` and these `outcomes`, with those of one related study."""

    source: str  # the related study's name, for messages
    space: Space
    outcomes: Mapping[str, Outcome]
    matches: Matches
    their_parameters: Collection[str]  # for a table, all its columns
    their_metrics: Collection[str]  # for a table, its columns of numbers
    their_outcomes: Mapping[str, Outcome]  # a study's own goals. A table has none

    @cached_property
    def parameters(self) -> dict[str, str]:
        """The related study's name for each parameter that the two share. Raises `BotuiError` if there is none."""
        found = {name: self._find(name, self.their_parameters) for name in self.space}
        if not any(found.values()):
            theirs = list(self.their_parameters)[:MAX_OFFERED]
            example = shlex.quote(f"{next(iter(self.space))}={theirs[0]}")
            raise BotuiError(
                f"{self.source} shares no parameter with this study, since it has {join_with_and(theirs)}; "
                f"if one has another name here, say so, as in --match {example} (or match=)."
            )
        return {name: theirs for name, theirs in found.items() if theirs}

    @cached_property
    def metrics(self) -> dict[str, str]:
        """The related study's name for each outcome that it has. Raises `MatchQuestion` where that is not plain."""
        available = [name for name in self.their_metrics if name not in self.parameters.values()]
        found = {metric: theirs for metric in self.outcomes if (theirs := self._find(metric, available))}
        unmatched = [metric for metric in self.outcomes if metric not in found and (metric, "") not in self.matches]
        ours, theirs = _sole_objective(self.outcomes), _sole_objective(self.their_outcomes)
        if ours in unmatched and theirs in available and theirs not in found.values():
            found[ours] = theirs
            unmatched.remove(ours)
        # Once something matches, only the related study's own goals are likely to stand for another outcome.
        pool = (found and self.their_outcomes) or available
        if unmatched and (candidates := [name for name in pool if name in available and name not in found.values()]):
            raise MatchQuestion(self.source, unmatched[0], candidates)
        if not found:
            raise BotuiError(f"{self.source} has no results for {join_with_and(list(self.outcomes))} to learn from.")
        return found

    @property
    def answers(self) -> dict[str, str]:
        """The user's matches that apply to this related study, as they were typed: by a name here, the name there."""
        found = self.parameters | self.metrics
        return {ours: theirs for ours, theirs in self.matches if _is_spelling(theirs, found.get(ours, ""))}

    @property
    def renamed(self) -> dict[str, str]:
        """Each name that the related study has under another, or whose results are reversed, with a minus sign then."""
        signed = {metric: "-" * (self.sign(metric) < 0) + theirs for metric, theirs in self.metrics.items()}
        return {
            ours: theirs for ours, theirs in (self.parameters | signed).items() if ours.casefold() != theirs.casefold()
        }

    @property
    def their_objectives(self) -> tuple[Objective, ...]:
        """This study's outcomes as objectives of the related one, in its names and its directions."""
        return tuple(
            Objective(theirs, "minimize" if self.sign(metric) == self.outcomes[metric].sign else "maximize")
            for metric, theirs in self.metrics.items()
        )

    def sign(self, metric: str) -> int:
        """-1 if the related study's results for an outcome run the other way, as an error does against an accuracy."""
        their_name = self.metrics[metric]
        if self.answers.get(metric, "").casefold() == f"-{their_name}".casefold():
            return -1
        ours, theirs = self.outcomes[metric], self.their_outcomes.get(their_name)
        if theirs and all(outcome.objective and outcome.direction for outcome in (ours, theirs)):
            return ours.sign * theirs.sign
        return 1

    def _find(self, name: str, theirs: Collection[str]) -> str | None:
        """The name among `theirs` that the user has matched to one of this study's, or else that is the same."""
        wanted = [other for ours, other in self.matches if ours == name] + [name]
        exact = (other for text in wanted for other in (text, text.removeprefix("-")) if other in theirs)
        loose = (other for text in wanted for other in theirs if _is_spelling(text, other))
        return next(exact, None) or next(loose, None)


def _is_spelling(text: str, name: str) -> bool:
    """Whether a text is a name, in any letter case and perhaps after a minus sign."""
    return name.casefold() in (text.casefold(), text.casefold().removeprefix("-"))


def _sole_objective(outcomes: Mapping[str, Outcome]) -> str:
    """The metric of the one objective if it is minimised or maximised, and otherwise an empty text."""
    objectives = [outcome for outcome in outcomes.values() if outcome.objective]
    return objectives[0].metric if len(objectives) == 1 and objectives[0].direction else ""


def matching_of_study(
    source: str, state: State, space: Space, outcomes: Mapping[str, Outcome], matches: Matches
) -> Matching:
    """The matching with a related study in this `state`, of which any recorded metric can stand for an outcome."""
    if not state.done:
        raise BotuiError(f"{source} has no results to learn from.")
    metrics = dict.fromkeys(name for trial in state.done for name in trial.metrics)
    return Matching(source, space, outcomes, matches, state.space, metrics, state.outcomes)


def related_study(state: State, matching: Matching) -> RelatedStudy:
    """What to keep of the study in `state`: its results and failures, with the forecasts for trials that it stopped."""
    trials = list(state.trials.values())
    observations = with_imputed_results(problem_of(state)).observations
    is_done = np.array([trial.state == "done" and not trial.ignored for trial in trials], bool)
    results = {}
    for metric, theirs in matching.metrics.items():
        column = observations.outcomes.get(theirs, np.where(is_done, result_column(trials, theirs), np.nan))
        results[metric] = matching.sign(metric) * column
    if not any(len(np.unique(column[~np.isnan(column)])) > 1 for column in results.values()):
        raise BotuiError(f"{matching.source} needs two results that differ before anything can be learnt from it.")

    first = next(iter(results))
    rows = np.flatnonzero(observations.ended)
    rows = rows[_rows_to_keep(matching.outcomes[first].losses(results[first][rows]))]
    settings = _translated(matching, state.space, [trials[row].params for row in rows])
    return RelatedStudy(
        matching.source,
        tuple(settings),
        {
            metric: tuple(None if math.isnan(value) else value for value in column[rows].tolist())
            for metric, column in results.items()
        },
        tuple(np.flatnonzero(observations.failed[rows]).tolist()),
        matching.answers,
        matching.renamed,
    )


def _rows_to_keep(losses: Array) -> list[int]:
    """The indices of at most `MAX_KEPT` results, in their order."""
    by_loss = np.argsort(losses, kind="stable")
    best, rest = by_loss[: MAX_KEPT // 4], np.random.default_rng(0).permutation(by_loss[MAX_KEPT // 4 :])
    return sorted([*best, *rest][:MAX_KEPT])


def _translated(matching: Matching, their_space: Space, settings: Sequence[Params]) -> list[Params]:
    """A related study's settings in this study's names and values. Raises if no parameter varies in a usable way."""
    translated: list[Params] = [{} for _ in settings]
    for name, theirs in matching.parameters.items():
        ours, values = matching.space[name], {params[theirs] for params in settings if theirs in params}
        own_values = _own_values(ours, {value: their_space[theirs].format_value(value) for value in values})
        if any(ours.can_encode(own) if ours.ordered else ours.contains_value(own) for own in own_values.values()):
            for params, own_params in zip(settings, translated, strict=True):
                if theirs in params:
                    own_params[name] = own_values[params[theirs]]
    if len({tuple(params.items()) for params in translated}) < 2:
        raise BotuiError(
            f"{matching.source} shares no parameter with this study, since its values of "
            f"{join_with_and(list(matching.parameters.values()))} are all the same, or none of them is possible here."
        )
    return translated


def _own_values(parameter: Parameter, texts: Mapping[Value, str]) -> dict[Value, Value]:
    """Another study's values, each with its text, as the options or numbers that they spell here, if they spell any."""
    options = {parameter.format_value(option).casefold(): option for option in parameter.options}
    own_values = {}
    for value, text in texts.items():
        number = parse_number(text) if parameter.ordered else None
        spelt = options.get(text.casefold(), value if number is None else number)
        own_values[value] = value if parameter.contains_value(value) else spelt
    return own_values

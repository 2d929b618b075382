"""From a change to the definition that follows, if a study with these trials can take it."""

import secrets
from collections import Counter
from collections.abc import Sequence

from botui.core.definition import Change, Definition
from botui.core.errors import BotuiError, series, similar
from botui.core.goals import UNNAMED, check_goals, parse_requirement
from botui.core.space.expressions import UnknownName
from botui.core.space.settings import (
    Params,
    Space,
    applicable,
    check_space,
    check_values,
    conditions_of,
    in_turn,
    including,
)
from botui.core.state import State
from botui.engine.numerics import numerics
from botui.engine.space.encoding import Encoding
from botui.study import results
from botui.study.rows import ImportedRow


class Conflict(BotuiError):
    """A change that a study's trials stand in the way of. The message has Python's words for the ways out."""

    def __init__(self, cause: str, can_confirm: bool = False) -> None:
        self.cause, self.can_confirm = cause, can_confirm
        super().__init__(self.worded("give objectives= to change that", "give another path="))

    def worded(self, confirm: str, fresh_start: str) -> str:
        return f"{self.cause}; {f'{confirm}, or ' * self.can_confirm}{fresh_start} for a fresh start."


def revised(old: State | None, change: Change, name: str, incoming: Sequence[ImportedRow] = ()) -> Definition:
    """Ranges, options, conditions and limits may change, and goals if that is confirmed.

    A parameter may be added, with the value that it had so far. None may go.

    What is new may name an option or a metric that only the study's trials have, or the `incoming` rows.
    """
    new = _definition(old, change)
    _check_names(old, new, incoming)
    if old and old.trials:
        _check_against_trials(old, new, change, name, incoming)
    if old:
        results.check_uniform(old, [metric for metric in new.outcomes if metric not in old.outcomes])
        _check_results(old, new)
    settings = [row.params for row in incoming]
    settings += [new.earlier | old.as_asked(trial) for trial in old.trials.values()] if old else []
    _check_new_conditions(old, new, settings)
    _check_new_limits(old, new, settings)
    if new.where:
        _check_possible(new)
    return new


def _definition(old: State | None, change: Change) -> Definition:
    whole = change.after(old.definition) if old else change
    seed = secrets.randbits(32) if whole.seed is None else whole.seed
    objectives, require = tuple(dict.fromkeys(whole.objectives or ())), tuple(dict.fromkeys(whole.require or ()))
    check_goals(objectives, require)
    space = check_space(whole.space)
    earlier = _earlier(old, space, change)
    return Definition(
        space,
        objectives,
        seed,
        whole.where or (),
        require=require,
        earlier=earlier,
        derived=whole.derived,
        exact=bool(whole.exact),
    )


def _check_against_trials(
    old: State, new: Definition, change: Change, name: str, incoming: Sequence[ImportedRow]
) -> None:
    if difference := _difference(old, new):
        raise Conflict(f"The study in {name} {difference}")
    if not (new.same_goals(old.definition) or _only_mends_names(old, new)):
        _check_new_goals(old, new, change, name, incoming)


def _check_results(old: State, new: Definition) -> None:
    """Refuse to make an outcome pass-or-fail if its recorded results hold other numbers."""
    for outcome in (each for each in new.outcomes.values() if each != old.outcomes.get(each.metric)):
        if refusal := next(
            filter(None, (outcome.refusal(each.metrics.get(outcome.metric, 0)) for each in old.done)), None
        ):
            raise BotuiError(f"{refusal}.")


def _check_new_conditions(old: State | None, new: Definition, settings: Sequence[Params]) -> None:
    """One under which trials were run need no longer hold anywhere: a study may leave a branch."""
    in_use = {name: each.when for name, each in old.space.items()} if old and old.trials else {}
    for name in conditions_of(new.space):
        if new.space[name].when != in_use.get(name):
            _check_condition(new.space, name, settings)


def _check_new_limits(old: State | None, new: Definition, settings: Sequence[Params]) -> None:
    """That each option in them is one of the space, or of these settings."""
    if fresh := [
        constraint for constraint in new.constraints if not old or constraint.text not in old.definition.where
    ]:
        known = including(new.space, settings)
        for constraint in fresh:
            constraint.check_options(known)


def _earlier(old: State | None, space: Space, change: Change) -> Params:
    """Once a parameter is in the study, its trials have their values, so to give one again changes nothing."""
    known = including(space, [change.earlier])
    given = check_values(known, change.earlier)
    if not (old and old.trials):
        return {}
    for name, value in given.items():
        if old.definition.earlier.get(name, value) != value:
            had = known[name].spell(old.definition.earlier[name])
            raise Conflict(f"{name} was added to the study as having been {had} so far, which cannot be changed")
    return old.definition.earlier | {name: value for name, value in given.items() if name not in old.space}


def _check_names(old: State | None, new: Definition, incoming: Sequence[ImportedRow]) -> None:
    """That goals are about outcomes, and limits about parameters."""
    if not new.outcomes:
        raise BotuiError("A study needs an objective or a requirement.")
    for metric, outcome in new.outcomes.items():
        if metric not in new.space or metric == UNNAMED or (old and old.trials and metric in old.outcomes):
            continue
        if outcome.objective:
            raise BotuiError(
                f"{metric!r} is a parameter, so it cannot be an outcome too; give one of them another name."
            )
        text = outcome.requirements[0].text
        raise BotuiError(f"In {text!r}, {metric!r} is a parameter and no outcome; limit it with --where (or where=).")
    try:
        _ = new.constraints
    except UnknownName as error:
        text, name, way_out = error.text, error.name, "require it with --require (or require=)"
        if name in new.outcomes or name in _recorded(old, incoming):
            raise BotuiError(f"In {text!r}, {name!r} is an outcome and no parameter; {way_out}.") from None
        raise UnknownName(text, name, f"if it is an outcome, {way_out}; otherwise {error.hint}") from None


def _check_new_goals(old: State, new: Definition, change: Change, name: str, incoming: Sequence[ImportedRow]) -> None:
    recorded = _recorded(old, incoming)
    unknown = [metric for metric in new.outcomes if metric not in recorded and metric not in old.outcomes]
    difference = f"The study in {name} is to {old.definition.aim}, not to {new.aim}"
    if unknown and old.done:
        guess = f" (did you mean {close!r}?)" if (close := similar(unknown[0], recorded)) else ""
        raise Conflict(f"{difference}, and its trials have recorded {series(recorded[:20])} but no {unknown[0]}{guess}")
    if not change.confirmed:
        raise Conflict(difference, can_confirm=True)


def _only_mends_names(old: State, new: Definition) -> bool:
    """Whether the goals are the same but for the names of outcomes that have no result, as after a typo."""

    def goals(definition: Definition) -> set[tuple[str, object]]:
        aims = {(each.metric, each.direction or each.target) for each in definition.objectives}
        return {*aims, *((each.metric, (each.low, each.high)) for each in map(parse_requirement, definition.require))}

    gone, come = goals(old.definition) - goals(new), goals(new) - goals(old.definition)
    has_same_roles = Counter(role for _, role in gone) == Counter(role for _, role in come)
    return has_same_roles and not any(old.of(metric).trials for metric, _ in gone)


def _recorded(old: State | None, incoming: Sequence[ImportedRow]) -> list[str]:
    """The metrics of a study's trials, and of some rows."""
    results = [
        *(trial.metrics for trial in (old.done if old else ())),
        *(row.told.metrics for row in incoming if row.told),
    ]
    return list(dict.fromkeys(metric for metrics in results for metric in metrics))


def _difference(old: State, new: Definition) -> str | None:
    if old.space.keys() - new.space.keys():
        return f"has the parameters {', '.join(old.space)}, not {', '.join(new.space)}"
    added = {name: new.earlier.get(name) for name in new.space if name not in old.space}
    if name := next((name for name in added if name not in new.earlier), None):
        give = f"--earlier {name}=VALUE (or earlier=)"
        return f"has no parameter {name}; to add it, give the value that it had so far with {give}"
    if not (changed := [name for name, parameter in new.space.items() if parameter != old.space.get(name)]):
        return None
    for trial in old.trials.values():
        asked, params = old.as_asked(trial) | added, Params()
        for name in in_turn(new.space, params):
            if name not in asked:
                return f"has no value of {name} in trial {trial.id}, so {name} must keep its `when`"
            if name in changed and not new.space[name].can_hold(asked[name]):
                return f"has values of {name} that its new kind or scale cannot hold"
            params[name] = asked[name]
    return None


def _check_condition(space: Space, name: str, settings: Sequence[Params]) -> None:
    """That it can hold, if only for one of some earlier settings."""
    from botui.engine.space.region import can_apply

    condition = conditions_of(space)[name]
    condition.check_options(including(space, settings))
    if not can_apply(space, name) and not any(name in applicable(space, params) for params in settings):
        raise BotuiError(f"{name!r} would never apply, since no setting in the ranges meets {condition.text!r}.")


@numerics()
def _check_possible(definition: Definition) -> None:
    from botui.engine.space.region import Region  # a lesson's first chart should not wait for it

    encoding, constraints = Encoding(definition.space), definition.constraints
    if Region(encoding, constraints).is_empty():
        alone = next((constraint for constraint in constraints if Region(encoding, [constraint]).is_empty()), None)
        texts = " and ".join(repr(constraint.text) for constraint in ([alone] if alone else constraints))
        raise BotuiError(f"No setting in the ranges obeys {texts}; loosen a limit or widen a range.")

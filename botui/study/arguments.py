"""The arguments of `Study`: Python's spelling of a change."""

from collections.abc import Iterable, Mapping
from numbers import Integral

from botui.core.definition import Change, Definition
from botui.core.errors import BotuiError
from botui.core.goals import UNNAMED, Direction, Objective
from botui.core.space.parameters import Parameter
from botui.core.space.settings import check_space
from botui.core.space.values import as_name, as_number, is_number


def change_of(
    old: Definition | None,
    space: Mapping[str, Parameter],
    direction: object,
    metric: object,
    objectives: object,
    require: object,
    where: object,
    seed: object,
    earlier: Mapping[str, object] | None,
    exact: object,
) -> Change:
    """To give `objectives` or `require` confirms them. A `direction` or `metric` does not."""
    parameters = check_space(space)
    if seed is not None and not (isinstance(seed, Integral) and 0 <= int(seed) < 2**63):
        raise BotuiError(f"The seed must be a whole number from 0 to 2^63 - 1, not {seed!r}.")
    if earlier is not None and not isinstance(earlier, Mapping):
        raise BotuiError(f"Give the earlier values as a dict, such as {{'dropout': 0}}, not {earlier!r}.")
    if not isinstance(exact, bool | None):
        raise BotuiError(f"exact must be True or False, not {exact!r}.")
    is_single = direction is not None or metric not in (None, "")
    is_explicit = objectives is not None or require is not None
    needs_default = not (old or is_explicit)
    if is_single and objectives is not None:
        raise BotuiError("Give either objectives, or the direction and metric of one objective, and not both.")
    return Change(
        parameters,
        (_single(old, direction, metric),) if is_single or needs_default else _objectives(objectives),
        _texts(where, "A limit, such as 'a + b <= 4',"),
        None if seed is None else int(seed),
        _texts(require, "A requirement, such as 'memory <= 4000',"),
        whole_space=True,
        confirmed=is_explicit,
        earlier=dict(earlier or {}),
        exact=exact,
    )


def _single(old: Definition | None, direction: object, metric: object) -> Objective:
    """What is not given holds: the first objective's metric, or the aim that this metric had."""
    earlier = {each.metric: each for each in old.objectives} if old else {}
    name = next(iter(earlier), UNNAMED) if metric in (None, "") else as_name(metric, "The metric's name")
    if direction is None:
        return earlier.get(name, Objective(name, "minimize"))
    if not (way := _direction(direction)):
        raise BotuiError(f"The direction must be 'minimize' or 'maximize', not {direction!r}.")
    return Objective(name, way)


def _objectives(objectives: object) -> tuple[Objective, ...] | None:
    if objectives is None:
        return None
    if not isinstance(objectives, Mapping):
        raise BotuiError(
            f"Give the objectives as a dict, such as {{'yield': 'maximize', 'pH': 7}}, not {objectives!r}."
        )
    return tuple(_objective(as_name(name, "An objective's name"), goal) for name, goal in objectives.items())


def _objective(metric: str, goal: object) -> Objective:
    if is_number(goal):
        return Objective(metric, target=as_number(goal, f"The target of {metric!r}"))
    if not (way := _direction(goal)):
        raise BotuiError(
            f"The objective {metric!r} must be 'minimize', 'maximize' or a number to aim at, not {goal!r}."
        )
    return Objective(metric, way)


def _direction(given: object) -> Direction | None:
    ways: dict[str, Direction] = {"minimize": "minimize", "maximize": "maximize"}
    return ways.get(given) if isinstance(given, str) else None


def _texts(given: object, subject: str) -> tuple[str, ...] | None:
    if given is None:
        return None
    texts = given if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    return tuple(as_name(text, subject) for text in texts if text not in ("", None))

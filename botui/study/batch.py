"""A batch of trials that share the values of some parameters, as the wells of a plate share its temperature.

They are the values of the search's next proposal, unless those leave too few settings. The batch is then proposed
with them as its context. To judge each value by a whole batch takes twice as long, and found no better results.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from operator import itemgetter

import numpy as np
from msgspec import structs

from botui.core.errors import Exhausted
from botui.core.events import Asked
from botui.core.space.settings import Params, as_columns, setting_key, with_fixed_values
from botui.core.state import State, fold
from botui.engine.numerics import numerics
from botui.engine.policy import UNIFORM_SAMPLE_SIZE
from botui.engine.problem import Candidates
from botui.engine.space.encoding import Encoding
from botui.engine.space.region import Region
from botui.study.analysis.model import Model


@numerics()
def propose_batch(model: Model, count: int, among: Candidates | None, same: Sequence[str]) -> list[Asked]:
    """The events for the next `count` trials, or as many as are left, with one value of each parameter in `same`."""
    state = model.state
    if not (same and (first := _proposals(model, 1, among))):
        return _proposals(model, count, among)
    shared = _shared_values(model, first[0].params, count, among, same)
    definition = structs.replace(
        state.definition, space=with_fixed_values(state.space, shared), context=(*state.definition.context, *shared)
    )
    among = among and replace(among, settings=_untried_settings(state, among, shared))
    batch = _proposals(Model(replace(state, definition=definition)), count, among)
    # Each is explained against the best of all trials, and not only of those that have the shared values.
    return [Asked(asked.id, asked.params, why=asked.why and model.rationale(asked.params)) for asked in batch]


def _proposals(model: Model, count: int, among: Candidates | None) -> list[Asked]:
    """Up to `count` proposals, each made with the earlier ones pending."""
    batch: list[Asked] = []
    with suppress(Exhausted):
        while len(batch) < count:
            batch.append(model.propose(among))
            model = Model(fold(model.state, batch[-1:]), earlier=model)
    return batch


def _shared_values(model: Model, first: Params, count: int, among: Candidates | None, same: Sequence[str]) -> Params:
    """The values in `same` of the most promising setting that leaves room for `count` trials, or else the most room."""
    state = model.state
    others = _untried_settings(state, among, {})
    order = np.argsort(-model.acquisition(as_columns(state.space, [first, *others]))[1:], kind="stable")
    ranked = [first, *(others[row] for row in order)]
    # A setting to which a parameter does not apply takes its value from the best to which it does.
    defaults = {name: params[name] for params in reversed(ranked) for name in same if name in params}
    contenders = ({name: params.get(name, defaults[name]) for name in defaults} for params in ranked)
    rooms = []
    for values in {setting_key(values): values for values in contenders}.values():
        if (room := len(_untried_settings(state, among, values))) >= count:
            return values
        rooms.append((room, values))
    return max(rooms, key=itemgetter(0))[1]


def _untried_settings(state: State, among: Candidates | None, values: Params) -> list[Params]:
    """The allowed settings with some `values` that no trial has had: all of them, or of a large region a sample."""
    region = Region(Encoding(with_fixed_values(state.space, values)), state.definition.constraints)
    if among:
        settings = [params for params in among.settings if all(params.get(n, v) == v for n, v in values.items())]
    else:
        is_small = region.size <= UNIFORM_SAMPLE_SIZE
        u = region.encoding.every_point() if is_small else region.sample(UNIFORM_SAMPLE_SIZE, np.random.default_rng(0))
        settings = list(map(region.encoding.params, u))
    allowed = compress(settings, region.obeys_constraints(as_columns(state.space, settings)))
    by_key = {setting_key(params): params for params in allowed}
    return [params for key, params in by_key.items() if key not in state.next_replicate]

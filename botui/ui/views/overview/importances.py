"""The parameters' importances for Overview, which no frame waits long for, and the order that they give its panels."""

import threading
from concurrent.futures import Future, wait
from itertools import combinations

from botui.engine.explain.sensitivity import Effect
from botui.study.analysis import OutcomeModel

PATIENCE = 0.15  # seconds for which a frame waits for the importances, before it does without them
LIVE_GROWTH = 1.05  # the factor by which a live run's results grow before its importances are worked out again


class ImportanceTracker:
    """Follows a study's importances from frame to frame. Until new ones are ready, the last ones stand."""

    def __init__(self) -> None:
        self.effects: dict[str, Effect] = {}  # by parameter; empty while they are not known
        self.order: list[str] = []  # the parameters' names, the most important first
        self.awaited: Future[OutcomeModel] | None = None  # the work in the background, which gives the model it was on
        self._model: OutcomeModel | None = None  # the model that `effects` are of

    def update(self, model: OutcomeModel, is_live: bool) -> None:
        """Take in any importances that have become ready, and start on this model's if they are due."""
        self._collect()
        if not self.awaited and self._is_due(model, is_live):
            self.awaited = _work_out_effects(model)
            wait([self.awaited], PATIENCE)
            self._collect()
        self.effects = self._model.effects if self._model and _is_earlier_version(self._model, model) else {}
        if set(self.order) != set(model.state.space):
            self.order = list(model.state.space)
        if self.effects and (not is_live or self._is_surely_out_of_order()):
            self.order = sorted(model.state.space, key=lambda name: -round(self.effects[name].total, 2))  # as shown

    def _collect(self) -> None:
        """Adopt the model whose importances were being worked out, if they are ready."""
        if self.awaited and self.awaited.done():
            finished, self.awaited = self.awaited, None
            self._model = finished.result()

    def _is_due(self, model: OutcomeModel, is_live: bool) -> bool:
        """Whether to work out this model's importances. A live run seldom does, to leave the machine to its trials."""
        if not (self._model and is_live and _is_earlier_version(self._model, model)):
            return model is not self._model
        return len(model.measurements.trials) > LIVE_GROWTH * len(self._model.measurements.trials)

    def _is_surely_out_of_order(self) -> bool:
        """Whether some parameter's whole range of importance lies above that of one before it.

        Only then do a live run's panels change places, since importances that are close swap with every result.
        """
        return any(self.effects[later].low > self.effects[first].high for first, later in combinations(self.order, 2))


def _is_earlier_version(earlier: OutcomeModel, later: OutcomeModel) -> bool:
    """Whether two models are of one outcome over the same ranges, and the later has at least as many results."""
    return (
        earlier.measurements.outcome.metric == later.measurements.outcome.metric
        and earlier.state.space == later.state.space
        and len(earlier.measurements.trials) <= len(later.measurements.trials)
    )


def _work_out_effects(model: OutcomeModel) -> Future[OutcomeModel]:
    """Have a model cache its `effects`, on a daemon thread, since quitting would wait for an executor's."""
    future: Future[OutcomeModel] = Future()

    def work() -> None:
        try:
            _ = model.effects
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(model)

    threading.Thread(target=work, daemon=True).start()
    return future

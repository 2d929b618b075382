"""A table's next batch of experiments, as `botui suggest` gives it, in the form in which the screen needs it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from botui.core.state import State, state_before_trial
from botui.core.trials import TrialRecord
from botui.journal import Journal
from botui.study import Store
from botui.study.analysis import Model

if TYPE_CHECKING:  # a lesson should not wait for the readers of tables
    from botui.tables.campaign import Campaign
    from botui.tables.suggest import SuggestedBatch


@dataclass(frozen=True, eq=False)
class Batch:
    """The experiments to run next for a table.

    Proposing them takes a while, so a batch starts empty, and the screen can open on it. `proposed` gives the full one.
    """

    campaign: "Campaign"
    count: int  # the number of experiments that was asked for; fewer may be left to try
    advice: "SuggestedBatch | None" = None  # the experiments, once they have been proposed
    _proposing_models: dict[int, Model] = field(default_factory=dict)  # a cache, by the experiment's index

    @cached_property
    def proposed(self) -> "Batch":
        """A copy of this batch with its experiments proposed. The first use runs the search."""
        from botui.tables.suggest import suggest_batch

        return replace(self, advice=suggest_batch(self.campaign, self.count))

    @property
    def is_proposed(self) -> bool:
        """Whether the experiments have been proposed, so that `proposed` returns at once."""
        return "proposed" in vars(self)

    def store_copy(self) -> Store:
        """A copy of the table's study, in which the batch's experiments will not turn up as pending trials."""
        journal = Journal()
        journal.append(*self.campaign.store.journal.events)
        return Store(journal)

    @property
    def state(self) -> State:
        """The state of the table's study, with the batch's experiments as pending trials."""
        return self.campaign.store.state

    @cached_property
    def trials(self) -> list[TrialRecord]:
        """The experiments as pending trials, in the order in which they were proposed."""
        count = len(self.advice.settings) if self.advice else 0
        return list(self.state.trials.values())[-count:] if count else []

    def proposing_model(self, index: int) -> Model:
        """The model whose acquisition function chose the experiment at this index, with the earlier ones pending."""
        if index not in self._proposing_models:
            store = self.campaign.store
            state_then = state_before_trial(store.journal.events, self.trials[index].id)
            self._proposing_models[index] = Model(state_then, earlier=store.model)
        return self._proposing_models[index]

    def number_of(self, trial: TrialRecord) -> int | None:
        """A trial's number in the batch, counted from 1 as on the screen, or None if it is not in the batch."""
        return self.trials.index(trial) + 1 if trial in self.trials else None

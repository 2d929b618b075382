"""A table's next experiments, as `botui suggest` gives them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from botui.core.state import State, before
from botui.core.trials import TrialRecord
from botui.journal import Journal
from botui.study import Store
from botui.study.analysis import Model

if TYPE_CHECKING:  # a lesson should not wait for the readers of tables
    from botui.tables.campaign import Campaign
    from botui.tables.suggest import Advice


@dataclass(frozen=True, eq=False)
class Batch:
    """It is empty at first, and its copy `made` has the advice, which takes a while."""

    campaign: "Campaign"
    count: int  # that was asked for. Fewer may be left
    advice: "Advice | None" = None
    _choosers: dict[int, Model] = field(default_factory=dict)

    @cached_property
    def made(self) -> "Batch":
        from botui.tables.suggest import advise

        return replace(self, advice=advise(self.campaign, self.count))

    @property
    def is_made(self) -> bool:
        """Whether `made` is to be had without waiting."""
        return "made" in vars(self)

    def table(self) -> Store:
        """A copy of the campaign's study, in which the experiments will not turn up as pending trials."""
        journal = Journal()
        journal.append(*self.campaign.store.journal.events)
        return Store(journal)

    @property
    def state(self) -> State:
        """With the experiments pending."""
        return self.campaign.store.state

    @cached_property
    def trials(self) -> list[TrialRecord]:
        count = len(self.advice.settings) if self.advice else 0
        return list(self.state.trials.values())[-count:] if count else []

    def chooser(self, index: int) -> Model:
        """The model whose acquisition chose an experiment, with those before it pending."""
        if index not in self._choosers:
            store = self.campaign.store
            self._choosers[index] = Model(before(store.journal.events, self.trials[index].id), earlier=store.model)
        return self._choosers[index]

    def number(self, trial: TrialRecord) -> int | None:
        """Users count the experiments from 1."""
        return self.trials.index(trial) + 1 if trial in self.trials else None

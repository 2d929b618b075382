"""Carries learning curves from running trials to the study, and newer pruners back to the trials."""

from queue import SimpleQueue
from typing import TYPE_CHECKING

from botui.core.events import Reported
from botui.core.trials import TrialRecord
from botui.study.curves import CurveReporter, StepSender
from botui.study.running.control import RunControl
from botui.study.store import Store

if TYPE_CHECKING:
    from botui.engine.early_stopping import Pruner


class CurveRelay:
    """A mailbox between a runner's trials and its loop, so that no trial waits for the journal's lock or the disk.

    Trials `post` their new steps from any thread, and get the latest pruner in return. The loop calls `deliver`.
    """

    def __init__(self, store: Store, stop_early: bool) -> None:
        """Without `stop_early`, curves are still saved, but no trial gets a pruner."""
        self._store = store
        self._stop_early = stop_early
        self._inbox: SimpleQueue[Reported] = SimpleQueue()
        self._pruners: dict[int, Pruner | None] = {}  # by id, for the running trials that a newer pruner can reach

    def reporter(self, trial: TrialRecord, send_steps: StepSender | None) -> CurveReporter:
        """The curve reporter for a trial that was just claimed.

        A trial that goes to another process has no way to `send_steps` here, and keeps the pruner that it starts with.
        """
        pruner = self._store.pruner(trial) if self._stop_early else None
        if send_steps and self._stop_early:
            self._pruners[trial.id] = pruner
        return CurveReporter(trial.id, pruner, send_steps)

    def post(self, reported: Reported) -> "Pruner | None":
        """Leave a trial's new steps for the loop to save, from any thread. Returns the trial's latest pruner.

        An event without steps says that the trial is beginning, perhaps for a second time.
        """
        self._inbox.put(reported)
        return self._pruners.get(reported.id)

    def post_and_deliver(self, reported: Reported) -> "Pruner | None":
        """Save a trial's new steps at once, and return its latest pruner.

        This is for a trial that runs in the loop's own thread, where the loop cannot deliver meanwhile.
        """
        self.post(reported)
        self.deliver()
        return self._pruners.get(reported.id)

    def deliver(self) -> None:
        """Save the steps that have been posted, and bring the running trials' pruners up to date."""
        store, control = self._store, RunControl(self._store)
        for _ in range(self._inbox.qsize()):
            reported = self._inbox.get()
            if reported.steps:
                control.record(reported)
            elif store.state.is_pending(reported.id) and store.state.trials[reported.id].steps:
                control.restart_trial(reported.id)
        if self._pruners:
            state = store.state
            self._pruners = {
                trial_id: store.pruner(state.trials[trial_id])
                for trial_id in self._pruners
                if state.is_pending(trial_id)
            }

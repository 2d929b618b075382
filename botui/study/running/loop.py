"""Carries curves from running trials to the study and referees back, so that no trial waits for a lock or a disk.

The one loop: keep some trials going on an Executor until the budget is spent.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Generator
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, TypeAlias

from msgspec.structs import replace

from botui.core.errors import BotuiError, Exhausted
from botui.core.events import Budget, Reported, Told
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.study.curves import CurveReporter, StepSender
from botui.study.running import health
from botui.study.running.run import RunControl, TrialSource
from botui.study.store import Store

if TYPE_CHECKING:
    from botui.engine.early_stopping import Pruner


class CurveRelay:
    def __init__(self, store: Store, stop_early: bool) -> None:
        self._study, self._stop_early = store, stop_early
        self._inbox: SimpleQueue[Reported] = SimpleQueue()
        self._pruners: dict[int, Pruner | None] = {}  # of the running trials that a new one can reach

    def reporter(self, trial: TrialRecord, link: StepSender | None) -> CurveReporter:
        """For a trial that was just claimed. One that goes to another process has no link, and keeps its referee."""
        pruner = self._study.pruner(trial) if self._stop_early else None
        if link and self._stop_early:
            self._pruners[trial.id] = pruner
        return CurveReporter(trial.id, pruner, link)

    def post(self, news: Reported) -> "Pruner | None":
        """The link for any thread. News without steps means that the trial begins, perhaps anew."""
        self._inbox.put(news)
        return self._pruners.get(news.id)

    def hand_over(self, news: Reported) -> "Pruner | None":
        """The link for a trial that runs in the loop's own thread, which cannot deliver meanwhile."""
        self.post(news)
        self.deliver()
        return self._pruners.get(news.id)

    def deliver(self) -> None:
        """Save what has been posted, and bring the referees up to date."""
        store = self._study
        for _ in range(self._inbox.qsize()):
            if (news := self._inbox.get()).steps:
                RunControl(store).record(news)
            elif store.state.awaits(news.id) and store.state.trials[news.id].steps:
                RunControl(store).begin_anew(news.id)
        if self._pruners:
            state = store.state
            self._pruners = {each: store.pruner(state.trials[each]) for each in self._pruners if state.awaits(each)}


POLL = 0.1  # seconds between looks at a budget that another process may change
SO_FAR = "_botui_so_far"  # the attribute by which an error brings its trial's steps and duration, from any process

Ending: TypeAlias = tuple[TrialRecord, BaseException | None]


class TransientFailure(Exception):
    """An accident that spoilt a trial, and may be no fault of its setting. The trial fails after so many `tries`."""

    tries = 2


class Preempted(TransientFailure):
    """A signal from outside ended the trial, as when a scheduler takes its machine back."""

    tries = 4


def run_trials(
    store: Store,
    submit: Callable[[TrialRecord], "Future[Told]"],
    relay: CurveRelay,
    jobs: int,
    budget: Callable[[State], Budget],
    alone: bool = False,
    plan: TrialSource | None = None,
) -> Generator[Ending, None, None]:
    """Run trials, and yield each as it ends, with the exception that ended it, if any.

    Those still running when the loop is left stay pending, for the next runner. `budget` is asked several times a
    second, and may raise to end the loop. Raises `Exhausted` once all that could be tried has ended, `GaveUp` when
    the failures are not the settings' fault, and with `alone`, `Busy` if another runner is live.
    """
    run = RunControl(store)
    running: dict[Future[Told], TrialRecord] = {}
    ended: SimpleQueue[Future[Told]] = SimpleQueue()
    mishaps = Counter[int]()  # by trial

    def start(trial: TrialRecord) -> None:
        future = submit(trial)
        running[future] = trial
        future.add_done_callback(ended.put)

    with ExitStack() as alive:
        with store.journal.locked():
            if alone:
                run.check_idle()
            runner = alive.enter_context(store.runners.joined())
        alive.callback(lambda: [future.cancel() for future in running])
        while True:
            with store.journal.locked():
                trial, now = None, budget(store.state)
                relay.deliver()
                try:
                    if len(running) < jobs and ended.empty():
                        trial = run.claim(runner, now, plan)
                except Exhausted:
                    if not running:
                        raise
                if not trial and not running and store.state.ended >= now.total:
                    alive.close()  # under the lock: whoever raises the budget next sees that no runner is left
                    return
            if trial:
                start(trial)
            try:
                future = ended.get(timeout=0 if trial else POLL)
            except Empty:
                continue
            trial = running.pop(future)
            with store.journal.locked():
                budget(store.state)  # a signal that ends the loop may have cut this trial short too
                relay.deliver()
                told = _outcome(trial, future)
                error = future.exception()
                is_spoilt = isinstance(error, TransientFailure) and mishaps[trial.id] + 1 < error.tries
                if not is_spoilt:
                    trial = store.state.trials.get(trial.id, trial)
                    run.record(_without_saved_steps(told, trial))
            if is_spoilt:
                mishaps[trial.id] += 1
                if run.begin_anew(trial.id):
                    start(trial)
                continue
            trial = store.state.trials.get(trial.id, trial)
            yield trial, error
            if (trial.state == "failed" or trial.lacking) and (trouble := health.diagnose(store.state)):
                raise trouble


def _without_saved_steps(told: Told, trial: TrialRecord) -> Told:
    first = bisect_right(told.steps, trial.steps[-1] if trial.steps else 0)
    return replace(told, steps=told.steps[first:], values=told.values[first:])


def _outcome(trial: TrialRecord, future: "Future[Told]") -> Told:
    if future.cancelled():
        raise BotuiError(f"The executor cancelled trial {trial.id}, so it may have been shut down or lost.")
    if not (error := future.exception()):
        return future.result()
    if isinstance(error, BrokenExecutor) or not isinstance(error, Exception):
        raise error  # no fault of the setting, so the trial stays to be run again
    cause = (
        str(error).rstrip(".")
        if isinstance(error, BotuiError | TransientFailure)
        else f"{type(error).__name__}: {error}"
    )
    told: Told = vars(error).pop(SO_FAR, Told(trial.id))
    return replace(told, id=trial.id, failure="error", reason=cause.encode(errors="replace").decode())

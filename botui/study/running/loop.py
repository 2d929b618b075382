"""The one loop of every runner: it keeps some trials going on an executor until the budget is spent."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Generator
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack
from queue import Empty, SimpleQueue

from msgspec.structs import replace

from botui.core.errors import BotuiError, Exhausted
from botui.core.events import Budget, Told
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.study.running.control import RunControl, TrialSource
from botui.study.running.health import reason_to_give_up
from botui.study.running.relay import CurveRelay
from botui.study.store import Store

POLL_INTERVAL = 0.1  # seconds between looks at a budget that another process may change

# The name of the attribute in which an exception that ends a trial carries a `Told` with the trial's curve and duration
# so far. An attribute survives pickling, so they come back from any process.
PARTIAL_RESULT_ATTRIBUTE = "_botui_so_far"


class TransientFailure(Exception):
    """An accident that spoilt a trial, and may be no fault of its setting. The loop runs the trial again."""

    max_attempts = 2  # at one trial, after which it has failed

    def carrying(self, partial_result: Told) -> "TransientFailure":
        """This exception, with the trial's curve and duration so far, to record if this was its last attempt."""
        vars(self)[PARTIAL_RESULT_ATTRIBUTE] = partial_result
        return self


class Preempted(TransientFailure):
    """A signal from outside ended the trial, as when a scheduler takes its machine back."""

    max_attempts = 4


def run_trials(
    store: Store,
    submit: Callable[[TrialRecord], "Future[Told]"],
    relay: CurveRelay,
    jobs: int,
    budget: Callable[[State], Budget],
    alone: bool = False,
    plan: TrialSource | None = None,
) -> Generator[tuple[TrialRecord, BaseException | None], None, None]:
    """Run trials until the budget is spent. Each is yielded as it ends, with the exception that ended it, if any.

    Trials that are still running when the loop is left stay pending, for the next runner.

    Args:
        store: The study.
        submit: Starts one trial, and returns the future of its result.
        relay: Brings the running trials' curves.
        jobs: How many trials may run at once.
        budget: Gives the present budget. It is called several times a second, and may raise to end the loop.
        alone: Whether to refuse to start if another runner is live.
        plan: Gives the trials in place of the search, as a confirmation does.

    Raises:
        Exhausted: Once all that could be tried has ended.
        GaveUp: When the failures are not the settings' fault.
        Busy: With `alone`, if another runner is live.
    """
    control = RunControl(store)
    running: dict[Future[Told], TrialRecord] = {}
    finished: SimpleQueue[Future[Told]] = SimpleQueue()
    retries = Counter[int]()  # by trial id

    def start(trial: TrialRecord) -> None:
        future = submit(trial)
        running[future] = trial
        future.add_done_callback(finished.put)

    with ExitStack() as while_live:
        with store.journal.locked():
            if alone:
                control.check_idle()
            runner = while_live.enter_context(store.runners.registered())
        while_live.callback(lambda: [future.cancel() for future in running])
        while True:
            # Start a trial, if a job is free and every result so far has been recorded.
            claimed = None
            with store.journal.locked():
                present_budget = budget(store.state)
                relay.deliver()
                try:
                    if len(running) < jobs and finished.empty():
                        claimed = control.claim(runner, present_budget, plan)
                except Exhausted:
                    if not running:
                        raise
                if not claimed and not running and store.state.ended_count >= present_budget.total:
                    while_live.close()  # under the lock: whoever raises the budget next sees that no runner is left
                    return
            if claimed:
                start(claimed)

            # Record a trial that has ended, or run it again after an accident.
            try:
                future = finished.get(timeout=0 if claimed else POLL_INTERVAL)
            except Empty:
                continue
            trial = running.pop(future)
            with store.journal.locked():
                budget(store.state)  # a signal that ends the loop may have cut this trial short too
                relay.deliver()
                told = _event_from_future(trial, future)
                error = future.exception()
                should_retry = isinstance(error, TransientFailure) and retries[trial.id] + 1 < error.max_attempts
                if not should_retry:
                    trial = store.state.trials.get(trial.id, trial)
                    control.record(_without_saved_steps(told, trial))
            if should_retry:
                retries[trial.id] += 1
                if control.restart_trial(trial.id):
                    start(trial)
                continue
            trial = store.state.trials.get(trial.id, trial)
            yield trial, error
            if (trial.state == "failed" or trial.lacking) and (gave_up := reason_to_give_up(store.state)):
                raise gave_up


def _event_from_future(trial: TrialRecord, future: "Future[Told]") -> Told:
    """The event for a trial whose future is done: its result, or a failure that names its exception.

    An exception that is no fault of the setting, such as Ctrl-C or a broken executor, is raised instead. The trial then
    stays pending, to be run again.
    """
    if future.cancelled():
        raise BotuiError(f"The executor cancelled trial {trial.id}, so it may have been shut down or lost.")
    error = future.exception()
    if not error:
        return future.result()
    if isinstance(error, BrokenExecutor) or not isinstance(error, Exception):
        raise error
    is_botuis_own = isinstance(error, BotuiError | TransientFailure)
    reason = str(error).rstrip(".") if is_botuis_own else f"{type(error).__name__}: {error}"
    partial_result: Told = vars(error).pop(PARTIAL_RESULT_ATTRIBUTE, Told(trial.id))
    return replace(partial_result, id=trial.id, failure="error", reason=reason.encode(errors="replace").decode())


def _without_saved_steps(told: Told, trial: TrialRecord) -> Told:
    """A trial's last event, without the steps of its curve that the study has saved already."""
    first_new = bisect_right(told.steps, trial.steps[-1] if trial.steps else 0)
    return replace(told, steps=told.steps[first_new:], values=told.values[first_new:])

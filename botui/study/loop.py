"""The one loop: keep some trials going on an Executor until the budget is spent."""

import logging
import time
from collections.abc import Callable, Generator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import partial
from numbers import Integral
from queue import Empty, SimpleQueue
from typing import Any, TypeAlias

from msgspec.structs import replace

from botui.core.errors import BotuiError, Exhausted
from botui.core.events import Budget, Started, Told
from botui.core.space import Params
from botui.core.state import State, Trial
from botui.study.study import Study, propose, told

HOPELESS = 15  # failures, with no success, after which the fault is probably not in the settings
POLL = 0.1  # seconds between looks at a budget that another process may change

Ending: TypeAlias = tuple[Trial, BaseException | None]

log = logging.getLogger("botui")


class Busy(BotuiError):
    """Another runner has the study."""


def drive(
    study: Study,
    submit: Callable[[Trial], "Future[Told]"],
    jobs: int,
    budget: Callable[[State], Budget],
    alone: bool = False,
) -> Generator[Ending, None, None]:
    """Run trials, and yield each as it ends, with the exception that ended it, if any.

    Trials that a dead runner left go first, under their own ids. Those still running when the loop is left
    stay pending, for the next runner. `budget` is asked several times a second, and may raise to end the loop.
    Raises `Exhausted` once all that could be tried has ended, and with `alone`, `Busy` if another runner is live.
    """
    running: dict[Future[Told], Trial] = {}
    ended: SimpleQueue[Future[Told]] = SimpleQueue()
    with ExitStack() as alive:
        with study.journal.locked():
            if alone:
                check_idle(study)
            runner = alive.enter_context(study.journal.running())
        alive.callback(lambda: [future.cancel() for future in running])
        while True:
            with study.journal.locked():
                trial, now = None, budget(study.state)
                try:
                    if len(running) < jobs and ended.empty():
                        trial = _take(study, runner, now.allowed)
                except Exhausted:
                    if not running:
                        raise
                if not trial and not running and study.state.ended >= now.total:
                    alive.close()  # under the lock: whoever raises the budget next sees that no runner is left
                    return
            if trial:
                future = submit(trial)
                running[future] = trial
                future.add_done_callback(ended.put)
            with suppress(Empty):
                future = ended.get(timeout=0 if trial else POLL)
                yield _record(study, running.pop(future), future)


def check_idle(study: Study) -> None:
    if live := study.journal.runners():
        process = f"process {live[0].partition('-')[0]} on {live[0].partition('@')[2]}"
        raise Busy(
            f"This study is being run already, by {process}; watch it with botui open, or end it with botui stop."
        )


def _take(study: Study, runner: str, allowed: int) -> Trial | None:
    """Start the next trial, if the budget has room for it."""
    state, live = study.state, study.journal.runners()
    pending = [trial for trial in state.trials.values() if trial.state == "pending"]
    if state.ended + sum(trial.runner in live for trial in pending) >= allowed:
        return None
    waiting = (t for t in pending if (t.runner or t.origin == "start") and t.runner not in live and not t.ignored)
    left = next(waiting, None)
    asked = [] if left else [propose(state)]
    started = Started(left.id if left else state.next_id, runner, time.time())
    study.journal.append(*asked, started)
    trial = study.state.trials[started.id]
    return replace(trial, params=dict(trial.params))


def _record(study: Study, trial: Trial, future: "Future[Told]") -> Ending:
    if future.cancelled():
        raise BotuiError(f"The executor cancelled trial {trial.id}, so it may have been shut down or lost.")
    error = future.exception()
    if error and (isinstance(error, BrokenExecutor) or not isinstance(error, Exception)):
        raise error  # no fault of the setting, so the trial stays to be run again
    cause = str(error).rstrip(".") if isinstance(error, BotuiError) else f"{type(error).__name__}: {error}"
    reason = cause.encode(errors="replace").decode()
    with study.journal.locked():
        if study.state.awaits(trial.id):
            study.journal.append(Told(trial.id, reason=reason) if error else future.result())
    return study.state.trials.get(trial.id, trial), error


def proven(state: State) -> bool:
    """Whether a runner has had a success. Results from elsewhere say nothing of its health."""
    return any(trial.runner for trial in state.done)


def hopeless(state: State, failures: int) -> bool:
    return failures >= HOPELESS and not proven(state)


def set_aside(study: Study, trials: list[Trial]) -> None:
    """Failures that came of a typo or a broken machine say nothing about the settings, and would mislead the model."""
    if trials:
        study.drop(trials)
    if count := sum(trial.state == "failed" for trial in trials):
        log.warning("The last run ended in nothing but failures; %d set aside, to start from before them.", count)


def optimize(
    study: Study, objective: Callable[[Params], float | None], total: int, executor: Executor | None, jobs: int
) -> None:
    if not callable(objective):
        raise BotuiError(f"The objective must be a function of the params, not {objective!r}.")
    for name, count, least in (("trials", total, 0), ("jobs", jobs, 1)):
        if not isinstance(count, Integral) or count < least:
            raise BotuiError(f"The number of {name} must be a whole number from {least} up, not {count!r}.")
    budget = Budget(int(total), int(total))
    state = study.state
    if not proven(state) and (len(state.failed) >= HOPELESS or state.ended >= total):
        set_aside(study, [trial for trial in state.failed if trial.runner])
    study.journal.append(budget)
    with ExitStack() as stack:
        if executor is None:
            executor = _Inline() if jobs == 1 else ThreadPoolExecutor(jobs)
            stack.callback(executor.shutdown, wait=False)
        submit = partial(executor.submit, partial(_measure, objective, study.state.objective.metric))
        failures, last_error = 0, None
        try:
            for trial, error in stack.enter_context(closing(drive(study, submit, jobs, lambda _: budget))):
                if trial.state == "failed":
                    log.warning("Trial %d failed: %s", trial.id, trial.reason)
                    failures, last_error = failures + 1, error or last_error
                    if hopeless(study.state, failures):
                        raise last_error or BotuiError(f"{failures} trials failed and none succeeded: {trial.reason}.")
        except Exhausted as end:
            log.warning("%s The best is %s.", end, study.best)


def _measure(objective: Callable[[Params], float | None], metric: str, trial: Trial) -> Told:
    start = time.perf_counter()
    value = objective(trial.params)
    outcome = replace(told(trial.id, metric, value), duration=time.perf_counter() - start)
    return replace(outcome, reason="the objective returned None") if value is None else outcome


class _Inline(Executor):
    """Calls at once in the caller's thread, where Ctrl-C and debuggers work."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> "Future[Any]":
        future: Future[Any] = Future()
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future

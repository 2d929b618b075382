"""Going on after a worker of a `ProcessPoolExecutor` has died, which breaks the pool and all the trials in it.

`Study.optimize` and `Study.confirm`: a Python function as the objective.
"""

import logging
import math
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, closing, nullcontext, suppress
from functools import partial
from numbers import Integral
from typing import Any

from msgspec.structs import replace

from botui.core.definition import Definition
from botui.core.errors import BotuiError, Exhausted
from botui.core.events import UNLIMITED, Budget, Told
from botui.core.goals import WALLTIME
from botui.core.space.values import is_number
from botui.core.trials import TrialRecord
from botui.study.analysis.confirmation import Confirmation
from botui.study.curves import CurveReporter
from botui.study.results import RETURNED, Function, Result, primary_outcomes, step_value, told_by_objective
from botui.study.running import health
from botui.study.running.confirm import confirming
from botui.study.running.loop import SO_FAR, CurveRelay, TransientFailure, run_trials
from botui.study.running.progress import progress_bar
from botui.study.running.run import RunControl, TimeUp, TrialSource, remark_on_set_aside
from botui.study.store import Store


class RecoveringPool(Executor):
    """The user's pool while that works. After it, each trial has a pool to itself, so a death has only one suspect."""

    def __init__(self, pool: ProcessPoolExecutor, objective: object) -> None:
        made = vars(pool)  # a pool has no public way to ask how it was made
        self.workers: int = made["_max_workers"]
        self._shared, self._objective = pool, objective
        self._new = partial(ProcessPoolExecutor, 1, made["_mp_context"], made["_initializer"], made["_initargs"])
        if tasks := made["_max_tasks_per_child"]:
            self._new = partial(self._new, max_tasks_per_child=tasks)
        self._own: dict[ProcessPoolExecutor, Future[Any]] = {}  # each with its latest task

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> "Future[Any]":
        call = partial(function, *args, **kwargs)
        try:
            task = self._shared.submit(call)
        except BrokenProcessPool:
            task = self._alone(call)
        outcome: Future[Any] = Future()
        outcome.set_running_or_notify_cancel()
        task.add_done_callback(partial(_pass_on, outcome))
        return outcome

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """The user's own pool is left as it is."""
        for pool in self._own:
            pool.shutdown(wait, cancel_futures=cancel_futures)

    def _alone(self, call: Callable[[], Any]) -> "Future[Any]":
        for pool in [pool for pool, task in self._own.items() if task.done()]:
            del self._own[pool]
            with suppress(BrokenProcessPool):
                self._own[pool] = pool.submit(call)
                return self._own[pool]
        pool = self._new()
        self._own[pool] = pool.submit(callable, self._objective)
        self._own[pool].result()  # a worker that cannot even start, or load the objective, is no setting's fault
        self._own[pool] = pool.submit(call)
        return self._own[pool]


def _pass_on(outcome: "Future[Any]", task: "Future[Any]") -> None:
    if task.cancelled():
        outcome.set_exception(BrokenProcessPool("The pool was shut down under a trial."))
    elif isinstance(error := task.exception(), BrokenProcessPool):
        outcome.set_exception(TransientFailure("its worker process died, as after a crash or for lack of memory"))
    elif error:
        outcome.set_exception(error)
    else:
        outcome.set_result(task.result())


log = logging.getLogger("botui")


def optimize(
    store: Store, objective: Function, trials: int | None, executor: Executor | None, jobs: int, timeout: float | None
) -> None:
    if trials is None and timeout is None:
        raise BotuiError("Give the number of trials, or a timeout in seconds, or both.")
    if timeout is not None and not (is_number(timeout) and 0 < timeout < math.inf):
        raise BotuiError(f"The timeout must be a number of seconds above zero, not {timeout!r}.")
    total = UNLIMITED if trials is None else trials
    _check(objective, total, executor, jobs)
    state = store.state
    # Pending trials stay, since another process may be running them.
    misleading = [trial for trial in health.false_start(state, over=state.ended >= total) if trial.state != "pending"]
    RunControl(store).set_aside(misleading)
    remark_on_set_aside(misleading)
    with store.journal.locked():
        RunControl(store).aim_for(int(total), timeout and float(timeout))
        budget = store.state.budget
    assert budget
    try:
        _run(store, objective, budget, executor, jobs)
    except TimeUp:
        pass
    except Exhausted as end:
        state = store.state
        log.warning("%s%s", end, f" The best is {state.public_trials([state.best])[0]}." if state.best else "")
    if trouble := health.never_given(store.state):  # the run was too short to give up
        log.warning("%s", trouble)


def confirm(store: Store, objective: Function, total: int, executor: Executor | None, jobs: int) -> Confirmation:
    _check(objective, total, executor, jobs)
    with confirming(store, int(total)) as held, suppress(Exhausted):
        total = store.state.ended + held.total
        _run(store, objective, Budget(total, total), executor, jobs, held.next_trial)
    return held.result(store.state)


def _check(objective: object, total: object, executor: object, jobs: object) -> None:
    if not callable(objective):
        raise BotuiError(f"The objective must be a function of the params, not {objective!r}.")
    if executor is not None and not hasattr(executor, "submit"):
        raise BotuiError(f"The executor must be one of concurrent.futures, not {executor!r}.")
    for name, count, least in (("trials", total, 0), ("jobs", jobs, 1)):
        if not isinstance(count, Integral) or int(count) < least:
            raise BotuiError(f"The number of {name} must be a whole number from {least} up, not {count!r}.")


def _run(
    store: Store,
    objective: Function,
    budget: Budget,
    executor: Executor | None,
    jobs: int,
    plan: TrialSource | None = None,
) -> None:
    with ExitStack() as stack:
        if executor is None:
            executor = _Inline() if jobs == 1 else ThreadPoolExecutor(jobs)
            stack.callback(executor.shutdown, wait=False)
        elif isinstance(executor, ProcessPoolExecutor):
            executor = RecoveringPool(executor, objective)
            stack.callback(executor.shutdown, wait=False)
            jobs = min(jobs, executor.workers)
        relay = CurveRelay(store, stop_early=True)
        submit = partial(_submit, store, objective, executor, relay)
        endings = run_trials(store, submit, relay, jobs, lambda _: budget, plan=plan)
        show = stack.enter_context(progress_bar(store))
        last_error: BaseException | None = None
        trouble: BaseException | None = None
        try:
            for trial, error in stack.enter_context(closing(endings)):
                show("")
                if trial.state == "failed":
                    log.warning("Trial %d failed: %s", trial.id, trial.reason)
                    last_error = last_error if isinstance(error, TransientFailure) else error or last_error
        except health.GaveUp as gave_up:
            has_raised = any(trial.failure == "error" for trial in gave_up.failures)
            trouble = last_error if last_error and has_raised else gave_up
        except Exhausted as end:
            trouble = end
        if last_error and not health.has_run_successfully(store.state) and not isinstance(trouble, health.GaveUp):
            trouble = last_error
        if trouble:  # raised out here, so that the objective's own error keeps its own traceback and cause
            raise trouble


def _submit(
    store: Store, objective: Function, executor: Executor, relay: CurveRelay, trial: TrialRecord
) -> "Future[Told]":
    link = relay.post if isinstance(executor, ThreadPoolExecutor) else None
    reporter = relay.reporter(trial, relay.hand_over if isinstance(executor, _Inline) else link)
    return executor.submit(_measure, objective, store.state.definition, trial, reporter)


def _measure(objective: Function, definition: Definition, trial: TrialRecord, reporter: CurveReporter) -> Told:
    start = time.perf_counter()
    try:
        returned = objective(trial.params)
        result = _last_of(returned, definition, reporter) if isinstance(returned, Iterator) else returned
        seconds = time.perf_counter() - start
        told = told_by_objective(trial.id, definition, _timed(definition, result, seconds), RETURNED)
    except Exception as error:
        vars(error)[SO_FAR] = reporter.finished(Told(trial.id, duration=time.perf_counter() - start))
        raise
    told = replace(told, duration=seconds, reason=f"{RETURNED} None" if result is None else told.reason)
    return reporter.cut_short(told) if reporter.is_hopeless else reporter.finished(told)


def _timed(definition: Definition, result: Result, seconds: float) -> Result:
    """With its walltime, if a goal names that and the objective gives none. A bare number is the other objective's."""
    if WALLTIME not in definition.outcomes or result is None:
        return result
    if isinstance(result, Mapping):
        return {WALLTIME: seconds, **result}
    others = [name for name in primary_outcomes(definition) if name != WALLTIME]
    return {others[0]: result, WALLTIME: seconds} if len(others) == 1 else result


def _last_of(steps: Iterator[Result], definition: Definition, reporter: CurveReporter) -> Result:
    """What an objective yields last, or returns after that. A hopeless one is closed, so that it can clean up."""
    result = None
    with closing(steps) if isinstance(steps, Generator) else nullcontext():
        while not reporter.is_hopeless:
            try:
                result = next(steps)
            except StopIteration as end:
                return result if end.value is None else end.value
            reporter.add(step_value(definition, result))
            reporter.keep_in_touch()
    return result


class _Inline(Executor):
    """Calls at once in the caller's thread, where Ctrl-C and debuggers work."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> "Future[Any]":
        future: Future[Any] = Future()
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future

"""`Study.optimize` and `Study.confirm`: a Python function as the objective."""

import logging
import math
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, closing, nullcontext, suppress
from functools import partial
from numbers import Integral
from typing import Any

from msgspec.structs import replace

from botui.core.definition import Definition
from botui.core.errors import BotuiError, Exhausted
from botui.core.events import UNLIMITED, Budget, Told
from botui.core.goals import WALLTIME
from botui.core.trial import Trial
from botui.core.values import is_number
from botui.study import health
from botui.study.comparison import Confirmation
from botui.study.contest import contest
from botui.study.curves import Follower
from botui.study.loop import SO_FAR, Mishap, drive
from botui.study.pools import Bulkheads
from botui.study.progress import bar
from botui.study.relay import Relay
from botui.study.results import RETURNED, Function, Result, reported, step_value, vital_outcomes
from botui.study.runs import Plan, Run, TimeUp, remark_on_set_aside
from botui.study.study import Study

log = logging.getLogger("botui")


def optimize(
    study: Study, objective: Function, trials: int | None, executor: Executor | None, jobs: int, timeout: float | None
) -> None:
    if trials is None and timeout is None:
        raise BotuiError("Give the number of trials, or a timeout in seconds, or both.")
    if timeout is not None and not (is_number(timeout) and 0 < timeout < math.inf):
        raise BotuiError(f"The timeout must be a number of seconds above zero, not {timeout!r}.")
    total = UNLIMITED if trials is None else trials
    _check(objective, total, executor, jobs)
    state = study.state
    # Pending trials stay, since another process may be running them.
    misleading = [trial for trial in health.false_start(state, over=state.ended >= total) if trial.state != "pending"]
    Run(study).set_aside(misleading)
    remark_on_set_aside(misleading)
    with study.journal.locked():
        Run(study).aim_for(int(total), timeout and float(timeout))
        budget = study.state.budget
    assert budget
    try:
        _run(study, objective, budget, executor, jobs)
    except TimeUp:
        pass
    except Exhausted as end:
        log.warning("%s%s", end, f" The best is {study.best}." if study.state.best else "")
    if trouble := health.never_given(study.state):  # the run was too short to give up
        log.warning("%s", trouble)


def confirm(study: Study, objective: Function, total: int, executor: Executor | None, jobs: int) -> Confirmation:
    _check(objective, total, executor, jobs)
    with contest(study, int(total)) as held, suppress(Exhausted):
        total = study.state.ended + held.total
        _run(study, objective, Budget(total, total), executor, jobs, held.next_trial)
    return held.result(study.state)


def _check(objective: object, total: object, executor: object, jobs: object) -> None:
    if not callable(objective):
        raise BotuiError(f"The objective must be a function of the params, not {objective!r}.")
    if executor is not None and not hasattr(executor, "submit"):
        raise BotuiError(f"The executor must be one of concurrent.futures, not {executor!r}.")
    for name, count, least in (("trials", total, 0), ("jobs", jobs, 1)):
        if not isinstance(count, Integral) or int(count) < least:
            raise BotuiError(f"The number of {name} must be a whole number from {least} up, not {count!r}.")


def _run(
    study: Study, objective: Function, budget: Budget, executor: Executor | None, jobs: int, plan: Plan | None = None
) -> None:
    with ExitStack() as stack:
        if executor is None:
            executor = _Inline() if jobs == 1 else ThreadPoolExecutor(jobs)
            stack.callback(executor.shutdown, wait=False)
        elif isinstance(executor, ProcessPoolExecutor):
            executor = Bulkheads(executor, objective)
            stack.callback(executor.shutdown, wait=False)
            jobs = min(jobs, executor.workers)
        relay = Relay(study, stop_early=True)
        submit = partial(_submit, study, objective, executor, relay)
        endings = drive(study, submit, relay, jobs, lambda _: budget, plan=plan)
        show = stack.enter_context(bar(study))
        last_error: BaseException | None = None
        trouble: BaseException | None = None
        try:
            for trial, error in stack.enter_context(closing(endings)):
                show("")
                if trial.state == "failed":
                    log.warning("Trial %d failed: %s", trial.id, trial.reason)
                    last_error = last_error if isinstance(error, Mishap) else error or last_error
        except health.GaveUp as gave_up:
            has_raised = any(trial.failure == "error" for trial in gave_up.failures)
            trouble = last_error if last_error and has_raised else gave_up
        except Exhausted as end:
            trouble = end
        if last_error and not health.proven(study.state) and not isinstance(trouble, health.GaveUp):
            trouble = last_error
        if trouble:  # raised out here, so that the objective's own error keeps its own traceback and cause
            raise trouble


def _submit(study: Study, objective: Function, executor: Executor, relay: Relay, trial: Trial) -> "Future[Told]":
    link = relay.post if isinstance(executor, ThreadPoolExecutor) else None
    follower = relay.follower(trial, relay.hand_over if isinstance(executor, _Inline) else link)
    return executor.submit(_measure, objective, study.state.definition, trial, follower)


def _measure(objective: Function, definition: Definition, trial: Trial, follower: Follower) -> Told:
    start = time.perf_counter()
    try:
        returned = objective(trial.params)
        result = _last_of(returned, definition, follower) if isinstance(returned, Iterator) else returned
        seconds = time.perf_counter() - start
        told = reported(trial.id, definition, _timed(definition, result, seconds), RETURNED)
    except Exception as error:
        vars(error)[SO_FAR] = follower.finished(Told(trial.id, duration=time.perf_counter() - start))
        raise
    told = replace(told, duration=seconds, reason=f"{RETURNED} None" if result is None else told.reason)
    return follower.cut_short(told) if follower.is_hopeless else follower.finished(told)


def _timed(definition: Definition, result: Result, seconds: float) -> Result:
    """With its walltime, if a goal names that and the objective gives none. A bare number is the other objective's."""
    if WALLTIME not in definition.outcomes or result is None:
        return result
    if isinstance(result, Mapping):
        return {WALLTIME: seconds, **result}
    others = [name for name in vital_outcomes(definition) if name != WALLTIME]
    return {others[0]: result, WALLTIME: seconds} if len(others) == 1 else result


def _last_of(steps: Iterator[Result], definition: Definition, follower: Follower) -> Result:
    """What an objective yields last, or returns after that. A hopeless one is closed, so that it can clean up."""
    result = None
    with closing(steps) if isinstance(steps, Generator) else nullcontext():
        while not follower.is_hopeless:
            try:
                result = next(steps)
            except StopIteration as end:
                return result if end.value is None else end.value
            follower.add(step_value(definition, result))
            follower.keep_in_touch()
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

"""`Study.optimize` and `Study.confirm`: a Python function as the objective."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import partial
from numbers import Integral
from typing import Any, TypeAlias

from msgspec.structs import replace

from botui.core.definition import Definition
from botui.core.errors import BotuiError, Exhausted
from botui.core.events import Budget, Told
from botui.core.space import Params
from botui.core.trial import Trial
from botui.study import health
from botui.study.comparison import Confirmation
from botui.study.contest import contest
from botui.study.loop import drive
from botui.study.results import RETURNED, Result, reported
from botui.study.runs import Plan, Run, remark_on_set_aside
from botui.study.study import Study

Function: TypeAlias = Callable[[Params], Result]

log = logging.getLogger("botui")


def optimize(study: Study, objective: Function, total: int, executor: Executor | None, jobs: int) -> None:
    _check(objective, total, executor, jobs)
    state = study.state
    # Pending trials stay, since another process may be running them.
    misleading = [trial for trial in health.false_start(state, over=state.ended >= total) if trial.state != "pending"]
    Run(study).set_aside(misleading)
    remark_on_set_aside(misleading)
    Run(study).aim_for(int(total))
    try:
        _run(study, objective, int(total), executor, jobs)
    except Exhausted as end:
        log.warning("%s%s", end, f" The best is {study.best}." if study.state.best else "")
    if trouble := health.never_given(study.state):  # the run was too short to give up
        log.warning("%s", trouble)


def confirm(study: Study, objective: Function, total: int, executor: Executor | None, jobs: int) -> Confirmation:
    _check(objective, total, executor, jobs)
    with contest(study, int(total)) as held, suppress(Exhausted):
        _run(study, objective, study.state.ended + held.total, executor, jobs, held.next_trial)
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
    study: Study, objective: Function, total: int, executor: Executor | None, jobs: int, plan: Plan | None = None
) -> None:
    """Until the study has this many ended trials."""
    with ExitStack() as stack:
        if executor is None:
            executor = _Inline() if jobs == 1 else ThreadPoolExecutor(jobs)
            stack.callback(executor.shutdown, wait=False)
        submit = partial(executor.submit, partial(_measure, objective, study.state.definition))
        endings = drive(study, submit, jobs, lambda _: Budget(total, total), plan=plan)
        last_error, trouble = None, None
        try:
            for trial, error in stack.enter_context(closing(endings)):
                if trial.state == "failed":
                    log.warning("Trial %d failed: %s", trial.id, trial.reason)
                    last_error = error or last_error
        except health.GaveUp as gave_up:
            has_raised = any(trial.failure == "error" for trial in gave_up.failures)
            trouble = last_error if last_error and has_raised else gave_up
        if trouble:  # raised out here, so that the objective's own error keeps its own traceback and cause
            raise trouble


def _measure(objective: Function, definition: Definition, trial: Trial) -> Told:
    start = time.perf_counter()
    result = objective(trial.params)
    outcome = replace(reported(trial.id, definition, result, RETURNED), duration=time.perf_counter() - start)
    return replace(outcome, reason=f"{RETURNED} None") if result is None else outcome


class _Inline(Executor):
    """Calls at once in the caller's thread, where Ctrl-C and debuggers work."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> "Future[Any]":
        future: Future[Any] = Future()
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future

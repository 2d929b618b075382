"""Going on after a worker of a `ProcessPoolExecutor` has died, which breaks the pool and all the trials in it."""

from collections.abc import Callable
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import partial
from typing import Any

from botui.study.loop import Mishap


class Bulkheads(Executor):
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
        outcome.set_exception(Mishap("its worker process died, as after a crash or for lack of memory"))
    elif error:
        outcome.set_exception(error)
    else:
        outcome.set_result(task.result())

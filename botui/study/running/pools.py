"""The executors that botui itself provides for a Python objective: one that calls inline, and one that outlives deaths.

When a worker of a `ProcessPoolExecutor` dies, the whole pool breaks, and every trial in it fails. `RecoveringPool`
carries on, in such a way that only the trial that kills its worker is blamed.
"""

from collections.abc import Callable
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import partial
from typing import Any

from botui.study.running.loop import TransientFailure


class InlineExecutor(Executor):
    """An executor that makes each call at once in the caller's thread, where Ctrl-C and debuggers work."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> "Future[Any]":
        """Call the function now, and return a future that is done."""
        future: Future[Any] = Future()
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


class RecoveringPool(Executor):
    """An executor that uses the user's process pool until a worker's death breaks that.

    From then on each call has a one-worker pool to itself, so that the next death has only one suspect. A call that was
    lost to a death ends in `TransientFailure`, and the loop tries its trial again.
    """

    def __init__(self, pool: ProcessPoolExecutor, objective: object) -> None:
        """The `objective` is sent to each new worker first, to check that the worker can start and load it."""
        self.worker_count, self._new_solo_pool = _inspect_process_pool(pool)
        self._shared_pool = pool
        self._objective = objective
        self._solo_pools: dict[ProcessPoolExecutor, Future[Any]] = {}  # each pool, with its latest task

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> "Future[Any]":
        """Start a call in the user's pool, or in a pool of its own if that is broken."""
        call = partial(function, *args, **kwargs)
        try:
            task = self._shared_pool.submit(call)
        except BrokenProcessPool:
            task = self._submit_solo(call)
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        task.add_done_callback(partial(_copy_outcome, future))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Shut down the one-worker pools. The user's own pool is left as it is."""
        for pool in self._solo_pools:
            pool.shutdown(wait, cancel_futures=cancel_futures)

    def _submit_solo(self, call: Callable[[], Any]) -> "Future[Any]":
        """Start a call in a one-worker pool: an idle one that still works, or else a new one."""
        pools = self._solo_pools
        for idle in [pool for pool, task in pools.items() if task.done()]:
            del pools[idle]
            with suppress(BrokenProcessPool):
                pools[idle] = idle.submit(call)
                return pools[idle]
        pool = self._new_solo_pool()
        pools[pool] = pool.submit(callable, self._objective)
        pools[pool].result()  # raises if the worker cannot start or load the objective, which is no setting's fault
        pools[pool] = pool.submit(call)
        return pools[pool]


def _inspect_process_pool(pool: ProcessPoolExecutor) -> tuple[int, Callable[[], ProcessPoolExecutor]]:
    """A process pool's number of workers, and a function that makes a one-worker pool which is otherwise the same.

    This is botui's only use of the pool's private attributes. There is no public way to ask how a pool was made.
    """
    private = vars(pool)
    new_pool = partial(ProcessPoolExecutor, 1, private["_mp_context"], private["_initializer"], private["_initargs"])
    if max_tasks := private["_max_tasks_per_child"]:
        new_pool = partial(new_pool, max_tasks_per_child=max_tasks)
    return private["_max_workers"], new_pool


def _copy_outcome(future: "Future[Any]", task: "Future[Any]") -> None:
    """Give `future` the result or the exception of a finished `task`, with `TransientFailure` for a worker's death."""
    if task.cancelled():
        future.set_exception(BrokenProcessPool("The pool was shut down under a trial."))
    elif isinstance(error := task.exception(), BrokenProcessPool):
        future.set_exception(TransientFailure("its worker process died, as after a crash or for lack of memory"))
    elif error:
        future.set_exception(error)
    else:
        future.set_result(task.result())

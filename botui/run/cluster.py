"""Trials on a dask.distributed cluster."""

import logging
import pickle
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, InvalidStateError
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from botui.core.errors import BotuiError
from botui.core.events import Reported, Told
from botui.run.process import Job, abandoned, execute
from botui.study.running import TransientFailure

PATIENCE = 10  # seconds to wait for a scheduler
REMARKS = "-remarks"  # ends the name of the topic by which workers send sentences for the user


class BrokenCluster(BotuiError, BrokenExecutor):
    """The run stops, and its trials stay to be run again."""


class WorkersDied(BotuiError):
    """One after another, under one trial. That says nothing of its setting, which ran in a process of its own."""


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._executor = client.get_executor(pure=False)
        self._topic = f"botui-{secrets.token_hex(8)}"
        self._running: dict[int, tuple[Future[Told], Future[Told]]] = {}  # by trial, its outcome and Dask's task

    def check_workers(self) -> None:
        for address, outcome in self._client.run(_sealed(bool, execute_on_worker), on_error="return").items():
            if isinstance(outcome, Exception) and not isinstance(outcome, OSError):  # or else it has just left
                raise _unfit(f"The Dask worker at {address}", outcome)

    def forward_news(self, post: Callable[[Reported], object]) -> None:
        self._client.subscribe_topic(self._topic, lambda event: post(msgspec.json.decode(event[1], type=Reported)))
        self._client.subscribe_topic(self._topic + REMARKS, lambda event: logging.getLogger("botui").warning(event[1]))

    def keep_only(self, is_wanted: Callable[[int], bool]) -> None:
        """End the running trials that are no longer wanted."""
        for trial_id, (outcome, task) in list(self._running.items()):
            if outcome.done():
                del self._running[trial_id]
            elif not is_wanted(trial_id):
                with suppress(InvalidStateError):  # it has just ended
                    outcome.set_result(abandoned(trial_id))
                task.cancel()

    def submit(self, job: Job) -> "Future[Told]":
        outcome: Future[Told] = Future()
        outcome.set_running_or_notify_cancel()  # leaving the cluster is what ends it
        task = self._executor.submit(_sealed(execute_on_worker, job, self._topic))
        task.add_done_callback(partial(_pass_on, job.id, outcome))
        self._running[job.id] = outcome, task
        return outcome


@contextmanager
def connect(address: str) -> Iterator[tuple[Cluster, int]]:
    """With the number of trials that it can run at once. Leaving ends its trials."""
    try:
        from distributed import Client
    except ImportError:
        raise BotuiError(
            "--dask needs dask.distributed; install botui with its extra, as in pip install '.[dask]'."
        ) from None
    for name in ("distributed", "distributed.client"):  # these log a traceback for what we say in a sentence
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BotuiError(f"Cannot reach a Dask scheduler at {address}: {str(error).rstrip('.')}.") from None
    with client:
        try:
            cluster = Cluster(client)
            cluster.check_workers()
            yield cluster, sum(client.nthreads().values())
        except Exception:
            if client.status == "running":
                raise
            raise BotuiError(f"Lost the Dask scheduler at {address}; the same command line resumes the run.") from None


def execute_on_worker(job: Job, topic: str) -> Told:
    """In the study's folder if this machine has it, and otherwise in the worker's own."""
    from distributed import Reschedule, get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def send(news: Reported) -> None:
        with suppress(OSError, RuntimeError):  # the worker is closing
            worker.log_event(topic, msgspec.json.encode(news).decode())

    def unwanted() -> bool:
        """Dask cannot interrupt a thread, but it marks the task once no client wants the result."""
        return task.state == "cancelled" or worker.status.name in ("closing", "closed")

    job.reporter.link = send
    send(Reported(job.id, (), ()))  # another worker may have died under this trial
    folder = job.folder if job.folder and Path(job.folder).is_dir() else None
    slots = job.launch.slots and replace(job.launch.slots, say=partial(worker.log_event, topic + REMARKS))
    told = execute(replace(job, folder=folder, log=None, launch=replace(job.launch, slots=slots)), unwanted)
    if unwanted():
        raise Reschedule
    return told


def _sealed(function: Callable[..., object], *arguments: object) -> Callable[[], object]:
    """A call that travels without botui. So the scheduler needs none, and a worker that lacks it raises an error."""
    call = pickle.dumps(partial(function, *arguments))
    return lambda: pickle.loads(call)()


def _pass_on(trial_id: int, outcome: "Future[Told]", task: "Future[Told]") -> None:
    """Whatever a command does comes back as a result, so an error is the cluster's."""
    from distributed import KilledWorker

    if outcome.done():
        return
    if task.cancelled():
        outcome.set_exception(BrokenCluster(f"The Dask scheduler cancelled trial {trial_id}."))
    elif not (error := task.exception()):
        outcome.set_result(task.result())
    elif isinstance(error, KilledWorker):
        last = error.last_worker.address
        outcome.set_exception(WorkersDied(f"its Dask worker died on every try, last at {last}, so it is ignored"))
    else:
        outcome.set_exception(error if isinstance(error, TransientFailure) else _unfit("A Dask worker", error))


def _unfit(worker: str, error: BaseException) -> BrokenCluster:
    cause = f"{type(error).__name__}: {str(error).rstrip('.')}"
    return BrokenCluster(f"{worker} cannot run trials ({cause}); install this same botui on every worker.")

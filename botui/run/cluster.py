"""Trials on a dask.distributed cluster."""

import logging
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from botui.core.errors import BotuiError
from botui.core.events import Told
from botui.run.process import Job, execute

PATIENCE = 10  # seconds to wait for a scheduler


@contextmanager
def connect(address: str) -> Iterator[tuple[Executor, int]]:
    """An executor, and how many trials the cluster can run at once. Leaving ends its trials."""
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
            yield client.get_executor(pure=False), sum(client.nthreads().values())
        except Exception:
            if client.status == "running":
                raise
            raise BotuiError(f"Lost the Dask scheduler at {address}; the same command line resumes the run.") from None


def execute_on_worker(job: Job) -> Told:
    """In the study's folder if this machine has it, and otherwise in the worker's own."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    folder = job.folder if job.folder and Path(job.folder).is_dir() else None
    # Dask cannot interrupt a thread, but it marks the task once no client wants the result.
    return execute(replace(job, folder=folder, log=None), lambda: task.state == "cancelled")

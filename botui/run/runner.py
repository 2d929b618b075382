"""The runner: it takes a study's command and budget from its file, and runs trials until the budget is spent."""

import signal
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial

from botui.core.errors import BotuiError, Exhausted
from botui.core.events import Budget, Stopped, Told
from botui.core.state import State
from botui.core.trial import Trial
from botui.run import cluster, files, logs, output
from botui.run.launch import Launch
from botui.run.process import Job, execute
from botui.study import Study
from botui.study.loop import drive
from botui.study.runs import Busy, Plan, Run


class Interrupted(Exception):
    """By the signal of this number, or with 0, by `botui stop`."""

    def __init__(self, number: int) -> None:
        self.number = number


def run(study: Study, report: Callable[[Trial], object] = lambda trial: None, plan: Plan | None = None) -> None:
    """Call this in the main thread. An early end is noted in the study, for any screen that watches, and raised."""
    try:
        with ExitStack() as stack:
            _Runner(study).run(stack, report, plan)
    except Busy:
        raise
    except BotuiError as error:
        Run(study).halt(Stopped(str(error), finished=isinstance(error, Exhausted)))
        raise


class _Runner:
    def __init__(self, study: Study) -> None:
        self.study, self.state = study, study.state
        assert self.state.command and study.journal.path
        self.command, self.path = self.state.command, study.journal.path
        self.lookout = files.Lookout(self.command)
        self.signal, self.leaving, self.in_flight = 0, False, 0

    def run(self, stack: ExitStack, report: Callable[[Trial], object], plan: Plan | None) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # as under nohup
                stack.callback(signal.signal, number, signal.signal(number, self._on_signal))
        executor: Executor = ThreadPoolExecutor(self.command.jobs)
        if self.command.dask:
            executor = stack.enter_context(cluster.connect(self.command.dask))[0]
        submit = partial(self._submit, executor)
        endings = drive(self.study, submit, self.command.jobs, self._budget, alone=True, plan=plan)
        with closing(endings):
            try:
                for trial, _ in endings:
                    self._note_outputs()
                    self.in_flight -= 1
                    if clash := output.objection(self.study.state, trial):
                        self.study.ignore(trial)
                        raise BotuiError(clash)
                    report(trial)
            finally:
                self.leaving = True
                executor.shutdown(wait=not self.command.dask)
                self._note_outputs()

    def _on_signal(self, number: int, _: object) -> None:
        """Only a flag, so that no append is ever cut short."""
        self.signal = number

    def _budget(self, state: State) -> Budget:
        self.state = state
        if self.signal or state.stopped:
            raise Interrupted(self.signal)
        return state.budget or Budget(0, 0)

    def _submit(self, executor: Executor, trial: Trial) -> "Future[Told]":
        self._note_outputs()
        self.lookout.check()
        self.in_flight += 1
        state = self.state = self.study.state
        launch, log = Launch.of(self.command, state.space, trial, self.path), logs.path_of(self.path, trial.id)
        job = Job(
            trial.id, launch, self.command.folder, state.definition, self.command.timeout, log, self.command.patterns
        )
        if self.command.dask:
            return executor.submit(cluster.execute_on_worker, job)
        return executor.submit(execute, job, lambda: self.leaving or not self.state.awaits(trial.id))

    def _note_outputs(self) -> None:
        if self.in_flight and self.lookout.forget_outputs():
            Run(self.study).measure_with(self.lookout.command)

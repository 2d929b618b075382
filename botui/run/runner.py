"""The runner: it takes a study's command and budget from its file, and runs trials until the budget is spent."""

import signal
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from msgspec.structs import replace

from botui.core.errors import BotuiError
from botui.core.events import Budget, Stopped, Told
from botui.core.state import State, Trial
from botui.run import cluster, command, logs
from botui.run.process import NO_METRIC, CannotStart, Job, execute
from botui.study import Study
from botui.study.loop import Busy, drive, hopeless

SILENT = 3  # clean exits without the metric, with no success, after which its name is probably wrong
SCRIPTS = (".py", ".sh", ".bash", ".r", ".jl", ".js", ".pl", ".rb", ".m", ".lua")


class Interrupted(Exception):
    """By the signal of this number, or with 0, by `botui stop`."""

    def __init__(self, number: int) -> None:
        self.number = number


class GaveUp(BotuiError):
    """The trials fail whatever their settings."""


def run(study: Study, report: Callable[[Trial], object] = lambda trial: None) -> None:
    """Call this in the main thread. An early end is noted in the study, for any screen that watches, and raised."""
    try:
        with ExitStack() as stack:
            _Runner(study, stack).run(report)
    except (Busy, Interrupted):
        raise
    except BotuiError as error:
        study.journal.append(Stopped(str(error)))
        raise


class _Runner:
    def __init__(self, study: Study, stack: ExitStack) -> None:
        self.study, self.stack, self.state = study, stack, study.state
        assert self.state.command and study.journal.path
        self.command, self.path = self.state.command, study.journal.path
        self.signal, self.leaving = 0, False
        self.stamps = self._stamps()

    def run(self, report: Callable[[Trial], object]) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # as under nohup
                self.stack.callback(signal.signal, number, signal.signal(number, self._on_signal))
        address = self.command.dask
        executor: Executor = (
            self.stack.enter_context(cluster.connect(address))[0] if address else ThreadPoolExecutor(self.command.jobs)
        )
        self.stack.callback(self._note_outputs)
        endings = drive(self.study, lambda trial: self._submit(executor, trial), self.command.jobs, self._budget, True)
        failures: list[Trial] = []
        with closing(endings):
            try:
                for trial, error in endings:
                    self._note_outputs()
                    report(trial)
                    failures += [trial] * (trial.state == "failed")
                    self._check_health(trial, error, failures)
            finally:
                self.leaving = True
                executor.shutdown(wait=not address)

    def _on_signal(self, number: int, _: object) -> None:
        """Only a flag, so that no append is ever cut short."""
        self.signal = number

    def _budget(self, state: State) -> Budget:
        self.state = state
        if self.signal or state.stopped:
            raise Interrupted(self.signal)
        return state.budget or Budget(0, 0)

    def _submit(self, executor: Executor, trial: Trial) -> "Future[Told]":
        state = self.state = self.study.state
        argv, log = command.fill(self.command.argv, state.space, trial), logs.path_of(self.path, trial.id)
        job = Job(trial.id, argv, self.command.folder, state.objective.metric, self.command.timeout, log)
        if self.command.dask:
            return executor.submit(cluster.execute_on_worker, job)
        return executor.submit(execute, job, lambda: self.leaving or trial.id not in self.state.trials)

    def _check_health(self, trial: Trial, error: BaseException | None, failures: list[Trial]) -> None:
        state = self.study.state
        if isinstance(error, CannotStart) and "{" not in self.command.argv[0]:
            raise GaveUp(str(error))
        silent = [each for each in failures if (each.reason or "").startswith(NO_METRIC)]
        if len(silent) >= SILENT and all(each.origin == "added" for each in state.done):
            seen = ", ".join(dict.fromkeys(name for each in silent for name in each.metrics))
            hint = (
                f"the metrics that it did print are {seen}"
                if seen
                else f"print a line such as {state.objective.metric}: 0.31"
            )
            raise GaveUp(f"In {len(silent)} clean runs {silent[-1].reason}; {hint}.")
        if hopeless(state, len(failures)):
            raise GaveUp(f"{len(failures)} trials failed and none succeeded; the last reason was: {trial.reason}.")
        other = next((each for each in state.done if each.runner and each.unit != trial.unit), None)
        if other and trial.state == "done":
            self.study.ignore(trial)
            units = " and ".join(f"in {each.unit}" if each.unit else "without a unit" for each in (other, trial))
            raise BotuiError(
                f"The command prints {state.objective.metric} {units}, which cannot be compared; print it in one unit."
            )

    def _stamps(self) -> dict[str, str]:
        return {name: command.stamp(Path(self.command.folder, name)) for name in self.command.files}

    def _note_outputs(self) -> None:
        """A file that changes as the run goes is its output, unless it is a script that has already given results."""
        proven = len(self.study.state.done) > 1
        changed = {name for name, stamp in self._stamps().items() if stamp != self.stamps[name]}
        if outputs := {name for name in changed if not (proven and name.lower().endswith(SCRIPTS))}:
            files = {name: digest for name, digest in self.command.files.items() if name not in outputs}
            self.command = replace(self.command, files=files)
            self.study.journal.append(self.command)

"""One trial's command: its outcome, its time-out, and the processes that it leaves behind."""

import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from botui.core.definition import Definition
from botui.core.goals import Objective
from botui.run import process
from botui.run.command import Invocation
from botui.run.metrics import logs
from botui.run.metrics.output import ReadingRules
from botui.run.process import TrialSpec, execute
from botui.study import CurveReporter
from tests.terminal import alive, pids_in, until

ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


def minimizing(names):
    """Return the rules for reading some outcomes. In "a b; c", a and b are minimised, and c is only required."""
    objectives, _, required = names.partition(";")
    require = tuple(f"{name} <= 1" for name in required.split())
    return ReadingRules(
        Definition({}, tuple(Objective(name, "minimize") for name in objectives.split()), 0, require=require)
    )


@pytest.fixture
def trial(tmp_path):
    """A function that runs a shell script as one trial, and returns its outcome."""

    def run(script, metric="y", timeout=None):
        spec = TrialSpec(
            CurveReporter(3),
            Invocation(["sh", "-c", script]),
            str(tmp_path),
            minimizing(metric),
            timeout,
            tmp_path / "log",
        )
        return execute(spec, lambda: False)

    return run


def test_a_trial_keeps_its_metrics_duration_and_output(trial):
    told = trial("echo y: 2 epoch=7 lost=nan; echo note >&2")
    assert (told.id, told.metrics, told.reason, told.exit_status) == (3, {"y": 2, "epoch": 7}, None, 0)
    assert told.duration > 0 and "epoch=7" in told.output and "note" in told.output


@pytest.mark.parametrize(
    ("script", "failure", "reason"),
    [
        ("echo y=1; echo no room >&2; exit 3", "error", "exit status 3: no room"),
        ("kill -9 $$", "error", "ended by signal 9"),
        ("echo y=nan", "not-finite", "y was nan"),
        ("cat", "no-metric", "the command printed no y"),
        ("echo y=0,5", "no-metric", "the command printed no plain number for y, but '0,5'"),
    ],
)
def test_failures_keep_their_kind_and_reason(trial, script, failure, reason):
    told = trial(script)
    assert told.failure == failure and told.reason.startswith(reason)


@pytest.mark.parametrize(
    ("goals", "script", "metrics", "failure", "lacking"),
    [
        ("a b", "echo a=1 b=2", {"a": 1, "b": 2}, None, ()),
        ("a b; c", "echo b=2", {"b": 2}, None, ("a", "c")),
        ("a b", "echo a=1 b=nan", {"a": 1}, None, ("b",)),
        ("a b", "echo a=1 b=0,5", {"a": 1}, None, ("b",)),
        ("a b; c", "echo c=1", {"c": 1}, "no-metric", ()),
        ("a b", "echo a=nan", {}, "not-finite", ()),
        ("a b", "echo 7", {}, "no-metric", ()),
        ("a b", "echo a=1; exit 1", {"a": 1}, "error", ()),
        ("a walltime", "echo 7", {"a": 7}, None, ()),
        ("a walltime", "true", {}, "no-metric", ()),
        ("a walltime", "echo a=inf", {}, "not-finite", ()),
        ("a; walltime", "echo 7", {"a": 7}, None, ()),
        ("a; c", "echo c=2 >&2; echo 7", {"a": 7, "c": 2}, None, ()),
        ("walltime; c", "echo 7", {"c": 7}, None, ()),
        ("walltime; c", "true", {}, None, ("c",)),
        ("; c walltime", "true", {}, "no-metric", ()),
    ],
)
def test_a_trial_fails_or_lacks_outcomes_by_which_ones_it_printed(trial, goals, script, metrics, failure, lacking):
    told = trial(script, goals)
    assert told.metrics == metrics | ({"walltime": told.duration} if "walltime" in goals else {})
    assert (told.failure, told.lacking) == (failure, lacking)


def test_walltime_is_measured_not_read(trial):
    told = trial("echo walltime=0; exec >&- 2>&-; sleep 0.2", "walltime")
    assert told.metrics["walltime"] == told.duration >= 0.2


def test_a_timeout_ends_the_whole_group(trial, tmp_path):
    told = trial(
        "trap '' TERM; sleep 99 & echo $$ $! > pids; bash -mc 'sleep 99 & echo $! >> pids'; echo y=1; wait", timeout=1
    )
    assert (told.failure, told.reason) == ("timeout", "timed out after 1.0 s")
    assert until(lambda: [alive(pid) for pid in pids_in(tmp_path / "pids")] == [False] * 3)


def test_a_child_left_behind_neither_holds_up_the_trial_nor_outlives_it(trial, tmp_path):
    assert trial("sleep 999 & echo $! > pids; printf y=1").metrics == {"y": 1}
    assert until(lambda: not alive(*pids_in(tmp_path / "pids")))


@pytest.mark.parametrize("child", ["setsid", "env -i", "setsid env -i"])
def test_a_child_that_leaves_the_session_or_the_environment_is_ended(tmp_path, child):
    invocation = Invocation(["sh", "-c", f"{child} sh -c 'echo $$ > pids; exec sleep 999' & wait"])
    execute(
        TrialSpec(CurveReporter(0), invocation, str(tmp_path), minimizing("y")),
        lambda: bool(pids_in(tmp_path / "pids")),
    )
    assert until(lambda: not alive(*pids_in(tmp_path / "pids")))


def test_a_daemon_is_ended_with_its_own_trial_alone(trial, tmp_path):
    with ThreadPoolExecutor() as threads:
        script = "(setsid sleep 999 >&- 2>&- & echo $! > {0}); until [ -e {1} ]; do sleep 0.02; done"
        first = threads.submit(trial, script.format("first", "go"))
        until(lambda: pids_in(tmp_path / "first"))
        try:
            trial(script.format("second", "first"))
            until(lambda: not alive(*pids_in(tmp_path / "second")))
            assert alive(*pids_in(tmp_path / "first"))
        finally:
            (tmp_path / "go").touch()
    assert first.result().exit_status == 0 and until(lambda: not alive(*pids_in(tmp_path / "first")))


def test_a_daemon_that_starts_as_its_trial_ends_does_not_outlive_it(trial, tmp_path):
    """Each `env` loads the next, so that the daemon is likely to be in the middle of exec() when it is looked for."""
    for _ in range(30):
        trial(f"(setsid {'env ' * 30} sleep 99 >&- 2>&- & echo $! >> pids); sleep 0.005")
    assert until(lambda: not any(map(alive, pids_in(tmp_path / "pids"))), seconds=20)


class StopsAtStep3:
    """A pruner that stops any curve at its third step."""

    best, horizon = 0.0, 10

    def forecast_if_hopeless(self, curve):
        return 1.0 if curve[0][-1] == 3 else None

    def beats_best(self, value):
        return value < self.best


@pytest.mark.parametrize("rest", ["; true", pytest.param(" | tee log", marks=ON_LINUX)])
def test_a_hopeless_trial_has_time_to_save_although_its_shell_dies_at_once(tmp_path, monkeypatch, rest):
    monkeypatch.setattr(process, "GRACE_SECONDS", 0.1)
    code = """
import signal, sys, time
signal.signal(signal.SIGTERM, lambda *_: (time.sleep(0.4), print("y: 0"), open("saved", "w"), sys.exit()))
print("y: 3\\ny: 2\\ny: 1")
time.sleep(999)"""
    invocation = Invocation(["sh", "-c", '"$0" -S -c "$1"' + rest, sys.executable, code])
    told = execute(
        TrialSpec(CurveReporter(0, StopsAtStep3()), invocation, str(tmp_path), minimizing("y")), lambda: False
    )
    assert (told.stopped, told.values, told.metrics, told.failure) == (3, (3, 2, 1), {}, None)
    assert (tmp_path / "saved").exists()


def test_a_hopeless_trial_that_will_not_go_is_killed(monkeypatch):
    monkeypatch.setattr(process, "SAVING_SECONDS", 0.1)
    invocation = Invocation(["sh", "-c", "trap '' TERM; printf 'y=%s\\n' 3 2 1; sleep 999"])
    told = execute(TrialSpec(CurveReporter(0, StopsAtStep3()), invocation, None, minimizing("y")), lambda: False)
    assert (told.stopped, told.exit_status) == (3, -9)


def test_a_failed_trial_keeps_its_curve(trial):
    told = trial("echo y=2; echo y=1; exit 1")
    assert (told.failure, told.values) == ("error", (2, 1))


def test_memory_and_the_log_stay_bounded(trial, tmp_path):
    tracemalloc.start()
    told = trial("echo y=5; head -c 100000000 /dev/zero; echo the end")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert told.metrics == {"y": 5} and told.output.endswith("the end\n") and len(told.output) == logs.BYTES_IN_STUDY
    assert peak < 20e6 and (tmp_path / "log").stat().st_size <= logs.MAX_LOG_BYTES


def test_a_command_that_cannot_start_is_named():
    told = execute(TrialSpec(CurveReporter(0), Invocation(["no-such-program"]), None, minimizing("y")), lambda: False)
    assert told.failure == "no-start" and "'no-such-program'" in told.reason


def test_the_command_does_not_wait_for_its_output_to_be_scanned(tmp_path):
    early_steps = []

    class Watching(CurveReporter):
        def extend(self, values):
            if not (tmp_path / "printed").exists():
                early_steps.extend(values)
            super().extend(values)

    (tmp_path / "lines").write_text("".join(f"step {n} y: {n}\n" for n in range(200_000)))
    invocation = Invocation(["sh", "-c", "cat lines; touch printed"])
    told = execute(TrialSpec(Watching(0), invocation, str(tmp_path), minimizing("y")), lambda: False)
    assert (told.metrics["y"], told.steps[-1]) == (199_999, 200_000)
    assert len(early_steps) < 100_000

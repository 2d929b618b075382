"""What can befall a run that is left alone."""

import os
import shlex
import shutil
import signal
import stat
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from botui import Integer, Real, Study
from botui.core.events import Asked, Command, Reported, Told
from botui.run import control, process
from botui.study.store import Store
from tests.forks import forked, status_of
from tests.running import CURVES, prepared
from tests.stores import store_of
from tests.terminal import BOTUI, alive, pids_in, until

X = ["run", "-p", "x=0..1", "--minimize", "y", "--study", "s"]


def outcomes(path="s"):
    return [(trial.id, trial.params, trial.state, trial.stopped, trial.curve) for trial in Study.open(path).trials]


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_hopeless_trial_is_stopped(call, jobs):
    done = call(*X, "-n", 10, "-j", jobs, "--stop-early", "--seed", "0", "--", "sh", "-c", CURVES)
    last = Study.open("s").trials[9]
    assert (done.returncode, last.state, last.exit_status) == (0, "stopped", -signal.SIGTERM)
    assert last.curve == pytest.approx([100 + 1 / step for step in range(1, last.stopped + 1)], abs=1e-3)
    assert "only once" not in done.stderr


def test_a_curve_is_saved_live_and_begins_anew_on_resuming(call):
    command = [*X, "-n", 10, "--stop-early", "--seed", "0", "--", "sh", "-c"]
    script = f"[ {{trial}} = 9 -a -e hold ] && echo y=0.01 && echo y=0.001 && sleep 999; {CURVES}"
    call(*command, script)
    whole = outcomes()
    Path("s").unlink()
    Path("hold").touch()

    def stop_once_seen():
        until(lambda: Path("s").exists() and b'"reported","id":9' in Path("s").read_bytes())
        control.stop(Store.open("s"))

    (watcher := threading.Thread(target=stop_once_seen)).start()
    call(*command, script)
    watcher.join()
    assert outcomes()[9][2:] == ("pending", None, [0.01, 0.001])
    Path("hold").unlink()
    call(*command, script)
    assert outcomes() == whole


def test_no_step_is_saved_twice(call):
    script = "echo y=3; echo y=2; until grep -q 'report[e]d' s; do sleep 0.02; done; echo y={x}"
    call(*X, "-n", 1, "--", "sh", "-c", script)
    events = store_of(Study.open("s")).journal.events
    assert [(type(each) is Reported, each.steps) for each in events[-2:]] == [(True, (1, 2)), (False, (3,))]


def test_a_metric_that_is_printed_once_gets_one_remark(call, caplog):
    call(*X, "-n", 4, "--stop-early", "--", "echo", "y={x}")
    assert len(store_of(Study.open("s")).state.done) == 4
    assert sum("printed y only once" in message for message in caplog.messages) == 1


@pytest.mark.parametrize(("rest", "remarks"), [("| grep y", 1), ("", 0)])
def test_steps_that_are_held_back_get_one_remark(call, caplog, rest, remarks):
    script = f"for y in 5 4 3 2 {{x}}; do echo y=$y; sleep 0.06; done {rest}"
    call(*X, "-n", 2, "--stop-early", "--", "sh", "-c", script)
    assert sum("stdbuf -oL" in message for message in caplog.messages) == remarks


def test_a_name_without_a_sign_gets_a_pattern_that_reads_it(call):
    start, command = ["run", "-p", "x=0..1", "--minimize", "val loss"], ["--", "echo", "9: train loss 7, val loss {x}"]
    for total in 1, 3:
        said = call(*start, "-n", total, *command).stderr
        advice = shlex.split(said[said.index("--pattern") :])[:2]
    assert call(*start, "-n", 1, "--study", "s", *advice, *command).returncode == 0
    assert [trial.value - trial.params["x"] for trial in Study.open("s").trials] == [0]


def test_a_second_objective_names_the_way_to_stop_none(call):
    call(*X, "-n", 1, "--stop-early", "--", "echo", "y={x} z=1")
    again = ["run", "s", "--minimize", "y", "--minimize", "z", "--resume", "-n", 2]
    assert "--no-stop-early" in call(*again).stderr and call(*again, "--no-stop-early").returncode == 0


def test_stopped_settings_are_finished_once_nothing_else_is_left(call):
    start, command = ["run", "-p", "n=1..4:int", *X[3:], "-n", 20, "--exact"], ["--", "echo", "y={n}"]
    study = Study({"n": Integer(1, 4)}, metric="y", path="s")
    for key, curve in enumerate([(9.0, 8.0), (9.0, 7.0), (9.0, 9.0, 9.0)]):
        steps = tuple(range(1, len(curve) + 1))
        store_of(study).journal.append(
            Asked(key, {"n": key + 1}), Told(key, stopped=len(curve), steps=steps, values=curve)
        )
    call(*start, "--stop-early", *command)
    assert [trial.value for trial in study.trials] == [None, None, None, 4]
    call(*start, "--no-stop-early", *command)
    assert [trial.value for trial in study.trials[3:]] == [4, 3, 2, 1]


def test_a_running_trial_finishes_when_the_time_is_up(call):
    done = call(*X, "--time", "0.5s", "--start", "x=1", "--", "sh", "-c", "sleep 0.5; echo y={x}")
    state = store_of(Study.open("s")).state
    assert (done.returncode, len(state.trials), len(state.done), state.stopped.finished) == (0, 1, 1, True)


@pytest.mark.parametrize("first", [0, 2])
def test_a_config_file_that_is_edited_during_a_trial_stops_the_run(call, first):
    """Also in the first trial after a resume."""
    Path("config.yaml").write_text("a: 1")
    Path("out.txt").touch()
    Path("job.sh").write_text("echo $1 >> $4; [ $2 = 2 ] && echo b: 2 >> $3; echo y=$1")
    command = ["--", "sh", "job.sh", "{x}", "{trial}", "config.yaml", "out.txt"]
    if first:
        call(*X, "-n", first, *command)
    done = call(*X, "-n", 5, *command)
    assert done.returncode == 2 and "config.yaml changed" in done.stderr and store_of(Study.open("s")).state.ended == 3
    assert call(*X, "-n", 5, "--resume", *command).returncode == 0


def test_a_template_that_is_edited_during_the_first_trial_stops_the_run(call):
    Path("app.conf.in").write_text("y={x}\n")
    done = call(*X, "-n", 3, "--template", "app.conf.in", "--", "sh", "-c", "cat {app.conf}; echo a | tee -a app.*.in")
    assert done.returncode == 2 and "app.conf.in changed" in done.stderr


def test_a_file_that_only_a_later_trial_names_may_be_its_output(call):
    Path("a.txt").touch()
    Path("b.txt").touch()
    Path("job.sh").write_text("echo $1 >> $2; echo y=$1")
    starts = ["--start", "x=0,k=a", "--start", "x=0,k=b"]
    assert call(*X, "-p", "k=a,b", "-n", 3, *starts, "--", "sh", "job.sh", "{x}", "{k}.txt").returncode == 0


def test_sigterm_that_reaches_a_trial_before_the_runner_is_no_failure(call):
    def follow_up():
        until(lambda: pids_in("pids"))
        time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGTERM)

    usual = signal.signal(signal.SIGTERM, lambda *_: None)  # in case that the run is over by then
    (shutdown := threading.Thread(target=follow_up)).start()
    done = call(*X, "-n", 2, "--", "sh", "-c", "echo $$ > pids; kill $$ # {x}")
    shutdown.join()
    signal.signal(signal.SIGTERM, usual)
    assert (done.returncode, [trial.state for trial in Study.open("s").trials]) == (143, ["pending"])


def test_what_a_trial_prints_as_both_are_ended_is_no_result(call):
    done = call(*X, "-n", 2, "--", "sh", "-c", "trap 'echo y={x}; exit' TERM; kill $PPID $$")
    assert (done.returncode, [trial.state for trial in Study.open("s").trials]) == (143, ["pending"])


@pytest.mark.parametrize(("metric", "tries"), [("y", 1), ("walltime", 2)])
def test_a_runner_that_is_suspended_past_the_timeout(tmp_path, metric, tries):
    """The trial ends meanwhile. Its result counts, but its walltime has to be measured again."""
    script = "echo $$ >> pids; [ $(wc -l < pids) = 1 ] && kill -STOP $PPID; echo y=7 # {x}"
    study = prepared(tmp_path / "s", {"x": Real(0, 1)}, metric, Command(("sh", "-c", script), str(tmp_path), 1, 1.0), 1)
    with subprocess.Popen([sys.executable, "-m", "botui.run", tmp_path / "s"]) as run:
        until(lambda: pids_in(tmp_path / "pids"))
        time.sleep(process.GRACE + 0.4)
        run.send_signal(signal.SIGCONT)
    (trial,) = study.trials
    assert (trial.state, trial.metrics["y"], len(pids_in(tmp_path / "pids"))) == ("done", 7, tries)


def test_a_runner_that_cannot_write_the_study_leaves_its_reason(tmp_path):
    script = "prlimit --pid $PPID --fsize=$(wc -c < s); echo y={x}"
    study = prepared(tmp_path / "s", {"x": Real(0, 1)}, "y", Command(("sh", "-c", script), str(tmp_path)), 2)
    control.launch(store_of(study))
    assert until(lambda: control.last_words(store_of(study))) == f"Cannot write {tmp_path / 's'}: File too large."
    time.sleep(0.02)  # a file's time is coarse
    study.add({"x": 0}, 0)
    assert control.last_words(store_of(study)) is None


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_standard_output_gets_one_sentence(tmp_path):
    Study({"x": Real(0, 1)}, path=tmp_path / "s").add({"x": 0}, 0)
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*BOTUI, "export", tmp_path / "s"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "botui: Cannot write the output: No space left on device.\n")


def test_a_closed_standard_output_is_no_error(call, monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert call(*X, "-n", 1, "--", "echo", "y={x}").returncode == 0


@pytest.mark.parametrize("is_older", [False, True])
def test_a_study_with_a_command_is_private(call, is_older):
    def modes():
        return [stat.S_IMODE(Path(name).stat().st_mode) for name in ("s", "s.d")]

    usual = os.umask(0o002)
    try:
        if is_older:
            Study({"x": Real(0, 1)}, path="s", metric="y")
            assert modes() == [0o664, 0o775]
        call(*X, "-n", 1, "--", "echo", "y={x}", "--api-key=secret")
        assert modes() == [0o600, 0o700]
        shutil.rmtree("s.d")
        Study.open("s").add({"x": 0}, 0)
        assert modes() == [0o600, 0o700]
    finally:
        os.umask(usual)


@pytest.mark.parametrize("status", [0, 1])
@pytest.mark.parametrize("trials", [1, 2])
def test_a_trial_that_saves_and_exits_just_before_the_runners_sigterm_runs_again(call, status, trials):
    script = f"""[ -e back ] && echo y={{x}} && exit
        trap 'exit {status}' TERM; sleep 0.06; echo y=99; echo $$ > pids; sleep 99 & wait"""
    command = [*X, "-n", trials, "--", "sh", "-c", script]
    with forked(*command) as runner:
        os.kill(until(lambda: pids_in("pids"))[0], signal.SIGTERM)
        time.sleep(0.3)
        os.kill(runner.pid, signal.SIGTERM)
        assert status_of(runner) == 143
    assert {trial.state for trial in Study.open("s").trials} == {"pending"}
    Path("back").touch()
    assert call(*command).returncode == 0
    assert [(trial.id, trial.value - trial.params["x"]) for trial in Study.open("s").trials] == [(0, 0), (1, 0)][
        :trials
    ]


@pytest.mark.parametrize(("kills", "state"), [(3, "done"), (4, "failed")])
def test_a_preempted_trial_runs_again_a_few_times(call, monkeypatch, kills, state):
    monkeypatch.setattr(process, "_wait_for", lambda _: None)
    script = f"echo $$ >> pids; [ $(wc -l < pids) -le {kills} ] && kill $$; echo y={{x}}"
    call(*X, "-n", 1, "--start", "x=0.5", "--", "sh", "-c", script)
    (trial,) = Study.open("s").trials
    assert (trial.state, trial.origin, len(pids_in("pids"))) == (state, "start", 4)
    assert trial.value == 0.5 if state == "done" else trial.exit_status == -signal.SIGTERM


def test_a_running_trial_that_is_ignored_is_ended(call):
    (user := threading.Thread(target=lambda: until(lambda: pids_in("pids")) and Study.open("s").ignore(0))).start()
    done = call(*X, "-n", 2, "--", "sh", "-c", "[ {trial} = 0 ] && echo $$ > pids && exec sleep 999; echo y={x}")
    user.join()
    assert done.returncode == 0 and not alive(pids_in("pids")[0])
    assert [(trial.state, trial.ignored) for trial in Study.open("s").trials] == [("stopped", True), ("done", False)]


def test_confirm_runs_the_code_of_a_copied_project(call):
    Path("a").mkdir()
    Path("a/t.sh").write_text("echo $1 >> ran; echo y=$1$2")
    Path("a/s.toml").write_text('command = "sh t.sh {x} {trial}"\nminimize = "y"\ntrials = 3\nparameters.x = "0.1..1"')
    call("run", "a/s.toml")
    shutil.copytree("a", "b")
    assert call("confirm", "b/s.toml", "-n", 4).returncode == 0
    assert [len(Path(folder, "ran").read_text().split()) for folder in "ab"] == [3, 7]
    shutil.copytree("a", "c")
    Path("c/t.sh").write_text("echo y=0")
    assert "t.sh changed after" in call("confirm", "c/s.toml").stderr

"""Templates, variables and slots."""

import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from botui import Study
from botui.run.command import Slots, shell_line
from botui.study import Store
from botui.ui.views.front.comparison import rerun_remark
from botui.ui.views.shared.scene import Scene

X = ["run", "-p", "x=0..1", "--minimize", "y", "--study", "s"]


def trials():
    return Study.open("s").trials


def test_a_copy_keeps_all_but_its_placeholders_and_a_value_stays_text(call):
    value = r"$(touch oops) {trial} {slot} \1 'é"
    rest = b'\xef\xbb\xbf{"a": {}} ${v} {other} \xff\r\n'
    Path("app.yaml.in").write_bytes(rest + b"{v}|{m}|{trial}|{app.yaml}")
    specs = ["-p", f"v={value}", "-p", "k=1,2", "-p", "m=5 when k == 2", "--start", "k=1", "-n", 2]
    given = ["--template", "app.yaml.in", "--env", "V= {v}|{m}", "--env", "CONF={app.yaml}"]
    script = 'cp "$CONF" {trial}.copy; printf %s "$V" > {trial}.env; echo 1'
    assert call("run", *specs, *X[3:], *given, "--", "sh", "-c", script).returncode == 0
    for trial, m in enumerate(["", "5"]):
        path = Path(f"s.d/{trial}/app.yaml").resolve()
        assert Path(f"{trial}.copy").read_bytes() == rest + f"{value}|{m}|{trial}|{path}".encode()
        assert Path(f"{trial}.env").read_text() == f" {value}|{m}"
    assert not Path("oops").exists()


def test_a_template_may_be_the_program_and_confirm_fills_it_too(call):
    Path("job.in").write_text("#!/bin/sh\necho y={x} slot=$SLOT\n")
    Path("job.in").chmod(0o555)
    call(*X, "-n", 4, "-j", 4, "--template", "job.in", "--env", "SLOT={slot}", "--", "{job}")
    confirmed = call("confirm", "s", "-n", 4)
    assert confirmed.returncode == 0 and Path(confirmed.stdout.split()[-1]).read_text().startswith("#!")
    assert len(trials()) == 8 and all(t.value == t.params["x"] and t.metrics["slot"] < 4 for t in trials())
    state = Store.open("s").state
    line = shell_line(state.command, state.space, state.best, Path("s"))
    assert subprocess.check_output(line, shell=True, text=True).endswith(" slot=0\n")
    assert rerun_remark(Scene(state, lambda _: state, path=Path("s")), state.best) == ("Command", line)


def test_a_changed_template_variable_or_pattern_is_refused(call):
    Path("a.in").write_text("y={x}")
    command = ["--template", "a.in", "--", "cat", "{a}"]
    call(*X, "-n", 1, *command)
    assert "another command" in call(*X, "--env", "A=1", *command).stderr
    assert "another command" in call(*X, "--pattern", "y==(.*)", *command).stderr
    Path("a.in").write_text("y=-{x}")
    assert "a.in changed" in call(*X, *command).stderr and "a.in changed" in call("confirm", "s").stderr


def test_a_template_that_is_edited_during_the_first_trial_stops_the_run(call):
    Path("a.in").write_text("y={x}")
    done = call(*X, "-n", 3, "--template", "a.in", "--", "sh", "-c", "cat {a}; echo >> a.in")
    assert "a.in changed" in done.stderr and Store.open("s").state.ended_count == 1


def test_running_trials_never_share_a_slot(call):
    together = "touch {trial}.here; until [ -e 0.here -a -e 1.here -a -e 2.here ]; do sleep 0.01; done"
    script = f"slot=mine; mkdir $GPU && {{ {together}; rmdir $GPU; echo y={{x}} slot={{slot}} ${{slot}}; }}"
    call(*X, "-n", 6, "-j", 3, "--timeout", "1m", "--env", "GPU=gpu{slot}", "--", "sh", "-c", script)
    assert {trial.metrics["slot"] for trial in trials()} == {0, 1, 2}
    assert all(trial.output.endswith(" mine\n") for trial in trials())


@pytest.mark.posix
def test_a_slot_of_another_study_is_shared_only_if_none_is_free(caplog, tmp_path):
    one, other = Slots(2, tmp_path / "one"), Slots(2, tmp_path / "other")
    with ExitStack() as running:
        assert [one.take(running), other.take(running)] == [0, 1] and not caplog.text
        assert [other.take(running), one.take(running)] == [0, 1]
    assert "shares slot 0 with another study" in caplog.text


@pytest.mark.parametrize("rate", ["1e-5..2e-5:step=1e-5", "1e-5,2E5,.5e1", "1e16..2e16:step=1e16", "-2e-7,-1e-7"])
def test_a_template_has_numbers_that_yaml_reads(call, rate):
    Path("c.yaml.in").write_text("rate: {rate}\nboth: [{rate}, {rate}]\nname: run{rate}\n")
    call("run", "-p", f"rate={rate}", *X[3:], "--template", "c.yaml.in", "--", "echo", "y=1", "{c.yaml}")
    assert len(trials()) > 1
    for trial in trials():
        read, rate = yaml.safe_load(Path(f"s.d/{trial.id}/c.yaml").read_text()), trial.params["rate"]
        assert (read["rate"], read["both"]) == (rate, [rate, rate]) and float(read["name"][3:]) == rate


@pytest.mark.posix
def test_a_worker_takes_the_lowest_free_slot_of_its_machine():
    slots = Slots(8, Path("/not/on/this/machine"))
    with ExitStack() as first, ExitStack() as rest:
        assert [slots.take(first), slots.take(rest)] == [0, 1]
        first.close()
        assert [slots.take(rest), slots.take(rest)] == [0, 2]


def test_a_variable_of_env_is_left_to_the_shell(call):
    call(*X, "-n", 1, "--env", "x={x}", "--", "sh", "-c", "echo y: ${x}")
    state = Store.open("s").state
    assert trials()[0].value == trials()[0].params["x"]
    assert shell_line(state.command, state.space, state.best, None).endswith("'echo y: ${x}'")
    assert "does not use the parameter" in call(*X, "--env", "x=1", "--", "sh", "-c", "echo y: ${x}").stderr


def test_any_other_dollar_may_stand_before_a_value(call):
    call("run", "-p", "field=2", *X[3:], "--", "sh", "-c", "echo 5 7 | awk '{print ${field}}'")
    assert trials()[0].value == 7


def test_a_parameter_may_be_called_slot(call):
    call("run", "-p", "slot=7", *X[3:], "--", "echo", "{slot}")
    assert trials()[0].value == 7


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--template", "a.in"], "write {a} where its path goes"),
        (["--template", "x.in"], "{x} stands for something else"),
        (["--template", "wide.in"], "UTF-16"),
        (["--template", "."], "must be a file"),
        (["--env", "A"], "NAME=VALUE"),
        (["--env", "A=1", "--env", "A=2"], "twice"),
        (["--pattern", "y=("], "no regular expression"),
        (["--earlier", "xx=1"], "did you mean 'x'"),
    ],
)
def test_a_wrong_call_is_refused_before_anything_is_written(call, flags, cause):
    for name, encoding in {"a.in": "utf-8", "x.in": "utf-8", "wide.in": "utf-16"}.items():
        Path(name).write_text("{x}", encoding)
    done = call(*X, *flags, "--", "echo", "{x}")
    assert (done.returncode, done.stderr.count("\n"), Path("s").exists()) == (2, 1, False) and cause in done.stderr

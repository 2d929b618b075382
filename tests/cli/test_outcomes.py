"""Several objectives, targets and requirements in `run`, `new`, `tell`, `predict` and `Study.optimize`."""

import json
import math
import os
from pathlib import Path

import moocore
import pytest

from botui import Real, Study
from botui.core.errors import BotuiError
from botui.study import Store

X = ["-p", "x=0..1", "--seed", 0]
BOTH = ["--minimize", "size", "--maximize", "speed"]
PRINTS = "echo size={x} speed={x} memory=1{x}"
GOALS = {"size": "minimize", "speed": "maximize"}


@pytest.fixture
def run(call):
    def run(*flags, script=PRINTS, space=X):
        return call("run", *space, "--study", "s", *flags, "--", "sh", "-c", script)

    return run


@pytest.fixture
def tell(call):
    call("new", "s", *X, "--maximize", "yield", "--minimize", "cost", "--require", "pH >= 7")
    call("ask", "s")
    return lambda *results: call("tell", "s", 0, *results)


def trials():
    return Study.open("s").trials


def aim():
    return Store.open("s").state.definition.goals_in_words


def test_the_front_of_a_run(call, run):
    script = "echo size={x} speed=$(({trial} * 3 % 7)) memory={trial}"
    assert run(*BOTH, "--require", "memory < 7", "-n", 9, "-j", 2, script=script).returncode == 0
    feasible = trials()[:7]
    points = [[trial.metrics["size"], trial.metrics["speed"]] for trial in feasible]
    on_front = moocore.is_nondominated(points, maximise=[False, True])
    status = json.loads(call("status", "s", "--json", "--explain").stdout)
    assert sorted(status["front"]) == [trial.id for trial in feasible if on_front[trial.id]]
    assert status["best"] is None and list(status["outcomes"]) == ["size", "speed", "memory"]


def test_objectives_keep_the_order_in_which_they_were_typed(call):
    call("new", "s", *X, "--minimise", "a", "--target", "b=3", "--maximize", "c", "--minimize", "d")
    assert aim() == "minimize a, bring b to 3, maximize c and minimize d"


@pytest.mark.parametrize("first", [["--minimize", "sped"], ["--minimize", "size", "--require", "sped >= 0"]])
def test_a_misspelt_outcome_stops_after_three_and_the_mended_line_goes_on(run, first):
    done = run(*first)
    assert (done.returncode, len(trials())) == (1, 3)
    assert done.stderr.endswith("printed no sped; it did print size, speed, memory (did you mean 'speed'?).\n")
    valid = [trial.params for trial in trials() if trial.state == "done"]
    assert run(*(word.replace("sped", "speed") for word in first), "-n", 4).returncode == 0
    assert [(trial.state, trial.lacking) for trial in trials()] == [("done", ())] * 4
    assert [trial.params for trial in trials()[: len(valid)]] == valid


def test_a_mended_name_is_read_from_the_earlier_output(run):
    script = """echo '{"size": 1, "val": {"loss": {x}}, "train": {"loss": 9}}'"""
    run("--minimize", "size", "--minimize", "val_loss", script=script)
    assert run("--minimize", "size", "--minimize", "val.loss", "-n", 4, script=script).returncode == 0
    assert [trial.metrics["val.loss"] - trial.params["x"] for trial in trials()] == [0] * 4


def test_once_the_script_prints_the_outcome_the_earlier_settings_get_it_too(run):
    Path("job.sh").write_text("echo size=$1")
    given = {"script": "sh job.sh {n}", "space": ["-p", "n=1..5:int", "--start", "n=2"]}
    assert "printed no speed; it did print size." in run(*BOTH, **given).stderr
    Path("job.sh").write_text("echo size=$1 speed=$1")
    assert run(*BOTH, "--resume", **given).returncode == 0
    assert [trial.params["n"] for trial in Study.open("s").front] == [1, 2, 3, 4, 5]
    assert len(trials()) == 8 and trials()[3].origin == "start" and not any(trial.lacking for trial in trials())


@pytest.mark.parametrize(
    ("flags", "printed", "count", "cause"),
    [
        (["-n", 2], "", 2, "In 2 clean runs the command printed no speed"),
        ([], "speed=0,5", 3, "no plain number for speed, but '0,5'"),
        ([], "speed=nan", 15, "gave no finite number for speed"),
    ],
)
def test_an_outcome_that_never_comes(run, flags, printed, count, cause):
    done = run(*BOTH, *flags, script="echo size={x} " + printed)
    settings = {trial.params["x"] for trial in trials()}
    assert (done.returncode, len(settings)) == (1, count) and cause in done.stderr.splitlines()[-1]


def test_a_time_that_is_never_printed_may_be_the_walltime(run):
    assert "(did you mean 'walltime'?)" in run("--minimize", "size", "--minimize", "time", script="echo {x}").stderr


def test_a_limit_on_a_column_of_a_table_names_require(run):
    Path("old.csv").write_text("x,size,speed,memory\n0.1,1,2,3\n0.2,2,3,4\n")
    assert "require it with --require" in run(*BOTH, "--from", "old.csv", "--where", "memory < 4").stderr
    assert run("--require", "memory < 4", "--from", "old.csv", "-n", 3).returncode == 0
    assert [trial.feasible for trial in trials()] == [True, False, False]


def test_an_outcome_may_be_lacking_at_times(run):
    assert run(*BOTH, "-n", 6, script="echo size={x}; [ {trial} != 1 ] || echo speed=1").returncode == 0
    assert [trial.lacking for trial in trials()] == [("speed",), (), *[("speed",)] * 4]


def test_a_change_of_unit_in_any_outcome_stops_the_run(run):
    done = run(*BOTH, script="echo size=1kB; [ {trial} = 2 ] && echo speed=9ms || echo speed={x}s")
    assert done.returncode == 2 and "speed came in ms in trial 2, but in s before (trials 0, 1)" in done.stderr


def test_a_metric_in_two_units_becomes_an_outcome_only_once_it_is_converted(call, run):
    script = "echo size={x}; [ {trial} = 0 ] && echo speed=2s || echo speed=9ms"
    run(*BOTH[:2], "-n", 2, script=script)
    assert "speed came in ms in trial 1, but in s before" in run(*BOTH, "--resume", script=script).stderr
    call("tell", "s", 0, "speed=2000")
    assert run(*BOTH, "--resume", "-n", 3, script=script).returncode == 0
    assert [trial.metrics["speed"] for trial in trials()] == [2000, 9, 9]


def test_goals_change_once_that_is_confirmed(run):
    run(*BOTH[:2], "-n", 2)
    before = Path("s").read_bytes()
    assert "add --resume to change that, or give another --study" in run(*BOTH).stderr
    assert "no memry (did you mean 'memory'?)" in run(*BOTH, "--require", "memry < 11", "--resume").stderr
    assert "require it with --require" in run(*BOTH[:2], "--where", "memory < 11").stderr
    assert "limit it with --where" in run(*BOTH[:2], "--require", "x < 0.5").stderr
    assert Path("s").read_bytes() == before
    remarks = run(*BOTH, "--require", "memory < 11", "--resume", "-n", 3).stderr
    assert "now to minimize size and maximize speed, with memory < 11; it was to minimize size." in remarks
    assert "Still requiring 'memory < 11'; --require=\"\" lifts that." in run(*BOTH).stderr
    assert "maximize speed, with memory < 12;" in run("--require", "memory < 12", "--resume").stderr
    assert "Still to minimize size and maximize speed" in run("--require", "memory < 12").stderr
    run("--minimize", "", "--require", "memory < 12", "--resume")
    assert aim() == "meet memory < 12"
    run(*BOTH, "--require", "", "--resume")
    assert aim() == "minimize size and maximize speed" and len(trials()) == 3


def test_earlier_trials_have_a_walltime_once_it_is_wanted(call, run):
    run("--minimize", "size", "-n", 2, script="echo walltime=9 >&2; echo {x}")
    assert call("new", "s", "--update", "--require", "walltime < 60").returncode == 0
    assert all(trial.metrics == {"size": trial.params["x"], "walltime": trial.duration} for trial in trials())


def test_an_update_is_refused_in_its_own_words(call, tell):
    tell("yield=1", "cost=2")
    assert call("new", "s", "--update", "--maximize", "taste").stderr.endswith("another name for a fresh start.\n")
    assert call("new", "s", "--update", "--require", "acidity >= 7").returncode == 0  # no trial has a pH


def test_partial_tells_add_up(tell):
    assert tell("yield=71").stderr.endswith("lacks cost and pH.\n")
    (remark,) = tell("price=3", "pH=7").stderr.splitlines()
    assert "lacks cost;" in remark and "no goal for 'price'" in remark
    assert tell("cost=0.4").stderr == ""
    assert "does not correct yield" in tell("yeild=72").stderr
    assert (trials()[0].metrics["yield"], trials()[0].feasible) == (71, True)


def test_one_result_or_the_whole_trial_may_fail(tell):
    tell("yield=71", "cost=failed")
    tell("pH=7")
    assert (trials()[0].state, trials()[0].lacking) == ("done", ("cost",))
    tell("failed")
    assert (trials()[0].state, trials()[0].failure) == ("failed", "marked")


@pytest.mark.parametrize(
    ("results", "cause"),
    [
        (["71"], "Give each result its name"),
        (["yeild=71", "cost=1"], "no outcome 'yeild', and trial 0 has no yield"),
        (["yield=71", "PH=7"], "has no pH"),
        (["failed", "cost=1"], "'cost' is given twice"),
    ],
)
def test_a_wrong_tell_changes_nothing(tell, results, cause):
    done = tell(*results)
    assert (done.returncode, trials()[0].state) == (2, "pending") and cause in done.stderr


def test_predict_gives_every_outcome_and_the_chance(call):
    study = Study({"x": Real(0, 1)}, objectives={"y": 40, "unmeasured": "minimize"}, require=["z <= 0.5"], path="s")
    for step in range(11):
        study.add({"x": step / 10}, {"y": 10 * step, "z": step / 10})
    done = call("predict", "s", "x=0.25", "--json")
    means = {name: estimate["mean"] for name, estimate in json.loads(done.stdout).items()}
    assert means == pytest.approx({"y": 25, "z": 0.25}, rel=0.02)
    assert "For unmeasured: There are no results" in done.stderr and "is over 99%" in done.stderr
    assert call("predict", "s", "x=0.75").stdout.endswith("The chance of meeting z <= 0.5 is under 1%.\n")


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        (1.0, "returned no size and no speed; return a dict such as {'size'"),
        ((1, 2), "return a dict"),
        ({"size": 1, "sped": 2}, "returned no speed; it did return size, sped"),
    ],
)
def test_a_function_that_never_gives_an_outcome_stops_after_three(result, cause):
    study = Study({"x": Real(0, 1)}, objectives=GOALS, seed=0)
    with pytest.raises(BotuiError, match=cause):
        study.optimize(lambda params: result, 20)
    valid = sum(trial.state == "done" for trial in study.trials)
    assert len(study.trials) == 3
    study.optimize(lambda params: dict.fromkeys(GOALS, params["x"]), 5)
    assert [(trial.state, trial.lacking) for trial in study.trials] == [("done", ())] * 5
    assert len(study.front) == 5 - valid


@pytest.mark.parametrize("gap", [{}, {"speed": None}, {"speed": math.nan}])
def test_a_function_may_lack_an_outcome_at_times(gap):
    study = Study({"x": Real(0, 1)}, objectives=GOALS, seed=0)
    study.optimize(lambda params: {"size": params["x"]} | (gap if params["x"] > 0.6 else {"speed": 1}), 6)
    assert {(trial.params["x"] > 0.6, trial.lacking) for trial in study.trials} == {(True, ("speed",)), (False, ())}


def test_a_script_with_a_mended_metric_starts_clean(tmp_path):
    space, path = {"x": Real(0, 1)}, tmp_path / "s"
    with pytest.raises(BotuiError, match="did you mean 'loss'"):
        Study(space, path=path, metric="los").optimize(lambda params: {"loss": 1}, 20)
    study = Study(space, path=path, metric="loss")
    study.optimize(lambda params: {"loss": 1}, 4)
    assert [trial.state for trial in study.trials] == ["done"] * 4


def test_a_study_whose_goals_changed_is_whole_after_export_and_from(call):
    study = Study({"x": Real(0, 1)}, objectives=GOALS, path="old")
    for result in {"size": 1, "speed": 2}, {"size": 2, "speed": math.nan, "cost": 5}, None:
        study.tell(study.ask(), result)
    study.ask()
    assert call("new", "old", "--update", "--minimize", "cost").returncode == 0
    Path("t.csv").write_text(call("export", "old").stdout)
    for _ in range(2):
        assert call("new", "s", *X, "--minimize", "cost", "--from", "t.csv", "--update").returncode == 0
        assert [(trial.state, trial.metrics, trial.lacking) for trial in trials()] == [
            ("done", {"size": 1, "speed": 2}, ()),
            ("done", {"size": 2, "cost": 5}, ("speed",)),
            ("failed", {}, ()),
            ("pending", {}, ()),
        ]


def test_its_own_export_does_not_fail_a_trial_that_lacks_the_new_objective(call):
    study = Study({"x": Real(0, 1)}, objectives=GOALS, path="s")
    study.tell(study.ask(), {"size": 2, "speed": math.nan})
    call("new", "s", "--update", "--maximize", "speed")
    Path("t.csv").write_text(call("export", "s").stdout)
    assert call("new", "s", "--update", "--from", "t.csv").returncode == 0
    assert [(trial.state, trial.lacking) for trial in trials()] == [("done", ("speed",))]


def test_a_study_is_not_read_as_a_table(call, tell):
    assert "s is a study and no table; botui export" in call("suggest", "s", "--maximize", "yield").stderr


@pytest.mark.posix
def test_a_table_may_come_through_a_pipe(call):
    reading, writing = os.pipe()
    os.write(writing, b"x,size,speed\n0.5,1,2\n")
    os.close(writing)
    call("new", "s", *X, *BOTH, "--from", f"/dev/fd/{reading}")
    os.close(reading)
    assert trials()[0].metrics == {"size": 1, "speed": 2}


def test_a_limit_on_what_may_be_an_outcome_names_require(run):
    done = run(*BOTH, "--where", "memory < 5")
    assert done.returncode == 2 and "with --require (or require=); otherwise choose from x." in done.stderr
    assert not Path("s").exists()


def test_a_setting_that_is_told_as_a_result_gets_a_remark(tell):
    assert "'x' is kept as another metric, and does not correct the setting" in tell("yield=1", "x=0.3").stderr


@pytest.mark.parametrize(
    ("goals", "results", "expected"),
    [
        (["--require", "purity>=9"], ["purity=failed", "yield=5"], ("done", {"yield": 5}, ("purity",))),
        (["--require", "purity>=9"], ["purity=9", "yield=failed"], ("failed", {"purity": 9}, ("yield",))),
        (["--minimize", "cost"], ["cost=failed", "yield=5"], ("done", {"yield": 5}, ("cost",))),
    ],
)
def test_results_may_be_told_in_any_order_or_at_once(call, goals, results, expected):
    call("new", "s", "-p", "x=0..1", "--maximize", "yield", *goals)
    call("ask", "s", "-n", 3)
    for first, second in zip(results, reversed(results), strict=True):
        call("tell", "s", 0, first)
        call("tell", "s", 1, second)
    call("tell", "s", 2, *results)
    assert [(trial.state, trial.metrics, trial.lacking) for trial in trials()] == [expected] * 3
    assert {trial.failure for trial in trials()} <= {None, "marked"}

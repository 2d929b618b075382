"""Files of format version 1, which every later release must open. The fixtures are kept for good.

Release 0.1.0 (commit 940ae2d) wrote them, and what its `status --json` said of each study. Only every-event.jsonl
was typed, to hold each event and field once.
"""

import csv
import io
import json
import os
import shutil
from pathlib import Path

import pytest

from botui import Choice, Real, Study
from botui.study import Store
from tests.forks import started, status_of

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "version-1"
STUDIES = ["killed", "stopped", "silent", "script", "imported"]
RUN = ["run", "-p", "x=0.1..1", "-p", "n=1..9:int", "--minimize", "y", "-n", 16, "-j", 2, "--where", "x * n <= 8"]


@pytest.fixture(autouse=True)
def copies(tmp_path, monkeypatch):
    shutil.copytree(VERSION_1, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def as_released(name):
    return json.loads((VERSION_1 / f"{name}.status.json").read_text("utf-8"))


def lines(path):
    return Path(path).read_bytes().splitlines()


@pytest.mark.parametrize("name", STUDIES)
def test_status_says_all_that_the_release_said(call, name):
    then, now = as_released(name), json.loads(call("status", f"{name}.jsonl", "--json").stdout)
    for trial in filter(None, [now["best"], *now["trials"]]):
        for newer in trial.keys() - then["trials"][0].keys():
            del trial[newer]
    assert {key: now[key] for key in then} == then


@pytest.mark.parametrize("name", STUDIES)
def test_reading_writes_nothing(call, tmp_path, name):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for verb, *rest in ["status", "--explain"], ["export"], ["open"]:
        assert call(verb, f"{name}.jsonl", *rest).returncode == 0
    study = Study.open(f"{name}.jsonl")
    state = Store.open(f"{name}.jsonl").state
    Study(state.space, state.definition.objectives[0].direction, path=f"{name}.jsonl")
    if study.recommended:
        study.predict(study.recommended.params)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("tear", [b"", b'{"event":"told","id":12,"metr'])
def test_a_killed_run_goes_on_with_the_same_command_line(call, tear):
    with Path("killed.jsonl").open("ab") as file:
        file.write(tear)
    before = Study.open("killed.jsonl").trials
    argv = Store.open("killed.jsonl").state.command.argv
    more = ["--start", "x=0.5,n=9", "--from", "earlier.csv", "--study", "killed.jsonl", "--resume"]
    assert call(*RUN, *more, "--", *argv).returncode == 0
    after = Study.open("killed.jsonl").trials
    assert after[:12] == before[:12] and len(after) == 17  # one row of the table is still in progress
    assert [(t.id, t.params) for t in after[12:14]] == [(t.id, t.params) for t in before[12:]]
    assert "pending" not in {trial.state for trial in after[3:]}
    old = lines(VERSION_1 / "killed.jsonl")
    assert lines("killed.jsonl")[: len(old)] == [b'{"format":"botui","version":2}', *old[1:]]


def test_a_table_that_the_release_imported_can_be_corrected(call):
    Path("t.csv").write_text("x,y\n1,10\n2,25\n3,30\n4,40\n5,50\n")
    call("new", "imported.jsonl", "--update", "--from", "t.csv", "--corrected")
    assert [trial.value for trial in Study.open("imported.jsonl").trials] == [10, 25, 30, 40, 50]


def test_a_run_that_gave_up_starts_clean_once_it_is_mended(call):
    Path("name").write_text("loss")
    argv = Store.open("silent.jsonl").state.command.argv
    call("run", "-p", "x=0..1", "--minimize", "loss", "-n", 2, "--study", "silent.jsonl", "--", *argv)
    assert [trial.state for trial in Study.open("silent.jsonl").trials] == ["done"] * 2


def test_the_kind_of_a_failure_or_a_stop_is_read_from_its_reason():
    assert {trial.failure for trial in Study.open("silent.jsonl").trials} == {"no-metric"}
    assert Store.open("stopped.jsonl").state.stopped.requested


def test_a_script_goes_on():
    space = {
        "rate": Real(1e-4, 1e-1, log=True),
        "dropout": Real(0, 0.8, step=0.05),
        "depth": Choice([None, 4, 8]),
        "solver": Choice(["adam", "é"]),
    }
    before = Study.open("script.jsonl").trials
    Study(space, "maximize", path="script.jsonl").optimize(lambda params: params["dropout"], 15)
    after = Study.open("script.jsonl").trials
    assert after[: len(before)] == before and all(trial.why for trial in after[len(before) :])
    assert len(after) == len(before) + 3


@pytest.mark.parametrize("syncs", [0, 1])
@pytest.mark.parametrize("lost", [0, 1, 30])
@pytest.mark.posix
def test_a_crash_during_the_upgrade_loses_nothing(syncs, lost):
    """The process is killed as it syncs the header, or the first new line, of which some bytes never reach the disk."""
    script = f"""
import os, signal
from botui import Study
calls = iter(range(9))
os.fsync = lambda _: next(calls) < {syncs} or os.kill(os.getpid(), signal.SIGKILL)
Study.open("killed.jsonl").tell(12, 0.5)
"""
    before, size = Study.open("killed.jsonl").trials, Path("killed.jsonl").stat().st_size
    assert status_of(started(script)) == -9
    os.truncate("killed.jsonl", max(Path("killed.jsonl").stat().st_size - lost, size))
    study = Study.open("killed.jsonl")
    assert study.trials[:12] == before[:12] and len(study.trials) == len(before)
    assert study.trials[12].value == (0.5 if syncs and lost < 2 else None)
    study.tell(13, 0.7)
    assert Study.open("killed.jsonl").trials[13].value == 0.7


@pytest.mark.posix
def test_the_upgrade_keeps_links_modes_and_other_readers():
    Path("script.jsonl").chmod(0o640)
    os.link("script.jsonl", "linked")
    reader = Study.open("script.jsonl")
    Study.open("script.jsonl").tell(0, 77)
    assert reader.best.value == Study.open("linked").best.value == 77
    assert Path("script.jsonl").stat().st_mode & 0o777 == 0o640


def test_a_tables_settings_hold_and_are_not_rewritten(call):
    done = call("suggest", "table.csv")
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert list(rows[0])[:4] == ["temp", "time (h)", "solvent", "predicted yield"]
    assert all(int(row["temp"]) % 5 == 0 and int(row["time (h)"]) <= 7 for row in rows)
    assert all(each in done.stderr for each in ("THF; DMF; 1,4-dioxane", "or temp <= 65", "purity (ignored)"))
    assert lines("table.csv.botui.toml") == lines(VERSION_1 / "table.csv.botui.toml")


@pytest.mark.parametrize(
    "resave",
    [bytes, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"), bytes.rstrip, lambda data: data + b"\n \n"],
)
def test_every_event_opens_and_goes_on_however_the_file_was_saved(tmp_path, resave):
    (tmp_path / "s").write_bytes(resave((VERSION_1 / "every-event.jsonl").read_bytes()))
    study = Study.open(tmp_path / "s")
    assert [(trial.id, trial.state, trial.value, trial.ignored) for trial in study.trials] == [
        (0, "done", 0.5, False),
        (1, "done", 0.31, False),
        (2, "failed", None, False),
        (3, "done", 0.01, True),
        (5, "pending", None, False),
    ]
    assert study.best.params == {"rate": 0.01, "dropout": 0.1, "depth": 3, "solver": "adam", "block": 64}
    assert (study.best.metrics, study.best.duration, study.best.output) == (
        {"loss": 0.31, "epoch": 9},
        2.5,
        "loss: 0.31\n",
    )
    state = Store.open(tmp_path / "s").state
    assert (state.command.timeout, state.budget.total, state.space["depth"].high) == (90, 40, 12)
    assert study.ask().id == 6
    assert len(Study.open(tmp_path / "s").trials) == 6
    assert b'"version":2' in (tmp_path / "s").read_bytes().splitlines()[0]


def test_a_saved_option_that_reads_like_a_condition_stays_an_option(call, tmp_path):
    table = tmp_path / "steps.csv"
    table.write_text("step,T,yield\nadd when T > 50,40,10\nadd first,60,20\nadd when T > 50,70,30\n")
    preamble = "".join((VERSION_1 / "table.csv.botui.toml").read_text().splitlines(keepends=True)[:2])
    saved = preamble + 'maximize = "yield"\n\n[parameters]\n"step" = "add first,add when T > 50"\n'
    (tmp_path / "steps.csv.botui.toml").write_text(saved)
    for flags in [], ["-p", "T=30..80"], []:  # the second round saves the settings anew
        rows = csv.DictReader(call("suggest", str(table), *flags).stdout.splitlines())
        assert {row["step"] for row in rows} == {"add first", "add when T > 50"}
    assert "version = 2" in (tmp_path / "steps.csv.botui.toml").read_text()

"""Which of a folder's files are listed, and how each is said to stand."""

import os
import shutil
from pathlib import Path

import pytest

from botui import Real, Study
from botui.request.listing import FolderListing
from botui.request.summaries import SummaryReader
from botui.study.running import RunControl
from tests.stores import store_of

SWEEP = 'command = "touch ran{x}"\nminimize = "loss"\n[parameters]\nx = "0..1"\n'
TABLE = "temp,time,yield\n20,3,51\n35,1,78.5\n50,4,66\n65,2,40\n80,6,12\n"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def study_with(path, results, **goals):
    """A study by hand in a file, with these results."""
    study = Study({"x": Real(0, 1)}, path=path, **goals)
    for index, result in enumerate(results):
        study.add({"x": index / 10}, result)
    return study


def summaries():
    """How each listed file of the present folder stands, by name."""
    return {file.name: SummaryReader().summary(file) for file in FolderListing().files()}


def test_only_our_files_are_listed_newest_first_and_a_sweep_stands_for_its_study():
    for name in "any name", "train.botui.jsonl", "elsewhere/kept":
        study_with(name, [1])
    texts = {
        "train.toml": SWEEP,
        "far.toml": 'study = "./elsewhere/kept"\n' + SWEEP,
        "new.botui.toml": SWEEP,
        "lab.CSV": TABLE,
        "lab.dat": TABLE,
        "lab.dat.botui.toml": 'maximize = "yield"\n[parameters]\ntemp = "0..99"\n',
        "pyproject.toml": '[tool.task]\ncommand = "make"\n',
        "data.jsonl": '{"text": "a"}\n',
        "notes.txt": TABLE,
        "~$lab.xlsx": "",
    }
    for name, text in texts.items():
        Path(name).write_text(text)
    Path("folder.csv").mkdir()
    for path in Path().rglob("*"):
        os.utime(path, (0, 1000))
    for seconds, name in enumerate(["lab.CSV", "elsewhere/kept", "lab.dat.botui.toml", "train.botui.jsonl"], 2000):
        os.utime(name, (0, seconds))
    assert [(file.name, file.kind, file.study) for file in FolderListing().files()] == [
        ("train.toml", "sweep", "train.botui.jsonl"),
        ("lab.dat", "table", ""),
        ("far.toml", "sweep", str(Path("elsewhere/kept"))),
        ("lab.CSV", "table", ""),
        ("any name", "study", "any name"),
        ("new.botui.toml", "sweep", ""),
    ]


@pytest.mark.posix
def test_looking_writes_nothing_runs_nothing_and_opens_no_pipe():
    study_with("s", [1])
    shutil.rmtree("s.d")
    Path("new.toml").write_text(SWEEP)
    Path("piped.toml").write_text('study = "pipe.botui.jsonl"\n' + SWEEP)
    Path("t.csv").write_text("ligand,yield\na,1\nb,2\nc,3\n")
    Path("t.csv.botui.toml").write_text('maximize = "yield"\n[describe]\nligand = "pipe.csv"\n')
    for name in "pipe.csv", "pipe.toml", "pipe.botui.jsonl", "pipe":
        os.mkfifo(name)
    before = {path: path.stat().st_mtime_ns for path in Path().rglob("*")}
    found = summaries()
    assert found.keys() == {"s", "new.toml", "piped.toml", "t.csv"} and "is no file" in found["t.csv"].problem
    assert {path: path.stat().st_mtime_ns for path in Path().rglob("*")} == before


def test_each_kind_of_file_has_its_goal_progress_and_best_feasible_result():
    results = [{"a": 5, "b": 1}, {"a": 3, "b": 2}, {"a": 1, "b": 9}]
    study_with("one", results, objectives={"a": "minimize"}, require=["b <= 5"])
    study_with("two", results, objectives={"a": "minimize", "b": "maximize"})
    study_with("none", results, objectives={"a": "minimize"}, require=["b <= 0"])
    Path("new.toml").write_text(SWEEP)
    for name in "lab.csv", "raw.csv":
        Path(name).write_text(TABLE)
    Path("lab.csv.botui.toml").write_text('maximize = "yield"\ninputs = ["temp", "time"]\n')
    assert {name: (it.status, it.goal, it.progress, it.best, it.setting) for name, it in summaries().items()} == {
        "one": ("by hand", "minimize a, with b <= 5", "3 trials", "3", "x=0.1"),
        "two": ("by hand", "minimize a and maximize b", "3 trials", "1, 9", ""),
        "none": ("by hand", "minimize a, with b <= 0", "3 trials", "none feasible", ""),
        "new.toml": ("not run", "minimize loss", "", "", ""),
        "lab.csv": ("table", "maximize yield", "5 rows", "78.5", "temp=35  time=1"),
        "raw.csv": ("no goal", "", "5 rows", "", ""),
    }


def test_a_damaged_file_has_its_reason_and_a_huge_one_is_not_read(monkeypatch):
    study_with("s", [1, 2])
    texts = {
        "s": Path("s").read_text().replace('"told"', '"tld"', 1),
        "junk.botui.jsonl": "hello\n",
        "quote.toml": 'command = "oops\n',
        "below.toml": '[parameters]\nx = "0..1"\ncommand = "echo"\n',
        "t.csv": TABLE,
        "t.csv.botui.toml": 'maximize = "purity"\n',
        "t.xlsx": "PK\3\4",
        "huge.botui.jsonl": "x" * 2000,
    }
    for name, text in texts.items():
        Path(name).write_text(text)
    monkeypatch.setattr("botui.request.summaries.MAX_STUDY_BYTES", 1999)
    found = summaries()
    reasons = {
        "s": "damaged at line",
        "junk.botui.jsonl": "not a botui study",
        "quote.toml": "line 1",
        "below.toml": "command is below [parameters]",
        "t.csv": "purity",
        "t.xlsx": "damaged",
    }
    assert all(reason in found[name].problem for name, reason in reasons.items()), found
    assert (found["huge.botui.jsonl"].status, found["huge.botui.jsonl"].problem) == ("large", "")


def test_a_run_is_followed_and_an_unchanged_file_is_not_read_again():
    study = study_with("s", [4])
    store, listing, reader = store_of(study), FolderListing(), SummaryReader()
    control = RunControl(store)

    def look():
        now = reader.summary(*listing.files())
        return now.status, now.progress, now.best

    control.set_budget(3, None)
    with store.runners.registered():
        assert look() == ("running", "1/3", "4")
        study.add({"x": 0.5}, 2)
        control.allow_more(0)
        assert look() == ("paused", "2/3", "2")
    assert look() == ("stopped", "2/3", "2")
    study.add({"x": 0.6}, 3)
    assert look() == ("finished", "3/3", "2")
    assert reader.summary(*listing.files()) is reader.summary(*listing.files())

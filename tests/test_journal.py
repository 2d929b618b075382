import json
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from botui import Choice, Real, Study
from botui.core.errors import BotuiError

VERSION_1 = Path(__file__).parent / "fixtures" / "version-1" / "every-event.jsonl"


@pytest.fixture
def path(tmp_path):
    study = Study({"x": Real(0, 1), "é": Choice(["ü"])}, path=tmp_path / "s.jsonl")
    for value in range(3):
        study.add({"x": value / 4, "é": "ü"}, value)
    return tmp_path / "s.jsonl"


def values(path):
    return [trial.value for trial in Study.open(path).trials]


@pytest.mark.parametrize(
    "resave",
    [bytes, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"), bytes.rstrip, lambda data: data + b"\n \n"],
)
def test_a_version_1_file_opens_whole_and_goes_on(tmp_path, resave):
    """This fixture is kept for good: every later release must read it."""
    (tmp_path / "s").write_bytes(resave(VERSION_1.read_bytes()))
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
    assert (study.state.command.timeout, study.state.budget.total, study.state.space["depth"].high) == (90, 40, 12)
    assert study.ask().id == 6
    assert len(Study.open(tmp_path / "s").trials) == 6


def test_cut_at_every_byte_of_the_last_event(path):
    data = path.read_bytes()
    for size in range(data.rindex(b"\n", 0, -1), len(data)):
        path.write_bytes(data[:size])
        kept = [0, 1, 2 if size == len(data) - 1 else None]
        assert values(path) == kept
        assert path.stat().st_size == size
        Study.open(path).add({"x": 1, "é": "ü"}, 9)
        assert values(path) == [*kept, 9]


def test_cut_at_every_byte_of_its_making(path):
    data = path.read_bytes()
    for size in range(data.index(b"\n", 40)):
        path.write_bytes(data[:size])
        Study({"y": Real(0, 1)}, path=path).add({"y": 0}, 1)
        assert values(path) == [1]


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        (0, b'{"format":"botui","version":3}', "line 1.*version 3"),
        (0, b"x,y", "not a botui study"),
        (3, b'{"event":"told","id":0,"met', "line 4"),
        (3, b"\xff\x00", "line 4"),
        (3, b'{"event":"told","id":77}', "line 4"),
        (4, '{"event":"asked","id":0,"params":{"x":0,"é":"ü"}}'.encode(), "line 5"),
        (4, '{"event":"asked","id":1,"params":{"x":"text","é":"ü"}}'.encode(), "line 5"),
    ],
)
def test_a_newer_or_damaged_file_is_never_rewritten(path, line, text, message):
    lines = path.read_bytes().split(b"\n")
    path.write_bytes(data := b"\n".join([*lines[:line], text, *lines[line + 1 :]]))
    for use in (Study.open, lambda path: Study({"x": Real(0, 1), "é": Choice(["ü"])}, path=path)):
        with pytest.raises(BotuiError, match=message):
            use(path)
    assert path.read_bytes() == data


def test_some_other_file_is_not_taken_for_a_torn_study(tmp_path):
    (tmp_path / "notes").write_text("one line")
    with pytest.raises(BotuiError, match="not a botui study"):
        Study({"x": Real(0, 1)}, path=tmp_path / "notes")
    assert list(tmp_path.iterdir()) == [tmp_path / "notes"]


def test_a_full_disk_gives_a_clear_error_and_an_intact_file(path):
    before = path.read_bytes()
    done = subprocess.run(
        [sys.executable, "-B", "-m", "botui", "tell", path, "0", "5"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 10,) * 2),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (2, f"botui: Cannot write {path}: File too large.\n")
    assert path.read_bytes() == before


def test_the_order_of_keys_does_not_matter(path):
    lines = path.read_text("utf-8").splitlines()
    lines[2] = '{"params": {"é": "ü", "x": 0.0}, "id": 0, "event": "asked"}'
    path.write_text("\n".join(lines), "utf-8")
    assert list(Study.open(path).trials[0].params.items()) == [("x", 0), ("é", "ü")]


def test_a_reader_follows_a_file_that_is_replaced(path):
    study, data = Study.open(path), path.read_bytes()
    path.write_bytes(data.replace(b'"value":2.0', b'"value":7.25'))
    assert study.trials[2].value == 7.25


def test_eight_processes_ask_and_tell_on_one_file(tmp_path):
    script = """
import json, sys
from botui import Integer, Study
study = Study({"a": Integer(1, 7), "b": Integer(1, 7)}, path=sys.argv[1])
for _ in range(5):
    trial = study.ask()
    study.tell(trial, trial.params["a"] * 10 + trial.params["b"])
    print(json.dumps([trial.id, trial.params]))
"""
    writers = [
        subprocess.Popen([sys.executable, "-c", script, tmp_path / "s"], stdout=subprocess.PIPE) for _ in range(8)
    ]
    given = sorted(json.loads(line) for writer in writers for line in writer.communicate()[0].splitlines())
    trials = Study.open(tmp_path / "s").trials
    assert given == [[trial.id, trial.params] for trial in trials]
    assert [trial.id for trial in trials] == list(range(40))
    assert len({trial.value for trial in trials} - {None}) == 40

"""A study's file after crashes, damage, edits and a full disk."""

import math
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from botui import Choice, Real, Study
from botui.core.errors import BotuiError
from botui.core.events import Asked, Rationale, Told
from tests.stores import store_of


@pytest.fixture
def path(tmp_path):
    study = Study({"x": Real(0, 1), "é": Choice(["ü"])}, path=tmp_path / "s.jsonl")
    for value in range(3):
        study.add({"x": value / 4, "é": "ü"}, value)
    return tmp_path / "s.jsonl"


def values(path):
    return [trial.value for trial in Study.open(path).trials]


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
        (3, b'{"event":"needs","features":["wings"]}', "line 4.*'wings' needs a newer botui"),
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


@pytest.mark.posix
def test_a_full_disk_gives_a_clear_error_and_an_intact_file(path):
    import resource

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


@pytest.mark.parametrize(
    "wrong",
    [
        lambda study: study.ask([{"x": math.nan, "é": "ü"}]),
        lambda study: study.ask([{"x": 0.9, "é": object()}]),
        lambda study: study.add({"x": math.inf, "é": "ü"}, 1),
        lambda study: study.tell(0, {"value": 1, "\ud800": 2}),
        lambda study: study.tell(0, {"value": 1, 3: 2}),
        lambda study: Study({"x": Real(0, 1), "é": Choice(["\ud800"])}, path=store_of(study).journal.path),
        lambda study: Study({"x": Real(0, 1), "é": Choice([10**400])}, path=store_of(study).journal.path),
        lambda study: store_of(study).journal.append(Told(0, {"value": math.nan})),
        lambda study: store_of(study).journal.append(Asked(3, {"x": math.nan, "é": "ü"})),
        lambda study: store_of(study).journal.append(
            Asked(3, {"x": 0.5, "é": "ü"}, why=Rationale("mean", math.inf, 0, 0, 0))
        ),
    ],
)
def test_nothing_is_written_that_could_not_be_read_back(path, wrong):
    before, study = path.read_bytes(), Study.open(path)
    with pytest.raises(BotuiError):
        wrong(study)
    assert path.read_bytes() == before
    assert study.trials == Study.open(path).trials


def test_an_open_study_stops_writing_once_a_newer_botui_has_upgraded_its_file(path):
    study = Study({"x": Real(0, 1), "é": Choice(["ü"])}, path=path)
    path.write_bytes(data := path.read_bytes().replace(b'"version":2', b'"version":3'))
    with pytest.raises(BotuiError, match="newer botui"):
        study.tell(0, 5)
    assert path.read_bytes() == data


def test_a_study_that_an_editor_saved_with_a_bom_and_crlf_goes_on(path):
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    Study.open(path).add({"x": 1, "é": "ü"}, 9)
    assert values(path) == [0, 1, 2, 9]


def test_only_steps_go_unsynced(path, monkeypatch):
    study, syncs = Study.open(path), []
    monkeypatch.setattr(os, "fsync", syncs.append)
    trial = study.ask()
    study.report(trial, 2)
    study.report(trial, 1)
    assert (len(syncs), Study.open(path).trials[-1].curve) == (1, [2, 1])
    study.tell(trial, 1)
    assert len(syncs) == 2


@pytest.mark.parametrize("is_older", [False, True])
@pytest.mark.posix
def test_a_study_with_a_command_is_private(call, is_older):
    def modes():
        return [stat.S_IMODE(Path(name).stat().st_mode) for name in ("s", "s.d")]

    usual = os.umask(0o002)
    try:
        if is_older:
            Study({"x": Real(0, 1)}, path="s", metric="y")
            assert modes() == [0o664, 0o775]
        call(
            "run", "-p", "x=0..1", "--minimize", "y", "--study", "s", "-n", 1, "--", "echo", "y={x}", "--api-key=secret"
        )
        assert modes() == [0o600, 0o700]
        shutil.rmtree("s.d")
        Study.open("s").add({"x": 0}, 0)
        assert modes() == [0o600, 0o700]
    finally:
        os.umask(usual)

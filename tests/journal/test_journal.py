import errno
import json
import math
import multiprocessing
import os
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from botui import Choice, Real, Study
from botui.core.errors import BotuiError
from botui.core.events import Asked, Command, Rationale, Told
from botui.study.store import Store
from tests.stores import public, store_of
from tests.terminal import pids_in, until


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


def test_a_change_is_made_again_if_another_writer_came_between(path):
    study, counts = Study.open(path), []

    def change(draft):
        counts.append(len(public(draft).trials))
        draft.add({"x": 1, "é": "ü"}, 9)
        if len(counts) == 1:
            Study.open(path).add({"x": 0.9, "é": "ü"}, 8)

    store_of(study).all_or_nothing(change)
    assert (counts, values(path)) == ([3, 4], [0, 1, 2, 8, 9])


def test_an_open_study_stops_writing_once_a_newer_botui_has_upgraded_its_file(path):
    study = Study({"x": Real(0, 1), "é": Choice(["ü"])}, path=path)
    path.write_bytes(data := path.read_bytes().replace(b'"version":2', b'"version":3'))
    with pytest.raises(BotuiError, match="newer botui"):
        study.tell(0, 5)
    assert path.read_bytes() == data


@pytest.mark.posix
def test_a_study_that_is_inherited_across_fork_waits_for_its_parents_lock(path):
    study = Study.open(path)
    child = multiprocessing.get_context("fork").Process(target=study.add, args=({"x": 1, "é": "ü"}, 9))
    with store_of(study).journal.locked():
        child.start()
        child.join(0.2)
        study.add({"x": 0.9, "é": "ü"}, 8)
    child.join()
    assert values(path) == [0, 1, 2, 8, 9]


@pytest.mark.posix
def test_a_forked_worker_does_not_keep_a_dead_runner_alive(path):
    def run():
        with store_of(study).runners.joined():
            if not os.fork():
                path.with_name("pids").write_text(str(os.getpid()))
                time.sleep(60)
            os._exit(0)

    study = Study.open(path)
    multiprocessing.get_context("fork").Process(target=run).start()
    (worker,) = until(lambda: pids_in(path.with_name("pids")))
    try:
        until(lambda: not store_of(study).runners.live(), 30)
    finally:
        os.kill(worker, 9)


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS])
@pytest.mark.posix
def test_a_file_system_without_locks_gets_one_sentence(path, monkeypatch, number):
    def flock(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", flock)
    with pytest.raises(BotuiError, match="no locks available"):
        Study.open(path).tell(0, 5)
    assert values(path) == [0, 1, 2]


def test_a_study_that_an_editor_saved_with_a_bom_and_crlf_goes_on(path):
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    Study.open(path).add({"x": 1, "é": "ü"}, 9)
    assert values(path) == [0, 1, 2, 9]


def test_a_runner_is_live_until_it_is_killed(path):
    script = (
        "import botui.study, sys\nwith botui.study.Store.open(sys.argv[1]).runners.joined(): print(flush=True); input()"
    )
    study = Study.open(path)
    with subprocess.Popen([sys.executable, "-c", script, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        assert len(store_of(study).runners.live()) == 1
        other.kill()
    until(lambda: not store_of(study).runners.live())
    with store_of(study).runners.joined() as own:
        assert [each.stem for each in path.parent.glob("*.d/*.runner")] == [own]


def test_a_runner_ends_well_while_another_program_has_its_files_open(path):
    study = Study.open(path)
    with ExitStack() as scanner:
        with store_of(study).runners.joined():
            for each in [path, *path.parent.glob("*.d/*")]:
                scanner.enter_context(each.open("rb"))
        study.optimize(lambda params: 9, 4)
        assert (values(path), store_of(study).runners.live()) == ([0, 1, 2, 9], [])


def test_one_who_may_not_write_can_still_look(path, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    (path.parent / "s.jsonl.d" / "1-0@elsewhere.runner").touch()
    monkeypatch.setattr("botui.journal.file.holding", refuse)
    assert store_of(Study.open(path)).runners.live() == []
    with pytest.raises(BotuiError, match="Permission denied"):
        Study.open(path).optimize(lambda params: 9, 4)


def test_only_steps_go_unsynced(path, monkeypatch):
    study, syncs = Study.open(path), []
    monkeypatch.setattr(os, "fsync", syncs.append)
    trial = study.ask()
    study.report(trial, 2)
    study.report(trial, 1)
    assert (len(syncs), Study.open(path).trials[-1].curve) == (1, [2, 1])
    study.tell(trial, 1)
    assert len(syncs) == 2


@pytest.mark.posix
def test_looking_and_stopping_do_not_wait_for_ever_on_a_runner_that_holds_the_lock(path, call, monkeypatch):
    from botui.run import control

    monkeypatch.setattr(control, "PATIENCE", 0.05)
    suspended = Study.open(path)
    store_of(suspended).journal.append(Command(("true",), str(path.parent)))
    with store_of(suspended).runners.joined(), store_of(suspended).journal.locked():
        assert json.loads(call("status", path, "--json").stdout)["running"]
        with pytest.raises(BotuiError, match="has not stopped; it may be suspended"):
            control.stop(Store.open(path))


@pytest.mark.posix
def test_one_who_looks_at_a_dead_runner_s_lock_is_not_taken_for_it(path):
    import fcntl

    with (path.parent / "s.jsonl.d" / "1-0@elsewhere.runner").open("w") as looked_at:
        fcntl.flock(looked_at, fcntl.LOCK_SH)
        assert store_of(Study.open(path)).runners.live() == []

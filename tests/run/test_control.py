"""Starting and stopping a runner from another process."""

import json
import time

import pytest

from botui import Real, Study
from botui.core.errors import BotuiError
from botui.core.events import Command
from botui.run import control
from botui.study import Store
from tests.running import prepared_study
from tests.stores import store_of
from tests.terminal import until


def test_a_runner_that_cannot_write_the_study_leaves_its_reason(tmp_path):
    script = "prlimit --pid $PPID --fsize=$(wc -c < s); echo y={x}"
    study = prepared_study(tmp_path / "s", {"x": Real(0, 1)}, "y", Command(("sh", "-c", script), str(tmp_path)), 2)
    control.start_runner(store_of(study))
    assert until(lambda: control.crash_reason(store_of(study))) == f"Cannot write {tmp_path / 's'}: File too large."
    time.sleep(0.02)  # a file's time is coarse
    study.add({"x": 0}, 0)
    assert control.crash_reason(store_of(study)) is None


def test_looking_and_stopping_do_not_wait_for_ever_on_a_runner_that_holds_the_lock(call, tmp_path, monkeypatch):
    monkeypatch.setattr(control, "WAIT_SECONDS", 0.05)
    Study({"x": Real(0, 1)}, path="s").add({"x": 0}, 0)
    suspended = Store.open("s")
    suspended.journal.append(Command(("true",), str(tmp_path)))
    with suspended.runners.registered(), suspended.journal.locked():
        assert json.loads(call("status", "s", "--json").stdout)["running"]
        with pytest.raises(BotuiError, match="may be suspended"):
            control.stop_runner(Store.open("s"))

"""Fixtures that several files of the screen's tests share."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest

from botui import Choice, Real, Study
from botui.core.events import Asked
from botui.ui.views import importance
from tests.ui.studies import TRIED_LIGANDS, record


@pytest.fixture(scope="session")
def bowl():
    """30 trials after a baseline, on a function that is lowest at a = 3 and b = 100, whatever idle is."""
    study = Study({"a": Real(0, 10), "b": Real(1, 100, log=True), "idle": Real(0, 1)}, seed=0)
    record(study, Asked(0, {"a": 9.0, "b": 2.0, "idle": 0.5}, "start"))
    study.tell(0, 36 + np.log10(50))
    study.optimize(lambda p: (p["a"] - 3) ** 2 + 2 - np.log10(p["b"]) + 0.01, 30)
    return study


@pytest.fixture(scope="session")
def screening(tmp_path_factory):
    """A choice of 300 ligands, few of them tried. The best lie around L230, far from the first by name."""
    ligands = Choice({f"L{index:03}": {"angle": index} for index in range(300)})
    study = Study({"ligand": ligands, "t": Real(0, 1)}, "maximize", seed=0, path=tmp_path_factory.mktemp("lab") / "s")
    for index in TRIED_LIGANDS:
        study.add({"ligand": f"L{index:03}", "t": index % 7 / 7}, 90 - (index - 230) ** 2 / 800 - index % 7)
    return study


@pytest.fixture
def slow_importance(monkeypatch):
    """Holds up the Importance view until `gate` is set. It counts the `calls`, and sets `finished` after one."""
    slow = SimpleNamespace(gate=threading.Event(), finished=threading.Event(), calls=[])
    build = importance.importance_view

    def build_slowly(scene, view_state):
        slow.calls.append(view_state)
        slow.gate.wait(60)
        view = build(scene, view_state)
        slow.finished.set()
        return view

    monkeypatch.setattr(importance, "importance_view", build_slowly)
    yield slow
    slow.gate.set()

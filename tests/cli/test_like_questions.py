"""Related studies on the command line: the question about their names, and the trust that `status` reports."""

import json
from pathlib import Path

import pytest

from botui.study import Store
from tests.terminal import BOTUI, Terminal
from tests.ui.studies import related_study

TABLE = "x,accuracy,cost\n0.1,0.5,3\n0.3,0.9,4\n0.6,0.7,5\n0.9,0.2,1\n"
OPTIONS = ["-p", "x=0..1", "--minimize", "loss", "--like", "old.csv"]


@pytest.mark.posix
@pytest.mark.parametrize(
    "verb",
    [
        ["new", "s.jsonl", "--update", *OPTIONS],
        ["run", *OPTIONS, "--study=s.jsonl", "--headless", "-n1", "echo", "loss: {x}"],
    ],
)
def test_a_terminal_is_asked_once_and_a_pipe_gets_the_message(call, tmp_path, verb):
    Path("old.csv").write_text(TABLE)
    refused = call(*verb)
    assert refused.returncode == 2 and "--match loss=accuracy" in refused.stderr and not Path("s.jsonl").exists()
    with Terminal([*BOTUI, *verb], cwd=tmp_path) as terminal:
        terminal.expect("old.csv has no loss", "1 accuracy 2 cost", "0 for none:")
        terminal.send("3\n")
        terminal.expect("from -2 to 2")
        terminal.send("-1\n")
        assert terminal.wait() == 0
    assert call(*verb).returncode == 0
    assert Store.open("s.jsonl").state.related[0].matches == {"loss": "-accuracy"}


def test_status_says_how_far_each_is_trusted(call):
    related_study("old.jsonl", sign=-1)
    related_study("new.jsonl", like=["old.jsonl"], count=0)

    def related(file):
        return json.loads(call("status", file, "--json").stdout)["related"]

    assert related("old.jsonl") == []
    assert related("new.jsonl") == [{"name": "old.jsonl", "results": 12, "agreement": {"loss": None}}]
    related_study("new.jsonl")
    agreement = related("new.jsonl")[0]["agreement"]["loss"]
    assert -1 <= agreement["low"] <= agreement["median"] <= agreement["high"] < 0
    assert all(call("status", "new.jsonl", *more).stdout.count("\nold.jsonl ") == 1 for more in ([], ["--explain"]))

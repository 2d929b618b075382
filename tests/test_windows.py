"""What only Windows does. .ci/windows runs these, with all the tests that are portable."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from botui import Real, Study
from botui.core.errors import BotuiError
from botui.study import Store
from tests.ui.driving import using

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")

BOTUI = [sys.executable, "-m", "botui"]
TABLE = Path(__file__).parent / "fixtures" / "replicates.csv"
RUN_ELSEWHERE = Path(__file__).parent / "fixtures" / "version-1" / "killed.jsonl"


@pytest.mark.parametrize(
    "args", ["run -p x=0..1 --minimize y -- echo {x}", "run s.jsonl", "confirm s.jsonl", "stop s.jsonl"]
)
def test_tuning_a_command_points_to_wsl(tmp_path, args):
    study = Path(shutil.copy(RUN_ELSEWHERE, tmp_path / "s.jsonl"))
    done = subprocess.run([*BOTUI, *args.split()], cwd=tmp_path, input="", capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "WSL" in done.stderr
    assert (list(tmp_path.iterdir()), study.read_bytes()) == ([study], RUN_ELSEWHERE.read_bytes())


@pytest.mark.parametrize("args", [["open"], ["status", "--explain"], ["export"]])
def test_a_run_from_elsewhere_can_be_looked_at(call, args):
    done = call(*args, shutil.copy(RUN_ELSEWHERE, "s.jsonl"))
    assert (done.returncode, bool(done.stdout)) == (0, True)


async def test_the_screen_points_to_wsl_too(tmp_path):
    study = Path(shutil.copy(RUN_ELSEWHERE, tmp_path))
    async with using(Study.open(study)) as user:
        await user.press("space", "y")
        await user.sees("WSL")
    assert study.read_bytes() == RUN_ELSEWHERE.read_bytes()


def test_arguments_arrive_as_typed(call, monkeypatch):
    Path("a=2x").touch()
    monkeypatch.setenv("W", "wrong")
    assert call("new", "s.jsonl", "-p", "a=2*x", "-p", "b=5%W%,$W", "--minimize", "~").returncode == 0
    state = Store.open("s.jsonl").state
    assert [list(choice.options) for choice in state.space.values()] == [["2*x"], ["5%W%", "$W"]]
    assert list(state.outcomes) == ["~"]


def test_a_path_may_begin_at_home(call, tmp_path, monkeypatch):
    monkeypatch.setenv("USERPROFILE", str(TABLE.parent))
    assert call("predict", f"~\\{TABLE.name}", "--maximize", "yield", "temp=60", "time=4").returncode == 0


@pytest.mark.parametrize("shared", [0, 1, 3], ids=["not at all", "for reading", "for writing"])
@pytest.mark.parametrize(("name", "flags"), [("t.csv", ["--append"]), ("next.xlsx", ["-o", "next.xlsx"])])
def test_a_file_that_another_program_holds_must_be_closed_first(call, shared, name, flags):
    import _winapi

    shutil.copy(TABLE, "t.csv")
    assert call("suggest", "t.csv", "--maximize", "yield", "-n", 1, "-o", "next.xlsx").returncode == 0
    before = {path: path.read_bytes() for path in Path().iterdir()}
    handle = _winapi.CreateFile(name, _winapi.GENERIC_READ, shared, 0, _winapi.OPEN_EXISTING, 0, 0)
    refused = call("suggest", "t.csv", "-n", 1, *flags)
    _winapi.CloseHandle(handle)
    assert (refused.returncode, "close it first" in refused.stderr.lower()) == (2, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_pipe_gets_letters_that_the_code_page_lacks(botui, call, tmp_path):
    Study({"Et₂O, мл": Real(0, 1)}, path=tmp_path / "s.jsonl").add({"Et₂O, мл": 0.5}, 1)
    assert "Et₂O, мл" in botui("status", "s.jsonl").stdout
    assert call("export", "s.jsonl").stdout.startswith("\N{BYTE ORDER MARK}")
    assert "Et₂O, мл" in botui("predict", "s.jsonl", "x=1").stderr


def test_a_closed_pipe_prints_no_error():
    with subprocess.Popen([*BOTUI, "learn", "--json"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_nul_is_no_terminal():
    null = subprocess.DEVNULL
    assert subprocess.run([*BOTUI, "learn"], stdin=null, stdout=null, stderr=null, timeout=120).returncode == 0


@pytest.mark.parametrize("name", ["nul", "CON", "folder/aux", "what?.jsonl", "run:1.jsonl"])
def test_a_name_that_no_file_may_have_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path("folder").mkdir()
    with pytest.raises(BotuiError):
        Study({"x": Real(0, 1)}, path=name)
    assert list(Path().rglob("*")) == [Path("folder")]

"""The real program on real terminals, and over a real SSH link."""

import base64
import getpass
import os
import shlex
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from botui import Study
from botui.run import control
from botui.study.store import Store
from botui.ui.draw.text import Glyphs
from botui.ui.terminal import detect_glyphs
from tests.terminal import BOTUI, Terminal, alive, pids_in, until

SMALL = 60, 16  # where the size does not matter, since every cell costs time
SSHD = shutil.which("sshd", path="/usr/sbin:/usr/bin:/usr/local/sbin")


@pytest.mark.parametrize(("ending", "status"), [("q", 0), ("\x03", 0), (signal.SIGTERM, 143), (signal.SIGHUP, 129)])
def test_every_way_out_leaves_the_terminal_sane(ending, status):
    with Terminal(BOTUI, SMALL) as terminal:
        terminal.expect("Samples 3")
        terminal.send("p")
        terminal.send(ending) if isinstance(ending, str) else terminal.process.send_signal(ending)
        assert terminal.wait() == status
        assert terminal.sane
        assert b"Traceback" not in terminal.received


@pytest.mark.parametrize("controlling", [True, False])
def test_a_lost_terminal_ends_the_process_even_without_a_signal(controlling):
    with Terminal(BOTUI, SMALL, controlling=controlling) as terminal:
        terminal.expect("Samples 3")
        terminal.send("p")
        terminal.hang_up()
        assert terminal.process.wait(30) == 129


@pytest.mark.parametrize("env", [{"TERM": "linux"}, {"TERM": "vt100"}, {"LC_ALL": "C"}])
def test_plain_terminals_are_known(env, monkeypatch):
    assert detect_glyphs() == Glyphs(colour=True, unicode=True)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    assert detect_glyphs() == Glyphs(colour=False, unicode=False)


def test_a_plain_terminal_gets_only_ascii():
    """In the C locale, Python itself sets a variable that claims UTF-8."""
    with Terminal(BOTUI, (80, 24), LC_ALL="", LC_CTYPE="", LANG="C") as terminal:
        terminal.expect("Samples 3", "* mean", ": 2sd")
        terminal.send("?")
        terminal.expect("the mean mu", "Other keys")
        assert terminal.received.isascii()


def test_without_colour_shapes_tell_the_curves_apart():
    with Terminal([*BOTUI, "learn", "noisy"], (80, 24), NO_COLOR="1") as terminal:
        terminal.expect("─ true", "━ mean", "░░░░░")
        header = terminal.screen.buffer[0]
        assert "".join(header[x].data for x in sorted(header) if header[x].reverse).strip() == "Model"


def test_resizing_a_held_key_and_silence_when_idle():
    with Terminal(BOTUI) as terminal:
        terminal.expect("Statistics")
        terminal.send(" " * 30)
        terminal.resize(40, 10)
        terminal.expect("Samples 33 Best")
        until(lambda: not terminal.receive(0.5))
        assert not terminal.receive(1)


def test_keys_before_the_first_frame_and_in_bursts(call, tmp_path):
    call("new", "s", "-p", "t=100..200", "-p", "flour=wheat,rye", "--maximize", "taste")
    with Terminal([*BOTUI, "open", "s"], (80, 24), tmp_path) as terminal:
        terminal.send("eun")
        terminal.expect("New experiment")
        terminal.send("170\rrye\r3\r")
        terminal.expect("Best · trial 0", "taste 3")
    assert Study.open(tmp_path / "s").best.params == {"t": 170, "flour": "rye"}


@pytest.fixture
def ssh(tmp_path):
    """Starts an sshd on 127.0.0.1, and gives the command line that runs a shell command through it."""
    if not (SSHD and shutil.which("ssh")):
        pytest.skip("needs openssh-server")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {"ListenAddress": f"127.0.0.1:{port}", "HostKey": tmp_path / "host", "PidFile": "none", "UsePAM": "no"}
    settings |= {"AuthorizedKeysFile": tmp_path / "user.pub", "StrictModes": "no", "PasswordAuthentication": "no"}
    server = subprocess.Popen(
        [SSHD, "-D", "-f", os.devnull, *(f"-o{name}={value}" for name, value in settings.items())]
    )

    def listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    def command(*args):
        remote = f"cd {tmp_path}; echo $$ > pid; LANG=C.UTF-8 XDG_CONFIG_HOME=$PWD exec {shlex.join([*BOTUI, *args])}"
        quiet = [
            "-oStrictHostKeyChecking=no",
            f"-oUserKnownHostsFile={os.devnull}",
            "-oLogLevel=ERROR",
            "-oBatchMode=yes",
        ]
        return [
            "ssh",
            "-tt",
            "-F",
            os.devnull,
            *quiet,
            "-i",
            tmp_path / "user",
            "-p",
            port,
            f"{getpass.getuser()}@127.0.0.1",
            remote,
        ]

    try:
        until(listening)
        yield command
    finally:
        server.terminate()
        server.wait()


def test_the_way_from_the_first_lesson_to_a_copied_answer_over_ssh(ssh, tmp_path):
    with Terminal(ssh(), (80, 24)) as terminal:
        terminal.expect("Samples 3", "Gaussian process posterior")
        terminal.send("    ")
        terminal.expect("Samples 7", "Best x 0.668")
        terminal.send("g")
        terminal.expect("1 of 10")
        terminal.send("N")
        terminal.expect("New study")
        terminal.send("echo loss: {size}\r1,2,3\x12")
        terminal.expect("Which number is the result?")
        terminal.send("\r")
        terminal.expect("Metric loss")
        terminal.send("\x1b[D\t\t\t3\x13")
        terminal.expect("Finished", "Copy the command")
        terminal.send("C")
        until(lambda: terminal.text and b"\x1b]52;c;" + base64.b64encode(b"echo loss: 1") in terminal.received)
        terminal.send("h")
        terminal.expect("echo.toml", "3/3")
        terminal.send("q")
        assert terminal.wait() == 0
        assert terminal.sane and "3 trials: 3 done" in terminal.text


def test_a_run_outlives_a_dropped_link_and_is_watched_again(ssh, tmp_path):
    script = "while [ {trial} -ge 2 -a ! -e go ]; do sleep 0.05; done; echo y={x}"
    try:
        with Terminal(
            ssh("run", "-p", "x=0..1", "--minimize", "y", "-n", "8", "--study", "s", "--", "sh", "-c", script)
        ) as link:
            link.expect("2 of 8", "running")
            link.process.kill()
        until(lambda: not alive(*pids_in(tmp_path / "pid")))
        with Terminal(ssh("open", "s")) as one, Terminal([*BOTUI, "open", "s"], cwd=tmp_path) as two:
            one.expect("2 of 8", "running")
            two.expect("2 of 8", "running")
            two.send("q")
            two.expect("Leave the run going?")
            two.send("\r")
            two.expect("The run goes on")
            (tmp_path / "go").touch()
            one.expect("8 of 8", "finished")
            one.send("q")
            one.expect("8 trials: 8 done")
    finally:
        control.stop_runner(Store.open(tmp_path / "s"))

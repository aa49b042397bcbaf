"""srun --pty and sattach --pty, through a real terminal."""

import os
import signal
import socket

import pytest

from harness import SMALL_SITE, is_alive, until
from terminal import PROMPT, Terminal, is_raw, modes
from users import needs_root

SHELL = "env PS1='there> ' bash --norc"
PATIENT_SITE = SMALL_SITE.replace("KillWait=2", "KillWait=600")


@pytest.fixture
def cluster(start):
    """Nothing ends here by waiting for SIGKILL."""
    return start(PATIENT_SITE)


@pytest.fixture
def terminal(cluster):
    opened = Terminal(cluster)
    yield opened
    opened.close()


def log_in(terminal, srun="srun"):
    terminal.type(f"{srun} --pty {SHELL}")
    until(terminal.is_raw, "a raw terminal")
    terminal.expect("there> $")


def run_in_foreground(terminal, command):
    terminal.type(f"sh -c 'echo run\"\"ning; exec {command}'")
    terminal.expect("running")


def occupy(port):
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError:
        return None


def test_a_shell_has_a_terminal_of_its_own(cluster, terminal):
    terminal.type("stty erase ^H")
    terminal.expect(PROMPT)
    before = terminal.modes()
    log_in(terminal, "srun -n2")
    assert terminal.ask("$SLURM_PROCID $(stty size </dev/tty)") == "0 30 100"
    assert "erase = ^H" in terminal.ask("$(stty -a | grep -o ' erase = ..')")
    terminal.expect("there> ")  # until then, readline may write back the size that it just read
    terminal.resize(50, 132)
    until(lambda: terminal.ask("$(stty size)") == "50 132", "the new size")

    run_in_foreground(terminal, "sleep 600")
    terminal.press("\x03")
    assert terminal.ask("$?") == "130"
    run_in_foreground(terminal, "sleep 600")
    terminal.press("\x1a")
    terminal.expect("Stopped")
    terminal.type("kill -9 %1; disown; exit 7")
    terminal.expect("task 0: Exited with exit code 7")
    terminal.expect(PROMPT)
    assert terminal.ask("$?") == "7"
    assert terminal.modes() == before


@needs_root
def test_the_terminal_belongs_to_the_user(terminal):
    log_in(terminal, "setpriv --reuid=65534 --regid=65534 --clear-groups srun")
    assert terminal.ask("$(id -u) $(stat -c %u $(tty))") == "65534 65534"


def test_the_modes_come_back_on_every_way_out(cluster):
    """With no shell around srun, since bash would mend them itself."""
    master, slave = os.openpty()
    before = modes(slave)
    for ending in [signal.SIGTERM, signal.SIGHUP, signal.SIGSEGV, signal.SIGXCPU, "scancel"]:
        with cluster.spawn("srun --pty sleep 600", stdin=slave, stdout=slave,
                           stderr=slave, env={"ASAN_OPTIONS": "handle_segv=0"}) as srun:
            until(lambda: is_raw(slave), "a raw terminal")
            if ending == "scancel":
                srun.send_signal(signal.SIGTSTP)
                os.waitpid(srun.pid, os.WUNTRACED)
                assert modes(slave) == before
                srun.send_signal(signal.SIGCONT)
                until(lambda: is_raw(slave), "a raw terminal again")
                cluster.run("scancel --name=sleep")
            else:
                srun.send_signal(ending)
        assert modes(slave) == before, ending
    os.close(master)
    os.close(slave)


@pytest.mark.parametrize("ending", ["kill", "hang up", "scancel"])
def test_the_shell_goes_with_its_user(cluster, terminal, ending):
    log_in(terminal)
    shell = int(terminal.ask("$$"))
    run_in_foreground(terminal, "sleep 600")
    if ending == "kill":
        os.kill(terminal.foreground(), signal.SIGKILL)
    elif ending == "hang up":
        terminal.close()
    else:
        cluster.run("scancel 1")
        terminal.expect("CANCELLED AT")
    assert cluster.finish(1).startswith("CANCELLED")
    assert not is_alive(shell)


def test_a_shell_with_no_line_editor_outlives_suspension_but_not_its_job(cluster, terminal):
    terminal.type("srun --pty dash")
    until(terminal.is_raw, "a raw terminal")
    assert terminal.ask("$SLURM_JOB_ID") == "1"
    cluster.run("scontrol suspend 1")
    terminal.type("typed=meanwhile")
    cluster.run("scontrol resume 1")
    assert terminal.ask("$typed") == "meanwhile"
    cluster.run("scontrol suspend 1")
    cluster.run("scancel 1")
    assert cluster.finish(1).startswith("CANCELLED")


def test_without_a_terminal_pty_is_disregarded(cluster):
    result = cluster.run("srun --pty cat", input="text\n")
    assert result.stdout == "text\n" and "--pty is disregarded" in result.stderr


def test_a_shell_outlives_every_daemon_and_a_change_of_port(cluster, terminal):
    log_in(terminal, "srun -w n2")
    terminal.type("kept=yes")
    state, = (path for path in cluster.dir.rglob("state") if "n2" in path.parts)
    port = int(state.read_text().split()[-1])
    for daemon in ["controller", "n1", "n2"]:
        cluster.kill(daemon)
    terminal.type("typed=meanwhile")
    with until(lambda: occupy(port), "the dead agent's port to be free"):
        cluster.up()
    assert int(state.read_text().split()[-1]) != port
    assert terminal.ask("$kept $typed") == "yes meanwhile"
    terminal.type("exit")
    assert cluster.finish(1) == "COMPLETED|0:0"


def test_sattach_shares_the_terminal(cluster, terminal):
    log_in(terminal)
    assert terminal.ask("$((6 * 7))") == "42"
    guest = Terminal(cluster)
    before = guest.modes()
    guest.type("sattach --pty 1.0")
    guest.expect("<42>")
    assert guest.ask("${shared:=both}") == "both"
    terminal.expect("<both>")
    guest.press("\x1d")
    guest.expect(PROMPT)
    assert guest.modes() == before
    assert terminal.ask("$shared") == "both"
    guest.close()

"""A step's input and output in bulk, and sattach beside srun."""

import hashlib
import os
import random
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import IS_SANITIZED, until

ECHO = 'echo ready; while read line; do echo "$line"; echo "!$line" >&2; done'


def peak_kib(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()).group(1))


def tell(process, text):
    process.stdin.write(text)
    process.stdin.flush()


def lines(stream, count):
    return sorted(stream.readline().rstrip("\n") for _ in range(count))


def test_no_byte_is_lost_when_the_daemons_are_killed(cluster):
    data = random.Random(1).randbytes(24 << 20)
    (cluster.work / "data").write_bytes(data)
    with cluster.spawn("srun -w n2 --input=data cat", text=False) as srun:
        seen = b""
        for daemons in [["n2"], ["n1"], ["controller", "n1", "n2"]]:
            seen += srun.stdout.read(4 << 20)
            for daemon in daemons:
                cluster.kill(daemon)
            cluster.up()
        seen += srun.stdout.read()
    assert srun.returncode == 0
    assert hashlib.sha256(seen).digest() == hashlib.sha256(data).digest()


def test_a_slow_reader_holds_the_tasks_back_and_loses_nothing(cluster):
    size = 100_000_000
    task = f"echo $PPID $$ >$SLURMD_NODENAME; exec head -c {size} /dev/zero"
    with cluster.spawn("srun", "-N2", "sh", "-c", task, text=False) as srun:
        total = len(srun.stdout.read(1))
        notes = [cluster.work / node for node in ["n1", "n2"]]
        until(lambda: all(note.exists() and note.read_text() for note in notes))
        shepherds, tasks = zip(*(map(int, note.read_text().split()) for note in notes))
        carriers = [srun.pid, *shepherds, cluster.pid("n1"), cluster.pid("n2")]
        before = [peak_kib(pid) for pid in carriers]

        def written():
            return [Path(f"/proc/{pid}/io").read_text() for pid in tasks]

        until(lambda: written() == (cluster.state(1), written())[1], "the tasks to be held up")
        assert all(int(io.split()[3]) < size / 10 for io in written())
        while total < size / 2:
            total += len(srun.stdout.read(1 << 16))
        growth = [peak_kib(pid) - first for pid, first in zip(carriers, before)]
        while piece := srun.stdout.read(1 << 20):
            total += len(piece)
    assert (total, srun.returncode) == (2 * size, 0)
    assert IS_SANITIZED or max(growth) < 16 << 10


def test_lines_stay_whole_and_in_order_at_high_volume(cluster):
    task = "seq -f \"$SLURM_PROCID-%.0f-$(printf %0100d 0)\" 20000 | tee /dev/stderr"
    result = cluster.run("srun", "-N2", "-n8", "--label", "sh", "-c", task)
    for text in [result.stdout, result.stderr]:
        by_rank = {rank: [] for rank in range(8)}
        for line in text.splitlines():
            by_rank[int(line.split(":")[0])].append(line)
        for rank, said in by_rank.items():
            assert said == [f"{rank}: {rank}-{n}-{0:0100}" for n in range(1, 20001)]


def test_input_goes_where_it_is_sent(cluster):
    text = "x" * 3_000_000
    (cluster.work / "file").write_text("12345")
    for mode, counts in [("all", [len(text)] * 3), ("none", [0] * 3), ("2", [0, 0, len(text)]),
                         ("file", [5] * 3)]:
        said = cluster.out(f"srun -N2 -n3 -l --input={mode} wc -c", input=text)
        assert sorted(said.splitlines()) == [f"{rank}: {n}" for rank, n in enumerate(counts)]


@pytest.fixture
def step(cluster):
    """Step 1.0, whose three tasks echo their input to both of their streams."""
    with cluster.spawn("srun", "-N2", "-n3", "sh", "-c", f"trap 'exit 5' USR1; {ECHO}",
                       stdin=subprocess.PIPE) as srun:
        assert lines(srun.stdout, 3) == ["ready"] * 3
        yield srun
        srun.kill()


def test_sattach_sees_recent_output_and_types_beside_srun(cluster, step):
    with cluster.spawn("sattach -l 1.0", stdin=subprocess.PIPE) as guest:
        assert lines(guest.stdout, 3) == ["0: ready", "1: ready", "2: ready"]
        tell(guest, "guest\n")
        assert lines(step.stdout, 3) == ["guest"] * 3
        assert lines(guest.stdout, 3) == ["0: guest", "1: guest", "2: guest"]
        for daemon in ["controller", "n1", "n2"]:
            cluster.kill(daemon)
        tell(guest, "again\n")
        cluster.up()
        assert lines(guest.stdout, 3) == ["0: again", "1: again", "2: again"]
        guest.send_signal(signal.SIGUSR1)
        assert guest.wait() == step.wait() == 5
        assert guest.stdout.read() == ""


def test_sattach_filters_and_leaves_the_step_running(cluster, step):
    with cluster.spawn("sattach -l --input-filter=2 --output-filter 0 --error-filter=2 1.0",
                       stdin=subprocess.PIPE) as guest:
        tell(guest, "one\n")
        guest.stdin.close()
        assert guest.stderr.readline() == "2: !one\n"
        tell(step, "all\n")
        assert lines(guest.stdout, 2) == ["0: all", "0: ready"]
        guest.send_signal(signal.SIGINT)
        assert guest.wait() == 130
    assert lines(step.stdout, 4) == ["all", "all", "all", "one"]
    step.communicate("end\n")
    assert step.returncode == 0


def test_sattach_passes_on_the_signals_that_would_end_it(cluster):
    script = "trap 'echo int' INT; trap 'exit 6' TERM; echo ready; while :; do sleep 1 & wait; done"
    with cluster.spawn("srun", "-N2", "sh", "-c", script) as srun:
        assert lines(srun.stdout, 2) == ["ready"] * 2
        with cluster.spawn("sattach --signals 1.0") as guest:
            assert lines(guest.stdout, 2) == ["ready"] * 2
            guest.send_signal(signal.SIGINT)
            assert lines(guest.stdout, 2) == lines(srun.stdout, 2) == ["int"] * 2
            guest.terminate()
            assert guest.wait() == srun.wait() == 6


def test_sattach_layout_and_refusals(cluster, step):
    assert cluster.out("sattach --layout 1.0").splitlines() == [
        "Job step layout:", "\t3 tasks, 2 nodes (n[1-2])", "",
        "\tNode 0 (n1), 2 task(s): 0 1 ", "\tNode 1 (n2), 1 task(s): 2"]
    for words, cause in [("1", "name one step"), ("1.7", "no such step"), ("9.0", "Invalid job id"),
                         ("1.batch", "tail -f"), ("--pty 1.0", "not given --pty"),
                         ("--input-filter=3 1.0", "0 to 2")]:
        assert cause in cluster.refusal(f"sattach {words}")
    if os.getuid() == 0:
        assert "denied" in cluster.refusal("sattach 1.0", user=65534, group=65534)


def test_a_stopped_sattach_does_not_hold_the_step_up(cluster):
    flood = "echo ready; read go; yes | head -c 40000000; echo; read go; echo last; read go; true"
    with cluster.spawn("srun", "sh", "-c", flood, stdin=subprocess.PIPE) as srun:
        assert srun.stdout.readline() == "ready\n"
        slow, dead = cluster.spawn("sattach 1.0"), cluster.spawn("sattach 1.0")
        assert slow.stdout.readline() == dead.stdout.readline() == "ready\n"
        dead.send_signal(signal.SIGSTOP)
        tell(srun, "go\n")
        assert len(srun.stdout.read(40_000_001)) == 40_000_001
        tell(srun, "go\n")
        assert "last\n" in iter(slow.stdout.readline, "")
        assert srun.communicate()[0] == "last\n"
    assert srun.returncode == 0
    assert "some is left out" in slow.communicate()[1]
    dead.kill()
    dead.communicate()


def test_srun_hears_why_a_task_did_not_start_however_late_that_is(cluster):
    for rank in 0, 1:
        os.mkfifo(cluster.work / f"in{rank}")
    (cluster.work / "out0").mkdir()
    with cluster.spawn("srun -N2 -n2 -i in%t -o out%t false") as srun:
        (cluster.work / "in1").write_text("")
        assert "task 1" in srun.stderr.readline()  # by now it is attached to both nodes
        (cluster.work / "in0").write_text("")
        assert "out0: Is a directory" in srun.communicate()[1]

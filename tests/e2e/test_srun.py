"""srun, alone and inside a job: ranks, streams, statuses and signals."""

import os
import signal
import socket
import subprocess
from contextlib import contextmanager

import pytest

from harness import is_alive, until


def srun(cluster, flags, script, **options):
    return cluster.run("srun", *flags.split(), "sh", "-c", script, **options)


def lines(cluster, flags, script, **options):
    return sorted(srun(cluster, flags, script, **options).stdout.splitlines())


@contextmanager
def attending(cluster, flags, script, **options):
    with cluster.spawn("srun", *flags.split(), "sh", "-c", script, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def last_job(cluster):
    return max(map(int, cluster.out("squeue -h -t all -o %A").split()))


def test_a_job_of_its_own_is_over_when_srun_returns(cluster):
    result = cluster.run("srun echo 'two  spaces' $HOME")
    assert (result.stdout, result.stderr) == ("two  spaces $HOME\n", "")
    job = last_job(cluster)
    assert cluster.out("sacct", "-nP", "-j", job, "-o", "JobID,JobName,State").splitlines() == [
        f"{job}|echo|COMPLETED", f"{job}.0|echo|COMPLETED"]


@pytest.mark.parametrize("flags, places", [
    ("", ["0 n1 0 0", "1 n1 0 1", "2 n2 1 0", "3 n2 1 1"]),
    ("-m cyclic", ["0 n1 0 0", "1 n2 1 0", "2 n1 0 1", "3 n2 1 1"]),
])
def test_ranks_are_laid_out(cluster, flags, places):
    assert lines(cluster, f"-N2 --ntasks-per-node=2 {flags}",
                 "echo $SLURM_PROCID $SLURMD_NODENAME $SLURM_NODEID $SLURM_LOCALID") == places


@pytest.mark.parametrize("flags, shown", [
    ("--gpus-per-task=1", ["0: 0", "1: 1"]),
    ("--gpus-per-task=1 --gpu-bind=none", ["0: 0,1", "1: 0,1"]),
    ("--gpus-per-node=2", ["0: 0,1", "1: 0,1"]),
    ("--gpus-per-node=2 --gpu-bind=map_gpu:1,0", ["0: 1", "1: 0"]),
    ("", ["0: none", "1: none"]),
])
def test_tasks_see_their_gpus(cluster, flags, shown):
    assert lines(cluster, f"-l -N1 -n2 {flags}", "echo ${CUDA_VISIBLE_DEVICES-none}") == shown


def test_steps_take_their_shape_from_the_job_unless_told(cluster):
    show = "sh -c 'echo $SLURM_STEP_ID $SLURM_STEP_NODELIST $SLURM_NTASKS $SLURM_NODEID'"
    job = cluster.submit(f"srun {show} | sort -u; srun -N1 -n1 -w n2 {show}",
                         "-N2 --ntasks-per-node=2")
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert cluster.log(job) == "0 n[1-2] 4 0\n0 n[1-2] 4 1\n1 n2 1 0\n"


def test_a_step_waits_for_another_that_holds_its_cpus(cluster):
    job = cluster.submit("srun sh -c 'touch held; until grep -q retrying err; do sleep 0.05; done;"
                         " echo first' & until [ -e held ]; do sleep 0.01; done; "
                         "srun echo second; wait", "-e err")
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert cluster.log(job) == "first\nsecond\n"


def test_lines_stay_whole_and_the_streams_apart(cluster):
    result = srun(cluster, "-l -N2 -n4", "for i in $(seq 200); do printf a; printf 'b\\n'; done; "
                  "printf unfinished >&2")
    assert sorted(result.stdout.splitlines()) == [f"{r}: ab" for r in range(4) for _ in range(200)]
    assert sorted(result.stderr.splitlines()) == [f"{r}: unfinished" for r in range(4)]


def test_unbuffered_output_does_not_wait_for_a_newline(cluster):
    with attending(cluster, "-u -n2", "[ -t 1 ] && printf x; read line; echo",
                   stdin=subprocess.PIPE) as process:
        assert process.stdout.read(2) == "xx"
        assert process.communicate("go\n")[0] == "\n\n"


def test_any_bytes_pass_through_in_both_directions(cluster):
    data = os.urandom(5 << 20)
    assert cluster.run("srun -w n2 cat", input=data, text=False).stdout == data


@pytest.mark.parametrize("flags, counts", [
    ("", [700000] * 3), ("--input=1", [0, 700000, 0]), ("--input=none", [0] * 3),
    ("--input=file", [5] * 3), ("--input=in%t", [0, 1, 2]),
])
def test_input_is_routed(cluster, flags, counts):
    (cluster.work / "file").write_text("12345")
    for rank in range(3):
        (cluster.work / f"in{rank}").write_text("x" * rank)
    assert lines(cluster, f"-l -N2 -n3 {flags}", "wc -c", input="x" * 700000) == [
        f"{rank}: {count}" for rank, count in enumerate(counts)]


def test_output_is_routed(cluster):
    both = "echo out $SLURM_PROCID; echo err $SLURM_PROCID >&2"
    flags = "-N2 --ntasks-per-node=2"
    (cluster.work / "n2.err").write_text("old\n")
    assert srun(cluster, f"{flags} -o logs/%t.out -e %N.err", both).stdout == ""
    assert (cluster.work / "logs/3.out").read_text() == "out 3\n"
    assert sorted((cluster.work / "n2.err").read_text().splitlines()) == ["err 2", "err 3"]

    assert srun(cluster, f"{flags} -o all/%J.log", both).stderr == ""
    assert len((cluster.work / f"all/{last_job(cluster)}.0.log").read_text().splitlines()) == 8

    result = srun(cluster, f"{flags} -o 2 -e none", both)
    assert (result.stdout, result.stderr) == ("out 2\n", "")


@pytest.mark.parametrize("path", ["/proc/no/out", "/proc/no/%t"])
def test_a_file_that_cannot_be_opened_is_named(cluster, path):
    assert "/proc/no/" in cluster.refusal(f"srun -N2 -o {path} sleep 600")
    until(lambda: not cluster.out("squeue -h"), "the job to end")


def test_output_that_cannot_be_written_is_an_error(cluster):
    with open("/dev/full", "w") as full:
        assert "No space left" in cluster.refusal("srun echo lost", stdout=full)


def test_the_status_is_the_worst_of_the_tasks(cluster):
    result = srun(cluster, "-N2 --ntasks-per-node=2", "exit $((SLURM_PROCID / 3 * 4))", status=4)
    assert result.stderr == "srun: error: n2: task 3: Exited with exit code 4\n"
    assert cluster.finish(last_job(cluster)) == "FAILED|4:0"

    assert srun(cluster, "-w n1", "kill -KILL $$", status=137).stderr == (
        "srun: error: n1: task 0: Killed\n")
    assert "execve(): nosuch: No such file" in cluster.run("srun nosuch", status=2).stderr


@pytest.mark.parametrize("flag", ["--kill-on-bad-exit", "--wait=1"])
def test_one_tasks_exit_can_end_the_others(cluster, flag):
    result = srun(cluster, f"-N2 -n3 {flag}", "[ $SLURM_PROCID = 0 ] && exit 3; sleep 600",
                  status=143)
    assert "task 0: Exited with exit code 3" in result.stderr
    assert cluster.finish(last_job(cluster)).startswith("FAILED")


def test_a_reader_that_leaves_ends_the_step(cluster):
    assert cluster.out("sh", "-c", "srun yes | head -1") == "y"
    until(lambda: not cluster.out("squeue -h"), "the job to end")


def test_signals_are_passed_on(cluster):
    with attending(cluster, "-N2", "trap 'echo got; exit' USR1; echo ready; sleep 600 & wait") as p:
        assert [p.stdout.readline(), p.stdout.readline()] == ["ready\n"] * 2
        p.send_signal(signal.SIGUSR1)
        assert p.communicate()[0] == "got\ngot\n"


def test_one_interrupt_reports_and_a_second_aborts(cluster):
    with attending(cluster, "-n2", "echo ready; exec sleep 600") as process:
        assert [process.stdout.readline(), process.stdout.readline()] == ["ready\n"] * 2
        process.send_signal(signal.SIGINT)
        assert "one more within 1 sec" in process.stderr.readline()
        assert "tasks 0-1: running" in process.stderr.readline()
        while "one more" in (process.send_signal(signal.SIGINT) or process.stderr.readline()):
            process.stderr.readline()  # this test was too slow for the first to count
        assert process.wait() == 130
    assert cluster.finish(last_job(cluster)).startswith("CANCELLED")


@pytest.mark.parametrize("traps, status", [("trap '' INT", 130),
                                           ("trap '' INT; trap 'exit 9' TERM", 9)])
def test_an_abort_has_one_status_whichever_signal_kills(cluster, traps, status):
    script = f"{traps}; echo ready; sleep 600 & wait"
    with attending(cluster, "--quit-on-interrupt", script) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(signal.SIGINT)
        err = process.communicate()[1]
    assert process.returncode == status and "Terminated" not in err


@pytest.mark.parametrize("how", ["scancel", "SIGTERM"])
def test_a_cancelled_step_has_its_last_words(cluster, how):
    script = "trap 'echo saved; exit 9' TERM; echo ready; sleep 600 & wait"
    with attending(cluster, "", script) as process:
        assert process.stdout.readline() == "ready\n"
        job = last_job(cluster)
        if how == "scancel":
            cluster.run("scancel", job)
        else:
            process.terminate()
        out, err = process.communicate()
    assert (out, process.returncode) == ("saved\n", 9)
    assert f"*** STEP {job}.0 ON n" in err
    assert cluster.finish(job).startswith("CANCELLED")


def test_a_cancelled_batch_job_keeps_its_steps_last_words(cluster):
    job = cluster.submit("srun sh -c \"trap 'sleep 0.2; echo saved; exit' TERM; echo ready; "
                         'sleep 600 & wait"; echo went on')
    until(lambda: "ready" in cluster.log(job), "the step to start")
    cluster.run("scancel", job)
    cluster.finish(job)
    assert "saved\n" in cluster.log(job) and "went on" not in cluster.log(job)


def test_a_killed_srun_takes_its_job_with_it(cluster):
    with attending(cluster, "", "echo $$; exec yes") as process:
        pid = int(process.stdout.readline())
    assert cluster.finish(last_job(cluster)).startswith("CANCELLED")
    assert not is_alive(pid)


def test_a_wait_for_resources_can_be_served_or_given_up(cluster):
    blocker = cluster.submit("sleep 600", "-N2 --exclusive")
    cluster.reach(blocker, "RUNNING")
    assert "Requested nodes are busy" in cluster.refusal("srun --immediate true")
    with attending(cluster, "", "true") as process:
        assert "queued and waiting for resources" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait() == 1
    assert cluster.out("squeue -h -o %A") == str(blocker)

    with attending(cluster, "", "echo ran") as process:
        assert "queued and waiting for resources" in process.stderr.readline()
        cluster.run("scancel", blocker)
        out, err = process.communicate()
    assert out == "ran\n" and "has been allocated resources" in err


def test_a_slow_reader_holds_the_task_back(cluster):
    size = 64 << 20
    with attending(cluster, "", f"head -c {size} /dev/zero; touch done", text=False) as process:
        assert len(process.stdout.read(size // 2)) == size // 2
        assert not (cluster.work / "done").exists()
        assert len(process.stdout.read()) == size // 2
        assert process.wait() == 0


def test_a_lost_shepherd_fails_the_step_by_name(cluster):
    with attending(cluster, "-N2 -l", "echo $PPID; exec sleep 600") as process:
        shepherds = dict(process.stdout.readline().split() for _ in range(2))
        os.kill(int(shepherds["1:"]), signal.SIGKILL)
        err = process.communicate()[1]
    assert process.returncode != 0 and "shepherd died" in err


def test_a_step_does_not_open_without_its_key(cluster):
    def field(number, data):
        return bytes([number << 3 | 2, len(data)]) + data

    with attending(cluster, "-w n1", "echo ready; cat", stdin=subprocess.PIPE) as process:
        assert process.stdout.readline() == "ready\n"
        attach = (field(1, bytes([1 << 3, last_job(cluster)]))
                  + field(2, field(1, b"n1") + field(4, bytes(32))))
        with socket.socket(socket.AF_UNIX) as stranger:
            stranger.connect(str(cluster.dir / "nodes/n1/run/steps.sock"))
            stranger.sendall(len(attach).to_bytes(4, "big") + attach)
            assert b"the key does not open this step" in stranger.makefile("rb").read()
        assert process.communicate("still mine")[0] == "still mine"


@pytest.mark.parametrize("victims", [("n1", "n2"), ("n1", "n2", "controller")])
def test_streams_are_whole_across_killed_daemons(cluster, victims):
    count = 1500000
    numbers = [str(number) for number in range(count)]
    (cluster.work / "numbers").write_text("\n".join(numbers) + "\n")
    received = []
    with attending(cluster, "-N2 -l --input=numbers", "cat", text=False) as process:
        for _ in range(3):
            received.append(process.stdout.read(4 << 20))
            for daemon in victims:
                cluster.kill(daemon)
            cluster.up()
        received.append(process.stdout.read())
        assert process.wait() == 0

    output = b"".join(received).decode().splitlines()
    assert len(output) == 2 * count
    for label in ("0: ", "1: "):
        assert [line[3:] for line in output if line.startswith(label)] == numbers
    assert cluster.finish(last_job(cluster)) == "COMPLETED|0:0"

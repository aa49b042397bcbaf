"""salloc: a command, or the user's shell, inside a job."""

import signal
import subprocess

import pytest

from harness import SMALL_SITE, is_alive, until
from terminal import PROMPT, Terminal
from users import needs_root


def variables(text):
    return dict(line.split("=", 1) for line in text.splitlines() if "=" in line)


def hold(cluster, flags=""):
    """salloc around a command that says its pid, and runs until its input ends."""
    salloc = cluster.spawn(f"salloc {flags} sh -c 'echo $$; exec cat'", stdin=subprocess.PIPE)
    return salloc, int(salloc.stdout.readline())


def test_a_command_runs_here_and_its_steps_on_the_nodes(cluster):
    result = cluster.run("salloc", "-N2", "-n3", "sh", "-c", "srun printenv SLURMD_NODENAME")
    assert sorted(result.stdout.split()) == ["n1", "n1", "n2"]
    assert result.stderr.splitlines()[-2:] == [
        "salloc: Granted job allocation 1", "salloc: Relinquishing job allocation 1"]
    assert cluster.finish(1) == "COMPLETED|0:0"
    assert cluster.account(1, "JobName") == "interactive"
    assert cluster.run("salloc -Q true").stderr == ""


def test_the_command_has_the_jobs_variables(cluster):
    (cluster.work / "sub").mkdir()
    seen = variables(cluster.out("salloc -N2 -c2 -D sub env", env={
        "SALLOC_GPUS_PER_NODE": "1", "SALLOC_MEM_PER_NODE": "100", "SBATCH_PARTITION": "none",
        "SLURM_JOB_ID": "99", "SLURM_NTASKS": "9", "CUDA_VISIBLE_DEVICES": "3"}))
    expected = {
        "SLURM_JOB_ID": "1", "SLURM_JOB_NODELIST": "n[1-2]", "SLURM_NNODES": "2",
        "SLURM_JOB_CPUS_PER_NODE": "2(x2)", "SLURM_TASKS_PER_NODE": "1(x2)",
        "SLURM_CPUS_PER_TASK": "2", "SLURM_GPUS_PER_NODE": "1", "SLURM_MEM_PER_NODE": "100",
        "SLURM_CLUSTER_NAME": "small", "SLURM_JOB_PARTITION": "main", "SLURM_NTASKS": None,
        "SLURM_SUBMIT_DIR": str(cluster.work / "sub"), "PWD": str(cluster.work / "sub"),
        "CUDA_VISIBLE_DEVICES": "3", "SLURM_PROCID": None}
    assert {name: seen.get(name) for name in expected} == expected

    seen = variables(cluster.out("salloc -C a100 : -C h100 -n2 env"))
    assert (seen["SLURM_HET_SIZE"], seen["SLURM_JOB_NODELIST_HET_GROUP_1"]) == ("2", "n2")


def test_exit_statuses(cluster):
    cases = [("sh -c 'exit 3'", 3, "FAILED|3:0"), ("sh -c 'kill $$'", 1, "FAILED|0:15"),
             ("sh -c 'kill -INT $$'", 0, "FAILED|0:2"), ("no-such-program", 1, "FAILED|1:0")]
    for job, (command, status, end) in enumerate(cases, 1):
        cluster.run(f"salloc {command}", status=status)
        assert cluster.finish(job) == end
    assert "an option of sbatch" in cluster.run("salloc --output=x true", status=255).stderr
    assert "cannot change to" in cluster.run("salloc -D missing true", status=1).stderr
    cluster.run("salloc -p missing true", env={"SLURM_EXIT_ERROR": "42"}, status=42)


def test_waiting_behind_a_job_with_no_shell(cluster):
    assert "Granted job allocation 1" in cluster.run("salloc --no-shell -N2 --exclusive").stderr
    assert cluster.out("srun --jobid=1 -w n2 -n1 printenv SLURMD_NODENAME") == "n2"
    busy = cluster.run("salloc -I true", env={"SLURM_EXIT_IMMEDIATE": "9"}, status=9)
    assert "Requested nodes are busy" in busy.stderr

    with cluster.spawn("salloc true") as interrupted:
        assert interrupted.stderr.readline() == "salloc: Pending job allocation 3\n"
        interrupted.send_signal(signal.SIGINT)
        assert interrupted.wait() == 1
    assert cluster.state(2) == cluster.state(3) == "CANCELLED"

    with cluster.spawn("salloc echo at last") as patient:
        assert patient.stderr.readline() == "salloc: Pending job allocation 4\n"
        assert cluster.state(1) == "RUNNING"
        cluster.run("scancel 1")
        assert patient.stdout.read() == "at last\n"
        assert "job 4 has been allocated resources" in patient.stderr.read()


def test_the_command_outlives_its_job_unless_told_otherwise(cluster):
    salloc, command = hold(cluster)
    cluster.run("scancel 1")
    until(lambda: salloc.stderr.readline() == "salloc: Job allocation 1 has been revoked.\n")
    assert salloc.communicate("alive\n") == ("alive\n", "") and salloc.returncode == 0

    salloc, command = hold(cluster, "--kill-command=USR1")
    cluster.run("scontrol update job=2 EndTime=now+1")
    until(lambda: not is_alive(command), "the command to be killed")
    assert "Job 2 has exceeded its time limit" in salloc.communicate()[1]
    assert cluster.finish(2).startswith("TIMEOUT")


@pytest.mark.parametrize("number, end", [(signal.SIGKILL, "CANCELLED"),
                                         (signal.SIGHUP, "FAILED|0:1"),
                                         (signal.SIGTERM, "FAILED|0:15")])
def test_the_job_goes_with_salloc(cluster, number, end):
    salloc, _ = hold(cluster)
    salloc.send_signal(signal.SIGINT)
    salloc.stdin.write("still here\n")
    salloc.stdin.flush()
    assert salloc.stdout.readline() == "still here\n"
    salloc.send_signal(number)
    assert cluster.finish(1).startswith(end)
    salloc.communicate()


def test_a_shell_takes_the_terminal_and_gives_it_back(cluster):
    terminal = Terminal(cluster)
    before = terminal.modes()
    terminal.type("salloc --bell -N2 bash --norc --noediting")
    terminal.expect("Granted job allocation 1\r\n\a")
    for daemon in ["controller", "n1", "n2"]:
        cluster.kill(daemon)
    cluster.up()
    assert terminal.ask("$(srun printenv SLURMD_NODENAME | sort | xargs)") == "n1 n2"

    terminal.type("suspend")
    terminal.expect("Stopped")
    assert terminal.ask("$SLURM_JOB_ID") == ""
    terminal.type("fg")
    assert terminal.ask("$SLURM_JOB_ID") == "1"
    terminal.type("stty -echo; kill -9 $$")
    terminal.expect("Relinquishing job allocation 1")
    terminal.expect(PROMPT)
    assert terminal.modes() == before

    terminal.type("salloc sh -c 'echo run\"\"ning; exec sleep 600'")
    terminal.expect("running")
    terminal.press("\x1a")
    terminal.expect("Stopped")
    terminal.type("fg")
    until(lambda: terminal.foreground() != terminal.shell.pid, "salloc to be resumed")
    terminal.press("\x03")
    terminal.expect("Relinquishing job allocation 2")

    terminal.type("salloc")
    terminal.expect("Granted job allocation 3")
    assert terminal.ask("$SLURM_JOB_ID") == "3"
    terminal.close()
    cluster.finish(3)


def test_the_interactive_step_is_a_shell_on_the_first_node(start):
    cluster = start(SMALL_SITE + "LaunchParameters=use_interactive_step\n")
    cluster.env["SHELL"] = "/bin/sh"
    terminal = Terminal(cluster)
    terminal.type("salloc -N2 -n8 --gpus-per-node=2")
    until(terminal.is_raw, "the step's terminal")
    assert terminal.ask("$SLURMD_NODENAME $SLURM_NTASKS $CUDA_VISIBLE_DEVICES") == "n1 8 0,1"
    assert terminal.ask("$(srun -i none echo | wc -l)") == "8"
    assert cluster.out("squeue -hs -o %i") == "1.interactive"
    assert "1 tasks" in cluster.out("sattach --layout 1.interactive")
    cluster.kill("controller")
    cluster.up()
    cluster.run("srun --jobid=1 --interactive true")
    terminal.type("exit")
    assert cluster.finish(1) == "COMPLETED|0:0"
    assert cluster.out("sacct -nP -o JobID").split() == ["1", "1.interactive", "1.0", "1.1"]
    terminal.close()
    assert cluster.out("salloc printenv SLURMD_NODENAME", status=1) == ""


@needs_root
def test_an_ordinary_user_holds_and_releases_a_job(cluster):
    assert cluster.out("salloc srun id -u", user=65534, group=65534) == "65534"
    assert cluster.finish(1) == "COMPLETED|0:0"

"""What a node does with a batch job: its environment, logs, signals, limits and clean-up."""

import os
import pwd
import re
import resource
import shutil
import signal
import subprocess

import pytest

from harness import BIN, SMALL_SITE, Cluster, is_alive, until
from users import needs_root


def environment(cluster, flags="", **options):
    job = cluster.submit("/usr/bin/env -0", flags, **options)
    assert cluster.finish(job) == "COMPLETED|0:0"
    return job, dict(entry.split("=", 1) for entry in cluster.log(job).split("\0") if entry)


def logged(cluster, job, pattern):
    return until(lambda: re.search(pattern, cluster.log(job)), f"{pattern!r} in the log")


@pytest.fixture
def nobody(scratch):
    """How to run a command as another user, with a copy of the programs that they can reach."""
    shutil.copytree(BIN, scratch / "bin", symlinks=True)
    entry = pwd.getpwnam("nobody")
    return {"user": entry.pw_uid, "group": entry.pw_gid, "extra_groups": [],
            "env": {"PATH": f"{scratch}/bin:/usr/bin:/bin"}}


def test_a_script_is_told_of_its_job(cluster):
    job, env = environment(cluster, "-J train -N2 --ntasks-per-node=2 -c2 --mem=1G --gres=gpu:2")
    expected = {
        "SLURM_JOB_ID": str(job), "SLURM_JOBID": str(job), "SLURM_JOB_NAME": "train",
        "SLURM_JOB_NODELIST": "n[1-2]", "SLURM_NODELIST": "n[1-2]", "SLURM_NNODES": "2",
        "SLURM_JOB_NUM_NODES": "2", "SLURM_NTASKS": "4", "SLURM_NPROCS": "4",
        "SLURM_NTASKS_PER_NODE": "2", "SLURM_TASKS_PER_NODE": "2(x2)", "SLURM_CPUS_PER_TASK": "2",
        "SLURM_JOB_CPUS_PER_NODE": "4(x2)", "SLURM_CPUS_ON_NODE": "4", "SLURM_PROCID": "0",
        "SLURM_MEM_PER_NODE": "1024", "SLURM_JOB_PARTITION": "main", "SLURMD_NODENAME": "n1",
        "SLURM_CLUSTER_NAME": "small", "SLURM_SUBMIT_DIR": str(cluster.work),
        "CUDA_VISIBLE_DEVICES": "0,1", "CUDA_DEVICE_ORDER": "PCI_BUS_ID", "SLURM_JOB_GPUS": "0,1",
        "SLURM_GPUS_ON_NODE": "2",
    }
    assert {name: env.get(name) for name in expected} == expected
    assert "SLURM_STEP_ID" not in env


def test_a_plain_job_inherits_nothing_of_an_outer_one(cluster):
    outer = {"SLURM_NTASKS": "8", "SLURM_STEP_ID": "1", "SLURM_ARRAY_TASK_ID": "3",
             "CUDA_VISIBLE_DEVICES": "0"}
    _, env = environment(cluster, env={**outer, "MINE": "a b\n$c"})
    assert not set(outer) & set(env)
    assert env["MINE"] == "a b\n$c"


def test_array_tasks_know_their_array(cluster):
    names = " ".join(f"$SLURM_ARRAY_{name}" for name in
                     ("JOB_ID", "TASK_ID", "TASK_MIN", "TASK_MAX", "TASK_STEP", "TASK_COUNT"))
    job = cluster.submit(f"echo {names}", "--array=1-5:2%2")
    cluster.finish(job)
    assert cluster.log(f"{job}_3") == f"{job} 3 1 5 2 3\n"


def test_export_none_gives_a_login_environment(cluster):
    _, env = environment(cluster, "--export=NONE", env={"MINE": "1"})
    assert "MINE" not in env
    assert env["HOME"] == pwd.getpwuid(os.getuid()).pw_dir
    assert {str(BIN.resolve()), "/usr/bin"} <= set(env["PATH"].split(":"))
    assert env["SLURM_EXPORT_ENV"] == "NONE"


def test_a_job_gets_its_submitters_umask_and_limits_and_no_more_descriptors(cluster):
    def restrict():
        os.umask(0o027)
        resource.setrlimit(resource.RLIMIT_NOFILE, (345, 1000))

    job = cluster.submit("umask; ulimit -n; ls /proc/self/fd | xargs; "
                         "grep -E '^Sig(Blk|Ign)' /proc/self/status | cut -f2", preexec_fn=restrict)
    cluster.finish(job)
    assert cluster.log(job).splitlines() == ["0027", "345", "0 1 2 3", "0" * 16, "0" * 16]
    assert (cluster.work / f"slurm-{job}.out").stat().st_mode & 0o777 == 0o640


def test_a_script_gets_its_arguments_and_input_and_keeps_its_status(cluster):
    (cluster.work / "in").write_text("typed\n")
    (cluster.work / "job.sh").write_text('#!/bin/sh\necho "$2"; cat; echo oops >&2; exit 7\n')
    job = int(cluster.out("sbatch --parsable -i in -e %j.err job.sh one 'two words'"))
    assert cluster.finish(job) == "FAILED|7:0"
    assert cluster.log(job) == "two words\ntyped\n"
    assert (cluster.work / f"{job}.err").read_text() == "oops\n"


def test_a_missing_interpreter_is_named(cluster):
    job = int(cluster.out("sbatch --parsable", input="#!/no/such/shell\ntrue\n"))
    assert cluster.finish(job) == "FAILED|2:0"
    assert "/no/such/shell" in cluster.log(job)


def test_log_directories_are_created_or_named(cluster):
    job = cluster.submit("echo here", "-o logs/%j/out")
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert (cluster.work / f"logs/{job}/out").read_text() == "here\n"

    job = cluster.submit("touch ran", "-o /proc/no/out")
    assert cluster.finish(job).startswith("FAILED")
    assert "/proc/no/out" in cluster.out("scontrol", "show", "job", job)
    assert not (cluster.work / "ran").exists()


@pytest.mark.parametrize("mode, kept", [("", ["0", "1"]), ("--open-mode=truncate", ["1"]),
                                        ("--open-mode=append", ["old", "0", "1"])])
def test_a_requeue_keeps_the_log(cluster, mode, kept):
    log = cluster.work / "train.log"
    log.write_text("attempt old\n")
    job = cluster.submit('echo attempt ${SLURM_RESTART_COUNT:-0}; [ "$SLURM_RESTART_COUNT" ] || '
                         '{ scontrol requeue $SLURM_JOB_ID; sleep 600; }', f"-o train.log {mode}")
    cluster.reach(job, "COMPLETED")
    assert re.findall(r"attempt (\w+)", log.read_text()) == kept
    assert ("DUE TO JOB REQUEUE ***" in log.read_text()) == ("0" in kept)


@needs_root
def test_a_job_runs_as_its_submitter_and_its_script_is_private(cluster, nobody):
    job = cluster.submit('id -u; id -G; stat -c "%u %a" "$0"; '
                         'kill -0 $PPID 2>/dev/null || echo shepherd safe; '
                         "srun sh -c 'id -u > /dev/stdout'", "-o new/out", **nobody)
    assert cluster.finish(job) == "COMPLETED|0:0"
    uid, log = nobody["user"], cluster.work / "new/out"
    assert log.read_text() == f"{uid}\n{nobody['group']}\n{uid} 500\nshepherd safe\n{uid}\n"
    assert log.stat().st_uid == log.parent.stat().st_uid == uid


@needs_root
def test_a_log_is_opened_with_the_users_rights(cluster, nobody):
    secret = cluster.work / "roots"
    secret.write_text("kept")
    secret.chmod(0o644)
    assert cluster.finish(cluster.submit("true", "-o roots", **nobody)).startswith("FAILED")
    assert secret.read_text() == "kept"


@needs_root
def test_one_user_cannot_take_all_of_an_agents_descriptors(cluster, nobody):
    resource.prlimit(cluster.pid("n1"), resource.RLIMIT_NOFILE, (128, 128))
    hog = """if True:
        import socket, sys
        held = [socket.socket(socket.AF_UNIX) for _ in range(200)]
        for each in held:
            each.connect(sys.argv[1])
        held[-1].settimeout(60)
        print(held[-1].recv(1), flush=True)
        sys.stdin.read()"""
    with cluster.spawn("/usr/bin/python3", "-c", hog, cluster.dir / "nodes/n1/run/agent.sock",
                       stdin=subprocess.PIPE, **nobody) as process:
        assert process.stdout.readline() == "b''\n"
        assert cluster.finish(cluster.submit("srun true", "-w n1")) == "COMPLETED|0:0"


@needs_root
def test_an_unprivileged_agent_refuses_other_users_jobs(scratch, nobody):
    cluster = Cluster(scratch / "site", SMALL_SITE)
    home = cluster.work / "mine"
    cluster.env["BERTH_RUN_DIR"] = str(home / "run")
    cluster.run("berth", "up", "--dir", home, "--conf", cluster.conf, "--emulate", **nobody)
    try:
        assert "cannot run the jobs of root" in cluster.refusal("srun touch ran")
        assert not (cluster.work / "ran").exists()
    finally:
        cluster.run("berth", "down", "--dir", home, **nobody)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_jobs_on_a_real_node_are_bound_to_different_cpus(scratch):
    cluster = Cluster(scratch / "site", SMALL_SITE)
    cluster.run("berth", "up", "--dir", cluster.dir)
    try:
        def allowed(flags):
            job = cluster.submit("grep Cpus_allowed: /proc/self/status; exec sleep 600", flags)
            return int(logged(cluster, job, r"\t(.*)\n")[1].replace(",", ""), 16)

        first = allowed("-c1 --mem=1")
        threads = int(cluster.out("sinfo -h -o %Z"))
        assert bin(first).count("1") <= threads
        if threads < len(os.sched_getaffinity(0)):
            assert not first & allowed("-c1 --mem=1")
    finally:
        cluster.down()


def test_nothing_outlives_its_job(cluster):
    job = cluster.submit("(setsid env -i sh -c 'echo $$ > pid; exec /bin/sleep 600' &); "
                         "until [ -s pid ]; do sleep 0.01; done")
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert not is_alive(int((cluster.work / "pid").read_text()))


def test_a_cancel_gives_time_to_save_and_then_kills(cluster):
    job = cluster.submit("trap 'echo saving' TERM; echo ready; while :; do sleep 1 & wait; done")
    logged(cluster, job, "ready")
    cluster.run("scancel", job)
    assert cluster.finish(job).startswith("CANCELLED")
    assert re.search(rf"\*\*\* JOB {job} ON n\d CANCELLED AT [-\dT:]+ \*\*\*\nsaving\n",
                     cluster.log(job))
    assert f"{job}.batch|0:9" in cluster.out("sacct", "-nP", "-j", job, "-o", "JobID,ExitCode")


def test_signals_go_to_the_steps_or_to_the_shell(cluster):
    wait = "while :; do sleep 1 & wait; done"
    job = cluster.submit("trap 'echo shell USR1' USR1; trap 'echo shell USR2' USR2; "
                         f"srun sh -c \"trap 'echo task USR1' USR1; trap 'echo task USR2' USR2; "
                         f"echo ready; {wait}\" & {wait}")
    logged(cluster, job, "ready")
    cluster.run("scancel", "--signal=USR1", job)
    logged(cluster, job, "task USR1")
    cluster.run("scancel", "--batch", "--signal=USR2", job)
    logged(cluster, job, "shell USR2")
    assert re.findall(r"\w+ USR\d", cluster.log(job)) == ["task USR1", "shell USR2"]
    assert cluster.state(job) == "RUNNING"


def test_the_warning_and_the_limit_need_no_daemon(cluster):
    """The one test that waits out a limit, since the shortest is a minute."""
    wait = "echo ready $$; while :; do sleep 1 & wait; done"
    shell = cluster.submit(f"trap 'echo warned' USR1; {wait}", "-t1 --signal=B:USR1@55")
    steps = cluster.submit(f"srun sh -c 'trap \"echo warned\" USR2; {wait}'",
                           "-t1 --signal=USR2@55")
    longer = cluster.submit(wait, "-t1")
    pids = [int(logged(cluster, job, r"ready (\d+)")[1]) for job in (shell, steps, longer)]
    cluster.run("scontrol", "update", f"JobId={longer}", "TimeLimit=10")
    logged(cluster, shell, "warned")
    logged(cluster, steps, "warned")

    for daemon in ("controller", "n1", "n2"):
        cluster.kill(daemon)
    until(lambda: not any(map(is_alive, pids[:2])), "the time limit", patience=120)
    cluster.up()
    for job in (shell, steps):
        assert cluster.finish(job).startswith("TIMEOUT")
        assert cluster.log(job).count("warned") == 1
        logged(cluster, job, rf"JOB {job} ON n\d CANCELLED AT \S+ DUE TO TIME LIMIT")
    assert is_alive(pids[2])


def test_a_restarted_agent_finds_its_jobs(cluster):
    body = "echo ready $$; until [ -e {} ]; do sleep 0.02; done; exit 5"
    ends, stays = (cluster.submit(body.format(flag), "-w n1") for flag in ("go", "never"))
    pid = int(logged(cluster, ends, r"ready (\d+)")[1])
    logged(cluster, stays, "ready")
    cluster.kill("n1")
    (cluster.work / "go").touch()
    until(lambda: not is_alive(pid), "the job to end")

    cluster.up()
    assert cluster.finish(ends) == "FAILED|5:0"
    assert cluster.state(stays) == "RUNNING"
    cluster.run("scancel", stays)
    assert cluster.finish(stays).startswith("CANCELLED")
    assert cluster.log(ends).count("ready") == cluster.log(stays).count("ready") == 1


@pytest.mark.parametrize("agent_sees_it", [True, False])
def test_what_a_killed_shepherd_leaves_is_killed(cluster, agent_sees_it):
    job = cluster.submit("setsid sleep 600 & echo pids $PPID $$ $!; wait", "-w n1 --no-requeue")
    shepherd, *left = map(int, logged(cluster, job, r"pids (\d+) (\d+) (\d+)\n").groups())
    if not agent_sees_it:
        cluster.kill("n1")
    os.kill(shepherd, signal.SIGKILL)
    cluster.up()
    assert cluster.finish(job).startswith("NODE_FAIL")
    assert not any(map(is_alive, left))


def test_stopping_an_agent_leaves_jobs_and_stopping_the_cluster_does_not(cluster):
    job = cluster.submit("echo pid $$; exec sleep 600", "-w n1")
    pid, agent = int(logged(cluster, job, r"pid (\d+)\n")[1]), cluster.pid("n1")
    os.kill(agent, signal.SIGTERM)
    until(lambda: not is_alive(agent), "the agent to stop")
    assert is_alive(pid)

    cluster.down()
    assert not is_alive(pid)
    cluster.up()
    assert cluster.finish(job).startswith("CANCELLED")


def test_a_controller_that_lost_its_state_finds_the_nodes_empty(cluster):
    old = cluster.submit("echo pid $$; exec sleep 600", "-w n1")
    pid = int(logged(cluster, old, r"pid (\d+)\n")[1])
    cluster.kill("controller")
    shutil.rmtree(cluster.dir / "state")
    cluster.up()

    new = cluster.submit(f"kill -0 {pid} 2>/dev/null || echo alone", "-w n1")
    assert new == old
    assert cluster.finish(new) == "COMPLETED|0:0"
    assert cluster.log(new) == "alone\n"


def test_a_jobs_use_is_recorded(cluster):
    job = cluster.submit("dd if=/dev/zero of=/dev/null bs=64M count=1")
    cluster.finish(job)
    rss = cluster.out("sacct", "-nP", "-j", f"{job}.batch", "-o", "MaxRSS", "--units=K")
    assert float(rss.rstrip("K")) >= 64 * 1024

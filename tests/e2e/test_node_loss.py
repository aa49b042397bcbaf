"""Nodes that go silent, or are taken out of service."""

import os
import shutil
import signal
import time

import pytest

from harness import SMALL_SITE, is_alive, until, written

ATTEMPT = 'echo attempt ${SLURM_RESTART_COUNT:-0} on $SLURMD_NODENAME; ' \
          '[ "$SLURM_RESTART_COUNT" ] || { echo $$ >pid$SLURM_JOB_ID; exec sleep 600; }'


def first_attempt(cluster, job):
    path = cluster.work / f"pid{job}"
    return int(written(path))


def node_state(cluster, node):
    return cluster.out("sinfo", "-h", "-n", node, "-o", "%T")


def test_a_silent_node_goes_down_and_its_stale_attempts_die_when_it_returns(start):
    cluster = start(SMALL_SITE + "SlurmdTimeout=4\n")
    cluster.run("scontrol update NodeName=n2 State=DRAIN Reason=later")
    again, once = cluster.submit(ATTEMPT), cluster.submit(ATTEMPT, "--no-requeue")
    stale = [first_attempt(cluster, again), first_attempt(cluster, once)]
    cluster.run("scontrol update NodeName=n2 State=RESUME")

    os.kill(cluster.pid("n1"), signal.SIGSTOP)
    try:
        assert cluster.finish(again) == "COMPLETED|0:0"
        assert cluster.finish(once).startswith("NODE_FAIL")
        assert node_state(cluster, "n1") == "down*"
        assert cluster.log(again) == "attempt 0 on n1\nattempt 1 on n2\n"
        assert cluster.out("sacct", "-nPXD", "-j", again, "-o", "State,NodeList").split() == [
            "NODE_FAIL|n1", "COMPLETED|n2"]
        assert all(map(is_alive, stale))
    finally:
        os.kill(cluster.pid("n1"), signal.SIGCONT)

    until(lambda: node_state(cluster, "n1") == "idle", "n1 to return")
    assert not any(map(is_alive, stale))
    assert cluster.account(again, "State") == "COMPLETED"


def test_a_node_set_down_gives_up_its_jobs_and_a_drained_one_finishes_them(cluster):
    moved, kept = cluster.submit(ATTEMPT, "-C a100"), cluster.submit(ATTEMPT, "-C h100")
    pids = first_attempt(cluster, moved), first_attempt(cluster, kept)
    assert "reason" in cluster.refusal("scontrol update NodeName=n1 State=DOWN")
    cluster.run("scontrol update NodeName=n1 State=DOWN Reason=broken")
    cluster.run("scontrol update NodeName=n2 State=DRAIN Reason=soon")
    until(lambda: not is_alive(pids[0]), "the first attempt to be killed")
    assert cluster.state(moved) == "PENDING"
    assert is_alive(pids[1]) and node_state(cluster, "n2") == "draining"

    cluster.run("scontrol update NodeName=n1 State=RESUME")
    assert cluster.finish(moved) == "COMPLETED|0:0"


def test_a_job_that_keeps_losing_its_node_is_held_until_it_is_released(start):
    cluster = start(SMALL_SITE + "MaxBatchRequeue=1\n")
    job = cluster.submit("sleep 600", "-w n1")

    def lose_the_node():
        cluster.reach(job, "RUNNING")
        cluster.run("scontrol update NodeName=n1 State=DOWN Reason=broken")
        cluster.run("scontrol update NodeName=n1 State=RESUME")

    lose_the_node()
    lose_the_node()
    cluster.reach(job, "PENDING")
    cluster.kill("controller")
    cluster.up()
    assert cluster.show("job", job)["Reason"] == "JobHoldMaxRequeue"
    assert "MaxBatchRequeue" in cluster.out("berth", "why", job)
    cluster.run("scontrol", "release", job)
    lose_the_node()
    cluster.reach(job, "RUNNING")
    assert cluster.show("job", job)["Restarts"] == "3"


def test_a_node_that_lost_its_spool_does_not_run_the_attempt_again(cluster):
    job = cluster.submit(ATTEMPT, "-w n1 --no-requeue")
    first_attempt(cluster, job)
    cluster.kill("n1")
    spool = cluster.dir / "nodes/n1/spool"
    cluster.run("berth-agent", "--stop-jobs", "--spool-dir", spool)
    cluster.run("rm", "-r", spool)
    cluster.up()
    assert cluster.finish(job).startswith("NODE_FAIL")
    assert cluster.log(job).count("attempt") == 1


@pytest.mark.parametrize("part", ["scripts", "steps"])
def test_a_node_that_cannot_start_jobs_is_drained_and_does_not_eat_the_queue(cluster, part):
    shutil.rmtree(cluster.dir / "nodes/n1/spool" / part)
    first = cluster.submit(flags="-w n1")
    until(lambda: node_state(cluster, "n1") == "drained", "n1 to be drained")
    assert f"spool/{part}/{first}.0.batch" in cluster.out("sinfo -h -n n1 -o %E")
    assert cluster.state(first) == "PENDING"
    cluster.run("scontrol", "update", f"JobId={first}", "ReqNodeList=n2")
    assert cluster.finish(first) == "COMPLETED|0:0"


def test_a_controller_that_was_stopped_does_not_blame_the_nodes(start):
    cluster = start(SMALL_SITE + "SlurmdTimeout=4\n")
    job = cluster.submit(ATTEMPT)
    pid = first_attempt(cluster, job)
    os.kill(cluster.pid("controller"), signal.SIGSTOP)
    try:
        stopped = time.time()
        until(lambda: time.time() > stopped + 10, "SlurmdTimeout to pass")
    finally:
        os.kill(cluster.pid("controller"), signal.SIGCONT)
    assert cluster.finish(cluster.submit(flags="-N2")) == "COMPLETED|0:0"
    assert is_alive(pid) and cluster.show("job", job)["Restarts"] == "0"


def test_only_a_change_has_an_unknown_outcome_while_the_controller_is_stopped(cluster):
    hasty = {"BERTH_TIMEOUT": "1"}
    os.kill(cluster.pid("controller"), signal.SIGSTOP)
    try:
        assert "outcome is unknown" in cluster.refusal("strigger --clear --id=1", env=hasty)
        assert "Unable to contact" in cluster.refusal("strigger --get", env=hasty)
    finally:
        os.kill(cluster.pid("controller"), signal.SIGCONT)

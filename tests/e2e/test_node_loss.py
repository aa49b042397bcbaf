"""Nodes that go silent, or are taken out of service."""

import os
import signal

from harness import SMALL_SITE, is_alive, until

ATTEMPT = 'echo attempt ${SLURM_RESTART_COUNT:-0} on $SLURMD_NODENAME; ' \
          '[ "$SLURM_RESTART_COUNT" ] || { echo $$ >pid$SLURM_JOB_ID; exec sleep 600; }'


def first_attempt(cluster, job):
    path = cluster.work / f"pid{job}"
    return int(until(lambda: path.exists() and path.read_text().strip()))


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

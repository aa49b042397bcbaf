"""Owners take their GPUs back, and teams their guarantees, on a real emulated cluster."""

import getpass
import subprocess

import pytest

from harness import until

SITE = """
PreemptType=preempt/partition_prio
PreemptMode={mode}
KillWait=2
NodeName=n[1-2] CPUs=32 Gres=gpu:8
PartitionName=shared Nodes=ALL Default=YES GraceTime={grace}
PartitionName=owner Nodes=ALL PriorityTier=2 PreemptMode=OFF
"""


def running(cluster):
    return set(map(int, cluster.out("squeue", "-h", "-t", "R", "-o", "%A").split()))


def fill(cluster, count, flags, body="sleep 600"):
    jobs = [cluster.submit(body, flags) for _ in range(count)]
    until(lambda: running(cluster) >= set(jobs), "the cluster to fill")
    return jobs


def victims(cluster):
    rows = cluster.out("sacct", "-nPXD", "-o", "JobIDRaw,PreemptedBy,NodeList").splitlines()
    return {int(job): (int(by), node) for job, by, node in (r.split("|") for r in rows) if by}


def test_four_victims_on_one_node_and_no_more_after_a_crash_or_a_reconfigure(start):
    cluster = start(SITE.format(mode="CANCEL", grace=60))
    fill(cluster, 16, "-G1")
    waiting = cluster.submit("sleep 600", "-G1")
    owner = cluster.submit("sleep 600", "-p owner --gres=gpu:4")
    chosen = until(lambda: victims(cluster), "victims")
    assert len(chosen) == 4 and len(set(chosen.values())) == 1
    first, *rest = chosen
    shown = cluster.show("job", first)
    assert shown["JobState"] == "RUNNING" and shown["PreemptedBy"] == str(owner)
    assert shown["PreemptEligibleTime"] <= shown["PreemptTime"] < shown["EndTime"]

    cluster.run("scancel", first)
    cluster.finish(first)
    cluster.kill("controller")
    cluster.up()
    cluster.run("scontrol", "reconfigure")
    assert cluster.state(waiting) == "PENDING"
    cluster.run("scancel", *rest)
    cluster.reach(owner, "RUNNING")
    assert cluster.show("job", owner)["NodeList"] == chosen[first][1]
    assert victims(cluster) == chosen and cluster.state(waiting) == "PENDING"


def test_a_requeued_victim_keeps_its_id_and_its_log(start):
    cluster = start(SITE.format(mode="REQUEUE", grace=0))
    log = cluster.work / "train.log"
    log.write_text("an older file\n")
    job, = fill(cluster, 1, "-N2 --gres=gpu:8 -o train.log",
                "echo attempt ${SLURM_RESTART_COUNT:-0}; [ $SLURM_RESTART_COUNT ] || sleep 600")
    until(lambda: "attempt 0" in log.read_text(), "the first attempt")
    assert cluster.finish(cluster.submit("true", "-p owner -G1")) == "COMPLETED|0:0"
    cluster.finish(job)
    lines = log.read_text().splitlines()
    assert lines[0] == "attempt 0" and lines[-1] == "attempt 1"
    assert "DUE TO PREEMPTION" in log.read_text()
    history = cluster.out("sacct", "-nPXD", "-j", job, "-o", "State")
    assert history.split() == ["PREEMPTED", "COMPLETED"]
    assert "Jobs preempted: 1" in cluster.out("sdiag")


@pytest.mark.parametrize("flags, body", [
    ("--signal=B:USR1@5", "trap 'echo saved; exit 0' USR1; echo ready; sleep 600 & wait"),
    ("", "srun -N1 sh -c \"trap 'echo saved; exit 0' TERM; echo ready; sleep 600 & wait\""),
])
def test_a_victim_that_saves_its_work_and_exits_is_requeued(start, flags, body):
    cluster = start(SITE.format(mode="REQUEUE", grace=600))
    job, = fill(cluster, 1, f"-N2 --gres=gpu:8 -t 60 {flags}", body)
    until(lambda: "ready" in cluster.log(job), "the trap")
    cluster.reach(cluster.submit("sleep 600", "-p owner -G1"), "RUNNING")
    assert "saved" in cluster.log(job) and cluster.state(job) == "PENDING"


def test_what_cannot_be_requeued_is_cancelled_when_its_grace_ends(start):
    cluster = start(SITE.format(mode="REQUEUE", grace=1))
    job, = fill(cluster, 1, "--gres=gpu:8 --no-requeue")
    with cluster.spawn("srun --gres=gpu:8 sleep 600", stderr=subprocess.DEVNULL) as srun:
        until(lambda: len(running(cluster)) == 2, "srun's allocation")
        cluster.reach(cluster.submit("sleep 600", "-p owner -N2 --gres=gpu:1"), "RUNNING")
        assert srun.wait() != 0
    assert cluster.account(job, "State") == cluster.account(job + 1, "State") == "PREEMPTED"


def test_an_array_preempts_for_as_many_tasks_as_its_throttle_allows(start):
    cluster = start(SITE.format(mode="CANCEL", grace=600))
    fill(cluster, 4, "--gres=gpu:4")
    cluster.submit("sleep 600", "-p owner --gres=gpu:4 --array=0-9%2")
    until(lambda: "JobArrayTaskLimit" in cluster.out("squeue", "-h", "-o", "%r"), "the throttle")
    chosen = victims(cluster)
    assert len(chosen) == 2
    cluster.run("scancel", *chosen)
    until(lambda: len(cluster.out("squeue -h -t R -p owner").splitlines()) == 2, "two tasks")
    assert victims(cluster) == chosen


def test_a_guarantee_is_lent_and_taken_back_with_no_preempt_type(start):
    cluster = start("NodeName=n1 CPUs=32 Gres=gpu:8\nPartitionName=main Nodes=ALL Default=YES\n")
    cluster.run("sacctmgr -i add account red,blue GuaranteedTRES=gres/gpu=4")
    cluster.run(f"sacctmgr -i add user {getpass.getuser()} account=red,blue")
    borrowers = fill(cluster, 4, "-G2 -A blue")
    fill(cluster, 1, "-G4 -A red")
    assert [cluster.state(job) for job in borrowers].count("PENDING") == 2


def test_weights_are_changed_while_the_cluster_runs(start):
    cluster = start(SITE.format(mode="CANCEL", grace=0))

    def node_taken(flags=""):
        return cluster.out(f"srun {flags} printenv SLURMD_NODENAME")

    cluster.run("scontrol update NodeName=n1 Weight=5")
    cluster.run("scontrol update PartitionName=owner NodeWeights=n1:0")
    assert "n9" in cluster.refusal("scontrol update PartitionName=owner NodeWeights=n9:0")
    cluster.kill("controller")
    cluster.up()
    assert cluster.show("partition", "owner")["NodeWeights"] == "n1:0"
    assert (node_taken(), node_taken("-p owner")) == ("n2", "n1")
    cluster.run("scontrol reconfigure")
    assert cluster.show("node", "n1")["Weight"] == "1"

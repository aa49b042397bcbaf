"""`berth report usage`, against what sacct says of the same jobs."""

import getpass
import json
import time

import pytest

from harness import SMALL_SITE, until

SITE = SMALL_SITE + """\
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
PartitionName=urgent Nodes=n[1-2] PriorityTier=5 TRESBillingWeights=CPU=1,GRES/gpu=10
"""


def usage(cluster, *options):
    return json.loads(cluster.out("berth", "report", "usage", "--json", *options))


def by_name(groups):
    return {group["name"]: group for group in groups}


def runs_for(cluster, job, seconds):
    cluster.reach(job, "RUNNING")
    until(lambda: int(cluster.account(job, "ElapsedRaw")) >= seconds)


def test_it_sums_every_attempt_up_the_tree_and_periods_add_up(start):
    cluster = start(SITE)
    for command in ("add account lab", "add account vision,speech Parent=lab", "add qos high",
                    f"add user {getpass.getuser()} Account=vision,speech QOS=normal,high"):
        cluster.run(f"sacctmgr -i {command}")
    victim = cluster.submit("sleep 600", "-A vision --gpus a100:2 -c2")
    runs_for(cluster, victim, 2)
    urgent = cluster.submit("sleep 2", "-A speech -q high -p urgent --gpus a100:1")
    other = cluster.submit("sleep 1", "-A speech --gpus h100:1")
    cluster.finish(urgent), cluster.finish(other)
    runs_for(cluster, victim, 2)
    assert usage(cluster)["total"]["gpu_hours"] * 3600 >= 2 * 4 + 2 + 1 - 1e-6
    cluster.run(f"scancel {victim}")
    cluster.finish(victim)

    def ran(job):
        return sum(map(int, cluster.out(f"sacct -nPXD -j {job} -o ElapsedRaw").split())) / 3600

    whole = usage(cluster)
    accounts = by_name(whole["accounts"])
    assert [(each["name"], each["parent"]) for each in whole["accounts"]] == [
        ("root", None), ("lab", "root"), ("vision", "lab"), ("speech", "lab")]
    assert accounts["vision"]["gpu_hours"] == pytest.approx(2 * ran(victim))
    assert accounts["lab"]["cpu_hours"] == pytest.approx(2 * ran(victim) + ran(urgent) + ran(other))
    assert [accounts["lab"][key] for key in ("jobs", "starts", "preemptions")] == [3, 4, 1]
    partitions = by_name(whole["partitions"])
    assert partitions["urgent"]["billing_hours"] == pytest.approx(11 * ran(urgent))
    assert "billing=11," in cluster.account(urgent, "AllocTRES")
    assert by_name(whole["qos"])["high"]["jobs"] == 1
    assert by_name(whole["gpu_types"])["h100"]["gpu_hours"] == pytest.approx(ran(other))

    began = int(cluster.out(f"sacct -nPX -j {urgent} -o Start", env={"SLURM_TIME_FORMAT": "%s"}))
    for border in began - 1, began, began + 1:
        halves = [usage(cluster, flag, f"@{border}")["total"] for flag in ("--until", "--since")]
        assert all(half["gpu_hours"] > 0 for half in halves)
        for key in "gpu_hours", "billing_hours", "starts", "preemptions":
            assert sum(half[key] for half in halves) == pytest.approx(whole["total"][key])

    lines = cluster.out("berth report usage --by account").splitlines()
    assert lines[2].split()[:3] == ["Account", "GPU-hours", "Share"]
    assert [line[:8].rstrip() for line in lines[3:]] == ["root", " lab", "  vision", "  speech"]


def test_an_idle_cluster_and_mistakes(cluster):
    cluster.submit(flags="--hold")
    assert cluster.out("berth report usage").endswith("No job ran.")
    assert "name one report: usage, idle, topology" in cluster.refusal("berth report")
    assert "not 'team'" in cluster.refusal("berth report usage --by team")
    assert "--since" in cluster.refusal("berth report usage --since whenever")
    later = int(time.time()) + 3600
    assert "ends before it begins" in cluster.refusal(f"berth report usage --since @{later}")


def test_the_queue_bills_a_job_as_the_reports_do(start):
    cluster = start(SITE)
    job = cluster.submit("sleep 600", "-p urgent --gpus 1 -c2")
    cluster.reach(job, "RUNNING")
    assert json.loads(cluster.out("squeue --json"))["jobs"][0]["billable_tres"] == 12

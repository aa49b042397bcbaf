"""`berth why`, on real clusters. Each remedy is checked by applying it."""

import json
import shlex

import pytest

from harness import until

RACKS = """\
SchedulerType=sched/backfill
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
KillWait=1
TopologyLevels=zone,rack
NodeName=n[1-2] CPUs=8 RealMemory=8192 Gres=gpu:a100:2 Labels=zone:a,rack:r1
NodeName=n[3-4] CPUs=8 RealMemory=8192 Gres=gpu:a100:2 Labels=zone:a,rack:r2
PartitionName=main Nodes=ALL Default=YES
"""


def why(cluster, job):
    return json.loads(cluster.out("berth", "why", job, "--json"))


def occupy(cluster, flags, time=60):
    job = cluster.submit("sleep 600", f"{flags} --time={time}")
    cluster.reach(job, "RUNNING")
    return job


def clear(cluster, job):
    cluster.run("scancel", job)
    cluster.finish(job)


def explain(cluster, flags):
    """Submit a job that must wait, and return its explanation. Every remedy that promises a start
    at once is applied, in both ways, and the job then waits again as it did."""
    job = cluster.submit("sleep 600", flags)
    until(lambda: why(cluster, job)["reason"] != "None", "a reason")
    answer = why(cluster, job)
    assert answer["state"] == "PENDING"
    assert answer["reason"] == cluster.out("squeue", "-h", "-j", job, "-o", "%r").split(",")[0]
    clear(cluster, job)
    for remedy in answer["remedies"]:
        changed = cluster.submit("sleep 600", f"{flags} {shlex.join(remedy['options'])}")
        check_start(cluster, changed, remedy)
    for index in range(len(answer["updates"])):
        again = cluster.submit("sleep 600", flags)
        update = why(cluster, again)["updates"][index]
        cluster.run(*update["command"])
        check_start(cluster, again, update)
    return answer


def check_start(cluster, job, promise):
    if promise["start_in"] == 0:
        cluster.reach(job, "RUNNING")
    else:
        start = until(lambda: why(cluster, job)["expected_start"], "an estimate")
        submitted = int(cluster.out("squeue", "-h", "-j", job, "-o", "%V",
                                    env={"SLURM_TIME_FORMAT": "%s"}))
        assert start <= submitted + promise["start_in"] + 1
    clear(cluster, job)


def at_once(answer):
    return [" ".join(each["options"]) for each in answer["remedies"] if each["start_in"] == 0]


def amounts(answer, resource):
    return {domain["name"]: (domain["free"][resource], domain["needed"][resource])
            for domain in answer["domains"]}


@pytest.fixture
def split_racks(start):
    """Four free GPUs, two in each rack."""
    cluster = start(RACKS)
    occupy(cluster, "-w n1 --gpus=2")
    occupy(cluster, "-w n3 --gpus=2", time=120)
    return cluster


@pytest.mark.parametrize("size", ["--gpus=4", "-N2 --gpus-per-node=2"])
def test_four_gpus_split_over_two_racks(split_racks, size):
    answer = explain(split_racks, f"{size} --within=rack --time=30")
    assert answer["reason"] == "Resources"
    assert answer["rules"] == ["--within=rack"]
    assert answer["domains"] == [
        {"name": "rack:r1", "needed": {"gpu": 4}, "free": {"gpu": 2}},
        {"name": "rack:r2", "needed": {"gpu": 4}, "free": {"gpu": 2}},
    ]
    assert at_once(answer)[0] == "--within=zone"
    assert [(job["id"], job["role"]) for job in answer["jobs"]] == [(1, "running")]
    assert answer["expected_start"] == answer["jobs"][0]["until"]


def test_the_text_for_a_person(split_racks):
    job = split_racks.submit("true", "--gpus=4 --within=rack --time=30 -J 'a\x1b[2Jb'")
    text = split_racks.out("berth", "why", job)
    assert "\x1b" not in text
    assert "not with --within=rack: it needs 4 GPUs in one rack" in text
    assert "  rack:r1  gpu 2 of 4\n  rack:r2  gpu 2 of 4\n" in text
    assert f"--within=zone it starts now:\n      scontrol update JobId={job} Within=zone" in text

"""Limits in a live cluster: set by sacctmgr, met by sbatch, and shown by squeue and scontrol."""

import json

from harness import SMALL_SITE, until

FOREVER = "sleep 600"
VIOLATION = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"

TWO_TYPES = """\
ClusterName=types
AccountingStorageEnforce=limits,qos
KillWait=2
NodeName=a CPUs=32 Gres=gpu:a100:8
NodeName=h CPUs=32 Gres=gpu:h100:8
PartitionName=main Nodes=a,h Default=YES
"""


def reason(cluster, job):
    return cluster.out("squeue", "-h", "-j", job, "-o", "%r")


def enrol(cluster):
    user = cluster.out("id -un")
    cluster.run("sacctmgr -i add account lab")
    cluster.run(f"sacctmgr -i add user {user} account=lab")
    return user


def test_an_untyped_request_cannot_slip_past_a_typed_limit(start):
    cluster = start(TWO_TYPES)
    user = enrol(cluster)
    cluster.run("sacctmgr -i modify qos normal set MaxTRESPerUser=gres/gpu:a100=2")
    pinned = cluster.submit(FOREVER, "-A lab --gres=gpu:4 -w a")
    anywhere = cluster.submit(FOREVER, "-A lab --gres=gpu:4")
    cluster.reach(anywhere, "RUNNING")
    assert cluster.show("job", anywhere)["NodeList"] == "h"
    assert reason(cluster, pinned) == "QOSMaxGRESPerUser"
    assert (f"Limit=QOS normal has MaxTRESPerUser=gres/gpu:a100=2 for user {user}, with 0 in use, "
            "and the job needs 4\n") in cluster.out("scontrol", "show", "job", pinned)
    job, = json.loads(cluster.out("scontrol", "--json", "show", "job", pinned))["jobs"]
    assert job["state_reason"] == "QOSMaxGRESPerUser"
    assert job["limit"] == {"name": "MaxTRESPerUser", "tres": "gres/gpu:a100", "qos": "normal",
                            "account": "", "user": user, "partition": "", "limit": 2, "in_use": 0,
                            "needed": 4}

    cluster.run("sacctmgr -i modify qos normal set MaxTRESPerUser=gres/gpu:a100=4")
    cluster.reach(pinned, "RUNNING")
    shown = cluster.out("scontrol show assoc_mgr flags=qos")
    assert "gres/gpu=N(8)" in shown and "gres/gpu:a100=4(4)" in shown
    assert "Association Records" not in shown


def test_each_task_of_an_array_counts_and_the_counts_outlive_a_crash(cluster):
    enrol(cluster)
    cluster.run("sacctmgr -i modify account lab set GrpJobs=2 GrpSubmitJobs=5")
    refused = cluster.refusal("sbatch -A lab --array=1-6 --wrap true")
    assert VIOLATION in refused and "AssocGrpSubmitJobsLimit" in refused
    array = cluster.submit(FOREVER, "-A lab --array=1-4")
    cluster.submit(FOREVER, "-A lab --hold")

    def check():
        assert cluster.out("squeue -h -t R -o %K").split() == ["1", "2"]
        assert cluster.out(f"squeue -h -t PD -j {array} -o %r") == "AssocGrpJobsLimit"
        assert "with 5 in use" in cluster.refusal("sbatch -A lab --wrap true")
        holders = json.loads(cluster.out("scontrol --json show assoc_mgr accounts=lab"))["holders"]
        assert {"name": "GrpJobs", "tres": "", "limit": 2, "in_use": 2} in holders[0]["limits"]

    cluster.reach(f"{array}_2", "RUNNING")
    check()
    cluster.kill("controller")
    cluster.up()
    check()
    cluster.run("scontrol reconfigure")
    check()

    cluster.run(f"scancel {array}_4")
    outsider = cluster.submit(FOREVER, "--hold -A root")
    cluster.submit(FOREVER, "-A lab --hold")
    assert VIOLATION in cluster.refusal(f"scontrol update job={outsider} account=lab")
    cluster.run(f"scancel {array}_1")
    cluster.reach(f"{array}_3", "RUNNING")


def test_a_job_that_could_never_run_is_warned_of_or_refused(cluster):
    cluster.run("sacctmgr -i modify qos normal set MaxWall=10")
    warned = cluster.run("sbatch --parsable -t 20 --wrap true")
    assert "MaxWall=00:10:00" in warned.stderr
    job = int(warned.stdout)
    assert reason(cluster, job) == "QOSMaxWallDurationPerJobLimit"
    assert cluster.out("sacct -nPX -o JobID -R QOSMaxWallDurationPerJobLimit") == str(job)
    nobody = cluster.out("scontrol --json show assoc_mgr flags=qos qos=none")
    assert json.loads(nobody)["holders"] == []
    assert cluster.show("job", cluster.submit(FOREVER))["TimeLimit"] == "00:10:00"
    cluster.run("sacctmgr -i modify qos normal set Flags=DenyOnLimit")
    assert VIOLATION in cluster.refusal("sbatch -t 20 --wrap true")
    cluster.run(f"scontrol update job={job} TimeLimit=5")
    assert cluster.finish(job) == "COMPLETED|0:0"


def test_jobs_wait_for_their_partitions_qos_to_exist(start):
    cluster = start(SMALL_SITE + "PartitionName=own Nodes=n1 QOS=bought\n")
    job = cluster.submit("true", "-p own")
    assert reason(cluster, job) == "InvalidQOS"
    cluster.run("sacctmgr -i add qos bought")
    assert cluster.finish(job) == "COMPLETED|0:0"


def test_a_job_is_ended_when_its_budget_is_spent(start):
    cluster = start(TWO_TYPES)
    enrol(cluster)
    cluster.run("sacctmgr -i modify account lab set GrpTRESMins=cpu=1")
    job = cluster.submit(FOREVER, "-A lab -N2 -c32")
    assert cluster.finish(job).startswith("TIMEOUT")
    waiting = cluster.submit("true", "-A lab")
    assert reason(cluster, waiting) == "AssocGrpCPUMinutesLimit"
    cluster.run("sacctmgr -i modify account lab set RawUsage=0")
    until(lambda: cluster.state(waiting) == "COMPLETED")

"""The planner in a live controller: backfill, forecasts, reservations, licences and plugins."""

import json
import re
import subprocess

from harness import ROOT, SMALL_SITE, until

FOREVER = "sleep 600"


def reason(cluster, job):
    return cluster.out("squeue", "-h", "-j", job, "-o", "%r")


def test_a_short_job_backfills_and_a_long_one_waits_behind_the_plan(start):
    cluster = start(SMALL_SITE + "SchedulerType=sched/backfill\n")
    first = cluster.submit(FOREVER, "-t 60 -w n1 -n4")
    big = cluster.submit(FOREVER, "-t 60 -N2 -n8")
    long, short = cluster.submit(FOREVER, "-t 90"), cluster.submit(FOREVER, "-t 30")
    cluster.reach(short, "RUNNING")
    assert [reason(cluster, big), reason(cluster, long)] == ["Resources", "Priority"]

    def start_time(job):
        return cluster.out("squeue", "-h", "--start", "-j", job, "-o", "%S")

    assert start_time(big) == cluster.show("job", first)["EndTime"]
    assert until(lambda: start_time(long) != "N/A") and start_time(long) > start_time(big)
    forecast = cluster.run("sbatch --test-only -t 90 -N2 -n8 --wrap true").stderr
    assert re.search(r"to start at (\S+) using 8 processors", forecast)[1] > start_time(big)
    assert json.loads(cluster.out("sdiag --json"))["statistics"]["bf_backfilled_jobs"] == 1


def test_a_reservation_keeps_its_nodes_for_its_users_and_outlives_a_crash(cluster):
    user = cluster.out("id -un")
    made = cluster.out(f"scontrol create reservation start=now duration=60 nodes=n1 users={user}")
    assert made == f"Reservation created: {user}_1"
    cluster.run("scontrol create res=theirs start=now duration=60 nodecnt=1 account=chem")
    cluster.kill("controller")
    cluster.up()
    cluster.run("scontrol reconfigure")
    assert cluster.out("sinfo -h -o '%N %t'") == "n[1-2] resv"
    assert cluster.show("reservation", "theirs")["Nodes"] == "n2"
    assert cluster.out("sinfo -T").split()[:2] == ["RESV_NAME", "STATE"]

    outside = cluster.submit(flags="-t 5")
    inside = cluster.submit(flags=f"-t 5 --reservation={user}_1")
    assert cluster.finish(inside) == "COMPLETED|0:0"
    assert cluster.account(inside, "NodeList") == "n1"
    assert cluster.state(outside) == "PENDING"
    assert "theirs" in cluster.refusal("sbatch -t 5 --reservation=theirs --wrap true")

    cluster.run("scontrol delete reservation=theirs")
    assert cluster.finish(outside) == "COMPLETED|0:0"


def test_running_jobs_follow_the_end_of_their_reservation(cluster):
    user = cluster.out("id -un")
    cluster.run(f"scontrol create res=mine start=now duration=10 nodes=n1 users={user}")
    flags = ["--reservation=mine", "-t", "60", "--parsable", "--wrap", "sleep 600"]
    submitted = cluster.run("sbatch", *flags)
    assert "will be stopped before its time limit" in submitted.stderr
    job = submitted.stdout.strip()
    cluster.reach(job, "RUNNING")

    def end():
        return cluster.show("job", job)["EndTime"]

    for minutes in (30, 5):
        cluster.run(f"scontrol update res=mine duration={minutes}")
        assert end() == cluster.show("reservation", "mine")["EndTime"]
    cluster.run("scontrol update res=mine duration=120")
    assert cluster.show("job", job)["TimeLimit"] == "01:00:00"


def test_only_jobs_that_end_before_maintenance_start(cluster):
    cluster.run("scontrol create reservation=down start=now+1hour duration=120 nodes=ALL "
                "flags=maint users=root")
    long, short = cluster.submit(flags="-t 90"), cluster.submit(flags="-t 30")
    assert cluster.finish(short) == "COMPLETED|0:0"
    assert "Reserved for maintenance" in cluster.out("squeue", "-h", "-j", long, "-o", "%R")
    said = cluster.out("scontrol update reservation=down start=now+2hours")
    assert said == "Reservation updated."
    assert cluster.show("reservation", "down")["Duration"] == "02:00:00"
    assert cluster.finish(long) == "COMPLETED|0:0"


def test_a_reservation_ends_by_itself_or_comes_again(cluster):
    cluster.run("scontrol create res=once start=now end=now+2 nodes=n1 accounts=chem")
    cluster.run("scontrol create res=daily start=now end=now+2 nodes=n2 accounts=chem flags=daily")
    assert cluster.finish(cluster.submit(flags="-N2 -t 5")) == "COMPLETED|0:0"
    assert [line.split()[:2] for line in cluster.out("sinfo -hT").splitlines()] == [
        ["daily", "INACTIVE"]]


def test_a_bad_reservation_is_refused_with_the_cause(cluster):
    cluster.reach(cluster.submit(FOREVER, "-w n1"), "RUNNING")
    cluster.run("scontrol create res=taken start=now duration=5 nodes=n2 users=root")
    for keys, cause in [
        ("duration=5 nodes=n1 users=root", "start time"),
        ("start=now nodes=n1 users=root", "end time or duration"),
        ("start=now duration=5 nodes=n1", "Users or Accounts"),
        ("start=now duration=5 nodes=n3 users=root", "no node n3"),
        ("start=now duration=5 nodes=n1 users=root", "IGNORE_JOBS"),
        ("start=now duration=5 nodes=n2 users=root", "overlaps"),
        ("start=now duration=5 nodes=n1 users=root,-bob", "allows names"),
        ("start=now duration=5 nodes=n1 users=root flags=flex", "flex"),
        ("start=now duration=5 corecnt=2 users=root", "corecnt"),
        ("res=taken start=now+1days duration=5 nodes=n2 users=root", "Duplicate"),
    ]:
        assert cause in cluster.refusal(f"scontrol create reservation {keys}"), keys
    assert len(cluster.out("sinfo -hT").splitlines()) == 1


def test_licences_are_counted_across_nodes(start):
    cluster = start(SMALL_SITE + "Licenses=solver:3\n")
    holder, waiter = cluster.submit(FOREVER, "-L solver:2"), cluster.submit(flags="-L solver:2")
    cluster.reach(holder, "RUNNING")
    assert reason(cluster, waiter) == "Licenses"
    assert cluster.show("licenses", "solver").items() >= {"Used": "2", "Free": "1"}.items()
    assert json.loads(cluster.out("scontrol --json show licenses"))["licenses"] == [
        {"LicenseName": "solver", "Total": 3, "Used": 2, "Free": 1, "Reserved": 0, "Remote": False}]
    assert "solver" in cluster.refusal("sbatch -L solver:4 --wrap true")
    cluster.run("scancel", holder)
    assert cluster.finish(waiter) == "COMPLETED|0:0"


def test_shares_of_a_gpu_run_together(cluster):
    jobs = [cluster.submit("echo $CUDA_VISIBLE_DEVICES; " + FOREVER, "-w n1 --gpus=0.5")
            for _ in range(4)]
    assert sorted(until(lambda: cluster.log(job)) for job in jobs) == ["0\n", "0\n", "1\n", "1\n"]


def test_shards_are_shares_for_jobs_and_for_steps(start):
    cluster = start("GresTypes=gpu,shard\nNodeName=n1 CPUs=8 Gres=gpu:2,shard:6\n"
                    "PartitionName=main Nodes=n1 Default=YES\n")
    job = cluster.submit("echo $CUDA_VISIBLE_DEVICES; " + FOREVER, "--gres=shard:2")
    first = until(lambda: cluster.log(job)).strip()
    second = cluster.out("srun --gres=shard:2 printenv CUDA_VISIBLE_DEVICES")
    assert {first, second} == {"0", "1"}


def test_a_job_shrinks_in_nodes_and_time_to_start_now(cluster):
    cluster.run("scontrol create res=soon start=now+1hour duration=60 nodes=ALL users=root "
                "flags=maint")
    cluster.reach(cluster.submit(FOREVER, "-w n1 -n4 -t 50"), "RUNNING")
    job = cluster.submit(FOREVER, "--nodes=1-2 --time=600 --time-min=20")
    cluster.reach(job, "RUNNING")
    shown = cluster.show("job", job)
    assert shown["NodeList"] == "n2" and "00:20:00" <= shown["TimeLimit"] <= "01:00:00"


def test_a_heterogeneous_job_starts_whole(cluster):
    job = int(cluster.out("sbatch --parsable -n1 --gres=gpu:1 : -n1 --gres=gpu:a100:2 --wrap "
                          "'echo $SLURM_JOB_NODELIST_HET_GROUP_0 $SLURM_JOB_NODELIST_HET_GROUP_1'"))
    assert until(lambda: cluster.log(job)) == "n2 n1\n"
    assert cluster.submit(flags="--hold") == job + 2


def test_a_plugin_chooses_the_node(start, scratch):
    subprocess.run(["cc", "-shared", "-fPIC", "-I", ROOT / "src", "-o", scratch / "roomy.so",
                    ROOT / "examples/placement_plugin.c"], check=True)
    cluster = start(SMALL_SITE + "PartitionName=roomy Nodes=ALL "
                    "PlacementPolicy=plugin:../roomy.so\n")
    jobs = [cluster.submit(FOREVER, "-p roomy") for _ in range(4)]
    assert [cluster.account(job, "NodeList") for job in jobs] == ["n1", "n2", "n1", "n2"]

    (scratch / "broken.so").write_text("not a library")
    cluster.conf.write_text(SMALL_SITE + "PlacementPolicy=plugin:../broken.so\n")
    assert "cannot load the plugin" in cluster.refusal("scontrol reconfigure")


def test_sdiag_has_the_labels_that_exporters_read(cluster):
    cluster.finish(cluster.submit())
    cluster.run("scancel", cluster.submit(flags="--hold"))
    cluster.submit(flags="--hold --array=1-5")
    text = cluster.out("sdiag")
    for label in ("Server thread", "Agent queue", "DBD Agent", "Last cycle", "Mean cycle",
                  "Cycles per", "Depth Mean", "Total backfilled"):
        assert re.search(rf"^\s*{label}.*: +\d+$", text, re.M), label
    assert dict(re.findall(r"^Jobs (\w+): +(\d+)$", text, re.M)) == {
        "submitted": "3", "started": "1", "completed": "1", "canceled": "1", "failed": "0",
        "preempted": "0", "pending": "5", "running": "0"}

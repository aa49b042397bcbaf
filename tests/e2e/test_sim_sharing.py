"""`berth sim` with accounts: fair share, limits and preemption in virtual time."""

import getpass
import json
import random
from collections import Counter

import pytest

from harness import SMALL_SITE
from marks import slow_when_sanitized
from simulator import figures, rows, sim

HOUR, DAY = 3600, 86400


def write(scratch, conf, accounts, trace):
    files = {"--conf": conf, "--accounts": accounts, "--trace": trace}
    for flag, text in files.items():
        (scratch / flag[2:]).write_text(text)
    return [word for flag in files for word in (flag, scratch / flag[2:])]


@slow_when_sanitized
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_teams_with_endless_demand_get_their_shares(scratch, seed):
    """Each team has more work waiting than the whole cluster could do in the two weeks measured."""
    shares, gpus, period = {"small": 1, "middle": 2, "large": 5}, 64, 14 * DAY
    dice, jobs = random.Random(seed), []
    for team in shares:
        asked = 0
        while asked < gpus * period:
            size, run = dice.choice([1, 1, 1, 2, 2, 4, 8]), dice.randint(HOUR // 2, 8 * HOUR)
            jobs.append((team, f"{team}{dice.randint(1, 3)}", size, run))
            asked += size * run
    dice.shuffle(jobs)
    files = write(
        scratch,
        "SchedulerType=sched/backfill\nPriorityType=priority/multifactor\n"
        "PriorityWeightFairshare=10000\nAccountingStorageEnforce=associations\n"
        "NodeName=n[1-8] CPUs=64 RealMemory=512000 Gres=gpu:8\n"
        "PartitionName=all Nodes=ALL Default=YES DefMemPerCPU=1000 TRESBillingWeights=GRES/gpu=1\n",
        "".join(f"add account {team} Fairshare={share}\n" for team, share in shares.items()),
        "job,submit,account,user,gpus,nodes,run_time,time_limit\n" + "".join(
            f"{number},0,{team},{user},{size},1,{run},{int(run * dice.uniform(1, 2))}\n"
            for number, (team, user, size, run) in enumerate(jobs)))
    assert figures(*files, "--starts", scratch / "starts.csv")["dropped"] == 0

    used = Counter()
    for row in rows(scratch / "starts.csv"):
        team, _, size, run = jobs[int(row["job"])]
        used[team] += size * max(0, min(run, period - int(row["start"])))
    total = sum(used.values())
    print(total / (gpus * period), {team: used[team] / total for team in shares})
    assert total >= 0.95 * gpus * period
    for team, share in shares.items():
        assert used[team] / total == pytest.approx(share / 8, rel=0.03)


ONE_NODE = """\
PreemptType=preempt/qos
PreemptMode=REQUEUE
NodeName=n1 CPUs=8 RealMemory=8000 Gres=gpu:4
PartitionName=all Nodes=n1 Default=YES DefMemPerCPU=100
"""
TWO_JOBS = """\
job,submit,account,qos,gpus,run_time,time_limit
long,0,a,low,4,36000,72000
urgent,9000,b,high,4,3600,3600
"""


@pytest.mark.parametrize("low, options, lost, held", [
    ("", [], 2.5, 12.5),
    ("", ["--checkpoint", "1:00:00"], 0.5, 10.5),
    ("GraceTime=1800", [], 3, 13),
    ("PreemptMode=cancel", [], 2.5, 2.5),
])
def test_a_preempted_job_loses_what_it_had_not_saved(scratch, low, options, lost, held):
    accounts = f"add account a,b\nadd qos low {low}\nadd qos high Preempt=low Priority=10\n"
    files = write(scratch, ONE_NODE, accounts, TWO_JOBS)
    result = figures(*files, *options)
    victim = next(each for each in result["accounts"] if each["account"] == "a")
    assert (result["jobs"], result["preemptions"]) == (2, 1)
    assert (victim["lost_gpu_hours"], victim["gpu_hours"]) == (4 * lost, 4 * held)
    assert victim["max_wait"] == (0 if "cancel" in low else HOUR)
    assert "Preempted" in sim(*files, *options, "--html", scratch / "page.html").stdout


def test_a_site_runs_without_its_accounts_and_bad_ones_are_named(scratch):
    conf = ONE_NODE.replace("Default=YES", "Default=YES QOS=cap") + \
        "AccountingStorageEnforce=associations\n"
    files = write(scratch, conf, "add account a\nadd account c Parent=nobody\n", TWO_JOBS)
    assert "accounts: line 2: " in sim(*files, status=1).stderr
    (scratch / "accounts").unlink()
    assert "accounts: cannot open it" in sim(*files, status=1).stderr
    bare = figures(*files[:2], *files[4:])
    assert bare["jobs"] == 2 and any("without --accounts" in line for line in bare["warnings"])


def test_history_runs_under_the_clusters_own_limits_unless_given_others(start, scratch):
    cluster = start(SMALL_SITE)
    cluster.run("sacctmgr -i add account lab GrpJobs=1")
    cluster.run(f"sacctmgr -i add user {getpass.getuser()} Account=lab")
    cluster.finish(cluster.submit("sleep 1", "-A lab --array 1-2"))
    (scratch / "free").write_text("add account lab\n")

    def longest_wait(*options):
        return json.loads(cluster.out("berth", "sim", "--history", "--conf", cluster.conf,
                                      "--json", *options))["max_wait"]

    assert longest_wait() >= 1 and longest_wait("--accounts", scratch / "free") == 0

"""Services, the loss of their replicas, and `berth drill`."""

import json
import os
import re
import signal
import time
from collections import Counter

import pytest

from harness import until, written

# Three zones of two racks, each of one node with two CPUs. Zone c cannot reach the volume.
SITE = """\
ClusterName=zones
KillWait=2
TopologyLevels=zone,rack
""" + "".join(f"NodeName={z}{n} CPUs=2 RealMemory=4096 Labels=zone:{z},rack:{z}{n}\n"
              for z in "abc" for n in "12") + """\
PartitionName=main Nodes=ALL Default=YES DefMemPerCPU=100
VolumeName=home Nodes=a[1-2],b[1-2]
VolumeName=spare Nodes=c1
"""

SERVE = 'echo "replica $BERTH_REPLICA of $BERTH_REPLICAS"; ' \
        'echo "$BERTH_RELAXED" >relaxed$BERTH_REPLICA.$SLURM_RESTART_COUNT; ' \
        'echo $$ >pid$BERTH_REPLICA; exec sleep 600'


@pytest.fixture
def zones(start):
    return start(SITE)


def placement(cluster, job):
    """The node of each replica that runs."""
    lines = cluster.out("squeue", "-h", "-t", "R", "-j", job, "-o", "%K %N").splitlines()
    return {int(line.split()[0]): line.split()[1] for line in lines}


def by_zone(cluster, job):
    return dict(Counter(node[0] for node in placement(cluster, job).values()))


def running(cluster, job, count):
    until(lambda: len(placement(cluster, job)) == count, f"{count} replicas to run")
    return placement(cluster, job)


def serve(cluster, count, flags=""):
    job = cluster.submit(SERVE, f"--replicas={count} {flags}")
    running(cluster, job, count)
    return job


def fail_zone(cluster, zone):
    cluster.run(f"scontrol update NodeName={zone}[1-2] State=DOWN Reason=test")


def drill(cluster, job, *failures):
    report = json.loads(cluster.out("berth", "drill", "--json", *failures))
    return next(row for row in report["jobs"] if row["id"] == job)


def verdict(row):
    return row["surviving"], row["majority"], row["replaceable"]


def zone_with(cluster, job, count):
    return next(zone for zone, held in by_zone(cluster, job).items() if held == count)


def test_replicas_share_an_id_and_each_has_a_number_and_a_log(zones):
    job = serve(zones, 3)
    for number in range(3):
        until(lambda: zones.log(f"{job}_{number}") == f"replica {number} of 3\n")
    zones.run("scancel", job)
    assert [line.split()[0] for line in zones.finish(job).splitlines()] == ["CANCELLED"] * 3


def test_a_killed_replica_comes_back_and_a_cancelled_one_does_not(zones):
    job = serve(zones, 3, "--across=zone")
    pid = zones.work / "pid1"
    os.kill(int(written(pid)), signal.SIGKILL)
    until(lambda: zones.log(f"{job}_1").count("replica 1") == 2, "a second attempt")
    assert by_zone(zones, job) == {"a": 1, "b": 1, "c": 1}

    zones.run("scancel", f"{job}_2")
    assert zones.finish(f"{job}_2").startswith("CANCELLED")
    assert sorted(placement(zones, job)) == [0, 1]


def test_five_over_three_zones_keep_a_majority_without_two_and_not_without_three(zones):
    job = serve(zones, 5, "--across=zone --min-replicas=4")
    assert sorted(by_zone(zones, job).values()) == [1, 2, 2]
    two, one = zone_with(zones, job, 2), zone_with(zones, job, 1)

    row = drill(zones, job, f"zone:{two}")
    assert (row["replicas"], row["surviving"], row["majority"]) == (5, 3, True)
    assert not row["enough"]
    assert (row["replaceable"], row["room"], row["rules"]) == (False, True, "--across=zone")
    assert drill(zones, job, f"zone:{one}")["enough"]
    assert verdict(drill(zones, job, f"zone:{two}", f"zone:{one}")) == (2, False, False)
    assert drill(zones, job, f"host:{placement(zones, job)[0]}")["replaceable"]
    assert "3 of 5" in zones.out("berth", "drill", f"zone:{two}")
    assert len(placement(zones, job)) == 5


def test_a_drill_tells_2_2_1_from_3_1_1(zones):
    def worst_case(job):
        return min(verdict(drill(zones, job, f"zone:{zone}"))[:2] for zone in "abc")

    even = serve(zones, 5, "--across=zone")
    assert worst_case(even) == (3, True)
    zones.run("scancel", even)
    zones.finish(even)

    for node, cpus in [("b1", 2), ("b2", 1), ("c1", 2), ("c2", 1)]:
        zones.reach(zones.submit("sleep 600", f"-w {node} -c {cpus}"), "RUNNING")
    lopsided = serve(zones, 5, "--across=zone:2")
    assert by_zone(zones, lopsided) == {"a": 3, "b": 1, "c": 1}
    assert worst_case(lopsided) == (2, False)


def test_a_replacement_keeps_the_spread_or_waits_and_says_why(zones):
    job = serve(zones, 5, "--across=zone")
    zone = zone_with(zones, job, 2)
    node = next(node for node in placement(zones, job).values() if node[0] == zone)
    zones.run(f"scontrol update NodeName={node} State=DOWN Reason=test")
    until(lambda: node not in running(zones, job, 5).values())
    assert sorted(by_zone(zones, job).values()) == [1, 2, 2]

    zone = zone_with(zones, job, 2)
    fail_zone(zones, zone)
    running(zones, job, 3)
    zones.kill("controller")
    zones.up()
    zones.run("scontrol reconfigure")
    assert zone not in by_zone(zones, job) and len(placement(zones, job)) == 3
    assert zones.out("squeue", "-h", "-t", "PD", "-j", job, "-o", "%r").splitlines() == [
        f"ReqNodeNotAvail, UnavailableNodes:{zone}[1-2]"] * 2

    why = json.loads(zones.out("berth", "why", "--json", job))
    assert (why["reason"], why["cause"]) == ("ReqNodeNotAvail", "replicas")
    assert "--across=zone" in why["summary"]
    for name in "abc":
        assert f"zone:{name} ({by_zone(zones, job).get(name, 0)} running)" in why["summary"]

    zones.run(f"scontrol update NodeName={zone}[1-2] State=RESUME")
    running(zones, job, 5)
    assert sorted(by_zone(zones, job).values()) == [1, 2, 2]
    assert zones.account(job, "Relaxed") == ""


def test_the_remedy_for_a_waiting_replica_starts_it(zones):
    job = serve(zones, 5, "--across=zone")
    fail_zone(zones, zone_with(zones, job, 2))
    running(zones, job, 3)
    advice = zones.out("berth", "why", job)
    zones.run(re.search(r"scontrol update \S+ Across=zone:2", advice).group())
    running(zones, job, 4)
    assert sorted(by_zone(zones, job).values()) == [2, 2]


def test_the_remedy_for_a_whole_service_starts_all_of_it(zones):
    fail_zone(zones, "a")
    job = zones.submit(SERVE, "--replicas=5 --across=zone")
    running(zones, job, 2)
    remedy, = json.loads(zones.out("berth", "why", "--json", job))["remedies"]
    assert (remedy["options"], remedy["start_in"]) == (["--across=zone:3"], 0)

    rival = zones.submit("true", "-N4 --exclusive")
    assert json.loads(zones.out("berth", "why", "--json", job))["remedies"] == []
    zones.run("scancel", rival, job)
    zones.finish(job)
    serve(zones, 5, "--across=zone --across=zone:3")


def test_a_service_that_holds_out_says_until_when_and_counts_the_wait(zones):
    zones.reach(zones.submit("sleep 600", "-N6 --ntasks-per-node=1 --time=60"), "RUNNING")
    job = zones.submit(SERVE, "--replicas=2 --prefer-within=rack@10")
    running(zones, job, 1)
    why = json.loads(zones.out("berth", "why", "--json", job))
    submitted = int(zones.out("squeue", "-h", "-t", "PD", "-j", job, "-o", "%V",
                              env={"SLURM_TIME_FORMAT": "%s"}))
    assert why["expected_start"] == submitted + 600
    until(lambda: time.time() > submitted + 3)
    zones.run(*why["updates"][0]["command"])
    running(zones, job, 2)
    first, second = sorted(map(int, zones.account(job, "TopologyWaitRaw").split()))
    assert first == 0 and 0 < second <= time.time() - submitted


def test_a_crash_loop_backs_off_and_says_so(zones):
    job = zones.submit("exit 3", "--replicas=1")
    until(lambda: "times in a row" in zones.out("berth", "why", job), "a back-off")


def test_on_failure_relax_breaks_the_spread_as_little_as_it_can_and_shows_it(zones):
    job = serve(zones, 5, "--across=zone --on-failure=relax")
    zone = zone_with(zones, job, 2)
    lost = [number for number, node in placement(zones, job).items() if node[0] == zone]
    row = drill(zones, job, f"zone:{zone}")
    assert (row["replaceable"], row["outcome"], row["rules"]) == (True, "relaxed", "--across=zone")

    fail_zone(zones, zone)
    until(lambda: zone not in by_zone(zones, job) and len(placement(zones, job)) == 5)
    assert sorted(by_zone(zones, job).values()) == [2, 3]
    for number in lost:
        assert zones.account(f"{job}_{number}", "Relaxed") == "--across=zone"
        assert "--on-failure=relax" in zones.out("berth", "why", f"{job}_{number}")
        told = zones.work / f"relaxed{number}.1"
        until(lambda: told.exists() and told.read_text() == "--across=zone\n", "BERTH_RELAXED")


def test_a_volume_that_they_all_depend_on_takes_them_all(zones):
    job = serve(zones, 4, "--across=zone --volume=home")
    plain = zones.submit("sleep 600", "--volume=home")
    zones.reach(plain, "RUNNING")
    assert by_zone(zones, job) == {"a": 2, "b": 2}
    assert verdict(drill(zones, job, "volume:home")) == (0, False, False)
    assert drill(zones, plain, "volume:home")["outcome"] == "no_volume"
    assert verdict(drill(zones, job, "volume:spare")) == (4, True, True)


def test_replacements_of_all_jobs_compete_for_the_same_room(zones):
    zones.run("scontrol update NodeName=b[1-2],c[1-2] State=DRAIN Reason=later")
    first, second = serve(zones, 2), serve(zones, 2)
    zones.run("scontrol update NodeName=b1 State=RESUME")
    assert [drill(zones, job, "zone:a")["outcome"] for job in (first, second)] == [
        "replaced", "no_room"]


def test_the_simulator_replays_a_service_from_history(zones):
    job = zones.submit("sleep 1", "--replicas=3 --min-replicas=2 --across=zone")
    zones.finish(job)
    replay = json.loads(zones.out("berth", "sim", "--history", "--conf", zones.conf, "--json"))
    assert (replay["jobs"], replay["dropped"]) == (3, 0)


def test_bad_requests_are_refused_by_name(zones):
    for flags, cause in [
            ("--replicas=13", "only 12 of the 13 replicas fit"),
            ("--replicas=3 --within=rack", "only 2 of the 3 replicas fit with --within=rack"),
            ("--replicas=2 --within=rack --across=zone", "--within=rack and --across=zone"),
            ("--replicas=2 --across=pod", "there is no level pod"),
            ("--replicas=2 --across=numa", "numa is within a node"),
            ("--replicas=2 --min-replicas=3", "--min-replicas=3 is more than --replicas=2"),
            ("--min-replicas=2", "needs --replicas"),
            ("--replicas=2 --array=0-1", "no --array"),
            ("--replicas=5000", "at most 1024 replicas")]:
        assert cause in zones.refusal(f"sbatch {flags} --wrap true")
    assert "put %a in the name" in zones.run("sbatch --replicas=2 -o log --wrap true").stderr
    for failure, cause in [("zone:d", "only zone:a, zone:b, zone:c"), ("pod:a", "only zone, rack"),
                           ("volume:hom", "home"), ("a1", "is not KEY:NAME")]:
        assert cause in zones.refusal("berth", "drill", failure)


def test_a_refusal_names_the_rule_that_keeps_replicas_apart(zones):
    assert "only 3 of the 4 replicas fit with --apart=web@zone" in zones.refusal(
        "sbatch --replicas=4 --tag=web --apart=web@zone --wrap true")

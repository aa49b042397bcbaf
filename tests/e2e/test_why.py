"""`berth why`, on real clusters. Each remedy is checked by applying it."""

import getpass
import json
import shlex

import pytest

from harness import until
from machines import write_machine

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
    assert cluster.out("squeue", "-h", "-j", job, "-o", "%r").startswith(answer["reason"])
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
        until(lambda: why(cluster, job)["state"] == "RUNNING", f"job {job} to start")
    else:
        start = until(lambda: why(cluster, job)["expected_start"], "an estimate")
        submitted = int(cluster.out("squeue", "-h", "-j", job, "-o", "%V",
                                    env={"SLURM_TIME_FORMAT": "%s"}).split()[0])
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


# ---- Rules ----


def test_a_node_with_no_rack_label_is_named(start):
    cluster = start(RACKS + "NodeName=n5 CPUs=8 RealMemory=8192 Gres=gpu:a100:2 Labels=zone:a\n")
    occupy(cluster, "-w n[1-4] --gres=gpu:2")
    answer = explain(cluster, "--gpus=2 --within=rack --time=30")
    assert "n5 has no rack label, and so is in no rack." in answer["notes"]
    assert amounts(answer, "gpu") == {"rack:r1": (0, 2), "rack:r2": (0, 2)}
    assert at_once(answer) == ["--within=zone"]


def test_racks_that_have_each_lost_a_node(start):
    cluster = start(RACKS)
    cluster.run("scontrol update NodeName=n[1,3] State=DOWN Reason=switch")
    answer = explain(cluster, "--gpus=4 --within=rack --time=30")
    assert (answer["reason"], answer["cause"]) == ("ReqNodeNotAvail", "down")
    assert answer["summary"] == ("With --within=rack it needs nodes that are down or drained: "
                                 "n[1,3].")
    assert answer["domains"][0]["note"] == "1 node down or drained"
    assert answer["expected_start"] is None
    assert at_once(answer)[0] == "--within=zone"


def test_a_switch_that_is_down(start, scratch):
    (scratch / "topology.conf").write_text(
        "SwitchName=s1 Nodes=n[1-2]\nSwitchName=s2 Nodes=n[3-4]\nSwitchName=top Switches=s[1-2]\n")
    (scratch / "slurm.conf").write_text(RACKS + "TopologyPlugin=topology/tree\n")
    cluster = start(scratch / "slurm.conf")
    cluster.run("scontrol update NodeName=n[1-2] State=DOWN Reason=switch")
    occupy(cluster, "-w n3 --gpus=1")
    answer = explain(cluster, "-N2 --gpus-per-node=2 --within=switch --time=30")
    assert answer["reason"] == "Resources"
    assert amounts(answer, "gpu") == {"switch:s2": (3, 4), "switch:s1": (0, 4)}
    assert answer["domains"][1]["note"] == "2 nodes down or drained"
    assert at_once(answer) == ["--gpus-per-node=1", "--nodes=1"]


@pytest.fixture
def islands(start, scratch):
    """n1 has two pairs of linked V100s, and is labelled as having A100s."""
    xml = write_machine(scratch / "node.xml", {(0, 1): 1, (2, 3): 1})
    return start(f"""\
DefMemPerCPU=10
KillWait=1
NodeName=n1 Hwloc={xml} Labels=gpu:a100
NodeName=n2 CPUs=2 RealMemory=100 Labels=gpu:a100
PartitionName=main Nodes=ALL Default=YES
""")


def test_an_island_that_is_down(islands):
    islands.run("scontrol update NodeName=n1 GresDrain=island:1 Reason=nvlink")
    answer = explain(islands, "--gres=gpu:4 --time=30")
    assert answer["summary"] == "It needs nodes or devices that are down or drained: n1."
    assert answer["notes"] == ["n1 has these drained: gpu 2, gpu 3."]
    assert at_once(answer) == ["--gres=gpu:2"]


def test_two_free_gpus_in_different_islands(islands):
    islands.run("scontrol update NodeName=n1 GresDrain=gpu:3 Reason=ecc")
    occupy(islands, "--gres=gpu:2 --within=island")
    islands.run("scontrol update NodeName=n1 GresResume=ALL")
    occupy(islands, "--gres=gpu:1")
    clear(islands, 1)
    islands.run("scontrol update NodeName=n1 GresDrain=gpu:0 Reason=ecc")
    answer = explain(islands, "--gres=gpu:2 --within=island --time=30")
    assert "it needs 2 GPUs in one island, and host:n1 has 1 free" in answer["summary"]
    assert at_once(answer)[0] == "--within="


def test_a_label_that_a_discovered_fact_overrides(islands):
    occupy(islands, "-w n2 -c2")
    answer = explain(islands, "--constraint=gpu:a100 --time=30")
    assert answer["rules"] == ["--constraint=gpu:a100"]
    assert answer["notes"] == ["On n1, the label gpu:a100 (from slurm.conf) is overridden by "
                               "gpu:v100 (discovered by hwloc)."]


def test_a_volume_on_one_host(start):
    cluster = start(RACKS + "VolumeName=scratch Nodes=n2\n")
    holder = occupy(cluster, "-w n2 --gpus=2")
    answer = explain(cluster, "-N1 --gpus=1 --volume=scratch --time=30")
    assert answer["rules"] == ["--volume=scratch"]
    assert amounts(answer, "gpu") == {"host:n2": (0, 1)}
    assert [job["id"] for job in answer["jobs"]] == [holder]
    assert at_once(answer) == ["--volume="]


def test_contradictory_rules_in_a_held_job(start):
    cluster = start(RACKS)
    flags = "-N2 --within=rack --across=rack"
    assert "--across=rack" in cluster.refusal("sbatch", *flags.split(), "--wrap", "true")
    job = cluster.submit("true", "--hold -N3 --within=rack")
    answer = why(cluster, job)
    assert answer["cause"] == "hold" and answer["updates"] == []
    assert "--within=rack" in answer["notes"][0]


def test_a_soft_rule_runs_out_of_patience(split_racks):
    answer = explain(split_racks, "--gpus=4 --prefer-within=rack@10 --time=30")
    assert answer["cause"] == "preference"
    assert "holds out for --prefer-within=rack@00:10:00 for another " in answer["summary"]
    assert amounts(answer, "gpu") == {"rack:r1": (2, 4), "rack:r2": (2, 4)}
    assert at_once(answer)[0] == "--prefer-within=rack"

    job = occupy(split_racks, "--gpus=4 --prefer-within=rack@0:01")
    answer = why(split_racks, job)
    assert answer["span"] == "zone:a" and answer["rules"] == []
    assert answer["notes"][0].startswith("It does not meet --prefer-within=rack")


def test_a_range_of_nodes_shrinks_to_stay_in_a_rack(start):
    cluster = start(RACKS)
    answer = why(cluster, occupy(cluster, "--nodes=2-4 --gres=gpu:1 --within=rack"))
    assert answer["summary"] == "It runs on n[1-2], all in rack:r1, in partition main."
    assert answer["rules"] == ["--within=rack"]
    assert "It has 2 of up to 4 nodes." in answer["notes"]
    assert [(node["node"], len(node["gpus"])) for node in answer["nodes"]] == [("n1", 1), ("n2", 1)]


def test_two_jobs_that_would_overfill_an_uplink(start):
    cluster = start(RACKS + "DomainName=rack:r1 Bandwidth=100G\n")
    first = occupy(cluster, "-N4 --bandwidth=40G")
    answer = explain(cluster, "-N4 --bandwidth=40G --time=30")
    assert answer["rules"] == ["--bandwidth=40G"]
    assert amounts(answer, "bandwidth") == {"rack:r1": (20 * 10**9, 80 * 10**9)}
    assert [job["id"] for job in answer["jobs"]] == [first]
    assert at_once(answer) == ["--bandwidth=10G", "--nodes=2"]


def test_jobs_that_must_keep_apart(start):
    cluster = start(RACKS)
    occupy(cluster, "-w n1,n3 --tag=db")
    answer = explain(cluster, "--apart=db@rack --time=30")
    assert answer["rules"] == ["--apart=db@rack"]
    assert at_once(answer) == ["--apart=db@host"]


# ---- The queue ----


def test_the_domains_are_those_that_the_rules_leave(start):
    cluster = start(RACKS.replace("CPUs=8", "CPUs=8 Bandwidth=100G"))
    occupy(cluster, "-w n[1-2] --gres=gpu:2 --tag=db --bandwidth=25G")
    answer = explain(cluster, "--gpus=1 --near=db@rack --time=30")
    assert amounts(answer, "gpu") == {"rack:r1": (0, 1)}
    answer = explain(cluster, "-w n1 --bandwidth=90G --time=30")
    assert amounts(answer, "bandwidth") == {"host:n1": (75e9, 90e9)}
    assert answer["summary"] == (
        "There is room for it, but not with --nodelist=n1 and --bandwidth=90G: it needs 90G of "
        "bandwidth in one host, and host:n1 has 75G free.")
    text = cluster.out("berth", "why", cluster.submit("true", "-w n1 --gpus=1"))
    assert "Without --nodelist it starts now" in text


def test_a_job_is_not_said_to_use_what_it_waits_for(start):
    cluster = start(RACKS + "VolumeName=data Nodes=ALL Bandwidth=10G\n")
    holder = occupy(cluster, "--volume=data:8G")
    assert explain(cluster, "--volume=data:8G")["summary"].endswith(f"it is used by job {holder}.")


def test_a_shorter_job_would_backfill(start):
    cluster = start(RACKS)
    occupy(cluster, "-N3 --gres=gpu:2", time=150)
    large = cluster.submit("true", "-N4 --gres=gpu:2 --time=60")
    answer = explain(cluster, "--gpus=2 --time=4:00:00")
    assert (answer["reason"], answer["cause"]) == ("Priority", "booking")
    assert [(job["id"], job["role"]) for job in answer["jobs"]] == [(large, "booked")]
    assert answer["remedies"] == [
        {"options": ["--time=2:00:00"], "start_in": 0, "backfills": True, "preempts": 0}]


def test_healthy_nodes_are_never_called_unavailable(start):
    cluster = start(RACKS)
    jobs = [cluster.submit("sleep 600", "--exclusive -w n1 --time=10") for _ in range(4)]
    cluster.reach(jobs[0], "RUNNING")
    answers = [why(cluster, job) for job in jobs]
    assert [each["reason"] for each in answers] == ["None", "Resources", "Priority", "Priority"]
    assert "2 waiting jobs are ahead of it." in answers[3]["notes"]
    assert "--nodelist=n1" in answers[3]["rules"]


def test_another_partition_or_type_of_gpu(start):
    cluster = start(RACKS.replace("Nodes=ALL", "Nodes=n[1-2,5]") + """\
NodeName=n5 CPUs=8 RealMemory=8192 Gres=gpu:h100:2
PartitionName=spare Nodes=n[3-4]
PartitionName=theirs Nodes=n[3-4] AllowAccounts=others
""")
    occupy(cluster, "-N2 --gres=gpu:a100:2")
    answer = explain(cluster, "--gres=gpu:a100:2 --time=30")
    assert at_once(answer) == ["--partition=spare", "--gres=gpu:h100:2"]


def test_two_changes_where_neither_helps_alone(start):
    cluster = start(RACKS)
    occupy(cluster, "-N4 --gres=gpu:1 --mem=6G")
    answer = explain(cluster, "-N1 --gres=gpu:2 --mem=4G --time=30")
    assert at_once(answer) == ["--gres=gpu:1 --mem=2G"]


def test_a_limit_with_its_use(start):
    cluster = start(RACKS)
    cluster.run("sacctmgr -i add account team GrpTRES=gres/gpu=4")
    holder = occupy(cluster, "-A team --gpus=3")
    answer = explain(cluster, "-A team --gpus=2 --time=30")
    assert (answer["reason"], answer["cause"]) == ("AssocGrpGRES", "limit")
    assert {key: answer["limit"][key] for key in ("name", "limit", "in_use", "needed")} == {
        "name": "GrpTRES", "limit": 4, "in_use": 3, "needed": 2}
    assert [job["id"] for job in answer["jobs"]] == [holder]
    assert at_once(answer) == ["--gpus=1"]


def test_only_a_qos_that_the_user_has_is_offered(start):
    cluster = start(RACKS)
    cluster.run("sacctmgr -i add qos small MaxTRESPerJob=gres/gpu=1")
    cluster.run("sacctmgr -i add qos large,theirs")
    cluster.run("sacctmgr -i add account team")
    cluster.run(f"sacctmgr -i add user {getpass.getuser()} Account=team QOS=small,large")
    answer = explain(cluster, "-A team --qos=small --gpus=2 --time=30")
    assert answer["reason"] == "QOSMaxGRESPerJob"
    assert at_once(answer) == ["--qos=large", "--gpus=1"]


def test_a_smaller_job_could_claim_its_guarantee(start):
    cluster = start(RACKS)
    cluster.run("sacctmgr -i add account team GuaranteedTRES=gres/gpu=2")
    cluster.run("sacctmgr -i add account others")
    occupy(cluster, "-A others -N4 --gres=gpu:2 --no-requeue")
    job = cluster.submit("sleep 600", "-A team --gpus=4 --time=30")
    remedy = why(cluster, job)["remedies"][0]
    assert (remedy["options"], remedy["preempts"]) == (["--gpus=2"], 1)
    clear(cluster, job)
    occupy(cluster, "-A team --gpus=4 --gpus=2", time=30)


def test_nobody_passes_where_there_is_no_backfill(start):
    cluster = start(RACKS.replace("sched/backfill", "sched/builtin"))
    occupy(cluster, "--gpus=1")
    large = cluster.submit("true", "--gpus=8 --time=10")
    answer = explain(cluster, "--gpus=1 --time=1")
    assert (answer["reason"], answer["cause"]) == ("Priority", "queue")
    assert [(job["id"], job["role"]) for job in answer["jobs"]] == [(large, "ahead")]
    assert answer["remedies"] == []


def test_a_change_that_helps_only_while_the_job_keeps_its_place(start):
    cluster = start(RACKS)
    occupy(cluster, "-N3 --gres=gpu:2")
    first = cluster.submit("sleep 600", "--gpus=8 --time=120")
    cluster.submit("sleep 600", "--gpus=2 --time=120")
    answer = why(cluster, first)
    assert at_once(answer) == []
    assert "if it keeps its place in the queue" in cluster.out("berth", "why", first)
    assert answer["updates"][0]["command"][-1] == "TresPerJob=gpu:2"
    cluster.run(*answer["updates"][0]["command"])
    cluster.reach(first, "RUNNING")


def test_a_time_limit_that_the_partition_does_not_allow(start):
    cluster = start(RACKS.replace("Default=YES", "Default=YES MaxTime=100"))
    answer = explain(cluster, "--time=5:00:00")
    assert answer["summary"] == "It asks for 5:00:00, and partition main allows 1:40:00."
    assert at_once(answer) == ["--time=1:40:00"]


def test_licences(start):
    cluster = start(RACKS + "Licenses=matlab:3\n")
    holder = occupy(cluster, "-L matlab:2")
    answer = explain(cluster, "-L matlab:2 --time=30")
    assert amounts(answer, "matlab") == {"cluster": (1, 2)}
    assert [job["id"] for job in answer["jobs"]] == [holder]


def test_maintenance_ahead(start):
    cluster = start(RACKS)
    cluster.run("scontrol create reservation ReservationName=fix StartTime=now+100minutes "
                "Duration=60 Nodes=ALL Users=root Flags=MAINT")
    answer = explain(cluster, "--time=3:00:00")
    assert "would run into maintenance reservation fix" in answer["summary"]
    assert at_once(answer) == ["--time=1:30:00"]


def test_holds_dependencies_and_begin_times(start):
    cluster = start(RACKS)
    first = occupy(cluster, "")
    answer = explain(cluster, f"--dependency=afterok:{first}")
    assert answer["summary"] == f"It waits for job {first} to succeed."
    assert answer["jobs"][0]["role"] == "awaited" and answer["remedies"] == []

    doomed = cluster.submit("sleep 600", f"--dependency=afterok:{first}")
    clear(cluster, first)
    answer = why(cluster, doomed)
    assert answer["reason"] == "DependencyNeverSatisfied"
    cluster.run(*answer["updates"][0]["command"])
    cluster.reach(doomed, "RUNNING")

    assert at_once(explain(cluster, "--begin=now+1hour")) == ["--begin=now"]
    assert explain(cluster, "--hold")["updates"][0]["command"][:2] == ["scontrol", "release"]


def test_arrays(start):
    cluster = start(RACKS)
    array = cluster.submit("sleep 600", "--array=0-5%2")
    until(lambda: why(cluster, f"{array}_1")["state"] == "RUNNING")
    answer = why(cluster, array)
    assert (answer["job"], answer["reason"]) == (f"{array}_[2-5%2]", "JobArrayTaskLimit")
    assert [job["job"] for job in answer["jobs"]] == [f"{array}_0", f"{array}_1"]


def test_the_component_that_does_not_fit(split_racks):
    answer = explain(split_racks, "--time=30 -c1 : --gpus=4 --within=rack")
    assert "component 1 needs 4 GPUs in one rack" in answer["summary"]
    assert (answer["remedies"][0]["component"], at_once(answer)[0]) == (1, "--within=zone")


def test_preemption_as_a_remedy_and_in_progress(start):
    cluster = start(RACKS.replace("Default=YES", "Default=YES GraceTime=600") + """\
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
PartitionName=owner Nodes=ALL PriorityTier=2
""")
    victim = occupy(cluster, "-N4 --gres=gpu:2")
    job = cluster.submit("sleep 600", "--gpus=1 --time=30")
    answer = why(cluster, job)
    assert answer["remedies"] == [
        {"options": ["--partition=owner"], "start_in": 600, "backfills": False, "preempts": 1}]
    assert cluster.show("job", victim)["PreemptTime"] == "None"

    cluster.run(*answer["updates"][0]["command"])
    answer = why(cluster, job)
    assert answer["cause"] == "preempting"
    assert [(each["id"], each["role"]) for each in answer["jobs"]] == [(victim, "preempted")]

    cluster.run("scancel", "--batch", "--signal=KILL", victim)
    cluster.reach(job, "RUNNING")
    assert [each["id"] for each in why(cluster, job)["jobs"]] == [victim]


# ---- Other jobs ----


def test_weights_explain_a_running_job(start):
    cluster = start(RACKS.replace("Default=YES", "Default=YES NodeWeights=n3:0"))
    notes = why(cluster, occupy(cluster, "--gpus=2"))["notes"]
    assert "It has the nodes of lowest weight (0) in partition main." in notes
    notes = why(cluster, occupy(cluster, "--gpus=2"))["notes"]
    assert "It has nodes of weight 1. Lighter ones (n3) go first where they will do." in notes


def test_how_a_job_ended_is_known_after_it_is_forgotten(start):
    cluster = start(RACKS + "MinJobAge=1\n")
    job = cluster.submit("exit 3")
    cluster.finish(job)
    summary = why(cluster, job)["summary"]
    assert summary.startswith("It exited with status 3, after ") and summary.endswith(" s on n1.")
    until(lambda: cluster.run("scontrol", "show", "job", job, status=None).returncode)
    assert why(cluster, job)["summary"] == summary


def test_what_is_not_one_job_is_refused(cluster):
    assert "there is no job 99" in cluster.refusal("berth why 99")
    for words in "", "1 2", "1,2", "1.0":
        assert "name one job" in cluster.refusal(f"berth why {words}")
    assert "banana" in cluster.refusal("berth why banana")

"""Rules about a job's nodes, as its user sees them: on labels, and on topology.conf."""

import json
import time

import pytest

from harness import until

FOREVER = "sleep 600"
TELL = 'echo "$BERTH_SPAN|$BERTH_RELAXED"'

RACKS = """
TopologyLevels=zone,rack
NodeName=a[1-2] CPUs=4 Gres=gpu:2 Labels=zone:z1,rack:r1
NodeName=b[1-2] CPUs=4 Gres=gpu:2 Labels=zone:z1,rack:r2
PartitionName=main Nodes=ALL Default=YES
"""

WIRED = """
NodeName=n[1-6] CPUs=1
PartitionName=main Nodes=ALL Default=YES
"""

TREE = """
SwitchName=leaf1 Nodes=n[1,3]
SwitchName=leaf2 Nodes=n[2,4] LinkSpeed=400
SwitchName=spine Switches=leaf[1-2]
SwitchName=eth Nodes=n[5-6]
"""


@pytest.fixture
def split(start):
    """Two free GPUs in each rack."""
    cluster = start(RACKS)
    cluster.blockers = [cluster.submit(FOREVER, f"-t 60 -w {node} -G2") for node in ("a1", "b1")]
    for job in cluster.blockers:
        cluster.reach(job, "RUNNING")
    return cluster


def wired(start, plugin, topology):
    cluster = start(WIRED)
    cluster.conf.with_name("topology.conf").write_text(topology)
    cluster.conf.write_text(f"TopologyPlugin=topology/{plugin}\n{WIRED}")
    cluster.run("scontrol reconfigure")
    return cluster


def test_a_job_for_one_rack_waits_until_its_rule_is_changed(split):
    job = split.submit(TELL, "-t 5 -G4 --within=rack")
    shown = until(lambda: (now := split.show("job", job)).get("SchedNodeList") and now)
    assert (shown["Reason"], shown["Rules"]) == ("Resources", "within=rack")
    assert "no level row" in split.refusal("scontrol", "update", f"JobId={job}", "Within=row")
    split.run("scontrol", "update", f"JobId={job}", "Within=zone")
    assert split.finish(job) == "COMPLETED|0:0"
    assert split.log(job).strip() == "zone:z1|"


def test_a_job_for_one_rack_starts_when_one_is_free(split):
    job = split.submit(TELL, "-t 5 -G4 --within=rack")
    split.run("scancel", split.blockers[1])
    assert split.finish(job) == "COMPLETED|0:0"
    assert split.log(job).strip() == "rack:r2|"


def test_patience_runs_out_and_what_was_given_up_outlives_a_crash(split):
    job = split.submit(f"{TELL}; {FOREVER}", "-t 5 -G4 --prefer-within=rack@0:03")
    split.reach(job, "RUNNING")
    assert until(lambda: split.log(job)).strip() == "zone:z1|--prefer-within=rack@00:00:03"
    before = split.show("job", job)
    assert "00:00:02" <= before["TopologyWait"]
    split.kill("controller")
    split.up()
    split.run("scontrol reconfigure")
    after = split.show("job", job)
    assert (after["Span"], after["Relaxed"]) == ("zone:z1", "prefer-within=rack@00:00:03")
    assert after["TopologyWait"] == before["TopologyWait"]


def test_srun_spreads_its_tasks_and_a_step_takes_no_rules(start):
    cluster = start(RACKS)
    nodes = cluster.out("srun -n4 --across=rack printenv SLURMD_NODENAME").split()
    assert sorted(node[0] for node in nodes) == list("aabb")
    job = cluster.submit("srun --within=rack true")
    assert cluster.finish(job).startswith("FAILED")
    assert "give it to sbatch" in cluster.log(job)
    assert "contradicts" in cluster.refusal("sbatch -N2 --within=rack --across=rack --wrap true")
    assert "DomainName=rack:r2 Nodes=b[1-2]" in cluster.out("scontrol show topology b1")


def test_a_tree_of_switches(start):
    cluster = wired(start, "tree", TREE)
    assert cluster.out("scontrol show topology").splitlines() == [
        "SwitchName=leaf1 Level=0 LinkSpeed=1 Nodes=n[1,3]",
        "SwitchName=leaf2 Level=0 LinkSpeed=400 Nodes=n[2,4]",
        "SwitchName=spine Level=1 LinkSpeed=1 Nodes=n[1-4] Switches=leaf[1-2]",
        "SwitchName=eth Level=0 LinkSpeed=1 Nodes=n[5-6]"]
    listed = json.loads(cluster.out("scontrol --json show topology n2"))["topology"]
    assert [(row["kind"], row["name"], row["level"]) for row in listed] == [
        ("switch", "leaf2", 0), ("switch", "spine", 1)]
    assert "a common switch" in cluster.refusal("sbatch -N5 --wrap true")

    cluster.run("scontrol update NodeName=n[1,5] State=DRAIN Reason=repair")
    assert cluster.out("srun -N2 --switches=1 printenv BERTH_SPAN").split() == ["switch:leaf2"] * 2
    job = cluster.submit(flags="-N4")
    assert cluster.show("job", job)["Reason"].startswith("ReqNodeNotAvail")


def test_segments_in_blocks(start):
    cluster = wired(start, "block", "BlockName=b1 Nodes=n[1,4]\nBlockName=b2 Nodes=n[2,5]\n"
                                    "BlockName=b3 Nodes=n[3,6]\nBlockSizes=2,4\n")
    assert "BlockName=b2 BlockIndex=1 Nodes=n[2,5] BlockSize=2" in cluster.out("scontrol show topo")
    whole = cluster.submit(TELL, "-N4 --segment=4")
    assert cluster.finish(whole) == "COMPLETED|0:0" and cluster.log(whole).strip() == "block4:b1|"
    cluster.run("scontrol update NodeName=n1 State=DRAIN Reason=repair")
    job = cluster.submit(flags="-N4 --segment=2")
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert cluster.account(job, "NodeList") == "n[2-3,5-6]"


def test_refusals_and_warnings_name_the_options_at_odds(start):
    cluster = start("TopologyLevels=zone,rack\n"
                    "NodeName=n1 CPUs=2 Labels=zone:a,rack:r1\n"
                    "NodeName=n2 CPUs=2 Labels=zone:a,rack:r2\n"
                    "VolumeName=nvme Nodes=n1\nPartitionName=main Nodes=ALL Default=YES\n")
    for flags, complaint in [
        ("--within=rack -w n[1-2]", "--nodelist names nodes in both rack:r1 and rack:r2"),
        ("--volume=nvme -w n2", "--nodelist names n2, which is ruled out by --volume=nvme"),
        ("--volume=nvme -C rack:r2", "is left by --constraint=rack:r2 and --volume=nvme"),
        ("--near=a@rack --apart=a@rack", "contradicts --apart=a@rack: leave one of them out"),
    ]:
        assert complaint in cluster.refusal(f"sbatch {flags} --wrap true")
    warning = cluster.run("sbatch -n2 --across=zone --wrap true").stderr
    assert "--across=zone spreads nothing: only one zone can hold any of the job" in warning
    assert not cluster.run("sbatch -n2 --across=rack --wrap true").stderr


@pytest.mark.parametrize("upheaval", ["reconfigure", "update NodeName=a1 Labels=power:p1", ""])
def test_the_wait_for_topology_outlasts_changes(split, upheaval):
    job = split.submit("true", "--gpus=4 --prefer-within=rack@10")
    until(lambda: split.out("squeue", "-h", "-j", job, "-o", "%r") == "Resources")
    since = time.time()
    until(lambda: time.time() > since + 2)
    if upheaval:
        split.run(f"scontrol {upheaval}")
    split.run(f"scontrol update JobId={job} PreferWithin=rack")
    split.finish(job)
    assert int(split.account(job, "TopologyWaitRaw")) >= 2


def test_a_switch_above_the_leaves_has_an_uplink_and_can_fail(start, scratch):
    (scratch / "topology.conf").write_text(
        "".join(f"SwitchName=leaf{n} Nodes=n{n}\n" for n in "123") +
        "SwitchName=left Switches=leaf[1-2]\nSwitchName=right Switches=leaf3\n"
        "SwitchName=top Switches=left,right\n")
    (scratch / "slurm.conf").write_text(
        "NodeName=n[1-3] CPUs=2\nDomainName=switch:left Bandwidth=10G\n"
        "PartitionName=main Nodes=ALL Default=YES\n")
    cluster = start(scratch / "slurm.conf")
    assert "which has 10G" in cluster.refusal("sbatch -N3 --bandwidth=25G --wrap true")
    assert "(2 nodes: n[1-2])" in cluster.out("berth drill switch:left")
    assert "name the switches below it" in cluster.refusal("berth drill switch:top")

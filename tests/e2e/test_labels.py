"""Labels: their sources, which of them holds, and what operators can change."""

import json
import os
import platform
import time

import pytest

from harness import Cluster, until
from machines import write_machine

SITE = """\
DefMemPerCPU=10
NodeName=n1 Hwloc={xml} Labels=rack:r1,gpu:a100 Features=old
NodeName=n2 CPUs=2 RealMemory=100 Labels=rack:r2
PartitionName=main Nodes=ALL Default=YES
"""


def labels(cluster, node):
    listed = json.loads(cluster.out("berth", "labels", node, "--json"))["labels"]
    return {f"{label['key']}:{label['value']}": label for label in listed}


def node_for(cluster, constraint):
    return cluster.out("srun", "-C", constraint, "printenv", "SLURMD_NODENAME")


def test_a_discovered_fact_overrides_a_label_and_both_are_shown(start, scratch):
    xml = write_machine(scratch / "node.xml", {(0, 1): 1})
    os.utime(xml, (0, time.time() - 7200))
    (scratch / "topology.conf").write_text("SwitchName=s1 Nodes=n[1-2]\n")
    (scratch / "slurm.conf").write_text(SITE.format(xml=xml) + "TopologyPlugin=topology/tree\n")
    cluster = start(scratch / "slurm.conf")
    found = labels(cluster, "n1")
    assert {name: label["source"] for name, label in found.items()} == {
        "arch:ppc64le": "hwloc", "numa_domains:2": "hwloc", "gpu:v100": "hwloc", "gpus:4": "hwloc",
        "gpu_link:nvlink": "hwloc", "switch:s1": "topology.conf", "rack:r1": "slurm.conf",
        "gpu:a100": "slurm.conf", "rdma_nics:1": "hwloc"}
    assert found["gpu:a100"]["overridden_by"] == "v100" and found["gpu:v100"]["age"] >= 7200
    assert "overridden by gpu:v100" in cluster.out("berth labels")
    assert set(labels(cluster, "n2")) == {"rack:r2", "switch:s1"}, "the real host says nothing"

    assert node_for(cluster, "gpu:v100&switch:s1") == "n1"
    for constraint, hint in [
            ("gpu:a100", "n1 has it from slurm.conf, but gpu:v100 (hwloc) overrides it"),
            ("rack:r9", "no node has the label rack:r9, only rack:r1, rack:r2"),
            ("rakc:r1", "did you mean rack?")]:
        assert hint in cluster.refusal("sbatch", "-C", constraint, "--wrap", "true")
    update = cluster.run("scontrol update NodeName=n1 Labels=gpu:t4")
    assert "gpu:v100 overrides it" in update.stderr
    assert "there is no node n3" in cluster.refusal("berth labels n[2-3]")


def test_an_operators_labels_take_effect_and_last(start, scratch):
    cluster = start(SITE.format(xml=write_machine(scratch / "node.xml")))
    assert cluster.refusal("sbatch -N2 --within=rack --wrap true")
    cluster.run("scontrol update NodeName=n2 Labels=rack:r1,power:b")
    waiting = cluster.submit("true", "--hold -N2 --within=rack -C rack:r1")
    cluster.kill("controller")
    cluster.up()
    cluster.run("scontrol reconfigure")
    cluster.run("scontrol", "release", waiting)
    assert cluster.finish(waiting) == "COMPLETED|0:0"
    found = labels(cluster, "n2")
    assert found["rack:r1"]["source"] == "operator" and found["rack:r1"]["user"]
    assert found["rack:r2"]["overridden_by"] == "r1"

    cluster.run("scontrol update NodeName=n2 Labels=rack:")
    assert set(labels(cluster, "n2")) == {"rack:r2", "power:b"}
    assert node_for(cluster, "rack:r2") == "n2"
    cluster.run("scontrol update NodeName=n2 Labels=")
    for bad in "rack", "rack:a|b", "host:x":
        assert "Labels" in cluster.refusal("scontrol", "update", "NodeName=n2", f"Labels=a:b,{bad}")
    assert set(labels(cluster, "n2")) == {"rack:r2"}


def test_an_operators_features_last_until_the_files_are_read_again(start, scratch):
    cluster = start(SITE.format(xml=write_machine(scratch / "node.xml")))
    cluster.run("scontrol update NodeName=n1 Features=new,ib")
    cluster.kill("controller")
    cluster.up()
    assert node_for(cluster, "new&ib") == "n1"
    assert "no node has the feature old" in cluster.refusal("sbatch -C old --wrap true")
    cluster.run("scontrol reconfigure")
    assert cluster.show("node", "n1")["AvailableFeatures"] == "old"


def test_a_real_agent_labels_its_node(scratch):
    cluster = Cluster(scratch, "NodeName=n1 NodeHostname=localhost RealMemory=100 Labels=arch:vax\n"
                               "PartitionName=main Nodes=ALL Default=YES\n")
    cluster.run("berth", "up", "--dir", cluster.dir, "--conf", cluster.conf)
    try:
        fact = f"arch:{platform.machine()}"
        assert until(lambda: labels(cluster, "n1").get(fact))["source"] == "agent"
        assert labels(cluster, "n1")["arch:vax"]["overridden_by"] == platform.machine()
        assert node_for(cluster, fact) == "n1"
    finally:
        cluster.down()


@pytest.mark.parametrize("command", ["labels", "drill host:n1", "why 1", "report usage", "token",
                                     "events"])
def test_berths_own_commands_keep_to_the_cluster_that_was_named(cluster, command):
    assert "elsewhere" in cluster.refusal(f"berth {command} -M elsewhere")
    assert "elsewhere" in cluster.refusal(f"berth {command}", env={"SLURM_CLUSTERS": "elsewhere"})

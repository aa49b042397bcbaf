"""sinfo. Expected text is that of Slurm 22.05, but for docs/reference/compatibility.md."""

import getpass
import json
import re

import pytest

from harness import until
from listings import MOMENT, lines, running
from users import NOBODY, needs_root

SITE = """\
ClusterName=four
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=1024
KillWait=2
NodeName=n[1-2] CPUs=4 RealMemory=16384 Gres=gpu:a100:2 Features=a100,ib
NodeName=n[3-4] CPUs=8 RealMemory=32768
PartitionName=main Nodes=n[1-4] Default=YES
PartitionName=gpu Nodes=n[1-2] MaxTime=7-0 DefaultTime=60
"""


@pytest.fixture(scope="module")
def site():
    """n1 is mixed, n2 draining, n3 idle and n4 drained."""
    with running(SITE) as cluster:
        cluster.reach(cluster.submit("sleep 600", "-N2 -n2 --gres=gpu:1"), "RUNNING")
        cluster.run("scontrol", "drain", "n2,n4", "Reason=bad fan in the chassis number 2")
        yield cluster


def test_default_listing(site):
    assert lines(site, "sinfo") == [
        "PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST",
        "main*        up   infinite      1   drng n2",
        "main*        up   infinite      1  drain n4",
        "main*        up   infinite      1    mix n1",
        "main*        up   infinite      1   idle n3",
        "gpu          up 7-00:00:00      1   drng n2",
        "gpu          up 7-00:00:00      1    mix n1"]


def test_summary_and_long(site):
    assert lines(site, "sinfo -s") == [
        "PARTITION AVAIL  TIMELIMIT   NODES(A/I/O/T) NODELIST",
        "main*        up   infinite          2/1/1/4 n[1-4]",
        "gpu          up 7-00:00:00          2/0/0/2 n[1-2]"]
    assert lines(site, "sinfo -l")[1:3] == [
        "PARTITION AVAIL  TIMELIMIT   JOB_SIZE ROOT OVERSUBS     GROUPS  NODES       STATE "
        "NODELIST",
        "main*        up   infinite 1-infinite   no       NO        all      1    draining n2"]


def test_by_node(site):
    assert lines(site, "sinfo -N -n n[1,3]") == [
        "NODELIST   NODES PARTITION STATE ", "n1             1     main* mix   ",
        "n1             1       gpu mix   ", "n3             1     main* idle  "]
    assert lines(site, "sinfo -Nl -n n4")[1:] == [
        "NODELIST   NODES PARTITION       STATE CPUS    S:C:T MEMORY TMP_DISK WEIGHT AVAIL_FE "
        "REASON              ",
        "n4             1     main*     drained 8       8:1:1  32768        0      1   (null) "
        "bad fan in the chass"]


def test_reasons(site):
    heading, row = lines(site, "sinfo -R")
    assert heading == "REASON               USER      TIMESTAMP           NODELIST"
    assert re.fullmatch(rf"bad fan in the chass {getpass.getuser():9.9} {MOMENT} n\[2,4\]", row)
    assert [row.split()[-2:] for row in lines(site, "sinfo -Rlh")] == [
        ["drng", "n2"], ["drain", "n4"]]


def test_nodes_share_a_line_unless_a_column_tells_them_apart(site):
    assert lines(site, "sinfo -h -o %N|%c|%m|%D") == ["n[1-4]|4+|16384+|4"]
    assert lines(site, "sinfo -h -l -o %c") == ["4-8"]
    assert lines(site, "sinfo -h -e -S -c -o %N|%c") == ["n[3-4]|8", "n[1-2]|4"]
    assert lines(site, "sinfo -h -S N -o %N|%G|%f") == [
        "n[1-2]|gpu:a100:2|a100,ib", "n[3-4]|(null)|(null)"]
    assert lines(site, "sinfo -h -o %3P|%L") == ["ma*|n/a", "gpu|1:00:00"]


@pytest.mark.parametrize("flags, nodes", [
    ("-t idle", "n[3-4]"), ("-t alloc", "n[1-2]"), ("-t MIX", "n1"), ("-t drain", "n[2,4]"),
    ("-t drng", "n2"), ("-t drained,mixed", "n[1,4]"), ("-t idle&drain", "n4"), ("-t down", ""),
    ("-t cloud,maint", ""), ("-d", ""), ("-r", "n[1-4]"), ("-p gpu", "n[1-2]"), ("-p other", "")])
def test_filters(site, flags, nodes):
    assert site.out(f"sinfo -h -o %N {flags}") == nodes


def test_a_partition_with_no_matching_nodes_keeps_its_line(site):
    assert lines(site, "sinfo -h -p gpu -t down") == ["gpu          up 7-00:00:00      0    n/a "]
    row, = lines(site, "sinfo -h -p gpu -t down -o %all")
    assert row.startswith("up|(null)|0|0|")


def test_every_field_of_the_help_works(site):
    text = site.out("sinfo --help").split("Fields of a node:")[1]
    fields = [word for word in text.split() if word[0] != "%"]
    for flag in ("-N", "-e", "-d"):
        rows = lines(site, "sinfo", flag, "-O", ",".join(f"{field}:|" for field in fields))
        assert len(rows) > 2 and {row.count("|") for row in rows} == {len(fields)}


def test_environment(site):
    assert lines(site, "sinfo -h", env={"SINFO_FORMAT": "%R", "SINFO_SORT": "R"}) == ["gpu", "main"]
    assert lines(site, "sinfo -h -o %R", env={"SINFO_PARTITION": "gpu"}) == ["gpu"]


@pytest.mark.parametrize("flags, message", [
    ("-t busy", 'Bad state string: "busy"'), ("-n n[2-1]", "2-1"), ("-S 1", "Invalid sort"),
    ("main", "Unrecognized option: main")])
def test_refusals(site, flags, message):
    result = site.run(f"sinfo {flags}", status=1)
    assert message in result.stderr and result.stdout == ""


def test_json(site):
    nodes = json.loads(site.out("sinfo --json"))["nodes"]
    assert [node["name"] for node in nodes] == ["n1", "n2", "n3", "n4"]
    expected = {"state": "mixed", "state_flags": ["DRAIN"], "partitions": ["main", "gpu"],
                "gres_used": "gpu:a100:1(IDX:0)", "alloc_cpus": 1, "idle_cpus": 3,
                "tres": "cpu=4,mem=16G,billing=4,gres/gpu=2,gres/gpu:a100=2"}
    assert {key: nodes[1][key] for key in expected} == expected
    assert len(json.loads(site.out("sinfo --json -p gpu"))["nodes"]) == 2


def test_calls_of_snakemake_open_ondemand_and_clustershell(site):
    assert lines(site, "sinfo -o %P") == ["PARTITION", "main*", "gpu"]
    assert lines(site, "sinfo", "-aho %F/%C") == [" 2/1/1/4/2/11/11/24"]
    rows = lines(site, "sinfo -ahNO nodehost:100,gres:512,gresused:512,statelong")
    assert {len(row) for row in rows} == {1144}
    assert rows[0].split()[1:] == ["gpu:a100:2", "gpu:a100:1(IDX:0)", "mixed"]
    assert sorted(row.split()[1] for row in lines(site, "sinfo -p gpu -ho '%c %f'")) == ["a100,ib"]
    assert lines(site, "sinfo -h -N -o %R -n n1") == ["main", "gpu"]
    assert lines(site, "sinfo -h -o %T -n n2") == ["draining"]


def test_calls_of_the_exporter(site):
    assert lines(site, "sinfo", "-h", "-o %R,%C") == [" main,2/11/11/24", " gpu,2/3/3/8"]
    assert lines(site, "sinfo", "-h", "-o %D,%T") == [
        " 1,draining", " 1,drained", " 1,mixed", " 1,idle"]
    rows = lines(site, "sinfo -h -N -O NodeList,AllocMem,Memory,CPUsState,StateLong")
    assert rows[0].split() == ["n1", "1024", "16384", "1/3/0/4", "mixed"]


def test_reservations_as_json(cluster):
    cluster.run("scontrol create reservation=repair start=now duration=30 nodes=n1 users=root")
    listed, = json.loads(cluster.out("sinfo -T --json"))["reservations"]
    assert (listed["name"], listed["node_list"]) == ("repair", "n1")


def test_a_silent_node_has_a_star(cluster):
    assert cluster.out("sinfo -h -n n2 -O gresused:") == "gpu:h100:0(IDX:N/A)"
    cluster.kill("n2")
    until(lambda: cluster.out("sinfo -h -d -o %N|%t") == "n2|idle*", "n2 to be missed")


@needs_root
def test_long_names_and_hidden_partitions(start):
    site = start("NodeName=a-long-node-name CPUs=1\nPartitionName=DEFAULT Nodes=ALL\n"
                 "PartitionName=a-long-partition Default=YES\nPartitionName=secret Hidden=YES\n"
                 "PartitionName=staff AllowGroups=root State=INACTIVE\n")
    assert lines(site, "sinfo -N", **NOBODY) == [
        "NODELIST          NODES         PARTITION STATE ",
        "a-long-node-name      1 a-long-partition* idle  "]
    assert lines(site, "sinfo -ah -o %R|%a", **NOBODY) == [
        "a-long-partition|up", "secret|up", "staff|inact"]

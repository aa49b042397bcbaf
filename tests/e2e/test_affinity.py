"""Volumes, bandwidth and tags, on a real emulated cluster."""

import json

SITE = """
TopologyLevels=rack
NodeName=DEFAULT CPUs=8 RealMemory=4096 Bandwidth=100G MemoryBandwidth=1T
NodeName=n[1-2] Labels=rack:r1
NodeName=n[3-4] Labels=rack:r2
DomainName=rack:r1 Bandwidth=100G
DomainName=rack:r2 Bandwidth=400G
VolumeName=scratch Nodes=n3
VolumeName=data Nodes=ALL Bandwidth=10G
PartitionName=main Nodes=ALL Default=YES
"""


def running(cluster, flags):
    job = cluster.submit("sleep 600", flags)
    cluster.reach(job, "RUNNING")
    return job


def waits(cluster, job):
    """A job that is submitted later has had its turn, so this one has too."""
    cluster.finish(cluster.submit("true", "-t1 --nice=100"))
    return cluster.state(job) == "PENDING"


def crash_and_reconfigure(cluster):
    cluster.kill("controller")
    cluster.up()
    cluster.run("scontrol", "reconfigure")


def test_a_volume_on_one_host(start):
    cluster = start(SITE)
    job = running(cluster, "--volume=scratch,data:4G")
    shown = cluster.show("job", job)
    assert (shown["NodeList"], shown["Volume"]) == ("n3", "scratch,data:4G")
    assert cluster.out("scontrol", "-o", "show", "volumes").splitlines() == [
        "VolumeName=scratch Nodes=n3 Bandwidth=UNLIMITED",
        "VolumeName=data Nodes=n[1-4] Bandwidth=10G AllocBandwidth=4G FreeBandwidth=6G",
    ]
    refusal = cluster.refusal("sbatch -N2 --volume=scratch --wrap=true")
    assert "volume scratch is reached only from n3" in refusal
    assert "did you mean data?" in cluster.refusal("sbatch --volume=date --wrap=true")
    warned = cluster.run("sbatch --volume=scratch:1G --wrap=true").stderr
    assert "volume scratch declares no Bandwidth" in warned


def test_two_jobs_whose_bandwidth_would_overfill_an_uplink(start):
    cluster = start(SITE)
    first = running(cluster, "-N4 --bandwidth=40G --mem-bandwidth=200G -t10")
    second = cluster.submit("sleep 600", "-N4 --bandwidth=40G -t10")
    local = running(cluster, "-N2 --bandwidth=20G -t10")
    assert cluster.show("job", local)["NodeList"] in ("n[1-2]", "n[3-4]")
    cluster.run("scancel", local)
    cluster.finish(local)

    crash_and_reconfigure(cluster)
    assert waits(cluster, second) and cluster.show("job", second)["Reason"] == "Resources"
    node = cluster.show("node", "n1")
    assert (node["Bandwidth"], node["AllocBandwidth"]) == ("100G", "40G")
    assert (node["MemoryBandwidth"], node["AllocMemoryBandwidth"]) == ("1T", "200G")
    uplink = json.loads(cluster.out("scontrol --json show uplinks rack:r1"))["uplinks"][0]
    assert (uplink["alloc_bandwidth"], uplink["free_bandwidth"]) == (80e9, 20e9)

    cluster.run("scancel", first)
    cluster.reach(second, "RUNNING")
    refusal = cluster.refusal("sbatch -N4 --bandwidth=60G --wrap=true")
    assert "needs 120G of the uplink of rack:r1, which has 100G" in refusal


def test_attempts_that_shared_an_uplink_are_marked(start):
    cluster = start(SITE)
    first, local = running(cluster, "-N2 -w n[1,3]"), running(cluster, "-N2 -w n[1-2]")
    assert "SharedUplink" not in cluster.show("job", first)
    cluster.kill("controller")
    cluster.up()
    second = cluster.submit("true", "-N2 -w n[2,4]")
    cluster.finish(second)
    crash_and_reconfigure(cluster)
    marks = [cluster.show("job", job).get("SharedUplink") for job in (first, local, second)]
    assert marks == ["YES", None, "YES"]


def test_a_rate_that_nothing_declares_draws_a_warning(cluster):
    warned = cluster.run("sbatch --bandwidth=25G --mem-bandwidth=1T --wrap=true").stderr
    assert "--bandwidth has no effect" in warned and "--mem-bandwidth has no effect" in warned


def test_near_and_apart_outlast_a_crash(start):
    cluster = start(SITE)
    client = cluster.submit("sleep 600", "--near=db@rack --apart=db@host")
    assert waits(cluster, client) and cluster.show("job", client)["Reason"] == "Resources"
    running(cluster, "--tag=db -w n3")
    cluster.reach(client, "RUNNING")
    assert cluster.show("job", client)["NodeList"] == "n4"

    crash_and_reconfigure(cluster)
    intruder = cluster.submit("sleep 600", "--tag=db -w n4")
    assert waits(cluster, intruder)
    cluster.run("scancel", client)
    cluster.reach(intruder, "RUNNING")
    refusal = cluster.refusal("sbatch --near=db@host --apart=db@rack --wrap=true")
    assert "--near=db@host contradicts --apart=db@rack" in refusal


def test_a_waiting_job_can_be_untied(start):
    cluster = start(SITE)
    running(cluster, "--tag=db -N4 --volume=data:2G --bandwidth=50G")
    for flags, change in [
        ("--apart=db@rack", "Apart="),
        ("--near=web@rack", "Near=db@host"),
        ("--volume=data:5G", "Volume=data"),
        ("--bandwidth=60G", "Bandwidth=0"),
    ]:
        job = cluster.submit("true", flags)
        assert waits(cluster, job)
        cluster.run("scontrol", "update", f"JobId={job}", change)
        assert cluster.finish(job) == "COMPLETED|0:0"


def test_a_running_job_outlives_its_volume_and_a_narrower_uplink(start):
    cluster = start(SITE)
    job = running(cluster, "-N4 --volume=data:2G --bandwidth=40G --tag=db")
    waiting = cluster.submit("true", "--volume=data:5G")
    site = SITE.replace("VolumeName=data Nodes=ALL Bandwidth=10G\n", "")
    cluster.conf.write_text(site.replace("rack:r1 Bandwidth=100G", "rack:r1 Bandwidth=50G"))
    cluster.run("scontrol", "reconfigure")
    assert cluster.state(job) == "RUNNING"
    assert cluster.show("job", waiting)["Reason"] == "BadConstraints"
    uplink = cluster.show("uplink", "rack:r1")
    assert (uplink["AllocBandwidth"], uplink["FreeBandwidth"]) == ("80G", "0")
    assert waits(cluster, cluster.submit("true", "--apart=db@host"))


def test_a_nodes_bandwidth_in_json(start):
    cluster = start("NodeName=n1 CPUs=2 Bandwidth=100G MemoryBandwidth=24T\n"
                    "PartitionName=main Nodes=ALL Default=YES\n")
    cluster.reach(cluster.submit("sleep 600", "--bandwidth=25G --mem-bandwidth=8T"), "RUNNING")
    node, = json.loads(cluster.out("scontrol --json show node n1"))["nodes"]
    assert (node["bandwidth"], node["alloc_bandwidth"]) == (100e9, 25e9)
    assert (node["memory_bandwidth"], node["alloc_memory_bandwidth"]) == (24e12, 8e12)

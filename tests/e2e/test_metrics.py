"""`berth metric`, the fields that show what a job got of the topology, and the report on both."""

import json

from harness import until

SITE = """\
ClusterName=racks
KillWait=2
TopologyLevels=rack
NodeName=a[1-2] CPUs=2 RealMemory=4096 Labels=rack:a
NodeName=b[1-2] CPUs=2 RealMemory=4096 Labels=rack:b
DomainName=rack:a Bandwidth=100G
DomainName=rack:b Bandwidth=100G
PartitionName=main Nodes=ALL Default=YES DefMemPerCPU=100
"""

WAIT = "until [ -e go ]; do sleep 0.05; done"


def test_metrics_belong_to_an_attempt_and_outlive_the_controller(cluster):
    job = cluster.submit('berth metric step_time=9 loss=$((2 + ${SLURM_RESTART_COUNT:-0})) && '
                         f'srun berth metric step_time=0.25 && {WAIT}')
    until(lambda: cluster.account(job, "Metrics") == "step_time=0.25,loss=2")
    cluster.kill("controller")
    cluster.up()
    assert cluster.out("squeue", "-h", "-j", job, "-O", "Metrics:40") == "step_time=0.25,loss=2"

    cluster.run("scontrol", "requeue", job)
    until(lambda: cluster.account(job, "Metrics") == "step_time=0.25,loss=3")
    stale = {"SLURM_JOB_ID": str(job)}
    assert "not running that attempt" in cluster.refusal("berth metric loss=0", env=stale)
    (cluster.work / "go").touch()
    cluster.finish(job)
    attempts = json.loads(cluster.out("sacct", "-D", "--json", "-j", job))["jobs"]
    assert [attempt["metrics"]["loss"] for attempt in attempts] == [2, 3]


def test_json_tells_what_was_stored(cluster):
    job = cluster.submit("berth metric --json loss=0.5")
    cluster.finish(job)
    assert json.loads(cluster.log(job)) == {"id": job, "attempt": 0, "metrics": {"loss": 0.5}}


def test_a_bad_metric_is_refused_and_records_nothing(cluster):
    job = cluster.submit("sleep 600")
    cluster.reach(job, "RUNNING")
    assert "inside a job" in cluster.refusal("berth metric a=1")
    many = " ".join(f"m{i}=1" for i in range(33))
    for words, cause in [("", "give NAME=VALUE"), ("fast", "not NAME=VALUE"),
                         ("a=1 b=3ms", "without a unit"), ("a=nan", "a number"),
                         ("a=1 'b c=1'", "a metric's name"), (many, "at most 32")]:
        assert cause in cluster.refusal(f"berth metric {words}", env={"SLURM_JOB_ID": str(job)})
    assert cluster.account(job, "Metrics") == ""


def test_the_report_sets_the_wait_beside_the_step_time_of_each_span(start):
    cluster = start(SITE)
    assert "No job had a preference" in cluster.out("berth report topology")

    def train(step_time, flags, then="true"):
        return cluster.submit(f"berth metric step_time={step_time}; {then}",
                              f"-J train -N2 {flags}")

    for step_time in (1.0, 1.2, 2.0):
        cluster.finish(train(step_time, "--prefer-within=rack"))
    cluster.finish(cluster.submit("berth metric step_time=50", "-J other"))
    cluster.finish(cluster.submit("true", "-J silent"))

    for node in ("a1", "b1"):
        cluster.reach(cluster.submit("sleep 600", f"-w {node} -c2"), "RUNNING")
    patient = train(1.5, "--prefer-within=rack@0:02")
    cluster.finish(patient)
    span, wait, relaxed = cluster.account(patient, "Span,TopologyWait,Relaxed").split("|")
    assert span == "cluster" and wait >= "00:00:01" and "--prefer-within=rack" in relaxed

    pair = [train(3, "--bandwidth=10G", WAIT) for _ in range(2)]
    for job in pair:
        cluster.reach(job, "RUNNING")
    (cluster.work / "go").touch()
    for job in pair:
        cluster.finish(job)
        assert cluster.account(job, "SharedUplink") == "YES"

    groups = json.loads(cluster.out("berth report topology --json"))["groups"]
    assert [group["name"] for group in groups] == ["train", "other"]
    rows = groups[0]["spans"]
    assert [(row["span"], row["shared_uplink"], row["runs"], row["relaxed"],
             row["metrics"]["step_time"]["median"]) for row in rows] == [
        ("rack", False, 3, 0, 1.2), ("cluster", False, 1, 1, 1.5), ("cluster", True, 2, 0, 3)]
    assert rows[0]["mean_topology_wait"] == 0 < rows[1]["mean_topology_wait"]
    assert "step_time=1.5 (+25.0%)" in cluster.out("berth report topology")

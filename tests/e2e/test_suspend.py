"""`scontrol suspend` and `resume`, as the queue and the history show them. That the processes
stand still is in test_containment.py."""

import json
from datetime import datetime, timedelta

from harness import until
from users import needs_root


def test_the_time_limit_stops_counting(cluster):
    job = cluster.submit("echo ready; sleep 600", "--time=10")
    until(lambda: cluster.log(job))
    cluster.run("scontrol", "suspend", job)
    assert cluster.out("squeue -h -t S -o %t") == "S"

    # It has two seconds left, and is still there after four.
    shown = cluster.show("job", job)
    end = datetime.fromisoformat(shown["SuspendTime"]) + timedelta(seconds=3)
    cluster.run("scontrol", "update", f"JobId={job}", f"EndTime={end.isoformat()}")
    until(lambda: cluster.account(job, "Suspended") >= "00:00:04")
    assert cluster.state(job) == "SUSPENDED"
    assert cluster.show("job", job)["RunTime"] == shown["RunTime"]

    cluster.run("scontrol", "resume", job)
    assert cluster.finish(job).startswith("TIMEOUT")
    assert cluster.account(job, "Suspended") >= "00:00:04"


def test_json_has_the_time_that_it_ran(cluster):
    job = cluster.submit("sleep 600")
    until(lambda: int(cluster.account(job, "ElapsedRaw")))
    cluster.run("scontrol", "suspend", job)
    listed, = json.loads(cluster.out("squeue --json"))["jobs"]
    assert listed["pre_sus_time"] == int(cluster.show("job", job)["SecsPreSuspend"]) > 0


def test_the_plan_expects_a_suspended_job_to_end_later(cluster):
    first = cluster.submit("sleep 600", "-N2 --exclusive --time=10")
    second = cluster.submit("true", "-N2")

    def expected():
        return cluster.out("squeue", "-h", "-j", second, "-o", "%S")

    before = until(lambda: expected() != "N/A" and expected())
    cluster.run("scontrol", "suspend", first)
    until(lambda: before < expected() != "N/A")
    assert cluster.out("squeue", "-h", "-j", first, "-o", "%l") == "10:00"
    assert "pending" in cluster.refusal("scontrol", "suspend", second)
    assert "not running" in cluster.refusal("scontrol", "suspend", first)

    cluster.run("scontrol", "requeue", first)
    assert cluster.finish(second) == "COMPLETED|0:0"
    assert cluster.show("job", first)["Reason"] == "JobHeldAdmin"


def test_a_step_waits_for_the_resumption(cluster):
    job = cluster.submit("sleep 600")
    cluster.reach(job, "RUNNING")
    assert "not suspended" in cluster.refusal("scontrol", "resume", job)
    cluster.run("scontrol", "suspend", job)
    with cluster.spawn(f"srun --jobid={job} --overlap echo ran") as step:
        assert "retrying" in step.stderr.readline()
        cluster.run("scontrol", "resume", job)
        assert step.stdout.read() == "ran\n"


@needs_root
def test_only_an_operator_may(cluster):
    job = cluster.submit("sleep 600", user=65534)
    cluster.reach(job, "RUNNING")
    assert "only an operator" in cluster.refusal("scontrol", "suspend", job, user=65534)
    cluster.run("scontrol", "suspend", job)
    assert "only an operator" in cluster.refusal("scontrol", "resume", job, user=65534)

"""The REST API, as a program uses it. tests/e2e/web.py validates each answer."""

import json

import pytest

from harness import until, written
from web import OPERATIONS, Api, resolved

SITE = """\
ClusterName=small
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=1024
KillWait=2
JobAcctGatherFrequency=1
TopologyLevels=rack
NodeName=n1 CPUs=4 RealMemory=16384 Gres=gpu:a100:2 Labels=rack:r1
NodeName=n2 CPUs=4 RealMemory=16384 Gres=gpu:h100:2 Labels=rack:r2
PartitionName=main Nodes=n[1-2] Default=YES
"""
AWKWARD = "<b>\"it's\"\\\n\x1b[31m é"


@pytest.fixture
def api(start):
    return Api.start(start(SITE))


def test_the_routes_are_those_of_the_description(api):
    described = {
        (method, path, "open" if operation.get("security") == [] else "token",
         frozenset(resolved(each)["name"] for each in operation.get("parameters", [])
                   if resolved(each)["in"] == "query"))
        for (method, path), operation in OPERATIONS.items()}
    rows = [line.split() for line in api.cluster.out("berth-web --routes").splitlines()]
    assert described == {(*row[:3], frozenset(row[3].split(",") if row[3:] else []))
                         for row in rows}
    served = Api(api.cluster, None).get("openapi.json")
    assert {path for _, path in OPERATIONS} == set(served["paths"])
    assert "no such route" in api.refusal(404, "GET", "/api/v2/jobs")
    assert "GET, POST" in api.refusal(405, "PUT", "jobs")
    assert "no parameter 'usr'" in api.refusal(400, "GET", "jobs?usr=me")
    assert "twice" in api.refusal(400, "GET", "jobs?user=a&user=b")


def test_a_job_is_previewed_submitted_explained_changed_and_cancelled(api):
    cluster = api.cluster
    first = api.submit('echo "$1 $A"; echo oops >&2; exec sleep 600', "-G4 -N2 -t10 -e err",
                       arguments=["one"], environment={"A": "two", "PATH": "/bin"})
    cluster.reach(first, "RUNNING")
    shown = api.get(f"jobs/{first}")
    assert [(each["node"], each["gpus"]) for each in shown["placement"]] == [
        ("n1", [0, 1]), ("n2", [0, 1])]
    assert (shown["gpus"], shown["time_limit"], shown["work_dir"]) == (4, 600, str(cluster.work))
    written(cluster.work / "err")
    assert api.get(f"jobs/{first}/log")["text"] == "one two\n"
    assert api.get(f"jobs/{first}/log?stream=stderr")["text"] == "oops\n"
    assert until(lambda: api.get(f"jobs/{first}/use")["points"])[0]["seconds"] > 0

    body = {"script": "#!/bin/sh\n#SBATCH -G1 -t5\ntrue\n"}
    preview = api.call("POST", "jobs/preview", body)
    assert preview["expected_start"] >= shown["start_time"] + 600 and preview["gpus"] == 1
    second = api.call("POST", "jobs", body, status=201)["id"]
    assert second == first + 1
    why = api.get(f"jobs/{second}/why")
    assert why["reason"] == "Resources"
    assert why.keys() == json.loads(cluster.out(f"berth why --json {second}")).keys()
    until(lambda: [job["id"] for job in api.get("plan")["planned"]] == [second])
    assert [job["id"] for job in api.get("plan")["running"]] == [first]
    assert api.get("drill?fail=rack:r1") == json.loads(cluster.out("berth drill --json rack:r1"))
    assert "has not started" in api.refusal(409, "GET", f"jobs/{second}/log")

    api.call("POST", f"jobs/{second}/hold")
    api.call("PATCH", f"jobs/{second}", {"TimeLimit": "3"})
    assert [api.get(f"jobs/{second}")[key] for key in ("reason", "time_limit")] == [
        "JobHeldAdmin", 180]
    assert "Colour" in api.refusal(400, "PATCH", f"jobs/{second}", {"Colour": "red"})
    api.call("POST", f"jobs/{second}/release")
    api.call("DELETE", f"jobs/{first}")
    assert cluster.finish(second) == "COMPLETED|0:0"
    assert api.ids("history?state=cancelled") == [first]
    api.refusal(404, "GET", "jobs/999")
    api.refusal(404, "DELETE", "jobs/999")
    api.refusal(400, "GET", "jobs/x")


def test_listings_filter_search_sort_and_page(api):
    jobs = [api.submit(options=f"-H -J {name} -c{cpus} --comment=no{cpus}")
            for name, cpus in (("beta", 1), ("Alpha", 3), ("gamma", 2))]
    running = api.submit("sleep 600", "-w n2")
    api.cluster.reach(running, "RUNNING")
    assert api.ids("jobs") == [*jobs, running]
    assert api.ids("jobs?sort=name&state=PD") == [jobs[1], jobs[0], jobs[2]]
    assert api.ids("jobs?sort=-cpus&offset=1&limit=1") == [jobs[2]]
    assert api.ids("jobs?sort=state&limit=1") == api.ids("jobs?node=n2") == [running]
    assert api.ids("jobs?search=ALPHA+no3") == [jobs[1]]
    assert api.ids("jobs?user=stranger") == api.ids("jobs?partition=other") == []
    page = api.get("jobs?state=running&limit=0")
    assert (page["total"], page["counts"]) == (1, {"PENDING": 3, "RUNNING": 1})
    page = api.get("history?limit=3")
    assert api.ids(f"history?limit=3&cursor={page['next']}") == [running]
    for query in "limit=-1", "limit=10001", "sort=luck", "state=tired":
        api.refusal(400, "GET", f"jobs?{query}")


def test_a_long_listing_is_in_order_and_has_each_change_at_once(api):
    script = "for i in $(seq 700); do sbatch -QH -J j$((i * 37 % 701)) --wrap true; done"
    api.cluster.run("sh", "-c", script)
    names = [job["name"] for job in api.get("jobs")["jobs"]]
    assert [job["name"] for job in api.get("jobs?sort=-name&offset=5&limit=10")["jobs"]] == sorted(
        names, reverse=True)[5:15]
    for job in range(1, 6):
        api.cluster.run("scancel", job)
        assert api.ids("jobs?state=CA") == list(range(1, job + 1))


def test_nodes_show_holders_and_stranded_gpus(api):
    job = api.submit("sleep 600", "-w n1 -G1 -c4 -A vision")
    api.cluster.reach(job, "RUNNING")
    api.call("POST", "nodes/n2/drain", {"reason": "fan"})
    chart = api.get("nodes")
    assert [[(gpu["state"], gpu["jobs"]) for gpu in node["gpus"]] for node in chart["nodes"]] == [
        [("used", [job]), ("stranded", [])], [("unavailable", []), ("unavailable", [])]]
    assert chart["jobs"][str(job)]["account"] == "vision"
    assert (chart["levels"], chart["nodes"][1]["labels"]["rack"]) == (["rack"], "r2")
    assert (chart["nodes"][1]["flags"], chart["nodes"][1]["reason"]) == (["drain"], "fan")
    api.call("POST", "nodes/n2/resume")
    assert api.get("nodes")["nodes"][1]["gpus"][0]["state"] == "free"
    partition, = api.get("partitions")["partitions"]
    assert (partition["gpus"], partition["gpus_held"], partition["nodes"]) == (4, 1, "n[1-2]")


def test_accounts_sum_up_their_tree_and_promtool_takes_the_metrics(api):
    cluster, me = api.cluster, api.get("me")["user"]
    for change in ("add account science GrpTRES=gres/gpu=3",
                   "add account vision Parent=science GuaranteedTRES=gres/gpu=2",
                   f"add user {me} Account=vision"):
        cluster.run(f"sacctmgr -i {change}")
    cluster.reach(api.submit("sleep 600", "-G2 -A vision"), "RUNNING")
    api.submit(options="-H -G1 -A vision --array=1-5")
    job = api.submit(options=["-H", "-J", AWKWARD, "--comment", AWKWARD, "-A", 'a"b\\c'])
    assert [api.get(f"jobs/{job}")[key] for key in ("name", "comment")] == [AWKWARD] * 2
    with api.open("GET", "jobs") as response:
        assert response.read().decode("ascii").strip().isprintable()

    teams = {team["name"]: team for team in api.get("accounts")["accounts"]}
    assert (teams["vision"]["guaranteed"], teams["science"]["limit"]) == ({"gpu": 2}, {"gpu": 3})
    assert [teams["science"][key]["gpu"] for key in ("used", "waiting")] == [2, 5]
    assert (teams["vision"]["parent"], teams["vision"]["pending_jobs"]) == ("science", 5)
    metrics = api.get("/metrics")
    assert 'berth_account_gpus_used{account="vision"} 2\n' in metrics
    assert 'berth_account_jobs_pending{account="a\\"b\\\\c"} 1\n' in metrics
    cluster.run("promtool check metrics", input=metrics)


def test_a_job_counts_under_each_of_its_types_of_gpu(api):
    job = api.submit("sleep 600", "-A mixed -N2 -G3")
    api.cluster.reach(job, "RUNNING")
    used, = (team["used"] for team in api.get("accounts")["accounts"] if team["name"] == "mixed")
    assert (used["gpu"], sorted([used["gpu:a100"], used["gpu:h100"]])) == (3, [1, 2])
    assert api.get(f"jobs/{job}")["gpu_type"] == "a100,h100"


def test_a_key_makes_one_job_whatever_restarts(api):
    key = {"Idempotency-Key": "run 7"}
    job = api.submit(options="-H", headers=key)
    api.cluster.kill("controller")
    api.cluster.kill("@web")
    api.cluster.up()
    assert api.submit(options="-H", headers=key) == job
    assert f"made job {job}" in api.refusal(409, "POST", "jobs", {"script": "#!/bin/sh\n"}, key)
    assert api.ids("jobs") == [job]


def test_a_submission_takes_nothing_from_the_server(start):
    cluster = start()
    cluster.env.update(SBATCH_JOB_NAME="leaked", SERVER_SECRET="leaked")
    api = Api.start(cluster)
    hosts = cluster.work / "hosts"
    hosts.write_text("n1\n")
    for option in f"--nodelist={hosts}", f"--nodefile={hosts}", f"--exclude={hosts}":
        assert "not a list of nodes" in api.refusal(400, "POST", "jobs", {
            "script": f"#!/bin/sh\n#SBATCH {option}\n"})
    for body, complaint in (
            ({"options": f"--export-file={hosts}"}, "no file can be read"),
            ({"options": str(hosts)}, "not an option"), ({"options": "--wait"}, "--wait"),
            ({"options": "--help"}, "--help"), ({"options": "--tiem=5"}, "--tiem"),
            ({"options": "-p other"}, "other"), ({"options": [7]}, "options: expected a string"),
            ({"work_dir": "here"}, "absolute"), ({"scirpt": ""}, "scirpt"),
            ({"script": "true"}, "#!")):
        assert complaint in api.refusal(400, "POST", "jobs", {"script": "#!/bin/sh\n", **body})
    job = api.submit("/usr/bin/env")
    cluster.finish(job)
    assert "SLURM_JOB_NAME=sbatch" in cluster.log(job) and "leaked" not in cluster.log(job)


def test_a_log_is_read_in_ranges_and_after_its_job_is_history(start):
    api = Api.start(start(SITE + "MinJobAge=1\n"))
    job = api.submit(r"printf 'ab€cd\377\000€'")
    until(lambda: not api.ids("jobs"), "the job to leave memory")
    assert api.get(f"jobs/{job}")["state"] == "COMPLETED"
    assert api.get(f"jobs/{job}/use")["points"] == []
    text, offset = "", 0
    while offset < 12:
        part = api.get(f"jobs/{job}/log?offset={offset}&length=4")
        text, offset = text + part["text"], part["next"]
    assert text == "ab€cd\ufffd\0€"
    tail = api.get(f"jobs/{job}/log?length=9")
    assert (tail["offset"], tail["size"], tail["text"]) == (5, 12, "cd\ufffd\0€")
    (api.cluster.work / f"slurm-{job}.out").unlink()
    assert "No such file" in api.refusal(404, "GET", f"jobs/{job}/log")

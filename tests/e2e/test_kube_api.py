"""berth-kube against an API server that misbehaves on cue. tests/kube has a real one."""

import signal
import subprocess

import pytest

from etcd import Etcd
from harness import PATIENCE, clean_environment, until
from kube_mock import PODS, MockApi
from standby_site import StandbySite

NODE = {"metadata": {"name": "a"}, "status": {"allocatable": {
    "cpu": "8", "memory": "8Gi", "pods": "10", "nvidia.com/gpu": "1"}}}


def pod(name, resource="nvidia.com/gpu", version="1", **spec):
    return {"metadata": {"name": name, "namespace": "team", "uid": f"uid-{name}",
                         "resourceVersion": version},
            "spec": {"schedulerName": "berth", **spec,
                     "containers": [{"resources": {"requests": {resource: "1"}}}]}}


def odd(name, **options):
    """berth-kube answers such a pod by itself, which shows that it has seen it."""
    return pod(name, "example.com/fpga", **options)


@pytest.fixture
def mock(scratch):
    with MockApi(scratch) as server:
        yield server
        server.shutdown()


@pytest.fixture
def bridge(mock, scratch):
    """bridge(flags...) starts berth-kube, with no controller unless a flag names one."""
    env = {**clean_environment(), "HOME": str(scratch), "KUBECONFIG": "", "no_proxy": "*",
           "BERTH_RUN_DIR": str(scratch)}
    env.pop("KUBERNETES_SERVICE_HOST", None)
    started = []

    def start(*flags, **options):
        started.append(subprocess.Popen(["berth-kube", *flags], env=env, text=True, **options))
        return started[-1]

    yield start
    running = [process for process in started if process.poll() is None]
    for process in running:
        process.terminate()
    assert all(process.wait(PATIENCE) == 0 for process in running)


def explained(mock, name):
    return until(lambda: mock.made(f"/pods/{name}/status"), f"{name}'s explanation")[0]


def test_lists_are_paged_and_begun_again_when_a_page_has_expired(mock, bridge):
    mock.objects[PODS] = [odd(f"p{index}") for index in range(5)]
    mock.cue(lambda call: call.query.get("continue") == "at+4", 410)
    bridge(mock.kubeconfig())
    assert "example.com/fpga" in explained(mock, "p4").body["status"]["conditions"][0]["message"]
    assert [call.query.get("continue") for call in mock.made(PODS) if "limit" in call.query] == [
        None, "at+2", "at+4"] * 2
    until(lambda: len(mock.made("/events")) == 5, "an event for each")
    assert len(mock.made("/status")) == 5


def test_a_watch_resumes_from_its_bookmark_and_lists_again_after_410(mock, bridge):
    bridge(mock.kubeconfig())
    for event in ({"type": "ADDED", "object": odd("first", version="101")}, None,
                  {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "200"}}}, None):
        mock.events.put(event)
    assert explained(mock, "first").body["metadata"] == {"resourceVersion": "101"}
    until(lambda: len(mock.made(PODS)) == 4, "the third watch")
    mock.objects[PODS] = [odd("missed")]
    mock.events.put({"type": "ERROR", "object": {"code": 410, "message": "too old"}})
    explained(mock, "missed")
    assert [call.query.get("resourceVersion") for call in mock.made(PODS)[:5]] == [
        None, "100", "101", "200", None]


def test_429_is_waited_out(mock, bridge):
    mock.objects[PODS] = [odd("first")]
    mock.cue(lambda call: call.path == PODS, 429, Retry_After=1)
    bridge(mock.kubeconfig())
    explained(mock, "first")
    refused, repeated = mock.made(PODS)[:2]
    assert repeated.time - refused.time >= 0.99


def test_a_claim_that_is_listed_after_its_pod_is_not_called_missing(mock, bridge):
    claims = "/api/v1/persistentvolumeclaims"
    mock.objects = {
        PODS: [pod("reader", volumes=[{"persistentVolumeClaim": {"claimName": "c"}}]), odd("last")],
        claims: [{"metadata": {"name": "c", "namespace": "team"}, "spec": {"volumeName": "v"},
                  "status": {"phase": "Bound"}}],
        "/api/v1/persistentvolumes": [{"metadata": {"name": "v"}, "spec": {"nfs": {}}}]}
    mock.cue(lambda call: call.path == claims, 503)
    bridge(mock.kubeconfig())
    until(lambda: mock.made("/events"), "the other pod's event")
    assert not mock.made("/reader/status")


def test_a_rotated_token_is_taken_up(mock, bridge):
    bridge(mock.kubeconfig())
    until(lambda: len(mock.made(PODS)) == 2, "the watch")
    mock.token = "second"
    (mock.base / "token").write_text("second\n")
    mock.events.put({"type": "ADDED", "object": odd("first")})
    explained(mock, "first")


def test_certificates_are_shown_and_checked(mock, bridge):
    def check(*flags):
        process = bridge("--check", *flags, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        return process.communicate(timeout=PATIENCE)[0], process.returncode

    user = "{client-certificate: client.crt, client-key: client.key}"
    said, status = check(mock.kubeconfig(user))
    assert status == 0 and "every right" in said
    said, status = check(mock.kubeconfig(authority="client.crt"))
    assert status == 1 and "certificate" in said
    said, status = check()
    assert status == 1 and f"no kubeconfig at {mock.base}/.kube/config" in said


def test_a_binding_is_repeated_and_a_pod_lost_between_lists_frees_its_place(mock, bridge, start):
    cluster = start("NamespaceName=team Account=team\n")
    cluster.run("sacctmgr -i add account team")
    mock.objects = {"/api/v1/nodes": [NODE], PODS: [pod("first")],
                    "/api/v1/namespaces": [{"metadata": {"name": "team"}}]}
    for status in 429, 503:
        mock.cue(lambda call: call.path.endswith("/binding"), status)
    bridge(mock.kubeconfig(), f"--run-dir={cluster.dir}/run")
    assert until(lambda: mock.made("/events"), "the event")[0].body["reason"] == "Scheduled"
    assert [(call.body["metadata"]["uid"], call.body["target"]["name"])
            for call in mock.made("/binding")] == [("uid-first", "a")] * 3

    mock.objects[PODS] = [pod("second")]
    mock.events.put({"type": "ERROR", "object": {"code": 410, "message": "too old"}})
    until(lambda: mock.made("/second/binding"), "the second pod's binding")

    cluster.kill("controller")
    cluster.up()
    assert not (cluster.dir / "run/a.pid").exists(), "a node of Kubernetes' has no agent"


@pytest.mark.parametrize("row, nodes_used", [
    ("", 1), ("PartitionName=kube MaxTime=60", 1),
    ("PartitionName=kube PlacementPolicy=dominant", 3)])
def test_small_pods_leave_whole_nodes_free(mock, bridge, start, row, nodes_used):
    cluster = start(f"NamespaceName=team Account=team\nPlacementPolicy=dominant\n{row}\n")
    room = {**NODE["status"]["allocatable"], "nvidia.com/gpu": "8"}
    mock.objects = {"/api/v1/nodes": [{"metadata": {"name": name}, "status": {"allocatable": room}}
                                      for name in "abc"],
                    PODS: [pod(f"p{index}") for index in range(3)]}
    bridge(mock.kubeconfig(), f"--run-dir={cluster.dir}/run")
    until(lambda: len(mock.made("/binding")) == 3, "the bindings")
    assert len({call.body["target"]["name"] for call in mock.made("/binding")}) == nodes_used


def test_a_pod_whose_binding_was_called_off_is_followed_again(mock, bridge, start):
    cluster = start("NamespaceName=team Account=team\n")
    mock.objects = {"/api/v1/nodes": [NODE], PODS: [pod("first")]}
    bridge(mock.kubeconfig(), f"--run-dir={cluster.dir}/run")
    until(lambda: mock.made("/binding"), "the binding, which the mock does not carry out")
    mock.objects[PODS].append(pod("resident", nodeName="a"))
    mock.events.put({"type": "ERROR", "object": {"code": 410, "message": "too old"}})
    mock.events.put(None)
    explained(mock, "first")
    mock.events.put({"type": "MODIFIED", "object": pod("first", "cpu")})
    until(lambda: len(mock.made("/binding")) == 2, "the binding of the pod as it is now")


def test_commands_do_not_pretend_that_pods_have_users_or_measures(mock, bridge, start):
    cluster = start("NamespaceName=team Account=team\n")
    mock.objects = {"/api/v1/nodes": [NODE], PODS: [pod("first")]}
    bridge(mock.kubeconfig(), f"--run-dir={cluster.dir}/run")
    until(lambda: mock.made("/binding"), "the binding")
    assert cluster.out("squeue -h --account=team -o %u") == "kube:team"
    assert "--account" in cluster.refusal("sacct -u kube:team")
    report = cluster.out("seff 1")
    assert report.count("Efficiency: not measured") == 3 and "%" not in report


def test_a_group_is_completed_by_the_controller_that_takes_over(mock, bridge, scratch):
    def member(name):
        made = pod(name)
        made["metadata"]["labels"] = {"berth/group": "pair", "berth/group-size": "2"}
        return made

    def targets(name):
        return [call.body["target"]["name"] for call in mock.made(f"/{name}/binding")]

    site = StandbySite(scratch, Etcd(scratch / "etcd"),
                       extra="SlurmctldTimeout=2\nNamespaceName=team Account=team\n")
    mock.objects = {"/api/v1/nodes": [{**NODE, "metadata": {"name": name}} for name in "ab"],
                    PODS: [member("one"), member("two")]}
    try:
        site.up()
        bridge(mock.kubeconfig(), f"--run-dir={scratch}/n1/run")
        until(lambda: targets("one") and targets("two"), "the bindings")
        bound = member("one")
        bound["spec"]["nodeName"] = targets("one")[0]
        mock.events.put({"type": "MODIFIED", "object": bound})
        site.stop("ctl1", signal.SIGKILL)
        mock.events.put({"type": "ADDED", "object": pod("rival")})
        until(lambda: len(targets("two")) > 1, "the lost binding to be made again")
        explained(mock, "rival")
        assert len(set(targets("two"))) == 1 and not targets("rival")
        assert sorted(site.out("squeue -h -o %j:%t").split()) == ["pair:R", "rival:PD"]
    finally:
        site.down()

"""Whichever program stops, a group ends up whole or evicted, and no place is given twice."""

import os

import pytest

from apiserver import ROOT
from harness import until

POLICIES = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies"
POLICY_BINDINGS = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings"
WEBHOOKS = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
BINDING = {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"],
           "resources": ["pods/binding"]}


def await_binding_status(site, pod, status):
    path = site.path(pod) + "/binding?dryRun=All"
    binding = {"metadata": {"name": pod}, "target": {"name": "a"}}
    until(lambda: site.api.exchange("POST", path, binding)[0] == status, f"a binding's {status}")


def stall_binding(site, pod):
    """The server answers 500, since the webhook is at its own address and is not trusted."""
    site.api.call("POST", WEBHOOKS, {"metadata": {"name": "stall"}, "webhooks": [{
        "name": "stall.test.invalid", "rules": [BINDING], "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "clientConfig": {"url": f"https://127.0.0.1:{site.api.port}/none"},
        "matchConditions": [{"name": "pod", "expression": f"request.name == '{pod}'"}]}]})
    site.extras.append(WEBHOOKS)
    await_binding_status(site, pod, 500)


def bind_partly(site):
    for name in "abc":
        site.node(name)
    pods = site.group("train", 3)
    stall_binding(site, pods[2])
    site.start()
    site.placed(*pods[:2])
    until(lambda: site.events(site.uid(pods[2]), "FailedBinding"), "the warning")
    return pods


@pytest.mark.parametrize("victim", ["berth-kube", "berthd", "both"])
def test_a_partly_bound_group_is_completed(site, victim):
    pods = bind_partly(site)
    if victim != "berthd":
        site.kill_bridge()
    if victim != "berth-kube":
        site.kill("controller")
        site.up()
    if victim != "berthd":
        site.start()
    site.waits(site.pod("rival", gpus=8))
    site.api.call("DELETE", WEBHOOKS)
    assert sorted(site.placed(*pods)) == ["a", "b", "c"]
    assert len({site.job_of(pod) for pod in pods}) == 1
    assert not site.node_of("rival")


def test_a_partly_bound_group_that_has_lost_a_pod_is_evicted(site):
    pods = bind_partly(site)
    uid = site.uid(pods[0])
    site.kill_bridge()
    site.delete(pods[2])
    site.start()
    site.gone(*pods)
    assert until(lambda: site.events(uid, "GroupFailed"), "the event")


def test_a_group_with_a_refused_binding_is_evicted(site):
    site.node("a")
    pods = site.group("refused", 2, gpus=4)
    site.create(POLICIES, "refuse", spec={
        "matchConstraints": {"resourceRules": [BINDING]},
        "validations": [{"expression": f"request.name != '{pods[1]}'", "message": "not this"}]})
    site.create(POLICY_BINDINGS, "refuse",
                spec={"policyName": "refuse", "validationActions": ["Deny"]})
    await_binding_status(site, pods[1], 422)
    uid = site.uid(pods[1])
    site.start()
    assert "not this" in until(lambda: site.events(uid, "FailedBinding"), "the warning")[0]
    site.gone(pods[0])
    assert site.placed(site.pod("whole", gpus=8)) == ["a"]


def test_what_happened_while_it_was_down_is_caught_up_with(site):
    site.node("a")
    site.start()
    site.placed(site.pod("ends", 4), site.pod("stays", 4))
    ends, stays = site.job_of("ends"), site.job_of("stays")
    explanation = site.waits(site.pod("odd", requests={"example.com/fpga": "1"}))
    until(lambda: site.events(site.uid("odd"), "FailedScheduling"))
    site.kill_bridge()
    site.set_status("ends", "Succeeded")
    site.pod("next", 4)
    site.start()
    assert site.placed("next") == ["a"]
    assert site.finish(ends) == "COMPLETED|0:0"
    assert site.state(stays) == "RUNNING"
    site.waits(site.pod("last"))
    assert site.events(site.uid("odd"), "FailedScheduling") == [explanation]


def test_it_outlasts_the_api_server(site):
    site.node("a")
    site.start()
    site.placed(site.pod("before", 4))
    job = site.job_of("before")
    site.auditor.pause()
    site.api.stop_server()
    site.api.start_server()
    site.auditor = site.auditor.successor()
    assert site.placed(site.pod("after", 4)) == ["a"]
    assert site.state(job) == "RUNNING"
    site.waits(site.pod("extra"))


def test_a_second_copy_stands_by_and_takes_over(site):
    site.node("a")
    site.start()
    site.placed(site.pod("first"))
    leader = site.bridge
    try:
        site.start()
        until(lambda: "another berth-kube" in site.bridge_log.read_text(), "it to stand by")
    finally:
        leader.kill()
        leader.wait()
    assert site.placed(site.pod("second")) == ["a"]


def start_as_a_pod(site, **options):
    (site.work / "token").write_text(site.api.account_token())
    (site.work / "ca.crt").write_text(site.api.authority.read_text())
    server = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(site.api.port)}
    site.start(f"--service-account={site.work}", env=server, **options)


def test_it_runs_as_its_deployment_would(site):
    site.api.kubectl("apply", "--dry-run=server", "-f", ROOT / "packaging/kubernetes")
    site.node("a")
    start_as_a_pod(site)
    assert site.placed(site.pod("first")) == ["a"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
def test_it_is_heard_as_the_kubernetes_user_and_no_other(site):
    site.work.parent.chmod(0o755)
    site.node("a")
    site.pod("first")
    start_as_a_pod(site, user="daemon")
    until(lambda: "KubernetesUser" in site.bridge_log.read_text(), "the refusal")
    assert not site.node_of("first")
    site.kill_bridge()
    start_as_a_pod(site, user="nobody")
    assert site.placed("first") == ["a"]


def test_check_finds_the_shipped_rights_enough_and_names_missing_ones(site):
    assert "every right" in site.out("berth-kube", "--check", f"--kubeconfig={site.kubeconfig}")
    nobody = site.api.write_kubeconfig("nobody", site.api.account_token("vision", "default"))
    assert "create pods/binding" in site.refusal("berth-kube", "--check", f"--kubeconfig={nobody}")

"""Where pods go."""

from collections import Counter

import pytest

from harness import until
from site_with_pods import HOST, RACK, ZONE

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def having(key, *values):
    return {"matchExpressions": [{"key": key, "operator": "In", "values": list(values)}]}


def beside(app, key, kind="podAffinity"):
    return {kind: {REQUIRED: [{"labelSelector": {"matchLabels": {"app": app}},
                               "topologyKey": key}]}}


def test_a_pod_is_a_job_from_its_start_to_its_end(site):
    site.node("a")
    site.start()
    good, bad, dropped = (site.pod(name, gpus=2) for name in ("good", "bad", "dropped"))
    assert site.placed(good, bad, dropped) == ["a"] * 3
    jobs = {pod: site.job_of(pod) for pod in (good, bad, dropped)}
    assert site.out("squeue", "-h", "-j", jobs[good], "-o", "%a %T %N") == "vision RUNNING a"
    assert until(lambda: site.events(site.uid(good), "Scheduled"), "the event")

    site.set_status(good, "Succeeded")
    site.set_status(bad, "Failed", containerStatuses=[
        {"name": "main", "image": "none", "imageID": "", "ready": False, "restartCount": 0,
         "state": {"terminated": {"exitCode": 3}}}])
    site.delete(dropped)
    assert site.finish(jobs[good]) == "COMPLETED|0:0"
    assert site.finish(jobs[bad]) == "FAILED|3:0"
    assert site.finish(jobs[dropped]).startswith("CANCELLED")
    assert site.placed(site.pod("whole", gpus=8)) == ["a"]


def test_the_explanation_is_in_kubectl_describe_and_berth_why(site):
    site.node("a")
    site.start()
    site.placed(site.pod("first", gpus=8))
    explanation = site.waits(site.pod("second"))
    assert "gpu" in explanation.lower()
    assert until(lambda: site.events(site.uid("second"), "FailedScheduling")) == [explanation]
    assert explanation in site.api.kubectl("describe", "pod", "-n", "vision", "second")
    assert "gpu" in site.out("berth", "why", site.out("squeue -h -t PD -o %i")).lower()


def test_pods_of_other_schedulers_count_and_are_left_alone(site):
    site.node("a")
    site.pod("strangers/resident", gpus=6, nodeName="a", schedulerName="default-scheduler")
    site.pod("not-ours", schedulerName="default-scheduler")
    site.start()
    assert site.placed(site.pod("small", gpus=2)) == ["a"]
    site.waits(site.pod("big", gpus=3))
    site.delete("strangers/resident")
    assert site.placed("big") == ["a"]
    assert "conditions" not in site.get("not-ours")["status"]


def test_a_burst_fills_the_nodes_and_no_more(site):
    for index in range(6):
        site.node(f"n{index}", cpu="7")
    site.start()
    pods = [site.pod(f"p{index}", requests={"cpu": "1"}) for index in range(60)]
    until(lambda: sum(map(bool, map(site.node_of, pods))) == 42, "every CPU to be taken")
    site.waits(pods[-1])


def test_init_containers_and_overhead_are_counted(site):
    site.node("a", cpu="4")
    site.create("/apis/node.k8s.io/v1/runtimeclasses", "heavy", handler="heavy",
                overhead={"podFixed": {"cpu": "1"}})
    site.start()
    warmup = {"name": "warmup", "image": "none", "resources": {"requests": {"cpu": "2500m"}}}
    site.placed(site.pod("first", initContainers=[warmup], runtimeClassName="heavy"))
    site.waits(site.pod("over", requests={"cpu": "501m"}))
    site.delete("over")
    assert site.placed(site.pod("exact", requests={"cpu": "500m"})) == ["a"]


def test_selectors_node_affinity_taints_and_cordons(site):
    site.node("plain", labels={"disk": "hdd"})
    site.node("fast", labels={"disk": "ssd"})
    site.node("kept", labels={"disk": "nvme"},
              taints=[{"key": "team", "value": "x", "effect": "NoSchedule"}])
    site.node("closed", labels={"disk": "tape"}, unschedulable=True)
    site.start()
    required = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [having("disk", "hdd", "nvme")]}}}
    liked = {"nodeAffinity": {PREFERRED: [{"weight": 50, "preference": having("disk", "ssd")}]}}
    assert site.placed(site.pod("required", 3, affinity=required)) == ["plain"]
    assert site.placed(site.pod("liked", affinity=liked)) == ["fast"]
    site.waits(site.pod("intolerant", nodeSelector={"disk": "nvme"}))
    assert site.placed(site.pod("tolerant", nodeSelector={"disk": "nvme"},
                                tolerations=[{"key": "team", "value": "x"}])) == ["kept"]
    site.waits(site.pod("archive", nodeSelector={"disk": "tape"}))
    site.api.kubectl("uncordon", "closed")
    assert site.placed("archive") == ["closed"]


def test_anti_affinity_keeps_pods_apart_and_affinity_together(site):
    for name in "abc":
        site.node(name)
    pods = [site.pod(f"db{index}", labels={"app": "db", "index": str(index)},
                     affinity=beside("db", HOST, "podAntiAffinity")) for index in range(3)]
    site.start()
    assert sorted(site.placed(*pods)) == ["a", "b", "c"]
    site.waits(site.pod("plain-db", labels={"app": "db"}))  # the others' rule keeps it away too

    home = site.placed(site.pod("cache", labels={"app": "cache"}, nodeSelector={HOST: "c"}))
    assert site.placed(site.pod("reader", affinity=beside("cache", HOST))) == home


def test_zone_spread(site):
    for index in range(6):
        site.node(f"z{index % 3}-{index}", labels={ZONE: f"z{index % 3}"})
    spread = [{"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule",
               "labelSelector": {"matchLabels": {"app": "web"}}}]
    pods = [site.pod(f"web{index}", labels={"app": "web"}, topologySpreadConstraints=spread)
            for index in range(9)]
    site.start()
    assert Counter(node[:2] for node in site.placed(*pods)) == {"z0": 3, "z1": 3, "z2": 3}


def test_a_host_port_has_one_holder_on_a_node(site):
    site.node("a")
    site.start()
    ports = [{"containerPort": 80, "hostPort": 8080}]
    site.placed(site.pod("first", ports=ports))
    site.waits(site.pod("second", ports=ports))
    site.delete("first")
    assert site.placed("second") == ["a"]


def test_a_gate_holds_a_pod_until_it_is_lifted(site):
    site.node("a")
    site.start()
    site.pod("gated", schedulingGates=[{"name": "approval"}])
    site.placed(site.pod("later"))
    assert site.out("squeue -h -o %i") == site.job_of("later")
    site.api.call("PATCH", site.path("gated"), {"spec": {"schedulingGates": None}})
    assert site.placed("gated") == ["a"]


def test_what_cannot_be_honoured_stays_pending_and_says_so(site):
    site.node("a")
    site.start()
    cases = {
        "example.com/fpga": {"requests": {"example.com/fpga": "1"}},
        "resource claims": {"resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]},
        "claim data does not exist": {
            "volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]},
        "berth/timelimit": {"annotations": {"berth/timelimit": "1h"}},
    }
    pods = {words: site.pod(f"odd{index}", **cases[words]) for index, words in enumerate(cases)}
    pods["strangers"] = site.pod("strangers/unmapped")
    for words, pod in pods.items():
        explanation = site.waits(pod, words)
        assert until(lambda: site.events(site.uid(pod), "FailedScheduling")) == [explanation]


def test_a_pod_follows_its_volume_once_the_claim_is_bound(site):
    site.node("a")
    site.node("b")
    site.start()
    site.pod("reader", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "set"}}])
    site.waits("reader", "claim set")
    size, modes = {"storage": "1Gi"}, ["ReadWriteOnce"]
    site.create("/api/v1/persistentvolumes", "disk", spec={
        "capacity": size, "accessModes": modes, "local": {"path": "/data"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [having(HOST, "b")]}}})
    claims = "/api/v1/namespaces/vision/persistentvolumeclaims"
    site.create(claims, "set", spec={"accessModes": modes, "resources": {"requests": size},
                                     "volumeName": "disk"})
    site.api.call("PATCH", f"{claims}/set/status", {"status": {"phase": "Bound"}})
    assert site.placed("reader") == ["b"]


@pytest.mark.parametrize("within", ["rack", RACK])
def test_a_group_goes_within_one_rack(site, within):
    for rack, count in ("r1", 2), ("r2", 3), ("r3", 2):
        for index in range(count):
            site.node(f"{rack}-{index}", labels={RACK: rack})
    site.start()
    pods = site.group("train", 3, within=within)
    assert sorted(site.placed(*pods)) == ["r2-0", "r2-1", "r2-2"]
    assert len({site.job_of(pod) for pod in pods}) == 1
    for pod in site.group("late", 3, within=within):  # four nodes are free, in two racks
        site.waits(pod)


def test_two_groups_that_would_deadlock_take_turns(site):
    for name in "abcd":
        site.node(name)
    site.start()
    groups = {"left": [], "right": []}
    for index in range(2):
        for name, pods in groups.items():
            pods.append(site.member(name, index, 3))
    for pod in groups["left"] + groups["right"]:
        site.waits(pod)
    for name, pods in groups.items():
        pods.append(site.member(name, 2, 3))
    assert len(set(site.placed(*groups["left"]))) == 3
    for pod in groups["right"]:
        site.waits(pod)
    for pod in groups["left"]:
        site.set_status(pod, "Succeeded")
    assert len(set(site.placed(*groups["right"]))) == 3


def test_a_group_grows_beyond_its_size_and_replaces_a_pod_of_the_same_name(site):
    site.node("a")
    site.start()
    pods = [site.member("elastic", index, 2, gpus=2) for index in range(3)]
    site.placed(*pods)
    job = site.job_of(pods[0])
    site.delete(pods[0])
    site.gone(pods[0])
    site.placed(site.member("elastic", 0, 2, gpus=2))
    assert site.job_of(pods[0]) == job


def test_a_node_that_is_deleted_and_made_again_keeps_its_pods_counted(site):
    site.node("a")
    site.start()
    site.placed(site.pod("resident", gpus=6))
    site.api.call("DELETE", "/api/v1/nodes/a")
    site.waits(site.pod("big", gpus=3), "no nodes")
    site.node("a")
    assert site.placed(site.pod("small", gpus=2)) == ["a"]
    assert not site.node_of("big")
    site.delete("resident")
    assert site.placed("big") == ["a"]


def test_a_pod_group_object_gives_the_size(site):
    group = "scheduling.x-k8s.io"
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    site.api.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
        "metadata": {"name": f"podgroups.{group}"},
        "spec": {"group": group, "scope": "Namespaced",
                 "names": {"plural": "podgroups", "kind": "PodGroup"},
                 "versions": [{"name": "v1alpha1", "served": True, "storage": True,
                               "schema": {"openAPIV3Schema": anything}}]}})
    path = f"/apis/{group}/v1alpha1/namespaces/vision/podgroups"
    until(lambda: site.api.exchange("GET", path)[0] == 200, "the new kind")
    site.node("a")
    site.start()
    labels = {f"{group}/pod-group": "pair"}
    site.waits(site.pod("one", labels=labels), "has no size")
    site.create(path, "pair", apiVersion=f"{group}/v1alpha1", kind="PodGroup",
                spec={"minMember": 2})
    assert site.placed("one", site.pod("two", labels=labels)) == ["a", "a"]
    assert site.job_of("one") == site.job_of("two")


def test_pods_count_in_their_accounts_fair_share(site):
    site.node("a")
    site.start()
    site.placed(site.pod("busy", requests={"cpu": "64"}))

    def usage(account):
        return int(site.out(f"sshare -n -P -A {account} -o RawUsage").split()[0])

    until(lambda: site.out("squeue -h -o %M") not in ("0:00", "0:01"), "it to run for a while")
    site.set_status("busy", "Succeeded")
    until(lambda: usage("vision"), "the usage")
    assert usage("speech") == 0


def test_two_teams_keep_to_their_quotas(site):
    site.node("a")
    site.node("b")
    site.run("sacctmgr -i modify account vision set GrpTRES=gres/gpu=6")
    site.run("sacctmgr -i modify account speech set GrpTRES=gres/gpu=4")
    site.start()
    site.placed(*(site.pod(f"v{index}", 2) for index in range(3)))
    site.placed(*(site.pod(f"speech/s{index}", 2) for index in range(2)))
    assert "vision" in site.waits(site.pod("v3", 2))
    assert "speech" in site.waits(site.pod("speech/s2", 2))
    assert Counter(site.out("squeue -h -t R -o %a").split()) == {"vision": 3, "speech": 2}
    site.set_status("v0", "Succeeded")
    site.placed("v3")
    assert not site.node_of("speech/s2")
    site.run("sacctmgr -i modify account speech set GrpTRES=gres/gpu=6")
    site.placed("speech/s2")

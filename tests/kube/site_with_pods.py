"""berthd and berth-kube beside a real API server, and the verbs that tests use on them."""

import subprocess
import threading
from collections import Counter

from apiserver import GPU
from harness import PATIENCE, Cluster, until

ZONE, RACK, HOST = (
    "topology.kubernetes.io/zone", "topology.kubernetes.io/rack", "kubernetes.io/hostname")
CONF = """\
ClusterName=pods
KubernetesUser=nobody
NamespaceName=vision Account=vision
NamespaceName=speech Account=speech
"""


def amount(text):
    """Of the few forms of quantity that these tests write."""
    for suffix, worth in ("Gi", 2 ** 30), ("Mi", 2 ** 20), ("m", 0.001), ("", 1):
        if text.endswith(suffix):
            return float(text[:len(text) - len(suffix)]) * worth


def takes(pod):
    """Reckoned apart from berth-kube, and for pods without sidecars."""
    def requests(container):
        given = container.get("resources", {}).get("requests", {})
        return Counter({name: amount(text) for name, text in given.items()})

    total = sum(map(requests, pod["spec"]["containers"]), Counter(pods=1))
    for container in pod["spec"].get("initContainers", []):
        total |= requests(container)
    return total + requests({"resources": {"requests": pod["spec"].get("overhead", {})}})


class Auditor(threading.Thread):
    """Sees every change of every pod, and notes each moment at which a node is over-committed.

    It also plays the kubelet, in that it lets a deleted pod go, unless told to linger."""

    def __init__(self, api):
        super().__init__(daemon=True)
        self.api, self.capacity, self.faults = api, {}, []
        self.pods, self.lingers, self.goes_on = {}, False, True

    def run(self):
        try:
            for change, pod in self.api.watch("/api/v1/pods", lambda: self.goes_on):
                if not self.goes_on:
                    break
                self.pods[pod["metadata"]["uid"]] = pod
                if change == "DELETED":
                    del self.pods[pod["metadata"]["uid"]]
                elif "nodeName" in pod["spec"]:
                    self.audit(pod["spec"]["nodeName"])
                    if "deletionTimestamp" in pod["metadata"] and not self.lingers:
                        self.remove(pod)
        except Exception as problem:
            self.faults.append(f"the auditor failed: {problem!r}")

    def pause(self):
        """A server that starts again has forgotten the versions that a watch would resume from."""
        self.goes_on = False
        self.join()

    def successor(self):
        auditor = Auditor(self.api)
        auditor.capacity, auditor.faults = self.capacity, self.faults
        auditor.start()
        return auditor

    def audit(self, node):
        used = sum((takes(pod) for pod in self.pods.values() if pod["spec"].get("nodeName") == node
                    and pod["status"]["phase"] not in ("Succeeded", "Failed")), Counter())
        self.faults += [f"{node} has {used[name]} of {name} in use" for name in used
                        if used[name] > amount(self.capacity[node].get(name, "0")) + 1e-6]

    def remove(self, pod):
        path = "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"])
        self.api.call("DELETE", path, {"gracePeriodSeconds": 0,
                                       "preconditions": {"uid": pod["metadata"]["uid"]}},
                      also=(404, 409))


class Site(Cluster):
    """A pod is called NAME in the namespace vision, or else NAMESPACE/NAME."""

    def __init__(self, api, base):
        super().__init__(base, CONF)
        self.api, self.bridge, self.extras = api, None, []
        self.env.update(HOME=str(base), KUBECONFIG="", no_proxy="*")
        self.bridge_log = base / "berth-kube.log"
        self.kubeconfig = api.write_kubeconfig("berth-kube", api.account_token())
        for namespace in "vision", "speech", "strangers":
            api.add_namespace(namespace)
        self.auditor = Auditor(api)
        self.auditor.start()

    def start(self, *flags, **options):
        with open(self.bridge_log, "a") as log:
            flags = flags or [f"--kubeconfig={self.kubeconfig}"]
            self.bridge = self.spawn("berth-kube", *flags, stdout=subprocess.DEVNULL, stderr=log,
                                     **options)

    def kill_bridge(self):
        self.bridge.kill()
        self.bridge.wait()
        self.bridge = None

    def close(self):
        status = 0
        if self.bridge:
            self.bridge.terminate()
            status = self.bridge.wait(PATIENCE)
            print(self.bridge_log.read_text())
        self.down()
        pods = self.api.call("GET", "/api/v1/pods")["items"]
        until(lambda: self.auditor.faults or all(pod["metadata"]["uid"] in self.auditor.pods
                                                 or "deletionTimestamp" in pod["metadata"]
                                                 for pod in pods), "the auditor to catch up")
        for pod in pods:
            self.auditor.remove(pod)
        until(lambda: self.auditor.faults or not self.auditor.pods, "the auditor to see it all")
        self.auditor.goes_on = False
        for path in [*self.extras, "/api/v1/nodes"]:
            self.api.call("DELETE", path)
        assert status == 0

    def create(self, path, name, **fields):
        """Any other object, for the length of the test."""
        self.api.call("POST", path, {**fields, "metadata": {"name": name}})
        self.extras.append(f"{path}/{name}")

    def node(self, name, gpus=8, labels=None, cpu="64", memory="256Gi", **spec):
        amounts = {"cpu": cpu, "memory": memory, GPU: str(gpus)}
        self.auditor.capacity[name] = {"pods": "110", **amounts}
        self.api.add_node(name, amounts, labels or {}, spec)

    def path(self, pod):
        namespace, _, name = pod.rpartition("/")
        return f"/api/v1/namespaces/{namespace or 'vision'}/pods/{name}"

    def pod(self, pod, gpus=1, labels=None, annotations=None, requests=None, ports=(), **spec):
        collection, _, name = self.path(pod).rpartition("/")
        amounts = {"cpu": "500m", "memory": "1Gi", GPU: str(gpus), **(requests or {})}
        self.api.call("POST", collection, {
            "metadata": {"name": name, "labels": labels, "annotations": annotations},
            "spec": {"schedulerName": "berth", "restartPolicy": "Never", "containers": [
                {"name": "main", "image": "none", "resources": {"limits": amounts},
                 "ports": list(ports)}], **spec}})
        return pod

    def member(self, group, index, size, gpus=8, within=None, **options):
        wishes = {"berth/group-size": str(size), **({"berth/within": within} if within else {})}
        return self.pod(f"{group}-{index}", gpus, {"berth/group": group}, wishes, **options)

    def group(self, name, size, **options):
        return [self.member(name, index, size, **options) for index in range(size)]

    def get(self, pod):
        found = self.api.call("GET", self.path(pod), also=(404,))
        return found if found["kind"] == "Pod" else None

    def node_of(self, pod):
        return self.get(pod)["spec"].get("nodeName")

    def placed(self, *pods):
        """Wait until they are bound, and return their nodes."""
        return [until(lambda: self.node_of(pod), f"{pod} to be placed") for pod in pods]

    def job_of(self, pod):
        return self.get(pod)["metadata"]["annotations"]["berth/job"]

    def waits(self, pod, words=""):
        """Wait until its condition has the words, and return the whole explanation."""
        def explanation():
            found = self.get(pod)
            assert "nodeName" not in found["spec"], f"{pod} was placed"
            return next((each["message"] for each in found["status"].get("conditions", [])
                         if each["status"] == "False" and words in each["message"]), None)
        return until(explanation, f"{pod} to wait with '{words}'")

    def events(self, uid, reason):
        path = f"/api/v1/events?fieldSelector=involvedObject.uid={uid},reason={reason}"
        return [event["message"] for event in self.api.call("GET", path)["items"]]

    def uid(self, pod):
        return self.get(pod)["metadata"]["uid"]

    def set_status(self, pod, phase, **status):
        self.api.call("PATCH", self.path(pod) + "/status", {"status": {"phase": phase, **status}})

    def delete(self, *pods):
        for pod in pods:
            self.api.call("DELETE", self.path(pod))

    def gone(self, *pods):
        until(lambda: not any(map(self.get, pods)), f"{pods} to be gone")

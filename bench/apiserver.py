"""A real kube-apiserver and its etcd, on loopback, with nodes that are made up.

For bench/kube and tests/kube. There is no kubelet, so a pod that is bound stays Pending.
"""

import http.client
import importlib
import json
import os
import secrets
import ssl
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any, Callable, Iterator, Optional

ROOT = Path(__file__).resolve().parents[1]
GPU = "nvidia.com/gpu"
PATIENCE = 180
Object = dict[str, Any]

sys.path.append(str(ROOT / "tests/e2e"))
free_port: Callable[[], int] = importlib.import_module("ports").free_port


def stop(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.wait()


class ApiServer:
    """`programs` is the directory of kube-apiserver and kubectl."""

    def __init__(self, base: Path, programs: Path) -> None:
        self.base, self.programs = base, programs
        self.port, self.etcd_port = free_port(), free_port()
        self.token, self.scheduler_token = secrets.token_hex(16), secrets.token_hex(16)
        self.authority = base / "certs/apiserver.crt"
        self.env = {"HOME": str(base), "PATH": os.defpath}
        self.connections = threading.local()
        self.processes: dict[str, "subprocess.Popen[bytes]"] = {}

    def spawn(self, *command: object) -> "subprocess.Popen[bytes]":
        name = Path(str(command[0])).name
        with open(self.base / f"{name}.log", "ab") as log:
            self.processes[name] = subprocess.Popen(
                [str(word) for word in command], env=self.env, stdin=subprocess.DEVNULL,
                stdout=log, stderr=log)
        return self.processes[name]

    def __enter__(self) -> "ApiServer":
        self.base.mkdir(parents=True, exist_ok=True)
        (self.base / "tokens").write_text(f"{self.token},admin,admin,system:masters\n"
                                          f"{self.scheduler_token},system:kube-scheduler,s\n")
        subprocess.run(["openssl", "genrsa", "-out", self.base / "accounts.key", "2048"],
                       check=True, capture_output=True)
        clients, peers = f"http://127.0.0.1:{self.etcd_port}", f"http://127.0.0.1:{free_port()}"
        try:
            self.spawn("etcd", f"--data-dir={self.base}/etcd", f"--listen-client-urls={clients}",
                       f"--advertise-client-urls={clients}", f"--listen-peer-urls={peers}",
                       f"--initial-advertise-peer-urls={peers}",
                       f"--initial-cluster=default={peers}")
            self.start_server()
            self.kubectl("apply", "-f", ROOT / "packaging/kubernetes/rbac.yaml")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self.processes.values()):
            stop(process)

    def start_server(self) -> None:
        key = self.base / "accounts.key"
        server = self.spawn(
            self.programs / "kube-apiserver", f"--etcd-servers=http://127.0.0.1:{self.etcd_port}",
            "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}", f"--cert-dir={self.authority.parent}",
            "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
            f"--token-auth-file={self.base}/tokens", "--authorization-mode=RBAC",
            "--service-account-issuer=https://127.0.0.1", f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--disable-admission-plugins=TaintNodesByCondition",
            "--feature-gates=SizeBasedListCostEstimate=false")
        deadline = time.monotonic() + PATIENCE
        while not self.is_ready():
            if server.poll() is not None or time.monotonic() > deadline:
                log = (self.base / "kube-apiserver.log").read_text()
                raise RuntimeError(f"kube-apiserver did not start:\n{log[-3000:]}")
            time.sleep(0.2)
        self.admin_config = self.write_kubeconfig("admin", self.token)

    def stop_server(self) -> None:
        stop(self.processes["kube-apiserver"])

    def is_ready(self) -> bool:
        try:
            return self.exchange("GET", "/readyz")[0] == 200
        except OSError:
            return False

    def connect(self) -> http.client.HTTPSConnection:
        context = ssl.create_default_context(cafile=self.authority)
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=context,
                                           timeout=PATIENCE)

    def exchange(self, method: str, path: str, body: Optional[Object] = None) -> tuple[int, bytes]:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind}
        kept = self.connections.__dict__.pop("kept", None)
        connection = kept or self.connect()
        try:
            connection.request(method, path, json.dumps(body) if body else None, headers)
            response = connection.getresponse()
            answer = response.status, response.read()
        except OSError:
            connection.close()
            if not kept:
                raise
            return self.exchange(method, path, body)
        self.connections.kept = connection
        return answer

    def call(self, method: str, path: str, body: Optional[Object] = None,
             also: tuple[int, ...] = ()) -> Object:
        """As the administrator. Any status but success, or one of `also`, is an error."""
        status, text = self.exchange(method, path, body)
        if status >= 300 and status not in also:
            raise RuntimeError(f"{method} {path}: {status}: {text.decode()}")
        return dict(json.loads(text))

    def watch(self, path: str, goes_on: Callable[[], bool]) -> Iterator[tuple[str, Object]]:
        """Each object as ADDED, and then every change, across watches that end."""
        listing = self.call("GET", path)
        version = listing["metadata"]["resourceVersion"]
        yield from (("ADDED", item) for item in listing["items"])
        while goes_on():
            try:
                connection = self.connect()
                connection.request("GET", f"{path}?watch=true&timeoutSeconds=2&resourceVersion="
                                   f"{version}", None, {"Authorization": f"Bearer {self.token}"})
                response = connection.getresponse()
                for event in map(json.loads, response if response.status == 200 else []):
                    if event["type"] == "ERROR":
                        raise RuntimeError(f"watching {path}: {event['object']['message']}")
                    version = event["object"]["metadata"]["resourceVersion"]
                    yield event["type"], event["object"]
                connection.close()
            except (OSError, http.client.HTTPException):
                time.sleep(0.2)

    def kubectl(self, *words: object) -> str:
        command = [self.programs / "kubectl", f"--kubeconfig={self.admin_config}", *words]
        done = subprocess.run([str(word) for word in command], env=self.env, capture_output=True,
                              text=True)
        if done.returncode:
            raise RuntimeError(f"kubectl {words}: {done.stderr}")
        return done.stdout

    def write_kubeconfig(self, name: str, token: str) -> Path:
        cluster = {"server": f"https://127.0.0.1:{self.port}",
                   "certificate-authority": str(self.authority)}
        path = self.base / f"{name}.kubeconfig"
        path.write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": name,
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}]}))
        return path

    def account_token(self, namespace: str = "berth-system", name: str = "berth-kube") -> str:
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token"
        return str(self.call("POST", path, {"spec": {}})["status"]["token"])

    def add_namespace(self, name: str) -> None:
        self.call("POST", "/api/v1/namespaces", {"metadata": {"name": name}}, also=(409,))
        self.call("POST", f"/api/v1/namespaces/{name}/serviceaccounts",
                  {"metadata": {"name": "default"}}, also=(409,))

    def add_node(self, name: str, amounts: dict[str, str], labels: dict[str, str],
                 spec: Optional[Object] = None) -> None:
        amounts = {"pods": "110", **amounts}
        self.call("POST", "/api/v1/nodes", {
            "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, **labels}},
            "spec": spec or {},
            "status": {"capacity": amounts, "allocatable": amounts,
                       "conditions": [{"type": "Ready", "status": "True"}]}})

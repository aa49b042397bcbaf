"""An etcd cluster of a test's own, on loopback or in its network namespaces."""

import base64
import json
import signal
import subprocess

from harness import until
from ports import free_port

# Run beside a member, since it may be in another namespace.
CURL = ["curl", "-sS", "--noproxy", "*", "--max-time", "2"]


def make_certificates(directory, addresses):
    """ca.crt, and signed by it member.{crt,key} for these addresses and client.{crt,key}."""
    directory.mkdir(parents=True)
    signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    names = "subjectAltName=" + ",".join(f"IP:{address}" for address in addresses)
    for name, extra in ("ca", []), ("member", [*signed, "-addext", names]), ("client", signed):
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}", "-keyout",
                        f"{name}.key", "-out", f"{name}.crt", *extra],
                       cwd=directory, check=True, capture_output=True)


class Etcd:
    """A member for each address. inside(index) gives what to put before a command on its host.
    With `tls`, it takes only clients that have a certificate."""

    def __init__(self, base, addresses=("127.0.0.1",), inside=lambda index: [], tls=False):
        self.base, self.inside, self.members = base, inside, {}
        self.options = ["--pre-vote"]
        self.certificates = base / "certificates" if tls else None
        base.mkdir(parents=True, exist_ok=True)
        if tls:
            make_certificates(self.certificates, addresses)
        ports = (free_port() for _ in range(2 * len(addresses)))
        self.endpoints = [f"{address}:{next(ports)}" for address in addresses]
        self.urls = [f"http{'s' * tls}://{endpoint}" for endpoint in self.endpoints]
        self.peers = [f"http://{address}:{next(ports)}" for address in addresses]

    def start_member(self, index):
        cluster = ",".join(f"m{number}={peer}" for number, peer in enumerate(self.peers))
        command = ["etcd", "--name", f"m{index}", "--data-dir", self.base / f"m{index}",
                   "--listen-client-urls", self.urls[index], "--advertise-client-urls",
                   self.urls[index], "--listen-peer-urls", self.peers[index],
                   "--initial-advertise-peer-urls", self.peers[index], "--initial-cluster", cluster,
                   *self.options]
        if self.certificates:
            command += ["--client-cert-auth", "--trusted-ca-file", self.certificates / "ca.crt",
                        "--cert-file", self.certificates / "member.crt",
                        "--key-file", self.certificates / "member.key"]
        with open(self.base / f"m{index}.log", "a") as log:
            self.members[index] = subprocess.Popen(
                [*map(str, [*self.inside(index), *command])], stdin=subprocess.DEVNULL, stdout=log,
                stderr=log)

    def start(self):
        for index in range(len(self.urls)):
            if index not in self.members:
                self.start_member(index)
        until(lambda: "header" in self.call("kv/range", key="AA=="), "etcd to have a leader")
        return self

    def kill_member(self, index):
        self.members[index].send_signal(signal.SIGKILL)
        self.members.pop(index).wait()

    def stop(self):
        for index in list(self.members):
            self.kill_member(index)

    def call(self, method, member=None, **request):
        """The gateway's answer, or {} if there is none."""
        member = min(self.members) if member is None else member
        files = self.certificates
        proof = ["--cacert", files / "ca.crt", "--cert", files / "client.crt",
                 "--key", files / "client.key"] if files else []
        answer = subprocess.run(
            [*map(str, [*self.inside(member), *CURL, *proof]), "-d", json.dumps(request),
             f"{self.urls[member]}/v3/{method}"], capture_output=True, text=True).stdout
        return json.loads(answer) if answer.startswith("{") else {}

    def leader(self):
        """The index of the member that leads etcd itself."""
        def find():
            statuses = {index: self.call("maintenance/status", index) for index in self.members}
            return [index for index, status in statuses.items()
                    if status and status.get("leader") == status["header"]["member_id"]]
        return until(find, "etcd to have a leader")[0]

    def keys(self, prefix):
        span = {"key": prefix, "range_end": prefix[:-1] + chr(ord(prefix[-1]) + 1)}
        request = {name: base64.b64encode(text.encode()).decode() for name, text in span.items()}
        answer = self.call("kv/range", keys_only=True, **request)
        assert "header" in answer, answer
        return [base64.b64decode(pair["key"]).decode() for pair in answer.get("kvs", [])]

    def settings(self):
        """Lines for slurm.conf."""
        text = f"StateStore=etcd://{','.join(self.endpoints)}\n"
        if files := self.certificates:
            text += (f"StateStoreCA={files}/ca.crt\nStateStoreCertificate={files}/client.crt\n"
                     f"StateStoreKey={files}/client.key\n")
        return text

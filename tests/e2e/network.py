"""Network namespaces that are joined to each other by a bridge, and to nothing else."""

import subprocess

import pytest

SWITCH = "@switch"


class Network:
    """A host for each of `addresses`, whose interface is named "wire"."""

    def __init__(self, addresses):
        self.addresses, self.holders = addresses, {}

    def inside(self, host, *command):
        return ["nsenter", "-t", str(self.holders[host].pid), "-n", *command]

    def ip(self, host, command):
        subprocess.run(self.inside(host, "ip", *command.split()), check=True,
                       env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})

    def up(self):
        for host in SWITCH, *self.addresses:
            self.holders[host] = subprocess.Popen(["unshare", "-n", "sh", "-c", "echo; exec cat"],
                                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            if not self.holders[host].stdout.readline():
                pytest.skip("network namespaces cannot be made here")
        self.ip(SWITCH, "link add bridge0 up type bridge")
        for host, address in self.addresses.items():
            self.ip(SWITCH, f"link add {host} up master bridge0 type veth "
                            f"peer wire netns {self.holders[host].pid}")
            self.ip(host, f"addr add {address}/24 dev wire")
            for link in "lo", "wire":
                self.ip(host, f"link set {link} up")

    def cut(self, host):
        """Its packets vanish, and nobody is told."""
        self.ip(SWITCH, f"link set {host} nomaster")

    def mend(self, host):
        self.ip(SWITCH, f"link set {host} master bridge0")

    def down(self):
        for holder in self.holders.values():
            holder.kill()
            holder.communicate()

"""`make test-standby`: controllers on three etcd members, under every failure that they are for."""

import os
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from etcd import Etcd  # noqa: E402
from network import Network  # noqa: E402
from standby_site import StandbySite  # noqa: E402

HOSTS = {"ctl1": "198.18.0.1", "ctl2": "198.18.0.2", "n1": "198.18.0.11", "n2": "198.18.0.12"}
MEMBERS = {"etcd0": "198.18.0.20", "etcd1": "198.18.0.21", "etcd2": "198.18.0.22"}


class SpreadSite(StandbySite):
    """Each daemon has a network namespace, and etcd asks for client certificates."""

    def __init__(self, base, network):
        self.network = network
        etcd = Etcd(base / "etcd", list(MEMBERS.values()),
                    lambda index: network.inside(f"etcd{index}"), tls=True)
        super().__init__(base, etcd, HOSTS)

    def inside(self, host):
        return self.network.inside(host)


@pytest.fixture
def scratch():
    with tempfile.TemporaryDirectory(prefix="berth-standby-") as base:
        os.chmod(base, 0o755)
        yield Path(base)


@pytest.fixture
def sites():
    """Those that a test adds are stopped after it, and their logs shown if it fails."""
    made = []
    yield made
    for site in made:
        site.down()
        for log in sorted(site.base.glob("*.log")):
            print(f"---- {log.name}", *log.read_text().splitlines()[-25:], sep="\n")


@pytest.fixture
def network():
    if os.geteuid() != 0:
        pytest.fail("needs root, to make network namespaces")
    network = Network({**HOSTS, **MEMBERS})
    try:
        network.up()
        yield network
    finally:
        network.down()


@pytest.fixture
def site(scratch, network, sites):
    """Two controllers, of which ctl1 leads, two nodes and three members."""
    sites.append(SpreadSite(scratch, network))
    sites[-1].up()
    return sites[-1]


@pytest.fixture
def local(scratch, sites):
    """Three controllers, a node and one member, on loopback. Nothing has been started."""
    hosts = {"ctl1": "127.0.0.1", "ctl2": "127.0.0.2", "ctl3": "127.0.0.3", "n1": "127.0.0.1"}
    sites.append(StandbySite(scratch, Etcd(scratch / "etcd"), hosts, extra="SlurmctldTimeout=2\n"))
    return sites[-1]


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.getreports("passed"):
        for _, seconds in report.user_properties:
            terminalreporter.write_line(f"back in {seconds} s: {report.head_line}")

"""Clients stall, descriptors run out and disks fill up, and the cluster goes on."""

import os
import resource
import select
import shlex
import socket
import struct
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from harness import SMALL_SITE, Cluster, until

MIB = 1 << 20
WAIT = "touch started; until [ -e go ]; do sleep 0.05; done; srun echo step"
DAEMONS = pytest.mark.parametrize("daemon, run_dir",
                                  [("controller", "run"), ("n1", "nodes/n1/run")])


@pytest.fixture
def connect(cluster):
    with ExitStack() as stack:
        def connect_in(run_dir, name=None):
            name = name or ("controller" if run_dir == "run" else "agent")
            client = stack.enter_context(socket.socket(socket.AF_UNIX))
            client.connect(str(cluster.dir / run_dir / f"{name}.sock"))
            return client
        yield connect_in


def still_open(clients):
    poll = select.poll()
    for client in clients:
        poll.register(client, select.POLLRDHUP)
    return len(clients) - len(poll.poll(0))


@pytest.mark.parametrize("run_dir, name", [("run", "controller"), ("nodes/n1/run", "agent"),
                                           ("nodes/n1/run", "steps")])
def test_clients_that_stop_within_a_request_hold_128_mib_in_all(cluster, connect, run_dir, name):
    idle = connect(run_dir, name)
    stalled = [connect(run_dir, name) for _ in range(12)]
    for client in stalled:
        client.sendall(struct.pack(">I", 31 * MIB) + bytes(30 * MIB))
    until(lambda: still_open(stalled) == 4, "the stillest to be dropped")
    assert still_open([idle, *stalled[-4:]]) == 5
    job = cluster.submit(env={"BERTH_RUN_DIR": str(cluster.dir / run_dir)})
    assert cluster.finish(job) == "COMPLETED|0:0"


@DAEMONS
def test_and_so_do_clients_that_do_not_read_their_replies(cluster, connect, daemon, run_dir):
    job = int(cluster.out("sbatch --parsable --hold", input="#!/bin/sh\n#" + "x" * (4 * MIB - 99)))
    read_payload = bytes([15 << 3 | 2, 2, 1 << 3, job])
    stalled = []
    for _ in range(40):
        stalled.append(connect(run_dir))
        stalled[-1].sendall(struct.pack(">I", len(read_payload)) + read_payload)
        assert stalled[-1].recv(1)
    until(lambda: still_open(stalled) <= 32, "the stillest to be dropped")
    assert still_open(stalled[-20:]) == 20
    assert cluster.finish(cluster.submit()) == "COMPLETED|0:0"


def descriptors(pid):
    return [int(name) for name in os.listdir(f"/proc/{pid}/fd")]


def test_clients_cannot_take_the_descriptors_that_a_node_needs_for_its_jobs(cluster, connect):
    pid = cluster.pid("n1")
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (128, 128))
    flood = [connect("nodes/n1/run") for _ in range(150)]
    until(lambda: still_open(flood) < len(flood), "the agent to turn clients away")
    assert cluster.finish(cluster.submit(flags="-w n1")) == "COMPLETED|0:0"
    assert cluster.show("node", "n1")["State"] == "IDLE"


def test_nor_those_that_the_controller_needs_for_its_nodes(cluster, connect):
    job = cluster.submit("touch started; until [ -e go ]; do sleep 0.05; done", "-w n1")
    until((cluster.work / "started").exists)
    resource.prlimit(cluster.pid("controller"), resource.RLIMIT_NOFILE, (128, 128))
    flood = [connect("run") for _ in range(150)]
    until(lambda: still_open(flood) < len(flood), "the controller to turn clients away")

    cluster.env["BERTH_RUN_DIR"] = str(cluster.dir / "nodes/n2/run")
    (cluster.work / "go").touch()
    assert cluster.finish(job) == "COMPLETED|0:0"
    cluster.run("scontrol reconfigure")
    cluster.run("berth backup copy")
    for client in flood:
        client.close()


@DAEMONS
def test_a_daemon_that_has_no_descriptors_for_a_while_loses_nothing(cluster, daemon, run_dir):
    job = cluster.submit(WAIT, "-w n1")
    until((cluster.work / "started").exists)
    pid = cluster.pid(daemon)
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    gaps = set(range(1000)) - set(descriptors(pid))
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (min(gaps), limits[1]))

    here = {"BERTH_RUN_DIR": str(cluster.dir / run_dir)}
    (cluster.work / "go").touch()
    with cluster.spawn("sbatch --parsable -w n1 --wrap 'echo once >>ran'", env=here) as sbatch:
        assert "contact" in cluster.refusal("sinfo", env={**here, "BERTH_TIMEOUT": "1"})
        resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
        later = int(sbatch.communicate()[0])
    assert cluster.finish(job) == cluster.finish(later) == "COMPLETED|0:0"
    assert cluster.log(job).endswith("step\n")
    assert (cluster.work / "ran").read_text() == "once\n"
    assert cluster.pid(daemon) == pid


class SmallDisk:
    """A cluster whose `directory` is a file system of 8 MiB, which only its daemons see."""

    def __init__(self, scratch, directory):
        self.cluster = cluster = Cluster(scratch, SMALL_SITE)
        mount = cluster.dir / directory
        mount.mkdir(parents=True)
        up = ["berth", "up", "--dir", cluster.dir, "--conf", cluster.conf, "--emulate"]
        cluster.run("unshare", "-m", "sh", "-ec", f"mount -t tmpfs -o size=8m,mode=755 none "
                    f"{shlex.quote(str(mount))}; exec {shlex.join(map(str, up))}")
        self.ballast = Path(f"/proc/{cluster.pid('n2')}/root{mount}/ballast")

    def fill(self):
        with suppress(OSError):
            self.ballast.write_bytes(bytes(8 * MIB))

    def start_daemons(self):
        return self.cluster.spawn("nsenter", "-m", "-t", self.cluster.pid("n2"), "berth", "up",
                                  "--dir", self.cluster.dir)


@pytest.fixture
def small_disk(scratch):
    if subprocess.run(["unshare", "-m", "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("needs a mount namespace, and so root")
    disks = []
    yield lambda directory: disks.append(SmallDisk(scratch, directory)) or disks[-1]
    for disk in disks:
        disk.cluster.down()


def test_the_controllers_disk_is_full_even_through_a_restart(small_disk):
    disk = small_disk("state")
    cluster = disk.cluster
    job = cluster.submit(WAIT)
    until((cluster.work / "started").exists)
    disk.fill()
    assert "disk is full" in cluster.refusal("sbatch --wrap 'touch unwanted'")
    assert "are free" in cluster.refusal("berth backup copy")
    cluster.kill("controller")
    with disk.start_daemons() as up:
        assert cluster.out("squeue -h -o %i") == str(job)
        (cluster.work / "go").touch()
        disk.ballast.unlink()
        assert up.wait() == 0
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert cluster.finish(cluster.submit()) == "COMPLETED|0:0"
    assert not (cluster.work / "unwanted").exists()


def test_a_nodes_disk_is_full(small_disk):
    disk = small_disk("nodes/n1/spool")
    cluster = disk.cluster
    early = cluster.submit("touch started; until [ -e go ]; do sleep 0.05; done; exit 3", "-w n1")
    until((cluster.work / "started").exists)
    disk.fill()
    job = cluster.submit("echo once >>ran", "-w n1")
    until(lambda: "is full" in cluster.out("sinfo -h -n n1 -o %E"), "the node to be drained")
    (cluster.work / "go").touch()
    assert cluster.finish(early) == "FAILED|3:0"

    disk.ballast.unlink()
    cluster.run("scontrol update NodeName=n1 State=RESUME")
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert (cluster.work / "ran").read_text() == "once\n"

"""Two controllers and one etcd member, on loopback. tests/standby has the harsher cases."""

import random
import re
import select
import shutil
import signal
import socket
from pathlib import Path

import pytest

from etcd import Etcd
from harness import SMALL_SITE, until
from standby_site import StandbySite


@pytest.fixture
def site(scratch):
    site = StandbySite(scratch, Etcd(scratch / "etcd"), extra="SlurmctldTimeout=2\n")
    yield site
    site.down()


def test_a_standby_takes_over_with_all_that_the_leader_had(site):
    site.up()
    assert site.ping().splitlines()[:2] == ["Slurmctld(primary) at ctl1 is UP",
                                            "Slurmctld(backup) at ctl2 is UP"]
    note = site.work / "note"
    note.write_text(f'#!/bin/sh\necho "$@" >>{site.work}/events\n')
    note.chmod(0o755)
    for event in "primary_slurmctld_failure", "backup_slurmctld_assumed_control":
        site.run("strigger", "--set", f"--{event}", "--program", f"{note} {event}")

    past = site.submit("exit 3", **site.on("ctl2"))
    assert site.finish(past) == "FAILED|3:0"
    running = site.submit("echo once; until [ -e go ]; do sleep 0.05; done")
    site.reach(running, "RUNNING")
    script = f"#!/bin/sh\necho large\nexit\n{random.Random(1).randbytes(1_500_000).hex()}\n"
    large = int(site.out("sbatch --parsable --hold", input=script))

    site.stop("ctl1", signal.SIGKILL)
    assert site.leader() == "ctl2"
    assert "Slurmctld(primary) at ctl1 is DOWN" in site.ping()
    assert "ctl1 cannot take over: it is down" in site.refusal("scontrol takeover 0")
    assert site.account(past, "State") == "FAILED"
    assert site.run(f"scontrol write batch_script {large} -").stdout == script
    site.run(f"scontrol release {large}")
    (site.work / "go").touch()
    assert [site.finish(job) for job in (running, large)] == ["COMPLETED|0:0"] * 2
    assert (site.log(running), site.log(large)) == ("once\n", "large\n")
    events = site.work / "events"
    until(lambda: events.exists() and sorted(events.read_text().splitlines()) == [
        "backup_slurmctld_assumed_control ctl2", "primary_slurmctld_failure ctl1"], "the triggers")

    site.start("ctl1")
    site.await_standbys()
    site.run("scontrol takeover 0", **site.on("ctl1"))
    assert site.leader() == "ctl1"
    assert site.out("srun echo back") == "back"
    site.await_agreement()


def test_the_state_moves_to_etcd_and_back_under_a_running_job(site):
    site.configure(with_etcd=False)
    site.etcd.start()
    site.start("ctl1", "n1", knowing=["ctl1"])
    before = site.submit()
    site.finish(before)
    running = site.submit("echo once; until [ -e go ]; do sleep 0.05; done")
    site.reach(running, "RUNNING")
    assert not re.search("curl|jansson", Path(f"/proc/{site.daemons['ctl1'].pid}/maps").read_text())
    assert "no standby controller" in site.refusal("scontrol takeover")
    assert "no standby controller" in site.refusal("strigger --set -C --program /bin/true")

    site.stop("ctl1")
    site.configure(with_etcd=True)
    site.start("ctl2", "ctl1")
    site.await_standbys()
    site.run("scontrol takeover")  # the agent was never told of ctl2, but by ctl1
    assert site.leader() == "ctl2"
    assert site.account(before, "State") == "COMPLETED"

    site.stop("ctl1")
    during = site.submit()  # which ctl1 has only from etcd
    site.finish(during)
    assert "ctl2 still leads" in site.refusal(*site.berthd("ctl1"), "--detach")
    site.stop("ctl2")
    site.run(*site.berthd("ctl1"), "--detach")
    assert site.etcd.keys("/") == []
    site.configure(with_etcd=False)
    assert "follows a log in etcd" in site.refusal(*site.berthd("ctl2"))
    site.start("ctl1")
    (site.work / "go").touch()
    assert site.finish(running) == "COMPLETED|0:0"
    assert site.log(running) == "once\n"
    assert [site.account(job, "State") for job in (before, during)] == ["COMPLETED"] * 2

    site.stop("ctl1")
    site.configure(with_etcd=True)
    site.start("ctl1", "ctl2")
    until(lambda: "ctl2 cannot lead: its database holds other state" in site.ping(), "a refusal")
    site.stop("ctl2")
    shutil.rmtree(site.base / "ctl2/state")
    site.start("ctl2")
    site.await_standbys()
    site.await_agreement()


def test_a_personal_cluster_leaves_the_sites_etcd_alone(start):
    with socket.create_server(("127.0.0.1", 0)) as etcd:
        cluster = start(f"{SMALL_SITE}SlurmctldHost=localhost\nSlurmctldHost=other(127.0.0.2)\n"
                        f"StateStore=etcd://127.0.0.1:{etcd.getsockname()[1]}\n")
        assert cluster.finish(cluster.submit()) == "COMPLETED|0:0"
        assert cluster.out("scontrol ping") == "Slurmctld(primary) at localhost is UP"
        assert select.select([etcd], [], [], 0)[0] == []

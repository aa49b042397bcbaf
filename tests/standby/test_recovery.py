"""Beginning a log, leaving it, and starting again when etcd or a database is lost."""

import base64
import shutil
import signal
from contextlib import contextmanager

import pytest

from harness import until
from standby_site import StandbySite
from steps import begin, history, run_some

WAITS = "echo once; until [ -e go ]; do sleep 0.05; done"


def lose_etcd(site):
    site.etcd.stop()
    shutil.rmtree(site.etcd.base / "m0")
    site.etcd.start()


@contextmanager
def going_back(etcd):
    """At the end of the block, etcd is as it was at the beginning."""
    data, snapshot = etcd.base / "m0", etcd.base / "snapshot"
    etcd.stop()
    shutil.copytree(data, snapshot)
    etcd.start()
    yield
    etcd.stop()
    shutil.rmtree(data)
    snapshot.rename(data)
    etcd.start()


def runs_to_its_end(site, job):
    (site.work / "go").touch()
    return site.finish(job) == "COMPLETED|0:0" and site.log(job) == "once\n"


def test_the_last_leaders_database_outlives_etcd(local):
    begin(local, "ctl1", "ctl2")
    jobs = run_some(local)
    running = local.submit(WAITS)
    local.reach(running, "RUNNING")
    lose_etcd(local)
    until(lambda: "--detach --force" in local.refusal("squeue", env={"BERTH_TIMEOUT": "1"}),
          "the advice")

    for name in "ctl1", "ctl2":
        local.stop(name)
    assert "etcd has no log" in local.refusal(*local.berthd("ctl1"), "--detach")
    local.run(*local.berthd("ctl1"), "--detach", "--force")
    shutil.rmtree(local.base / "ctl2/state")
    local.start("ctl1", "ctl2")
    local.await_standbys()
    assert runs_to_its_end(local, running)
    assert history(local) == [*jobs, running]


def test_a_standbys_database_that_outlives_all_else_runs_nothing_twice(local):
    begin(local, "ctl1", "ctl2")
    waited = local.submit("echo $SLURM_JOB_ID >>ran", "--begin now+1000")
    local.await_agreement()
    local.stop("ctl2")
    local.run(f"scontrol update JobId={waited} StartTime=now")
    unknown = run_some(local, 1)[0]
    local.stop("ctl1", signal.SIGKILL)
    local.etcd.stop()

    said = local.run(*local.berthd("ctl2"), "--detach", "--force").stderr
    assert "taken for a backup" in said and "run this again" in said
    local.configure(with_etcd=False)
    local.start("ctl2")
    fresh = local.submit()
    assert fresh > unknown and local.finish(fresh) == "COMPLETED|0:0"
    assert local.out("squeue -h -o '%i %r'") == f"{waited} JobHeldRestored"


def test_force_makes_no_second_leader(local):
    begin(local, "ctl1", "ctl2")
    local.stop("ctl2")
    assert "ctl1 still leads" in local.refusal(*local.berthd("ctl2"), "--detach", "--force")
    local.start("ctl2")
    local.await_standbys()


def test_an_empty_primary_does_not_begin_a_log_beside_one_with_the_state(local):
    begin(local, "ctl1", "ctl2")
    running = local.submit(WAITS)
    local.reach(running, "RUNNING")
    local.run("scontrol takeover")
    local.stop("ctl1")
    shutil.rmtree(local.base / "ctl1/state")
    lose_etcd(local)
    until(lambda: "etcd has none" in local.said("ctl2"), "the loss to be seen")
    local.start("ctl1")
    until(lambda: "its database is empty, and that of ctl2 is not" in local.said("ctl1"), "that")

    for name in "ctl1", "ctl2":
        local.stop(name)
    local.run(*local.berthd("ctl2"), "--detach", "--force")
    local.controllers = ["ctl2", "ctl1"]
    local.configure(with_etcd=True)
    local.start("ctl1", "ctl2")
    local.await_standbys()
    assert runs_to_its_end(local, running)


def test_a_move_to_etcd_that_was_given_up_halfway_can_be_made_again(local):
    local.etcd.start()
    head = bytes([0x08, 77, 0x10, 78, 0x18, 1, 0x20, 1])  # a LogHead that no leader has written
    local.etcd.call("kv/put", key=base64.b64encode(b"/berth/pair/head").decode(),
                    value=base64.b64encode(head).decode())
    local.configure(with_etcd=False)
    local.start("ctl1", "n1")
    jobs = run_some(local, 2)
    local.stop("ctl1")
    local.configure(with_etcd=True)
    local.start("ctl2", "ctl1")
    local.await_standbys()
    assert history(local) == jobs
    local.await_agreement()


@pytest.mark.parametrize("detached", ["before", "after it was started"])
def test_a_backup_begins_a_new_log_and_gives_no_id_twice(local, detached):
    begin(local, "ctl1", "ctl2")
    jobs = run_some(local, 3)
    local.run("berth backup saved", **local.on("ctl2"))
    local.conf.write_text(local.conf.read_text() + "FirstJobId=5000000\n")
    local.run("scontrol takeover")
    lost = run_some(local, 1)[0]
    assert lost == 5000000
    local.await_agreement()
    for name in "ctl1", "ctl2":
        local.stop(name)
    local.configure(with_etcd=True)

    for file in local.base.glob("ctl*/state/berth.db*"):
        file.unlink()
    if detached == "before":
        local.run(*local.berthd("ctl1"), "--detach", "--force")
    shutil.copy(local.work / "saved", local.base / "ctl1/state/berth.db")
    if detached != "before":
        local.start("ctl1")
        until(lambda: "holds other state" in local.said("ctl1"), "the refusal")
        local.stop("ctl1")
        local.run(*local.berthd("ctl1"), "--detach", "--force")
    local.start("ctl1", "ctl2")
    local.await_standbys()
    local.run("scontrol takeover")
    new = run_some(local, 1)[0]
    assert new > lost and history(local) == [*jobs, new]
    local.await_agreement()


def test_a_damaged_standby_is_named_and_replaced(local):
    begin(local, "ctl1", "ctl2")
    jobs = run_some(local, 2)
    local.stop("ctl2")
    until(lambda: "ctl2 is DOWN" in local.ping(), "the leader to miss it")
    (local.base / "ctl2/state/berth.db").write_text("scribble" * 1000)
    refusal = local.refusal(*local.berthd("ctl2"))
    assert "berth.db is damaged" in refusal and "copy the leader's" in refusal
    shutil.rmtree(local.base / "ctl2/state")
    local.start("ctl2")
    local.await_standbys()
    local.run("scontrol takeover")
    assert history(local) == jobs


def test_an_old_snapshot_of_etcd_is_refused_and_can_be_left(local):
    begin(local, "ctl1", "ctl2")
    with going_back(local.etcd):
        jobs = run_some(local, 2)
        last = local.leader()
        local.await_agreement()
    until(lambda: all("restored from a snapshot" in local.said(name) for name in ("ctl1", "ctl2")),
          "both to refuse")
    assert "restored from a snapshot" in local.refusal("squeue", env={"BERTH_TIMEOUT": "2"})

    for name in "ctl1", "ctl2":
        local.stop(name)
    local.run(*local.berthd(last), "--detach", "--force")
    assert local.etcd.keys("/berth/pair/log") == []
    local.controllers = [last, "ctl3"]
    local.configure(with_etcd=True)
    local.start(last, "ctl3")
    local.await_standbys()
    assert history(local) == jobs and local.submit() == jobs[-1] + 1


def test_a_standby_as_old_as_etcds_snapshot_does_not_lead(local):
    begin(local, "ctl1", "ctl2")
    local.stop("ctl2")
    with going_back(local.etcd):
        run_some(local, 2)
    # An idle leader learns of it from the first command.
    until(lambda: "restored from a snapshot" in local.refusal("squeue", env={"BERTH_TIMEOUT": "2"}),
          "a refusal")
    local.start("ctl2")
    until(lambda: "ctl1 has batches that the log in etcd has not" in local.said("ctl2"), "another")
    assert "restored from a snapshot" in local.refusal("squeue", env={"BERTH_TIMEOUT": "2"})


def test_two_clusters_may_have_the_same_state_store(local, scratch, sites):
    other = StandbySite(scratch / "other", local.etcd)
    sites.append(other)
    other.site = other.site.replace("ClusterName=pair", "ClusterName=other")
    other.configure(with_etcd=True)
    for site in local, other:
        site.conf.write_text(site.conf.read_text().rstrip() + "/shared\n")
        begin(site, "ctl1", "ctl2")
    assert [run_some(site, 1) for site in (local, other)] == [[1], [1]]

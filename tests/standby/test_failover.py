"""The leader or etcd fails under a stream of jobs, with the default SlurmctldTimeout."""

import random
import re
import signal

import pytest

from harness import until
from stream import Stream, outage

MOST_OUTAGE = 10


@pytest.fixture
def recovers(site, request):
    def check(fault):
        seconds = outage(site, fault)
        request.node.user_properties.append(("outage", round(seconds, 1)))
        assert seconds < MOST_OUTAGE
    return check


def test_the_leader_is_killed(site, recovers):
    with Stream(site, ["n1", "n2", "ctl2"]) as stream:
        for leader, heir in ("ctl1", "ctl2"), ("ctl2", "ctl1"):
            recovers(lambda: site.stop(leader, signal.SIGKILL))
            assert site.leader() == heir
            site.start(leader)
            site.await_standbys()
            stream.flow()
    site.await_agreement()


def test_the_leader_is_stopped(site, recovers):
    with Stream(site, ["n1", "n2", "ctl2"]) as stream:
        recovers(lambda: site.stop("ctl1"))
        assert site.leader() == "ctl2"
        stream.flow()


def test_the_leader_is_paused_and_wakes_to_old_questions(site, recovers):
    with Stream(site, ["n1", "n2", "ctl2"]) as stream:
        recovers(lambda: site.daemons["ctl1"].send_signal(signal.SIGSTOP))
        assert site.leader() == "ctl2"
        newer = site.submit(flags="--hold")
        question = site.spawn(f"squeue -h -j {newer} -o %T", **site.on("ctl1"))
        change = site.spawn("sbatch --parsable --wrap 'echo once'", **site.on("ctl1"))
        stream.flow()
        site.daemons["ctl1"].send_signal(signal.SIGCONT)
        assert question.communicate() == ("PENDING\n", "")
        job = int(change.communicate()[0])
        assert job > newer and site.finish(job) == "COMPLETED|0:0" and site.log(job) == "once\n"
        site.run(f"scontrol release {newer}")
        site.await_standbys()
        assert site.leader() == "ctl2"
    site.await_agreement()


def test_the_leader_is_cut_off(site, recovers):
    there = {"env": {**site.on("ctl1")["env"], "BERTH_TIMEOUT": "8"}}
    stranded = []

    def cut():
        site.network.cut("ctl1")
        stranded.extend(site.spawn(command, **there) for command in ("squeue", "sbatch --wrap :"))

    with Stream(site, ["n1", "n2", "ctl2"]) as stream:
        recovers(cut)
        assert site.leader() == "ctl2"
        for command in stranded:
            out, err = command.communicate()
            assert command.returncode and not out, err
        site.network.mend("ctl1")
        site.await_standbys()
        stream.flow()
    site.await_agreement()


def test_the_leader_loses_etcd_and_keeps_its_agents(site, recovers):
    def route(verb):
        site.network.ip("ctl1", f"route {verb} blackhole 198.18.0.20/30")

    with Stream(site, ["n1", "n2", "ctl2"]) as stream:
        recovers(lambda: route("add"))
        assert site.leader() == "ctl2"
        route("delete")
        site.await_standbys()
        stream.flow()
    site.await_agreement()


@pytest.mark.parametrize("which", ["the one that leads etcd", "the first"])
def test_an_etcd_member_is_killed(site, recovers, which):
    member = 0 if which == "the first" else site.etcd.leader()
    with Stream(site, ["n1", "n2", "ctl1", "ctl2"]) as stream:
        recovers(lambda: site.etcd.kill_member(member))
        stream.flow()
        site.await_standbys()
    site.await_agreement()


@pytest.mark.parametrize("which", ["the one that leads etcd", "the first"])
def test_an_etcd_member_is_cut_off(site, recovers, which):
    member = 0 if which == "the first" else site.etcd.leader()
    with Stream(site, ["n1", "n2", "ctl1", "ctl2"]) as stream:
        recovers(lambda: site.network.cut(f"etcd{member}"))
        stream.flow()
    site.await_agreement()


def test_with_no_quorum_jobs_run_on_and_submissions_are_refused(site):
    job = site.submit("echo began; until [ -e go ]; do sleep 0.05; done; echo ended")
    until(lambda: site.log(job), "the job to begin")
    for member in 1, 2:
        site.etcd.kill_member(member)
    until(lambda: "no longer leads" in site.said("ctl1"), "the leader to step down")
    for host in "n1", "ctl1", "ctl2":
        brief = {"env": {**site.on(host)["env"], "BERTH_TIMEOUT": "2"}}
        until(lambda: "etcd has no quorum" in site.refusal("squeue", **brief), "the cause")
        refusal = site.refusal("sbatch --wrap true", **brief)
        assert "etcd has no quorum" in refusal and "outcome is unknown" not in refusal
    (site.work / "go").touch()
    until(lambda: site.log(job) == "began\nended\n", "the job to end")

    site.etcd.start()
    assert site.finish(job) == "COMPLETED|0:0"
    assert site.submit() == job + 1


def test_an_interactive_step_lives_through_a_takeover(site):
    step = site.spawn("srun -N2 sh -c 'echo began; until [ -e go ]; do sleep 0.05; done; exit 7'")
    assert [step.stdout.readline() for _ in range(2)] == ["began\n"] * 2
    site.stop("ctl1", signal.SIGKILL)
    assert site.leader() == "ctl2"
    (site.work / "go").touch()
    step.communicate()
    assert step.returncode == 7
    assert site.finish(1) == "FAILED|7:0"


@pytest.mark.parametrize("key, file, cause", [
    ("StateStore(Certificate|Key)", None, "etcd has no quorum, or cannot be reached"),
    ("StateStoreCA", "client.crt", "SSL certificate problem")])
def test_each_side_must_prove_itself(site, key, file, cause):
    site.stop("ctl2")
    until(lambda: "ctl2 is DOWN" in site.ping(), "the leader to miss it")
    lines = [line for line in site.conf.read_text().splitlines()
             if not re.match(key, line)]
    if file:
        lines.append(f"{key}={site.etcd.certificates / file}")
    site.conf.write_text("\n".join(lines))
    site.start("ctl2")
    until(lambda: cause in site.said("ctl2"), "the refusal")
    assert "Slurmctld(backup) at ctl2 is DOWN" in site.ping()


def test_the_leader_loses_its_agents_and_keeps_etcd(site, recovers):
    with Stream(site, ["n1", "n2", "ctl1"]) as stream:
        recovers(lambda: site.network.ip("ctl1", "route add blackhole 198.18.0.8/29"))
        assert site.leader() == "ctl2"
        stream.flow()


def test_one_fault_after_another(site):
    """Each comes as soon as the last is mended, at whatever the controllers are then doing."""
    def kill(name):
        site.stop(name, signal.SIGKILL)
        return lambda: site.start(name)

    def pause(name):
        site.daemons[name].send_signal(signal.SIGSTOP)
        return lambda: site.daemons[name].send_signal(signal.SIGCONT)

    def cut(name):
        site.network.cut(name)
        return lambda: site.network.mend(name)

    def kill_with_etcds_leader(name):
        site.etcd.kill_member(site.etcd.leader())
        restart = kill(name)
        return lambda: (site.etcd.start(), restart())

    faults = [kill, pause, cut, kill_with_etcds_leader] * 2
    random.Random(1).shuffle(faults)
    with Stream(site, ["n1", "n2"]) as stream:
        for fault in faults:
            mend = fault(site.leader())
            stream.flow(5)
            mend()
    site.await_standbys()
    site.await_agreement()

"""The log in etcd, and the databases that follow it."""

import ctypes
import http.client
import http.server
import itertools
import json
import os
import random
import resource
import signal
import threading
import urllib.request

import pytest

from harness import until
from ports import free_port
from steps import begin, history, run_some
from stream import Stream
from users import NOBODY

LOG = "/berth/pair/log/"
PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207


class LossyProxy(http.server.ThreadingHTTPServer):
    """Stands before etcd. Of the transactions that write to the log, it drops every third, and
    passes every third on and drops its reply."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            request = json.loads(body)
            writes = len(request.get("compare", [])) == 2 and "request_put" in request["success"][0]
            fate = next(self.server.fates) if writes else "pass"
            self.server.seen.append(fate)
            if fate == "lose the request":
                return
            etcd = http.client.HTTPConnection(self.server.endpoint)
            etcd.request("POST", self.path, body)
            with etcd.getresponse() as response:
                answer = response.read()
            etcd.close()
            if fate == "pass":
                self.send_response_only(response.status)
                self.send_header("Content-Length", str(len(answer)))
                self.end_headers()
                self.wfile.write(answer)

    def __init__(self, endpoint):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.endpoint, self.seen = endpoint, []
        self.fates = itertools.cycle(["pass", "lose the request", "lose the reply"])
        threading.Thread(target=self.serve_forever, daemon=True).start()


def test_a_transaction_whose_outcome_is_unknown_is_made_once(local):
    proxy = LossyProxy(local.etcd.endpoints[0])
    local.conf.write_text(local.conf.read_text().replace(
        proxy.endpoint, f"127.0.0.1:{proxy.server_port}"))
    begin(local, "ctl1", "ctl2")
    with Stream(local, ["n1", "ctl2"]):
        pass
    assert proxy.seen.count("lose the reply") > 10
    assert local.said("ctl1").count("ctl1 leads") == 1
    local.await_agreement()
    proxy.shutdown()


def test_only_what_two_controllers_hold_is_trimmed(local):
    begin(local, "ctl1")
    script = f"#!/bin/sh\nexit\n{random.Random(1).randbytes(1_000_000).hex()}\n"
    jobs = [int(local.out("sbatch --parsable", input=script)), *run_some(local)]
    # Compaction follows trimming, so that has had its turn.
    until(lambda: "compacted" in str(local.etcd.call("kv/range", key="AA==", revision="1")),
          "etcd to be compacted")
    assert local.etcd.keys(LOG)[0] == f"{LOG}{1:020}"
    assert local.etcd.keys("/berth/pair/part/")

    local.start("ctl2")
    until(lambda: len(local.etcd.keys(LOG)) == 1, "the log to be trimmed")
    assert local.etcd.keys("/berth/pair/part/") == []
    local.stop("ctl1", signal.SIGKILL)
    assert history(local) == jobs


def test_one_that_was_long_absent_does_not_lead_until_it_has_a_copy(local):
    begin(local, "ctl1", "ctl2", "ctl3")
    jobs = run_some(local)
    local.stop("ctl3")
    jobs += run_some(local)
    until(lambda: len(local.etcd.keys(LOG)) == 1, "the log to be trimmed")
    local.stop("ctl2")
    local.stop("ctl1")

    local.start("ctl3")
    until(lambda: "ctl3 cannot lead until it has copied" in local.refusal(
        "squeue", env={"BERTH_TIMEOUT": "1"}), "the cause")
    local.stop("ctl3")
    assert "too far behind" in local.refusal(*local.berthd("ctl3"), "--detach")
    local.start("ctl3", "ctl2")
    local.await_standbys()
    local.run("scontrol takeover 2")
    assert local.leader() == "ctl3" and history(local) == jobs
    local.await_agreement()
    assert list(local.base.glob("*/state/*copy*")) == []


@pytest.mark.parametrize("trouble", ["no link to the leader", "could not be copied"])
def test_the_log_is_not_kept_for_one_that_cannot_get_a_copy(local, trouble):
    begin(local, "ctl1", "ctl2")
    command = local.berthd("ctl3")
    if "link" in trouble:
        local.run("berth", "key", "master", "--master", local.base / "other/master.key")
        command += ["--key", local.base / "other/master.key"]
    else:
        local.run("sbatch --hold", input=f"#!/bin/sh\n#{random.Random(1).randbytes(500_000).hex()}")
        command = ["prlimit", "--fsize=500000", *command]
    local.daemons["ctl3"] = local.spawn(*command)
    until(lambda: trouble in local.ping(), "the cause")
    local.finish(local.submit())
    until(lambda: len(local.etcd.keys(LOG)) == 1, "the log to be trimmed")


def test_a_log_too_long_for_one_deletion_is_trimmed(local):
    begin(local, "ctl1")
    job = local.submit(flags="--hold")
    local.run("scontrol", input="".join(f"update JobId={job} Comment={n}\n" for n in range(1100)))
    assert len(local.etcd.keys(LOG)) > 1100
    local.start("ctl2")
    until(lambda: len(local.etcd.keys(LOG)) == 1, "the log to be trimmed")


def test_a_new_standby_copies_a_large_database_under_load(local):
    begin(local, "ctl1", "ctl2")
    for seed in range(4):
        script = f"#!/bin/sh\nexit\n{random.Random(seed).randbytes(1_000_000).hex()}\n"
        local.run("sbatch -J large --begin now+1000", input=script)
    with Stream(local, ["n1", "ctl2"]) as stream:
        local.start("ctl3")
        local.await_standbys()
        local.run("scontrol takeover 2")
        stream.flow()
        for job in local.out("squeue -h -n large -o %i").split():
            local.run(f"scontrol update JobId={job} StartTime=now")
    local.await_agreement()


def test_a_leader_whose_disk_is_full_gives_way(local):
    begin(local, "ctl1", "ctl2")
    with Stream(local, ["n1", "ctl1"]) as stream:
        pid = local.daemons["ctl1"].pid
        limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, limits[1]))
        until(lambda: "ctl1 cannot lead: " in local.ping(), "the leader to give way")
        stream.flow()
        assert "berth.db" in local.refusal("scontrol takeover 0")
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
        local.await_standbys()
    local.await_agreement()


def test_the_web_interface_and_its_tokens_follow_the_leader(local):
    begin(local, "ctl1", "ctl2")
    token, port = local.out("berth token"), free_port()
    local.daemons["web"] = local.spawn("berth-web", "--http", port, **NOBODY,
                                       **local.on("ctl1"))

    def queue():
        request = urllib.request.Request(f"http://127.0.0.1:{port}/api/v1/jobs",
                                         headers={"Authorization": f"Bearer {token}"})
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as page:
                return [job["id"] for job in json.load(page)["jobs"]]
        except OSError:
            return None

    jobs = [local.submit(flags="--hold")]
    until(lambda: queue() == jobs, "the page to list the job")
    local.run("scontrol takeover")
    jobs.append(local.submit(flags="--hold"))
    until(lambda: sorted(queue() or []) == jobs, "the page to list both")


def test_commands_beside_a_dead_controller_go_through_that_hosts_agent(local):
    (local.base / "n1/run").mkdir(parents=True)
    (local.base / "ctl1").mkdir()
    (local.base / "ctl1/run").symlink_to(local.base / "n1/run")
    begin(local, "ctl1", "ctl2")
    local.stop("ctl1", signal.SIGKILL)
    assert local.finish(local.submit()) == "COMPLETED|0:0"


def test_a_full_etcd_is_named_and_loses_nothing(local):
    local.etcd.options += ["--quota-backend-bytes", "3000000"]
    begin(local, "ctl1")
    jobs = []
    for seed in range(20):
        script = f"#!/bin/sh\nexit\n{random.Random(seed).randbytes(300_000).hex()}\n"
        result = local.run("sbatch --parsable", input=script, status=None,
                           env={"BERTH_TIMEOUT": "5"})
        if result.returncode:
            break
        jobs.append(int(result.stdout))
    assert "database space exceeded" in result.stderr

    local.etcd.stop()
    local.etcd.options[-1] = "100000000"
    local.etcd.start()
    for alarm in local.etcd.call("maintenance/alarm", action="GET")["alarms"]:
        local.etcd.call("maintenance/alarm", action="DEACTIVATE", **alarm)
    local.start("ctl2")
    local.await_standbys()
    jobs += run_some(local, 1)
    assert set(jobs) <= set(history(local))
    local.await_agreement()


def test_a_leader_that_hangs_lets_its_lease_lapse(local):
    begin(local, "ctl1", "ctl2")
    ptrace, pid = ctypes.CDLL(None).ptrace, local.daemons["ctl1"].pid
    if ptrace(PTRACE_SEIZE, pid, None, None) < 0:
        pytest.skip("one thread cannot be stopped here")
    ptrace(PTRACE_INTERRUPT, pid, None, None)  # the loop's thread alone
    os.waitpid(pid, 0)
    until(lambda: "ctl2 leads" in local.said("ctl2"), "a takeover", patience=120)
    jobs = run_some(local, 1)
    ptrace(PTRACE_DETACH, pid, None, None)
    local.await_standbys()
    assert history(local) == jobs


def test_a_controller_must_know_which_it_is(local):
    refusal = local.refusal(*local.berthd("ctl1"), "--name", "other")
    assert "no SlurmctldHost is named other" in refusal
    local.conf.write_text(local.conf.read_text() + "StateStoreCA=/missing/ca.crt\n")
    assert "StateStoreCA: cannot read /missing/ca.crt" in local.refusal(*local.berthd("ctl1"))

"""job_submit.lua: what a site's filter sees and may change, and what its faults cannot harm."""

import getpass
import json
import os
import re
import signal
import socket
import struct
import subprocess

import pytest

from harness import SMALL_SITE, clean_environment, is_alive, until
from users import NOBODY, needs_root

SITE = SMALL_SITE + """\
JobSubmitPlugins=job_submit/lua
JobSubmitTimeout=120
PartitionName=short Nodes=n2 MaxTime=30
"""


def script(submit="", modify=""):
    return (f"function slurm_job_submit(job, parts, uid) {submit}\nend\n"
            f"function slurm_job_modify(job, rec, parts, uid) {modify}\nend\n")


def install(cluster, submit="", modify=""):
    (cluster.conf.parent / "job_submit.lua").write_text(script(submit, modify))


def children(cluster):
    found = cluster.out("pgrep", "-P", cluster.pid("controller"), status=None)
    return [int(pid) for pid in found.split()]


@pytest.fixture
def site(start):
    return start(SITE)


def test_it_reads_a_job_in_slurms_units(site):
    """The values are those that Slurm 22.05 gave a filter for the same options."""
    cases = {
        "": "partition=nil time_limit=4294967294 cpus_per_task=65534 min_cpus=1 argc=0 gres=nil "
            "min_mem_per_node=nil nice=4294967294 mail_type=0 begin_time=0 name=wrap",
        "-H -N1-2 -n2 -c2 --gres=gpu:a100:2 --mem-per-cpu=100 -t 10 --nice=5 --exclusive "
        "--mail-type=END,BEGIN --no-requeue":
            "min_nodes=1 max_nodes=2 num_tasks=2 cpus_per_task=2 min_cpus=4 time_limit=10 "
            "tres_per_node=gres:gpu:a100:2 min_mem_per_cpu=100 nice=2147483653 shared=0 "
            "mail_type=3 requeue=0 priority=0",
        "-G2 --mem-per-gpu=1G --cpus-per-gpu=2 --exclusive=user -t 0 -a 1-2 --mail-type=ALL":
            "tres_per_job=gres:gpu:2 mem_per_tres=gres:gpu:1024 cpus_per_tres=gres:gpu:2 shared=2 "
            "time_limit=4294967295 array_inx=1-2 mail_type=1295",
    }
    install(site, """for key in job.environment.KEYS:gmatch("([%w_]+)=") do
                       slurm.log_user("%s=%s", key, job[key]) end return slurm.ERROR""")
    for flags, expected in cases.items():
        said = site.refusal(f"sbatch {flags} --wrap true", env={"KEYS": expected})
        assert re.findall(r"^sbatch: (\w+=.*)", said, re.M) == expected.split()


@pytest.mark.parametrize("flags, change, shown", [
    ("", "job.wait4switch = 300 job.req_switch = 1", "1@00:05:00"),
    ("--switches=2@10", "assert(job.wait4switch == 600) job.req_switch = 1", "1@00:10:00"),
])
def test_it_sets_the_switches_and_their_wait_apart(site, flags, change, shown):
    install(site, change)
    assert site.show("job", site.submit(flags=f"-H {flags}"))["Switches"] == shown


def test_it_changes_a_job(site):
    install(site, """
        assert(job.pn_min_memory == slurm.NO_VAL64 and parts.short.nodes == "n2")
        assert(parts.main.flag_default == 1 and parts.main.max_time == slurm.INFINITE)
        job.partition, job.time_limit = "short", parts.short.max_time / 2
        job.gres, job.min_mem_per_cpu, job.features = "gpu:h100:1", 100, nil
        assert(job.tres_per_node == "gres:gpu:h100:1" and job.pn_min_memory >= slurm.MEM_PER_CPU)
        job.admin_comment, job.comment = "seen", slurm.CLUSTER_NAME
        job.environment.ADDED, job.environment.DROPPED = 7, nil
        job.script = job.script .. "\\necho appended\\n"
        slurm.log_user("50% done\\nsecond line")
        return slurm.SUCCESS""")
    result = site.run("sbatch --parsable -C a100 --wrap 'echo $ADDED/$DROPPED/$KEPT'",
                      env={"DROPPED": "x", "KEPT": "y"})
    assert result.stderr == "sbatch: 50% done\nsbatch: second line\n"
    job = int(result.stdout)
    assert site.finish(job) == "COMPLETED|0:0"
    assert site.log(job) == "7//y\nappended\n"
    assert site.account(job, "Partition,Timelimit,NodeList,AdminComment,Comment") == \
        "short|00:15:00|n2|seen|small"
    assert site.show("job", job)["MinMemoryCPU"] == "100M"


def test_it_refuses_with_a_message_and_sees_srun_and_each_part(site):
    install(site, """
        if job.script == nil then slurm.user_msg("batch only") return slurm.ESLURM_ACCESS_DENIED end
        if job.het_job_offset == 1 then return slurm.ESLURM_NEVER_HEARD_OF end""")
    assert site.refusal("srun true").startswith("srun: batch only\nsrun: error: ")
    assert "Access/permission denied" in site.refusal("srun true")
    assert "(ESLURM_NEVER_HEARD_OF)" in site.refusal("sbatch -n1 : -n1 --wrap true")
    assert site.submit() == 1


def test_it_sees_the_users_defaults_and_the_reservations(site):
    user = getpass.getuser()
    site.run("sacctmgr -i add qos high")
    site.run("sacctmgr -i add account lab QOS=normal,high DefaultQOS=high")
    site.run(f"sacctmgr -i add user {user} Account=lab DefaultAccount=lab")
    site.run(f"scontrol create reservation=demo start=now duration=30 nodes=n1 users={user}")
    install(site, """local demo = slurm.reservations.demo
        job.comment = table.concat({job.user_name, job.default_account, job.default_qos,
                                    demo.node_list, demo.duration}, " ")""")
    assert site.account(site.submit(), "Comment") == f"{user} lab high n1 30"


def test_what_cannot_be_honoured_is_named(site):
    install(site, 'job.site_factor = 5 job.tmie_limit = 1 job.bitflags = job.bitflags')
    said = site.run("sbatch --wrap true").stderr
    assert "set site_factor, which has no effect" in said and "set tmie_limit" in said
    for line, cause in {
        "job.core_spec = 1": "Berth cannot honour job_desc.core_spec",
        "job.user_id = uid + 1": "job_desc.user_id cannot be set",
        "job.time_limit = 'soon'": "job_desc.time_limit takes a number",
        "job.gres = '7'": "job_desc.gres: ",
        "job.pn_min_memory = slurm.MEM_PER_CPU + 100": "set min_mem_per_cpu",
        "for id in pairs(slurm.jobs) do end": "Berth has no slurm.jobs",
    }.items():
        install(site, line)
        said = site.refusal("sbatch --wrap true")
        assert "job_submit.lua:1: " in said and cause in said


@pytest.mark.parametrize("fault, cause", [
    ("error('oops')", "job_submit.lua:1: oops"),
    ("return slurm.SUCESS", "returned a nil"),
    ("while true do pcall(function() while true do end end) end", "ran for over 2 s"),
    ("while true do print('again') end", "ran for over 2 s"),
    ("os.execute('sleep 600')", "ran for over 2 s"),
    ("os.exit(0)", "without an answer"),
    ("local big = ('x'):rep(1 << 29)", "more than 256 MiB"),
])
def test_a_fault_refuses_that_submission_alone(start, fault, cause):
    site = start(SITE.replace("Timeout=120", "Timeout=2"))
    install(site, f"if job.name == 'bad' then {fault} end print('noise', io.read())")
    running = site.submit("sleep 600")
    bad = site.spawn("sbatch -J bad --wrap true")
    site.reach(running, "RUNNING")
    assert cause in bad.communicate()[1] and bad.returncode == 1
    assert site.finish(site.submit()) == "COMPLETED|0:0"
    assert site.state(running) == "RUNNING"


def test_the_controller_serves_others_while_the_filter_waits(site):
    gate = site.work / "gate"
    install(site, f"io.open('{gate}.reached', 'w'):close() repeat until os.remove('{gate}')")
    waiting = site.spawn("sbatch --parsable --wrap true")
    until(gate.with_suffix(".reached").exists)
    assert site.out("sinfo -h -p main -o %D") == "2"
    gate.touch()
    assert waiting.communicate()[0] == "1\n"


def test_its_process_is_there_only_when_needed(start):
    site = start()
    install(site, "job.comment = 'filtered'")
    assert site.account(site.submit(), "Comment") == "" and children(site) == []
    site.conf.write_text(SITE)
    site.run("scontrol reconfigure")
    for end in (lambda pid: os.kill(pid, signal.SIGKILL)), (lambda pid: site.kill("controller")):
        assert site.account(site.submit(), "Comment") == "filtered"
        [pid] = children(site)
        end(pid)
        until(lambda: not is_alive(pid), "the filter to end")


def test_a_retry_gets_its_receipt_and_is_not_filtered_again(site):
    def field(number, data):
        return bytes([number << 3 | 2, len(data)]) + data

    def ask():
        spec = field(1, b"") + field(2, field(3, b"/")) + b"\x80\x01\x01"  # held
        request = field(1, bytes(16)) + field(4, field(1, spec) + field(2, field(2, b"#!/bin/sh")))
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(str(next((site.dir / "run").glob("controller.sock*"))))
            link.sendall(struct.pack(">I", len(request)) + request)
            return link.recv(4096)

    install(site)
    first = ask()
    install(site, "return slurm.ERROR")
    assert ask() == first
    assert site.out("squeue -h -o %i") == "1"


def test_an_update_goes_through_slurm_job_modify(site):
    install(site, modify="""
        if job.partition ~= nil and job.partition ~= rec.partition then
            slurm.log_user("job %d stays in %s", rec.job_id, rec.partition)
            return slurm.ESLURM_INVALID_PARTITION_NAME
        end
        if job.time_limit ~= slurm.NO_VAL then
            job.comment = rec.time_limit .. " to " .. job.time_limit
            job.time_limit = math.max(job.time_limit, 20)
        end
        if job.name then job.name, job.admin_comment = nil, "not renamed" end""")
    job, array = site.submit(flags="-H -t 60"), site.submit(flags="-H -t 60 -a 1-3")
    said = site.refusal(f"scontrol update JobId={job} Partition=short")
    assert "job 1 stays in main" in said and "Invalid partition name specified" in said
    site.run(f"scontrol update JobId={job} TimeLimit-=50 Name=other Partition=main")
    site.run(f"scontrol update JobId={array}_2 TimeLimit=30")
    assert sorted(site.out("squeue -h -r -o %j|%l|%k").splitlines()) == [
        "wrap|1:00:00|(null)", "wrap|1:00:00|(null)", "wrap|20:00|60 to 10", "wrap|30:00|60 to 30"]
    assert site.show("job", job)["AdminComment"] == "not renamed"


@needs_root
def test_it_has_an_operators_say_over_priority_and_lends_that_to_nobody(site):
    install(site, """if job.name == "held" then job.priority = 0 end
                     if job.name == "urgent" then job.nice = slurm.NICE_OFFSET - 10 end""")
    held = site.submit(flags="-J held", **NOBODY)
    assert "held by an operator" in site.refusal(f"scontrol release {held}", **NOBODY)
    service = site.submit(flags="-J held --replicas=3", **NOBODY)
    assert site.out(f"squeue -h -r -j {service} -o %r").split() == ["JobHeldAdmin"] * 3
    assert site.show("job", site.submit(flags="-J urgent", **NOBODY))["Nice"] == "-10"
    assert "only an operator" in site.refusal("sbatch --nice=-5 --wrap true", **NOBODY)


def check(conf):
    result = subprocess.run(["berth", "check", "--json", "--conf", conf], text=True,
                            env=clean_environment(), capture_output=True)
    errors = json.loads(result.stdout)["errors"]
    assert result.returncode == (1 if errors else 0)
    return errors


def test_a_broken_or_missing_script_is_reported_and_fails_closed(site):
    path = site.conf.parent / "job_submit.lua"
    for content, line, cause in [
        (None, 0, "No such file"),
        (b"\n\nfunction (", 3, "expected"),
        (b"function slurm_job_submit() end", 0, "does not define the function slurm_job_modify"),
        (script().encode("utf-16"), 0, "save it as UTF-8"),
    ]:
        if content:
            path.write_bytes(content)
        [error] = check(site.conf)
        assert (error["file"], error["line"]) == (str(path), line) and cause in error["message"]
        assert cause in site.refusal("sbatch --wrap true")
    path.write_text("#!/usr/bin/lua\n" + script(), encoding="utf-8-sig", newline="\r\n")
    assert check(site.conf) == [] and site.submit() == 1


def test_a_hold_and_a_release_are_updates_of_the_priority(site):
    install(site, modify="""
        slurm.log_user("priority %s", job.priority)
        if rec.name == "fixed" then return slurm.ERROR end
        job.comment = job.priority == 0 and "held" or "released"
    """)
    fixed = site.submit(flags="-J fixed --begin=now+1days")
    for verb in "hold", "uhold":
        assert "priority 0" in site.refusal("scontrol", verb, fixed)
    assert site.show("job", fixed)["Reason"] == "BeginTime"
    held = site.submit(flags="-J fixed --hold")
    assert "priority 4294967295" in site.refusal("scontrol", "release", held)
    assert site.show("job", held)["Reason"] == "JobHeldUser"

    array = site.submit(flags="--array=1-4 --begin=now+1days")
    site.run("scontrol", "uhold", f"{array}_[1-3]")
    site.run("scontrol", "release", f"{array}_1")
    assert sorted(site.out("squeue", "-hr", "-j", array, "-o", "%K %k %r").splitlines()) == [
        "1 released BeginTime", "2 held JobHeldUser", "3 held JobHeldUser", "4 (null) BeginTime"]

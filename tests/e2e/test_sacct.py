"""sacct. Expected text is that of Slurm 22.05, but for docs/reference/compatibility.md."""

import getpass
import json
import os
import re

import pytest

from harness import until
from listings import HOSTILE_NAME, HOSTILE_SHOWN, MOMENT, fill, lines, running
from users import NOBODY, needs_root

USER = getpass.getuser()


@pytest.fixture(scope="module")
def site():
    with running() as cluster:
        cluster.jobs = fill(cluster)
        yield cluster


def test_default_listing(site):
    job, cancelled = site.jobs.run, site.jobs.cancelled
    account = f"{site.account(job, 'Account'):>10.10}"
    assert lines(site, f"sacct -j {job},{cancelled}") == [
        "JobID           JobName  Partition    Account  AllocCPUS      State ExitCode ",
        "------------ ---------- ---------- ---------- ---------- ---------- -------- ",
        f"{job}                   run       main {account}          3    RUNNING      0:0 ",
        f"{job}.batch           batch            {account}          2    RUNNING      0:0 ",
        f"{job}.0               first            {account}          3  COMPLETED      0:0 ",
        f"{job}.1               false            {account}          2     FAILED      1:0 ",
        f"{job}.2               sleep            {account}          3    RUNNING      0:0 ",
        f"{cancelled}             cancelled       main {account}          1 CANCELLED+      0:0 "]


def test_widths(site):
    fields = "jobname%-11,state%5,elapsed%4,nn%-3"
    assert lines(site, f"sacct -j {site.jobs.cancelled} -o {fields}") == [
        "JobName     State Elap NNo ",
        "----------- ----- ---- --- ",
        "cancelled   CANC+ 00:00:00 1   "]


def test_delimiters(site):
    job = site.jobs.failed
    assert lines(site, f"sacct -j {job} -bp") == [
        "JobID|State|ExitCode|", f"{job}|FAILED|3:0|", f"{job}.batch|FAILED|3:0|"]
    assert lines(site, f"sacct -j {job} -nXP --delimiter \x1f -o jobn%2 -ostate") == [
        "failed\x1fFAILED"]
    assert lines(site, f"sacct -XPj {job}", env={"SACCT_FORMAT": "jobn"}) == ["JobName", "failed"]


def test_fields_of_jobs_and_steps(site):
    fields = "ReqMem,ReqTRES,AllocTRES,Timelimit,TimelimitRaw,NTasks,NodeList,Comment,User"
    job, script = lines(site, f"sacct -nP -j {site.jobs.run} -o {fields}")[:2]
    assert job.split("|") == [
        "3000M", "billing=3,cpu=3,gres/gpu=2,mem=3000M,node=2",
        "billing=3,cpu=3,gres/gpu:a100=1,gres/gpu:h100=1,gres/gpu=2,mem=3000M,node=2",
        "00:30:00", "30", "", "n[1-2]", "hi", USER]
    assert script == "||cpu=2,gres/gpu:a100=1,gres/gpu=1,mem=1500M,node=1|||1|n1||"
    assert site.account(site.jobs.held, "NodeList,Start,End,Eligible,AllocTRES,AllocNodes") == (
        "None assigned|Unknown|Unknown|Unknown||0")
    assert site.account(site.jobs.cancelled, "State") == f"CANCELLED by {os.getuid()}"


def test_every_field_works(site):
    fields = site.out("sacct -e").split()
    heading, *rows = lines(site, "sacct -P --delimiter \x1f -o all")
    assert heading.split("\x1f") == fields
    assert {row.count("\x1f") for row in rows} == {len(fields) - 1}
    assert lines(site, "sacct -lP")[0].startswith("JobID|JobIDRaw|JobName|Partition|MaxVMSize|")


def test_units(site):
    for flag, memory in (("--units=G", "2.93G"), ("--units k", "3072000K"), ("", "3000M")):
        assert site.out(f"sacct -nXP -j {site.jobs.run} -o ReqMem {flag}") == memory
    assert site.out(f"sacct -nXP -j {site.jobs.held} -o ReqMem --noconvert") == "1024M"


def test_naming_tasks_parts_and_steps(site):
    def ids(names):
        return lines(site, f"sacct -nP -o JobID -j {names}")

    jobs = site.jobs
    assert ids(jobs.array) == [f"{jobs.array}_[0-3,5-9%2]"]
    assert ids(f"{jobs.array}_1") == [f"{jobs.array}_1"]
    assert ids(f"{jobs.done}_2") == [f"{jobs.done}_2", f"{jobs.done}_2.batch"]
    assert ids(jobs.parts) == [f"{jobs.parts}+0", f"{jobs.parts}+1"]
    assert ids(f"{jobs.parts}+1") == ids(jobs.parts + 1) == [f"{jobs.parts}+1"]
    assert ids(f"{jobs.run}.1,{jobs.run}.batch") == [f"{jobs.run}.batch", f"{jobs.run}.1"]
    assert len(lines(site, "sacct -j 9999")) == 2


@pytest.mark.parametrize("flags, expected", [
    ("", "done failed run"), ("-S now-1day", "done failed run"), ("-s R", "run"), ("-s PD", ""),
    ("-s F -S now-1hour -E now", "failed"), ("-s F -S now-1hour", ""),
    ("-s R -S now-1hour -E now", "done failed run"), ("-s cd,BF -S now-1hour -E now", "done"),
    ("-S now-2hours -E now-1hour", ""), ("-s BF", ""), ("--name run,held", "run"),
    ("-N n2", "run"), ("-i 2-4", "run"), ("-I 1", "done failed"), ("-k 30", "run"),
    ("-r other", ""), ("-u 4242", ""), ("-g 4242", ""), ("-C a100", ""), ("-W key", ""),
    ("-R NonZeroExitCode", "failed"), ("-q normal -a", "done failed run")])
def test_selection(site, flags, expected):
    if "-S" not in flags and "-s" not in flags:
        flags += " -S now-1hour"  # the default, midnight, may have just passed
    assert sorted(set(lines(site, f"sacct -nXP -o JobName {flags}"))) == expected.split()


def test_truncate(site):
    job = site.jobs.run
    start = site.account(job, "Start")
    until(lambda: int(site.account(job, "ElapsedRaw")) > 1)
    times = site.out(f"sacct -nXP -T -j {job} -E {start} -o Start,End,ElapsedRaw")
    assert times == f"{start}|{start}|0"


@pytest.mark.parametrize("flags, message", [
    ("-o JobID,Stat3", 'Invalid field requested: "Stat3" (did you mean State?)'),
    ("-o State%x", "needs a width"), ("-s over", "Invalid job state"), ("-j x", "Invalid job id"),
    ("-u no-such-user", "Invalid user"), ("-S never", "--starttime"), ("--units=X", "unit type"),
    ("-S now -E now-1hour", "is after end time"), ("-i 3-1", "--nnodes needs"),
    ("-c", "--completion is not supported"), ("-B", "need -j"), ("-M other", "No cluster")])
def test_refusals(site, flags, message):
    result = site.run(f"sacct {flags}", status=1)
    assert message in result.stderr and result.stdout == ""


def test_script_and_environment(site):
    job = site.jobs.held
    assert lines(site, f"sacct -B -j {job}")[:3] == [
        f"Batch Script for {job}", 80 * "-", "#!/bin/sh"]
    assert f"BERTH_RUN_DIR={site.dir}/run" in lines(site, f"sacct --env-vars -j {job}")


@needs_root
def test_other_users_jobs_show_only_when_asked_for(site):
    assert lines(site, "sacct -n", **NOBODY) == []
    for flags in ("-a", "-u root", f"-j {site.jobs.run}"):
        assert "run" in lines(site, f"sacct -nXP -o JobName {flags}", **NOBODY)
    result = site.run(f"sacct --env-vars -j {site.jobs.held}", status=1, **NOBODY)
    assert result.stdout == "" and "denied" in result.stderr


def test_json(site):
    job, = json.loads(site.out(f"sacct --json -j {site.jobs.failed}"))["jobs"]
    assert (job["job_id"], job["state"]["current"]) == (site.jobs.failed, "FAILED")
    assert job["exit_code"] == {"status": "ERROR", "return_code": 3}
    assert job["time"]["limit"] is None and job["time"]["end"] >= job["time"]["start"] > 0
    assert {"type": "mem", "name": None, "id": 2, "count": 1024} in job["tres"]["allocated"]
    job, = json.loads(site.out(f"sacct --json -j {site.jobs.run}"))["jobs"]
    assert [step["step"]["id"] for step in job["steps"]] == ["batch", 0, 1, 2]


def test_calls_of_submitit_and_snakemake(site):
    jobs = site.jobs
    poll = f"sacct -o JobID,State,NodeList --parsable2 -j {jobs.array} -j {jobs.failed}"
    assert lines(site, poll) == [
        "JobID|State|NodeList", f"{jobs.array}_[0-3,5-9%2]|PENDING|None assigned",
        f"{jobs.failed}|FAILED|n1", f"{jobs.failed}.batch|FAILED|n1"]
    assert len(lines(site, f"sacct -nu {USER} -o Account%20")[0]) == 21
    assert re.fullmatch(r"\d+\|COMPLETED", lines(
        site, f"sacct -P -n --format=JobIdRaw,State -j {jobs.done}_1")[0])
    assert lines(site, "sacct -X --parsable2 --clusters all --noheader --format=JobIdRaw,State "
                       "--starttime 2020-01-02T10:00 --endtime now --name failed") == [
        f"{jobs.failed}|FAILED"]
    assert lines(site, f"sacct -j {jobs.run} -n -X -o nodelist%-256") == ["n[1-2]".ljust(257)]
    assert lines(site, f"sacct -j {jobs.run}.0 --format=Reason --noheader") == [23 * " "]
    _, script = lines(site, "sacct --name=failed --parsable2 --noheader -S now-1hour --format="
                            "JobID,JobName,Comment,Elapsed,TotalCPU,NNodes,NCPUS,MaxRSS,ReqMem")
    assert re.fullmatch(r"\d+\.batch\|batch\|\|[\d:]{8}\|[\d:.]+\|1\|1\|[\d.]+[KM]\|", script)


def test_call_of_open_ondemand(site):
    job = site.jobs.failed
    row = site.out(f"sacct -P --delimiter X -n --units G --allocations --state F,CD -j {job} "
                   "-S 2020-01-01 -E now -o JobId,JobName,ReqMem,AllocCPUS,ReqCPUS,State,MaxRSS,"
                   "Partition,Submit,Start,End,ReqTRES,User,Group,Elapsed,Timelimit,TotalCPU")
    assert re.match(rf"{job}XfailedX1GX1X1XFAILEDXXmainX({MOMENT}X){{3}}"
                    rf"billing=1,cpu=1,mem=1G,node=1X{USER}X", row)


def test_attempts_of_a_requeued_job(cluster):
    job = int(cluster.out("sbatch", "--parsable", "-J", HOSTILE_NAME, "--wrap",
                          '[ "$SLURM_RESTART_COUNT" ] || sleep 600'))
    cluster.reach(job, "RUNNING")
    cluster.run("scontrol", "requeue", job)
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert lines(cluster, f"sacct -nXPD -j {job} -o State,JobName") == [
        f"REQUEUED|{HOSTILE_SHOWN}", f"COMPLETED|{HOSTILE_SHOWN}"]


def test_the_signal_of_a_cancelled_job_is_in_the_row_of_its_script(cluster):
    job = cluster.submit("touch ready; exec sleep 600")
    until((cluster.work / "ready").exists)
    cluster.run("scancel", job)
    cluster.finish(job)
    assert lines(cluster, f"sacct -nP -j {job} -o State,ExitCode") == [
        f"CANCELLED by {os.getuid()}|0:0", "CANCELLED|0:15"]

"""scontrol. Expected text is that of Slurm 22.05, but for docs/reference/compatibility.md."""

import csv
import getpass
import itertools
import json
import re
import subprocess

import pytest

from harness import BIN, SAMPLES, SMALL_SITE, clean_environment, until
from listings import HOSTILE_NAME, HOSTILE_SHOWN, MOMENT, fill, lines, running

SAMPLE_JOBS_SITE = """\
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=1024
NodeName=DEFAULT Sockets=1 CoresPerSocket=32 RealMemory=131072
NodeName=n[1,3] Gres=gpu:a100:8 Features=a100,ib
NodeName=n[2,4] Gres=gpu:h100:8 Features=h100,ib
PartitionName=main Nodes=n[1-4] Default=YES
PartitionName=gpu Nodes=n[1-4] MaxTime=7-0 DefaultTime=60
"""


@pytest.fixture(scope="module")
def site():
    conf = SMALL_SITE + "PartitionName=other Nodes=n1 DenyAccounts=x MaxTime=60\n"
    with running(conf) as cluster:
        cluster.jobs = fill(cluster)
        yield cluster


def table(name):
    with open(SAMPLES / name, encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def alone(*words, **env):
    """Run scontrol where there is no cluster."""
    env = {**clean_environment(), "BERTH_RUN_DIR": "/nonexistent", **env}
    return subprocess.run([BIN / "scontrol", *words], env=env, text=True, capture_output=True)


def test_show_job(site):
    job = site.jobs.run
    text = site.run(f"scontrol show jobid -dd {job}").stdout
    text = re.sub(MOMENT, "T", text)
    text = re.sub(r"\b(UserId|GroupId|Priority|Account|RunTime|AllocNode:Sid)=\S+", r"\1=_", text)
    assert text.split("\n   ") == [
        f"JobId={job} JobName=run",
        "UserId=_ GroupId=_ MCS_label=N/A",
        "Priority=_ Nice=0 Account=_ QOS=normal",
        "JobState=RUNNING Reason=None Dependency=(null)",
        "Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=0:0",
        "DerivedExitCode=1:0",
        "RunTime=_ TimeLimit=00:30:00 TimeMin=N/A",
        "SubmitTime=T EligibleTime=T",
        "AccrueTime=T",
        "StartTime=T EndTime=T Deadline=N/A",
        "SuspendTime=None SecsPreSuspend=0 LastSchedEval=T Scheduler=Main",
        "Partition=main AllocNode:Sid=_",
        "ReqNodeList=(null) ExcNodeList=(null)",
        "NodeList=n[1-2]",
        "BatchHost=n1",
        "NumNodes=2 NumCPUs=3 NumTasks=3 CPUs/Task=1 ReqB:S:C:T=0:0:*:*",
        "TRES=cpu=3,mem=3000M,node=2,billing=3,gres/gpu=2,gres/gpu:a100=1,gres/gpu:h100=1",
        "Socks/Node=* NtasksPerN:B:S:C=0:0:*:* CoreSpec=*",
        "JOB_GRES=gpu:a100:1,gpu:h100:1",
        "  Nodes=n1 CPU_IDs=0-1 Mem=1500 GRES=gpu:a100:1(IDX:0)",
        "  Nodes=n2 CPU_IDs=0 Mem=1500 GRES=gpu:h100:1(IDX:0)",
        "MinCPUsNode=1 MinMemoryNode=1500M MinTmpDiskNode=0",
        "Features=(null) DelayBoot=00:00:00",
        "OverSubscribe=OK Contiguous=0 Licenses=(null) Network=(null)",
        "Command=(null)",
        f"WorkDir={site.work}",
        "Comment=hi ",
        f"StdErr={site.work}/slurm-{job}.out",
        "StdIn=/dev/null",
        f"StdOut={site.work}/slurm-{job}.out",
        "Power=",
        "TresPerNode=gres:gpu:1",
        "\n\n"]


def test_show_arrays_parts_and_steps(site):
    def heads(what):
        return [line.split(" UserId")[0] for line in lines(site, f"scontrol -o show {what}")]

    array, parts, run = site.jobs.array, site.jobs.parts, site.jobs.run
    assert heads(f"job={array}") == [
        f"JobId={array} ArrayJobId={array} ArrayTaskId=0-3,5-9%2 ArrayTaskThrottle=2 JobName=array"]
    assert heads(f"j {parts}") == [
        f"JobId={parts + k} HetJobId={parts} HetJobOffset={k} JobName=parts "
        f"HetJobIdSet={parts}-{parts + 1}" for k in (0, 1)]
    assert heads(f"step {run}") == [f"StepId={run}.batch", f"StepId={run}.2"]
    step = site.show("step", f"{run}.2")
    assert (step["NodeList"], step["Tasks"], step["Name"]) == ("n[1-2]", "3", "sleep")


def test_show_node(site):
    node = site.show("node", "n2")
    expected = {"State": "MIXED", "CPUAlloc": "1", "CPUTot": "4", "AllocMem": "1500",
                "Gres": "gpu:h100:2", "AvailableFeatures": "h100,ib", "Partitions": "main",
                "AllocTRES": "cpu=1,mem=1500M,gres/gpu=1,gres/gpu:h100=1"}
    assert {key: node[key] for key in expected} == expected
    assert "\n   GresUsed=gpu:h100:1(IDX:0)\n" in site.out("scontrol -d show node n2")
    assert [line.split()[0] for line in lines(site, "scontrol -o show nodes n[2,1]")] == [
        "NodeName=n2", "NodeName=n1"]


def test_show_partition(site):
    assert lines(site, "scontrol show partition other") == [
        "PartitionName=other",
        "   AllowGroups=ALL DenyAccounts=x AllowQos=ALL",
        "   AllocNodes=ALL Default=NO QoS=N/A",
        "   DefaultTime=NONE DisableRootJobs=NO ExclusiveUser=NO GraceTime=0 Hidden=NO",
        "   MaxNodes=UNLIMITED MaxTime=01:00:00 MinNodes=0 LLN=NO MaxCPUsPerNode=UNLIMITED",
        "   Nodes=n1",
        "   PriorityJobFactor=1 PriorityTier=1 RootOnly=NO ReqResv=NO OverSubscribe=NO",
        "   OverTimeLimit=NONE PreemptMode=OFF",
        "   State=UP TotalCPUs=4 TotalNodes=1 SelectTypeParameters=NONE",
        "   JobDefaults=(null)",
        "   DefMemPerCPU=1024 MaxMemPerNode=UNLIMITED",
        "   TRES=cpu=4,mem=16G,node=1,billing=4,gres/gpu=2,gres/gpu:a100=2",
        ""]
    for word in site.out("scontrol show part -o -M small").split():
        assert re.fullmatch(r"\w+=\S+", word)


def test_show_config_and_ping(site):
    config = lines(site, "scontrol show config")
    assert re.fullmatch(f"Configuration data as of {MOMENT}", config[0])
    assert "MinJobAge               = 300 sec" in config
    assert any(re.fullmatch(r"MaxArraySize += \d+", line) for line in config)
    assert lines(site, "scontrol ping") == config[-1:] and config[-1].endswith(" is UP")
    assert lines(site, "scontrol show config clustername") == ["ClusterName             = small"]
    down = alone("ping")
    assert down.returncode == 1 and down.stdout.endswith(" is DOWN\n")


def test_json(site):
    def show(what):
        return json.loads(site.out(f"scontrol --json show {what}"))

    assert show(f"job {site.jobs.run}")["jobs"][0]["job_state"] == "RUNNING"
    assert show(f"step {site.jobs.run}.2")["steps"][0]["number_tasks"] == 3
    assert show("node n1")["nodes"][0]["partitions"] == ["main", "other"]
    assert show("partition other")["partitions"][0]["max_time_limit"] == 60
    assert {"key": "ClusterName", "value": "small"} in show("config")["settings"]


@pytest.mark.parametrize("command, message", [
    ("show job 9999", "slurm_load_jobs error: Invalid job id specified\n"),
    ("hold 9999", "Invalid job id specified for job 9999\n"),
    ("requeue 9999", "Invalid job id specified for job 9999\n"),
    ("release x", "Invalid job id specified for job x\n"),
    ("update jobid=9999 name=x", "Invalid job id specified for job 9999\n"),
    ("update jobid=1", "No changes specified\n"), ("hold", "too few arguments for keyword:hold\n"),
    ("frobnicate", "invalid keyword: frobnicate\n"), ("show x", "invalid entity:x for keyword"),
    ("show node n9", "Node n9 not found\n"), ("show part x", "Partition x not found\n"),
    ("show step 1.9", "Job step 1.9 not found\n"), ("requeue incomplete", "no job was named"),
    ("suspend 99", "Invalid job id specified"), ("resume 1", "not suspended"),
    ("show federation", "'show federation' is not supported"),
    ("update State=up", "say what to update"),
    ("update node=n1 reason=bad fan", "quote a value"), ("drain n1", "must specify a reason"),
    ("update jobid=2 colour=red", "colour"), ("hold name=x", "No job with the name x")])
def test_refusals(site, command, message):
    result = site.run(f"scontrol {command}", status=1)
    assert message in result.stderr + result.stdout


def test_commands_on_standard_input(site):
    script = "# remark\noneliner\n\nshow hostnames 'a b'\nnonsense\nshow part other\nquit\nping\n"
    result = site.run("scontrol", input=script, status=1)
    assert [line.split()[0] for line in result.stdout.splitlines()] == [
        "a", "b", "PartitionName=other"]
    assert result.stderr == "invalid keyword: nonsense\n"


def test_write_batch_script(site):
    job = site.jobs.array
    assert site.out(f"scontrol write batch_script {job}") == (
        f"batch script for job {job} written to slurm-{job}.sh")
    saved = (site.work / f"slurm-{job}.sh").read_text()
    assert saved.startswith("#!/bin/sh\n") and saved.endswith("true\n")
    assert site.run(f"scontrol write batch_script {job}_1 -").stdout == saved
    assert "Invalid job id specified" in site.refusal("scontrol write batch_script 9999 -")


def test_host_lists_need_no_cluster(tmp_path):
    assert alone("show", "hostname", SLURM_JOB_NODELIST="n[09-10],m").stdout == "n09\nn10\nm\n"
    for row in table("hostlist-compress.tsv"):
        for form in ("hostlist", "hostlistsorted"):
            assert alone("show", form, row["names"]).stdout == row[form] + "\n"
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / "hosts").write_bytes("n2\r\nn1\r\n\r\n".encode(encoding))
        assert alone("show", "hostlistsorted", tmp_path / "hosts").stdout == "n[1-2]\n"
    for words in (["n[3-1]"], []):
        result = alone("show", "hostnames", *words)
        assert (result.returncode, result.stdout) == (1, "") and "error" in result.stderr
    assert alone("version").stdout.startswith("slurm 22.05")


def test_changing_jobs(cluster):
    job = cluster.submit("sleep 600", "-J one -t 10 --begin=now+1hour")
    for command, reason in ((f"uhold {job}", "JobHeldUser"), ("release Name=one", "BeginTime"),
                            (f"hold {job}", "JobHeld"), (f"release {job}", "BeginTime")):
        assert lines(cluster, f"scontrol {command}") == []
        assert cluster.show("job", job)["Reason"].startswith(reason)
    for words, limit in ((f"JobId={job} TimeLimit+=5", "00:15:00"),
                         (f"job {job} timelimit-=1", "00:14:00"),
                         ("TimeLimit=1-0 JobName=one Partition=main", "1-00:00:00")):
        cluster.run(f"scontrol update {words}")
        assert cluster.show("job", job)["TimeLimit"] == limit
    cluster.run("scontrol", "update", f"JobName={HOSTILE_NAME}", f"JobId={job}", "StartTime=now")
    cluster.run("scontrol", "wait_job", job)
    assert cluster.show("job", job)["JobName"] == HOSTILE_SHOWN
    cluster.run("scontrol", "requeuehold", "Incomplete", job)
    cluster.reach(job, "PENDING")
    shown = cluster.show("job", job)
    assert (shown["Restarts"], shown["Priority"], shown["NodeList"]) == ("1", "0", "")


def test_changing_nodes_partitions_and_files(cluster):
    cluster.run("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=bad fan", "Comment=c")
    node = cluster.show("node", "n1")
    assert (node["State"], node["Comment"]) == ("IDLE+DRAIN", "c")
    assert re.fullmatch(rf"bad fan \[{getpass.getuser()}@{MOMENT}\]", node["Reason"])
    cluster.run("scontrol resume n1 n2")
    assert cluster.show("node", "n1")["State"] == "IDLE"
    cluster.run("scontrol update PartitionName=main State=DOWN MaxTime=5")
    assert cluster.out("sinfo -h -o %a|%l") == "down|5:00"
    cluster.conf.write_text(SMALL_SITE + "PartitionName=new Nodes=n1\nSchedulerPort=7321\n")
    assert "SchedulerPort" in cluster.run("scontrol reconfigure").stderr
    until(lambda: cluster.out("sinfo -h -p new -o %N") == "n1", "the new partition")


@pytest.mark.parametrize("name", ["condo", "dgx-pod", "lab-box", "owner-shared"])
def test_partitions_of_the_sample_sites(start, name):
    cluster = start(SAMPLES / name / "slurm.conf")
    keys = {"nodes": "TotalNodes", "cpus": "TotalCPUs", "default": "Default", "nodelist": "Nodes"}
    for row in table("partitions.tsv"):
        if row.pop("site") == name:
            shown = cluster.show("partition", row.pop("partition"))
            assert {column: shown[keys.get(column, column)] for column in row} == row


def test_fields_of_the_sample_jobs(start):
    """The exceptions are those of tests/samples/README.md."""
    cluster = start(SAMPLE_JOBS_SITE)
    exceptions = {("04", "NumCPUs"), ("13", "+1.NumNodes"), ("11", "JobName"), ("11", "TimeLimit")}
    wrong = []
    for script, rows in itertools.groupby(table("jobs/expected.tsv"), lambda row: row["script"]):
        expected = {row["field"]: row["value"] for row in rows}
        if expected.pop("exit") != "0":
            continue
        job = int(cluster.out("sbatch", "--parsable", "--hold", SAMPLES / "jobs" / script))
        names = {field.rpartition(".")[0] for field in expected}
        parts = {name: cluster.show("job", f"{job}{name}") for name in names}
        for field, value in expected.items():
            part, _, key = field.rpartition(".")
            value = value.replace("{cwd}", str(cluster.work)).replace("{jobid}", str(job))
            if parts[part].get(key) != value and (script[:2], field) not in exceptions:
                wrong.append((script, field, value, parts[part].get(key)))
    assert wrong == []


def test_a_priority_of_zero_is_a_hold(cluster):
    job = cluster.submit("true", "--array=1-2 --begin=now+1hour")
    cluster.run(f"scontrol update JobId={job}_1 Priority=0")
    held = cluster.show("job", f"{job}_1")
    assert held["Reason"].startswith("JobHeld") and re.fullmatch(MOMENT, held["StartTime"])
    cluster.run(f"scontrol update JobId={job} StartTime=now")
    cluster.reach(f"{job}_2", "COMPLETED")
    assert cluster.state(f"{job}_1") == "PENDING"
    cluster.run(f"scontrol release {job}_1")
    cluster.reach(f"{job}_1", "COMPLETED")


def test_an_administrators_hold_is_shown_as_one(cluster):
    job = cluster.submit("true", "--begin=now+1hour")
    cluster.run(f"scontrol hold {job}")
    assert cluster.show("job", job)["Reason"] == "JobHeldAdmin"


def test_moments_are_read_in_the_users_time_zone(cluster):
    job = cluster.submit("true", "--begin=now+1hour")
    far = {"TZ": "FAR-13:45"}
    start, end = "2099-01-20T12:34:00", "2099-02-01T01:00:00"
    cluster.run(f"scontrol update JobId={job} StartTime={start} Deadline={end}", env=far)
    shown = cluster.out(f"scontrol show job {job}", env=far)
    assert f"StartTime={start}" in shown and f"Deadline={end}" in shown
    cluster.run(f"scontrol create res=r start={start} end={end} nodes=n1 accounts=a", env=far)
    assert f"StartTime={start} EndTime={end}" in cluster.out("scontrol show res", env=far)


def test_a_partitions_node_counts_are_judged_together(cluster):
    update = "scontrol update PartitionName=main"
    cluster.run(f"{update} MaxNodes=1")
    assert "MinNodes=2, above its MaxNodes=1" in cluster.refusal(f"{update} State=DOWN MinNodes=2")
    assert cluster.show("partition", "main")["State"] == "UP"
    cluster.run(f"{update} MinNodes=2 MaxNodes=2")
    assert "MinNodes=2, above its MaxNodes=1" in cluster.refusal(f"{update} MaxNodes=1")


def test_an_update_that_the_files_have_outdated_loses_only_that_key(cluster):
    cluster.run("scontrol update PartitionName=main Nodes=n[1-2] State=DOWN")
    cluster.down()
    cluster.conf.write_text("NodeName=n1\nPartitionName=main Nodes=n1\n")
    cluster.up()
    assert cluster.out("sinfo -h -o %N|%a") == "n1|down"


def test_adding_to_a_value_is_honoured_or_refused(cluster):
    for change, nodes in (("Nodes-=n1", "n2"), ("Nodes+=n1", "n[1-2]")):
        cluster.run(f"scontrol update PartitionName=main {change}")
        assert cluster.show("partition", "main")["Nodes"] == nodes
    job = cluster.submit("true", "-H --nice=7")
    for words in ("PartitionName=main AllowGroups+=a", f"JobId={job} Nice+=5",
                  f"JobId={job} Account-=a", "NodeName=n1 Comment+=a"):
        assert "give its whole new value" in cluster.refusal(f"scontrol update {words}")
    assert cluster.show("partition", "main")["AllowGroups"] == "ALL"
    assert cluster.show("job", job)["Nice"] == "7"

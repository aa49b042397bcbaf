"""squeue. Expected text is that of Slurm 22.05, but for docs/reference/compatibility.md."""

import csv
import getpass
import json
import re

import pytest

from harness import SMALL_SITE, until
from listings import HOSTILE_NAME, HOSTILE_SHOWN, MOMENT, fill, lines, running
from users import NOBODY, needs_root

USER = getpass.getuser()
HEADING = "             JOBID PARTITION     NAME     USER ST       TIME  NODES NODELIST(REASON)"


@pytest.fixture(scope="module")
def site():
    with running() as cluster:
        cluster.jobs = fill(cluster)
        yield cluster


def names(site, flags):
    return sorted(set(lines(site, f"squeue -h -o %j {flags}")))


def test_default_listing(site):
    jobs = site.jobs

    def waiting(job, name, reason="JobHeldUser"):
        return f"{job:>18}      main {name:>8} {USER:>8.8} PD       0:00      1 ({reason})"

    *rest, last = lines(site, "squeue")
    assert rest == [HEADING, waiting(jobs.after, "after", "Dependency"), waiting(jobs.held, "held"),
                    waiting(f"{jobs.array}_[0-3,5-9%2]", "array"),
                    waiting(f"{jobs.parts}+0", "parts"), waiting(f"{jobs.parts}+1", "parts")]
    assert re.fullmatch(rf"{jobs.run:>18}      main      run {USER:>8.8}  R       \d:\d\d"
                        r"      2 n\[1-2\]", last)


def test_long_and_start(site):
    date, heading, row = lines(site, f"squeue -l -j {site.jobs.held}")
    assert re.fullmatch(r"\w{3} \w{3} \d\d \d\d:\d\d:\d\d \d{4}", date)
    assert heading.endswith("USER    STATE       TIME TIME_LIMI  NODES NODELIST(REASON)")
    assert row.endswith("  PENDING       0:00 UNLIMITED      1 (JobHeldUser)")
    heading, row = lines(site, f"squeue --start -j {site.jobs.held},{site.jobs.run}")
    assert heading.endswith("ST          START_TIME  NODES SCHEDNODES           NODELIST(REASON)")
    assert row.endswith("PD                 N/A      1 (null)               (JobHeldUser)")


def test_finished_jobs_show_only_when_asked_for(site):
    assert lines(site, "squeue -h -t CD,f,cancelled -o %j|%t|%R|%N -S j") == [
        "cancelled|CA||", "done|CD|n1|n1", "done|CD|n1|n1", "failed|F|(NonZeroExitCode)|n1"]
    assert lines(site, f"squeue -j {site.jobs.failed}") == [HEADING]


def test_widths_and_suffixes(site):
    job = site.jobs.run
    assert lines(site, "squeue", f"-j{job}", "-o", "x%5D%%y %.2j|%6T|%.C|%0j %") == [
        "xNODESNICE NA|STATE |CPUS|NAME ", "x2    0 ru|RUNNIN|3|run "]
    assert lines(site, f"squeue -j {job} -O numnodes,NAME:.5|,comment:,state:3;") == [
        "NODES                NAME|COMMENTSTA;", "2                     run|hiRUN;"]


def test_all_fields(site):
    heading, row = lines(site, f"squeue -j {site.jobs.run} -o %all")
    assert heading.startswith("ACCOUNT|TRES_PER_NODE|MIN_CPUS|MIN_TMP_DISK|END_TIME|FEATURES|")
    fields = dict(zip(heading.split("|"), row.split("|"), strict=True))
    expected = {"TRES_PER_NODE": "gres:gpu:1", "TIME_LIMIT": "30:00", "MIN_MEMORY": "1500M",
                "COMMAND": "(null)", "QOS": "normal", "S:C:T": "*:*:*", "EXEC_HOST": "n1",
                "ARRAY_TASK_ID": "N/A", "OVER_SUBSCRIBE": "OK", "WORK_DIR": str(site.work)}
    assert {key: fields[key] for key in expected} == expected
    assert re.fullmatch(MOMENT, fields["END_TIME"])


def test_every_field_of_the_help_works(site):
    _, of_jobs, of_steps = site.out("squeue --help").split("Fields of a job")
    for flag, text in (("-tall", of_jobs), ("-s", of_steps)):
        fields = [word for word in text.split(":")[1].split() if word[0] != "%"]
        rows = lines(site, "squeue", flag, "-O", ",".join(f"{field}:\x1f" for field in fields))
        assert len(rows) > 2 and {row.count("\x1f") for row in rows} == {len(fields)}


def test_arrays(site):
    job = site.jobs.array
    assert lines(site, f"squeue -h -r -j {job} -o %i") == [
        f"{job}_{task}" for task in (0, 1, 2, 3, 5, 6, 7, 8, 9)]
    assert lines(site, f"squeue -h -j {job} -o %F|%K|%A|%l") == [
        f"{job}|0-3,5-9%2|{job}|1-02:00:00"]
    assert lines(site, f"squeue -h -j {job}_1 -o %i") == [f"{job}_1"]
    assert lines(site, f"squeue -h -j {job}_[2-5],{job}_9 -o %i") == [f"{job}_[2-3,5,9%2]"]
    assert lines(site, f"squeue -h -j {job}_4") == []
    assert lines(site, f"squeue -h -j {job} -o %i", env={"SLURM_BITSTR_LEN": "6"}) == [
        f"{job}_[0-...%2]"]


def test_parts_of_a_heterogeneous_job(site):
    job = site.jobs.parts
    second = f"{job}+1|{job + 1}|2"
    assert lines(site, f"squeue -h -j {job} -o %i|%A|%C") == [f"{job}+0|{job}|1", second]
    for name in (f"{job}+1", job + 1):
        assert lines(site, f"squeue -h -j {name} -o %i|%A|%C") == [second]


def test_steps(site):
    job = site.jobs.run
    assert lines(site, "squeue -s")[0] == (
        "         STEPID     NAME PARTITION     USER      TIME NODELIST")
    assert lines(site, "squeue -h -s -o %i|%j|%A|%N") == [
        f"{job}.2|sleep|3|n[1-2]", f"{job}.batch|batch|1|n1"]
    assert lines(site, f"squeue -h -s {job}.batch -o %i") == [f"{job}.batch"]


@pytest.mark.parametrize("flags, expected", [
    ("-t R", ["run"]), ("-w n2", ["run"]), ("-n held,run --me", ["held", "run"]),
    ("-p other", []), ("-p main -t r", ["run"]), ("-u 4242", []), ("-q normal -t R", ["run"]),
    ("-q high", []), ("-A nobody", []), ("-L matlab", []), ("-R maintenance", []),
    ("-t CF,BF", []), ("-t CG", []), ("-M small -t R", ["run"])])
def test_filters(site, flags, expected):
    assert names(site, flags) == expected


def test_sorting(site):
    assert lines(site, "squeue -h -o %j -S -C,j")[:3] == ["run", "parts", "after"]
    assert lines(site, "squeue -h -o %j --sort=-i")[0] == "after"
    assert lines(site, "squeue -h -o %j -S l")[:2] == ["run", "array"]


def test_environment_gives_way_to_options(site):
    env = {"SQUEUE_FORMAT": "%j!", "SQUEUE_STATES": "R", "SLURM_TIME_FORMAT": "in %Y"}
    assert lines(site, "squeue", env=env) == ["NAME!", "run!"]
    assert lines(site, "squeue -h -t F -O name:", env=env) == ["failed"]
    assert re.fullmatch(r"in \d{4}", site.out("squeue -h -o %S", env=env))
    assert lines(site, "squeue -t R", env={"SQUEUE_FORMAT2": "name:4"}) == ["NAME", "run "]


def test_a_job_that_does_not_exist(site):
    result = site.run("squeue -j 9999", status=1)
    assert result.stdout == ""
    assert result.stderr == "slurm_load_jobs error: Invalid job id specified\n"
    assert lines(site, "squeue -h -j 9998,9999") == []


@pytest.mark.parametrize("flags, message", [
    ("-t waiting", "Invalid job state specified: waiting"), ("-j x", "Invalid job id"),
    ("-w n9", "Invalid node name n9"), ("-S P,1", "Invalid sort specification"),
    ("-o %i -O name", "incompatible"), ("-i 0", "--iterate needs"), ("7", "Unrecognized option: 7"),
    ("--colour", "unrecognized option"), ("--yaml", "--yaml is not supported"),
    ("-M other", "No cluster 'other'")])
def test_refusals(site, flags, message):
    result = site.run(f"squeue {flags}", status=1)
    assert message in result.stderr and result.stdout == ""


def test_an_unknown_field_or_user_is_named_and_the_listing_goes_on(site):
    result = site.run("squeue -h -t R -O name:,partiton:|")
    assert result.stdout == "run|\n" and "partiton (did you mean Partition?)" in result.stderr
    result = site.run("squeue -h -u no-such-user")
    assert (result.stdout, result.stderr) == ("", "squeue: error: Invalid user: no-such-user\n")


def test_lost_output_is_a_failure(site):
    with open("/dev/full", "w") as full:
        assert site.run("squeue", status=1, stdout=full).stderr.count("No space left") == 1


def test_iterate(site):
    with site.spawn("squeue -i 1 -h -t R -o %j") as process:
        try:
            assert [process.stdout.readline() for _ in range(3)] == ["run\n", "\n", "run\n"]
        finally:
            process.kill()


def test_json(site):
    document = json.loads(site.out("squeue --json"))
    assert list(document) == ["meta", "errors", "jobs"]
    jobs = {job["name"]: job for job in document["jobs"]}
    expected = {"job_id": site.jobs.run, "job_state": "RUNNING", "nodes": "n[1-2]", "cpus": 3,
                "time_limit": 30, "memory_per_node": 1500, "memory_per_cpu": None,
                "batch_flag": True, "array_task_id": None,
                "gres_detail": ["gpu:a100:1(IDX:0)", "gpu:h100:1(IDX:0)"],
                "tres_req_str": "cpu=3,mem=3000M,node=2,billing=3,gres/gpu=2"}
    assert {key: jobs["run"][key] for key in expected} == expected
    assert jobs["array"]["array_task_string"] == "0-3,5-9%2"
    assert jobs["failed"]["exit_code"] == 3 << 8
    assert json.loads(site.out("squeue --json -j 9999"))["jobs"] == []


def test_calls_of_batchtools_nextflow_and_snakemake(site):
    jobs = site.jobs
    poll = f"squeue --user={USER} --noheader --format=%i -r --states="
    assert len(lines(site, poll + "PD,CF,RF,RH,RQ,SE")) == 13
    assert lines(site, poll + "R,S,CG,RS,SI,SO,ST") == [str(jobs.run)]
    for flags in (f"-p main -u {USER}", "--only-job-state"):
        rows = lines(site, f"squeue --noheader -o '%i %t' -t all {flags}")
        assert {f"{jobs.run} R", f"{jobs.failed} F", f"{jobs.done}_2 CD"} <= set(rows)
    assert lines(site, "squeue '--format=%i|%T' --states=all --noheader --name failed") == [
        f"{jobs.failed}|FAILED"]


def test_call_of_open_ondemand(site):
    fields = """Account JobID BatchHost MinCpus NumCPUs MinTmpDisk NumNodes EndTime Dependency
        Feature ArrayJobID GroupName GroupID OverSubscribe Sockets JobArrayID Cores Name Threads
        Comment ArrayTaskID TimeLimit TimeLeft MinMemory TimeUsed ReqNodes NodeList Command
        Contiguous QOS Partition PriorityLong Reason StartTime StateCompact State UserName UserID
        Reservation SubmitTime WCKey Licenses ExcNodes CoreSpec Nice SchedNodes SCT WorkDir
        tres-alloc tres-per-node""".split()
    _, row = lines(site, "squeue", "--all", "--states=all", "--noconvert", "-j", site.jobs.held,
                   "-O", "".join(f"{field}:\x1f," for field in fields), "-M", "small")
    job = dict(zip(fields + [""], row.split("\x1f"), strict=True))
    expected = {"MinMemory": "1024M", "BatchHost": "n/a", "StartTime": "N/A", "NodeList": "",
                "TimeLeft": "UNLIMITED", "Reason": "JobHeldUser", "tres-per-node": "N/A"}
    assert {key: job[key] for key in expected} == expected


def test_calls_of_simple_slurm_clustershell_and_the_exporter(site):
    job = str(site.jobs.run)
    table = lines(site, "squeue", "--me", "-o", '"%i","%j","%t","%M","%L","%D","%C","%m","%b","%R"')
    assert {row["JOBID"]: row["NAME"] for row in csv.DictReader(table)}[job] == "run"
    assert lines(site, f"squeue -h -o %N -j {job}") == ["n[1-2]"]
    assert lines(site, f"squeue -h -o %i -u {USER} -t R") == [job]
    assert lines(site, "squeue -h -o %u -w n1") == [USER]
    assert f" {job}|{USER}|RUNNING|3" in lines(site, "squeue", "-a", "-r", "-h", "-o %A|%u|%T|%C")
    assert f" {site.jobs.held},PENDING,JobHeldUser" in lines(site, "squeue", "-arh", "-o %A,%T,%r")


def test_a_name_stays_text(cluster):
    cluster.run("sbatch", "-H", "-J", HOSTILE_NAME, "--wrap", "true")
    assert lines(cluster, "squeue -h -o %j") == [HOSTILE_SHOWN]
    assert json.loads(cluster.out("squeue --json"))["jobs"][0]["name"] == "a\x1b[2J\nb\ufffd"


def test_a_queue_of_several_pages(cluster):
    job = cluster.submit(flags="-H -a 0-4999")
    for first in range(0, 5000, 1000):
        cluster.run("scontrol", "hold", ",".join(f"{job}_{first + i}" for i in range(1000)))
    assert lines(cluster, "squeue -h -r -S -i -o %K") == [str(i) for i in reversed(range(5000))]
    assert len(lines(cluster, f"sacct -nXP -j {job} -o JobID")) == 5000


def test_completing(start):
    cluster = start(SMALL_SITE.replace("KillWait=2", "KillWait=60"))
    job = cluster.submit("trap '' TERM; touch ready; until [ -e go ]; do sleep 0.05; done", "-w n1")
    until((cluster.work / "ready").exists)
    cluster.run("scancel", job)
    assert cluster.out("squeue -h -t CG -o %t|%T|%R") == "CG|COMPLETING|n1"
    assert cluster.account(job, "State,End") == "RUNNING|Unknown"
    assert cluster.out("sinfo -h -n n1 -o %t") == "comp"
    (cluster.work / "go").touch()
    cluster.reach(job, "CANCELLED")


@needs_root
def test_partitions(start):
    site = start(SMALL_SITE + "PartitionName=secret Nodes=n1 Hidden=YES\n")
    both = site.submit(flags="-H -J both -p secret,main")
    job = site.submit(flags="-H -J hidden -p secret")
    site.submit(flags="-H -J own -p secret", **NOBODY)
    assert lines(site, "squeue -h -S j -o %j", **NOBODY) == ["both", "own"]
    for flags in ("-a", f"-j {job}", "-p secret"):
        assert "hidden" in lines(site, f"squeue -h -o %j {flags}", **NOBODY)
    assert lines(site, f"squeue -h -P -j {both} -o %P") == ["main", "secret"]

"""Real sites' files, as they are: checked, started under --emulate, and changed while jobs run."""

import csv
import getpass
import json
import subprocess

import pytest

from harness import SAMPLES, SMALL_SITE, clean_environment, until

# Nodes, partitions and GPUs; then a job's options, and where it must run.
SITES = {
    "condo": ((74, 7, 40), "-p vision -A vision --gres=gpu:a100:2 -w l1", "l1 2,6"),
    "dgx-pod": ((34, 4, 256), "-p interactive --gpus=8", "dgx-031 0,1,2,3,4,5,6,7"),
    "lab-box": ((1, 1, 2), "--gres=gpu:2 --mem=4G", "localhost 0,1"),
    "owner-shared": ((151, 3, 394), "--gres=gpu:v100:4", "volt000 0,1,2,3"),
}
PARTITION_FIELDS = {"nodes": "TotalNodes", "cpus": "TotalCPUs", "default": "Default",
                    "nodelist": "Nodes"}


def check(conf, *flags):
    return subprocess.run(["berth", "check", "--conf", conf, *flags], env=clean_environment(),
                          capture_output=True, text=True)


@pytest.mark.parametrize("site", SITES)
def test_check_counts_what_a_site_has(site):
    result = check(SAMPLES / site / "slurm.conf", "--json")
    report = json.loads(result.stdout)
    assert (report["nodes"], report["partitions"], report["gpus"]) == SITES[site][0]
    assert (result.returncode, report["errors"]) == (0, [])


def test_check_points_at_each_old_key():
    conf = SAMPLES / "lab-box/slurm.conf"
    lines = conf.read_text().splitlines()
    warnings = json.loads(check(conf, "--json").stdout)["warnings"]
    for key in ("CacheGroups", "SchedulerPort", "FastSchedule"):
        [warning] = [each for each in warnings if key in each["message"]]
        assert warning["file"] == str(conf)
        assert lines[warning["line"] - 1].startswith(key)


def test_check_lists_every_error(scratch):
    conf = scratch / "slurm.conf"
    conf.write_bytes(b"KillWait=caf\xe9\nNodeName=a[01-04]\nPartitionName=p Nodes=a[1-4]\n")
    (scratch / "job_submit.lua").touch()
    result = check(conf, "--json")
    assert result.returncode == 1
    assert [error["line"] for error in json.loads(result.stdout)["errors"]] == [1, 3]
    text = check(conf).stdout
    assert "slurm.conf:3: Nodes: there is no node a1; did you mean a01?" in text
    assert "job_submit.lua: THIS FILE IS NOT RUN" in text


@pytest.mark.parametrize("site", SITES)
def test_a_site_starts_and_runs_jobs(start, site):
    cluster = start(SAMPLES / site / "slurm.conf")
    with open(SAMPLES / "partitions.tsv") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row.pop("site") == site]
    assert len(rows) == SITES[site][0][1]
    for row in rows:
        shown = cluster.show("partition", row.pop("partition"))
        assert {key: shown[PARTITION_FIELDS.get(key, key)] for key in row} == row

    _, options, place = SITES[site]
    if site == "condo":  # its owner's partition is for the users of an account
        cluster.run("sacctmgr -i add account vision")
        cluster.run(f"sacctmgr -i add user {getpass.getuser()} Account=vision")
    plain = cluster.submit("srun true")
    job = cluster.submit("echo $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES", options)
    assert cluster.finish(plain) == cluster.finish(job) == "COMPLETED|0:0"
    assert cluster.log(job).strip() == place


def test_show_config_has_what_clients_read(start):
    cluster = start(SMALL_SITE + "MaxArraySize=11\n")
    lines = [" ".join(line.split()) for line in cluster.out("scontrol show config").splitlines()]
    assert {"MinJobAge = 300 sec", "MaxArraySize = 11", "ClusterName = small"} <= set(lines)
    assert "11" in cluster.refusal("sbatch --array=0-11 --wrap true")


def test_reconfigure_keeps_jobs_and_adds_nodes(cluster):
    running = cluster.submit("until [ -e go ]; do sleep 0.05; done", "-w n2 --gpus=2")
    waiting = cluster.submit("true", "-w n2 --gpus=2")
    cluster.reach(running, "RUNNING")

    cluster.conf.write_text("NodeName=a0 CPUs=2 RealMemory=4G\nPartitionName=new Nodes=a0\n"
                            + SMALL_SITE)
    cluster.run("scontrol reconfigure")
    cluster.up()
    assert cluster.out("srun -p new printenv SLURMD_NODENAME") == "a0"
    assert (cluster.state(running), cluster.state(waiting)) == ("RUNNING", "PENDING")
    (cluster.work / "go").touch()
    assert cluster.finish(running) == cluster.finish(waiting) == "COMPLETED|0:0"


def test_a_bad_file_leaves_the_old_one_in_force(cluster):
    cluster.conf.write_text(SMALL_SITE.replace("Default=YES", "MaxTime=5") + "KillWait=soon\n")
    assert "slurm.conf:8: KillWait" in cluster.refusal("scontrol reconfigure")
    assert cluster.show("partition", "main")["MaxTime"] == "UNLIMITED"
    assert cluster.finish(cluster.submit()) == "COMPLETED|0:0"


def test_nodes_start_in_the_state_that_the_file_gives(start):
    cluster = start(SMALL_SITE + 'DownNodes=n1 State=DRAIN Reason="bad fan"\n')
    until(lambda: cluster.out("sinfo -h -n n1 -o %T|%E") == "drained|bad fan", "n1 to be drained")
    assert cluster.out("srun printenv SLURMD_NODENAME") == "n2"

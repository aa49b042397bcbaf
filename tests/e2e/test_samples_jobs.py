"""The sample scripts, submitted held, against what Slurm 22.05 showed for them."""

import csv
import re
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest

from harness import SAMPLES, Cluster

SITE = """\
ClusterName=samples
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=1024
NodeName=DEFAULT CPUs=32 RealMemory=131072
NodeName=n[1,3] Gres=gpu:a100:8 Features=a100,ib
NodeName=n[2,4] Gres=gpu:h100:8 Features=h100,ib
PartitionName=main Nodes=n[1-4] Default=YES
PartitionName=gpu Nodes=n[1-4] MaxTime=7-0 DefaultTime=60
"""

# Where the samples' README says that Slurm's value is not the right one.
CORRECTED = {
    "04-checkpoint-requeue.sbatch": {"NumCPUs": "24"},
    "11-pbs-leftovers.sbatch": {"JobName": "newname", "TimeLimit": "00:30:00"},
    "13-heterogeneous.sbatch": {"+1.NumNodes": "1"},
}

# A pattern for each line of standard error. The other scripts must draw none.
REMARKS = {
    "07": ["sends no mail"],
    "09": [":5: .*did you mean #SBATCH", ":6: .*did you mean #SBATCH", ":7: .*margin",
           ":10: .*follow the first command"],
    "10": [":2: nothing is expanded", ":3: nothing is expanded", ":4: nothing is expanded"],
    "11": [":2: #PBS lines are obeyed"],
    "14": [":3: .*en-dash"],
    "15": [":1: .*DOS line breaks"],
    "16": ["byte order mark"],
    "17": [":2: .*did you mean --ntasks"],
    "18": [":4: --mem and --mem-per-gpu are mutually exclusive"],
    "19": [":2: .*nothing is expanded"],
}


def read_expected():
    expected = defaultdict(dict)
    with open(SAMPLES / "jobs/expected.tsv") as table:
        for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE):
            expected[row["script"]][row["field"]] = row["value"]
    return {script: {**fields, **CORRECTED.get(script, {})} for script, fields in expected.items()}


EXPECTED = read_expected()


@pytest.fixture(scope="module")
def site():
    base = Path(tempfile.mkdtemp(prefix="berth-test-"))
    cluster = Cluster(base, SITE)
    cluster.up()
    yield cluster
    cluster.down()
    shutil.rmtree(base)


@pytest.mark.parametrize("script", EXPECTED)
def test_a_sample_gives_the_expected_job(site, script):
    expected = dict(EXPECTED[script])
    result = site.run("sbatch", "--hold", SAMPLES / "jobs" / script,
                      status=int(expected.pop("exit")))
    remarks = REMARKS.get(script[:2], [])
    assert len(result.stderr.splitlines()) == len(remarks), result.stderr
    for remark, line in zip(remarks, result.stderr.splitlines()):
        assert re.search(remark, line)
    if result.returncode:
        assert result.stdout == ""
        return

    job = re.fullmatch(r"Submitted batch job (\d+)\n", result.stdout)[1]
    if "+0.JobName" in expected:
        shown = {f"+{part}.{field}": value for part in (0, 1)
                 for field, value in site.show("job", f"{job}+{part}").items()}
    else:
        shown = site.show("job", job)
    assert {field: shown.get(field) for field in expected} == {
        field: value.replace("{cwd}", str(site.work)).replace("{jobid}", job)
        for field, value in expected.items()}


def test_switches_ask_nothing_of_a_cluster_that_has_none(site):
    job = site.out("sbatch", "--parsable", SAMPLES / "jobs/03-task-per-gpu.sbatch")
    assert site.finish(job) == "COMPLETED|0:0"

"""The site of examples/owner-shared, whole, as its administrator would set it up."""

import getpass
from collections import Counter

import pytest

from harness import ROOT, until
from marks import slow_when_sanitized

EXAMPLE = ROOT / "examples/owner-shared"
GUEST = "-A guests --gpus 1"
OWNER = "-A cryoem -p cryoem --comment=owned-only"

pytestmark = slow_when_sanitized  # each test starts an agent for every node


@pytest.fixture
def site(start):
    cluster = start(EXAMPLE / "slurm.conf")
    cluster.run("sacctmgr", "-i", "load", EXAMPLE / "accounts.txt")
    cluster.run("sacctmgr", "-i", "add", "user", getpass.getuser(), "Account=cryoem,guests")
    return cluster


def running(site, job):
    return site.out(f"squeue -h -r -t RUNNING -j {job} -o %P:%N").split()


def run(site, flags, count=1):
    """Start that many jobs, and count them by partition and kind of node."""
    job = site.submit("exec sleep 900", f"{flags} -c1 --array 1-{count}")
    until(lambda: len(running(site, job)) == count, f"{count} jobs of {flags} to run")
    return Counter(place.rstrip("0123456789") for place in running(site, job))


def preempted(site):
    return site.out("sacct -anPX -s PREEMPTED -S now-1hour -E now -o NodeList").split()


def test_shared_jobs_take_the_slowest_gpus_first_and_an_owner_preempts_only_what_it_needs(site):
    assert run(site, "-A guests") == {"shared:rome": 1}
    assert run(site, "-A guests --gpus 2", 50) == {"shared:psc": 50}
    assert run(site, "-A guests --gpus 5", 54) == {"shared:tur": 54}
    assert run(site, GUEST, 24) == {"shared:volt": 24}
    late = site.submit(flags=GUEST)
    assert preempted(site) == []

    owner = site.submit("exec sleep 900", f"{OWNER} --gres gpu:3")
    site.reach(owner, "RUNNING")
    node = site.show("job", owner)["NodeList"]
    assert node.startswith("volt") and preempted(site) == [node] * 3
    assert site.state(late) == "PENDING"
    assert len(site.out("squeue -h -r -t RUNNING -p shared").splitlines()) == 1 + 50 + 54 + 24 - 3


def test_an_owner_takes_the_fastest_gpus_first_up_to_what_it_bought(site):
    assert run(site, f"{OWNER} --gpus 1", 4) == {"cryoem:volt": 4}
    assert run(site, f"{OWNER} --gpus 1", 10) == {"cryoem:tur": 10}
    assert run(site, f"{OWNER} --gpus 10", 10) == {"cryoem:tur": 10}
    assert run(site, f"{OWNER} --gpus 10", 9) == {"cryoem:psc": 9}
    over = site.submit(flags=f"{OWNER} --gpus 1")
    until(lambda: site.show("job", over)["Reason"] == "QOSGrpGRES")

    # Past its limits, a job of both partitions is a shared one, with that one's weights.
    assert run(site, "-A cryoem -p cryoem,shared --gpus 1") == {"shared:psc": 1}
    assert run(site, "-A cryoem -p cryoem --gpus 1") == {"shared:psc": 1}
    assert site.state(over) == "PENDING" and preempted(site) == []


def test_a_job_of_both_partitions_is_an_owners_while_it_may_be(site):
    places = run(site, "-A cryoem -p shared,cryoem --gpus 1", 5)
    assert places == {"cryoem:volt": 4, "cryoem:tur": 1}
    held = site.submit(flags="-H -A cryoem -p cryoem")
    assert site.show("job", held)["Partition"] == "cryoem,shared"
    assert "too long for shared" in site.run("sbatch -H -A cryoem -p cryoem -t 7-0 --wrap :").stderr


def test_an_outsider_is_refused_from_an_owners_partition(site):
    for partition in "cryoem", "supercdms":
        said = site.refusal(f"sbatch -A guests -p {partition} --wrap true")
        assert f"partition {partition} is only for the account {partition}" in said
    said = site.refusal("sbatch -A supercdms -p supercdms --wrap true")
    assert "Invalid account or account/partition combination" in said
    assert site.out("squeue -h") == ""

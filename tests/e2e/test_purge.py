"""History is purged by age, and nothing else is."""

import sqlite3
from contextlib import closing

import pytest

from harness import SMALL_SITE, Cluster, until

SITE = SMALL_SITE + "MinJobAge=1\n"
DAY = 86400


def database_of(cluster):
    return closing(sqlite3.connect(cluster.dir / "state/berth.db"))


def history(cluster):
    return cluster.out("sacct -nP -S now-400days -o JobID").split()


def test_steps_and_then_jobs_go_at_their_ages(start):
    cluster = start(SITE)
    old, middling, recent = [cluster.submit("srun true; exit 1") for _ in range(3)]
    never = cluster.submit(flags=f"-d afterok:{old}")
    until(lambda: cluster.out("squeue -h -t all -o %i") == str(never), "the jobs to be history")
    cluster.down()
    with database_of(cluster) as database, database:
        for job, days in (old, 70), (middling, 10), (never, 100):
            database.execute("UPDATE jobs SET submit_time = submit_time - :age, end_time = "
                             "iif(key >> 31 = :waits, end_time, end_time - :age) WHERE key = :key",
                             {"age": days * DAY, "key": job << 31, "waits": never})
        # More than one batch's worth.
        database.executemany("INSERT INTO steps SELECT job, ?, running, record FROM steps "
                             "WHERE job = ? AND step = 0", [(n, old << 31) for n in range(1, 1200)])
    cluster.up()
    assert str(old) in history(cluster)

    cluster.conf.write_text(SITE + "PurgeJobAfter=2months\nPurgeStepAfter=7days\n")
    cluster.run("scontrol reconfigure")
    until(lambda: str(old) not in history(cluster), "the purge")
    assert history(cluster) == [f"{middling}", f"{middling}.batch", f"{recent}", f"{recent}.batch",
                                f"{recent}.0"]
    with database_of(cluster) as database:
        assert database.execute("SELECT job >> 31 FROM steps").fetchall() == [(recent,)]

    cluster.kill("controller")
    cluster.up()
    assert cluster.show("job", never)["Reason"] == "DependencyNeverSatisfied"


def test_ages_are_read_as_slurm_reads_them(cluster):
    for typed, shown in [("12", "12 months"), ("1month", "1 months"), ("30Days", "30 days"),
                         ("12hours", "12 hours"), ("none", "NONE")]:
        cluster.conf.write_text(f"{SMALL_SITE}PurgeJobAfter={typed}\n")
        cluster.run("scontrol reconfigure")
        assert f"PurgeJobAfter = {shown}" in " ".join(cluster.out("scontrol show config").split())


@pytest.mark.parametrize("typed", ["0", "12m", "5minutes", "-1", "1.5days", "99999999999999"])
def test_any_other_age_is_refused(scratch, typed):
    site = Cluster(scratch, f"{SMALL_SITE}PurgeJobAfter={typed}\n")
    checked = site.run("berth", "check", "--conf", site.conf, status=1)
    assert f"'{typed}' is not an age" in checked.stdout + checked.stderr

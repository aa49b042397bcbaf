"""`berth backup`, and putting an old state back: nothing runs twice, and no id is given twice."""

import json
import os
import shutil
import sqlite3
import stat
from contextlib import closing

import pytest

from harness import is_alive, until, written
from test_durability import Stream

NOTE = "echo $SLURM_JOB_ID >>ran"


def ran(cluster):
    return [int(job) for job in (cluster.work / "ran").read_text().split()]


def test_a_backup_made_under_load_has_every_job_acknowledged_before_it(cluster):
    big = cluster.work / "big"
    big.write_text("#!/bin/sh\n#" + os.urandom(1 << 20).hex() + "\n")
    with Stream(cluster) as stream:
        stream.advance(10)
        held = int(cluster.out("sbatch --parsable --hold big"))
        before = {job for _, job in stream.acknowledged}
        through_agent = {"BERTH_RUN_DIR": str(cluster.dir / "nodes/n1/run")}
        said = json.loads(cluster.out("berth backup --json copy", env=through_agent))
    copy = cluster.work / "copy"
    assert said == {"file": "copy", "bytes": copy.stat().st_size}
    assert stat.S_IMODE(copy.stat().st_mode) == 0o600
    with closing(sqlite3.connect(copy)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert {job for job, in database.execute("SELECT key >> 31 FROM jobs")} >= before | {held}
    assert not list(cluster.dir.glob("state/*copy*"))
    assert cluster.run("berth backup -", text=False).stdout.startswith(b"SQLite format 3")


def test_a_backup_that_fails_leaves_the_last_one(cluster):
    (cluster.work / "copy").write_text("the last one")
    assert "File too large" in cluster.refusal(
        "sh", "-c", "trap '' XFSZ; ulimit -f 8; berth backup copy")
    assert [path.read_text() for path in cluster.work.iterdir()] == ["the last one"]
    assert "in use" in cluster.refusal("berth", "backup", cluster.dir / "state/berth.db")
    assert "not a plain file" in cluster.refusal("berth backup .")
    assert "missing/copy" in cluster.refusal("berth backup missing/copy")
    assert "name one file" in cluster.refusal("berth backup")


def by_backup(cluster, saved):
    """Over the database, with the crashed controller's log still beside it."""
    cluster.run("berth", "backup", saved)
    return lambda: shutil.copy(saved, cluster.dir / "state/berth.db")


def by_backup_on_a_new_host(cluster, saved):
    def put_back():
        shutil.rmtree(cluster.dir / "state")
        (cluster.dir / "run/berth.mark").unlink()
        (cluster.dir / "state").mkdir()
        shutil.copy(saved, cluster.dir / "state/berth.db")

    cluster.run("berth", "backup", saved)
    return put_back


def by_copy_of_the_directory(cluster, saved):
    def put_back():
        shutil.rmtree(cluster.dir / "state")
        shutil.copytree(saved, cluster.dir / "state")

    cluster.kill("controller")
    shutil.copytree(cluster.dir / "state", saved)
    cluster.up()
    return put_back


@pytest.mark.parametrize("save", [by_backup, by_backup_on_a_new_host, by_copy_of_the_directory])
def test_an_old_state_runs_nothing_twice_and_reuses_no_id(cluster, scratch, save):
    wait = f"{NOTE}; until [ -e go ]; do sleep 0.05; done"
    done = cluster.submit(NOTE)
    cluster.finish(done)
    running, once = cluster.submit(wait), cluster.submit(wait, "--no-requeue")
    waiting = cluster.submit(NOTE, f"-d afterok:{running}")
    until(lambda: len(ran(cluster)) == 3)
    put_back = save(cluster, scratch / "saved")

    (cluster.work / "go").touch()
    cluster.finish(waiting)
    later = cluster.submit("echo $$ >pid.new; mv pid.new pid; exec sleep 600")
    pid = int(written(cluster.work / "pid"))
    cluster.kill("controller")
    put_back()
    cluster.up()

    until(lambda: not is_alive(pid), "the unknown job to die")
    fresh = cluster.submit(NOTE)
    assert fresh > later
    assert cluster.finish(fresh) == "COMPLETED|0:0"
    assert sorted(ran(cluster)) == [done, running, once, waiting, fresh]
    assert cluster.account(done, "State") == "COMPLETED"
    assert cluster.account(once, "State") == "NODE_FAIL"
    held = f"{running} JobHeldRestored\n{waiting} JobHeldRestored"
    assert cluster.out("squeue -h -S i -o '%i %r'") == held
    assert "may have run" in cluster.out("berth", "why", waiting)

    # The next start is an ordinary one, and a released job runs.
    cluster.kill("controller")
    cluster.up()
    assert cluster.submit(flags="--hold") == fresh + 1
    cluster.run("scontrol", "release", running)
    assert cluster.finish(running) == "COMPLETED|0:0"
    assert cluster.out("srun -N2 echo step") == "step\nstep"


def test_one_backup_restored_twice_gives_no_id_twice(cluster, scratch):
    put_back = by_backup(cluster, scratch / "saved")
    ids = [cluster.submit(flags="--hold")]
    for _ in range(2):
        cluster.down()
        put_back()
        cluster.up()
        ids.append(cluster.submit(flags="--hold"))
    assert ids[0] < ids[1] < ids[2]


def test_a_state_that_is_moved_is_not_taken_for_an_old_one(cluster):
    job = cluster.submit("touch started; until [ -e go ]; do sleep 0.05; done")
    until((cluster.work / "started").exists)
    cluster.kill("controller")
    state = cluster.dir / "state"
    shutil.copytree(state.rename(cluster.dir / "old"), state)
    cluster.up()
    (cluster.work / "go").touch()
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert cluster.submit() == job + 1

"""A database that is damaged, or newer, is named and left alone, and berthd does not start."""

import sqlite3
from contextlib import closing

import pytest

PAGE = 4096


def sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement, values).fetchall()


def overwrite_page_of(table):
    def harm(path):
        (page,), = sql(path, "SELECT rootpage FROM sqlite_schema WHERE name = ?", table)
        with open(path, "r+b") as file:
            file.seek((page - 1) * PAGE)
            file.write(b"\xa5" * PAGE)
    return harm


def garble(table, inner):
    """The record still reads, and what is packed inside it does not."""
    def harm(path):
        record, = next(row for row in sql(path, f"SELECT record FROM {table}") if inner in row[0])
        at = record.index(inner) - 2
        sql(path, f"UPDATE {table} SET record = ? WHERE record = ?",
            record[:at] + b"\xff\x7f" + record[at + 2:], record)
    return harm


HARMS = {
    "emptied": (lambda path: path.write_bytes(b""), "is damaged"),
    "cut short": (lambda path: path.write_bytes(path.read_bytes()[:-2 * PAGE]), "is damaged"),
    "garbage": (lambda path: path.write_bytes(b"not a database, " * 512), "is damaged"),
    "a page of jobs": (overwrite_page_of("jobs"), "is damaged"),
    "a page that no start needs": (overwrite_page_of("blobs"), "is damaged"),
    "a record": (lambda path: sql(path, "UPDATE jobs SET record = x'ffff'"), "JobRecord"),
    "a job's description": (garble("jobs", b"remark"), "job 1"),
    "an account": (garble("entries", b"quarks"), "physics"),
    "another's": (lambda path: sql(path, "PRAGMA application_id = 7"), "not a database of Berth's"),
    "newer": (lambda path: sql(path, "PRAGMA user_version = 99"), "has format 99"),
}


def refuses_to_start(cluster, message):
    state = cluster.dir / "state"

    def contents():
        return {path: path.read_bytes() for path in [state / "berth.db", state / "berth.db-wal"]
                if path.exists() and path.stat().st_size}

    before = contents()
    refusal = cluster.refusal("berth", "up", "--dir", cluster.dir)
    assert message in refusal and str(state / "berth.db") in refusal
    assert contents() == before


@pytest.fixture
def used(cluster):
    cluster.submit(flags="--hold -J precious --comment=remark")
    cluster.run("sacctmgr -i add account physics Description=quarks")
    return cluster


@pytest.mark.parametrize("name", HARMS)
def test_after_a_stop(used, name):
    harm, message = HARMS[name]
    used.down()
    harm(used.dir / "state/berth.db")
    refuses_to_start(used, message)


@pytest.mark.parametrize("harm, message", [
    (lambda path: path.write_bytes(b""), "is damaged"),
    (lambda path: path.unlink(), "is missing"),
    (lambda path: path.write_bytes(path.read_bytes()[:PAGE].ljust(30 * PAGE, b"\xa5")), "damaged"),
], ids=["emptied", "removed", "overwritten"])
def test_after_a_crash_the_log_is_kept_too(used, harm, message):
    used.kill("controller")
    harm(used.dir / "state/berth.db")
    refuses_to_start(used, message)


def test_a_lost_log_is_as_an_old_backup(used):
    used.down()
    used.up()
    lost = used.submit(flags="--hold")
    used.kill("controller")
    (used.dir / "state/berth.db-wal").unlink()
    used.up()
    assert used.out("squeue -h -o %j") == "precious"
    assert used.submit() > lost


def test_a_script_that_has_changed_on_the_disk_is_not_run(cluster):
    job = cluster.submit("touch right", "--hold")
    cluster.down()
    path = cluster.dir / "state/berth.db"
    path.write_bytes(path.read_bytes().replace(b"touch right", b"touch wrong"))
    cluster.up()
    cluster.run("scontrol", "release", job)
    assert cluster.finish(job).startswith("FAILED")
    assert not (cluster.work / "wrong").exists()


def test_a_queue_of_megabytes_is_read_to_its_end(cluster):
    """It is loaded in pieces, by a thread that reads ahead."""
    comments = [f"{number:02}" * 50000 for number in range(35)]
    jobs = [cluster.submit(flags=f"--hold --comment={comment}") for comment in comments]
    cluster.kill("controller")
    cluster.up()
    assert cluster.out("squeue -h -Si -o %k").split() == comments
    cluster.down()
    sql(cluster.dir / "state/berth.db", "UPDATE jobs SET record = x'ffff' WHERE key >> 31 = ?",
        jobs[-2])
    refuses_to_start(cluster, "JobRecord")

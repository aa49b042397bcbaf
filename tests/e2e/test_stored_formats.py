"""The state that each released format stored opens whole, and its jobs run: see tests/stored."""

import json
import os
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from harness import ROOT, Cluster

STORED = ROOT / "tests/stored"


def test_the_present_format_has_a_stored_state(cluster):
    with closing(sqlite3.connect(cluster.dir / "state/berth.db")) as database:
        version, = database.execute("PRAGMA user_version").fetchone()
    assert (STORED / f"format-{version}").exists(), "run tests/stored/make"


@pytest.fixture(params=sorted(STORED.glob("format-*")), ids=lambda path: path.name)
def opened(request, scratch):
    cluster = Cluster(scratch, STORED / "slurm.conf")
    cluster.env["TZ"] = "UTC"
    (cluster.dir / "state").mkdir(parents=True)
    shutil.copyfile(request.param / "berth.db", cluster.dir / "state/berth.db")
    cluster.up()
    yield cluster, json.loads((request.param / "expected.json").read_text())
    cluster.down()


@pytest.mark.skipif(os.getuid() != 0, reason="the stored jobs are root's")
def test_all_of_it_is_there_and_its_jobs_run(opened):
    cluster, expected = opened
    for command, lines in expected["listings"].items():
        assert cluster.out(command).splitlines() == lines, command
    if time.time() < expected["token"]["expires"]:
        assert json.loads(cluster.out("berth token list --json"))["tokens"] == [expected["token"]]
    assert cluster.submit(flags="--hold") == expected["next id"]

    cluster.run("scontrol", "release", *expected["held"])
    for job, endings in expected["endings"].items():
        assert sorted(cluster.finish(job).splitlines()) == endings, job

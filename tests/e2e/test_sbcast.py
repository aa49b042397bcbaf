"""sbcast and srun --bcast. Emulated nodes share one file system, so all write the same path."""

import os
import random
import shutil
import signal

import pytest

from harness import SMALL_SITE, until
from users import needs_root


@pytest.fixture
def job(cluster):
    """Its step holds the whole allocation."""
    job = cluster.submit("srun sleep 600", "-N2 --exclusive")
    until(lambda: f"{job}.0" in cluster.out("squeue -hs -o %i"), "the step")
    return job


def drafts(cluster):
    return list(cluster.work.glob(".sbcast-*"))


def test_a_file_reaches_every_node_and_leaves_no_trace(cluster, job):
    source, copy = cluster.work / "source", cluster.work / "copy"
    data = random.Random(1).randbytes(300_000) + bytes(700_000)
    source.write_bytes(data)
    source.chmod(0o776)
    os.utime(source, ns=(1, 1_500_000_000_123_456_789))

    said = cluster.run(f"sbcast -j {job} -v -C source copy", umask=0o022).stderr
    assert "1000000 bytes, sent as 30" in said and "verified on 2 nodes" in said
    assert copy.read_bytes() == data and copy.stat().st_mode & 0o777 == 0o754

    copy.write_text("old")
    assert "n2: " in cluster.run(f"sbcast -j {job} source copy", status=17).stderr
    assert copy.read_text() == "old"
    cluster.run("sbcast -fp -s 4k source copy", env={"SLURM_JOB_ID": str(job)})
    assert copy.read_bytes() == data and copy.stat().st_mode & 0o777 == 0o776
    assert copy.stat().st_mtime_ns == source.stat().st_mtime_ns
    assert "on 1 nodes" in cluster.run(f"sbcast -v -j {job}.batch /dev/null empty").stderr
    assert "on 2 nodes" in cluster.run(f"sbcast -vf -j {job}.0 /dev/null empty").stderr

    assert not drafts(cluster)
    assert cluster.out(f"srun --jobid={job} --overlap -n1 printenv SLURM_STEP_ID") == "1"
    assert cluster.out(f"sacct -nP -j {job} -o JobID").split() == ["1", "1.batch", "1.0", "1.1"]


def test_a_task_of_an_array_is_named_as_squeue_names_it(cluster):
    array = cluster.submit("sleep 600", "--array=4-6 --exclusive")
    cluster.reach(f"{array}_5", "RUNNING")
    cluster.run(f"scancel {array}_4")
    cluster.reach(f"{array}_6", "RUNNING")
    assert "on 1 nodes" in cluster.run(f"sbcast -v -j {array}_5.batch /dev/null empty").stderr
    assert "completed" in cluster.refusal(f"sbcast -j {array}_4 /dev/null other")
    assert "one task" in cluster.refusal(f"sbcast -j {array}_[5-6] /dev/null other")


def test_refusals_name_their_cause(cluster, job):
    for words, said in [
        ("/etc/passwd x", "Need a job id"), (f"-j {job} /etc/passwd", "two file names"),
        (f"-j {job} missing x", "Can't open `missing`"), (f"-j {job} /etc x", "is a directory"),
        (f"-j {job} /etc/passwd /tmp/", "cannot be a directory"),
        (f"-j {job} -f /etc/passwd .", "not a regular file"),
        (f"-j {job} /etc/passwd no/x", "No such file or directory"),
        (f"-j {job}.5 /etc/passwd x", "1.5 is not running"),
        ("-j 9 /etc/passwd x", "Invalid job id"),
        (f"-j {job} --compress=zip /etc/passwd x", "lz4 or none"),
    ]:
        assert said in cluster.refusal(f"sbcast {words}")
    assert not drafts(cluster) and not (cluster.work / "x").exists()


def test_a_copy_appears_whole_or_not_at_all(cluster, job):
    def begin():
        sbcast = cluster.spawn(f"sbcast -j {job} /dev/stdin copy", stdin=-1)
        sbcast.stdin.write("a" * 100_000)
        sbcast.stdin.flush()
        until(lambda: [path.stat().st_size for path in drafts(cluster)] == [100_000] * 2, "drafts")
        assert not (cluster.work / "copy").exists()
        return sbcast

    with begin() as sbcast:
        sbcast.send_signal(signal.SIGKILL)
    until(lambda: not drafts(cluster), "the drafts to go")

    with begin() as sbcast:
        assert cluster.out("squeue -hs -o %i").split() == ["1.0", "1.batch"]
        for daemon in ["controller", "n1", "n2"]:
            cluster.kill(daemon)
        cluster.up()
        sbcast.communicate("b" * 100_000)
    assert sbcast.returncode == 0
    assert (cluster.work / "copy").read_text() == "a" * 100_000 + "b" * 100_000


@needs_root
def test_a_copy_is_written_as_the_jobs_user(cluster):
    nobody = {"user": 65534, "group": 65534, "extra_groups": []}
    (cluster.work / "closed").mkdir(0o755)
    job = cluster.submit("sleep 600", **nobody)
    cluster.reach(job, "RUNNING")
    cluster.run(f"sbcast -j {job} /etc/passwd copy", **nobody)
    assert (cluster.work / "copy").stat().st_uid == 65534
    assert "Permission denied" in cluster.refusal(f"sbcast -j {job} /etc/passwd closed/x", **nobody)
    assert "denied" in cluster.refusal(f"sbcast -j {job} /etc/passwd x", user=1, group=1)


def test_srun_runs_a_copy_of_its_program(cluster):
    out = cluster.out("srun -N2 --bcast=mine --compress sh -c 'echo $0'")
    assert out.split() == [str(cluster.work / "mine")] * 2
    assert (cluster.work / "mine").read_bytes() == open(shutil.which("sh"), "rb").read()

    out = cluster.out("srun --bcast --send-libs --bcast-exclude=NONE cat /proc/self/maps")
    assert "/slurm_bcast_2." in out and "_cat_libs/libc.so" in out
    assert "Can't open `missing`" in cluster.refusal("srun --bcast missing")
    assert cluster.finish(3).startswith("CANCELLED")


def test_a_copy_runs_none_of_the_hooks_of_tasks(start, scratch):
    hook = scratch / "hook"
    hook.write_text(f"#!/bin/sh\necho ${{SLURM_STEP_ID-srun}} >>{scratch}/ran\n")
    hook.chmod(0o755)
    cluster = start(f"{SMALL_SITE}TaskProlog={hook}\nSrunProlog={hook}\n")
    cluster.down()
    cluster.run("berth", "up", "--dir", cluster.dir, "--conf", cluster.conf, "--emulate", "--hooks")
    cluster.run("salloc sh -c 'sbcast /etc/passwd copy && srun true'")
    assert (scratch / "ran").read_text().split() == ["srun", "0"]

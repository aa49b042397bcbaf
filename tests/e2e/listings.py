"""What the tests of squeue, sinfo, sacct and scontrol share: a cluster for a whole module."""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from harness import SMALL_SITE, Cluster, until

MOMENT = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d"
HOSTILE_NAME = "a\x1b[2J\nb\udcff"  # clears the screen, breaks the line, and is not UTF-8
HOSTILE_SHOWN = r"a\x1b[2J\nb\xff"


@contextmanager
def running(conf=SMALL_SITE):
    base = Path(tempfile.mkdtemp(prefix="berth-test-"))
    base.chmod(0o755)
    cluster = Cluster(base, conf)
    try:
        cluster.up()
        yield cluster
    finally:
        cluster.down()
        shutil.rmtree(base, ignore_errors=True)


def fill(cluster):
    """Leave a job in each of the usual conditions, and return their ids."""
    jobs = SimpleNamespace()
    jobs.run = cluster.submit("srun -n2 -J first true; srun -N1 -n1 false; exec srun sleep 600",
                              "-J run -N2 -n3 --gres=gpu:1 -t 30 --mem=1500 --comment=hi")
    jobs.held = cluster.submit(flags="-J held -H")
    jobs.array = cluster.submit(flags="-J array -H -a 0-3,5-9%2 -t 1-2")
    jobs.parts = cluster.submit(flags="-J parts -H -n1 : -n2")
    jobs.failed = cluster.submit("exit 3", "-J failed -w n1")
    jobs.after = cluster.submit(flags=f"-J after -d afterok:{jobs.held}")
    jobs.cancelled = cluster.submit(flags="-J cancelled -H")
    jobs.done = cluster.submit(flags="-J done -a 1-2 -w n1")
    cluster.run("scancel", jobs.cancelled)
    cluster.finish(jobs.failed)
    cluster.finish(jobs.done)
    until(lambda: cluster.out("squeue", "-h", "-s", f"{jobs.run}.2"), "the third step")
    return jobs


def lines(cluster, *command, **options):
    """Standard output with its blanks intact. Standard error must be empty."""
    result = cluster.run(*command, **options)
    assert result.stderr == ""
    return result.stdout.splitlines()

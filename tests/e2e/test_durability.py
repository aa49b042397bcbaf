"""Daemons are killed and disks fill up, and no acknowledged job is lost or run twice."""

import collections
import hashlib
import re
import resource
import sqlite3
import threading

import pytest

from harness import until


class Stream:
    """Submits jobs without pause. Job N notes that it ran, and exits with N modulo 7."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.acknowledged = []
        self.refused = []
        self.stopping = threading.Event()
        self.threads = [threading.Thread(target=self.submit, args=(i,)) for i in range(2)]

    def submit(self, first):
        for number in range(first, 3000, 2):
            if self.stopping.is_set():
                return
            body = f"echo {number} $SLURM_JOB_ID >>ran; sleep 0.0{number % 10}; exit {number % 7}"
            result = self.cluster.run("sbatch", "--parsable", "-o", "/dev/null", "--wrap", body,
                                      status=None)
            if result.returncode == 0:
                self.acknowledged.append((number, int(result.stdout)))
            else:
                self.refused.append(result.stderr)

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        for thread in self.threads:
            thread.join()

    def advance(self, count):
        target = len(self.acknowledged) + count
        until(lambda: len(self.acknowledged) >= target, "more submissions")

    def check(self):
        cluster = self.cluster
        until(lambda: not cluster.out("squeue -h"), "the queue to drain")
        ran = collections.Counter((cluster.work / "ran").read_text().splitlines())
        assert ran == {f"{number} {job}": 1 for number, job in self.acknowledged}
        assert len({job for _, job in self.acknowledged}) == len(self.acknowledged)
        rows = cluster.out("sacct -nPXD -S now-1hours -o JobID,State,ExitCode").splitlines()
        assert sorted(rows) == sorted(
            f"{job}|{'FAILED' if number % 7 else 'COMPLETED'}|{number % 7}:0"
            for number, job in self.acknowledged)


@pytest.mark.parametrize("victims", ["controller", "n1", "controller n1 n2"])
def test_every_acknowledged_job_runs_once_through_kills(cluster, victims):
    with Stream(cluster) as stream:
        for _ in range(4):
            stream.advance(25)
            for daemon in victims.split():
                cluster.kill(daemon)
            cluster.up()
        stream.advance(25)
    assert stream.refused == []
    stream.check()


def test_a_job_that_ends_while_every_daemon_is_dead_keeps_its_exit_code(cluster):
    job = cluster.submit("touch started; until [ -e go ]; do sleep 0.05; done; touch over; exit 42")
    until((cluster.work / "started").exists)
    for daemon in "controller", "n1", "n2":
        cluster.kill(daemon)
    (cluster.work / "go").touch()
    until((cluster.work / "over").exists)
    cluster.up()
    assert cluster.finish(job) == "FAILED|42:0"


def test_the_queue_comes_back_as_it_was(cluster):
    running = cluster.submit("sleep 600", "--gres=gpu:h100:2")
    cluster.submit(flags="--hold --array=1-100:3%4 -J 'held array' --comment=kept")
    cluster.submit(flags=f"-d afterok:{running}")
    cluster.submit(flags="--begin=now+1days")
    cluster.run("scontrol update NodeName=n1 State=DRAIN Reason='a bad fan'")
    cluster.run("scontrol update PartitionName=main MaxTime=3-0")
    cluster.reach(running, "RUNNING")

    def picture():
        return [cluster.out("squeue -h -S i -o '%i %j %T %r %N %E %k %b %l %V'"),
                cluster.out("sinfo -h -N -O NodeList,StateLong,GresUsed:40,Reason,Time")]

    before = picture()
    cluster.kill("controller")
    cluster.up()
    assert picture() == before


def test_ids_are_not_reused_when_the_last_job_is_only_history(start):
    cluster = start("MinJobAge=1\nNodeName=n1 CPUs=1\nPartitionName=main Nodes=n1 Default=YES\n")
    job = cluster.submit()
    until(lambda: not cluster.out("squeue -h -t all"), "the job to leave the queue")
    cluster.kill("controller")
    cluster.up()
    assert cluster.submit(flags="--hold") == job + 1
    assert cluster.account(job, "State") == "COMPLETED"
    with sqlite3.connect(cluster.dir / "state/berth.db") as database:
        assert database.execute("SELECT count(*) FROM payloads").fetchone() == (1,)


def test_two_node_output_is_whole_after_both_agents_are_killed(cluster):
    (cluster.work / "talk").write_text(
        "for round in 1 2 3; do\n"
        '  seq -f "$SLURM_PROCID $round %g" 60000\n'
        "  until [ -e go$round ]; do sleep 0.05; done\n"
        "done\n")
    with open(cluster.work / "out", "w") as out:
        srun = cluster.spawn("srun -N2 sh talk", stdout=out)
    for round_ in 1, 2, 3:
        until(lambda: f" {round_} 1\n" in (cluster.work / "out").read_text(), "some output")
        cluster.kill("n1")
        cluster.kill("n2")
        (cluster.work / f"go{round_}").touch()
        cluster.up()
    assert srun.wait(60) == 0, srun.stderr.read()

    lines = (cluster.work / "out").read_text().splitlines(keepends=True)
    assert len(lines) == 2 * 3 * 60000
    for rank in "01":
        expected = "".join(f"{rank} {r} {n}\n" for r in (1, 2, 3) for n in range(1, 60001))
        got = "".join(line for line in lines if line[0] == rank)
        assert hashlib.sha256(got.encode()).digest() == hashlib.sha256(expected.encode()).digest()


def test_changes_are_refused_while_they_cannot_be_stored(cluster):
    job = cluster.submit("touch started; until [ -e go ]; do sleep 0.05; done; touch over; exit 3")
    until((cluster.work / "started").exists)
    pid = cluster.pid("controller")
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, limits[1]))

    assert "cannot store changes" in cluster.refusal("sbatch --wrap 'touch unwanted'")
    assert cluster.out("squeue -h -o %i") == str(job)
    (cluster.work / "go").touch()
    until((cluster.work / "over").exists)

    resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
    assert cluster.finish(job) == "FAILED|3:0"
    assert cluster.finish(cluster.submit()) == "COMPLETED|0:0"
    assert not (cluster.work / "unwanted").exists()


def test_a_running_jobs_next_step_waits_until_it_can_be_stored(cluster):
    def refused():
        return re.search(r"START_STEP\D+\d+\D+[1-9]", cluster.out("sdiag").upper())

    job = cluster.submit("touch started; until [ -e go ]; do sleep 0.05; done; srun echo step")
    until((cluster.work / "started").exists)
    pid = cluster.pid("controller")
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, limits[1]))
    assert "cannot store changes" in cluster.refusal("sbatch --wrap true")
    (cluster.work / "go").touch()
    until(refused, "srun to ask")

    resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert cluster.log(job).endswith("step\n")


def test_an_answer_too_large_to_send_is_refused_by_name(cluster):
    job = cluster.submit("word=$(printf %100000s | tr ' ' x); set -- $word $word $word $word; "
                         'for i in $(seq 22); do srun true "$@" "$@" "$@" "$@" || exit; done')
    assert cluster.finish(job) == "COMPLETED|0:0"
    through_agent = {"BERTH_RUN_DIR": str(cluster.dir / "nodes/n1/run")}
    assert "too large" in cluster.refusal("sacct", "-j", job, env=through_agent)
    assert "n1 disconnected" not in (cluster.dir / "log/controller.log").read_text()


def test_a_failed_task_that_is_only_history_still_fails_what_names_its_own_id(start):
    cluster = start("MinJobAge=1\nNodeName=n1 CPUs=1\nPartitionName=main Nodes=n1 Default=YES\n")
    first_task = cluster.submit("exit 1", "--array=0-1") + 1
    until(lambda: not cluster.out("squeue -h -t all"), "the array to leave the queue")
    for _ in range(2):
        job = cluster.submit(flags=f"-d afterok:{first_task}")
        assert cluster.show("job", job)["Reason"] == "DependencyNeverSatisfied"
        cluster.kill("controller")
        cluster.up()

"""A stream of jobs, each of which leaves a line behind."""

import itertools
import threading
import time

from harness import until


class Stream:
    """Submits from each host until the block ends, and then holds the cluster to its word: every
    submission was acknowledged, and every job ran once."""

    def __init__(self, site, hosts):
        self.site, self.acknowledged, self.refusals = site, {}, []
        self.stopping = threading.Event()
        self.threads = [threading.Thread(target=self.submit_from, args=[host]) for host in hosts]

    def submit_from(self, host):
        for number in itertools.count():
            tag = f"{host}-{number}"
            result = self.site.run("sbatch", "--parsable", "-o/dev/null", "--wrap",
                                   f"echo {tag} $SLURM_JOB_ID >>ran; sleep 0.1", status=None,
                                   **self.site.on(host))
            if result.returncode:
                self.refusals.append(result.stderr)
            else:
                self.acknowledged[tag] = result.stdout.strip()
            if self.stopping.wait(0.1):
                return

    def flow(self, jobs=15):
        goal = len(self.acknowledged) + jobs
        until(lambda: len(self.acknowledged) >= goal, "the stream to flow")

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        self.flow()
        return self

    def __exit__(self, failure, *_):
        self.stopping.set()
        for thread in self.threads:
            thread.join()
        if failure:
            return
        assert self.refusals == []
        until(lambda: not self.site.out("squeue -h"), "the queue to empty")
        assert sorted((self.site.work / "ran").read_text().splitlines()) == sorted(
            f"{tag} {job}" for tag, job in self.acknowledged.items())
        history = self.site.out("sacct -nPXD -o JobID,State").splitlines()
        assert {f"{job}|COMPLETED" for job in self.acknowledged.values()} <= set(history)
        assert [line for line in history if not line.endswith("|COMPLETED")] == []


def outage(site, fault):
    """Seconds from the fault until a job that was submitted after it has run on every node."""
    began = time.monotonic()
    fault()
    site.run(f"sbatch --wait -N{len(site.nodes)} -o/dev/null --wrap 'srun true'")
    return time.monotonic() - began

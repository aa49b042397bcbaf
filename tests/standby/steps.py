"""What the tests on loopback do again and again."""

from harness import until


def run_some(site, count=10):
    jobs = [site.submit() for _ in range(count)]
    until(lambda: not site.out("squeue -h"), "the queue to empty")
    return jobs


def history(site):
    return [int(job) for job in site.out("sacct -nPX -o JobID").split()]


def begin(site, *controllers):
    site.etcd.start()
    site.start(*controllers, "n1")
    site.await_standbys()

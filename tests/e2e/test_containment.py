"""Each limit holds against real processes, and nothing is left behind. These run on the cgroups
of this host; `make test-cgroup2` runs them again under version 2."""

import json
import os
import re
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from harness import Cluster, is_alive, until, written
from users import NOBODY

SITE = """\
KillWait=2
DefMemPerCPU=64
SlurmdParameters=config_overrides
TmpFS={base}/scratch
NodeName=n1 NodeHostname=localhost CPUs={cpus} RealMemory=512 TmpDisk=100 {node}
PartitionName=main Nodes=n1 Default=YES
{more}
"""
# Its parent has gone, it has a session of its own, and it lacks the step's mark.
DAEMON = "(setsid env -i sh -c 'echo $$ >daemon; exec sleep 600' &)"
# In a subshell, for a shell whose child is stopped inside vfork() never shows as stopped itself.
COUNTER = "echo $$ >pid; while :; do echo >>count; (sleep 0.05); done"

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="making cgroups here needs root")


def hold(mib, then="true"):
    """A command that keeps that much memory in use while `then` runs."""
    return f"(head -c {mib}M /dev/zero; {then}) | tail -n 1 >/dev/null"


class Node(Cluster):
    """One real agent on this host."""

    def __init__(self, base, cpus=1, node="", more="", files=None, owner=None):
        super().__init__(base, SITE.format(base=base, cpus=cpus, node=node, more=more))
        self.owner, self.scratch = owner or {}, base / "scratch"
        self.scratch.mkdir()
        for path in base, self.scratch:
            path.chmod(0o1777)
        for name, text in (files or {}).items():
            (base / name).write_text(text)

    def spawn(self, *command, **options):
        return super().spawn(*command, **{**self.owner, **options})

    def up(self):
        # Version 2 has controllers only for a cluster that starts in a cgroup of its own.
        before = os.environ.get("BERTH_TEST_SCOPE", "").split() if not self.owner else []
        self.run(*before, "berth", "up", "--dir", self.dir, "--conf", self.conf)
        self.means = until(lambda: self.show("node", "n1").get("Containment"))

    def gaps(self):
        return self.show("node", "n1").get("NotEnforced", "")

    def needs(self, limit):
        if self.means == "subreaper" or limit in self.gaps():
            assert "BERTH_TEST_SCOPE" not in os.environ, self.gaps()
            pytest.skip(f"this host does not enforce {self.gaps()}")

    def roots(self):
        """Those of the directories that the agent has recorded which exist."""
        record = (self.dir / "nodes/n1/spool/premises").read_bytes()
        paths = re.findall(rb"(?:/sys/|%s)[ -~]*?berth-[0-9a-f]{12}" % bytes(self.scratch), record)
        assert paths
        return [path for path in (Path(os.fsdecode(path)) for path in paths) if path.exists()]

    def leftovers(self):
        return [path for root in self.roots() for path in root.iterdir() if path.is_dir()]

    def number(self, name):
        return int(written(self.work / name))


@pytest.fixture
def node(scratch):
    """node(...) starts one. Every test ends by showing that `berth down` leaves nothing."""
    nodes = []

    def start(**options):
        nodes.append(Node(scratch / f"site{len(nodes)}", **options))
        nodes[-1].up()
        return nodes[-1]

    yield start
    for each in nodes:
        each.down()
    assert [root for each in nodes for root in each.roots()] == []


def test_an_overrun_ends_as_out_of_memory_and_says_so(node):
    n1 = node()
    n1.needs("memory")
    assert n1.finish(n1.submit(hold(20), "--mem=64")) == "COMPLETED|0:0"
    job = n1.submit(hold(100) + "; true", "--mem=40")
    assert n1.finish(job) == "OUT_OF_MEMORY|0:125"
    assert n1.show("job", job)["Reason"] == "OutOfMemory"
    assert re.search(rf"oom-kill event.* StepId={job}.batch.* 40 MiB", n1.log(job))

    said = n1.run("srun --mem=40 tail /dev/zero", status=253).stderr
    assert "oom-kill" in said and "srun: error: n1: task 0: Out Of Memory" in said
    one_overruns = "[ $SLURM_PROCID = 0 ] && exec tail /dev/zero; exec sleep 600"
    n1.run("srun", "-On2", "--mem=40", "--oom-kill-step", "sh", "-c", one_overruns, status=253)
    until(lambda: not n1.leftovers())


def test_steps_have_their_own_limits_and_share_the_jobs(node):
    n1 = node()
    n1.needs("memory")
    job = n1.submit(f"srun --mem=32 sh -c '{hold(40)}'", "--mem=200")
    assert n1.finish(job).startswith("OUT_OF_MEMORY")
    assert "32 MiB" in n1.log(job)

    os.mkfifo(n1.work / "full")
    os.mkfifo(n1.work / "over")
    first = hold(25, "echo >full; cat over")
    job = n1.submit(f"""srun --overlap sh -c '{first}' &
        cat full; srun --overlap sh -c '{hold(25)}'; echo >over; wait""", "--mem=45")
    n1.finish(job)
    assert "OUT_OF_MEMORY" in n1.out("sacct", "-nP", "-j", job, "-o", "State")


def test_a_job_cannot_leave_its_cores(node):
    allowed = ",".join(map(str, os.sched_getaffinity(0)))
    if "," not in allowed:
        pytest.skip("this host has one CPU")
    n1 = node(cpus=len(os.sched_getaffinity(0)))
    n1.needs("cores")
    assert n1.out(f"srun -c1 taskset -c {allowed} nproc") == "1"


def test_isolation_is_between_jobs_and_not_between_tasks(node, scratch):
    # Major 240 is set aside for experiments. With no driver there, an open that is let through
    # fails with ENXIO.
    for number in range(4):
        os.mknod(scratch / f"gpu{number}", stat.S_IFCHR | 0o666, os.makedev(240, number))
    n1 = node(cpus=4, node="Gres=gpu:4", more="GresTypes=gpu",
              files={"gres.conf": f"Name=gpu File={scratch}/gpu[0-3]\n"})
    n1.needs("devices")
    if os.statvfs(scratch).f_flag & os.ST_NODEV:
        pytest.skip("device files do not work in the temporary directory")
    probe = f"""for n in 0 1 2 3; do
        LC_ALL=C cat {scratch}/gpu$n 2>&1 | grep -q 'not permitted' || open=$open$n; done
        echo $CUDA_VISIBLE_DEVICES:$open"""

    other = n1.submit(probe + "; sleep 600", "--gpus=2")
    assert until(lambda: n1.log(other)) == "0,1:01\n"

    def ranks(*flags):
        return sorted(n1.out("srun", *flags, "sh", "-c", probe).split())

    # CUDA numbers the cards that it can open.
    assert ranks("-n2", "--gpus-per-task=1") == ["0:23", "1:23"]
    assert ranks("-n2", "--gpus-per-task=1", "--gpu-bind=none") == ["0,1:23", "0,1:23"]
    assert ranks() == [":"]


def test_daemons_die_with_their_job_or_their_shepherd(node):
    n1 = node()
    job = n1.submit(f"{DAEMON}; until [ -s daemon ]; do sleep 0.05; done")
    assert n1.finish(job) == "COMPLETED|0:0" and not is_alive(n1.number("daemon"))

    n1.needs("tracking")
    (n1.work / "daemon").unlink()
    job = n1.submit(f"{DAEMON}; echo $PPID >shepherd; sleep 600", "--no-requeue")
    daemon, shepherd = n1.number("daemon"), n1.number("shepherd")
    n1.run("scontrol", "suspend", job)
    os.kill(shepherd, signal.SIGKILL)
    assert n1.finish(job).startswith("NODE_FAIL") and not is_alive(daemon)
    until(lambda: not n1.leftovers())


def test_sampling_a_step_reads_nothing_of_the_hosts_other_processes(node):
    n1 = node()
    n1.needs("tracking")
    job = n1.submit(f"{DAEMON}; echo $$ >pid; exec sleep 600")
    own = {n1.number("pid"), n1.number("daemon")}

    def reads():
        return int(re.search(r"syscr: (\d+)", Path(f"/proc/{n1.pid('n1')}/io").read_text())[1])

    strangers = [subprocess.Popen(["sleep", "600"]) for _ in range(300)]
    try:
        before = reads()
        listed = n1.out(f"sstat -inP -j {job}.batch").split("|")[-1]
        assert reads() - before < len(strangers)
        assert own <= {int(pid) for pid in listed.split(",")}
    finally:
        for stranger in strangers:
            stranger.kill()
            stranger.wait()


def test_down_clears_up_after_a_crash_of_everything(node):
    n1 = node()
    n1.needs("tracking")
    n1.submit(f"{DAEMON}; touch $TMPDIR/file; echo $PPID >shepherd; sleep 600")
    daemon, shepherd = n1.number("daemon"), n1.number("shepherd")
    n1.kill("n1")
    os.kill(shepherd, signal.SIGKILL)
    n1.down()
    assert not is_alive(daemon) and n1.roots() == []


def test_a_job_that_ended_without_its_agent_is_cleared_by_the_next(node):
    n1 = node()
    job = n1.submit("touch $TMPDIR/file; echo $$ >pid; until [ -e go ]; do sleep 0.05; done")
    pid = n1.number("pid")
    n1.kill("n1")
    (n1.work / "go").touch()
    until(lambda: not is_alive(pid))
    assert n1.leftovers()
    n1.up()
    assert n1.finish(job) == "COMPLETED|0:0"
    until(lambda: not n1.leftovers())


@pytest.mark.parametrize("owner", [None, NOBODY], ids=["freezer", "signals"])
def test_a_suspended_job_stands_still(node, owner):
    n1 = node(owner=owner)
    job = n1.submit(f"srun sh -c '{COUNTER}'")
    pid, count = n1.number("pid"), n1.work / "count"

    def is_stopped():
        names = "*.step_0/freezer.state", "*/step_0/freezer.state", "*/step_0/cgroup.events"
        said = "".join(path.read_text() for root in n1.roots() for name in names
                       for path in root.glob(name))
        return re.search(r"FROZEN|frozen 1|\) T ", said + Path(f"/proc/{pid}/stat").read_text())

    n1.run("scontrol", "suspend", job)
    until(is_stopped)
    size = count.stat().st_size
    n1.kill("controller")
    n1.kill("n1")
    n1.up()
    assert n1.state(job) == "SUSPENDED" and is_stopped() and count.stat().st_size == size
    n1.run("scontrol", "resume", job)
    until(lambda: count.stat().st_size > size)

    n1.run("scontrol", "suspend", job)
    until(is_stopped)
    n1.run("scancel", job)
    assert n1.finish(job).startswith("CANCELLED") and not is_alive(pid)


def test_scratch_space_is_scheduled_private_and_shared_by_steps(node):
    n1 = node(cpus=2)
    assert "disk" in n1.refusal("sbatch --tmp=101 --wrap true").lower()
    job = n1.submit("""srun sh -c 'echo shared >$TMPDIR/file'
        cat $TMPDIR/file; stat -c %a:%u $TMPDIR
        sbatch -Q --tmp=60 -o inner --wrap 'echo $TMPDIR'; echo $TMPDIR; sleep 600""",
                    "--tmp=60", **NOBODY)
    until(lambda: n1.log(job).count("\n") == 3)
    shared, mode, path = n1.log(job).split()
    assert (shared, mode, Path(path).parents[1]) == ("shared", "700:65534", n1.scratch)
    assert n1.state(job + 1) == "PENDING"

    n1.run("scancel", job)
    n1.finish(job + 1)
    assert (n1.work / "inner").read_text() == f"{Path(path).parent}/{job + 1}.0\n"
    until(lambda: not n1.leftovers())
    own, private = n1.out("srun printenv TMPDIR SLURM_TMPDIR", env={"TMPDIR": "/var/tmp"}).split()
    assert own == "/var/tmp" and private.startswith(str(n1.scratch))


@pytest.mark.parametrize("uid, mode", [(NOBODY["user"], 0o755), (0, 0o777)], ids=["owner", "mode"])
def test_a_scratch_root_that_others_can_write_is_neither_used_nor_cleared(node, uid, mode):
    n1 = node()
    root = Path(n1.out("srun printenv SLURM_TMPDIR").strip()).parent
    until(lambda: not n1.leftovers())
    os.chown(root, uid, -1)
    root.chmod(mode)
    planted = root / "2.0"
    planted.mkdir()

    done = n1.run("srun", "sh", "-c", "echo $SLURM_JOB_ID $TMPDIR")
    assert done.stdout == "2 /tmp\n" and f"another user may write to {root}" in done.stderr
    n1.down()
    assert planted.is_dir()
    planted.rmdir()
    root.rmdir()


@pytest.mark.parametrize("owner", [None, NOBODY], ids=["root", "user"])
def test_removal_follows_no_link_and_is_stopped_by_no_tree(node, owner):
    n1 = node(owner=owner)
    deep = "d/" * 1100
    job = n1.submit(f"""set -e; mkdir keep; touch keep/file; here=$PWD; cd $TMPDIR
        mkdir -p {deep} e/{deep} shut/in/side; mv e {deep}; touch shut/in/side/file
        ln -s $here/keep link; ln -s $here/keep shut/in/link; mkfifo pipe
        chmod 0 shut/in/side shut/in shut .""")
    assert n1.finish(job) == "COMPLETED|0:0", n1.log(job)
    until(lambda: not n1.leftovers())
    assert (n1.work / "keep/file").exists()


def test_removal_enters_no_mount(node):
    n1 = node()
    job = n1.submit("""mkdir keep $TMPDIR/mount; touch keep/file $TMPDIR/other
        mount --bind keep $TMPDIR/mount && echo $TMPDIR""")
    if n1.finish(job) != "COMPLETED|0:0":
        pytest.skip("there is no right to mount")
    path = Path(n1.log(job).strip())
    try:
        until(lambda: "cannot remove all of" in (n1.dir / "log/n1.log").read_text())
        assert os.listdir(path) == ["mount"] and (n1.work / "keep/file").exists()
    finally:
        subprocess.run(["umount", path / "mount"], check=True)


def test_without_rights_it_says_what_is_not_enforced(node):
    n1 = node(owner=NOBODY)
    assert n1.means == "subreaper" and n1.gaps().startswith("cores,memory,devices (no ")
    report = json.loads(n1.out("berth", "check", "--json", "--conf", n1.conf))
    assert (report["containment"], report["not_enforced"]) == (n1.means, n1.gaps())
    assert n1.gaps() in n1.out("berth", "check", "--conf", n1.conf)
    assert n1.out("srun nproc") == "1"


def test_the_sites_files_choose_what_is_enforced(node):
    n1 = node(files={"cgroup.conf": "ConstrainRAMSpace=yes\nAllowedRAMSpace=250\n"})
    n1.needs("memory")
    assert n1.gaps() == "cores,devices (turned off)"
    assert n1.finish(n1.submit(hold(60), "--mem=40")) == "COMPLETED|0:0"

    n1.conf.write_text(n1.conf.read_text() + "ProctrackType=proctrack/linuxproc\n")
    assert "unless TaskPlugin has task/cgroup" in n1.out("berth", "check", "--conf", n1.conf)
    n1.run("scontrol reconfigure")
    until(lambda: n1.show("node", "n1")["Containment"] == "subreaper")
    assert n1.finish(n1.submit(hold(120), "--mem=40")) == "COMPLETED|0:0"


@pytest.mark.parametrize("name, line, status, message", [
    ("cgroup.conf", "ConstrainRAM=yes", 0, "cgroup.conf:1"),
    ("cgroup.conf", "AllowedRAMSpace=lots", 1, "'lots' is not a percentage"),
    ("cgroup.conf", "MemorySwappiness=0", 0, "MemorySwappiness has no effect"),
    ("slurm.conf", "TaskPlugin=task/cgruop", 1, "cgruop"),
    ("slurm.conf", "TmpFS=scratch", 1, "not an absolute path"),
])
def test_check_names_what_is_wrong_or_has_no_effect(scratch, name, line, status, message):
    site = Cluster(scratch, "NodeName=n1\nPartitionName=main Nodes=n1\n")
    with open(scratch / name, "a") as file:
        print(line, file=file)
    assert message in site.out("berth", "check", "--conf", site.conf, status=status)

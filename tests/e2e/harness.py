"""An emulated cluster, and the few verbs that tests use on it."""

import atexit
import os
import re
import shlex
import shutil
import signal
import stat
import subprocess
import tempfile
import time
from pathlib import Path


def open_to_everyone(programs):
    """Tests act as other users, who cannot enter a build under a home such as /root."""
    if all(path.stat().st_mode & stat.S_IXOTH for path in [programs, *programs.parents]):
        return programs
    base = Path(tempfile.mkdtemp(prefix="berth-programs-"))
    atexit.register(shutil.rmtree, base, ignore_errors=True)
    shutil.copytree(programs, base / "bin", symlinks=True)
    for path in [base, base / "bin", *(base / "bin").iterdir()]:
        path.chmod(0o755)
    return base / "bin"


ROOT = Path(__file__).resolve().parents[2]
BUILT = Path(os.environ.get("BERTH_BIN", ROOT / "build/bin")).resolve()
BIN = open_to_everyone(BUILT)
IS_SANITIZED = b"__asan_init" in (BIN / "berthd").read_bytes()
SAMPLES = ROOT / "tests/samples"
PATIENCE = 60

SMALL_SITE = """\
ClusterName=small
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=1024
KillWait=2
NodeName=n1 CPUs=4 RealMemory=16384 Gres=gpu:a100:2 Features=a100,ib
NodeName=n2 CPUs=4 RealMemory=16384 Gres=gpu:h100:2 Features=h100,ib
PartitionName=main Nodes=n[1-2] Default=YES
"""


def until(condition, what="the condition", patience=PATIENCE):
    """Wait until condition() is true, and return its value."""
    deadline = time.monotonic() + patience
    pause = 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(pause)
        pause = min(2 * pause, 0.2)
    return value


def written(path):
    """Wait until the file has some text, and return that."""
    return until(lambda: path.exists() and path.read_text(), path)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def clean_environment():
    inherited = ("SLURM", "SBATCH", "SQUEUE", "SINFO", "SACCT", "SRUN", "BERTH", "CUDA")
    env = {key: value for key, value in os.environ.items() if not key.startswith(inherited)}
    return {**env, "PATH": f"{BIN}:/usr/sbin:/usr/bin:/sbin:/bin"}


class Cluster:
    """Commands run in `work`, which every user may write to."""

    def __init__(self, base, conf):
        self.dir, self.work = base / "cluster", base / "work"
        self.work.mkdir(parents=True)
        self.work.chmod(0o1777)
        self.conf = conf if isinstance(conf, Path) else base / "slurm.conf"
        if not isinstance(conf, Path):
            self.conf.write_text(conf)
        self.env = {**clean_environment(), "BERTH_RUN_DIR": str(self.dir / "run")}

    def up(self):
        """Also starts again whichever daemons were killed."""
        self.run("berth", "up", "--dir", self.dir, "--conf", self.conf, "--emulate")

    def down(self):
        self.run("berth", "down", "--dir", self.dir)

    def pid(self, daemon):
        """Of "controller", or of a node's agent."""
        return int((self.dir / "run" / f"{daemon}.pid").read_text())

    def kill(self, daemon):
        pid = self.pid(daemon)
        os.kill(pid, signal.SIGKILL)
        until(lambda: not is_alive(pid), f"{daemon} to die")

    def spawn(self, *command, env=None, **options):
        """Start a command without waiting. One string is split as a shell would."""
        words = shlex.split(command[0]) if len(command) == 1 else map(str, command)
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, "text": True, "cwd": self.work, **options}
        return subprocess.Popen(list(words), env={**self.env, **(env or {})}, **options)

    def run(self, *command, status=0, input=None, **options):
        """Run a command, and check its exit status unless that is None."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        with self.spawn(*command, **options) as process:
            try:
                out, err = process.communicate(input, timeout=2 * PATIENCE)
            finally:
                process.kill()
        assert status in (None, process.returncode), f"{command}: {process.returncode}: {err}"
        return subprocess.CompletedProcess(command, process.returncode, out, err)

    def out(self, *command, **options):
        return self.run(*command, **options).stdout.strip()

    def refusal(self, *command, **options):
        """The error message of a command that must fail."""
        result = self.run(*command, status=None, **options)
        assert result.returncode != 0, f"{command} succeeded: {result.stdout}"
        return result.stderr

    def submit(self, body="true", flags="", **options):
        """Submit a shell command with sbatch flags, and return the job's id."""
        return int(self.out("sbatch", "--parsable", *shlex.split(flags), "--wrap", body, **options))

    def show(self, *what):
        """The fields of `scontrol show`, such as show("job", 7) or show("node", "n1")."""
        text = self.out("scontrol", "-o", "show", *what)
        return dict(re.findall(r"([A-Z][\w:/]*)=(.*?)(?=\s+[A-Z][\w:/]*=|\s*$)", text))

    def account(self, job, fields):
        """The given sacct fields of a job, joined by '|', one line for each array task."""
        return self.out("sacct", "-nPX", "-j", job, "-o", fields)

    def state(self, job):
        return self.out("squeue", "-h", "-t", "all", "-j", job, "-o", "%T")

    def reach(self, job, state, patience=PATIENCE):
        until(lambda: self.state(job) == state, f"job {job} to be {state}", patience)

    def finish(self, job):
        """Wait until the job has left the queue, and return "STATE|code:signal"."""
        def has_left():
            listed = self.run("squeue", "-h", "-j", job, status=None)
            is_forgotten = "Invalid job id" in listed.stderr  # after MinJobAge
            assert listed.returncode == 0 or is_forgotten, listed.stderr
            return not listed.stdout

        until(has_left, f"job {job} to end")
        return self.account(job, "State,ExitCode")

    def log(self, job):
        path = self.work / f"slurm-{job}.out"
        return path.read_text() if path.exists() else ""

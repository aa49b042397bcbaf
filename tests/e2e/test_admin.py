"""berth up, env, down and key, and the demo."""

import json
import os
import pwd
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import BIN, ROOT, SMALL_SITE, Cluster, clean_environment, is_alive, until
from users import needs_root

NOBODY = pwd.getpwnam("nobody")
AS_NOBODY = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": []}


@pytest.fixture
def idle(scratch):
    """A cluster that has not been started, and is stopped after the test."""
    cluster = Cluster(scratch / "site", SMALL_SITE)
    yield cluster
    cluster.down()


@pytest.fixture
def public_path(scratch):
    """A PATH with a copy of the programs, which other users may not reach where they were built."""
    shutil.copytree(BIN, scratch / "bin", symlinks=True)
    return {"PATH": f"{scratch}/bin:/usr/bin:/bin"}


def processes_in(directory):
    """The live processes that have the directory in their arguments."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if os.fsencode(directory) in path.read_bytes():
                found.append(int(path.parent.name))
        except OSError:
            continue
    return found


def test_with_no_file_this_host_is_the_node(idle, scratch):
    idle.dir = scratch / "it's $HOME/berth"
    env = {"XDG_STATE_HOME": str(idle.dir.parent), "BERTH_RUN_DIR": ""}
    assert "is up: 1 node" in idle.out("berth up", env=env)
    script = f'eval "$({BIN}/berth env)"; sinfo -h -o %c; srun echo hello; berth check >/dev/null'
    output = idle.out("sh", "-ec", script, env={**env, "PATH": "/usr/bin:/bin"})
    assert output.split() == [str(len(os.sched_getaffinity(0))), "hello"]


def test_up_again_remembers_and_starts_only_what_is_missing(cluster):
    kept = cluster.pid("controller"), cluster.pid("n1")
    cluster.kill("n2")
    cluster.run("berth", "up", "--dir", cluster.dir)
    assert (cluster.pid("controller"), cluster.pid("n1")) == kept
    assert cluster.out("srun -w n2 printenv SLURMD_NODENAME") == "n2"
    assert "berth down" in cluster.refusal("berth", "up", "--dir", cluster.dir, "--no-emulate")


def test_several_ups_at_once_start_one_cluster(idle):
    command = ("berth", "up", "--dir", idle.dir, "--conf", idle.conf, "--emulate")
    for process in [idle.spawn(*command) for _ in range(4)]:
        assert (process.communicate()[1], process.returncode) == ("", 0)
    assert len(processes_in(idle.dir)) == 4  # the controller, two nodes and the login agent


def test_daemons_inherit_neither_a_session_nor_signals(idle):
    def meddle():
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})

    idle.run("berth", "up", "--dir", idle.dir, "--conf", idle.conf, "--emulate", preexec_fn=meddle)
    assert os.getsid(idle.pid("n1")) == idle.pid("n1")
    assert idle.finish(idle.submit("kill -USR1 $$; true")) == "FAILED|0:10"


def test_down_stops_jobs_and_keeps_the_queue(cluster):
    running = cluster.submit("echo $$; exec sleep 600", "--no-requeue")
    held = cluster.submit("true", "--hold")
    pid = int(until(lambda: cluster.log(running), "the job to start"))
    cluster.kill("controller")
    cluster.down()
    assert not is_alive(pid)
    until(lambda: not processes_in(cluster.dir), "the shepherds to exit")
    assert "no cluster is running" in cluster.refusal("squeue")

    cluster.run("berth", "up", "--dir", cluster.dir)
    cluster.run("scontrol", "release", held)
    assert cluster.finish(held) == "COMPLETED|0:0"
    assert not cluster.finish(running).startswith("COMPLETED")


def test_down_lets_a_job_that_is_in_srun_end_by_itself(start):
    cluster = start(SMALL_SITE.replace("KillWait=2", "KillWait=600"))
    job = cluster.submit("trap 'echo goodbye' TERM; srun sh -c 'echo up; exec sleep 600'", "-N2")
    until(lambda: cluster.log(job).count("up") == 2, "both tasks to start")
    cluster.down()
    assert "goodbye" in cluster.log(job)


def test_a_failed_start_says_why_and_leaves_nothing_running(idle):
    up = ("berth", "up", "--dir", idle.dir, "--conf", idle.conf)
    assert "add --emulate" in idle.refusal(*up)
    assert "--http" in idle.refusal(*up, "--http-proxied")
    assert "--hooks" in idle.refusal(*up, "--hooks", "--no-hooks")

    (idle.dir / "nodes/n2").mkdir()
    (idle.dir / "nodes/n2/spool").touch()
    message = idle.refusal(*up, "--emulate")
    assert "the agent of n2 exited" in message and "n2/spool: File exists" in message
    assert not processes_in(idle.dir)
    (idle.dir / "nodes/n2/spool").unlink()

    idle.conf.write_text(SMALL_SITE + "PartitionName=bad Nodes=n3\n")
    assert "slurm.conf:8: Nodes: there is no node n3" in idle.refusal(*up, "--emulate")
    assert not processes_in(idle.dir)


def test_a_node_may_be_called_controller(start):
    cluster = start("NodeName=controller RealMemory=1G\nPartitionName=p Nodes=ALL Default=YES\n")
    assert cluster.out("srun printenv SLURMD_NODENAME") == "controller"


@needs_root
def test_an_ordinary_user_runs_a_cluster_of_their_own(idle, public_path):
    idle.dir = idle.work / "mine"
    idle.env.update(public_path, BERTH_RUN_DIR=str(idle.dir / "run"))
    idle.run("berth", "up", "--dir", idle.dir, "--conf", idle.conf, "--emulate", **AS_NOBODY)
    assert idle.out("srun -N2 id -un", **AS_NOBODY).split() == ["nobody"] * 2
    idle.run("scontrol update NodeName=n1 State=DRAIN Reason=mine", **AS_NOBODY)
    assert "belongs to another user" in idle.refusal("berth", "up", "--dir", idle.dir)
    idle.run("berth", "down", "--dir", idle.dir, **AS_NOBODY)
    until(lambda: not processes_in(idle.dir), "the daemons to exit")


@needs_root
def test_others_may_use_roots_cluster_but_not_read_it(idle, public_path):
    idle.env.update(public_path)
    idle.run("berth", "up", "--dir", idle.dir, "--conf", idle.conf, "--emulate", umask=0o077)
    secret = idle.submit("echo started; exec sleep 600")
    until(lambda: idle.log(secret), "root's job to start")
    job = idle.submit("srun id -un", **AS_NOBODY)
    assert (idle.finish(job), idle.log(job)) == ("COMPLETED|0:0", "nobody\n")

    files = [path for path in idle.dir.rglob("*") if path.is_file()]
    readable = idle.out("sh", "-c", 'for f; do [ ! -r "$f" ] || echo "$f"; done', "sh", *files,
                        **AS_NOBODY).splitlines()
    assert not [path for path in readable if not path.endswith("started-with")
                and "/run/" not in path]
    # To read a lock is to be able to hold it against the daemon's next start.
    locks = {str(path) for path in files if path.suffix in (".lock", ".pid")}
    assert locks and not locks & set(readable)


@needs_root
@pytest.mark.parametrize("owner", [0, NOBODY.pw_uid], ids=["moved", "linked"])
def test_root_is_not_led_by_a_users_directory_to_stop_another_cluster(cluster, scratch, owner):
    lure = scratch / "lure"
    lure.mkdir()
    for name in "keys", "run", "log":
        (lure / name).symlink_to(cluster.dir / name)
        os.lchown(lure / name, owner, -1)
    os.chown(lure, NOBODY.pw_uid, NOBODY.pw_gid)
    controller = cluster.pid("controller")
    assert str(lure) in cluster.refusal("berth", "down", "--dir", lure)
    assert is_alive(controller)


def test_keys_are_issued_and_revoked(idle):
    master = idle.work / "etc/master.key"
    key = ("berth", "key", "--master", master)
    assert "berth key master" in idle.refusal(*key, "host", "n1")
    idle.run(*key, "master")
    original = master.read_text()
    assert "exists already" in idle.refusal(*key, "master")
    assert "left alone" in idle.refusal(*key, "host", "n1", "--out", master)
    assert "not a host's name" in idle.refusal(*key, "host", "../n1")
    assert master.read_text() == original

    issued = json.loads(idle.out(*key, "host", "n[1-2]", "--dir", "keys", "--json"))["keys"]
    files = [idle.work / each["file"] for each in issued]
    first = [file.read_text() for file in files]
    assert first[0].split()[1] != first[1].split()[1]
    assert {file.stat().st_mode & 0o777 for file in [master, *files]} == {0o600}

    idle.run(*key, "revoke", "n1")
    idle.run(*key, "host", "n1", "n2", "--dir", "keys")
    assert [file.read_text() == old for file, old in zip(files, first)] == [False, True]


@pytest.mark.parametrize("victim", ["controller", "n1"])
def test_up_replaces_a_daemon_that_was_still_dying_when_it_looked(cluster, victim):
    def is_asking(pid):
        try:
            return any("socket" in os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir())
        except FileNotFoundError:
            return False

    os.kill(cluster.pid(victim), signal.SIGSTOP)
    with cluster.spawn("berth", "up", "--dir", cluster.dir) as up:
        until(lambda: is_asking(up.pid), "berth up to find it running")
        cluster.kill(victim)
        assert up.wait(60) == 0
    assert cluster.finish(cluster.submit(flags="-w n1")) == "COMPLETED|0:0"


def start_demo(scratch):
    return subprocess.Popen([ROOT / "examples/demo", BIN], stdout=subprocess.PIPE, text=True,
                            env={**clean_environment(), "TMPDIR": str(scratch)},
                            stdin=subprocess.DEVNULL, start_new_session=True)


def test_the_demo_runs_its_jobs_and_cleans_up(scratch):
    with start_demo(scratch) as demo:
        output = demo.stdout.read()
    assert demo.returncode == 0
    assert "rank 3 of 4 on gpu2" in output and output.count("COMPLETED") == 8
    assert not list(scratch.iterdir())


def test_the_demo_cleans_up_after_ctrl_c(scratch):
    with start_demo(scratch) as demo:
        assert any("Submitted batch job 2" in line for line in demo.stdout)
        os.killpg(demo.pid, signal.SIGINT)
        demo.stdout.read()
    assert demo.returncode != 0
    until(lambda: not processes_in(scratch), "the demo's cluster to stop")
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("name", ["sreport"])
def test_commands_that_berth_lacks_are_refused_by_name(name):
    for command in ([BIN / name], [BIN / "berth", name]):
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 1 and f"Berth has no {name}" in result.stderr


def test_lists_of_accounts_warn_that_they_are_not_verified(tmp_path):
    conf = tmp_path / "slurm.conf"
    conf.write_text(SMALL_SITE + "PartitionName=a Nodes=n1 AllowAccounts=chem\n"
                    "PartitionName=b Nodes=n1 DenyAccounts=chem\n"
                    "PartitionName=c Nodes=n1 AllowAccounts=ALL\n")
    report = json.loads(subprocess.check_output([BIN / "berth", "check", "--json", "--conf", conf]))
    assert [(warning["line"], warning["message"].split()[0]) for warning in report["warnings"]] == [
        (8, "AllowAccounts"), (9, "DenyAccounts")]

"""A real installation: a controller and two agents, each in a network namespace of its own, with
keys from `berth key` and jobs from two users."""

import os
import pwd
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import BIN, Cluster, until, written
from network import Network

ADDRESSES = {"head": "198.18.0.1", "n1": "198.18.0.2", "n2": "198.18.0.3"}
ALICE, BOB = "daemon", "nobody"  # accounts that every Debian system has
SITE = """\
ClusterName=hosts
DefMemPerCPU=64
KillWait=2
NodeName=n[1-2] CPUs=1 RealMemory=256
PartitionName=main Nodes=n[1-2] Default=YES
PartitionName=club Nodes=n[1-2] AllowGroups=daemon
"""


class Site(Cluster):
    def __init__(self, base):
        super().__init__(base, SITE)
        self.base, self.daemons, self.network = base, {}, Network(ADDRESSES)
        self.inside = self.network.inside
        shutil.copytree(BIN, base / "bin", symlinks=True)
        self.env["PATH"] = f"{base}/bin:/usr/sbin:/usr/bin:/sbin:/bin"

    def start_daemon(self, name, host, *command):
        with open(self.base / f"{name}.log", "a") as log:
            self.daemons[name] = self.spawn(*self.inside(host, *command), stdout=log, stderr=log)

    def start_agent(self, name, host, key, controller=ADDRESSES["head"], port=6818):
        self.start_daemon(name, host, "berth-agent", "--key", key, "--controller", controller,
                          "--run-dir", self.base / name, "--spool-dir", self.base / f"{name}.spool",
                          "--listen", f"{ADDRESSES[host]}:{port}")

    def stop_daemon(self, name):
        self.daemons[name].kill()
        self.daemons.pop(name).wait()

    def up(self):
        self.network.up()
        master = self.base / "keys/master.key"
        self.run("berth", "key", "master", "--master", master)
        self.run("berth", "key", "host", "n[1-2],login", "--master", master, "--dir", master.parent)
        self.start_daemon("head", "head", "berthd", "--conf", self.conf, "--key", master,
                          "--state-dir", self.base / "state", "--run-dir", self.base / "head")
        for node in "n1", "n2":
            self.start_agent(node, node, master.parent / f"{node}.key")
        until(lambda: self.on("head", "root", "sinfo -h -p main -o '%N %T'", status=None).stdout
              == "n[1-2] idle\n", "both nodes to register")

    def down(self):
        for name in list(self.daemons):
            self.stop_daemon(name)
        for spool in self.base.glob("*.spool"):
            self.run("berth-agent", "--stop-jobs", "--spool-dir", spool)
        self.network.down()

    def on(self, host, user, command, **options):
        """Run a shell command on a host, through that host's own daemon."""
        entry = pwd.getpwnam(user)
        become = ["setpriv", f"--reuid={entry.pw_uid}", f"--regid={entry.pw_gid}", "--init-groups"]
        return self.run(*self.inside(host, *become, "sh", "-c", command),
                        env={"BERTH_RUN_DIR": str(self.base / host)}, **options)

    def said(self, name):
        return (self.base / f"{name}.log").read_text()


@pytest.fixture(scope="module")
def site():
    if os.geteuid() != 0:
        pytest.skip("needs root, to make network namespaces and to act as two users")
    with tempfile.TemporaryDirectory(prefix="berth-hosts-") as base:
        os.chmod(base, 0o755)
        site = Site(Path(base))
        try:
            site.up()
            yield site
        finally:
            site.down()


def test_jobs_run_as_their_submitters_on_the_other_host(site):
    for user, here, there in (ALICE, "n1", "n2"), (BOB, "n2", "n1"):
        site.on(here, user, f"sbatch -W -w {there} -o {user}/log --wrap "
                            "'id -un; ip -br -4 addr show wire'")
        log = site.work / user / "log"
        assert log.read_text().split()[::3] == [user, f"{ADDRESSES[there]}/24"]
        assert log.owner() == log.parent.owner() == user


def test_srun_streams_across_hosts(site):
    result = site.on("n1", BOB, "echo word | srun -N2 -l sh -c 'echo $(id -un) $(cat); exit 3'",
                     status=3)
    assert sorted(result.stdout.splitlines()) == [f"0: {BOB} word", f"1: {BOB} word"]


def test_a_user_cannot_touch_or_read_anothers_job(site):
    script = "#!/bin/sh\n# a private script\necho $0 >script-path\nsleep 600\n"
    job = int(site.on("n1", ALICE, "SECRET=private sbatch --parsable -w n2", input=script).stdout)
    path = site.work / "script-path"
    written(path)

    for command in [f"scancel {job}", f"scancel -s USR1 -b {job}", f"scontrol hold {job}",
                    f"scontrol requeue {job}", f"scontrol update JobId={job} Name=mine",
                    f"scontrol write batch_script {job} -", f"srun --jobid={job} env",
                    "scontrol update NodeName=n2 State=DOWN Reason=mine", "scontrol reconfigure"]:
        result = site.on("n2", BOB, command, status=None)
        assert result.returncode != 0 and "denied" in result.stderr, command
    seen = site.on("n2", BOB, f"scontrol -dd show job {job}; squeue --json; sacct -a --json; "
                              f"cat {path.read_text().strip()}; "
                              f"grep -rs private {site.base}/[hns]*",
                   status=None).stdout
    assert f"JobId={job}" in seen and "private" not in seen

    assert site.on("n2", BOB, f"squeue -h -j {job} -o '%T %u'").stdout == f"RUNNING {ALICE}\n"
    assert site.on("n2", ALICE, f"scontrol write batch_script {job} -").stdout == script
    site.on("n2", ALICE, f"scancel {job}")


def test_a_partition_admits_only_its_groups(site):
    site.on("n1", ALICE, "srun -p club true")
    refused = site.on("n1", BOB, "sbatch -p club --wrap true", status=1)
    assert "group not permitted" in refused.stderr


def test_root_on_a_node_is_not_the_clusters_administrator(site):
    for command in "sbatch --wrap true", "scontrol update NodeName=n2 State=DOWN Reason=mine":
        assert "AdminHosts" in site.on("n1", "root", command, status=1).stderr
    site.on("head", "root", "scontrol reconfigure")


def test_a_host_with_the_wrong_key_gets_nothing(site):
    """One key is from another cluster. The other is n1's own, with n2's name put on it."""
    keys = site.base / "keys"
    site.run("berth", "key", "master", "--master", keys / "other.key")
    site.run("berth", "key", "host", "n2", "--master", keys / "other.key", "--out", keys / "alien")
    shutil.copy(keys / "n1.key", keys / "renamed")
    (keys / "renamed").write_text((keys / "n1.key").read_text().replace(":n1:", ":n2:"))
    connections = site.said("head").count("n2 connected")

    for name in "alien", "renamed":
        site.start_agent(name, "n1", keys / name, port=0)
        until(lambda: "TLS" in site.said(name), "the handshake to fail")
        result = site.run("squeue", status=1,
                          env={"BERTH_RUN_DIR": str(site.base / name), "BERTH_TIMEOUT": "1"})
        assert "JOBID" not in result.stdout
        site.stop_daemon(name)
    assert site.said("head").count("n2 connected") == connections


def test_a_hosts_key_cannot_pose_as_the_controller(site):
    keys = site.base / "keys"
    shutil.copy(keys / "n1.key", keys / "posing")
    (keys / "posing").write_text((keys / "n1.key").read_text().replace("agent:n1:0", "master"))
    site.start_daemon("poser", "n1", "berthd", "--conf", site.conf, "--key", keys / "posing",
                      "--state-dir", site.base / "poser", "--run-dir", site.base / "poser")
    until(lambda: "listening" in site.said("poser"), "the false controller")
    site.start_agent("fooled", "n2", keys / "n2.key", controller=ADDRESSES["n1"], port=0)
    until(lambda: "TLS" in site.said("fooled"), "the handshake to fail")
    assert "connected" not in site.said("poser")
    site.stop_daemon("fooled")
    site.stop_daemon("poser")


def test_a_revoked_key_is_cut_off(site):
    keys = site.base / "keys"
    site.start_agent("login", "head", keys / "login.key", port=0)
    env = {"BERTH_RUN_DIR": str(site.base / "login"), "BERTH_TIMEOUT": "1"}
    until(lambda: site.run("squeue", env=env, status=None).returncode == 0, "the login host")

    site.run("berth", "key", "revoke", "login", "--master", keys / "master.key")
    site.on("head", "root", "scontrol reconfigure")
    until(lambda: "not its current one" in site.said("head"), "the key to be refused")
    site.run("squeue", env=env, status=1)

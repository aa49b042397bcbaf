"""Several controllers and their agents, each started as a site would start it."""

import re
import signal
import sqlite3
from contextlib import closing

from harness import Cluster, until
from ports import free_port

LOOPBACK = {"ctl1": "127.0.0.1", "ctl2": "127.0.0.2", "n1": "127.0.0.1"}


class StandbySite(Cluster):
    """Hosts whose names begin with "ctl" are controllers, and the others nodes. Commands run on
    the first node, or with on() on any host."""

    def __init__(self, base, etcd, addresses=LOOPBACK, cpus=4, extra=""):
        self.base, self.etcd, self.addresses, self.daemons = base, etcd, addresses, {}
        self.controllers = [name for name in addresses if name.startswith("ctl")]
        self.nodes = [name for name in addresses if name not in self.controllers]
        self.port, self.master = free_port(), base / "keys/master.key"
        nodes = ",".join(self.nodes)
        self.site = (f"ClusterName=pair\nSlurmctldPort={self.port}\nAdminHosts={nodes}\n{extra}"
                     f"DefMemPerCPU=1\nKillWait=2\nNodeName={nodes} CPUs={cpus} RealMemory=1024\n"
                     f"PartitionName=main Nodes={nodes} Default=YES\n")
        super().__init__(base, "")
        self.configure(with_etcd=True)
        self.env["BERTH_RUN_DIR"] = str(base / self.nodes[0] / "run")
        self.run("berth", "key", "master", "--master", self.master)
        self.run("berth", "key", "host", nodes, "--master", self.master, "--dir", base / "keys")

    def configure(self, with_etcd):
        hosts = [f"SlurmctldHost={name}({self.addresses[name]})\n" for name in self.controllers]
        self.conf.write_text(
            self.site + ("".join(hosts) + self.etcd.settings() if with_etcd else hosts[0]))

    def inside(self, host):
        """What to put before a command on that host."""
        return []

    def on(self, host):
        """Options for run(), out() and submit()."""
        return {"env": {"BERTH_RUN_DIR": str(self.base / host / "run")}}

    def berthd(self, name):
        return [*self.inside(name), "berthd", "--conf", self.conf, "--key", self.master,
                "--name", name, "--listen", self.addresses[name], "--emulate",
                "--state-dir", self.base / name / "state", "--run-dir", self.base / name / "run"]

    def agent(self, name, controllers):
        known = ",".join(f"{self.addresses[each]}:{self.port}" for each in controllers)
        return [*self.inside(name), "berth-agent", "--key", self.base / f"keys/{name}.key",
                "--controller", known, "--listen", f"{self.addresses[name]}:0", "--no-discovery",
                "--run-dir", self.base / name / "run", "--spool-dir", self.base / name / "spool"]

    def start(self, *names, knowing=None):
        """Agents are told of the controllers in `knowing`, or of all."""
        for name in names:
            is_controller = name in self.controllers
            command = (self.berthd(name) if is_controller
                       else self.agent(name, knowing or self.controllers))
            with open(self.base / f"{name}.log", "a") as log:
                self.daemons[name] = self.spawn(*command, stdout=log, stderr=log)
            socket = self.base / name / "run" / f"{'controller' if is_controller else 'agent'}.sock"
            until(lambda: socket.exists() or self.daemons[name].poll() is not None, name)
            assert self.daemons[name].poll() is None, self.said(name)

    def stop(self, name, how=signal.SIGTERM):
        self.daemons[name].send_signal(how)
        status = self.daemons.pop(name).wait()
        assert how != signal.SIGTERM or status == 0, self.said(name)

    def up(self):
        self.etcd.start()
        self.start(*self.addresses)
        self.await_standbys()
        self.await_nodes()

    def down(self):
        for name in list(self.daemons):
            self.stop(name, signal.SIGKILL)
        for spool in self.base.glob("*/spool"):
            self.run("berth-agent", "--stop-jobs", "--spool-dir", spool)
        self.etcd.stop()

    def said(self, name):
        return (self.base / f"{name}.log").read_text()

    def ping(self):
        return self.run("scontrol ping", status=None).stdout

    def leader(self):
        return until(lambda: re.search(r"^(\w+) leads", self.ping(), re.M), "a leader")[1]

    def await_nodes(self):
        until(lambda: self.out("sinfo -h -o %T") == "idle", "the nodes to register")

    def await_standbys(self):
        """Until each controller that runs either leads or could."""
        running = {name for name in self.controllers if name in self.daemons}
        until(lambda: set(re.findall(r"^(\w+) (?:leads|stands by)", self.ping(), re.M)) == running,
              "the standbys to be ready")

    def contents(self, name):
        """All that a controller's database holds."""
        with closing(sqlite3.connect(f"file:{self.base}/{name}/state/berth.db?mode=ro",
                                     uri=True)) as database:
            database.execute("BEGIN")
            return sorted(database.iterdump())

    def await_agreement(self):
        first, *others = (name for name in self.controllers if name in self.daemons)
        until(lambda: all(self.contents(name) == self.contents(first) for name in others),
              "the databases to be equal")

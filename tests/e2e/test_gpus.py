"""Real agents on this host, whose GPUs are those of a stand-in for NVML."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT, Cluster, until, written
from nvml import A100, H100, SWITCH, Gpu, StandIn

CUDA = ROOT / "tests/standins/cuda.py"
SITE = """\
ClusterName=gpus
KillWait=2
NodeName=n1 NodeHostname=localhost CPUs=1 RealMemory=512 {node}
PartitionName=main Nodes=n1 Default=YES
{more}
"""
# A /dev of the cluster's own, with files for four cards. Major 240 is set aside for experiments.
OWN_DEV = """set -e; mkdir -p "$0"; mount -t tmpfs none "$0"
cp -a /dev/null /dev/zero /dev/urandom /dev/fd /dev/std* "$0"
for n in 0 1 2 3; do mknod -m 666 "$0/nvidia$n" c 240 $n; done
mount --bind "$0" /dev; exec "$@"
"""
ONE_GPU = "--mem=64 --gres=gpu:"
ROOMY = "SlurmdParameters=config_overrides"  # for four jobs at once, on any host


class Host(Cluster):
    """With no configuration, `berth up` writes its own."""

    def __init__(self, base, gpus, node=None, more="", files=None):
        super().__init__(base, SITE.format(node=node, more=more))
        self.nvml = StandIn(base, gpus)
        self.env.update(self.nvml.env)
        self.options = ["--conf", self.conf] if node is not None else []
        for name, text in (files or {}).items():
            (base / name).write_text(text)

    def up(self, *before):
        return self.run(*before, "berth", "up", "--dir", self.dir, *self.options)

    def up_with_device_files(self):
        if subprocess.run(["unshare", "-m", "true"], capture_output=True).returncode:
            pytest.skip("making device files needs root")
        self.up("unshare", "-m", "sh", "-c", OWN_DEV, self.work / "dev")
        if "devices" in self.show("node", "n1").get("NotEnforced", ""):
            pytest.skip("there is no right to make cgroups")

    def restart_agent(self):
        self.kill("n1")
        self.up()

    def reason(self):
        return self.out("sinfo -h -R -o %E")

    def hold(self, gpus="1", flags=""):
        """Starts a job that lasts, and returns its id."""
        job = self.submit("sleep 600", f"{ONE_GPU}{gpus} {flags}")
        until(lambda: self.state(job) == "RUNNING")
        return job

    def uuids(self, job):
        return re.search(r"GPU_UUIDs=(\S+)", self.out(f"scontrol -d show job {job}"))[1]

    def probe(self):
        children = Path(f"/proc/{self.pid('n1')}/task/{self.pid('n1')}/children").read_text()
        return next((int(pid) for pid in children.split()
                     if Path(f"/proc/{pid}/comm").read_text() == "berth-probe\n"), None)


@pytest.fixture
def host(scratch):
    made = []
    yield lambda *args, **options: made.append(Host(scratch, *args, **options)) or made[0]
    made[0].down()


def visible(cluster, flags):
    return cluster.out(f"srun {flags} printenv CUDA_VISIBLE_DEVICES")


def test_gpus_are_found_and_numbered_by_the_bus(host):
    cluster = host([Gpu(H100, bus=0xc1, minor=0, links=[SWITCH] * 3),
                    Gpu(A100, bus=0x41, minor=2, links=[0x18, 0, 0x18]),
                    Gpu(H100, bus=0x18, minor=1, links=[0x41, 0x41] + [SWITCH] * 3)])
    cluster.up()
    rows = [line.split() for line in (cluster.dir / "gres.conf").read_text().splitlines()[1:]]
    assert [row[2] for row in rows] == [f"File=/dev/nvidia{minor}" for minor in (1, 2, 0)]
    assert [row[3] for row in rows] == ["Links=-1,2,3", "Links=2,-1,0", "Links=3,0,-1"]
    until(lambda: "gpu_link:nvlink" in cluster.out("berth labels"))
    for fact in "gpu:a100", "gpus:3", "gpu_memory_gib:80", "gpu_driver:580.65":
        assert re.search(f"{fact} .*agent", cluster.out("berth labels"))
    assert (f"Card=gpu:1 PCI=0000:41:00.0 UUID=GPU-1 Memory=81920 File=/dev/nvidia2 Model={A100}"
            in cluster.out("scontrol -d show node"))
    assert visible(cluster, "--gres=gpu:h100:2") == "0,2"


def test_a_lost_card_is_left_out_and_the_rest_go_by_uuid(host):
    cluster = host([Gpu(), Gpu(lost=1), Gpu()])
    assert cluster.up().stderr == "berth: warning: NVIDIA GPU 1 is left out: GPU is lost\n"
    assert visible(cluster, "--gres=gpu:2") == "GPU-0,GPU-2"


def test_a_broken_gpu_driver_leaves_a_cluster_of_cpus(host):
    cluster = host([Gpu()])
    cluster.nvml.write(".", driver=None)
    assert "Driver Not Loaded" in cluster.up().stderr
    assert cluster.finish(cluster.submit()) == "COMPLETED|0:0"


@pytest.mark.parametrize("isolated", [False, True])
@pytest.mark.parametrize("gres", [
    "AutoDetect=nvml",
    "Name=gpu Type=a100 File=/dev/nvidia[0-2]\nName=gpu Type=h100 File=/dev/nvidia3",
], ids=["found", "listed"])
def test_scenario_8_a_gpu_is_one_card_to_the_job_to_cuda_and_in_the_record(host, gres, isolated):
    cards = [Gpu(bus=0x30, minor=0), Gpu(bus=0x40, minor=1), Gpu(bus=0x10, minor=2),
             Gpu(H100, bus=0x20, minor=3)]
    cluster = host(cards, "CPUs=4 Gres=gpu:a100:3,gpu:h100:1", ROOMY, files={
        "gres.conf": gres, "cgroup.conf": f"ConstrainDevices={'yes' if isolated else 'no'}"})
    (cluster.up_with_device_files if isolated else cluster.up)()

    jobs = [cluster.submit(f"{sys.executable} {CUDA}; sleep 600", ONE_GPU + ask)
            for ask in ("h100:1", "1", "1", "1")]
    got = []
    for job in jobs:
        until(lambda: cluster.log(job).endswith("\n"), "a whole line")
        chosen, openable = cluster.log(job).split()
        assert chosen == cluster.uuids(job)
        assert openable == (chosen if isolated else "GPU-0,GPU-1,GPU-2,GPU-3")
        got.append(chosen)
    assert got[0] == "GPU-3" and len(set(got)) == 4


def test_parts_that_share_a_node_each_get_their_own_card(host):
    cluster = host([Gpu(), Gpu(), Gpu()], "CPUs=4 Gres=gpu:3", ROOMY)
    cluster.up_with_device_files()
    cluster.hold()
    steps = "; ".join(f"srun --het-group={part} {sys.executable} {CUDA}" for part in (0, 1))
    (cluster.work / "parts.sh").write_text(f"#!/bin/sh\n{steps}\n")
    job = cluster.out(f"sbatch --parsable {ONE_GPU}1 : {ONE_GPU}1 parts.sh")
    cluster.finish(job)
    assert cluster.log(job) == "GPU-1 GPU-1,GPU-2\nGPU-2 GPU-1,GPU-2\n"


def test_a_prolog_is_pointed_at_the_card_of_its_job(host, scratch):
    cluster = host([Gpu(), Gpu()], "Gres=gpu:1", f"Prolog={scratch}/prolog", files={
        "gres.conf": "Name=gpu File=/dev/nvidia1",
        "prolog": f"#!/bin/sh\necho $SLURM_JOB_GPUS $CUDA_VISIBLE_DEVICES > {scratch}/told\n"})
    (scratch / "prolog").chmod(0o755)
    cluster.up()
    cluster.hold()
    assert written(scratch / "told") == "0 1\n"


def test_new_files_never_give_out_a_card_that_a_job_has(host, scratch):
    cluster = host([Gpu(), Gpu(), Gpu()], "CPUs=4 Gres=gpu:2", ROOMY,
                   files={"gres.conf": "Name=gpu File=/dev/nvidia[1-2]"})
    cluster.up()
    job = cluster.hold()
    (scratch / "gres.conf").write_text("Name=gpu File=/dev/nvidia[0-1]")
    assert ("gpu 0 of node n1 would change from /dev/nvidia1 to /dev/nvidia0"
            in cluster.refusal("scontrol reconfigure"))

    cluster.kill("controller")
    cluster.up()
    reason = until(cluster.reason)
    assert reason == f"Gres: gpu:0 is now another card, and job {job} has the old one"
    assert cluster.uuids(job) == "GPU-1"
    assert visible(cluster, f"--jobid={job} --overlap") == "1"
    cluster.run("scancel", job)
    cluster.finish(job)
    cluster.run("scontrol reconfigure")  # or the next heartbeat would do
    assert visible(cluster, ONE_GPU + "2") == "0,1"


def test_a_card_that_the_site_leaves_out_is_never_given(host):
    cluster = host([Gpu(), Gpu(), Gpu()], "Gres=gpu:2",
                   files={"gres.conf": "Name=gpu File=/dev/nvidia[0,2]"})
    cluster.up()
    assert visible(cluster, "--gres=gpu:2") == "0,2"
    assert "Card=unused PCI=0000:11:00.0" in cluster.out("scontrol -d show node n1")


def test_mig_instances_are_scheduled_by_size_and_named_by_uuid(host):
    cluster = host([Gpu(instances=["1g.10gb", "3g.40gb", "1g.10gb"]), Gpu()])
    cluster.up()
    assert cluster.out("sinfo -h -o %G") == "gpu:a100_1g.10gb:2,gpu:a100_3g.40gb:1,gpu:a100:1"
    assert visible(cluster, "--gres=gpu:a100_3g.40gb:1") == "MIG-0-1"
    assert visible(cluster, "--gres=gpu:a100:1") == "GPU-1"


def test_links_that_the_agent_finds_guide_placement(host):
    cluster = host([Gpu(links=[0x12]), Gpu(links=[0x13]), Gpu(links=[0x10]), Gpu(links=[0x11])],
                   "Gres=gpu:4")
    cluster.up()
    until(lambda: "Island=1 Links=0,1,0,-1" in cluster.out("scontrol -d show node n1"))
    cluster.kill("controller")
    cluster.up()
    assert visible(cluster, "--gres=gpu:2 --within=island") in ("0,2", "1,3")


@pytest.mark.parametrize("node, reason", [
    ("Gres=gpu:a100:3", f"Gres: configured gpu:a100:3, found 2 {A100}"),
    ("Gres=gpu:h100:2", f"Gres: configured gpu:h100:2, found 2 {A100}"),
    ("CPUs=4096", f"Low CPUs: configured 4096, found {len(os.sched_getaffinity(0))}"),
    ("RealMemory=99999999", "Low RealMemory: configured 99999999, found "),
    ("TmpDisk=999999999", "Low TmpDisk: configured 999999999, found "),
], ids=["count", "type", "cpus", "memory", "disk"])
def test_a_node_with_less_than_it_should_have_is_drained_until_that_is_mended(host, node, reason):
    cluster = host([Gpu(), Gpu()], node)
    cluster.up()
    assert until(cluster.reason).startswith(reason)
    assert "stays drained" in cluster.run("scontrol update NodeName=n1 State=RESUME").stderr
    job = cluster.submit()
    assert cluster.state(job) == "PENDING"

    cluster.conf.write_text(SITE.format(node="Gres=gpu:fast:2", more=""))
    cluster.run("scontrol reconfigure")
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert cluster.reason() == ""


def test_mending_the_hardware_does_not_undo_the_drain_of_a_failed_epilog(host):
    cluster = host([], "", "Epilog=/bin/false")
    cluster.up()
    job, good = cluster.hold("0"), cluster.conf.read_text()
    cluster.conf.write_text(good.replace("RealMemory=512", "RealMemory=99999999"))
    cluster.run("scontrol reconfigure")
    assert cluster.reason().startswith("Low RealMemory")
    cluster.run("scancel", job)
    cluster.finish(job)
    cluster.conf.write_text(good)
    cluster.run("scontrol reconfigure")
    assert cluster.reason().startswith("Epilog error")


def test_config_overrides_believes_the_files(host):
    cluster = host([], "CPUs=4096 Gres=gpu:2", ROOMY)
    cluster.up()
    assert visible(cluster, "--gres=gpu:2") == "0,1"


def test_a_failed_gpu_is_taken_out_alone_and_its_job_requeued(host):
    cluster = host([Gpu(), Gpu(), Gpu()], "CPUs=4 Gres=gpu:3", ROOMY)
    cluster.up()
    victim, bystander = cluster.hold(), cluster.hold()
    assert (cluster.uuids(victim), cluster.uuids(bystander)) == ("GPU-0", "GPU-1")

    cluster.nvml.set(1, xid=31)  # a program's own bad address
    until(lambda: not (cluster.nvml.dir / "1/xid").exists())
    cluster.nvml.set(0, xid=48)
    until(lambda: cluster.show("job", victim)["Restarts"] == "1")
    until(lambda: cluster.state(victim) == "RUNNING")
    assert cluster.uuids(victim) == "GPU-2"
    assert cluster.show("job", bystander)["Restarts"] == "0"
    assert cluster.reason() == "gpu:0 failed: Xid 48, double-bit ECC error"
    assert "on n1, gpu:0 failed: Xid 48" in (cluster.work / f"slurm-{victim}.out").read_text()

    waiting = cluster.submit("true", ONE_GPU + "1")
    assert cluster.state(waiting) == "PENDING"
    cluster.run("scontrol update NodeName=n1 GresResume=gpu:0")
    assert cluster.finish(waiting) == "COMPLETED|0:0"
    assert cluster.reason() == ""


@pytest.mark.parametrize("is_away", [False, True], ids=["heard", "controller-away"])
def test_a_job_that_dies_before_its_gpu_is_known_to_have_failed_is_requeued(host, is_away):
    cluster = host([Gpu(), Gpu()], "Gres=gpu:2")
    cluster.up()
    os.mkfifo(cluster.work / "go")
    job = cluster.submit('[ -n "$SLURM_RESTART_COUNT" ] && exit; read word < go; '
                         'touch $NVML_STANDIN/0/lost; exit 1', ONE_GPU + "1")
    with open(cluster.work / "go", "w"):
        if is_away:
            cluster.kill("controller")
    if is_away:
        until(lambda: "gpu:0 failed" in (cluster.dir / "log/n1.log").read_text())
        cluster.up()
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert cluster.finish(cluster.submit("false", ONE_GPU + "1")) == "FAILED|1:0"


def test_a_gpu_lost_while_the_controller_is_away_renumbers_no_other(host):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("two jobs at once need two CPUs")
    cluster = host([Gpu(), Gpu(), Gpu()], "CPUs=2 Gres=gpu:3")
    cluster.up()
    victim, bystander = cluster.hold(flags="--no-requeue"), cluster.hold()
    cluster.kill("controller")
    cluster.nvml.set(0, lost=1)
    cluster.up()
    assert cluster.finish(victim).startswith("NODE_FAIL")

    cluster.restart_agent()
    assert cluster.reason() == "gpu:0 failed: GPU is lost"
    assert cluster.uuids(bystander) == "GPU-1"
    assert visible(cluster, ONE_GPU + "1") == "GPU-2"


def test_a_probe_that_dies_is_replaced(host):
    cluster = host([Gpu()], "Gres=gpu:1")
    cluster.up()
    first = cluster.probe()
    os.kill(first, signal.SIGKILL)
    until(lambda: cluster.probe() not in (None, first))
    cluster.nvml.set(0, xid=79)
    assert until(cluster.reason) == "gpu:0 failed: Xid 79, fallen off the bus"

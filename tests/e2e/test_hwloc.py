"""Within a node: what Hwloc= files say, and which GPUs, cores and NICs a job then gets."""

import json
import re
import subprocess
from itertools import combinations

import pytest

from harness import BIN, ROOT, until
from machines import Machine, write_machine

PUBLIC = ROOT.parent / "shared/topologies"
CROSSED = {(0, 2): 25000, (1, 3): 50000}


def site(path, row=""):
    return (f"DefMemPerCPU=10\nKillWait=1\nNodeName=n1 Hwloc={path} {row}\n"
            "PartitionName=main Nodes=ALL Default=YES\n")


def numbers(ranges):
    bounds = [[int(bound) for bound in piece.split("-")] for piece in ranges.split(",")]
    return [number for pair in bounds for number in range(pair[0], pair[-1] + 1)]


def run(cluster, flags):
    job = cluster.submit("sleep 600", flags)
    cluster.reach(job, "RUNNING")
    return job


def held(cluster, job):
    """The GPUs and the CPU ids."""
    line = re.search(r"CPU_IDs=(\S+) .*gpu[^(]*\(IDX:([\d,-]+)\)",
                     cluster.out("scontrol", "-d", "show", "job", job))
    return numbers(line[2]), numbers(line[1])


def check(scratch, conf):
    (scratch / "slurm.conf").write_text(conf)
    report = json.loads(subprocess.run(
        [BIN / "berth", "check", "--json", "--conf", scratch / "slurm.conf"],
        capture_output=True, text=True).stdout)
    findings = "\n".join(each["message"] for each in report["warnings"] + report["errors"])
    return report, findings


def assert_each_pair_is_the_best_that_is_free(cluster, machine):
    free = set(machine.gpus)
    cpus = len(machine.threads) * 2 // len(free)
    while free and cpus > 1:
        gpus, ids = held(cluster, run(cluster, f"--gres=gpu:2 -c{cpus}"))
        assert set(gpus) <= free and len(ids) == cpus
        assert machine.connection(*gpus) == max(machine.connection(*pair)
                                                for pair in combinations(free, 2))
        assert ({machine.domain(machine.threads[cpu]) for cpu in ids}
                == {machine.domain(machine.gpus[gpu]) for gpu in gpus})
        free -= set(gpus)


@pytest.mark.parametrize("name",
                         ["nvidia-dgx2h", "power8-4xp100", "sierra-4xv100", "corona-8xmi50"])
def test_two_gpus_of_a_real_machine_are_the_best_pair_with_cores_beside_it(start, name):
    path = PUBLIC / f"{name}.xml"
    if not path.exists():
        pytest.skip(f"the public topology {path} is absent")
    assert_each_pair_is_the_best_that_is_free(start(site(path)), Machine(path))


@pytest.mark.parametrize("machine, first", [
    (dict(links=CROSSED), [1, 3]),
    (dict(links={(0, 3): 50000}, matrix="XGMIBandwidth", runtime="rsmi"), [0, 3]),
    (dict(links={(0, 4): 1, (3, 4): 1, (1, 5): 9, (2, 5): 2}, switches=2), [1, 2]),
    (dict(), [0, 1]),
])
def test_links_go_before_the_bus(start, scratch, machine, first):
    path = write_machine(scratch / "node.xml", **machine)
    cluster = start(site(path))
    job = run(cluster, "--gres=gpu:2")
    assert held(cluster, job)[0] == first
    cluster.run("scancel", job)
    cluster.finish(job)
    assert_each_pair_is_the_best_that_is_free(cluster, Machine(path))


def test_a_job_with_a_nic_is_placed_beside_it_and_all_is_shown(start, scratch):
    cluster = start(site(write_machine(scratch / "node.xml", {(0, 1): 7, (2, 3): 7})))
    assert cluster.out("srun --gres=nic:1 printenv BERTH_NICS") == "mlx5_0"
    job = run(cluster, "--gres=gpu:2,nic:1 -c4")
    assert held(cluster, job) == ([2, 3], [8, 9, 10, 11])
    assert "NUMA=1 Islands=1" in cluster.out("scontrol", "-d", "show", "job", job)
    node = cluster.out("scontrol -d show node n1")
    for line in ("Gres=gpu:v100:4,nic:1", "NUMA=1 CPU_IDs=8-15",
                 "Device=gpu:2 Name=nvml2 NUMA=1 Island=1 Links=0,0,-1,7",
                 "Device=nic:0 Name=mlx5_0 NUMA=1"):
        assert line in node


def test_an_island_stays_down_across_a_restart_and_jobs_keep_to_the_other(start, scratch):
    cluster = start(site(write_machine(scratch / "node.xml", CROSSED)))
    assert "no such device" in cluster.refusal("scontrol update NodeName=n1 GresDrain=gpu:3-4")
    cluster.run("scontrol update NodeName=n1 GresDrain=island:1 Reason=nvlink")
    first = run(cluster, "--gres=gpu:2 --within=island")
    cluster.kill("controller")
    cluster.up()
    cluster.run("scontrol reconfigure")
    assert "GresDrain=gpu:1,gpu:3" in cluster.out("scontrol -d show node n1")
    assert cluster.out("sinfo -h -R -o %E,%N") == "nvlink,n1"
    second = cluster.submit("sleep 600", "--gres=gpu:2 --within=island")
    until(lambda: cluster.show("job", second)["Reason"] == "Resources")
    assert held(cluster, first)[0] == [0, 2]
    cluster.run("scontrol update NodeName=n1 GresResume=ALL")
    cluster.reach(second, "RUNNING")
    assert held(cluster, second)[0] == [1, 3]
    assert "Reason" not in cluster.show("node", "n1")


def test_cpus_stay_counted_in_their_domains_across_a_restart(start, scratch):
    cluster = start(site(write_machine(scratch / "node.xml")))
    first, _ = (run(cluster, "-c6 --within=numa") for _ in range(2))
    cluster.kill("controller")
    cluster.up()
    third = cluster.submit("true", "-c4 --within=numa")
    until(lambda: cluster.show("job", third)["Reason"] == "Resources")
    cluster.run("scancel", first)
    assert cluster.finish(third) == "COMPLETED|0:0"
    assert "--within=numa needs 10 CPUs" in cluster.refusal("sbatch -c10 --within=numa --wrap true")


def test_a_file_fills_in_a_row_and_a_row_that_disagrees_is_reported(scratch):
    write_machine(scratch / "node.xml")
    report, findings = check(scratch, site("node.xml").replace("n1", "n[1-10000]"))
    assert (report["cpus"], report["gpus"], findings) == (160000, 40000, "")
    report, findings = check(scratch, site("node.xml", "CPUs=8 Gres=gpu:v100_16gb:4"))
    assert (report["cpus"], findings) == (8, "")
    _, findings = check(scratch, site("node.xml", "CoresPerSocket=8 RealMemory=1T Gres=gpu:a100:8"))
    assert "n1 has 2 sockets x 8 cores x 2 threads, but node.xml has 2 x 4 x 2" in findings
    assert "RealMemory=1048576 is more than the 16384 of node.xml" in findings
    assert "Gres has gpu:a100, but node.xml has gpu:v100" in findings
    assert "Gres has 8 of gpu, but node.xml has 4" in findings


def test_gpus_are_found_by_their_class_where_hwloc_had_no_plugin(scratch):
    write_machine(scratch / "node.xml", runtime="")
    assert check(scratch, site("node.xml"))[0]["gpus"] == 4


@pytest.mark.parametrize("encoding, line_end", [("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_a_file_is_read_however_it_was_saved(scratch, encoding, line_end):
    path = write_machine(scratch / "node.xml", CROSSED)
    path.write_bytes(path.read_text().replace("\n", line_end).encode(encoding))
    report, findings = check(scratch, site(path))
    assert (report["gpus"], findings) == (4, "")


@pytest.mark.parametrize("damage, complaint", [
    (lambda text: "", "it is not hwloc's XML"),
    (lambda text: text[:2000], "it is cut short"),
    (lambda text: text.replace('version="2.0"', 'version="3.0"'), "--export-xml-flags v2"),
    (lambda text: text.replace('"Core"', '"Corn"'), "hwloc cannot read it"),
])
def test_a_bad_file_is_an_error_that_says_why(scratch, damage, complaint):
    path = write_machine(scratch / "node.xml")
    path.write_text(damage(path.read_text()))
    report, findings = check(scratch, site(path))
    assert report["errors"] and complaint in findings

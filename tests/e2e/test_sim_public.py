"""The scheduler against reference and published figures, on the public traces that
docs/reference/simulator.md credits. They are not part of Berth, and are looked for in
../shared/traces."""

import csv
import gzip
import json
import random
import subprocess
from statistics import mean

import pytest

from harness import BIN, ROOT
from marks import left_to, slow_when_sanitized
from simulator import check_packing, figures, rows

TRACES = ROOT.parent / "shared/traces"
ALIBABA = TRACES / "alibaba-gpu-2023"
NODES = ALIBABA / "openb_node_list_gpu_node.csv"
LOGS = {"KTH": "KTH-SP2-1996-2", "SDSC": "SDSC-SP2-1998-4.2-cln"}

pytestmark = [pytest.mark.skipif(not TRACES.is_dir(), reason=f"no public traces in {TRACES}"),
              slow_when_sanitized]
long_run = left_to("test-traces")

# Mean wait, bounded slowdown, longest wait and utilization.
REFERENCE = {
    ("KTH", "fcfs"): (353776.4, 6814.97, 946685, .6852),
    ("KTH", "sjf"): (13333.2, 135.30, 1357609, .6856),
    ("KTH", "easy"): (6834.6, 92.69, 262194, .6856),
    ("KTH", "conservative"): (7316.2, 88.97, 249058, .6856),
    ("SDSC", "fcfs"): (1535707.3, 13824.97, 5481706, .7596),
    ("SDSC", "sjf"): (177138.0, 400.58, 8264897, .7911),
    ("SDSC", "easy"): (20567.9, 87.76, 459740, .8245),
    ("SDSC", "conservative"): (21723.9, 89.16, 692773, .8244),
    ("Philly", "fcfs"): (33166.7, 190.87, 159124, .5847),
    ("Philly", "easy"): (26232.6, 90.75, 153232, .5847),
    ("Philly", "sjf"): (4461.5, 3.45, 614313, .5847),
}
# Percent of GPUs allocated at 130% demand, as a mean of ten seeds.
FGD = {"default": 95.39, "multigpu50": 97.18, "gpushare100": 86.90, "gpuspec33": 94.55}


def replay(log, policy, *arguments):
    trace = ([TRACES / "philly/philly_jobs.csv.gz", "--gpus", 640] if log == "Philly"
             else [TRACES / f"swf/{LOGS[log]}.swf.gz"])
    run = figures("--trace", *trace, "--policy", policy, *arguments)
    assert run["jobs"] == {"KTH": 28481, "SDSC": 53999, "Philly": 82247}[log]
    return (round(run["mean_wait"], 1), round(run["bsld"], 2), run["max_wait"],
            round(run["utilization"], 4))


@pytest.mark.parametrize("log", LOGS)
def test_easy_gives_every_job_its_reference_start(log, tmp_path):
    assert replay(log, "easy", "--starts", tmp_path / "starts.csv") == REFERENCE[log, "easy"]
    with gzip.open(TRACES / f"swf/{LOGS[log]}.easy-starts.csv.gz", "rt") as file:
        expected = {row["job"]: row["start"] for row in csv.DictReader(file)}
    starts = {row["job"]: row["start"] for row in rows(tmp_path / "starts.csv")}
    assert [job for job in expected if starts[job] != expected[job]][:10] == []


@pytest.mark.parametrize("policy", ["fcfs", "sjf"])
@pytest.mark.parametrize("log", LOGS)
def test_strict_orders_match_the_reference(log, policy):
    assert replay(log, policy) == REFERENCE[log, policy]


@pytest.mark.parametrize("log", LOGS)
def test_conservative_is_within_five_percent_of_the_reference(log):
    assert replay(log, "conservative") == pytest.approx(REFERENCE[log, "conservative"], rel=0.05)


@pytest.mark.parametrize("log, share", [("KTH", 0.55), ("SDSC", 0.75)])
def test_adaptive_beats_easy_and_starves_nobody(log, share):
    _, slowdown, longest, _ = replay(log, "adaptive")
    _, easy_slowdown, easy_longest, _ = REFERENCE[log, "easy"]
    assert slowdown <= share * easy_slowdown
    assert longest <= 1.3 * easy_longest


@pytest.mark.parametrize("policy", ["fcfs", pytest.param("easy", marks=long_run),
                                    pytest.param("sjf", marks=long_run)])
def test_philly_on_a_flat_pool_matches_the_reference(policy):
    assert replay("Philly", policy) == REFERENCE["Philly", policy]


def allocation(name, seed):
    return figures("--fill", "--nodes", NODES, "--trace", ALIBABA / f"openb_pod_list_{name}.csv",
                   "--inflate", 1.3, "--seed", seed)["allocation"]


@pytest.mark.parametrize("name", FGD)
def test_fragment_beats_fgd_on_one_seed(name):
    assert allocation(name, 42) > FGD[name]


@long_run
@pytest.mark.parametrize("name", FGD)
def test_fragment_beats_fgd_by_a_margin_over_ten_seeds(name):
    assert mean(allocation(name, seed) for seed in range(42, 52)) >= FGD[name] + 0.4


@pytest.mark.parametrize("name", FGD)
def test_fragment_never_refuses_a_pod_that_fits(name, tmp_path):
    listed = random.Random(1).choices(rows(ALIBABA / f"openb_pod_list_{name}.csv"), k=13000)
    pods = [{**pod, "name": f"pod{number}"} for number, pod in enumerate(listed)]
    with open(tmp_path / "pods.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, pods[0].keys())
        writer.writeheader()
        writer.writerows(pods)
    run = figures("--fill", "--nodes", NODES, "--trace", tmp_path / "pods.csv",
                  "--placements", tmp_path / "placed.csv")
    allocated, refused = check_packing(rows(NODES), pods, rows(tmp_path / "placed.csv"))
    assert refused > 0
    assert run["allocation"] == pytest.approx(allocated)


@long_run
def test_borrowing_waits_less_than_fixed_quotas():
    output = subprocess.check_output(
        [ROOT / "bench/borrowing", BIN / "berth", TRACES / "philly", "--json"], text=True)
    roomy, tight = (json.loads(line).values() for line in output.splitlines())
    for fixed, borrowing, saving in roomy, tight:
        assert fixed["dropped"] == borrowing["dropped"] == saving["dropped"] == 0
        assert max(borrowing["mean_wait"], saving["mean_wait"]) < fixed["mean_wait"]
    fixed, borrowing, saving = tight
    assert fixed["preemptions"] == 0 < borrowing["preemptions"]
    assert saving["lost_gpu_hours"] < borrowing["lost_gpu_hours"]

"""`berth sim` on small workloads, whose schedules can be worked out by hand."""

import gzip
import json
import random
from html.parser import HTMLParser

import pytest

from harness import SMALL_SITE, until
from simulator import check_packing, figures, rows, sim

POLICIES = ["fcfs", "sjf", "easy", "conservative", "adaptive", "builtin", "backfill"]

# Submit time, run time, CPUs and time limit, on four CPUs. The second job blocks the queue.
BLOCKED = [(0, 100, 3, 100), (1, 50, 4, 50), (2, 30, 1, 97), (3, 10, 1, 20)]


def swf(jobs, cpus=4):
    return f"; MaxProcs: {cpus}\n" + "".join(
        f"{number} {submit} -1 {run} {size} -1 -1 {size} {limit} -1 1 {number % 3} 1"
        " -1 -1 -1 -1 -1\n" for number, (submit, run, size, limit) in enumerate(jobs, 1))


@pytest.fixture
def save(tmp_path):
    def save_file(text, name="trace"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name
    return save_file


@pytest.fixture
def starts(save, tmp_path):
    """The start times of a trace's jobs, in order of submission."""
    def replay(text, *arguments):
        sim("--trace", save(text), "--starts", tmp_path / "starts.csv", *arguments)
        return [int(row["start"]) for row in rows(tmp_path / "starts.csv")]
    return replay


# ---- Replaying ----

@pytest.mark.parametrize("policy, expected", [
    ("fcfs", [0, 100, 150, 150]),
    ("builtin", [0, 100, 150, 150]),
    ("sjf", [0, 100, 150, 3]),
    ("easy", [0, 100, 2, 32]),
    ("conservative", [0, 100, 2, 32]),
    ("backfill", [0, 100, 2, 32]),
])
def test_each_policy_gives_its_schedule(starts, policy, expected):
    assert starts(swf(BLOCKED), "--policy", policy) == expected


def test_the_figures_of_a_run(save):
    run = figures("--trace", save(swf(BLOCKED + [(4, 0, 1, 10)])), "--policy", "fcfs")
    assert (run["jobs"], run["dropped"], run["max_wait"]) == (4, 1, 148)
    assert run["mean_wait"] == (0 + 99 + 148 + 147) / 4
    assert run["bsld"] == pytest.approx((1 + 149 / 50 + 178 / 30 + 157 / 10) / 4)
    assert run["utilization"] == pytest.approx((300 + 200 + 30 + 10) / (4 * 180))
    assert run["drops"] == [{"cause": "no run time", "count": 1, "first": "line 6"}]
    assert [(size["size"], size["jobs"]) for size in run["sizes"]] == [("1", 2), ("3-4", 2)]


def test_time_limits_count_to_the_second(starts):
    def backfilled(limit):
        return starts(swf([*BLOCKED[:2], (2, 30, 1, limit)]), "--policy", "easy")[2]
    assert (backfilled(98), backfilled(99)) == (2, 150)


def test_a_job_is_stopped_at_its_limit(starts):
    assert starts("submit,run_time,time_limit,cpus\n0,50,40,1\n0,5,5,1\n", "--cpus", 1,
                  "--policy", "fcfs") == [0, 40]


def test_all_events_of_an_instant_come_before_its_pass(starts):
    jobs = [(0, 10, 4, 10), (1, 50, 4, 50), (10, 20, 4, 20), (10, 5, 4, 5)]
    assert starts(swf(jobs), "--policy", "sjf") == [0, 35, 15, 10]


@pytest.mark.parametrize("policy", POLICIES)
def test_a_policy_knows_neither_run_times_nor_later_jobs(starts, policy):
    """Two traces that differ only in what has not yet happened at some time agree until then."""
    dice, now = random.Random(7), 3000
    jobs = [(30 * i, dice.randint(1, 400), dice.randint(1, 4), dice.randint(500, 900))
            for i in range(200)]
    first = starts(swf(jobs, 8), "--policy", policy)
    changed = [(submit, run if start + run <= now else limit, size, limit)
               for (submit, run, size, limit), start in zip(jobs, first) if submit <= now]
    second = starts(swf(changed, 8), "--policy", policy)
    assert first[:len(second)] != second
    assert ([min(start, now + 1) for start in first[:len(second)]]
            == [min(start, now + 1) for start in second])


def test_lists_run_side_by_side(save, tmp_path):
    arguments = ("--trace", save(swf(BLOCKED)), "--policy", "fcfs,EASY",
                 "--placement", "pack,first")
    runs = figures(*arguments, "--starts", tmp_path / "starts.csv")["runs"]
    assert [(run["policy"], run["placement"], run["max_wait"]) for run in runs] == [
        ("fcfs", "pack", 148), ("fcfs", "first", 148), ("easy", "pack", 99), ("easy", "first", 99)]
    assert rows(tmp_path / "starts.csv")[-1] == {
        "job": "4", "start": "32", "policy": "easy", "placement": "first"}
    assert sim(*arguments).stdout.splitlines()[-1].split()[:6] == [
        "easy", "+", "first", "4", "32s", "0s"]


@pytest.mark.parametrize("saved", [
    lambda text: gzip.compress(text.encode()),
    lambda text: gzip.compress(text.replace("\n", "\r\n\r\n").encode("utf-16")),
    lambda text: "\ufeff" + "".join(reversed(text.splitlines(True))),
])
def test_a_trace_means_the_same_however_it_was_saved(starts, saved):
    assert starts(saved(swf(BLOCKED)), "--policy", "easy") == [0, 100, 2, 32]


def test_a_trace_can_come_from_a_pipe():
    assert figures("--trace", "-", input=swf(BLOCKED))["jobs"] == 4


# ---- Clusters ----

def test_a_pool_counts_only_what_it_was_given(starts):
    trace = "submit,duration,gpus,cpus\n0,10,0.5,8\n0,10,1,8\n0,10,0.5,8\n0,10,2,1\n"
    assert starts(trace, "--policy", "fcfs", "--gpus", 2) == [0, 0, 0, 10]
    assert starts(trace, "--policy", "fcfs", "--gpus", 2, "--cpus", 16) == [0, 0, 10, 20]


def test_with_no_cluster_given_the_pool_is_the_peak_and_says_so(save):
    result = sim("--trace", save("submit,start,end,gpus\n0,0,10,2\n0,5,15,3\n0,15,20,4\n"))
    assert "on a pool of 5 GPUs" in result.stdout and "peak use" in result.stderr


def test_on_a_site_jobs_meet_node_boundaries_and_gpu_types(starts, save):
    trace = ("id,submit,run_time,nodes,cpus,gpus,gpu_type\n"
             "a,0,10,1,1,1,a100\nb,0,20,1,1,1,h100\nc,0,5,1,1,2,\nd,0,5,2,2,4,\ne,0,5,,,3,\n")
    conf = save(SMALL_SITE + "SchedulerPolicy=fcfs\n", "slurm.conf")
    assert starts(trace, "--conf", conf) == [0, 0, 10, 20, 25]


def test_what_a_site_cannot_run_is_dropped_with_the_cause(save):
    conf = save(SMALL_SITE + "PartitionName=short Nodes=n1 MaxTime=1\n"
                "PartitionName=closed Nodes=n2 State=DOWN\n", "slurm.conf")
    trace = save("id,submit,run_time,time_limit,gpus,partition\n"
                 "a,0,5,5,1,gone\nb,0,5,5,9,main\nc,0,5,61,1,short\nd,0,5,5,1,closed\n")
    run = figures("--trace", trace, "--conf", conf)
    assert (run["jobs"], run["dropped"]) == (1, 3)
    assert [drop["first"][:5] for drop in run["drops"]] == ["job b", "job c", "job d"]
    assert "time limit" in run["drops"][1]["cause"] and "PartitionDown" in run["drops"][2]["cause"]
    assert "no partition gone" in run["warnings"][0]


def test_jobs_with_no_partition_go_where_they_are_told(starts, save):
    trace = "submit,run_time,gpus,partition\n0,5,2,\n0,5,2,gone\n"
    conf = save(SMALL_SITE + "PartitionName=half Nodes=n1\n", "slurm.conf")
    assert starts(trace, "--conf", conf) == [0, 0]
    assert starts(trace, "--conf", conf, "--partition", "half") == [0, 5]


# ---- Reports ----

class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_the_report_stands_alone_and_keeps_text_as_text(save, tmp_path):
    nasty = "<script src=x>\x1b[2J"
    trace = save(f"id,submit,run_time,gpus,team\n=A1,0,9,1,{nasty}\nb,0,9,2,b\nc,0,{nasty},1,b\n",
                 "<img>.csv")
    result = sim("--trace", trace, "--gpus", 2, "--policy", "fcfs,easy",
                 "--html", tmp_path / "report.html", "--starts", tmp_path / "starts.csv")
    page = Page(tmp_path / "report.html")
    for words in ("Use over time", "Waits by job size", "Policies side by side", "<img>.csv",
                  "<script src=x>\\x1b[2J", "prefers-color-scheme:dark"):
        assert words in page.text
    assert page.tags.count("svg") == 6 and not {"script", "img", "link"} & set(page.tags)
    assert not [name for name, value in page.attributes
                if name in ("src", "href") or "nan" in value or "inf" in value]
    assert "\x1b" not in result.stdout and "\\x1b[2J" in result.stdout
    assert rows(tmp_path / "starts.csv")[0]["job"] == "'=A1"


@pytest.mark.parametrize("arguments, status, cause", [
    ("", 2, "give --trace, --history or --fill"),
    ("--trace trace --policy best", 2, "choose from fcfs, sjf"),
    ("--trace trace --polcy easy", 2, "did you mean --policy?"),
    ("--trace trace --inflate 2", 2, "--inflate does not go with"),
    ("--trace trace --conf slurm.conf --gpus 8", 2, "either --conf"),
    ("--fill --nodes trace --trace trace --seed 1", 2, "no effect without --inflate"),
    ("--history", 2, "needs --conf"),
    ("--trace absent", 1, "absent: cannot open it: No such file"),
    ("--trace cut.gz", 1, "cut.gz: its gzip data is cut short"),
    ("--trace trace --conf slurm.conf", 1, "slurm.conf:1"),
    ("--trace trace --gpus 8", 1, "asks for no GPUs"),
    ("--trace trace --starts trace", 1, "trace is an input"),
    ("--trace trace --html absent/report.html", 1, "cannot write absent/report.html"),
    ("--trace trace --starts /dev/full", 1, "No space left"),
])
def test_a_mistake_is_refused_with_its_cause(save, tmp_path, arguments, status, cause):
    save(swf(BLOCKED))
    save(gzip.compress(swf(BLOCKED).encode())[:-12], "cut.gz")
    save("NodeName=n1 CPUs=many\n", "slurm.conf")
    assert cause in sim(*arguments.split(), status=status, cwd=tmp_path).stderr
    assert (tmp_path / "trace").read_text() == swf(BLOCKED)


# ---- Packing ----

NODES = "sn,cpu_milli,memory_mib,gpu,model\n"
PODS = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec\n"


def test_pods_are_offered_once_in_file_order(save, tmp_path):
    nodes = save(NODES + "west,8000,1000,2,T4\neast,8000,1000,2,A100 80GB\n", "nodes.csv")
    pods = save(PODS + "pair,1500,1000,2,1000,A100 80GB|H100\nhuge,1000,1,3,1000,\n"
                "rare,1000,1,1,1000,H100\nlight,500,0,1,600,\nhungry,8000,1,1,100,\n"
                "late,1000,1000,1,600,\n")
    run = figures("--fill", "--nodes", nodes, "--trace", pods, "--placements", tmp_path / "out.csv")
    assert (run["allocation"], run["pods"], run["placed"]) == (80, 6, 3)
    assert (tmp_path / "out.csv").read_text() == (
        "name,node,gpus\npair,east,0|1\nlight,west,0\nlate,west,1\n")


@pytest.fixture
def random_lists(save):
    dice = random.Random(3)
    nodes = "".join(f"n{i},{dice.choice([16, 64])}000,{dice.choice([64, 256])}000,"
                    f"{dice.choice([1, 2, 8])},{dice.choice('ABC')}\n" for i in range(30))
    gpus = ["0,0", "1,250", "1,470", "1,810", "1,1000", "2,1000", "8,1000"]
    pods = "".join(f"p{i},{dice.choice([500, 3152, 12000])},{dice.choice([0, 4000, 48000])},"
                   f"{dice.choice(gpus)},{dice.choice(['', '', 'A', 'B|C'])}\n" for i in range(300))
    return save(NODES + nodes, "nodes.csv"), save(PODS + pods, "pods.csv")


@pytest.mark.parametrize("placement", ["fragment", "pack", "dominant", "first"])
def test_a_pod_is_placed_if_and_only_if_it_fits(random_lists, tmp_path, placement):
    nodes, pods = random_lists
    run = figures("--fill", "--nodes", nodes, "--trace", pods, "--placement", placement,
                  "--placements", tmp_path / "out.csv")
    allocated, refused = check_packing(rows(nodes), rows(pods), rows(tmp_path / "out.csv"))
    assert refused > 0 and run["allocation"] == pytest.approx(allocated)


@pytest.mark.parametrize("factor", [1.3, 8])
def test_inflating_reaches_the_demand_and_follows_the_seed(random_lists, tmp_path, factor):
    def fill(seed):
        return figures("--fill", "--nodes", random_lists[0], "--trace", random_lists[1],
                       "--inflate", factor, "--seed", seed, "--html", tmp_path / "report.html")
    run = fill(1)
    assert run["demand"] == pytest.approx(100 * factor, abs=100 * 8 / run["gpus"])
    assert run == fill(1) != fill(2)
    assert Page(tmp_path / "report.html").tags.count("polyline") == 1


# ---- A running cluster's own jobs ----

@pytest.fixture
def replay_history(cluster, save, tmp_path):
    """The figures, and the start time of each job."""
    def replay(conf, *arguments):
        out = cluster.out("berth", "sim", "--history", "--conf", save(conf, "new.conf"), "--json",
                          "--starts", tmp_path / "starts.csv", *arguments)
        return json.loads(out), {row["job"]: int(row["start"])
                                 for row in rows(tmp_path / "starts.csv")}
    return replay


def test_history_is_replayed_on_other_hardware(cluster, replay_history, save):
    jobs = [cluster.submit("sleep 2", "--gres=gpu:a100:2") for _ in range(2)]
    jobs.append(cluster.submit(flags="--gres=gpu:h100:1"))
    cluster.submit(flags="--hold")
    for job in jobs:
        assert cluster.finish(job) == "COMPLETED|0:0"

    run, _ = replay_history(SMALL_SITE.replace("h100", "a100"))
    assert (run["jobs"], run["max_wait"], run["resource"]) == (2, 0, "gpu")
    assert [drop["first"][:5] for drop in run["drops"]] == ["job 4", "job 3"]
    assert run["recorded"]["jobs"] == 3
    assert run["recorded"]["gpu_hours"] * 3600 >= 2 * 2 * 2

    assert "no job has run" in cluster.refusal("berth", "sim", "--history", "--since", "now+1hour",
                                               "--conf", save(SMALL_SITE, "new.conf"))


def test_history_keeps_arrays_and_dependencies(cluster, replay_history):
    array = cluster.submit("false", "--array=3,5,9%1")
    follower = cluster.submit(flags=f"--dependency=afternotok:{array}")
    assert cluster.finish(follower) == "COMPLETED|0:0"
    running = cluster.submit("sleep 600")
    until(lambda: cluster.state(running) == "RUNNING")

    run, start = replay_history(SMALL_SITE)
    order = [start[job] for job in (f"{array}_3", f"{array}_5", f"{array}_9", str(follower))]
    assert order == sorted(set(order))
    assert run["jobs"] == 5 and "still run (1)" in run["warnings"][0]


def test_what_sacct_prints_can_be_replayed(cluster, save):
    cluster.finish(cluster.submit("srun true", "-N2 --gres=gpu:1 -J 'a|b' -t 5"))
    fields = "JobID,JobName,User,Account,Partition,Submit,Start,Elapsed,Timelimit,AllocTRES,State"
    trace = save(cluster.out("sacct", "-aP", "-o", fields))
    run = figures("--trace", trace, "--conf", cluster.conf)
    assert (run["jobs"], run["dropped"], run["sizes"][0]["size"]) == (1, 0, "2")

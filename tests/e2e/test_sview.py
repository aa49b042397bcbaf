"""sview, in tmux."""

import os
import re
import signal
import subprocess

import pytest

from harness import BIN, SMALL_SITE, Cluster, is_alive, until
from nvml import Gpu, StandIn
from tmux import Screen
from users import needs_root


@pytest.fixture
def view(scratch):
    screens = []

    def open_view(cluster, command="sview", **options):
        screens.append(Screen(cluster, scratch / f"tmux{len(screens)}", command, **options))
        return screens[-1]

    yield open_view
    for screen in screens:
        screen.close()


def names(screen):
    return re.findall(r"^ \d\S* +(\S+) .*(?:RUNNING|PENDING|CANCELLED)", screen.text(), re.M)


def lists(screen, *wanted):
    screen.wait(lambda: names(screen) == list(wanted), f"the jobs {wanted}")


def test_jobs_come_explain_themselves_and_are_held_released_and_cancelled(cluster, view):
    screen = view(cluster, "berth sview", width=140)
    screen.shows("No job waits or runs")
    cluster.submit("sleep 600", "-J first -G a100:2 -t 60")
    second = cluster.submit("sleep 600", "-J second -G a100:1 -t 5")
    screen.shows(r"first .* RUNNING .* n1$")
    screen.shows(r"second .* PENDING .*\(Resources\) starts in")
    screen.shows("small  1 running  1 pending  GPUs 2/4")

    screen.press("Down", "w")
    screen.shows(rf"Job {second} \(second\) is PENDING: Resources")
    screen.press("Enter")
    screen.shows(f"JobId={second} JobName=second")
    screen.press("q", "h")
    screen.shows(rf"Hold job {second}\? \[y/N\]")
    screen.press("y")
    screen.shows(r"second .*\(JobHeld")
    screen.press("u", "y")
    screen.shows(r"second .*\(Resources")
    screen.press("c", "n", "?")
    screen.shows("Cancel the job")
    assert cluster.state(second) == "PENDING"
    screen.press("q", "c", "y")
    screen.shows(r"second .* CANCELLED")
    screen.press("c")
    screen.shows(f"Job {second} has ended")
    screen.press("Up")
    lists(screen, "first")
    screen.press("e")
    lists(screen, "first", "second")


def test_the_selection_and_a_question_stay_with_their_job(cluster, view):
    a, b, c = (cluster.submit("sleep 600", f"-H -J {name}") for name in "abc")
    screen = view(cluster)
    lists(screen, "a", "b", "c")
    screen.press("Down", "c")
    screen.shows(rf"Cancel job {b}\?")
    cluster.run("scontrol", "release", c)
    lists(screen, "c", "a", "b")
    screen.press("y")
    cluster.reach(b, "CANCELLED")
    screen.shows("3 of 3")
    assert (cluster.state(a), cluster.state(c)) == ("PENDING", "RUNNING")


def test_an_array_counts_in_full_though_its_name_is_cut(cluster, view):
    ragged = ",".join(str(2 * task + task % 2 + task // 2) for task in range(1500))
    cluster.submit("true", f"--hold -a {ragged}")
    view(cluster).shows("0 running  1500 pending")


def test_a_row_of_an_array_means_its_own_tasks(cluster, view):
    array = cluster.submit("sleep 600", "-J sweep -a 1-9%1")
    screen = view(cluster)
    screen.shows("1 running  8 pending")
    screen.press("End", "w")
    screen.shows(f"Job {array}_.* is PENDING: JobArrayTaskLimit")
    screen.press("q", "c")
    screen.shows(rf"Cancel the 8 tasks of job {array}_\[2-9%1\]\?")
    screen.press("y")
    screen.shows("1 running  0 pending")
    assert cluster.state(f"{array}_1") == "RUNNING"


def test_search_and_sort(cluster, view):
    for name in "run10", "évaluer", "run9":
        cluster.submit(flags=f"-H -J {name}")
    screen = view(cluster)
    lists(screen, "run10", "évaluer", "run9")
    screen.press("s", "s")
    lists(screen, "run9", "run10", "évaluer")
    screen.press("r")
    lists(screen, "évaluer", "run10", "run9")
    screen.press("/", "RUN pend", "Enter")
    lists(screen, "run10", "run9")
    screen.press("/", "C-u", "éé", "BSpace")
    lists(screen, "évaluer")
    screen.press("Escape")
    lists(screen, "évaluer", "run10", "run9")


@needs_root
def test_only_mine_and_no_more_than_my_rights(cluster, view):
    theirs = cluster.submit(flags="-H -J theirs")
    cluster.submit("sleep 600", "-J mine -w n2", user=65534, group=65534)
    screen = view(cluster, "setpriv --reuid 65534 --regid 65534 --clear-groups sview")
    lists(screen, "mine", "theirs")
    screen.press("End", "c", "y")
    screen.shows("scancel: error:")
    assert cluster.state(theirs) == "PENDING"
    screen.press("m")
    lists(screen, "mine")
    screen.press("2")
    screen.shows("^ n2 ")
    screen.lacks("^ n1 ")


def test_nodes_partitions_and_teams(scratch, view):
    gpus = StandIn(scratch, [Gpu(busy=100), Gpu(busy=0)])
    cluster = Cluster(scratch / "site", SMALL_SITE + "JobAcctGatherFrequency=1\n")
    cluster.env.update(gpus.env)
    cluster.up()
    try:
        cluster.run("sacctmgr -i add account vision GuaranteedTRES=gres/gpu=1 GrpTRES=gres/gpu=2")
        cluster.run("sacctmgr", "-i", "add", "user", cluster.out("id -un"), "Account=vision")
        for _ in range(2):
            cluster.submit("sleep 600", "-A vision -G a100:2")
        cluster.run("scontrol", "drain", "n2", "Reason=bad fan")
        screen = view(cluster, "sview nodes")
        screen.shows(r"^ n1 +mixed .* a100 +2/2 +█! +50%")
        screen.shows(r"^ n2 +idle\+drain .* 0/2 +xx .*bad fan")
        screen.press("Enter")
        screen.shows("NodeName=n1")
        screen.press("3")
        screen.shows(r"^ main\* +UP .* 2/4 +█{6}░{6} +50% +1 +1$")
        screen.press("Enter")
        screen.shows("PartitionName=main")
        screen.press("Tab")
        screen.shows(r"^  vision +gpu +2 +1 +2 +█{12} +1 +1 .*borrows 1, at limit")
        screen.press("End", "Enter")
        screen.shows("RawShares")
    finally:
        cluster.down()


def test_any_terminal_and_any_name(cluster, view):
    cluster.run("sbatch", "-H", "-J", "学习e\u0301", "--wrap", "true")
    cluster.run("sbatch", "-H", "-J", "\033]2;x\a\n\u202e", "--wrap", "true")
    screen = view(cluster, width=160)
    wide = screen.shows("^ 1 +学习e\u0301.*")
    hostile = screen.shows(r"^ 2 +\\x1b]2;x\\x07\\n\\xe2.*")
    assert wide[0].index("PENDING") + 1 == hostile[0].index("PENDING")  # 5 cells, 4 characters
    screen.press("End", "Enter")
    screen.shows(r"JobName=\\x1b]2;x\\x07\\n\\xe2\\x80\\xae")
    screen.press("q", "c")
    screen.shows(r"\[y/N\] .*\\x1b]2;x")
    screen.press("n")
    assert screen.ask("pane_title") != "x"

    screen.resize(40, 10)
    screen.shows(r"^ JOB +NAME +STATE\b")
    screen.resize(2, 2)
    screen.press("?", "q", "2", "4", "1")
    screen.resize(160, 24)
    screen.shows("ACCOUNT .* PRIORITY")

    plain = view(cluster, LC_ALL="C", TERM="vt100")
    plain.shows(r"^ 1 +\\xe5\\xad\\xa6.* PENDING")
    assert plain.text().isascii()
    assert not re.search(r"\[(\d+;)*3[0-7]m", plain.text(styled=True))


def test_keys_work_while_the_controller_is_stopped_and_its_return_is_noticed(cluster, view):
    cluster.down()
    screen = view(cluster)
    screen.shows("no cluster is running")
    cluster.up()
    cluster.submit(flags="-H -J before")
    lists(screen, "before")

    os.kill(cluster.pid("controller"), signal.SIGSTOP)
    try:
        screen.press("w")
        screen.shows("Asking")
        screen.press("q", "2")
        screen.shows("^ n1 ")
        screen.shows("No news from the controller")
    finally:
        cluster.kill("controller")
    cluster.up()
    cluster.submit(flags="-H -J after")
    screen.press("1")
    lists(screen, "before", "after")
    screen.lacks("No news")


@pytest.mark.parametrize("way", ["q", "C-c", signal.SIGTERM, signal.SIGABRT])
def test_the_terminal_is_restored(scratch, view, way):
    cluster = Cluster(scratch, "")
    screen = view(cluster, "ulimit -c 0; stty -g >before; sh -c 'echo $$ >pid; exec sview';"
                           "stty -g >after")
    screen.shows("no cluster is running")
    assert (screen.ask("alternate_on"), screen.ask("cursor_flag")) == ("1", "0")
    if isinstance(way, str):
        screen.press(way)
    else:
        os.kill(int((cluster.work / "pid").read_text()), way)
    screen.shows("exit 0")
    assert (screen.ask("alternate_on"), screen.ask("cursor_flag")) == ("0", "1")
    assert (cluster.work / "after").read_text() == (cluster.work / "before").read_text()


def test_it_ends_with_its_terminal_even_if_hangups_are_ignored(scratch):
    cluster = Cluster(scratch, "")
    screen = Screen(cluster, scratch / "tmux", "trap '' HUP; echo $$ >pid; exec sview")
    try:
        screen.shows("no cluster is running")
    finally:
        screen.close()
    until(lambda: not is_alive(int((cluster.work / "pid").read_text())), "sview to end")


def test_refusals(scratch, view):
    cluster = Cluster(scratch, "")
    assert "needs a terminal" in cluster.refusal("sview")
    assert "'racks' is not jobs" in cluster.refusal("sview racks")
    assert "1 to 60 seconds" in cluster.refusal("sview -i 0")
    view(cluster, TERM="dumb").shows("'dumb' cannot move its cursor")
    view(cluster, TERM="none").shows("'none' is unknown")


def test_no_other_command_loads_ncurses():
    assert "curses" not in subprocess.check_output(["ldd", BIN / "berth"], text=True)

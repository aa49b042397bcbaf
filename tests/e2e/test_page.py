"""The web page, in headless Chromium, on a real cluster."""

import pwd

import pytest
from selenium.webdriver.common.keys import Keys

from browser import Browser
from harness import Cluster, until
from nvml import Gpu, StandIn
from users import needs_root

SITE = """\
ClusterName=small
KillWait=1
JobAcctGatherFrequency=1
TopologyLevels=zone,rack
NodeName=n1 CPUs=4 RealMemory=16384 Gres=gpu:a100:2 Labels=zone:a,rack:r1
NodeName=n2 CPUs=4 RealMemory=16384 Gres=gpu:a100:2 Labels=zone:a,rack:r2
PartitionName=main Nodes=n[1-2] Default=YES DefaultTime=60 DefMemPerCPU=1024
"""
WHY = "[aria-label='Why it waits']"
AROUND = "[aria-label='Around it'] tbody"
ROWS = ".queue td:first-child"


@pytest.fixture(scope="module")
def browser():
    chromium = Browser()
    yield chromium
    chromium.close()


@pytest.fixture
def cluster(scratch):
    """On each node, GPU 0 is busy and GPU 1 is not."""
    site = Cluster(scratch / "site", SITE)
    site.env.update(StandIn(scratch, [Gpu(busy=90), Gpu(busy=0)]).env)
    site.run("berth", "up", "--dir", site.dir, "--conf", site.conf, "--emulate", "--http", "0")
    yield site
    site.down()


@pytest.fixture
def door(browser, cluster):
    """The page, before anyone has signed in."""
    browser.resize(1280, 800)
    browser.open((cluster.dir / "run/web.url").read_text().strip())
    yield browser
    faults = browser.faults()
    browser.driver.get("about:blank")
    assert faults == []


@pytest.fixture
def page(door, cluster):
    door.sign_in(cluster.out("berth", "token"))
    door.see("Cluster", "h1")
    return door


def test_a_user_submits_a_job_watches_it_reads_why_another_waits_and_cancels_it(page, cluster):
    page.press("Submit", "nav")
    page.fill(name="train", gpus="5")
    page.see("It would be refused", ".preview")
    page.fill(gpus="4", script="#!/bin/sh\necho one\nuntil [ -e go ]; do sleep 0.1; done\n"
                               "echo two\nsleep 600")
    page.see("Starts now", ".preview[aria-busy=false]")
    page.press("Submit job")

    page.see("Running", "main header")
    assert page.view == "jobs/1" and cluster.show("job", 1)["JobName"] == "train"
    page.see("one", ".log")
    (cluster.work / "go").touch()
    page.see("one\ntwo", ".log")
    page.see("n2", "[aria-label=Placement]")
    page.wait(lambda: page.run("return window.Chart?.getChart(document.querySelector('canvas'))"
                               "?.data.datasets[0].data.at(-1).y") == 45, "the chart of GPU use")

    page.press("Submit", "nav")
    page.fill(name="second", gpus="1")
    page.see("Starts in", ".preview")
    page.press("Submit job")
    page.see("Expected to start in", WHY)
    page.see(cluster.out("berth", "why", 2).splitlines()[1], WHY)
    page.see("Running", AROUND)

    page.press("Hold")
    page.see("Held", "main header")
    assert cluster.show("job", 2)["Reason"].startswith("JobHeld")
    page.press("Release")
    page.see("Pending", "main header")

    page.press("Cancel job")
    page.press("Keep it", "dialog")
    assert cluster.state(2) == "PENDING"
    page.press("Cancel job")
    page.press("Cancel the job", "dialog")
    page.see("Cancelled", "main header")
    assert (cluster.state(1), cluster.state(2)) == ("RUNNING", "CANCELLED")


def test_a_remedy_is_applied_from_the_page(page, cluster):
    for node in "n1", "n2":
        cluster.reach(cluster.submit("sleep 600", f"-w {node} --gpus=1"), "RUNNING")
    job = cluster.submit("sleep 600", "--gpus=2 --within=rack")
    page.go(f"jobs/{job}")
    page.see("--within=rack", WHY)
    page.see("rack:r1", AROUND)
    page.see("Within=zone", ".remedy")
    page.press("Apply")
    page.see("Running", "main header")
    assert cluster.show("job", job)["NodeList"] == "n[1-2]"


def test_the_map_marks_idle_and_stranded_gpus_and_drains_a_node_by_keyboard(page, cluster):
    cluster.submit("sleep 600", "-w n1 --gpus=2")
    cluster.reach(cluster.submit("sleep 600", "-w n2 --gpus=1 -c4"), "RUNNING")

    def cells():
        page.driver.refresh()
        page.find(".tile")
        return page.run("return [...document.querySelectorAll('.tile .gpu')].map(e => e.className)")
    page.wait(lambda: cells() == ["gpu used", "gpu idle", "gpu used", "gpu stranded"], "the GPUs")
    assert page.texts(".domain h3") == ["rack r1", "rack r2"]

    page.find(".tile").send_keys(Keys.ARROW_RIGHT)
    assert "1 GPU stranded" in page.focused.accessible_name
    page.type(Keys.ENTER)
    page.see("n2", ".panel h2")
    page.type(Keys.TAB, Keys.ENTER)
    page.see("Drain n2?", "dialog")
    page.type("a <b>loud</b> fan", Keys.ENTER)
    page.see("a <b>loud</b> fan", ".panel")
    assert cluster.out("sinfo -h -n n2 -o %T") == "draining"
    page.press("Resume")
    page.see("Drain", ".panel button")
    assert "drain" not in cluster.out("sinfo -h -n n2 -o %T")

    page.type(Keys.ESCAPE)
    assert page.view == "" and page.focused.accessible_name.startswith("n2")
    page.type("g", "q")
    page.see("Queue", "h1")


def test_the_queue_changes_under_a_reader_who_keeps_their_text_focus_and_place(page, cluster):
    other = cluster.submit(flags="-H -J other")
    page.go("queue?sort=-id")
    page.see("1–1 of 1 job")
    sweep = [str(cluster.submit(flags="-H -J sweep")) for _ in range(50)]
    page.see("1–50 of 51 jobs")
    fetched = page.run("return performance.getEntriesByType('resource')"
                       ".map(entry => [entry.name, entry.startTime])")
    assert all(name.startswith(page.url) for name, _ in fetched)
    readings = [time for name, time in fetched if "/jobs?" in name]
    assert min(later - earlier for earlier, later in zip(readings, readings[1:])) > 900

    page.press("Next")
    page.wait(lambda: page.texts(ROWS) == [str(other)], "the second page")

    page.type("/", "swe")
    page.wait(lambda: page.texts(ROWS) == sweep[::-1], "the search")
    assert page.view == "queue?sort=-id&search=swe"
    page.run("scrollTo(0, 300)")
    cluster.run("scancel", sweep[0])
    page.see("1–49 of 49 jobs")
    assert page.run("return scrollY") == 300
    page.type("et")
    page.see("No job matches")
    assert page.focused.get_property("value") == "sweet"

    page.go("teams")
    page.see("50", "[aria-label='In use now'] td:last-child")
    page.go("queue?show=history&search=other")
    page.wait(lambda: page.texts(ROWS) == [str(other)], "the history")


def test_the_plan_and_the_teams_show_what_the_controller_has(page, cluster):
    cluster.run("sacctmgr -i add account vision GuaranteedTRES=gres/gpu=1 GrpTRES=gres/gpu=5")
    cluster.reach(cluster.submit("sleep 600", "-A vision -J first --gpus=3"), "RUNNING")
    cluster.submit("sleep 600", "-A vision -J next --gpus=2")
    cluster.run("scontrol create reservation ReservationName=repair StartTime=now+3hours "
                "Duration=60 Nodes=n1 Users=root Flags=MAINT")

    page.go("plan?hours=6&rows=node")
    page.see("next · 2 GPUs", ".bar.planned")
    page.see("repair", ".bar.reserved")
    assert page.texts(".track .label") == ["Reservations", "n1", "n2"]
    first, second = page.find(".bar.running").rect, page.find(".bar.planned").rect
    assert second["x"] == pytest.approx(first["x"] + first["width"], abs=4)

    page.go("teams")
    page.see("Borrows 2")
    row, = [row for row in page.texts("[aria-label='In use now'] tr") if "vision" in row]
    assert row.split() == ["vision", "3", "1", "5", "2", "Borrows", "2", "1", "1"]

    page.resize(360, 700)
    for view, part in [("map?node=n1", ".panel"), ("queue", ROWS), ("jobs/2", WHY),
                       ("plan", ".bar"), ("teams", ".gauge"), ("submit", ".preview")]:
        page.go(view)
        page.find(part)
        assert page.run("return document.documentElement.scrollWidth <= innerWidth"), view


def test_what_users_write_stays_text(page, cluster):
    text = "<img src=x onerror=alert(1)>\"'&amp;\n</pre><b>\x1b[2J\u202e"
    shown = "<img src=x onerror=alert(1)>\"'&amp;\n</pre><b>\\x1b[2J\\u202e"
    (cluster.work / "text").write_text(text)
    job = cluster.out("sbatch", "--parsable", "--gpus=1", "-w", "n1", "-o", "log", "-J", text,
                      "--comment", text, "--wrap", "cat text; sleep 600")
    cluster.reach(job, "RUNNING")
    for view, places in [(f"jobs/{job}", ["h1", "[aria-label=Details] dd", ".log"]),
                         ("queue", [".name"]), ("map?node=n1", [".panel td"]), ("plan", [".bar"])]:
        page.go(view)
        for place in places:
            page.wait(lambda: page.run(
                "return [...document.querySelectorAll(arguments[0])]"
                ".some(e => e.textContent.includes(arguments[1]))", place, shown), place)
        assert page.texts("main img, main b") == []


def test_a_bad_token_and_an_absent_controller_are_explained_and_nothing_is_lost(door, cluster):
    door.go("submit")
    door.sign_in("wrong")
    door.see("token", "[role=alert]")
    door.sign_in(cluster.out("berth", "token"))
    door.fill(name="kept")

    door.press("Sign out")
    door.see("Sign in", "h1")
    assert door.run("return sessionStorage['berth-token'] ?? localStorage['berth-token']") is None
    door.sign_in(cluster.out("berth", "token"))
    assert door.find("[name=name]").get_property("value") == "kept"

    door.go("jobs/99")
    door.see("Not found", "main")
    door.go("queue")
    door.see("No jobs here")
    cluster.kill("controller")
    door.see("The controller is away")
    cluster.up()
    job = cluster.submit(flags="-H")
    door.see(str(job), ROWS)
    door.see("Live", ".top")
    assert door.texts("main .notice") == []

    door.run("""const error = {code: 'busy', message: 'a user may have no more'};
                window.real = fetch;
                window.fetch = async () => new Response(JSON.stringify({error}), {status: 503});""")
    door.go("teams")
    door.see("Too busy for now", "main")
    door.run("window.fetch = window.real")
    door.go("queue")
    door.see(str(job), ROWS)

    cluster.run("berth token revoke --all")
    door.see("token", "[role=alert]")
    door.sign_in(cluster.out("berth token --lifetime=0:02"))
    door.see("expired", "[role=alert]")
    assert door.view == "queue"


@needs_root
def test_another_user_sees_a_job_but_not_its_log_or_controls(door, cluster):
    job = cluster.submit("echo $((6 * 7))x; sleep 600", "-w n1")
    cluster.reach(job, "RUNNING")
    nobody = pwd.getpwnam("nobody")
    door.go(f"jobs/{job}")
    door.sign_in(cluster.out("berth", "token", user=nobody.pw_uid, group=nobody.pw_gid))
    door.see("Running", "main header")
    assert door.texts("main button, .log") == []
    door.press("n1", "[aria-label=Placement]")
    door.see("n1", ".panel h2")
    assert door.texts(".panel button") == []


def test_the_clock_of_a_suspended_job_stands_still(page, cluster):
    job = cluster.submit("sleep 600")
    cluster.reach(job, "RUNNING")
    cluster.run("scontrol", "suspend", job)
    until(lambda: cluster.account(job, "Suspended") >= "00:00:02")
    page.go("queue")
    page.see(f"{cluster.account(job, 'ElapsedRaw')} s of 1 h", ".queue")

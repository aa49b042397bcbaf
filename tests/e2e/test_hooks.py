"""Prologs, epilogs, health checks, mail and triggers, with scripts that record their calls."""

import pytest

from harness import SMALL_SITE, Cluster, is_alive, until
from users import needs_root


class Site(Cluster):
    """A cluster that runs its hooks, each of which is a shell script in `work`."""

    def up(self):
        self.run("berth", "up", "--dir", self.dir, "--conf", self.conf, "--emulate", "--hooks")

    def script(self, name, body):
        path = self.work / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\ncd {self.work}\n{body}\n")
        path.chmod(0o755)
        return path

    def lines(self, name="calls"):
        path = self.work / name
        return path.read_text().splitlines() if path.exists() else []

    def calls(self, count):
        until(lambda: len(self.lines()) >= count, f"{count} calls")
        return self.lines()


@pytest.fixture
def site(scratch):
    """site(more of slurm.conf, Key=script...) gives a running cluster."""
    cluster = Site(scratch / "site", SMALL_SITE)

    def start_site(more="", **hooks):
        keys = "".join(f"{key}={cluster.script(key, body)}\n" for key, body in hooks.items())
        cluster.conf.write_text(SMALL_SITE + keys + more.format(work=cluster.work))
        cluster.up()
        return cluster

    yield start_site
    cluster.down()


NOTE = 'echo $SLURM_SCRIPT_CONTEXT $SLURMD_NODENAME $SLURM_JOB_GPUS $SLURM_JOB_EXIT_CODE2 >> calls'
GATE = "\nuntil [ -e open ]; do sleep 0.02; done"
MAILER = 'printf "%s\\n" "$#|$1|$2|$3|$SLURM_JOB_STATE" >> calls'


def test_immediate_waits_for_a_prolog_and_salloc_names_a_failed_one(site):
    cluster = site(Prolog='[ $SLURM_JOB_NAME != bad ] && sleep 1.5')
    clients = [cluster.spawn(f"{command} -I echo ran") for command in ["salloc", "srun"]]
    assert [client.communicate()[0] for client in clients] == ["ran\n"] * 2
    assert "Prolog" in cluster.refusal("salloc -J bad true")


def test_the_stages_run_in_order_once_on_each_node(site):
    cluster = site("Prolog={work}/prolog.d/*", Epilog=NOTE, PrologSlurmctld=NOTE + "; env > env",
                   EpilogSlurmctld=NOTE)
    cluster.script("prolog.d/1", NOTE)
    cluster.script("prolog.d/2", "echo second >> seconds")
    job = cluster.submit("srun true; srun true; echo job >> calls; exit 3",
                         "-N2 --gpus-per-node=1", env={"SECRET": "x"})
    assert cluster.finish(job) == "FAILED|3:0"
    calls = cluster.calls(7)
    assert [calls[0], sorted(calls[1:3]), calls[3], sorted(calls[4:6]), calls[6:]] == [
        "prolog_slurmctld", ["prolog_slurmd n1 0", "prolog_slurmd n2 0"], "job",
        ["epilog_slurmd n1 0 3:0", "epilog_slurmd n2 0 3:0"], ["epilog_slurmctld 3:0"]]
    assert len(cluster.lines("seconds")) == 2
    names = {line.split("=")[0] for line in cluster.lines("env")}
    assert {"SLURM_JOB_NODELIST=n[1-2]", "SLURM_JOB_QOS=normal"} <= set(cluster.lines("env"))
    assert {name for name in names if not name.startswith(("SLURM_", "BERTH_"))} <= {
        "PATH", "HOME", "USER", "LOGNAME", "PWD", "OLDPWD", "SHLVL", "_"}


def test_an_emulated_cluster_runs_no_hooks_unasked(start):
    cluster = start(SMALL_SITE + "Prolog=/bin/false\n")
    assert cluster.finish(cluster.submit()) == "COMPLETED|0:0"


@pytest.mark.parametrize("stage, state", [("Prolog", "RUNNING"), ("Epilog", "COMPLETING")])
def test_a_hook_holds_the_node_and_survives_restarts(site, stage, state):
    cluster = site(**{stage: "echo $SLURM_JOB_ID >> calls" + GATE})
    first, second = (cluster.submit("touch ran", "-w n1 --exclusive") for _ in range(2))
    cluster.calls(1)
    cluster.kill("n1")
    cluster.kill("controller")
    cluster.up()
    assert (cluster.state(first), cluster.state(second)) == (state, "PENDING")
    assert (cluster.work / "ran").exists() == (stage == "Epilog")
    assert ("JobId=1 " in cluster.out("scontrol completing")) == (stage == "Epilog")
    (cluster.work / "open").touch()
    assert cluster.finish(first) == cluster.finish(second) == "COMPLETED|0:0"
    assert cluster.lines() == [str(first), str(second)]


def test_a_failed_prolog_drains_its_node_and_requeues_the_job(site):
    cluster = site(Prolog='[ $SLURMD_NODENAME = n2 ] || { echo no scratch; exit 4; }', Epilog=NOTE)
    job = cluster.submit("echo $SLURMD_NODENAME", "--prefer=a100")
    until(lambda: cluster.show("job", job)["Reason"] == "JobHeldAdmin", "the hold")
    node = cluster.show("node", "n1")
    assert "DRAIN" in node["State"] and "exited with 4: no scratch" in node["Reason"]
    cluster.run("scontrol", "release", job)
    assert cluster.finish(job) == "COMPLETED|0:0" and cluster.log(job) == "n2\n"
    assert [call.split()[1] for call in cluster.lines()] == ["n1", "n2"]


def test_a_failed_controller_prolog_ends_an_srun(site):
    cluster = site(PrologSlurmctld="exit 1")
    assert "revoked" in cluster.refusal("srun touch ran")
    assert not (cluster.work / "ran").exists()


def test_an_epilog_that_overruns_is_killed_with_its_daemons(site):
    cluster = site("PrologEpilogTimeout=1",
                   Epilog="(setsid sh -c 'echo $$ > pid; exec sleep 600' &); yes")
    assert cluster.finish(cluster.submit(flags="-w n1")) == "COMPLETED|0:0"
    assert "timed out" in cluster.show("node", "n1")["Reason"]
    assert not is_alive(int(cluster.lines("pid")[0]))
    assert sum(path.stat().st_size for path in (cluster.dir / "log").iterdir()) < 500000


def test_programs_around_tasks_and_srun(site):
    note = 'echo $SLURM_SCRIPT_CONTEXT $(basename $0) "$@" >> calls\n'
    cluster = site(TaskProlog=note + "echo 'export A=b c'; echo unset GONE; echo print hello",
                   TaskEpilog=note, SrunProlog=note, SrunEpilog=note)
    own = cluster.script("own", note + '[ -z "$A" ] || echo "export B=$A"')
    assert cluster.out("srun", "--task-prolog", own, "--task-epilog", own, "--epilog", own,
                       "sh", "-c", "echo $A/$B/$GONE", env={"GONE": "1"}) == "hello\nb c/b c/"
    assert [call.split(" -c")[0] for call in cluster.lines()] == [
        "prolog_srun SrunProlog sh", "prolog_task TaskProlog", "prolog_task own",
        "epilog_task own", "epilog_task TaskEpilog", "epilog_srun own sh"]
    assert "--task-prolog failed" in cluster.refusal("srun --task-prolog=/bin/false true")


def test_a_health_check_runs_again_and_can_drain_its_node(site):
    cluster = site("HealthCheckInterval=1", HealthCheckProgram=(
        "[ -e sick ] && scontrol update NodeName=$SLURMD_NODENAME State=DRAIN Reason=sick"))
    (cluster.work / "sick").touch()
    until(lambda: "DRAIN" in cluster.show("node", "n2")["State"], "the drain")


def test_mail_has_slurms_subjects_and_keeps_text_as_text(site):
    cluster = site("MailDomain=example.org", MailProg=MAILER)
    for address in ["-oQ/tmp", "|sh", "a@b\nBcc: c@d", "/etc/passwd"]:
        assert "not an address" in cluster.refusal(
            "sbatch", "--mail-type=END", f"--mail-user={address}", "--wrap=true")
    cluster.finish(cluster.submit("exit 3", "--mail-type=ALL --mail-user=ada -J 'x\nTo: $(y)'"))
    began, failed = sorted(cluster.calls(2))
    assert began.startswith("3|-s|Slurm Job_id=1 Name=x\\nTo: $(y) Began, Queued time 00:00:")
    assert failed.endswith(", FAILED, ExitCode 3|ada@example.org|FAILED")

    array = cluster.submit("exit $SLURM_ARRAY_TASK_ID", "-a 0-2 --mail-type=ALL")
    never = cluster.submit(flags="-d afterok:1 --mail-type=INVALID_DEPEND")
    assert sorted(call.split("|")[2] for call in cluster.calls(5)[2:]) == [
        f"Slurm Array Summary Job_id={array}_* ({array}) Name=wrap Began",
        f"Slurm Array Summary Job_id={array}_* ({array}) Name=wrap Failed, Mixed, ExitCode [0-2]",
        f"Slurm Job_id={never} Name=wrap Invalid dependency"]
    cluster.kill("controller")
    cluster.up()
    cluster.submit(flags="-a 7 --mail-type=END,ARRAY_TASKS")
    assert "Array Task" in cluster.calls(6)[5]


def test_triggers_are_kept_and_fire_once(site):
    cluster = site()
    record = cluster.script("record", 'echo "$@" >> calls')
    job = cluster.submit("sleep 600", "-w n1 -t 10")
    for flags in ["--down --flags=PERM", "--up -nn2", "--drained -nn1", f"--fini -j {job}"]:
        cluster.run(f"strigger --set {flags} -p '{record} {flags.split()[0]}'")
    assert "Duplicate" in cluster.refusal(f"strigger --set --up -nn2 -p '{record} --up'")
    assert "front_end" in cluster.refusal("strigger --set --front_end --up -p /bin/true")
    cluster.kill("controller")
    cluster.up()
    assert [line.split()[1:4] for line in cluster.out("strigger --get -N").splitlines()] == [
        ["node", "*", "down"], ["node", "n2", "up"], ["node", "n1", "drained"],
        ["job", str(job), "fini"]]

    cluster.run(f"strigger --set --time -j {job} --offset=-599 -p '{record} --time'")
    cluster.run("scontrol update NodeName=n2 State=DOWN Reason=test")
    cluster.run("scontrol update NodeName=n1 State=DRAIN Reason=test")
    assert sorted(cluster.calls(2)) == ["--down n2", f"--time {job}"]
    cluster.run("scancel", job)
    cluster.run("scontrol update NodeName=n2 State=RESUME")
    assert sorted(cluster.calls(5)[2:]) == ["--drained n1", f"--fini {job}", "--up n2"]
    cluster.run(f"strigger --set --idle -nn2 -p '{record} --idle'")
    cluster.run(f"strigger --set --reconfig -p {record}")
    cluster.run("scontrol reconfigure")
    assert sorted(cluster.calls(7)[5:]) == ["--idle n2", "reconfig"]
    assert len(cluster.out("strigger --get -N").splitlines()) == 1
    cluster.run("strigger --clear --id 1")
    assert "No such trigger" in cluster.refusal("strigger --clear --id 1")


@needs_root
def test_a_trigger_runs_as_its_owner(site):
    cluster = site()
    record = cluster.script("record", "id -un >> calls")
    cluster.run("strigger --set --down -p /bin/true")
    assert "denied" in cluster.refusal("strigger --clear --id 1", user="nobody")
    cluster.run(f"strigger --set --fini -j {cluster.submit()} -p {record}", user="nobody")
    assert cluster.calls(1) == ["nobody"]


def test_top_and_notify(cluster):
    blocker = cluster.submit("echo up; sleep 600", "-N2 --exclusive")
    jobs = [cluster.submit("echo $SLURM_JOB_ID >> order", "-N2 --exclusive") for _ in range(3)]
    cluster.run("scontrol", "top", f"{jobs[2]},{jobs[1]}")
    until(lambda: cluster.log(blocker), "the job to start")
    cluster.run("scontrol", "notify", blocker, "save", "now")
    until(lambda: "save now" in cluster.log(blocker), "the message")
    cluster.run("scancel", blocker)
    for job in jobs:
        cluster.finish(job)
    assert (cluster.work / "order").read_text().split() == [str(job) for job in jobs[::-1]]

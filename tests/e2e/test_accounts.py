"""sacctmgr, and which accounts and QOS a job may use."""

import getpass
import re

import pytest

from harness import SAMPLES, SMALL_SITE
from users import NOBODY, needs_root

ME = getpass.getuser()
ENFORCING = SMALL_SITE + """\
AccountingStorageEnforce=limits,qos
PartitionName=owned Nodes=n1 AllowAccounts=Science
PartitionName=p1 Nodes=n2 DenyAccounts=physics AllowQos=normal
"""
BAD_ACCOUNT = "Invalid account or account/partition combination specified"
DUMP = SAMPLES / "sacctmgr/dump.cfg"


def change(cluster, *commands, **options):
    for command in commands:
        cluster.run(f"sacctmgr -i {command}", **options)


def rows(cluster, query):
    return cluster.out(f"sacctmgr -nP show {query}").splitlines()


def dump(cluster):
    return [line for line in cluster.out("sacctmgr dump file=-").splitlines() if line[0] != "#"]


@pytest.fixture
def site(start):
    cluster = start(ENFORCING)
    change(cluster, "add qos high Priority=5", "add account science,arts",
           "add account physics Parent=science", "add user nobody Account=physics")
    return cluster


@needs_root
def test_a_session_goes_as_it_did_with_slurm(start):
    cluster = start(ENFORCING.replace("=small", "=peer"))
    session = (SAMPLES / "sacctmgr/session.txt").read_text()
    steps = re.findall(r"^\$ (.*?)\n(.*?)^status (\d)\n", session, re.M | re.S)
    assert len(steps) == session.count("$ sacctmgr") > 20
    for command, expected, status in steps:
        lines = cluster.run(command, status=int(status)).stdout.splitlines()
        if " -i " in command:
            assert lines[0] == expected.splitlines()[0], command
        elif "tree" in command:
            assert lines == expected.splitlines()
        else:  # Slurm leaves ties in no particular order
            assert sorted(lines) == sorted(expected.splitlines()), command


@needs_root
def test_slurms_dump_loads_and_comes_back(start):
    cluster = start(ENFORCING.replace("=small", "=peer"))
    assert "does not describe the QOS high" in cluster.run("sacctmgr", "-i", "load", DUMP).stderr
    expected = DUMP.read_text().replace("2147483647", "parent")
    expected = re.sub(r"GrpTRES=(.*4G)", r"GrpTRES='\1'", expected)
    assert [line for line in dump(cluster) if line[:3] != "QOS"] == expected.splitlines()
    assert cluster.out("sacctmgr", "-i", "load", DUMP) == "Nothing new added."


def test_everything_survives_a_kill_and_a_clean_load(site):
    change(site, "modify qos high set GrpTRES=gres/gpu:a100=1.5 PreemptExemptTime=1:30 "
           "NodeWeights=n1:2,n2:1 Preempt=normal Flags+=NoDecay GraceTime=90 UsageFactor=0.5",
           "modify account physics set GuaranteedTRES=gres/gpu=2 \"Description=Bob's lab: #1\"",
           "add account gone", "delete account gone",
           "add coordinator account=science names=nobody", "modify account science set Parent=arts")
    before, ids = dump(site), rows(site, "assoc format=id,account,user")
    site.kill("controller")
    site.up()
    assert dump(site) == before

    site.run("sacctmgr dump")
    change(site, "add account extra", "modify account arts set MaxJobs=1 Parent=extra",
           "modify qos high set MaxWall=5", "load small.cfg clean")
    assert (dump(site), rows(site, "assoc format=id,account,user")) == (before, ids)


@pytest.mark.parametrize("line, cause", [
    ("modify account science set Parent=physics", "line 3: physics cannot be the parent"),
    ("add account x GrpTRES=gpu=1", "line 3: Invalid value for GrpTRES (gpu=1): there is no TRES"),
    ("add account x MaxJbos=1", "did you mean MaxJobs?"),
    ("add qos x Preempt=new\nmodify qos new set Preempt=x", "QOS Preemption loop detected"),
    ("add qos x NodeWeights=n1", "NodeWeights"),
    ("modify account science set DefaultQOS=high", "access to its default qos"),
    ("delete account root", "not allowed to remove root"),
])
def test_a_file_with_one_fault_changes_nothing(site, line, cause):
    before = dump(site)
    (site.work / "f").write_text(f"add qos new\nmodify account arts set Parent=physics\n{line}\n")
    assert cause in site.refusal("sacctmgr -i load f")
    assert dump(site) == before


def test_a_file_from_windows_loads(site):
    text = "\ufeffParent - 'Arts'\r\n\r\nAccount - Music:Fairshare = 4:MaxWall=1:00:00 # new\r\n"
    (site.work / "f").write_bytes(text.encode())
    change(site, "load file=f")
    assert rows(site, "assoc account=music format=parent,share,maxwall") == ["arts|4|01:00:00"]


def test_without_i_a_change_is_asked_about(site):
    assert "Changes Discarded" in site.out("sacctmgr add account new", input="n\n")
    assert rows(site, "account new") == []
    assert site.out("sacctmgr -nP", input="add account new\ny\nshow account new\n").endswith(
        "new|new|new")


def test_the_starter_has_an_account_and_no_other(site):
    assert site.out("srun printenv SLURM_JOB_ACCOUNT SLURM_JOB_QOS").split() == [ME, "normal"]
    assert rows(site, f"user {ME}") == [f"{ME}|{ME}|Administrator"]
    for flags in ("-p owned", "-p owned -A physics", "-A nosuch"):
        assert BAD_ACCOUNT in site.refusal(f"sbatch {flags} --wrap true")


def test_a_job_gets_its_users_defaults(site):
    change(site, f"add user {ME} Account=physics DefaultAccount=physics")
    for qos in ("high", "nosuch"):
        assert "Invalid qos specification" in site.refusal(f"sbatch --qos={qos} --wrap true")
    change(site, "modify account science set QOS+=high DefaultQOS=high")
    job = site.submit("echo $SLURM_JOB_ACCOUNT $SLURM_JOB_QOS", "-p owned")
    site.finish(job)
    assert (site.log(job), site.account(job, "Account,QOS")) == ("physics high\n", "physics|high")
    assert BAD_ACCOUNT in site.refusal("sbatch -p p1 --qos=normal --wrap true")

    site.submit(flags="-H -A PHYSICS --qos=Normal")
    assert site.out("squeue -h -A Physics -q NORMAL -o %a,%q") == "physics,normal"


def test_an_association_may_be_for_one_partition(site):
    change(site, f"add user {ME} Account=arts Partition=p1")
    assert "but not in main" in site.refusal("sbatch -A arts --wrap true")
    assert site.finish(site.submit(flags="-A arts -p p1")) == "COMPLETED|0:0"


def test_what_has_jobs_is_not_deleted(site):
    change(site, f"add user {ME} Account=physics QOS=high")
    job = site.submit(flags="-H -A physics")
    for what in ("account science", f"user {ME} account=physics", "qos high"):
        assert site.refusal(f"sacctmgr -i delete {what}").endswith(f"before remove: {job}\n")
    site.run("scancel", job)
    change(site, "delete account science")
    assert rows(site, "user nobody") == rows(site, "account physics") == []


def test_a_limit_that_will_not_hold_is_named(start):
    cluster = start(SMALL_SITE + "AccountingStorageEnforce=associations\n")
    assert "MaxJobs is kept, but will not hold" in cluster.run(
        "sacctmgr -i add account a MaxJobs=1").stderr


@needs_root
def test_a_job_moves_only_to_its_own_users_accounts(site):
    job = site.submit(flags="-H", **NOBODY)
    assert "nobody is not a user of root" in site.refusal(f"scontrol update job={job} Account=root")
    change(site, "add user nobody Account=arts QOS+=high")
    site.run(f"scontrol update job={job} Account=Arts QOS=high")
    assert site.out("squeue -h -o %a,%q") == "arts,high"


@needs_root
def test_a_coordinator_rules_beneath_their_account(site):
    change(site, "modify account science set MaxJobs=4", "add user root Account=physics,arts")
    theirs, other = site.submit(flags="-H -A physics"), site.submit(flags="-H -A arts")
    assert "denied" in site.refusal("sacctmgr -i add account hep Parent=physics", **NOBODY)
    change(site, "add coordinator Account=science Names=nobody")
    change(site, "add account hep Parent=physics MaxJobs=4", "add user daemon Account=hep",
           "delete user daemon", **NOBODY)
    for command in ("modify account hep set MaxJobs=5", "modify account science set MaxJobs=-1",
                    "modify account hep set QOS+=high", "modify account hep set Priority=1",
                    "modify account hep set Parent=arts", "modify account hep set RawUsage=0",
                    "modify account hep set GuaranteedTRES=cpu=1", "add user daemon Account=arts",
                    "modify user nobody set AdminLevel=Operator", "add qos mine",
                    "delete account science", "add coordinator Account=arts Names=nobody"):
        assert "permission denied" in site.refusal(f"sacctmgr -i {command}", **NOBODY), command

    assert "denied" in site.refusal(f"scontrol update job={theirs} StdOut=/tmp/x", **NOBODY)
    assert "denied" in site.refusal("scancel", other, **NOBODY)
    site.run("scancel", theirs, **NOBODY)
    assert (site.state(theirs), site.state(other)) == ("CANCELLED", "PENDING")


@needs_root
def test_admin_level_gives_a_role(site):
    drain = "scontrol update node=n1 State=DRAIN Reason=fan"
    assert "only an operator" in site.refusal(drain, **NOBODY)
    change(site, "modify user nobody set AdminLevel=Operator")
    site.run(drain, **NOBODY)
    assert "only an administrator" in site.refusal(
        "sacctmgr -i modify user nobody set AdminLevel=Admin", **NOBODY)


def test_a_description_cannot_add_a_parsable_field(cluster):
    cluster.run("sacctmgr -i add account lab Description=a|b")
    assert cluster.out("sacctmgr -nP show account lab format=Account,Descr") == "lab|a\\x7cb"

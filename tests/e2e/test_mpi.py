"""MPI start-up: real MPI libraries and PMI clients, under srun and under their own launchers."""

import os
import pwd
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PATIENCE, ROOT, until
from users import needs_root

CLIENTS = ROOT / "tests/clients"
SITE = """\
ClusterName=mpi
KillWait=2
DefMemPerCPU=1024
NodeName=n[1-4] CPUs=16 RealMemory=32768
PartitionName=main Nodes=ALL Default=YES
"""
# Traffic stays on loopback, and ranks that outnumber the CPUs give way to each other.
SETTINGS = {
    "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader,tcp", "OMPI_MCA_osc": "^ucx",
    "OMPI_MCA_btl_tcp_if_include": "lo", "OMPI_MCA_if_base_do_not_resolve": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1", "UCX_TLS": "self,sm",
}
BUILDS = {
    "pmix": "mpicc.openmpi mpi_ranks.c",
    "pmi2": "mpicc.mpich mpi_ranks.c",
    "pmix_client": "cc pmix_client.c $(pkg-config --cflags --libs pmix)",
    "pmi2_client": "cc pmi2_client.c -lpmi2",
}
both_kinds = pytest.mark.parametrize("kind", ["pmix", "pmi2"])


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    directory = tmp_path_factory.mktemp("mpi")

    def program(name):
        if not (directory / name).exists():
            subprocess.run(f"{BUILDS[name]} -o {directory / name}", shell=True, cwd=CLIENTS,
                           check=True)
        return directory / name

    return program


@pytest.fixture
def site(start, build):
    """site("pmix") is a cluster with that program in its working directory."""
    def with_programs(*names, conf=""):
        cluster = start(SITE + conf)
        cluster.env.update(SETTINGS)
        for name in names:
            shutil.copy(build(name), cluster.work)
        return cluster

    return with_programs


def lines(text):
    return sorted(text.splitlines(), key=lambda line: int(line.split()[0]))


def expected(neighbours):
    """What mpi_ranks prints, given how many ranks share the node of each."""
    size = len(neighbours)
    return [f"{rank} {size} {size * (size - 1) // 2} {count}"
            for rank, count in enumerate(neighbours)]


def server_of(task):
    """The berth-pmi beside a task."""
    shepherd = subprocess.check_output(["ps", "-o", "ppid=", "-p", str(task)], text=True).strip()
    return int(subprocess.check_output(["pgrep", "-P", shepherd, "-x", "berth-pmi"]))


@pytest.mark.parametrize("mode", ["openmpi-mpirun", "openmpi-pmix", "mpich-pmi2", "mpich-mpiexec"])
def test_every_launcher_starts_one_world(site, mode):
    cluster = site()
    result = cluster.run(CLIENTS / "mpi_hello.sh", mode, env={"CHECK_DIR": str(cluster.work)},
                         status=None)
    assert result.stdout == f"ok: {mode}\nPASS\n"


@both_kinds
def test_ranks_know_their_neighbours_in_any_layout(site, kind):
    cluster = site(kind)
    for flags, neighbours in [("-n1", [1]), ("-N1 -n3", [3, 3, 3]),
                              ("-N3 -n5 -m cyclic", [2, 2, 1, 2, 2])]:
        assert lines(cluster.out(f"srun --mpi={kind} {flags} ./{kind}")) == expected(neighbours)


def test_the_libraries_own_launchers_follow_an_uneven_job(site):
    cluster = site("pmix", "pmi2")
    env = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
           "OMPI_MCA_btl": "self,tcp", "OMPI_MCA_oob_tcp_if_include": "lo"}
    for launch in ["mpirun.openmpi --bind-to none ./pmix",
                   "mpiexec.mpich -localhost 127.0.0.1 ./pmi2"]:
        job = cluster.submit(f"{launch} 2>errors", "-N3 -n4", env=env)
        assert cluster.finish(job) == "COMPLETED|0:0", (cluster.work / "errors").read_text()
        assert lines(cluster.log(job)) == expected([2, 2, 1, 1])


def test_sixty_four_ranks(site):
    cluster = site("pmix", "pmi2_client")
    assert lines(cluster.out("srun --mpi=pmix_v4 -N4 -n64 ./pmix")) == expected([16] * 64)
    assert lines(cluster.out("srun --mpi=pmi2 -N4 -n64 ./pmi2_client")) == [
        f"{rank} 64 2.0 (vector,(0,4,16)) a={(rank + 1) % 64};b a={rank // 16 * 16};b"
        for rank in range(64)]


def test_pmix_keys_fences_and_direct_modex(site):
    cluster = site("pmix_client")
    output = lines(cluster.out("srun --mpi=pmix -N3 -n5 -m cyclic ./pmix_client"))
    places, directories = zip(*(line.rsplit("; ", 1) for line in output))
    assert places == (
        "0 of 5 on n1=0 of 3, local 0 of 2 in 0,3; next on n2",
        "1 of 5 on n2=1 of 3, local 0 of 2 in 1,4; next on n3",
        "2 of 5 on n3=2 of 3, local 0 of 1 in 2; next on n1",
        "3 of 5 on n1=0 of 3, local 1 of 2 in 0,3; next on n2",
        "4 of 5 on n2=1 of 3, local 1 of 2 in 1,4; next on n1",
    )
    assert len(set(directories)) == 3 and not any(map(os.path.exists, directories))


@both_kinds
def test_abort_ends_the_step_with_its_code(site, kind):
    result = site(kind).run(f"srun --mpi={kind} -N2 -n4 ./{kind} abort", status=42)
    assert "srun: error: n2: task 3 aborted the step with code 42" in result.stderr


def test_an_abort_message_stays_text(site):
    message = site("pmi2_client").refusal("srun", "--mpi=pmi2", "-n2", "./pmi2_client", "a;\x1b[2J")
    assert "task 0 aborted the step with code 1: a;\\x1b[2J\n" in message


@both_kinds
def test_no_rank_waits_for_ever_for_one_that_has_gone(site, kind):
    cluster = site(kind)
    early = f"sh -c '[ $SLURM_PROCID = 1 ] || exec ./{kind}'"
    runs = {
        f"-N2 -n2 ./{kind} crash": " failed before MPI_Finalize",
        f"-N2 -n2 {early}": " ended before MPI_Init",
        f"-N1 -n2 {early}": " ended before MPI_Init",
    }
    started = [cluster.spawn(f"srun --mpi={kind} {run}") for run in runs]
    for srun, message in zip(started, runs.values()):
        errors = srun.communicate(timeout=PATIENCE)[1]
        assert srun.returncode != 0 and (message in errors or "aborted the step" in errors)


def test_a_fence_does_not_wait_for_a_rank_that_left_cleanly(site):
    cluster = site("pmix_client")
    talk = """say() { echo "$1" >&$PMI_FD; read -u $PMI_FD; }; say 'cmd=init pmi_version=1'
              [ $PMI_RANK = 1 ] && say cmd=finalize || say cmd=barrier_in"""
    started = [cluster.spawn("srun", "--mpi=pmi2", "-N1", "-n2", "bash", "-c", talk),
               cluster.spawn("srun --mpi=pmix -N2 -n2 ./pmix_client leave")]
    for srun in started:
        assert "has ended, and others wait for it in a fence" in srun.communicate(None, PATIENCE)[1]
        assert srun.returncode != 0


def test_a_rank_is_left_to_finish_while_nobody_waits(site):
    cluster = site("pmi2")
    plain = cluster.spawn("srun --mpi=pmix -n2 sh -c '[ $SLURM_PROCID = 0 ] && exit 3; sleep 3'")
    assert lines(cluster.out("srun --mpi=pmi2 -N2 -n2 ./pmi2 linger")) == expected([1, 1])
    assert "Terminating" not in plain.communicate(timeout=PATIENCE)[1] and plain.returncode == 3


def test_nonsense_on_pmi_fd_ends_the_step_with_its_cause(site):
    message = site().refusal("srun --mpi=pmi2 bash -c 'echo hello >&$PMI_FD; sleep 100'")
    assert "what it wrote to PMI_FD is not PMI: 'hello' is not of the form KEY=VALUE" in message


def test_the_kind_comes_from_the_option_the_environment_or_the_site(site):
    cluster = site(conf="MpiDefault=pmix_v3\n")
    tell = "sh -c 'echo ${PMI_FD:+pmi2}${PMIX_RANK:+pmix}'"
    assert cluster.out(f"srun {tell}") == "pmix"
    assert cluster.out(f"srun {tell}", env={"SLURM_MPI_TYPE": "pmi2"}) == "pmi2"
    assert cluster.out(f"srun --mpi=none {tell}", env={"SLURM_MPI_TYPE": "pmi2"}) == ""
    assert cluster.out(f"srun srun --overlap --mpi=none {tell}") == ""
    assert cluster.finish(cluster.submit("sbcast $0 copy")) == "COMPLETED|0:0"
    assert cluster.out("srun --mpi=list").split()[4:7] == ["none", "pmi2", "pmix"]
    assert "Invalid MPI type 'lam'" in cluster.refusal("srun --mpi=lam true")
    assert "MpiDefault = pmix " in " ".join(cluster.out("scontrol show config").split())


def test_a_server_that_cannot_start_fails_the_step(site):
    message = site().refusal("srun --mpi=pmix -N2 true", env={"PMIX_MCA_gds": "no_such_part"})
    assert "--mpi=pmix: libpmix cannot start its server" in message


@needs_root
def test_the_server_is_the_users_and_its_files_go_even_if_it_is_killed(site):
    cluster = site()
    nobody = pwd.getpwnam("nobody")
    script = "trap '' USR1; echo $$ $PMIX_SERVER_TMPDIR; read line"
    srun = cluster.spawn("srun", "--mpi=pmix", "sh", "-c", script, stdin=subprocess.PIPE,
                         user=nobody.pw_uid, group=nobody.pw_gid)
    task, directory = srun.stdout.readline().split()
    server = server_of(task)
    assert Path(f"/proc/{server}").stat().st_uid == Path(directory).stat().st_uid == nobody.pw_uid
    assert Path(directory).stat().st_mode & 0o777 == 0o700

    cluster.run("scancel --signal=USR1 1.0")
    until(lambda: "ShdPnd:\t0000000000000200" in Path(f"/proc/{server}/status").read_text(),
          "the server to hold the signal off")
    os.kill(server, signal.SIGKILL)
    srun.communicate("\n", timeout=PATIENCE)
    assert srun.returncode == 0 and not os.path.exists(directory)


@both_kinds
def test_fences_survive_the_death_of_every_daemon(site, kind):
    cluster = site(kind)
    job = cluster.submit(f"srun --mpi={kind} ./{kind} gates 2>errors",
                         "-N2 --ntasks-per-node=2 -w n[1-2]")
    for gate in "init", "finalize":
        until(lambda: len(list(cluster.work.glob(f"{gate}.*"))) == 4, f"all to come to {gate}")
        for daemon in "controller", "n1", "n2":
            cluster.kill(daemon)
        (cluster.work / f"{gate}.open").touch()
        cluster.up()
    assert cluster.finish(job) == "COMPLETED|0:0", (cluster.work / "errors").read_text()
    assert lines(cluster.log(job)) == expected([2] * 4)


@both_kinds
def test_the_parts_of_a_heterogeneous_step_are_one_world(site, kind):
    cluster = site(kind)
    output = cluster.out(f"srun --mpi={kind} -w n1 -n2 ./{kind} : -w n[2-3] -n2 -c2 ./{kind}")
    assert lines(output) == expected([2, 2, 1, 1])


@both_kinds
def test_each_part_is_an_application(site, kind):
    parts = [f"{where} ./{kind} app" for where in ("-w n1 -n2", "-w n[1-2] -n3", "-w n3 -n1")]
    output = site(kind).out(f"srun --mpi={kind} " + " : ".join(parts))
    assert lines(output) == ["0 0", "1 0", "2 1", "3 1", "4 1", "5 2"]


def test_parts_that_share_a_host_are_neighbours(site):
    output = site("pmix").out("srun --mpi=pmix -w n1 -n2 ./pmix : -w n1 -n3 ./pmix")
    assert lines(output) == expected([5] * 5)

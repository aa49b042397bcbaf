"""What a step gets of its job, for each way of asking."""

import shlex

import pytest


def in_job(cluster, flags, script):
    job = cluster.out("sbatch", "--wait", "--parsable", *shlex.split(flags), "--wrap", script,
                      status=None)
    return cluster.log(job)


@pytest.mark.parametrize("job, step, tasks", [
    ("-n2", "-O -n7", 7),
    ("-O -n9 -N1", "", 9),
    ("-c4 -G2", "--ntasks-per-gpu=2", 4),
    ("-c4 -G2", "--ntasks-per-gpu=2 -G1", 2),
    ("-N2 -c4 --gres=gpu:2", "--ntasks-per-gpu=1", 4),
    ("-N2 -c4 --gres=gpu:2", "--ntasks-per-gpu=3 --gres=gpu:1", 6),
    ("-N2 -G4 --ntasks-per-gpu=2", "-N1", 4),
    ("--exclusive --gres=gpu:1 --cpus-per-gpu=4 --mem-per-gpu=7G", "", 1),
    ("--gpus=0.5 --cpus-per-gpu=2 --mem-per-gpu=1001", "", 1),
])
def test_how_many_tasks_start(cluster, job, step, tasks):
    assert in_job(cluster, job, f"srun {step} echo x") == "x\n" * tasks


@pytest.mark.parametrize("step, said", [
    ("-n3", "More processors requested than permitted"),
    ("--gres=gpu:3", "--gres=gpu:3"),
    ("--mem-per-gpu=2G -G2", "--mem-per-gpu=2048 --gpus=2"),
    ("--cpus-per-gpu=3", "--cpus-per-gpu=3"),
    ("-C h100", "nodes that job 1 does not have"),
    ("-C '[a100*1]'", "cannot have counts or brackets"),
])
def test_a_step_cannot_have_more_than_its_job(cluster, step, said):
    log = in_job(cluster, "-n2 -G2 -w n1", f"srun {step} echo started")
    assert said in log and "started" not in log


def test_a_constraint_chooses_among_the_jobs_nodes(cluster):
    assert in_job(cluster, "-N2", "srun -N1 -C h100 printenv SLURMD_NODENAME") == "n2\n"
    assert cluster.out("srun -N2 -C [a100*1&h100*1] echo x") == "x\nx"


def test_options_for_a_whole_job_draw_a_warning(cluster):
    log = in_job(cluster, "", "srun --mincpus=3 --tmp=1T true")
    assert "--mincpus has no effect inside job" in log and "--tmp has no effect inside job" in log


def test_the_size_of_a_plane_may_come_from_a_variable(cluster):
    out = cluster.out("srun -l -N2 -n8 -m plane printenv SLURM_NODEID",
                      env={"SLURM_DIST_PLANESIZE": "2"})
    assert "".join(line[-1] for line in sorted(out.splitlines())) == "00110011"


@pytest.mark.parametrize("flags, room", [
    ("", "1"), ("-c4", "1"), ("--mincpus=3", "3"), ("-N2 --exclusive", "4(x2)"),
    ("--exclusive -c2", "2"), ("--exclusive -n1", "1"), ("-G1 --cpus-per-gpu=2", "2"),
])
def test_mpirun_is_told_how_many_ranks_fit(cluster, flags, room):
    assert in_job(cluster, flags, "printenv SLURM_TASKS_PER_NODE") == room + "\n"


def test_a_step_sees_what_the_script_made_of_an_exported_variable(cluster):
    script = "export A=2; srun printenv A; srun --export=ALL,A=1 printenv A"
    assert in_job(cluster, "--export=ALL,A=1", script) == "2\n1\n"

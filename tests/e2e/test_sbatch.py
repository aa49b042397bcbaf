"""sbatch: where a script comes from, what goes along with it, and what is printed."""

import getpass
import re
import subprocess

from harness import until


def run_job(cluster, *arguments, **options):
    """Submit, wait for the end, and return the job's output."""
    return cluster.log(cluster.out("sbatch", "--wait", "--parsable", *arguments, **options))


def test_a_script_comes_from_a_file_the_path_or_standard_input(cluster):
    script = '#!/bin/sh\n#SBATCH -c 2\necho "$SLURM_JOB_NAME $SLURM_CPUS_PER_TASK $#$1"\n'
    (cluster.work / "bin").mkdir()
    (cluster.work / "bin/job.sh").write_text(script)
    path = {"PATH": f"{cluster.env['PATH']}:{cluster.work}/bin"}

    assert run_job(cluster, "bin/job.sh", "-c 3") == "job.sh 2 1-c 3\n"
    assert run_job(cluster, "job.sh", env=path) == "job.sh 2 0\n"
    assert run_job(cluster, input=script) == "sbatch 2 0\n"
    assert run_job(cluster, "-c3", "/dev/stdin", ":", input=script) == "stdin 3 1:\n"
    assert "Unable to open file job.sh" in cluster.refusal("sbatch job.sh")
    assert "Is a directory" in cluster.refusal("sbatch bin")


def test_the_script_is_copied_at_submission(cluster):
    script = cluster.work / "job.sh"
    script.write_text("#!/bin/sh\necho original\n")
    job = cluster.out("sbatch --parsable --hold job.sh")
    script.unlink()
    assert cluster.show("job", job)["Command"] == str(script)
    cluster.run("scontrol", "release", job)
    cluster.finish(job)
    assert cluster.log(job) == "original\n"


def test_the_id_is_the_last_word_of_both_streams(cluster):
    merged = cluster.out("sbatch -H --gpu-freq=high --wrap true", stderr=subprocess.STDOUT)
    assert re.fullmatch(r"sbatch: warning: --gpu-freq .*\nSubmitted batch job 1", merged)
    assert cluster.out("sbatch -H -M small --wrap true") == "Submitted batch job 2 on cluster small"
    assert cluster.out("sbatch -H -M all --parsable --wrap true") == "3;small"
    assert cluster.out("sbatch -H --quiet --wrap true") == ""
    assert "elsewhere" in cluster.refusal("sbatch -M elsewhere --wrap true")


def test_wait_gives_the_jobs_status(cluster):
    cluster.run("sbatch", "--wait", "--wrap", "exit 42", status=42)
    cluster.run("sbatch", "--wait", "--wrap", "kill -9 $$", status=1)
    cluster.run("sbatch", "--wait", "-a", "0-3", "--wrap", "exit $SLURM_ARRAY_TASK_ID", status=3)


def test_wait_outlasts_the_controller_and_reports_a_cancellation(cluster):
    with cluster.spawn("sbatch --wait --parsable --hold --wrap true") as waiting:
        job = waiting.stdout.readline().strip()
        cluster.kill("controller")
        cluster.up()
        cluster.run("scancel", job)
        assert waiting.wait() == 1
        assert waiting.stderr.read() == ""


def test_export_chooses_the_variables(cluster):
    def seen(*flags):
        return run_job(cluster, *flags, "--wrap", 'echo "${A-no} ${B-no} ${HOME:+home}"',
                       env={"A": "a\n1", "B": "b"})

    (cluster.work / "variables").write_bytes(b"B=from file\0HOME=/\0")
    assert seen() == "a\n1 b home\n"
    assert seen("--export=NONE") == "no no home\n"
    assert seen("--export=B") == "no b home\n"
    assert seen("--export=ALL,A=new") == "new b home\n"
    assert seen("--export-file=variables") == "no from file home\n"


def test_the_umask_limits_and_directory_go_along(cluster):
    (cluster.work / "sub").mkdir()
    cluster.run("sh", "-c", "umask 027; ulimit -Sn 321; "
                            "sbatch -W -D sub -o out --wrap 'umask; ulimit -Sn; pwd'")
    assert (cluster.work / "sub/out").read_text() == f"0027\n321\n{cluster.work}/sub\n"


def test_a_missing_log_directory_is_created(cluster):
    job = cluster.submit("echo out; echo err >&2", "-W -J x -o logs/%x/%j.out -e logs/%4j.err")
    assert (cluster.work / f"logs/x/{job}.out").read_text() == "out\n"
    assert (cluster.work / f"logs/{job:04}.err").read_text() == "err\n"


def test_a_held_singleton_is_judged_at_its_release(cluster):
    held = cluster.submit(flags="-H -J same -d singleton")
    other = cluster.submit("sleep 600", "-J same")
    cluster.reach(other, "RUNNING")
    cluster.run("scontrol", "release", held)
    assert cluster.show("job", held)["Reason"] == "Dependency"
    cluster.run("scancel", other)
    assert cluster.finish(held) == "COMPLETED|0:0"


def test_components_on_the_command_line(cluster):
    output = run_job(cluster, "--gres=gpu:h100:1", ":", "--gres=gpu:a100:1", "--wrap",
                     "echo $SLURM_JOB_NODELIST_HET_GROUP_0 $SLURM_JOB_NODELIST_HET_GROUP_1")
    assert output == "n2 n1\n"


def test_test_only_submits_nothing(cluster):
    result = cluster.run("sbatch --test-only -c2 -C h100 --wrap true")
    assert re.fullmatch(r"sbatch: Job \d+ to start at \S+ using 2 processors on nodes n2 "
                        r"in partition main\n", result.stderr)
    assert result.stdout + cluster.out("squeue -h -t all") == ""


def test_a_refusal_says_why_and_submits_nothing(cluster):
    big = "#!/bin/sh\n" + "# filler\n" * 500_000
    assert "4194304" in cluster.refusal("sbatch", input=big)
    assert "limit" in cluster.refusal("sbatch /dev/zero")
    assert "nowhere" in cluster.refusal("sbatch -p nowhere --wrap true")
    assert "gpu" in cluster.refusal("sbatch --gres=gpu:3 --wrap true")
    assert "\\x1b" in cluster.refusal("sbatch", "--time=\x1b[2J", "--wrap", "true")
    assert cluster.out("squeue -h -t all") == ""


def test_verbose_says_where_each_option_came_from(cluster):
    result = cluster.run("sbatch -v -H -t 5", env={"SBATCH_JOB_NAME": "x"},
                         input="#!/bin/sh\n#SBATCH -t 9 -c 2\n")
    for line in "--time=5 (command line)", "--job-name=x (SBATCH_JOB_NAME)", "=2 (stdin:2)":
        assert line in result.stderr
    assert "--time=9" not in result.stderr


def test_a_job_submitted_from_a_job_has_its_own_shape(cluster):
    inner = "echo ${SLURM_NTASKS-none} $SLURM_JOB_NAME; srun echo once"
    (cluster.work / "inner.sh").write_text(f"#!/bin/sh\n{inner}\n")
    cluster.submit("sbatch -o inner.out inner.sh", "-n3 --mem=1G -J outer")
    out = cluster.work / "inner.out"
    until(lambda: out.exists() and not cluster.out("squeue -h"))
    assert out.read_text() == "none inner.sh\nonce\n"


def test_sruns_flags_beat_the_jobs_variables(cluster):
    flags = ["", "-n1", "-N1", "--ntasks-per-node=1", "-w n2"]
    script = "; ".join(f"echo $(srun {each} printenv SLURMD_NODENAME | sort)" for each in flags)
    for shape in "-n4", "--ntasks-per-node=2":
        assert run_job(cluster, "-N2", shape, "--wrap", script).splitlines() == [
            "n1 n1 n2 n2", "n1", "n1 n1", "n1 n2", "n2 n2"]


def test_the_berth_program_dispatches(cluster):
    assert cluster.out("berth sbatch --version").startswith("slurm 22.05")
    assert "--gpus-per-node" in cluster.out("berth help sbatch")
    assert "did you mean 'sbatch'" in cluster.refusal("berth sbtach")
    with open("/dev/full", "w") as full:
        assert "No space left" in cluster.refusal("sbatch -H --wrap true", stdout=full)


def test_the_owner_of_an_emulated_cluster_has_an_account(cluster):
    assert run_job(cluster, "--wrap", "echo $SLURM_JOB_ACCOUNT") == getpass.getuser() + "\n"
    assert run_job(cluster, "-A", "chem", "--wrap", "echo $SLURM_JOB_ACCOUNT") == "chem\n"


def test_a_least_time_cannot_pass_the_limit(cluster):
    assert "Invalid time-min" in cluster.refusal("sbatch -t1 --time-min=5 --wrap true")


def test_components_end_with_the_first(cluster):
    result = cluster.run("sbatch -H --parsable -t5 : -t10 --wrap true")
    assert "share one --time" in result.stderr
    assert cluster.out("squeue -h -o %l").split() == ["5:00", "5:00"]


def test_the_wait_for_switches_may_come_from_a_variable(cluster):
    env = {"SBATCH_WAIT4SWITCH": "10"}
    job = cluster.submit("true", "-H --switches=1", env=env)
    assert cluster.show("job", job)["Switches"] == "1@00:10:00"
    assert "SBATCH_WAIT4SWITCH has no effect" in cluster.run("sbatch --wrap true", env=env).stderr


def test_a_job_that_cannot_write_its_log_says_why_elsewhere(cluster):
    result = cluster.run("sbatch -W --parsable -o /proc/none/log --wrap true", status=1)
    assert "/proc/none/log" in result.stderr
    assert "/proc/none/log" in cluster.account(int(result.stdout), "Reason")


def test_a_script_with_no_end_is_refused_by_the_limits_name(cluster):
    assert "max_script_size" in cluster.refusal("sbatch /dev/zero")
    with open("/dev/zero") as zeros:
        assert "max_script_size" in cluster.refusal("sbatch", stdin=zeros)

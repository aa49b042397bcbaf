"""The programs are replaced on the disk, as a package manager does it, while jobs run."""

import os
import shutil
import signal
from pathlib import Path

from harness import BIN, SMALL_SITE, Cluster, is_alive, until


def install(prefix):
    """Each file is a new one, renamed over the old."""
    for program in BIN.iterdir():
        shutil.copy(program, prefix / "new", follow_symlinks=False)
        (prefix / "new").rename(prefix / program.name)


def restart(cluster, daemon):
    pid = cluster.pid(daemon)
    assert os.readlink(f"/proc/{pid}/exe").endswith("(deleted)")
    os.kill(pid, signal.SIGTERM)
    until(lambda: not is_alive(pid), f"{daemon} to stop")
    cluster.up()
    assert Path(f"/proc/{cluster.pid(daemon)}/exe").resolve().exists()


def test_jobs_run_on_and_new_ones_start_at_each_stage(scratch):
    prefix = scratch / "bin"
    prefix.mkdir()
    install(prefix)
    cluster = Cluster(scratch / "site", SMALL_SITE + "JobSubmitPlugins=lua\n")
    cluster.env["PATH"] = f"{prefix}:/usr/bin:/bin"
    filter_script = cluster.conf.with_name("job_submit.lua")
    filter_script.write_text("function slurm_job_submit() end function slurm_job_modify() end")
    (cluster.work / "talk").write_text(
        "touch $1.$SLURM_PROCID; until [ -e go ]; do sleep 0.05; done; echo done\n")
    cluster.up()
    try:
        job = cluster.submit("srun sh talk batch; srun echo next; exit 5", "-N2")
        waiting = cluster.submit(flags=f"-d afternotok:{job}")
        with cluster.spawn("srun -N2 sh talk live") as srun:
            until(lambda: len(list(cluster.work.glob("[bl]*.[01]"))) == 4, "every task to start")
            install(prefix)
            for daemon in "controller", "n1", "n2", None:
                assert cluster.out("srun -N2 --mpi=pmi2 echo new") == "new\nnew"
                cluster.run("sbatch --wait -N2 --wrap 'sbcast talk copy.$SLURM_JOB_ID'")
                if daemon:
                    restart(cluster, daemon)
            (cluster.work / "go").touch()
            assert (srun.communicate()[0], srun.returncode) == ("done\ndone\n", 0)
        assert cluster.finish(job) == "FAILED|5:0"
        assert cluster.log(job) == "done\ndone\nnext\nnext\n"
        assert cluster.finish(waiting) == "COMPLETED|0:0"
    finally:
        cluster.down()

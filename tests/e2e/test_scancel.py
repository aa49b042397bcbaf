"""scancel: which jobs it takes, and where its signals go."""

from harness import until

# The script and its one step each note the USR1 signals that they get, until `stop` appears.
LISTENER = """\
#!/bin/bash
listen() { trap "echo $1 >> heard" USR1; touch $1.ready; until [ -e stop ]; do sleep 0.05; done; }
export -f listen
srun bash -c 'listen step' &
listen script
wait
"""


def queued(cluster):
    return cluster.out("squeue -h -r -o %i").split()


def test_jobs_are_named_by_id_or_task(cluster):
    first, second = cluster.submit(flags="-H"), cluster.submit(flags="-H")
    array = cluster.submit(flags="-H -a 0-5")
    cluster.run(f"scancel {first},{second} {array}_1 {array}_[3-4]")
    assert sorted(queued(cluster)) == [f"{array}_{task}" for task in (0, 2, 5)]
    cluster.run("scancel", array)
    assert queued(cluster) == []
    assert cluster.account(first, "State").startswith("CANCELLED by ")


def test_a_job_that_is_gone_is_no_error(cluster):
    job = cluster.submit(flags="--wait")
    result = cluster.run("scancel", job, 99999)
    assert result.stdout + result.stderr == ""
    assert "job id 99999: Invalid job id" in cluster.run("scancel -v 99999").stderr
    assert "job id 99999: Invalid job id" in cluster.refusal("scancel -s USR1 99999")
    assert cluster.state(job) == "COMPLETED"


def test_a_job_must_pass_every_filter(cluster):
    running = cluster.submit("sleep 600", "-J a -w n2")
    held = [cluster.submit(flags=f"-H {flags}") for flags in ("-J a", "-J b", "-J c --wckey k")]
    cluster.reach(running, "RUNNING")

    for flags in f"-n b {running}", "-w n1", "-n a -A nobody", "-u 54321":
        cluster.run(f"scancel {flags}")
    assert len(queued(cluster)) == 4
    cluster.run("scancel --me --jobname a -t PD -p main")
    cluster.run("scancel", env={"SCANCEL_WCKEY": "k"})
    assert sorted(queued(cluster)) == [str(running), str(held[1])]
    cluster.run("scancel -w n[1-2]")
    until(lambda: queued(cluster) == [str(held[1])])


def test_a_mistake_cancels_nothing(cluster):
    job = cluster.submit(flags="-H")
    for arguments, cause in [("", "No job identification"), ("--me -n ''", "--name is empty"),
                             (f"{job} x", "Invalid job id x"), ("-t done", "Invalid job state"),
                             ("-u no-such-user", "Invalid user"), (f"{job} --al", "unrecognized"),
                             (f"-s NOPE {job}", "not a signal"), (f"{job} -s", "requires an arg"),
                             (f"-M other {job}", "other"), (f"-s USR1 {job}", "pending")]:
        assert cause in cluster.refusal(f"scancel {arguments}")
    assert cluster.state(job) == "PENDING"


def test_interactive_asks_about_each_job(cluster):
    jobs = [cluster.submit(flags=f"-H -J {name}") for name in "abc"]
    asked = cluster.out("scancel -i --me", input="n\nwhat?\ny\n")
    assert asked.startswith(f"Cancel job_id={jobs[0]} name=a partition=main [y/n]? ")
    assert asked.count("name=b") == 2
    assert sorted(queued(cluster)) == [str(jobs[0]), str(jobs[2])]


def start_listener(cluster):
    job = cluster.out("sbatch --parsable", input=LISTENER)
    until(lambda: len(list(cluster.work.glob("*.ready"))) == 2, "the traps to be set")
    return job


def test_a_signal_goes_to_the_steps_or_to_the_script(cluster):
    job = start_listener(cluster)
    heard = cluster.work / "heard"
    heard.touch()
    expected = []
    for arguments, who in [(f"{job} --signal USR1", "step"), (f"-b -s SIGUSR1 {job}", "script"),
                           (f"-s 10 {job}.0", "step"), (f"-s usr1 {job}.batch", "script")]:
        cluster.run(f"scancel {arguments}")
        expected.append(who)
        until(lambda: len(heard.read_text().split()) >= len(expected), arguments)
    (cluster.work / "stop").touch()
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert heard.read_text().split() == expected


def test_a_full_signal_reaches_the_scripts_children(cluster):
    job = cluster.submit("trap : USR1; sh -c 'touch ready; exec sleep 600'; echo $?")
    until((cluster.work / "ready").exists)
    cluster.run(f"scancel --full -s USR1 {job}")
    assert cluster.finish(job) == "COMPLETED|0:0"
    assert cluster.log(job).endswith("138\n")


def test_cancelling_a_step_leaves_the_job(cluster):
    job = start_listener(cluster)
    cluster.run(f"scancel {job}.0")
    until(lambda: cluster.out(f"sacct -nP -j {job}.0 -o State").startswith("CANCELLED"))
    assert cluster.state(job) == "RUNNING"
    cluster.run(f"scancel -s KILL {job}")
    assert cluster.finish(job).startswith("CANCELLED")

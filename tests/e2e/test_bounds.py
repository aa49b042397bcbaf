"""Each stated limit: just under it works, far over it is refused by name, and a site can raise it.

Every command and daemon runs under a cap on its memory and on its CPU time.
"""

import resource

import pytest

from harness import IS_SANITIZED, SMALL_SITE, Cluster
from marks import left_to

MIB = 1 << 20
heavy = left_to("test-bounds")


def cap(mib, seconds):
    """The sanitizer maps terabytes, so its builds are held to the time alone."""
    resource.setrlimit(resource.RLIMIT_CPU, (seconds * (10 if IS_SANITIZED else 1),) * 2)
    if not IS_SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (mib * MIB,) * 2)


class Capped(Cluster):
    mib, seconds = 512, 10

    def spawn(self, *command, **options):
        return super().spawn(*command, preexec_fn=lambda: cap(self.mib, self.seconds), **options)

    def refusal(self, *command, **options):
        result = self.run(*command, status=None, **options)
        assert result.returncode > 0, f"{command} was not refused: {result.returncode}"
        return result.stdout + result.stderr

    def set(self, settings):
        self.conf.write_text(SMALL_SITE + settings + "\n")
        self.run("scontrol reconfigure")

    def check(self, text):
        self.conf.write_text(text)
        return "berth", "check", "--conf", self.conf


@pytest.fixture
def files(scratch):
    return Capped(scratch, SMALL_SITE)


@pytest.fixture
def site(files):
    files.up()
    yield files
    files.down()


def script(site, size):
    path = site.work / "script"
    path.write_text("#!/bin/sh\necho ran; exit\n")
    with open(path, "a") as file:
        file.write("#" * (min(size, 16 * MIB) - file.tell()))
        file.truncate(size)
    return "sbatch", "--parsable", path


def test_a_script(site):
    assert site.finish(job := site.out(*script(site, 4 * MIB))) == "COMPLETED|0:0"
    assert site.log(job) == "ran\n"
    for size in 4 * MIB + 1, 16 * MIB, 4096 * MIB:
        assert "max_script_size" in site.refusal(*script(site, size))
    assert "max_script_size" in site.refusal("sh", "-c", "(echo '#!/bin/sh'; yes) | sbatch")
    site.set("SchedulerParameters=max_script_size=16M")
    assert site.finish(site.out(*script(site, 16 * MIB))) == "COMPLETED|0:0"


def environment(site, size):
    """From a file, since the kernel would not pass so much to sbatch."""
    with open(site.work / "variables", "w") as file:
        for number in range(min(size, 16 * MIB) // 65536):
            file.write(f"V{number:03}=".ljust(65535, "x") + "\0")
        file.truncate(size)
    return "sbatch", "--parsable", "--export-file=variables", "--wrap", "echo ${#V030}"


def test_an_environment(site):
    assert site.finish(job := site.out(*environment(site, 2 * MIB - 65536))) == "COMPLETED|0:0"
    assert site.log(job) == "65530\n"
    for size in 2 * MIB + 65536, 16 * MIB, 4096 * MIB:
        assert "MaxEnvironmentSize" in site.refusal(*environment(site, size))
    site.set("MaxEnvironmentSize=4M")
    job = site.out("prlimit", f"--stack={32 * MIB}", *environment(site, 3 * MIB))
    assert site.finish(job) == "COMPLETED|0:0"


def test_an_array(site):
    job = site.submit(flags="--hold --array=0-4000000")
    assert site.out("squeue -h -o %i") == f"{job}_[0-4000000]"
    site.run("scontrol", "release", f"{job}_4000000")
    assert site.finish(f"{job}_4000000") == "COMPLETED|0:0"
    site.run("scancel", job)
    for tasks in "0-4000001", "0-4000000000", "1,99999999999999":
        assert "MaxArraySize" in site.refusal(f"sbatch --array={tasks} --wrap true")
    site.set("MaxArraySize=8000001")
    site.submit(flags="--hold --array=0-8000000")


def test_the_queue_in_which_each_task_counts(site):
    arrays = [site.submit(flags=f"--hold --array=1-{n}") for n in (4000000, 4000000, 1999999)]
    site.run("scontrol", "hold", f"{arrays[0]}_[5-9]", f"{arrays[0]}_77")
    assert "MaxJobCount" in site.refusal("sbatch --hold --array=1-2 --wrap true")
    site.submit(flags="--hold")
    for _ in range(2):
        for flags in "", "--array=1-4000000":
            assert "MaxJobCount" in site.refusal(f"sbatch --hold {flags} --wrap true")
        site.kill("controller")
        site.up()

    site.run("scancel", f"{arrays[0]}_[1-10]")
    assert "MaxJobCount" in site.refusal("sbatch --hold --array=1-11 --wrap true")
    site.submit(flags="--hold --array=1-10")
    site.set("MaxJobCount=14000000")
    site.submit(flags="--hold --array=1-4000000")


def test_an_expression(site):
    def nested(depth, opening="("):
        return "sbatch", "--test-only", "--wrap=true", f"-C{opening * depth}ib{')' * depth}"

    site.run(*nested(64))
    for command in nested(65), nested(60000), nested(40000, "!("):
        assert "MaxExpressionDepth" in site.refusal(*command)
    site.set("MaxExpressionDepth=1000")
    site.run(*nested(1000))
    assert "MaxExpressionDepth" in site.refusal(*nested(60000))
    assert "1000" in site.refusal(*site.check(SMALL_SITE + "MaxExpressionDepth=1000000\n"))


def test_the_parts_of_a_job(site):
    def parts(count):
        lines = [f"#SBATCH -n2 -c{1 + part % 3}\n" for part in range(count)]
        return "#!/bin/sh\n" + "#SBATCH hetjob\n".join(lines) + "true\n"

    site.conf.write_text("DefMemPerCPU=1\nNodeName=n[1-2] CPUs=252 RealMemory=1000\n"
                         "PartitionName=main Nodes=ALL Default=YES\n")
    site.run("scontrol reconfigure")
    # Six CPUs too many, which no search of bounded length can prove.
    for _ in range(20):
        site.run("sbatch", input=parts(128), status=None)
    assert site.finish(site.submit()) == "COMPLETED|0:0"
    assert "at most 128" in site.refusal("sbatch", input=parts(100000))


def test_a_host_list(site):
    assert site.out("scontrol show hostnames n[1-1000000]").count("\n") == 999999
    for hosts in "n[0-1000000]", "n[1-999999999999]", "a[1-99999]b[1-99999]c[1-99999]d[1-99999]":
        for command in ("scontrol show hostnames {}", "sbatch -w {} --wrap true", "sinfo -n {}",
                        "squeue -w {}", "sacct -N {}", "scontrol update NodeName={} State=RESUME"):
            assert "limit of 1000000" in site.refusal(command.format(hosts))


def test_a_host_list_in_a_sites_files(files):
    admins = SMALL_SITE + "AdminHosts=h[1-{}]\n"
    files.run(*files.check(admins.format(1000000)))
    assert "MaxHostListNames" in files.refusal(*files.check(admins.format(10**12)))
    files.run(*files.check("MaxHostListNames=2000000\n" + admins.format(2000000)))


def test_includes(files):
    def chain(depth):
        for level in range(1, depth + 1):
            text = f"Include {level + 1}.conf\n" if level < depth else SMALL_SITE
            files.conf.with_name(f"{level}.conf").write_text(text)
        return "Include 1.conf\n"

    files.run(*files.check(chain(16)))
    for depth in 17, 1000:
        assert "MaxIncludeDepth" in files.refusal(*files.check(chain(depth)))
    files.run(*files.check("MaxIncludeDepth=100\n" + chain(100)))


NODES = "NodeName=n[1-{}] CPUs=64 RealMemory=512000 Gres=gpu:h100:8\n" \
        "PartitionName=main Nodes=ALL Default=YES\n"


def test_nodes(files):
    assert "131072 nodes" in files.out(*files.check(NODES.format(131072))).replace(",", "")
    for count in 131073, 1000000:
        assert "MaxNodeCount" in files.refusal(*files.check(NODES.format(count)))
    assert "limit" in files.refusal(*files.check(NODES.format(10**12)))
    files.run(*files.check("MaxNodeCount=200000\n" + NODES.format(200000)))


@heavy
def test_a_controller_with_the_most_nodes(site):
    """None of those that are added has an agent."""
    site.kill("controller")
    site.mib, site.seconds = 2048, 60
    site.up()
    site.conf.write_text(SMALL_SITE + NODES.format(131070).replace("n[", "far[").replace(
        "main Nodes=ALL Default=YES", "far Nodes=far[1-131070]"))
    site.run("scontrol reconfigure")
    assert site.out("sinfo -h -p far -o %D") == "131070"
    wide = site.submit(flags="-p far -N 100000 --gpus-per-node=8")
    assert site.finish(site.submit()) == "COMPLETED|0:0"
    assert site.state(wide) == "PENDING"


@heavy
def test_every_task_of_the_largest_array_is_listed(site):
    site.submit(flags="--hold --array=0-4000000")
    site.mib, site.seconds = 1024, 60
    assert site.out("sh", "-c", "squeue -hr -o %K | wc -l") == "4000001"

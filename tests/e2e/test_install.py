"""What `make install` leaves: programs, units, manual pages and completion. `make test-package`
tries the packages, under systemd."""

import gzip
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import BIN, BUILT, ROOT, clean_environment, until

PROGRAMS = sorted(path.name for path in BUILT.iterdir())
NAMES = [name for name in PROGRAMS if not name.startswith("berth")]


def output(*command, **options):
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                            **options)
    assert result.returncode == 0, f"{command}: {result.stdout}{result.stderr}"
    return result.stdout


def every_command():
    subcommands = re.findall(r"(?m)^  (\w+) ", output(BIN / "berth", "--help"))
    return [[name] for name in PROGRAMS] + [["berth", name] for name in subcommands]


def files_in(directory):
    return {path.relative_to(directory) for path in directory.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def installed():
    """Each component, staged under DESTDIR and then moved to its prefix. Also their files."""
    base = Path(tempfile.mkdtemp(prefix="berth-install-"))
    base.chmod(0o755)
    prefix, files = base / "prefix", {}
    for component in ("berth", "names"):
        output("cmake", "--install", BUILT.parent, "--prefix", prefix, "--component", component,
               env={**os.environ, "DESTDIR": str(base / component)})
        staged = Path(f"{base / component}{prefix}")
        files[component] = files_in(staged)
        assert len(files_in(base / component)) == len(files[component])
        output("cp", "-alT", staged, prefix)
    yield prefix, files
    shutil.rmtree(base)


@pytest.fixture
def prefix(installed):
    return installed[0]


def test_every_program_and_command_answers_help_and_version():
    for program, *words in every_command():
        name = (words or [program])[0].removeprefix("berth-")
        assert re.match(f"[Uu]sage: .*{name}", output(BIN / program, *words, "--help"))
        assert re.search(r"berth\S* \d+\.\d+\.\d+", output(BIN / program, *words, "--version"))


def test_an_installation_runs_a_job_without_the_build(prefix, scratch):
    assert all(path.resolve(strict=True).is_relative_to(prefix) for path in prefix.rglob("*"))
    env = {**clean_environment(), "PATH": f"{prefix}/bin:/usr/bin:/bin",
           "XDG_STATE_HOME": str(scratch)}
    try:
        output("berth", "up", env=env)
        output("sbatch", "--wait", "-o", "out", "--wrap",
               "readlink /proc/$PPID/exe; srun --mpi=pmi2 echo ran", env=env, cwd=scratch)
        controller = scratch / "berth/run/controller.pid"
        assert Path(f"/proc/{int(controller.read_text())}/exe").resolve().is_relative_to(prefix)
    finally:
        output("berth", "down", env=env)
    shepherd = prefix / "libexec/berth/berth-shepherd"
    assert (scratch / "out").read_text().split() == [str(shepherd), "ran"]


def test_slurms_names_are_a_component_of_their_own(installed):
    _, files = installed
    assert not files["berth"] & files["names"]
    assert [path for path in files["berth"] if "berth" not in str(path)] == []
    assert {Path("bin", name) for name in NAMES} < files["names"]


def test_the_units_are_sound(prefix):
    units = sorted((prefix / "lib/systemd/system").iterdir())
    result = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True,
                            env={**os.environ, "MANPATH": str(prefix / "share/man")})
    assert result.returncode == 0 and "berth" not in result.stderr, result.stderr
    agent = (prefix / "lib/systemd/system/berth-agent.service").read_text().splitlines()
    assert {"Delegate=yes", "KillMode=process"} < set(agent)


def test_each_manual_page_has_every_option_of_its_program(prefix):
    for program, *words in every_command():
        [page] = (prefix / "share/man").glob(f"man?/{'-'.join([program, *words])}.?.gz")
        source = gzip.decompress(page.read_bytes()).decode().replace(r"\-", "-")
        options = re.findall(r"--[\w-]+", output(BIN / program, *words, "--help"))
        assert set(options) <= set(re.findall(r"--[\w-]+", source)), page


def test_manual_pages_render(prefix):
    for name, phrase in (("sbatch", "--job-name=NAME"), ("berthd", "--state-dir=DIR"),
                         ("slurm.conf", "SchedulerPolicy"), ("sreport", "berth report usage")):
        result = subprocess.run(["man", "--warnings", "-M", prefix / "share/man", name], text=True,
                                capture_output=True, env={**os.environ, "MANWIDTH": "200"})
        assert phrase in result.stdout and result.stderr == ""


def test_bash_completes_commands_options_and_the_clusters_names(prefix, cluster):
    job = cluster.submit(flags="--hold")

    def complete(line):
        script = prefix / "share/bash-completion/completions" / line.split()[0]
        return sorted(set(cluster.out(
            "bash", "-c", '. "$0"; complete -p "${0##*/}" >/dev/null || exit; COMP_LINE=$1 '
            'COMP_POINT=${#1}; _berth; printf "%s\\n" "${COMPREPLY[@]}"', script, line).split()))

    assert complete("berth wh") == ["why"]
    assert complete("berth key ") == ["host", "master", "revoke"]
    assert complete("berth up --no-e") == ["--no-emulate"]
    assert complete("berthd --state") == ["--state-dir="]
    assert complete("sbatch --prefer-w") == ["--prefer-within="]
    assert complete("sbatch --reboo") == []  # it is refused
    assert complete("sbatch -p ") == complete("berth srun --partition=m") == ["main"]
    assert complete("srun -w n1,") == ["n1,n1", "n1,n2"]
    assert complete("sbatch --qos=") == ["normal"]
    assert complete("sbatch job") == []  # so the shell offers files
    assert complete("scancel ") == complete("scontrol release ") == [str(job)]
    assert complete("scontrol show pa") == ["partitions"]
    assert complete("sacctmgr add ") == ["account", "coordinator", "qos", "user"]


def test_zsh_completes_commands_and_options(prefix, scratch):
    def tmux(*words):
        return output("tmux", "-S", scratch / "tmux", *words, env=env)

    env = {**clean_environment(), "ZDOTDIR": str(scratch)}
    (scratch / ".zshrc").write_text(f"fpath=({prefix}/share/zsh/site-functions $fpath)\n"
                                    "autoload compinit; compinit -uD; PS1='ready '\n")
    tmux("-f", "/dev/null", "new-session", "-d", "zsh -d")
    try:
        until(lambda: "ready" in tmux("capture-pane", "-p"), "the prompt")
        for typed, whole in (("berth wh", "berth why"), ("sbatch --prefer-w", "--prefer-within="),
                             ("berth up --no-e", "--no-emulate"), ("srun --job-n", "--job-name=")):
            tmux("send-keys", "C-u", typed, "Tab")
            until(lambda: whole in tmux("capture-pane", "-p"), whole)
    finally:
        tmux("kill-server")


def test_the_licence_and_credits_are_installed(prefix):
    documents = prefix / "share/doc/berth"
    assert (documents / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    assert "Chart.js" in (documents / "NOTICE").read_text()

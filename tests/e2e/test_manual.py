"""The README and the guides: their examples run, and their links lead somewhere.

A comment before each `sh` block says whether it is tested here. A page's blocks run in one shell,
a second apart: a reader's jobs do not all start in the same second. The lines of a block that is
marked `prints` must be in what the one before it printed.
"""

import re
import subprocess

import pytest

from harness import BIN, PATIENCE, ROOT, SMALL_SITE, clean_environment
from ports import free_port

DOCS = ROOT / "docs"
PAGES = [*ROOT.glob("*.md"), *DOCS.rglob("*.md"), *(ROOT / "examples").rglob("*.md")]
GUIDES = [ROOT / "README.md", *(DOCS / f"{name}.md" for name in (
    "using", "running-a-site", "moving-from-slurm", "scheduling", "api", "security",
    "architecture", "kubernetes") if (DOCS / f"{name}.md").exists())]
BLOCK = re.compile(r"(?ms)^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$")
SEPARATOR = "-- the next block --"


def name_of(page):
    return str(page.relative_to(ROOT))


def examples_of(page):
    """[script, expected lines] for each block that is tested."""
    examples = []
    for mark, _, text in BLOCK.findall(page.read_text()):
        if mark == "tested":
            examples.append([text, []])
        elif mark == "prints":
            examples[-1][1] = text.splitlines()
    return examples


@pytest.fixture
def home(scratch):
    """Stands for the source directory, and for the reader's home."""
    (scratch / "build").mkdir()
    (scratch / "build/bin").symlink_to(BIN)
    (scratch / "examples").symlink_to(ROOT / "examples")
    yield scratch
    for directory in (scratch / "trial", scratch / ".local/state/berth"):
        subprocess.run([BIN / "berth", "down", "--dir", directory], capture_output=True)


@pytest.mark.parametrize("page", [page for page in GUIDES if examples_of(page)], ids=name_of)
def test_the_examples_run(page, home, start):
    examples = examples_of(page)
    script = f"echo '{SEPARATOR}'; sleep 1\n".join(text for text, _ in examples)
    script = script.replace("8080", str(free_port()))
    env = {**clean_environment(), "HOME": str(home), "no_proxy": "127.0.0.1"}
    env.pop("XDG_STATE_HOME", None)
    if "/etc/slurm" in script:
        slurm = start(SMALL_SITE.replace("small", "mycluster"))
        slurm.run("sacctmgr -i add account physics")
        slurm.finish(slurm.submit("sleep 1", "--account=physics --time=5"))
        script = script.replace("/etc/slurm", str(slurm.conf.parent))
        env["BERTH_RUN_DIR"] = slurm.env["BERTH_RUN_DIR"]

    result = subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=home, env=env, text=True,
                            stdin=subprocess.DEVNULL, capture_output=True, timeout=2 * PATIENCE)
    assert result.returncode == 0, result.stdout + result.stderr
    for (_, expected), printed in zip(examples, result.stdout.split(SEPARATOR), strict=True):
        for line in expected:
            assert re.search(rf"(?m)^{re.escape(line)}(?!\w)", printed), printed


@pytest.mark.parametrize("page", GUIDES, ids=name_of)
def test_no_example_of_a_guide_is_forgotten(page):
    for mark, language, text in BLOCK.findall(page.read_text()):
        assert language != "sh" or re.fullmatch("tested|tested by: .+|not tested: .+", mark), text


def prose_of(page):
    return BLOCK.sub("", page.read_text())


def anchors_of(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"(?m)^#+ (.*)", prose_of(page))}


def links_of(page):
    for link in re.findall(r"\]\(([^)\s]+)\)", prose_of(page)):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def test_links_lead_to_files_and_headings():
    assert not [(name_of(page), name_of(path), anchor)
                for page in PAGES for path, anchor in links_of(page)
                if not path.exists() or anchor and anchor not in anchors_of(path)]


def test_the_index_has_every_page():
    listed = {path for path, _ in links_of(DOCS / "README.md")}
    assert set(DOCS.rglob("*.md")) - listed == {DOCS / "README.md"}


def test_the_source_names_only_pages_that_exist():
    files = [path for folder in ("src", "bench", "tools", "packaging")
             for path in (ROOT / folder).rglob("*") if path.is_file()]
    assert not [(name_of(path), page) for path in files
                for page in re.findall(r"\bdocs/[\w/-]+\.md", path.read_text(errors="replace"))
                if not (ROOT / page).exists()]

"""Fixtures for tests against a real kube-apiserver. `make test-kube` installs it and runs them."""

import os
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tests/e2e"), str(ROOT / "bench")]
pytest.register_assert_rewrite("site_with_pods")

from apiserver import ApiServer  # noqa: E402
from site_with_pods import Site  # noqa: E402


@pytest.fixture(scope="session")
def api():
    programs = Path(os.environ.get("KUBE_BIN", ROOT / "build/kube/bin"))
    with tempfile.TemporaryDirectory(prefix="berth-apiserver-") as base:
        with ApiServer(Path(base), programs) as server:
            yield server


@pytest.fixture
def site(api):
    """A controller, no nodes and no pods. Nothing is placed before site.start()."""
    with tempfile.TemporaryDirectory(prefix="berth-test-") as base:
        site = Site(api, Path(base))
        try:
            site.up()
            site.run("sacctmgr -i add account vision,speech")
            yield site
        finally:
            site.close()
        assert site.auditor.faults == []

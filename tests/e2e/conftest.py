"""Fixtures for black-box tests, which drive a real emulated cluster through its commands."""

import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import SMALL_SITE, Cluster

# A shell's background job ignores SIGINT, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def scratch():
    """A directory that other users can enter, which pytest's own is not."""
    path = Path(tempfile.mkdtemp(prefix="berth-test-"))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture
def start(scratch):
    """start(text or Path of a slurm.conf) gives a running cluster, stopped after the test."""
    clusters = []

    def start_cluster(conf=SMALL_SITE):
        cluster = Cluster(scratch / f"site{len(clusters)}", conf)
        clusters.append(cluster)
        cluster.up()
        return cluster

    yield start_cluster
    for cluster in clusters:
        cluster.down()


@pytest.fixture
def cluster(start):
    """Two nodes of 4 CPUs and 2 GPUs: n1 has a100, and n2 has h100."""
    return start()

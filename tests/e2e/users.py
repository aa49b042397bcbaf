"""Acting as somebody else."""

import os

import pytest

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}  # options for a Cluster's verbs
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as another user")

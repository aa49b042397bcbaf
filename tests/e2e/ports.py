"""Ports for servers that must be told theirs in advance.

They lie below those that the kernel hands out, which any other test might be given meanwhile, and
each of pytest's workers has its own.
"""

import itertools
import os
import socket

PORTS_EACH = 200
WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
FIRST = 12000 + WORKER * PORTS_EACH
candidates = itertools.cycle(range(FIRST, FIRST + PORTS_EACH))


def free_port():
    for port in itertools.islice(candidates, PORTS_EACH):
        try:
            socket.create_server(("127.0.0.1", port)).close()
            return port
        except OSError:
            continue
    raise RuntimeError(f"no free port among the {PORTS_EACH} from {FIRST}")

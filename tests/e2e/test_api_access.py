"""Tokens, and whose rights a request has."""

import json
import os
import re

import pytest

from harness import SMALL_SITE, until
from users import NOBODY, needs_root
from web import OPERATIONS, Api


@pytest.fixture
def api(cluster):
    return Api.start(cluster)


def tokens(cluster, *flags, **user):
    return json.loads(cluster.out("berth", "token", "list", "--json", *flags, **user))["tokens"]


def test_every_route_refuses_a_token_that_is_missing_unknown_expired_or_revoked(api):
    cluster = api.cluster
    expired, revoked = api.of("--lifetime=0:01"), api.of("--name=lost")
    lost, = [token["id"] for token in tokens(cluster) if token["name"] == "lost"]
    assert revoked.get("me")["uid"] == os.geteuid()
    cluster.run("berth", "token", "revoke", lost)
    job = api.submit(options="-H")
    until(lambda: len(tokens(cluster)) == 1, "the token to expire")

    for (method, pattern), operation in OPERATIONS.items():
        path = pattern.format(job=job, node="n1")
        for client in Api(cluster, None), Api(cluster, api.token + "0"), expired, revoked:
            client.call(method, path, status=200 if operation.get("security") == [] else 401)
    assert api.get(f"jobs/{job}")["held"] == "user"


def test_a_token_and_its_revocation_outlast_a_crash_and_no_file_has_it(api):
    cluster, gone = api.cluster, api.of("--name=gone")
    assert re.fullmatch(r"berth_[0-9a-f]{64}\n", cluster.run("berth token").stdout)
    cluster.run("berth", "token", "revoke", *[token["id"] for token in tokens(cluster)
                                              if token["name"] == "gone"])
    cluster.kill("controller")
    cluster.up()
    assert api.get("me")["cluster"] == "small"
    gone.refusal(401, "GET", "me")
    assert [path for path in cluster.dir.rglob("*")
            if path.is_file() and api.token[6:].encode() in path.read_bytes()] == []
    assert "366 days" in cluster.refusal("berth token --lifetime=UNLIMITED")
    assert "no token" in cluster.refusal("berth token revoke 0123")
    assert "--all" in cluster.refusal("berth token revoke")
    assert cluster.out("berth token revoke --all") == "Revoked 2 tokens."


@needs_root
def test_a_token_has_only_its_users_rights(api):
    cluster, other = api.cluster, api.of(**NOBODY)
    assert [other.get("me")[key] for key in ("user", "role")] == ["nobody", "user"]
    job = api.submit("echo secret; sleep 600")
    cluster.reach(job, "RUNNING")
    bodies = {"updateJob": {"TimeLimit": "1"}, "drainNode": {"reason": "x"}}
    public = {"showJob", "explainJob"}
    for (method, pattern), operation in OPERATIONS.items():
        if "{" in pattern:
            name = operation["operationId"]
            other.call(method, pattern.format(job=job, node="n1"), bodies.get(name),
                       status=200 if name in public else 403)
    assert cluster.state(job) == "RUNNING"

    key = {"Idempotency-Key": "same"}
    own = other.submit("/usr/bin/id -u", headers=key)
    assert api.submit("/usr/bin/id -u", headers=key) != own
    cluster.finish(own)
    assert other.get(f"jobs/{own}/log")["text"] == "65534\n"
    assert "only nobody" in api.refusal(403, "GET", f"jobs/{own}/log")

    roots, = tokens(cluster)
    assert "no token" in cluster.refusal("berth", "token", "revoke", roots["id"], **NOBODY)
    assert "administrator" in cluster.refusal("berth token list --user=root", **NOBODY)
    cluster.run("berth token revoke --all --user=nobody")
    other.refusal(401, "GET", "me")


@needs_root
def test_a_token_loses_a_group_that_its_user_does_not_have(start):
    api = Api.start(start(SMALL_SITE + "PartitionName=closed Nodes=n1 AllowGroups=root\n"))
    other = api.of(**{**NOBODY, "group": 0})
    body = {"script": "#!/bin/sh\n", "options": "-p closed"}

    def is_refused():
        with other.open("POST", "jobs/preview", body) as response:
            return b"only for the group root" in response.read()
    assert not is_refused()
    api.cluster.run("scontrol reconfigure")
    until(is_refused, "the group to be lost")
    job = other.submit("/usr/bin/id -G")
    api.cluster.finish(job)
    assert other.get(f"jobs/{job}/log")["text"] == "65534\n"


@needs_root
def test_a_log_is_read_with_its_owners_rights_and_the_server_has_none(api):
    cluster, other = api.cluster, api.of(**NOBODY)
    job = other.submit()
    cluster.finish(job)
    log, secret = cluster.work / f"slurm-{job}.out", cluster.work / "secret"
    secret.write_text("root's own")
    secret.chmod(0o640)
    log.unlink()
    log.symlink_to(secret)
    assert "Permission denied" in other.refusal(403, "GET", f"jobs/{job}/log")
    log.unlink()
    os.mkfifo(log)
    assert "no ordinary file" in other.refusal(409, "GET", f"jobs/{job}/log")
    log.chmod(0)  # so an attempt to open it would be denied instead
    assert "no ordinary file" in other.refusal(409, "GET", f"jobs/{job}/log")

    private = api.submit("echo mine; /bin/chmod 600 slurm-$SLURM_JOB_ID.out")
    cluster.finish(private)
    assert api.get(f"jobs/{private}/log")["text"] == "mine\n"
    assert cluster.out("ps", "-o", "ruid=,euid=", cluster.pid("@web")).split() == ["65534"] * 2

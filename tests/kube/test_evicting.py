"""Preemption, cancellation and time limits, all by the Eviction API."""

import pytest

from harness import until


@pytest.fixture
def urgent(site):
    site.create("/apis/scheduling.k8s.io/v1/priorityclasses", "urgent", value=1000)
    return {"priorityClassName": "urgent"}


def is_evicted(pod):
    return any(each["reason"] == "EvictionByEvictionAPI" for each in pod["status"]["conditions"]
               if each["type"] == "DisruptionTarget")


def test_a_preemptor_is_bound_only_when_its_victim_has_gone(site, urgent):
    site.node("a")
    site.start()
    site.placed(site.pod("victim", gpus=8))
    uid, job = site.uid("victim"), site.job_of("victim")
    site.auditor.lingers = True
    site.pod("boss", gpus=8, **urgent)
    until(lambda: "deletionTimestamp" in site.get("victim")["metadata"], "the eviction")
    assert is_evicted(site.get("victim"))
    assert until(lambda: site.events(uid, "Preempted"), "the event")
    site.waits("boss")
    site.auditor.remove(site.get("victim"))
    assert site.placed("boss") == ["a"]
    assert site.finish(job).startswith("PREEMPTED")


def test_a_disruption_budget_is_respected(site, urgent):
    site.node("a")
    site.node("b", gpus=1)
    budgets = "/apis/policy/v1/namespaces/vision/poddisruptionbudgets"
    site.create(budgets, "keep",
                spec={"minAvailable": 1, "selector": {"matchLabels": {"app": "kept"}}})
    status = {"observedGeneration": 1, "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1,
              "disruptionsAllowed": 0}
    site.api.call("PATCH", f"{budgets}/keep/status", {"status": status})
    site.start()
    site.placed(site.pod("kept", gpus=8, labels={"app": "kept"}))
    site.set_status("kept", "Running", conditions=[{"type": "Ready", "status": "True"}])
    site.pod("boss", gpus=8, **urgent)
    refusals = until(lambda: site.events(site.uid("kept"), "FailedEviction"), "the refusal")
    assert "disruption budget" in refusals[0]
    assert site.placed(site.pod("bystander")) == ["b"]
    assert "deletionTimestamp" not in site.get("kept")["metadata"]
    assert site.state(site.job_of("kept")) == "RUNNING"
    site.waits("boss")


def test_a_team_takes_back_what_it_has_lent(site):
    site.node("a")
    site.run("sacctmgr -i modify account vision,speech set GuaranteedTRES=gres/gpu=4")
    site.start()
    borrowers = [site.pod(f"speech/s{index}", 4) for index in range(2)]
    site.placed(*borrowers)
    assert site.placed(site.pod("claimant", 4)) == ["a"]
    assert sum(site.get(pod) is None for pod in borrowers) == 1


def test_scancel_evicts_a_whole_group(site):
    site.node("a")
    site.start()
    pods = site.group("train", 2, gpus=4)
    site.placed(*pods)
    job = site.job_of(pods[0])
    site.run("scancel", job)
    site.gone(*pods)
    assert site.finish(job).startswith("CANCELLED")


def test_a_pod_is_evicted_at_its_time_limit(site):
    site.node("a")
    site.start()
    site.auditor.lingers = True
    site.placed(site.pod("brief", annotations={"berth/time-limit": "2s"}))
    until(lambda: site.events(site.uid("brief"), "TimeLimit"), "the eviction", patience=180)
    job = site.job_of("brief")
    site.auditor.remove(site.get("brief"))
    assert site.finish(job).startswith("TIMEOUT")

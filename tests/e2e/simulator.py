"""Running `berth sim`, and a plain check of its packing."""

import csv
import json
import subprocess

from harness import BIN, clean_environment


def sim(*arguments, status=0, **options):
    result = subprocess.run([BIN / "berth", "sim", *map(str, arguments)], env=clean_environment(),
                            capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == status, result.stderr
    return result


def figures(*arguments, **options):
    return json.loads(sim(*arguments, "--json", **options).stdout)


def rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


class Node:
    def __init__(self, row):
        self.cpu, self.memory = int(row["cpu_milli"]), int(row["memory_mib"])
        self.gpus, self.model = [1000] * int(row["gpu"]), row["model"]

    def fits(self, cpu, memory, count, share, models):
        return (cpu <= self.cpu and memory <= self.memory
                and (not models or self.model in models.split("|"))
                and sum(free >= share for free in self.gpus) >= count)


def check_packing(node_rows, pods, placements):
    """Assert that each pod was placed if and only if it fitted. Returns the allocation in percent,
    and how many were not placed."""
    nodes = {row["sn"]: Node(row) for row in node_rows}
    capacity = sum(sum(node.gpus) for node in nodes.values())
    placed = {row["name"]: row for row in placements}
    assert len(placed) == len(placements)
    fit_nowhere = set()  # and never will, since nothing ends
    for pod in pods:
        shape = (*(int(pod[key]) for key in ("cpu_milli", "memory_mib", "num_gpu", "gpu_milli")),
                 pod.get("gpu_spec"))
        cpu, memory, count, share, _ = shape
        if pod["name"] not in placed:
            if shape not in fit_nowhere:
                assert not any(node.fits(*shape) for node in nodes.values()), pod
            fit_nowhere.add(shape)
            continue
        node = nodes[placed[pod["name"]]["node"]]
        gpus = {int(index) for index in placed[pod["name"]]["gpus"].split("|") if index}
        assert node.fits(*shape) and len(gpus) == count, pod
        node.cpu -= cpu
        node.memory -= memory
        for index in gpus:
            node.gpus[index] -= share
            assert node.gpus[index] >= 0, pod
    free = sum(sum(node.gpus) for node in nodes.values())
    return 100 * (1 - free / capacity), len(pods) - len(placed)

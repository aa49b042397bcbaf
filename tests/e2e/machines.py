"""hwloc XML for tests: writing small machines, and reading any without Berth's help."""

import xml.etree.ElementTree as ElementTree
from itertools import count


def write_machine(path, links=None, matrix="NVLinkBandwidth", switches=0, runtime="nvml"):
    """Two sockets of 4 cores and 2 threads, each with two GPUs below one bridge; and a NIC on the
    second. `links` maps pairs to rates, where GPUs are 0 to 3 and switches follow."""
    index = count(1000)

    def element(kind, body="", number=None, **attributes):
        text = " ".join(f'{key}="{value}"' for key, value in attributes.items())
        number = number or next(index)
        return f'<object type="{kind}" gp_index="{number}" {text}>\n{body}</object>\n'

    def placed(kind, os_index, cpus, nodes, body="", **more):
        return element(kind, body, os_index=os_index, cpuset=hex(cpus), complete_cpuset=hex(cpus),
                       nodeset=hex(nodes), complete_nodeset=hex(nodes), **more)

    def card(bus, kind, body="", **more):
        return element("PCIDev", body, pci_busid=f"0000:{bus:02x}:00.0",
                       pci_type=f"{kind} [0000:0000] a1", **more)

    def gpu(number):
        model = '<info name="GPUModel" value="Tesla V100-SXM2-16GB"/>\n'
        device = element("OSDev", model, 100 + number, name=f"{runtime}{number}", osdev_type=5)
        return card(0x10 * (number + 1), "0302 [10de:1db1]", device if runtime else "")

    def socket(number):
        node, cores = 1 << number, range(4 * number, 4 * number + 4)
        cpus = 0x0f0f << 4 * number
        body = placed("NUMANode", number, cpus, node, local_memory=8 << 30)
        for core in cores:
            threads = "".join(placed("PU", pu, 1 << pu, node) for pu in (core, core + 8))
            body += placed("Core", core, 0x101 << core, node, threads)
        cards = gpu(2 * number) + gpu(2 * number + 1)
        if number:
            cards += card(0x48, "0207 [15b3:1019]", element("OSDev", name="mlx5_0", osdev_type=3))
            cards += "".join(card(0x49 + i, "0680 [10de:1ac2]", number=104 + i, subtype="NVSwitch")
                             for i in range(switches))
        body += element("Bridge", cards, bridge_type="0-1", depth=0,
                        bridge_pci=f"0000:[{0x10 + 0x20 * number:02x}-{0x2f + 0x20 * number:02x}]")
        return placed("Package", number, cpus, node, body)

    text = placed("Machine", 0, 0xffff, 3, allowed_cpuset="0xffff", allowed_nodeset="0x3",
                  body='<info name="Architecture" value="ppc64le"/>\n' + socket(0) + socket(1))
    if links:
        ends = range(4 + switches)
        names = "".join(f"{'OSDev' if end < 4 else 'PCIDev'}:{100 + end} " for end in ends)
        rates = "".join(f"{links.get((a, b), links.get((b, a), 0))} " for a in ends for b in ends)
        text += (f'<distances2hetero nbobjs="{len(ends)}" kind="25" name="{matrix}">\n'
                 f'<indexes length="{len(names)}">{names}</indexes>\n'
                 f'<u64values length="{len(rates)}">{rates}</u64values>\n</distances2hetero>\n')
    path.write_text('<?xml version="1.0" encoding="UTF-8"?>\n'
                    '<!DOCTYPE topology SYSTEM "hwloc2.dtd">\n'
                    f'<topology version="2.0">\n{text}</topology>\n')
    return path


class Machine:
    """GPUs go by their runtime's numbers, and CPUs by their places in the file."""

    def __init__(self, path):
        root = ElementTree.parse(path).getroot()
        self.parents = {child: parent for parent in root.iter() for child in parent}
        objects = list(root.iter("object"))
        self.threads = [each for each in objects if each.get("type") == "PU"]
        for runtime in "nvml", "cuda", "rsmi":
            self.gpus = {int(each.get("name")[4:]): each for each in objects
                         if each.get("name", "").startswith(runtime)}
            if self.gpus:
                break
        self.rates = {}
        for matrix in root.iter("distances2hetero"):
            ends = " ".join(each.text for each in matrix.iter("indexes")).split()
            rates = iter(" ".join(each.text for each in matrix.iter("u64values")).split())
            self.rates = {(a, b): int(next(rates)) for a in ends for b in ends}

    def above(self, element, *kinds):
        while (element := self.parents.get(element)) is not None:
            if element.get("type") in kinds:
                yield element

    def domain(self, element):
        return next(self.above(element, "Package", "Socket", "Group", "NUMANode")).get("cpuset")

    def connection(self, first, second):
        """Greater is better: by links, then by the bridges in common, then by the socket."""
        one, other = self.gpus[first], self.gpus[second]
        a, b = (f"OSDev:{gpu.get('gp_index')}" for gpu in (one, other))
        rate = self.rates.get((a, b), 0) + sum(
            min(rate, self.rates[b, end]) for (start, end), rate in self.rates.items()
            if start == a and end.startswith("PCIDev"))
        bridges = set(self.above(one, "Bridge")) & set(self.above(other, "Bridge"))
        return rate, len(bridges), self.domain(one) == self.domain(other)

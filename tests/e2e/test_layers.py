"""The source keeps to the rows of docs/architecture.md, and its deciding code stays pure."""

import re
import subprocess

from harness import BUILT, ROOT

ROWS = [
    "base",
    "model",
    "cgroup hardware",
    "config options sched wire",
    "client core etcd ledger net store",
    "view",
    "admin agent cli controller filter kube pmi probe shepherd sim sview web",
]
ROW = {folder: row for row, folders in enumerate(ROWS) for folder in folders.split()}


def test_a_folder_includes_only_from_rows_above_it():
    wrong = []
    for path in (ROOT / "src").rglob("*.*"):
        own = path.relative_to(ROOT / "src").parts[0]
        for other in re.findall(r'^(?:#include|import) "(\w+)/', path.read_text(), re.M):
            if other != own and ROW[other] >= ROW[own]:
                wrong.append(f"{path} includes {other}/")
    assert wrong == []


def test_the_deciding_code_has_no_io_clock_or_globals():
    impure = re.compile(r"(__)?(f?open(at)?|f?read|f?write|f?printf|puts|time|clock_\w+|getenv|rand"
                        r"(om)?|getrandom|dlopen|log_line|file_\w+|uv_\w+|sqlite3_\w+)(_chk|64)?")
    for folder in "sched", "core", "ledger":
        library = BUILT.parent / f"lib{folder}.a"
        table = subprocess.check_output(["objdump", "-t", library], text=True)
        used = re.findall(r"\*UND\*\s+\S+ (\S+)", table)
        writable = re.findall(r" O \.(?:bss|data(?!\.rel\.ro))\S*\s+\S+ (?!__odr_asan)(\S+)", table)
        assert used and [name for name in used if impure.fullmatch(name)] == []
        assert writable == []

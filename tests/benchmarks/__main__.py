"""Run the benchmarks and print one table: python -m tests.benchmarks [--list] [NAME ...]"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.harness import BENCHMARKS, Skip

HEADER = ["work", "hpcnet CPU", "hpcnet wall", "peer", "ratio", "floor", "peak memory", "note"]
# These hold OpenBLAS to older instructions than the processor has, for hpcnet and its peers alike.
BLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
THREAD_COUNTS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def cells(row):
    seconds = getattr(row.hpcnet, row.clock)
    peer, ratio, floors = f"{row.peer_name} absent" if row.peer_name else "", "", []
    if row.peer:
        bound, theirs = "> " if row.peer.stopped else "", getattr(row.peer, row.clock)
        peer = f"{row.peer_name} {bound}{figure(theirs)} s"
        ratio = bound + figure(theirs / seconds)
        if row.floor:
            floors.append((f"ratio {figure(row.floor)}", theirs / seconds >= row.floor))
    if row.max_seconds:
        floors.append((f"{figure(row.max_seconds)} s", seconds <= row.max_seconds))
    if row.max_memory:
        floors.append((f"{figure(row.max_memory / 1e9)} GB", row.hpcnet.peak <= row.max_memory))
    verdict = ", ".join(
        f"{text} {'met' if met and not row.hpcnet.stopped else 'MISSED'}" for text, met in floors
    )
    bound = "> " if row.hpcnet.stopped else ""
    times = [f"{bound}{figure(value)} s" for value in (row.hpcnet.cpu, row.hpcnet.wall)]
    memory = f"{row.hpcnet.peak / 1e6:,.0f} MB" if row.hpcnet.peak else ""
    return [row.work, *times, peer, ratio, verdict, memory, row.note]


def remark(name, note):
    return [name, *[""] * (len(HEADER) - 2), note]


def run_here(name, folder):
    """The child's part: rows go to a file as they come, so that a later failure does not lose them."""
    with (folder / "rows.jsonl").open("w", buffering=1) as rows:
        try:
            for row in BENCHMARKS[name].function(folder):
                print(json.dumps(cells(row)), file=rows)
                print("  " + " | ".join(cells(row)), file=sys.stderr)
        except Skip as reason:
            print(json.dumps(remark(name, f"skipped: {reason}")), file=rows)


def run_pinned(name):
    cores = sorted(os.sched_getaffinity(0))[-BENCHMARKS[name].cores :]
    environment = {key: value for key, value in os.environ.items() if key not in BLAS_OVERRIDES}
    environment |= dict.fromkeys(THREAD_COUNTS, str(len(cores)))
    print(f"{name}, on {len(cores)} core(s)", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="hpcnet-benchmark-") as folder:
        report = Path(folder) / "rows.jsonl"
        report.touch()
        child = subprocess.run(
            [sys.executable, "-m", "tests.benchmarks", "--child", folder, name],
            env=environment,
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
        )
        rows = [json.loads(line) for line in report.read_text().splitlines()]
    return rows + ([remark(name, "FAILED")] if child.returncode else [])


def print_table(rows):
    widths = [max(map(len, column)) for column in zip(HEADER, *rows, strict=True)]
    for line in [HEADER, ["-" * width for width in widths], *rows]:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)) + " |")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help="benchmarks to run; without any, the default set")
    parser.add_argument("--list", action="store_true", help="name the benchmarks and stop")
    parser.add_argument("--child", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    for path in sorted(Path(__file__).parent.glob("bench_*.py")):
        importlib.import_module(f"tests.benchmarks.{path.stem}")
    if unknown := [name for name in arguments.names if name not in BENCHMARKS]:
        parser.error(f"no benchmark is named {unknown[0]}; choose from {', '.join(BENCHMARKS)}")
    if arguments.list:
        for name, entry in BENCHMARKS.items():
            print(name if entry.default else f"{name} (only when named)")
    elif arguments.child:
        run_here(arguments.names[0], arguments.child)
    else:
        names = arguments.names or [name for name, entry in BENCHMARKS.items() if entry.default]
        rows = [row for name in names for row in run_pinned(name)]
        print_table(rows)
        sys.exit(any("MISSED" in row[HEADER.index("floor")] or row[-1] == "FAILED" for row in rows))


if __name__ == "__main__":
    main()

"""What a benchmark is written with. A file named bench_<name>.py registers generators of rows:

@benchmark("scan")
def scan(folder):
    ours = run_hpcnet("scan", study, "--out", folder / "run")
    yield Row("F2 scan", ours, peer=run_r(SCRIPT, study, limit=60), peer_name="qtl2", floor=30)
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

SHARED = Path(__file__).resolve().parents[3] / "shared" / "data"

# Linux charges a new process with its parent's peak memory, so a command is started from this small one.
LAUNCHER = """
import json, os, resource, signal, subprocess, sys, time
report, limit, *command = sys.argv[1:]
start, stopped = time.perf_counter(), []
child = subprocess.Popen(command, start_new_session=True)
def stop(*_):
    stopped.append(True)
    os.killpg(child.pid, signal.SIGKILL)
for number in (signal.SIGALRM, signal.SIGINT, signal.SIGTERM):
    signal.signal(number, stop)
signal.setitimer(signal.ITIMER_REAL, float(limit))
status = child.wait()
wall, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
with open(report, "w") as file:
    json.dump([status, used.ru_utime + used.ru_stime, wall, used.ru_maxrss * 1024, bool(stopped)], file)
"""


@dataclass(frozen=True)
class Measure:
    """Seconds, and the peak resident bytes of the largest process. `stopped` makes them lower bounds."""

    cpu: float
    wall: float
    peak: int = 0
    stopped: bool = False
    value: Any = None  # what the function returned, or what the command printed

    def scaled(self, factor: float) -> Measure:
        """The time of `factor` times the work, such as one seed's share of a thousand."""
        return replace(self, cpu=self.cpu * factor, wall=self.wall * factor)


@dataclass(frozen=True)
class Row:
    """One line of the table. The ratio is the peer's seconds over hpcnet's, on the chosen clock."""

    work: str
    hpcnet: Measure
    peer: Measure | None = None
    peer_name: str = ""
    floor: float | None = None  # the least ratio; "within 1.5 times the peer" is 1 / 1.5
    max_seconds: float | None = None
    max_memory: float | None = None  # bytes
    clock: str = "cpu"  # or "wall"
    note: str = ""


@dataclass(frozen=True)
class Benchmark:
    function: Callable[[Path], Iterable[Row]]
    default: bool
    cores: int


class Skip(Exception):
    """Raised by a benchmark that cannot run here; the message says why."""


BENCHMARKS: dict[str, Benchmark] = {}


def benchmark(name, *, default=True, cores=1):
    """Register `function(scratch_folder)`. It runs in a process of its own, pinned to `cores` cores."""

    def register(function):
        if name in BENCHMARKS:
            raise ValueError(f"two benchmarks are named {name}")
        BENCHMARKS[name] = Benchmark(function, default, cores)
        return function

    return register


def shared_data(name):
    if not (SHARED / name).exists():
        raise Skip(f"{SHARED / name} is absent")
    return SHARED / name


def take_peak_memory():
    """This process's peak resident bytes since the last call."""
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    Path("/proc/self/clear_refs").write_text("5")
    return peak


def measure(function, *, repeat=1, warm=False):
    """Time `function()` in this process: the best of `repeat` calls, after an untimed one if `warm`."""
    if warm:
        function()
    runs = []
    for _ in range(repeat):
        take_peak_memory()
        cpu, wall = time.process_time(), time.perf_counter()
        value = function()
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
        runs.append(Measure(cpu, wall, take_peak_memory()))
    return replace(min(runs, key=lambda run: run.cpu), value=value)


def run_command(*command, limit=None):
    """Time a whole command, and stop it after `limit` wall seconds. A failure raises with its output."""
    words = [str(word) for word in command]
    with tempfile.NamedTemporaryFile("r") as report:
        launcher = [sys.executable, "-S", "-c", LAUNCHER, report.name, str(limit or 0)]
        done = subprocess.run([*launcher, *words], capture_output=True, text=True)
        status, cpu, wall, peak, stopped = json.loads(report.read() or "[1, 0, 0, 0, false]")
    if status and not stopped:
        raise RuntimeError(f"{' '.join(words)} ended with status {status}:\n{done.stdout}{done.stderr}")
    return Measure(cpu, wall, peak, stopped, done.stdout)


def run_hpcnet(*arguments, limit=None):
    return run_command(sys.executable, "-m", "hpcnet", *arguments, limit=limit)


def find_program(name, variable):
    """A peer's program: the path in the environment variable, else the one on PATH, else None."""
    return os.environ.get(variable) or shutil.which(name)


def run_r(script, *arguments, packages=(), limit=None):
    """Time R code, which finds `arguments` in `args`. None if R (RSCRIPT or PATH) or a package is absent.

    If the code wraps the peer's work in `timed({...})`, start-up and reading the input are not charged to it.
    """
    rscript = find_program("Rscript", "RSCRIPT")
    libraries = "".join(f"suppressMessages(library({package}))\n" for package in packages)
    if not rscript or subprocess.run([rscript, "-e", libraries or "0"], capture_output=True).returncode:
        return None
    preamble = """
        args <- commandArgs(trailingOnly = TRUE)
        .clock <- function(word) {
            now <- proc.time()
            cat("\\n", word, now[[1]] + now[[2]], now[[3]], "\\n")
            flush(stdout())
        }
        timed <- function(work) { .clock("TIMED_FROM"); force(work); .clock("TIMED_TO"); invisible(work) }
    """
    with tempfile.NamedTemporaryFile("w", suffix=".R") as file:
        file.write(preamble + libraries + script)
        file.flush()
        whole = run_command(rscript, file.name, *arguments, limit=limit)
    start, end = (re.search(rf"{word} (\S+) (\S+)", whole.value) for word in ("TIMED_FROM", "TIMED_TO"))
    if not start:
        if whole.stopped and "timed(" in script:
            raise RuntimeError(f"R had not reached the timed work after {limit} s; raise the limit")
        return whole
    cpu, wall = (float(end[1]), float(end[2])) if end else (whole.cpu, whole.wall)
    return replace(whole, cpu=cpu - float(start[1]), wall=wall - float(start[2]), stopped=not end)

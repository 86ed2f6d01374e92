"""Timing whole processes, and printing the results as a Markdown table."""

import compileall
import os
import platform
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("FUNTOOLS_TEST_DATA", ROOT.parent / "shared" / "data"))
WORK = Path(os.environ.get("FUNTOOLS_BENCH_WORK", ROOT / "benchmarks" / "work"))
FUNTOOLS = [sys.executable, "-m", "funtools"]


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float = float("nan")


# A child's peak memory starts at its parent's, so a small process does the launching.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
sys.exit(status != 0)
"""


def time_process(*command, repeat=1, env=None, cwd=None):
    """Wall time and peak memory of the quickest of `repeat` runs."""
    runs = []
    for _ in range(repeat):
        done = subprocess.run(
            [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)],
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
            cwd=cwd,
        )
        if done.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
        runs.append(Timing(*map(float, done.stdout.split())))
    return min(runs, key=lambda run: run.seconds)


def time_funtools(*arguments, repeat=1, env=None):
    return time_process(*FUNTOOLS, *arguments, repeat=repeat, env=env)


def time_call(function, repeat=1):
    runs = []
    for _ in range(repeat):
        start = time.perf_counter()
        function()
        runs.append(time.perf_counter() - start)
    return Timing(min(runs))


def work_directory(suite):
    """Where a suite keeps its generated inputs between runs."""
    if not DATA.is_dir():
        sys.exit("the benchmarks build their inputs from real data; set FUNTOOLS_TEST_DATA to its directory")
    compileall.compile_dir(ROOT / "funtools", quiet=1)  # as an installation does
    (WORK / suite).mkdir(parents=True, exist_ok=True)
    return WORK / suite


def cached(path, make):
    """`path`, which `make` writes under another name first, so that a stopped run leaves no half input."""
    if not path.exists():
        partial = path.with_name(f"partial-{path.name}")
        make(partial)
        partial.rename(path)
    return path


class Report:
    """Prints each row as soon as it is measured."""

    def __init__(self, title):
        print(f"\n## {title} ({platform.machine()}, {os.cpu_count()} CPUs)\n")
        print("| job | time | memory | peer | peer's time | speed-up | note |\n|---|---|---|---|---|---|---|")

    def add(self, job, ours, peer_name="", peer=None, note=""):
        memory = f"{ours.megabytes:,.0f} MB" if ours.megabytes > 0 else ""
        versus = [f"{peer.seconds:.3g} s", f"{peer.seconds / ours.seconds:.1f}x"] if peer else ["", ""]
        print(
            "|", " | ".join([job, f"{ours.seconds:.3g} s", memory, peer_name, *versus, note]), "|", flush=True
        )


def run_jobs(title, jobs):
    """Run the jobs named on the command line, or all. Each takes the report."""
    chosen = sys.argv[1:] or list(jobs)
    if not set(chosen) <= set(jobs):
        sys.exit(f"the jobs are {', '.join(jobs)}")
    report = Report(title)
    for name in chosen:
        jobs[name](report)

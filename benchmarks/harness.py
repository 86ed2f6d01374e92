"""Timing whole processes, and keeping generated inputs between runs."""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import astuple, dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("FUNTOOLS_TEST_DATA", ROOT.parent / "shared" / "data")).absolute()
WORK = Path(os.environ.get("FUNTOOLS_BENCH_WORK", ROOT / "benchmarks" / "work")).absolute()
SCRATCH = WORK / f"scratch-{os.getpid()}"
"""Every process runs here. It is emptied after each cell."""
_MOST_SECONDS = 900


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float | None = None
    cpu_seconds: float | None = None
    is_scaled: bool = False

    def scaled(self, factor, start_up=0.0):
        """The time for `factor` times the work."""
        return self if factor == 1 else Timing(start_up + (self.seconds - start_up) * factor, is_scaled=True)


# A child's peak memory starts at its parent's, so a small process does the launching.
_LAUNCHER = f"""
import os, signal, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
signal.signal(signal.SIGALRM, lambda *_: child.terminate())
signal.alarm({_MOST_SECONDS})
_, status, usage = os.wait4(child.pid, 0)
megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(time.perf_counter() - start, megabytes, usage.ru_utime + usage.ru_stime)
sys.exit(status != 0)
"""


def time_process(*command, env=None):
    """Wall time, peak memory and CPU time."""
    words = list(map(str, command))
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *words],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        cwd=SCRATCH,
    )
    if done.returncode:
        raise RuntimeError(f"{' '.join(words)[:500]} failed:\n{done.stderr[-1000:]}")
    return Timing(*map(float, done.stdout.split()))


def funtools(*arguments, env=None):
    return time_process(
        sys.executable, "-m", "funtools", *arguments, env={"PYTHONPATH": str(ROOT)} | (env or {})
    )


def time_call(function):
    start = time.perf_counter()
    function()
    return Timing(time.perf_counter() - start)


def quickest(measure):
    """The best of up to three runs: a short one is repeated while that stays cheap."""
    runs, start = [], time.perf_counter()
    while len(runs) < 3 and time.perf_counter() - start < 0.6:
        empty(SCRATCH)
        runs.append(measure())
    return min(runs, key=lambda run: run.seconds)


def empty(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)


def cached(path, make):
    """`path`, which `make` writes under another name first, so that a stopped run leaves no half input.

    A name without an extension is a directory.
    """
    if not path.exists():
        partial = path.with_name(f"partial-{path.name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.suffix:
            empty(partial)
        make(partial)
        partial.rename(path)
    return path


def generated(name, inside=""):
    """Makes a method that writes a path into a property that gives it, or the name `inside` it.

    The class is a dataclass of sizes, and each set of sizes has its own directory.
    """

    def decorate(write):
        def path(self):
            folder = WORK / "-".join(map(str, [type(self).__name__.lower(), *astuple(self)]))
            return cached(folder / name, lambda partial: write(self, partial)) / inside

        return property(path)

    return decorate

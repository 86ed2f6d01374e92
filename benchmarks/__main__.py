"""Time the rows of the benchmark table, and rewrite it in docs/performance.md."""

import argparse
import compileall
import json
import os
import re
import shutil
import sys
import time

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from benchmarks.harness import DATA, ROOT, SCRATCH, WORK, empty, quickest
from benchmarks.jobs import FAMILIES
from benchmarks.peers import AbsentError, TooSlowError
from benchmarks.table import SIZES, format_cell, format_table
from funtools.io.outputs import replacing

RESULTS, PAGE = WORK / "results.json", ROOT / "docs/performance.md"


def measure(row, inputs, with_peer):
    timing = quickest(row.prepare(inputs))
    result = {"seconds": timing.seconds, "megabytes": timing.megabytes, "cpu_seconds": timing.cpu_seconds}
    if row.peer and with_peer:
        try:
            theirs = row.peer.time(inputs)
            result |= {"peer_seconds": theirs.seconds, "peer_is_scaled": theirs.is_scaled}
        except AbsentError as error:
            print(f"skipped {row.peer.name}: {error}", file=sys.stderr)
            result["peer_problem"] = "not installed"
        except TooSlowError:
            result["peer_problem"] = "too slow to time"
        except Exception as error:
            print(error, file=sys.stderr)
            result["peer_problem"] = "failed"
    return result


def save(results):
    with replacing(RESULTS) as path:
        path.write_text(json.dumps(results, indent=1))
    table = format_table(FAMILIES, results)
    PAGE.write_text(
        re.sub(r"^\| command \| input.*\n(\|.*\n)*", lambda _: table, PAGE.read_text(), flags=re.M)
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only cells whose `family / row / size` match")
    parser.add_argument("--missing", action="store_true", help="only cells that have no result yet")
    parser.add_argument("--inputs", action="store_true", help="only generate the inputs")
    parser.add_argument("--trial", action="store_true", help="time no peer, and keep no result")
    options = parser.parse_args()
    if not DATA.is_dir():
        sys.exit("the benchmarks build their inputs from real data; set FUNTOOLS_TEST_DATA to its directory")
    compileall.compile_dir(ROOT / "funtools", quiet=1)  # as an installation does
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    cells = [
        (family.key(row, size), row, list(family.sizes)[number])
        for number, size in enumerate(SIZES)
        for family in FAMILIES
        for row in family.rows
        if size in row.sizes and re.search(options.pattern, family.key(row, size))
    ]
    failures, start = 0, time.perf_counter()
    for key, row, inputs in cells:
        if options.missing and "seconds" in results.get(key, ()) and "peer_problem" not in results[key]:
            continue
        empty(SCRATCH)
        try:
            if options.inputs:
                row.prepare(inputs)
                continue
            results[key] = measure(row, inputs, with_peer=not options.trial)
        except Exception as error:
            print(f"{type(error).__name__}: {error}", file=sys.stderr)
            results[key], failures = {"error": str(error)}, failures + 1
        cpu = f" (CPU {seconds:.2f} s)" if (seconds := results[key].get("cpu_seconds")) else ""
        print(f"[{time.perf_counter() - start:4.0f} s] {key}: {format_cell(results[key])}{cpu}", flush=True)
        if not (options.trial or options.inputs):
            save(results)
    if not (options.trial or options.inputs):
        save(results)
    shutil.rmtree(SCRATCH, ignore_errors=True)
    sys.exit(f"{failures} cells failed" if failures else 0)


main()

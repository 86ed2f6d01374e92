#!/usr/bin/env bash
# Usage: scripts/sanitize.sh PYTHON ARGUMENT...
# Runs Python in a copy of the tree whose kernels are built with AddressSanitizer and UBSan. Needs GCC on Linux.
set -euo pipefail
python=$(realpath --no-symlinks "$(command -v "$1")")
shift
cd "$(dirname "$0")/.."
export FUNTOOLS_TEST_DATA=${FUNTOOLS_TEST_DATA:-$PWD/../shared/data}

copy=build/sanitize
mkdir -p $copy
# Only what was compiled is kept, so that a deleted file does not live on in the copy.
find $copy -mindepth 1 -maxdepth 1 ! -name build -exec rm -r {} +
tar -c --exclude='*.so' --exclude=__pycache__ --exclude=benchmarks/work --exclude=build --exclude=dist \
    --exclude=demo -- * | tar -x -C $copy
cd $copy
FUNTOOLS_SANITIZE=1 "$python" setup.py -q build_ext --inplace

# The commands that tests start must import this copy too.
export PYTHONPATH=$PWD
# Python itself is not instrumented: it needs the runtime loaded first, and it never frees everything.
LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)" \
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:abort_on_error=1 \
    UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1 PYTHONMALLOC=malloc exec "$python" "$@"

#!/usr/bin/env bash
# Usage: run.sh [PYTEST ARGUMENT...]
#
# Runs the GPU tests, one process for each core. Paths or -k pick a part of them.
set -euo pipefail

cd "$(dirname "$0")/../.."
export OMP_NUM_THREADS=1 PYTHONUNBUFFERED=1
exec python3 -m pytest -n "$(nproc --all)" --dist worksteal --device cuda -m "not without_gpu" \
  -o "testpaths=test/Gpu test/Accuracy" -q --tb=short "$@"

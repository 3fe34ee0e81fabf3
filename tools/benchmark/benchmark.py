#!/usr/bin/env python3
"""Measures the examples beside torch.compile, and writes the performance page's tables and charts.

New results replace their own rows in results.json, so suites can be measured apart. The
tables also hold what race.py has left in modules.json, which the charts show.
"""

import argparse
import fnmatch
import multiprocessing
import os
import sys
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from pathlib import Path

import chart
import measure
import report
import torch
from results import Results
from workload import Json, Workload, list_workloads

ROOT = Path(__file__).resolve().parents[2]
# What a worker and the fuser that it starts hold on the GPU, data aside.
BYTES_PER_WORKER = 3 << 29


def measure_all_errors(workloads: list[Workload], fuser: Path, jobs: int) -> list[Future[Json]]:
    """Runs as many workloads at a time as the GPU's memory holds, the largest first."""
    total = torch.cuda.mem_get_info()[0]
    jobs = max(min(jobs, len(workloads), total // 3 // BYTES_PER_WORKER), 1)
    room = total - jobs * BYTES_PER_WORKER
    sizes = [measure.estimate_bytes(workload) for workload in workloads]
    waiting = sorted(range(len(workloads)), key=sizes.__getitem__, reverse=True)
    started: dict[int, Future[Json]] = {}
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        while waiting:
            running = [index for index, future in started.items() if not future.done()]
            free = room - sum(sizes[index] for index in running)
            fitting = [index for index in waiting if sizes[index] <= free or not running]
            if fitting and len(running) < jobs:
                waiting.remove(index := fitting[0])
                started[index] = pool.submit(measure.measure_errors, workloads[index], fuser)
            else:
                wait([started[index] for index in running], return_when=FIRST_COMPLETED)
    return [started[index] for index in range(len(workloads))]


def measure_all(workloads: list[Workload], options: argparse.Namespace, results: Results) -> int:
    """Returns how many workloads failed."""
    # The workers already fill the cores.
    os.environ.update(TORCHINDUCTOR_COMPILE_THREADS="1", OMP_NUM_THREADS="1")
    print(f"Compiling and checking {len(workloads)} workloads", flush=True)
    errors = measure_all_errors(workloads, options.fuser, options.jobs)
    failures = 0
    for workload, error in zip(workloads, errors, strict=True):
        key: Json = {
            "suite": workload.suite,
            "name": workload.name,
            "precision": workload.precision,
        }
        label = f"{workload.suite:12} {workload.name:40.40}"
        try:
            row: Json = key | error.result() | measure.measure_times(workload, options.fuser)
        except RuntimeError as problem:
            print(f"{label} FAILED: {problem}", flush=True)
            failures += 1
            results.replace(key, None)
        else:
            theirs = row.get("peer_us") or row["cublas_us"]
            ours = row["forward_us"] if "peer_us" in row else report.get_product_us(row)
            times = f"{theirs:8.1f} / {ours:7.1f} us = {theirs / ours:6.2f}"
            print(label, times, report.format_error(row), flush=True)
            failures += row["error"] > row["allowed_error"]
            results.replace(key, row | {"torch": torch.__version__})
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "patterns", nargs="*", default=["*"], help="such as 'core-*' or '*-fp32/029*'; default all"
    )
    parser.add_argument(
        "--fuser", type=lambda path: Path(path).resolve(), default=ROOT / "build/bin/fuser"
    )
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs/benchmarks")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--report-only", action="store_true", help="measure nothing; needs no GPU")
    options = parser.parse_args()

    models, modules = (Results(options.output / name) for name in ("results.json", "modules.json"))
    failures = 0
    if not options.report_only:
        workloads = [
            workload
            for workload in list_workloads()
            for names in [(workload.suite, f"{workload.suite}/{workload.name}")]
            if any(fnmatch.filter(names, pattern) for pattern in options.patterns)
        ]
        if not workloads:
            parser.error("no workload matches")
        if not torch.cuda.is_available():
            parser.error("PyTorch finds no GPU")
        failures = measure_all(workloads, options, models)
    elif not models.rows and not modules.rows:
        parser.error(f"{options.output} holds no results")

    (options.output / "tables.md").write_text(report.format_tables(modules.rows, models.rows))
    for name, svg in chart.draw_charts(modules.rows).items():
        (options.output / name).write_text(svg)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())

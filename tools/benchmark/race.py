#!/usr/bin/env python3
"""Races torch.compile(backend="fuser") against the default backend, and checks both against f64.

New results replace their own rows in modules.json. `benchmark.py --report-only` then draws them.
"""

import argparse
import fnmatch
import multiprocessing
import os
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path

# The workers already fill the cores, and are forked before anything starts CUDA.
os.environ.update(
    TORCHINDUCTOR_COMPILE_THREADS="1", OMP_NUM_THREADS="1", PYTORCH_NVML_BASED_CUDA_CHECK="1"
)

import report
from contest import Contest
from entrants import Entrant, list_entrants
from results import Results
from workload import EXAMPLES, Json, Workload

ROOT = Path(__file__).resolve().parents[2]
MEASURING_SECONDS = 60


def work(pipe: Connection, entrant: Entrant, options: argparse.Namespace) -> None:
    """Answers twice: when it has compiled, and after it has been told to measure."""
    try:
        contest = Contest(entrant)
        if options.explain:
            contest.count_parts()
        pipe.send({})
        pipe.recv()
        pipe.send(contest.measure(options.profile))
    except Exception:
        pipe.send({"failure": traceback.format_exc()})


def receive(pipe: Connection, deadline: float) -> Json:
    try:
        return pipe.recv() if pipe.poll(max(deadline - time.time(), 0)) else {"failure": "timeout"}
    except EOFError:
        return {"failure": "crashed"}


def race(entrants: Sequence[Entrant], options: argparse.Namespace) -> Iterator[Json]:
    """Compiles them side by side, and then measures one at a time."""
    context, workers = multiprocessing.get_context("fork"), []
    for entrant in entrants:
        ours, theirs = context.Pipe()
        process = context.Process(target=work, args=(theirs, entrant, options))
        process.start()
        theirs.close()
        workers.append((process, ours))
    deadline = time.time() + options.timeout
    failures = [receive(pipe, deadline) for _, pipe in workers]
    for (process, _), failure in zip(workers, failures, strict=True):
        if failure:
            process.kill()
    for (process, pipe), failure in zip(workers, failures, strict=True):
        if not failure:
            pipe.send("measure")
        yield failure or receive(pipe, time.time() + MEASURING_SECONDS)
        process.kill()
        process.join()


def find_work_left(entrant: Entrant, fuser: Path) -> Json:
    """For a problem, the share of its flops that the algebra leaves in the example made of it."""
    if not entrant.suite.startswith("level2"):
        return {}
    (path,) = EXAMPLES.glob(f"*/{entrant.name[:4]}*.json")
    precision = "tf32" if entrant.setting == "default" else entrant.setting
    return {"work_left": Workload("", path, precision).find_work_left(fuser)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "patterns", nargs="*", default=["*"], help="such as 'transformers-*' or '*-bf16/resnet50'"
    )
    parser.add_argument("--level2", type=Path, help="KernelBench's folder of those problems")
    parser.add_argument(
        "--fuser", type=lambda path: Path(path).resolve(), default=ROOT / "build/bin/fuser"
    )
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs/benchmarks")
    parser.add_argument("--jobs", type=int, default=12, help="modules in memory at once")
    parser.add_argument("--timeout", type=int, default=300, help="seconds for those to compile")
    parser.add_argument("--explain", action="store_true", help="count what Inductor is left")
    parser.add_argument("--profile", action="store_true", help="keep the time of each kernel")
    options = parser.parse_args()

    entrants = [
        entrant
        for entrant in list_entrants(options.level2)
        for names in [(entrant.label, entrant.label.partition("/")[0])]
        if any(fnmatch.filter(names, pattern) for pattern in options.patterns)
    ]
    if not entrants:
        parser.error("no module matches")
    results, failures = Results(options.output / "modules.json"), 0
    for first in range(0, len(entrants), options.jobs):
        wave = entrants[first : first + options.jobs]
        for row, entrant in zip(race(wave, options), wave, strict=True):
            key = {"suite": entrant.suite, "setting": entrant.setting, "name": entrant.name}
            if "failure" in row:
                print(f"{entrant.label:50.50} FAILED: {row['failure']}", flush=True)
                results.replace(key, None)
            else:
                print(f"{entrant.label:50.50} {report.describe_race(row)}", flush=True)
                results.replace(key, row | find_work_left(entrant, options.fuser))
            failures += "failure" in row or row["fuser"]["error"] > row["allowed_error"]
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Races torch.compile(backend="fuser") against the default backend, and checks both against f64.

In the suite `autotuned` the default backend has max-autotune and freezing. `first_result` times
compilation with empty caches, and `generate` a Llama's tokens; there each backend has a process.

New results replace their own rows in modules.json. `benchmark.py --report-only` then draws them.
"""

import argparse
import fnmatch
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

# The workers already fill the cores, and are forked before anything starts CUDA.
os.environ.update(
    TORCHINDUCTOR_COMPILE_THREADS="1", OMP_NUM_THREADS="1", PYTORCH_NVML_BASED_CUDA_CHECK="1"
)

import contest
import first_result
import generation
import report
from contest import BACKENDS
from entrants import Entrant, list_entrants
from results import Results
from workers import Job, run_apart, run_together
from workload import EXAMPLES, Json, Workload

ROOT = Path(__file__).resolve().parents[2]


def list_jobs(entrant: Entrant, options: argparse.Namespace, scratch: Path) -> list[Job]:
    if entrant.suite == "first_result":
        return [partial(first_result.enter, entrant, backend, scratch) for backend in BACKENDS]
    if entrant.suite == "generate":
        return [partial(generation.enter, entrant, name, options.profile) for name in BACKENDS]
    return [partial(contest.enter, entrant, options.explain, options.profile)]


def join(parts: Sequence[Json]) -> Json:
    """Makes one row of the answers of an entrant's jobs."""
    if any("failure" in part for part in parts):
        return {"failure": "\n".join(str(part.get("failure", part)) for part in parts)}
    return {key: value for part in parts for key, value in part.items()}


def race(
    entrants: Sequence[Entrant], options: argparse.Namespace, scratch: Path
) -> Iterator[tuple[Entrant, Json]]:
    cold = [entrant for entrant in entrants if entrant.suite == "first_result"]
    others = [entrant for entrant in entrants if entrant not in cold]
    waves = [
        (others[first : first + options.jobs], run_together)
        for first in range(0, len(others), options.jobs)
    ]
    for wave, run in [
        *waves,
        (cold, partial(run_apart, cores=options.cores, at_once=options.jobs)),
    ]:
        jobs = [list_jobs(entrant, options, scratch) for entrant in wave]
        answers = run([job for own in jobs for job in own], options.timeout)
        for entrant, own in zip(wave, jobs, strict=True):
            yield entrant, join([next(answers) for _ in own])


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
    parser.add_argument("--cores", type=int, default=4, help="for each process of first_result")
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
    if any(entrant.suite == "first_result" for entrant in entrants) and not (
        1 <= options.cores <= len(os.sched_getaffinity(0))
    ):
        parser.error(f"--cores must be from 1 to {len(os.sched_getaffinity(0))}")
    results, failures = Results(options.output / "modules.json"), 0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for entrant, row in race(entrants, options, Path(scratch)):
            key = {"suite": entrant.suite, "setting": entrant.setting, "name": entrant.name}
            if "failure" in row:
                print(f"{entrant.label:50.50} FAILED: {row['failure']}", flush=True)
                results.replace(key, None)
            else:
                print(f"{entrant.label:50.50} {report.describe_race(key | row)}", flush=True)
                results.replace(key, row | find_work_left(entrant, options.fuser))
            failures += "failure" in row or row["fuser"].get("error", 0) > row.get(
                "allowed_error", 0
            )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
